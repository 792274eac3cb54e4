// SPDX-License-Identifier: GPL-2.0
/*
 * Reads the misses of a kprobe that "perf probe" defined, which is the only kind
 * of tracepoint whose misses the kernel counts. That counter is system-wide, and
 * also runs while the event is disabled, so it is an upper bound.
 */
#include <string.h>
#include <unistd.h>
#include <traceevent/event-parse.h>
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/hidden-probe/backend/tracefs.h"
#include "internal.h"

struct search {
	const struct tep_event *format;
	struct hprobe_misses sum;
	bool found;
};

static int add_matching_misses(const struct hprobe_tracefs_probe *probe, void *context)
{
	struct search *search = context;
	size_t len = strlen(search->format->system);

	if (strncmp(probe->tracepoint, search->format->system, len) ||
	    probe->tracepoint[len] != ':' ||
	    strcmp(probe->tracepoint + len + 1, search->format->name))
		return 0;
	search->found = true;
	search->sum = hprobe_misses__add(&search->sum, &probe->count.missed);
	return 0;
}

/* Returns false if @evsel is not a kprobe. */
static bool read_misses(struct evsel *evsel, struct hprobe_misses *missed)
{
	struct tep_event *format = evsel__tp_format(evsel);
	struct search search = { .format = format };
	int tracefs;

	if (!format ||
	    !(tep_find_field(format, "__probe_ip") || tep_find_field(format, "__probe_func")))
		return false;
	tracefs = hprobe_tracefs__open();
	if (tracefs < 0)
		return false;
	if (hprobe_tracefs__for_each(tracefs, /*user=*/false, add_matching_misses, &search))
		search.found = false;
	close(tracefs);
	*missed = search.sum;
	return search.found;
}

void evlist__find_tracefs_probes(struct evlist *evlist)
{
	struct hprobe_misses missed;
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		if (read_misses(evsel, &missed) && evsel__get_interval_counts(evsel))
			evsel->interval_counts->at_start = missed;
	}
}

void evlist__update_tracefs_counts(struct evlist *evlist, const struct perf_stat_config *config)
{
	struct hprobe_counts now = {};
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		struct hprobe_interval_counts *counts = evsel->interval_counts;

		if (evsel__is_hidden_probe(evsel) || !counts)
			continue;
		if (!read_misses(evsel, &now.missed))
			now.missed = hprobe_misses__make_unknown();
		now.missed = hprobe_misses__sub(&now.missed, &counts->at_start);
		hprobe_interval_counts__update(counts, &now, config);
		counts->printed.missed_is_upper_bound = true;
	}
}
