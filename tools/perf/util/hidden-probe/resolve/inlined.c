// SPDX-License-Identifier: GPL-2.0
/*
 * Adds the inline instances of a function, under any of its names, to its match.
 */
#include <stdio.h>
#include <string.h>
#include <linux/string.h>
#include "util/strlist.h"
#include "inline-flow.h"
#include "query.h"
#include "util/hidden-probe/symbol/units.h"

/* Bounds the analysis of one event to a few seconds. */
constexpr s64 MAX_NODE_VISITS = 400'000'000;

struct search {
	struct hprobe_query *query;
	const struct hprobe_candidate_group *group;
	struct hprobe_binary *binary;
	struct hprobe_match *match;
	struct strlist *names;
	struct {
		HPROBE_ARRAY_OF(struct hprobe_instance);
	} instances; /* in @binary */
	size_t nr_instances;
	s64 budget;
	/* Consecutive instances often have one origin, whose name is costly to compute. */
	const void *last_origin;
	bool last_origin_matches;
};

static bool is_instance_of(Dwarf_Die *instance, const char *expected_name)
{
	char *name = hprobe_die__get_source_name(instance);
	bool fits = name && hprobe_name__matches(expected_name, name);

	free(name);
	return fits;
}

/* Whether @instance has the declaration of a function in the group, whatever its name. */
static bool has_candidate_origin(const struct search *search, Dwarf_Die *instance)
{
	Dwarf_Die function;

	if (die_get_linkage_name(instance))
		return false;
	hprobe_array__for_each(search->group, candidate) {
		if (candidate->binary == search->binary &&
		    strstarts(candidate->symbol.name, "_Z") &&
		    hprobe_units__find_function_at(search->binary->units, candidate->symbol.addr,
						   &function) &&
		    hprobe_die__get_declaration(function).addr ==
			    hprobe_die__get_declaration(*instance).addr)
			return true;
	}
	return false;
}

static bool has_event_name(struct search *search, Dwarf_Die *instance)
{
	Dwarf_Die origin = *instance;
	struct str_node *name;

	hprobe_die__follow_reference(&origin, DW_AT_abstract_origin);
	if (origin.addr == search->last_origin)
		return search->last_origin_matches;
	search->last_origin = origin.addr;
	search->last_origin_matches = true;
	strlist__for_each_entry(name, search->names) {
		if (is_instance_of(instance, name->s))
			return true;
	}
	search->last_origin_matches = has_candidate_origin(search, instance);
	return search->last_origin_matches;
}

/* GCC may inline a split part back. Its call position is that of the declaration. */
static bool is_rejoined_part(Dwarf_Die *instance)
{
	u64 column = hprobe_die__get_number(instance, DW_AT_call_column, 0);
	u64 line = hprobe_die__get_number(instance, DW_AT_call_line, 0);

	return line && line == hprobe_die__get_number(instance, DW_AT_decl_line, 0) && column &&
	       column == hprobe_die__get_number(instance, DW_AT_decl_column, 0);
}

/* One form of a constructor or destructor may have another inlined, in the same call. */
static bool is_in_other_form(const struct search *search, Dwarf_Die *instance, u64 addr)
{
	const char *symbol = die_get_linkage_name(instance);

	hprobe_array__for_each(search->group, form) {
		if (symbol && form->binary == search->binary &&
		    addr - form->symbol.addr < form->symbol.size &&
		    strchr(form->name.source, '(') && is_instance_of(instance, form->name.source) &&
		    strncmp(symbol, form->symbol.name, form->name.stem_len))
			return true;
	}
	return false;
}

static bool find_start(Dwarf_Die *die, Dwarf_Addr *start)
{
	Dwarf_Addr base, end;

	return !dwarf_entrypc(die, start) || dwarf_ranges(die, 0, &base, start, &end) > 0;
}

static int add_instance(struct search *search, const struct hprobe_instance_id *id)
{
	struct hprobe_instance instance = { .die_id = id->die_id, .function_id = id->function_id };
	struct hprobe_units *units = hprobe_binary__get_units(search->binary);
	const char *file = search->query->spec->file;
	struct hprobe_function func;
	Dwarf_Addr start;
	Dwarf_Die parent;

	/* A linker leaves the entries of code that it dropped, with addresses near zero. */
	if (!units || !hprobe_units__get_die(units, id->die_id, &instance.die) ||
	    !hprobe_units__get_die(units, id->function_id, &parent) ||
	    !find_start(&parent, &start) ||
	    hprobe_binary__find_function_at(search->binary, start, &func))
		return 0;
	instance.function_addr = start;
	instance.lacks_call_line = id->lacks_call_line;
	instance.lacks_call_column = id->lacks_call_column;
	instance.is_selected = has_event_name(search, &instance.die) &&
			       (!file || hprobe_die__is_in_file(&instance.die, file));
	instance.is_rejoined =
		instance.is_selected &&
		(is_rejoined_part(&instance.die) || is_in_other_form(search, &instance.die, start));
	return hprobe_array__add(&search->instances, instance);
}

