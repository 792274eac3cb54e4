// SPDX-License-Identifier: GPL-2.0
/* Its two builds have the same code at the same offsets, and differ in the name CALLER. */

__attribute__((noipa)) static void CALLER(void (*callback)(int))
{
	callback(0);
}

void run(void (*callback)(int))
{
	CALLER(callback);
}
