// SPDX-License-Identifier: GPL-2.0
/*
 * Calls the functions of simple.S, in which the kernel emulates next to nothing,
 * and fails if one gives a wrong result.
 *
 *   simple CALLS [trace]
 *
 * With "trace" it single-steps itself through the calls, and prints the traps.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define DEPTH 3

long getter(const long *value);
long successor(long value);
long unwinder(long depth);
int forwarder(void);
void set_trap_flag(int on);

static volatile long traps;

static void count_trap(int signal)
{
	traps += signal == SIGTRAP;
}

int main(int argc, char **argv)
{
	long calls = atol(argv[1]), wrong = 0;

	signal(SIGTRAP, count_trap);
	set_trap_flag(argc > 2);
	for (long i = 0; i < calls; i++)
		wrong += getter(&i) != i || successor(i) != i + 1 || unwinder(DEPTH);
	set_trap_flag(0);
	printf("%ld\n", traps);
	return wrong || forwarder() != getpid();
}
