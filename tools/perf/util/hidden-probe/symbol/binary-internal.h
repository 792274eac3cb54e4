/* SPDX-License-Identifier: GPL-2.0 */
/* The definition of struct hprobe_binary, for symbol/ and resolve/ only. */
#ifndef __PERF_HIDDEN_PROBE_SYMBOL_BINARY_INTERNAL_H
#define __PERF_HIDDEN_PROBE_SYMBOL_BINARY_INTERNAL_H

#include <sys/types.h>
#include <elfutils/libdw.h>
#include "binary.h"
#include "debug-file.h"
#include "dynamic.h"
#include "symtab.h"

struct hprobe_folding;
struct hprobe_go_inlines;
struct hprobe_inlines;
struct hprobe_units;

struct hprobe_binary {
	struct hprobe_image image;
	const char *path; /* the image's */
	int root;	  /* the root directory of @path and the debug files; borrowed */
	dev_t dev;
	ino_t ino;
	struct {
		HPROBE_ARRAY_OF(GElf_Phdr);
	} segments;
	GElf_Phdr dynamic;
	u64 interpreter; /* the address of its path, or 0 */
	u64 unwind_table;
	bool is_go;

	/* Each of these is created on first use. */
	int may_throw; /* 0 until then, and then 1 or -1 */
	struct hprobe_symtab *symtab;
	struct hprobe_lookup lookup;
	struct hprobe_relocations symbolic_relocations;
	struct hprobe_debug debug;
	struct hprobe_dwarf dwarf;
	struct hprobe_units *units;
	struct hprobe_inlines *inlines;
	Dwarf_CFI *cfi; /* of .eh_frame */

	/* Caches of the resolve stage, which sets each destructor together with its cache. */
	struct hprobe_folding *folding;
	void (*delete_folding)(struct hprobe_folding *folding);
	struct hprobe_go_inlines *go_inlines;
	void (*delete_go_inlines)(struct hprobe_go_inlines *inlines);
};

/*
 * @fd is the result of hprobe_root__open() for @path, which may be an error. Takes ownership
 * of it.
 */
[[nodiscard]] int hprobe_binary__open_fd(int fd, int root, const char *path,
					 struct hprobe_binary **binary, struct hprobe_error *err);

/* Returns the file's bytes from @addr to the end of its segment. */
struct hprobe_bytes hprobe_binary__get_bytes_from(const struct hprobe_binary *binary, u64 addr);

static inline size_t hprobe_binary__get_word_size(const struct hprobe_binary *binary)
{
	return binary->image.header.e_ident[EI_CLASS] == ELFCLASS32 ? sizeof(u32) : sizeof(u64);
}

#endif /* __PERF_HIDDEN_PROBE_SYMBOL_BINARY_INTERNAL_H */
