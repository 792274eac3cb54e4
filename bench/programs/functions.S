/* SPDX-License-Identifier: GPL-2.0 */
/* Functions for hits.c that are easier to make than to compile. */
#include <sys/sdt.h>

	.macro function name, first
	.globl \name
	.type \name, @function
	.p2align 4
\name:
	.cfi_startproc
	\first
#ifdef MARKS
	STAP_PROBE(bench, \name)
#endif
	push %rbx
	.cfi_adjust_cfa_offset 8
	mov %rdi, %rax
	pop %rbx
	.cfi_adjust_cfa_offset -8
	ret
	.cfi_endproc
	.size \name, . - \name
	.endm

	.text
/* The floor is measured here: the kernel emulates a push. */
	function emulated

/* fn_0000 to fn_9999 */
	.irpc a, 0123456789
	.irpc b, 0123456789
	.irpc c, 0123456789
	.irpc d, 0123456789
	function fn_\a\b\c\d, endbr64
	.endr
	.endr
	.endr
	.endr

	.section .note.GNU-stack, "", @progbits
