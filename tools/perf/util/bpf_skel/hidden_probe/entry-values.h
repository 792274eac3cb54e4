/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps the arguments and the start time of a call until its return.
 *
 * The entry runs the save part of the site's bytecode, and stores the result under the key of
 * the call's frame. An entry that is not counted deletes whatever an earlier call left under
 * that key, so a return finds either the values of its own call or none.
 *
 * Tail calls that come back to the entry share one frame. Their depth is part of the key.
 */
#ifndef __HIDDEN_PROBE_ENTRY_VALUES_H
#define __HIDDEN_PROBE_ENTRY_VALUES_H

#include "args.h"
#include "frames.h"

/* The values of calls beyond this depth in one frame are not saved. */
constexpr u32 MAX_SAVED_DEPTH = 1024;

/* Perf sets the size of a value too. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(struct frame_key));
	__uint(value_size, sizeof(struct hprobe_entry_values));
} entry_values SEC(".maps");

static __always_inline bool has_entry_values(const struct hit *hit)
{
	return use_entry_values && hit->source != SOURCE_TRAMPOLINE &&
	       hit->site->info.flags & HPROBE_ENTRY_VALUES;
}

/* Set @key for the call at the site @index. Returns the site, or NULL. */
static __always_inline const struct hprobe_bpf_site *init_call_key(struct frame_key *key,
								   struct pt_regs *regs, u32 index,
								   bool entering)
{
	struct hit hit = { .ctx = regs };

	hit.site = use_entry_values ? bpf_map_lookup_elem(&sites, &index) : NULL;
	if (!hit.site)
		return NULL;
	hit.source = hit.site->info.flags & HPROBE_KERNEL ? SOURCE_KPROBE : SOURCE_USER;
	init_frame_key(key, &hit, get_frame_base(&hit, entering));
	return hit.site;
}

static __always_inline void set_key_depth(struct frame_key *key, u64 depth)
{
	key->event = (u32)key->event | depth << 32;
}

/* Like find_frame(), this may change @key to that of a call from a fork. */
static __always_inline struct hprobe_entry_values *lookup_entry_values(struct frame_key *key)
{
	struct hprobe_entry_values *values = bpf_map_lookup_elem(&entry_values, key);

	if (values || key->goroutine)
		return values;
	key->owner = bpf_get_current_task();
	return bpf_map_lookup_elem(&entry_values, key);
}

static __always_inline void delete_entry_values(struct frame_key *key)
{
	struct hprobe_entry_values *values = bpf_map_lookup_elem(&entry_values, key);
	u64 creator = values ? values->creator : 0;

	if (values && !bpf_map_delete_elem(&entry_values, key))
		count_frames(creator, -1);
}

/*
 * The next three functions are global, so that they are verified once, and their keys are not
 * on the stack while the interpreter runs.
 */

/* Store the values in @buffer for the call that enters at the site @index. */
__noinline int hprobe_store_entry_values(struct bpf_user_pt_regs_t *ctx, u32 index, u32 buffer,
					 u32 has_frame)
{
	struct hprobe_entry_values *values;
	struct record_buffer *buf;
	struct frame_key key;
	struct frame *frame;

	if (!init_call_key(&key, &ctx->regs, index, true))
		return 0;
	if (has_frame) {
		frame = bpf_map_lookup_elem(&frames, &key);
		if (frame && frame->calls > MAX_SAVED_DEPTH)
			return 0;
		if (frame)
			set_key_depth(&key, frame->calls - 1);
		else
			buffer = NO_BUFFER;
	}
	delete_entry_values(&key);
	buf = get_buffer(buffer);
	if (!buf) {
		key.owner = bpf_get_current_task();
		delete_entry_values(&key);
		return 0;
	}

	values = (void *)buf->record;
	values->creator = get_creator(&key);
	values->epoch = exit_epoch;
	if (key.goroutine)
		bpf_probe_read_user(&values->go_stack, sizeof(values->go_stack),
				    (void *)key.goroutine);
	values->start = bpf_ktime_get_ns();
	if (!bpf_map_update_elem(&entry_values, &key, values, BPF_NOEXIST))
		count_frames(values->creator, 1);
	return 0;
}

