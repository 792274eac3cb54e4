// SPDX-License-Identifier: GPL-2.0
/* Arithmetic on the histograms of call durations. */
#include <linux/kernel.h>
#include "histogram.h"

void hprobe_histogram__add(struct hprobe_histogram *histogram, const struct hprobe_histogram *other)
{
	for (int i = 0; i < HPROBE_NR_BUCKETS; i++)
		histogram->buckets[i] += other->buckets[i];
	histogram->total += other->total;
	histogram->untimed += other->untimed;
	histogram->unstarted += other->unstarted;
	histogram->opened += other->opened;
	histogram->closed += other->closed;
	histogram->not_min = max(histogram->not_min, other->not_min);
	histogram->max = max(histogram->max, other->max);
}

void hprobe_histogram__sub(struct hprobe_histogram *histogram,
			   const struct hprobe_histogram *before)
{
	for (int i = 0; i < HPROBE_NR_BUCKETS; i++)
		histogram->buckets[i] -= before->buckets[i];
	histogram->total -= before->total;
	histogram->untimed -= before->untimed;
	histogram->unstarted -= before->unstarted;
}

struct hprobe_distribution hprobe_histogram__get_distribution(
	const struct hprobe_histogram *histogram, struct hprobe_bucket *buckets)
{
	struct hprobe_distribution distribution = {
		.total = histogram->total,
		.min = ~histogram->not_min,
		.max = histogram->max,
		.buckets.entries = buckets,
	};

	for (int i = 0; i < HPROBE_NR_BUCKETS; i++) {
		if (histogram->buckets[i])
			buckets[distribution.buckets.nr++] =
				(struct hprobe_bucket){ i, histogram->buckets[i] };
		distribution.count += histogram->buckets[i];
	}
	return distribution;
}

void hprobe_histogram__summarize(const struct hprobe_histogram *histogram,
				 struct hprobe_latency *latency)
{
	struct hprobe_bucket buckets[HPROBE_NR_BUCKETS];
	auto distribution = hprobe_histogram__get_distribution(histogram, buckets);
	u64 *results[HPROBE_NR_STATISTICS] = { &latency->calls, &latency->total, &latency->min,
					       &latency->p50,	&latency->p99,	 &latency->max };
	__int128_t value;

	*latency = (struct hprobe_latency){
		.unreturned = histogram->opened - histogram->closed,
		.untimed = histogram->untimed,
	};
	for (int i = 0; distribution.count && i < HPROBE_NR_STATISTICS; i++)
		*results[i] = hprobe_distribution__get(&distribution, i, &value) ? value : 0;
}
