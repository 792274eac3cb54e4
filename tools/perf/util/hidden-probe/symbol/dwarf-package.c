// SPDX-License-Identifier: GPL-2.0
/*
 * libdw reads packages only from elfutils 0.191 on, and only from a path that it derives itself.
 * So a unit is copied from the package into a .dwo file in memory.
 *
 * The index is a hash table from unit IDs to rows. A row has the offset and the size of the
 * unit's contribution to each section (DWARF 5, section 7.3.5). Version 2 is GNU's for DWARF 4.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/log2.h>
#include "util/strbuf.h"
#include "cursor.h"
#include "debug-file.h"

constexpr u32 MAX_COLUMNS = 8;
constexpr u32 STRING_OFFSETS_COLUMN = 6;
constexpr u64 INDEX_HEADER_SIZE = 16;
/* Units share strings, and the package may be compressed, so the copies can exceed its size. */
constexpr u64 MAX_EXPANSION = 64;

struct unit_index {
	struct hprobe_bytes bytes;
	u32 version, nr_columns, nr_units, nr_slots;
};

static struct hprobe_bytes read_section(const struct hprobe_image *image, const char *name)
{
	GElf_Shdr shdr;
	Elf_Scn *scn = hprobe_image__find_section(image, name, &shdr);

	if (scn && shdr.sh_flags & SHF_COMPRESSED && elf_compress(scn, 0, 0) < 0)
		return (struct hprobe_bytes){};
	return hprobe_image__get_contents(image, name);
}

static int read_index(const struct hprobe_image *image, struct unit_index *index)
{
	struct hprobe_cursor cursor = { .bytes = read_section(image, ".debug_cu_index") };
	u64 table_size;

	index->bytes = cursor.bytes;
	index->version = hprobe_cursor__read_number(&cursor, sizeof(u32));
	index->nr_columns = hprobe_cursor__read_number(&cursor, sizeof(u32));
	index->nr_units = hprobe_cursor__read_number(&cursor, sizeof(u32));
	index->nr_slots = hprobe_cursor__read_number(&cursor, sizeof(u32));
	if (cursor.overrun || (index->version != 2 && index->version != 5) ||
	    index->nr_columns > MAX_COLUMNS || !is_power_of_2(index->nr_slots))
		return -EILSEQ;
	table_size = index->nr_slots * (sizeof(u64) + sizeof(u32)) +
		     (2ULL * index->nr_units + 1) * index->nr_columns * sizeof(u32);
	return table_size <= index->bytes.size - INDEX_HEADER_SIZE ? 0 : -EILSEQ;
}

/* Find the row of @unit_id. *@row is 1-based. */
static int find_row(struct hprobe_package *package, const struct unit_index *index, u64 unit_id,
		    u32 *row)
{
	u64 rows_offset = INDEX_HEADER_SIZE + index->nr_slots * sizeof(u64);
	u32 mask = index->nr_slots - 1, step = (unit_id >> 32 & mask) | 1;

	for (u32 i = 0, slot = unit_id & mask; i < index->nr_slots;
	     i++, slot = (slot + step) & mask) {
		/* A table without empty slots would make each look-up linear. */
		if (++package->nr_probed_slots > MAX_EXPANSION * package->image.file.size)
			return -EILSEQ;
		*row = hprobe_bytes__read_number(index->bytes, rows_offset + slot * sizeof(u32),
						 sizeof(u32));
		if (!*row)
			break;
		if (hprobe_bytes__read_number(index->bytes, INDEX_HEADER_SIZE + slot * sizeof(u64),
					      sizeof(u64)) == unit_id)
			return *row <= index->nr_units ? 0 : -EILSEQ;
	}
	return -ENOENT;
}

/* Row 0 has the section IDs. The rows of offsets follow, and then the rows of sizes. */
static u32 read_cell(const struct unit_index *index, u64 row, u32 column)
{
	u64 table_offset = INDEX_HEADER_SIZE + index->nr_slots * (sizeof(u64) + sizeof(u32));

	return hprobe_bytes__read_number(
		index->bytes, table_offset + (row * index->nr_columns + column) * sizeof(u32),
		sizeof(u32));
}

