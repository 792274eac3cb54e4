// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <bpf/bpf.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <perf/cpumap.h>
#include "util/thread_map.h"
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/parse/spec.h"
#include "bpf.h"
#include "skeleton.h"

/* The kernel gives it this inode number on every system. */
constexpr u32 FIRST_PID_NAMESPACE = 0xeffffffc;

bool hprobe_is_in_root_pid_namespace(void)
{
	struct stat status;

	return !stat("/proc/self/ns/pid", &status) && status.st_ino == FIRST_PID_NAMESPACE;
}

constexpr int NR_HOOKS = 6;

/*
 * When a tracepoint with two users loses the older one, the kernel waits for a
 * grace period with all tracepoints locked, and a run that starts then stalls.
 * With two programs for each run, it loses the newer one instead.
 */
struct hook {
	struct bpf_program *progs[2];
	bool needed;
};

/* In the order of attaching: exits first, so that no task is entered and then overlooked. */
static void list_hooks(const struct hprobe_bpf *bpf, struct hook *hooks)
{
	bool has_trackers = bpf->skel->rodata->nr_trackers;
	const struct hidden_probe_bpf *skel = bpf->skel;
	const typeof(skel->progs) *progs = &skel->progs;
	bool by_task = skel->rodata->by_task;
	/* There a command starts to count, a second thread gets a new tid, and links are lost. */
	bool execs = bpf->plan->target.tasks == HPROBE_COMMAND || bpf->plan->options.sampling ||
		     bpf->uprobes;

	*hooks++ = (struct hook){ { progs->hprobe_free, progs->hprobe_idle },
				  skel->rodata->keeps_exiting_tasks };
	*hooks++ = (struct hook){ { progs->hprobe_exit, progs->hprobe_exit2 },
				  by_task || skel->rodata->use_frames || has_trackers };
	*hooks++ = (struct hook){ { progs->hprobe_exec, progs->hprobe_exec2 },
				  (by_task && execs) || has_trackers };
	*hooks++ = (struct hook){ { progs->hprobe_fork, progs->hprobe_fork2 },
				  skel->rodata->use_callees || skel->rodata->use_entry_values ||
					  skel->rodata->reports_forks || has_trackers };
	*hooks++ = (struct hook){ { progs->hprobe_born, progs->hprobe_idle }, by_task };
	*hooks = (struct hook){ { progs->hprobe_signal, progs->hprobe_idle }, bpf->uprobes };
}

static int configure_cgroups(struct hprobe_bpf *bpf, struct hprobe_error *err)
{
	struct hidden_probe_bpf *skel = bpf->skel;
	struct hprobe_request *request;
	u16 nr = 0;

	list_for_each_entry(request, &bpf->plan->requests, node) {
		if (request->cgroup_fd < 0)
			continue;
		if (nr == USHRT_MAX)
			return hprobe_error__set(err, -E2BIG,
						 "More than %d probe events have a cgroup.", nr);
		request->cgroup = ++nr;
	}
	skel->rodata->by_cgroup = nr;
	return bpf_map__set_max_entries(skel->maps.cgroups, nr ?: 1);
}

int hprobe_bpf__configure_target(struct hprobe_bpf *bpf, struct hprobe_error *err)
{
	struct hidden_probe_bpf *skel = bpf->skel;
	const struct hprobe_target *target = &bpf->plan->target;
	bool by_task = target->tasks != HPROBE_ANY_TASK;
	const struct hprobe_request *request;
	struct hook hooks[NR_HOOKS];
	struct perf_cpu cpu;
	unsigned int idx;

	list_for_each_entry(request, &bpf->plan->requests, node)
		skel->rodata->keeps_exiting_tasks |= by_task &&
						     hprobe_spec__is_kernel(request->spec);
	skel->rodata->by_task = by_task;
	skel->rodata->thread_shards = target->thread_shards;
	skel->rodata->by_uid = target->has_uid;
	skel->rodata->target_uid = target->uid;
	skel->rodata->by_cpu = target->cpus;
	if (target->cpus) {
		perf_cpu_map__for_each_cpu_skip_any(cpu, idx, target->cpus) {
			if (cpu.cpu >= (int)bpf->base.nr_shards || cpu.cpu >= HPROBE_MAX_CPUS)
				return hprobe_error__set(err, -EINVAL, "There is no CPU %d.",
							 cpu.cpu);
			skel->rodata->target_cpus[cpu.cpu / 8] |= 1 << cpu.cpu % 8;
		}
	}

	list_hooks(bpf, hooks);
	for (int i = 0; i < NR_HOOKS; i++) {
		if (!hooks[i].needed)
			continue;
		bpf_program__set_autoload(hooks[i].progs[0], true);
		bpf_program__set_autoload(hooks[i].progs[1], true);
	}
	bpf_program__set_autoload(skel->progs.hprobe_launch, target->tasks == HPROBE_COMMAND);
	if (target->tasks == HPROBE_THREADS && hprobe_bpf__configure_threads(bpf, err))
		return -ENODATA;
	return configure_cgroups(bpf, err);
}

static int attach_cgroups(struct hprobe_bpf *bpf, struct hprobe_error *err)
{
	int map_fd = bpf_map__fd(bpf->skel->maps.cgroups);
	struct hprobe_request *request;

	list_for_each_entry(request, &bpf->plan->requests, node) {
		u32 index = request->cgroup - 1;
		int ret;

		if (!request->cgroup)
			continue;
		ret = bpf_map_update_elem(map_fd, &index, &request->cgroup_fd, BPF_ANY);
		if (!ret)
			continue;
		bpf->plan->failed_event = request->events;
		if (ret == -EBADF)
			return hprobe_error__set(
				err, ret,
				"Probe events need the perf_event controller on cgroup v2.\n"
				"Boot with cgroup_no_v1=perf_event.");
		return hprobe_error__set_errno(err, ret, "use the cgroup");
	}
	return 0;
}

static int attach_hook(struct hprobe_bpf *bpf, const struct hook *hook, struct hprobe_error *err)
{
	const char *name = strchr(bpf_program__section_name(hook->progs[0]), '/') + 1;

	for (size_t i = 0; i < ARRAY_SIZE(hook->progs) && hook->needed; i++) {
		int fd = bpf_raw_tracepoint_open(name, bpf_program__fd(hook->progs[i]));
		int ret = hprobe_link_fds__add(&bpf->link_fds, fd);

		if (ret)
			return hprobe_error__set_errno(err, ret, "attach to the tracepoint %s",
						       name);
	}
	return 0;
}

int hprobe_bpf__attach_target(struct hprobe_bpf *bpf, struct hprobe_error *err)
{
	int ret = attach_cgroups(bpf, err);
	struct hook hooks[NR_HOOKS];

	list_hooks(bpf, hooks);
	for (int i = 0; !ret && i < NR_HOOKS; i++)
		ret = attach_hook(bpf, &hooks[i], err);
	bpf->link_fds.nr_tracepoints = bpf->link_fds.nr;
	if (ret || bpf->plan->target.tasks != HPROBE_THREADS)
		return ret;
	return hprobe_bpf__register_threads(bpf, err);
}
