/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the dynamic section and the dynamic relocations of a binary. */
#ifndef __PERF_HIDDEN_PROBE_SYMBOL_DYNAMIC_H
#define __PERF_HIDDEN_PROBE_SYMBOL_DYNAMIC_H

#include <stddef.h>
#include "util/hidden-probe/core/array.h"

struct hprobe_binary;

struct hprobe_relocation {
	u64 slot; /* first, for hprobe_compare_keys() */
	u64 value;
	u32 type;
	u32 symbol_index; /* in the dynamic symbol table, or 0 */
	bool ifunc;
};

struct hprobe_relocations {
	HPROBE_ARRAY_OF(struct hprobe_relocation);
	bool ready;
};

/* Returns the value of the next entry with @tag, or 0. *@index is the iterator, and starts at 0. */
u64 hprobe_dynamic__get_number(const struct hprobe_binary *binary, u64 tag, size_t *index);

/* Returns the string of the next entry with @tag, or NULL. */
const char *hprobe_dynamic__get_string(const struct hprobe_binary *binary, u64 tag, size_t *index);

/* Returns the address in @binary that the pointer at @slot has after relocation, or 0. */
u64 hprobe_dynamic__get_pointer(const struct hprobe_binary *binary, u64 slot);

/* Returns the target of the GOT entry @slot in logarithmic time, or 0 if it is not in @binary. */
u64 hprobe_dynamic__get_got_target(struct hprobe_binary *binary, u64 slot);

/*
 * Returns the first slot that is relocated to the address @value or, with @ifunc, to the result
 * of the IFUNC resolver at @value. Returns 0 if there is none.
 */
u64 hprobe_dynamic__find_slot(const struct hprobe_binary *binary, u64 value, bool ifunc);

/* Call @visit for each dynamic relocation, until it returns true. Returns whether it did. */
bool hprobe_dynamic__visit_relocations(const struct hprobe_binary *binary,
				       bool (*visit)(const struct hprobe_relocation *found,
						     void *context),
				       void *context);

#endif /* __PERF_HIDDEN_PROBE_SYMBOL_DYNAMIC_H */
