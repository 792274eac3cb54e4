// SPDX-License-Identifier: GPL-2.0
/*
 * The units of a binary's DWARF, and the files and functions in them.
 */
#include <limits.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "util/debuginfo.h"
#include "binary-internal.h"
#include "name.h"
#include "units.h"

constexpr int UNIT_INDEX_SHIFT = 40;

static int list_units(struct hprobe_units *units, struct hprobe_binary *binary, Dwarf *dwarf)
{
	struct hprobe_image *image = &units->image;
	Dwarf_Off start = 0, released = 0, end;
	struct hprobe_bytes info;
	bool has_string_offsets, has_addresses;
	size_t header;

	units->binary = binary;
	units->dwarf = dwarf;
	image->elf = dwarf_getelf(dwarf);
	image->file.data = (const u8 *)elf_rawfile(image->elf, &image->file.size);
	info = hprobe_image__get_contents(image, ".debug_info");
	has_string_offsets = hprobe_image__get_contents(image, ".debug_str_offsets").size;
	has_addresses = hprobe_image__get_contents(image, ".debug_addr").size;

	for (; !dwarf_nextcu(units->dwarf, start, &end, &header, NULL, NULL, NULL); start = end) {
		struct hprobe_unit unit = { .start = start, .end = end };

		/* The tag of each unit would cost a pass over its abbreviations. */
		if (end <= start || !dwarf_offdie(units->dwarf, start + header, &unit.die) ||
		    (!start && dwarf_tag(&unit.die) == DW_TAG_invalid))
			break;
		if (has_string_offsets)
			unit.string_slots =
				hprobe_die__get_number(&unit.die, DW_AT_str_offsets_base, 0);
		/* Only a file with a table of addresses can have split units. */
		if (has_addresses)
			unit.is_skeleton = dwarf_hasattr(&unit.die, DW_AT_dwo_name) ||
					   dwarf_hasattr(&unit.die, DW_AT_GNU_dwo_name);
		units->split |= unit.is_skeleton;
		if (hprobe_array__add(units, unit))
			return -ENOMEM;
		hprobe_image__release_behind(image, info, end, &released);
	}
	if (binary && start < info.size)
		hprobe_dwarf__report_corrupt(binary, NULL);
	return 0;
}

struct hprobe_units *hprobe_units__new(struct hprobe_binary *binary, Dwarf *dwarf)
{
	struct hprobe_units *units = zalloc(sizeof(*units));

	if (units && !list_units(units, binary, dwarf))
		return units;
	hprobe_units__delete(units);
	return NULL;
}

struct hprobe_units *hprobe_binary__get_units(struct hprobe_binary *binary)
{
	struct debuginfo *info = hprobe_binary__get_debuginfo(binary);

	if (info && !binary->units)
		binary->units = hprobe_units__new(binary, info->dbg);
	return binary->units;
}

void hprobe_units__delete(struct hprobe_units *units)
{
	if (!units)
		return;
	hprobe_array__for_each(units, unit) {
		hprobe_split_unit__delete(unit->split);
		free(unit->functions.entries);
	}
	free(units->code.entries);
	free(units->entries);
	free(units);
}

Dwarf_Die *hprobe_units__get_root(struct hprobe_units *units, struct hprobe_unit *unit)
{
	if (!unit->is_skeleton)
		return &unit->die;
	if (!unit->tried_split && units->binary && units == units->binary->units) {
		unit->tried_split = true;
		unit->split = hprobe_split_unit__new(units->binary, &unit->die);
	}
	return unit->split ? &unit->split->root : NULL;
}

u64 hprobe_units__get_die_id(const struct hprobe_units *units, const struct hprobe_unit *unit,
			     Dwarf_Die *die)
{
	u64 unit_number = unit->is_skeleton ? unit - units->entries + 1 : 0;

	return unit_number << UNIT_INDEX_SHIFT | dwarf_dieoffset(die);
}

bool hprobe_units__get_die(struct hprobe_units *units, u64 die_id, Dwarf_Die *die)
{
	u64 unit_number = die_id >> UNIT_INDEX_SHIFT;
	Dwarf_Die *root;

	if (!unit_number)
		return dwarf_offdie(units->dwarf, die_id, die);
	root = unit_number <= units->nr ?
		       hprobe_units__get_root(units, &units->entries[unit_number - 1]) :
		       NULL;
	return root && dwarf_offdie(dwarf_cu_getdwarf(root->cu),
				    die_id - (unit_number << UNIT_INDEX_SHIFT), die);
}

