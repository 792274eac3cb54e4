// SPDX-License-Identifier: GPL-2.0
/* Opens the BPF object, sizes its maps for a plan, loads it and maps its arrays. */
#include <errno.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <bpf/libbpf.h>
#include <linux/kernel.h>
#include <perf/threadmap.h>
#include "util/config.h"
#include "util/debug.h"
#include "util/hidden-probe/fetch/compiler.h"
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/resolve/kernel.h"
#include "bpf.h"
#include "util/hidden-probe/parse/spec.h"
#include "skeleton.h"
#include "util/hidden-probe/symbol/btf.h"
#include "features.h"

/* An entry takes memory only while in use, but each costs a bucket from the start. */
constexpr int DEFAULT_TABLE_SIZE = 65536;
constexpr int MAX_TABLE_SIZE = 1 << 24;
constexpr int MAX_GROUPS = 1 << 22;
/* This many counters fill whole cache lines. */
constexpr int SHARD_ALIGN = 8;
constexpr u64 MAX_COUNTER_BYTES = 1ULL << 31;

/* The frames of exited tasks may take one entry of their table in this many before a sweep. */
constexpr int SWEEP_SHARE = 256;
constexpr int MAX_SWEEP_SIZE = 2048;

struct table_sizes {
	u64 tasks;
	u64 calls;
	u64 groups;
};

static int read_table_size(const char *name, const char *value, void *data)
{
	struct table_sizes *sizes = data;

	if (!strcmp(name, "probe.max-tasks"))
		return perf_config_u64(&sizes->tasks, name, value);
	if (!strcmp(name, "probe.max-calls"))
		return perf_config_u64(&sizes->calls, name, value);
	if (!strcmp(name, "probe.max-groups"))
		return perf_config_u64(&sizes->groups, name, value);
	return 0;
}

/* The flags of all the sites of @event. */
static u32 get_site_flags(const struct hprobe_event *event)
{
	const struct hprobe_site *site;
	u32 flags = 0;

	hprobe_event__for_each_site(event, site)
		flags |= site->info.flags;
	return flags;
}

static u32 get_counted_flag(const struct hprobe_event *event)
{
	return hprobe_spec__is_return(event->request->spec) ? HPROBE_RETURN : HPROBE_ENTRY;
}

/* Without them the kernel steps those sites, which is only slower. */
static bool find_emulation_offsets(struct hprobe_bpf *bpf)
{
	struct hidden_probe_bpf__rodata *to = bpf->skel->rodata;
	s32 run_start;
	const struct hprobe_btf_member members[] = {
		{ &to->task_run_offset, "task_struct", { "bpf_ctx" } },
		{ &run_start, "bpf_uprobe_multi_run_ctx", { "session_ctx", "run_ctx" } },
		{ &to->run_probe_offset, "bpf_uprobe_multi_run_ctx", { "uprobe" } },
		{ &to->probe_node_offset, "bpf_uprobe", { "consumer", "cons_node" } },
		/* Last, since a kernel without shadow stacks may lack it. */
		{ &to->task_features_offset, "task_struct", { "thread", "features" } },
	};
	size_t nr = ARRAY_SIZE(members) - !hprobe_features__has_shadow_stacks();

	return hprobe_btf__find_members(hprobe_kernel__get_btf(bpf->kernel), members, nr) &&
	       !run_start;
}

