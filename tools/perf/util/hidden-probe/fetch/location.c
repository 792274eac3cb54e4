// SPDX-License-Identifier: GPL-2.0
/*
 * Translates DWARF location expressions into pieces. Only expressions that need no stack of
 * values are supported. Any other leaves its piece unavailable.
 */
#include <dwarf.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/debuginfo.h"
#include "util/hidden-probe/core/location.h"
#include "util/hidden-probe/symbol/binary.h"
#include "data.h"
#include "frame.h"
#include "object.h"
#include "prologue.h"

/* An expression may refer to the frame base, and that to the CFA, but never the reverse. */
enum level {
	LEVEL_CFA,
	LEVEL_FRAME_BASE,
	LEVEL_VARIABLE,
};

struct expression {
	const struct hprobe_frame *frame;
	enum level level;
	Dwarf_Attribute *attr; /* NULL for the CFA */
	const Dwarf_Op *op;
	const Dwarf_Op *end;
	/* If set, the location is the entry, and the expression holds only after this prologue. */
	const struct hprobe_prologue *prologue;
};

static void evaluate_piece(struct expression *expr, struct hprobe_piece *piece);

static void fetch_register(const struct expression *expr, struct hprobe_fetch *fetch, u64 number,
			   u64 offset)
{
	u8 reg = hprobe_arch.get_dwarf_register(number, expr->frame->is_32bit);
	s64 stack_offset;
	bool is_frameless = expr->prologue && expr->frame->at_entry;

	if (is_frameless && hprobe_prologue__get_stack_offset(expr->prologue, reg, &stack_offset))
		hprobe_fetch__start(fetch, HPROBE_OP_REG, HPROBE_REG_SP, stack_offset + offset);
	else if (reg != HPROBE_REG_NONE && !(is_frameless && reg == HPROBE_REG_FP))
		hprobe_fetch__start(fetch, HPROBE_OP_REG, reg, offset);
}

/* Set @fetch to the value of the expression in the @nr @ops. */
static void fetch_expression(struct expression expr, const Dwarf_Op *ops, size_t nr,
			     struct hprobe_fetch *fetch)
{
	struct hprobe_piece piece;

	expr.op = ops;
	expr.end = ops + nr;
	evaluate_piece(&expr, &piece);
	*fetch = piece.fetch;
}

static bool fetch_cfa_from_cfi(const struct hprobe_frame *frame, Dwarf_CFI *cfi,
			       struct hprobe_fetch *fetch)
{
	Dwarf_Frame *row;
	Dwarf_Op *ops;
	size_t nr;

	if (!cfi || dwarf_cfi_addrframe(cfi, frame->addr, &row))
		return false;
	if (!dwarf_frame_cfa(row, &ops, &nr))
		fetch_expression((struct expression){ .frame = frame, .level = LEVEL_CFA }, ops, nr,
				 fetch);
	free(row);
	return true;
}

static void fetch_cfa(const struct hprobe_frame *frame, struct hprobe_fetch *fetch)
{
	struct hprobe_binary *binary = frame->binary;
	Dwarf_CFI *unwind_table;

	if (frame->at_entry) {
		hprobe_fetch__start(fetch, HPROBE_OP_REG, HPROBE_REG_SP,
				    frame->abi->return_addr_size);
		return;
	}
	unwind_table = dwarf_getcfi_elf(hprobe_binary__get_elf(binary));
	if (!fetch_cfa_from_cfi(frame, unwind_table, fetch))
		fetch_cfa_from_cfi(frame, dwarf_getcfi(hprobe_binary__get_debuginfo(binary)->dbg),
				   fetch);
	dwarf_cfi_end(unwind_table);
}

static void fetch_frame_base(struct expression expr, struct hprobe_fetch *fetch)
{
	const struct hprobe_frame *frame = expr.frame;
	Dwarf_Die function = frame->function;
	Dwarf_Attribute attr;
	Dwarf_Op *ops;
	size_t nr;

	if (!dwarf_attr(&function, DW_AT_frame_base, &attr) ||
	    dwarf_getlocation_addr(&attr, frame->addr, &ops, &nr, 1) != 1)
		return;
	/* A register becomes the frame base only in the prologue. */
	if (frame->at_entry && !expr.prologue && nr && ops->atom != DW_OP_call_frame_cfa)
		return;
	expr.level = LEVEL_FRAME_BASE;
	expr.attr = &attr;
	fetch_expression(expr, ops, nr, fetch);
}

static bool is_constant(const Dwarf_Op *op, u64 *value)
{
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31) {
		*value = op->atom - DW_OP_lit0;
		return true;
	}
	*value = op->number;
	return op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts;
}

