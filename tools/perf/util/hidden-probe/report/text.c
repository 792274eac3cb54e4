// SPDX-License-Identifier: GPL-2.0
/* Formats counts and histograms for people to read. */
#include <stdlib.h>
#include <linux/bitops.h>
#include <linux/kernel.h>
#include "report.h"

/* The classes of values are zero, and each power of two with either sign. */
constexpr int MAX_CLASS = 64;
constexpr int BAR_WIDTH = 40;

static const struct {
	const char *name;
	const char *advice;
} causes[HPROBE_NR_CAUSES] = {
	[HPROBE_RECURSION] = {
		"recursion",
		"the kernel skipped a probe inside another. Probe fewer functions, or use another attach=.",
	},
	[HPROBE_RETURN_SLOTS] = {
		"return-slots",
		"more calls were in progress than a kretprobe has slots. attach=fentry needs none.",
	},
	[HPROBE_TABLE_FULL] = {
		"table-full",
		"a table had no room. Raise probe.max-tasks or probe.max-calls with perf config.",
	},
};

const char *hprobe_cause__get_name(enum hprobe_cause cause)
{
	return causes[cause].name;
}

const char *hprobe_cause__get_advice(enum hprobe_cause cause)
{
	return causes[cause].advice;
}

void hprobe_count__print(FILE *out, u64 count, const char *unknown)
{
	if (count == HPROBE_UNKNOWN)
		fputs(unknown, out);
	else
		fprintf(out, "%" PRIu64, count);
}

void hprobe_counts__print_misses_text(FILE *out, const struct hprobe_counts *counts)
{
	const struct hprobe_misses *misses = &counts->missed;
	bool partly_unknown = hprobe_misses__get_total(misses) == HPROBE_UNKNOWN;
	u64 known = hprobe_misses__get_known(misses);
	const char *before = " (";

	if (!known) {
		fputs(partly_unknown ? "missed: unknown" : "0 missed", out);
		return;
	}
	if (misses->shared) {
		fprintf(out, "missed: unknown, up to %'" PRIu64 " (multi link)", known);
		return;
	}
	fprintf(out, "%s%'" PRIu64 " missed", counts->missed_is_upper_bound ? "up to " : "", known);
	for (int i = 0; i < HPROBE_NR_CAUSES; i++) {
		if (!misses->by[i])
			continue;
		fprintf(out, "%s%s", before, causes[i].name);
		if (misses->by[i] != known) {
			fputs(": ", out);
			hprobe_count__print(out, misses->by[i], "unknown");
		}
		before = ", ";
	}
	fputc(')', out);
}

struct hprobe_duration hprobe_format_duration(u64 ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	struct hprobe_duration duration;
	double value = ns;
	size_t unit = 0;

	for (; value >= 999.5 && unit < ARRAY_SIZE(units) - 1; unit++)
		value /= 1000;
	scnprintf(duration.text, sizeof(duration.text), "%.*f %s",
		  unit ? (value < 99.95) + (value < 9.995) : 0, value, units[unit]);
	return duration;
}

void hprobe_histogram__print_header(FILE *out)
{
	fprintf(out, "%18s %9s %9s %9s %9s %9s %12s\n", "calls", "total", "min", "p50", "p99",
		"max", "probes' own");
}

void hprobe_histogram__print_row(FILE *out, const struct hprobe_histogram *histogram, u64 overhead,
				 const char *name, const char *end_event)
{
	struct hprobe_latency latency;
	const u64 *times[] = { &latency.total, &latency.min, &latency.p50, &latency.p99,
			       &latency.max };

	hprobe_histogram__summarize(histogram, &latency);
	fprintf(out, "%'18" PRIu64, latency.calls);
	for (size_t i = 0; i < ARRAY_SIZE(times); i++)
		fprintf(out, " %9s", latency.calls ? hprobe_format_duration(*times[i]).text : "-");
	fprintf(out, " %12s  %s",
		overhead == HPROBE_UNKNOWN ? "unknown" : hprobe_format_duration(overhead).text,
		name);
	if (end_event)
		fprintf(out, " to %s", end_event);
	if (latency.unreturned)
		fprintf(out, "  (%'" PRIu64 " %s)", latency.unreturned,
			end_event ? "without an end" : "never returned");
	if (histogram->unstarted)
		fprintf(out, "  (%'llu without a start)", histogram->unstarted);
	if (latency.untimed)
		fprintf(out, "  (%'" PRIu64 " not timed)", latency.untimed);
	fputc('\n', out);
}

struct hprobe_number hprobe_format_int(__int128_t value, bool grouped)
{
	constexpr u64 SPLIT = 1'000'000'000'000'000'000;
	__uint128_t magnitude = value < 0 ? -value : value;
	const char *sign = value < 0 ? "-" : "";
	struct hprobe_number number;

	if (magnitude > UINT64_MAX)
		scnprintf(number.text, sizeof(number.text), "%s%" PRIu64 "%018" PRIu64, sign,
			  (u64)(magnitude / SPLIT), (u64)(magnitude % SPLIT));
	else
		scnprintf(number.text, sizeof(number.text), grouped ? "%s%'" PRIu64 : "%s%" PRIu64,
			  sign, (u64)magnitude);
	return number;
}

static int get_class(const struct hprobe_bucket *bucket)
{
	int bit_count = fls64(hprobe_bucket__get_low(abs(bucket->index)));

	return bucket->index < 0 ? -bit_count : bit_count;
}

static void print_class_bounds(FILE *out, int class, bool is_duration)
{
	__int128_t high = ((__int128_t)1 << abs(class)) - 1, low = (high + 1) / 2;

	if (is_duration)
		fprintf(out, "%9s - %-9s", hprobe_format_duration(low).text,
			hprobe_format_duration(high + 1).text);
	else
		fprintf(out, "%13s .. %-13s", hprobe_format_int(class < 0 ? -high : low, true).text,
			hprobe_format_int(class < 0 ? -low : high, true).text);
}

void hprobe_distribution__print_bars(FILE *out, const struct hprobe_distribution *distribution,
				     bool is_duration)
{
	u64 storage[2 * MAX_CLASS + 1] = {}, *counts = storage + MAX_CLASS, highest = 0;
	int first = MAX_CLASS + 1, last = 0;

	hprobe_array__for_each(&distribution->buckets, bucket) {
		last = get_class(bucket);
		first = min(first, last);
		counts[last] += bucket->count;
		highest = max(highest, counts[last]);
	}
	for (int class = first; class <= last; class++) {
		fprintf(out, "%'18" PRIu64 " ", counts[class]);
		print_class_bounds(out, class, is_duration);
		fprintf(out, " |%-*.*s|\n", BAR_WIDTH,
			(int)DIV_ROUND_UP(counts[class] * BAR_WIDTH, highest),
			"########################################");
	}
	if (distribution->unbucketed)
		fprintf(out, "%'18" PRIu64 " (the table of buckets was full)\n",
			distribution->unbucketed);
}

void hprobe_histogram__print_bars(FILE *out, const struct hprobe_histogram *histogram)
{
	struct hprobe_bucket buckets[HPROBE_NR_BUCKETS];
	auto distribution = hprobe_histogram__get_distribution(histogram, buckets);

	hprobe_distribution__print_bars(out, &distribution, true);
}
