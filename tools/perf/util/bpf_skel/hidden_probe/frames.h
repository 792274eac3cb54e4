/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Pairs returns with their entries.
 *
 * A call is identified by the stack pointer at its entry, which is at a fixed offset from its
 * CFA. That holds under recursion and through tail calls. A call that longjmp or an exception
 * has ended leaves a stale frame, which a later call overwrites. A user stack belongs to the
 * process, since a fiber may return on another thread.
 */
#ifndef __HIDDEN_PROBE_FRAMES_H
#define __HIDDEN_PROBE_FRAMES_H

#include "hit.h"

constexpr int PAGE_OFFSET_MASK = 0xfff;

struct frame_key {
	u64 owner;     /* the process, or the task in the kernel and for a frame from a fork */
	u64 goroutine; /* or 0 */
	u64 slot;      /* an address, or a depth in a goroutine's stack */
	u64 event;
};

struct frame {
	u64 start; /* in ns, or 0 if it was inherited through fork */
	u64 caller;
	u64 creator; /* the task, or a goroutine's process, whose exit makes the frame stale */
	u64 calls;   /* more than one if tail calls came back to the entry */
	u32 group;   /* that the entry was counted in */
	u32 epoch;   /* exit_epoch when it was inserted */
	u32 jump;    /* the index of the HPROBE_TAIL_JUMP site that it passed plus one, or 0 */
};

GROWING_HASH(frames, struct frame_key, struct frame);
/* The number of frames of all creators that hash to a slot. Most tasks exit without a search. */
SHARED_ARRAY(frame_counts, u64);

/* The exit_epoch at which each owner exited, until its frames have been swept. */
GROWING_HASH(exited_creators, u64, u32);

u32 exit_epoch;
u32 nr_exited_frames;	 /* an upper bound on those that wait for a sweep */
u32 nr_surviving_frames; /* after the last sweep */
/* The bounds on how many frames wait for a sweep. */
const volatile u32 min_sweep_size;
const volatile u32 max_sweep_size;

const volatile bool use_frames;
/* Some event follows tail calls. */
const volatile bool use_callees;

static __always_inline u64 *get_frame_count(u64 owner)
{
	u32 slot = (owner * 0x9e3779b97f4a7c15ULL >> 32) % HPROBE_OWNER_SLOTS;

	return bpf_map_lookup_elem(&frame_counts, &slot);
}

static __always_inline void count_frames(u64 owner, s64 change)
{
	u64 *nr_frames = get_frame_count(owner);

	if (nr_frames)
		atomic_add(*nr_frames, change);
}

static __always_inline u64 get_creator(const struct frame_key *key)
{
	return key->goroutine ? key->owner : bpf_get_current_task();
}

static __always_inline bool insert_frame(struct frame_key *key, struct frame *frame, u64 creator)
{
	frame->epoch = exit_epoch;
	frame->creator = creator;
	if (bpf_map_update_elem(&frames, key, frame, BPF_NOEXIST))
		return false;
	count_frames(creator, 1);
	return true;
}

static __always_inline void count_open_jumps(u32 jump, s32 change)
{
	u32 index = jump - 1;
	struct hprobe_bpf_site *site = jump ? bpf_map_lookup_elem(&sites, &index) : NULL;

	if (site)
		atomic_add(site->tail.nr_open, change);
}

static __always_inline void set_frame_jump(struct frame *frame, u32 jump)
{
	if (!use_callees)
		return;
	count_open_jumps(frame->jump, -1);
	frame->jump = jump;
	count_open_jumps(jump, 1);
}

/* A new task may have the address of one that has exited, and find its frames. */
static __always_inline bool has_exited_since(u64 creator, u32 since)
{
	u32 *epoch = since != exit_epoch ? bpf_map_lookup_elem(&exited_creators, &creator) : NULL;

	return epoch && (s32)(since - *epoch) < 0;
}

static __always_inline bool has_creator_exited(const struct frame *frame)
{
	return has_exited_since(frame->creator, frame->epoch);
}

static __always_inline void delete_frame(struct frame_key *key, struct frame *frame)
{
	u64 creator = frame->creator;

	set_frame_jump(frame, 0);
	if (!bpf_map_delete_elem(&frames, key))
		count_frames(creator, -1);
}

/* This may change @key to that of a frame from a fork, when the child's pid was not known. */
static __always_inline struct frame *find_frame(struct frame_key *key)
{
	struct frame *frame = bpf_map_lookup_elem(&frames, key);

	if (frame || !use_callees || key->goroutine)
		return frame;
	key->owner = bpf_get_current_task();
	return bpf_map_lookup_elem(&frames, key);
}

/* Return the stack pointer that the call had at its entry. */
static __always_inline u64 get_frame_base(const struct hit *hit, bool entering)
{
	/* fentry and fexit of one call are given the same context, on the kernel's stack. */
	if (hit->source == SOURCE_TRAMPOLINE)
		return (u64)hit->ctx;
	if (!entering && hit->site->info.flags & HPROBE_RETURN_PROBE)
		return get_sp(hit->ctx) - get_return_address_size(get_word_size(hit));
	return get_sp(hit->ctx) + (entering ? hit->site->info.sp_delta : 0);
}

static __always_inline void init_frame_key(struct frame_key *key, const struct hit *hit, u64 base)
{
	*key = (struct frame_key){ .slot = base, .event = hit->site->event };
	key->owner = hit->source == SOURCE_USER ? bpf_get_current_pid_tgid() >> 32 :
						  bpf_get_current_task();
	if (hit->source == SOURCE_USER &&
	    (hit->site->info.flags & (HPROBE_GO | HPROBE_32BIT)) == HPROBE_GO) {
		key->goroutine = get_goroutine(hit->ctx);
		key->slot = read_user_word(hit, key->goroutine + GO_STACK_HI) - base;
	}
}

