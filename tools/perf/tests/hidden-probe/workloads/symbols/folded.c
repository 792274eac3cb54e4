// SPDX-License-Identifier: GPL-2.0
/* Pairs of identical functions: main() calls the first 10 times and the second 200 times. */
#include <unistd.h>

static volatile int sink;

/* Too large to be inlined, or to be copied back into a wrapper. */
#define STEP(n) (sink += getpid() * (n), sink ^= getuid())
#define BODY(n)                                                     \
	do {                                                        \
		for (int i = 0; i < count; i++)                     \
			STEP(n), STEP(n + 1), STEP(n + 2), STEP(i); \
	} while (0)

[[gnu::noinline]] static void on_read(int count)
{
	BODY(10);
}

[[gnu::noinline]] static void on_write(int count)
{
	BODY(10);
}

void exported_first(int count)
{
	BODY(20);
}

void exported_second(int count)
{
	BODY(20);
}

[[gnu::noinline]] void unique(int count)
{
	BODY(30);
}

[[gnu::alias("unique")]] void synonym(int count);

/* A tail call that the source has. */
[[gnu::noinline]] void forwarder(int count)
{
	unique(count);
}

int main(int argc, char **)
{
	for (int i = 0; i < 10; i++) {
		on_read(argc);
		exported_first(argc);
		synonym(argc);
		forwarder(argc);
	}
	for (int i = 0; i < 200; i++) {
		on_write(argc);
		exported_second(argc);
	}
	return 0;
}
