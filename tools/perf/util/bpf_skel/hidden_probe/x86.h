/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that the BPF programs know about x86. Each architecture has such a header,
 * with the same functions. hit.h includes it after its memory readers.
 */
#ifndef __HIDDEN_PROBE_X86_H
#define __HIDDEN_PROBE_X86_H

#include "../../hidden-probe/arch/x86/defs.h"

/* This layout is ABI, so reading it needs no kernel BTF. */
struct pt_regs {
	u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	u64 orig_ax, ip, cs, flags, sp, ss;
};

#define REG_OFFSET(name) __builtin_offsetof(struct pt_regs, name)

/* The offset of each register in struct pt_regs, by DWARF number. */
static const u8 reg_offsets[] = {
	REG_OFFSET(ax),	 REG_OFFSET(dx),  REG_OFFSET(cx),
	REG_OFFSET(bx),	 REG_OFFSET(si),  REG_OFFSET(di),
	REG_OFFSET(bp),	 REG_OFFSET(sp),  REG_OFFSET(r8),
	REG_OFFSET(r9),	 REG_OFFSET(r10), REG_OFFSET(r11),
	REG_OFFSET(r12), REG_OFFSET(r13), REG_OFFSET(r14),
	REG_OFFSET(r15), REG_OFFSET(ip),  [HPROBE_REG_FLAGS] = REG_OFFSET(flags),
};

#define get_pc(regs) ((regs)->ip)
#define get_sp(regs) ((regs)->sp)
#define get_fp(regs) ((regs)->bp)
#define get_goroutine(regs) ((regs)->r14)

/* How many bytes a call pushes, if an address has @word_size bytes. */
#define get_return_address_size(word_size) (word_size)
/* Make the stores so far visible before any later one. x86 never reorders stores. */
#define order_stores() barrier()

/* The distance from a breakpoint to the program counter at its SIGTRAP. */
constexpr int BREAKPOINT_PC_OFFSET = 1;

/* Whether the condition code @cond holds. Each odd code negates the even one before it. */
static __always_inline bool test_condition(const struct pt_regs *regs, u32 cond)
{
	u64 flags = regs->flags;
	u32 carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1;
	u32 sign = flags >> 7 & 1, overflow = flags >> 11 & 1;
	u32 less = sign ^ overflow;
	u32 tests = overflow | carry << 1 | zero << 2 | (carry | zero) << 3 | sign << 4 |
		    parity << 5 | less << 6 | (less | zero) << 7;

	return (tests >> (cond >> 1) ^ cond) & 1;
}

/* Whether a debugger is single-stepping the task, which sets the trap flag. */
static __always_inline bool is_single_stepping(const struct pt_regs *regs)
{
	return regs->flags & 0x100;
}

static __always_inline bool are_interrupts_enabled(const struct pt_regs *regs)
{
	return regs->flags & 0x200;
}

/* Whether the user registers at the kernel address @regs are those of 32-bit code. */
static __always_inline bool is_32bit_context(u64 regs)
{
	constexpr __u16 user32_cs = 0x23;

	return (__u16)read_kernel_word(regs + REG_OFFSET(cs)) == user32_cs;
}

/* Execute a ret, unless the processor would fault or the kernel would execute it again. */
static __always_inline void emulate_return(struct pt_regs *regs)
{
	constexpr u64 canonical_limit = 1ULL << 47;
	u64 target;

	/* A recursive call may return to this ret, and the kernel would then see no change. */
	if (bpf_probe_read_user(&target, sizeof(target), (void *)regs->sp) ||
	    target >= canonical_limit || target == regs->ip)
		return;
	regs->ip = target;
	regs->sp += sizeof(target);
}

/* Return the thread pointer, given the word at hprobe_abi.thread_pointer_member. */
static __always_inline u64 decode_thread_pointer(u64 word, bool is_32bit)
{
	/* A 32-bit task has a segment descriptor, in which the base is split. */
	return is_32bit ? (word >> 16 & 0xffffff) | (word >> 32 & 0xff000000) : word;
}

/* Return the return address of a user function whose stack pointer at its entry is @sp, or 0. */
static __always_inline u64 read_return_address(const struct pt_regs *regs, u64 sp, u32 word_size)
{
	u64 addr = 0;

	bpf_probe_read_user(&addr, word_size, (void *)sp);
	return addr;
}

/* Return the return address of the kernel function whose entry has @regs. */
static __always_inline u64 read_kernel_return_address(const struct pt_regs *regs)
{
	return read_kernel_word(regs->sp);
}

/* Return the target of the direct call that ends at the kernel address @addr, or 0. */
static __always_inline u64 read_kernel_call_target(u64 addr)
{
	u64 bytes = read_kernel_word(addr - sizeof(bytes));

	return (u8)(bytes >> 24) == 0xe8 ? addr + ((s64)bytes >> 32) : 0;
}

/*
 * Whether the user registers at the kernel address @regs belong to a fork(), vfork(),
 * clone() or clone3() that has not yet set its result.
 */
static __always_inline bool is_in_fork_syscall(u64 regs)
{
	constexpr u64 pending_result = -38ULL; /* -ENOSYS */
	u64 number = read_kernel_word(regs + REG_OFFSET(orig_ax));

	if (read_kernel_word(regs + REG_OFFSET(ax)) != pending_result)
		return false;
	if (is_32bit_context(regs))
		return number == 2 || number == 120 || number == 190 || number == 435;
	return (number >= 56 && number <= 58) || number == 435;
}

#endif /* __HIDDEN_PROBE_X86_H */
