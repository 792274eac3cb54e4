// SPDX-License-Identifier: GPL-2.0
/* Builds the instructions that read an object, and merges adjacent ones where possible. */
#include <string.h>
#include <linux/kernel.h>
#include "object.h"

void hprobe_fetch__start(struct hprobe_fetch *fetch, enum hprobe_opcode code, u8 arg, u64 imm)
{
	fetch->ops[0] = (struct hprobe_op){ .code = code, .arg = arg, .imm = imm };
	fetch->nr = 1;
}

void hprobe_fetch__append(struct hprobe_fetch *fetch, enum hprobe_opcode code, u8 arg, u64 imm)
{
	struct hprobe_op *last;

	if (!fetch->nr || (code == HPROBE_OP_ADD && !imm))
		return;
	last = &fetch->ops[fetch->nr - 1];
	if (code == HPROBE_OP_ADD &&
	    (last->code == HPROBE_OP_CONST || last->code == HPROBE_OP_REG)) {
		last->imm += imm;
		return;
	}
	if (last->code == HPROBE_OP_ADD && (code == HPROBE_OP_ADD || code == HPROBE_OP_LOAD)) {
		imm += last->imm;
		fetch->nr--;
	}
	if (fetch->nr == HPROBE_MAX_FETCH_OPS)
		fetch->nr = 0;
	else
		fetch->ops[fetch->nr++] =
			(struct hprobe_op){ .code = code, .arg = arg, .imm = imm };
}

void hprobe_fetch__extract(struct hprobe_fetch *fetch, u32 first_bit, u32 bits, bool is_signed)
{
	struct hprobe_op op = { .code = is_signed ? HPROBE_OP_SIGNED : HPROBE_OP_UNSIGNED };
	const struct hprobe_op *last;

	if (!bits || first_bit + bits > 64)
		fetch->nr = 0;
	if (!fetch->nr || bits == 64)
		return;
	last = &fetch->ops[fetch->nr - 1];
	if (!first_bit && last->code == op.code && last->arg <= bits)
		return;
	if (!first_bit && last->code == HPROBE_OP_LOAD && !is_signed && last->arg * 8U <= bits)
		return;
	hprobe_fetch__append(fetch, op.code, bits, first_bit);
}

unsigned int hprobe_fetch__find_saved(const struct hprobe_fetch *fetch)
{
	for (unsigned int i = 0; i < fetch->nr; i++) {
		if (fetch->ops[i].code == HPROBE_OP_SAVED)
			return i;
	}
	return 0;
}

void hprobe_object__init(struct hprobe_object *object)
{
	object->type = (struct hprobe_type){};
	object->first_bit = 0;
	object->bits = 0;
	object->is_saved = false;
	object->nr_pieces = 0;
}

void hprobe_object__add(struct hprobe_object *object, const struct hprobe_fetch *fetch,
			bool in_memory, u64 size)
{
	if (object->nr_pieces < HPROBE_MAX_PIECES)
		object->pieces[object->nr_pieces++] =
			(struct hprobe_piece){ *fetch, in_memory, size };
}

void hprobe_object__add_reg(struct hprobe_object *object, u8 reg, u64 size)
{
	struct hprobe_fetch fetch;

	hprobe_fetch__start(&fetch, HPROBE_OP_REG, reg, 0);
	hprobe_object__add(object, &fetch, false, size);
}

void hprobe_object__add_memory(struct hprobe_object *object, u8 reg, u64 offset)
{
	struct hprobe_fetch fetch;

	hprobe_fetch__start(&fetch, HPROBE_OP_REG, reg, offset);
	hprobe_object__add(object, &fetch, true, 0);
}

const struct hprobe_op *hprobe_object__get_first_op(const struct hprobe_object *object)
{
	const struct hprobe_piece *piece = object->pieces;
	const struct hprobe_op *op = piece->fetch.ops;

	if (!object->nr_pieces || piece->fetch.nr != 1 || op->code != HPROBE_OP_REG)
		return NULL;
	return (piece->in_memory ? op->arg == HPROBE_REG_SP : !op->imm) ? op : NULL;
}