static void fetch_block(const Dwarf_Block *block, struct hprobe_fetch *fetch)
{
	u64 value = 0;

	if (block->length > sizeof(value))
		return;
	memcpy(&value, block->data, block->length);
	hprobe_fetch__start(fetch, HPROBE_OP_CONST, 0, value);
}

/* KASLR adds an offset to the addresses in vmlinux. */
static void fetch_address(const struct hprobe_frame *frame, u64 addr, struct hprobe_fetch *fetch)
{
	hprobe_data__fetch_address(frame, addr + frame->location->addr - frame->addr, fetch);
}

/* Handle the operations whose operand is stored outside the expression. */
static void evaluate_indirect_op(const struct expression *expr, const Dwarf_Op *op,
				 struct hprobe_piece *piece)
{
	Dwarf_Attribute operand;
	Dwarf_Block block;
	Dwarf_Addr addr;
	Dwarf_Op *ops;
	size_t nr;

	if (expr->level != LEVEL_VARIABLE || dwarf_getlocation_attr(expr->attr, op, &operand))
		return;
	switch (op->atom) {
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		if (!dwarf_formaddr(&operand, &addr))
			fetch_address(expr->frame, addr, &piece->fetch);
		break;
	case DW_OP_constx:
	case DW_OP_GNU_const_index:
		if (!dwarf_formudata(&operand, &addr))
			hprobe_fetch__start(&piece->fetch, HPROBE_OP_CONST, 0, addr);
		break;
	case DW_OP_implicit_value:
		piece->in_memory = false;
		if (!dwarf_formblock(&operand, &block))
			fetch_block(&block, &piece->fetch);
		break;
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		if (expr->frame->at_entry && !dwarf_getlocation(&operand, &ops, &nr))
			fetch_expression((struct expression){ .frame = expr->frame }, ops, nr,
					 &piece->fetch);
		break;
	default:
		break;
	}
}

static void evaluate_first_op(struct expression *expr, struct hprobe_piece *piece)
{
	struct hprobe_fetch *fetch = &piece->fetch;
	const Dwarf_Op *op = expr->op++;
	u64 value;

	if (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31) {
		piece->in_memory = false;
		fetch_register(expr, fetch, op->atom - DW_OP_reg0, 0);
	} else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
		fetch_register(expr, fetch, op->atom - DW_OP_breg0, op->number);
	} else if (op->atom == DW_OP_regx || op->atom == DW_OP_bregx) {
		piece->in_memory = op->atom == DW_OP_bregx;
		fetch_register(expr, fetch, op->number, piece->in_memory ? op->number2 : 0);
	} else if (op->atom == DW_OP_fbreg && expr->level > LEVEL_FRAME_BASE) {
		fetch_frame_base(*expr, fetch);
		hprobe_fetch__append(fetch, HPROBE_OP_ADD, 0, op->number);
	} else if (op->atom == DW_OP_call_frame_cfa && expr->level > LEVEL_CFA) {
		fetch_cfa(expr->frame, fetch);
	} else if (op->atom == DW_OP_addr) {
		fetch_address(expr->frame, op->number, fetch);
	} else if (is_constant(op, &value)) {
		hprobe_fetch__start(fetch, HPROBE_OP_CONST, 0, value);
	} else {
		evaluate_indirect_op(expr, op, piece);
	}
}

static bool accept_op(struct expression *expr, u8 atom)
{
	if (expr->op == expr->end || expr->op->atom != atom)
		return false;
	expr->op++;
	return true;
}

static void evaluate_next_op(struct expression *expr, struct hprobe_piece *piece)
{
	struct hprobe_fetch *fetch = &piece->fetch;
	const Dwarf_Op *op = expr->op++;
	u64 value;

	if (op->atom == DW_OP_stack_value)
		piece->in_memory = false;
	else if ((op->atom == DW_OP_form_tls_address || op->atom == DW_OP_GNU_push_tls_address) &&
		 fetch->nr == 1 && fetch->ops[0].code == HPROBE_OP_CONST)
		hprobe_data__fetch_tls_address(expr->frame, fetch->ops[0].imm, fetch);
	else if (op->atom == DW_OP_plus_uconst)
		hprobe_fetch__append(fetch, HPROBE_OP_ADD, 0, op->number);
	else if (op->atom == DW_OP_deref)
		hprobe_fetch__append(fetch, HPROBE_OP_LOAD, expr->frame->word_size, 0);
	else if (op->atom == DW_OP_deref_size && op->number <= sizeof(u64))
		hprobe_fetch__append(fetch, HPROBE_OP_LOAD, op->number, 0);
	else if (is_constant(op, &value) && accept_op(expr, DW_OP_plus))
		hprobe_fetch__append(fetch, HPROBE_OP_ADD, 0, value);
	else if (is_constant(op, &value) && accept_op(expr, DW_OP_minus))
		hprobe_fetch__append(fetch, HPROBE_OP_ADD, 0, -value);
	else if (is_constant(op, &value) && !(value & (value + 1)) && accept_op(expr, DW_OP_and))
		hprobe_fetch__extract(fetch, 0, __builtin_popcountll(value), false);
	else
		fetch->nr = 0;
}

