// SPDX-License-Identifier: GPL-2.0
/* Never run. Linked at the kernel's addresses, it has inline instances in blacklisted code. */

static inline void partly_rejected(void)
{
	asm volatile("nop");
}

static inline void all_rejected(void)
{
	asm volatile("nop");
}

void vfs_read(void)
{
	partly_rejected();
}

void do_int3(void)
{
	partly_rejected();
	all_rejected();
	asm volatile("nop");
	all_rejected();
}
