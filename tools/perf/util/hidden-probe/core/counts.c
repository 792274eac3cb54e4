// SPDX-License-Identifier: GPL-2.0
/* Arithmetic on counts of which some parts may be unknown. */
#include "counts.h"

struct hprobe_misses hprobe_misses__make_unknown(void)
{
	return (struct hprobe_misses){ .by = { [0 ... HPROBE_NR_CAUSES - 1] = HPROBE_UNKNOWN } };
}

struct hprobe_misses hprobe_misses__make_from_sum(u64 missed, bool is_return)
{
	if (!is_return || !missed)
		return (struct hprobe_misses){ .by[HPROBE_RECURSION] = missed };
	return (struct hprobe_misses){
		.by[HPROBE_RECURSION] = HPROBE_UNKNOWN,
		.by[HPROBE_RETURN_SLOTS] = HPROBE_UNKNOWN,
		.unsplit = missed == HPROBE_UNKNOWN ? 0 : missed,
	};
}

/* Whether a cause is unknown, and no other counter has seen its misses. */
static bool is_uncounted(const struct hprobe_misses *misses)
{
	return !misses->shared && hprobe_misses__get_total(misses) == HPROBE_UNKNOWN;
}

/* Returns the misses of @part whose causes are unknown in @whole. */
static u64 get_unsplit_part(const struct hprobe_misses *part, const struct hprobe_misses *whole)
{
	u64 sum = part->unsplit;

	for (int i = 0; i < HPROBE_NR_CAUSES; i++) {
		if (whole->by[i] == HPROBE_UNKNOWN && part->by[i] != HPROBE_UNKNOWN)
			sum += part->by[i];
	}
	return sum;
}

struct hprobe_misses hprobe_misses__add(const struct hprobe_misses *a,
					const struct hprobe_misses *b)
{
	struct hprobe_misses sum = {};

	for (int i = 0; i < HPROBE_NR_CAUSES; i++)
		sum.by[i] = hprobe_count__add(a->by[i], b->by[i]);
	if (is_uncounted(a) || is_uncounted(b))
		return sum;
	sum.unsplit = get_unsplit_part(a, &sum) + get_unsplit_part(b, &sum);
	sum.shared = a->shared + b->shared;
	return sum;
}

struct hprobe_misses hprobe_misses__sub(const struct hprobe_misses *a,
					const struct hprobe_misses *b)
{
	struct hprobe_misses increase = {};

	for (int i = 0; i < HPROBE_NR_CAUSES; i++)
		increase.by[i] = hprobe_count__sub(a->by[i], b->by[i]);
	if (is_uncounted(a) || is_uncounted(b))
		return increase;
	increase.unsplit = hprobe_count__sub(a->unsplit, get_unsplit_part(b, a));
	increase.shared = a->shared - b->shared;

	/* A sum of zero is zero for each part. */
	for (int i = 0; i < HPROBE_NR_CAUSES && !increase.unsplit && !increase.shared; i++) {
		if (increase.by[i] == HPROBE_UNKNOWN)
			increase.by[i] = 0;
	}
	return increase;
}

u64 hprobe_misses__get_total(const struct hprobe_misses *misses)
{
	u64 total = 0;

	if (misses->shared)
		return HPROBE_UNKNOWN;
	if (misses->unsplit)
		return hprobe_misses__get_known(misses);
	for (int i = 0; i < HPROBE_NR_CAUSES; i++)
		total = hprobe_count__add(total, misses->by[i]);
	return total;
}

u64 hprobe_misses__get_known(const struct hprobe_misses *misses)
{
	u64 total = misses->unsplit + misses->shared;

	for (int i = 0; i < HPROBE_NR_CAUSES; i++) {
		if (misses->by[i] != HPROBE_UNKNOWN)
			total += misses->by[i];
	}
	return total;
}

/* The kernel never skips a uprobe. It drops returns past 64 nested ones, and counts none. */
struct hprobe_counts hprobe_counts__make_unknown(bool is_user, bool is_return)
{
	return (struct hprobe_counts){
		.hits = HPROBE_UNKNOWN,
		.missed.by[HPROBE_RECURSION] = is_user ? 0 : HPROBE_UNKNOWN,
		.missed.by[HPROBE_RETURN_SLOTS] = is_return ? HPROBE_UNKNOWN : 0,
	};
}

void hprobe_counts__add(struct hprobe_counts *counts, const struct hprobe_counts *other)
{
	/* The members of a glob share one link, whose misses count once. */
	u64 shared = counts->missed.shared > other->missed.shared ? counts->missed.shared :
								    other->missed.shared;

	counts->hits = hprobe_count__add(counts->hits, other->hits);
	counts->missed = hprobe_misses__add(&counts->missed, &other->missed);
	counts->missed.shared = counts->missed.shared ? shared : 0;
	counts->missed_is_upper_bound |= other->missed_is_upper_bound;
	counts->outside += other->outside;
	counts->lost += other->lost;
	counts->unread += other->unread;
	counts->nr_sites += other->nr_sites;
}

struct hprobe_counts hprobe_counts__sub(const struct hprobe_counts *now,
					const struct hprobe_counts *before)
{
	struct hprobe_counts increase = *now;

	increase.hits = hprobe_count__sub(now->hits, before->hits);
	increase.missed = hprobe_misses__sub(&now->missed, &before->missed);
	increase.missed_is_upper_bound &= hprobe_misses__get_total(&increase.missed) != 0;
	increase.outside -= before->outside;
	increase.lost -= before->lost;
	increase.unread -= before->unread;
	increase.enabled_ns -= before->enabled_ns;
	return increase;
}
