/* SPDX-License-Identifier: GPL-2.0 */
/* The links of user probes. They exist only in the supervisor. */
#ifndef __PERF_HIDDEN_PROBE_BACKEND_BPF_UPROBE_LINK_H
#define __PERF_HIDDEN_PROBE_BACKEND_BPF_UPROBE_LINK_H

#include <stdatomic.h>
#include <linux/kernel.h>
#include "util/hidden-probe/backend/bpf/link.h"
#include "util/hidden-probe/symbol/binary.h"
#include "util/hidden-probe/symbol/root.h"
#include "table.h"

constexpr int KERNEL_ENOTSUPP = 524;

/* A descriptor that arms a task-scoped link in one task. */
struct hprobe_task_fd {
	pid_t id; /* of the thread or the process */
	int fd;
	bool is_pin; /* it can be closed once that thread has exited */
};

struct hprobe_uprobe_link {
	struct hprobe_link base;
	struct hprobe_uprobe_file *file;
	/* The range of the file's uprobes that it stands for, and those of them that it arms. */
	struct hprobe_uprobe *range;
	size_t range_size;
	struct {
		HPROBE_ARRAY_OF(struct hprobe_uprobe *);
	} uprobes;

	bool task_scoped;
	bool is_obsolete; /* it is about to be replaced or closed */
	u32 epoch;	  /* see coverage.h */
	u64 cookie_flags; /* HPROBE_COOKIE_SUCCESSOR or 0 */
	struct hprobe_link_fds fds;
	struct {
		HPROBE_ARRAY_OF(struct hprobe_task_fd);
	} task_fds;

	/* For tracefs. */
	const struct hidden_probe_bpf *scope_programs;
	u32 serial; /* in the event's name, or 0 if it is not defined */
	u64 event_id;
	size_t nr_live_task_fds; /* when pins were last collected */

	/* While it is being closed. */
	const u8 *canary; /* its last breakpoint in a mapping of our own, or NULL */
	atomic_bool closed;
};

extern const struct hprobe_link_ops hprobe_uprobe_multi_ops;
extern const struct hprobe_link_ops hprobe_uprobe_pmu_ops;
extern const struct hprobe_link_ops hprobe_uprobe_tracefs_ops;

static inline struct hprobe_uprobe_link *to_uprobe_link(struct hprobe_link *link)
{
	return container_of(link, struct hprobe_uprobe_link, base);
}

/* A link of the file's mechanism and scope, for the uprobes in @range that are not disarmed. */
struct hprobe_uprobe_link *hprobe_uprobe_link__new(struct hprobe_bpf *bpf,
						   struct hprobe_uprobe_file *file,
						   struct hprobe_uprobe *range, size_t range_size);
/* Close it in a thread, since the kernel takes about 0.1 s. */
void hprobe_uprobe_link__start_close(struct hprobe_uprobe_link *link);
/* After that: whether a new mapping of the file would get no breakpoint from it. */
bool hprobe_uprobe_link__is_disarmed(struct hprobe_uprobe_link *link);
/* Once @link->closed is set. */
void hprobe_uprobe_link__delete(struct hprobe_uprobe_link *link);

/* Whether @uprobe needs the program of prefault.h to run before its own. */
bool hprobe_uprobe_link__needs_prefault(const struct hprobe_uprobe_link *link,
					const struct hprobe_uprobe *uprobe);

/* Takes @fd over, also on failure. */
[[nodiscard]] int hprobe_uprobe_link__add_task_fd(struct hprobe_uprobe_link *link, pid_t id, int fd,
						  bool is_pin);
bool hprobe_uprobe_link__has_task(const struct hprobe_uprobe_link *link, pid_t id);

/* Remove the breakpoints that forks have copied from the process @pid of @link. */
[[nodiscard]] int hprobe_uprobe_multi__attach_idle(struct hprobe_uprobe_link *link, pid_t pid);

/* Whether tasks need pins, as coverage.h describes. */
bool hprobe_uprobe_tracefs__needs_pins(void);
/* Delete the events of supervisors that were killed. */
void hprobe_uprobe_tracefs__delete_orphans(void);

/* The program that handles the hits. That for tracefs is in the supervisor's own @skel. */
struct bpf_program *hprobe_uprobe_multi__get_program(const struct hprobe_bpf *bpf);
struct bpf_program *hprobe_uprobe_tracefs__get_program(const struct hprobe_bpf *bpf,
						       const struct hidden_probe_bpf *skel);

/*
 * Whenever the kernel adds or removes breakpoints, it skips a child whose fork has
 * copied the address space and not yet assigned it. Waking from that fork's lock
 * must not preempt it there, so the calling thread is in SCHED_BATCH while @on.
 */
void hprobe_yield_to_forks(bool on);

#endif /* __PERF_HIDDEN_PROBE_BACKEND_BPF_UPROBE_LINK_H */
