// SPDX-License-Identifier: GPL-2.0
/*
 * The fields of probes as sort keys. Perf splits a tracepoint's output at spaces
 * and compares raw bytes, which is wrong for strings and for unreadable values.
 */
#include <stdlib.h>
#include <string.h>
#include <linux/string.h>
#include <traceevent/event-parse.h>
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/hidden-probe/fetch/fields.h"
#include "util/hist.h"
#include "format.h"
#include "values.h"

/* Whether @field is an argument of a probe. Its next field then says whether it was read. */
bool hprobe_sort_key__is_argument(const struct tep_format_field *field)
{
	return hprobe_format__is_probe(field->event) && field->next &&
	       strstarts(field->next->name, field->name) &&
	       !strcmp(field->next->name + strlen(field->name), HPROBE_UNREAD_SUFFIX);
}

/* Returns the text of @field in @entry, which the caller frees, or NULL. */
static char *format_value(const struct tep_format_field *field, const struct hist_entry *entry)
{
	struct hprobe_value_iterator iterator = {
		.record = entry->raw_data,
		.record_size = entry->raw_size,
		.rest = entry->trace_output,
	};

	if (!hprobe_sort_key__is_argument(field))
		return NULL;
	while (hprobe_value_iterator__next(&iterator, field->event)) {
		if (iterator.field == field)
			return hprobe_value_iterator__format(&iterator);
	}
	return NULL;
}

bool hprobe_sort_key__get_width(const struct tep_format_field *field,
				const struct hist_entry *entry, size_t *width)
{
	char *value = format_value(field, entry);

	if (!value)
		return false;
	*width = strlen(value);
	free(value);
	return true;
}

char *hprobe_sort_key__replace_text(const struct tep_format_field *field,
				    const struct hist_entry *entry, char *text)
{
	char *value = format_value(field, entry);

	if (value) {
		free(text);
		return value;
	}
	if (text)
		hprobe_format__scrub(field->event, text);
	return text;
}

static int compare_field(const struct tep_format_field *field, const struct hist_entry *a,
			 const struct hist_entry *b)
{
	struct hprobe_span left = hprobe_format__get_bytes(field, a->raw_data, a->raw_size);
	struct hprobe_span right = hprobe_format__get_bytes(field, b->raw_data, b->raw_size);

	return memcmp(left.start, right.start, min(left.len, right.len)) ?: left.len - right.len;
}

int hprobe_sort_key__compare(const struct tep_format_field *field, const struct hist_entry *a,
			     const struct hist_entry *b)
{
	return compare_field(field->next, a, b) ?: compare_field(field, a, b);
}

bool evlist__has_probe_field(struct evlist *evlist, const char *name)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		struct tep_event *format = evsel__tp_format(evsel);

		if (hprobe_format__is_probe(format) && tep_find_field(format, name))
			return true;
	}
	return false;
}
