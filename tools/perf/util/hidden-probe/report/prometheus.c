// SPDX-License-Identifier: GPL-2.0
/* Formats counts, groups and histograms as Prometheus metrics. */
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>
#include "util/hidden-probe/core/text.h"
#include "prometheus.h"

#define KEY_PREFIX "key_"
constexpr int MAX_EXPONENT = 64;

enum family_id {
	HITS,
	MISSED,
	LINK_MISSED,
	UPPER_BOUND,
	EXACT,
	OUTSIDE_TARGET,
	FILTER_UNREAD,
	UNTIMED,
	UNRETURNED,
	UNSTARTED,
	GROUP_HITS,
	FIELD_SUM,
	FIELD_HISTOGRAM,
	LATENCY,
	NR_FAMILIES,
};

static const struct {
	const char *name;
	const char *type;
	const char *help;
} families[NR_FAMILIES] = {
	[HITS] = { "hits_total", "counter", "Hits of the probe." },
	[MISSED] = { "missed_total", "counter", "Hits that were not counted, by cause." },
	[LINK_MISSED] = { "link_missed_total", "counter", "Misses of the whole multi link." },
	[UPPER_BOUND] = { "missed_is_upper_bound", "gauge", "1 if the misses are an upper bound." },
	[EXACT] = { "exact", "gauge", "0 if the hits may differ from the calls." },
	[OUTSIDE_TARGET] = { "outside_target_total", "counter", "Hits outside the target." },
	[FILTER_UNREAD] = { "filter_unread_total", "counter", "Hits that a filter cannot read." },
	[UNTIMED] = { "untimed_calls_total", "counter", "Calls that could not be timed." },
	[UNRETURNED] = { "unreturned_calls", "gauge", "Calls that have not returned." },
	[UNSTARTED] = { "unstarted_ends_total", "counter", "End events without a start." },
	[GROUP_HITS] = { "group_hits_total", "counter", "Hits by the keys of --group-by." },
	[FIELD_SUM] = { "field", "summary", "The fields of --sum." },
	[FIELD_HISTOGRAM] = { "field_values", "histogram", "The fields of --hist." },
	[LATENCY] = { "latency_seconds", "histogram", "The duration of calls." },
};

struct printer {
	FILE *out;
	enum family_id family;
	bool has_heading;
	int error;
	/* The range of the family's values. Series can be added only if their buckets match. */
	__int128_t low;
	__int128_t high;
	bool is_range_pass; /* only @low and @high are computed */
};

static void print_label(FILE *out, const char *prefix, const char *name, const char *value)
{
	fprintf(out, "%s%s=", prefix, name);
	/* The two formats have the same escapes for printable text. */
	hprobe_text__print_json(out, value);
}

int hprobe_metrics__add(struct hprobe_metrics *metrics, const struct hprobe_metric_source *source,
			const struct hprobe_label *labels, size_t nr_labels)
{
	struct hprobe_metric_source copy = *source;
	size_t size;
	FILE *out = open_memstream(&copy.labels, &size);

	if (!out)
		return -ENOMEM;
	for (size_t i = 0; i < nr_labels; i++) {
		if (labels[i].value)
			print_label(out, i ? "," : "", labels[i].name, labels[i].value);
	}
	if (!fclose(out) && !hprobe_array__add(metrics, copy))
		return 0;
	free(copy.labels);
	return -ENOMEM;
}

void hprobe_metrics__exit(struct hprobe_metrics *metrics)
{
	hprobe_array__for_each(metrics, source)
		free(source->labels);
	free(metrics->entries);
}

static int compare_sources(const void *left, const void *right)
{
	const struct hprobe_metric_source *a = *(struct hprobe_metric_source *const *)left;
	const struct hprobe_metric_source *b = *(struct hprobe_metric_source *const *)right;

	return strcmp(a->labels, b->labels) ?: (a > b) - (a < b);
}

static int label_duplicates(struct hprobe_metrics *metrics)
{
	struct hprobe_metric_source **sorted = calloc(metrics->nr + 1, sizeof(*sorted));
	int ret = 0;

	if (!sorted)
		return -ENOMEM;
	for (size_t i = 0; i < metrics->nr; i++)
		sorted[i] = &metrics->entries[i];
	qsort(sorted, metrics->nr, sizeof(*sorted), compare_sources);
	for (size_t i = 1, first = 0; !ret && i < metrics->nr; i++) {
		char *labels;

		if (strcmp(sorted[i]->labels, sorted[first]->labels)) {
			first = i;
		} else if (asprintf(&labels, "%s,duplicate=\"%zu\"", sorted[i]->labels, i - first) <
			   0) {
			ret = -ENOMEM;
		} else {
			free(sorted[i]->labels);
			sorted[i]->labels = labels;
		}
	}
	free(sorted);
	return ret;
}

