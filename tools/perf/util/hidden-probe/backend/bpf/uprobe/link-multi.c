// SPDX-License-Identifier: GPL-2.0
/*
 * The uprobe_multi link, which is used wherever the kernel has it, even for one
 * probe. Its probes are released together, and it does not wait for the release
 * of an earlier run's probes as perf_event_open() does. It can filter for one
 * process, but not for that process's children.
 */
#include <bpf/bpf.h>
#include "util/hidden-probe/backend/bpf/features.h"
#include "link.h"

/* No site has this index, so the program does nothing. */
constexpr u32 IDLE_COOKIE = UINT32_MAX - 1;

struct batch {
	struct hprobe_uprobe *const *uprobes;
	size_t nr;
	pid_t pid; /* or 0 for every process */
	bool idle;
	bool prefault;
};

struct bpf_program *hprobe_uprobe_multi__get_program(const struct hprobe_bpf *bpf)
{
	const struct hidden_probe_bpf *skel = bpf->skel;

	return bpf->uprobes->is_plain ? skel->progs.hprobe_plain_multi : skel->progs.hprobe_uprobes;
}

/* Returns the descriptor. */
static int create_link(const struct hprobe_uprobe_link *link, const struct batch *batch)
{
	const struct hidden_probe_bpf *skel = link->base.bpf->skel;
	int program = bpf_program__fd(batch->prefault ?
					      skel->progs.hprobe_prefault_multi :
					      hprobe_uprobe_multi__get_program(link->base.bpf));
	unsigned long *offsets = calloc(3 * batch->nr, sizeof(*offsets));
	unsigned long *semaphores = offsets + batch->nr, *cookies = semaphores + batch->nr;
	struct hprobe_fd_path path = hprobe_fd__get_path(hprobe_binary__get_fd(link->file->binary));
	int fd;

	LIBBPF_OPTS(bpf_link_create_opts, opts,
		    .uprobe_multi = {
			    .path = path.text,
			    .cnt = batch->nr,
			    .offsets = offsets,
			    .ref_ctr_offsets = semaphores,
			    .cookies = (const __u64 *)cookies,
			    .pid = batch->pid,
		    });

	if (!offsets)
		return -ENOMEM;
	for (size_t i = 0; i < batch->nr; i++) {
		offsets[i] = batch->uprobes[i]->offset;
		semaphores[i] = batch->uprobes[i]->semaphore;
		cookies[i] = (batch->idle ? IDLE_COOKIE : batch->uprobes[i]->site) |
			     link->cookie_flags;
	}
	fd = bpf_link_create(program, -1, BPF_TRACE_UPROBE_MULTI, &opts);
	free(offsets);
	return fd;
}

/* The kernel does not say which probe of a link it rejected, so this bisects them. */
static int attach_batch(struct hprobe_uprobe_link *link, struct batch batch)
{
	struct batch first = batch, second = batch;
	int fd = create_link(link, &batch);

	if (fd >= 0 && batch.pid)
		return hprobe_uprobe_link__add_task_fd(link, batch.pid, fd, false);
	if (fd >= 0 || fd == -ESRCH || fd == -ENOMEM)
		return hprobe_link_fds__add(&link->fds, fd);
	if (batch.nr == 1) {
		batch.uprobes[0]->error = fd;
		return 0;
	}
	first.nr /= 2;
	second.uprobes += first.nr;
	second.nr -= first.nr;
	return attach_batch(link, first) ?: attach_batch(link, second);
}

static struct batch get_batch(const struct hprobe_uprobe_link *link, pid_t pid)
{
	return (struct batch){ link->uprobes.entries, link->uprobes.nr, .pid = pid };
}

/* The kernel runs the newest probe on an instruction first, so the prefault link comes second. */
static int attach_programs(struct hprobe_uprobe_link *link, pid_t pid)
{
	struct {
		HPROBE_ARRAY_OF(struct hprobe_uprobe *);
	} subset = {};
	int ret = attach_batch(link, get_batch(link, pid));

	hprobe_array__for_each(&link->uprobes, uprobe) {
		if (!ret && hprobe_uprobe_link__needs_prefault(link, *uprobe))
			ret = hprobe_array__add(&subset, *uprobe);
	}
	if (!ret && subset.nr)
		ret = attach_batch(link, (struct batch){ subset.entries, subset.nr, .pid = pid,
							 .prefault = true });
	free(subset.entries);
	return ret;
}

static int attach_sites(struct hprobe_link *base, struct hprobe_error *)
{
	struct hprobe_uprobe_link *link = to_uprobe_link(base);

	return link->task_scoped ? 0 : attach_programs(link, 0);
}

static int attach_task(struct hprobe_link *base, const struct hprobe_task_info *task,
		       struct hprobe_error *)
{
	struct hprobe_uprobe_link *link = to_uprobe_link(base);

	if (hprobe_uprobe_link__has_task(link, task->pid))
		return 0;
	return attach_programs(link, task->pid);
}

/* When a probe is removed, its breakpoint leaves each process that no other probe filters for. */
int hprobe_uprobe_multi__attach_idle(struct hprobe_uprobe_link *link, pid_t pid)
{
	struct batch batch = get_batch(link, pid);

	batch.idle = true;
	return attach_batch(link, batch);
}

const struct hprobe_link_ops hprobe_uprobe_multi_ops = {
	.name = "multi",
	.is_available = hprobe_features__has_multi_links,
	.attach_sites = attach_sites,
	.attach_task = attach_task,
};
