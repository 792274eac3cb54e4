/* SPDX-License-Identifier: GPL-2.0 */
/*
 * This layer holds all that depends on the processor. Its inputs are machine code,
 * register names, USDT operands and the sizes of C types. Its outputs are the
 * architecture-neutral descriptions in this file and in insn.h.
 *
 * Perf probes code of its own architecture only, so one subdirectory is built. It
 * defines the table hprobe_arch and, in its defs.h, the compile-time constants.
 * The parameter @is_32bit selects the architecture's 32-bit mode.
 *
 * A register is identified by its DWARF number in 64-bit mode, or by HPROBE_REG_NONE.
 * A set of registers is a u64 with BIT(number) for each.
 */
#ifndef __PERF_HIDDEN_PROBE_ARCH_ARCH_H
#define __PERF_HIDDEN_PROBE_ARCH_ARCH_H

#include <linux/bits.h>
#include "util/bpf_skel/hidden_probe/abi.h"
#include "insn.h"
#ifdef __x86_64__
#include "x86/defs.h"
#endif

/* A general register, or some of its bytes. */
struct hprobe_subreg {
	u8 reg;
	u8 size; /* in bytes, or 0 for the whole register */
	u8 first_bit;
};

/* An operand of a USDT note. Its value or address is symbol + disp + base + (index << shift). */
struct hprobe_usdt_operand {
	struct hprobe_subreg base;
	u8 index;
	u8 shift;
	u64 disp;
	const char *symbol; /* in the note, without a NUL */
	int symbol_len;	    /* or 0 */
	bool is_tls_symbol; /* @symbol stands for its offset from the thread pointer */
	bool thread_relative;
	bool in_memory;
};

/* The properties of a C type that determine how it is passed. */
struct hprobe_arg_type {
	u64 size;
	/* These two are set only if @size is at most HPROBE_MAX_SIZE_IN_REGS. */
	bool is_plain;	  /* it consists of naturally aligned scalars of up to 8 bytes */
	u8 integer_words; /* bit N is set if word N has an integer or a pointer */
};

constexpr int HPROBE_MAX_SIZE_IN_REGS = 16;

/* The resources that the result and the preceding arguments of a call have consumed. */
struct hprobe_call {
	bool is_32bit;
	unsigned int nr_regs;
	unsigned int nr_vector_regs;
	u64 stack_size;
	bool is_unknown;       /* no further argument can be located */
	bool is_stack_unknown; /* no further stack argument can be located */
};

/* A value in @nr_regs registers of a word each, or else in memory. If neither, it is unknown. */
struct hprobe_arg_location {
	u8 nr_regs;
	u8 regs[2]; /* HPROBE_REG_NONE stands for a vector register */
	bool in_memory;
	u8 base;
	u64 offset; /* from the value of @base */
};

/* The registers that pass consecutive words. */
struct hprobe_reg_list {
	u8 nr;
	u8 regs[16];
};

/* The constants of one mode's ELF ABI and calling conventions. */
struct hprobe_abi {
	u16 elf_machine;
	u8 return_addr_size; /* how many bytes a call pushes */
	u8 got_reg;	     /* the base register of PLT entries, or HPROBE_REG_NONE */
	u64 missing_regs;    /* the general registers that this mode lacks */
	u64 custom_arg_regs; /* a function that reads one at its entry has a custom convention */
	struct hprobe_reg_list args, results;
	struct hprobe_reg_list go_args; /* and results of ABIInternal; empty if there is none */
	u8 nr_go_float_regs;
	u32 glob_dat_reloc, tpoff_reloc, irelative_reloc;
	/* The GNU property and its bit that allow a shadow stack, or 0. */
	u32 shadow_stack_property, shadow_stack_bit;
	const char *thread_pointer_member; /* in the kernel's struct thread_struct */
};

enum hprobe_reference_kind {
	HPROBE_REFERENCE_JUMP,
	HPROBE_REFERENCE_CALL,
	HPROBE_REFERENCE_ADDRESS, /* the target is loaded into a register, or stored in data */
};

/* A search for references to the @size addresses from @start. */
struct hprobe_reference_search {
	u64 start;
	u32 size;
	bool finds_absolute;	/* absolute addresses in code count, as in a non-PIE program */
	bool finds_short_jumps; /* so do jumps that reach less than HPROBE_NEAR_JUMP bytes */
	/* @from is the end of the referring instruction. @target may be out of the range. */
	void (*report)(struct hprobe_reference_search *search, u64 target, u64 from,
		       enum hprobe_reference_kind kind);
};