static int compare_instances(const void *a, const void *b)
{
	const struct hprobe_instance *left = a, *right = b;

	return hprobe_compare_u64(left->function_addr, right->function_addr)	 ?:
		       hprobe_compare_u64(left->function_id, right->function_id) ?:
		       hprobe_compare_u64(left->die_id, right->die_id);
}

/* Fill search->instances, sorted by function. Aliases with one word find an instance twice. */
static int collect_instances(struct search *search)
{
	struct hprobe_instance_ids ids = {};
	char word[HPROBE_WORD_SIZE];
	struct str_node *name;
	size_t nr_unique = 0;
	int ret = 0;

	strlist__for_each_entry(name, search->names) {
		hprobe_name__get_word(name->s, strlen(name->s), word);
		ret = ret ?: hprobe_inlines__search(search->binary, word, &ids);
	}
	hprobe_array__for_each(&ids, id)
		ret = ret ?: add_instance(search, id);
	free(ids.entries);

	hprobe_array__sort(&search->instances, compare_instances);
	hprobe_array__for_each(&search->instances, instance) {
		if (!nr_unique ||
		    instance->die_id != search->instances.entries[nr_unique - 1].die_id)
			search->instances.entries[nr_unique++] = *instance;
	}
	search->instances.nr = nr_unique;
	return ret;
}

/* Add the address that DWARF gives for @instance, without an analysis of control flow. */
static int add_start(struct search *search, struct hprobe_instance *instance)
{
	struct hprobe_location location = {
		.kind = HPROBE_LOCATION_INLINED,
		.binary = search->binary,
		.reason = "inline instance",
		.die_offset = instance->die_id,
	};
	Dwarf_Addr start;

	if (!hprobe_instance__is_call(instance) || !find_start(&instance->die, &start) ||
	    !hprobe_binary__is_code(search->binary, start))
		return 0;
	location.addr = start;
	return hprobe_match__add_located(search->match, location);
}

/* Add the entries of @instances, which are all in one function. */
static int add_entries(struct search *search, struct hprobe_code_file *code,
		       struct hprobe_instance *instances, size_t nr)
{
	struct hprobe_inline_flow flow = { .match = search->match,
					   .binary = search->binary,
					   .budget = &search->budget };
	size_t nr_locations = search->match->nr_locations;
	int ret = search->budget > 0 ? 0 : -E2BIG;

	hprobe_code_file__trim(code);
	if (!hprobe_units__get_die(search->binary->units, instances->function_id, &flow.function))
		return 0;
	ret = ret ?: hprobe_inline_flow__init(&flow, code);
	for (size_t i = 0; !ret && i < nr; i++) {
		if (hprobe_instance__is_call(&instances[i]))
			hprobe_inline_flow__add_ranges(&flow, &instances[i]);
	}
	ret = ret ?: hprobe_inline_flow__add_marked(&flow, instances, nr);
	for (size_t i = 0; !ret && i < nr; i++) {
		if (hprobe_instance__is_call(&instances[i]) && !instances[i].has_markers)
			ret = hprobe_inline_flow__select(&flow, &instances[i]) ?:
				      hprobe_inline_flow__add_by_ranges(&flow);
	}
	ret = ret ?: hprobe_inline_flow__check_lost_instances(&flow);
	hprobe_inline_flow__exit(&flow);
	if (ret != -E2BIG && ret != -EILSEQ)
		return ret;

	search->match->nr_locations = nr_locations;
	ret = hprobe_match__mark_inexact(
		search->match,
		"%s has inline instances in code that %s, so their entries are approximate.",
		search->binary->path,
		ret == -E2BIG ? "is too large to analyze" : "does not decode");
	for (size_t i = 0; !ret && i < nr; i++)
		ret = add_start(search, &instances[i]);
	return ret;
}

/* Whether @symbol is a thunk of the function @target that has a copy of its code, but no DWARF. */
static bool is_undescribed_thunk(struct hprobe_binary *binary, const struct hprobe_symbol *symbol,
				 const struct hprobe_function *target)
{
	Dwarf_Die function;

	return strstarts(symbol->name, "_ZT") && hprobe_symbol__is_function(symbol) &&
	       strstr(symbol->name, target->name + strlen("_Z")) &&
	       !hprobe_code__leads_to(binary, symbol->addr, target->addr) &&
	       !hprobe_units__find_function_at(binary->units, symbol->addr, &function);
}

