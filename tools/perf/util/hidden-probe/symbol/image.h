/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An ELF file whose headers have been checked, mapped for reading: a program,
 * a library, or the debug file of either.
 */
#ifndef __PERF_HIDDEN_PROBE_SYMBOL_IMAGE_H
#define __PERF_HIDDEN_PROBE_SYMBOL_IMAGE_H

#include <gelf.h>
#include <linux/types.h>

/* The number of bytes of a file that a sequential scan keeps resident. */
constexpr size_t HPROBE_WINDOW = 2UL << 20;

struct hprobe_error;

struct hprobe_bytes {
	const u8 *data;
	size_t size;
};

struct hprobe_image {
	int fd;
	char *path;
	Elf *elf; /* NULL while nothing is open */
	GElf_Ehdr header;
	struct hprobe_bytes file;
};

/* Takes ownership of @fd, also on failure. */
[[nodiscard]] int hprobe_image__init(struct hprobe_image *image, int fd, const char *path,
				     struct hprobe_error *err);
void hprobe_image__exit(struct hprobe_image *image);

/* Returns the section called @name, or NULL if it is missing or has the type SHT_NOBITS. */
Elf_Scn *hprobe_image__find_section(const struct hprobe_image *image, const char *name,
				    GElf_Shdr *shdr);

/* These return an empty range if the file has no such data. */
struct hprobe_bytes hprobe_image__get_contents(const struct hprobe_image *image,
					       const char *section);
struct hprobe_bytes hprobe_image__get_build_id(const struct hprobe_image *image);

/* Drop the pages of @data from memory, if they are in the file's mapping. They remain readable. */
void hprobe_image__release(const struct hprobe_image *image, const void *data, size_t size);

/*
 * Release the pages of @section that a scan at offset @offset has passed. *@released starts at
 * 0.
 */
void hprobe_image__release_behind(const struct hprobe_image *image, struct hprobe_bytes section,
				  u64 offset, u64 *released);

/* elf-writer.c: builds an ELF file in memory from named sections, as input for libdw. */

struct hprobe_section {
	const char *name;
	struct hprobe_bytes contents;
};

/* Section i + 1 of the file is @sections[i]. Returns *@size bytes to be freed, or NULL. */
void *hprobe_sections__write_elf(const struct hprobe_section *sections, size_t nr_sections,
				 size_t *size);

#endif /* __PERF_HIDDEN_PROBE_SYMBOL_IMAGE_H */
