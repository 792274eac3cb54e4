// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's counts of the hits that our programs never saw. Each attach
 * mechanism has its own interface for them.
 */
#include <bpf/bpf.h>
#include "util/debug.h"
#include "util/hidden-probe/backend/bpf/fd-iterator.h"
#include "kprobe.h"

/* A virtual CPU may be stopped amid a hit. */
constexpr int SETTLE_TRIES = 4;

#define UNLOADED_MESSAGE "The module %s was unloaded. Later calls of %s are not counted."

struct reading {
	struct hprobe_kprobe_table *table;
	bool unsettled;
};

static void load_fd_iterator(struct hprobe_bpf *bpf)
{
	struct hprobe_kprobe_table *table = bpf->kprobes;
	int ret, runs = bpf_map__fd(bpf->skel->maps.runs);

	if (table->fd_iterator_tried)
		return;
	table->fd_iterator_tried = true;
	ret = hprobe_fd_iterator__new_own(runs, &table->fd_iterator);
	if (ret)
		pr_debug("Cannot load the iterator that reads the misses of kprobes: %d\n", ret);
}

static bool is_attached(const struct hprobe_kprobe *kprobe, const struct hprobe_link_ops *ops)
{
	return kprobe->ops == ops && kprobe->fd >= 0;
}

/* Under --latency an event also has sites of the other kind, which only time its calls. */
static bool is_counted(const struct hprobe_kprobe *kprobe)
{
	return hprobe_kprobe__is_return(kprobe) ==
	       hprobe_spec__is_return(kprobe->event->request->spec);
}

/* An entry needs no slot, so that count is known whatever the kernel withholds. */
static void set_misses(struct hprobe_kprobe *kprobe, u64 recursion, u64 return_slots)
{
	bool needs_slot = hprobe_kprobe__is_return(kprobe);

	kprobe->misses.by[HPROBE_RECURSION] = recursion;
	kprobe->misses.by[HPROBE_RETURN_SLOTS] = needs_slot ? return_slots : 0;
}

/* The runs of a program that the kernel skipped, since its CPU was in one already. */
static u64 read_skipped_runs(int prog)
{
	struct bpf_prog_info info = {};
	u32 size = sizeof(info);

	return bpf_prog_get_info_by_fd(prog, &info, &size) ? HPROBE_UNKNOWN : info.recursion_misses;
}

/*
 * A kernel that has no such count leaves our value unchanged, or rejects it. It then
 * does not count the skipped runs of the link's program either.
 */
static u64 read_link_misses(int link, const struct hprobe_link_ops *ops)
{
	struct bpf_link_info info = {};
	__u64 *missed = ops == &hprobe_kprobe_multi_ops ? &info.kprobe_multi.missed :
							  &info.perf_event.kprobe.missed;
	u32 size = sizeof(info);

	*missed = HPROBE_UNKNOWN;
	return bpf_link_get_info_by_fd(link, &info, &size) ? HPROBE_UNKNOWN : *missed;
}

/*
 * The iterator takes long to load. A kprobe that has the program to itself can
 * do without, unless it has two causes to tell apart or a module to lose.
 */
static bool read_sole_kprobe(struct hprobe_kprobe *kprobe)
{
	const struct bpf_program *prog = kprobe->bpf->skel->progs.hprobe_kprobe;
	u64 missed;

	if (hprobe_kprobe__is_return(kprobe) || kprobe->site->location->module)
		return false;
	missed = read_link_misses(kprobe->link, kprobe->ops);
	set_misses(kprobe, hprobe_count__add(missed, read_skipped_runs(bpf_program__fd(prog))), 0);
	return missed != HPROBE_UNKNOWN;
}

static int compare_cookie(const void *cookie, const void *kprobe)
{
	return *(const __u64 *)cookie - hprobe_kprobe__get_cookie(kprobe);
}

