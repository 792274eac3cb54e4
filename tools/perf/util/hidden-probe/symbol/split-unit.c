// SPDX-License-Identifier: GPL-2.0
/*
 * Loads split units.
 *
 * A split unit needs the addresses and the line table of its skeleton, and libdw links the two
 * only if it opens the .dwo file itself. It would use the path in the skeleton, which may name a
 * FIFO or a file outside the target's root. So the file is opened here, and libdw gets a
 * substitute skeleton whose path is /proc/self/fd/N. It never sees a request for the original's.
 */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "util/strbuf.h"
#include "binary-internal.h"
#include "root.h"
#include "units.h"

struct skeleton {
	Dwarf_Die *die;
	const char *dwo_name;
	u64 unit_id;
	u16 version;
	u8 address_size;
};

/* The .debug_info and .debug_abbrev of a unit with one entry. */
struct encoder {
	struct strbuf info, abbrev;
	int error;
};

/* The substitute refers to these sections of the original, without a copy. */
static const char *const shared_sections[] = {
	".debug_addr",	 ".debug_line",	    ".debug_line_str",
	".debug_ranges", ".debug_rnglists", ".debug_str",
};

static bool read_skeleton(Dwarf_Die *die, struct skeleton *skeleton)
{
	Dwarf_Attribute attr;

	*skeleton = (struct skeleton){ .die = die };
	skeleton->dwo_name = dwarf_formstring(dwarf_attr(die, DW_AT_dwo_name, &attr) ?:
						      dwarf_attr(die, DW_AT_GNU_dwo_name, &attr));
	if (!skeleton->dwo_name || dwarf_cu_info(die->cu, &skeleton->version, NULL, NULL, NULL,
						 &skeleton->unit_id, &skeleton->address_size, NULL))
		return false;
	skeleton->unit_id = hprobe_die__get_number(die, DW_AT_GNU_dwo_id, skeleton->unit_id);
	return skeleton->address_size <= sizeof(u64);
}

static void encode_number(struct encoder *encoder, u64 value, size_t size)
{
	encoder->error |= strbuf_add(&encoder->info, &value, size);
}

static void encode_attribute(struct encoder *encoder, u16 name, u8 form, const void *value,
			     size_t size)
{
	const u8 specification[] = { name | 0x80, name >> 7, form }; /* @name as LEB128 */

	encoder->error |= strbuf_add(&encoder->abbrev, specification, sizeof(specification));
	encoder->error |= strbuf_add(&encoder->info, value, size);
}

static void encode_string(struct encoder *encoder, u16 name, const char *value)
{
	if (value)
		encode_attribute(encoder, name, DW_FORM_string, value, strlen(value) + 1);
}

static void encode_header(struct encoder *encoder, const struct skeleton *skeleton)
{
	bool is_standard = skeleton->version >= 5;
	const u8 abbrev[] = { 1, is_standard ? DW_TAG_skeleton_unit : DW_TAG_compile_unit,
			      DW_CHILDREN_no };

	encoder->error |= strbuf_add(&encoder->abbrev, abbrev, sizeof(abbrev));
	encode_number(encoder, 0, sizeof(u32)); /* the length, which is set last */
	encode_number(encoder, skeleton->version, sizeof(u16));
	if (is_standard) {
		encode_number(encoder, DW_UT_skeleton, 1);
		encode_number(encoder, skeleton->address_size, 1);
		encode_number(encoder, 0, sizeof(u32));
		encode_number(encoder, skeleton->unit_id, sizeof(u64));
	} else {
		encode_number(encoder, 0, sizeof(u32));
		encode_number(encoder, skeleton->address_size, 1);
	}
	encode_number(encoder, abbrev[0], 1);
	if (!is_standard)
		encode_attribute(encoder, DW_AT_GNU_dwo_id, DW_FORM_data8, &skeleton->unit_id,
				 sizeof(u64));
}

static void encode_skeleton(struct encoder *encoder, const struct skeleton *skeleton, int dwo_fd)
{
	static const u16 offsets[] = { DW_AT_stmt_list, DW_AT_addr_base, DW_AT_rnglists_base,
				       DW_AT_GNU_addr_base, DW_AT_GNU_ranges_base };
	static const u8 terminator[3];
	Dwarf_Attribute attr;
	Dwarf_Addr low_pc;
	u32 length;

	encode_header(encoder, skeleton);
	encode_string(encoder, skeleton->version >= 5 ? DW_AT_dwo_name : DW_AT_GNU_dwo_name,
		      hprobe_fd__get_path(dwo_fd).text);
	encode_string(encoder, DW_AT_comp_dir, cu_get_comp_dir(skeleton->die));
	if (!dwarf_formaddr(dwarf_attr(skeleton->die, DW_AT_low_pc, &attr), &low_pc))
		encode_attribute(encoder, DW_AT_low_pc, DW_FORM_addr, &low_pc,
				 skeleton->address_size);
	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
		u64 offset = hprobe_die__get_number(skeleton->die, offsets[i], UINT64_MAX);

		if (offset <= UINT32_MAX)
			encode_attribute(encoder, offsets[i], DW_FORM_sec_offset, &offset,
					 sizeof(u32));
	}
	/* The end of the attributes, and of the abbreviations. */
	encoder->error |= strbuf_add(&encoder->abbrev, terminator, sizeof(terminator));
	length = encoder->info.len - sizeof(length);
	if (!encoder->error)
		memcpy(encoder->info.buf, &length, sizeof(length));
}

