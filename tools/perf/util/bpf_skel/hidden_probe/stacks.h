/* SPDX-License-Identifier: GPL-2.0 */
/* Builds the keys "caller" and "stack", in the format of stack_abi.h. */
#ifndef __HIDDEN_PROBE_STACKS_H
#define __HIDDEN_PROBE_STACKS_H

#include "regions.h"

/* The user frames grow down from this index, and the kernel's grow up. */
constexpr int SITE_SLOT = HPROBE_MAX_STACK_DEPTH;
/* The kernel's call chain may start with a trampoline. */
constexpr int CALLER_CHAIN_LENGTH = HPROBE_MAX_CALLER_FRAMES - 1;

/* There is one for each scratch buffer, with the same index. */
struct stack_buffer {
	struct region_lookup lookup;
	struct hprobe_stack_walk walk;
	u64 nr_caller_frames;
	u64 nr_user_frames;
	u64 nr_kernel_frames;
	u64 caller[HPROBE_MAX_CALLER_FRAMES];
	u64 frames[SITE_SLOT + 2 + HPROBE_MAX_STACK_DEPTH];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct stack_buffer);
} stack_buffers SEC(".maps");

SHARED_ARRAY(frame_rules, struct hprobe_frame_rule);

const volatile bool use_caller_keys;
/* The maximum number of user frames and of kernel frames, or 0 if no key is a stack. */
const volatile u32 stack_depth;

static __always_inline struct stack_buffer *get_stack_buffer(u32 index)
{
	return use_caller_keys || stack_depth ? bpf_map_lookup_elem(&stack_buffers, &index) : NULL;
}

static __always_inline void push_user_frame(struct stack_buffer *stack, u64 frame)
{
	stack->frames[clamp_to(SITE_SLOT - ++stack->nr_user_frames, SITE_SLOT)] = frame;
}

/* Add the return address of the next frame. Returns whether the stack has ended. */
static long follow_frame_pointer(u32 iteration, struct stack_buffer **context)
{
	struct stack_buffer *stack = *context;
	struct hprobe_stack_walk *walk = &stack->walk;
	u64 frame;

	if (stack->nr_user_frames >= stack_depth ||
	    !fill_window(walk, walk->fp, 2 * walk->word_size))
		return true;
	frame = encode_frame(&stack->lookup, get_window_word(walk, walk->fp + walk->word_size));
	if (frame == HPROBE_FRAME_UNKNOWN)
		return true;
	push_user_frame(stack, frame);
	walk->fp = get_window_word(walk, walk->fp);
	return false;
}

static __always_inline void start_stack(struct stack_buffer *stack, u32 site, bool can_lock)
{
	stack->lookup.size = 0;
	stack->lookup.can_lock = can_lock;
	stack->walk.nr_valid = 0;
	stack->nr_user_frames = 0;
	stack->nr_kernel_frames = 0;
	stack->nr_caller_frames = 1;
	stack->caller[0] = stack->frames[SITE_SLOT] = HPROBE_FRAME_SITE | site;
}

/* Returns the frame pointer of the caller. @base is the stack pointer at the function's entry. */
static __always_inline u64 get_caller_fp(const struct hit *hit,
					 const struct hprobe_frame_rule *rule, u64 base)
{
	u64 fp = get_word_size(hit) == sizeof(u32) ? (u32)get_fp(hit->ctx) : get_fp(hit->ctx);

	if (rule->saved_fp_offset)
		return read_user_word(hit, base + rule->saved_fp_offset);
	/* The unwind table of Go does not say where the frame pointer is saved. */
	return fp == base - get_word_size(hit) ? read_user_word(hit, fp) : fp;
}

/* These two fill @buffer for the site @index. They are global, to be verified once. */

__noinline int hprobe_read_user_stack(struct bpf_user_pt_regs_t *ctx, u32 index, u32 buffer)
{
	struct hit hit = { .source = SOURCE_USER, .ctx = &ctx->regs };
	struct stack_buffer *stack = get_stack_buffer(buffer);
	const struct hprobe_frame_rule *rule;
	u64 base, frame;

	if (!stack)
		return 0;
	hit.site = bpf_map_lookup_elem(&sites, &index);
	rule = bpf_map_lookup_elem(&frame_rules, &index);
	if (!hit.site || !rule)
		return 0;
	start_stack(stack, index, true);
	if (rule->is_own_caller && !stack_depth)
		return 0;

	base = read_reg(&hit, rule->reg) + rule->offset;
	frame = encode_frame(&stack->lookup,
			     read_return_address(hit.ctx, base, get_word_size(&hit)));
	if (!rule->is_own_caller)
		stack->caller[0] = frame;
	if (!stack_depth)
		return 0;
	push_user_frame(stack, frame);
	stack->walk.word_size = get_word_size(&hit);
	stack->walk.fp = get_caller_fp(&hit, rule, base);
	bpf_loop(stack_depth, follow_frame_pointer, &stack, 0);
	return 0;
}

