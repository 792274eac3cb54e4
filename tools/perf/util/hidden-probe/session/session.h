/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A session runs the stages for the probe events of one perf command:
 *
 *   spec --resolve--> locations --select--> sites --attach--> links --read--> counts
 *
 * Its input is a list of requests, and its output is the counts of their events. It
 * owns the plan and the state of each stage, and passes each stage only its inputs.
 * The front ends reach the back end through it, and it knows nothing of evsels.
 */
#ifndef __PERF_HIDDEN_PROBE_SESSION_SESSION_H
#define __PERF_HIDDEN_PROBE_SESSION_SESSION_H

#include <sys/resource.h>
#include "util/hidden-probe/backend/backend.h"

/* As a shard index, it selects the sum of all shards. */
constexpr u32 HPROBE_ALL_SHARDS = UINT32_MAX;

struct hprobe_compiler;
struct hprobe_groups;
struct hprobe_key;
struct hprobe_resolver;
struct hprobe_symbolizer;
struct tep_handle;

struct hprobe_session {
	struct hprobe_plan plan;
	struct hprobe_resolver *resolver;
	struct hprobe_kernel *kernel;
	struct hprobe_compiler *compiler;
	struct hprobe_backend *backend;
	struct hprobe_symbolizer *symbolizer; /* NULL unless a key has frames */
	u64 refreshed_ns;
	struct rlimit user_nofile; /* before it was raised, for the command */

	/* These belong to the front end. */
	int target_error; /* of evlist__check_probed_target(), once it has failed */
	struct tep_handle *formats;
};

static inline struct hprobe_session *hprobe_event__get_session(const struct hprobe_event *event)
{
	return container_of(event->plan, struct hprobe_session, plan);
}

struct hprobe_session *hprobe_session__new(const struct hprobe_backend_ops *ops,
					   const struct hprobe_options *options,
					   const struct hprobe_target *target);
void hprobe_session__delete(struct hprobe_session *session);

/* Resolve a copy of @request, which *@added then points to. */
[[nodiscard]] int hprobe_session__add(struct hprobe_session *session,
				      const struct hprobe_request *request,
				      struct hprobe_request **added, struct hprobe_error *err);
/* Run the remaining stages, and attach each event, disabled. */
[[nodiscard]] int hprobe_session__start(struct hprobe_session *session, struct hprobe_error *err);
/* Call the first before the command is forked, and the second before it calls exec. */
[[nodiscard]] int hprobe_session__expect_command(struct hprobe_session *session);
[[nodiscard]] int hprobe_session__start_command(struct hprobe_session *session, pid_t pid,
						struct hprobe_error *err);

/* site-selection.c: compile the arguments of each event, and select its sites. */
[[nodiscard]] int hprobe_session__select_sites(struct hprobe_session *session,
					       struct hprobe_error *err);
/* calibrate.c: set hprobe_event.overhead_ns, to HPROBE_UNKNOWN if it cannot be measured. */
void hprobe_session__calibrate(struct hprobe_session *session);

/*
 * groups.c: replace the contents of @groups, which starts out zeroed, by the totals of
 * hprobe_options.aggregation. For @reset_extremes, see hprobe_backend_ops.for_each_group.
 */
[[nodiscard]] int hprobe_session__read_groups(struct hprobe_session *session, bool reset_extremes,
					      struct hprobe_groups *groups);

/* stacks.c: replace the frames in @key by names. *@text is a buffer that the caller frees. */
void hprobe_session__format_caller(struct hprobe_session *session, struct hprobe_key *key);
[[nodiscard]] int hprobe_session__format_stack(struct hprobe_session *session,
					       struct hprobe_key *key, char **text);

/* dependents.c: mark each event as inexact whose scope or end event may have lacked a hit. */
void hprobe_plan__mark_dependents(struct hprobe_plan *plan);

/* read.c */

/* Enable or disable each event, as hprobe_event.enable_requested says. */
void hprobe_session__apply_enable_requests(struct hprobe_session *session);
/* Update the kernel's misses, the inexact marks and the enabled times. */
void hprobe_session__refresh(struct hprobe_session *session);
/* Returns the counts since the start. The kernel's misses are the same for each @shard. */
struct hprobe_counts hprobe_event__read_counts(const struct hprobe_event *event, u32 shard);
/* Whether @missed may include hits of @event outside the target or the filter. */
bool hprobe_event__is_upper_bound(const struct hprobe_event *event,
				  const struct hprobe_misses *missed);
/*
 * Set @histogram to all calls of @event, with hprobe_event.extremes[@reader], which the
 * caller may zero at any time. Returns false if there has been no call.
 */
bool hprobe_event__read_histogram(struct hprobe_event *event, enum hprobe_reader reader,
				  struct hprobe_histogram *histogram);

#endif /* __PERF_HIDDEN_PROBE_SESSION_SESSION_H */
