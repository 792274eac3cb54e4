/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The files in core/ define the types that the stages pass to each other. They
 * include no stage, and make no request to the kernel.
 *
 * A plan describes one run. A front end supplies its options, its target and one
 * request for each event that the user typed. The resolve stage expands each request
 * into events, site selection adds their sites, and the fetch stage adds their
 * bytecode. The finished plan is the input of a back end.
 */
#ifndef __PERF_HIDDEN_PROBE_CORE_PLAN_H
#define __PERF_HIDDEN_PROBE_CORE_PLAN_H

#include <stdbool.h>
#include <sys/types.h>
#include <linux/list.h>
#include "counts.h"
#include "location.h"
#include "site.h"

constexpr int HPROBE_MAX_SITES = 500000;
/* A tracepoint ID has 16 bits, and the kernel's tracepoints need IDs too. */
constexpr int HPROBE_MAX_SAMPLED_EVENTS = 50000;

struct hprobe_aggregation;
struct hprobe_args;
struct hprobe_error;
struct hprobe_op;
struct hprobe_operands;
struct hprobe_spec;
struct perf_cpu_map;
struct perf_thread_map;

struct hprobe_options {
	const struct hprobe_aggregation *aggregation; /* or NULL */
	bool sampling; /* hits are written as samples, and also counted */
	bool latency;  /* calls are timed */
	bool call_tree;
	u64 keep_regs; /* the registers that samples need unchanged, see hprobe_site_opts */
};

enum hprobe_tasks {
	HPROBE_ANY_TASK,
	HPROBE_COMMAND,
	HPROBE_THREADS,
};

/* The tasks and CPUs whose hits are counted. */
struct hprobe_target {
	enum hprobe_tasks tasks;
	const char *const *argv;	 /* of the command, or NULL */
	pid_t command_pid;		 /* of HPROBE_COMMAND, once it has been forked */
	struct perf_thread_map *threads; /* of HPROBE_THREADS */
	const char *pids;		 /* the argument of -p, or NULL */
	struct perf_cpu_map *cpus;	 /* NULL for all */
	bool has_uid;			 /* only tasks with the real user ID @uid */
	uid_t uid;
	bool thread_shards; /* a counter shard belongs to a thread, and not to a CPU */
	bool is_perf;	    /* only perf's own process needs the user probes of HPROBE_ANY_TASK */
	bool all_threads;   /* @threads lists every thread of the system */
	pid_t *tids;	    /* @threads as it was at the start, by shard index */
};

/* One event as the user typed it. The request of a glob becomes many events. */
struct hprobe_request {
	struct hprobe_spec *spec;
	const char *filter;
	int cgroup_fd; /* or -1 */
	bool inherit;
	bool timed; /* it is a return event, and gets $duration as a field in any case */
	bool muted; /* its modifiers exclude all of its hits */
	enum hprobe_tracking tracking;
	const struct hprobe_request *scope; /* of its --within, or NULL */
	const struct hprobe_request *end;   /* of its --end-event, or NULL */
	const char *match_field;	    /* of --match, in a start and in its end */

	/* The stages set the remaining members. */
	struct list_head node;
	struct hprobe_matches matches;
	struct hprobe_event *events; /* one for each match */
	u16 cgroup;
	u8 tracker; /* its index in the back end, or 0 */
};

/* The consumers of an event's histogram. Each has its own minimum and maximum. */
enum hprobe_reader {
	HPROBE_READER_REPORT,
	HPROBE_READER_TUI,
	HPROBE_NR_READERS,
};

struct hprobe_event {
	struct hprobe_plan *plan;
	const struct hprobe_request *request;
	struct hprobe_match *match;
	struct hprobe_args *args;
	const struct hprobe_operands *operands; /* of hprobe_options.aggregation, in @args */
	struct hprobe_event_context context;	/* the fetch stage sets its match_* members */
	u64 grouped_hits;			/* the sum of its groups at their last reading */
	void *priv;				/* for the front end */
	u32 index;
	size_t first_site; /* in plan->sites */
	size_t nr_sites;
	bool skipped;	 /* it is a member of a glob, and was rejected */
	u8 attach;	 /* the enum hprobe_attach that a kernel event got */
	u64 overhead_ns; /* of each timed call, see session/calibrate.c */

	bool enable_requested; /* the value of @enabled after the next update */
	bool enabled;
	u64 enabled_ns;

	/* The kernel's miss counters since the event was attached. The back end sets them. */
	struct hprobe_misses kernel_misses;
	/* Their increase while the event was enabled. */
	struct hprobe_misses counted_misses;
	struct hprobe_misses accounted; /* @kernel_misses at the last update of @counted_misses */
	struct hprobe_extremes extremes[HPROBE_NR_READERS];
};

struct hprobe_plan {
	struct hprobe_options options;
	struct hprobe_target target;
	struct list_head requests;
	struct hprobe_event *events;
	size_t nr_events;
	struct hprobe_sites sites;
	/* The programs for arguments and filters. The fetch stage owns them. */
	const struct hprobe_op *bytecode;
	size_t bytecode_length;
	const struct hprobe_event *failed_event; /* that caused the last error, or NULL */
};

#define hprobe_plan__for_each_event(plan, event) \
	for (event = (plan)->events; event < (plan)->events + (plan)->nr_events; event++)

#define hprobe_event__for_each_site(event, site)                                            \
	for (site = (event)->plan->sites.entries + (event)->first_site;                     \
	     site < (event)->plan->sites.entries + (event)->first_site + (event)->nr_sites; \
	     site++)

/* Whether @request has no rows, and only serves other requests. */
static inline bool hprobe_request__is_auxiliary(const struct hprobe_request *request)
{
	return request->tracking >= HPROBE_TRACK_END;
}

/* Whether each call of @event is timed from its entry to its return. */
static inline bool hprobe_event__times_calls(const struct hprobe_event *event)
{
	return event->plan->options.latency && event->request->tracking <= HPROBE_TRACK_PATH;
}

/* Whether @event needs both the entry and the return of each call. */
static inline bool hprobe_event__tracks_calls(const struct hprobe_event *event)
{
	return hprobe_event__times_calls(event) || event->request->tracking == HPROBE_TRACK_PATH ||
	       event->request->tracking == HPROBE_TRACK_SCOPE;
}

/* Create an event for each match of each request. */
[[nodiscard]] int hprobe_plan__create_events(struct hprobe_plan *plan);
/* Fails with -EINVAL if all events of some request were skipped. */
[[nodiscard]] int hprobe_plan__check_globs(struct hprobe_plan *plan);

/*
 * A stage cannot probe @event, for the reason in @err. Returns 0 if the event
 * is a member of a glob and is now skipped, otherwise @code.
 */
[[nodiscard]] int hprobe_event__reject(struct hprobe_event *event, int code,
				       const struct hprobe_error *err);

/* Returns the reason that the hits of @event may differ from its calls, or NULL. */
static inline const char *hprobe_event__get_inexact_reason(const struct hprobe_event *event)
{
	return event->match->inexact ? event->match->note ?: "Out of memory." : NULL;
}

#endif /* __PERF_HIDDEN_PROBE_CORE_PLAN_H */
