/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the files that hold the debug information of a binary. Each file is opened on first
 * use and is owned by the binary. A function returns NULL if there is no such file.
 */
#ifndef __PERF_HIDDEN_PROBE_SYMBOL_DEBUG_FILE_H
#define __PERF_HIDDEN_PROBE_SYMBOL_DEBUG_FILE_H

#include <elfutils/libdw.h>
#include <linux/compiler.h>
#include "image.h"

struct hprobe_binary;

/* dwarf-package.c: reads a DWARF package (.dwp), which holds all split units of a program. */

struct hprobe_package {
	struct hprobe_image image;
	u64 nr_extracted_bytes;
	u64 nr_probed_slots;
};

/*
 * Returns a descriptor of a .dwo file in memory that has the unit @unit_id. Fails with -ENOENT
 * if the index does not list that unit, and with -EILSEQ if the package is corrupt.
 */
[[nodiscard]] int hprobe_package__extract_unit(struct hprobe_package *package, u64 unit_id);

/* debug-file.c */

/* It must be zero-initialized. */
struct hprobe_debug {
	struct hprobe_image separate, mini;
	struct hprobe_image dwz; /* the DWARF that dwz has factored out of several files */
	struct hprobe_package package;
	bool tried_separate;
};

void hprobe_debug__exit(struct hprobe_debug *debug);

/* Returns the debug file of @binary, found by build id, by debuglink or through debuginfod. */
const struct hprobe_image *hprobe_debug__get_separate_file(struct hprobe_binary *binary);

/*
 * Returns the .dwp file of @binary. The PATH_MAX bytes at @path are set to the path of that
 * file, even if it is invalid, or to "" if there is none.
 */
struct hprobe_package *hprobe_debug__find_package(struct hprobe_binary *binary, char *path);

/* Returns the decompressed .gnu_debugdata section of @binary. */
const struct hprobe_image *hprobe_debug__get_mini_debuginfo(struct hprobe_binary *binary);

/*
 * Set *@dwz to the supplementary file of @dwarf, which is in @image, or to NULL if it needs
 * none. Fails if that file is missing.
 */
[[nodiscard]] int hprobe_debug__get_dwz_file(struct hprobe_binary *binary,
					     const struct hprobe_image *image, struct Dwarf *dwarf,
					     const struct hprobe_image **dwz);

/*
 * debug-info.c: the DWARF of a binary, from the file or its debug files. It is opened on first use
 * and is owned by the binary. A function returns NULL if there is no DWARF.
 */

/* It must be zero-initialized. */
struct hprobe_dwarf {
	const struct hprobe_image *image; /* or NULL */
	Dwarf *dwz;
	struct debuginfo *full;
	struct hprobe_image reduced_image; /* @image without its line and location tables */
	Dwarf *reduced;
	bool tried_image, tried_full, tried_reduced;
	char defect[400];
};

void hprobe_dwarf__exit(struct hprobe_dwarf *dwarf);

/* Returns the image that has the DWARF: that of @binary, or that of its separate debug file. */
const struct hprobe_image *hprobe_dwarf__get_image(struct hprobe_binary *binary);

/* Returns that DWARF without line and location tables, which leaves much less to decompress. */
Dwarf *hprobe_dwarf__get_entries(struct hprobe_binary *binary);

/* Record the reason that a part of the DWARF is unreadable, as a clause that names the file. */
void hprobe_dwarf__report_defect(struct hprobe_binary *binary, const char *fmt, ...) __printf(2, 3);
/* Record malformed DWARF in @path, or in hprobe_dwarf__get_image() if @path is NULL. */
void hprobe_dwarf__report_corrupt(struct hprobe_binary *binary, const char *path);

/* Returns the first defect that was recorded, or NULL. */
const char *hprobe_dwarf__get_defect(const struct hprobe_binary *binary);

#endif /* __PERF_HIDDEN_PROBE_SYMBOL_DEBUG_FILE_H */
