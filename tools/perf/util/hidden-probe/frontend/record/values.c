// SPDX-License-Identifier: GPL-2.0
/*
 * Splits the text that libtraceevent prints for a sample into its values, and replaces those
 * whose types it cannot print: errors, floating point, buffers and arrays.
 */
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <traceevent/event-parse.h>
#include "util/evsel.h"
#include "util/sample.h"
#include "util/hidden-probe/core/text.h"
#include "util/hidden-probe/fetch/fields.h"
#include "format.h"
#include "values.h"

struct hprobe_span hprobe_format__get_bytes(const struct tep_format_field *field,
					    const void *record, size_t record_size)
{
	size_t offset = field->offset, size = field->size;
	unsigned long long location;

	if (offset > record_size || size > record_size - offset)
		return hprobe_span__from_string("");
	if (!(field->flags & TEP_FIELD_IS_DYNAMIC))
		return (struct hprobe_span){ record + offset, size };
	if (tep_read_number_field((struct tep_format_field *)field, record, &location))
		return hprobe_span__from_string("");
	offset = min_t(size_t, location & 0xffff, record_size);
	return (struct hprobe_span){ record + offset,
				     min_t(size_t, location >> 16, record_size - offset) };
}

static struct hprobe_span get_bytes(const struct hprobe_value_iterator *iterator,
				    const struct tep_format_field *field)
{
	return hprobe_format__get_bytes(field, iterator->record, iterator->record_size);
}

struct hprobe_value_iterator hprobe_value_iterator__start(const struct tep_event *format,
							  const struct perf_sample *sample,
							  struct trace_seq *seq)
{
	struct tep_record record = {
		.cpu = sample->cpu,
		.size = sample->raw_size,
		.data = sample->raw_data,
	};

	trace_seq_init(seq);
	tep_print_event(format->tep, seq, &record, "%s", TEP_PRINT_INFO);
	trace_seq_terminate(seq);
	return (struct hprobe_value_iterator){
		.record = sample->raw_data,
		.record_size = sample->raw_size,
		.rest = seq->buffer,
	};
}

/* Returns the length of the current value, whose printed form starts at @text. */
static size_t get_printed_length(const struct hprobe_value_iterator *iterator, const char *text)
{
	struct hprobe_span bytes = get_bytes(iterator, iterator->field);
	const char *end = text;

	/* A string or a character in quotes may contain an equals sign. */
	if (*text == '"')
		end += strnlen(text, 1 + strnlen(bytes.start, bytes.len));
	else if (strstarts(text, "'='"))
		end += strlen("'='");
	/* The next equals sign follows a space and the name of the next field. */
	end = strchrnul(end, '=');
	if (*end)
		end = memrchr(text, ' ', end - text) ?: end;
	return end - text;
}

bool hprobe_value_iterator__next(struct hprobe_value_iterator *iterator,
				 const struct tep_event *format)
{
	const char *sign = iterator->rest ? strchr(iterator->rest, '=') : NULL;

	iterator->field = iterator->field ? iterator->field->next : format->format.fields;
	while (iterator->field && !hprobe_sort_key__is_argument(iterator->field))
		iterator->field = iterator->field->next;
	if (!sign || !iterator->field)
		return false;
	iterator->text = (struct hprobe_span){ sign + 1, get_printed_length(iterator, sign + 1) };
	iterator->rest = iterator->text.start + iterator->text.len;
	return true;
}

char *hprobe_value_iterator__format(const struct hprobe_value_iterator *iterator)
{
	struct hprobe_span bytes = get_bytes(iterator, iterator->field);
	enum hprobe_unread unread = *get_bytes(iterator, iterator->field->next).start;
	struct hprobe_field field = {};
	char *text = NULL;
	size_t size;
	FILE *out;

	if ((unread && unread != HPROBE_UNREAD_TRUNCATED) ||
	    !hprobe_field__parse_type(&field, iterator->field->type)) {
		text = strndup(iterator->text.start, iterator->text.len);
		return text ? hprobe_text__scrub(text, false) : NULL;
	}
	out = open_memstream(&text, &size);
	if (!out)
		return NULL;
	hprobe_field__print_value(&field, bytes.start, bytes.len, out);
	fputs(unread ? "..." : "", out);
	fclose(out);
	return text;
}

void hprobe_value_iterator__print(const struct hprobe_value_iterator *iterator, FILE *out)
{
	char *text = hprobe_value_iterator__format(iterator);

	fputs(text ?: HPROBE_UNAVAILABLE_MARK, out);
	free(text);
}

bool hprobe_format__print_sample(const struct tep_event *format, const struct perf_sample *sample,
				 FILE *out)
{
	struct hprobe_value_iterator iterator;
	struct trace_seq seq;
	const char *printed;

	if (!hprobe_format__is_probe(format))
		return false;
	iterator = hprobe_value_iterator__start(format, sample, &seq);
	for (printed = iterator.rest; hprobe_value_iterator__next(&iterator, format);
	     printed = iterator.rest) {
		/* The text between the values comes from the file too. */
		char *label = strndup(printed, iterator.text.start - printed);

		fputs(label ? hprobe_text__scrub(label, false) : " ", out);
		free(label);
		hprobe_value_iterator__print(&iterator, out);
	}
	fputs(hprobe_text__scrub(seq.buffer + (printed - seq.buffer), false), out);
	trace_seq_destroy(&seq);
	return true;
}
