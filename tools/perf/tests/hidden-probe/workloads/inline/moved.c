// SPDX-License-Identifier: GPL-2.0
/* Inline functions whose code the optimizer merges, moves or duplicates. */
#define ALWAYS_INLINE __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))

struct state {
	int limit;
	long atomic_count;
};

struct state state;
static volatile int sink, iteration_count = 100;

NOINLINE void consume_value(int value)
{
	sink = value;
}

NOINLINE void consume_pair(const char *name, int value)
{
	sink = *name + value;
}

/* The two calls of consume_value() become one, in a third instance. */
static inline ALWAYS_INLINE void merge_tail(volatile int *target, int value)
{
	*target = value;
	consume_value(value * 3);
}

NOINLINE void call_merged_tail(volatile int *left, volatile int *right, int value)
{
	if (value & 1)
		merge_tail(left, 7);
	else
		merge_tail(right + 1, sink);
	sink = 0;
}

/* Its load is copied to the path on which the caller changes the limit. */
static inline ALWAYS_INLINE void hoist_load(struct state *current)
{
	int limit = current->limit;

	sink = 2;
	consume_value(limit);
}

NOINLINE void call_hoisted_load(struct state *current, int value)
{
	if (current->limit < value)
		consume_value(value);
	hoist_load(current);
}

/* Only the first iteration loads the address of the name. */
static inline ALWAYS_INLINE void unroll_call(int value)
{
	consume_pair("name", value);
	sink = value;
}

NOINLINE void call_unrolled(void)
{
	for (int i = 0; i < 3; i++) {
		unroll_call(i);
		sink = -1;
	}
}

/* The kernel cannot probe its only instruction, and the next one is a branch target. */
static inline ALWAYS_INLINE void add_atomically(void)
{
	__atomic_fetch_add(&state.atomic_count, 1, __ATOMIC_RELAXED);
}

/* Its loop starts with such an instruction, directly after a call. */
static inline ALWAYS_INLINE void loop_atomically(void)
{
	do {
		__atomic_fetch_add(&state.atomic_count, 2, __ATOMIC_RELAXED);
	} while (sink--);
}

NOINLINE void call_atomic(int value)
{
	if (value & 3)
		add_atomically();
	consume_value(4);
	loop_atomically();
}

/* GCC puts the first call out of line, and it jumps back to the marker of the second. */
static inline ALWAYS_INLINE void follow_call(int value)
{
	sink = value;
	sink = 8;
}

NOINLINE void call_twice(int value)
{
	if (__builtin_expect(value & 1, 0))
		follow_call(1);
	else
		sink = 9;
	follow_call(value);
}

/* Jump threading removes its test, and so all of its code, where the item is NULL. */
static inline ALWAYS_INLINE void thread_jump(const int *item)
{
	if (item)
		consume_value(*item);
}

NOINLINE void call_threaded(const int *item, int value)
{
	if (__builtin_expect(value & 1, 0)) {
		if (sink)
			consume_value(value);
		item = nullptr;
	}
	thread_jump(item);
	for (int i = 0; i < iteration_count; i++)
		sink = i;
}

NOINLINE void report_error(int code)
{
	sink = code;
}

/* Its calls in two other inline functions become one, which has no source position. */
static inline ALWAYS_INLINE void lose_instance(int code)
{
	report_error(code);
}

static inline ALWAYS_INLINE void fail_read(void)
{
	sink = 5;
	lose_instance(1);
}

static inline ALWAYS_INLINE void fail_write(void)
{
	consume_value(6);
	lose_instance(2);
}

NOINLINE void call_lost_instance(int value)
{
	lose_instance(0);
	if (value & 1)
		fail_read();
	else
		fail_write();
	sink = 0;
}

static void drop_line(int value);

NOINLINE void call_without_line(int value)
{
	if (value & 1)
		drop_line(value);
	sink = 0;
}

int main(void)
{
	volatile int targets[2];

	state.limit = 30;
	for (int i = 0; i < iteration_count; i++) {
		call_merged_tail(targets, targets, i);
		call_hoisted_load(&state, i);
		call_unrolled();
		call_atomic(i);
		call_twice(i);
		call_threaded(&state.limit, i);
		call_lost_instance(i);
		call_without_line(i);
	}
	return 0;
}

/* Its store has line 0, as one has that was merged from two lines. */
static inline ALWAYS_INLINE void drop_line(int value)
{
#line 0
	sink = value;
}
