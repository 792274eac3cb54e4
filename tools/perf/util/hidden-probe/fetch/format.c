// SPDX-License-Identifier: GPL-2.0
/*
 * A print format cannot choose between a number and a text. But zero with a precision of zero
 * prints as nothing, and a field that was not read is zero. So each number is printed as a
 * mark or a prefix, followed by the value with a variable precision.
 *
 * It has no conversion for floating point or for C escapes either. Those values are printed in
 * hexadecimal, and a reader that knows the field's type replaces that text.
 */
#include <inttypes.h>
#include "fields.h"

#define UNREAD "REC->%s" HPROBE_UNREAD_SUFFIX

static void print_field(const struct hprobe_field *field, FILE *out)
{
	bool is_signed = hprobe_style__is_signed(field->style);

	fputs("\tfield:", out);
	hprobe_field__print_type(field, out);
	fprintf(out, " %s;\toffset:%d;\tsize:%d;\tsigned:%d;\n", field->name, field->offset,
		field->size, is_signed);
	fprintf(out, "\tfield:u8 %s%s;\toffset:%d;\tsize:1;\tsigned:0;\n", field->name,
		HPROBE_UNREAD_SUFFIX, field->offset + field->size);
}

static void print_conversion(const struct hprobe_field *field, FILE *out)
{
	static const char *const lengths[] = { [1] = "hh", [2] = "h", [4] = "", [8] = "ll" };
	static const char letters[] = {
		[HPROBE_STYLE_UNSIGNED] = 'u', [HPROBE_STYLE_SIGNED] = 'd',
		[HPROBE_STYLE_HEX] = 'x',      [HPROBE_STYLE_ERRNO] = 'd',
		[HPROBE_STYLE_FLOAT] = 'x',
	};

	fprintf(out, " %s=", field->name);
	if (field->style == HPROBE_STYLE_STRING)
		fputs("\\\"%s\\\"%s", out);
	else if (hprobe_style__is_dynamic(field->style))
		fputs("%s%s", out);
	else if (field->enumerators.nr)
		fputs("%s", out);
	else if (field->style == HPROBE_STYLE_CHAR)
		fputs("%s'%s'", out);
	else if (field->style == HPROBE_STYLE_SYMBOL)
		fputs("%s%pS", out);
	else
		fprintf(out, "%%s%%.*%s%c", lengths[field->size], letters[field->style]);
}

static void print_data_operand(const struct hprobe_field *field, FILE *out)
{
	const char *name = field->name;

	if (field->style == HPROBE_STYLE_BUFFER)
		fprintf(out,
			", __print_hex_str(__get_dynamic_array(%s), __get_dynamic_array_len(%s))",
			name, name);
	else
		fprintf(out,
			", __print_array(__get_dynamic_array(%s), (__get_dynamic_array_len(%s) / %d), %d)",
			name, name, field->element_size, field->element_size);
}

/* Print the text of a field that was read, or the part of it that precedes the number. */
static void print_prefix(const struct hprobe_field *field, FILE *out)
{
	if (field->enumerators.nr) {
		fprintf(out, "__print_symbolic(REC->%s", field->name);
		hprobe_array__for_each(&field->enumerators, enumerator)
			fprintf(out, ", { 0x%" PRIx64 ", \"%s\" }", enumerator->value,
				enumerator->name);
		fputc(')', out);
	} else if (field->style == HPROBE_STYLE_HEX || field->style == HPROBE_STYLE_FLOAT) {
		fputs("\"0x\"", out);
	} else {
		fputs("\"\"", out);
	}
}

static void print_operands(const struct hprobe_field *field, FILE *out)
{
	const char *name = field->name;

	if (field->style == HPROBE_STYLE_STRING) {
		fprintf(out, ", __get_str(%s), " UNREAD " == %d ? \"...\" : \"\"", name, name,
			HPROBE_UNREAD_TRUNCATED);
		return;
	}
	if (hprobe_style__is_dynamic(field->style)) {
		print_data_operand(field, out);
		fprintf(out,
			", __print_symbolic(" UNREAD
			", { 0, \"\" }, { %d, \"%s\" }, { %d, \"%s\" }, { %d, \"...\" })",
			name, HPROBE_UNREAD_FAULT, HPROBE_FAULT_MARK, HPROBE_UNREAD_UNAVAILABLE,
			HPROBE_UNAVAILABLE_MARK, HPROBE_UNREAD_TRUNCATED);
		return;
	}
	fprintf(out, ", " UNREAD " ? (" UNREAD " == %d ? \"%s\" : \"%s\") : ", name, name,
		HPROBE_UNREAD_FAULT, HPROBE_FAULT_MARK, HPROBE_UNAVAILABLE_MARK);
	print_prefix(field, out);
	if (field->style == HPROBE_STYLE_CHAR || field->style == HPROBE_STYLE_SYMBOL)
		fprintf(out, ", REC->%s", name);
	else if (!field->enumerators.nr)
		fprintf(out, ", " UNREAD " ? 0 : 1, REC->%s", name, name);
}

void hprobe_layout__print_format(const struct hprobe_layout *layout, FILE *out)
{
	fputs("\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
	      "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
	      "\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
	      "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
	      "\tfield:unsigned long __probe_ip;\toffset:8;\tsize:8;\tsigned:0;\n",
	      out);
	hprobe_array__for_each(layout, field)
		print_field(field, out);

	fputs("\nprint fmt: \"(%lx)", out);
	hprobe_array__for_each(layout, field)
		print_conversion(field, out);
	fputs("\", REC->__probe_ip", out);
	hprobe_array__for_each(layout, field)
		print_operands(field, out);
	fputc('\n', out);
}
