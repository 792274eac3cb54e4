/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The programs that list the tasks of the target for the supervisor, which runs
 * them itself. They need the kernel's BTF, so they are loaded only on demand.
 */
#ifndef __HIDDEN_PROBE_SCOPE_H
#define __HIDDEN_PROBE_SCOPE_H

#include "target.h"

/* Offsets in the running kernel's structures. Unlike .rodata, this map is made for that load. */
const volatile struct {
	s32 task_leader;
	s32 task_pid;
	s32 task_stack;
	s32 task_uprobe_state;
	s32 pid_level;
	s32 pid_numbers;
	s32 uprobe_state_vaddr;
	s32 trace_uprobe_offset;
	s32 trace_uprobe_node;
} offsets SEC(".rodata.scope");

struct {
	struct hprobe_task_info entries[HPROBE_TASK_BATCH];
	u32 nr;
	u64 current_regs;
} task_list SEC(".data.scope");

/* The ID of @task in the pid namespace of the current task, or 0 if it has exited. */
static __always_inline s32 get_task_id(u64 task)
{
	u64 own = read_kernel_word(bpf_get_current_task() + offsets.task_pid);
	u64 pid = read_kernel_word(task + offsets.task_pid);
	u32 level = read_kernel_word(own + offsets.pid_level);

	/* struct upid is an int and a pointer. */
	return pid ? read_kernel_word(pid + offsets.pid_numbers + level * 2 * sizeof(u64)) : 0;
}

static long list_task(void *map, u64 *address, struct hprobe_task *task, s32 *pid)
{
	bool covered = task->epoch == coverage.epoch, pinned = task->pin_flags & HPROBE_PINNED;
	u64 index = task_list.nr;
	s32 own_pid;

	if (task->run != current_run || (task->descendant && !coverage.inherit) ||
	    (!*pid && covered && (pinned || !coverage.needs_pins)))
		return false;
	own_pid = get_task_id(read_kernel_word(*address + offsets.task_leader));
	if (*pid && own_pid != *pid)
		return false;
	if (index >= HPROBE_TASK_BATCH)
		return true;
	task_list.entries[index] = (struct hprobe_task_info){
		.task = *address,
		.tid = get_task_id(*address),
		.pid = own_pid,
		.opened_epoch = task->opened_epoch,
		.covered = covered,
		.pinned = pinned,
		.pending = task->pending,
	};
	task_list.nr = index + 1;
	return *pid != 0;
}

/* Fill task_list with a task of the process args[0] or, if that is 0, with uncovered tasks. */
SEC("?raw_tp")
int hprobe_list_tasks(struct bpf_raw_tracepoint_args *ctx)
{
	s32 pid = ctx->args[0];

	task_list.nr = 0;
	bpf_for_each_map_elem(&tasks, list_task, &pid, 0);
	return 0;
}

/* Whether @task is in clone(), fork(), vfork() or clone3(), which has not yet set its result. */
static __always_inline bool is_forking(u64 task)
{
	volatile u64 *current_regs = &task_list.current_regs;

	/* Through memory, to make a number of the pointer. The registers end each task's stack. */
	*current_regs = bpf_task_pt_regs(bpf_get_current_task_btf());
	return is_in_fork_syscall(*current_regs -
				  read_kernel_word(bpf_get_current_task() + offsets.task_stack) +
				  read_kernel_word(task + offsets.task_stack));
}

/*
 * The supervisor has opened the links for the task args[0] under the tid args[2].
 * args[1] is set if it had exited.
 */
SEC("?raw_tp")
int hprobe_cover_task(struct bpf_raw_tracepoint_args *ctx)
{
	u64 address = ctx->args[0];
	struct hprobe_task *task = bpf_map_lookup_elem(&tasks, &address);

	/* Since the listing, a new task may have its address, or an exec changed its tid. */
	if (!task || get_task_id(address) != (s32)ctx->args[2])
		return 0;
	task->opened_epoch = coverage.epoch;
	if (coverage.needs_pins)
		mark_pinned(task);
	if (ctx->args[1] || !is_forking(address))
		task->epoch = coverage.epoch;
	return 0;
}

#endif /* __HIDDEN_PROBE_SCOPE_H */
