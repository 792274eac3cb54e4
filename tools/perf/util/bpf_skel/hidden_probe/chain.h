/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows the frame pointers of a user probe's task.
 *
 * The kernel's unwinder usually ends in a page fault, on the small number that the C library
 * leaves in the frame pointer, and that costs as much as the rest of a sample. It also adds
 * the function's caller or not, by a heuristic that a sample does not show.
 *
 * The state is in the buffer, where the verifier does not track it.
 */
#ifndef __HIDDEN_PROBE_CHAIN_H
#define __HIDDEN_PROBE_CHAIN_H

#include "buffers.h"
#include "hit.h"
#include "sample_abi.h"

#define PAGE_SIZE 4096
#define BPF_F_USER_STACK 0x100

/* The maximum number of frames in a call chain, or 0 if the run has no call chains. */
const volatile u32 frame_limit;

/* Return the highest offset in a record that a call chain can reach. */
static __always_inline u64 get_chain_limit(void)
{
	return record_limit + HPROBE_CHAIN_GAP + frame_limit * sizeof(u64);
}

static __always_inline struct hprobe_stack_walk *get_walk(struct record_buffer *buf)
{
	return (void *)buf->record + get_chain_limit() + sizeof(u64);
}

/* Make the window contain the @size bytes at @addr. It touches no other page. */
static __always_inline bool fill_window(struct hprobe_stack_walk *walk, u64 addr, u64 size)
{
	u64 in_page = PAGE_SIZE - addr % PAGE_SIZE;

	if (addr - walk->start < walk->nr_valid && addr - walk->start + size <= walk->nr_valid)
		return true;
	size = clamp_to(in_page > size ? in_page : size, HPROBE_STACK_WINDOW);
	walk->start = addr;
	walk->nr_valid = 0;
	if (addr < PAGE_SIZE || bpf_probe_read_user(walk->window, size, (void *)addr))
		return false;
	walk->nr_valid = size;
	return true;
}

static __always_inline u64 get_window_word(const struct hprobe_stack_walk *walk, u64 addr)
{
	u64 word = *(u64 *)(walk->window + clamp_to(addr - walk->start, HPROBE_STACK_WINDOW));

	return word << (64 - 8 * walk->word_size) >> (64 - 8 * walk->word_size);
}

/* Append the return address of the next frame. Returns whether the chain has ended. */
static long unwind_frame(u32 iteration, struct record_buffer **buf)
{
	struct hprobe_stack_walk *walk = get_walk(*buf);
	u64 caller;

	if (!fill_window(walk, walk->fp, 2 * walk->word_size))
		return true;
	caller = get_window_word(walk, walk->fp + walk->word_size);
	*(u64 *)((*buf)->record + clamp_to(walk->next, get_chain_limit())) = caller;
	walk->next += sizeof(u64);
	/* The trampoline of the kernel's return probes starts a page. */
	walk->swapped |= caller && !(caller % PAGE_SIZE);
	walk->fp = get_window_word(walk, walk->fp);
	return false;
}

/* Only the kernel knows the return addresses that its return probes have replaced. */
static __always_inline u32 get_kernel_chain(const struct hit *hit, void *frames, u32 nr)
{
	u64 capacity = frame_limit * sizeof(u64);
	long size = bpf_get_stack(hit->ctx, frames, capacity, BPF_F_USER_STACK | 1);

	/*
	 * The flags say how many frames to skip: the site, and a caller that the heuristic
	 * added.
	 */
	if (size > (long)(nr * sizeof(u64)))
		size = bpf_get_stack(hit->ctx, frames, capacity, BPF_F_USER_STACK | 2);
	return size > 0 ? (u64)size / sizeof(u64) : 0;
}

/* Start a walk, and return the word at @addr or 0. That read usually covers the first frames. */
static __always_inline u64 start_chain(const struct hit *hit, struct record_buffer *buf, u64 addr)
{
	struct hprobe_stack_walk *walk = get_walk(buf);

	walk->fp = get_word_size(hit) == sizeof(u32) ? (u32)get_fp(hit->ctx) : get_fp(hit->ctx);
	walk->word_size = get_word_size(hit);
	walk->nr_valid = 0;
	walk->swapped = false;
	return fill_window(walk, addr, walk->word_size) ? get_window_word(walk, addr) : 0;
}

/* Append up to @max_frames return addresses to a record of @size bytes. Returns their count. */
static __always_inline u32 walk_chain(const struct hit *hit, struct record_buffer *buf, u64 size,
				      u32 max_frames)
{
	struct hprobe_stack_walk *walk = get_walk(buf);
	u64 first = clamp_to(size, record_limit) + HPROBE_CHAIN_GAP;
	u32 nr;

	walk->next = first;
	bpf_loop(max_frames, unwind_frame, &buf, 0);
	nr = (walk->next - first) / sizeof(u64);
	return walk->swapped && nr < max_frames ? get_kernel_chain(hit, buf->record + first, nr) :
						  nr;
}

#endif /* __HIDDEN_PROBE_CHAIN_H */
