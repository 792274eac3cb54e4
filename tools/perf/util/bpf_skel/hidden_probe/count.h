/* SPDX-License-Identifier: GPL-2.0 */
/* Counts, pairs and times a hit. All attach mechanisms share this code. */
#ifndef __HIDDEN_PROBE_COUNT_H
#define __HIDDEN_PROBE_COUNT_H

#include "args.h"
#include "branches.h"
#include "call-depth.h"
#include "call-tree.h"
#include "entry-values.h"
#include "frames.h"
#include "groups.h"
#include "hit.h"
#include "loops.h"
#include "sample.h"
#include "spans.h"
#include "tail.h"
#include "target.h"
#include "within.h"
#include "histogram.h"

/* HPROBE_ENTRY, HPROBE_RETURN or both: what the events of this run count. */
const volatile u32 counted_site_flags;

/* The calls that end at a return site. */
struct ended_calls {
	u64 calls;
	u64 ns;
	bool paired;
};

/* Returns false if the event's scope or filter rejects @hit. */
static __always_inline bool count_accepted_calls(struct hit *hit, u64 calls)
{
	if (!handle_call_depth(hit, is_in_scope(hit) && run_filter(hit)))
		return false;
	if (!aggregate_hit(hit, calls)) {
		atomic_add(hit->counters->table_full, calls);
		return false;
	}
	atomic_add(hit->counters->hits, calls);
	emit_samples(hit, calls);
	return true;
}

/* Count @calls calls at @hit, and pass it to its tracker. Returns false if it is rejected. */
static __always_inline bool count_calls(struct hit *hit, u64 calls)
{
	bool is_accepted = is_auxiliary(hit) || count_accepted_calls(hit, calls);

	handle_scope(hit, true);
	handle_span(hit, is_accepted);
	if (is_accepted)
		handle_path(hit, true);
	return is_accepted;
}

static __always_inline void handle_entry(struct hit *hit, bool is_accepted)
{
	struct hprobe_histogram *histogram;
	struct frame stale;

	if (!use_frames || !hit->event->paired)
		return;
	histogram = get_histogram(hit);

	if (hit->site->info.flags & HPROBE_NO_FRAME) {
		if (histogram && is_accepted)
			atomic_add(histogram->untimed, 1);
	} else if (!is_accepted) {
		/* Its return must not find the frame of a call that never returned. */
		close_frame(hit, true, &stale);
	} else if (open_frame(hit, histogram)) {
		if (histogram)
			atomic_add(histogram->opened, 1);
	} else if (hit->event->counts_on == HPROBE_RETURN && hit->event->follows) {
		hit->event->overflowed = true;
		atomic_add(hit->counters->table_full, 1);
	} else if (histogram) {
		atomic_add(histogram->untimed, 1);
	}
}

static __always_inline struct ended_calls handle_return(struct hit *hit)
{
	u64 now = use_latency ? bpf_ktime_get_ns() : 0;
	struct frame frame;

	if (!is_call_end(hit) || follow_tail_jump(hit))
		return (struct ended_calls){};
	if (!use_frames || !hit->event->paired)
		return (struct ended_calls){ .calls = 1 };
	if (close_frame(hit, false, &frame)) {
		hit->group = frame.group;
		return (struct ended_calls){ frame.calls, now - frame.start, frame.start != 0 };
	}
	/* After an overflow, a call without a frame has been counted as missed. */
	return (struct ended_calls){
		.calls = !(hit->site->info.flags & HPROBE_IF_OPEN) && !hit->event->overflowed,
	};
}

static __always_inline void record_latency(struct hit *hit, const struct ended_calls *returned,
					   bool is_accepted)
{
	struct hprobe_histogram *histogram = get_histogram(hit);
	bool timed = !(hit->site->info.flags & HPROBE_UNRESOLVED_TAIL_CALL);

	if (!histogram || !returned->paired)
		return;
	atomic_add(histogram->closed, returned->calls);
	if (!is_accepted)
		return;
	if (timed) {
		add_to_histogram(histogram, returned->ns);
		aggregate_duration(hit, returned->ns);
	}
	if (returned->calls > timed)
		atomic_add(histogram->untimed, returned->calls - timed);
}

