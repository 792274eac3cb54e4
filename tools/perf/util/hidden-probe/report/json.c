// SPDX-License-Identifier: GPL-2.0
/* Formats counts and histograms as members of a line of "perf stat -j". */
#include <stdlib.h>
#include <string.h>
#include "util/bpf_skel/hidden_probe/ops.h"
#include "util/hidden-probe/core/text.h"
#include "report.h"

static void print_member(FILE *out, const char *key, u64 count)
{
	fprintf(out, ", \"%s\" : ", key);
	hprobe_count__print(out, count, "null");
}

void hprobe_counts__print_misses_json(FILE *out, const struct hprobe_counts *counts)
{
	const struct hprobe_misses *misses = &counts->missed;

	print_member(out, "missed", hprobe_misses__get_total(misses));
	fputs(", \"missed-by\" : {", out);
	for (int i = 0; i < HPROBE_NR_CAUSES; i++) {
		fprintf(out, "%s\"%s\" : ", i ? ", " : "", hprobe_cause__get_name(i));
		hprobe_count__print(out, misses->by[i], "null");
	}
	fputc('}', out);
	if (misses->shared)
		fprintf(out, ", \"missed-by-link\" : %" PRIu64, misses->shared);
	fprintf(out, ", \"missed-is-upper-bound\" : %s",
		counts->missed_is_upper_bound ? "true" : "false");
}

/* Print the opening brace and the members of @distribution. Its count has the key @count_key. */
static void print_distribution(FILE *out, const struct hprobe_distribution *distribution,
			       const char *count_key)
{
	__int128_t value;

	fprintf(out, "{\"%s\" : %" PRIu64, count_key, distribution->count);
	for (int i = HPROBE_STAT_TOTAL; i < HPROBE_NR_STATISTICS; i++)
		fprintf(out, ", \"%s\" : %s", hprobe_statistic_names[i],
			hprobe_distribution__get(distribution, i, &value) ?
				hprobe_format_int(value, false).text :
				"null");
	if (distribution->unbucketed)
		print_member(out, "unbucketed", distribution->unbucketed);
}

/* Print the last member of @distribution, and the closing brace. */
static void print_buckets(FILE *out, const struct hprobe_distribution *distribution)
{
	fputs(", \"buckets\" : [", out);
	hprobe_array__for_each(&distribution->buckets, bucket)
		fprintf(out, "%s[%s, %s, %" PRIu64 "]",
			bucket == distribution->buckets.entries ? "" : ", ",
			hprobe_format_int(hprobe_bucket__get_low(bucket->index), false).text,
			hprobe_format_int(hprobe_bucket__get_high(bucket->index), false).text,
			bucket->count);
	fputs("]}", out);
}

void hprobe_histogram__print_json(FILE *out, const struct hprobe_histogram *histogram, u64 overhead)
{
	struct hprobe_bucket buckets[HPROBE_NR_BUCKETS];
	auto distribution = hprobe_histogram__get_distribution(histogram, buckets);

	fputs(", \"latency-ns\" : ", out);
	print_distribution(out, &distribution, "calls");
	print_member(out, "unreturned", histogram->opened - histogram->closed);
	print_member(out, "untimed", histogram->untimed);
	print_member(out, "overhead", overhead);
	print_buckets(out, &distribution);
}

void hprobe_histogram__print_span_json(FILE *out, const struct hprobe_histogram *histogram,
				       const char *end_event)
{
	fputs(", \"end-event\" : ", out);
	hprobe_text__print_json(out, end_event);
	print_member(out, "starts-without-end", histogram->opened - histogram->closed);
	print_member(out, "ends-without-start", histogram->unstarted);
}

/* JSON has no escape for a byte that is not UTF-8, so such a string gets C escapes. */
static void print_string(FILE *out, const char *data, size_t length)
{
	if (!hprobe_text__is_utf8(data, length)) {
		char *escaped = hprobe_text__escape(data, length, "");

		hprobe_text__print_json(out, escaped ?: "?");
		free(escaped);
		return;
	}
	fputc('"', out);
	for (const u8 *byte = (const u8 *)data; length--; byte++) {
		if (*byte < ' ' || *byte == 0x7f)
			fprintf(out, "\\u%04x", *byte);
		else if (*byte == '"' || *byte == '\\')
			fprintf(out, "\\%c", *byte);
		else
			fputc(*byte, out);
	}
	fputc('"', out);
}

