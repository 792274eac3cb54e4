/* SPDX-License-Identifier: GPL-2.0 */
/* Assembler macros for the functions that code-patterns.c runs. Each of them returns RESULT. */
#define RESULT 42

.macro func name
	.text
	.p2align 4
	.type \name, @function
\name:
.endm

.macro endf name
	.size \name, . - \name
.endm

/*
 * List the function @name, which is called @calls times in a round. So is
 * @other, which runs some of its code without calling it. @site tells where
 * the probe is expected to go.
 */
.macro pattern name, site, other=0, calls=1
	.pushsection .rodata
8:	.asciz "\name"
9:	.asciz "\site"
	.popsection
	.pushsection patterns, "aw"
	.p2align 3
	.quad 8b, 9b, \name, \other, \calls
	.popsection
.endm

	.section .note.GNU-stack, "", @progbits
