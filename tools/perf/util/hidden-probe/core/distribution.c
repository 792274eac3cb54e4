// SPDX-License-Identifier: GPL-2.0
/* Arithmetic on sparse histograms. */
#include <errno.h>
#include <string.h>
#include <linux/kernel.h>
#include "counts.h"
#include "distribution.h"

const char *const hprobe_statistic_names[] = { "count", "total", "min", "p50", "p99", "max" };

__int128_t hprobe_bucket__get_low(int index)
{
	if (index < 0)
		return -hprobe_bucket__get_high(-index);
	if (index < HPROBE_BUCKETS_PER_OCTAVE)
		return index;
	return (__int128_t)(HPROBE_BUCKETS_PER_OCTAVE + index % HPROBE_BUCKETS_PER_OCTAVE)
	       << min(index / HPROBE_BUCKETS_PER_OCTAVE - 1, 64);
}

__int128_t hprobe_bucket__get_high(int index)
{
	return index < 0 ? -hprobe_bucket__get_low(-index) : hprobe_bucket__get_low(index + 1) - 1;
}

static size_t find_bucket(const struct hprobe_distribution *distribution, int index)
{
	return hprobe_array__partition(&distribution->buckets, bucket, bucket->index < index);
}

static bool has_extremes(const struct hprobe_distribution *distribution)
{
	return distribution->count && distribution->min <= distribution->max;
}

int hprobe_distribution__add(struct hprobe_distribution *distribution,
			     const struct hprobe_distribution *other)
{
	auto buckets = &distribution->buckets;

	hprobe_array__for_each(&other->buckets, added) {
		size_t i = find_bucket(distribution, added->index);

		if (i < buckets->nr && buckets->entries[i].index == added->index) {
			buckets->entries[i].count += added->count;
			continue;
		}
		if (hprobe_array__add(buckets, *added))
			return -ENOMEM;
		memmove(&buckets->entries[i + 1], &buckets->entries[i],
			(buckets->nr - 1 - i) * sizeof(*added));
		buckets->entries[i] = *added;
	}
	if (!has_extremes(distribution)) {
		distribution->min = other->min;
		distribution->max = other->max;
	} else if (has_extremes(other)) {
		distribution->min = min(distribution->min, other->min);
		distribution->max = max(distribution->max, other->max);
	}
	distribution->count += other->count;
	distribution->total += other->total;
	distribution->unbucketed += other->unbucketed;
	return 0;
}

void hprobe_distribution__sub(struct hprobe_distribution *distribution,
			      const struct hprobe_distribution *before)
{
	size_t nr_kept = 0;

	hprobe_array__for_each(&distribution->buckets, bucket) {
		size_t i = find_bucket(before, bucket->index);

		if (i < before->buckets.nr && before->buckets.entries[i].index == bucket->index)
			bucket->count =
				hprobe_count__sub(bucket->count, before->buckets.entries[i].count);
		if (bucket->count)
			distribution->buckets.entries[nr_kept++] = *bucket;
	}
	distribution->buckets.nr = nr_kept;
	distribution->count -= before->count;
	distribution->total -= before->total;
	distribution->unbucketed -= before->unbucketed;
}

/* An extreme that lies outside its bucket was recorded with another reading of the counters. */
static __int128_t clamp_extreme(const struct hprobe_distribution *distribution, __int128_t extreme,
				size_t position)
{
	int index;

	if (!distribution->buckets.nr || distribution->unbucketed)
		return extreme;
	index = distribution->buckets.entries[position].index;
	return min(max(extreme, hprobe_bucket__get_low(index)), hprobe_bucket__get_high(index));
}

static __int128_t get_min(const struct hprobe_distribution *distribution)
{
	return clamp_extreme(distribution, distribution->min, 0);
}

static __int128_t get_max(const struct hprobe_distribution *distribution)
{
	return clamp_extreme(distribution, distribution->max, distribution->buckets.nr - 1);
}

/* Returns the middle of the bucket that holds the percentile, within the extremes. */
static __int128_t get_percentile(const struct hprobe_distribution *distribution, int percent)
{
	const struct hprobe_bucket *bucket = distribution->buckets.entries;
	__int128_t middle;
	u64 rank = 0;

	hprobe_array__for_each(&distribution->buckets, each)
		rank += each->count;
	for (rank = DIV_ROUND_UP(rank * percent, 100); rank > bucket->count; bucket++)
		rank -= bucket->count;
	middle = (hprobe_bucket__get_low(bucket->index) + hprobe_bucket__get_high(bucket->index)) /
		 2;
	middle = max(middle, get_min(distribution));
	return min(middle, get_max(distribution));
}

bool hprobe_distribution__get(const struct hprobe_distribution *distribution,
			      enum hprobe_statistic statistic, __int128_t *value)
{
	bool is_percentile = statistic == HPROBE_STAT_P50 || statistic == HPROBE_STAT_P99;

	if (statistic == HPROBE_STAT_COUNT)
		*value = distribution->count;
	else if (statistic == HPROBE_STAT_TOTAL)
		*value = distribution->total;
	else if (!distribution->count ||
		 (is_percentile && (!distribution->buckets.nr || distribution->unbucketed)))
		return false;
	else if (is_percentile)
		*value = get_percentile(distribution, statistic == HPROBE_STAT_P50 ? 50 : 99);
	else
		*value = statistic == HPROBE_STAT_MIN ? get_min(distribution) :
							get_max(distribution);
	return true;
}
