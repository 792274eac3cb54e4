// SPDX-License-Identifier: GPL-2.0
/*
 * Of the symbols with one name, picks those at which a call begins, so that a
 * call counts once whichever copy of the function it goes to.
 */
#include <inttypes.h>
#include <string.h>
#include "query.h"

static const char *describe_symbol_kind(const struct hprobe_name *name)
{
	if (name->suffix >= HPROBE_SUFFIX_PART)
		return "split part";
	if (name->is_thunk)
		return "thunk";
	return name->suffix ? "clone" : "symbol";
}

static bool is_inside_function(const struct hprobe_candidate *candidate)
{
	const struct hprobe_symbol *symbol = &candidate->symbol;
	struct hprobe_function func;

	if (candidate->name.suffix == HPROBE_SUFFIX_COLD)
		return true;
	return symbol->kind == HPROBE_SYMBOL_LABEL &&
	       !hprobe_binary__find_function_at(candidate->binary, symbol->addr, &func) &&
	       func.addr != symbol->addr;
}

static int add_symbol(const struct hprobe_candidate *candidate, struct hprobe_match *match)
{
	const struct hprobe_symbol *symbol = &candidate->symbol;
	struct hprobe_location location = {
		.kind = is_inside_function(candidate) ? HPROBE_LOCATION_INSIDE :
							HPROBE_LOCATION_ENTRY,
		.binary = candidate->binary,
		.addr = symbol->addr,
		.func_addr = symbol->addr,
		.func_size = symbol->size,
		.symbol = symbol->name,
		.reason = describe_symbol_kind(&candidate->name),
		.changed_abi = candidate->name.suffix >= HPROBE_SUFFIX_CLONE,
	};

	if (!symbol->size)
		return hprobe_match__add_located(match, location);
	return hprobe_match__add_location(match, &location);
}

static bool has_head(const struct hprobe_candidate_group *group,
		     const struct hprobe_candidate *part)
{
	hprobe_array__for_each(group, other) {
		if (hprobe_candidate__is_entry(other) && other->binary == part->binary &&
		    !strcmp(other->name.source, part->name.source) &&
		    (!other->symbol.file || !part->symbol.file ||
		     !strcmp(other->symbol.file, part->symbol.file)))
			return true;
	}
	return false;
}

/* A function is split so that its head can be inlined, and only DWARF tells where it was. */
static int add_part(struct hprobe_query *query, const struct hprobe_candidate_group *group,
		    const struct hprobe_candidate *part, struct hprobe_match *match)
{
	bool returns = hprobe_spec__is_return(query->spec);
	const char *name = part->symbol.name;

	if (!returns && !query->names_only && hprobe_dwarf__get_image(part->binary) &&
	    match->nr_locations)
		return 0;
	if (!has_head(group, part)) {
		if (add_symbol(part, match))
			return -ENOMEM;
		return hprobe_match__mark_inexact(
			match, "Only calls that get as far as %s are counted.", name);
	}
	if (returns)
		return 0;
	return hprobe_match__mark_inexact(
		match, "Calls that go straight to %s are not counted without DWARF.", name);
}

static bool is_repeat(const struct hprobe_candidate_group *group,
		      const struct hprobe_candidate *candidate)
{
	return candidate > group->entries && candidate[-1].binary == candidate->binary &&
	       candidate[-1].symbol.addr == candidate->symbol.addr &&
	       hprobe_candidate__is_entry(candidate - 1);
}

static int add_entry(struct hprobe_query *query, const struct hprobe_candidate_group *group,
		     const struct hprobe_candidate *candidate, struct hprobe_match *match)
{
	enum hprobe_delegation delegation =
		hprobe_candidate_group__get_delegation(group, candidate);
	int ret;

	if (delegation == HPROBE_DELEGATES_ALWAYS ||
	    (delegation == HPROBE_DELEGATES_SOMETIMES &&
	     hprobe_candidate__is_unused_version(candidate, query->locator)))
		return 0;
	ret = add_symbol(candidate, match);
	if (ret || query->names_only)
		return ret;
	if (delegation == HPROBE_DELEGATES_SOMETIMES)
		ret = hprobe_match__mark_inexact(
			match,
			"Its copy at %#" PRIx64
			" calls another copy on some paths, so one call can count twice.",
			candidate->symbol.addr);
	return ret ?: hprobe_folding__mark(query, group, candidate, match);
}

int hprobe_query__add_copies(struct hprobe_query *query, const struct hprobe_candidate_group *group,
			     struct hprobe_match *match)
{
	int ret = 0;

	hprobe_array__for_each(group, candidate) {
		if (!hprobe_candidate__is_entry(candidate) || is_repeat(group, candidate))
			continue;
		if (candidate->symbol.kind == HPROBE_SYMBOL_IFUNC)
			ret = hprobe_query__add_ifunc(query, candidate, match);
		else
			ret = add_entry(query, group, candidate, match);
		if (ret)
			return ret;
	}
	if (query->spec->where == HPROBE_WHERE_NAME && !(query->names_only && group->nr)) {
		ret = hprobe_query__add_inlined(query, group, match);
		ret = ret ?: hprobe_query__add_go_inlined(query, group->name, match);
		hprobe_candidate_group__drop_nested_locations(group, match);
	}
	hprobe_array__for_each(group, candidate) {
		if (!ret && !hprobe_candidate__is_entry(candidate) &&
		    candidate->name.suffix == HPROBE_SUFFIX_PART)
			ret = add_part(query, group, candidate, match);
	}
	return ret;
}
