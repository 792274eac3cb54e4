// SPDX-License-Identifier: GPL-2.0
/* Tracks the origin of each byte of the registers and the stack through a prologue. */
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/hidden-probe/symbol/binary.h"
#include "liveness.h"
#include "object.h"
#include "prologue.h"

constexpr int MAX_INSNS = 512;
/* An instruction adds two entries at most. */
constexpr int MAX_STORES = 2 * MAX_INSNS;
/* The bytes of a slot whose origin is looked up. */
constexpr int MAX_SLOT_SIZE = 256;
constexpr int VECTOR_SIZE = 16;
/* Vector registers are numbered after the general ones. */
constexpr int NR_REGS = HPROBE_NR_GENERAL_REGS + HPROBE_NR_VECTOR_REGS;
/* A realigned stack is at an unknown distance, so it gets offsets that overlap no others. */
constexpr s64 REALIGNED_STACK = -(1LL << 30);

enum origin_kind : u8 {
	ORIGIN_UNKNOWN,
	ORIGIN_REGISTER, /* byte @offset of @reg at the entry */
	ORIGIN_MEMORY,	 /* the byte at @offset from the value of @reg at the entry */
};

struct origin {
	enum origin_kind kind;
	u8 reg;
	s64 offset;
};

struct value {
	struct origin bytes[VECTOR_SIZE];
	bool is_stack_address;
	s64 stack_offset;
};

struct store {
	s64 offset;
	u8 size; /* 0 where only the address was taken */
	struct origin bytes[VECTOR_SIZE];
};

struct hprobe_prologue {
	struct hprobe_prologue_range range;
	u8 word_size;
	u8 return_addr_size;
	bool is_memory_changed; /* by an instruction without a model */
	struct value regs[NR_REGS];
	unsigned int nr_stores;
	struct store stores[];
};

static bool contains_offset(const struct store *store, s64 offset)
{
	return offset >= store->offset && offset < store->offset + store->size;
}

/* Return the origin of a byte that was not stored to. A function's own frame is undefined. */
static struct origin get_initial_origin(const struct hprobe_prologue *prologue, s64 offset)
{
	if (!prologue->range.is_inline && offset < prologue->return_addr_size)
		return (struct origin){};
	return (struct origin){ ORIGIN_MEMORY, prologue->range.base_reg, offset };
}

static struct origin get_stack_origin(const struct hprobe_prologue *prologue, s64 offset)
{
	for (unsigned int i = prologue->nr_stores; i--;) {
		const struct store *store = &prologue->stores[i];

		if (contains_offset(store, offset))
			return store->bytes[offset - store->offset];
	}
	return get_initial_origin(prologue, offset);
}

/* The prologue of an inline instance has no marked end, so there the first access decides. */
static struct origin get_slot_origin(const struct hprobe_prologue *prologue, s64 offset)
{
	for (unsigned int i = 0; prologue->range.is_inline && i < prologue->nr_stores; i++) {
		const struct store *store = &prologue->stores[i];

		if (contains_offset(store, offset))
			return store->bytes[offset - store->offset];
	}
	return get_stack_origin(prologue, offset);
}

/* Whether the slot's address is taken before any access, as for a call of memcpy(). */
static bool is_filled_indirectly(const struct hprobe_prologue *prologue, s64 offset)
{
	for (unsigned int i = 0; i < prologue->nr_stores; i++) {
		if (prologue->stores[i].offset == offset)
			return !prologue->stores[i].size;
	}
	return false;
}

/* Whether @next is the byte at @distance after @first. */
static bool is_contiguous(struct origin first, struct origin next, s64 distance)
{
	return first.kind == next.kind &&
	       (!first.kind || (first.reg == next.reg && first.offset + distance == next.offset));
}

static bool get_operand_offset(const struct hprobe_prologue *prologue,
			       const struct hprobe_insn *insn, s64 *offset)
{
	if (insn->thread_relative || insn->index != HPROBE_REG_NONE ||
	    !hprobe_prologue__get_stack_offset(prologue, insn->base, offset))
		return false;
	*offset += insn->disp;
	return true;
}

/* Return the origin of byte @index of the memory operand of @insn. */
static struct origin get_memory_origin(const struct hprobe_prologue *prologue,
				       const struct hprobe_insn *insn, int index)
{
	const struct origin *base;
	s64 offset;

	if (prologue->is_memory_changed)
		return (struct origin){};
	if (get_operand_offset(prologue, insn, &offset))
		return get_stack_origin(prologue, offset + index);
	if (insn->thread_relative || insn->index != HPROBE_REG_NONE ||
	    insn->base >= HPROBE_NR_GENERAL_REGS)
		return (struct origin){};

	base = prologue->regs[insn->base].bytes;
	for (int i = 0; i < prologue->word_size; i++) {
		if (base->kind != ORIGIN_REGISTER || !is_contiguous(*base, base[i], i))
			return (struct origin){};
	}
	return (struct origin){ ORIGIN_MEMORY, base->reg, (s64)insn->disp + index };
}

