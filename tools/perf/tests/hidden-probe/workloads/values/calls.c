// SPDX-License-Identifier: GPL-2.0
/* Functions whose parameters and results are not simply a word in the usual register. */
#include <stdbool.h>
#include <stdint.h>

#ifdef __clang__
#define PROBED __attribute__((noinline))
#else
#define PROBED __attribute__((noipa))
#endif
#ifdef __i386__
#define OTHER_CONVENTION __attribute__((regparm(3)))
#else
#define OTHER_CONVENTION __attribute__((ms_abi))
#endif

struct mixed {
	double ratio;
	int32_t count;
};

struct large {
	int32_t words[8];
};

volatile long sink, zero;

PROBED void consume(long value)
{
	sink = value;
}

/* The first statement changes @count without an instruction. */
PROBED void count_down(long count)
{
	while (count--)
		consume(count);
}

static inline __attribute__((always_inline)) void add_five(long amount)
{
	amount += 5;
	consume(amount); /* after the addition */
}

PROBED OTHER_CONVENTION long subtract(long left, long right)
{
	return left - right;
}

/* The optimizer removes @unused and the result. */
static __attribute__((noinline)) long drop_result(long unused __attribute__((unused)), long value)
{
	consume(value);
	return value + 1;
}

/* The optimizer removes only @unused. */
static __attribute__((noinline)) long keep_result(long unused __attribute__((unused)), long value)
{
	consume(value);
	return value + 2;
}

PROBED double return_double(long value)
{
	sink = value * 3;
	return value / 2.0;
}

PROBED int return_int(long value)
{
	return -value;
}

PROBED bool return_bool(long value)
{
	sink = value | 0x1200;
	return sink == 0;
}

PROBED struct mixed return_mixed(int32_t count)
{
	return (struct mixed){ 0.5, count };
}

PROBED struct large return_large(int32_t last)
{
	return (struct large){ .words[7] = last };
}

int main(void)
{
	count_down(zero + 3);
	add_five(zero + 100);
	sink = subtract(zero + 11, zero + 22);
	drop_result(zero + 1, zero + 40);
	sink = keep_result(zero + 1, zero + 50);
	sink = return_double(zero + 5);
	sink = return_int(zero + 1);
	sink = return_bool(zero + 1);
	sink = return_mixed(zero - 7).count;
	sink = return_large(zero - 8).words[7];
	return 0;
}
