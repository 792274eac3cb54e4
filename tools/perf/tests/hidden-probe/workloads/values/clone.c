// SPDX-License-Identifier: GPL-2.0
/* Never run. Linked at the kernel's addresses, its DWARF stands in for that of a clone. */

void vfs_read(void)
{
}

void finish_task_switch(void *previous)
{
	asm volatile("" : : "r"(previous));
}