static bool replace_data(Elf_Data *data, struct hprobe_bytes contents)
{
	if (!data)
		return false;
	data->d_buf = (void *)contents.data;
	data->d_size = contents.size;
	return true;
}

static bool share_section(Elf_Scn *scn, struct hprobe_bytes contents)
{
	/* Which of the two libdw reads depends on its version. */
	return replace_data(elf_getdata(scn, NULL), contents) &&
	       replace_data(elf_rawdata(scn, NULL), contents);
}

static bool open_skeleton(struct hprobe_split_unit *unit, const struct encoder *encoder,
			  const struct hprobe_image *original)
{
	constexpr size_t nr_shared = sizeof(shared_sections) / sizeof(*shared_sections);
	struct hprobe_section sections[nr_shared + 2] = {
		[nr_shared] = { ".debug_info", { (u8 *)encoder->info.buf, encoder->info.len } },
		{ ".debug_abbrev", { (u8 *)encoder->abbrev.buf, encoder->abbrev.len } },
	};
	size_t size;

	for (size_t i = 0; i < nr_shared; i++)
		sections[i] = (struct hprobe_section){ shared_sections[i], { (const u8 *)"", 1 } };
	unit->skeleton_file = hprobe_sections__write_elf(sections, ARRAY_SIZE(sections), &size);
	unit->skeleton_elf = unit->skeleton_file ? elf_memory(unit->skeleton_file, size) : NULL;
	for (size_t i = 0; i < nr_shared; i++) {
		if (!share_section(elf_getscn(unit->skeleton_elf, i + 1),
				   hprobe_image__get_contents(original, shared_sections[i])))
			return false;
	}
	unit->skeleton_dwarf = dwarf_begin_elf(unit->skeleton_elf, DWARF_C_READ, NULL);
	return unit->skeleton_dwarf;
}

/* Returns NULL unless the file @dwo_fd has the unit of @skeleton. Closes @dwo_fd. */
static struct hprobe_split_unit *link_unit(struct hprobe_binary *binary,
					   const struct skeleton *skeleton, int dwo_fd,
					   const char *path)
{
	struct encoder encoder = { .info = STRBUF_INIT, .abbrev = STRBUF_INIT };
	struct hprobe_split_unit *unit = zalloc(sizeof(*unit));
	Dwarf_CU *cu;

	encode_skeleton(&encoder, skeleton, dwo_fd);
	if (unit)
		unit->path = strdup(path);
	if (!unit || !unit->path || encoder.error ||
	    !open_skeleton(unit, &encoder, &binary->units->image) ||
	    dwarf_get_units(unit->skeleton_dwarf, NULL, &cu, NULL, NULL, NULL, &unit->root) ||
	    !unit->root.addr || dwarf_tag(&unit->root) != DW_TAG_compile_unit) {
		hprobe_split_unit__delete(unit);
		unit = NULL;
	}
	strbuf_release(&encoder.info);
	strbuf_release(&encoder.abbrev);
	close(dwo_fd);
	return unit;
}

/*
 * Write candidate path @index of the .dwo file to @path. Index 0 is the path that the compiler
 * recorded, and 1 and 2 are beside the binary. Returns false for a higher @index.
 */
static bool get_dwo_path(struct hprobe_binary *binary, const struct skeleton *skeleton, int index,
			 char *path)
{
	const char *name = skeleton->dwo_name;
	int directory_length = basename(binary->path) - binary->path;

	if (index == 0 && name[0] == '/')
		scnprintf(path, PATH_MAX, "%s", name);
	else if (index == 0)
		scnprintf(path, PATH_MAX, "%s/%s", cu_get_comp_dir(skeleton->die) ?: ".", name);
	else
		scnprintf(path, PATH_MAX, "%.*s%s", directory_length, binary->path,
			  index == 1 ? name : basename(name));
	return index <= 2;
}

struct hprobe_split_unit *hprobe_split_unit__new(struct hprobe_binary *binary, Dwarf_Die *die)
{
	struct hprobe_split_unit *unit = NULL;
	char path[PATH_MAX], rejected_path[PATH_MAX];
	struct hprobe_package *package = hprobe_debug__find_package(binary, rejected_path);
	struct skeleton skeleton;
	int fd;

	if (!read_skeleton(die, &skeleton)) {
		hprobe_dwarf__report_corrupt(binary, NULL);
		return NULL;
	}
	if (package) {
		fd = hprobe_package__extract_unit(package, skeleton.unit_id);
		unit = fd < 0 ? NULL : link_unit(binary, &skeleton, fd, package->image.path);
	}
	for (int i = 0; !unit && get_dwo_path(binary, &skeleton, i, path); i++) {
		fd = hprobe_root__open(binary->root, path);
		unit = fd < 0 ? NULL : link_unit(binary, &skeleton, fd, path);
		if (fd >= 0)
			scnprintf(rejected_path, sizeof(rejected_path), "%s", path);
	}
	if (unit)
		return unit;
	if (rejected_path[0])
		hprobe_dwarf__report_defect(binary, "%s is corrupt or belongs to another build",
					    rejected_path);
	else if (get_dwo_path(binary, &skeleton, 0, path))
		hprobe_dwarf__report_defect(binary, "The split DWARF file %s is missing", path);
	return NULL;
}

void hprobe_split_unit__delete(struct hprobe_split_unit *unit)
{
	if (!unit)
		return;
	dwarf_end(unit->skeleton_dwarf);
	elf_end(unit->skeleton_elf);
	free(unit->skeleton_file);
	free(unit->path);
	free(unit);
}
