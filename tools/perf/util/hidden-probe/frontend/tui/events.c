// SPDX-License-Identifier: GPL-2.0
/* The rows of the live view for the events of -e. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <linux/zalloc.h>
#include <perf/cpumap.h>
#include <perf/threadmap.h>
#include "util/counts.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/stat.h"
#include "util/hidden-probe/frontend/evlist.h"
#include "util/hidden-probe/frontend/evsel.h"
#include "util/hidden-probe/symbol/binary.h"
#include "util/hidden-probe/session/session.h"
#include "util/hidden-probe/report/report.h"
#include "util/hidden-probe/parse/spec.h"
#include "groups.h"
#include "table.h"

struct event_row {
	struct hprobe_row row;
	struct evsel *evsel;
	struct hprobe_event *event; /* NULL for other kinds of event */
};

struct events {
	struct hprobe_row_source source;
	const struct stat_run *run;
	struct hprobe_session *session;
	bool has_others;
	/* The values when the user last zeroed the view, by event. NULL until then. */
	struct hprobe_histogram *zeroed_histograms;
	u64 *zeroed_hits; /* all shards of one event, then those of the next */
	struct hprobe_live_groups groups;
	size_t nr;
	struct event_row rows[];
};

static struct events *get_events(struct hprobe_row_source *source)
{
	return container_of(source, struct events, source);
}

/* Returns false if there has been no call. */
static bool read_recent_histogram(const struct events *events, struct hprobe_event *event,
				  struct hprobe_histogram *histogram)
{
	if (!hprobe_event__read_histogram(event, HPROBE_READER_TUI, histogram))
		return false;
	if (events->zeroed_histograms)
		hprobe_histogram__sub(histogram, &events->zeroed_histograms[event->index]);
	return true;
}

static void read_latency(const struct events *events, struct event_row *row)
{
	struct hprobe_histogram histogram;
	struct hprobe_latency latency;

	if (!read_recent_histogram(events, row->event, &histogram))
		return;
	hprobe_histogram__summarize(&histogram, &latency);
	row->row.p50 = latency.p50;
	row->row.p99 = latency.p99;
}

static u64 sum_cpu_values(const struct events *events, struct evsel *evsel, int cpu_map_idx)
{
	u64 sum = 0;

	for (int thread = 0; thread < perf_thread_map__nr(evsel->core.threads); thread++) {
		struct perf_counts_values value = *perf_counts(evsel->counts, cpu_map_idx, thread);

		perf_counts_values__scale(&value, events->run->config->scale, NULL);
		sum += value.val;
	}
	return sum;
}

static struct hprobe_counts read_other_event(const struct events *events, struct event_row *row)
{
	struct hprobe_counts count = { HPROBE_UNKNOWN, .missed = hprobe_misses__make_unknown() };
	struct evsel *evsel = row->evsel;
	bool failed = evsel->err;

	/* perf stat skips an evsel whose err is set. */
	evsel->err = 0;
	row->row.status_text = evsel->supported ? NULL : "<not supported>";
	if (failed || !evsel->supported)
		return count;
	count.hits = 0;
	for (int cpu = 0; cpu < evsel__nr_cpus(evsel); cpu++)
		count.hits += sum_cpu_values(events, evsel, cpu);
	return count;
}

static int read_events(struct hprobe_row_source *source, struct hprobe_table *table)
{
	struct events *events = get_events(source);
	int ret = 0;

	if (events->session)
		hprobe_session__refresh(events->session);
	/* The extremes are not reset, since the final table needs those of the whole run. */
	if (events->session && events->session->plan.options.aggregation)
		ret = hprobe_session__read_groups(events->session, false, &events->groups.totals);
	for (size_t i = 0; events->has_others && i < events->nr; i++) {
		if (events->rows[i].event)
			evsel__load_probe_counts(events->rows[i].evsel);
	}
	if (events->has_others &&
	    (events->run->read_counters() || events->run->read_tool_counters()))
		return -EIO;

	for (struct event_row *row = events->rows; !ret && row < events->rows + events->nr; row++) {
		struct hprobe_counts count =
			row->event ? hprobe_event__read_counts(row->event, HPROBE_ALL_SHARDS) :
				     read_other_event(events, row);

		row->row.inexact = row->event && row->event->match->inexact;
		if (row->event && source->has_latency)
			read_latency(events, row);
		ret = hprobe_table__add_row(table, &row->row, &count);
	}
	return ret;
}

static int zero_events(struct hprobe_row_source *source)
{
	struct events *events = get_events(source);
	struct hprobe_session *session = events->session;
	struct hprobe_event *event;
	u64 *hits;

	if (!session)
		return 0;
	if (!events->zeroed_hits)
		events->zeroed_hits = calloc(session->plan.nr_events * session->backend->nr_shards,
					     sizeof(*hits));
	if (!events->zeroed_histograms && source->has_latency)
		events->zeroed_histograms =
			calloc(session->plan.nr_events, sizeof(*events->zeroed_histograms));
	hits = events->zeroed_hits;
	if (!hits || (source->has_latency && !events->zeroed_histograms))
		return -ENOMEM;

	hprobe_plan__for_each_event(&session->plan, event) {
		for (u32 shard = 0; shard < session->backend->nr_shards; shard++)
			*hits++ = hprobe_event__read_counts(event, shard).hits;
		if (source->has_latency)
			hprobe_event__read_histogram(event, HPROBE_READER_TUI,
						     &events->zeroed_histograms[event->index]);
		event->extremes[HPROBE_READER_TUI] = (struct hprobe_extremes){};
	}
	for (size_t i = 0; i < events->nr; i++) {
		events->rows[i].row.p50 = 0;
		events->rows[i].row.p99 = 0;
	}
	return hprobe_live_groups__zero(&events->groups);
}

