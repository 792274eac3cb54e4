/* SPDX-License-Identifier: GPL-2.0 */
/* Histograms of call durations, and their summaries. All times are in ns. */
#ifndef __PERF_HIDDEN_PROBE_CORE_HISTOGRAM_H
#define __PERF_HIDDEN_PROBE_CORE_HISTOGRAM_H

#include "counts.h"
#include "distribution.h"

struct hprobe_latency {
	u64 calls; /* that were timed */
	u64 total;
	u64 min;
	u64 p50;
	u64 p99;
	u64 max;
	u64 unreturned;
	u64 untimed;
};

/* The result refers to the HPROBE_NR_BUCKETS entries at @buckets. */
struct hprobe_distribution hprobe_histogram__get_distribution(
	const struct hprobe_histogram *histogram, struct hprobe_bucket *buckets);
void hprobe_histogram__add(struct hprobe_histogram *histogram,
			   const struct hprobe_histogram *other);
/* Remove the calls of the earlier snapshot @before. The extremes and the open calls remain. */
void hprobe_histogram__sub(struct hprobe_histogram *histogram,
			   const struct hprobe_histogram *before);
void hprobe_histogram__summarize(const struct hprobe_histogram *histogram,
				 struct hprobe_latency *latency);

#endif /* __PERF_HIDDEN_PROBE_CORE_HISTOGRAM_H */
