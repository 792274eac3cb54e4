/* SPDX-License-Identifier: GPL-2.0 */
/* The location of an object in the target, and the instructions that read it. */
#ifndef __PERF_HIDDEN_PROBE_FETCH_OBJECT_H
#define __PERF_HIDDEN_PROBE_FETCH_OBJECT_H

#include "util/bpf_skel/hidden_probe/ops.h"
#include "util/hidden-probe/arch/arch.h"
#include "type.h"

constexpr int HPROBE_MAX_FETCH_OPS = 32;
constexpr int HPROBE_MAX_PIECES = 12;

/* A pseudo-register: the difference between run-time and link-time addresses. */
#define HPROBE_REG_LOAD_BIAS (HPROBE_REG_NONE + 1)

/*
 * Computes a value from the registers at the location, or right after the return. If @nr is 0,
 * the value is unavailable, and appending to it has no effect. The instructions before an
 * HPROBE_OP_SAVED run at the function's entry, and their result is saved for the rest.
 */
struct hprobe_fetch {
	unsigned int nr;
	struct hprobe_op ops[HPROBE_MAX_FETCH_OPS];
};

struct hprobe_piece {
	struct hprobe_fetch fetch;
	bool in_memory; /* @fetch gives its address, not its value */
	u64 size;	/* 0 for all the rest */
};

struct hprobe_object {
	struct hprobe_type type;
	/* The object may be a member of what the pieces hold. */
	u64 first_bit;
	u32 bits;      /* of a bit field, or 0 */
	bool is_saved; /* the pieces hold at the entry, and the event is on the return */
	unsigned int nr_pieces;
	struct hprobe_piece pieces[HPROBE_MAX_PIECES];
};

void hprobe_fetch__start(struct hprobe_fetch *fetch, enum hprobe_opcode code, u8 arg, u64 imm);
void hprobe_fetch__append(struct hprobe_fetch *fetch, enum hprobe_opcode code, u8 arg, u64 imm);
/* Keep only @bits bits, from @first_bit on. */
void hprobe_fetch__extract(struct hprobe_fetch *fetch, u32 first_bit, u32 bits, bool is_signed);
/* Return the index of the HPROBE_OP_SAVED of @fetch, or 0 if it has none. */
unsigned int hprobe_fetch__find_saved(const struct hprobe_fetch *fetch);

/* Initialize @object. It has no type, and is unavailable until pieces are added. */
void hprobe_object__init(struct hprobe_object *object);
void hprobe_object__add(struct hprobe_object *object, const struct hprobe_fetch *fetch,
			bool in_memory, u64 size);
void hprobe_object__add_reg(struct hprobe_object *object, u8 reg, u64 size);
/* Add a final piece in memory, at @offset from @reg. */
void hprobe_object__add_memory(struct hprobe_object *object, u8 reg, u64 offset);

/* Return the instruction that reads the start of @object, if that is a register or stack slot. */
const struct hprobe_op *hprobe_object__get_first_op(const struct hprobe_object *object);
/* Whether @a and @b start in the same register, or at the same offset from it. */
bool hprobe_object__has_same_start(const struct hprobe_object *a, const struct hprobe_object *b);

/* Read @bits bits, from @first_bit of @object on. */
void hprobe_object__read(const struct hprobe_object *object, u64 first_bit, u32 bits,
			 bool is_signed, struct hprobe_fetch *fetch);
void hprobe_object__fetch_address(const struct hprobe_object *object, struct hprobe_fetch *fetch);

#endif /* __PERF_HIDDEN_PROBE_FETCH_OBJECT_H */
