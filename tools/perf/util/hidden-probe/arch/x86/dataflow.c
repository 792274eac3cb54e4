// SPDX-License-Identifier: GPL-2.0
/* Describes the values that an instruction consumes and copies. */
#include "x86.h"

constexpr u8 POP_OPCODE = 0x58;
constexpr u8 X87_OPCODE = 0xd8;
constexpr int VECTOR_SIZE = 16;

/* Whether the result depends on the old value of the register that the instruction writes. */
static bool is_destination_read(const struct hprobe_dataflow *dataflow, struct insn *raw)
{
	u8 opcode = raw->opcode.bytes[0], extension = X86_MODRM_REG(raw->modrm.value);
	/* effects.reads has no register that is also written. */
	bool has_one_register = !dataflow->insn.memory && !dataflow->effects.reads;

	if (insn_is_avx_or_xop(raw))
		return false;
	switch (opcode) {
	case 0x00 ... 0x05: /* add */
	case 0x08 ... 0x0d: /* or */
	case 0x20 ... 0x25: /* and */
	case 0x98:	    /* cltq */
	case 0xc0 ... 0xc1: /* shifts */
	case 0xd0 ... 0xd3:
	case 0xfe ... 0xff: /* inc, dec */
		return true;
	case 0x28 ... 0x2d: /* sub and xor, which clear a register with itself */
	case 0x30 ... 0x35:
		return !has_one_register || !raw->modrm.nbytes;
	case 0x80 ... 0x83: /* "or $-1" and "and $0" load a constant */
		return !(extension == 1 && raw->immediate.value == -1) &&
		       !(extension == 4 && !raw->immediate.value);
	case 0xf6 ... 0xf7: /* not, neg */
		return extension < 4;
	case 0x63: /* movslq, imul, mov */
	case 0x69:
	case 0x6b:
	case 0x88 ... 0x8b:
		return has_one_register;
	case 0x0f: /* imul, movzx, movsx */
		return raw->opcode.bytes[1] == 0xaf ||
		       ((raw->opcode.bytes[1] & 0xf6) == 0xb6 && has_one_register);
	default:
		return false;
	}
}

static u64 get_inputs(const struct hprobe_dataflow *dataflow, struct insn *raw)
{
	const struct hprobe_insn *insn = &dataflow->insn;
	u64 mask = dataflow->effects.reads;

	/* A push of any register may only align the stack. */
	if (insn->nop || dataflow->effects.stack == HPROBE_STACK_PUSH)
		return 0;
	if (insn->memory || insn->flow == HPROBE_FLOW_CALL_INDIRECT ||
	    insn->flow == HPROBE_FLOW_JUMP_INDIRECT)
		mask |= BIT(insn->base) | BIT(insn->index);
	return mask | (is_destination_read(dataflow, raw) ? dataflow->effects.writes : 0);
}

/* Without a REX prefix, the byte registers 4 to 7 are %ah, %ch, %dh and %bh. */
static struct hprobe_operand get_register_operand(const struct insn *raw, u8 encoding, bool is_byte)
{
	bool is_high = is_byte && !raw->rex_prefix.nbytes && encoding >= 4;

	return (struct hprobe_operand){ .reg = x86_decode_register(encoding - 4 * is_high),
					.first_byte = is_high };
}

/* Return the size of the SSE move with the opcode 0f @opcode, or 0 for any other instruction. */
static u8 get_vector_move_size(struct insn *raw, u8 opcode)
{
	int prefix = insn_last_prefix_id(raw);

	switch (opcode) {
	case 0x10 ... 0x11: /* movss, movsd, movups */
		return prefix == INAT_PFX_REPE ? 4 : prefix == INAT_PFX_REPNE ? 8 : VECTOR_SIZE;
	case 0x28 ... 0x29: /* movaps */
		return VECTOR_SIZE;
	case 0x6f: /* movdqa, movdqu */
	case 0x7f:
		return prefix ? VECTOR_SIZE : 0;
	default:
		return 0;
	}
}

