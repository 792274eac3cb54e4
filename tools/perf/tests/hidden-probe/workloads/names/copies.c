// SPDX-License-Identifier: GPL-2.0
/* Functions that compilers clone, split, inline and alias. main() determines the call counts. */
#include <stdio.h>
#include <stdlib.h>

#define noinline __attribute__((__noinline__))

volatile int sink;
int counted_data = 1;

void call_other_twin(int times);

static noinline void twin(void)
{
	sink += 1;
}

static noinline void cloned(int step, int unused)
{
	(void)unused;
	sink += step;
}

static void split(int i)
{
	if (__builtin_expect(i % 10, 1))
		return;
	if (sink == -1)
		abort();
	for (int j = 0; j < i; j++) {
		if (sink == -2)
			printf("%d %d\n", i, j);
		if (sink == -3)
			printf("%d %d %d\n", j, i, sink);
		if (sink == -4)
			printf("%d %d %d\n", sink, i, j);
	}
}

static inline __attribute__((__always_inline__)) void inlined(int i)
{
	sink += i; /* in each copy */
}

static inline __attribute__((__always_inline__)) void only_inlined(void)
{
	sink ^= 3;
}

noinline void counted(void)
{
	sink += 5;
}

void counted_alias(void) __attribute__((__alias__("counted")));

noinline __attribute__((__section__("own_code"))) void counted_apart(void)
{
	sink += 6;
}

static void pick_first(void)
{
	sink += 7;
}

static void pick_second(void)
{
	sink += 8;
}

static __attribute__((__used__)) void (*resolve_picked(void))(void)
{
	return sink ? pick_first : pick_second;
}

void picked(void) __attribute__((__ifunc__("resolve_picked")));

int main(void)
{
	void (*volatile to_inlined)(int) = inlined;
	void (*volatile to_split)(int) = split;
	volatile int hundred = 100;

	for (int i = 0; i < hundred; i++) {
		twin();
		cloned(3, i);
		split(i);
		split(i + 1);
		to_split(i);
		inlined(i);
		to_inlined(i);
		only_inlined();
		counted();
		counted_alias();
		counted_apart();
		picked();
		if (i % 4 == 0)
			sink = 0; /* every fourth */
	}
	call_other_twin(30);
	return 0;
}
