/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The BPF back end. Its input is a plan, and its output is the counters that one BPF
 * object keeps in maps, which perf reads through mmap(). No other directory sees that
 * object. uprobe/ and kprobe/ attach its programs, each mechanism behind hprobe_link_ops.
 *
 * Perf's own open loop cannot use the kprobe and uprobe PMUs. With attr.inherit the
 * kernel reads the probe's name again in each forking process, so fork() fails. Each
 * descriptor is also another probe, so a hit would cost more with each CPU and thread.
 * Here an instruction has one probe, whose program tests whether the task is in the target.
 */
#ifndef __PERF_HIDDEN_PROBE_BACKEND_BPF_BPF_H
#define __PERF_HIDDEN_PROBE_BACKEND_BPF_BPF_H

#include "util/hidden-probe/backend/backend.h"
#include "util/hidden-probe/resolve/kernel.h"
#include "link-fds.h"

struct bpf_map;
struct hidden_probe_bpf;
struct hprobe_group_tables;
struct hprobe_kprobe_table;
struct hprobe_node;
struct hprobe_totals;
struct hprobe_uprobe_table;

struct hprobe_bpf {
	struct hprobe_backend base;
	struct hprobe_plan *plan;
	struct hprobe_kernel *kernel;
	struct hprobe_link_fds link_fds;
	struct hprobe_uprobe_table *uprobes; /* NULL without user probes */
	struct hprobe_kprobe_table *kprobes; /* NULL without kernel probes */
	struct hprobe_group_tables *groups;  /* NULL without aggregation */

	/* The object, and the mappings of its arrays. */
	struct hidden_probe_bpf *skel;
	struct hprobe_bpf_site *sites;
	struct hprobe_bpf_event *events;
	struct hprobe_counters *counters;
	struct hprobe_histogram *histograms; /* NULL unless calls are timed */
	u32 shard_size;			     /* in @counters */
};

/* object.c. Between the first two, each configure function sets flags and selects programs. */
[[nodiscard]] int hprobe_bpf__open_object(struct hprobe_bpf *bpf, struct hprobe_error *err);
[[nodiscard]] int hprobe_bpf__load_object(struct hprobe_bpf *bpf, struct hprobe_error *err);
void hprobe_bpf__close_object(struct hprobe_bpf *bpf);
/* Map a SHARED_ARRAY() of a loaded object. Returns NULL on failure, with errno set. */
void *hprobe_map__share(const struct bpf_map *map);
void hprobe_map__unshare(const struct bpf_map *map, void *values);

/* bytecode.c */
void hprobe_bpf__configure_bytecode(struct hprobe_bpf *bpf);
[[nodiscard]] int hprobe_bpf__upload_bytecode(struct hprobe_bpf *bpf, struct hprobe_error *err);

/* groups.c. The last is the callback of hprobe_backend_ops. */
void hprobe_bpf__configure_groups(struct hprobe_bpf *bpf, u32 max_groups);
[[nodiscard]] int hprobe_bpf__map_groups(struct hprobe_bpf *bpf, struct hprobe_error *err);
void hprobe_bpf__unmap_groups(struct hprobe_bpf *bpf);
int hprobe_bpf__visit_groups(struct hprobe_backend *backend, bool reset_extremes,
			     hprobe_group_fn visit, void *context);

/* paths.c. Visit the groups of a call tree, whose first @nr_ids IDs index the three arrays. */
[[nodiscard]] int hprobe_plan__visit_paths(const struct hprobe_plan *plan, u32 nr_ids,
					   const struct hprobe_node *nodes, const u64 *hits,
					   const struct hprobe_totals *totals,
					   hprobe_group_fn visit, void *context);

/* trackers.c. The second marks the events whose trackers have had an anomaly. */
[[nodiscard]] int hprobe_bpf__configure_trackers(struct hprobe_bpf *bpf, u32 max_calls,
						 struct hprobe_error *err);
void hprobe_bpf__mark_anomalies(struct hprobe_bpf *bpf);

/* sampler.c. The second is the callback of hprobe_backend_ops. */
[[nodiscard]] int hprobe_bpf__configure_sampling(struct hprobe_bpf *bpf, struct hprobe_error *err);
int hprobe_bpf__connect_output(struct hprobe_backend *backend, const struct hprobe_event *event,
			       const struct hprobe_sampling *sampling, int cpu, int fd);

/* stacks.c. The first follows hprobe_bpf__configure_bytecode(). */
[[nodiscard]] int hprobe_bpf__configure_stacks(struct hprobe_bpf *bpf, struct hprobe_error *err);
[[nodiscard]] int hprobe_bpf__map_stacks(struct hprobe_bpf *bpf, struct hprobe_error *err);
void hprobe_bpf__unmap_stacks(struct hprobe_bpf *bpf);

/* task-filter.c */
[[nodiscard]] int hprobe_bpf__configure_target(struct hprobe_bpf *bpf, struct hprobe_error *err);
[[nodiscard]] int hprobe_bpf__attach_target(struct hprobe_bpf *bpf, struct hprobe_error *err);
/* Whether perf sees every process, with the IDs that BPF programs get. */
bool hprobe_is_in_root_pid_namespace(void);

/* threads.c. Call the second once new tasks are being tracked. */
[[nodiscard]] int hprobe_bpf__configure_threads(struct hprobe_bpf *bpf, struct hprobe_error *err);
[[nodiscard]] int hprobe_bpf__register_threads(struct hprobe_bpf *bpf, struct hprobe_error *err);

#define to_bpf(backend) container_of(backend, struct hprobe_bpf, base)

#endif /* __PERF_HIDDEN_PROBE_BACKEND_BPF_BPF_H */
