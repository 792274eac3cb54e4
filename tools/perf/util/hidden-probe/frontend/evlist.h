/* SPDX-License-Identifier: GPL-2.0 */
/* Creates the session for the probe events of an evlist. A process has one at a time. */
#ifndef __PERF_HIDDEN_PROBE_FRONTEND_EVLIST_H
#define __PERF_HIDDEN_PROBE_FRONTEND_EVLIST_H

#include <sys/types.h>
#include <linux/types.h>

struct evlist;
struct hprobe_aggregation;
struct hprobe_backend_ops;
struct target;

/* The options of a perf command that affect its probe events. */
struct hprobe_setup {
	const struct hprobe_backend_ops *backend; /* NULL selects BPF */
	struct target *target;
	const char *const *argv; /* of the command that perf will run, or NULL */
	bool has_uid;		 /* only tasks with the real user ID @uid are in the target */
	uid_t uid;
	bool no_inherit;
	bool all_user;
	bool per_thread; /* count for each thread separately */
	bool sampling;
	bool latency;
	bool call_tree;
	const struct hprobe_aggregation *aggregation; /* or NULL */
	u64 keep_regs;				      /* see hprobe_site_opts */
};

/*
 * Attach the probes, disabled, once @evlist has its CPUs and threads. The evsel of a
 * glob is replaced by one for each function. On failure the reason has been printed.
 */
[[nodiscard]] int evlist__prepare_probes(struct evlist *evlist, const struct hprobe_setup *setup);
/* Returns the session of @evlist, or NULL if it has no attached probes. */
struct hprobe_session *evlist__get_probe_session(const struct evlist *evlist);
void hprobe_evlist__delete_session(void);

#endif /* __PERF_HIDDEN_PROBE_FRONTEND_EVLIST_H */
