// SPDX-License-Identifier: GPL-2.0
/*
 * The "uprobe" PMU, for kernels without multi links. Each probe is a descriptor,
 * which takes 0.1 s to close. It can filter for the address space of one thread,
 * for as long as that thread lives.
 */
#include <linux/perf_event.h>
#include "util/hidden-probe/backend/bpf/perf-event.h"
#include "link.h"

constexpr int SEMAPHORE_SHIFT = 32;

static bool is_available(void)
{
	return hprobe_pmu__get_type("uprobe") != -ENOENT;
}

static int keep_fd(struct hprobe_uprobe_link *link, pid_t pid, int fd)
{
	return pid < 0 ? hprobe_link_fds__add(&link->fds, fd) :
			 hprobe_uprobe_link__add_task_fd(link, pid, fd, false);
}

/* If the kernel rejects @uprobe, this sets uprobe->error and returns 0. */
static int attach_program(struct hprobe_uprobe_link *link, struct hprobe_uprobe *uprobe, int pmu,
			  pid_t pid, const struct bpf_program *program)
{
	struct hprobe_fd_path path = hprobe_fd__get_path(hprobe_binary__get_fd(link->file->binary));
	struct perf_event_attr attr = {
		.type = pmu,
		.config = uprobe->semaphore << SEMAPHORE_SHIFT,
		.uprobe_path = (uintptr_t)path.text,
		.probe_offset = uprobe->offset,
	};
	int fds[2], ret = -EFBIG;

	if (uprobe->semaphore <= UINT32_MAX)
		ret = hprobe_pmu__open(&attr, pid, program, uprobe->site | link->cookie_flags, fds);
	if (ret == -ESRCH)
		return ret;
	uprobe->error = ret;
	/* The link comes first, so that closing the event removes the probe. */
	if (!ret && (keep_fd(link, pid, fds[1]) || keep_fd(link, pid, fds[0])))
		return -ENOMEM;
	return 0;
}

static int attach_uprobes(struct hprobe_uprobe_link *link, pid_t pid, struct hprobe_error *err)
{
	const struct hidden_probe_bpf *skel = link->base.bpf->skel;
	int pmu = hprobe_pmu__get_type("uprobe");

	if (pmu < 0)
		return hprobe_error__set_errno(err, pmu, "find the uprobe PMU");
	hprobe_array__for_each(&link->uprobes, uprobe) {
		int ret = attach_program(link, *uprobe, pmu, pid, skel->progs.hprobe_uprobe);

		/* The kernel runs the newest probe on an instruction first. */
		if (!ret && hprobe_uprobe_link__needs_prefault(link, *uprobe))
			ret = attach_program(link, *uprobe, pmu, pid, skel->progs.hprobe_prefault);
		if (ret)
			return ret;
	}
	return 0;
}

static int attach_sites(struct hprobe_link *base, struct hprobe_error *err)
{
	struct hprobe_uprobe_link *link = to_uprobe_link(base);

	return link->task_scoped ? 0 : attach_uprobes(link, -1, err);
}

static int attach_task(struct hprobe_link *base, const struct hprobe_task_info *task,
		       struct hprobe_error *err)
{
	struct hprobe_uprobe_link *link = to_uprobe_link(base);

	if (hprobe_uprobe_link__has_task(link, task->pid))
		return 0;
	return attach_uprobes(link, task->pid, err);
}

const struct hprobe_link_ops hprobe_uprobe_pmu_ops = {
	.name = "perf-event",
	.is_available = is_available,
	.attach_sites = attach_sites,
	.attach_task = attach_task,
};
