// SPDX-License-Identifier: GPL-2.0
/* Control flow as compilers lay it out. Prints each function with its calls and its returns. */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __clang__
#define PROBED __attribute__((__noinline__))
#else
#define PROBED __attribute__((__noipa__))
#endif

#define ROUNDS 20
#define DEPTH 100

static jmp_buf jump_buffer;
static volatile int sink;

PROBED int leaf(int n)
{
	return sink + n;
}

int (*volatile pointer)(int n) = leaf;

PROBED int recurse(int depth)
{
	if (depth > 1)
		sink = recurse(depth - 1);
	return depth;
}

PROBED int maybe_longjmp(int n)
{
	if (n & 1)
		longjmp(jump_buffer, 1);
	return leaf(n);
}

PROBED int direct(int n)
{
	return leaf(n + 1);
}

PROBED int indirect(int n)
{
	return pointer(n);
}

PROBED int imported(int n)
{
	return n & 1 ? rand() : n;
}

PROBED int pong(int n);

PROBED int ping(int n)
{
	return n ? pong(n - 1) : sink;
}

PROBED int pong(int n)
{
	return ping(n);
}

PROBED __attribute__((__cold__)) int rare(int n)
{
	return sink - n;
}

PROBED int choose(int n)
{
	switch (n % 7) {
	case 0:
		return sink * 3;
	case 1:
		return leaf(n);
	case 2:
		return pointer(n);
	case 3:
		return rare(n);
	case 4:
		return sink ^ n;
	case 5:
		return sink - 9;
	default:
		return sink / 5;
	}
}

PROBED int split(int n)
{
	if (n % 4 == 0)
		sink = rare(n) + rare(n + 1);
	return sink + n;
}

PROBED int interpret(int n)
{
	static const void *const steps[] = { &&add, &&twice, &&done };
	int step = 0;

	goto *steps[sink & 1];
add:
	n += sink;
	goto *steps[++step];
twice:
	n *= 2;
	goto *steps[++step];
done:
	return n;
}

static void run_round(int round)
{
	if (!setjmp(jump_buffer))
		sink = maybe_longjmp(round);
	/* From the same depth as the call that has just been abandoned. */
	sink = leaf(round);
	sink = direct(round);
	sink = indirect(round);
	sink = imported(round);
	sink = ping(2);
	sink = choose(round);
	sink = split(round);
	sink = interpret(round);
	sink = 0;
}

int main(void)
{
	static const char *const plain[] = { "direct", "indirect", "imported",
					     "choose", "split",	   "interpret" };

	for (int round = 0; round < ROUNDS; round++)
		run_round(round);
	sink = recurse(DEPTH);

	for (size_t i = 0; i < sizeof(plain) / sizeof(*plain); i++)
		printf("%s %d %d\n", plain[i], ROUNDS, ROUNDS);
	printf("maybe_longjmp %d %d\n", ROUNDS, ROUNDS / 2);
	printf("ping %d %d\n", 3 * ROUNDS, 3 * ROUNDS);
	printf("recurse %d %d\n", DEPTH, DEPTH);
	return 0;
}
