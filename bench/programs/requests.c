// SPDX-License-Identifier: GPL-2.0
/*
 * The program that the rows for aggregation probe.
 *
 *   requests CALLS
 *
 * Each call of serve_request() passes two USDT probes and calls find_entry() once.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/sdt.h>
#include <time.h>

#define NAME_COUNT 100

/* It starts with endbr64. @size is 1, so that its sum checks the count. */
[[gnu::noipa]] long find_entry(const char *name, long size, long index)
{
	asm volatile("" ::: "rbx");
	return *name + size + index;
}

[[gnu::noipa]] long serve_request(const char *name, long index)
{
	long result;

	DTRACE_PROBE1(bench, request_start, index);
	result = find_entry(name, 1, index);
	DTRACE_PROBE1(bench, request_done, index);
	return result + 1;
}

int main(int argc, char **argv)
{
	static char names[NAME_COUNT][48];
	long calls = argc > 1 ? atol(argv[1]) : 0;

	for (int i = 0; i < NAME_COUNT; i++)
		snprintf(names[i], sizeof(names[i]), "select * from table_%d where id = ?", i);
	for (long i = 0; i < calls; i++)
		serve_request(names[i % NAME_COUNT], i);
	printf("made %ld calls in %ld ns\n", calls, clock() * (1000000000 / CLOCKS_PER_SEC));
	return 0;
}
