// SPDX-License-Identifier: GPL-2.0
/* Configures the BPF programs to write samples, and connects them to output events. */
#include <bpf/bpf.h>
#include "util/util.h"
#include "util/bpf_skel/hidden_probe/sample_abi.h"
#include "util/hidden-probe/arch/arch.h"
#include "util/hidden-probe/symbol/binary.h"
#include "bpf.h"
#include "skeleton.h"

/* Whether @site is at an instruction that functions start with. */
static bool is_prologue_start(const struct hprobe_site *site)
{
	size_t size;
	const u8 *bytes = hprobe_binary__get_bytes(site->location->binary, site->addr, &size);

	return size >= sizeof(u32) && hprobe_arch.is_function_start(bytes);
}

static int configure_chains(struct hprobe_bpf *bpf)
{
	struct hidden_probe_bpf *skel = bpf->skel;
	u32 size = bpf_map__value_size(skel->maps.buffers);

	hprobe_array__for_each(&bpf->plan->sites, site)
		site->frameless =
			!(site->info.flags & HPROBE_KERNEL) &&
			(!(site->info.flags & HPROBE_NO_FRAME) || is_prologue_start(site));

	bpf->base.max_stack = min(sysctl__max_stack(), HPROBE_MAX_FRAMES);
	skel->rodata->frame_limit = bpf->base.max_stack;
	size += HPROBE_CHAIN_GAP + bpf->base.max_stack * sizeof(u64) +
		sizeof(struct hprobe_stack_walk);
	return bpf_map__set_value_size(skel->maps.buffers, size);
}

int hprobe_bpf__configure_sampling(struct hprobe_bpf *bpf, struct hprobe_error *err)
{
	struct hidden_probe_bpf *skel = bpf->skel;

	if (!bpf->plan->options.sampling)
		return 0;
	if (bpf->plan->nr_events > HPROBE_MAX_SAMPLED_EVENTS)
		return hprobe_error__set(
			err, -E2BIG,
			"%zu events are more than the %d that can be sampled. Name fewer.",
			bpf->plan->nr_events, HPROBE_MAX_SAMPLED_EVENTS);
	bpf->base.samples_have_pids = hprobe_is_in_root_pid_namespace();
	skel->rodata->use_pids = bpf->base.samples_have_pids;
	skel->rodata->use_samples = true;
	bpf_map__set_max_entries(skel->maps.outputs, bpf->base.nr_shards * bpf->shard_size);
	bpf_map__set_max_entries(skel->maps.samplings, bpf->plan->nr_events);
	/* Every run that has chains keeps the frame pointer. */
	return bpf->plan->options.keep_regs & BIT(HPROBE_REG_FP) ? configure_chains(bpf) : 0;
}

int hprobe_bpf__connect_output(struct hprobe_backend *backend, const struct hprobe_event *event,
			       const struct hprobe_sampling *sampling, int cpu, int fd)
{
	const struct hprobe_bpf *bpf = to_bpf(backend);
	u32 index = cpu * bpf->shard_size + sampling->carrier;
	int ret = bpf_map_update_elem(bpf_map__fd(bpf->skel->maps.samplings), &event->index,
				      sampling, BPF_ANY);

	if (ret || sampling->carrier != event->index)
		return ret;
	return bpf_map_update_elem(bpf_map__fd(bpf->skel->maps.outputs), &index, &fd, BPF_ANY);
}
