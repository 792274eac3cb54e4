/* SPDX-License-Identifier: GPL-2.0 */
/* The programs for user probes. One probe serves all the sites on its instruction. */
#ifndef __HIDDEN_PROBE_USER_H
#define __HIDDEN_PROBE_USER_H

#include "count.h"
#include "emulate.h"
#include "prefault.h"
#include "restarts.h"
#include "scope.h"

/* The maximum iteration count of bpf_loop(). */
constexpr int MAX_SITES_OF_PROBE = 1 << 23;

GROWING_HASH(site_by_offset, struct hprobe_offset_key, u32);

/* Some probe has several sites, an HPROBE_IN_TAIL site, or one that is visited repeatedly. */
const volatile bool use_site_lists;
const volatile bool never;

/*
 * Since Linux 6.13, a program with 64 bytes of stack or more uses a private stack for each
 * CPU. But a uprobe's program can be preempted, and the next task to hit a probe on that CPU
 * would overwrite its variables. The verifier leaves a program on the task's stack if it has a
 * tail call, even one in code that it then removes.
 */
static __always_inline void keep_own_stack(void *ctx)
{
	if (never)
		bpf_tail_call(ctx, NULL, 0);
}

/* These two are global, to be verified once and not for each state of the loop. */

__noinline u32 hprobe_handle_site(struct bpf_user_pt_regs_t *ctx, u32 index, u32 nr_outer_calls)
{
	return handle_site(ctx, index, SOURCE_USER, nr_outer_calls);
}

__noinline u64 hprobe_take_tail_mark(struct bpf_user_pt_regs_t *ctx, u32 index)
{
	struct hit hit = { .source = SOURCE_USER, .ctx = &ctx->regs };

	hit.site = use_tails ? bpf_map_lookup_elem(&sites, &index) : NULL;
	return hit.site ? take_tail_mark(&hit) : 0;
}

struct site_walk {
	void *ctx;
	u64 tail_events;
	u32 index;
	u32 nr_outer_calls; /* see struct hit */
};

static long visit_site(u32 iteration, struct site_walk *walk)
{
	u32 index = walk->index;
	struct hprobe_bpf_site *site = bpf_map_lookup_elem(&sites, &index);
	bool in_tail;

	if (!site)
		return true;
	in_tail = use_tails && site->info.flags & HPROBE_IN_TAIL;
	if (in_tail && !walk->tail_events) {
		walk->tail_events = hprobe_take_tail_mark(walk->ctx, index);
		if (!iteration)
			count_tail_trap(&site->tail, !walk->tail_events);
		if (!walk->tail_events)
			return true;
	}
	if (!in_tail || walk->tail_events & get_event_bit(site))
		walk->nr_outer_calls = hprobe_handle_site(walk->ctx, index, walk->nr_outer_calls);
	if (use_entry_values && walk->nr_outer_calls)
		return false;
	walk->index = site->next - 1;
	return !site->next;
}

/*
 * While a link is replaced, an instruction has two probes, and the kernel runs
 * the newer one first. That one leaves a mark for the older one to skip the hit.
 */
static __always_inline bool is_counted_by_successor(u64 cookie)
{
	u32 mark = (u32)cookie + 1;
	struct hprobe_task *task;
	u64 key;

	if (!by_task || !coverage.replacing)
		return false;
	key = bpf_get_current_task();
	task = bpf_map_lookup_elem(&tasks, &key);
	if (!task)
		return false;
	if (cookie & HPROBE_COOKIE_SUCCESSOR) {
		task->successor_site = mark;
		return false;
	}
	if (task->successor_site != mark)
		return false;
	task->successor_site = 0;
	return true;
}

static __always_inline void mark_restarted(u32 index)
{
	struct hprobe_bpf_site *site = bpf_map_lookup_elem(&sites, &index);

	if (site)
		site->restarted = true;
}

