// SPDX-License-Identifier: GPL-2.0
/*
 * Describes what the common instructions read and write, which the kernel's decoder does
 * not. The analyses stop at any instruction that is not in these tables.
 */
#include "x86.h"

enum {
	KNOWN = 0x1,
	REG = 0x2, /* ModRM.reg is a general register */
	RM = 0x4,  /* ModRM.rm is one too, unless it is memory */
	SETS_REG = 0x8,
	SETS_RM = 0x10,
	SETS_OP = 0x20, /* the register in the opcode's low bits */
	SETS_AX = 0x40,
	SETS_DX = 0x80,
	SETS_FLAGS = 0x100,
	BYTE = 0x200,
	NO_ACCESS = 0x400,
	VECTOR = 0x800,
	ALIGNED = 0x1000,
	TRAPS = 0x2000,

	TO_REG = KNOWN | REG | RM | SETS_REG,
	TO_RM = KNOWN | REG | RM | SETS_RM,
	COMPARE = KNOWN | RM | SETS_FLAGS,
	UPDATE = COMPARE | SETS_RM,
	SSE = KNOWN | VECTOR,
};

/* The low bit of many opcodes selects a byte or a word operand. */
static unsigned int get_width_flag(u8 op)
{
	return op & 1 ? 0 : BYTE;
}

/* add, or, adc, sbb, and, sub, xor and cmp, in six forms each. */
static unsigned int get_arithmetic_form(u8 op)
{
	static const unsigned int sets[] = { SETS_RM, SETS_REG, SETS_AX };
	unsigned int form = (op & 7) / 2;

	if (form >= ARRAY_SIZE(sets))
		return 0;
	return KNOWN | SETS_FLAGS | get_width_flag(op) | (op & 4 ? 0 : REG | RM) |
	       (op >= 0x38 ? 0 : sets[form]);
}

/* test, not, neg, mul and div. */
static unsigned int get_group3_form(u8 ext)
{
	if (ext < 4)
		return ext < 2 ? COMPARE : UPDATE;
	return COMPARE | SETS_AX | SETS_DX | (ext >= 6 ? TRAPS : 0);
}

static unsigned int get_one_byte_form(u8 op, u8 ext, bool x86_64)
{
	switch (op) {
	case 0x00 ... 0x3f:
		return get_arithmetic_form(op);
	case 0x40 ... 0x4f: /* inc and dec, in 32-bit code */
		return KNOWN | SETS_OP | SETS_FLAGS;
	case 0x50 ... 0x57: /* push */
	case 0x68:
	case 0x6a:
	case 0xc9: /* leave */
		return KNOWN;
	case 0x58 ... 0x5f: /* pop */
	case 0xb8 ... 0xbf: /* mov */
		return KNOWN | SETS_OP;
	case 0xb0 ... 0xb7:
		return KNOWN | SETS_OP | BYTE;
	case 0x63: /* movslq */
		return x86_64 ? TO_REG : 0;
	case 0x69: /* imul */
	case 0x6b:
		return TO_REG | SETS_FLAGS;
	case 0x80:
	case 0x81:
	case 0x83:
		return (ext == 7 ? COMPARE : UPDATE) | get_width_flag(op);
	case 0x84 ... 0x85: /* test */
		return COMPARE | REG | get_width_flag(op);
	case 0x86 ... 0x87: /* xchg */
		return TO_REG | SETS_RM | get_width_flag(op);
	case 0x88 ... 0x89: /* mov */
		return TO_RM | get_width_flag(op);
	case 0x8a ... 0x8b:
		return TO_REG | get_width_flag(op);
	case 0x8d: /* lea */
		return TO_REG | NO_ACCESS;
	case 0x90: /* xchg */
		return KNOWN | SETS_OP | SETS_AX;
	case 0x98: /* cltq */
		return KNOWN | SETS_AX;
	case 0x99: /* cqto */
		return KNOWN | SETS_DX;
	case 0xa8 ... 0xa9: /* test */
		return KNOWN | SETS_FLAGS;
	case 0xc0 ... 0xc1: /* shifts */
	case 0xd0 ... 0xd3:
		return UPDATE | get_width_flag(op);
	case 0xc6 ... 0xc7: /* mov */
		return ext ? 0 : KNOWN | RM | SETS_RM | get_width_flag(op);
	case 0xf6 ... 0xf7:
		return get_group3_form(ext) | get_width_flag(op);
	case 0xfe ... 0xff: /* inc, dec, push */
		if (op == 0xff && ext == 6)
			return KNOWN | RM;
		return ext < 2 ? UPDATE | get_width_flag(op) : 0;
	default:
		return 0;
	}
}

