// SPDX-License-Identifier: GPL-2.0
/* Prints, stores and loads a sampled probe's summary: its hits, lost samples and misses. */
#include <inttypes.h>
#include <string.h>
#include <stdio.h>
#include "ui/ui.h"
#include "util/debug.h"
#include "util/event.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/frontend/evlist.h"
#include "util/hidden-probe/frontend/evsel.h"
#include "util/hidden-probe/frontend/interval-counts.h"
#include "util/hidden-probe/report/perf-data.h"
#include "util/hidden-probe/report/report.h"
#include "util/hidden-probe/resolve/resolve.h"
#include "util/hidden-probe/session/session.h"
#include "util/hidden-probe/core/text.h"

u64 evsel__store_probe_summary(const struct evsel *evsel, const struct perf_tool *tool,
			       perf_event__handler_t process)
{
	struct hprobe_update update = {
		.type = HPROBE_UPDATE_SUMMARY,
		.id = evsel->core.ids ? evsel->core.id[0] : 0,
		.counts = hprobe_event__read_counts(evsel->probe->event, HPROBE_ALL_SHARDS),
		.inexact_reason = evsel__get_inexact_reason(evsel),
	};

	if (hprobe_update__write(&update, tool, process))
		pr_debug("Cannot store the summary of %s.\n", evsel->name);
	return update.counts.lost;
}

static void print_counts(FILE *out, struct evsel *evsel, const struct hprobe_counts *counts)
{
	fprintf(out, "%s: %'" PRIu64 " hits, %'" PRIu64 " lost, ", evsel__name(evsel), counts->hits,
		counts->lost);
	hprobe_counts__print_misses_text(out, counts);
	if (counts->unread)
		fprintf(out, ", %'" PRIu64 " left out as the filter could not read a value",
			counts->unread);
	fputc('\n', out);
}

static bool has_uncounted_hits(const struct hprobe_counts *counts)
{
	return hprobe_misses__get_known(&counts->missed) || counts->unread;
}

/* What else the reader of a count must know, or NULL. */
static const char *get_note(const struct hprobe_event *event, u64 hits)
{
	const struct hprobe_binary *binary = event->match->locations->binary;

	if (hits || !binary || event->match->inexact || event->request->matches.nr > 1)
		return event->match->note;
	return hprobe_resolver__explain_zero(hprobe_event__get_session(event)->resolver, binary);
}

static void print_note(struct evsel *evsel, u64 hits)
{
	const char *note = get_note(evsel->probe->event, hits);
	struct hprobe_error line;

	if (!note)
		return;
	hprobe_error__set(&line, 0, "%s: %s%s", evsel__name(evsel),
			  evsel->probe->event->match->inexact ? "inexact: " : "", note);
	pr_warning("%s\n", hprobe_text__scrub(line.text, false));
}

void evlist__print_probe_summary(struct evlist *evlist)
{
	bool lost = false, missed[HPROBE_NR_CAUSES] = {};
	struct evsel *evsel;
	u64 shared = 0;

	if (quiet)
		return;
	evlist__for_each_entry(evlist, evsel) {
		struct hprobe_counts counts;

		if (!evsel__get_probe_event(evsel))
			continue;
		counts = hprobe_event__read_counts(evsel->probe->event, HPROBE_ALL_SHARDS);
		if (counts.lost || has_uncounted_hits(&counts) || verbose > 0)
			print_counts(stderr, evsel, &counts);
		print_note(evsel, counts.hits);
		lost |= counts.lost;
		shared = max(shared, counts.missed.shared);
		for (int i = 0; i < HPROBE_NR_CAUSES; i++)
			missed[i] |= counts.missed.by[i] && counts.missed.by[i] != HPROBE_UNKNOWN;
	}

	if (lost)
		pr_warning(
			"  lost: the ring buffer was full. Enlarge it with -m, or use -c or --filter.\n");
	for (int i = 0; i < HPROBE_NR_CAUSES; i++) {
		if (missed[i])
			pr_warning("  %s: %s\n", hprobe_cause__get_name(i),
				   hprobe_cause__get_advice(i));
	}
	if (shared)
		pr_warning("  multi link: " HPROBE_SHARED_ADVICE "\n", shared);
}

int evlist__finish_live_probes(struct evlist *evlist)
{
	int ret;

	if (!evlist__get_probe_session(evlist))
		return 0;
	evlist__disable(evlist);
	if (use_browser > 0) {
		exit_browser(false);
		use_browser = 0;
	}
	ret = evlist__check_probed_target(evlist);
	evlist__print_probe_summary(evlist);
	return ret;
}

static int load_inexact_reason(struct evsel *evsel, const char *stored)
{
	char *reason = evsel__get_interval_counts(evsel) ? strdup(stored) : NULL;

	if (!reason)
		return -ENOMEM;
	free(evsel->interval_counts->stored_inexact_reason);
	evsel->interval_counts->stored_inexact_reason = hprobe_text__scrub(reason, false);
	/* perf stat report prints it with the row. */
	if (evsel->core.attr.type == PERF_TYPE_TRACEPOINT && !quiet && use_browser <= 0)
		fprintf(dump_trace ? stdout : stderr, "%s: inexact: %s\n", evsel__name(evsel),
			reason);
	return 0;
}

int evsel__process_probe_update(struct evsel *evsel, const union perf_event *event)
{
	struct hprobe_update update;

	if (hprobe_update__read(&update, event))
		return -EINVAL;

	if (update.type == HPROBE_UPDATE_INEXACT)
		return load_inexact_reason(evsel, update.inexact_reason);
	if (update.type == HPROBE_UPDATE_STAT) {
		if (!evsel__get_interval_counts(evsel))
			return -ENOMEM;
		evsel->interval_counts->printed = update.counts;
	}
	/* Perf reports lost samples by itself. */
	if (update.type == HPROBE_UPDATE_SUMMARY &&
	    (dump_trace || (has_uncounted_hits(&update.counts) && !quiet && use_browser <= 0)))
		print_counts(dump_trace ? stdout : stderr, evsel, &update.counts);
	return 0;
}
