// SPDX-License-Identifier: GPL-2.0
/*
 * short-threads COUNT
 *
 * Each of COUNT threads calls finish(), which returns, and then abandon(), which exits
 * the thread. One thread exists at a time.
 */
#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

[[gnu::noipa]] static void finish(void)
{
	__asm__ volatile("");
}

[[gnu::noipa]] static void abandon(bool exits)
{
	if (exits)
		syscall(SYS_exit, 0);
	__asm__ volatile("");
}

static void *run_thread(void *)
{
	finish();
	abandon(true);
	return nullptr;
}

int main(int argc, char **argv)
{
	for (long n = argc == 2 ? strtol(argv[1], nullptr, 10) : 0; n; n--) {
		pthread_t thread;

		if (pthread_create(&thread, nullptr, run_thread, nullptr) ||
		    pthread_join(thread, nullptr))
			errx(1, "cannot run a thread");
	}
	abandon(false);
	return 0;
}