/* The opcodes after 0f that mean the same with a VEX or EVEX prefix. */
static unsigned int get_vector_form(u8 op, int prefix)
{
	unsigned int aligned = prefix == INAT_PFX_REPE ? 0 : ALIGNED;

	switch (op) {
	case 0x10: /* unaligned and partial moves */
	case 0x12:
	case 0x16:
	case 0x77: /* vzeroupper */
		return SSE;
	case 0x11:
	case 0x13:
	case 0x17:
	case 0xd6:
		return SSE | SETS_RM;
	case 0x14 ... 0x15: /* moves, logic, shuffles and integer arithmetic */
	case 0x28:
	case 0x54 ... 0x57:
	case 0x60 ... 0x6d:
	case 0x70 ... 0x76:
	case 0xc6:
	case 0xd1 ... 0xd5:
	case 0xd8 ... 0xe5:
	case 0xe8 ... 0xef:
	case 0xf8 ... 0xfe:
		return SSE | ALIGNED;
	case 0x29:
		return SSE | SETS_RM | ALIGNED;
	case 0x6f:
		return SSE | aligned;
	case 0x7f:
		return SSE | SETS_RM | aligned;
	case 0x6e: /* movd */
		return SSE | RM;
	case 0x7e:
		return prefix == INAT_PFX_REPE ? SSE : SSE | RM | SETS_RM;
	case 0x50: /* sign masks */
	case 0xd7:
		return SSE | REG | SETS_REG;
	case 0x2a: /* floating point, whose exceptions a program can unmask */
		return SSE | RM | TRAPS;
	case 0x2c ... 0x2d:
		return SSE | REG | SETS_REG | TRAPS;
	case 0x2e ... 0x2f:
	case 0x51:
	case 0x58 ... 0x5f:
	case 0xc2:
		return SSE | SETS_FLAGS | TRAPS;
	default:
		return 0;
	}
}

static unsigned int get_two_byte_form(struct insn *raw)
{
	u8 op = raw->opcode.bytes[1];

	switch (op) {
	case 0x18: /* prefetch */
		return KNOWN | NO_ACCESS;
	case 0x40 ... 0x4f: /* cmov */
	case 0xb6 ... 0xb7: /* movzx, movsx */
	case 0xbe ... 0xbf:
		return TO_REG;
	case 0x90 ... 0x9f: /* setcc */
		return KNOWN | RM | SETS_RM | BYTE;
	case 0xa3: /* bt, which reaches beyond a memory operand */
		return X86_MODRM_MOD(raw->modrm.value) == 3 ? COMPARE | REG : 0;
	case 0xba:
		return X86_MODRM_REG(raw->modrm.value) == 4 ? COMPARE : UPDATE;
	case 0xaf: /* imul, popcnt, bsf, bsr */
	case 0xb8:
	case 0xbc ... 0xbd:
		return TO_REG | SETS_FLAGS;
	case 0xb0 ... 0xb1: /* cmpxchg */
		return TO_RM | SETS_AX | SETS_FLAGS | get_width_flag(op);
	case 0xc0 ... 0xc1: /* xadd */
		return TO_RM | SETS_REG | SETS_FLAGS | get_width_flag(op);
	case 0xc8 ... 0xcf: /* bswap */
		return KNOWN | SETS_OP;
	default:
		return get_vector_form(op, insn_last_prefix_id(raw));
	}
}

static unsigned int get_avx_form(const struct hprobe_insn *insn, struct insn *raw)
{
	u8 op = raw->opcode.bytes[0];
	unsigned int form;

	/* EVEX scales its displacements. */
	if (insn_is_evex(raw) && insn->memory)
		return 0;
	if (insn_vex_m_bits(raw) == 2) /* broadcasts */
		return op == 0x58 || op == 0x59 || (op >= 0x78 && op <= 0x7c) ? SSE | RM : 0;
	if (insn_vex_m_bits(raw) != 1)
		return 0;
	form = get_vector_form(op, insn_last_prefix_id(raw));
	return form & REG ? 0 : form;
}

static unsigned int get_form(const struct hprobe_insn *insn, struct insn *raw)
{
	if (insn->nop || insn->cfi_marker)
		return KNOWN | NO_ACCESS;
	if (insn_is_rex2(raw) || (insn->short_address && insn->memory))
		return 0;
	if (insn_is_avx_or_xop(raw))
		return get_avx_form(insn, raw);
	if (raw->opcode.nbytes == 1)
		return get_one_byte_form(raw->opcode.bytes[0], X86_MODRM_REG(raw->modrm.value),
					 raw->x86_64);
	return raw->opcode.nbytes == 2 ? get_two_byte_form(raw) : 0;
}

/* Without a REX prefix, byte registers 4 to 7 are %ah, %ch, %dh and %bh. */
static u64 get_reg_mask(const struct insn *raw, unsigned int form, u8 encoding)
{
	return BIT(x86_decode_register((form & BYTE) && !raw->rex_prefix.nbytes ? encoding & 3 :
										  encoding));
}

static u8 get_opcode_reg(const struct insn *raw)
{
	return (raw->opcode.bytes[raw->opcode.nbytes - 1] & 7) |
	       (X86_REX_B(raw->rex_prefix.bytes[0]) ? 8 : 0);
}