/* GCC inlines a virtual function into its thunks, along with the instances in it. */
static int check_thunks(struct search *search, const struct hprobe_instance *instance)
{
	struct hprobe_symbols symbols = {};
	struct hprobe_function target;
	char word[HPROBE_WORD_SIZE];
	Dwarf_Die function;
	const char *name;
	int ret;

	if (!hprobe_units__get_die(search->binary->units, instance->function_id, &function) ||
	    !dwarf_hasattr_integrate(&function, DW_AT_virtuality) ||
	    hprobe_binary__find_function_at(search->binary, instance->function_addr, &target) ||
	    !target.name || !strstarts(target.name, "_Z"))
		return 0;
	name = dwarf_diename(&function) ?: "";
	hprobe_name__get_word(name, strlen(name), word);
	ret = *word ? hprobe_symtab__search(search->binary, word, &symbols) : 0;
	hprobe_array__for_each(&symbols, symbol) {
		if (!ret && !search->match->inexact &&
		    is_undescribed_thunk(search->binary, symbol, &target))
			ret = hprobe_match__mark_inexact(
				search->match,
				"It is also inlined in the thunk %s, which has no DWARF.",
				symbol->name);
	}
	free(symbols.entries);
	return ret;
}

static int add_instances(struct search *search)
{
	struct hprobe_instance *instances = search->instances.entries;
	struct hprobe_code_file *code = NULL;
	u64 last_addr = 0;
	int ret = 0;

	for (size_t first = 0, end = 0; !ret && first < search->instances.nr; first = end) {
		size_t nr_calls = 0;

		while (end < search->instances.nr &&
		       instances[end].function_id == instances[first].function_id)
			nr_calls += hprobe_instance__is_call(&instances[end++]);
		/* Each unit describes a COMDAT function, at the address of the copy kept. */
		if (!nr_calls || instances[first].function_addr == last_addr)
			continue;
		last_addr = instances[first].function_addr;
		search->nr_instances += nr_calls;
		if (hprobe_spec__is_return(search->query->spec))
			continue;
		if (search->query->names_only) {
			for (size_t i = first; !ret && i < end; i++)
				ret = add_start(search, &instances[i]);
			continue;
		}
		code = code ?: hprobe_code_file__new(search->binary, 1);
		ret = code ? add_entries(search, code, &instances[first], end - first) : -ENOMEM;
		ret = ret ?: check_thunks(search, &instances[first]);
	}
	if (code)
		hprobe_code_file__delete(code);
	return ret;
}

/* DWARF knows a function by the name that it was defined with, and not by its aliases. */
static int add_aliases(struct strlist *names, const struct hprobe_candidate *candidate,
		       const char *event_name)
{
	struct hprobe_symbols aliases = {};
	int ret = hprobe_lookup__find_at(candidate->binary, candidate->symbol.addr, &aliases);

	for (size_t i = 0; !ret && i < aliases.nr; i++) {
		struct hprobe_name name;

		ret = hprobe_name__init(&name, aliases.entries[i].name, candidate->binary->is_go);
		if (ret)
			break;
		if (!hprobe_name__matches(event_name, name.source) &&
		    strlist__add(names, name.source) == -ENOMEM)
			ret = -ENOMEM;
		free(name.source);
	}
	free(aliases.entries);
	return ret;
}

static int search_binary(struct search *search)
{
	struct strlist *names = strlist__new(NULL, NULL);
	const char *event_name = search->group->name;
	int ret = names ? strlist__add(names, event_name) : -ENOMEM;

	hprobe_array__for_each(search->group, candidate) {
		if (!ret && candidate->binary == search->binary && !candidate->name.suffix &&
		    candidate->symbol.kind == HPROBE_SYMBOL_FUNCTION)
			ret = add_aliases(names, candidate, event_name);
	}
	search->names = names;
	search->instances.nr = 0;
	ret = ret ?: collect_instances(search);
	ret = ret ?: add_instances(search);
	strlist__delete(names);
	return ret;
}

int hprobe_query__add_inlined(struct hprobe_query *query,
			      const struct hprobe_candidate_group *group,
			      struct hprobe_match *match)
{
	struct search search = {
		.query = query, .group = group, .match = match, .budget = MAX_NODE_VISITS
	};
	int ret = 0;

	for (size_t i = 0; !ret && i < query->binaries.nr; i++) {
		search.binary = query->binaries.entries[i];
		if (hprobe_dwarf__get_entries(search.binary))
			ret = search_binary(&search);
		if (!ret && hprobe_dwarf__get_defect(search.binary))
			ret = hprobe_match__mark_inexact(match,
							 "%s, so inlined copies may be missed.",
							 hprobe_dwarf__get_defect(search.binary));
	}
	free(search.instances.entries);
	if (ret || !search.nr_instances || !hprobe_spec__is_return(query->spec))
		return ret;
	return hprobe_match__mark_inexact(
		match, "It is inlined in %zu place%s, where it has no return to count.",
		search.nr_instances, search.nr_instances == 1 ? "" : "s");
}
