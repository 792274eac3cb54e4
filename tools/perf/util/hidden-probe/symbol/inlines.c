// SPDX-License-Identifier: GPL-2.0
/*
 * Parsing all of DWARF takes seconds in a large program, and most functions
 * are inlined nowhere. So a name is traced through the raw bytes first: from
 * the string table to the units that mention it, and from their entries for it
 * to the units that refer to those. A false match only costs time. The units that
 * the search finds are parsed, once, into an index. When searches have cost as
 * much as parsing it all would, the rest is parsed too.
 */
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include "cursor.h"
#include "binary-internal.h"
#include "name.h"
#include "units.h"

#define CLOSURE_WORD "closure"

/* So many bytes are searched in the time that one is parsed: for one number, and for many. */
constexpr int SEARCH_SPEEDUP = 32;
constexpr int MANY_SEARCH_SPEEDUP = 4;

struct hprobe_inlines {
	struct hprobe_units *units;
	struct hprobe_bytes info;
	bool cross_units; /* an entry may have its origin in another unit */
	bool complete;	  /* no instance is missing from the index */
	s64 budget;	  /* for reference searches, in bytes parsed */
	unsigned int nr_split_searches;
	struct hprobe_instance_ids instances;
	struct hprobe_offsets by_word; /* a word index of @instances */
	size_t nr_sorted;
};

struct walk {
	struct hprobe_inlines *inlines;
	struct hprobe_units *units;
	struct hprobe_unit *unit;
	const char *word;
	struct hprobe_offsets origins;
	u64 released;
};

void hprobe_inlines__delete(struct hprobe_inlines *inlines)
{
	if (!inlines)
		return;
	hprobe_units__delete(inlines->units);
	free(inlines->instances.entries);
	free(inlines->by_word.entries);
	free(inlines);
}

static bool has_pair(struct hprobe_bytes abbrevs, u8 first, u8 second)
{
	return !abbrevs.size || memmem(abbrevs.data, abbrevs.size, (u8[]){ first, second }, 2);
}

static struct hprobe_inlines *create_inlines(struct hprobe_binary *binary, Dwarf *dwarf)
{
	struct hprobe_units *units = hprobe_units__new(binary, dwarf);
	struct hprobe_inlines *inlines = units ? zalloc(sizeof(*inlines)) : NULL;
	struct hprobe_bytes abbrevs;

	if (!inlines) {
		hprobe_units__delete(units);
		return NULL;
	}
	abbrevs = hprobe_image__get_contents(&units->image, ".debug_abbrev");
	inlines->units = units;
	inlines->info = hprobe_image__get_contents(&units->image, ".debug_info");
	inlines->complete = !has_pair(abbrevs, DW_TAG_inlined_subroutine, DW_CHILDREN_yes) &&
			    !has_pair(abbrevs, DW_TAG_inlined_subroutine, DW_CHILDREN_no);
	inlines->cross_units = has_pair(abbrevs, DW_AT_abstract_origin, DW_FORM_ref_addr) ||
			       has_pair(abbrevs, DW_AT_specification, DW_FORM_ref_addr);
	hprobe_image__release(&units->image, abbrevs.data, abbrevs.size);
	/* The raw search covers neither the shared file of dwz nor .zdebug sections. */
	if (!dwarf_getalt(units->dwarf))
		inlines->budget = inlines->info.size;
	return inlines;
}

/* rustc names these "{closure#0}" or "{async_fn#0}", and their symbols "{{closure}}". */
static bool is_rust_closure(const char *name)
{
	return name[0] == '{' && strchr(name, '#') && !strstarts(name, "{impl#");
}

static const char *get_indexed_name(Dwarf_Die *die)
{
	const char *name = dwarf_diename(die) ?: "";

	return is_rust_closure(name) ? CLOSURE_WORD : name;
}

