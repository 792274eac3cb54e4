// SPDX-License-Identifier: GPL-2.0
/*
 * shared-tail ROUNDS RARE_CALLS
 *
 * Like a server's commands: each cmd_rare*() ends in a tail call of reply(), which
 * cmd_busy() calls 1,000 times. cmd_rare0() runs RARE_CALLS times in each round.
 * Prints the number of rounds, and that of the breakpoints in reply() at the end.
 */
#include <stdio.h>
#include <stdlib.h>

constexpr unsigned char BREAKPOINT = 0xcc;

/* The linker defines these for the section of reply(). */
extern const volatile unsigned char __start_replies[], __stop_replies[];

static volatile int sink;

/* It has no address in its code, whose bytes could look like a breakpoint. */
[[gnu::noipa, gnu::section("replies")]] static void reply(volatile int *total, int value)
{
	*total += value;
}

#define DEFINE_COMMAND(n)                                       \
	[[gnu::noipa, gnu::used]] static void cmd_rare##n(void) \
	{                                                       \
		reply(&sink, n);                                \
	}

DEFINE_COMMAND(0)
DEFINE_COMMAND(1)
DEFINE_COMMAND(2)
DEFINE_COMMAND(3)
DEFINE_COMMAND(4)
DEFINE_COMMAND(5)
DEFINE_COMMAND(6)
DEFINE_COMMAND(7)

[[gnu::noipa]] static void cmd_busy(void)
{
	for (int i = 0; i < 1000; i++)
		reply(&sink, i);
	sink++;
}

int main(int argc, char **argv)
{
	int breakpoint_count = 0;

	if (argc != 3)
		return 2;
	for (long round = strtol(argv[1], nullptr, 10); round; round--) {
		cmd_busy();
		for (long n = strtol(argv[2], nullptr, 10); n; n--)
			cmd_rare0();
	}
	for (auto byte = __start_replies; byte < __stop_replies; byte++)
		breakpoint_count += *byte == BREAKPOINT;
	printf("%s %d\n", argv[1], breakpoint_count);
	return 0;
}
