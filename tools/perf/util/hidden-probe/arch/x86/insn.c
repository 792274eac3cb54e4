// SPDX-License-Identifier: GPL-2.0
/*
 * Decodes an instruction with the kernel's decoder, and classifies it as
 * arch/x86/kernel/uprobes.c does in the oldest supported kernel.
 */
#include "x86.h"

#define TWO_BYTE(op) (0x0f00 | (op))
constexpr int NO_OPCODE = 0xffff;

/* Return one number for the one-byte and two-byte opcodes of the legacy encoding. */
static unsigned int get_legacy_opcode(struct insn *raw)
{
	if (insn_is_avx_or_xop(raw) || insn_is_rex2(raw) || raw->opcode.nbytes > 2)
		return NO_OPCODE;
	return raw->opcode.nbytes == 2 ? TWO_BYTE(raw->opcode.bytes[1]) : raw->opcode.bytes[0];
}

static bool has_prefix(const struct insn *raw, u8 prefix)
{
	return raw->prefixes.nbytes && memchr(raw->kaddr, prefix, raw->prefixes.nbytes);
}

static enum hprobe_flow get_group5_flow(const struct insn *raw)
{
	switch (X86_MODRM_REG(raw->modrm.value)) {
	case 2:
	case 3:
		return HPROBE_FLOW_CALL_INDIRECT;
	case 4:
		return HPROBE_FLOW_JUMP_INDIRECT;
	case 5:
		return HPROBE_FLOW_FAR;
	default:
		return HPROBE_FLOW_NEXT;
	}
}

static enum hprobe_flow get_flow(const struct insn *raw, unsigned int op)
{
	switch (op) {
	case 0x70 ... 0x7f:
	case TWO_BYTE(0x80)... TWO_BYTE(0x8f):
		return HPROBE_FLOW_BRANCH;
	case 0xe0 ... 0xe3:
		return HPROBE_FLOW_LOOP;
	case 0xc7:
		return raw->modrm.bytes[0] == 0xf8 ? HPROBE_FLOW_LOOP : HPROBE_FLOW_NEXT;
	case 0xe8:
		return HPROBE_FLOW_CALL;
	case 0xe9:
	case 0xeb:
		return HPROBE_FLOW_JUMP;
	case 0xc2:
	case 0xc3:
		return HPROBE_FLOW_RET;
	case 0x9a:
	case 0xca:
	case 0xcb:
	case 0xcf:
	case 0xea:
		return HPROBE_FLOW_FAR;
	case 0xcd:
	case TWO_BYTE(0x05):
	case TWO_BYTE(0x34):
		return HPROBE_FLOW_SYSCALL;
	case 0xcc:
	case 0xf1:
	case 0xf4:
	case TWO_BYTE(0x0b):
	case TWO_BYTE(0xb9):
	case TWO_BYTE(0xff):
		return HPROBE_FLOW_TRAP;
	case 0xff:
		return get_group5_flow(raw);
	default:
		return HPROBE_FLOW_NEXT;
	}
}

/* The kernel looks at the first opcode byte alone, also behind a VEX or EVEX prefix. */
static bool is_rejected_by_kernel(struct insn *raw)
{
	static const u8 prefixes[] = { 0x26, 0x2e, 0x36, 0x3e, 0xf0 };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (has_prefix(raw, prefixes[i]))
			return true;
	}
	switch (raw->opcode.bytes[0]) {
	case 0x07:
	case 0x17:
	case 0x1f:
	case 0x6c ... 0x6f:
	case 0xcc ... 0xcf:
	case 0xe4 ... 0xe7:
	case 0xec ... 0xef:
	case 0xf1:
	case 0xf4:
	case 0xfa:
	case 0xfb:
		return true;
	case 0x06:
	case 0x0e:
	case 0x16:
	case 0x1e:
	case 0x27:
	case 0x2f:
	case 0x37:
	case 0x3f:
	case 0x60 ... 0x62:
	case 0x82:
	case 0x9a:
	case 0xd4 ... 0xd6:
	case 0xea:
		return raw->x86_64;
	default:
		return insn_masking_exception(raw);
	}
}

