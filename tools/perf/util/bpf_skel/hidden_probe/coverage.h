/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tracks which tasks of the target have the probes of the task-scoped links.
 *
 * The supervisor raises the epoch for each new set of such links, and opens them
 * for each task whose epoch is older. A child inherits perf events early in
 * fork(), but is seen here only at its end. So a task's epoch, which children
 * take over, is raised only once no fork can be in progress that began before the
 * events were opened. Until then only its opened_epoch is.
 *
 * Before Linux 6.12, the scheduler swaps the perf contexts of tasks that have
 * inherited the same events. If one of them then exits, the uprobe filter forgets
 * the other. A pin is an event that is not inherited: it keeps its task in the
 * filter, and gives the task's children contexts that are never swapped.
 */
#ifndef __HIDDEN_PROBE_COVERAGE_H
#define __HIDDEN_PROBE_COVERAGE_H

#include "hit.h"

struct hprobe_coverage coverage;

static __always_inline void record_loss(enum hprobe_coverage_loss loss)
{
	__sync_fetch_and_or(&coverage.losses, loss);
}

static __always_inline void mark_cloned(struct hprobe_task *task)
{
	if (!__sync_fetch_and_or(&task->pin_flags, HPROBE_CLONED))
		atomic_add(coverage.nr_unpinned_clones, 1);
}

static __always_inline void mark_pinned(struct hprobe_task *task)
{
	if (__sync_fetch_and_or(&task->pin_flags, HPROBE_PINNED) == HPROBE_CLONED)
		atomic_add(coverage.nr_unpinned_clones, -1);
}

/* Called before @child, a copy of its parent's entry, is inserted into the table of tasks. */
static __always_inline void init_child_coverage(struct hprobe_task *parent,
						struct hprobe_task *child)
{
	child->opened_epoch = child->epoch;
	child->successor_site = 0;
	child->pin_flags = 0;
	if (coverage.needs_pins && parent->opened_epoch && !(parent->pin_flags & HPROBE_PINNED)) {
		mark_cloned(parent);
		child->pin_flags = HPROBE_CLONED;
		atomic_add(coverage.nr_unpinned_clones, 1);
	}
}

/* Called after the insertion. @address is that of the child's task_struct. */
static __always_inline void update_coverage_on_fork(struct hprobe_task *parent, u64 address)
{
	u32 epoch = parent->epoch;

	if (!coverage.epoch || !coverage.inherit)
		return;
	if (epoch != coverage.epoch)
		atomic_add(coverage.nr_uncovered_births, 1);
	if (epoch < coverage.settled_epoch)
		record_loss(HPROBE_LOSS_LATE_FORK);
	if (coverage.task_leader_offset &&
	    read_kernel_word(address + coverage.task_leader_offset) == address)
		record_loss(HPROBE_LOSS_NEW_PROCESS);
	if (epoch != coverage.epoch || coverage.needs_pins)
		wake_supervisor();
	/* A task makes one fork at a time, so its next one begins after the events were opened. */
	parent->epoch = parent->opened_epoch;
}

static __always_inline void update_coverage_on_exec(struct hprobe_task *task, u32 old_tid)
{
	if (!task->opened_epoch)
		return;
	/* The pid filter holds the thread that this one has replaced. */
	if (coverage.task_leader_offset && old_tid != (u32)bpf_get_current_pid_tgid())
		record_loss(HPROBE_LOSS_THREAD_EXEC);
	/* The kernel closes a task's perf events when an exec changes its credentials. */
	if (coverage.task_events_offset &&
	    !read_kernel_word(bpf_get_current_task() + coverage.task_events_offset)) {
		record_loss(HPROBE_LOSS_PRIVILEGED_EXEC);
		task->epoch = 0;
		task->opened_epoch = 0;
		wake_supervisor();
	}
}

static __always_inline void update_coverage_on_exit(struct hprobe_task *task)
{
	mark_pinned(task);
	if (task->pin_flags & HPROBE_CLONED && coverage.nr_unpinned_clones)
		record_loss(HPROBE_LOSS_SWAPPED_CONTEXT);
}

#endif /* __HIDDEN_PROBE_COVERAGE_H */