/*
 * The calibration measures the time between two probes, which is the cost of one trap.
 * A call that is timed, or counted at its return, takes two.
 */
static void describe_overhead(const struct events *events, const struct event_row *row, FILE *out)
{
	const struct hprobe_event *event = row->event;
	bool has_return = events->source.has_latency ||
			  hprobe_spec__is_return(event->request->spec);
	u64 hit_ns = event->overhead_ns * (has_return ? 2 : 1);

	fputs("Overhead        ", out);
	if (event->overhead_ns == HPROBE_UNKNOWN)
		fputs("unknown", out);
	else
		fprintf(out, "about %s for each hit", hprobe_format_duration(hit_ns).text);
	if (event->overhead_ns != HPROBE_UNKNOWN && row->row.rate >= 0)
		fprintf(out, ", %.2f%% of a CPU at this rate",
			100 * row->row.rate * hit_ns / NSEC_PER_SEC);
	fputc('\n', out);
}

static void describe_shards(const struct events *events, const struct event_row *row, FILE *out)
{
	const struct hprobe_target *target = &events->session->plan.target;
	u32 nr_shards = events->session->backend->nr_shards;

	fprintf(out, "\nHits by %s\n", target->thread_shards ? "thread" : "CPU");
	for (u32 shard = 0; shard < nr_shards; shard++) {
		u64 hits = hprobe_event__read_counts(row->event, shard).hits;

		if (events->zeroed_hits)
			hits -= events->zeroed_hits[(size_t)row->event->index * nr_shards + shard];
		if (hits && target->thread_shards)
			fprintf(out, "  %-14d%" PRIu64 "\n", target->tids[shard], hits);
		else if (hits)
			fprintf(out, "  CPU%-11u%" PRIu64 "\n", shard, hits);
	}
}

static void describe_latency(const struct events *events, struct hprobe_event *event, FILE *out)
{
	struct hprobe_latency latency;
	struct hprobe_histogram histogram = {};

	read_recent_histogram(events, event, &histogram);
	hprobe_histogram__summarize(&histogram, &latency);
	fprintf(out, "\nLatency of %" PRIu64 " calls", latency.calls);
	if (latency.calls)
		fprintf(out, ": min %s, p50 %s, p99 %s, max %s",
			hprobe_format_duration(latency.min).text,
			hprobe_format_duration(latency.p50).text,
			hprobe_format_duration(latency.p99).text,
			hprobe_format_duration(latency.max).text);
	fputc('\n', out);
	hprobe_histogram__print_bars(out, &histogram);
}

static void describe_sites(const struct hprobe_event *event, FILE *out)
{
	const struct hprobe_site *site;

	fprintf(out, "\nSites: %zu\n", event->nr_sites);
	hprobe_event__for_each_site(event, site) {
		const struct hprobe_location *location = site->location;
		const char *module = location->module ?: "the kernel";
		bool inside = site->addr - location->func_addr < location->func_size;

		fprintf(out, "  %#" PRIx64 " %s", site->addr,
			site->info.flags & HPROBE_RETURN ? "return" : "entry");
		if (location->symbol && inside)
			fprintf(out, " at %s+0x%" PRIx64, location->symbol,
				site->addr - location->func_addr);
		fprintf(out, " in %s\n",
			location->binary ? hprobe_binary__get_path(location->binary) : module);
	}
}

static void describe_event(struct hprobe_row_source *source, const struct hprobe_row *row,
			   FILE *out)
{
	const struct event_row *event_row = container_of(row, struct event_row, row);
	const struct events *events = get_events(source);

	if (!event_row->event)
		return;
	fprintf(out, "Outside target  %" PRIu64 "\n", row->displayed.outside);
	describe_overhead(events, event_row, out);
	if (event_row->event->operands)
		hprobe_live_groups__print(&events->groups, event_row->event, out);
	else
		describe_shards(events, event_row, out);
	if (source->has_latency)
		describe_latency(events, event_row->event, out);
	describe_sites(event_row->event, out);
	if (event_row->event->match->note)
		fprintf(out, "\n%s: %s\n", row->inexact ? "Inexact" : "Note",
			event_row->event->match->note);
}

static void delete_events(struct hprobe_row_source *source)
{
	struct events *events = get_events(source);

	hprobe_live_groups__exit(&events->groups);
	free(events->zeroed_histograms);
	free(events->zeroed_hits);
	free(events);
}

struct hprobe_row_source *hprobe_row_source__new_events(const struct stat_run *run)
{
	struct evlist *evlist = run->evlist;
	struct events *events;
	struct evsel *evsel;

	events = zalloc(sizeof(*events) + evlist__nr_entries(evlist) * sizeof(*events->rows));
	if (!events)
		return NULL;
	events->source = (struct hprobe_row_source){
		.row_label = "event",
		.has_latency = stat_driver.latency,
		.read = read_events,
		.zero = zero_events,
		.describe = describe_event,
		.delete = delete_events,
	};
	events->run = run;
	events->session = evlist__get_probe_session(evlist);

	evlist__for_each_entry(evlist, evsel) {
		struct event_row *row = &events->rows[events->nr++];

		row->evsel = evsel;
		row->event = evsel__get_probe_event(evsel);
		row->row.name = evsel__name(evsel);
		row->row.unit = evsel->unit;
		row->row.scale = evsel->scale;
		events->has_others |= !row->event;
	}
	return &events->source;
}
