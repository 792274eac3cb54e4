// SPDX-License-Identifier: GPL-2.0
/* Turns the totals of a session into the counts of an interval, a run or an average run. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/stat.h"
#include "util/hidden-probe/report/perf-data.h"
#include "internal.h"

static bool is_timed(const struct evsel *evsel)
{
	return evsel__get_probe_event(evsel) && evsel->probe->event->plan->options.latency;
}

const struct hprobe_histogram *evsel__get_histogram(const struct evsel *evsel)
{
	const struct hprobe_interval_counts *counts = evsel->interval_counts;
	static const struct hprobe_histogram empty;

	if (!is_timed(evsel))
		return NULL;
	return counts && counts->has_histograms ? counts->histograms : &empty;
}

/* It rounds up, so that one miss in many runs is still visible. */
static void divide_count(u64 *count, u64 run_count)
{
	if (*count != HPROBE_UNKNOWN)
		*count = DIV_ROUND_UP(*count, run_count);
}

static void average_counts(struct hprobe_counts *counts, u64 run_count)
{
	for (int i = 0; i < HPROBE_NR_CAUSES; i++)
		divide_count(&counts->missed.by[i], run_count);
	divide_count(&counts->missed.unsplit, run_count);
	divide_count(&counts->missed.shared, run_count);
	divide_count(&counts->outside, run_count);
	divide_count(&counts->enabled_ns, run_count);
}

/* After the last interval, --summary prints the sum of all intervals. */
static bool is_summary(const struct perf_stat_config *config)
{
	return config->stop_read_counter;
}

static bool is_averaged(const struct perf_stat_config *config)
{
	return !is_summary(config) && !config->interval && config->run_count > 1;
}

void hprobe_interval_counts__update(struct hprobe_interval_counts *counts,
				    const struct hprobe_counts *now,
				    const struct perf_stat_config *config)
{
	if (stat_driver.cumulative) {
		counts->last = (struct hprobe_counts){};
	} else if (is_summary(config)) {
		counts->printed = counts->last;
		return;
	}
	counts->printed = is_averaged(config) ? *now : hprobe_counts__sub(now, &counts->last);
	if (is_averaged(config))
		average_counts(&counts->printed, config->run_count);
	counts->last = *now;
	stat_driver.missed |= hprobe_misses__get_known(&counts->printed.missed) > 0;
}

static void update_event_counts(struct evsel *evsel, const struct perf_stat_config *config)
{
	struct hprobe_counts *printed = &evsel->interval_counts->printed;
	const struct hprobe_event *event = evsel->probe->event;
	struct hprobe_counts now = hprobe_event__read_counts(event, HPROBE_ALL_SHARDS);

	hprobe_interval_counts__update(evsel->interval_counts, &now, config);
	printed->missed_is_upper_bound = hprobe_event__is_upper_bound(event, &printed->missed);
	stat_driver.missed |= event->match->inexact;
}

static int update_histograms(struct evsel *evsel, const struct perf_stat_config *config)
{
	struct hprobe_interval_counts *counts = evsel->interval_counts;
	struct hprobe_event *event = evsel->probe->event;
	struct hprobe_histogram now, *printed, *last;

	if (!hprobe_event__read_histogram(event, HPROBE_READER_REPORT, &now))
		return 0;
	if (!counts->has_histograms) {
		counts = realloc(evsel->interval_counts, sizeof(*counts) + 2 * sizeof(now));
		if (!counts)
			return -ENOMEM;
		memset(counts->histograms, 0, 2 * sizeof(now));
		counts->has_histograms = true;
		evsel->interval_counts = counts;
	}
	printed = &counts->histograms[0];
	last = &counts->histograms[1];
	if (!is_summary(config)) {
		event->extremes[HPROBE_READER_REPORT] = (struct hprobe_extremes){};
		*printed = now;
		hprobe_histogram__sub(printed, last);
		now.not_min = max(now.not_min, last->not_min);
		now.max = max(now.max, last->max);
		*last = now;
	}
	if (is_summary(config) || is_averaged(config) || stat_driver.cumulative)
		*printed = *last;
	return 0;
}

static int store_counts(const struct evsel *evsel, perf_event__handler_t process)
{
	struct hprobe_update update = {
		.type = HPROBE_UPDATE_STAT,
		.id = evsel->core.ids ? evsel->core.id[0] : 0,
		.counts = evsel->interval_counts->printed,
		.inexact_reason = evsel__get_inexact_reason(evsel),
	};

	return hprobe_update__write(&update, NULL, process);
}

int evlist__update_probe_counts(struct evlist *evlist, struct perf_stat_config *config,
				perf_event__handler_t process)
{
	struct hprobe_session *session = evlist__get_probe_session(evlist);
	struct evsel *evsel;

	if (session)
		hprobe_session__refresh(session);
	else if (!stat_driver.show_misses)
		return 0;
	stat_driver.failed |= evlist__check_probed_target(evlist) != 0;
	evlist__update_tracefs_counts(evlist, config);
	if (hprobe_stat__update_groups(session, config))
		return -EIO;

	evlist__for_each_entry(evlist, evsel) {
		if (!evsel->interval_counts)
			continue;
		if (evsel__is_hidden_probe(evsel))
			update_event_counts(evsel, config);
		if (is_timed(evsel) && update_histograms(evsel, config))
			return -ENOMEM;
		if (process && store_counts(evsel, process))
			return -EIO;
		if (evsel__is_hidden_probe(evsel) && evsel->counts && !is_summary(config))
			evsel__load_probe_counts(evsel);
	}
	/* Without -I, this is the last read of a run. Perf leaves a command's events enabled. */
	if (!config->interval)
		evlist__enable_probes(evlist, NULL, false);
	return 0;
}
