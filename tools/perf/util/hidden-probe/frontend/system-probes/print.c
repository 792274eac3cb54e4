// SPDX-License-Identifier: GPL-2.0
/* Prints the system probes as a table, as CSV and as JSON, with perf stat's columns and keys. */
#include <time.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "util/debug.h"
#include "util/stat.h"
#include "util/hidden-probe/core/text.h"
#include "util/hidden-probe/report/report.h"
#include "system-probes.h"

/* The columns after the first. */
#define COLUMNS " %10s %9s  %-7s %7s %-15s %s"

struct line {
	const struct perf_stat_config *config;
	char interval[32]; /* or empty */
	u64 duration_ns;   /* that the counts cover, or 0 if they are each probe's totals */
	const struct hprobe_probe_info *probe;
	struct hprobe_counts count;
};

static bool has_rate(const struct line *line)
{
	return line->duration_ns && line->count.hits != HPROBE_UNKNOWN;
}

static double get_rate(const struct line *line)
{
	return has_rate(line) ? (double)line->count.hits * NSEC_PER_SEC / line->duration_ns : 0;
}

static void print_causes(FILE *out, const struct hprobe_misses *causes)
{
	const char *before = "  # ";

	for (int cause = 0; cause < HPROBE_NR_CAUSES; cause++) {
		if (!causes->by[cause] || causes->by[cause] == HPROBE_UNKNOWN)
			continue;
		fprintf(out, "%s%" PRIu64 " %s", before, causes->by[cause],
			hprobe_cause__get_name(cause));
		before = ", ";
	}
}

static void print_text(const struct line *line, const char *event)
{
	char hits[32] = "unknown", rate[32] = "-", missed[32] = "unknown", pid[16] = "-";
	const struct hprobe_probe_info *probe = line->probe;
	u64 total = hprobe_misses__get_total(&line->count.missed);
	FILE *out = line->config->output;

	if (line->count.hits != HPROBE_UNKNOWN)
		scnprintf(hits, sizeof(hits), line->config->big_num ? "%'" PRIu64 : "%" PRIu64,
			  line->count.hits);
	if (has_rate(line))
		scnprintf(rate, sizeof(rate), "%.1f", get_rate(line));
	if (total != HPROBE_UNKNOWN)
		scnprintf(missed, sizeof(missed), "%s%" PRIu64,
			  line->count.missed_is_upper_bound ? "<=" : "", total);
	if (probe->pid)
		scnprintf(pid, sizeof(pid), "%d", probe->pid);

	if (*line->interval)
		fprintf(out, "%16s ", line->interval);
	fprintf(out, "%12s" COLUMNS, hits, rate, missed, hprobe_origin__get_name(probe->origin),
		pid, probe->pid ? probe->comm : "-", event);
	if (probe->tracepoint)
		fprintf(out, " (%s)", probe->tracepoint);
	print_causes(out, &line->count.missed);
	fputc('\n', out);
}

static void print_csv(const struct line *line, const char *event)
{
	const struct hprobe_probe_info *probe = line->probe;
	const char *sep = line->config->csv_sep;
	FILE *out = line->config->output;

	if (*line->interval)
		fprintf(out, "%s%s", line->interval, sep);
	hprobe_count__print(out, line->count.hits, "unknown");
	fprintf(out, "%s%s", sep, sep);
	hprobe_text__print_csv(out, event, sep);
	fprintf(out, "%s%" PRIu64 "%s100.00%s", sep, line->duration_ns, sep, sep);
	if (has_rate(line))
		fprintf(out, "%.3f", get_rate(line));
	fprintf(out, "%s%s", sep, has_rate(line) ? "/sec" : "");

	hprobe_counts__print_misses_csv(out, &line->count, sep);
	fprintf(out, "%s%s%s", sep, hprobe_origin__get_name(probe->origin), sep);
	if (probe->pid)
		fprintf(out, "%d", probe->pid);
	fputs(sep, out);
	hprobe_text__print_csv(out, probe->pid ? probe->comm : "", sep);
	fputc('\n', out);
}

