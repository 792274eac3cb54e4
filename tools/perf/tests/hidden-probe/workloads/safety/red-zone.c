// SPDX-License-Identifier: GPL-2.0
/* Some kernels rewrite a probed 5-byte nop into a call, which overwrites the red zone. */
#include <stdio.h>

long keep_in_red_zone(long value);

/* The nops are at the offsets 8 and 18. */
__asm__(".text\n"
	".type keep_in_red_zone, @function\n"
	"keep_in_red_zone:\n"
	"	mov %rdi, %rax\n"
	"	mov %rax, -8(%rsp)\n"
	"	.byte 0x0f, 0x1f, 0x44, 0x00, 0x00\n"
	"	mov -8(%rsp), %rax\n"
	"	.byte 0x0f, 0x1f, 0x44, 0x00, 0x00\n"
	"	ret\n"
	".size keep_in_red_zone, . - keep_in_red_zone\n");

int main(void)
{
	long sum = 0;

	for (long i = 1; i <= 100; i++)
		sum += keep_in_red_zone(i);
	printf("%ld\n", sum);
	return 0;
}
