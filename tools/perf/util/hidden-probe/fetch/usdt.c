// SPDX-License-Identifier: GPL-2.0
/* Parses the assembler operands in the note of a USDT probe. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/ctype.h>
#include <linux/log2.h>
#include <linux/string.h>
#include "util/hidden-probe/core/location.h"
#include "data.h"
#include "frame.h"
#include "object.h"

/* Spaces separate the operands, except within parentheses or brackets. */
static const char *skip_operand(const char *text)
{
	bool nested = false;

	for (; *text && (nested || !isspace(*text)); text++)
		nested = strchr("([", *text) || (nested && !strchr(")]", *text));
	return skip_spaces(text);
}

unsigned int hprobe_usdt__count_args(const char *operands)
{
	unsigned int nr = 0;

	for (operands = skip_spaces(operands ?: ""); *operands; operands = skip_operand(operands))
		nr++;
	return nr;
}

/* Parse a prefix such as "-4@" (signed) or "8f@" (double), if any. Returns the text after it. */
static const char *parse_size(const char *text, struct hprobe_type *type)
{
	char *end;
	long size = strtol(text, &end, 10);

	if (end[*end == 'f'] != '@' || size < -8 || size > 8 || !is_power_of_2(labs(size)))
		return text;
	type->kind = *end == 'f' ? HPROBE_TYPE_FLOAT : HPROBE_TYPE_INTEGER;
	type->size = labs(size);
	type->is_signed = size < 0;
	return strchr(end, '@') + 1;
}

/* Start @fetch with the sum of the symbol and the displacement of @operand. */
static void fetch_displacement(const struct hprobe_frame *frame,
			       const struct hprobe_usdt_operand *operand,
			       struct hprobe_fetch *fetch)
{
	char name[NAME_MAX];
	u64 value = 0;

	snprintf(name, sizeof(name), "%.*s", operand->symbol_len, operand->symbol ?: "");
	if (!*name || (operand->is_tls_symbol && hprobe_data__find_tls_offset(frame, name, &value)))
		hprobe_fetch__start(fetch, HPROBE_OP_CONST, 0, value + operand->disp);
	else if (!operand->is_tls_symbol && !hprobe_frame__find_symbol(frame, name, &value))
		hprobe_fetch__start(fetch, HPROBE_OP_REG, HPROBE_REG_LOAD_BIAS,
				    value + operand->disp);
}

static void locate_operand(const struct hprobe_frame *frame,
			   const struct hprobe_usdt_operand *operand, struct hprobe_object *object)
{
	struct hprobe_fetch fetch = {};

	if (!operand->in_memory && operand->base.reg != HPROBE_REG_NONE) {
		hprobe_object__add_reg(object, operand->base.reg, 0);
		object->first_bit = operand->base.first_bit;
		return;
	}
	fetch_displacement(frame, operand, &fetch);
	if (operand->base.reg != HPROBE_REG_NONE)
		hprobe_fetch__append(&fetch, HPROBE_OP_ADD_REG, operand->base.reg, 0);
	if (operand->index != HPROBE_REG_NONE)
		hprobe_fetch__append(&fetch, HPROBE_OP_ADD_REG, operand->index, operand->shift);
	if (operand->thread_relative)
		hprobe_data__add_thread_pointer(frame, &fetch);
	if (operand->in_memory)
		hprobe_fetch__extract(&fetch, 0, frame->word_size * 8, false);
	hprobe_object__add(object, &fetch, operand->in_memory, 0);
}

void hprobe_usdt__locate(const struct hprobe_frame *frame, unsigned int index,
			 struct hprobe_object *object)
{
	const char *text = skip_spaces(frame->location->usdt_args);
	struct hprobe_usdt_operand operand;

	while (index--)
		text = skip_operand(text);
	object->type =
		(struct hprobe_type){ .kind = HPROBE_TYPE_INTEGER, .size = frame->word_size };
	if (hprobe_arch.parse_usdt_arg(&operand, parse_size(text, &object->type), frame->is_32bit))
		locate_operand(frame, &operand, object);
}
