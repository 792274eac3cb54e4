/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Attaches a run's user probes so that only the target gets breakpoints.
 *
 * The input is the run's sites. table.c merges them into one uprobe for each
 * instruction, and groups those by file. Perf then starts the supervisor, a
 * process that owns all links. It chooses a mechanism for each file (scope.c),
 * and changes it when another process opens the file (guard.c), when the file is
 * rewritten, or when the returns of a tail-called function trap too often
 * (tail-policy.c). Since it is a process of its own, it does so while perf is
 * stopped, and removes everything if perf is killed.
 *
 * The functions here run in perf. The output is armed probes, and a mark on each
 * event that may have lacked them.
 */
#ifndef __PERF_HIDDEN_PROBE_BACKEND_BPF_UPROBE_USER_H
#define __PERF_HIDDEN_PROBE_BACKEND_BPF_UPROBE_USER_H

#include <sys/types.h>
#include <linux/types.h>

struct hprobe_error;
struct hprobe_bpf;

/* The name of the supervisor's process, until it releases the probes. */
#define HPROBE_SUPERVISOR_NAME "perf-supervisor"

/* Before and after the run's BPF object is loaded. */
[[nodiscard]] int hprobe_uprobes__configure(struct hprobe_bpf *bpf, struct hprobe_error *err);
[[nodiscard]] int hprobe_uprobes__attach(struct hprobe_bpf *bpf, struct hprobe_error *err);
/* The command @pid has been forked, and has not yet called exec. */
[[nodiscard]] int hprobe_uprobes__attach_command(struct hprobe_bpf *bpf, pid_t pid,
						 struct hprobe_error *err);
/* The supervisor removes the probes while perf goes on. */
void hprobe_uprobes__release(struct hprobe_bpf *bpf);

/* Mark each event that has lacked its probes in some task of the target. */
void hprobe_uprobes__update_marks(struct hprobe_bpf *bpf);
/* How many traps at shared returns have belonged to no row. */
u64 hprobe_uprobes__count_stray_traps(const struct hprobe_bpf *bpf);

/* text-copies.c: reject a command that is known to copy a probed file's code. */
[[nodiscard]] int hprobe_uprobes__check_command(struct hprobe_bpf *bpf, struct hprobe_error *err);
/* Fail if a task of the target has run a copy of a breakpoint. */
[[nodiscard]] int hprobe_uprobes__check_traps(struct hprobe_bpf *bpf, struct hprobe_error *err);

#endif /* __PERF_HIDDEN_PROBE_BACKEND_BPF_UPROBE_USER_H */
