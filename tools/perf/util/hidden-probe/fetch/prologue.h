/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Unoptimized code has one DWARF location for each parameter: the stack slot that
 * the prologue copies it to. Executing the prologue symbolically gives the source
 * of each slot, whatever the calling convention.
 *
 * An inline instance from LLVM starts with such copies too.
 *
 * Stack offsets are relative to the value of the base register at the entry.
 */
#ifndef __PERF_HIDDEN_PROBE_FETCH_PROLOGUE_H
#define __PERF_HIDDEN_PROBE_FETCH_PROLOGUE_H

#include <linux/types.h>

struct hprobe_binary;
struct hprobe_object;
struct hprobe_prologue;

struct hprobe_prologue_range {
	u64 start;
	u64 end; /* of the prologue, or of all the code of an inline instance */
	u8 base_reg;
	bool is_inline;
};

/* The caller frees the result. Returns NULL if memory runs out. */
struct hprobe_prologue *hprobe_prologue__new(const struct hprobe_binary *binary,
					     const struct hprobe_prologue_range *range);

/* The stack offset that @reg points to after the prologue. Returns false if it has none. */
bool hprobe_prologue__get_stack_offset(const struct hprobe_prologue *prologue, u8 reg, s64 *offset);

/*
 * Append to @object the entry locations of the @size bytes that are stored at
 * @offset from @reg. Appends nothing unless @reg is the base register.
 */
void hprobe_prologue__locate_slot(const struct hprobe_prologue *prologue, u8 reg, s64 offset,
				  u64 size, struct hprobe_object *object);
/* The same for the first @size bytes of @reg. */
void hprobe_prologue__locate_register(const struct hprobe_prologue *prologue, u8 reg, u64 size,
				      struct hprobe_object *object);

#endif /* __PERF_HIDDEN_PROBE_FETCH_PROLOGUE_H */
