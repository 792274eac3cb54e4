// SPDX-License-Identifier: GPL-2.0
/* callee() is called 100 times directly and 7 times through a pointer. It has several exits. */
static volatile int sink;

[[gnu::noinline]] int callee(int n)
{
	if (n % 3 == 0)
		return sink;
	for (int i = 0; i < n; i++)
		sink += i;
	return n;
}

int (*volatile pointer)(int) = callee;

int main(void)
{
	for (int i = 0; i < 100; i++)
		sink = callee(i);
	for (int i = 0; i < 7; i++)
		sink = pointer(i);
	return 0;
}