/* The kernel does not arm the probe again if the module is reloaded. */
static void report_unloaded_module(const struct hprobe_kprobe *kprobe)
{
	const struct hprobe_location *location = kprobe->site->location;

	pr_warning(UNLOADED_MESSAGE "\n", location->module, location->symbol);
	(void)hprobe_match__mark_inexact(kprobe->event->match, UNLOADED_MESSAGE, location->module,
					 location->symbol);
}

static int read_probe_fd(const struct hprobe_probe_fd *probe_fd, const char *name __maybe_unused,
			 const char *path __maybe_unused, void *data)
{
	struct reading *reading = data;
	struct hprobe_kprobe *kprobe;

	kprobe = bsearch(&probe_fd->cookie, reading->table->kprobes.entries,
			 reading->table->kprobes.nr, sizeof(*kprobe), compare_cookie);
	/* This process may have other sessions. */
	if (!kprobe || kprobe->fd != probe_fd->fd)
		return 0;

	reading->unsettled |= probe_fd->unsettled;
	kprobe->not_run = max_t(u64, kprobe->not_run, probe_fd->not_run);
	set_misses(kprobe,
		   kprobe->shares_slot ? HPROBE_UNKNOWN : probe_fd->nested + kprobe->not_run,
		   probe_fd->no_slot);
	if (probe_fd->gone && !kprobe->gone && is_counted(kprobe))
		report_unloaded_module(kprobe);
	kprobe->gone = probe_fd->gone;
	return 0;
}

static void read_perf_events(struct hprobe_bpf *bpf)
{
	struct hprobe_kprobe *owners[HPROBE_NR_SLOTS] = {}, **owner = NULL;
	struct hprobe_kprobe_table *table = bpf->kprobes;
	struct reading reading = { .table = table };
	size_t nr = 0;

	hprobe_array__for_each(&table->kprobes, kprobe) {
		if (!is_attached(kprobe, &hprobe_kprobe_pmu_ops))
			continue;
		owner = &owners[hprobe_kprobe__get_cookie(kprobe) % HPROBE_NR_SLOTS];
		if (*owner)
			(*owner)->shares_slot = kprobe->shares_slot = true;
		*owner = kprobe;
		set_misses(kprobe, HPROBE_UNKNOWN, HPROBE_UNKNOWN);
		nr++;
	}
	if (!nr || (nr == 1 && read_sole_kprobe(*owner)))
		return;

	load_fd_iterator(bpf);
	reading.unsettled = table->fd_iterator;
	for (int i = 0; reading.unsettled && i < SETTLE_TRIES; i++) {
		if (i)
			hprobe_sleep_us(1000 << (i - 1));
		reading.unsettled = false;
		(void)hprobe_fd_iterator__for_each(table->fd_iterator, read_probe_fd, &reading);
	}
}

/*
 * Add a counter of a multi link or of its program to @event. A zero is zero for
 * all who share it. For any other value, @shared is the sum of all shared
 * counters, or 0 if this one is the event's own.
 */
static void add_counter(struct hprobe_event *event, u64 value, u64 shared, bool two_causes)
{
	struct hprobe_misses *sum = &event->kernel_misses, part = {};

	if (!value)
		return;
	part.by[HPROBE_RECURSION] = shared || two_causes ? HPROBE_UNKNOWN : value;
	part.by[HPROBE_RETURN_SLOTS] = two_causes ? HPROBE_UNKNOWN : 0;
	if (value != HPROBE_UNKNOWN && shared != HPROBE_UNKNOWN) {
		part.shared = shared;
		part.unsplit = two_causes && !shared ? value : 0;
	}
	*sum = hprobe_misses__add(sum, &part);
	/* It is a sum already, so an event has it once. */
	if (shared && sum->shared)
		sum->shared = shared;
}

/* Returns the sum of the links that have several events. */
static u64 read_leaders(struct hprobe_kprobe_table *table)
{
	u64 shared = 0;

	hprobe_array__for_each(&table->kprobes, kprobe) {
		if (kprobe->leader != kprobe)
			continue;
		kprobe->link_missed = read_link_misses(kprobe->fd, kprobe->ops);
		if (kprobe->shares_link)
			shared = hprobe_count__add(shared, kprobe->link_missed);
	}
	return shared;
}