static void store_value(struct hprobe_prologue *prologue, const struct hprobe_insn *insn,
			const struct value *value, u8 size)
{
	struct store *store = &prologue->stores[prologue->nr_stores];

	if (!get_operand_offset(prologue, insn, &store->offset))
		return;
	store->size = min_t(u8, size, VECTOR_SIZE);
	memcpy(store->bytes, value->bytes, sizeof(store->bytes));
	prologue->nr_stores++;
}

static void execute_move(struct hprobe_prologue *prologue, const struct hprobe_dataflow *move)
{
	const struct hprobe_insn *insn = &move->insn;
	const struct hprobe_operand *source = &move->source, *destination = &move->destination;
	struct value value = {}, *reg;

	for (int i = 0; i < move->move_size; i++) {
		if (source->is_memory)
			value.bytes[i] = get_memory_origin(prologue, insn, i);
		else
			value.bytes[i] = prologue->regs[source->reg].bytes[source->first_byte + i];
	}
	if (destination->is_memory) {
		store_value(prologue, insn, &value, move->move_size);
		return;
	}
	reg = &prologue->regs[destination->reg];
	*reg = (struct value){};
	memcpy(reg->bytes + destination->first_byte, value.bytes,
	       move->move_size * sizeof(*value.bytes));
}

static void set_stack_address(struct value *reg, s64 offset)
{
	*reg = (struct value){ .is_stack_address = true, .stack_offset = offset };
}

/* Forget all that an instruction without a model may have changed. */
static void clobber_outputs(struct hprobe_prologue *prologue,
			    const struct hprobe_dataflow *dataflow)
{
	if (dataflow->effects.access == HPROBE_ACCESS_STORE)
		store_value(prologue, &dataflow->insn, &(struct value){}, dataflow->effects.size);
	for (int reg = 0; reg < NR_REGS; reg++) {
		if (reg < HPROBE_NR_GENERAL_REGS ? dataflow->effects.writes & BIT(reg) :
						   dataflow->may_write_vector)
			prologue->regs[reg] = (struct value){};
	}
}

/* Record a load, or a lea with @size 0, as a store that changes nothing, for get_slot_origin(). */
static void record_access(struct hprobe_prologue *prologue, const struct hprobe_insn *insn, u8 size)
{
	struct value value = {};
	s64 offset;

	if (!insn->memory || !get_operand_offset(prologue, insn, &offset))
		return;
	for (int i = 0; i < VECTOR_SIZE; i++)
		value.bytes[i] = get_stack_origin(prologue, offset + i);
	store_value(prologue, insn, &value, size);
}

static void execute_insn(struct hprobe_prologue *prologue, const struct hprobe_dataflow *dataflow)
{
	const struct hprobe_effects *effects = &dataflow->effects;
	const struct hprobe_insn *insn = &dataflow->insn;
	struct value *sp = &prologue->regs[HPROBE_REG_SP];
	s64 offset;

	if (prologue->range.is_inline && effects->access != HPROBE_ACCESS_STORE)
		record_access(prologue, insn, effects->access ? dataflow->move_size ?: 1 : 0);

	if (effects->stack)
		sp->stack_offset += effects->sp_change;
	else if (hprobe_prologue__get_stack_offset(prologue, effects->copy_from, &offset))
		set_stack_address(&prologue->regs[effects->copy_to],
				  offset + (insn->memory ? insn->disp : 0));
	else if (dataflow->aligns_stack)
		set_stack_address(sp, REALIGNED_STACK);
	else if (dataflow->move_size)
		execute_move(prologue, dataflow);
	/* LLVM masks a bool, which is 0 or 1 already. */
	else if (!dataflow->masks_bool)
		clobber_outputs(prologue, dataflow);
}

/* Forget all but the frame's addresses, after a call, a branch or an unknown instruction. */
static void clobber_all(struct hprobe_prologue *prologue)
{
	for (int reg = 0; reg < NR_REGS; reg++) {
		if (reg != prologue->range.base_reg)
			prologue->regs[reg] = (struct value){};
	}
	prologue->is_memory_changed = true;
}