void hprobe_key__print_json(FILE *out, const struct hprobe_key *key)
{
	if (key->kind == HPROBE_VALUE_NUMBER) {
		fputs(key->data, out);
	} else if (key->kind != HPROBE_VALUE_LIST) {
		print_string(out, key->data, key->length);
	} else {
		fputc('[', out);
		for (size_t i = 0; i < key->length; i += strlen(key->data + i) + 1) {
			fputs(i ? ", " : "", out);
			print_string(out, key->data + i, strlen(key->data + i));
		}
		fputc(']', out);
	}
}

static const char *get_mark(const struct hprobe_key *key)
{
	bool is_escaped = !hprobe_text__is_utf8(key->data, key->length);

	if (key->unread == HPROBE_UNREAD_TRUNCATED)
		return is_escaped ? "truncated, escaped" : "truncated";
	if (key->unread)
		return key->unread == HPROBE_UNREAD_FAULT ? "fault" : "unavailable";
	return is_escaped ? "escaped" : NULL;
}

/* Start the member @key of @object, which is opened if *@nr_members is 0. */
static void start_member(FILE *out, const char *object, const char *key, int *nr_members)
{
	if (!(*nr_members)++)
		fprintf(out, ", \"%s\" : {\"%s\" : ", object, key);
	else
		fprintf(out, ", \"%s\" : ", key);
}

static void close_object(FILE *out, int *nr_members)
{
	fputs(*nr_members ? "}" : "", out);
	*nr_members = 0;
}

void hprobe_group__print_keys_json(FILE *out, const struct hprobe_group *group)
{
	const struct hprobe_aggregation *aggregation = hprobe_group__get_aggregation(group);
	int nr_members = 0;

	for (u32 i = 0; i < aggregation->nr_keys; i++) {
		start_member(out, "group", aggregation->keys[i], &nr_members);
		if (group->keys)
			hprobe_key__print_json(out, &group->keys[i]);
		else
			fputs("\"" HPROBE_OTHER_KEY "\"", out);
	}
	close_object(out, &nr_members);
	if (!group->keys)
		fputs(", \"other\" : true", out);
	for (u32 i = 0; group->keys && i < group->nr_keys; i++) {
		if (!get_mark(&group->keys[i]))
			continue;
		start_member(out, "marks", aggregation->keys[i], &nr_members);
		fprintf(out, "\"%s\"", get_mark(&group->keys[i]));
	}
	close_object(out, &nr_members);
}

void hprobe_group__print_measures_json(FILE *out, const struct hprobe_group *group,
				       bool with_latency)
{
	const struct hprobe_aggregation *aggregation = hprobe_group__get_aggregation(group);
	const struct hprobe_measure *measures = aggregation->measures;
	u32 nr_fields = aggregation->nr_measures;
	int nr_members = 0;

	nr_fields -= nr_fields && !measures[nr_fields - 1].name;
	for (u32 i = 0; i < nr_fields; i++) {
		if (!measures[i].has_sum)
			continue;
		start_member(out, "sum", measures[i].name, &nr_members);
		fputs(hprobe_format_int(group->measures[i].total, false).text, out);
	}
	close_object(out, &nr_members);
	for (u32 i = 0; i < nr_fields; i++) {
		if (!measures[i].has_histogram)
			continue;
		start_member(out, "hist", measures[i].name, &nr_members);
		print_distribution(out, &group->measures[i], "count");
		print_buckets(out, &group->measures[i]);
	}
	close_object(out, &nr_members);
	for (u32 i = 0; i < nr_fields; i++) {
		if (group->measures[i].count >= group->hits)
			continue;
		start_member(out, "unread", measures[i].name, &nr_members);
		fprintf(out, "%" PRIu64, group->hits - group->measures[i].count);
	}
	close_object(out, &nr_members);

	if (with_latency && nr_fields < aggregation->nr_measures) {
		fputs(", \"latency-ns\" : ", out);
		print_distribution(out, &group->measures[nr_fields], "calls");
		print_buckets(out, &group->measures[nr_fields]);
	}
}
