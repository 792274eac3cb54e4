/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Emulates a CFI marker or a return, which the kernel would single-step. The kernel skips a
 * probed instruction once the program has changed the program counter.
 *
 * Whenever this code declines, the kernel single-steps the instruction as usual.
 */
#ifndef __HIDDEN_PROBE_EMULATE_H
#define __HIDDEN_PROBE_EMULATE_H

#include "hit.h"

const volatile bool use_emulation;
/* Offsets in the running kernel's structures. */
const volatile s32 task_run_offset;
const volatile s32 task_features_offset; /* 0 where there are no shadow stacks */
const volatile s32 run_probe_offset;
const volatile s32 probe_node_offset;

/*
 * Whether the list @node is that of the only probe on its instruction. Any other would see the
 * registers after the emulation. The only node of a list has the head on both sides, and a new
 * node is never inserted after it.
 */
static __always_inline bool is_only_probe(u64 node, bool after_prefault)
{
	u64 links[2];

	if (bpf_probe_read_kernel(links, sizeof(links), (void *)node))
		return false;
	/* Step back over the node of our own prefault program. */
	return links[0] == (after_prefault ? read_kernel_word(links[1] + sizeof(u64)) : links[1]);
}

/* Return the node of the running multi link's probe in the list of its instruction. */
static __always_inline u64 get_multi_link_node(void)
{
	u64 run = read_kernel_word(bpf_get_current_task() + task_run_offset);

	return read_kernel_word(run + run_probe_offset) + probe_node_offset;
}

static __always_inline u32 get_site_flags(u32 index)
{
	const struct hprobe_bpf_site *site = bpf_map_lookup_elem(&sites, &index);

	return site ? site->info.flags : 0;
}

static __always_inline bool can_emulate(const struct pt_regs *regs, u32 index)
{
	/* A debugger that single-steps needs its trap. */
	return use_emulation && get_site_flags(index) & HPROBE_EMULATES &&
	       !is_single_stepping(regs);
}

/* @node is that of the running probe. */
static __always_inline void emulate_insn(struct pt_regs *regs, u32 index, u64 node,
					 bool after_prefault)
{
	if (!is_only_probe(node, after_prefault))
		return;
	if (!(get_site_flags(index) & HPROBE_EMULATES_RET))
		get_pc(regs) += HPROBE_CFI_MARKER_SIZE;
	/* A shadow stack would have to be popped too. */
	else if (!task_features_offset ||
		 !read_kernel_word(bpf_get_current_task() + task_features_offset))
		emulate_return(regs);
}

#endif /* __HIDDEN_PROBE_EMULATE_H */
