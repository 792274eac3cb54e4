// SPDX-License-Identifier: GPL-2.0
/*
 * Attaches the task-scoped links to every task of the target, while those tasks
 * fork and exit. bpf_skel/hidden_probe/coverage.h explains the epochs.
 */
#include <unistd.h>
#include <bpf/bpf.h>
#include <linux/time64.h>
#include "util/time-utils.h"
#include "supervisor.h"

/* Only a vfork() whose child is stopped takes longer. A later fork is then recorded as a loss. */
constexpr u64 SETTLE_TIMEOUT_NS = 3 * NSEC_PER_SEC;
constexpr int SETTLE_POLL_US = 200;

static bool find_offsets(struct hprobe_bpf *bpf, struct hidden_probe_bpf *skel)
{
	auto to = &skel->rodata_scope->offsets;
	const struct hprobe_btf_member members[] = {
		{ &to->task_leader, "task_struct", { "group_leader" } },
		{ &to->task_pid, "task_struct", { "thread_pid" } },
		{ &to->task_stack, "task_struct", { "stack" } },
		{ &to->task_uprobe_state, "task_struct", { "utask" } },
		{ &to->pid_level, "pid", { "level" } },
		{ &to->pid_numbers, "pid", { "numbers" } },
		{ &to->uprobe_state_vaddr, "uprobe_task", { "vaddr" } },
		{ &to->trace_uprobe_offset, "trace_uprobe", { "offset" } },
		/* Last, since older kernels lack it, and only emulation needs it. */
		{ &to->trace_uprobe_node, "trace_uprobe", { "consumer", "cons_node" } },
	};

	return hprobe_btf__find_members(hprobe_kernel__get_btf(bpf->kernel), members,
					ARRAY_SIZE(members) - !bpf->skel->rodata->use_emulation);
}

/* A second instance of the object, with the maps of the first and those that it left out. */
static int load_programs(struct hprobe_bpf *bpf, struct hidden_probe_bpf *skel)
{
	struct bpf_map *map, *first_map = NULL;
	int ret = 0;

	bpf_object__for_each_map(map, skel->obj) {
		first_map = bpf_object__next_map(bpf->skel->obj, first_map);
		if (bpf_map__autocreate(first_map) && map != skel->maps.rodata_scope)
			ret = ret ?: bpf_map__reuse_fd(map, bpf_map__fd(first_map));
	}
	/* A link and its replacement may both exist, and that of each may be closing. */
	bpf_map__set_max_entries(skel->maps.site_by_offset, 4 * bpf->plan->sites.nr);
	bpf_program__set_autoload(skel->progs.hprobe_list_tasks, true);
	bpf_program__set_autoload(skel->progs.hprobe_cover_task, true);
	bpf_program__set_autoload(hprobe_uprobe_tracefs__get_program(bpf, skel), true);
	bpf_program__set_autoload(skel->progs.hprobe_prefault_tracefs,
				  bpf->skel->rodata->use_prefault);
	return ret ?: hidden_probe_bpf__load(skel);
}

int hprobe_coverage__load(struct hprobe_supervisor *supervisor)
{
	struct hidden_probe_bpf *skel;
	int ret;

	if (supervisor->scope_programs)
		return 0;
	skel = hidden_probe_bpf__open();
	if (!skel)
		return hprobe_error__set_errno(supervisor->err, -errno, "open the BPF object");
	if (!find_offsets(supervisor->bpf, skel)) {
		ret = hprobe_error__set(
			supervisor->err, -ENODATA,
			"Cannot list the target's tasks without the kernel's types.\n"
			"The kernel needs CONFIG_DEBUG_INFO_BTF.");
	} else {
		ret = load_programs(supervisor->bpf, skel);
		if (ret)
			hprobe_error__set_errno(supervisor->err, ret, "load the BPF programs");
	}
	if (ret)
		hidden_probe_bpf__destroy(skel);
	else
		supervisor->scope_programs = skel;
	return ret;
}

