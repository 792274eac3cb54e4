/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Derives the source names of C, C++, Rust and Go symbols, and matches the name in an event
 * against them.
 */
#ifndef __PERF_HIDDEN_PROBE_SYMBOL_NAME_H
#define __PERF_HIDDEN_PROBE_SYMBOL_NAME_H

#include <stddef.h>
#include "search.h"

/*
 * suffix.c: classifies the suffixes that compilers append to symbols, in user programs and in the
 * kernel.
 */

/* If a symbol has several suffixes, the highest value applies. */
enum hprobe_suffix {
	HPROBE_SUFFIX_NONE,
	HPROBE_SUFFIX_RENAMED, /* .llvm.N, .lto_priv.N, .cfi: the function itself */
	HPROBE_SUFFIX_CLONE,   /* .isra.N, .constprop.N: its arguments may have moved */
	HPROBE_SUFFIX_PART,    /* .part.N: a split part, called from the function's entry */
	HPROBE_SUFFIX_COLD,    /* .cold, .__part.N: blocks of the function, never an entry */
};

/* Returns the length of @symbol without its suffixes. An unknown suffix is part of the name. */
size_t hprobe_suffix__split(const char *symbol, enum hprobe_suffix *suffix);

/* name.c */

constexpr int HPROBE_WORD_SIZE = 256;

struct hprobe_name {
	char *source;	 /* "ns::f<int>(char) const"; the caller frees it */
	size_t stem_len; /* of the symbol without its version and suffixes */
	enum hprobe_suffix suffix;
	bool is_thunk;	 /* a C++ thunk, which has the source name of its target */
	bool is_mangled; /* @source is the result of demangling */
};

[[nodiscard]] int hprobe_name__init(struct hprobe_name *name, const char *symbol, bool is_go);

/* Returns true if @source has no parameters, no template arguments and no operator. */
bool hprobe_name__is_bare(const char *source);

/* Remove the parameters and the template arguments from @source, and return it. */
char *hprobe_name__shorten(char *source);

/* Returns true if @pattern equals @source, ignoring spaces and omitted parameters or arguments. */
bool hprobe_name__matches(const char *pattern, const char *source);

/* Normalize @pattern to the spelling of source names. The caller frees the result. */
char *hprobe_name__normalize(const char *pattern);

/* Remove the return type and the annotations from the demangled C++ name @text. */
void hprobe_name__remove_return_type(char *text);

/* Returns true if nm -C prints the normalized @pattern for the C++ @symbol. */
bool hprobe_name__is_nm_output(const char *pattern, const char *symbol);

/* Write to @word the last identifier of @name, which mangling preserves, or "operator". */
void hprobe_name__get_word(const char *name, size_t len, char *word);

/* Returns true if mangling may abbreviate or omit a name that contains the @len @letters. */
bool hprobe_name__may_be_implied(const char *letters, size_t len);

/*
 * A word index finds the entries of an array by the word of their names. Each key has the hash
 * of a word in its high 32 bits, and the index of an entry in its low 32 bits.
 */
[[nodiscard]] int hprobe_word_index__add(struct hprobe_offsets *keys, const char *name, size_t len,
					 u32 index);
/* Returns the range of the sorted @keys that have the hash of @word. */
struct hprobe_offsets hprobe_word_index__find(const struct hprobe_offsets *keys, const char *word);

bool hprobe_name__is_letter(char c);

/* Returns true if @path equals @pattern, or ends in a slash and @pattern. */
bool hprobe_name__is_file(const char *pattern, const char *path);

/* The callbacks of a struct hashmap whose keys are strings. */
size_t hprobe_name__hash_key(long key, void *context);
bool hprobe_name__is_same_key(long a, long b, void *context);

/* Returns true if the NULL-terminated @list has @name. */
bool hprobe_name__is_in_list(const char *name, const char *const *list);

/* rust.c: source-level names of Rust symbols, in one spelling for both mangling schemes. */

/* Returns NULL if @symbol is not a Rust symbol. The caller frees the result. */
char *hprobe_rust__demangle(const char *symbol);

/* Rewrite @text, a name as a v0 demangler prints it, in the spelling of source names. */
void hprobe_rust__normalize(char *text);

/*
 * Returns "<Type as Trait>::method" if @source is a default method, and otherwise NULL. The
 * caller frees it.
 */
char *hprobe_rust__qualify_default_method(const char *source);

#endif /* __PERF_HIDDEN_PROBE_SYMBOL_NAME_H */
