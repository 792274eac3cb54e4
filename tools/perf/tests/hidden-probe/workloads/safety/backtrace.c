// SPDX-License-Identifier: GPL-2.0
/* Prints the depth of a backtrace from a signal handler, which passes through load_twice(). */
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

constexpr int MAX_FRAMES = 32;

static void print_depth(int)
{
	void *frames[MAX_FRAMES];

	dprintf(STDOUT_FILENO, "%d\n", backtrace(frames, MAX_FRAMES));
	_exit(0);
}

[[gnu::noipa]] static long load(const long *address)
{
	return *address;
}

[[gnu::noipa]] static long load_twice(const long *address)
{
	return load(address) + load(address);
}

int main(void)
{
	signal(SIGSEGV, print_depth);
	return load_twice(nullptr) != 0;
}
