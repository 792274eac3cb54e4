/* SPDX-License-Identifier: GPL-2.0 */
/* The IDs of the current task, as perf sees them. */
#ifndef __HIDDEN_PROBE_TASK_IDS_H
#define __HIDDEN_PROBE_TASK_IDS_H

#include "hit.h"

/* These are 0 if perf is in the root pid namespace. */
const volatile u64 pid_namespace_device;
const volatile u64 pid_namespace_inode;

/* Write the tid and then the pid to @ids. Fails for a task outside perf's pid namespace. */
static __always_inline long read_task_ids(u64 *ids)
{
	if (pid_namespace_inode)
		return bpf_get_ns_current_pid_tgid(pid_namespace_device, pid_namespace_inode,
						   (void *)ids, sizeof(*ids));
	*ids = bpf_get_current_pid_tgid();
	return 0;
}

#endif /* __HIDDEN_PROBE_TASK_IDS_H */
