// SPDX-License-Identifier: GPL-2.0
/*
 * requests MODE [ARGUMENT...]
 *
 * Calls handle_request(), and logs each call as a line of JSON.
 *
 *   mixed COUNT       that many calls in each of two threads, a child and a recursion
 *   names NAME...     one call for each name, without a log
 *   sizes SIZE...     one call for each size
 *   distinct COUNT    that many calls with different sizes, without a log
 *   sleep             three calls that sleep 2 ms, and one that sleeps 20 ms
 *   input             one call for each line of standard input, which has a name and a size
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_logged = true;
static long call_count;

[[gnu::noipa]] static int64_t handle_request(const char *name, int64_t size, int depth)
{
	int64_t result = size;

	if (is_logged)
		dprintf(STDOUT_FILENO,
			"{\"name\": \"%s\", \"size\": %" PRId64 ", \"pid\": %d, \"tid\": %d}\n",
			name, size, getpid(), gettid());
	if (depth < 0)
		usleep(size);
	if (depth > 0) {
		result += handle_request("nested", size / 2, depth - 1);
		asm volatile("");
	}
	return result;
}

static void *send_requests(void *seed_pointer)
{
	static const char *const names[] = { "get", "put", "", "delete" };
	unsigned int seed = (uintptr_t)seed_pointer;

	for (long i = 0; i < call_count; i++) {
		int64_t magnitude = rand_r(&seed) >> rand_r(&seed) % 31;

		handle_request(names[rand_r(&seed) % 4], i % 5 ? magnitude : -magnitude, i % 3);
	}
	return NULL;
}

static void run_mixed(void)
{
	pthread_t thread;

	if (!fork()) {
		prctl(PR_SET_NAME, "child");
		send_requests((void *)1);
		_exit(0);
	}
	pthread_create(&thread, NULL, send_requests, (void *)2);
	send_requests((void *)3);
	pthread_join(thread, NULL);
	wait(NULL);
}

int main(int argc, char **argv)
{
	const char *mode = argv[1];
	char name[64];
	int64_t size;

	call_count = argc > 2 ? atol(argv[2]) : 0;
	is_logged = strcmp(mode, "names") && strcmp(mode, "distinct");
	if (!strcmp(mode, "mixed"))
		run_mixed();
	for (int i = 2; !strcmp(mode, "names") && i < argc; i++)
		handle_request(strcmp(argv[i], "NULL") ? argv[i] : NULL, 1, 0);
	for (int i = 2; !strcmp(mode, "sizes") && i < argc; i++)
		handle_request("size", strtoll(argv[i], NULL, 0), 0);
	for (long i = 0; !strcmp(mode, "distinct") && i < call_count; i++)
		handle_request("distinct", i, 0);
	for (int i = 0; !strcmp(mode, "sleep") && i < 4; i++)
		handle_request(i ? "fast" : "slow", i ? 2000 : 20000, -1);
	while (!strcmp(mode, "input") && scanf("%63s %" SCNd64, name, &size) == 2)
		handle_request(name, size, 0);
	return 0;
}
