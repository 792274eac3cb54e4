// SPDX-License-Identifier: GPL-2.0
/*
 * The symbol of an IFUNC is a resolver, which selects an implementation at load time. Perf
 * never runs it. Every function that the resolver refers to is probed, since a process uses
 * only one. If one implementation falls back on another, a call would count twice, so only the
 * one that a running process has selected is probed.
 */
#include <unistd.h>
#include <linux/string.h>
#include "query.h"

constexpr int MAX_HELPER_DEPTH = 2;
constexpr int MAX_TABLE_SIZE = 64;

struct implementations {
	struct hprobe_binary *binary;
	struct hprobe_offsets addrs;
	bool uses_vdso;
};

static bool is_function_start(struct hprobe_binary *binary, u64 addr)
{
	struct hprobe_function func;

	return !hprobe_binary__find_function_at(binary, addr, &func) && func.addr == addr;
}

static int add_table(struct implementations *implementations, u64 table)
{
	struct hprobe_binary *binary = implementations->binary;

	for (int i = 0; i < MAX_TABLE_SIZE; i++) {
		u64 addr = hprobe_dynamic__get_pointer(
			binary, table + i * hprobe_binary__get_word_size(binary));

		if (!is_function_start(binary, addr))
			break;
		if (hprobe_array__add(&implementations->addrs, addr))
			return -ENOMEM;
	}
	return 0;
}

/*
 * Add the functions that @resolver refers to. If there are none, add those in its tables, or
 * those of its callees up to @depth levels down.
 */
static int collect_implementations(struct implementations *implementations, u64 resolver, int depth)
{
	struct hprobe_binary *binary = implementations->binary;
	struct hprobe_offsets operands = {}, helpers = {};
	int ret = hprobe_code__list_references(binary, resolver, /*exits=*/false, &operands);

	hprobe_array__for_each(&operands, addr) {
		struct hprobe_bytes bytes = hprobe_binary__get_bytes_from(binary, *addr);

		if (!ret && is_function_start(binary, *addr))
			ret = hprobe_array__add(&implementations->addrs, *addr);
		else if (bytes.size > strlen("__vdso_"))
			implementations->uses_vdso |=
				strstarts((const char *)bytes.data, "__vdso_");
	}
	if (!ret && !implementations->addrs.nr) {
		for (size_t i = 0; !ret && i < operands.nr; i++)
			ret = add_table(implementations, operands.entries[i]);
	}
	if (!ret && !implementations->addrs.nr && depth > 0)
		ret = hprobe_code__list_references(binary, resolver, /*exits=*/true, &helpers);
	for (size_t i = 0; !ret && i < helpers.nr; i++)
		ret = collect_implementations(implementations, helpers.entries[i], depth - 1);

	hprobe_offsets__sort(&implementations->addrs);
	free(operands.entries);
	free(helpers.entries);
	return ret;
}

static bool is_same_build(const struct hprobe_binary *a, const struct hprobe_binary *b)
{
	struct hprobe_bytes left = hprobe_image__get_build_id(&a->image);
	struct hprobe_bytes right = hprobe_image__get_build_id(&b->image);

	return a == b ||
	       (left.size && left.size == right.size && !memcmp(left.data, right.data, left.size));
}

static u64 read_selected(struct hprobe_query *query, const struct hprobe_process *process,
			 const struct hprobe_candidate *ifunc, u64 slot)
{
	struct hprobe_binary *binary = ifunc->binary, *mapped;
	u64 offset, bias, selected = 0;
	struct hprobe_error ignored;

	if (hprobe_binary__get_offset(binary, ifunc->symbol.addr, &offset))
		return 0;
	hprobe_array__for_each(process, mapping) {
		if (offset - mapping->offset >= mapping->end - mapping->start ||
		    hprobe_locator__open_mapping(query->locator, process, mapping, &mapped,
						 &ignored) ||
		    !is_same_build(binary, mapped))
			continue;
		bias = mapping->start + (offset - mapping->offset) - ifunc->symbol.addr;
		if (!hprobe_process__read(process, bias + slot, &selected,
					  hprobe_binary__get_word_size(binary)) &&
		    is_function_start(binary, selected - bias))
			return selected - bias;
	}
	return 0;
}

