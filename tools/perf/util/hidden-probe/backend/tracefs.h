/* SPDX-License-Identifier: GPL-2.0 */
/* Access to tracefs and debugfs, mounted or not, and the probes that tracefs lists. */
#ifndef __PERF_HIDDEN_PROBE_BACKEND_TRACEFS_H
#define __PERF_HIDDEN_PROBE_BACKEND_TRACEFS_H

#include "util/hidden-probe/core/counts.h"

/* A descriptor of the root of tracefs, mounted or not. -1 on failure. */
[[nodiscard]] int hprobe_tracefs__open(void);

struct hprobe_tracefs_probe {
	const char *line;	/* its definition */
	const char *tracepoint; /* GROUP:NAME. Several probes may share one */
	bool user;
	bool is_return;
	const char *name; /* a file or [MODULE:]SYMBOL. NULL if the kernel hides the address */
	u64 offset;
	struct hprobe_counts count; /* on the whole system, since it was made */
};

typedef int (*hprobe_tracefs_fn)(const struct hprobe_tracefs_probe *probe, void *context);

/* Call @fn for each uprobe if @user, otherwise for each kprobe, until it returns an error. */
[[nodiscard]] int hprobe_tracefs__for_each(int tracefs, bool user, hprobe_tracefs_fn fn,
					   void *context);

/*
 * Returns a descriptor of the root of the file system @fs_type, or -1. If @mountpoint
 * is NULL, it belongs to a detached mount that ends with its last descriptor.
 */
int hprobe_mount__open_root(const char *fs_type, const char *mountpoint);

#endif /* __PERF_HIDDEN_PROBE_BACKEND_TRACEFS_H */
