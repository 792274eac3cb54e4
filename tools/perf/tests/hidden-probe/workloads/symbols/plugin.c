// SPDX-License-Identifier: GPL-2.0
static volatile int sink;

void run_plugin(void)
{
	sink++;
}
