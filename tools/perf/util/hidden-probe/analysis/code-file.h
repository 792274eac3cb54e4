/* SPDX-License-Identifier: GPL-2.0 */
/* The executable code of one file, and the results of its analysis so far. */
#ifndef __PERF_HIDDEN_PROBE_ANALYSIS_CODE_FILE_H
#define __PERF_HIDDEN_PROBE_ANALYSIS_CODE_FILE_H

#include <elfutils/libdw.h>
#include <gelf.h>
#include "util/hidden-probe/arch/arch.h"
#include "util/hidden-probe/symbol/binary.h"

struct hashmap;

/* An address range of the file that may contain references to code. */
struct hprobe_search_area {
	u64 addr;
	u64 size;
	bool is_code;
};

/* A reference to @target: the jump that ends at @from or, if @from is 0, a call or a pointer. */
struct hprobe_edge {
	u64 target; /* first, for hprobe_compare_keys() */
	u64 from;
};

struct hprobe_edges {
	HPROBE_ARRAY_OF(struct hprobe_edge);
};

struct hprobe_code_file {
	struct hprobe_binary *binary;
	const struct hprobe_abi *abi;
	bool is_32bit;
	bool is_fixed; /* it is always loaded at the same address */
	bool has_usdt;
	bool allows_shadow_stack; /* its GNU properties allow a shadow stack */
	u64 start;		  /* of all its instructions */
	u64 end;
	u64 got; /* or 0 */
	struct {
		HPROBE_ARRAY_OF(GElf_Phdr);
	} segments;
	struct {
		HPROBE_ARRAY_OF(struct hprobe_search_area);
	} areas;
	Dwarf_CFI *cfi;

	/* Decoded functions, by address. */
	struct hashmap *decoded_functions;
	size_t nr_insns;

	/* After this many more searches of the whole file, an index of it is cheaper. */
	unsigned int searches_left;
	unsigned long *referenced; /* a bit for each address that is called or pointed to */
	struct hprobe_edges far_jumps;
};

struct hprobe_code_file *hprobe_code_file__new(struct hprobe_binary *binary, size_t nr_locations);
void hprobe_code_file__delete(struct hprobe_code_file *code);

/* Free the decoded functions if they exceed the cache's limit. None may be in use. */
void hprobe_code_file__trim(struct hprobe_code_file *code);

/* Copy up to @size bytes at @addr to @buf. Returns the number of bytes copied. */
size_t hprobe_code_file__read(const struct hprobe_code_file *code, u64 addr, void *buf,
			      size_t size);

/* Whether the loader maps the @size bytes at @addr as readable or, with @store, as writable. */
bool hprobe_code_file__is_mapped(const struct hprobe_code_file *code, u64 addr, u64 size,
				 bool store);

static inline int hprobe_code_file__get_word_size(const struct hprobe_code_file *code)
{
	return code->is_32bit ? 4 : 8;
}

#endif /* __PERF_HIDDEN_PROBE_ANALYSIS_CODE_FILE_H */
