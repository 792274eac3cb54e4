// SPDX-License-Identifier: GPL-2.0
/*
 * One function can have several entry symbols: C++ thunks, the variants of a constructor or
 * destructor, symbol versions, CFI jump table entries, and Go's ABI wrappers and generic
 * instantiations. Any of them may call another, have it inlined, or have an implementation of
 * its own. The names determine which pairs are related, and the machine code determines
 * whether one calls the other.
 */
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "query.h"

constexpr u64 MAX_WRAPPER_SIZE = 16384;

static bool decode_first_insn(struct hprobe_binary *binary, u64 addr, struct hprobe_insn *insn)
{
	return !hprobe_binary__decode(binary, addr, insn) &&
	       (!insn->cfi_marker ||
		!hprobe_binary__decode(binary, hprobe_insn__get_end(insn), insn));
}

u64 hprobe_binary__get_jump_target(struct hprobe_binary *binary, u64 addr)
{
	struct hprobe_insn insn;

	return decode_first_insn(binary, addr, &insn) && insn.flow == HPROBE_FLOW_JUMP ?
		       insn.target :
		       0;
}

/* Returns the function of @binary that @insn jumps to or calls through the GOT, or 0. */
static u64 get_got_callee(struct hprobe_binary *binary, const struct hprobe_insn *insn)
{
	u64 slot = insn->target;

	if (!insn->memory ||
	    (insn->flow != HPROBE_FLOW_JUMP_INDIRECT && insn->flow != HPROBE_FLOW_CALL_INDIRECT))
		return 0;
	if (!slot && hprobe_binary__is_32bit(binary))
		slot = (u32)(hprobe_dynamic__get_number(binary, DT_PLTGOT, &(size_t){ 0 }) +
			     insn->disp);
	return slot ? hprobe_dynamic__get_got_target(binary, slot) : 0;
}

/* Returns the branch target of @insn, following a PLT entry, or 0 if it is unknown. */
static u64 get_callee(struct hprobe_binary *binary, const struct hprobe_insn *insn)
{
	struct hprobe_insn stub;

	if (insn->flow != HPROBE_FLOW_CALL && !hprobe_insn__jumps(insn))
		return get_got_callee(binary, insn);
	if (decode_first_insn(binary, insn->target, &stub) &&
	    stub.flow == HPROBE_FLOW_JUMP_INDIRECT)
		return get_got_callee(binary, &stub) ?: insn->target;
	return insn->target;
}

/*
 * Decodes @symbol in address order. A transfer to one of the sorted @callees is
 * unconditional if nothing before it returns or branches past it, and nothing
 * after it branches back or is a second such transfer.
 */
static enum hprobe_delegation scan_transfers(struct hprobe_binary *binary,
					     const struct hprobe_symbol *symbol,
					     const struct hprobe_offsets *callees)
{
	u64 size = min(symbol->size ?: 1, MAX_WRAPPER_SIZE), transfer = 0, max_target = 0;
	struct hprobe_insn insn;

	for (u64 addr = symbol->addr;
	     addr - symbol->addr < size && !hprobe_binary__decode(binary, addr, &insn);
	     addr += insn.len) {
		bool is_local = hprobe_insn__jumps(&insn) && insn.target - symbol->addr < size;
		u64 callee = is_local ? 0 : get_callee(binary, &insn);

		if (hprobe_offsets__has_any_in(callees, callee, callee + 1)) {
			if (transfer || max_target > addr || insn.flow == HPROBE_FLOW_BRANCH)
				return HPROBE_DELEGATES_SOMETIMES;
			transfer = addr;
		} else if (is_local) {
			if (insn.target <= transfer)
				return HPROBE_DELEGATES_SOMETIMES;
			max_target = max(max_target, insn.target);
		} else if (hprobe_insn__jumps(&insn) || !hprobe_insn__continues(&insn)) {
			max_target = UINT64_MAX;
		}
	}
	return transfer ? HPROBE_DELEGATES_ALWAYS : HPROBE_DELEGATES_NEVER;
}

static bool is_other_entry(const struct hprobe_candidate *a, const struct hprobe_candidate *b)
{
	return a->binary == b->binary && a->symbol.addr != b->symbol.addr &&
	       hprobe_candidate__is_entry(b) && !strcmp(a->name.source, b->name.source);
}

/* Only versions let two exported symbols have one name. */
static bool is_other_version(const struct hprobe_candidate *a, const struct hprobe_candidate *b)
{
	return !a->symbol.local && !b->symbol.local && !a->name.suffix && !b->name.suffix &&
	       a->name.stem_len == b->name.stem_len &&
	       !strncmp(a->symbol.name, b->symbol.name, a->name.stem_len);
}

/*
 * Returns true if @a and @b are the variants C1 and C2, or two of D0, D1 and D2. No variant
 * delegates to the deleting destructor D0.
 */
static bool is_base_variant(const struct hprobe_candidate *a, const struct hprobe_candidate *b)
{
	const char *from = a->symbol.name, *to = b->symbol.name;
	size_t len = a->name.stem_len, i = 0;

	if (!a->name.is_mangled || len != b->name.stem_len || strncmp(from, to, strlen("_Z")))
		return false;
	while (i < len && from[i] == to[i])
		i++;
	return i < len && strchr("CDI", to[i - 1]) && to[i] != '0' &&
	       !strncmp(from + i + 1, to + i + 1, len - i - 1);
}

