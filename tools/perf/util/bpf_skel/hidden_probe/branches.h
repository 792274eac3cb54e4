/* SPDX-License-Identifier: GPL-2.0 */
/* Evaluates the conditional or indirect jump at a site, to decide whether it ends the call. */
#ifndef __HIDDEN_PROBE_BRANCHES_H
#define __HIDDEN_PROBE_BRANCHES_H

#include "hit.h"

const volatile bool use_exits;

static __always_inline bool is_branch_taken(const struct hit *hit)
{
	return test_condition(hit->ctx, hit->site->info.branch.cond);
}

/* Whether the site is on a branch into an inline instance, and control does not enter it. */
static __always_inline bool is_entry_edge_skipped(const struct hit *hit)
{
	const u32 edge = HPROBE_NO_FRAME | HPROBE_IF_TAKEN;

	return use_exits && hit->source == SOURCE_USER &&
	       (hit->site->info.flags & (edge | HPROBE_RETURN)) == edge && !is_branch_taken(hit);
}

static __always_inline bool is_jump_outbound(const struct hit *hit)
{
	const struct hprobe_branch *branch = &hit->site->info.branch;
	u64 target = read_reg(hit, branch->base) + (read_reg(hit, branch->index) << branch->shift) +
		     branch->disp;
	s64 offset;

	if (hit->site->info.flags & HPROBE_32BIT)
		target = (u32)target;
	if (branch->load)
		target = read_user_word(hit, target);
	/*
	 * The pointer is not paged in. A switch always indexes its table, and a call seldom
	 * does.
	 */
	if (!target)
		return branch->index == HPROBE_REG_NONE;

	offset = target - get_pc(hit->ctx);
	return !(offset >= branch->own_ranges[0].start && offset < branch->own_ranges[0].end) &&
	       !(offset >= branch->own_ranges[1].start && offset < branch->own_ranges[1].end);
}

static __always_inline bool is_call_end(const struct hit *hit)
{
	u32 flags = hit->site->info.flags;

	if (!use_exits || hit->source != SOURCE_USER)
		return true;
	if (flags & HPROBE_IF_TAKEN)
		return is_branch_taken(hit);
	return !(flags & HPROBE_IF_LEAVES) || is_jump_outbound(hit);
}

#endif /* __HIDDEN_PROBE_BRANCHES_H */
