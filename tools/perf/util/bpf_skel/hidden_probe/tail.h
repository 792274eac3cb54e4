/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows a call through a tail jump, to a return that other callers share.
 *
 * The jump marks its call's stack slot with a bit for its event. A shared return
 * reads that one mark, so a trap of another caller costs the same however many
 * events have a site there.
 */
#ifndef __HIDDEN_PROBE_TAIL_H
#define __HIDDEN_PROBE_TAIL_H

#include "branches.h"
#include "frames.h"

/* Marks are frames of this event, so that they follow the task through fork and exit. */
constexpr __u64 MARK_EVENT = ~0ULL;

const volatile bool use_tails;

static __always_inline u64 get_event_bit(const struct hprobe_bpf_site *site)
{
	return 1ULL << site->event % 64;
}

static __always_inline bool set_tail_mark(struct frame_key *key, const struct hit *hit)
{
	struct frame *old, mark = { .caller = 1, .calls = get_event_bit(hit->site) };

	key->event = MARK_EVENT;
	old = bpf_map_lookup_elem(&frames, key);
	if (!old)
		return insert_frame(key, &mark, get_creator(key));
	old->calls |= mark.calls;
	count_frames(old->creator, -1);
	old->creator = get_creator(key);
	count_frames(old->creator, 1);
	old->epoch = exit_epoch;
	return true;
}

/* Returns true if the return of the call at @hit will be seen in the function that it jumps to. */
static __always_inline bool follow_tail_jump(const struct hit *hit)
{
	struct hprobe_tail_state *state = &hit->site->tail;
	struct frame_key key;
	struct frame *frame;

	if (!use_tails || hit->source != SOURCE_USER || !(hit->site->info.flags & HPROBE_TAIL_JUMP))
		return false;
	init_frame_key(&key, hit, get_frame_base(hit, false));
	frame = find_frame(&key);
	if (!frame)
		return false;

	/* In this order, the supervisor cannot set the flag and then overlook this call. */
	set_frame_jump(frame, hit->index + 1);
	if (!*(volatile u32 *)&state->unfollowed && set_tail_mark(&key, hit))
		return true;
	if (__sync_fetch_and_add(&state->nr_unfollowed, 1) + 1 == state->wake_at)
		wake_supervisor();
	return false;
}

/* The event bits of the calls that end at the HPROBE_IN_TAIL site of @hit. */
static __always_inline u64 take_tail_mark(const struct hit *hit)
{
	struct frame_key key;
	struct frame *mark;
	u64 events;

	if (!is_call_end(hit))
		return 0;
	init_frame_key(&key, hit, get_frame_base(hit, false));
	key.event = MARK_EVENT;
	mark = find_frame(&key);
	if (!mark)
		return 0;
	events = mark->calls;
	/* At a jump, other events may go on following the call. */
	if (!(hit->site->info.flags & HPROBE_UNRESOLVED_TAIL_CALL))
		delete_frame(&key, mark);
	return events;
}

static __always_inline void count_tail_trap(struct hprobe_tail_state *state, bool is_stray)
{
	if (!is_stray)
		atomic_add(state->nr_returns, 1);
	else if ((__sync_fetch_and_add(&state->nr_strays, 1) + 1) % HPROBE_STRAY_BATCH == 0)
		wake_supervisor();
}

#endif /* __HIDDEN_PROBE_TAIL_H */
