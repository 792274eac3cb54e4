/* SPDX-License-Identifier: GPL-2.0 */
/*
 * This directory connects probes to perf stat. Its input is the totals of a session.
 * Its output is evsel->counts, and the misses, latency and notes in perf stat's rows.
 */
#ifndef __PERF_HIDDEN_PROBE_FRONTEND_STAT_INTERNAL_H
#define __PERF_HIDDEN_PROBE_FRONTEND_STAT_INTERNAL_H

#include "util/hidden-probe/frontend/evlist.h"
#include "util/hidden-probe/frontend/evsel.h"
#include "util/hidden-probe/frontend/interval-counts.h"
#include "util/hidden-probe/report/report.h"
#include "util/hidden-probe/session/session.h"

/* glob-rows.c */
/* Fail, and print the reason, if --sort or --top has no rows to apply to. */
[[nodiscard]] int evlist__check_row_options(struct evlist *evlist);
/*
 * Without keys, a glob has one table of sums and histograms, which is printed for its
 * first row. Returns false if @evsel is in no such table.
 */
bool evsel__print_glob_totals(struct evsel *evsel, FILE *out);
/* Undo evlist__arrange_probe_rows(). */
void evlist__restore_probe_rows(struct evlist *evlist);

/* groups.c */
/* Read the groups that the next rows have. On failure the reason has been printed. */
[[nodiscard]] int hprobe_stat__update_groups(struct hprobe_session *session,
					     const struct perf_stat_config *config);
/* Returns the sum of the groups of @evsel, or NULL if it is not aggregated. */
const struct hprobe_group *evsel__get_group_total(const struct evsel *evsel);
/* Returns the *@nr groups of the aggregated @evsel, in the order of their rows. */
struct hprobe_group *const *evsel__get_groups(const struct evsel *evsel, size_t *nr);
/* Print the paths of --call-tree. @timestamp is that of the interval, or "". */
void hprobe_stat__print_call_tree(const struct perf_stat_config *config, const char *timestamp);
/* @interval is the time of the rows, or NULL at the end of the run. */
void evlist__print_groups(struct evlist *evlist, const struct perf_stat_config *config,
			  const struct timespec *interval);

/* intervals.c */
/* Returns the histogram for the next rows, or NULL if @evsel is not timed. */
const struct hprobe_histogram *evsel__get_histogram(const struct evsel *evsel);
/* Compute @counts->printed from the totals in @now. */
void hprobe_interval_counts__update(struct hprobe_interval_counts *counts,
				    const struct hprobe_counts *now,
				    const struct perf_stat_config *config);

/* notes.c: print to stderr the misses and inexact rows that an output format has no syntax for. */
void evlist__print_probe_warnings(struct evlist *evlist, const struct timespec *interval);

/* tracefs.c: the first allocates interval counts for each tracepoint that is a kprobe. */
void evlist__find_tracefs_probes(struct evlist *evlist);
void evlist__update_tracefs_counts(struct evlist *evlist, const struct perf_stat_config *config);

#endif /* __PERF_HIDDEN_PROBE_FRONTEND_STAT_INTERNAL_H */
