// SPDX-License-Identifier: GPL-2.0
/* Never run. Its DWARF puts a line and an inlined function at the start of vfs_read(). */

static inline void only_inlined(void)
{
	asm volatile("nop"); /* the probed line */
}

void vfs_read(void)
{
	only_inlined();
}