static void set_registers(struct hprobe_effects *effects, const struct hprobe_insn *insn,
			  const struct insn *raw, unsigned int form)
{
	u64 reg = form & REG ? get_reg_mask(raw, form, x86_get_modrm_reg(raw)) : 0;
	u64 rm = (form & RM) && !insn->memory ?
			 get_reg_mask(raw, form, x86_encode_register(insn->base)) :
			 0;

	effects->writes = (form & SETS_REG ? reg : 0) | (form & SETS_RM ? rm : 0) |
			  (form & SETS_OP ? get_reg_mask(raw, form, get_opcode_reg(raw)) : 0) |
			  (form & SETS_AX ? BIT(AX) : 0) | (form & SETS_DX ? BIT(DX) : 0) |
			  (form & SETS_FLAGS ? BIT(HPROBE_REG_FLAGS) : 0);
	effects->reads = (reg | rm) & ~effects->writes;
}

static void set_access(struct hprobe_effects *effects, struct insn *raw, unsigned int form)
{
	effects->access = form & SETS_RM ? HPROBE_ACCESS_STORE : HPROBE_ACCESS_LOAD;
	effects->aligned = form & ALIGNED;
	if (form & VECTOR)
		effects->size = insn_is_avx_or_xop(raw) ? 32 : 16;
	else
		effects->size = form & BYTE ? 1 : raw->opnd_bytes;
}

static void set_stack(struct hprobe_effects *effects, enum hprobe_stack_op op, s32 change)
{
	effects->stack = op;
	effects->sp_change = change;
	if (op == HPROBE_STACK_ADJUST)
		effects->writes &= ~BIT(SP);
}

static void find_push_or_pop(struct hprobe_effects *effects, const struct insn *raw, int word_size)
{
	switch (raw->opcode.bytes[0]) {
	case 0x50 ... 0x57:
		effects->reads = get_reg_mask(raw, 0, get_opcode_reg(raw));
		set_stack(effects, HPROBE_STACK_PUSH, -word_size);
		break;
	case 0xff:
		if (X86_MODRM_REG(raw->modrm.value) != 6)
			return;
		fallthrough;
	case 0x68:
	case 0x6a:
		set_stack(effects, HPROBE_STACK_PUSH, -word_size);
		break;
	case 0x58 ... 0x5f:
		set_stack(effects, HPROBE_STACK_POP, word_size);
		break;
	case 0xc9:
		effects->writes = BIT(BP);
		set_stack(effects, HPROBE_STACK_LEAVE, 0);
		break;
	default:
		return;
	}
	effects->known = raw->opnd_bytes != 2;
}

/* Recognize the full-width instructions that compute one pointer from another. */
static void find_pointer_move(struct hprobe_effects *effects, const struct hprobe_insn *insn,
			      const struct insn *raw)
{
	u8 op = raw->opcode.bytes[0], ext = X86_MODRM_REG(raw->modrm.value);
	s32 imm = raw->immediate.value;

	if ((op == 0x81 || op == 0x83) && !insn->memory && insn->base == SP) {
		if ((ext == 0 || ext == 5) && imm != INT32_MIN)
			set_stack(effects, HPROBE_STACK_ADJUST, ext ? -imm : imm);
	} else if (op == 0x89 && !insn->memory) {
		effects->copy_to = insn->base;
		effects->copy_from = x86_decode_register(x86_get_modrm_reg(raw));
	} else if ((op == 0x8b && !insn->memory) ||
		   (op == 0x8d && insn->index == HPROBE_REG_NONE)) {
		effects->copy_to = x86_decode_register(x86_get_modrm_reg(raw));
		effects->copy_from = insn->base;
	}
	if (effects->copy_to == SP && effects->copy_from == SP)
		set_stack(effects, HPROBE_STACK_ADJUST, insn->disp);
}

void x86_init_effects(struct hprobe_effects *effects, const struct hprobe_insn *insn,
		      struct insn *raw)
{
	unsigned int form = get_form(insn, raw);
	int word_size = raw->x86_64 ? 8 : 4;

	/* Both are invalid opcodes. */
	if ((insn->atomic && !(insn->memory && (form & SETS_RM))) ||
	    ((form & NO_ACCESS) && (form & REG) && !insn->memory))
		form = 0;

	*effects = (struct hprobe_effects){
		.known = form & KNOWN,
		.traps = form & TRAPS,
		.copy_to = HPROBE_REG_NONE,
		.copy_from = HPROBE_REG_NONE,
	};
	if (!effects->known)
		return;

	set_registers(effects, insn, raw, form);
	if (insn->memory && !(form & NO_ACCESS))
		set_access(effects, raw, form);
	if (raw->opcode.nbytes != 1 || insn_is_avx_or_xop(raw))
		return;
	find_push_or_pop(effects, raw, word_size);
	if (raw->opnd_bytes == word_size)
		find_pointer_move(effects, insn, raw);
}
