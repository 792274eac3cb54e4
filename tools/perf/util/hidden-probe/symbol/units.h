/* SPDX-License-Identifier: GPL-2.0 */
/* The units of DWARF, each parsed only as far as needed, and the functions that they describe. */
#ifndef __PERF_HIDDEN_PROBE_SYMBOL_UNITS_H
#define __PERF_HIDDEN_PROBE_SYMBOL_UNITS_H

#include <elfutils/libdw.h>
#include "util/dwarf-aux.h"
#include "search.h"

struct hprobe_binary;
struct hprobe_split_unit;
struct hprobe_inlines;
struct hprobe_symbol;

struct hprobe_extent {
	u64 start, end;
	u64 max_end; /* the maximum @end of this and all earlier extents */
	u64 owner;
};

/* An index from addresses to the DIEs whose code contains them. */
struct hprobe_extents {
	HPROBE_ARRAY_OF(struct hprobe_extent);
	bool ready;
};

constexpr int HPROBE_MAX_DIE_NESTING = 512;

struct hprobe_unit {
	Dwarf_Die die;
	u64 start, end;			 /* in .debug_info */
	u64 string_slots;		 /* where its part of .debug_str_offsets starts, or 0 */
	bool indexed;			 /* its inline instances are indexed */
	struct hprobe_extents functions; /* by DIE ID; made on first use */
	bool is_skeleton;		 /* its entries are in a split unit */
	bool tried_split;
	struct hprobe_split_unit *split;
};

struct hprobe_units {
	HPROBE_ARRAY_OF(struct hprobe_unit);
	struct hprobe_binary *binary; /* or NULL */
	Dwarf *dwarf;
	struct hprobe_extents code; /* by index; made on first use */
	bool split;		    /* the entries of some unit are in a .dwo file */
	struct hprobe_image image;  /* libdw's, with decompressed sections; borrowed */
};

/*
 * A corrupt unit header ends the list. It is reported as a defect of @binary, unless that is
 * NULL.
 */
struct hprobe_units *hprobe_units__new(struct hprobe_binary *binary, Dwarf *dwarf);
void hprobe_units__delete(struct hprobe_units *units);

/* Returns the units, which @binary owns, or NULL if it has no DWARF. */
struct hprobe_units *hprobe_binary__get_units(struct hprobe_binary *binary);

/*
 * Returns the root DIE of @unit, or NULL. For a skeleton it is that of the split unit, which
 * can be loaded only if @units is the result of hprobe_binary__get_units().
 */
Dwarf_Die *hprobe_units__get_root(struct hprobe_units *units, struct hprobe_unit *unit);

/* A DIE ID is the offset in .debug_info. In a split unit it also has the unit's index. */
u64 hprobe_units__get_die_id(const struct hprobe_units *units, const struct hprobe_unit *unit,
			     Dwarf_Die *die);
bool hprobe_units__get_die(struct hprobe_units *units, u64 die_id, Dwarf_Die *die);

/* Set *@func to the function whose code contains @addr. */
bool hprobe_units__find_function_at(struct hprobe_units *units, u64 addr, Dwarf_Die *func);

/* Returns true if the function of @die is defined in @file, or compiled as part of it. */
bool hprobe_die__is_in_file(Dwarf_Die *die, const char *file);

/* Returns true if @path, which may be relative to the unit directory of @die, matches @file. */
bool hprobe_die__matches_path(Dwarf_Die *die, const char *path, const char *file);

/* Like dwarf_decl_file(), which fails an assertion in a split unit. */
const char *hprobe_die__get_decl_file(Dwarf_Die *die);

/* Returns the DW_AT_producer of the unit of @die, or "". */
const char *hprobe_die__get_producer(Dwarf_Die *die);

/* Returns the value of the constant @attribute of @die, or @default_value if it has none. */
u64 hprobe_die__get_number(Dwarf_Die *die, int attribute, u64 default_value);

/* Returns true if a subprogram can be a descendant of a DIE with @tag. */
static inline bool hprobe_tag__may_hold_function(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_enumeration_type || tag == DW_TAG_subprogram ||
	       tag == DW_TAG_lexical_block;
}

