// SPDX-License-Identifier: GPL-2.0
/* Formats the bytes of a field as the key of a group. */
#include <string.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include "operands.h"

/* Whether @text, which is a value of @field, is a number in JSON's syntax. */
static bool is_decimal(const struct hprobe_field *field, const char *text)
{
	return field->style != HPROBE_STYLE_ARRAY && isdigit(text[*text == '-']) &&
	       !strchr(text, 'x');
}

void hprobe_field__format_key(const struct hprobe_field *field, struct hprobe_key *key, char *text)
{
	FILE *out;

	if (field->style == HPROBE_STYLE_STRING || field->style == HPROBE_STYLE_BUFFER ||
	    field->style == HPROBE_STYLE_CHAR) {
		key->kind = HPROBE_VALUE_STRING;
		key->length -= field->style == HPROBE_STYLE_STRING;
		return;
	}
	*text = '\0';
	out = fmemopen(text, HPROBE_VALUE_TEXT_SIZE, "w");
	if (out) {
		hprobe_field__print_value(field, key->data, key->length, out);
		fclose(out);
	}
	key->data = text;
	key->length = strlen(text);
	key->kind = is_decimal(field, text) ? HPROBE_VALUE_NUMBER : HPROBE_VALUE_TEXT;
}
