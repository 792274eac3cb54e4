/* SPDX-License-Identifier: GPL-2.0 */
/* The descriptors that keep a run's probes alive. */
#ifndef __PERF_HIDDEN_PROBE_BACKEND_BPF_LINK_FDS_H
#define __PERF_HIDDEN_PROBE_BACKEND_BPF_LINK_FDS_H

#include <stddef.h>
#include <sys/types.h>

/* The name of a process that only waits for the kernel to remove probes. */
#define HPROBE_RELEASE_NAME "perf-release"

struct hprobe_error;

struct hprobe_link_fds {
	int *entries;
	size_t nr;
	size_t allocated;
	size_t nr_tracepoints; /* the first entries, which follow the target's tasks */
};

/* Takes @fd over, also on failure. Passes a negative @fd on as the error that it is. */
[[nodiscard]] int hprobe_link_fds__add(struct hprobe_link_fds *link_fds, int fd);

/* Reject @nr separate probes for the time that their release takes. Multi links need @remedy. */
[[nodiscard]] int hprobe_link_fds__reject_probe_count(size_t nr, int limit, const char *remedy,
						      struct hprobe_error *err);

/* Close them all, without waiting for the kernel to remove the probes. */
void hprobe_link_fds__release(struct hprobe_link_fds *link_fds);

/* Close every descriptor but the @nr in @fds, which this sorts. */
void hprobe_close_other_fds(int *fds, size_t nr);
/* As fork(), but the child has all signals blocked and sends no SIGCHLD. Fails with -errno. */
pid_t hprobe_fork_background_process(void);

/* Unlike usleep(), this takes no slot of a return probe on the kernel's functions for sleeping. */
void hprobe_sleep_us(long microseconds);

#endif /* __PERF_HIDDEN_PROBE_BACKEND_BPF_LINK_FDS_H */
