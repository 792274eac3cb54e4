/* SPDX-License-Identifier: GPL-2.0 */
/* The keys by which a run groups its hits, and the values that it measures for each group. */
#ifndef __PERF_HIDDEN_PROBE_CORE_AGGREGATION_H
#define __PERF_HIDDEN_PROBE_CORE_AGGREGATION_H

#include "distribution.h"
#include "util/bpf_skel/hidden_probe/group_abi.h"

struct hprobe_measure {
	const char *name; /* of a field, or NULL for the duration of a call */
	bool has_sum;
	bool has_histogram;
};

enum hprobe_sort_kind {
	HPROBE_SORT_BY_HITS,
	HPROBE_SORT_BY_KEY,
	HPROBE_SORT_BY_MEASURE,
};

struct hprobe_sort_order {
	enum hprobe_sort_kind kind;
	u32 index; /* of the key or the measure */
	enum hprobe_statistic statistic;
};

struct hprobe_aggregation {
	const char *keys[HPROBE_MAX_KEYS];
	u32 nr_keys;
	struct hprobe_measure measures[HPROBE_MAX_MEASURES]; /* a duration comes last */
	u32 nr_measures;
	struct hprobe_sort_order order;
	u64 top; /* how many groups of each event have a row, or 0 for all */
};

#endif /* __PERF_HIDDEN_PROBE_CORE_AGGREGATION_H */
