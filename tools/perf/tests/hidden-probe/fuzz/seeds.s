/* SPDX-License-Identifier: GPL-2.0 */

# The inputs that fuzzing starts from. Each section is one, for the target that it is named after.

	.set	START, 0x1000		# HPROBE_WRAP_START

	.macro	seed target
	.section seed.\target\().\@
	.endm

	.macro	text target, string
	seed	\target
	.ascii	"\string"
	.endm

	text	event, "kprobe:ext4:inode.c:12:k"
	text	event, "kretprobe:0xffffffff81000000/attach=fentry/ $retval"
	text	event, "uprobe:./a:f+0x4@x.c/move=0,name='a/b',attach=multi/u x=+8($arg1):u64,cs"
	text	event, "uretprobe:libc:v<int, a::b>::operator<<(T[]) const"
	text	event, "usdt:python3:python:gc__start"

	text	arguments, "$arg1 n=$retval:s16 $params $vars $comm:string $stack $stack3:symbol"
	text	arguments, "%r10d:b4@28/32 @0x1f:char @total-8:x \\7 +u8(-0x10(p->a.b[-2])):ustring"

	text	filter, "a == 1 && !(b & 0x10 || $comm ~ 'x*') && %ax <= -2"
	text	filter, "((a != 'b') || c > 3) && !!(d >= 4 || e < 5)"

# A table of two functions. From Go 1.18 on, addresses count from the text.
	.macro	go_table magic, word, field, text=0
	seed	go_table
0:	.long	\magic
	.byte	0, 0, 1, \word
	.\word\()byte 2, 0
	.if	\magic == 0xfffffffa
	.set	BASE, START
	.else
	.set	BASE, 0
	.\word\()byte \text
	.endif
	.\word\()byte 1f - 0b, 0, 0, 2f - 0b, 3f - 0b
1:	.asciz	"main.f"
2:	.byte	0, 2, 4, 16, 0x88, 0, 0
3:	.\field\()byte BASE, 4f - 3b, BASE + 16, 4f - 3b, BASE + 32
4:	.\field\()byte BASE
	.long	0, 0, 0, 1
	.endm

	go_table 0xfffffffa, 8, 8
	go_table 0xfffffff0, 4, 4, START
	go_table 0xfffffff1, 8, 4
	# This one leaves the text to the runtime's moduledata.
	.balign	8
	.quad	START
	.skip	21 * 8
	.quad	START

	# A function with an inline instance of "g", whose mark is no nop.
	seed	go_table
0:	.long	0xfffffff1
	.byte	0, 0, 1, 8
	.quad	1, 0, START, 1f - 0b, 0, 0, 2f - 0b, 3f - 0b
1:	.asciz	"f"
	.asciz	"g"
2:	.byte	0, 0, 2, 2, 4, 1, 1, 0
3:	.long	6f - 0b, 4f - 3b, 7f - 0b
4:	.long	6f - 0b, 0, 0, 0, 0, 0, 0, 3, 0, 0, 4 << 24
	.long	0, 0, 1, -1, -1, -1, 0
5:	.long	0, 2, 0, 0
6:	test	%eax, %eax
	jz	8f
	inc	%eax
8:	ret
7:	.balign	8
	.quad	START
	.skip	21 * 8
	.quad	START
	.skip	17 * 8
	.quad	START + 5b - 0b

# The header of code.c. The functions start at labels 0 to 3, and end at 4.
	.macro	code flags, unwind_table=0
	seed	code
	.byte	\flags, 0
	.short	\unwind_table
	.byte	1f - 0f, 2f - 1f, 3f - 2f, 4f - 3f
	.long	0
	.endm

	# A switch, a split part, a tail call and a loop.
	code	0
0:	endbr64
	sub	$24, %rsp
	push	%rbx
	lea	4f(%rip), %rdx
	movslq	(%rdx,%rdi,4), %rax
	add	%rdx, %rax
	jmp	*%rax
5:	{disp32} js 1f
6:	call	3f
	pop	%rbx
	add	$24, %rsp
	{disp32} jmp 2f
1:	lock incl (%rdi)
	jmp	6b
2:	dec	%edi
	jnz	2b
	jmp	*4f(%rip)
3:	push	%rbp
	mov	%rsp, %rbp
	mov	%fs:40, %rax
	movaps	%xmm0, -16(%rbp)
	leave
	ret
4:	.long	5b - 4b, 6b - 4b
	.skip	1024		# only far jumps go into the index
	jmp	6b
	jmp	0b + 4

	# Go's stack check, in a file at a fixed address.
	code	6
0:	cmp	16(%r14), %rsp
	jbe	5f
	sub	$8, %rsp
	jmp	*START + 64(,%rdi,8)
5:	call	3f
	jmp	0b
1:
2:	vpxor	%xmm0, %xmm0, %xmm0
3:	syscall
	nop
	ret
4:	.org	12 + 64
	.quad	START + 5b - 0b

	# A landing pad, and the unwind tables that lead to it.
	code	0, START + 64
0:	xor	%eax, %eax
	push	%rbx
	call	3f
	jmp	*%rax
5:	pop	%rbx
	ret
1:
2:
3:	ret	$8
4:	.org	12 + 64
6:	.byte	1, 0x1b, 3, 0x3b
	.long	7f - ., 1, 0b - 6b, 8f - 6b
7:	.long	8f - . - 4, 0		# the CIE
	.byte	1
	.asciz	"zPLR"
	.byte	1, 0x78, 16, 7, 0x1b, 0, 0, 0, 0, 0x1b, 0x1b, 0x0c, 7, 8
8:	.long	9f - . - 4, . - 7b, 0b - ., 1b - 0b # the FDE
	.byte	4
	.long	9f + 4 - .
	.byte	0x43, 0x0e, 16
9:	.long	0
	.byte	0xff, 0xff, 1, 4, 3, 5, 5b - 0b, 0 # the call sites

	.code32
	code	1
0:	sub	$12, %esp
	call	3f
	add	$12, %esp
	loop	0b
1:
2:	jmp	*8(%ebx)
3:	mov	(%esp), %ebx
	ret
4:
