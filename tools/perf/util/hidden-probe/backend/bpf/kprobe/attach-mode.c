// SPDX-License-Identifier: GPL-2.0
/*
 * Chooses how each site in the kernel is attached.
 *
 * A kprobe from perf_event_open() fits everywhere and has counters of its own,
 * so it is the default. But as a return probe it has only a few slots. And each
 * takes long to make and to remove, where a multi link does thousands at once.
 *
 * An fexit needs no slot, but its CPU skips it while a task is preempted inside it.
 * Since Linux 6.14 multi links use the function graph tracer, which has neither
 * limit, so returns prefer them there.
 */
#include <limits.h>
#include <api/fs/fs.h>
#include <linux/bitops.h>
#include <linux/string.h>
#include "util/hidden-probe/analysis/kernel-sites.h"
#include "kprobe.h"

/* Globs of more functions than these take a multi link, whose misses are known only in sum. */
constexpr int FEW_ENTRIES = 16;
constexpr int FEW_RETURNS = 128;
constexpr int MAX_SEPARATE_PROBES = 2000;

static bool can_attach(const struct hprobe_kprobe *kprobe, const struct hprobe_link_ops *ops)
{
	return !ops->check_site(kprobe->bpf, kprobe->event, kprobe->site);
}

/* BPF programs and map system calls call these, and suppress all probes but fentry and fexit. */
static bool is_bpf_function(const struct hprobe_location *location)
{
	static const char *const prefixes[] = { "array_map_", "bpf_", "htab_", "percpu_array_map_",
						"trie_" };
	const char *name = location->symbol + strspn(location->symbol, "_");

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (strstarts(name, prefixes[i]))
			return true;
	}
	return false;
}

/* A trampoline or a multi link holds a reference to its module, so that rmmod would fail. */
static bool is_in_unused_module(const struct hprobe_location *location)
{
	char path[PATH_MAX];
	int refcount;

	if (!location->module)
		return false;
	scnprintf(path, sizeof(path), "module/%s/refcnt", location->module);
	return !sysfs__read_int(path, &refcount) && !refcount;
}

static bool prefers_fgraph(const struct hprobe_kprobe *kprobe)
{
	/* Samples and their call chains use all registers. */
	if (kprobe->bpf->plan->options.sampling &&
	    !hprobe_request__is_auxiliary(kprobe->event->request))
		return false;
	/* A probe on a split part reads the return address, which the tracer replaces first. */
	if (kprobe->site->info.branch.disp)
		return false;
	return !is_bpf_function(kprobe->site->location) &&
	       hprobe_kprobes__uses_fgraph(kprobe->bpf->kprobes) &&
	       can_attach(kprobe, &hprobe_kprobe_multi_ops);
}

static bool prefers_trampoline(const struct hprobe_kprobe *kprobe)
{
	return (kprobe->event->request->matches.nr <= FEW_RETURNS ||
		!hprobe_kprobes__has_multi_links(kprobe->bpf->kprobes)) &&
	       !hprobe_location__may_exit_task(kprobe->site->location) &&
	       can_attach(kprobe, &hprobe_kprobe_trampoline_ops);
}

static const struct hprobe_link_ops *get_best_ops(const struct hprobe_kprobe *kprobe)
{
	const struct hprobe_request *request = kprobe->event->request;
	bool returns = hprobe_event__tracks_calls(kprobe->event) ||
		       hprobe_spec__is_return(request->spec);

	if (returns && request->matches.nr <= FEW_ENTRIES &&
	    is_in_unused_module(kprobe->site->location))
		return &hprobe_kprobe_pmu_ops;
	if (returns && prefers_fgraph(kprobe))
		return &hprobe_kprobe_multi_ops;
	if (returns && prefers_trampoline(kprobe))
		return &hprobe_kprobe_trampoline_ops;
	if (request->matches.nr > FEW_ENTRIES && can_attach(kprobe, &hprobe_kprobe_multi_ops))
		return &hprobe_kprobe_multi_ops;
	return &hprobe_kprobe_pmu_ops;
}

static int select_attach_mode(struct hprobe_kprobe *kprobe, struct hprobe_error *err)
{
	const char *reason = NULL;

	switch (kprobe->event->request->spec->attach) {
	case HPROBE_ATTACH_PERF_EVENT:
		kprobe->ops = &hprobe_kprobe_pmu_ops;
		break;
	case HPROBE_ATTACH_MULTI:
		kprobe->ops = &hprobe_kprobe_multi_ops;
		break;
	case HPROBE_ATTACH_FENTRY:
		kprobe->ops = &hprobe_kprobe_trampoline_ops;
		break;
	case HPROBE_ATTACH_TRACEFS:
	case HPROBE_ATTACH_AUTO:
	default:
		kprobe->ops = get_best_ops(kprobe);
		return 0;
	}
	if (kprobe->ops->check_site)
		reason = kprobe->ops->check_site(kprobe->bpf, kprobe->event, kprobe->site);
	if (!reason)
		return 0;
	hprobe_error__set(err, -EINVAL, "attach=%s %s. Leave the term out.", kprobe->ops->name,
			  reason);
	return hprobe_event__reject(kprobe->event, -EINVAL, err);
}

static int add_event_kprobes(struct hprobe_bpf *bpf, struct hprobe_event *event,
			     struct hprobe_error *err)
{
	const struct hprobe_site *site;
	int ret = 0;

	hprobe_event__for_each_site(event, site) {
		struct hprobe_kprobe kprobe = {
			.bpf = bpf, .event = event, .site = site, .fd = -1
		};

		if (site->info.branch.disp)
			bpf->skel->rodata->use_parts = true;
		ret = ret ?: select_attach_mode(&kprobe, err);
		ret = ret ?: hprobe_array__add(&bpf->kprobes->kprobes, kprobe);
	}
	return ret;
}

int hprobe_kprobes__configure(struct hprobe_bpf *bpf, struct hprobe_error *err)
{
	struct hidden_probe_bpf *skel = bpf->skel;
	struct hprobe_kprobe_table *table = bpf->kprobes;
	size_t nr_multi = 0, nr_trampolines = 0, separate = 0;
	struct hprobe_event *event;
	int ret = 0;

	if (!table)
		return bpf_map__set_autocreate(skel->maps.runs, false);
	hprobe_plan__for_each_event(bpf->plan, event) {
		if (!ret && !event->skipped && hprobe_spec__is_kernel(event->request->spec))
			ret = add_event_kprobes(bpf, event, err);
	}
	if (ret)
		return ret;
	hprobe_array__for_each(&table->kprobes, kprobe) {
		if (kprobe->event->skipped)
			continue;
		nr_multi += kprobe->ops == &hprobe_kprobe_multi_ops;
		nr_trampolines += kprobe->ops == &hprobe_kprobe_trampoline_ops;
		separate += kprobe->ops != &hprobe_kprobe_multi_ops;
	}
	table->nr_separate = separate;
	if (separate > MAX_SEPARATE_PROBES)
		return hprobe_link_fds__reject_probe_count(separate, MAX_SEPARATE_PROBES,
							   "multi links (CONFIG_FPROBE)", err);

	bpf_program__set_autoload(skel->progs.hprobe_kprobes, nr_multi);
	bpf_program__set_autoload(skel->progs.hprobe_trampoline, nr_trampolines);
	/* A site whose trampoline is rejected needs this program too. */
	bpf_program__set_autoload(skel->progs.hprobe_kprobe, separate);
	return bpf_map__set_autocreate(skel->maps.runs, separate);
}
