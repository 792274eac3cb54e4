// SPDX-License-Identifier: GPL-2.0
/* Configures the BPF programs for the keys "caller" and "stack", see stack_abi.h. */
#include <errno.h>
#include <bpf/libbpf.h>
#include <linux/kernel.h>
#include "util/util.h"
#include "util/bpf_skel/hidden_probe/stack_abi.h"
#include "util/hidden-probe/arch/arch.h"
#include "util/hidden-probe/core/group.h"
#include "util/hidden-probe/symbol/btf.h"
#include "util/hidden-probe/symbol/frame-layout.h"
#include "bpf.h"
#include "skeleton.h"

/* A stack needs the two innermost user frames of a kernel probe. */
constexpr int MIN_STACK_DEPTH = 2;

static bool find_offsets(struct hprobe_bpf *bpf)
{
	auto to = &bpf->skel->rodata->region_offsets;
	const struct hprobe_btf_member members[] = {
		{ &to->task_mm, "task_struct", { "mm" } },
		{ &to->task_leader, "task_struct", { "group_leader" } },
		{ &to->task_start_time, "task_struct", { "start_time" } },
		{ &to->task_exec_count, "task_struct", { "self_exec_id" } },
		{ &to->vma_start, "vm_area_struct", { "vm_start" } },
		{ &to->vma_end, "vm_area_struct", { "vm_end" } },
		{ &to->vma_flags, "vm_area_struct", { "vm_flags" } },
		{ &to->vma_page_offset, "vm_area_struct", { "vm_pgoff" } },
		{ &to->vma_file, "vm_area_struct", { "vm_file" } },
		{ &to->file_inode, "file", { "f_inode" } },
		{ &to->inode_number, "inode", { "i_ino" } },
		{ &to->inode_generation, "inode", { "i_generation" } },
		{ &to->inode_size, "inode", { "i_size" } },
	};

	return hprobe_btf__find_members(hprobe_kernel__get_btf(bpf->kernel), members,
					ARRAY_SIZE(members));
}

int hprobe_bpf__configure_stacks(struct hprobe_bpf *bpf, struct hprobe_error *err)
{
	struct hidden_probe_bpf *skel = bpf->skel;
	const struct hprobe_event *event;

	hprobe_plan__for_each_event(bpf->plan, event) {
		skel->rodata->use_caller_keys |=
			hprobe_event__has_key(event, HPROBE_OPERAND_CALLER);
		if (!skel->rodata->stack_depth &&
		    hprobe_event__has_key(event, HPROBE_OPERAND_STACK))
			skel->rodata->stack_depth = max(
				min(sysctl__max_stack(), HPROBE_MAX_STACK_DEPTH), MIN_STACK_DEPTH);
	}
	if (!skel->rodata->use_caller_keys && !skel->rodata->stack_depth)
		return 0;
	if (!find_offsets(bpf))
		return hprobe_error__set(
			err, -EOPNOTSUPP,
			"The keys caller and stack need the kernel's BTF (CONFIG_DEBUG_INFO_BTF).");

	bpf->base.max_stack = skel->rodata->stack_depth;
	bpf_map__set_max_entries(skel->maps.stack_buffers,
				 bpf_map__max_entries(skel->maps.buffers));
	bpf_map__set_max_entries(skel->maps.frame_rules, bpf->plan->sites.nr ?: 1);
	bpf_map__set_max_entries(skel->maps.region_ids, HPROBE_MAX_REGIONS);
	return bpf_map__set_max_entries(skel->maps.regions, HPROBE_MAX_REGIONS + 1);
}

static struct hprobe_frame_rule get_frame_rule(const struct hprobe_event *event,
					       const struct hprobe_site *site)
{
	const struct hprobe_location *location = site->location;
	int word_size = site->info.flags & HPROBE_32BIT ? sizeof(u32) : sizeof(u64);
	struct hprobe_frame_rule rule = {
		.reg = HPROBE_REG_SP,
		.offset = site->info.flags & HPROBE_RETURN ? 0 : site->info.sp_delta,
		.is_own_caller = hprobe_location__is_own_caller(location),
	};

	if (location->kind == HPROBE_LOCATION_ENTRY ||
	    (rule.is_own_caller && !hprobe_event__has_key(event, HPROBE_OPERAND_STACK)))
		return rule;
	if (location->binary &&
	    hprobe_binary__find_frame_rule(location->binary, site->addr, true, &rule))
		return rule;
	if (location->addr == location->func_addr && !location->edge_source)
		return rule;

	/* The kernel has an unwinder. Other code is assumed to have a frame pointer. */
	rule.reg = location->binary ? HPROBE_REG_FP : HPROBE_REG_NONE;
	rule.offset = word_size;
	return rule;
}

int hprobe_bpf__map_stacks(struct hprobe_bpf *bpf, struct hprobe_error *err)
{
	struct hidden_probe_bpf *skel = bpf->skel;
	struct hprobe_frame_rule *rules;
	const struct hprobe_event *event;
	const struct hprobe_site *site;

	if (!skel->rodata->use_caller_keys && !skel->rodata->stack_depth)
		return 0;
	bpf->base.regions = hprobe_map__share(skel->maps.regions);
	bpf->base.nr_regions = &skel->bss->nr_regions;
	rules = bpf->base.regions ? hprobe_map__share(skel->maps.frame_rules) : NULL;
	if (!rules)
		return hprobe_error__set_errno(err, -errno, "map the tables of stacks");
	hprobe_plan__for_each_event(bpf->plan, event) {
		hprobe_event__for_each_site(event, site)
			rules[site - bpf->plan->sites.entries] = get_frame_rule(event, site);
	}
	hprobe_map__unshare(skel->maps.frame_rules, rules);
	return 0;
}

void hprobe_bpf__unmap_stacks(struct hprobe_bpf *bpf)
{
	if (bpf->base.regions)
		hprobe_map__unshare(bpf->skel->maps.regions, bpf->base.regions);
}
