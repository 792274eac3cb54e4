/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of this directory share. struct hprobe_arch_ops documents the callbacks. */
#ifndef __PERF_HIDDEN_PROBE_ARCH_X86_X86_H
#define __PERF_HIDDEN_PROBE_ARCH_X86_X86_H

#include <string.h>
#include <linux/kernel.h>
#include "../../../../../arch/x86/include/asm/insn.h"
#include "../arch.h"

/* The DWARF numbers. */
enum {
	AX,
	DX,
	CX,
	BX,
	SI,
	DI,
	BP,
	SP,
	R8,
	R9,
	R10,
	R11
};

/* Return the register that instructions and i386 DWARF encode as @encoding. */
static inline u8 x86_decode_register(u8 encoding)
{
	static const u8 regs[] = { AX, CX, DX, BX, SP, BP, SI, DI };

	return encoding < ARRAY_SIZE(regs) ? regs[encoding] : encoding;
}

/* The reverse of x86_decode_register(). */
static inline u8 x86_encode_register(u8 reg)
{
	static const u8 encodings[] = { 0, 2, 1, 3, 6, 7, 5, 4 };

	return reg < ARRAY_SIZE(encodings) ? encodings[reg] : reg;
}

/* Return the encoding of the register in ModRM.reg. */
static inline u8 x86_get_modrm_reg(const struct insn *raw)
{
	return X86_MODRM_REG(raw->modrm.value) | (X86_REX_R(raw->rex_prefix.bytes[0]) ? 8 : 0);
}

/* Like decode_insn(), and leave the output of the kernel's decoder in @raw. */
int x86_decode_raw(struct insn *raw, struct hprobe_insn *insn, const u8 *bytes, size_t size,
		   u64 addr, bool is_32bit);
void x86_init_effects(struct hprobe_effects *effects, const struct hprobe_insn *insn,
		      struct insn *raw);

typeof(*hprobe_arch.decode_insn) x86_decode_insn;
typeof(*hprobe_arch.get_insn_cost) x86_get_insn_cost;
typeof(*hprobe_arch.rewrite_idioms) x86_rewrite_idioms;
typeof(*hprobe_arch.find_references) x86_find_references;
typeof(*hprobe_arch.decode_dataflow) x86_decode_dataflow;
typeof(*hprobe_arch.fold_pc_load) x86_fold_pc_load;
typeof(*hprobe_arch.parse_register) x86_parse_register;
typeof(*hprobe_arch.parse_usdt_arg) x86_parse_usdt_arg;
typeof(*hprobe_arch.get_hwcaps_dir) x86_get_hwcaps_dir;
typeof(*hprobe_arch.supports_library) x86_supports_library;
typeof(*hprobe_arch.get_library_variant) x86_get_library_variant;
typeof(*hprobe_arch.get_platform) x86_get_platform;

#endif /* __PERF_HIDDEN_PROBE_ARCH_X86_X86_H */
