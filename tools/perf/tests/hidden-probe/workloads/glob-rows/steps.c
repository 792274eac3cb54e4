// SPDX-License-Identifier: GPL-2.0
/*
 * steps CALL...
 *
 * A call is a letter from a to e and a size, such as b100. It calls the function step_b()
 * with that size, which sleeps for as many microseconds.
 */
#include <stdlib.h>
#include <unistd.h>

static int sleep_count;

#define DEFINE_STEP(name)                          \
	[[gnu::noipa]] static void name(long size) \
	{                                          \
		usleep(size);                      \
		sleep_count++;                     \
	}

DEFINE_STEP(step_a)
DEFINE_STEP(step_b)
DEFINE_STEP(step_c)
DEFINE_STEP(step_d)
DEFINE_STEP(step_e)

int main(int argc, char **argv)
{
	static void (*const steps[])(long size) = { step_a, step_b, step_c, step_d, step_e };

	for (int i = 1; i < argc; i++)
		steps[argv[i][0] - 'a'](atol(argv[i] + 1));
	return sleep_count != argc - 1;
}
