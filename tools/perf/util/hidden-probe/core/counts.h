/* SPDX-License-Identifier: GPL-2.0 */
/* The result of a probe event, which every back end produces and every report prints. */
#ifndef __PERF_HIDDEN_PROBE_CORE_COUNTS_H
#define __PERF_HIDDEN_PROBE_CORE_COUNTS_H

#include <stdbool.h>
#include <linux/types.h>
#include "util/bpf_skel/hidden_probe/abi.h"

/* A count that the kernel cannot supply. A sum or difference that involves it is unknown too. */
#define HPROBE_UNKNOWN (~(u64)0)

enum hprobe_cause {
	HPROBE_RECURSION,
	HPROBE_RETURN_SLOTS,
	HPROBE_TABLE_FULL,
	HPROBE_NR_CAUSES,
};

struct hprobe_misses {
	u64 by[HPROBE_NR_CAUSES];
	/* If above zero, the sum of the unknown causes. Some kernel counters add two causes. */
	u64 unsplit;
	/* The misses of multi links that this event shares with others. Its part is unknown. */
	u64 shared;
};

struct hprobe_counts {
	u64 hits;
	struct hprobe_misses missed;
	bool missed_is_upper_bound; /* @missed may include hits outside the target or the filter */
	u64 outside;		    /* hits of tasks outside the target */
	u64 lost;		    /* hits whose sample did not fit the ring buffer */
	u64 unread;		    /* hits that the filter rejected for an unreadable value */
	u64 enabled_ns;
	u64 nr_sites;
};

/* The shortest and the longest call, as struct hprobe_histogram encodes them. */
struct hprobe_extremes {
	__u64 not_min;
	__u64 max;
};

static inline u64 hprobe_count__add(u64 a, u64 b)
{
	return a == HPROBE_UNKNOWN || b == HPROBE_UNKNOWN ? HPROBE_UNKNOWN : a + b;
}

/* It saturates, since a count that is scaled or comes from two counters can decrease slightly. */
static inline u64 hprobe_count__sub(u64 a, u64 b)
{
	return a == HPROBE_UNKNOWN || b == HPROBE_UNKNOWN ? HPROBE_UNKNOWN : a - (a < b ? a : b);
}

struct hprobe_misses hprobe_misses__make_unknown(void);
/* Interpret the value @missed of a kernel counter, which for a return probe adds two causes. */
struct hprobe_misses hprobe_misses__make_from_sum(u64 missed, bool is_return);
struct hprobe_misses hprobe_misses__add(const struct hprobe_misses *a,
					const struct hprobe_misses *b);
/* Returns what was added to @b to give @a. */
struct hprobe_misses hprobe_misses__sub(const struct hprobe_misses *a,
					const struct hprobe_misses *b);
u64 hprobe_misses__get_total(const struct hprobe_misses *misses);
/* Returns the sum of the known parts, which is an upper bound if @misses->shared is set. */
u64 hprobe_misses__get_known(const struct hprobe_misses *misses);

/* Returns the counts of another tool's probe whose counters cannot be read. */
struct hprobe_counts hprobe_counts__make_unknown(bool is_user, bool is_return);
/* Add the counts of another event of the same run to @counts. */
void hprobe_counts__add(struct hprobe_counts *counts, const struct hprobe_counts *other);
/* Returns the increase from @before to @now. */
struct hprobe_counts hprobe_counts__sub(const struct hprobe_counts *now,
					const struct hprobe_counts *before);

#endif /* __PERF_HIDDEN_PROBE_CORE_COUNTS_H */