static int index_instance(struct walk *walk, Dwarf_Die *die, struct hprobe_instance_id id)
{
	struct hprobe_inlines *inlines = walk->inlines;
	const char *name = get_indexed_name(die);

	if (hprobe_word_index__add(&inlines->by_word, name, strlen(name), inlines->instances.nr))
		return -ENOMEM;
	return hprobe_array__add(&inlines->instances, id);
}

static int add_origin(struct walk *walk, Dwarf_Die *die)
{
	char word[HPROBE_WORD_SIZE];

	if (!walk->inlines->cross_units && dwarf_hasattr(die, DW_AT_low_pc))
		return 0;
	if (!strstr(dwarf_diename(die) ?: "", walk->word))
		return 0;
	hprobe_name__get_word(get_indexed_name(die), strlen(get_indexed_name(die)), word);
	if (strcmp(word, walk->word) ||
	    (!walk->inlines->cross_units && dwarf_hasattr(die, DW_AT_declaration)))
		return 0;
	return hprobe_array__add(&walk->origins, dwarf_dieoffset(die));
}

/* With a word, list what instances of that name may refer to. Without, index all instances. */
static int walk_children(struct walk *walk, Dwarf_Die *parent, struct hprobe_instance_id parent_id,
			 int depth)
{
	struct hprobe_inlines *inlines = walk->inlines;
	int ret = 0, status;
	Dwarf_Die die;

	status = depth < HPROBE_MAX_DIE_NESTING ? dwarf_child(parent, &die) : -1;
	for (; !ret && !status; status = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		bool is_instance = !walk->word && tag == DW_TAG_inlined_subroutine;
		struct hprobe_instance_id id = parent_id;

		id.die_id = hprobe_units__get_die_id(walk->units, walk->unit, &die);
		if (tag == DW_TAG_subprogram) {
			id = (struct hprobe_instance_id){ .function_id = id.die_id };
			ret = walk->word ? add_origin(walk, &die) : 0;
		} else if (is_instance) {
			if (!hprobe_die__get_number(&die, DW_AT_call_column, 0)) {
				id.lacks_call_column = true;
				id.lacks_call_line |=
					!hprobe_die__get_number(&die, DW_AT_call_line, 0);
			}
			ret = index_instance(walk, &die, id);
		}
		if (!ret && (is_instance || hprobe_tag__may_hold_function(tag)))
			ret = walk_children(walk, &die, id, depth + 1);
		if (!depth && !walk->unit->is_skeleton)
			hprobe_image__release_behind(&inlines->units->image, inlines->info,
						     dwarf_dieoffset(&die), &walk->released);
	}
	if (status < 0)
		hprobe_dwarf__report_corrupt(walk->units->binary,
					     walk->unit->split ? walk->unit->split->path : NULL);
	return ret;
}

static int walk_unit(struct walk *walk, Dwarf_Die *root)
{
	return walk_children(walk, root, (struct hprobe_instance_id){}, 0);
}

static bool has_instances(struct hprobe_unit *unit)
{
	Dwarf_Abbrev *abbrev;
	size_t len;

	for (Dwarf_Off at = 0; (abbrev = dwarf_getabbrev(&unit->die, at, &len)); at += len) {
		if (abbrev == DWARF_END_ABBREV)
			return false;
		if (dwarf_getabbrevtag(abbrev) == DW_TAG_inlined_subroutine)
			break;
	}
	return true;
}

static int index_unit(struct hprobe_inlines *inlines, struct hprobe_unit *unit)
{
	struct walk walk = { .inlines = inlines, .units = inlines->units, .unit = unit };

	if (unit->indexed || unit->is_skeleton)
		return 0;
	unit->indexed = true;
	if (!has_instances(unit))
		return 0;
	return walk_unit(&walk, &unit->die);
}

