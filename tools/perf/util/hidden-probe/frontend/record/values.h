/* SPDX-License-Identifier: GPL-2.0 */
/* The printed values of a probe's sample. They need only its format, which a data file has. */
#ifndef __PERF_HIDDEN_PROBE_FRONTEND_RECORD_VALUES_H
#define __PERF_HIDDEN_PROBE_FRONTEND_RECORD_VALUES_H

#include <stdio.h>
#include "util/hidden-probe/parse/scanner.h"

struct perf_sample;
struct tep_event;
struct tep_format_field;
struct trace_seq;

/* Visits the arguments of a record, and the text that libtraceevent printed for each. */
struct hprobe_value_iterator {
	const void *record;
	size_t record_size;
	const char *rest; /* of that text, or NULL */
	const struct tep_format_field *field;
	struct hprobe_span text; /* of @field */
};

/* Print @sample into @seq, for the iterator that is returned. The caller destroys @seq. */
struct hprobe_value_iterator hprobe_value_iterator__start(const struct tep_event *format,
							  const struct perf_sample *sample,
							  struct trace_seq *seq);
/* Advance to the next argument of @format. Returns false after the last one. */
bool hprobe_value_iterator__next(struct hprobe_value_iterator *iterator,
				 const struct tep_event *format);
/* Returns the current value without control characters, or NULL. The caller frees it. */
char *hprobe_value_iterator__format(const struct hprobe_value_iterator *iterator);
void hprobe_value_iterator__print(const struct hprobe_value_iterator *iterator, FILE *out);

/* The bytes of @field in @record, which has @record_size bytes. Empty if they lie outside. */
struct hprobe_span hprobe_format__get_bytes(const struct tep_format_field *field,
					    const void *record, size_t record_size);

#endif /* __PERF_HIDDEN_PROBE_FRONTEND_RECORD_VALUES_H */
