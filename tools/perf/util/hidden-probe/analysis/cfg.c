// SPDX-License-Identifier: GPL-2.0
/*
 * Follows the control flow of a call through its function and across direct jumps. A split
 * part and a tail callee are treated alike, since a stripped file does not distinguish them.
 * What matters is whether other code can reach them.
 */
#include <inttypes.h>
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/core/location.h"
#include "cfg.h"

/* Every caller of a tail callee traps at its probes, so only this many ranges are followed. */
constexpr int MAX_FOLLOWED = 16;
constexpr int MAX_PADDING = 64;

struct position {
	struct hprobe_code_range *range;
	const struct hprobe_insn *insn;
};

struct walk {
	struct hprobe_cfg *cfg;
	struct hprobe_error *err;
	struct {
		HPROBE_ARRAY_OF(struct position);
	} pending;
};

static int reject_function(const struct walk *walk, const char *cause, u64 addr)
{
	return hprobe_error__set(walk->err, -EILSEQ,
				 "Cannot find every return of %s: %s %#" PRIx64
				 ". Probe its return instructions by their offsets instead",
				 walk->cfg->entry->decoded->name ?: "the function", cause, addr);
}

static int visit_insn(struct walk *walk, struct hprobe_code_range *range,
		      const struct hprobe_insn *insn)
{
	u8 *state = hprobe_code_range__get_state(range, insn);

	if (*state)
		return 0;
	*state = HPROBE_REACHED;
	return hprobe_array__add(&walk->pending, (struct position){ range, insn });
}

static int visit_range(struct walk *walk, struct hprobe_code_range *range)
{
	int ret = 0;

	if (range->all_reached)
		return 0;
	range->all_reached = true;
	hprobe_array__for_each(&range->decoded->insns, insn)
		ret = ret ?: visit_insn(walk, range, insn);
	return ret;
}

struct hprobe_code_range *hprobe_cfg__find_range(struct hprobe_cfg *cfg, u64 addr)
{
	for (size_t i = 0; i < cfg->nr_ranges; i++) {
		if (hprobe_decoded_function__contains(cfg->ranges[i].decoded, addr))
			return &cfg->ranges[i];
	}
	return NULL;
}

static int add_range(struct hprobe_cfg *cfg, struct hprobe_decoded_function *decoded)
{
	struct hprobe_code_range *range = &cfg->ranges[cfg->nr_ranges];

	range->reached = calloc(decoded->insns.nr, 1);
	if (!range->reached)
		return -ENOMEM;
	range->decoded = decoded;
	range->is_part = cfg->nr_ranges++ && hprobe_decoded_function__is_cold(decoded);
	return hprobe_decoded_function__find_labels(decoded);
}

/* Whether @insn starts a PLT entry, or other code that only jumps through a global pointer. */
static bool is_stub(const struct hprobe_decoded_function *decoded, const struct hprobe_insn *insn)
{
	const struct hprobe_insn *next = hprobe_decoded_function__get_next(decoded, insn);

	/* A CFI marker may precede the jump. */
	if (next && insn->flow == HPROBE_FLOW_NEXT)
		insn = next;
	return insn->flow == HPROBE_FLOW_JUMP_INDIRECT && insn->memory &&
	       insn->index == HPROBE_REG_NONE &&
	       (insn->target ||
		(insn->base != HPROBE_REG_NONE && insn->base == decoded->code->abi->got_reg));
}

static bool can_follow(const struct hprobe_decoded_function *decoded, u64 addr)
{
	const struct hprobe_insn *insn =
		decoded ? hprobe_decoded_function__find_target(decoded, addr) : NULL;

	return insn && !decoded->undecodable_addr && !decoded->calls_inside &&
	       !is_stub(decoded, insn);
}

/*
 * Continue the walk at @addr. Returns 1 if the code there cannot be followed. Unless
 * @is_required, it also returns 1 after MAX_FOLLOWED ranges.
 */