/* Add the frames at which the current task has entered the kernel. */
static __always_inline void read_interrupted_stack(struct stack_buffer *stack)
{
	void *task = bpf_get_current_task_btf();
	u64 regs = bpf_task_pt_regs(task), word = 0;
	u64 pc = read_kernel_word(regs + reg_offsets[HPROBE_REG_PC]);
	u32 word_size = is_32bit_context(regs) ? sizeof(u32) : sizeof(u64);
	u8 byte;

	if (!pc || !get_member(void *, task, task_mm))
		return;
	push_user_frame(stack, encode_frame(&stack->lookup, pc));
	bpf_probe_read_user(&word, word_size,
			    (void *)read_kernel_word(regs + reg_offsets[HPROBE_REG_SP]));
	/* Without the lock, each arbitrary number would take a region. */
	if (!stack->lookup.can_lock && bpf_probe_read_user(&byte, sizeof(byte), (void *)word))
		word = 0;
	push_user_frame(stack, encode_frame(&stack->lookup, word));
	stack->walk.word_size = word_size;
	stack->walk.fp = read_kernel_word(regs + reg_offsets[HPROBE_REG_FP]);
	bpf_loop(stack_depth, follow_frame_pointer, &stack, 0);
}

/* Write the return address @address and up to @limit frames to @frames. Returns their number. */
static __always_inline u64 read_kernel_chain(void *ctx, u64 *frames, u64 address, u32 limit,
					     bool has_returned)
{
	/* The first frame is the program counter, which is in the caller only after the return. */
	long size = bpf_get_stack(ctx, frames + 1, limit * sizeof(u64), !has_returned);

	frames[0] = address;
	return 1 + (size > 0 ? (u64)size / sizeof(u64) : 0);
}

__noinline int hprobe_read_kernel_stack(struct bpf_user_pt_regs_t *ctx, u32 index, u32 buffer)
{
	struct stack_buffer *stack = get_stack_buffer(buffer);
	const struct hprobe_frame_rule *rule;
	const struct hprobe_bpf_site *site;
	bool has_returned;
	u64 address = 0;

	if (!stack)
		return 0;
	site = bpf_map_lookup_elem(&sites, &index);
	rule = bpf_map_lookup_elem(&frame_rules, &index);
	if (!site || !rule)
		return 0;
	/* With interrupts disabled, the unlock raises one, which may hit the probe again. */
	start_stack(stack, index, are_interrupts_enabled(&ctx->regs));
	has_returned = site->info.flags & HPROBE_RETURN_PROBE;
	if (has_returned)
		address = get_pc(&ctx->regs);
	else if (rule->reg != HPROBE_REG_NONE)
		address = read_kernel_return_address(&ctx->regs);

	if (use_caller_keys && !rule->is_own_caller) {
		stack->caller[0] = address;
		/* An address that follows a call is not the trampoline of a return probe. */
		if (!read_kernel_call_target(address))
			stack->nr_caller_frames = read_kernel_chain(
				ctx, stack->caller, address, CALLER_CHAIN_LENGTH, has_returned);
	}
	if (!stack_depth)
		return 0;
	stack->nr_kernel_frames = read_kernel_chain(ctx, &stack->frames[SITE_SLOT + 1], address,
						    stack_depth, has_returned);
	read_interrupted_stack(stack);
	return 0;
}

static __always_inline void read_stack(const struct hit *hit, const struct record_buffer *buf)
{
	if (!use_caller_keys && !stack_depth)
		return;
	if (hit->source == SOURCE_USER)
		hprobe_read_user_stack((void *)hit->ctx, hit->index, buf->index);
	else
		hprobe_read_kernel_stack((void *)hit->ctx, hit->index, buf->index);
}

/* Point the cursor of @buf at the caller or the stack that read_stack() has found. */
static __always_inline void start_stack_key(struct record_buffer *buf, bool is_caller)
{
	struct stack_buffer *stack = get_stack_buffer(buf->index);
	struct hprobe_key_cursor *cursor = &buf->cursor;

	if (!stack)
		return;
	cursor->source = (u64)stack->caller;
	cursor->remaining = stack->nr_caller_frames * sizeof(u64);
	if (is_caller)
		return;
	cursor->source =
		(u64)&stack->frames[clamp_to(SITE_SLOT - stack->nr_user_frames, SITE_SLOT)];
	cursor->remaining = (stack->nr_user_frames + 1 + stack->nr_kernel_frames) * sizeof(u64);
}

#endif /* __HIDDEN_PROBE_STACKS_H */
