/* SPDX-License-Identifier: GPL-2.0 */
/* Who holds which probes, and the kernel's counters for the hidden ones. */
#ifndef __PERF_HIDDEN_PROBE_BACKEND_BPF_FD_ITERATOR_H
#define __PERF_HIDDEN_PROBE_BACKEND_BPF_FD_ITERATOR_H

#include "util/bpf_skel/hidden_probe/probe-fd.h"

struct hprobe_fd_iterator;

/*
 * @name is a kprobe's symbol, a uprobe's file as its maker named it, or the name
 * of a tracefs event. @path is where that file is, in its mount namespace. Each
 * is empty where there is none. A result other than 0 ends the walk.
 */
typedef int (*hprobe_probe_fd_fn)(const struct hprobe_probe_fd *probe_fd, const char *name,
				  const char *path, void *data);

/*
 * For the probe events and BPF links of every process, and then every link once
 * more. Prints nothing, and fails where the kernel has no BTF or rejects iterators.
 */
[[nodiscard]] int hprobe_fd_iterator__new(struct hprobe_fd_iterator **fd_iterator);
/* For the kprobe events of this process, whose program counts in the map @runs. */
[[nodiscard]] int hprobe_fd_iterator__new_own(int runs, struct hprobe_fd_iterator **result);
void hprobe_fd_iterator__delete(struct hprobe_fd_iterator *fd_iterator);

[[nodiscard]] int hprobe_fd_iterator__for_each(struct hprobe_fd_iterator *fd_iterator,
					       hprobe_probe_fd_fn fn, void *data);

#endif /* __PERF_HIDDEN_PROBE_BACKEND_BPF_FD_ITERATOR_H */
