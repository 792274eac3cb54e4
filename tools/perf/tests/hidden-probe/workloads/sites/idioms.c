// SPDX-License-Identifier: GPL-2.0
/*
 * Built with speculation thunks, and with a split stack. It calls leaf() 30 times,
 * recurse() 21 times, and the others 10 times.
 */
#define PROBED __attribute__((noipa))

PROBED static int leaf(int value)
{
	return value + 1;
}

static int (*volatile callback)(int) = leaf;

PROBED static int jump_directly(int value)
{
	return leaf(value * 3);
}

PROBED static int jump_indirectly(int value)
{
	return callback(value);
}

PROBED static int call_indirectly(int value)
{
	return callback(value) + 1;
}

PROBED static int recurse(int depth)
{
	volatile char frame[40000];

	frame[depth] = 1;
	return depth ? recurse(depth - 1) + frame[depth] : 0;
}

int main(void)
{
	int sum = recurse(20);

	for (int i = 0; i < 10; i++)
		sum += jump_directly(i) + jump_indirectly(i) + call_indirectly(i);
	return sum != 285;
}
