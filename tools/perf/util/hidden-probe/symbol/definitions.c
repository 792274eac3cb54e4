// SPDX-License-Identifier: GPL-2.0
/* Indexes the function definitions of DWARF units by name, one unit at a time. */
#include <string.h>
#include "binary-internal.h"
#include "name.h"
#include "units.h"

constexpr int MAX_SCOPE_DEPTH = 64;
constexpr int MAX_ORIGIN_LINKS = 8;

static void free_index(struct hprobe_definition_index *index)
{
	free(index->entries);
	free(index->by_word.entries);
}

void hprobe_definitions__exit(struct hprobe_definitions *definitions)
{
	for (size_t i = 0; definitions->by_unit && i < definitions->units->nr; i++)
		free_index(&definitions->by_unit[i]);
	free(definitions->by_unit);
	free_index(&definitions->all);
	hprobe_units__delete(definitions->units);
}

bool hprobe_definitions__find_owner(struct hprobe_definitions *definitions, u64 addr,
				    Dwarf_Die *function)
{
	Dwarf *dwarf = hprobe_dwarf__get_entries(definitions->binary);

	if (dwarf && !definitions->units)
		definitions->units = hprobe_units__new(NULL, dwarf);
	return definitions->units &&
	       hprobe_units__find_function_at(definitions->units, addr, function);
}

static int index_definition(struct hprobe_definition_index *index, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);

	/* An artificial definition is an inline-only wrapper, as _FORTIFY_SOURCE adds them. */
	if (!name || dwarf_hasattr(die, DW_AT_declaration) ||
	    (dwarf_hasattr(die, DW_AT_artificial) && dwarf_hasattr(die, DW_AT_inline)))
		return 0;
	return hprobe_word_index__add(&index->by_word, name, strlen(name), index->nr) ?:
		       hprobe_array__add(index, *die);
}

static int index_scope(struct hprobe_definition_index *index, Dwarf_Die *scope, int depth)
{
	Dwarf_Die die;
	int ret = 0;

	if (depth == MAX_SCOPE_DEPTH || dwarf_child(scope, &die))
		return 0;
	do {
		if (dwarf_tag(&die) == DW_TAG_subprogram)
			ret = index_definition(index, &die);
		else if (dwarf_tag(&die) == DW_TAG_namespace)
			ret = index_scope(index, &die, depth + 1);
	} while (!ret && !dwarf_siblingof(&die, &die));
	return ret;
}

/* Returns the index of all units or of the unit of @owner, or NULL if memory runs out. */
static const struct hprobe_definition_index *get_index(struct hprobe_definitions *definitions,
						       Dwarf_Die *owner, bool all_units)
{
	struct hprobe_units *units = definitions->units;
	struct hprobe_definition_index *index = &definitions->all;
	size_t first = hprobe_array__partition(units, unit, unit->end <= dwarf_dieoffset(owner));
	size_t end = first + 1;

	if (all_units || first == units->nr) {
		first = 0;
		end = units->nr;
	} else {
		definitions->by_unit = definitions->by_unit ?: calloc(units->nr, sizeof(*index));
		if (!definitions->by_unit)
			return NULL;
		index = &definitions->by_unit[first];
	}
	if (index->is_ready)
		return index;
	for (size_t i = first; i < end; i++) {
		Dwarf_Die *unit = &units->entries[i].die;

		/* An assembler writes a definition for each symbol, aliases included. */
		if (dwarf_srclang(unit) != DW_LANG_Mips_Assembler && index_scope(index, unit, 0))
			return NULL;
	}
	hprobe_offsets__sort(&index->by_word);
	index->is_ready = true;
	return index;
}

static Dwarf_Die get_origin(Dwarf_Die die)
{
	for (int i = 0; i < MAX_ORIGIN_LINKS; i++) {
		if (!hprobe_die__follow_reference(&die, DW_AT_abstract_origin))
			break;
	}
	return die;
}

static const char *get_symbol_name(Dwarf_Die *die)
{
	return die_get_linkage_name(die) ?: dwarf_diename(die) ?: "";
}

/* A linker sets the address of a folded function to a tombstone, or to that of the kept one. */
static bool has_other_code(struct hprobe_binary *binary, Dwarf_Die *die, Dwarf_Die *owner)
{
	Dwarf_Addr base, start, end;

	return dwarf_ranges(die, 0, &base, &start, &end) > 0 && start &&
	       hprobe_binary__is_code(binary, start) && dwarf_haspc(owner, start) <= 0;
}

/* GCC gives no linkage name to a C++ function that is local to its unit. */
static bool is_definition_of(Dwarf_Die *die, const char *symbol, const char *source,
			     Dwarf_Die *owner)
{
	const char *name = get_symbol_name(die);

	if (!die_get_linkage_name(die) && symbol[0] == '_' && symbol[1] == 'Z')
		return get_origin(*die).cu == get_origin(*owner).cu &&
		       get_origin(*die).addr != get_origin(*owner).addr;
	return (!strcmp(name, symbol) || !strcmp(name, source)) &&
	       strcmp(name, get_symbol_name(owner));
}

int hprobe_definitions__has_folded(struct hprobe_definitions *definitions, Dwarf_Die *owner,
				   const struct hprobe_symbol *symbol, const char *source,
				   bool all_units)
{
	const struct hprobe_definition_index *index = get_index(definitions, owner, all_units);
	struct hprobe_offsets keys;
	char word[HPROBE_WORD_SIZE];

	if (!index)
		return -ENOMEM;
	hprobe_name__get_word(source, strlen(source), word);
	keys = hprobe_word_index__find(&index->by_word, word);
	hprobe_array__for_each(&keys, key) {
		Dwarf_Die *die = &index->entries[(u32)*key];

		if ((symbol->local || dwarf_hasattr_integrate(die, DW_AT_external)) &&
		    is_definition_of(die, symbol->name, source, owner) &&
		    !has_other_code(definitions->binary, die, owner))
			return 1;
	}
	return 0;
}
