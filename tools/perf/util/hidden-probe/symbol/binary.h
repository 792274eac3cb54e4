/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The symbol layer reads programs, shared libraries and the kernel's symbol tables.
 *
 * Its input is a path, or a name to search for as the shell or the dynamic linker would. Its
 * output is a struct hprobe_binary, which provides the segments, symbols, demangled names and
 * DWARF of that ELF file. These come from the file itself, from its debug files or from Go's
 * function table, and each is read on first use. kallsyms.h and btf.h provide the symbols and
 * types of the kernel.
 *
 * Addresses are virtual addresses in the file, as nm prints them. Files are untrusted input:
 * they are only read, and none of their code is loaded or run.
 */
#ifndef __PERF_HIDDEN_PROBE_SYMBOL_BINARY_H
#define __PERF_HIDDEN_PROBE_SYMBOL_BINARY_H

#include <libelf.h>
#include <stddef.h>
#include <linux/types.h>

struct debuginfo;
struct hprobe_binary;
struct hprobe_error;
struct hprobe_insn;
struct hprobe_match;

struct hprobe_function {
	u64 addr;
	u64 size;
	const char *name; /* NULL if only the unwind table has the function */
};

[[nodiscard]] int hprobe_binary__open(const char *path, struct hprobe_binary **binary,
				      struct hprobe_error *err);
void hprobe_binary__close(struct hprobe_binary *binary);

/* Returns true if the function that contains @addr has a local symbol, or no symbol. */
bool hprobe_binary__is_local_function(struct hprobe_binary *binary, u64 addr);

/* The path is for messages. Probes attach through the descriptor, which survives a rename. */
const char *hprobe_binary__get_path(const struct hprobe_binary *binary);
[[nodiscard]] int hprobe_binary__get_fd(const struct hprobe_binary *binary);
Elf *hprobe_binary__get_elf(const struct hprobe_binary *binary);
bool hprobe_binary__is_32bit(const struct hprobe_binary *binary);
bool hprobe_binary__is_go(const struct hprobe_binary *binary);
bool hprobe_binary__has_section(const struct hprobe_binary *binary, const char *name);
/*
 * Returns true if @binary has C++ or Rust code that throws, catches or cleans up after
 * exceptions.
 */
bool hprobe_binary__may_throw(struct hprobe_binary *binary);

/*
 * Returns the file's bytes at @addr, without uprobe breakpoints, or NULL. Sets *@size to the
 * number of bytes that remain in the segment.
 */
const u8 *hprobe_binary__get_bytes(const struct hprobe_binary *binary, u64 addr, size_t *size);
[[nodiscard]] int hprobe_binary__get_offset(const struct hprobe_binary *binary, u64 addr,
					    u64 *offset);
/* The inverse. Returns false if no segment contains @offset. */
bool hprobe_binary__get_address(const struct hprobe_binary *binary, u64 offset, u64 *addr);
bool hprobe_binary__is_code(const struct hprobe_binary *binary, u64 addr);
/* Decode the instruction at @addr. Returns 0 or -EILSEQ. */
[[nodiscard]] int hprobe_binary__decode(const struct hprobe_binary *binary, u64 addr,
					struct hprobe_insn *insn);

/*
 * Find the function or split part that contains @addr, by symbol, Go's table or the unwind
 * table.
 */
[[nodiscard]] int hprobe_binary__find_function_at(struct hprobe_binary *binary, u64 addr,
						  struct hprobe_function *func);

/* Returns true if @symbol, at @addr, is a set of blocks split from a function, such as "f.cold". */
bool hprobe_binary__is_fragment(const struct hprobe_binary *binary, const char *symbol, u64 addr);

/* Find the function whose symbol is exactly @symbol. If there are several, any one is returned. */
[[nodiscard]] int hprobe_binary__find_function_by_name(struct hprobe_binary *binary,
						       const char *symbol,
						       struct hprobe_function *func);

/* Returns the DWARF of @binary or its debug file, read on first use, or NULL if there is none. */
struct debuginfo *hprobe_binary__get_debuginfo(struct hprobe_binary *binary);

/*
 * eh-frame.c: finds the bounds of functions in the unwind table, which a stripped file still has.
 */

[[nodiscard]] int hprobe_eh_frame__find_function_at(const struct hprobe_binary *binary, u64 addr,
						    struct hprobe_function *func);

/*
 * Returns the address of the last FDE that starts at or below @addr, or 0. Sets *@start to its
 * start.
 */
u64 hprobe_eh_frame__find_entry(const struct hprobe_binary *binary, u64 addr, u64 *start);

/* prototype.c: formats the prototypes of user functions, for perf list. */

/*
 * Returns the prototypes of the overloads in @match, the arguments of a USDT probe, or NULL if
 * they are unknown. The caller frees the result.
 */
char *hprobe_match__format_prototypes(const struct hprobe_match *match);

#endif /* __PERF_HIDDEN_PROBE_SYMBOL_BINARY_H */
