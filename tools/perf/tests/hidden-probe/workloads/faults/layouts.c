// SPDX-License-Identifier: GPL-2.0
/*
 * Linked with the layouts that defeat the kernel's uprobes. It reaches each of its
 * locations ten times. With an argument, it first waits for a file of that name.
 */
#define _SDT_HAS_SEMAPHORES 1

#include <fcntl.h>
#include <unistd.h>

/* Debian has this header for the native word size only. */
#ifdef __x86_64__
#include <sys/sdt.h>
#endif

__attribute__((section(".probes"))) volatile unsigned short layouts_tick_semaphore;

static volatile int step = 1;

int in_data(int n);
int in_text(int n);

/* The section's flags are given by hand, and the compiler's own are commented out. */
#ifdef WRITABLE
__attribute__((section(".patched, \"awx\" #")))
#endif
__attribute__((noinline)) int in_data(int n)
{
	return n + step;
}

__attribute__((noinline)) int in_text(int n)
{
	return n + step;
}

int main(int argc, char **argv)
{
	int n = 0;

	close(creat("ready", 0644));
	while (argc > 1 && access(argv[1], F_OK))
		usleep(2000);
	for (int i = 0; i < 10; i++) {
		n = in_text(in_data(n));
#ifdef STAP_PROBE
		if (layouts_tick_semaphore)
			STAP_PROBE(layouts, tick);
#endif
	}
	close(creat("finished", 0644));
	return n != 20;
}