/* Whether the kernel treats the vector instruction @raw as the branch or nop of its opcode. */
static bool is_misread_by_kernel(const struct insn *raw)
{
	switch (raw->opcode.bytes[0]) {
	case 0x0f:
	case 0x70 ... 0x7f:
	case 0x90:
	case 0x9a:
	case 0x9d:
	case 0xc2:
	case 0xc3:
	case 0xca:
	case 0xcb:
	case 0xe8 ... 0xeb:
	case 0xff:
		return true;
	default:
		return false;
	}
}

static enum hprobe_cost classify_cost(const struct hprobe_insn *insn, struct insn *raw)
{
	if (is_rejected_by_kernel(raw) || insn_is_rex2(raw) ||
	    (insn_is_avx_or_xop(raw) && is_misread_by_kernel(raw)))
		return HPROBE_COST_UNSUPPORTED;

	/* After a system call, a new thread would start in the kernel's copy of the instruction. */
	if (insn->flow == HPROBE_FLOW_SYSCALL || insn->flow == HPROBE_FLOW_FAR)
		return HPROBE_COST_UNSUPPORTED;
	if (insn->flow == HPROBE_FLOW_JUMP || insn->flow == HPROBE_FLOW_BRANCH ||
	    insn->flow == HPROBE_FLOW_CALL)
		return has_prefix(raw, 0x66) ? HPROBE_COST_UNSUPPORTED : HPROBE_COST_EMULATED;

	switch (get_legacy_opcode(raw)) {
	case 0x50 ... 0x57:
		if (insn->len == 1 || (insn->len == 2 && raw->rex_prefix.bytes[0] == 0x41))
			return HPROBE_COST_EMULATED;
		return HPROBE_COST_STEPPED;
	case 0x90: /* "xchg %rax,%r8" would be skipped as a nop */
		return insn->nop ? HPROBE_COST_EMULATED : HPROBE_COST_UNSUPPORTED;
	case TWO_BYTE(0x1f): /* some kernels rewrite this nop into a call, over the red zone */
		return insn->len == 5 ? HPROBE_COST_UNSUPPORTED : HPROBE_COST_STEPPED;
	case 0x9c: /* pushf would save the trap flag of the single step */
		return HPROBE_COST_UNSUPPORTED;
	case 0xa4 ... 0xa7:
	case 0xaa ... 0xaf: /* a step ends after one repetition, and the probe fires again */
		if (has_prefix(raw, 0xf2) || has_prefix(raw, 0xf3))
			return HPROBE_COST_UNSUPPORTED;
		return HPROBE_COST_STEPPED;
	case 0xc7: /* a step aborts the transaction */
		return insn->flow == HPROBE_FLOW_LOOP ? HPROBE_COST_UNSUPPORTED :
							HPROBE_COST_STEPPED;
	default:
		return HPROBE_COST_STEPPED;
	}
}

/* Return the REX bits, which VEX and EVEX hold inverted. */
static u8 get_rex_bits(const struct insn *raw)
{
	if (raw->x86_64 && raw->vex_prefix.nbytes > 2)
		return (u8)~raw->vex_prefix.bytes[1] >> 5;
	return raw->rex_prefix.bytes[0];
}

