// SPDX-License-Identifier: GPL-2.0
/* Decodes a function from its first byte to its last, and checks that the result is code. */
#include <string.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "util/hashmap.h"
#include "decoded-function.h"

/* The bytes of a function beyond this size count as undecodable. */
constexpr int MAX_FUNCTION_SIZE = 4 << 20;

struct hprobe_insn *hprobe_decoded_function__find_insn_at(
	const struct hprobe_decoded_function *decoded, u64 addr)
{
	struct hprobe_insn *insn = hprobe_insns__find(&decoded->insns, addr);

	return insn && insn->addr == addr ? insn : NULL;
}

struct hprobe_insn *hprobe_decoded_function__find_target(
	const struct hprobe_decoded_function *decoded, u64 addr)
{
	struct hprobe_insn *insn = hprobe_insns__find(&decoded->insns, addr);

	return insn && addr - insn->addr <= insn->optional_prefix ? insn : NULL;
}

struct hprobe_insn *hprobe_decoded_function__get_next(const struct hprobe_decoded_function *decoded,
						      const struct hprobe_insn *insn)
{
	size_t next = insn - decoded->insns.entries + 1;

	return next < decoded->insns.nr ? &decoded->insns.entries[next] : NULL;
}

void hprobe_decoded_function__get_effects(const struct hprobe_decoded_function *decoded,
					  const struct hprobe_insn *insn,
					  struct hprobe_effects *effects)
{
	struct hprobe_insn again;

	if (hprobe_arch.decode_insn(&again, effects, decoded->bytes + (insn->addr - decoded->addr),
				    insn->len, insn->addr, decoded->code->is_32bit))
		effects->known = false;
}

enum hprobe_cost hprobe_decoded_function__get_cost(const struct hprobe_decoded_function *decoded,
						   const struct hprobe_insn *insn)
{
	enum hprobe_cost cost = hprobe_arch.get_insn_cost(
		decoded->bytes + (insn->addr - decoded->addr), insn->len, decoded->code->is_32bit);

	/*
	 * No probe may move to a possible USDT site, since all probes on one instruction
	 * must have the same semaphore.
	 */
	if (cost == HPROBE_COST_EMULATED && insn->nop && decoded->code->has_usdt)
		return HPROBE_COST_STEPPED;
	return cost;
}

bool hprobe_decoded_function__falls_out(const struct hprobe_decoded_function *decoded)
{
	for (size_t i = decoded->insns.nr; i--;) {
		const struct hprobe_insn *insn = &decoded->insns.entries[i];

		if (!insn->nop)
			return hprobe_insn__continues(insn) && !hprobe_insn__calls(insn) &&
			       insn->flow != HPROBE_FLOW_TRAP;
	}
	return true;
}

bool hprobe_decoded_function__is_cold(const struct hprobe_decoded_function *decoded)
{
	return decoded->name &&
	       hprobe_binary__is_fragment(decoded->code->binary, decoded->name, decoded->addr);
}

static void mark_targets(struct hprobe_decoded_function *decoded)
{
	hprobe_array__for_each(&decoded->insns, insn) {
		bool calls = insn->flow == HPROBE_FLOW_CALL;
		struct hprobe_insn *target;

		if (!(calls || hprobe_insn__jumps(insn)) ||
		    !hprobe_decoded_function__contains(decoded, insn->target))
			continue;
		/* Ignore recursion, and the call by which 32-bit code reads its own address. */
		if (calls &&
		    (insn->target == decoded->addr || insn->target == hprobe_insn__get_end(insn)))
			continue;
		decoded->calls_inside |= calls;
		target = hprobe_decoded_function__find_target(decoded, insn->target);
		if (target)
			target->marks |= HPROBE_MARK_TARGET;
		else if (!decoded->undecodable_addr)
			decoded->undecodable_addr = insn->target;
	}
}

static int decode_function(struct hprobe_decoded_function *decoded)
{
	size_t size, offset = 0, nr = 0;
	struct hprobe_insn *insns;

	decoded->bytes = hprobe_binary__get_bytes(decoded->code->binary, decoded->addr, &size);
	size = min_t(u64, size, decoded->size);
	size = min_t(u64, size, MAX_FUNCTION_SIZE);
	/* Allocate for the largest possible count. The unused pages are never touched. */
	insns = reallocarray(NULL, size ?: 1, sizeof(*insns));
	if (!insns)
		return -ENOMEM;

	while (offset < size &&
	       !hprobe_arch.decode_insn(&insns[nr], NULL, decoded->bytes + offset, size - offset,
					decoded->addr + offset, decoded->code->is_32bit))
		offset += insns[nr++].len;
	decoded->insns.entries = reallocarray(insns, nr ?: 1, sizeof(*insns)) ?: insns;
	decoded->insns.nr = decoded->insns.allocated = nr;
	if (offset < decoded->size)
		decoded->undecodable_addr = decoded->addr + offset;
	/* A probe in a thunk that is a function of its own would trap for each of its callers. */
	decoded->calls_inside = hprobe_arch.rewrite_idioms(&decoded->insns, decoded->bytes,
							   decoded->code->is_32bit);
	mark_targets(decoded);
	return 0;
}

int hprobe_decoded_function__get(struct hprobe_code_file *code, const struct hprobe_function *func,
				 struct hprobe_decoded_function **decoded)
{
	struct hprobe_decoded_function *new;

	*decoded = NULL;
	if (!func->size || func->addr < code->start || func->addr >= code->end ||
	    func->size > code->end - func->addr)
		return 0;
	/* Two symbols at one address can differ in size. */
	if (hashmap__find(code->decoded_functions, func->addr ^ func->size << 32, decoded))
		return 0;

	new = zalloc(sizeof(*new));
	if (!new)
		return -ENOMEM;
	new->code = code;
	new->addr = func->addr;
	new->size = func->size;
	new->name = func->name;
	if (decode_function(new) ||
	    hashmap__add(code->decoded_functions, func->addr ^ func->size << 32, new)) {
		hprobe_decoded_function__delete(new);
		return -ENOMEM;
	}
	code->nr_insns += new->insns.nr;
	*decoded = new;
	return 0;
}

int hprobe_decoded_function__get_containing(struct hprobe_code_file *code, u64 addr,
					    struct hprobe_decoded_function **decoded)
{
	struct hprobe_function func;

	*decoded = NULL;
	if (addr < code->start || addr >= code->end ||
	    hprobe_binary__find_function_at(code->binary, addr, &func))
		return 0;
	return hprobe_decoded_function__get(code, &func, decoded);
}

void hprobe_decoded_function__delete(struct hprobe_decoded_function *decoded)
{
	free(decoded->inbound.entries);
	free(decoded->outbound.entries);
	free(decoded->insns.entries);
	free(decoded);
}