/* Evaluate @expr up to the end of its next piece. */
static void evaluate_piece(struct expression *expr, struct hprobe_piece *piece)
{
	const Dwarf_Op *first = expr->op;

	piece->fetch.nr = 0;
	piece->in_memory = true;
	piece->size = 0;
	while (expr->op < expr->end) {
		if (accept_op(expr, DW_OP_piece)) {
			piece->size = expr->op[-1].number;
			return;
		}
		if (expr->op == first)
			evaluate_first_op(expr, piece);
		else
			evaluate_next_op(expr, piece);
	}
}

static void locate_constant(Dwarf_Attribute *attr, struct hprobe_object *object)
{
	struct hprobe_fetch fetch = {};
	Dwarf_Block block;
	Dwarf_Word value;

	if (!dwarf_formudata(attr, &value))
		hprobe_fetch__start(&fetch, HPROBE_OP_CONST, 0, value);
	else if (!dwarf_formblock(attr, &block))
		fetch_block(&block, &fetch);
	hprobe_object__add(object, &fetch, false, 0);
}

/* Locate the global @die, which another unit defines, by its symbol. */
static void locate_symbol(const struct hprobe_frame *frame, Dwarf_Die *die,
			  struct hprobe_object *object)
{
	const char *name = die_get_linkage_name(die) ?: dwarf_diename(die);

	if (name)
		(void)hprobe_frame__locate_symbol(frame, name, 0, object);
}

static bool is_frame_register(u8 reg)
{
	return reg == HPROBE_REG_SP || reg == HPROBE_REG_FP;
}

static bool uses_register(const struct hprobe_piece *piece)
{
	const struct hprobe_op *op = piece->fetch.ops;

	return piece->fetch.nr && op->code == HPROBE_OP_REG && op->arg != HPROBE_REG_LOAD_BIAS;
}

static bool uses_stack(const struct hprobe_piece *piece)
{
	return uses_register(piece) && is_frame_register(piece->fetch.ops[0].arg) &&
	       (piece->in_memory || piece->fetch.nr > 1);
}

/* LLVM before version 15 may describe a spilled value by the address of its stack slot. */
static bool is_missing_dereference(const struct hprobe_frame *frame,
				   const struct hprobe_piece *piece, const struct hprobe_type *type)
{
	const struct hprobe_op *op = piece->fetch.ops;

	return frame->is_old_llvm && type->kind != HPROBE_TYPE_POINTER && !piece->in_memory &&
	       piece->fetch.nr == 1 && op->code == HPROBE_OP_REG && is_frame_register(op->arg) &&
	       op->imm;
}

/*
 * Go omits the padding between the pieces of a struct. Insert it, and drop the
 * pieces unless natural alignment accounts for the size of the type.
 */
static void insert_go_padding(struct hprobe_object *object)
{
	const struct hprobe_object packed = *object;
	u64 offset = 0, alignment = 1;

	for (unsigned int i = 0; i < packed.nr_pieces; i++)
		offset += packed.pieces[i].size;
	if (!offset || offset >= packed.type.size || packed.nr_pieces < 2)
		return;

	object->nr_pieces = offset = 0;
	for (unsigned int i = 0; i < packed.nr_pieces; i++) {
		const struct hprobe_piece *piece = &packed.pieces[i];
		u64 size = min_t(u64, piece->size ?: 1, sizeof(u64));

		if (offset % size)
			hprobe_object__add(object, &(struct hprobe_fetch){}, false,
					   size - offset % size);
		hprobe_object__add(object, &piece->fetch, piece->in_memory, piece->size);
		offset = roundup(offset, size) + piece->size;
		alignment = max(alignment, size);
	}
	if (roundup(offset, alignment) != packed.type.size)
		object->nr_pieces = 0;
}

