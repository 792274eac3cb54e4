/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Presents all symbols of a binary as one table. They come from the file, its debug file, its
 * MiniDebugInfo or Go's function table. A symbol may be listed more than once.
 */
#ifndef __PERF_HIDDEN_PROBE_SYMBOL_SYMTAB_H
#define __PERF_HIDDEN_PROBE_SYMBOL_SYMTAB_H

#include "search.h"

struct hprobe_binary;
struct hprobe_symtab;

enum hprobe_symbol_kind {
	HPROBE_SYMBOL_FUNCTION,
	HPROBE_SYMBOL_IFUNC,
	HPROBE_SYMBOL_LABEL, /* in code, with neither a type nor a size */
	HPROBE_SYMBOL_DATA,
	HPROBE_SYMBOL_IMPORT,
};

struct hprobe_symbol {
	u64 addr; /* first, for hprobe_compare_keys() */
	const char *name;
	const char *file; /* the source of a local symbol, or NULL */
	u64 size;
	enum hprobe_symbol_kind kind;
	bool local;
	bool weak;
};

struct hprobe_symbols {
	HPROBE_ARRAY_OF(struct hprobe_symbol);
};

static inline bool hprobe_symbol__covers(u64 start, u64 size, u64 addr)
{
	return addr == start || (addr > start && addr - start < size);
}

static inline bool hprobe_symbol__is_function(const struct hprobe_symbol *symbol)
{
	return symbol->kind == HPROBE_SYMBOL_FUNCTION || symbol->kind == HPROBE_SYMBOL_IFUNC;
}

void hprobe_symtab__delete(struct hprobe_symtab *symtab);

/* Append each symbol whose mangled name contains @text. */
[[nodiscard]] int hprobe_symtab__search(struct hprobe_binary *binary, const char *text,
					struct hprobe_symbols *found);

/* Append the symbols of any kind that cover @addr. */
[[nodiscard]] int hprobe_symtab__find_covering(struct hprobe_binary *binary, u64 addr,
					       struct hprobe_symbols *found);

/* Append the functions of 1 to @max_size bytes. */
[[nodiscard]] int hprobe_symtab__list_small(struct hprobe_binary *binary, u64 max_size,
					    struct hprobe_symbols *found);

/* Returns all IFUNCs, in an array that @binary owns, or NULL if memory runs out. */
const struct hprobe_symbols *hprobe_symtab__get_ifuncs(struct hprobe_binary *binary);

/* Returns true if @binary has only its dynamic symbols. */
bool hprobe_symtab__is_stripped(struct hprobe_binary *binary);

/* lookup.c: finds the symbols of a binary by name and by address, for few lookups and for many. */

/* It must be zero-initialized. */
struct hprobe_lookup {
	unsigned int nr_words, nr_addrs; /* lookups so far */
	struct hprobe_symbols all;
	struct hprobe_offsets by_word; /* a word index of @all */
	struct hprobe_symbols by_addr;
};

void hprobe_lookup__exit(struct hprobe_lookup *lookup);

/* Append a superset of the symbols for whose name hprobe_name__get_word() returns @word. */
[[nodiscard]] int hprobe_lookup__find_by_word(struct hprobe_binary *binary, const char *word,
					      struct hprobe_symbols *found);

/* Find the function that contains @addr, or else one without a size that starts at @addr. */
[[nodiscard]] int hprobe_lookup__find_containing(struct hprobe_binary *binary, u64 addr,
						 struct hprobe_symbol *symbol);

/* Append each function that starts at @addr. */
[[nodiscard]] int hprobe_lookup__find_at(struct hprobe_binary *binary, u64 addr,
					 struct hprobe_symbols *found);

#endif /* __PERF_HIDDEN_PROBE_SYMBOL_SYMTAB_H */
