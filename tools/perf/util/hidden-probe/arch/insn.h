/* SPDX-License-Identifier: GPL-2.0 */
/* The architecture-neutral descriptions of an instruction. Include arch.h to get them. */
#ifndef __PERF_HIDDEN_PROBE_ARCH_INSN_H
#define __PERF_HIDDEN_PROBE_ARCH_INSN_H

#include "util/hidden-probe/core/array.h"

/* Where control goes after an instruction. */
enum hprobe_flow : u8 {
	HPROBE_FLOW_NEXT,
	HPROBE_FLOW_JUMP,
	HPROBE_FLOW_BRANCH, /* a conditional jump that hprobe_insn.cond describes */
	HPROBE_FLOW_LOOP,   /* a conditional jump whose direction BPF cannot compute */
	HPROBE_FLOW_CALL,
	HPROBE_FLOW_JUMP_INDIRECT,
	HPROBE_FLOW_CALL_INDIRECT,
	HPROBE_FLOW_SYSCALL,
	HPROBE_FLOW_RET,
	HPROBE_FLOW_TRAP, /* an undefined instruction or a breakpoint */
	HPROBE_FLOW_FAR,  /* a transfer to another code segment */
};

/* How the kernel executes an instruction that has a uprobe. */
enum hprobe_cost {
	HPROBE_COST_EMULATED,
	HPROBE_COST_STEPPED,
	HPROBE_COST_UNSUPPORTED, /* it rejects the probe, or executes the instruction wrongly */
};

struct hprobe_insn {
	u64 addr;
	u64 target; /* of a direct branch; otherwise an address in its operands, or 0 */
	/* With @memory, the operand is at base + (index << shift) + disp. Otherwise it is @base. */
	s32 disp;
	u8 base;
	u8 index;
	u8 shift;
	u8 len;
	enum hprobe_flow flow;
	u8 cond;  /* the architecture's condition code, which bit 0 negates */
	u8 marks; /* enum hprobe_mark, which the analysis sets */
	bool memory : 1;
	bool thread_relative : 1; /* the thread pointer is added to the address */
	bool short_address : 1;	  /* the address is truncated to less than a word */
	bool untracked : 1;	  /* an indirect jump that needs no CFI marker at its target */
	bool atomic : 1;
	bool optional_prefix : 1; /* a jump may skip its first byte */
	bool nop : 1;
	bool cfi_marker : 1;	 /* it only marks a valid target of indirect branches */
	bool adds_registers : 1; /* it adds one register to another */
	bool plain_ret : 1;	 /* a return that the BPF program can emulate */
	bool splits_stack : 1;	 /* a return whose successor runs on a new stack segment */
};

/* Contiguous instructions in address order. */
struct hprobe_insns {
	HPROBE_ARRAY_OF(struct hprobe_insn);
};

enum hprobe_access {
	HPROBE_ACCESS_NONE,
	HPROBE_ACCESS_LOAD,
	HPROBE_ACCESS_STORE,
};

enum hprobe_stack_op {
	HPROBE_STACK_NONE,
	HPROBE_STACK_ADJUST, /* adds a constant to the stack pointer */
	HPROBE_STACK_PUSH,
	HPROBE_STACK_POP,
	HPROBE_STACK_LEAVE, /* restores the stack pointer from the frame pointer */
};

/* The registers and the memory that an instruction reads and writes. */
struct hprobe_effects {
	bool known; /* if false, no other member is valid */
	bool traps; /* it raises a signal for some operand values, as a division does */
	u64 reads;  /* the register operands that it does not write */
	u64 writes; /* all registers that change, except the stack pointer by @stack */
	enum hprobe_access access;
	u8 size;      /* an upper bound on the size of the access */
	bool aligned; /* the access faults unless it is aligned to @size */
	enum hprobe_stack_op stack;
	s32 sp_change;
	/* It sets @copy_to to @copy_from plus hprobe_insn.disp, or both are HPROBE_REG_NONE. */
	u8 copy_to;
	u8 copy_from;
};

/* A register or, with @is_memory, the memory operand of the instruction. */
struct hprobe_operand {
	bool is_memory;
	u8 reg; /* vector register N is HPROBE_NR_GENERAL_REGS + N */
	u8 first_byte;
};

/* The values that an instruction consumes and copies, for the analyses that locate variables. */
struct hprobe_dataflow {
	struct hprobe_insn insn;
	struct hprobe_effects effects;
	u64 inputs; /* the registers whose values it certainly uses */
	/* It copies @move_size bytes unchanged, if that is not 0. */
	struct hprobe_operand source, destination;
	u8 move_size;
	bool aligns_stack;
	bool masks_bool;       /* it keeps only bit 0 of a register */
	bool may_write_vector; /* it may change any vector register */
};

static inline u64 hprobe_insn__get_end(const struct hprobe_insn *insn)
{
	return insn->addr + insn->len;
}

static inline bool hprobe_insn__jumps(const struct hprobe_insn *insn)
{
	return insn->flow == HPROBE_FLOW_JUMP || insn->flow == HPROBE_FLOW_BRANCH ||
	       insn->flow == HPROBE_FLOW_LOOP;
}

static inline bool hprobe_insn__calls(const struct hprobe_insn *insn)
{
	return insn->flow == HPROBE_FLOW_CALL || insn->flow == HPROBE_FLOW_CALL_INDIRECT ||
	       insn->flow == HPROBE_FLOW_SYSCALL;
}

/* Whether the instruction after @insn may run next, as it does after a debugger's breakpoint. */
static inline bool hprobe_insn__continues(const struct hprobe_insn *insn)
{
	return insn->flow != HPROBE_FLOW_JUMP && insn->flow != HPROBE_FLOW_JUMP_INDIRECT &&
	       insn->flow != HPROBE_FLOW_RET && insn->flow != HPROBE_FLOW_FAR;
}

/* Return the instruction of @insns that contains @addr, or NULL. */
static inline struct hprobe_insn *hprobe_insns__find(const struct hprobe_insns *insns, u64 addr)
{
	size_t i = hprobe_array__partition(insns, insn, hprobe_insn__get_end(insn) <= addr);

	return i < insns->nr && insns->entries[i].addr <= addr ? &insns->entries[i] : NULL;
}

#endif /* __PERF_HIDDEN_PROBE_ARCH_INSN_H */