static void set_features(struct hprobe_bpf *bpf)
{
	struct hidden_probe_bpf__rodata *flags = bpf->skel->rodata;
	struct hprobe_event *event;
	u32 site_flags = 0;

	hprobe_plan__for_each_event(bpf->plan, event) {
		site_flags |= get_site_flags(event);
		flags->counted_site_flags |= get_counted_flag(event);
	}
	flags->use_exits = site_flags & (HPROBE_IF_TAKEN | HPROBE_IF_LEAVES);
	flags->use_callees = site_flags & HPROBE_IF_OPEN;
	flags->use_tails = site_flags & HPROBE_TAIL_JUMP;
	flags->use_prefault = site_flags & HPROBE_PREFAULT;
	flags->use_latency = bpf->plan->options.latency;
	flags->use_loops = site_flags & HPROBE_LOOPS_BACK;
	flags->use_entry_values = site_flags & HPROBE_ENTRY_VALUES;
	flags->use_site_lists = flags->use_entry_values && site_flags & HPROBE_REENTERS;
	flags->use_frames = flags->use_callees || flags->use_latency || flags->use_entry_values;
	flags->shard_size = bpf->shard_size;
	flags->use_emulation = site_flags & HPROBE_EMULATES && find_emulation_offsets(bpf);
}

static int set_map_sizes(struct hprobe_bpf *bpf, struct hprobe_error *err)
{
	struct table_sizes sizes = { DEFAULT_TABLE_SIZE, DEFAULT_TABLE_SIZE, DEFAULT_TABLE_SIZE };
	struct hidden_probe_bpf *skel = bpf->skel;
	u64 nr_counters = (u64)bpf->base.nr_shards * bpf->shard_size;

	if (perf_config(read_table_size, &sizes) || !sizes.tasks || !sizes.calls ||
	    sizes.tasks > MAX_TABLE_SIZE || sizes.calls > MAX_TABLE_SIZE)
		return hprobe_error__set(err, -EINVAL,
					 "probe.max-tasks and probe.max-calls run from 1 to %d.",
					 MAX_TABLE_SIZE);
	if (!sizes.groups || sizes.groups > MAX_GROUPS)
		return hprobe_error__set(err, -EINVAL, "probe.max-groups runs from 1 to %d.",
					 MAX_GROUPS);
	if (nr_counters * sizeof(struct hprobe_counters) > MAX_COUNTER_BYTES)
		return hprobe_error__set(
			err, -E2BIG, "%zu events on %u CPUs or threads need over 2 GB. Name fewer.",
			bpf->plan->nr_events, bpf->base.nr_shards);

	bpf_map__set_max_entries(skel->maps.sites, bpf->plan->sites.nr ?: 1);
	bpf_map__set_max_entries(skel->maps.events, bpf->plan->nr_events);
	bpf_map__set_max_entries(skel->maps.counters, nr_counters);
	if (bpf->plan->target.tasks != HPROBE_ANY_TASK)
		bpf_map__set_max_entries(skel->maps.tasks, sizes.tasks);
	if (skel->rodata->use_frames) {
		bpf_map__set_max_entries(skel->maps.frames, sizes.calls);
		bpf_map__set_max_entries(skel->maps.frame_counts, HPROBE_OWNER_SLOTS);
		/* Each exited owner adds at least one frame. The rest is for concurrent exits. */
		bpf_map__set_max_entries(skel->maps.exited_creators, 2 * MAX_SWEEP_SIZE);
		skel->rodata->max_sweep_size = MAX_SWEEP_SIZE;
		skel->rodata->min_sweep_size =
			min_t(u64, sizes.calls / SWEEP_SHARE + 1, MAX_SWEEP_SIZE);
	}
	hprobe_bpf__configure_groups(bpf, sizes.groups);
	if (skel->rodata->use_entry_values)
		bpf_map__set_max_entries(skel->maps.entry_values, sizes.calls);
	if (skel->rodata->use_loops)
		bpf_map__set_max_entries(skel->maps.loop_marks, DEFAULT_TABLE_SIZE);
	if (skel->rodata->use_latency)
		bpf_map__set_max_entries(skel->maps.histograms, bpf->plan->nr_events);
	return hprobe_bpf__configure_trackers(bpf, sizes.calls, err);
}