static void decode_operand(struct hprobe_insn *insn, const struct insn *raw)
{
	u8 mod = X86_MODRM_MOD(raw->modrm.value);
	u8 base = X86_MODRM_RM(raw->modrm.value);
	u8 rex = get_rex_bits(raw);

	insn->memory = mod != 3;
	insn->disp = raw->displacement.value;
	if (raw->sib.nbytes) {
		u8 index = x86_decode_register(X86_SIB_INDEX(raw->sib.value) |
					       (X86_REX_X(rex) ? 8 : 0));

		insn->index = index == SP ? HPROBE_REG_NONE : index;
		insn->shift = X86_SIB_SCALE(raw->sib.value);
		base = X86_SIB_BASE(raw->sib.value);
	}
	if (mod || x86_decode_register(base) != BP) {
		insn->base = x86_decode_register(base | (X86_REX_B(rex) ? 8 : 0));
	} else if (raw->x86_64 && !raw->sib.nbytes) {
		insn->base = HPROBE_REG_PC;
		insn->target = hprobe_insn__get_end(insn) + insn->disp;
	} else if (!insn->thread_relative) {
		insn->target = (u32)insn->disp;
	}
}

static void decode_target(struct hprobe_insn *insn, const struct insn *raw, unsigned int op)
{
	if (hprobe_insn__jumps(insn) || insn->flow == HPROBE_FLOW_CALL)
		insn->target = hprobe_insn__get_end(insn) + raw->immediate.value;
	else if ((op >= 0xb8 && op <= 0xbf) || op == 0x68 || (op == 0xc7 && !insn->target))
		insn->target = (u32)raw->immediate.value;
}

int x86_decode_raw(struct insn *raw, struct hprobe_insn *insn, const u8 *bytes, size_t size,
		   u64 addr, bool is_32bit)
{
	unsigned int op;

	if (insn_decode(raw, bytes, min_t(size_t, size, HPROBE_INSN_MAX),
			is_32bit ? INSN_MODE_32 : INSN_MODE_64) ||
	    insn_has_emulate_prefix(raw))
		return -EILSEQ;

	op = get_legacy_opcode(raw);
	/* Older kernels decode AMD's XOP prefix as a pop of another length. */
	if (insn_is_xop(raw) || (op == 0x8f && X86_MODRM_REG(raw->modrm.value)))
		return -EILSEQ;

	*insn = (struct hprobe_insn){
		.addr = addr,
		.len = raw->length,
		.base = HPROBE_REG_NONE,
		.index = HPROBE_REG_NONE,
		.flow = get_flow(raw, op),
		.cond = op & 0xf,
		.thread_relative = has_prefix(raw, 0x64) || has_prefix(raw, 0x65),
		.short_address = has_prefix(raw, 0x67),
		.untracked = has_prefix(raw, 0x3e),
		.atomic = has_prefix(raw, 0xf0),
		.nop = op == TWO_BYTE(0x1f) || (op == 0x90 && !X86_REX_B(get_rex_bits(raw))),
		.cfi_marker = raw->length == 4 && !memcmp(bytes, "\xf3\x0f\x1e", 3) &&
			      (bytes[3] & 0xfe) == 0xfa,
		.plain_ret = op == 0xc3 && !is_32bit && !has_prefix(raw, 0x66),
	};
	if (raw->modrm.nbytes)
		decode_operand(insn, raw);
	decode_target(insn, raw, op);
	insn->adds_registers = op == 0x01 && !insn->memory;
	/* glibc jumps over a lock prefix while a process has one thread. */
	insn->optional_prefix = insn->atomic;
	return 0;
}

int x86_decode_insn(struct hprobe_insn *insn, struct hprobe_effects *effects, const u8 *bytes,
		    size_t size, u64 addr, bool is_32bit)
{
	struct insn raw;
	int ret = x86_decode_raw(&raw, insn, bytes, size, addr, is_32bit);

	if (!ret && effects)
		x86_init_effects(effects, insn, &raw);
	return ret;
}

enum hprobe_cost x86_get_insn_cost(const u8 *bytes, size_t size, bool is_32bit)
{
	struct hprobe_insn insn;
	struct insn raw;

	if (x86_decode_raw(&raw, &insn, bytes, size, 0, is_32bit))
		return HPROBE_COST_UNSUPPORTED;
	return classify_cost(&insn, &raw);
}