static __always_inline u64 read_frame_caller(const struct hit *hit, u64 base)
{
	if (!use_callees || hit->source != SOURCE_USER || !hit->event->follows)
		return 0;
	return read_return_address(hit->ctx, base, get_word_size(hit));
}

/*
 * Another return address shows that @frame is stale, unless it is the trampoline of the
 * kernel's return probes, which starts a page.
 */
static __always_inline bool is_frame_live(const struct frame *frame, u64 caller)
{
	return caller == frame->caller || !(caller & PAGE_OFFSET_MASK);
}

/* Insert the frame of the call at @hit. Returns false if the table is full. */
static __always_inline bool open_frame(const struct hit *hit, bool timed)
{
	u64 base = get_frame_base(hit, true);
	struct frame *old, frame = { .caller = read_frame_caller(hit, base), .calls = 1 };
	struct frame_key key;

	init_frame_key(&key, hit, base);
	frame.group = hit->group;
	frame.start = timed ? bpf_ktime_get_ns() : 0;
	if (insert_frame(&key, &frame, get_creator(&key)))
		return true;

	old = bpf_map_lookup_elem(&frames, &key);
	if (!old)
		return false;
	set_frame_jump(old, 0);
	if (hit->site->info.flags & HPROBE_REENTERS && is_frame_live(old, frame.caller) &&
	    !has_creator_exited(old)) {
		old->calls++;
		return true;
	}
	count_frames(old->creator, -1);
	count_frames(frame.creator, 1);
	*old = frame;
	return true;
}

/* Move the frame of the call at @hit from the table to @frame. Returns false if it has none. */
static __always_inline bool close_frame(const struct hit *hit, bool entering, struct frame *frame)
{
	u64 base = get_frame_base(hit, entering);
	struct frame_key key;
	struct frame *found;

	init_frame_key(&key, hit, base);
	found = find_frame(&key);
	if (!found)
		return false;
	*frame = *found;
	delete_frame(&key, found);
	if (key.owner == frame->creator && has_creator_exited(frame))
		return false;
	return !(hit->site->info.flags & HPROBE_IF_OPEN) ||
	       is_frame_live(frame, read_frame_caller(hit, base));
}

struct fork_pair {
	u64 parent;
	u64 child;
};

static long copy_frame(void *map, struct frame_key *key, struct frame *frame,
		       struct fork_pair *pair)
{
	struct frame_key child_key = *key;
	struct frame *old, copy = *frame;

	if (frame->creator != pair->parent || !frame->caller || has_creator_exited(frame))
		return 0;
	child_key.owner = pair->child;
	copy.start = 0;
	old = bpf_map_lookup_elem(&frames, &child_key);
	if (old)
		delete_frame(&child_key, old);
	if (insert_frame(&child_key, &copy, pair->child))
		count_open_jumps(copy.jump, 1);
	return 0;
}

/* The child of a fork returns from its parent's calls, those that went on in a callee too. */
static __always_inline void copy_frames_on_fork(u64 child)
{
	struct fork_pair pair = { .parent = bpf_get_current_task(), .child = child };
	u64 *nr_frames = get_frame_count(pair.parent);

	if (nr_frames && *nr_frames)
		bpf_for_each_map_elem(&frames, copy_frame, &pair, 0);
}

static long sweep_frame(void *map, struct frame_key *key, struct frame *frame, void *unused)
{
	struct frame_key own_key = *key;

	if (has_creator_exited(frame))
		delete_frame(&own_key, frame);
	else
		nr_surviving_frames++;
	return 0;
}

static long delete_exited_creator(void *map, u64 *key, u32 *epoch, u32 *swept_epoch)
{
	u64 owner = *key;

	if ((s32)(*epoch - *swept_epoch) <= 0)
		bpf_map_delete_elem(&exited_creators, &owner);
	return 0;
}

static __always_inline void record_exit(u64 owner)
{
	u64 *nr_frames = get_frame_count(owner);
	u32 epoch;

	if (!nr_frames || !*nr_frames)
		return;
	epoch = __sync_fetch_and_add(&exit_epoch, 1) + 1;
	bpf_map_update_elem(&exited_creators, &owner, &epoch, BPF_ANY);
	atomic_add(nr_exited_frames, *nr_frames);
}

/* In entry-values.h. They count as frames of their creators. */
static __always_inline void sweep_entry_values(void);

/* A sweep visits every frame, so it is deferred until an eighth of them may be stale. */
static __always_inline void sweep_frames_on_exit(void)
{
	u64 ids = bpf_get_current_pid_tgid();
	u32 epoch, size = nr_surviving_frames / 8;

	record_exit(bpf_get_current_task());
	if (ids >> 32 == (u32)ids)
		record_exit(ids >> 32);
	if (nr_exited_frames < min_sweep_size ||
	    (nr_exited_frames < size && nr_exited_frames < max_sweep_size))
		return;

	epoch = exit_epoch;
	nr_exited_frames = 0;
	nr_surviving_frames = 0;
	bpf_for_each_map_elem(&frames, sweep_frame, NULL, 0);
	sweep_entry_values();
	bpf_for_each_map_elem(&exited_creators, delete_exited_creator, &epoch, 0);
}

#endif /* __HIDDEN_PROBE_FRAMES_H */
