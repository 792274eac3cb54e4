/* SPDX-License-Identifier: GPL-2.0 */
/* The state of the supervisor's process, and the parts that it is made of. */
#ifndef __PERF_HIDDEN_PROBE_BACKEND_BPF_UPROBE_SUPERVISOR_H
#define __PERF_HIDDEN_PROBE_BACKEND_BPF_UPROBE_SUPERVISOR_H

#include "link.h"

struct hprobe_tail_policy;

struct hprobe_links {
	HPROBE_ARRAY_OF(struct hprobe_uprobe_link *);
};

struct hprobe_supervisor {
	struct hprobe_bpf *bpf; /* a copy of perf's */
	struct hprobe_uprobe_table *table;
	struct hprobe_coverage *coverage; /* shared with the BPF programs */
	struct hprobe_error *err;	  /* the table's */
	pid_t perf_pid;
	pid_t command_pid; /* of the current run, or 0 */

	struct hprobe_links links;
	struct hprobe_links closing;
	struct hidden_probe_bpf *scope_programs; /* or NULL until they are needed */
	u32 nr_seen_forks;
	struct hprobe_tail_policy *tail_policy;

	int guard_fd; /* or -1 */
	struct {
		HPROBE_ARRAY_OF(int);
	} blocked_opens; /* of processes outside the target */
};

/* supervisor.c: the process. It answers on @socket, and exits once perf has closed that. */
[[noreturn]] void hprobe_supervisor__run(struct hprobe_bpf *bpf, int socket);

/* scope.c */

/* Choose each file's mechanism, and attach its links. */
[[nodiscard]] int hprobe_supervisor__attach_files(struct hprobe_supervisor *supervisor);
[[nodiscard]] int hprobe_supervisor__attach_command(struct hprobe_supervisor *supervisor,
						    pid_t pid);
/* Arm each task-scoped link in @task. Fails with -ESRCH if that has exited. */
[[nodiscard]] int hprobe_supervisor__attach_task(struct hprobe_supervisor *supervisor,
						 const struct hprobe_task_info *task);
/* Move the guarded files to task-scoped links, for the reason in @cause. */
void hprobe_supervisor__leave_guard(struct hprobe_supervisor *supervisor, const char *cause);
/* Replace each link whose uprobes are no longer those of its range that are not disarmed. */
void hprobe_supervisor__update_links(struct hprobe_supervisor *supervisor);
/* Take the breakpoints out of the children that are not in the target. */
void hprobe_supervisor__clean_forks(struct hprobe_supervisor *supervisor);
/* Remove the probes of each file that a process waits to write, or of all files if @all. */
void hprobe_supervisor__detach_files(struct hprobe_supervisor *supervisor, bool all);
/* Free the links that have been closed. Returns whether others are still closing. */
bool hprobe_supervisor__reap_links(struct hprobe_supervisor *supervisor);

/* coverage.c */

[[nodiscard]] int hprobe_coverage__load(struct hprobe_supervisor *supervisor);
/* Tell the task hooks of a task-scoped @link, which no task has yet. */
[[nodiscard]] int hprobe_coverage__add_link(struct hprobe_supervisor *supervisor,
					    struct hprobe_uprobe_link *link);
/* One pass over the tasks that lack a link. Returns 1 if another pass is needed. */
[[nodiscard]] int hprobe_coverage__update(struct hprobe_supervisor *supervisor);
/* Repeat that until every task has every link, and each future child will inherit them. */
[[nodiscard]] int hprobe_coverage__settle(struct hprobe_supervisor *supervisor);
bool hprobe_coverage__has_process(struct hprobe_supervisor *supervisor, pid_t pid);

/* guard.c */

/* Guard @file if only the target uses it. Returns NULL, or the reason that it is not guarded. */
const char *hprobe_guard__add_file(struct hprobe_supervisor *supervisor,
				   const struct hprobe_uprobe_file *file);
/* Allow the target's opens, and add the others to @supervisor->blocked_opens. */
void hprobe_guard__serve(struct hprobe_supervisor *supervisor);
/* Allow all opens from now on. */
void hprobe_guard__close(struct hprobe_supervisor *supervisor);

/* file-users.c: returns NULL if no process outside the target has @fd's file open or mapped. */
const char *hprobe_find_other_user(struct hprobe_supervisor *supervisor, int fd);

/* tail-policy.c: returns after how many ms it must run again without a wake-up, or -1. */
int hprobe_tail_policy__run(struct hprobe_supervisor *supervisor, bool woken);

#endif /* __PERF_HIDDEN_PROBE_BACKEND_BPF_UPROBE_SUPERVISOR_H */