void hprobe_kprobe_multi__read_misses(struct hprobe_link *link)
{
	struct hprobe_bpf *bpf = link->bpf;
	struct hprobe_kprobe_table *table = bpf->kprobes;
	const struct hprobe_kprobe *first = NULL;
	bool shares_program = false;
	u64 skipped, shared;

	hprobe_array__for_each(&table->kprobes, kprobe) {
		if (!kprobe->leader)
			continue;
		first = first ?: kprobe;
		shares_program |= kprobe->event != first->event || !is_counted(kprobe);
	}
	if (!first)
		return;
	skipped = read_skipped_runs(bpf_program__fd(bpf->skel->progs.hprobe_kprobes));
	shared = hprobe_count__add(read_leaders(table), shares_program ? skipped : 0);

	hprobe_array__for_each(&table->kprobes, kprobe) {
		if (!kprobe->leader)
			continue;
		/* A link of returns has one counter for both causes. */
		if (kprobe->shares_link || kprobe->leader == kprobe)
			add_counter(kprobe->event, kprobe->leader->link_missed,
				    kprobe->shares_link ? shared : 0,
				    hprobe_kprobe__is_return(kprobe));
		if (shares_program || kprobe == first)
			add_counter(kprobe->event, skipped, shares_program ? shared : 0, false);
	}
}

/*
 * Under --latency, a call is missed if its entry or its return is. A call that is nested
 * in another kprobe misses both, and counts once. An fentry and an fexit miss independently.
 */
static void add_site_misses(const struct hprobe_kprobe_table *table,
			    const struct hprobe_kprobe *kprobe)
{
	struct hprobe_misses *sum = &kprobe->event->kernel_misses, misses = kprobe->misses;
	u64 *recursion = &misses.by[HPROBE_RECURSION];

	if (kprobe->ops == &hprobe_kprobe_pmu_ops && kprobe > table->kprobes.entries &&
	    kprobe[-1].site->location == kprobe->site->location) {
		u64 at_entry = kprobe[-1].misses.by[HPROBE_RECURSION];

		*recursion = hprobe_count__sub(max(*recursion, at_entry), at_entry);
	}
	*sum = hprobe_misses__add(sum, &misses);
}

void hprobe_kprobe_pmu__read_misses(struct hprobe_link *link)
{
	struct hprobe_kprobe_table *table = link->bpf->kprobes;

	read_perf_events(link->bpf);
	hprobe_array__for_each(&table->kprobes, kprobe) {
		if (kprobe->ops == link->ops)
			add_site_misses(table, kprobe);
	}
}

void hprobe_kprobe_trampoline__read_misses(struct hprobe_link *link)
{
	struct hprobe_kprobe_table *table = link->bpf->kprobes;

	hprobe_array__for_each(&table->kprobes, kprobe) {
		if (!is_attached(kprobe, link->ops))
			continue;
		set_misses(kprobe, read_skipped_runs(kprobe->fd), 0);
		add_site_misses(table, kprobe);
	}
}

void hprobe_kprobes__read_misses(struct hprobe_bpf *bpf)
{
	const struct hprobe_link_ops *mechanisms[] = {
		&hprobe_kprobe_pmu_ops,
		&hprobe_kprobe_trampoline_ops,
		&hprobe_kprobe_multi_ops,
	};
	struct hprobe_kprobe_table *table = bpf->kprobes;
	struct hprobe_link link = { .bpf = bpf };

	if (!table)
		return;
	hprobe_array__for_each(&table->kprobes, kprobe)
		kprobe->event->kernel_misses = (struct hprobe_misses){};
	for (size_t i = 0; i < ARRAY_SIZE(mechanisms); i++) {
		link.ops = mechanisms[i];
		link.ops->read_misses(&link);
	}
	hprobe_kprobes__mark_outages(table);
}