static int follow_edge(struct walk *walk, struct hprobe_code_range *from, u64 addr,
		       bool is_required)
{
	struct hprobe_cfg *cfg = walk->cfg;
	struct hprobe_code_range *to = hprobe_cfg__find_range(cfg, addr);
	const struct hprobe_insn *insn;

	if (!to) {
		struct hprobe_decoded_function *decoded;
		int ret = hprobe_decoded_function__get_containing(from->decoded->code, addr,
								  &decoded);

		if (ret || !can_follow(decoded, addr) ||
		    cfg->nr_ranges >= (is_required ? HPROBE_MAX_CODE_RANGES : MAX_FOLLOWED))
			return ret ?: 1;
		to = &cfg->ranges[cfg->nr_ranges];
		ret = add_range(cfg, decoded);
		if (ret)
			return ret;
	}

	insn = hprobe_decoded_function__find_target(to->decoded, addr);
	if (!insn)
		return 1;
	if (from == to)
		return visit_insn(walk, to, insn);
	if (insn == cfg->entry->first)
		cfg->reenters = true;
	else if (to == cfg->ranges)
		from->is_part = true;
	from->successors |= BIT_ULL(to - cfg->ranges);
	to->entered_without_jump |= is_required;
	return visit_insn(walk, to, insn);
}

static int require_edge(struct walk *walk, struct hprobe_code_range *from, u64 addr)
{
	int ret = follow_edge(walk, from, addr, true);

	return ret > 0 ? reject_function(walk, "it continues in unknown code at", addr) : ret;
}

/* Whether a jump to @addr acts as a return. @decoded contains @addr, or is NULL. */
static bool is_return_thunk(const struct hprobe_decoded_function *decoded, u64 addr)
{
	return decoded && addr == decoded->addr && decoded->calls_inside &&
	       decoded->insns.entries->flow == HPROBE_FLOW_RET;
}

static int follow_jump(struct walk *walk, struct hprobe_code_range *range,
		       const struct hprobe_insn *jump)
{
	struct hprobe_decoded_function *callee;
	int ret;

	/* clang jumps to the end of the function for a branch that is never taken. */
	if (jump->target == range->decoded->addr + range->decoded->size &&
	    hprobe_decoded_function__is_in_frame(range->decoded, jump))
		return follow_edge(walk, range, jump->target, true) < 0 ? -ENOMEM : 0;

	ret = follow_edge(walk, range, jump->target, false);
	if (ret <= 0)
		return ret;
	if (jump->flow == HPROBE_FLOW_LOOP ||
	    hprobe_decoded_function__is_in_frame(range->decoded, jump))
		return require_edge(walk, range, jump->target);
	ret = hprobe_decoded_function__get_containing(range->decoded->code, jump->target, &callee);
	*hprobe_code_range__get_state(range, jump) = is_return_thunk(callee, jump->target) ?
							     HPROBE_REACHED_THUNK :
							     HPROBE_REACHED_UNRESOLVED;
	return ret;
}

static int follow_fall_through(struct walk *walk, struct hprobe_code_range *range)
{
	const struct hprobe_decoded_function *decoded = range->decoded;
	u64 addr = decoded->addr + decoded->size;
	size_t offset = 0;
	struct hprobe_insn insn;
	int ret;

	while ((ret = follow_edge(walk, range, addr + offset, true)) > 0) {
		if (offset > MAX_PADDING ||
		    hprobe_binary__decode(decoded->code->binary, addr + offset, &insn) || !insn.nop)
			return reject_function(walk, "it falls through into unknown code at",
					       addr + offset);
		offset += insn.len;
	}
	return ret;
}

static int follow_insn(struct walk *walk, struct hprobe_code_range *range,
		       const struct hprobe_insn *insn)
{
	const struct hprobe_decoded_function *decoded = range->decoded;
	const struct hprobe_insn *next = hprobe_decoded_function__get_next(decoded, insn);
	int ret = 0;

	if (insn->flow == HPROBE_FLOW_FAR)
		return reject_function(walk, "it leaves its code segment at", insn->addr);
	if (next && insn->splits_stack) {
		walk->cfg->splits_stack = true;
		return visit_insn(walk, range, next);
	}
	if (hprobe_insn__jumps(insn))
		ret = follow_jump(walk, range, insn);
	else if (insn->flow == HPROBE_FLOW_JUMP_INDIRECT && (decoded->has_labels || !insn->target))
		ret = visit_range(walk, range);

	if (ret || !hprobe_insn__continues(insn))
		return ret;
	if (next)
		return visit_insn(walk, range, next);
	return hprobe_decoded_function__falls_out(decoded) ? follow_fall_through(walk, range) : 0;
}