/* Print the name with @suffix, and @labels without the closing brace. */
static void start_sample(struct printer *printer, const char *suffix, const char *labels)
{
	const char *name = families[printer->family].name;

	if (!printer->has_heading)
		fprintf(printer->out, "# HELP perf_probe_%s %s\n# TYPE perf_probe_%s %s\n", name,
			families[printer->family].help, name, families[printer->family].type);
	printer->has_heading = true;
	fprintf(printer->out, "perf_probe_%s%s{%s", name, suffix, labels);
}

/* An unknown count has no sample. @cause is NULL except for a count of misses. */
static void print_count(struct printer *printer, const char *labels, const char *cause, u64 count)
{
	if (count == HPROBE_UNKNOWN)
		return;
	start_sample(printer, "", labels);
	if (cause)
		print_label(printer->out, ",", "cause", cause);
	fprintf(printer->out, "} %" PRIu64 "\n", count);
}

static struct hprobe_number format_value(const struct printer *printer, __int128_t value)
{
	struct hprobe_number number;

	if (printer->family != LATENCY)
		return hprobe_format_int(value, false);
	scnprintf(number.text, sizeof(number.text), "%" PRIu64 ".%09" PRIu64,
		  (u64)(value / NSEC_PER_SEC), (u64)(value % NSEC_PER_SEC));
	return number;
}

/* The inclusive upper bounds are ..., -4, -2, -1, 0, 1, 3, 7, ... */
static __int128_t get_upper_bound(int exponent)
{
	return exponent < 0 ? -((__int128_t)1 << (-exponent - 1)) : ((__int128_t)1 << exponent) - 1;
}

static void print_buckets(struct printer *printer, const char *labels,
			  const struct hprobe_distribution *distribution)
{
	const struct hprobe_bucket *buckets = distribution->buckets.entries;
	size_t next = 0;
	u64 count = 0;

	for (int exponent = -MAX_EXPONENT; exponent <= MAX_EXPONENT; exponent++) {
		__int128_t bound = get_upper_bound(exponent);

		if (bound < printer->low)
			continue;
		while (next < distribution->buckets.nr &&
		       hprobe_bucket__get_high(buckets[next].index) <= bound)
			count += buckets[next++].count;
		start_sample(printer, "_bucket", labels);
		/* A hit during the reading can be in a bucket and not yet in the count. */
		fprintf(printer->out, ",le=\"%s\"} %" PRIu64 "\n",
			format_value(printer, bound).text, min(count, distribution->count));
		if (bound >= printer->high)
			break;
	}
	start_sample(printer, "_bucket", labels);
	fprintf(printer->out, ",le=\"+Inf\"} %" PRIu64 "\n", distribution->count);
}

static void print_distribution(struct printer *printer, const char *labels,
			       const struct hprobe_distribution *distribution)
{
	if (printer->is_range_pass) {
		hprobe_array__for_each(&distribution->buckets, bucket) {
			printer->low = min(printer->low, hprobe_bucket__get_low(bucket->index));
			printer->high = max(printer->high, hprobe_bucket__get_high(bucket->index));
		}
		return;
	}
	if (printer->family != FIELD_SUM)
		print_buckets(printer, labels, distribution);
	start_sample(printer, "_sum", labels);
	fprintf(printer->out, "} %s\n", format_value(printer, distribution->total).text);
	start_sample(printer, "_count", labels);
	fprintf(printer->out, "} %" PRIu64 "\n", distribution->count);
}

/* Whether the label of the key @name could collide with one of ours or of Prometheus. */
static bool is_reserved_label(const char *name)
{
	static const char *const names[] = { "event",	  "glob",  "target_cgroup",
					     "duplicate", "field", "quantile",
					     "le",	  "job",   "instance" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!strcmp(name, names[i]))
			return true;
	}
	return strstarts(name, "__") || strstarts(name, KEY_PREFIX);
}

/* Returns @labels, the keys of @group and any @field, or NULL. The caller frees the result. */
static char *format_group_labels(const char *labels, const struct hprobe_group *group,
				 const char *field)
{
	const struct hprobe_aggregation *aggregation = hprobe_group__get_aggregation(group);
	bool failed = false;
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	fputs(labels, out);
	for (u32 i = 0; i < aggregation->nr_keys; i++) {
		const char *name = aggregation->keys[i];
		char *value = hprobe_group__format_unquoted_key(group, i);

		failed |= !value;
		print_label(out, is_reserved_label(name) ? "," KEY_PREFIX : ",", name, value ?: "");
		free(value);
	}
	if (field)
		print_label(out, ",", "field", field);
	if (!fclose(out) && !failed)
		return text;
	free(text);
	return NULL;
}