/* dwarf_getfuncs() follows imports without a limit, and skips the members of local classes. */
static void add_functions(struct hprobe_units *units, struct hprobe_unit *unit, Dwarf_Die *parent,
			  int depth)
{
	Dwarf_Die die;

	if (depth == HPROBE_MAX_DIE_NESTING || dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram &&
		    hprobe_extents__add(&unit->functions, &die,
					hprobe_units__get_die_id(units, unit, &die)))
			return;
		if (hprobe_tag__may_hold_function(tag))
			add_functions(units, unit, &die, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

static const struct hprobe_extent *find_function_in_unit(struct hprobe_units *units,
							 struct hprobe_unit *unit, u64 addr)
{
	if (!unit->functions.ready) {
		Dwarf_Die *root = hprobe_units__get_root(units, unit);

		if (root)
			add_functions(units, unit, root, 0);
		hprobe_extents__finish(&unit->functions);
	}
	return hprobe_extents__find_next(&unit->functions, addr, NULL);
}

bool hprobe_units__find_function_at(struct hprobe_units *units, u64 addr, Dwarf_Die *func)
{
	const struct hprobe_extent *unit = NULL, *found = NULL;

	/* Clang and Go write no .debug_aranges. */
	if (!units->code.ready) {
		for (size_t i = 0; i < units->nr; i++)
			(void)hprobe_extents__add(&units->code, &units->entries[i].die, i);
		hprobe_extents__finish(&units->code);
	}
	while (!found && (unit = hprobe_extents__find_next(&units->code, addr, unit)))
		found = find_function_in_unit(units, &units->entries[unit->owner], addr);
	return found && hprobe_units__get_die(units, found->owner, func);
}

bool hprobe_die__matches_path(Dwarf_Die *die, const char *path, const char *file)
{
	char full[PATH_MAX];
	Dwarf_Attribute attr;
	Dwarf_Die cu;

	if (hprobe_name__is_file(file, path))
		return true;
	if (!path || *path == '/' || !strchr(file, '/') || !dwarf_diecu(die, &cu, NULL, NULL))
		return false;
	scnprintf(full, sizeof(full), "%s/%s",
		  dwarf_formstring(dwarf_attr_integrate(&cu, DW_AT_comp_dir, &attr)) ?: "",
		  path + (strncmp(path, "./", 2) ? 0 : 2));
	return hprobe_name__is_file(file, full);
}

bool hprobe_die__is_in_file(Dwarf_Die *die, const char *file)
{
	Dwarf_Die cu;

	return (dwarf_diecu(die, &cu, NULL, NULL) &&
		hprobe_die__matches_path(die, dwarf_diename(&cu), file)) ||
	       hprobe_die__matches_path(die, hprobe_die__get_decl_file(die), file);
}

const char *hprobe_die__get_decl_file(Dwarf_Die *die)
{
	Dwarf_Die unit, skeleton;
	Dwarf_Attribute attr;
	Dwarf_Files *files;
	Dwarf_Word index;
	u8 unit_type;

	if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attr), &index) ||
	    dwarf_cu_info(attr.cu, NULL, &unit_type, &unit, NULL, NULL, NULL, NULL))
		return NULL;
	if (unit_type == DW_UT_split_compile &&
	    !dwarf_cu_info(attr.cu, NULL, NULL, NULL, &skeleton, NULL, NULL, NULL) && skeleton.addr)
		unit = skeleton;
	return dwarf_getsrcfiles(&unit, &files, NULL) ? NULL :
							dwarf_filesrc(files, index, NULL, NULL);
}

const char *hprobe_die__get_producer(Dwarf_Die *die)
{
	Dwarf_Attribute attr;
	Dwarf_Die cu;

	if (!dwarf_diecu(die, &cu, NULL, NULL))
		return "";
	return dwarf_formstring(dwarf_attr(&cu, DW_AT_producer, &attr)) ?: "";
}

u64 hprobe_die__get_number(Dwarf_Die *die, int attribute, u64 default_value)
{
	Dwarf_Attribute attr;
	Dwarf_Word value;

	if (dwarf_formudata(dwarf_attr_integrate(die, attribute, &attr), &value))
		return default_value;
	return value;
}
