// SPDX-License-Identifier: GPL-2.0
/* Inline functions that count their own calls. It prints "NAME COUNT" for each. */
#include <stdio.h>
#include <stdlib.h>

#define ALWAYS_INLINE __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))

static volatile int nr_run_in_loop, nr_skip_string, nr_mix_value, nr_check_value, nr_test_condition,
	nr_run_in_switch, nr_store_value, nr_visit_tree;
static volatile int sink, iteration_count = 100;
long merged_total;

NOINLINE void consume_value(int value)
{
	sink = value;
}

/* Its range starts with the padding before the caller's loop. */
static inline ALWAYS_INLINE void run_in_loop(int value)
{
	nr_run_in_loop++;
	consume_value(value);
}

NOINLINE void call_in_loop(int count)
{
	for (int i = 0; i < count; i++)
		run_in_loop(i);
}

/* Its first instruction is the header of its own loop. */
static inline ALWAYS_INLINE const volatile char *skip_string(const volatile char *text)
{
	do {
	} while (*text++);
	nr_skip_string++;
	return text;
}

NOINLINE void call_with_loop(const volatile char *text, int count)
{
#pragma GCC unroll 1
	while (count--)
		text = skip_string(text);
}

static inline ALWAYS_INLINE int mix_value(int value)
{
	nr_mix_value++;
	return value * value + (value >> 3);
}

NOINLINE int call_interleaved(int left, int right)
{
	return mix_value(left) * (right ^ 5) + mix_value(right) / (left | 1);
}

/* GCC moves its error path to a split part at a lower address. */
static inline ALWAYS_INLINE void check_value(int value)
{
	nr_check_value++;
	if (value < 0)
		abort();
	consume_value(value);
}

static inline ALWAYS_INLINE int test_condition(int value)
{
	nr_test_condition++;
	return value < iteration_count;
}

static inline ALWAYS_INLINE void run_in_switch(int value)
{
	nr_run_in_switch++;
	consume_value(value + 1);
}

NOINLINE void call_in_branches(void)
{
	for (int i = 0; test_condition(i); i++) {
		switch (i % 7) {
		case 0:
			run_in_switch(i);
			sink = 1;
			break;
		case 1:
			check_value(i);
			break;
		case 2:
			sink = 2;
			break;
		case 3:
			sink = i * i;
			break;
		case 4:
			consume_value(sink);
			break;
		}
	}
}

static inline ALWAYS_INLINE void store_value(int value)
{
	nr_store_value++;
	sink = value;
}

NOINLINE void call_unrolled(int count)
{
#pragma GCC unroll 4
	for (int i = 0; i < count; i++)
		store_value(iteration_count);
}

/* GCC inlines it into itself. Neither call is a tail call. */
static inline void visit_tree(int depth)
{
	nr_visit_tree++;
	if (depth >= 2) {
		visit_tree(depth - 1);
		visit_tree(depth - 2);
	}
	sink = depth;
}

static inline ALWAYS_INLINE void increment_total(void)
{
	merged_total++;
}

NOINLINE void call_merged(void)
{
	increment_total();
	increment_total();
	increment_total();
}

int main(void)
{
	call_in_loop(iteration_count);
	call_with_loop("one\0two\0three", iteration_count / 30);
	for (int i = 0; i < iteration_count; i++) {
		sink = call_interleaved(i, sink & 0xff);
		call_merged();
	}
	call_in_branches();
	call_unrolled(iteration_count + 3);
	visit_tree(iteration_count / 10);

#define PRINT_COUNT(name) printf(#name " %d\n", nr_##name)
	PRINT_COUNT(run_in_loop);
	PRINT_COUNT(skip_string);
	PRINT_COUNT(mix_value);
	PRINT_COUNT(check_value);
	PRINT_COUNT(test_condition);
	PRINT_COUNT(run_in_switch);
	PRINT_COUNT(store_value);
	PRINT_COUNT(visit_tree);
	return 0;
}
