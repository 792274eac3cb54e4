// SPDX-License-Identifier: GPL-2.0
/* A library with two versions of one function. */
static volatile int sink;

void in_library(void)
{
	sink += 1;
}

void versioned_old(void)
{
	sink += 2;
}

void versioned_new(void)
{
	sink += 3;
}

__asm__(".symver versioned_old, versioned@V1");
__asm__(".symver versioned_new, versioned@@V2");
