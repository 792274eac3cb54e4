// SPDX-License-Identifier: GPL-2.0
/* A counted probe has no descriptors. Its values are read from the back end. */
#include <perf/cpumap.h>
#include <perf/threadmap.h>
#include "util/counts.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/stat.h"
#include "internal.h"

/* This is far above the kernel's IDs, which count up from 1. */
constexpr u64 FIRST_ID = 1ULL << 62;

bool evsel__open_counted_probe(struct evsel *evsel)
{
	struct hprobe_event *event = evsel__get_probe_event(evsel);
	struct hprobe_interval_counts *interval_counts;

	if (!event || event->plan->options.sampling)
		return false;
	interval_counts = evsel__get_interval_counts(evsel);
	if (!interval_counts)
		return false;

	/* Each run of --repeat opens the event again, and counts from zero. */
	if (interval_counts->opened_ns != event->enabled_ns) {
		struct hprobe_backend *backend = hprobe_event__get_session(event)->backend;

		interval_counts->opened_ns = event->enabled_ns;
		backend->ops->reset_hits(backend, event);
	}
	/* The BPF programs wait for the command's exec. */
	evsel->disabled = !evsel->core.attr.enable_on_exec;
	return true;
}

int evsel__store_probe_ids(struct evsel *evsel)
{
	int nr_cpus = perf_cpu_map__nr(evsel->core.cpus);
	int nr_threads = perf_thread_map__nr(evsel->core.threads);
	u64 id = FIRST_ID + ((u64)evsel->core.idx << 32);

	for (int cpu = 0; cpu < nr_cpus; cpu++) {
		for (int thread = 0; thread < nr_threads; thread++)
			perf_evlist__id_add(evlist__core(evsel->evlist), &evsel->core, cpu, thread,
					    id++);
	}
	return 0;
}

/* Perf removes exited threads from its map, so the shard index is at least @thread. */
static u32 find_thread_shard(const struct hprobe_target *target, int thread)
{
	pid_t tid = perf_thread_map__pid(target->threads, thread);
	u32 shard = thread;

	while (target->tids[shard] != tid)
		shard++;
	return shard;
}

static u64 read_hits(const struct hprobe_event *event, struct perf_cpu cpu, int thread)
{
	const struct hprobe_target *target = &event->plan->target;
	u32 shard = cpu.cpu >= 0 ? (u32)cpu.cpu : HPROBE_ALL_SHARDS;

	/* The hits of its groups belong to no CPU. */
	if (event->operands)
		return 0;
	if (target->thread_shards)
		shard = find_thread_shard(target, thread);
	else if (thread)
		return 0;
	return hprobe_event__read_counts(event, shard).hits;
}

/* Perf has no counts for a CPU that was offline at the start, so the first CPU gets its hits. */
static u64 get_hits_of_new_cpus(const struct evsel *evsel)
{
	const struct hprobe_event *event = evsel->probe->event;
	u64 hits = 0;

	if (event->plan->target.thread_shards || perf_cpu_map__has_any_cpu(evsel->core.cpus))
		return 0;
	for (u32 shard = 0; shard < hprobe_event__get_session(event)->backend->nr_shards; shard++) {
		u64 shard_hits = hprobe_event__read_counts(event, shard).hits;

		if (shard_hits && !perf_cpu_map__has(evsel->core.cpus, (struct perf_cpu){ shard }))
			hits += shard_hits;
	}
	if (hits && stat_config.aggr_mode != AGGR_GLOBAL)
		(void)hprobe_match__mark_inexact(
			event->match,
			"A CPU that came online has no row, and is counted in that of the first CPU.");
	return hits;
}

void evsel__load_probe_counts(struct evsel *evsel)
{
	const struct hprobe_event *event = evsel->probe->event;
	/* A running time below the enabled time would make perf scale the count. */
	u64 enabled_ns = event->enabled_ns - evsel->interval_counts->opened_ns;
	struct perf_cpu cpu;
	unsigned int idx;

	perf_cpu_map__for_each_cpu(cpu, idx, evsel->core.cpus) {
		for (int thread = 0; thread < perf_thread_map__nr(evsel->core.threads); thread++) {
			*perf_counts(evsel->counts, idx, thread) = (struct perf_counts_values){
				.val = read_hits(event, cpu, thread),
				.ena = enabled_ns,
				.run = enabled_ns,
			};
			perf_counts__set_loaded(evsel->counts, idx, thread, true);
		}
	}
	if (event->operands)
		perf_counts(evsel->counts, 0, 0)->val = event->grouped_hits;
	else if (!event->plan->target.cpus)
		perf_counts(evsel->counts, 0, 0)->val += get_hits_of_new_cpus(evsel);
}
