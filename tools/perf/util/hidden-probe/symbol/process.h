/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads the root directory, the mapped files and the environment of running processes from
 * /proc.
 */
#ifndef __PERF_HIDDEN_PROBE_SYMBOL_PROCESS_H
#define __PERF_HIDDEN_PROBE_SYMBOL_PROCESS_H

#include <sys/types.h>
#include "util/hidden-probe/core/array.h"

/* An executable mapping of a file. */
struct hprobe_mapping {
	char *path;
	u64 start, end, offset;
	u64 ino;
	bool deleted;
};

struct hprobe_process {
	HPROBE_ARRAY_OF(struct hprobe_mapping);
	pid_t tid; /* of any live thread */
	pid_t pid;
	int root;
};

struct hprobe_processes {
	HPROBE_ARRAY_OF(struct hprobe_process);
};

/* Add the process of @tid, unless @processes already contains it or it has exited. */
[[nodiscard]] int hprobe_processes__add(struct hprobe_processes *processes, pid_t tid);
void hprobe_processes__exit(struct hprobe_processes *processes);

/* Like hprobe_root__open(), for the inode of @mapping, even if it was deleted or replaced. */
[[nodiscard]] int hprobe_process__open(const struct hprobe_process *process,
				       const struct hprobe_mapping *mapping);

/* Returns the value of the environment variable @name, which the caller frees, or NULL. */
char *hprobe_process__getenv(const struct hprobe_process *process, const char *name);

[[nodiscard]] int hprobe_process__read(const struct hprobe_process *process, u64 addr, void *buf,
				       size_t size);

#endif /* __PERF_HIDDEN_PROBE_SYMBOL_PROCESS_H */
