// SPDX-License-Identifier: GPL-2.0
/* Formats counts and histograms as the columns that follow those of "perf stat -x". */
#include <stdlib.h>
#include <string.h>
#include "util/hidden-probe/core/text.h"
#include "report.h"

void hprobe_counts__print_misses_csv(FILE *out, const struct hprobe_counts *counts,
				     const char *separator)
{
	const struct hprobe_misses *misses = &counts->missed;

	fputs(separator, out);
	hprobe_count__print(out, hprobe_misses__get_total(misses), "unknown");
	for (int i = 0; i < HPROBE_NR_CAUSES; i++) {
		fputs(separator, out);
		hprobe_count__print(out, misses->by[i], "unknown");
	}
}

/* An undefined statistic is an empty column. */
static void print_statistics(FILE *out, const struct hprobe_distribution *distribution, int end,
			     const char *separator)
{
	__int128_t value;

	for (int statistic = 0; statistic < end; statistic++) {
		fputs(separator, out);
		if (hprobe_distribution__get(distribution, statistic, &value))
			fputs(hprobe_format_int(value, false).text, out);
	}
}

void hprobe_histogram__print_csv(FILE *out, const struct hprobe_histogram *histogram,
				 const char *separator)
{
	struct hprobe_bucket buckets[HPROBE_NR_BUCKETS];
	auto distribution = hprobe_histogram__get_distribution(histogram, buckets);

	print_statistics(out, &distribution, HPROBE_NR_STATISTICS, separator);
	fprintf(out, "%s%llu%s%llu", separator, histogram->opened - histogram->closed, separator,
		histogram->untimed);
}

char *hprobe_group__format_unquoted_key(const struct hprobe_group *group, u32 index)
{
	char *text = group->keys ? hprobe_key__format(&group->keys[index]) : NULL, *escaped;

	if (!group->keys)
		return strdup(HPROBE_OTHER_KEY);
	/* Only a mark starts with a parenthesis. */
	if (!text || group->keys[index].kind != HPROBE_VALUE_STRING || *text != '(')
		return text;
	if (asprintf(&escaped, "\\x28%s", text + 1) < 0)
		escaped = NULL;
	free(text);
	return escaped;
}

void hprobe_group__print_keys_csv(FILE *out, const struct hprobe_group *group,
				  const char *separator)
{
	for (u32 i = 0; i < hprobe_group__get_aggregation(group)->nr_keys; i++) {
		char *text = hprobe_group__format_unquoted_key(group, i);

		fputs(separator, out);
		hprobe_text__print_csv(out, text ?: "?", separator);
		free(text);
	}
}

void hprobe_group__print_measures_csv(FILE *out, const struct hprobe_group *group,
				      const char *separator, bool with_latency)
{
	const struct hprobe_aggregation *aggregation = hprobe_group__get_aggregation(group);

	for (u32 i = 0; i < aggregation->nr_measures; i++) {
		const struct hprobe_measure *measure = &aggregation->measures[i];

		if (measure->name || with_latency)
			print_statistics(out, &group->measures[i],
					 measure->has_histogram ? HPROBE_NR_STATISTICS :
								  HPROBE_STAT_MIN,
					 separator);
	}
}
