/* SPDX-License-Identifier: GPL-2.0 */
/* The counts of one probe event for the rows that perf stat prints next. */
#ifndef __PERF_HIDDEN_PROBE_FRONTEND_INTERVAL_COUNTS_H
#define __PERF_HIDDEN_PROBE_FRONTEND_INTERVAL_COUNTS_H

#include "util/hidden-probe/core/counts.h"

struct evsel;

struct hprobe_interval_counts {
	struct hprobe_counts printed;  /* of the last interval, the whole run, or the average run */
	struct hprobe_counts last;     /* the totals when @printed was computed */
	u64 opened_ns;		       /* the event's enabled time when this run began */
	struct hprobe_misses at_start; /* of a kprobe that was created through tracefs */
	char *stored_inexact_reason;   /* from a data file, or NULL */
	bool has_histograms;
	/* One like @printed and one like @last. They are large, so only called events have them. */
	struct hprobe_histogram histograms[];
};

/* Returns the interval counts of @evsel, which it allocates on first use, or NULL. */
struct hprobe_interval_counts *evsel__get_interval_counts(struct evsel *evsel);
/* Returns the reason that a count is inexact, in a run or in a data file, or NULL. */
const char *evsel__get_inexact_reason(const struct evsel *evsel);

#endif /* __PERF_HIDDEN_PROBE_FRONTEND_INTERVAL_COUNTS_H */
