// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the jumps by which a call continues in a function that has other callers.
 *
 * Those callers trap at the returns of that function. If every edge into it is a jump that can
 * have a probe, the back end may disarm those returns when such traps dominate, and end the
 * call at the jump. See uprobe/tail-policy.c.
 */
#include <linux/hash.h>
#include "cfg.h"

static bool is_tail_jump(struct hprobe_cfg *cfg, const struct hprobe_code_range *range,
			 const struct hprobe_insn *insn)
{
	const struct hprobe_code_range *target;

	if (range->shared || *hprobe_code_range__get_state(range, insn) != HPROBE_REACHED ||
	    !hprobe_insn__jumps(insn))
		return false;
	target = hprobe_cfg__find_range(cfg, insn->target);
	return target && target->shared;
}

static bool can_probe_all_transitions(struct hprobe_cfg *cfg)
{
	u64 targets = 0;

	if (cfg->ranges->shared)
		return false;
	hprobe_cfg__for_each_range(cfg, range) {
		if (!range->shared)
			targets |= range->successors;
		hprobe_array__for_each(&range->decoded->insns, insn) {
			if (is_tail_jump(cfg, range, insn) &&
			    (!hprobe_insn__is_emulated(range->decoded, insn) ||
			     hprobe_decoded_function__is_in_frame(range->decoded, insn)))
				return false;
		}
	}
	hprobe_cfg__for_each_range(cfg, range) {
		if (range->shared && range->entered_without_jump &&
		    targets & BIT_ULL(range - cfg->ranges))
			return false;
	}
	return true;
}

void hprobe_cfg__find_tail_jumps(struct hprobe_cfg *cfg)
{
	cfg->has_tail_jumps = cfg->nr_ranges > 1 && can_probe_all_transitions(cfg);
	if (!cfg->has_tail_jumps)
		return;
	hprobe_cfg__for_each_range(cfg, range) {
		hprobe_array__for_each(&range->decoded->insns, insn) {
			if (is_tail_jump(cfg, range, insn))
				*hprobe_code_range__get_state(range, insn) = HPROBE_REACHED_TAIL;
		}
	}
}

/* The bit depends on the address, so all locations agree. A collision only arms more sites. */
u64 hprobe_code_range__get_tail_mask(const struct hprobe_code_range *range)
{
	return BIT_ULL(hash_64(range->decoded->addr, 6));
}

u64 hprobe_cfg__get_tail_mask(struct hprobe_cfg *cfg, u64 addr)
{
	u64 reachable = BIT_ULL(hprobe_cfg__find_range(cfg, addr) - cfg->ranges);
	u64 visited = 0, mask = 0;

	while (reachable != visited) {
		int index = __builtin_ctzll(reachable & ~visited);

		visited |= BIT_ULL(index);
		reachable |= cfg->ranges[index].successors;
		mask |= hprobe_code_range__get_tail_mask(&cfg->ranges[index]);
	}
	return mask;
}
