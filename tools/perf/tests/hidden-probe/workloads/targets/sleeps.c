// SPDX-License-Identifier: GPL-2.0
/*
 * Functions that take known times. "mix" prints how long each call of sleep_ms() took
 * as its caller saw it, in ns, since a sleep may overrun by any amount.
 */
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define PROBED __attribute__((noipa))

static jmp_buf jump_buffer;

void sleep_ms(int ms);
int descend(int depth);
void maybe_longjmp(int should_jump);
void tail_call_sleep(int ms);

PROBED void sleep_ms(int ms)
{
	usleep(ms * 1000);
	__asm__ volatile("");
}

/* The call at depth N takes N ms or more. */
PROBED int descend(int depth)
{
	int below;

	usleep(1000);
	below = depth > 1 ? descend(depth - 1) : 0;
	__asm__ volatile("" : "+r"(below));
	return below + 1;
}

PROBED void maybe_longjmp(int should_jump)
{
	if (should_jump)
		longjmp(jump_buffer, 1);
}

/* A tail call. */
PROBED void tail_call_sleep(int ms)
{
	sleep_ms(ms + 1);
}

static long get_time_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void run_sleep_mix(void)
{
	for (int i = 0; i < 50; i++) {
		long start = get_time_ns();

		sleep_ms(i < 20 ? 1 : i < 48 ? 10 : 100);
		printf("%ld\n", get_time_ns() - start);
	}
}

static void *descend_in_thread(void *arg)
{
	descend(20);
	return arg;
}

static void run_nested_calls(void)
{
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, descend_in_thread, NULL);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);

	/* A return paired with an earlier entry would take 300 ms. */
	for (volatile int i = 0; i < 3; i++) {
		if (!setjmp(jump_buffer))
			maybe_longjmp(1);
	}
	usleep(300000);
	for (int i = 0; i < 5; i++) {
		maybe_longjmp(0);
		tail_call_sleep(4);
		sleep_ms(0);
	}
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "mix"))
		run_sleep_mix();
	else
		run_nested_calls();
	return 0;
}
