// SPDX-License-Identifier: GPL-2.0
/* The types of fields: their names in a format file, their constants and their printed values. */
#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "dwarf-regs.h"
#include "util/env.h"
#include "fields.h"

#define DYNAMIC_PREFIX "__data_loc "
#define BUFFER_TYPE DYNAMIC_PREFIX "unsigned char[]"

/* Corrupt DWARF may list any number of enumerators. */
constexpr size_t MAX_ENUMERATORS = 4096;
constexpr int MAX_ERROR_NUMBER = 4095;

/* The name of a type is one of these letters and a width in bits. */
static const char type_letters[] = {
	[HPROBE_STYLE_UNSIGNED] = 'u', [HPROBE_STYLE_SIGNED] = 's', [HPROBE_STYLE_HEX] = 'x',
	[HPROBE_STYLE_CHAR] = 'c',     [HPROBE_STYLE_ERRNO] = 'e',  [HPROBE_STYLE_FLOAT] = 'f',
};

static s64 extend_sign(u64 value, size_t size)
{
	return (s64)(value << (64 - 8 * size)) >> (64 - 8 * size);
}

static int add_enumerator(const char *name, u64 value, void *data)
{
	struct hprobe_field *field = data;
	struct hprobe_enumerator enumerator = { .value = value & ~0ULL >> (64 - 8 * field->size) };

	if (!name || field->enumerators.nr == MAX_ENUMERATORS)
		return 0;
	enumerator.name = strdup(name);
	if (!enumerator.name || hprobe_array__add(&field->enumerators, enumerator)) {
		free(enumerator.name);
		return -ENOMEM;
	}
	/* The name is written to a format file, and DWARF may contain any byte. */
	for (char *c = enumerator.name; *c; c++)
		*c = isascii(*c) && isalnum(*c) ? *c : '_';
	return 0;
}

int hprobe_field__add_enumerators(struct hprobe_field *field, const struct hprobe_type *type)
{
	if (field->enumerators.nr || field->style > HPROBE_STYLE_SIGNED ||
	    type->kind != HPROBE_TYPE_INTEGER || !type->ops)
		return 0;
	if (type->is_bool)
		return add_enumerator("false", 0, field) ?: add_enumerator("true", 1, field);
	return type->ops->walk_enumerators(type, add_enumerator, field);
}

void hprobe_field__exit(struct hprobe_field *field)
{
	hprobe_array__for_each(&field->enumerators, enumerator)
		free(enumerator->name);
	free(field->enumerators.entries);
}

/* Returns the name of the error whose negated number is @value, or NULL. */
static const char *get_error_name(s64 value)
{
	const char *name = value < 0 && value >= -MAX_ERROR_NUMBER ?
				   perf_env__arch_strerrno(EM_HOST, -value) :
				   NULL;

	return name && *name == 'E' ? name : NULL;
}

bool hprobe_field__find_constant(const struct hprobe_field *field, struct hprobe_span name,
				 u64 *value)
{
	bool is_signed = hprobe_style__is_signed(field->style);

	hprobe_array__for_each(&field->enumerators, enumerator) {
		*value = is_signed ? (u64)extend_sign(enumerator->value, field->size) :
				     enumerator->value;
		if (hprobe_span__equals(name, enumerator->name))
			return true;
	}
	if (!is_signed || !strstarts(name.start, "-E"))
		return false;
	name = (struct hprobe_span){ name.start + 1, name.len - 1 };
	for (*value = -MAX_ERROR_NUMBER; *value; ++*value) {
		if (hprobe_span__equals(name, get_error_name(*value)))
			return true;
	}
	return false;
}

void hprobe_field__print_type(const struct hprobe_field *field, FILE *out)
{
	if (field->style == HPROBE_STYLE_STRING)
		fputs(DYNAMIC_PREFIX "char[]", out);
	else if (field->style == HPROBE_STYLE_BUFFER)
		fputs(BUFFER_TYPE, out);
	else if (field->style == HPROBE_STYLE_ARRAY)
		fprintf(out, DYNAMIC_PREFIX "%c%d[]", type_letters[field->element_style],
			8 * field->element_size);
	else if (field->style >= HPROBE_STYLE_HEX && field->style < HPROBE_STYLE_ERRNO)
		fprintf(out, "u%d", 8 * field->size);
	else
		fprintf(out, "%c%d", type_letters[field->style], 8 * field->size);
}

