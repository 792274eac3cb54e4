// SPDX-License-Identifier: GPL-2.0
/* The System V ABIs of x86-64 and i386, and the table of this architecture. */
#include <elf.h>
#include <sys/user.h>
#include "x86.h"

constexpr unsigned int NR_VECTOR_ARGS = 8;
constexpr u64 FGRAPH_RETURN_REGS = BIT(AX) | BIT(DX) | BIT(BP) | BIT(SP) | BIT(HPROBE_REG_PC);

/* Assign the next of @regs to each integer word of @type. */
static struct hprobe_arg_location assign_registers(const struct hprobe_arg_type *type,
						   const u8 *regs)
{
	struct hprobe_arg_location location = { .nr_regs = DIV_ROUND_UP(type->size, sizeof(u64)) };

	for (int i = 0; i < location.nr_regs; i++)
		location.regs[i] = type->integer_words & BIT(i) ? *regs++ : HPROBE_REG_NONE;
	return location;
}

static struct hprobe_arg_location assign_stack(struct hprobe_call *call, u64 size)
{
	u64 word_size = call->is_32bit ? 4 : 8, offset = word_size + call->stack_size;

	/* Neither BTF nor DWARF reliably says that a type needs more alignment than a word. */
	if (!call->is_32bit && call->stack_size % 16 && size && !(size % 16))
		call->is_stack_unknown = true;
	call->stack_size += roundup(size, word_size);
	return (struct hprobe_arg_location){ .in_memory = !call->is_stack_unknown,
					     .base = SP,
					     .offset = offset };
}

static struct hprobe_arg_location get_arg_location(struct hprobe_call *call,
						   const struct hprobe_arg_type *type)
{
	const struct hprobe_reg_list *args = &hprobe_arch.abis[false].args;
	bool is_small = !call->is_32bit && type->size <= HPROBE_MAX_SIZE_IN_REGS;
	unsigned int nr_integers = __builtin_popcount(type->integer_words);
	unsigned int nr_vectors = DIV_ROUND_UP(type->size, sizeof(u64)) - nr_integers;

	call->is_unknown |= is_small && !type->is_plain;
	if (call->is_unknown)
		return (struct hprobe_arg_location){};
	if (!is_small || call->nr_regs + nr_integers > args->nr ||
	    call->nr_vector_regs + nr_vectors > NR_VECTOR_ARGS)
		return assign_stack(call, type->size);
	call->nr_regs += nr_integers;
	call->nr_vector_regs += nr_vectors;
	return assign_registers(type, args->regs + call->nr_regs - nr_integers);
}

static struct hprobe_arg_location get_result_location(struct hprobe_call *call,
						      const struct hprobe_arg_type *type)
{
	if (!call->is_32bit && type->size <= HPROBE_MAX_SIZE_IN_REGS) {
		call->is_unknown = !type->is_plain;
		return type->is_plain ? assign_registers(type, hprobe_arch.abis->results.regs) :
					(struct hprobe_arg_location){};
	}
	/* The address of the result is the first argument, and the function returns it. */
	if (call->is_32bit)
		call->stack_size = sizeof(u32);
	else
		call->nr_regs = 1;
	return (struct hprobe_arg_location){ .in_memory = true, .base = AX };
}

static u8 get_dwarf_register(u64 number, bool is_32bit)
{
	if (number >= (is_32bit ? R8 : HPROBE_NR_GENERAL_REGS))
		return HPROBE_REG_NONE;
	return is_32bit ? x86_decode_register(number) : number;
}

/* The block ends at the thread pointer, except for the padding that aligns it. */
static u64 get_tls_offset(u64 vaddr, u64 size, u64 alignment)
{
	return -size - ((-vaddr - size) & (alignment - 1));
}

/* The kernel's is_uprobe_at_func_entry() accepts "push %rbp" and endbr64. */
static bool is_function_start(const u8 *bytes)
{
	return bytes[0] == 0x55 || !memcmp(bytes, "\xf3\x0f\x1e\xfa", HPROBE_CFI_MARKER_SIZE);
}

const struct hprobe_arch_ops hprobe_arch = {
	.name = "x86",
	.abis[false] = {
		.elf_machine = EM_X86_64,
		.return_addr_size = 8,
		.got_reg = HPROBE_REG_NONE,
		.args = { 6, { DI, SI, DX, CX, R8, R9 } },
		.results = { 2, { AX, DX } },
		.go_args = { 9, { AX, BX, CX, DI, SI, R8, R9, R10, R11 } },
		.nr_go_float_regs = 15,
		.glob_dat_reloc = R_X86_64_GLOB_DAT,
		.tpoff_reloc = R_X86_64_TPOFF64,
		.irelative_reloc = R_X86_64_IRELATIVE,
		.shadow_stack_property = GNU_PROPERTY_X86_FEATURE_1_AND,
		.shadow_stack_bit = GNU_PROPERTY_X86_FEATURE_1_SHSTK,
		.thread_pointer_member = "fsbase",
	},
	.abis[true] = {
		.elf_machine = EM_386,
		.return_addr_size = 4,
		.got_reg = BX,
		.missing_regs = BIT(HPROBE_NR_GENERAL_REGS) - BIT(R8),
		/* GCC and LLVM use these for regparm, fastcall and local functions. */
		.custom_arg_regs = BIT(AX) | BIT(CX) | BIT(DX),
		.results = { 2, { AX, DX } },
		.glob_dat_reloc = R_386_GLOB_DAT,
		.tpoff_reloc = R_386_TLS_TPOFF,
		.irelative_reloc = R_386_IRELATIVE,
		/* The C libraries use the first TLS descriptor of the GDT. */
		.thread_pointer_member = "tls_array",
	},
	.decode_insn = x86_decode_insn,
	.get_insn_cost = x86_get_insn_cost,
	.rewrite_idioms = x86_rewrite_idioms,
	.find_references = x86_find_references,
	.decode_dataflow = x86_decode_dataflow,
	.fold_pc_load = x86_fold_pc_load,
	.is_function_start = is_function_start,
	.parse_register = x86_parse_register,
	.register_names = "ax, cx, dx, bx, sp, bp, si, di, r8 to r15, ip, flags",
	.get_dwarf_register = get_dwarf_register,
	.parse_usdt_arg = x86_parse_usdt_arg,
	.get_result_location = get_result_location,
	.get_arg_location = get_arg_location,
	.get_tls_offset = get_tls_offset,
	.get_hwcaps_dir = x86_get_hwcaps_dir,
	.supports_library = x86_supports_library,
	.get_library_variant = x86_get_library_variant,
	.get_platform = x86_get_platform,
	.fgraph_entry_regs = FGRAPH_RETURN_REGS | BIT(DI) | BIT(SI) | BIT(CX) | BIT(R8) | BIT(R9),
	.fgraph_return_regs = FGRAPH_RETURN_REGS,
	.context_pc_offset = offsetof(struct user_regs_struct, rip),
	.context_sp_offset = offsetof(struct user_regs_struct, rsp),
};
