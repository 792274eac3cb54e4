// SPDX-License-Identifier: GPL-2.0
/* Prints the name, the metric and the misses in a probe's row of perf stat's output. */
#include <inttypes.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/stat.h"
#include "util/units.h"
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/core/text.h"
#include "util/hidden-probe/parse/spec.h"
#include "internal.h"

bool evsel__print_probe_name_json(struct evsel *evsel, FILE *out)
{
	if (!evsel__has_probe_attr(evsel))
		return false;
	fputs(", \"event\" : ", out);
	hprobe_text__print_json(out, evsel__name(evsel));
	return true;
}

/* The name of a probe may need quotes. It has no unit. */
bool evsel__print_probe_value_csv(struct evsel *evsel, struct perf_stat_config *config, double hits,
				  bool is_counted)
{
	if (!evsel__has_probe_attr(evsel))
		return false;
	if (is_counted)
		fprintf(config->output, "%.0f", hits);
	else
		fputs(evsel->supported ? "<not counted>" : "<not supported>", config->output);
	fprintf(config->output, "%s%s", config->csv_sep, config->csv_sep);
	hprobe_text__print_csv(config->output, evsel__name(evsel), config->csv_sep);
	return true;
}

void evsel__pad_name(struct evsel *evsel, int width, FILE *out)
{
	int padding = stat_driver.name_width - max_t(int, width, strlen(evsel__name(evsel)));

	if (padding > 0)
		fprintf(out, "%*s", padding, "");
}

/* The misses are those of the whole event, so they are an upper bound for each row of it. */
static struct hprobe_counts get_row_counts(const struct evsel *evsel,
					   const struct perf_stat_config *config)
{
	struct hprobe_counts counts = { .missed = hprobe_misses__make_unknown() };

	if (evsel->interval_counts)
		counts = evsel->interval_counts->printed;
	counts.missed_is_upper_bound |= config->aggr_map->nr > 1 &&
					hprobe_misses__get_known(&counts.missed);
	return counts;
}

bool evsel__print_probe_metric(struct evsel *evsel, struct perf_stat_config *config, double hits,
			       struct perf_stat_output_ctx *out)
{
	struct hprobe_counts counts = get_row_counts(evsel, config);
	char unit[sizeof("K/sec")] = " /sec";
	u64 missed;
	double rate;

	if (!evsel->interval_counts || !evsel__has_probe_attr(evsel))
		return false;
	missed = hprobe_misses__get_known(&counts.missed);
	if (missed && !stat_driver.show_misses) {
		out->print_metric(config, out->ctx, METRIC_THRESHOLD_UNKNOWN, "%8.0f",
				  counts.missed_is_upper_bound ? "missed at most" : "missed",
				  missed);
		return true;
	}
	rate = convert_unit_double(hits * NSEC_PER_SEC / (counts.enabled_ns ?: 1), unit);
	out->print_metric(config, out->ctx, METRIC_THRESHOLD_UNKNOWN, "%8.3f",
			  unit + (unit[0] == ' '), rate);
	return true;
}

static void print_json(struct evsel *evsel, struct perf_stat_config *config, double hits)
{
	struct hprobe_counts counts = get_row_counts(evsel, config);
	FILE *out = config->output;

	fprintf(out, ", \"hits\" : %.0f", hits);
	hprobe_counts__print_misses_json(out, &counts);
	fprintf(out, ", \"sites\" : %" PRIu64 ", \"outside-target\" : %" PRIu64, counts.nr_sites,
		counts.outside);
	if (evsel__is_hidden_probe(evsel) && evsel->probe->nr_merged) {
		fprintf(out,
			", \"other\" : true, \"rows\" : %zu, \"glob\" : ", evsel->probe->nr_merged);
		hprobe_text__print_json(out, evsel->probe->spec->name);
	}
	if (evsel__get_histogram(evsel))
		hprobe_histogram__print_json(out, evsel__get_histogram(evsel),
					     evsel->probe->event->overhead_ns);
	if (evsel__get_histogram(evsel) && evsel->probe->event->request->end)
		hprobe_histogram__print_span_json(out, evsel__get_histogram(evsel),
						  evsel->probe->event->request->end->spec->name);
	if (evsel__get_group_total(evsel))
		hprobe_group__print_measures_json(out, evsel__get_group_total(evsel), false);
}

static void print_note_json(const struct evsel *evsel, const struct perf_stat_config *config)
{
	const char *reason = evsel__get_inexact_reason(evsel);
	const char *note = reason;

	if (!reason && !stat_driver.show_misses)
		return;
	fprintf(config->output, ", \"exact\" : %s", reason ? "false" : "true");
	if (!note && evsel__get_probe_event(evsel))
		note = evsel->probe->event->match->note;
	if (note) {
		fputs(", \"note\" : ", config->output);
		hprobe_text__print_json(config->output, note);
	}
}

static void print_inexact_mark(const struct evsel *evsel, const struct perf_stat_config *config)
{
	const char *reason = evsel__get_inexact_reason(evsel);
	struct hprobe_error column;

	if (config->json_output) {
		print_note_json(evsel, config);
	} else if (reason && config->csv_output) {
		hprobe_error__set(&column, 0, "inexact: %s", reason);
		fputs(config->csv_sep, config->output);
		hprobe_text__print_csv(config->output, hprobe_text__scrub(column.text, false),
				       config->csv_sep);
	} else if (reason) {
		fputs(" (inexact)", config->output);
	}
}

static void print_misses(struct evsel *evsel, struct perf_stat_config *config, double hits)
{
	struct hprobe_counts counts = get_row_counts(evsel, config);

	if (config->json_output && evsel->interval_counts && evsel__has_probe_attr(evsel)) {
		print_json(evsel, config, hits);
	} else if (config->json_output) {
		hprobe_counts__print_misses_json(config->output, &counts);
	} else if (config->csv_output) {
		hprobe_counts__print_misses_csv(config->output, &counts, config->csv_sep);
		if (evsel__get_histogram(evsel))
			hprobe_histogram__print_csv(config->output, evsel__get_histogram(evsel),
						    config->csv_sep);
		if (evsel__get_histogram(evsel) && evsel->probe->event->request->end)
			fprintf(config->output, "%s%llu", config->csv_sep,
				evsel__get_histogram(evsel)->unstarted);
		if (evsel__get_group_total(evsel))
			hprobe_group__print_measures_csv(config->output,
							 evsel__get_group_total(evsel),
							 config->csv_sep, false);
	} else {
		fputc(' ', config->output);
		hprobe_counts__print_misses_text(config->output, &counts);
	}
}

void evsel__print_probe_counts(struct evsel *evsel, struct perf_stat_config *config, double hits,
			       bool before_metric)
{
	/* In JSON the counts precede the metric. In text and CSV they follow it. */
	if (config->metric_only || before_metric != config->json_output)
		return;
	if (stat_driver.show_misses)
		print_misses(evsel, config, hits);
	if (evsel__has_probe_attr(evsel))
		print_inexact_mark(evsel, config);
}