bool hprobe_field__parse_type(struct hprobe_field *field, const char *type)
{
	size_t prefix_length = strstarts(type, DYNAMIC_PREFIX) ? strlen(DYNAMIC_PREFIX) : 0;
	const char *name = type + prefix_length;
	const char *letter = *name ? memchr(type_letters, *name, sizeof(type_letters)) : NULL;
	long bits = letter ? strtol(name + 1, NULL, 10) : 0;

	field->style = HPROBE_STYLE_BUFFER;
	if (!strcmp(type, BUFFER_TYPE))
		return true;
	if (bits != 8 && bits != 16 && bits != 32 && bits != 64)
		return false;
	field->element_style = letter - type_letters;
	field->element_size = bits / 8;
	field->style = prefix_length ? HPROBE_STYLE_ARRAY : field->element_style;
	return field->style >= HPROBE_STYLE_ERRNO;
}

/* Print the fewest digits that read back as the same number. */
static void print_float(u64 bits, size_t size, FILE *out)
{
	union {
		u64 bits;
		float narrow;
		double wide;
	} number = { bits };
	bool is_narrow = size == sizeof(float);
	double value = is_narrow ? (double)number.narrow : number.wide;
	char text[32];

	for (int digits = is_narrow ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, value);
		if ((is_narrow ? (double)strtof(text, NULL) : strtod(text, NULL)) == value)
			break;
	}
	fputs(text, out);
}

/* Print the @size bytes at @data between two @quote characters, with C escapes. */
static void print_quoted(const u8 *data, size_t size, char quote, FILE *out)
{
	static const char characters[] = "\n\r\t\\\"'", letters[] = "nrt\\\"'";

	fputc(quote, out);
	for (const u8 *byte = data; byte < data + size; byte++) {
		const char *known = *byte ? strchr(characters, *byte) : NULL;

		if (known && (*byte == quote || !strchr("\"'", *byte)))
			fprintf(out, "\\%c", letters[known - characters]);
		else if (isascii(*byte) && isprint(*byte))
			fputc(*byte, out);
		else
			fprintf(out, "\\x%02x", *byte);
	}
	fputc(quote, out);
}

static void print_scalar(const struct hprobe_field *field, enum hprobe_style style,
			 const void *data, size_t size, FILE *out)
{
	u64 value = 0;

	memcpy(&value, data, size);
	hprobe_array__for_each(&field->enumerators, enumerator) {
		if (enumerator->value == value) {
			fputs(enumerator->name, out);
			return;
		}
	}
	if (style == HPROBE_STYLE_ERRNO && get_error_name(extend_sign(value, size)))
		fprintf(out, "-%s", get_error_name(extend_sign(value, size)));
	else if (style == HPROBE_STYLE_FLOAT)
		print_float(value, size, out);
	else if (style == HPROBE_STYLE_CHAR)
		print_quoted(data, 1, '\'', out);
	else if (hprobe_style__is_signed(style) && !field->enumerators.nr)
		fprintf(out, "%" PRId64, extend_sign(value, size));
	else if (style == HPROBE_STYLE_UNSIGNED && !field->enumerators.nr)
		fprintf(out, "%" PRIu64, value);
	else
		fprintf(out, "0x%" PRIx64, value);
}

void hprobe_field__print_value(const struct hprobe_field *field, const void *data, size_t size,
			       FILE *out)
{
	if (field->style == HPROBE_STYLE_BUFFER) {
		print_quoted(data, size, '"', out);
	} else if (field->style == HPROBE_STYLE_ARRAY) {
		fputc('{', out);
		for (size_t i = 0; i + field->element_size <= size; i += field->element_size) {
			fputs(i ? "," : "", out);
			print_scalar(field, field->element_style, data + i, field->element_size,
				     out);
		}
		fputc('}', out);
	} else if (size && size <= sizeof(u64)) {
		print_scalar(field, field->style, data, size, out);
	}
}
