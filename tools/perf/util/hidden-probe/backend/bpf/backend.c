// SPDX-License-Identifier: GPL-2.0
/* The callbacks of the BPF back end. */
#include <stdlib.h>
#include <bpf/bpf.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "util/hidden-probe/analysis/user-sites.h"
#include "kprobe/kprobe.h"
#include "uprobe/user.h"
#include "bpf.h"
#include "features.h"
#include "skeleton.h"

static struct hprobe_backend *create_backend(struct hprobe_plan *plan, struct hprobe_kernel *kernel)
{
	struct hprobe_bpf *bpf = malloc(sizeof(*bpf));

	if (!bpf)
		return NULL;
	*bpf = (struct hprobe_bpf){
		.base.ops = &hprobe_bpf_backend_ops,
		.plan = plan,
		.kernel = kernel,
	};
	return &bpf->base;
}

static int check_spec(struct hprobe_backend *backend, const struct hprobe_spec *spec,
		      struct hprobe_error *err)
{
	struct hprobe_bpf *bpf = to_bpf(backend);

	return hprobe_spec__is_kernel(spec) && !bpf->kprobes ? hprobe_kprobes__create(bpf, err) : 0;
}

/* The feature probes run only if some user probe may be moved. */
static void get_site_opts(struct hprobe_backend *backend, struct hprobe_site_opts *opts)
{
	const struct hprobe_bpf *bpf = to_bpf(backend);
	const struct hprobe_request *request;
	bool may_move = false;

	list_for_each_entry(request, &bpf->plan->requests, node)
		may_move |= !hprobe_spec__is_kernel(request->spec) && !request->spec->stay;
	opts->emulate = may_move && hprobe_features__can_write_registers();
	opts->shadow_stacks = may_move && hprobe_features__has_shadow_stacks();
}

static int load_programs(struct hprobe_backend *backend, struct hprobe_error *err)
{
	struct hprobe_bpf *bpf = to_bpf(backend);
	int ret = hprobe_bpf__open_object(bpf, err);

	if (ret)
		return ret;
	hprobe_bpf__configure_bytecode(bpf);
	ret = hprobe_uprobes__configure(bpf, err);
	ret = ret ?: hprobe_uprobes__check_command(bpf, err);
	ret = ret ?: hprobe_bpf__configure_target(bpf, err);
	ret = ret ?: hprobe_bpf__configure_sampling(bpf, err);
	ret = ret ?: hprobe_bpf__configure_stacks(bpf, err);
	ret = ret ?: hprobe_kprobes__configure(bpf, err);
	ret = ret ?: hprobe_bpf__load_object(bpf, err);
	ret = ret ?: hprobe_bpf__map_groups(bpf, err);
	ret = ret ?: hprobe_bpf__map_stacks(bpf, err);
	return ret ?: hprobe_bpf__upload_bytecode(bpf, err);
}

static int attach_probes(struct hprobe_backend *backend, struct hprobe_error *err)
{
	struct hprobe_bpf *bpf = to_bpf(backend);
	int ret = hprobe_bpf__attach_target(bpf, err);

	ret = ret ?: hprobe_uprobes__attach(bpf, err);
	return ret ?: hprobe_kprobes__attach(bpf, err);
}

static int expect_command(struct hprobe_backend *backend)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);

	return bpf_prog_test_run_opts(bpf_program__fd(to_bpf(backend)->skel->progs.hprobe_launch),
				      &run);
}

static int attach_command(struct hprobe_backend *backend, pid_t pid, struct hprobe_error *err)
{
	return hprobe_uprobes__attach_command(to_bpf(backend), pid, err);
}

static void set_enabled(struct hprobe_backend *backend, const struct hprobe_event *event,
			bool enabled)
{
	WRITE_ONCE(to_bpf(backend)->events[event->index].enabled, enabled);
}

