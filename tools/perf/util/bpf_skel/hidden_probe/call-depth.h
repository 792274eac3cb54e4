/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf trace --call-tree. Each sample gets the number of calls that are open around it.
 *
 * The entry and the return of a function are separate events. A call stays on its stack
 * after its return, since the calls that it made by tail jumps return there too.
 */
#ifndef __HIDDEN_PROBE_CALL_DEPTH_H
#define __HIDDEN_PROBE_CALL_DEPTH_H

#include "call-tree.h"

const volatile bool use_call_depth;

static long pop_ended_call(u32 iteration, struct tree_walk *walk)
{
	struct open_call *call = find_open_call(&walk->position.key);

	if (!call || !(call->has_returned ? walk->entering || call->depth != walk->position.depth :
					    is_abandoned(call, walk)))
		return true;
	pop_call(&walk->position.key, call);
	return false;
}

/*
 * Returns the depth of the hit at site @index, or HPROBE_NO_ID for a return whose entry was
 * not accepted. This function is global, so that it is verified only once.
 */
__noinline u32 hprobe_update_depth(u32 index, u64 sp, u32 is_accepted)
{
	struct tree_walk walk;
	struct stack_position *position = &walk.position;
	const struct hprobe_bpf_event *event = use_call_depth ? init_site(position, index) : NULL;
	struct open_call *call;
	u32 depth;

	if (!event)
		return 0;
	walk.entering = event->counts_on == HPROBE_ENTRY;
	init_position(position, event->context.tracker, is_go_site(position->site), sp);
	bpf_loop(MAX_OPEN_CALLS, pop_ended_call, &walk, 0);
	call = find_open_call(&position->key);
	if (!walk.entering) {
		if (!call || call->depth != position->depth)
			return HPROBE_NO_ID;
		call->has_returned = true;
		return call->level - 1;
	}

	depth = call ? call->level : 0;
	if (!is_accepted || position->site->info.flags & HPROBE_NO_FRAME)
		return depth;
	call = push_call(&position->key, call);
	if (call) {
		describe_call(call, position, &event->context);
		call->may_tail_call = false;
	}
	return depth;
}

/* Set @hit->call_depth. Returns whether @hit is still accepted. */
static __always_inline bool handle_call_depth(struct hit *hit, bool is_accepted)
{
	if (hit->source == SOURCE_TRAMPOLINE || !use_call_depth)
		return is_accepted;
	hit->call_depth = hprobe_update_depth(
		hit->index, get_call_sp(hit, hit->event->counts_on == HPROBE_ENTRY), is_accepted);
	return is_accepted && hit->call_depth != HPROBE_NO_ID;
}

#endif /* __HIDDEN_PROBE_CALL_DEPTH_H */