/* Print the hits of @group if @measure is NULL, and otherwise @distribution. */
static void print_group_series(struct printer *printer, const char *source_labels,
			       const struct hprobe_group *group,
			       const struct hprobe_measure *measure,
			       const struct hprobe_distribution *distribution)
{
	char *labels = format_group_labels(source_labels, group, measure ? measure->name : NULL);

	if (!labels)
		printer->error = -ENOMEM;
	else if (measure)
		print_distribution(printer, labels, distribution);
	else
		print_count(printer, labels, NULL, group->hits);
	free(labels);
}

static bool is_in_family(const struct hprobe_aggregation *aggregation,
			 const struct hprobe_measure *measure, enum family_id family)
{
	if (!measure->name)
		return family == LATENCY && aggregation->nr_keys;
	return (family == FIELD_SUM && measure->has_sum) ||
	       (family == FIELD_HISTOGRAM && measure->has_histogram);
}

static void print_group(struct printer *printer, const char *labels,
			const struct hprobe_group *group)
{
	const struct hprobe_aggregation *aggregation = hprobe_group__get_aggregation(group);

	if (printer->family == GROUP_HITS && aggregation->nr_keys)
		print_group_series(printer, labels, group, NULL, NULL);
	for (u32 i = 0; i < aggregation->nr_measures; i++) {
		if (is_in_family(aggregation, &aggregation->measures[i], printer->family))
			print_group_series(printer, labels, group, &aggregation->measures[i],
					   &group->measures[i]);
	}
}

/* Returns the value of @source in @family, or HPROBE_UNKNOWN if it has no such single value. */
static u64 get_count(const struct hprobe_metric_source *source, enum family_id family)
{
	const struct hprobe_histogram *histogram = source->histogram;
	const struct hprobe_counts *counts = &source->counts;
	const u64 values[NR_FAMILIES] = {
		[HITS] = counts->hits,
		[MISSED] = counts->missed.unsplit ?: HPROBE_UNKNOWN,
		[LINK_MISSED] = counts->missed.shared ?: HPROBE_UNKNOWN,
		[UPPER_BOUND] = counts->missed_is_upper_bound,
		[EXACT] = !source->inexact,
		[OUTSIDE_TARGET] = counts->outside ?: HPROBE_UNKNOWN,
		[FILTER_UNREAD] = counts->unread ?: HPROBE_UNKNOWN,
		[UNTIMED] = histogram ? histogram->untimed : HPROBE_UNKNOWN,
		[UNRETURNED] = histogram ? histogram->opened - histogram->closed : HPROBE_UNKNOWN,
		[UNSTARTED] = (histogram ? histogram->unstarted : 0) ?: HPROBE_UNKNOWN,
	};

	return family < GROUP_HITS ? values[family] : HPROBE_UNKNOWN;
}

static void print_source(struct printer *printer, const struct hprobe_metric_source *source)
{
	enum family_id family = printer->family;

	for (int cause = 0; family == MISSED && cause < HPROBE_NR_CAUSES; cause++)
		print_count(printer, source->labels, hprobe_cause__get_name(cause),
			    source->counts.missed.by[cause]);
	print_count(printer, source->labels, family == MISSED ? "unknown" : NULL,
		    get_count(source, family));
	for (size_t i = 0; family >= GROUP_HITS && i < source->nr_groups; i++)
		print_group(printer, source->labels, source->groups[i]);
	if (family == LATENCY && source->histogram && !source->has_keys) {
		struct hprobe_bucket buckets[HPROBE_NR_BUCKETS];
		auto distribution = hprobe_histogram__get_distribution(source->histogram, buckets);

		print_distribution(printer, source->labels, &distribution);
	}
}

int hprobe_metrics__print(struct hprobe_metrics *metrics, FILE *out)
{
	int ret = label_duplicates(metrics);

	for (int family = 0; !ret && family < NR_FAMILIES; family++) {
		struct printer printer = {
			.out = out,
			.family = family,
			.low = get_upper_bound(MAX_EXPONENT) + 1,
			.high = get_upper_bound(-MAX_EXPONENT),
			.is_range_pass = family == FIELD_HISTOGRAM || family == LATENCY,
		};

		for (size_t i = 0; printer.is_range_pass && i < metrics->nr; i++)
			print_source(&printer, &metrics->entries[i]);
		printer.is_range_pass = false;
		hprobe_array__for_each(metrics, source)
			print_source(&printer, source);
		ret = printer.error;
	}
	return ret;
}