static bool is_valid_in_prologue(const struct hprobe_frame *frame, const struct hprobe_piece *piece)
{
	const struct hprobe_op *op = piece->fetch.ops;

	if (!piece->in_memory && piece->fetch.nr == 1)
		return true;
	return frame->at_entry && op->arg == HPROBE_REG_SP &&
	       (s64)op->imm >= frame->abi->return_addr_size;
}

/* Add @piece, whose stack slot or register the prologue has yet to fill, by its source. */
static void add_unfilled_piece(const struct hprobe_frame *frame, struct hprobe_piece *piece,
			       struct hprobe_object *object)
{
	const struct hprobe_fetch filled = piece->fetch;
	const struct hprobe_op *base = &filled.ops[0], *load = &filled.ops[1];
	u64 size = piece->size ?: object->type.size;
	bool is_slot = uses_stack(piece);
	struct hprobe_object source;
	unsigned int next_op = 1;

	if (is_slot && filled.nr == 1) {
		hprobe_prologue__locate_slot(frame->prologue, base->arg, base->imm, size, object);
		return;
	}
	if (!is_slot && filled.nr == 1 && !piece->in_memory && !base->imm) {
		hprobe_prologue__locate_register(frame->prologue, base->arg, size, object);
		return;
	}

	/* The value is computed from the source, as for an object that is passed by reference. */
	hprobe_object__init(&source);
	size = is_slot ? load->arg : frame->word_size;
	if (!is_slot)
		hprobe_prologue__locate_register(frame->prologue, base->arg, size, &source);
	else if (filled.ops[next_op++].code == HPROBE_OP_LOAD)
		hprobe_prologue__locate_slot(frame->prologue, base->arg, base->imm + load->imm,
					     size, &source);
	hprobe_object__read(&source, 0, size * 8, false, &piece->fetch);
	hprobe_fetch__append(&piece->fetch, HPROBE_OP_ADD, 0, is_slot ? 0 : base->imm);
	for (const struct hprobe_op *op = &filled.ops[next_op]; op < &filled.ops[filled.nr]; op++)
		hprobe_fetch__append(&piece->fetch, op->code, op->arg, op->imm);
	hprobe_object__add(object, &piece->fetch, piece->in_memory, piece->size);
}

enum hprobe_dwarf_location_kind hprobe_frame__locate_die(const struct hprobe_frame *frame,
							 Dwarf_Die *die,
							 struct hprobe_object *object)
{
	Dwarf_Attribute attr;
	struct expression expr = { .frame = frame, .level = LEVEL_VARIABLE, .attr = &attr };
	enum hprobe_dwarf_location_kind kind;
	struct hprobe_piece piece;
	bool in_prologue;
	Dwarf_Block block;
	Dwarf_Op *ops;
	size_t nr;

	if (!dwarf_attr_integrate(die, DW_AT_location, &attr)) {
		if (dwarf_attr_integrate(die, DW_AT_const_value, &attr))
			locate_constant(&attr, object);
		else if (dwarf_hasattr_integrate(die, DW_AT_external))
			locate_symbol(frame, die, object);
		return HPROBE_DWARF_LOCATION_NONE;
	}
	kind = dwarf_formblock(&attr, &block) ? HPROBE_DWARF_LOCATION_LIST :
						HPROBE_DWARF_LOCATION_SINGLE;
	if (!hprobe_frame__find_location(frame, die, &attr, &ops, &nr))
		return kind;

	/* One location for the whole function holds only past the prologue. */
	in_prologue = kind == HPROBE_DWARF_LOCATION_SINGLE &&
		      (frame->at_entry || frame->addr < frame->prologue_end ||
		       (frame->prologue && dwarf_tag(die) == DW_TAG_formal_parameter));
	if (in_prologue && dwarf_tag(die) == DW_TAG_formal_parameter)
		expr.prologue = frame->prologue;
	for (expr.op = ops, expr.end = ops + nr; expr.op < expr.end;) {
		evaluate_piece(&expr, &piece);
		if (expr.prologue &&
		    (frame->at_entry ? uses_register(&piece) : uses_stack(&piece))) {
			add_unfilled_piece(frame, &piece, object);
			continue;
		}
		if (in_prologue && uses_register(&piece) && !is_valid_in_prologue(frame, &piece))
			piece.fetch.nr = 0;
		/* LLVM may name one register for a value that takes two. */
		if (uses_register(&piece) && !piece.in_memory && !piece.size &&
		    object->type.size > frame->word_size)
			piece.size = frame->word_size;
		if (is_missing_dereference(frame, &piece, &object->type))
			piece.fetch.nr = 0;
		hprobe_object__add(object, &piece.fetch, piece.in_memory, piece.size);
	}
	if (frame->is_go)
		insert_go_padding(object);
	return kind;
}
