/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the function table of Go's runtime, which a stripped file still has. */
#ifndef __PERF_HIDDEN_PROBE_SYMBOL_GOPCLNTAB_H
#define __PERF_HIDDEN_PROBE_SYMBOL_GOPCLNTAB_H

#include "util/hidden-probe/core/array.h"
#include "cursor.h"

struct hprobe_binary;
struct hprobe_offsets;
struct hprobe_symbols;

/* The inline instances in one function. */
struct hprobe_go_tree {
	u64 addr, size;
	struct hprobe_bytes indexes; /* a pc-value table of indexes in @calls */
	struct hprobe_bytes calls;   /* an array of the runtime's inlinedCall */
};

struct hprobe_go_trees {
	HPROBE_ARRAY_OF(struct hprobe_go_tree);
	struct hprobe_bytes names;
	bool has_short_calls; /* inlinedCall has the layout of Go 1.20 */
};

/* A row of a pc-value table. It is zeroed before the first. */
struct hprobe_go_range {
	u64 start, end; /* offsets in the function */
	u32 value;	/* plus one: in a tree's table, 0 stands for the function's own code */
};

/* Returns false at the end of the table. */
bool hprobe_go_range__read_next(struct hprobe_go_range *range, struct hprobe_cursor *cursor);

/* Fails with -ENOENT if there is no table of Go 1.18 or later, or -EINVAL if it is corrupt. */
[[nodiscard]] int hprobe_gopclntab__read_inline_trees(const struct hprobe_binary *binary,
						      struct hprobe_go_trees *trees);

/* Returns true if the table covers @addr. It does not cover C code that is linked in. */
bool hprobe_gopclntab__has_function(const struct hprobe_binary *binary, u64 addr);

/* Append the functions of @binary in address order. A table from before Go 1.16 yields none. */
[[nodiscard]] int hprobe_gopclntab__list_functions(const struct hprobe_binary *binary,
						   struct hprobe_symbols *functions);

/* Append the addresses of the assembly functions, which the table flags since Go 1.18. */
[[nodiscard]] int hprobe_gopclntab__find_assembly(const struct hprobe_binary *binary,
						  struct hprobe_offsets *addrs);

#endif /* __PERF_HIDDEN_PROBE_SYMBOL_GOPCLNTAB_H */
