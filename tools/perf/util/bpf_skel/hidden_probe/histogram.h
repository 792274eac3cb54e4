/* SPDX-License-Identifier: GPL-2.0 */
/* The latency histogram of each event. */
#ifndef __HIDDEN_PROBE_HISTOGRAM_H
#define __HIDDEN_PROBE_HISTOGRAM_H

#include "hit.h"

/* A retry means that another CPU raised the value, so few are ever needed. */
constexpr int MAX_RETRIES = 8;

SHARED_ARRAY(histograms, struct hprobe_histogram);

const volatile bool use_latency;

static __always_inline struct hprobe_histogram *get_histogram(const struct hit *hit)
{
	u32 event = hit->site->event;

	return use_latency && !is_auxiliary(hit) ? bpf_map_lookup_elem(&histograms, &event) : NULL;
}

/*
 * Return the bucket of @ns. This has no branches, each of which would double the verifier's
 * work.
 */
static __always_inline u64 get_bucket(u64 ns)
{
	u64 rest = ns >> HPROBE_BUCKET_BITS, shift = 0;

	for (int step = 32; step; step /= 2) {
		u64 any = -(rest >> step) >> 63;

		asm volatile("" : "+r"(any));
		shift += any * step;
		rest >>= any * step;
	}
	return (shift << HPROBE_BUCKET_BITS) + (ns >> shift);
}

static __always_inline void update_maximum(u64 *maximum, u64 value)
{
	u64 current = *(volatile u64 *)maximum;

	for (int i = 0; i < MAX_RETRIES && value > current; i++)
		current = __sync_val_compare_and_swap(maximum, current, value);
}

static __always_inline void add_to_histogram(struct hprobe_histogram *histogram, u64 ns)
{
	u64 bucket = get_bucket(ns);

	update_maximum(&histogram->max, ns);
	update_maximum(&histogram->not_min, ~ns);
	atomic_add(histogram->total, ns);
	if (bucket >= HPROBE_NR_BUCKETS)
		bucket = HPROBE_NR_BUCKETS - 1;
	atomic_add(histogram->buckets[bucket], 1);
}

#endif /* __HIDDEN_PROBE_HISTOGRAM_H */
