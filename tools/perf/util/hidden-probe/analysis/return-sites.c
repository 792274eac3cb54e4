// SPDX-License-Identifier: GPL-2.0
/* Makes a return site of each instruction by which a call can leave its control flow graph. */
#include <inttypes.h>
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/core/site.h"
#include "user-sites.h"
#include "cfg.h"

/* Store @range in @site. A jump to the entry is another call, so the entry is excluded. */
static void set_own_range(struct hprobe_site *site, int slot, const struct hprobe_cfg *cfg,
			  const struct hprobe_code_range *range)
{
	const struct hprobe_decoded_function *decoded = range->decoded;

	site->info.branch.own_ranges[slot].start =
		decoded->addr + (range == cfg->ranges) - site->addr;
	site->info.branch.own_ranges[slot].end = decoded->addr + decoded->size - site->addr;
}

static const struct hprobe_code_range *find_other_part(const struct hprobe_cfg *cfg,
						       const struct hprobe_code_range *range)
{
	if (range->is_part)
		return cfg->ranges;
	for (size_t i = 1; range == cfg->ranges && i < cfg->nr_ranges; i++) {
		if (cfg->ranges[i].is_part)
			return &cfg->ranges[i];
	}
	return range;
}

/* Fill in @site for the indirect @jump. Returns false if that never ends the call. */
static bool describe_indirect_jump(struct hprobe_site *site, const struct hprobe_cfg *cfg,
				   const struct hprobe_code_range *range,
				   const struct hprobe_insn *jump)
{
	const struct hprobe_code_range *other = find_other_part(cfg, range);
	struct hprobe_branch *branch = &site->info.branch;
	bool has_labels = range->decoded->has_labels || other->decoded->has_labels;

	if (jump->marks & HPROBE_MARK_SWITCH || (jump->untracked && has_labels) ||
	    hprobe_decoded_function__is_in_frame(range->decoded, jump))
		return false;

	site->info.flags |= HPROBE_UNRESOLVED_TAIL_CALL;
	if (hprobe_binary__may_throw(range->decoded->code->binary))
		site->info.flags |= HPROBE_MAY_UNWIND;
	site->reason = "an indirect tail call";
	/* A table at a fixed address has been read, and holds no labels. */
	if (jump->memory && (!has_labels || jump->thread_relative || jump->short_address ||
			     (jump->target && jump->index != HPROBE_REG_NONE)))
		return true;

	site->info.flags |= HPROBE_IF_LEAVES;
	site->reason = "an indirect jump, when it leaves the function";
	branch->base = jump->base;
	branch->index = jump->index;
	branch->shift = jump->shift;
	branch->disp = jump->base == HPROBE_REG_PC ? (s32)(jump->target - jump->addr) : jump->disp;
	branch->load = jump->memory;
	set_own_range(site, 0, cfg, range);
	set_own_range(site, 1, cfg, other);
	return true;
}

/* Fill in @site for @insn. Returns false if that never ends the call. */
static bool describe_return(struct hprobe_site *site, struct hprobe_cfg *cfg,
			    const struct hprobe_code_range *range, const struct hprobe_insn *insn)
{
	if (insn->flow == HPROBE_FLOW_RET) {
		site->reason = range->shared ? "a return that other functions share" : "a return";
		return true;
	}
	if (insn->flow == HPROBE_FLOW_JUMP_INDIRECT)
		return describe_indirect_jump(site, cfg, range, insn);
	if (*hprobe_code_range__get_state(range, insn) == HPROBE_REACHED_TAIL) {
		site->reason = "a tail call, which ends the call only while it is not followed";
		site->info.flags |= HPROBE_TAIL_JUMP | HPROBE_UNRESOLVED_TAIL_CALL;
		site->tail_mask = hprobe_cfg__get_tail_mask(cfg, insn->target);
	} else if (*hprobe_code_range__get_state(range, insn) == HPROBE_REACHED_UNRESOLVED) {
		site->reason = "a tail call into code that is not followed";
		site->info.flags |= HPROBE_UNRESOLVED_TAIL_CALL;
	} else if (*hprobe_code_range__get_state(range, insn) == HPROBE_REACHED_THUNK) {
		site->reason = "a return through a thunk";
	} else {
		return false;
	}
	if (insn->flow == HPROBE_FLOW_BRANCH) {
		site->info.flags |= HPROBE_IF_TAKEN;
		site->info.branch.cond = insn->cond;
	}
	return true;
}

/*
 * Return the instruction to probe for @insn. The kernel single-steps a return, but emulates a
 * nop before it, which has the same registers. That nop must be the only predecessor of the
 * return.
 */
static const struct hprobe_insn *find_cheapest_insn(const struct hprobe_code_range *range,
						    const struct hprobe_insn *insn)
{
	const struct hprobe_decoded_function *decoded = range->decoded;

	if (insn->flow != HPROBE_FLOW_RET || insn == decoded->insns.entries || insn->marks ||
	    !insn[-1].nop || !hprobe_insn__is_emulated(decoded, insn - 1) || range->shared ||
	    decoded->hides_labels)
		return insn;
	hprobe_array__for_each(&decoded->inbound, edge) {
		if (edge->target == insn->addr)
			return insn;
	}
	return insn - 1;
}

int hprobe_cfg__select_return_sites(struct hprobe_cfg *cfg, const struct hprobe_site_opts *opts,
				    struct hprobe_sites *sites, struct hprobe_error *err)
{
	hprobe_cfg__for_each_range(cfg, range) {
		hprobe_array__for_each(&range->decoded->insns, insn) {
			const struct hprobe_insn *probed = insn;
			struct hprobe_site site = {
				.location = cfg->entry->location,
				.addr = insn->addr,
				.info.flags = HPROBE_RETURN | (range->shared ? HPROBE_IF_OPEN : 0),
			};

			if (!*hprobe_code_range__get_state(range, insn) ||
			    !describe_return(&site, cfg, range, insn))
				continue;
			if (range->shared && cfg->has_tail_jumps) {
				site.info.flags |= HPROBE_IN_TAIL;
				site.tail_mask = hprobe_code_range__get_tail_mask(range);
			}
			if (!opts->no_move && cfg->nr_ranges == 1)
				probed = find_cheapest_insn(range, insn);
			if (!hprobe_insn__is_supported(range->decoded, probed))
				return hprobe_error__set(
					err, -EOPNOTSUPP,
					"The kernel cannot probe the instruction at %#" PRIx64
					", by which the function returns. Probe its entry instead",
					insn->addr);
			hprobe_site__set_insn(&site, range->decoded, probed, opts);
			if (hprobe_sites__add(sites, &site))
				return -ENOMEM;
		}
	}
	return 0;
}
