// SPDX-License-Identifier: GPL-2.0
/*
 * sweep [ROUNDS [THREADS]]
 *
 * In each round, each thread calls visit() with every number from -50 to 49,
 * and with the paths in turn, so 10 times with each.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define MAX_THREADS 256
#define NR_PATHS 10

static const char *paths[NR_PATHS] = {
	"/etc/passwd", "/etc/ssl/certs/a.pem", "/etc", "/usr/lib/libc.so.6",   "/tmp/a*b",
	"/tmp/aab",    "/tmp/file7",	       "",     "abababababababababac", NULL,
};

static long rounds = 1;

__attribute__((noipa)) int visit(int number, const char *path)
{
	/* More than the red zone holds, so that the prologue moves %sp. */
	volatile int kept[64];

	kept[0] = number;
	return path ? kept[0] * 2 : -1;
}

static void *run_rounds(void *unused)
{
	for (long i = 0; i < rounds * 100; i++)
		visit(i % 100 - 50, paths[i % NR_PATHS]);
	return unused;
}

int main(int argc, char **argv)
{
	long nr_threads = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
	pthread_t threads[MAX_THREADS];

	if (argc > 1)
		rounds = strtol(argv[1], NULL, 10);
	if (nr_threads > MAX_THREADS)
		return 1;
	/* Probes do not page data in. */
	for (int i = 0; paths[i]; i++)
		paths[i] = strdup(paths[i]);

	for (long i = 1; i < nr_threads; i++) {
		if (pthread_create(&threads[i], NULL, run_rounds, NULL))
			return 1;
	}
	run_rounds(NULL);
	for (long i = 1; i < nr_threads; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