constexpr int HPROBE_NEAR_JUMP = 1024;
/* find_references() may read this many bytes before and after its input. */
constexpr int HPROBE_SCAN_LEAD = 2;
constexpr int HPROBE_SCAN_TRAIL = 32;

struct hprobe_arch_ops {
	const char *name;
	struct hprobe_abi abis[2]; /* indexed by is_32bit */

	/*
	 * Decode the instruction in the @size @bytes, which are at @addr. @effects may be
	 * NULL. Returns 0, or -EILSEQ if the bytes are no valid instruction.
	 */
	int (*decode_insn)(struct hprobe_insn *insn, struct hprobe_effects *effects,
			   const u8 *bytes, size_t size, u64 addr, bool is_32bit);
	/* Return the cost of a uprobe on the instruction in @bytes, on any supported kernel. */
	enum hprobe_cost (*get_insn_cost)(const u8 *bytes, size_t size, bool is_32bit);
	/*
	 * Correct the flow of those of a function's @insns that belong to a compiler's idiom,
	 * such as a retpoline. Returns true if the function starts with such a thunk.
	 */
	bool (*rewrite_idioms)(struct hprobe_insns *insns, const u8 *bytes, bool is_32bit);
	/*
	 * Report each reference that the @size @bytes of code at @addr may contain, without
	 * decoding them. It may report false references, but must not omit a real one.
	 */
	void (*find_references)(struct hprobe_reference_search *search, const u8 *bytes, u64 addr,
				size_t size);
	/* Like decode_insn(), with the dataflow. */
	int (*decode_dataflow)(struct hprobe_dataflow *dataflow, const u8 *bytes, size_t size,
			       u64 addr, bool is_32bit);
	/* If the @size bytes of @callee only load the return address, make @call that load. */
	void (*fold_pc_load)(struct hprobe_dataflow *call, const u8 *callee, size_t size,
			     bool is_32bit);
	/* Whether the kernel's unwinder takes the 4 @bytes for the start of a function. */
	bool (*is_function_start)(const u8 *bytes);

	/* Parse the @len characters of @name. Returns false if they name no general register. */
	bool (*parse_register)(struct hprobe_subreg *subreg, const char *name, size_t len);
	const char *register_names; /* for messages */
	/* Return the register for the @number in a file's DWARF, or HPROBE_REG_NONE. */
	u8 (*get_dwarf_register)(u64 number, bool is_32bit);
	/* Parse the operand that starts at @text. Returns false if its form is not supported. */
	bool (*parse_usdt_arg)(struct hprobe_usdt_operand *operand, const char *text,
			       bool is_32bit);

	/*
	 * Return the location of a struct of @type right after a function has returned it.
	 * If the caller passes its address, record that in @call, which has no argument yet.
	 */
	struct hprobe_arg_location (*get_result_location)(struct hprobe_call *call,
							  const struct hprobe_arg_type *type);
	/* Append an argument of @type to @call, and return its location at the function's entry. */
	struct hprobe_arg_location (*get_arg_location)(struct hprobe_call *call,
						       const struct hprobe_arg_type *type);
	/* Return the offset from the thread pointer of an executable's PT_TLS segment. */
	u64 (*get_tls_offset)(u64 vaddr, u64 size, u64 alignment);

	/* Return supported subdirectory @index of glibc-hwcaps, best first, or NULL. */
	const char *(*get_hwcaps_dir)(size_t index);
	/* Whether this CPU supports the glibc-hwcaps subdirectory in @path, if it has one. */
	bool (*supports_library)(const char *path);
	/*
	 * Write to the PATH_MAX bytes at @variant the path of the library @path in CPU-specific
	 * subdirectory @index, supported or not. Returns false if @index is past the last one.
	 */
	bool (*get_library_variant)(const char *path, size_t index, char *variant);
	/* Return the value of the dynamic linker's $PLATFORM. */
	const char *(*get_platform)(bool is_32bit);

	/* The registers that a multi link gets from the function graph tracer. */
	u64 fgraph_entry_regs, fgraph_return_regs;
	/* The offsets in the context of a uprobe's BPF program. */
	u16 context_pc_offset, context_sp_offset;
};

extern const struct hprobe_arch_ops hprobe_arch;

#endif /* __PERF_HIDDEN_PROBE_ARCH_ARCH_H */
