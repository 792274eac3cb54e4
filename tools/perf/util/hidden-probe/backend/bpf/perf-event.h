/* SPDX-License-Identifier: GPL-2.0 */
/* Hidden probes made by perf_event_open(), on the "kprobe" and "uprobe" PMUs. */
#ifndef __PERF_HIDDEN_PROBE_BACKEND_BPF_PERF_EVENT_H
#define __PERF_HIDDEN_PROBE_BACKEND_BPF_PERF_EVENT_H

#include <sys/types.h>
#include <linux/types.h>

struct bpf_program;
struct hprobe_bpf;
struct perf_event_attr;

/* The type of the PMU called @name, or a negative errno if the kernel lacks it. */
[[nodiscard]] int hprobe_pmu__get_type(const char *name);

/*
 * Open the probe that @attr names, for the task @pid or for all if -1. @prog runs
 * at each hit with @cookie. Sets the descriptors of the event and its link in @fds.
 */
[[nodiscard]] int hprobe_pmu__open(struct perf_event_attr *attr, pid_t pid,
				   const struct bpf_program *prog, u64 cookie, int *fds);

/* The same for a kernel @site. Returns the event's descriptor, which @bpf->link_fds owns. */
[[nodiscard]] int hprobe_pmu__attach(struct hprobe_bpf *bpf, struct perf_event_attr *attr,
				     pid_t pid, const struct bpf_program *prog, u32 site);

#endif /* __PERF_HIDDEN_PROBE_BACKEND_BPF_PERF_EVENT_H */
