// SPDX-License-Identifier: GPL-2.0
/* Changes library.c's variables, then its own thread-local ones in two threads. */
#include <pthread.h>
#include <stdint.h>
#include <sys/sdt.h>

extern int level, limits[2];
extern __thread int library_local;
int read_globals(void);

int defined_in_executable = 44;
__thread int thread_id = 505;
__thread int thread_table[4] __attribute__((aligned(64))) = { 10, 20, 30, 40 };

__attribute__((noipa)) static void *report_thread(void *index)
{
	STAP_PROBE3(globals, thread, thread_id, thread_table[(uintptr_t)index], -5000000000LL);
	return NULL;
}

int main(void)
{
	pthread_t thread;

	level = 42;
	limits[1] = 43;
	library_local = 45;
	thread_id = 606;
	if (read_globals() != 42 + 43 + 44 + 45 + 5)
		return 1;
	report_thread((void *)1);
	return pthread_create(&thread, NULL, report_thread, (void *)2) ||
	       pthread_join(thread, NULL);
}