int hprobe_bpf__open_object(struct hprobe_bpf *bpf, struct hprobe_error *err)
{
	int nr_cpus;

	hprobe_set_libbpf_logging();
	nr_cpus = libbpf_num_possible_cpus();
	if (nr_cpus < 0)
		return hprobe_error__set_errno(err, nr_cpus, "count the CPUs");
	bpf->base.nr_shards = nr_cpus;
	if (bpf->plan->target.thread_shards)
		bpf->base.nr_shards = max(nr_cpus, perf_thread_map__nr(bpf->plan->target.threads));
	bpf->shard_size = roundup(bpf->plan->nr_events, SHARD_ALIGN);

	bpf->skel = hidden_probe_bpf__open();
	if (!bpf->skel)
		return hprobe_error__set_errno(err, -errno, "open the BPF object");
	set_features(bpf);
	return set_map_sizes(bpf, err);
}

static size_t get_map_size(const struct bpf_map *map)
{
	return (size_t)bpf_map__max_entries(map) * roundup(bpf_map__value_size(map), 8);
}

void *hprobe_map__share(const struct bpf_map *map)
{
	void *values = mmap(NULL, get_map_size(map), PROT_READ | PROT_WRITE, MAP_SHARED,
			    bpf_map__fd(map), 0);

	return values == MAP_FAILED ? NULL : values;
}

void hprobe_map__unshare(const struct bpf_map *map, void *values)
{
	if (values)
		munmap(values, get_map_size(map));
}

static void describe_event(struct hprobe_bpf *bpf, const struct hprobe_event *event)
{
	bool follows = get_site_flags(event) & HPROBE_IF_OPEN;
	const struct hprobe_site *site;

	bpf->events[event->index] = (struct hprobe_bpf_event){
		.inherit = event->request->inherit,
		.counts_on = get_counted_flag(event),
		.paired = follows || hprobe_event__times_calls(event),
		.follows = follows,
		.cgroup = event->request->cgroup,
		.context = event->context,
	};
	hprobe_event__for_each_site(event, site) {
		bpf->sites[site - bpf->plan->sites.entries] = (struct hprobe_bpf_site){
			.event = event->index,
			.args = hprobe_args__get_program(event->args, site),
			.info = site->info,
		};
	}
}

int hprobe_bpf__load_object(struct hprobe_bpf *bpf, struct hprobe_error *err)
{
	struct hidden_probe_bpf *skel = bpf->skel;
	struct hprobe_event *event;
	int ret = hprobe_error__find_load_errno(hidden_probe_bpf__load(skel));

	if (ret) {
		hprobe_error__set_errno(err, ret, "load the BPF programs");
		if (ret == -EINVAL)
			hprobe_error__append(
				err, ret, "\n%s",
				"Probe events need Linux 6.1 or newer with CONFIG_BPF_EVENTS.");
		return ret;
	}

	bpf->events = hprobe_map__share(skel->maps.events);
	bpf->counters = hprobe_map__share(skel->maps.counters);
	if (bpf->plan->options.latency)
		bpf->histograms = hprobe_map__share(skel->maps.histograms);
	bpf->sites = hprobe_map__share(skel->maps.sites);
	if (!bpf->sites || !bpf->events || !bpf->counters ||
	    (bpf->plan->options.latency && !bpf->histograms)) {
		ret = hprobe_error__set_errno(err, -errno, "map the BPF tables");
	} else {
		hprobe_plan__for_each_event(bpf->plan, event)
			describe_event(bpf, event);
	}
	return ret;
}

void hprobe_bpf__close_object(struct hprobe_bpf *bpf)
{
	struct hidden_probe_bpf *skel = bpf->skel;

	if (!skel)
		return;
	/* The probes stay armed a little longer. */
	for (size_t i = 0; bpf->events && i < bpf->plan->nr_events; i++)
		bpf->events[i].enabled = false;

	hprobe_map__unshare(skel->maps.sites, bpf->sites);
	hprobe_map__unshare(skel->maps.events, bpf->events);
	hprobe_map__unshare(skel->maps.counters, bpf->counters);
	hprobe_map__unshare(skel->maps.histograms, bpf->histograms);
	hidden_probe_bpf__destroy(skel);
}
