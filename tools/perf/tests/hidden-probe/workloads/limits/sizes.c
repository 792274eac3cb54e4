// SPDX-License-Identifier: GPL-2.0
/*
 * sizes [TEXT...]
 *
 * Calls visit() with each number from 0 to 9 and use_text() with each text, and
 * reaches one of the 1,000 sites of sizes:mark. With the text "threads", it
 * starts 1,200 threads, makes the file ./ready and waits.
 */
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/sdt.h>
#include <unistd.h>

#define NR_THREADS 1200
#define STACK_SIZE 65536

#define TEN(x)     \
	({         \
		x; \
		x; \
		x; \
		x; \
		x; \
		x; \
		x; \
		x; \
		x; \
		x; \
	})

static inline __attribute__((always_inline)) void hit_usdt_if(int is_selected)
{
	if (is_selected)
		STAP_PROBE(sizes, mark);
}

struct ring {
	struct ring *next;
	int mark;
};

__attribute__((noipa)) static void visit(int number, struct ring *ring)
{
	asm volatile("" : : "r"(number), "r"(ring));
}

__attribute__((noipa)) static void use_text(const char *text)
{
	asm volatile("" : : "r"(text));
}

__attribute__((noipa)) static void hit_usdt_site(int selected)
{
	int site = 0;

	TEN(TEN(TEN(hit_usdt_if(site++ == selected))));
}

static void *wait_forever(void *unused)
{
	pause();
	return unused;
}

static int start_threads(void)
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_SIZE);
	for (int i = 0; i < NR_THREADS; i++) {
		if (pthread_create(&thread, &attr, wait_forever, NULL))
			return 1;
	}
	close(creat("ready", 0644));
	return pause();
}

int main(int argc, char **argv)
{
	struct ring ring = { &ring, 77 };

	if (argc > 1 && !strcmp(argv[1], "threads"))
		return start_threads();
	for (int i = 0; i < 10; i++)
		visit(i, &ring);
	for (int i = 1; i < argc; i++)
		use_text(argv[i]);
	hit_usdt_site(500);
	return 0;
}
