/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The reports format results. Their input is a struct hprobe_counts or a struct
 * hprobe_histogram, and their output is part of a row in one format: text.c, csv.c
 * and json.c write to a stream, and perf-data.c writes records for a data file.
 * They do not know which back end or which command produced the result.
 */
#ifndef __PERF_HIDDEN_PROBE_REPORT_REPORT_H
#define __PERF_HIDDEN_PROBE_REPORT_REPORT_H

#include <inttypes.h>
#include <stdio.h>
#include "util/hidden-probe/core/group.h"
#include "util/hidden-probe/core/histogram.h"

/* The format of the advice for hprobe_misses.shared. */
#define HPROBE_SHARED_ADVICE \
	"it missed %'" PRIu64 " hits among these functions. attach=perf-event tells whose."

/* The key of the hits that are in no other group. */
#define HPROBE_OTHER_KEY "(other)"

struct hprobe_duration {
	char text[16];
};

struct hprobe_number {
	char text[64];
};

/* text.c */

const char *hprobe_cause__get_name(enum hprobe_cause cause);
/* Returns one line that explains @cause and its remedy. */
const char *hprobe_cause__get_advice(enum hprobe_cause cause);
/* Print @count, or the string @unknown if it is HPROBE_UNKNOWN. */
void hprobe_count__print(FILE *out, u64 count, const char *unknown);
/* Print "0 missed", "up to 90 missed (return-slots)" or "missed: unknown". */
void hprobe_counts__print_misses_text(FILE *out, const struct hprobe_counts *counts);
/* Returns three digits and a unit, such as "1.25 ms". */
struct hprobe_duration hprobe_format_duration(u64 ns);
void hprobe_histogram__print_header(FILE *out);
/* @end_event is the name of the event that ends its spans, or NULL if calls are timed. */
void hprobe_histogram__print_row(FILE *out, const struct hprobe_histogram *histogram, u64 overhead,
				 const char *name, const char *end_event);
/* Returns @value in decimal, with the locale's thousands separators if @grouped. */
struct hprobe_number hprobe_format_int(__int128_t value, bool grouped);
/* Print one line for each power of two. */
void hprobe_distribution__print_bars(FILE *out, const struct hprobe_distribution *distribution,
				     bool is_duration);
void hprobe_histogram__print_bars(FILE *out, const struct hprobe_histogram *histogram);

/* group-text.c */

/* Returns the value of @key as a terminal shows it, or NULL. The caller frees it. */
char *hprobe_key__format(const struct hprobe_key *key);
/* Print the sums and histograms of @total, and a table of the @nr groups that it is the sum of. */
void hprobe_groups__print_text(FILE *out, const struct hprobe_group *total,
			       struct hprobe_group *const *groups, size_t nr, const char *name,
			       bool with_bars);

/* folded.c */

/* Print one line of @keys, or of "(other)" if @nr_keys is 0. @leaf is a last frame, or NULL. */
void hprobe_keys__print_folded(FILE *out, const struct hprobe_key *keys, u32 nr_keys,
			       const char *leaf, __int128_t value);

/* csv.c: each column is preceded by @separator. */

/* Print the total of the misses, and then each cause. */
void hprobe_counts__print_misses_csv(FILE *out, const struct hprobe_counts *counts,
				     const char *separator);
void hprobe_histogram__print_csv(FILE *out, const struct hprobe_histogram *histogram,
				 const char *separator);

/* Like hprobe_key__format() for the key @index, but no string equals a mark such as (other). */
char *hprobe_group__format_unquoted_key(const struct hprobe_group *group, u32 index);
/* Print the keys of @group. */
void hprobe_group__print_keys_csv(FILE *out, const struct hprobe_group *group,
				  const char *separator);
/* Print its sums and the statistics of its histograms, with its durations if @with_latency. */
void hprobe_group__print_measures_csv(FILE *out, const struct hprobe_group *group,
				      const char *separator, bool with_latency);

/* json.c: each member is preceded by a comma. */

/* Print "missed", "missed-by", any "missed-by-link" and "missed-is-upper-bound". */
void hprobe_counts__print_misses_json(FILE *out, const struct hprobe_counts *counts);
/* Print "group", and "other" or "marks" if they apply. */
void hprobe_group__print_keys_json(FILE *out, const struct hprobe_group *group);
/* Print "sum" and "hist", and "latency-ns" if @with_latency, where the aggregation has them. */
void hprobe_group__print_measures_json(FILE *out, const struct hprobe_group *group,
				       bool with_latency);
/* Print "end-event", and the counts of unpaired starts and ends. */
void hprobe_histogram__print_span_json(FILE *out, const struct hprobe_histogram *histogram,
				       const char *end_event);
/* Print the value of @key, without a comma. */
void hprobe_key__print_json(FILE *out, const struct hprobe_key *key);
/* Print "latency-ns". */
void hprobe_histogram__print_json(FILE *out, const struct hprobe_histogram *histogram,
				  u64 overhead);

#endif /* __PERF_HIDDEN_PROBE_REPORT_REPORT_H */
