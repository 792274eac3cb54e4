/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A link is a set of probes that one mechanism has attached. Each mechanism has
 * one table of callbacks, in a file of its own: uprobe/link-*.c for user probes,
 * and kprobe/link-*.c for kernel probes.
 */
#ifndef __PERF_HIDDEN_PROBE_BACKEND_BPF_LINK_H
#define __PERF_HIDDEN_PROBE_BACKEND_BPF_LINK_H

struct hprobe_error;
struct hprobe_event;
struct hprobe_site;
struct hprobe_link;
struct hprobe_bpf;
struct hprobe_task_info;

/* Only @name and @attach_sites are required. */
struct hprobe_link_ops {
	const char *name; /* as in the attach= term */
	/* Whether this kernel and these privileges allow the mechanism. */
	bool (*is_available)(void);
	/* Returns the reason that the mechanism cannot attach @site of @event, or NULL. */
	const char *(*check_site)(struct hprobe_bpf *bpf, const struct hprobe_event *event,
				  const struct hprobe_site *site);
	/* Arm the probes. For a task-scoped link, only prepare for @attach_task. */
	int (*attach_sites)(struct hprobe_link *link, struct hprobe_error *err);
	/* Arm the probes of a task-scoped link in one more task. */
	int (*attach_task)(struct hprobe_link *link, const struct hprobe_task_info *task,
			   struct hprobe_error *err);
	/* Add the kernel's miss counters of the probes to their events. */
	void (*read_misses)(struct hprobe_link *link);
	/* Undo what closing the link's descriptors does not. */
	void (*destroy)(struct hprobe_link *link);
};

/* The start of a struct hprobe_uprobe_link or a struct hprobe_kprobe_link. */
struct hprobe_link {
	const struct hprobe_link_ops *ops;
	struct hprobe_bpf *bpf;
};

#endif /* __PERF_HIDDEN_PROBE_BACKEND_BPF_LINK_H */
