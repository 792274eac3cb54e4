/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Adds a running thread to the target. Perf opens the thread's directory in /proc and runs
 * this program, which follows the descriptor to the task. No pid is compared, so pid
 * namespaces do not matter.
 */
#ifndef __HIDDEN_PROBE_REGISTER_TASK_H
#define __HIDDEN_PROBE_REGISTER_TASK_H

#include "target.h"

#define PF_EXITING 0x4

/* Offsets in the running kernel's structures. */
const volatile s32 task_flags_offset;
const volatile s32 task_files_offset;
const volatile s32 task_pid_links_offset;
const volatile s32 files_table_offset;
const volatile s32 table_files_offset;
const volatile s32 file_inode_offset;
const volatile s32 proc_inode_offset;
const volatile s32 proc_pid_offset;
const volatile s32 pid_tasks_offset;

static __always_inline u64 get_task_of_fd(u64 proc_fd)
{
	u64 files = read_kernel_word(bpf_get_current_task() + task_files_offset);
	u64 table = read_kernel_word(files + files_table_offset);
	u64 file = read_kernel_word(read_kernel_word(table + table_files_offset) +
				    proc_fd * sizeof(u64));
	u64 dir = read_kernel_word(file + file_inode_offset) - proc_inode_offset;
	/* The first list of a struct pid holds the thread itself, by its first link. */
	u64 link = read_kernel_word(read_kernel_word(dir + proc_pid_offset) + pid_tasks_offset);

	return link ? link - task_pid_links_offset : 0;
}

/* args[0] is the descriptor, args[1] the shard. Returns 1 if the thread is new, 0, or an error. */
SEC("?raw_tp")
int hprobe_register(struct bpf_raw_tracepoint_args *ctx)
{
	struct hprobe_task entry = { .shard = ctx->args[1] };
	u64 task = get_task_of_fd(ctx->args[0]);
	long ret;

	if (!task || bpf_map_lookup_elem(&tasks, &task))
		return 0;
	ret = bpf_map_update_elem(&tasks, &task, &entry, BPF_ANY);
	if (ret)
		return ret;

	if (task != get_task_of_fd(ctx->args[0])) {
		bpf_map_delete_elem(&tasks, &task);
		return 0;
	}
	/* An exited thread keeps its entry, since a group leader represents its process. */
	return !(read_kernel_word(task + task_flags_offset) & PF_EXITING);
}

#endif /* __HIDDEN_PROBE_REGISTER_TASK_H */