/* Set the move in @dataflow if @raw is one. The bytes that an extension adds are not part of it. */
static void decode_move(struct hprobe_dataflow *dataflow, struct insn *raw)
{
	u8 opcode = raw->opcode.bytes[raw->opcode.nbytes - 1], size = 0;
	u8 rm_encoding = x86_encode_register(dataflow->insn.base);
	bool to_reg = true, is_vector = false;
	struct hprobe_operand reg, rm;

	if (insn_is_avx_or_xop(raw) || !raw->modrm.nbytes)
		return;
	if (raw->opcode.nbytes == 1) {
		if (opcode >= 0x88 && opcode <= 0x8b)
			size = opcode & 1 ? raw->opnd_bytes : 1;
		to_reg = opcode & 2;
	} else if ((opcode & 0xf6) == 0xb6) { /* movzx, movsx */
		size = opcode & 1 ? 2 : 1;
	} else {
		size = get_vector_move_size(raw, opcode);
		to_reg = opcode == 0x10 || opcode == 0x28 || opcode == 0x6f;
		is_vector = true;
	}
	reg = get_register_operand(raw, x86_get_modrm_reg(raw),
				   size == 1 && raw->opcode.nbytes == 1);
	rm = get_register_operand(raw, rm_encoding, size == 1);
	rm.is_memory = dataflow->insn.memory;
	if (is_vector) {
		reg.reg = HPROBE_NR_GENERAL_REGS + x86_get_modrm_reg(raw);
		rm.reg = HPROBE_NR_GENERAL_REGS + rm_encoding;
	}
	dataflow->source = to_reg ? rm : reg;
	dataflow->destination = to_reg ? reg : rm;
	dataflow->move_size = size;
}

static bool is_and_immediate(struct insn *raw)
{
	u8 opcode = raw->opcode.bytes[0];

	return !insn_is_avx_or_xop(raw) &&
	       (opcode == 0x24 || ((opcode == 0x80 || opcode == 0x81 || opcode == 0x83) &&
				   X86_MODRM_REG(raw->modrm.value) == 4));
}

int x86_decode_dataflow(struct hprobe_dataflow *dataflow, const u8 *bytes, size_t size, u64 addr,
			bool is_32bit)
{
	struct hprobe_effects *effects = &dataflow->effects;
	struct insn raw;

	*dataflow = (struct hprobe_dataflow){};
	if (x86_decode_raw(&raw, &dataflow->insn, bytes, size, addr, is_32bit))
		return -EILSEQ;
	x86_init_effects(effects, &dataflow->insn, &raw);
	/* Of the x87 instructions, only fnstsw changes a general register. */
	if (!insn_is_avx_or_xop(&raw) && (raw.opcode.bytes[0] & ~7) == X87_OPCODE) {
		effects->known = true;
		effects->writes = bytes[0] == 0xdf && bytes[1] == 0xe0 ? BIT(AX) : 0;
	}
	dataflow->inputs = get_inputs(dataflow, &raw);
	decode_move(dataflow, &raw);
	if (is_and_immediate(&raw)) {
		dataflow->aligns_stack = effects->writes & BIT(SP);
		dataflow->masks_bool = raw.immediate.value == 1 && !dataflow->insn.memory;
	}
	dataflow->may_write_vector = raw.opcode.nbytes > 1 || insn_is_avx_or_xop(&raw);
	return 0;
}

/* GCC calls "mov (%esp), %REG; ret". LLVM calls the next instruction, "pop %REG". */
void x86_fold_pc_load(struct hprobe_dataflow *call, const u8 *callee, size_t size, bool is_32bit)
{
	struct hprobe_insn *insn = &call->insn;
	u8 encoding;

	if (!is_32bit || size < 4)
		return;
	if (callee[0] == 0x8b && (callee[1] & 0xc7) == 0x04 && !memcmp(callee + 2, "\x24\xc3", 2)) {
		encoding = X86_MODRM_REG(callee[1]);
	} else if (insn->target == hprobe_insn__get_end(insn) && (callee[0] & ~7) == POP_OPCODE) {
		encoding = callee[0] - POP_OPCODE;
		insn->len++;
	} else {
		return;
	}
	insn->flow = HPROBE_FLOW_NEXT;
	call->effects.known = true;
	call->effects.writes = BIT(x86_decode_register(encoding));
}