static void print_json_string(FILE *out, const char *key, const char *text)
{
	fprintf(out, "\"%s\" : ", key);
	if (text)
		hprobe_text__print_json(out, text);
	else
		fputs("null", out);
	fputs(", ", out);
}

static void print_json_count(FILE *out, const char *key, u64 count, const char *after)
{
	fprintf(out, "\"%s\" : ", key);
	hprobe_count__print(out, count, "null");
	fputs(after, out);
}

static void print_json(const struct line *line, const char *event)
{
	const struct hprobe_probe_info *probe = line->probe;
	const struct hprobe_counts *count = &line->count;
	FILE *out = line->config->output;

	fputc('{', out);
	if (*line->interval)
		fprintf(out, "\"interval\" : %s, ", line->interval);
	if (count->hits == HPROBE_UNKNOWN)
		print_json_string(out, "counter-value", "<not counted>");
	else
		fprintf(out, "\"counter-value\" : \"%" PRIu64 ".000000\", ", count->hits);
	print_json_string(out, "unit", "");
	print_json_string(out, "event", event);
	print_json_count(out, "event-runtime", line->duration_ns, ", \"pcnt-running\" : 100.00, ");

	print_json_count(out, "hits", count->hits, "");
	hprobe_counts__print_misses_json(out, count);
	fputs(", \"exact\" : true, \"sites\" : 1, \"outside-target\" : 0, ", out);

	print_json_string(out, "source", hprobe_origin__get_name(probe->origin));
	print_json_count(out, "pid", probe->pid ? (u64)probe->pid : HPROBE_UNKNOWN, ", ");
	print_json_string(out, "comm", probe->pid ? probe->comm : NULL);
	print_json_string(out, "attach", probe->attach);
	print_json_string(out, "tracepoint", probe->tracepoint);
	print_json_count(out, "link-id", probe->link_id ?: HPROBE_UNKNOWN, ", ");
	print_json_count(out, "prog-id", probe->prog_id ?: HPROBE_UNKNOWN, ", ");
	if (has_rate(line))
		fprintf(out, "\"metric-value\" : \"%f\", \"metric-unit\" : \"/sec\"}\n",
			get_rate(line));
	else
		fputs("\"metric-value\" : null, \"metric-unit\" : \"/sec\"}\n", out);
}

static void print_headings(const struct hprobe_system_probes *system_probes,
			   const struct line *line)
{
	const char *caveat = hprobe_system_probes__get_caveat(system_probes);
	FILE *out = line->config->output;

	if (caveat && system_probes->printed_ns == system_probes->started_ns)
		fprintf(out, "# %s\n", caveat);
	fputc('#', out);
	if (*line->interval)
		fprintf(out, "%16s ", "time");
	fprintf(out, "%11s" COLUMNS "\n", "hits", "hits/s", "missed", "source", "pid", "comm",
		"event");
}

bool hprobe_system_probes__print(struct hprobe_system_probes *system_probes,
				 const struct perf_stat_config *config,
				 const struct timespec *interval)
{
	void (*print)(const struct line *line, const char *event) = print_text;
	u64 since_ns = interval ? system_probes->printed_ns : system_probes->started_ns;
	struct line line = { .config = config };
	struct hprobe_probe_info *probe;
	bool missed = false;

	line.duration_ns = since_ns ? system_probes->read_ns - since_ns : 0;
	if (interval)
		scnprintf(line.interval, sizeof(line.interval), "%ld.%09ld", interval->tv_sec,
			  interval->tv_nsec);
	if (config->json_output)
		print = print_json;
	else if (config->csv_output)
		print = print_csv;
	else if (!quiet)
		print_headings(system_probes, &line);

	hprobe_system_probes__for_each(system_probes, probe) {
		line.probe = probe;
		line.count = hprobe_counts__sub(&probe->count,
						interval ? &probe->printed : &probe->at_start);
		probe->printed = probe->count;
		missed |= hprobe_misses__get_known(&line.count.missed);
		for (size_t i = 0; !quiet && i < probe->location.nr; i++)
			print(&line, probe->events[i]);
	}
	system_probes->printed_ns = system_probes->read_ns;
	fflush(config->output);
	return missed;
}
