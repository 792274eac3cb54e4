/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Decides whether the current task is in the target.
 *
 * Tasks are identified by the address of their task_struct. Neither a pid namespace nor an
 * exec from a second thread changes it, and each new task resets the entry of any earlier task
 * at that address.
 */
#ifndef __HIDDEN_PROBE_TARGET_H
#define __HIDDEN_PROBE_TARGET_H

#include "coverage.h"
#include "hit.h"

GROWING_HASH(tasks, u64, struct hprobe_task);

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, u32);
} cgroups SEC(".maps");

const volatile bool by_task;
const volatile bool by_process;
const volatile bool by_cpu;
const volatile bool by_cgroup;
const volatile bool by_uid;
const volatile u32 target_uid;
/* There are user probes, and none of them follows descendants. */
const volatile bool reports_forks;
/* There are kernel probes, which a task can hit after sched_process_exit. */
const volatile bool keeps_exiting_tasks;
const volatile bool thread_shards;
const volatile u8 target_cpus[HPROBE_MAX_CPUS / 8];
const volatile s32 task_leader_offset;

/* The thread of perf that is about to fork the command. */
u64 launcher;
u32 current_run;
/* A descendant did not fit in the table, so a task that is not in it may be in the target. */
bool tasks_overflowed;

enum target_match {
	INSIDE,
	OUTSIDE,
	UNTRACKED,
};

/* Sets *@shard for a task that has its own. */
static __always_inline enum target_match match_task(struct hit *hit, u32 *shard)
{
	u64 key = bpf_get_current_task();
	struct hprobe_task *task = bpf_map_lookup_elem(&tasks, &key);

	if (!task)
		return tasks_overflowed && hit->event->inherit ? UNTRACKED : OUTSIDE;
	if (task->pending || task->run != current_run || (task->descendant && !hit->event->inherit))
		return OUTSIDE;
	if (thread_shards) {
		*shard = task->shard;
		if (task->descendant)
			hit->event->hit_by_descendant = true;
	}
	hit->task = task;
	return INSIDE;
}

static __always_inline enum target_match match_target(struct hit *hit, u32 *shard)
{
	u32 cpu = hit->cpu % HPROBE_MAX_CPUS;
	u32 cgroup = hit->event->cgroup;

	/* A scope may begin or end on another CPU. */
	if (by_cpu && !is_auxiliary(hit) && !(target_cpus[cpu / 8] & (1 << cpu % 8)))
		return OUTSIDE;
	if (by_cgroup && cgroup && bpf_current_task_under_cgroup(&cgroups, cgroup - 1) != 1)
		return OUTSIDE;
	if (by_uid && (u32)bpf_get_current_uid_gid() != target_uid)
		return OUTSIDE;
	return by_task ? match_task(hit, shard) : INSIDE;
}

/* With -p, a thread may start another and exit before perf has registered it. */
static __always_inline struct hprobe_task *find_parent(u64 key)
{
	struct hprobe_task *parent = bpf_map_lookup_elem(&tasks, &key);

	if (parent || !by_process)
		return parent;
	key = read_kernel_word(key + task_leader_offset);
	return bpf_map_lookup_elem(&tasks, &key);
}

static __always_inline void register_child(u64 child)
{
	u64 key = bpf_get_current_task();
	struct hprobe_task *parent = NULL, task = {};

	if (key == launcher) {
		launcher = 0;
		task.run = ++current_run;
		task.pending = true;
	} else {
		parent = find_parent(key);
		if (!parent) {
			/* The exit of the last task at this address may have been skipped. */
			bpf_map_delete_elem(&tasks, &child);
			return;
		}
		task = *parent;
		task.descendant = true;
		task.ids = 0;
		init_child_coverage(parent, &task);
	}
	if (bpf_map_update_elem(&tasks, &child, &task, BPF_ANY))
		tasks_overflowed = true;
	if (parent)
		update_coverage_on_fork(parent, child);
}

/* The current task has forked a child with an address space of its own. */
static __always_inline void report_fork(void)
{
	u64 key = bpf_get_current_task();
	struct hprobe_task *task = reports_forks ? bpf_map_lookup_elem(&tasks, &key) : NULL;

	if (task && !task->descendant) {
		atomic_add(coverage.nr_forks, 1);
		wake_supervisor();
	}
}

static __always_inline void update_task_on_exec(u32 old_tid)
{
	u64 key = bpf_get_current_task();
	struct hprobe_task *task = bpf_map_lookup_elem(&tasks, &key);

	if (!task)
		return;
	task->pending = false;
	/* A second thread has taken the tid of the first. */
	task->ids = 0;
	update_coverage_on_exec(task, old_tid);
}

static __always_inline void unregister_exiting_task(void)
{
	u64 key = bpf_get_current_task();
	struct hprobe_task *task = coverage.needs_pins ? bpf_map_lookup_elem(&tasks, &key) : NULL;

	if (task)
		update_coverage_on_exit(task);
	if (!keeps_exiting_tasks)
		bpf_map_delete_elem(&tasks, &key);
}

static __always_inline void unregister_task(u64 task)
{
	bpf_map_delete_elem(&tasks, &task);
}

#endif /* __HIDDEN_PROBE_TARGET_H */