static bool may_mention(Dwarf_Die *root, const char *word)
{
	static const char *const sections[] = { ".debug_str.dwo", ".debug_info.dwo" };
	struct hprobe_image image = { .elf = dwarf_getelf(dwarf_cu_getdwarf(root->cu)) };

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		struct hprobe_bytes bytes = hprobe_image__get_contents(&image, sections[i]);

		if (!bytes.size || memmem(bytes.data, bytes.size, word, strlen(word)))
			return true;
	}
	return false;
}

/* A split unit has its own strings, and no reference to another unit. */
static int index_split_units(struct hprobe_inlines *inlines, const char *word)
{
	struct hprobe_units *units = hprobe_binary__get_units(inlines->units->binary);
	struct walk walk = { .inlines = inlines, .units = units };
	bool indexes_all = ++inlines->nr_split_searches == SEARCH_SPEEDUP;

	if (!units || inlines->nr_split_searches > SEARCH_SPEEDUP)
		return 0;
	hprobe_array__for_each(units, unit) {
		Dwarf_Die *root = unit->is_skeleton ? hprobe_units__get_root(units, unit) : NULL;

		if (!root || unit->indexed || !(indexes_all || may_mention(root, word)))
			continue;
		unit->indexed = true;
		walk.unit = unit;
		if (walk_unit(&walk, root))
			return -ENOMEM;
	}
	return 0;
}

/* Clang's entries name a slot in their unit's part of a table of string offsets. */
static int find_units_by_slot(struct hprobe_units *units, struct hprobe_offsets *strings,
			      struct hprobe_offsets *offsets)
{
	struct hprobe_bytes table = hprobe_image__get_contents(&units->image, ".debug_str_offsets");
	const u64 header = 2 * sizeof(u32);
	struct hprobe_offsets slots = {};
	int ret = hprobe_search__find_numbers(&units->image, table, strings, &slots);

	hprobe_offsets__sort(&slots);
	for (size_t i = 0; !ret && slots.nr && i < units->nr; i++) {
		u64 base = units->entries[i].string_slots;
		u64 size = hprobe_bytes__read_number(table, base - header, sizeof(u32));

		if (base &&
		    hprobe_offsets__has_any_in(&slots, base, size ? base + size : table.size))
			ret = hprobe_array__add(offsets, units->entries[i].start);
	}
	free(slots.entries);
	return ret;
}

static int find_strings(struct hprobe_units *units, const char *word,
			struct hprobe_offsets *strings)
{
	struct hprobe_bytes table = hprobe_image__get_contents(&units->image, ".debug_str");
	struct hprobe_offsets hits = {};
	size_t len = strlen(word);
	int ret = hprobe_search__find_bytes(&units->image, table, word, len, &hits);

	for (size_t i = 0; !ret && i < hits.nr; i++) {
		u64 at = hits.entries[i];

		if (hprobe_name__is_letter(hprobe_bytes__read_number(table, at + len, 1)))
			continue;
		ret = hprobe_array__add(strings, at);
		if (!ret && at && table.data[at - 1] == '~')
			ret = hprobe_array__add(strings, at - 1);
	}
	free(hits.entries);
	return ret;
}

static int find_references(struct hprobe_inlines *inlines, struct hprobe_offsets *targets,
			   struct hprobe_offsets *offsets)
{
	size_t size = inlines->info.size;

	inlines->budget -=
		min(size / SEARCH_SPEEDUP * (targets->nr + 1), size / MANY_SEARCH_SPEEDUP);
	if (inlines->budget < 0)
		return 0;
	return hprobe_search__find_numbers(&inlines->units->image, inlines->info, targets, offsets);
}

/* The offsets in .debug_info that may mention @word, as a reference or spelt out. */
static int find_mentions(struct hprobe_inlines *inlines, const char *word, bool is_go,
			 struct hprobe_offsets *offsets)
{
	struct hprobe_units *units = inlines->units;
	struct hprobe_offsets strings = {};
	size_t len = strlen(word);
	int ret = find_strings(units, word, &strings);

