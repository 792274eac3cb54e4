/* SPDX-License-Identifier: GPL-2.0 */
/* The count, the total and the histogram of a set of integers. */
#ifndef __PERF_HIDDEN_PROBE_CORE_DISTRIBUTION_H
#define __PERF_HIDDEN_PROBE_CORE_DISTRIBUTION_H

#include <stdbool.h>
#include <linux/types.h>
#include "util/bpf_skel/hidden_probe/abi.h"
#include "array.h"

constexpr int HPROBE_BUCKETS_PER_OCTAVE = 1 << HPROBE_BUCKET_BITS;

enum hprobe_statistic {
	HPROBE_STAT_COUNT,
	HPROBE_STAT_TOTAL,
	HPROBE_STAT_MIN,
	HPROBE_STAT_P50,
	HPROBE_STAT_P99,
	HPROBE_STAT_MAX,
	HPROBE_NR_STATISTICS,
};

extern const char *const hprobe_statistic_names[HPROBE_NR_STATISTICS];

struct hprobe_bucket {
	int index; /* that of a negative value is the negated index of its magnitude */
	u64 count;
};

struct hprobe_distribution {
	__int128_t total;
	__int128_t min; /* above @max if the extremes are not known */
	__int128_t max;
	u64 count;
	u64 unbucketed; /* values that are missing from @buckets */
	struct {
		HPROBE_ARRAY_OF(struct hprobe_bucket);
	} buckets; /* sorted by index */
};

/* These return the inclusive bounds of the bucket @index. */
__int128_t hprobe_bucket__get_low(int index);
__int128_t hprobe_bucket__get_high(int index);

[[nodiscard]] int hprobe_distribution__add(struct hprobe_distribution *distribution,
					   const struct hprobe_distribution *other);
/* Remove the values of the earlier snapshot @before. The extremes are unchanged. */
void hprobe_distribution__sub(struct hprobe_distribution *distribution,
			      const struct hprobe_distribution *before);
/* Set *@value, or return false if @statistic is undefined or unknown. */
bool hprobe_distribution__get(const struct hprobe_distribution *distribution,
			      enum hprobe_statistic statistic, __int128_t *value);

#endif /* __PERF_HIDDEN_PROBE_CORE_DISTRIBUTION_H */
