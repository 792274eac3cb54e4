// SPDX-License-Identifier: GPL-2.0
/* Calls the old version of each function 100 times, and the new one 7 times. */
#define CALL_VERSIONS(name)                                    \
	do {                                                   \
		int name##_v1(int n);                          \
		int name(int n, int flags);                    \
		__asm__(".symver " #name "_v1, " #name "@V1"); \
		for (int i = 0; i < 100; i++)                  \
			name##_v1(i);                          \
		for (int i = 0; i < 7; i++)                    \
			name(i, 0);                            \
	} while (0)

int unused(int n, int flags);

int main(void)
{
	/* Only the new version of this one is called. */
	for (int i = 0; i < 7; i++)
		unused(i, 0);
	CALL_VERSIONS(direct);
	CALL_VERSIONS(exported);
	CALL_VERSIONS(inlined);
	CALL_VERSIONS(checked);
	return 0;
}