/* Visit the labels of @range. Unreachable bytes may be data, which a probe would corrupt. */
static int follow_labels(struct walk *walk, struct hprobe_code_range *range)
{
	const struct hprobe_decoded_function *decoded = range->decoded;
	int ret = 0;

	/* After a recovered panic, Go resumes a function at code that no jump leads to. */
	if (decoded->hides_labels || walk->cfg->entry->is_go)
		ret = visit_range(walk, range);
	hprobe_array__for_each(&decoded->insns, insn) {
		if (insn->marks & HPROBE_MARK_PAD)
			ret = ret ?: visit_insn(walk, range, insn);
	}
	hprobe_array__for_each(&decoded->outbound, edge) {
		if (ret >= 0)
			ret = follow_edge(walk, range, edge->target, true);
	}
	return ret < 0 ? ret : 0;
}

int hprobe_cfg__init(struct hprobe_cfg *cfg, const struct hprobe_entry *entry,
		     struct hprobe_error *err)
{
	struct walk walk = { .cfg = cfg, .err = err };
	size_t nr_labelled = 0;
	int ret;

	*cfg = (struct hprobe_cfg){ .entry = entry };
	if (entry->decoded->undecodable_addr)
		return reject_function(&walk, "it does not decode at",
				       entry->decoded->undecodable_addr);

	ret = add_range(cfg, entry->decoded) ?: visit_insn(&walk, cfg->ranges, entry->first);
	while (!ret && (walk.pending.nr || nr_labelled < cfg->nr_ranges)) {
		if (walk.pending.nr) {
			struct position next = walk.pending.entries[--walk.pending.nr];

			ret = follow_insn(&walk, next.range, next.insn);
		} else {
			ret = follow_labels(&walk, &cfg->ranges[nr_labelled++]);
		}
	}
	free(walk.pending.entries);
	return ret;
}

void hprobe_cfg__exit(struct hprobe_cfg *cfg)
{
	for (size_t i = 0; i < cfg->nr_ranges; i++)
		free(cfg->ranges[i].reached);
}

static int has_fall_through_entry(const struct hprobe_decoded_function *decoded)
{
	struct hprobe_decoded_function *previous = NULL;
	int ret = 0;

	for (u64 gap = 1; !ret && !previous && gap <= MAX_PADDING; gap++)
		ret = hprobe_decoded_function__get_containing(decoded->code, decoded->addr - gap,
							      &previous);
	return ret   ?:
		       previous && (previous->undecodable_addr ||
				    hprobe_decoded_function__falls_out(previous));
}

/* Returns 1 if code other than the entry and the unshared ranges leads into @range. */
static int has_other_callers(struct hprobe_cfg *cfg, struct hprobe_code_range *range)
{
	struct hprobe_decoded_function *decoded = range->decoded;
	u64 entry = cfg->entry->location->addr;
	int ret = hprobe_decoded_function__find_inbound(decoded);

	if (!ret && decoded->addr != entry)
		ret = range == cfg->ranges ? 1 : has_fall_through_entry(decoded);

	hprobe_array__for_each(&decoded->inbound, edge) {
		const struct hprobe_code_range *source =
			hprobe_cfg__find_range(cfg, edge->from - 1);

		if (edge->target == entry || (edge->from && source && !source->shared))
			continue;
		/* The function's own jump table holds this pointer. */
		if (!edge->from &&
		    hprobe_decoded_function__find_target(decoded, edge->target)->marks &
			    HPROBE_MARK_LABEL)
			continue;
		ret = ret ?: hprobe_edge__is_real(decoded->code, edge);
	}
	return ret;
}

int hprobe_cfg__find_shared(struct hprobe_cfg *cfg)
{
	bool changed = true;

	/* A split-stack call returns twice, and only once on the stack of its entry. */
	for (size_t i = 0; i < cfg->nr_ranges; i++)
		cfg->ranges[i].shared = cfg->splits_stack || (i && !cfg->ranges[i].is_part);

	while (changed) {
		changed = false;
		hprobe_cfg__for_each_range(cfg, range) {
			int ret = range->shared ? 0 : has_other_callers(cfg, range);

			if (ret < 0)
				return ret;
			if (ret)
				range->shared = changed = true;
		}
	}
	return 0;
}
