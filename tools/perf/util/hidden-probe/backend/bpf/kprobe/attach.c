// SPDX-License-Identifier: GPL-2.0
/* Attaches the sites in the kernel by their selected mechanisms, in the required order. */
#include <unistd.h>
#include <linux/time64.h>
#include "util/debug.h"
#include "util/time-utils.h"
#include "util/hidden-probe/backend/bpf/fd-iterator.h"
#include "util/hidden-probe/backend/bpf/perf-event.h"
#include "kprobe.h"

int hprobe_kprobes__create(struct hprobe_bpf *bpf, struct hprobe_error *err)
{
	int pmu = hprobe_pmu__get_type("kprobe");

	if (pmu == -EMFILE)
		return hprobe_error__set_errno(err, pmu, "find the kprobe PMU");
	if (pmu < 0)
		return hprobe_error__set(
			err, -EOPNOTSUPP, "This kernel has no kprobes.\n%s",
			"Boot one that was built with CONFIG_KPROBES and CONFIG_KPROBE_EVENTS.");
	if (access("/sys/kernel/btf/vmlinux", F_OK))
		return hprobe_error__set(
			err, -EOPNOTSUPP,
			"This kernel has no BTF, so its misses cannot be read.\n%s",
			"Boot one that was built with CONFIG_DEBUG_INFO_BTF.");

	bpf->kprobes = malloc(sizeof(*bpf->kprobes));
	if (!bpf->kprobes)
		return -ENOMEM;
	*bpf->kprobes = (struct hprobe_kprobe_table){
		.kernel = bpf->kernel,
		.pmu = pmu,
		.has_multi_links = -1,
		.uses_fgraph = -1,
	};
	return hprobe_switches__open(&bpf->kprobes->switches, err);
}

void hprobe_kprobes__delete(struct hprobe_kprobe_table *table)
{
	if (!table)
		return;
	hprobe_fd_iterator__delete(table->fd_iterator);
	hprobe_foreign_trampolines__exit(&table->foreign_trampolines);
	hprobe_switches__exit(&table->switches);
	free(table->kprobes.entries);
	free(table);
}

static int attach_link(const struct hprobe_link_ops *ops, struct hprobe_kprobe *kprobes, size_t nr,
		       struct hprobe_error *err)
{
	struct hprobe_kprobe_link link = { { ops, kprobes->bpf }, kprobes, nr };

	return ops->attach_sites(&link.base, err);
}

static int attach_location(struct hprobe_kprobe *kprobes, size_t nr, struct hprobe_error *err)
{
	struct hprobe_event *event = kprobes->event;
	int ret = attach_link(kprobes->ops, kprobes, nr, err);

	if (kprobes->ops != &hprobe_kprobe_trampoline_ops)
		return ret;
	if (!ret)
		event->attach = HPROBE_ATTACH_FENTRY;
	if (!ret || event->request->spec->attach == HPROBE_ATTACH_FENTRY)
		return ret;
	pr_debug("Using a kprobe. %s\n", err->text);
	for (size_t i = 0; i < nr; i++)
		kprobes[i].ops = &hprobe_kprobe_pmu_ops;
	return attach_link(kprobes->ops, kprobes, nr, err);
}

struct progress {
	u64 start_ns;
	size_t done;
	size_t total;
	bool is_visible;
};

/* Silent unless the first second shows that more than another is to come. */
static void update_progress(struct progress *progress, size_t nr)
{
	u64 spent = rdclock() - progress->start_ns, left;

	progress->done += nr;
	left = spent / progress->done * (progress->total - progress->done) / NSEC_PER_SEC;
	if (quiet || (!progress->is_visible && (spent < NSEC_PER_SEC || left < 2)))
		return;
	if (isatty(STDERR_FILENO))
		fprintf(stderr, "\rAttaching kernel probes: %zu of %zu, about %llu s left\033[K",
			progress->done, progress->total, (unsigned long long)left);
	else if (!progress->is_visible)
		fprintf(stderr, "Attaching %zu kernel probes will take about %llu s more.\n",
			progress->total, (unsigned long long)left);
	progress->is_visible = true;
}

/* Mark @kprobe as rejected if it is an inline site. Returns true if its event has another site. */
static bool try_skip_inline_site(struct hprobe_kprobe *kprobe)
{
	struct hprobe_event *event = kprobe->event;
	const struct hprobe_kprobe *sites =
		kprobe - (hprobe_kprobe__get_cookie(kprobe) - event->first_site);
	bool others = false;

	if (kprobe->site->location->kind != HPROBE_LOCATION_INLINED)
		return false;
	kprobe->rejected = true;
	for (size_t i = 0; i < event->nr_sites; i++)
		others |= !sites[i].rejected;
	return others;
}

/* This runs last, since an event may still be skipped while its sites are attached. */
static int mark_skipped_inline_sites(struct hprobe_kprobe_table *table)
{
	int ret = 0;

	hprobe_array__for_each(&table->kprobes, kprobe) {
		if (ret || !kprobe->rejected || kprobe->event->skipped)
			continue;
		pr_warning("%s: the instance that is inlined in %s takes no probe.\n",
			   kprobe->event->request->spec->name, kprobe->site->location->symbol);
		ret = hprobe_match__mark_inexact(
			kprobe->event->match,
			"Inline instances that the kernel refuses to probe are not counted.");
	}
	return ret;
}

/* The locations that have a return site, or those that have none. */
static int attach_locations(struct hprobe_kprobe_table *table, bool returns,
			    struct progress *progress, struct hprobe_error *err)
{
	struct hprobe_kprobe *kprobe = table->kprobes.entries, *end = kprobe + table->kprobes.nr;
	int ret = 0;

	for (size_t nr; !ret && kprobe < end; kprobe += nr) {
		nr = 1 + (kprobe + 1 < end && kprobe[1].site->location == kprobe->site->location);
		if (kprobe->ops == &hprobe_kprobe_multi_ops || kprobe->event->skipped ||
		    hprobe_kprobe__is_return(&kprobe[nr - 1]) != returns)
			continue;
		ret = attach_location(kprobe, nr, err);
		if (ret == -EINVAL && try_skip_inline_site(kprobe))
			ret = 0;
		else if (ret)
			ret = hprobe_event__reject(kprobe->event, ret, err);
		update_progress(progress, nr);
	}
	return ret;
}

/*
 * Of the probes at one address, the newest runs first. So returns are attached
 * before entries, which then see the return address that the caller pushed.
 */
static int attach_separately(struct hprobe_kprobe_table *table, struct hprobe_error *err)
{
	struct progress progress = { .start_ns = rdclock(), .total = table->nr_separate };
	int ret = attach_locations(table, true, &progress, err);

	ret = ret ?: attach_locations(table, false, &progress, err);
	if (progress.is_visible && isatty(STDERR_FILENO))
		fputs("\r\033[K", stderr);
	return ret ?: mark_skipped_inline_sites(table);
}

int hprobe_kprobes__attach(struct hprobe_bpf *bpf, struct hprobe_error *err)
{
	struct hprobe_kprobe_table *table = bpf->kprobes;
	int ret;

	if (!table || !table->kprobes.nr)
		return 0;
	ret = attach_separately(table, err);
	if (ret)
		return ret;
	hprobe_kprobes__watch_outages(bpf);
	/* The first reading may load an iterator, which must not count as enabled time. */
	hprobe_kprobes__read_misses(bpf);
	/* A multi link may slow every function of the kernel, so it comes last. */
	return attach_link(&hprobe_kprobe_multi_ops, table->kprobes.entries, table->kprobes.nr,
			   err);
}