/* Returns NULL for a section that is not needed. */
static const char *get_section_name(const struct unit_index *index, u32 section_id)
{
	switch (section_id) {
	case 1:
		return ".debug_info.dwo";
	case 3:
		return ".debug_abbrev.dwo";
	case 5:
		return index->version == 5 ? ".debug_loclists.dwo" : ".debug_loc.dwo";
	case STRING_OFFSETS_COLUMN:
		return ".debug_str_offsets.dwo";
	case 8:
		return index->version == 5 ? ".debug_rnglists.dwo" : NULL;
	default:
		return NULL;
	}
}

static bool reserve_bytes(struct hprobe_package *package, size_t size)
{
	package->nr_extracted_bytes += size;
	return package->nr_extracted_bytes <= MAX_EXPANSION * package->image.file.size;
}

/* Copy the strings that @table names to @strings, and a table of their offsets to @offsets. */
static int copy_strings(struct hprobe_package *package, u32 version, struct hprobe_bytes table,
			struct strbuf *offsets, struct strbuf *strings)
{
	struct hprobe_cursor source = { .bytes = read_section(&package->image, ".debug_str.dwo") };
	bool is_dwarf64 = version == 5 &&
			  hprobe_bytes__read_number(table, 0, sizeof(u32)) == UINT32_MAX;
	size_t entry_size = is_dwarf64 ? sizeof(u64) : sizeof(u32);
	size_t header_size = version == 5 ? 2 * entry_size : 0;

	if (table.size < header_size)
		return -EILSEQ;
	if (header_size && strbuf_add(offsets, table.data, header_size))
		return -ENOMEM;
	for (size_t offset = header_size; offset + entry_size <= table.size; offset += entry_size) {
		u64 new_offset = strings->len;
		const char *string;

		source.at = hprobe_bytes__read_number(table, offset, entry_size);
		string = hprobe_cursor__read_string(&source);
		if (source.overrun || !reserve_bytes(package, strlen(string) + 1))
			return -EILSEQ;
		if (strbuf_add(strings, string, strlen(string) + 1) ||
		    strbuf_add(offsets, &new_offset, entry_size))
			return -ENOMEM;
	}
	return 0;
}

static int write_file(const struct hprobe_section *sections, size_t nr_sections)
{
	size_t size;
	void *file = hprobe_sections__write_elf(sections, nr_sections, &size);
	int fd = file ? memfd_create("split DWARF unit", MFD_CLOEXEC) : -1;

	if (fd >= 0 && writen(fd, file, size) < 0) {
		close(fd);
		fd = -1;
	}
	free(file);
	return fd < 0 ? -ENOMEM : fd;
}

static int read_contribution(struct hprobe_package *package, const struct unit_index *index,
			     u32 row, u32 column, struct hprobe_section *section)
{
	struct hprobe_bytes contents = read_section(&package->image, section->name);
	u64 offset = read_cell(index, row, column);
	u64 size = read_cell(index, (u64)index->nr_units + row, column);

	if (offset + size > contents.size || !reserve_bytes(package, size))
		return -EILSEQ;
	section->contents =
		(struct hprobe_bytes){ contents.data ? contents.data + offset : NULL, size };
	return 0;
}

int hprobe_package__extract_unit(struct hprobe_package *package, u64 unit_id)
{
	struct hprobe_section sections[MAX_COLUMNS + 1], *table = NULL;
	struct strbuf offsets = STRBUF_INIT, strings = STRBUF_INIT;
	struct unit_index index;
	size_t nr_sections = 0;
	u32 row = 0;
	int ret = read_index(&package->image, &index) ?: find_row(package, &index, unit_id, &row);

	for (u32 column = 0; !ret && column < index.nr_columns; column++) {
		u32 section_id = read_cell(&index, 0, column);
		struct hprobe_section *section = &sections[nr_sections];

		section->name = get_section_name(&index, section_id);
		if (!section->name)
			continue;
		ret = read_contribution(package, &index, row, column, section);
		if (section_id == STRING_OFFSETS_COLUMN)
			table = section;
		nr_sections++;
	}
	if (!ret && table) {
		ret = copy_strings(package, index.version, table->contents, &offsets, &strings);
		table->contents = (struct hprobe_bytes){ (u8 *)offsets.buf, offsets.len };
		sections[nr_sections++] =
			(struct hprobe_section){ ".debug_str.dwo",
						 { (u8 *)strings.buf, strings.len } };
	}
	ret = ret ?: write_file(sections, nr_sections);
	strbuf_release(&offsets);
	strbuf_release(&strings);
	return ret;
}