static void execute_prologue(struct hprobe_prologue *prologue, const struct hprobe_binary *binary)
{
	struct hprobe_dataflow dataflow;
	const struct hprobe_effects *effects = &dataflow.effects;
	u64 addr = prologue->range.start;

	for (int i = 0; i < MAX_INSNS && addr < prologue->range.end;
	     i++, addr += dataflow.insn.len) {
		if (!hprobe_dataflow__read(&dataflow, binary, addr))
			return;
		if (effects->known && effects->stack != HPROBE_STACK_POP &&
		    effects->stack != HPROBE_STACK_LEAVE)
			execute_insn(prologue, &dataflow);
		else if (prologue->range.is_inline)
			clobber_all(prologue);
		else if (dataflow.insn.flow == HPROBE_FLOW_CALL ||
			 dataflow.insn.flow == HPROBE_FLOW_CALL_INDIRECT)
			/* A call of mcount() or a stack probe preserves what is used after it. */
			prologue->regs[HPROBE_REG_RESULT] = (struct value){};
		else
			return;
	}
}

struct hprobe_prologue *hprobe_prologue__new(const struct hprobe_binary *binary,
					     const struct hprobe_prologue_range *range)
{
	size_t size = sizeof(struct hprobe_prologue) + MAX_STORES * sizeof(struct store);
	struct hprobe_prologue *prologue = malloc(size);

	if (!prologue)
		return NULL;
	memset(prologue, 0, sizeof(*prologue));
	prologue->range = *range;
	prologue->word_size = hprobe_binary__is_32bit(binary) ? sizeof(u32) : sizeof(u64);
	prologue->return_addr_size =
		hprobe_arch.abis[hprobe_binary__is_32bit(binary)].return_addr_size;
	for (int reg = 0; reg < HPROBE_NR_GENERAL_REGS; reg++) {
		for (int i = 0; i < prologue->word_size; i++)
			prologue->regs[reg].bytes[i] = (struct origin){ ORIGIN_REGISTER, reg, i };
	}
	set_stack_address(&prologue->regs[range->base_reg], 0);
	execute_prologue(prologue, binary);

	/* Most prologues have few stores. */
	size = sizeof(*prologue) + prologue->nr_stores * sizeof(struct store);
	return realloc(prologue, size) ?: prologue;
}

bool hprobe_prologue__get_stack_offset(const struct hprobe_prologue *prologue, u8 reg, s64 *offset)
{
	if (reg >= HPROBE_NR_GENERAL_REGS || !prologue->regs[reg].is_stack_address)
		return false;
	*offset = prologue->regs[reg].stack_offset;
	return true;
}

/* Append a piece for each run of contiguous bytes in @origins. */
static void add_pieces(const struct origin *origins, u64 nr_origins, struct hprobe_object *object)
{
	for (u64 start = 0, end; start < nr_origins; start = end) {
		struct origin first = origins[start];
		struct hprobe_fetch fetch = {};

		end = start + 1;
		while (end < nr_origins && is_contiguous(first, origins[end], end - start))
			end++;

		if (first.kind == ORIGIN_MEMORY) {
			hprobe_fetch__start(&fetch, HPROBE_OP_REG, first.reg, first.offset);
		} else if (first.kind == ORIGIN_REGISTER) {
			hprobe_fetch__start(&fetch, HPROBE_OP_REG, first.reg, 0);
			hprobe_fetch__extract(&fetch, first.offset * 8, 64 - first.offset * 8,
					      false);
		}
		hprobe_object__add(object, &fetch, first.kind == ORIGIN_MEMORY, end - start);
	}
}

void hprobe_prologue__locate_register(const struct hprobe_prologue *prologue, u8 reg, u64 size,
				      struct hprobe_object *object)
{
	if (reg < HPROBE_NR_GENERAL_REGS)
		add_pieces(prologue->regs[reg].bytes, min_t(u64, size, VECTOR_SIZE), object);
}

void hprobe_prologue__locate_slot(const struct hprobe_prologue *prologue, u8 reg, s64 offset,
				  u64 size, struct hprobe_object *object)
{
	u64 nr_origins = min_t(u64, size, MAX_SLOT_SIZE);
	struct origin origins[MAX_SLOT_SIZE];
	struct hprobe_piece *last;

	if (!size || reg != prologue->range.base_reg || offset < 2 * REALIGNED_STACK ||
	    offset > -REALIGNED_STACK ||
	    (size > VECTOR_SIZE && is_filled_indirectly(prologue, offset)))
		return;
	for (u64 i = 0; i < nr_origins; i++)
		origins[i] = get_slot_origin(prologue, offset + i);
	add_pieces(origins, nr_origins, object);

	/* The rest of a larger slot continues its last piece. */
	last = &object->pieces[object->nr_pieces - 1];
	if (last->in_memory && object->nr_pieces < HPROBE_MAX_PIECES)
		last->size += size - nr_origins;
}
