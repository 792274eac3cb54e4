/* SPDX-License-Identifier: GPL-2.0 */
#include "macros.inc"

	.globl getter, successor, unwinder, forwarder, set_trap_flag

func getter
	endbr64
	mov (%rdi), %rax
	ret
endf getter

func successor
	lea 1(%rdi), %rax
	ret
endf successor

/* Its inner calls return to the very ret by which they leave. */
func unwinder
	mov %rdi, %rax
	test %rdi, %rdi
	jz 1f
	dec %rdi
	call unwinder
1:	ret
endf unwinder

func forwarder
	jmp getpid@PLT
endf forwarder

func set_trap_flag
	pushf
	mov %dil, 1(%rsp)
	popf
	ret
endf set_trap_flag