static __always_inline void count_in_target(struct hit *hit)
{
	u32 counted = counted_site_flags & hit->event->counts_on;
	u32 flags = hit->site->info.flags;
	struct ended_calls returned = { .calls = hit->nr_outer_calls };
	bool is_accepted = true;

	if (!returned.calls) {
		if (flags & HPROBE_ENTRY && !is_loop_pass(hit) && !is_entry_edge_skipped(hit)) {
			handle_entry(hit, !(counted & HPROBE_ENTRY) || count_calls(hit, 1));
			save_entry_values(hit);
		}
		mark_loop_pass(hit);
		if (!(flags & HPROBE_RETURN))
			return;
		returned = handle_return(hit);
	}
	if (returned.calls) {
		handle_scope(hit, false);
		handle_path(hit, false);
	}
	if (counted & HPROBE_RETURN && returned.calls) {
		is_accepted = count_calls(hit, select_ended_calls(hit, returned.calls));
		release_entry_values(hit);
		if (is_accepted && flags & HPROBE_MAY_UNWIND && !hit->site->taken)
			hit->site->taken = true;
	}
	record_latency(hit, &returned, is_accepted);
}

static __always_inline void count_outside_target(struct hit *hit, enum target_match target_match)
{
	u32 flags = hit->site->info.flags;

	if (!(flags & hit->event->counts_on) || is_entry_edge_skipped(hit))
		return;
	if (hit->event->counts_on == HPROBE_RETURN && !is_call_end(hit))
		return;
	if (target_match == UNTRACKED)
		atomic_add(hit->counters->table_full, 1);
	else
		atomic_add(hit->counters->outside, 1);
}

/* Fill in @hit from its index. Returns true if it is in the target of an enabled event. */
static __always_inline bool init_hit(struct hit *hit)
{
	u32 index = hit->index, event, shard;
	enum target_match target_match;

	hit->site = bpf_map_lookup_elem(&sites, &index);
	if (!hit->site)
		return false;
	event = hit->site->event;
	hit->cpu = bpf_get_smp_processor_id();
	hit->counters = get_counters(event, hit->cpu);
	hit->event = bpf_map_lookup_elem(&events, &event);
	if (!hit->counters || !hit->event || !hit->event->enabled)
		return false;

	shard = hit->cpu;
	target_match = match_target(hit, &shard);
	if (target_match != INSIDE) {
		count_outside_target(hit, target_match);
		return false;
	}
	if (thread_shards)
		hit->counters = get_counters(hit->site->event, shard);
	return hit->counters;
}

/*
 * Handle the site @index or, if @nr_outer_calls, only count more of the calls that end there.
 * Returns the next value of @nr_outer_calls.
 */
static __always_inline u32 handle_site(void *ctx, u32 index, enum source source, u32 nr_outer_calls)
{
	struct hit hit = { .source = source, .ctx = ctx, .index = index };

	if (!init_hit(&hit)) {
		discard_entry_values(&hit);
		return 0;
	}
	hit.nr_outer_calls = use_entry_values ? nr_outer_calls : 0;
	count_in_target(&hit);
	return hit.nr_outer_calls;
}

/* Handle the kernel site @index. Returns 0, which keeps a hit from going on to the perf event. */
static __always_inline int handle_hit(void *ctx, u32 index, enum source source)
{
	handle_site(ctx, index, source, 0);
	return 0;
}

/* Handle the user site @index, which only counts each hit. */
static __always_inline void handle_plain_hit(void *ctx, u32 index)
{
	struct hit hit = { .source = SOURCE_USER, .ctx = ctx, .index = index };

	if (init_hit(&hit))
		atomic_add(hit.counters->hits, 1);
}

#endif /* __HIDDEN_PROBE_COUNT_H */
