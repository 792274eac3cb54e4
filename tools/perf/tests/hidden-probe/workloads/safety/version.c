// SPDX-License-Identifier: GPL-2.0
/* Two versions of a program, with different instructions at the offset of compute(). */
#include <stdio.h>

[[gnu::noipa]] static long compute(long value)
{
#ifdef SECOND_VERSION
	return value * 1000003 + 7;
#else
	return value + 1;
#endif
}

int main(void)
{
	printf("%ld\n", compute(1));
	return 0;
}