/* Before Linux 6.2 it is an array, whose second context holds the tracepoint events. */
static s32 find_events_offset(struct hprobe_bpf *bpf)
{
	s32 contexts, mutex;
	const struct hprobe_btf_member members[] = {
		{ &contexts, "task_struct", { "perf_event_ctxp" } },
		{ &mutex, "task_struct", { "perf_event_mutex" } },
	};
	struct btf *btf = hprobe_kernel__get_btf(bpf->kernel);

	if (!hprobe_btf__find_members(btf, members, ARRAY_SIZE(members)))
		return 0;
	return contexts + (mutex - contexts == 2 * sizeof(u64) ? sizeof(u64) : 0);
}

int hprobe_coverage__add_link(struct hprobe_supervisor *supervisor, struct hprobe_uprobe_link *link)
{
	struct hprobe_coverage *coverage = supervisor->coverage;
	int ret = hprobe_coverage__load(supervisor);

	if (ret)
		return ret;
	if (link->base.ops != &hprobe_uprobe_tracefs_ops) {
		coverage->task_leader_offset =
			supervisor->scope_programs->rodata_scope->offsets.task_leader;
	} else if (!coverage->task_events_offset) {
		coverage->task_events_offset = find_events_offset(supervisor->bpf);
		coverage->needs_pins = coverage->inherit && hprobe_uprobe_tracefs__needs_pins();
	}
	link->epoch = coverage->settled_epoch + 1;
	WRITE_ONCE(coverage->epoch, link->epoch);
	return 0;
}

static int run_program(const struct bpf_program *program, u64 first, u64 second, u64 third)
{
	u64 args[] = { first, second, third };

	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = args, .ctx_size_in = sizeof(args));

	return bpf_prog_test_run_opts(bpf_program__fd(program), &run);
}

bool hprobe_coverage__has_process(struct hprobe_supervisor *supervisor, pid_t pid)
{
	return pid > 0 && !hprobe_coverage__load(supervisor) &&
	       !run_program(supervisor->scope_programs->progs.hprobe_list_tasks, pid, 0, 0) &&
	       supervisor->scope_programs->data_scope->task_list.nr;
}

static int attach_links_to_task(struct hprobe_supervisor *supervisor,
				const struct hprobe_task_info *task)
{
	int ret = task->tid && task->pid ? hprobe_supervisor__attach_task(supervisor, task) :
					   -ESRCH;

	if (ret && ret != -ESRCH)
		return ret;
	return run_program(supervisor->scope_programs->progs.hprobe_cover_task, task->task, ret,
			   task->tid);
}

int hprobe_coverage__update(struct hprobe_supervisor *supervisor)
{
	auto list = &supervisor->scope_programs->data_scope->task_list;
	u32 nr_births = READ_ONCE(supervisor->coverage->nr_uncovered_births);
	int ret = run_program(supervisor->scope_programs->progs.hprobe_list_tasks, 0, 0, 0);
	/* The scan can miss both a child and its parent, if the parent exits meanwhile. */
	bool incomplete = list->nr == HPROBE_TASK_BATCH ||
			  nr_births != READ_ONCE(supervisor->coverage->nr_uncovered_births);

	for (u32 i = 0; !ret && i < list->nr; i++) {
		incomplete |= !list->entries[i].covered;
		ret = attach_links_to_task(supervisor, &list->entries[i]);
	}
	return ret ?: incomplete;
}

int hprobe_coverage__settle(struct hprobe_supervisor *supervisor)
{
	u64 deadline = 0;
	int ret;

	hprobe_yield_to_forks(true);
	while ((ret = hprobe_coverage__update(supervisor)) > 0) {
		bool has_more = supervisor->scope_programs->data_scope->task_list.nr ==
				HPROBE_TASK_BATCH;

		/* A parent in vfork() waits for its child, which may wait for the guard. */
		hprobe_guard__serve(supervisor);
		if (!deadline || has_more) {
			deadline = rdclock() + SETTLE_TIMEOUT_NS;
			continue;
		}
		if (rdclock() > deadline)
			break;
		hprobe_sleep_us(SETTLE_POLL_US);
	}
	hprobe_yield_to_forks(false);
	WRITE_ONCE(supervisor->coverage->settled_epoch, supervisor->coverage->epoch);
	return min(ret, 0);
}
