// SPDX-License-Identifier: GPL-2.0
/* Prints the latency table and the notes below perf stat's text output. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/stat.h"
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/resolve/resolve.h"
#include "util/hidden-probe/parse/spec.h"
#include "util/hidden-probe/core/text.h"
#include "internal.h"

struct notes {
	FILE *out;
	bool printed;
};

static void print_note(struct notes *notes, const char *subject, const char *text)
{
	struct hprobe_error line;

	hprobe_error__set(&line, 0, " %s: %s", subject, text);
	fprintf(notes->out, "%s\n", hprobe_text__scrub(line.text, false));
	notes->printed = true;
}

static const char *get_end_name(const struct evsel *evsel)
{
	const struct hprobe_request *end = evsel->probe->event->request->end;

	return end ? end->spec->name : NULL;
}

static void print_latency(struct evlist *evlist, FILE *out, bool histograms)
{
	struct hprobe_latency latency;
	struct evsel *evsel;

	hprobe_histogram__print_header(out);
	evlist__for_each_entry(evlist, evsel) {
		if (evsel__is_hidden_probe(evsel))
			hprobe_histogram__print_row(out, evsel__get_histogram(evsel),
						    evsel->probe->event->overhead_ns,
						    evsel__name(evsel), get_end_name(evsel));
	}
	fputc('\n', out);

	evlist__for_each_entry(evlist, evsel) {
		if (!histograms || !evsel__is_hidden_probe(evsel))
			continue;
		hprobe_histogram__summarize(evsel__get_histogram(evsel), &latency);
		if (!latency.calls)
			continue;
		fprintf(out, " %s:\n", evsel__name(evsel));
		hprobe_histogram__print_bars(out, evsel__get_histogram(evsel));
		fputc('\n', out);
	}
}

static void print_miss_causes(struct evlist *evlist, struct notes *notes)
{
	struct evsel *evsel;

	for (int cause = 0; cause < HPROBE_NR_CAUSES; cause++) {
		evlist__for_each_entry(evlist, evsel) {
			u64 missed = evsel->interval_counts ?
					     evsel->interval_counts->printed.missed.by[cause] :
					     0;

			if (missed && missed != HPROBE_UNKNOWN) {
				print_note(notes, hprobe_cause__get_name(cause),
					   hprobe_cause__get_advice(cause));
				break;
			}
		}
	}
}

static void print_shared_misses(struct evlist *evlist, struct notes *notes)
{
	struct evsel *evsel;
	char text[128];
	u64 shared = 0;

	evlist__for_each_entry(evlist, evsel) {
		if (evsel->interval_counts)
			shared = max(shared, evsel->interval_counts->printed.missed.shared);
	}
	if (!shared)
		return;
	scnprintf(text, sizeof(text), HPROBE_SHARED_ADVICE, shared);
	print_note(notes, "multi link", text);
}

/* Adjacent rows with one reason, such as those of a glob, share a line. */
static void print_inexact_reasons(struct evlist *evlist, struct notes *notes)
{
	struct evsel *evsel, *first = NULL;
	struct hprobe_error subject;
	size_t nr_more = 0;

	evlist__for_each_entry(evlist, evsel) {
		const char *reason = evsel__get_inexact_reason(evsel);
		const char *next_reason = evsel == evlist__last(evlist) ?
						  NULL :
						  evsel__get_inexact_reason(evsel__next(evsel));

		if (!reason)
			continue;
		nr_more = first ? nr_more + 1 : 0;
		first = first ?: evsel;
		if (next_reason && !strcmp(reason, next_reason))
			continue;
		hprobe_error__set(&subject, 0, "%s", evsel__name(first));
		if (nr_more)
			hprobe_error__append(&subject, 0, " and the next %zu", nr_more);
		hprobe_error__append(&subject, 0, ": inexact");
		print_note(notes, subject.text, reason);
		first = NULL;
	}
}

static void print_outside_hits(struct evlist *evlist, struct notes *notes)
{
	struct evsel *evsel;
	char text[128];
	u64 outside = 0;

	evlist__for_each_entry(evlist, evsel) {
		if (evsel__is_hidden_probe(evsel) && !hprobe_spec__is_kernel(evsel->probe->spec))
			outside += evsel->interval_counts->printed.outside;
	}
	if (!outside)
		return;
	scnprintf(text, sizeof(text),
		  "other tasks paid for %'" PRIu64 " hits of user probes, which are not counted.",
		  outside);
	print_note(notes, "outside target", text);
}