static void refresh_results(struct hprobe_backend *backend)
{
	struct hprobe_bpf *bpf = to_bpf(backend);
	struct hprobe_event *event;

	hprobe_kprobes__read_misses(bpf);
	hprobe_uprobes__update_marks(bpf);
	hprobe_bpf__mark_anomalies(bpf);
	backend->nr_stray_traps = hprobe_uprobes__count_stray_traps(bpf);
	backend->has_untracked_tasks = bpf->skel->bss->tasks_overflowed;
	hprobe_plan__for_each_event(bpf->plan, event) {
		if (bpf->plan->target.all_threads && bpf->events[event->index].hit_by_descendant)
			(void)hprobe_match__mark_inexact(
				event->match,
				"A task that started during the run has no row, and is counted in that of the thread that it came from.");
	}
}

static struct hprobe_counters *get_counters(const struct hprobe_bpf *bpf,
					    const struct hprobe_event *event, u32 shard)
{
	return &bpf->counters[(size_t)shard * bpf->shard_size + event->index];
}

static void read_counts(struct hprobe_backend *backend, const struct hprobe_event *event, u32 shard,
			struct hprobe_counts *counts)
{
	const struct hprobe_counters *counters = get_counters(to_bpf(backend), event, shard);

	counts->hits += counters->hits;
	counts->outside += counters->outside;
	counts->lost += counters->lost;
	counts->unread += counters->unread;
	counts->missed.by[HPROBE_TABLE_FULL] += counters->table_full;
}

static void reset_hits(struct hprobe_backend *backend, const struct hprobe_event *event)
{
	for (u32 shard = 0; shard < backend->nr_shards; shard++)
		get_counters(to_bpf(backend), event, shard)->hits = 0;
}

static bool read_histogram(struct hprobe_backend *backend, const struct hprobe_event *event,
			   struct hprobe_histogram *histogram)
{
	struct hprobe_histogram *shared = &to_bpf(backend)->histograms[event->index];

	if (!shared->opened && !shared->closed && !shared->untimed && !shared->unstarted)
		return false;
	/* The programs write in the reverse order, so no call is closed without being opened. */
	for (int i = 0; i < HPROBE_NR_BUCKETS; i++)
		histogram->buckets[i] = READ_ONCE(shared->buckets[i]);
	histogram->total = READ_ONCE(shared->total);
	histogram->untimed = READ_ONCE(shared->untimed);
	histogram->unstarted = READ_ONCE(shared->unstarted);
	histogram->not_min = __atomic_exchange_n(&shared->not_min, 0, __ATOMIC_RELAXED);
	histogram->max = __atomic_exchange_n(&shared->max, 0, __ATOMIC_RELAXED);
	histogram->closed = READ_ONCE(shared->closed);
	histogram->opened = READ_ONCE(shared->opened);
	return true;
}

static int check_target(struct hprobe_backend *backend, struct hprobe_error *err)
{
	return hprobe_uprobes__check_traps(to_bpf(backend), err);
}

static void destroy_backend(struct hprobe_backend *backend)
{
	struct hprobe_bpf *bpf = to_bpf(backend);

	hprobe_uprobes__release(bpf);
	hprobe_kprobes__delete(bpf->kprobes);
	hprobe_bpf__unmap_groups(bpf);
	hprobe_bpf__unmap_stacks(bpf);
	hprobe_bpf__close_object(bpf);
	hprobe_link_fds__release(&bpf->link_fds);
	free(bpf);
}

const struct hprobe_backend_ops hprobe_bpf_backend_ops = {
	.create = create_backend,
	.check_spec = check_spec,
	.get_site_opts = get_site_opts,
	.load = load_programs,
	.attach = attach_probes,
	.expect_command = expect_command,
	.attach_command = attach_command,
	.set_enabled = set_enabled,
	.connect_output = hprobe_bpf__connect_output,
	.refresh = refresh_results,
	.read_counts = read_counts,
	.reset_hits = reset_hits,
	.read_histogram = read_histogram,
	.for_each_group = hprobe_bpf__visit_groups,
	.check_target = check_target,
	.destroy = destroy_backend,
};
