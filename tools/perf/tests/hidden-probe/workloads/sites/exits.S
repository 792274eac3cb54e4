/* SPDX-License-Identifier: GPL-2.0 */
/* One function for each kind of return. They get the number of the round in %rdi. */
#include "macros.inc"

/* The system call keeps the kernel's return probe away. */
.macro return_result
	mov $39, %eax
	syscall
	mov $RESULT, %eax
	ret
.endm

func callee
	return_result
endf callee

func r_two_rets
	test $1, %dil
	jz 1f
	return_result
1:	return_result
endf r_two_rets
pattern r_two_rets, ret

func r_contained
	endbr64
	push %rbp
	mov %rsp, %rbp
	mov %rdi, -8(%rbp)
	mov $RESULT, %eax
	pop %rbp
	ret
endf r_contained
pattern r_contained, ret

/* Its result is wrong if the return address is not in this program. */
func r_reads_caller
	push %rbx
	mov 8(%rsp), %rax
	lea callee(%rip), %rbx
	sub %rbx, %rax
	add $1 << 20, %rax
	shr $21, %rax
	add $RESULT, %rax
	pop %rbx
	ret
endf r_reads_caller
pattern r_reads_caller, ret

func r_nop_before
	mov $39, %eax
	syscall
	mov $RESULT, %eax
	nop
	ret
endf r_nop_before
pattern r_nop_before, ret

func r_direct
	jmp callee
endf r_direct
pattern r_direct, shared, callee

func r_loops_first
1:	dec %rdi
	jns 1b
	jmp callee
endf r_loops_first
pattern r_loops_first, shared, callee

func r_conditional
	test $1, %dil
	jz callee
	return_result
endf r_conditional
pattern r_conditional, shared, callee

/* Each round comes to its entry three times. */
func r_mutual
	test $0x200, %edi
	jz partner
	return_result
endf r_mutual
func partner
	add $0x100, %edi
	jmp r_mutual
endf partner
pattern r_mutual, shared, 0, 3

func r_indirect
	lea callee(%rip), %rax
	jmp *%rax
endf r_indirect
pattern r_indirect, indirect, callee

func r_plt
	test $1, %dil
	mov $-RESULT, %rdi
	jz labs@PLT
	jmp labs@PLT
endf r_plt
pattern r_plt, unresolved

/* One jump is a switch in even rounds and a tail call in odd ones. */
func r_maybe_switch
	lea 1f(%rip), %rax
	lea callee(%rip), %rdx
	test $1, %dil
	cmovnz %rdx, %rax
	jmp *%rax
1:	return_result
endf r_maybe_switch
pattern r_maybe_switch, indirect, callee

/* Only its table leads to the split part. */
func r_switch
	and $1, %edi
	lea 3f(%rip), %rdx
	movslq (%rdx,%rdi,4), %rax
	add %rdx, %rax
	notrack jmp *%rax
1:	return_result
endf r_switch
func switch.cold
2:	return_result
endf switch.cold
	.section .rodata
3:	.long 1b - 3b, 2b - 3b
pattern r_switch, ret

func r_jumped_into
	xor %eax, %eax
1:	return_result
endf r_jumped_into
func into_ret
	jmp 1b
endf into_ret
pattern r_jumped_into, shared, into_ret

func r_falls_out
	xor %eax, %eax
endf r_falls_out
func fallen_into
	return_result
endf fallen_into
pattern r_falls_out, shared, fallen_into

func r_retpoline
	lea callee(%rip), %rax
	jmp thunk
endf r_retpoline
func thunk
	call 2f
1:	pause
	jmp 1b
2:	mov %rax, (%rsp)
	ret
endf thunk
pattern r_retpoline, unresolved

/* Its data looks like a ret. A probe there would change the result. */
func r_holds_data
	movzbl 1f(%rip), %eax
	sub $0xc3 - RESULT, %eax
	ret
1:	.byte 0xc3
endf r_holds_data
pattern r_holds_data, ret