static void print_stray_traps(const struct hprobe_session *session, struct notes *notes)
{
	u64 count = session ? session->backend->nr_stray_traps : 0;
	char text[128];

	if (!count)
		return;
	scnprintf(text, sizeof(text),
		  "other callers of tail-called functions trapped %'" PRIu64
		  " times, which belong to no row.",
		  count);
	print_note(notes, "stray traps", text);
}

static void print_unread_hits(const struct hprobe_request *request, u64 unread, struct notes *notes)
{
	char text[128];

	if (!unread)
		return;
	scnprintf(text, sizeof(text),
		  "the filter could not read a value in %'" PRIu64 " hits, which are not counted.",
		  unread);
	print_note(notes, request->spec->name, text);
}

static void print_request_notes(const struct hprobe_request *request, struct notes *notes)
{
	const struct hprobe_binary *binary = request->matches.entries->locations->binary;
	const char *reason;
	u64 hits = 0, unread = 0;

	for (size_t i = 0; i < request->matches.nr; i++) {
		const struct hprobe_event *event = &request->events[i];
		struct hprobe_counts counts = hprobe_event__read_counts(event, HPROBE_ALL_SHARDS);

		if (event->match->note && !event->match->inexact && !event->skipped)
			print_note(notes, event->match->name ?: request->spec->name,
				   event->match->note);
		hits += counts.hits;
		unread += counts.unread;
	}
	print_unread_hits(request, unread, notes);
	if (hits || !binary)
		return;
	reason = hprobe_resolver__explain_zero(hprobe_event__get_session(request->events)->resolver,
					       binary);
	if (reason)
		print_note(notes, request->spec->name, reason);
}

static void print_notes(struct evlist *evlist, struct perf_stat_config *config,
			const struct timespec *interval)
{
	struct hprobe_session *session = evlist__get_probe_session(evlist);
	bool is_text = !config->csv_output && !config->json_output;
	struct notes notes = { .out = config->output };
	struct hprobe_request *request;

	if (is_text && session && session->plan.options.latency)
		print_latency(evlist, notes.out, !config->interval);
	evlist__print_groups(evlist, config, interval);
	if (!is_text)
		return;
	print_inexact_reasons(evlist, &notes);
	if (config->interval)
		return;

	print_miss_causes(evlist, &notes);
	print_shared_misses(evlist, &notes);
	if (stat_driver.show_misses) {
		print_outside_hits(evlist, &notes);
		print_stray_traps(session, &notes);
	}
	if (session) {
		list_for_each_entry(request, &session->plan.requests, node) {
			if (!hprobe_request__is_auxiliary(request))
				print_request_notes(request, &notes);
		}
	}
	if (notes.printed)
		fputc('\n', notes.out);
}

void evlist__print_probe_warnings(struct evlist *evlist, const struct timespec *interval)
{
	struct hprobe_session *session = evlist__get_probe_session(evlist);
	struct notes notes = { .out = stderr };
	struct hprobe_request *request;
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		const struct hprobe_counts *counts = &evsel->interval_counts->printed;

		if (!hprobe_misses__get_known(&counts->missed))
			continue;
		fputc(' ', stderr);
		hprobe_text__print_c_escaped(stderr, evsel->name, strlen(evsel->name), "");
		fputs(": ", stderr);
		hprobe_counts__print_misses_text(stderr, counts);
		fputc('\n', stderr);
	}
	print_inexact_reasons(evlist, &notes);
	if (interval)
		return;
	print_miss_causes(evlist, &notes);
	print_shared_misses(evlist, &notes);
	list_for_each_entry(request, &session->plan.requests, node)
		print_request_notes(request, &notes);
}

void evlist__finish_probe_output(struct evlist *evlist, struct perf_stat_config *config,
				 const struct timespec *interval)
{
	if (!quiet && !stat_driver.print)
		print_notes(evlist, config, interval);
	evlist__restore_probe_rows(evlist);
	if (quiet)
		return;
	fflush(config->output);

	/* perf stat ignores a failed write of its results, but a run with probes does not. */
	if (!stat_driver.failed && ferror(config->output) &&
	    (evlist__get_probe_session(evlist) || stat_driver.show_misses)) {
		pr_err("Cannot write the results: %s.\n", strerror(errno));
		stat_driver.failed = true;
	}
}
