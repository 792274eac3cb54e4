// SPDX-License-Identifier: GPL-2.0
/* A second unit, so that a package has several. Its function runs 7 times before main(). */
static volatile int total, call_count = 7;

static inline __attribute__((always_inline)) void run_in_other_unit(int value)
{
	total += value;
}

__attribute__((constructor)) static void call_in_other_unit(void)
{
	for (int i = 0; i < call_count; i++)
		run_in_other_unit(i);
}