	ret = ret ?: find_references(inlines, &strings, offsets);
	ret = ret ?: find_units_by_slot(units, &strings, offsets);
	/* GCC spells out a name that is no longer than a reference, and Go every name. */
	if (!ret && (is_go || len < sizeof(u32) || !strings.nr))
		ret = hprobe_search__find_bytes(&units->image, inlines->info, word, len, offsets);
	free(strings.entries);
	return ret;
}

/* Gather the origins in the units that hold @offsets, and index the units that need it. */
static int visit_units(struct walk *walk, struct hprobe_offsets *offsets, bool referring)
{
	struct hprobe_inlines *inlines = walk->inlines;

	hprobe_offsets__sort(offsets);
	hprobe_array__for_each(inlines->units, unit) {
		size_t known = walk->origins.nr;

		if (unit->is_skeleton ||
		    !hprobe_offsets__has_any_in(offsets, unit->start, unit->end))
			continue;
		if (!inlines->cross_units && (unit->indexed || !has_instances(unit)))
			continue;
		inlines->budget -= unit->end - unit->start;
		if (inlines->budget < 0)
			break;
		walk->unit = unit;
		if (walk_unit(walk, &unit->die))
			return -ENOMEM;
		if ((referring || walk->origins.nr > known) && index_unit(inlines, unit))
			return -ENOMEM;
	}
	offsets->nr = 0;
	return 0;
}

static int trace_references(struct hprobe_inlines *inlines, const char *word, bool is_go)
{
	struct walk walk = { .inlines = inlines, .units = inlines->units, .word = word };
	struct hprobe_offsets offsets = {};
	int ret = find_mentions(inlines, word, is_go, &offsets);

	ret = ret ?: visit_units(&walk, &offsets, false);
	/* An instance refers to a definition, and that may refer to a declaration. */
	for (size_t traced = 0; !ret && inlines->cross_units && walk.origins.nr > traced;) {
		ret = find_references(inlines, &walk.origins, &offsets);
		traced = walk.origins.nr;
		ret = ret ?: visit_units(&walk, &offsets, true);
		hprobe_offsets__sort(&walk.origins);
	}
	free(walk.origins.entries);
	free(offsets.entries);
	return ret;
}

static int update_index(struct hprobe_inlines *inlines, const char *word, bool is_go)
{
	int ret;

	/* The names of Rust's closures and async bodies do not have their word. */
	if (!strcmp(word, CLOSURE_WORD))
		inlines->budget = 0;
	ret = inlines->budget > 0 ? trace_references(inlines, word, is_go) : 0;
	inlines->complete = inlines->budget <= 0;
	for (size_t i = 0; !ret && inlines->complete && i < inlines->units->nr; i++)
		ret = index_unit(inlines, &inlines->units->entries[i]);
	return ret;
}

int hprobe_inlines__search(struct hprobe_binary *binary, const char *word,
			   struct hprobe_instance_ids *found)
{
	Dwarf *dwarf = hprobe_dwarf__get_entries(binary);
	struct hprobe_offsets keys;
	struct hprobe_inlines *inlines;

	if (!dwarf || !*word)
		return 0;
	if (!binary->inlines)
		binary->inlines = create_inlines(binary, dwarf);
	inlines = binary->inlines;
	if (!inlines || (!inlines->complete && update_index(inlines, word, binary->is_go)) ||
	    (inlines->units->split && index_split_units(inlines, word)))
		return -ENOMEM;
	if (inlines->nr_sorted != inlines->by_word.nr)
		hprobe_offsets__sort(&inlines->by_word);
	inlines->nr_sorted = inlines->by_word.nr;

	keys = hprobe_word_index__find(&inlines->by_word, word);
	hprobe_array__for_each(&keys, key) {
		if (hprobe_array__add(found, inlines->instances.entries[(u32)*key]))
			return -ENOMEM;
	}
	return 0;
}
