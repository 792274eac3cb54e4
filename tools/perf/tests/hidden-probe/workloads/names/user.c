// SPDX-License-Identifier: GPL-2.0
/*
 * Calls in_library() 10 times, and each version of versioned() 10 times. With
 * an argument, it first prints "ready" and waits for a byte of input.
 */
#include <unistd.h>

void in_library(void);
void versioned(void);
void versioned_old(void);

__asm__(".symver versioned_old, versioned@V1");

int main(int argc, char **argv)
{
	if (argc > 1 && (write(1, "ready\n", 6) < 0 || read(0, argv[1], 1) < 0))
		return 1;
	for (int i = 0; i < 10; i++) {
		in_library();
		versioned();
		versioned_old();
	}
	return 0;
}
