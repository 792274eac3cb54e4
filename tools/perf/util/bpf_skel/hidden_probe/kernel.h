/* SPDX-License-Identifier: GPL-2.0 */
/* The programs for kernel probes. */
#ifndef __HIDDEN_PROBE_KERNEL_H
#define __HIDDEN_PROBE_KERNEL_H

#include "count.h"
#include "probe-fd.h"

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct hprobe_run_counts);
} runs SEC(".maps");

/* A call may go to the padding before a function, or past its CFI marker. */
constexpr int MAX_PADDING = 16;

/* Some function is probed both at its entry and at its split part. */
const volatile bool use_parts;

/*
 * Whether the entry of the function has already counted the call of the split part at site
 * @index. info.branch.disp is the low half of the part's address, and own_ranges[0] is the
 * function. A call is new only if other code called the part directly. After a jump from the
 * function, the return address follows a call of the function.
 */
static __always_inline bool is_counted_by_entry(struct pt_regs *regs, u32 index)
{
	const struct hprobe_bpf_site *site = use_parts ? bpf_map_lookup_elem(&sites, &index) : NULL;
	const struct hprobe_branch *part;
	u64 caller, callee;
	s32 from;

	if (!site || !site->info.branch.disp)
		return false;
	part = &site->info.branch;
	caller = site->info.flags & HPROBE_ENTRY ? read_kernel_return_address(regs) : get_pc(regs);
	callee = read_kernel_call_target(caller);
	from = caller - part->disp;
	return !callee ||
	       (u32)(callee - part->disp + MAX_PADDING) > MAX_PADDING + HPROBE_CFI_MARKER_SIZE ||
	       (from > part->own_ranges[0].start && from <= part->own_ranges[0].end);
}

static __always_inline int handle_kprobe(void *ctx, u32 site)
{
	return is_counted_by_entry(ctx, site) ? 0 : handle_hit(ctx, site, SOURCE_KPROBE);
}

SEC("?kprobe")
int hprobe_kprobe(void *ctx)
{
	u32 site = bpf_get_attach_cookie(ctx), zero = 0;
	struct hprobe_run_counts *counted = bpf_map_lookup_elem(&runs, &zero);

	/* A CPU runs one kprobe program at a time. */
	if (counted)
		counted->at[site % HPROBE_NR_SLOTS]++;
	return handle_kprobe(ctx, site);
}

SEC("?kprobe.multi")
int hprobe_kprobes(void *ctx)
{
	return handle_kprobe(ctx, bpf_get_attach_cookie(ctx));
}

/* Never attached. Its instructions are loaded again for each fentry and fexit. */
SEC("?kprobe")
int hprobe_trampoline(void *ctx)
{
	return handle_hit(ctx, bpf_get_attach_cookie(ctx), SOURCE_TRAMPOLINE);
}

#endif /* __HIDDEN_PROBE_KERNEL_H */
