/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Distinguishes calls from the iterations of a loop whose head is the function's first
 * instruction. The jump back inserts a mark, which the entry deletes.
 */
#ifndef __HIDDEN_PROBE_LOOPS_H
#define __HIDDEN_PROBE_LOOPS_H

#include "branches.h"
#include "frames.h"

/*
 * A mark lasts only between two instructions. They have their own table, which calls cannot
 * fill.
 */
GROWING_HASH(loop_marks, struct frame_key, u8);

const volatile bool use_loops;

static __always_inline bool has_loop_flag(const struct hit *hit, u32 flag)
{
	return use_loops && hit->source == SOURCE_USER && hit->site->info.flags & flag;
}

static __always_inline void mark_loop_pass(const struct hit *hit)
{
	struct frame_key key;
	u8 mark = 0;

	if (!has_loop_flag(hit, HPROBE_LOOPS_BACK))
		return;
	if (hit->site->info.flags & HPROBE_IF_TAKEN && !is_branch_taken(hit))
		return;
	init_frame_key(&key, hit, get_frame_base(hit, true));
	bpf_map_update_elem(&loop_marks, &key, &mark, BPF_ANY);
}

static __always_inline bool is_loop_pass(const struct hit *hit)
{
	struct frame_key key;

	if (!has_loop_flag(hit, HPROBE_LOOP_HEAD))
		return false;
	init_frame_key(&key, hit, get_frame_base(hit, true));
	return !bpf_map_delete_elem(&loop_marks, &key);
}

#endif /* __HIDDEN_PROBE_LOOPS_H */