bool hprobe_object__has_same_start(const struct hprobe_object *a, const struct hprobe_object *b)
{
	const struct hprobe_fetch *fetch_a = &a->pieces[0].fetch, *fetch_b = &b->pieces[0].fetch;

	return a->nr_pieces && b->nr_pieces && a->pieces[0].in_memory == b->pieces[0].in_memory &&
	       fetch_a->nr == 1 && fetch_b->nr == 1 && fetch_a->ops[0].code == HPROBE_OP_REG &&
	       !memcmp(fetch_a->ops, fetch_b->ops, sizeof(*fetch_a->ops));
}

/* Return the piece that contains *@bit, and make *@bit relative to that piece. */
static const struct hprobe_piece *find_piece(const struct hprobe_object *object, u64 *bit)
{
	for (unsigned int i = 0; i < object->nr_pieces; i++) {
		const struct hprobe_piece *piece = &object->pieces[i];

		if (!piece->size || *bit / 8 < piece->size)
			return piece;
		*bit -= piece->size * 8;
	}
	return NULL;
}

/* 32-bit code keeps a 64-bit integer in two registers. */
static void read_halves(const struct hprobe_object *object, const struct hprobe_piece *low,
			struct hprobe_fetch *fetch)
{
	const struct hprobe_piece *high = low + 1;

	if (high == object->pieces + object->nr_pieces || high->in_memory || high->fetch.nr != 1 ||
	    high->fetch.ops[0].code != HPROBE_OP_REG || high->fetch.ops[0].imm ||
	    high->fetch.ops[0].arg >= HPROBE_NR_GENERAL_REGS)
		return;
	*fetch = low->fetch;
	hprobe_fetch__extract(fetch, 0, 32, false);
	hprobe_fetch__append(fetch, HPROBE_OP_ADD_REG, high->fetch.ops[0].arg, 32);
}

static void read_bits(const struct hprobe_object *object, u64 first_bit, u32 bits, bool is_signed,
		      struct hprobe_fetch *fetch)
{
	u64 bit = object->first_bit + first_bit;
	const struct hprobe_piece *piece = find_piece(object, &bit);

	fetch->nr = 0;
	if (!piece || bits > 64)
		return;
	if (piece->size && bit + bits > piece->size * 8) {
		if (!piece->in_memory && piece->size == sizeof(u32) && !bit && bits == 64)
			read_halves(object, piece, fetch);
		return;
	}
	*fetch = piece->fetch;
	if (piece->in_memory) {
		hprobe_fetch__append(fetch, HPROBE_OP_LOAD, DIV_ROUND_UP(bit % 8 + bits, 8),
				     (s64)bit >> 3);
		bit %= 8;
	}
	hprobe_fetch__extract(fetch, min_t(u64, bit, 64), bits, is_signed);
}

void hprobe_object__read(const struct hprobe_object *object, u64 first_bit, u32 bits,
			 bool is_signed, struct hprobe_fetch *fetch)
{
	read_bits(object, first_bit, bits, is_signed, fetch);
	if (object->is_saved)
		hprobe_fetch__append(fetch, HPROBE_OP_SAVED, 0, 0);
}

void hprobe_object__fetch_address(const struct hprobe_object *object, struct hprobe_fetch *fetch)
{
	u64 bit = object->first_bit;
	const struct hprobe_piece *piece = find_piece(object, &bit);

	fetch->nr = 0;
	if (!piece || !piece->in_memory)
		return;
	*fetch = piece->fetch;
	hprobe_fetch__append(fetch, HPROBE_OP_ADD, 0, (s64)bit >> 3);
	if (object->is_saved)
		hprobe_fetch__append(fetch, HPROBE_OP_SAVED, 0, 0);
}