/* Set *@address to the values of the call that returns at the site @index, if it has any. */
__noinline int hprobe_find_entry_values(struct bpf_user_pt_regs_t *ctx, u32 index, u32 depth,
					u64 *address)
{
	struct hprobe_entry_values *values;
	struct frame_key key;

	if (!address || !init_call_key(&key, &ctx->regs, index, false))
		return 0;
	set_key_depth(&key, depth);
	values = lookup_entry_values(&key);
	if (!values ||
	    (key.owner == values->creator && has_exited_since(values->creator, values->epoch)))
		return 0;
	values->duration = bpf_ktime_get_ns() - values->start;
	*address = (u64)values;
	return 0;
}

/* Delete the values of the call that returns at the site @index. */
__noinline int hprobe_delete_entry_values(struct bpf_user_pt_regs_t *ctx, u32 index, u32 depth)
{
	struct frame_key key;

	if (!init_call_key(&key, &ctx->regs, index, false))
		return 0;
	set_key_depth(&key, depth);
	if (lookup_entry_values(&key))
		delete_entry_values(&key);
	return 0;
}

/* Call this at an entry, after its frame has been opened. */
static __always_inline void save_entry_values(const struct hit *hit)
{
	struct record_buffer *buf;

	if (!has_entry_values(hit))
		return;
	buf = acquire_record(hit);
	if (buf)
		fill_entry_values(hit, buf);
	hprobe_store_entry_values((void *)hit->ctx, hit->index, buf ? buf->index : NO_BUFFER,
				  hit->event->follows);
	if (buf)
		release_record(buf);
}

/* Call this for a hit outside the target, or of a disabled event. Its return may be counted. */
static __always_inline void discard_entry_values(const struct hit *hit)
{
	if (hit->site && has_entry_values(hit) && hit->site->info.flags & HPROBE_ENTRY)
		hprobe_store_entry_values((void *)hit->ctx, hit->index, NO_BUFFER, false);
}

/* Returns the address of the values at @depth of the frame that returns at @index, or 0. */
static __always_inline u64 find_entry_values(void *ctx, u32 index, u32 depth)
{
	u64 address = 0;

	hprobe_find_entry_values(ctx, index, depth, &address);
	return address;
}

/*
 * Of the @calls calls that end at @hit, select the innermost ones that have the same values, and
 * return their number. The others are left in @hit->nr_outer_calls.
 */
static __always_inline u64 select_ended_calls(struct hit *hit, u64 calls)
{
	if (!has_entry_values(hit))
		return calls;
	hit->nr_outer_calls = calls > MAX_SAVED_DEPTH ? MAX_SAVED_DEPTH : calls - 1;
	hit->entry_values = find_entry_values(hit->ctx, hit->index, hit->nr_outer_calls);
	return calls - hit->nr_outer_calls;
}

static __always_inline void release_entry_values(const struct hit *hit)
{
	if (has_entry_values(hit) && hit->entry_values)
		hprobe_delete_entry_values((void *)hit->ctx, hit->index, hit->nr_outer_calls);
}

static long copy_entry_values(void *map, struct frame_key *key, struct hprobe_entry_values *values,
			      struct fork_pair *pair)
{
	struct frame_key child_key = *key;
	struct hprobe_entry_values *copy;

	/* A child does not return from the kernel functions of its parent. */
	if (values->creator != pair->parent || (s64)key->slot < 0 ||
	    has_exited_since(pair->parent, values->epoch))
		return 0;
	child_key.owner = pair->child;
	delete_entry_values(&child_key);
	bpf_map_update_elem(&entry_values, &child_key, values, BPF_NOEXIST);
	copy = bpf_map_lookup_elem(&entry_values, &child_key);
	if (copy) {
		copy->creator = pair->child;
		copy->epoch = exit_epoch;
		count_frames(pair->child, 1);
	}
	return 0;
}

/* The child of a fork returns from the calls that its parent entered. */
static __always_inline void copy_entry_values_on_fork(u64 child)
{
	struct fork_pair pair = { .parent = bpf_get_current_task(), .child = child };
	u64 *nr_frames = get_frame_count(pair.parent);

	if (nr_frames && *nr_frames)
		bpf_for_each_map_elem(&entry_values, copy_entry_values, &pair, 0);
}

static long delete_if_orphaned(void *map, struct frame_key *key, struct hprobe_entry_values *values,
			       void *unused)
{
	struct frame_key own_key = *key;

	if (has_exited_since(values->creator, values->epoch))
		delete_entry_values(&own_key);
	else
		nr_surviving_frames++;
	return 0;
}

static __always_inline void sweep_entry_values(void)
{
	if (use_entry_values)
		bpf_for_each_map_elem(&entry_values, delete_if_orphaned, NULL, 0);
}

#endif /* __HIDDEN_PROBE_ENTRY_VALUES_H */