/* die-name.c: the source name of a function that DWARF describes. */

/* Returns the DIE at the end of the DW_AT_abstract_origin and DW_AT_specification chain of @die. */
Dwarf_Die hprobe_die__get_declaration(Dwarf_Die die);

/*
 * Returns the name of the subprogram or inline instance @die, in the format of
 * hprobe_name.source. The caller frees it.
 */
char *hprobe_die__get_source_name(Dwarf_Die *die);

/* Replace *@die with the DIE that its @attribute refers to. Returns false if there is none. */
bool hprobe_die__follow_reference(Dwarf_Die *die, int attribute);

/*
 * split-unit.c: the entries of a unit that -gsplit-dwarf has moved to a .dwo file or a .dwp
 * package.
 */

struct hprobe_split_unit {
	Dwarf_Die root;
	char *path; /* of the .dwo or .dwp file */
	/* The substitute for the unit's skeleton. libdw links @root to it. */
	void *skeleton_file;
	Elf *skeleton_elf;
	Dwarf *skeleton_dwarf;
};

/* Load the unit of the skeleton @die. On failure, reports a defect and returns NULL. */
struct hprobe_split_unit *hprobe_split_unit__new(struct hprobe_binary *binary, Dwarf_Die *die);
void hprobe_split_unit__delete(struct hprobe_split_unit *unit);

/* inlines.c: the inline instances of functions, from DWARF. */

/* The DIE IDs of an inline instance and of the subprogram that contains it. */
struct hprobe_instance_id {
	u64 die_id, function_id;
	/* Its call, or that of an instance around it, has no line, or no column. */
	bool lacks_call_line, lacks_call_column;
};

struct hprobe_instance_ids {
	HPROBE_ARRAY_OF(struct hprobe_instance_id);
};

void hprobe_inlines__delete(struct hprobe_inlines *inlines);

/* Append at least each instance whose name has @word, see hprobe_name__get_word(). */
[[nodiscard]] int hprobe_inlines__search(struct hprobe_binary *binary, const char *word,
					 struct hprobe_instance_ids *found);

/*
 * definitions.c: finds the function definitions in DWARF that have no code of their own. An alias
 * has no definition, while a function that was folded into another keeps a definition without
 * code.
 */

/* The definitions of one unit, or of all. */
struct hprobe_definition_index {
	HPROBE_ARRAY_OF(Dwarf_Die);
	struct hprobe_offsets by_word; /* a word index of @entries */
	bool is_ready;
};

/* It must be zero-initialized, except for @binary. The other members are created on first use. */
struct hprobe_definitions {
	struct hprobe_binary *binary;
	struct hprobe_units *units;
	struct hprobe_definition_index *by_unit; /* parallel to @units */
	struct hprobe_definition_index all;
};

void hprobe_definitions__exit(struct hprobe_definitions *definitions);

/* Set *@function to the DIE whose code contains @addr. Returns false if there is none. */
bool hprobe_definitions__find_owner(struct hprobe_definitions *definitions, u64 addr,
				    Dwarf_Die *function);

/*
 * Returns 1 if @symbol, whose source name is @source, has a definition that is not
 * @owner and has no other code, 0 if not, or -ENOMEM. It searches the unit of
 * @owner, or every unit with @all_units.
 */
[[nodiscard]] int hprobe_definitions__has_folded(struct hprobe_definitions *definitions,
						 Dwarf_Die *owner,
						 const struct hprobe_symbol *symbol,
						 const char *source, bool all_units);

/* extents.c */

/* Add the address ranges of @die, with the identifier @owner. */
[[nodiscard]] int hprobe_extents__add(struct hprobe_extents *extents, Dwarf_Die *die, u64 owner);
void hprobe_extents__finish(struct hprobe_extents *extents);

/*
 * Iterate over the extents that contain @addr, in descending order of their start. @last is
 * the previous result, or NULL for the first call.
 */
const struct hprobe_extent *hprobe_extents__find_next(const struct hprobe_extents *extents,
						      u64 addr, const struct hprobe_extent *last);

#endif /* __PERF_HIDDEN_PROBE_SYMBOL_UNITS_H */