/*
 * Returns true if @a may be a compiler-generated wrapper of @b, as "f" is for "f.cfi" or
 * "f.isra.0". Any other call between them is recursion.
 */
static bool is_renamed_implementation(const struct hprobe_candidate *a,
				      const struct hprobe_candidate *b)
{
	return a->name.suffix < HPROBE_SUFFIX_CLONE && strstarts(b->symbol.name, a->symbol.name) &&
	       b->symbol.name[strlen(a->symbol.name)] == '.';
}

/* The code of a generic Go function is in its shape instances, which wrap nothing. */
static bool may_be_go_wrapper(const struct hprobe_candidate *candidate)
{
	return !strstr(candidate->symbol.name, "go.shape.");
}

static bool is_go_wrapper(const struct hprobe_candidate_group *group,
			  const struct hprobe_candidate *candidate)
{
	hprobe_array__for_each(group, other) {
		if (other->binary == candidate->binary &&
		    other->symbol.addr != candidate->symbol.addr && may_be_go_wrapper(candidate) &&
		    hprobe_code__leads_to(candidate->binary, candidate->symbol.addr,
					  other->symbol.addr))
			return true;
	}
	return false;
}

enum hprobe_delegation hprobe_candidate_group__get_delegation(
	const struct hprobe_candidate_group *group, const struct hprobe_candidate *candidate)
{
	enum hprobe_delegation delegation = HPROBE_DELEGATES_NEVER;
	struct hprobe_offsets callees = {};
	bool is_recursion = true;

	/* A branch in a Go wrapper grows the stack or panics. */
	if (candidate->binary->is_go && !candidate->name.is_mangled)
		return is_go_wrapper(group, candidate) ? HPROBE_DELEGATES_ALWAYS : delegation;

	hprobe_array__for_each(group, other) {
		if (!is_other_entry(candidate, other) || other->name.is_thunk)
			continue;
		if (candidate->name.is_thunk || is_other_version(candidate, other) ||
		    is_base_variant(candidate, other))
			is_recursion = false;
		else if (!is_renamed_implementation(candidate, other))
			continue;
		if (hprobe_array__add(&callees, other->symbol.addr))
			delegation = HPROBE_DELEGATES_SOMETIMES;
	}
	hprobe_offsets__sort(&callees);
	if (callees.nr && !delegation)
		delegation = scan_transfers(candidate->binary, &candidate->symbol, &callees);
	free(callees.entries);
	if (is_recursion && delegation == HPROBE_DELEGATES_SOMETIMES)
		return HPROBE_DELEGATES_NEVER;
	return delegation;
}

/* Returns true if an inline instance in @candidate continues the call that entered @candidate. */
static bool may_contain_instance(const struct hprobe_candidate_group *group,
				 const struct hprobe_candidate *candidate)
{
	bool is_go = candidate->binary->is_go;

	if (is_go && !may_be_go_wrapper(candidate))
		return false;
	if (candidate->name.is_thunk || (is_go && strchr(candidate->symbol.name, '[')))
		return true;
	hprobe_array__for_each(group, other) {
		if (is_other_entry(candidate, other) &&
		    (is_go || is_other_version(candidate, other)))
			return true;
	}
	return false;
}

static bool is_inside(const struct hprobe_location *location,
		      const struct hprobe_candidate *candidate)
{
	return location->binary == candidate->binary &&
	       location->func_addr == candidate->symbol.addr;
}

/*
 * Remove the inline instances in @wrapper from @match. The entry of @wrapper counts each call,
 * also one that returns early, and has a return.
 */
static void drop_inline_locations(const struct hprobe_candidate *wrapper,
				  struct hprobe_match *match)
{
	size_t kept_count = 0, instance_count = 0;
	bool has_entry = false;
	u64 last_instance = 0;

	for (size_t i = 0; i < match->nr_locations; i++) {
		const struct hprobe_location *location = &match->locations[i];

		if (!is_inside(location, wrapper))
			continue;
		has_entry |= location->kind == HPROBE_LOCATION_ENTRY;
		if (location->kind == HPROBE_LOCATION_INLINED &&
		    (!instance_count || location->die_offset != last_instance)) {
			last_instance = location->die_offset;
			instance_count++;
		}
	}
	if (!has_entry || !instance_count)
		return;
	for (size_t i = 0; i < match->nr_locations; i++) {
		const struct hprobe_location *location = &match->locations[i];

		if (!is_inside(location, wrapper) || location->kind != HPROBE_LOCATION_INLINED)
			match->locations[kept_count++] = *location;
	}
	match->nr_locations = kept_count;
	if (instance_count > 1)
		(void)hprobe_match__mark_inexact(
			match, "%s has %zu inline instances of it, which count as one call.",
			wrapper->symbol.name, instance_count);
}

void hprobe_candidate_group__drop_nested_locations(const struct hprobe_candidate_group *group,
						   struct hprobe_match *match)
{
	if (!hprobe_match__has_inlined(match))
		return;
	hprobe_array__for_each(group, candidate) {
		if (may_contain_instance(group, candidate))
			drop_inline_locations(candidate, match);
	}
}
