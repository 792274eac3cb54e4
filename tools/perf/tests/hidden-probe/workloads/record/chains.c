// SPDX-License-Identifier: GPL-2.0
/*
 * Functions that have different prologues and epilogues, called through main() and
 * outer(). The arguments are the number of rounds, and then sizes to allocate.
 */
#include <stdlib.h>

#define PROBED __attribute__((noipa))
/* Keeps the call before it from becoming a jump. */
#define KEEP(value) ({ __asm__ volatile("" : "+r"(value)); })
/* Gives the function a frame pointer. */
#define FRAME() ({ __asm__ volatile("" : : "r"(__builtin_frame_address(0))); })

static PROBED int helper(int n)
{
	return n;
}

/* It never has a frame. */
static PROBED int leaf(int n)
{
	return n + 1;
}

/* endbr, and then the push of the frame pointer. */
int framed(int n, const char *name);
PROBED int framed(int n, const char *name)
{
	FRAME();
	n = helper(n + name[0]);
	KEEP(n);
	return n;
}

/* Its probe can move past a change of the stack pointer. */
int use_stack(int n);
PROBED int use_stack(int n)
{
	volatile int buffer[16];

	buffer[0] = helper(n);
	return buffer[0];
}

/* All of its callers but the first return to one address. */
static PROBED int deep(int n)
{
	FRAME();
	n = n > 1 ? deep(n - 1) : 0;
	KEEP(n);
	return n + 1;
}

/* Its frames are of many sizes, and take many pages. */
static PROBED int use_alloca(int n)
{
	char *buffer = __builtin_alloca(n * 8);

	KEEP(buffer);
	n = n > 1 ? use_alloca(n - 1) : 0;
	KEEP(n);
	return n;
}

/* It returns from leaf(). */
static PROBED int jump_to_leaf(int n)
{
	return leaf(n * 2);
}

static PROBED int pong(int n);

/* Its n calls all end in one return. */
static PROBED int ping(int n)
{
	return n > 1 ? pong(n - 1) : 7;
}

static PROBED int pong(int n)
{
	return ping(n);
}

static PROBED int outer(int n)
{
	int sum;

	FRAME();
	sum = leaf(n);
	sum += framed(n + 1, "text");
	sum += use_stack(n + 2);
	sum += deep(4);
	sum += jump_to_leaf(n + 3);
	KEEP(sum);
	return sum;
}

static PROBED void allocate(size_t size)
{
	void *block = malloc(size);

	KEEP(block);
	free(block);
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? strtol(argv[1], NULL, 0) : 1;

	FRAME();
	for (int i = 0; i < rounds; i++)
		outer(10 + i);
	for (int i = 2; i < argc; i++)
		allocate(strtoul(argv[i], NULL, 0));
	return use_alloca(300) || ping(100) != 7;
}
