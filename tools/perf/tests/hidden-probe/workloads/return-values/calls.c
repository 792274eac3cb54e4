// SPDX-License-Identifier: GPL-2.0
/* Calls whose results follow from their arguments. The first argument selects a scenario. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PROBED __attribute__((noipa))

enum {
	NR_THREADS = 4,
	NR_CALLS = 200
};

static jmp_buf recovery_point;
static volatile int sink;

PROBED int sum_down(int depth, int seed)
{
	if (!depth)
		return seed;
	sink = sum_down(depth - 1, seed);
	return seed + depth;
}

PROBED int add_eight(int a, int b, int c, int d, int e, int f, int g, int h)
{
	return a + b + c + d + e + f + g + h;
}

PROBED int double_value(int value)
{
	return 2 * value;
}

PROBED int forward_value(int value)
{
	return double_value(value);
}

int is_odd(int number);

PROBED int is_even(int number)
{
	return number ? is_odd(number - 1) : 1;
}

PROBED int is_odd(int number)
{
	return number ? is_even(number - 1) : 0;
}

PROBED int return_if_even(int number)
{
	if (number % 2)
		longjmp(recovery_point, 1);
	return number;
}

PROBED int exit_if_zero(int number)
{
	if (!number)
		_exit(0);
	return number;
}

PROBED int fork_child(int tag)
{
	return tag + !fork();
}

/* Report the entry in the file "entered", and return once the file "resume" exists. */
PROBED int wait_for_resume(int tag)
{
	if (tag == 1)
		close(creat("entered", 0600));
	while (access("resume", F_OK))
		usleep(1000);
	return tag;
}

PROBED int run_query(const char *sql, int sleep_ms)
{
	usleep(sleep_ms * 1000);
	return strlen(sql);
}

PROBED int fill_buffer(char *data, int size)
{
	static const char text[] = "a\0\"\\\n\x1b\xff=z";

	if (size < 0)
		return -ENOENT;
	memset(data, 'x', size);
	memcpy(data, text, size == sizeof(text) - 1 ? size : 0);
	return size;
}

/* Leave the page of @data unmapped in the page table. */
PROBED int evict_page(char *data)
{
	madvise(data, getpagesize(), MADV_DONTNEED);
	return 4;
}

static void move_to_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		abort();
}

PROBED int return_on_cpu(int cpu, int tag)
{
	move_to_cpu(cpu);
	return tag;
}

static void *run_thread(void *first_seed)
{
	for (int i = 0; i < NR_CALLS; i++)
		sum_down(3, (long)first_seed + i);
	return NULL;
}

static void run_threads(void)
{
	pthread_t threads[NR_THREADS];

	for (long i = 0; i < NR_THREADS; i++)
		pthread_create(&threads[i], NULL, run_thread, (void *)(i * 1000));
	for (int i = 0; i < NR_THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void run_control_flow(void)
{
	add_eight(1, 2, 3, 4, 5, 6, 7, -8);
	double_value(1);
	forward_value(21);
	is_even(6);
	for (volatile int number = 1; number <= 4; number++) {
		if (!setjmp(recovery_point))
			return_if_even(number);
	}
	if (fork_child(70) == 71)
		_exit(0);
	wait(NULL);
}

static void run_exits(void)
{
	for (int i = 0; i < 100; i++) {
		if (!fork())
			exit_if_zero(0);
		wait(NULL);
	}
	exit_if_zero(7);
	sum_down(16, 0);
}

static long long get_time_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Print the sleep of each call, and its duration as the caller sees it, in ns. */
static void run_queries(void)
{
	for (int i = 0; i < 4; i++) {
		int sleep_ms = i % 2 * 20;
		long long start = get_time_ns();

		run_query(sleep_ms ? "slow" : "quick", sleep_ms);
		printf("%d %lld\n", sleep_ms * 1000000, get_time_ns() - start);
	}
}

static void run_buffers(const char *program)
{
	static const int sizes[] = { 9, 0, -1, 4096, 4097 };
	static char data[8192];

	for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++)
		fill_buffer(data, sizes[i]);
	evict_page(mmap(NULL, 1, PROT_READ, MAP_SHARED, open(program, O_RDONLY), 0));
}

int main(int argc, char **argv)
{
	const char *scenario = argc > 1 ? argv[1] : "";

	if (!strcmp(scenario, "threads")) {
		run_threads();
	} else if (!strcmp(scenario, "control-flow")) {
		run_control_flow();
	} else if (!strcmp(scenario, "long-chain")) {
		is_even(2 * 1099);
	} else if (!strcmp(scenario, "exits")) {
		run_exits();
	} else if (!strcmp(scenario, "queries")) {
		run_queries();
	} else if (!strcmp(scenario, "buffers")) {
		run_buffers(argv[0]);
	} else if (!strcmp(scenario, "wait")) {
		for (int tag = 1; tag <= 2; tag++)
			wait_for_resume(tag);
	} else if (!strcmp(scenario, "migrate")) {
		/* The calls go from CPU 0 to 1, from 1 to 0, and from 0 to 0. */
		move_to_cpu(0);
		for (int tag = 1; tag <= 3; tag++)
			return_on_cpu(tag == 1, tag);
	} else {
		return 2;
	}
	return 0;
}