static __always_inline void handle_uprobe(void *ctx, u64 cookie, bool is_plain)
{
	struct site_walk walk = { .ctx = ctx, .index = cookie };

	keep_own_stack(ctx);
	if (is_counted_by_successor(cookie))
		return;
	if (has_faults && hprobe_is_restart())
		mark_restarted(cookie);
	else if (is_plain)
		handle_plain_hit(ctx, cookie);
	else if (use_site_lists)
		bpf_loop(MAX_SITES_OF_PROBE, visit_site, &walk, 0);
	else
		hprobe_handle_site(ctx, cookie, 0);
}

static __always_inline int prefault_uprobe(void *ctx, u32 index)
{
	struct prefault_walk walk = { ctx, index };

	keep_own_stack(ctx);
	if (use_site_lists)
		bpf_loop(MAX_SITES_OF_PROBE, prefault_site, &walk, 0);
	else
		prefault_site(0, &walk);
	return 0;
}

/* Each returns 0, which keeps the kernel from passing the hit on to a perf event. */

SEC("?uprobe")
int hprobe_uprobe(void *ctx)
{
	handle_uprobe(ctx, bpf_get_attach_cookie(ctx), false);
	return 0;
}

static __always_inline int handle_multi_uprobe(void *ctx, bool is_plain)
{
	u64 cookie = bpf_get_attach_cookie(ctx);

	handle_uprobe(ctx, cookie, is_plain);
	if (can_emulate(ctx, cookie))
		emulate_insn(ctx, cookie, get_multi_link_node(),
			     use_prefault && get_site_flags(cookie) & HPROBE_PREFAULT);
	return 0;
}

SEC("?uprobe.multi")
int hprobe_uprobes(void *ctx)
{
	return handle_multi_uprobe(ctx, false);
}

/* The verifier spends milliseconds even on dead code, so runs that only count have their own. */
SEC("?uprobe.multi")
int hprobe_plain_multi(void *ctx)
{
	return handle_multi_uprobe(ctx, true);
}

/* uprobe_dispatcher() points utask->vaddr at a structure that starts with the trace_uprobe. */
static __always_inline u64 get_trace_uprobe(void)
{
	u64 state = read_kernel_word(bpf_get_current_task() + offsets.task_uprobe_state);

	return read_kernel_word(read_kernel_word(state + offsets.uprobe_state_vaddr));
}

/*
 * Returns the first site of the current probe, or HPROBE_NO_ID. Not inlined, to keep its
 * variables out of the longest call chain.
 */
static __noinline u32 find_tracefs_site(u64 cookie)
{
	struct hprobe_offset_key key = { cookie, read_kernel_word(get_trace_uprobe() +
								  offsets.trace_uprobe_offset) };
	u32 *index = bpf_map_lookup_elem(&site_by_offset, &key);

	return index ? *index : HPROBE_NO_ID;
}

static __always_inline int handle_tracefs_uprobe(void *ctx, bool is_plain)
{
	u64 cookie = bpf_get_attach_cookie(ctx);
	u32 index = find_tracefs_site(cookie);

	if (index == HPROBE_NO_ID)
		return 0;
	handle_uprobe(ctx, index | (cookie & HPROBE_COOKIE_SUCCESSOR), is_plain);
	if (can_emulate(ctx, index))
		emulate_insn(ctx, index, get_trace_uprobe() + offsets.trace_uprobe_node, false);
	return 0;
}

SEC("?uprobe")
int hprobe_tracefs(void *ctx)
{
	return handle_tracefs_uprobe(ctx, false);
}

SEC("?uprobe")
int hprobe_plain_tracefs(void *ctx)
{
	return handle_tracefs_uprobe(ctx, true);
}

/* Each of these runs before the program above for the same mechanism. */

SEC("?uprobe.s")
int hprobe_prefault(void *ctx)
{
	return prefault_uprobe(ctx, bpf_get_attach_cookie(ctx));
}

SEC("?uprobe.multi.s")
int hprobe_prefault_multi(void *ctx)
{
	return prefault_uprobe(ctx, bpf_get_attach_cookie(ctx));
}

SEC("?uprobe.s")
int hprobe_prefault_tracefs(void *ctx)
{
	u32 index = find_tracefs_site(bpf_get_attach_cookie(ctx));

	return index == HPROBE_NO_ID ? 0 : prefault_uprobe(ctx, index);
}

#endif /* __HIDDEN_PROBE_USER_H */
