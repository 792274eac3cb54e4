/* SPDX-License-Identifier: GPL-2.0 */
/*
 * --within. Only the outermost call of the scope's function is tracked.
 *
 * After an exception, a deeper stack may by chance leave the return address of that call in
 * place. So a hit is proven only if the function called it, or once the call has returned.
 */
#ifndef __HIDDEN_PROBE_WITHIN_H
#define __HIDDEN_PROBE_WITHIN_H

#include "open-calls.h"

const volatile bool use_scopes;

/* Find the open call of the scope @tracker for a hit at @sp. @position->site must be set. */
static __always_inline struct open_call *find_scope_call(struct stack_position *position,
							 u32 tracker, u64 sp)
{
	init_position(position, tracker, get_tracker(tracker)->is_go, sp);
	return find_open_call(&position->key);
}

static __always_inline void report_anomaly(const struct stack_position *position,
					   enum hprobe_tracker_anomaly anomaly)
{
	get_tracker(position->key.tracker)->anomalies[anomaly] = true;
}

static __always_inline void abandon_scope(struct stack_position *position, struct open_call *call)
{
	if (call->scope.has_unproven_hits)
		report_anomaly(position, HPROBE_ANOMALY_NO_RETURN);
	bpf_map_delete_elem(&open_calls, &position->key);
}

/* These three take a site and the result of get_call_sp(). They are global, to be verified once. */

__noinline int hprobe_enter_scope(u32 index, u64 sp)
{
	struct stack_position position;
	const struct hprobe_bpf_event *event = use_scopes ? init_site(&position, index) : NULL;
	struct open_call *call;

	if (!event || position.site->info.flags & HPROBE_NO_FRAME)
		return 0;
	call = find_scope_call(&position, event->context.tracker, sp);
	if (call && is_nested_call(call, &position))
		return 0;
	if (call)
		abandon_scope(&position, call);
	call = push_call(&position.key, NULL);
	if (!call)
		return 0;
	describe_call(call, &position, &event->context);
	call->scope.address = read_user_reg(HPROBE_REG_PC) - position.site->info.ip_delta;
	call->scope.size = event->context.function_size;
	return 0;
}

__noinline int hprobe_leave_scope(u32 index, u64 sp)
{
	struct stack_position position;
	const struct hprobe_bpf_event *event = use_scopes ? init_site(&position, index) : NULL;
	struct open_call *call;

	if (!event)
		return 0;
	call = find_scope_call(&position, event->context.tracker, sp);
	if (!call || !is_call_open(call, &position)) {
		if (!get_tracker(event->context.tracker)->shares_returns)
			report_anomaly(&position, HPROBE_ANOMALY_NO_ENTRY);
		if (call)
			abandon_scope(&position, call);
	} else if (call->depth != position.depth) {
		return 0;
	} else if (position.site->info.flags & (HPROBE_UNRESOLVED_TAIL_CALL | HPROBE_TAIL_JUMP)) {
		call->scope.has_unproven_hits = false;
		call->scope.is_in_tail_call = true;
	} else {
		bpf_map_delete_elem(&open_calls, &position.key);
	}
	return 0;
}

__noinline int hprobe_is_in_scope(u32 index, u64 sp)
{
	struct stack_position position;
	const struct hprobe_bpf_event *event = use_scopes ? init_site(&position, index) : NULL;
	struct open_call *call;
	u32 flags;
	u64 code;

	if (!event)
		return false;
	call = find_scope_call(&position, event->context.scope, sp);
	if (!call)
		return false;
	/* The kernel counts the returns that it misses, and has no other way to leave a call. */
	if (call->site_flags & HPROBE_KERNEL)
		return is_call_open(call, &position);
	if (!is_call_open(call, &position)) {
		abandon_scope(&position, call);
		return false;
	}
	if (call->scope.is_in_tail_call) {
		report_anomaly(&position, HPROBE_ANOMALY_TAIL_CALL);
		return true;
	}
	flags = position.site->info.flags;
	code = flags & (HPROBE_NO_FRAME | HPROBE_KERNEL) ?
		       read_user_reg(HPROBE_REG_PC) :
		       read_return_address(NULL, sp, flags & HPROBE_32BIT ? 4 : 8) - 1;
	call->scope.has_unproven_hits |= code - call->scope.address >= call->scope.size;
	return true;
}

static __always_inline bool is_in_scope(const struct hit *hit)
{
	return !use_scopes || !hit->event->context.scope ||
	       hprobe_is_in_scope(hit->index,
				  get_call_sp(hit, hit->event->counts_on == HPROBE_ENTRY));
}

static __always_inline void handle_scope(const struct hit *hit, bool entering)
{
	if (!use_scopes || hit->event->context.tracking != HPROBE_TRACK_SCOPE)
		return;
	if (entering)
		hprobe_enter_scope(hit->index, get_call_sp(hit, true));
	else
		hprobe_leave_scope(hit->index, get_call_sp(hit, false));
}

#endif /* __HIDDEN_PROBE_WITHIN_H */