/*
 * Returns the implementation of @ifunc that a target has selected, or else that perf has
 * selected if it uses the same library. Returns 0 if it is unknown.
 */
static u64 find_selected(struct hprobe_query *query, const struct hprobe_candidate *ifunc)
{
	u64 slot = hprobe_dynamic__find_slot(ifunc->binary, ifunc->symbol.addr, /*ifunc=*/true);
	u64 selected = 0;
	struct hprobe_processes self = {};

	if (!slot)
		return 0;
	hprobe_array__for_each(&query->locator->targets, process)
		selected = selected ?: read_selected(query, process, ifunc, slot);
	if (!selected && !hprobe_processes__add(&self, getpid()) && self.nr)
		selected = read_selected(query, self.entries, ifunc, slot);
	hprobe_processes__exit(&self);
	return selected;
}

static int resolve_overlap(struct hprobe_query *query, const struct hprobe_candidate *ifunc,
			   struct implementations *implementations, struct hprobe_match *match)
{
	bool has_overlap = false;
	u64 selected;

	hprobe_array__for_each(&implementations->addrs, addr)
		has_overlap = has_overlap ||
			      hprobe_code__refers_to_any(ifunc->binary, *addr, /*exits=*/true,
							 &implementations->addrs);
	if (implementations->addrs.nr && !has_overlap)
		return 0;

	selected = find_selected(query, ifunc);
	if (selected) {
		implementations->addrs.nr = 0;
		return hprobe_array__add(&implementations->addrs, selected);
	}
	if (has_overlap)
		return hprobe_match__mark_inexact(
			match,
			"One implementation of this IFUNC can pass a call on to another, and then it counts twice; -p on a running process avoids that.");
	return hprobe_match__add_note(
		match,
		"It is an IFUNC whose resolver refers to no implementation. Name one of them, or use -p on a running process.");
}

static int mark_shared_implementations(const struct hprobe_candidate *ifunc,
				       const struct implementations *implementations,
				       struct hprobe_match *match)
{
	const struct hprobe_symbols *ifuncs = hprobe_symtab__get_ifuncs(ifunc->binary);

	if (!ifuncs)
		return -ENOMEM;
	hprobe_array__for_each(ifuncs, other) {
		int len = strcspn(other->name, "@");

		if (other->addr == ifunc->symbol.addr ||
		    !hprobe_code__refers_to_any(ifunc->binary, other->addr, /*exits=*/false,
						&implementations->addrs) ||
		    (other->local != ifunc->symbol.local && other->local) ||
		    (!strncmp(other->name, ifunc->name.source, len) && !ifunc->name.source[len]))
			continue;
		if (hprobe_match__mark_inexact(match,
					       "Shares its code with %.*s, whose calls count too.",
					       len, other->name))
			return -ENOMEM;
	}
	return 0;
}

/*
 * In newer glibc, these resolvers get an address from the dynamic linker and refer to no
 * function.
 */
static bool is_served_by_vdso(const struct hprobe_candidate *ifunc)
{
	const char *name = ifunc->name.source + strspn(ifunc->name.source, "_");

	return !strcmp(name, "time") || !strcmp(name, "gettimeofday");
}

int hprobe_query__add_ifunc(struct hprobe_query *query, const struct hprobe_candidate *ifunc,
			    struct hprobe_match *match)
{
	struct hprobe_location location = { .binary = ifunc->binary,
					    .reason = "IFUNC implementation" };
	struct implementations implementations = { .binary = ifunc->binary,
						   .uses_vdso = is_served_by_vdso(ifunc) };
	int ret = collect_implementations(&implementations, ifunc->symbol.addr, MAX_HELPER_DEPTH);

	if (!ret && implementations.uses_vdso) {
		implementations.addrs.nr = 0;
		ret = hprobe_match__add_note(
			match,
			"It is an IFUNC that leads into the vDSO, where the kernel allows no probe. Probe its callers.");
	} else if (!ret && !query->names_only) {
		ret = resolve_overlap(query, ifunc, &implementations, match) ?:
			      mark_shared_implementations(ifunc, &implementations, match);
	}
	for (size_t i = 0; !ret && i < implementations.addrs.nr; i++) {
		location.addr = implementations.addrs.entries[i];
		ret = hprobe_match__add_located(match, location);
	}
	free(implementations.addrs.entries);
	return ret;
}
