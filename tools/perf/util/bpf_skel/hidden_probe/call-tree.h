/* SPDX-License-Identifier: GPL-2.0 */
/*
 * --call-tree. A path is a group of group_abi.h. Its node has the index of its event, and
 * its parent is the path of the caller.
 *
 * Each entry and each return adds the time since the previous one to the innermost open
 * call. So the times add up even if calls never return, and in each interval.
 */
#ifndef __HIDDEN_PROBE_CALL_TREE_H
#define __HIDDEN_PROBE_CALL_TREE_H

#include "groups.h"
#include "open-calls.h"

const volatile bool use_call_tree;

static __always_inline struct hprobe_totals *get_path_totals(u32 group,
							     enum hprobe_path_measure measure)
{
	u32 index = group * HPROBE_NR_PATH_MEASURES + measure;

	return group == HPROBE_NO_ID ? NULL : bpf_map_lookup_elem(&totals, &index);
}

static __always_inline void add_self_time(const struct open_call *call, u64 ns)
{
	struct hprobe_totals *sums = get_path_totals(call->path.group, HPROBE_PATH_SELF);

	if (sums)
		atomic_add(sums->total, ns);
	if (call->path.ancestor == call->path.group)
		return;
	sums = get_path_totals(call->path.ancestor, HPROBE_PATH_TOTAL);
	if (sums)
		atomic_add(sums->total, ns);
}

static __always_inline void count_path_return(u32 group)
{
	struct hprobe_totals *sums = get_path_totals(group, HPROBE_PATH_TOTAL);

	if (sums)
		atomic_add(sums->count, 1);
}

struct tree_walk {
	struct stack_position position;
	bool entering;
};

static __always_inline bool is_abandoned(const struct open_call *call, const struct tree_walk *walk)
{
	return !(walk->entering ? is_nested_call(call, &walk->position) :
				  is_call_open(call, &walk->position));
}

static long pop_abandoned_call(u32 iteration, struct tree_walk *walk)
{
	struct open_call *call = find_open_call(&walk->position.key);

	if (!call || !is_abandoned(call, walk))
		return true;
	pop_call(&walk->position.key, call);
	return false;
}

/* One return ends all the calls that tail calls made in one frame. */
static long pop_returned_call(u32 iteration, struct tree_walk *walk)
{
	struct open_call *call = find_open_call(&walk->position.key);

	if (!call || call->depth != walk->position.depth)
		return true;
	count_path_return(call->path.group);
	pop_call(&walk->position.key, call);
	return false;
}

/*
 * Pop the calls that have ended at the site @index, and count the time since the last hit.
 * Returns the parent for the node of a new call, or HPROBE_NO_ID if that can have no path.
 * A program without BTF has no callbacks, which @can_loop leaves out.
 */
static __always_inline u32 unwind_tree(u32 index, u64 sp, bool entering, bool can_loop)
{
	struct tree_walk walk;
	struct stack_position *position = &walk.position;
	const struct hprobe_bpf_event *event = use_call_tree ? init_site(position, index) : NULL;
	struct open_call *call;
	u64 now, elapsed;

	if (!event)
		return HPROBE_NO_ID;
	walk.entering = entering;
	init_position(position, event->context.tracker, is_go_site(position->site), sp);
	call = find_open_call(&position->key);
	if (!call)
		return position->site->event;
	now = bpf_ktime_get_ns();
	elapsed = now > call->path.accounted_ns ? now - call->path.accounted_ns : 0;
	if (can_loop)
		bpf_loop(MAX_OPEN_CALLS, pop_abandoned_call, &walk, 0);
	else
		pop_abandoned_call(0, &walk);

	call = find_open_call(&position->key);
	if (call)
		add_self_time(call, elapsed);
	if (!walk.entering) {
		if (can_loop)
			bpf_loop(MAX_OPEN_CALLS, pop_returned_call, &walk, 0);
		else
			pop_returned_call(0, &walk);
		call = find_open_call(&position->key);
	}
	if (!call)
		return position->site->event;
	call->path.accounted_ns = now;
	return call->path.ancestor == call->path.group && call->level < HPROBE_MAX_PATH_LENGTH ?
		       call->path.group :
		       HPROBE_NO_ID;
}

static __noinline u32 unwind_tree_in_trampoline(u32 index, u64 sp, u32 entering)
{
	return unwind_tree(index, sp, entering, false);
}

/* These three are global, to be verified once, and are separate to fit the stack. */

__noinline u32 hprobe_unwind_tree(u32 index, u64 sp, u32 entering)
{
	return unwind_tree(index, sp, entering, true);
}

/* Count a call of @event below @parent. Returns its group, which is @event if it has no path. */
__noinline u32 hprobe_count_path(u32 parent, u32 event)
{
	struct hprobe_node node = { parent, HPROBE_ID_GROUP, .ends_key = true,
				    .length = sizeof(event) };
	u32 group = HPROBE_NO_ID;
	u64 *hits;

	if (!use_call_tree)
		return event;
	__builtin_memcpy(node.data, &event, sizeof(event));
	if (parent != HPROBE_NO_ID)
		group = intern_key(&nodes, &node, HPROBE_ID_GROUP);
	if (group == HPROBE_NO_ID)
		group = event;
	hits = bpf_map_lookup_elem(&group_hits, &group);
	if (hits)
		atomic_add(*hits, 1);
	return group;
}

__noinline int hprobe_push_path(u32 index, u64 sp, u32 group)
{
	struct stack_position position;
	const struct hprobe_bpf_event *event = use_call_tree ? init_site(&position, index) : NULL;
	struct open_call *call;

	/* An inline instance has no return, so its time stays with its caller. */
	if (!event || position.site->info.flags & HPROBE_NO_FRAME)
		return 0;
	init_position(&position, event->context.tracker, is_go_site(position.site), sp);
	call = push_call(&position.key, find_open_call(&position.key));
	if (!call)
		return 0;
	describe_call(call, &position, &event->context);
	if (call->level == 1) {
		call->path.accounted_ns = bpf_ktime_get_ns();
		call->path.ancestor = HPROBE_NO_ID;
	}
	call->path.group = group;
	if (group != call->event)
		call->path.ancestor = group;
	return 0;
}

static __always_inline void handle_path(const struct hit *hit, bool entering)
{
	u32 parent;
	u64 sp;

	if (!use_call_tree || hit->event->context.tracking != HPROBE_TRACK_PATH)
		return;
	sp = get_call_sp(hit, entering);
	if (hit->source == SOURCE_TRAMPOLINE)
		parent = unwind_tree_in_trampoline(hit->index, sp, entering);
	else
		parent = hprobe_unwind_tree(hit->index, sp, entering);
	if (entering)
		hprobe_push_path(hit->index, sp, hprobe_count_path(parent, hit->site->event));
}

#endif /* __HIDDEN_PROBE_CALL_TREE_H */
