/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One function for each reason to move an entry probe or to leave it. They
 * get the number of the round in %rdi and a null pointer in %rsi.
 */
#include "macros.inc"

/* An emulated instruction, and the end. */
.macro finish
	push %rbx
	pop %rbx
	mov $RESULT, %eax
	ret
.endm

/* A function that skips the endbr64 of another. */
.macro side_entry name, insn:vararg
func \name
	\insn
	ret
endf \name
.endm

func e_plain
	endbr64
	mov %rdi, %rax
	finish
endf e_plain
pattern e_plain, moved

func e_safe_memory
	endbr64
	sub $24, %rsp
	mov %fs:0x28, %rax
	mov %rax, 8(%rsp)
	incl counter(%rip)
	nop
	add $24, %rsp
	finish
endf e_safe_memory
pattern e_safe_memory, moved

func e_loop_head
	mov $3, %ecx
1:	dec %ecx
	jnz 1b
	finish
endf e_loop_head
pattern e_loop_head, stays

/* Each call passes its first instruction several times. */
func e_loop_at_entry
1:	dec %rdi
	jns 1b
	finish
endf e_loop_at_entry
pattern e_loop_at_entry, loops

func e_loop_around_entry
1:	dec %rdi
	js 2f
	jmp 1b
2:	finish
endf e_loop_around_entry
pattern e_loop_around_entry, loops

func e_short_jump
	endbr64
1:	finish
endf e_short_jump
side_entry by_short_jump, jmp 1b
pattern e_short_jump, stays, by_short_jump

func e_near_jump
	endbr64
1:	finish
endf e_near_jump
	.skip 300, 0xcc
side_entry by_near_jump, jmp 1b
pattern e_near_jump, stays, by_near_jump

func e_far_jump
	endbr64
1:	finish
endf e_far_jump
	.skip 5000, 0xcc
side_entry by_far_jump, jmp 1b
pattern e_far_jump, stays, by_far_jump

func e_called
	endbr64
1:	finish
endf e_called
side_entry by_call, call 1b
pattern e_called, stays, by_call

func e_address_taken
	endbr64
1:	finish
endf e_address_taken
func by_address
	lea 1b(%rip), %rax
	jmp *%rax
endf by_address
pattern e_address_taken, stays, by_address

/* Only the list of patterns points to its second entry. */
func e_pointed_to
	endbr64
.Lsecond_entry:
	finish
endf e_pointed_to
pattern e_pointed_to, stays, .Lsecond_entry

func e_jump_table
	xor %ecx, %ecx
1:	nop
	lea 3f(%rip), %rdx
	movslq (%rdx,%rcx,4), %rax
	inc %ecx
	add %rdx, %rax
	jmp *%rax
2:	finish
endf e_jump_table
	.section .rodata
3:	.long 1b - 3b, 2b - 3b
pattern e_jump_table, stays

func e_harmless_table
	xor %ecx, %ecx
	nop
1:	lea 3f(%rip), %rdx
	movslq (%rdx,%rcx,4), %rax
	inc %ecx
	add %rdx, %rax
	jmp *%rax
2:	finish
endf e_harmless_table
	.section .rodata
3:	.long 1b - 3b, 2b - 3b
pattern e_harmless_table, moved

func e_computed_label
	mov $2, %ecx
1:	dec %ecx
	jz 2f
	lea 2f(%rip), %rax
	sub $2f - 1b, %rax
	jmp *%rax
2:	finish
endf e_computed_label
pattern e_computed_label, stays

func e_split
	mov $2, %ecx
1:	dec %ecx
	jnz split.cold
	finish
endf e_split
	.skip 2000, 0xcc
side_entry split.cold, jmp 1b
pattern e_split, stays

/* The unwinder resumes it at its second instruction, once in each call. */
func e_landing_pad
	.cfi_startproc
	.cfi_personality 0x1b, run_personality
	.cfi_lsda 0x1b, 4f
	movq $0, -8(%rsp)
	sub $8, %rsp
	.cfi_def_cfa_offset 16
1:	xorq $1, (%rsp)
	jz 3f
2:	call raise_exception
3:	pop %rax
	.cfi_def_cfa_offset 8
	mov $RESULT, %eax
	ret
	.cfi_endproc
endf e_landing_pad
	.globl landing_pad
	.set landing_pad, 5f
	.section .rodata
4:	.byte 0xff, 0xff, 0x01, 4
	.uleb128 2b - e_landing_pad, 3b - 2b, 1b - e_landing_pad, 0
	.p2align 2
5:	.long 1b - e_landing_pad
pattern e_landing_pad, stays

/* The handler of the signal jumps out, so the push is never reached. */
func e_faults
	endbr64
	mov (%rsi), %rax
	finish
endf e_faults
pattern e_faults, stays

func e_divides
	xor %ecx, %ecx
	div %ecx
	finish
endf e_divides
pattern e_divides, stays

func e_stores_to_rodata
	endbr64
	incl constant(%rip)
	finish
endf e_stores_to_rodata
pattern e_stores_to_rodata, stays

/* The kernel rejects a lock prefix. */
func e_locked
	lock incl counter(%rip)
	mov $RESULT, %eax
	ret
endf e_locked
pattern e_locked, forced

/* It would skip this xchg as a nop. */
func e_xchg
	mov $RESULT, %r8d
	xchg %rax, %r8
	ret
endf e_xchg
pattern e_xchg, stays

/* Neither is run: one cannot be probed, and the other holds data. */
func unsupported
	lock incl (%rdi)
	ret
endf unsupported

func undecodable
	ret
	.byte 0x0f
endf undecodable

	.data
counter:
	.long 0
	.section .rodata
constant:
	.long 0
