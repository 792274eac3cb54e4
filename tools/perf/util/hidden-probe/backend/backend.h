/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A back end attaches probes and counts their hits. Its input is a finished plan, and
 * its output is a struct hprobe_counts for each event. The session calls the callbacks
 * from @create to @attach once, in the order below, and the others at any later time.
 *
 * A back end keeps the counters of an event in shards, so that CPUs do not share
 * cache lines. The index of a shard is a CPU's number or, with
 * hprobe_target.thread_shards, a thread's index in hprobe_target.tids.
 */
#ifndef __PERF_HIDDEN_PROBE_BACKEND_BACKEND_H
#define __PERF_HIDDEN_PROBE_BACKEND_BACKEND_H

#include "util/hidden-probe/core/plan.h"

struct hprobe_group;
struct hprobe_kernel;
struct hprobe_region;
struct hprobe_sampling;
struct hprobe_site_opts;

/* The keys of @group are the bytes of hprobe_event.operands. A result other than 0 is an error. */
typedef int (*hprobe_group_fn)(struct hprobe_group *group, void *context);

struct hprobe_backend {
	const struct hprobe_backend_ops *ops;

	/* These are valid after @load. */
	u32 nr_shards;
	u32 max_stack;		/* of the call chains that it can sample or count */
	bool samples_have_pids; /* it supplies them, so the output events need not */
	/* The table of stack_abi.h, or NULL if no key has frames. It grows during the run. */
	struct hprobe_region *regions;
	const u32 *nr_regions;

	/* These are updated by @refresh. */
	bool has_untracked_tasks; /* a descendant of the target did not fit the task table */
	u64 nr_stray_traps;	  /* at shared returns, for calls that belong to no event */
};

struct hprobe_backend_ops {
	/* @plan is still empty. It and @kernel outlive the result, which is NULL on failure. */
	struct hprobe_backend *(*create)(struct hprobe_plan *plan, struct hprobe_kernel *kernel);
	/* Fail if this system cannot probe @spec at all. It precedes the look-up of its name. */
	int (*check_spec)(struct hprobe_backend *backend, const struct hprobe_spec *spec,
			  struct hprobe_error *err);
	/* Set the members of @opts that depend on the back end and on the kernel. */
	void (*get_site_opts)(struct hprobe_backend *backend, struct hprobe_site_opts *opts);
	/* Prepare for the finished plan. This and @attach may call hprobe_event__reject(). */
	int (*load)(struct hprobe_backend *backend, struct hprobe_error *err);
	/* Arm the probes, with each event disabled. */
	int (*attach)(struct hprobe_backend *backend, struct hprobe_error *err);

	/* The next task that this thread forks is the command, and replaces any earlier one. */
	int (*expect_command)(struct hprobe_backend *backend);
	/* The command @pid has been forked, and has not yet called exec. */
	int (*attach_command)(struct hprobe_backend *backend, pid_t pid, struct hprobe_error *err);
	void (*set_enabled)(struct hprobe_backend *backend, const struct hprobe_event *event,
			    bool enabled);
	/* Send the samples of @event on @cpu to the output event @fd, as @sampling describes. */
	int (*connect_output)(struct hprobe_backend *backend, const struct hprobe_event *event,
			      const struct hprobe_sampling *sampling, int cpu, int fd);

	/* Update hprobe_event.kernel_misses, and mark each event that may have lacked a probe. */
	void (*refresh)(struct hprobe_backend *backend);
	/* Add the counters of @event in @shard to @counts. */
	void (*read_counts)(struct hprobe_backend *backend, const struct hprobe_event *event,
			    u32 shard, struct hprobe_counts *counts);
	void (*reset_hits)(struct hprobe_backend *backend, const struct hprobe_event *event);
	/*
	 * Set @histogram to all calls of @event, with the extremes since the previous call.
	 * Returns false, and leaves it unset, if there has been no call.
	 */
	bool (*read_histogram)(struct hprobe_backend *backend, const struct hprobe_event *event,
			       struct hprobe_histogram *histogram);
	/*
	 * Call @visit for each group of hprobe_options.aggregation, with its totals since the
	 * start. With @reset_extremes, the next call gets only later minimums and maximums.
	 */
	int (*for_each_group)(struct hprobe_backend *backend, bool reset_extremes,
			      hprobe_group_fn visit, void *context);
	/* Fail, and set hprobe_plan.failed_event, if a probe has harmed a task of the target. */
	int (*check_target)(struct hprobe_backend *backend, struct hprobe_error *err);

	/* Stop counting at once. The kernel may release the probes after this has returned. */
	void (*destroy)(struct hprobe_backend *backend);
};

extern const struct hprobe_backend_ops hprobe_bpf_backend_ops;

#endif /* __PERF_HIDDEN_PROBE_BACKEND_BACKEND_H */
