// SPDX-License-Identifier: GPL-2.0
/* Binds the names in --group-by, --sum and --hist to the fields of an event. */
#include <errno.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/hidden-probe/core/error.h"
#include "operands.h"

static const char *const builtin_keys[] = {
	[HPROBE_OPERAND_COMM] = "comm",	    [HPROBE_OPERAND_PID] = "pid",
	[HPROBE_OPERAND_TID] = "tid",	    [HPROBE_OPERAND_CPU] = "cpu",
	[HPROBE_OPERAND_CGROUP] = "cgroup", [HPROBE_OPERAND_CALLER] = "caller",
	[HPROBE_OPERAND_STACK] = "stack",
};

static struct hprobe_group_operand get_operand(const struct hprobe_field *field)
{
	struct hprobe_group_operand operand = { HPROBE_OPERAND_UNSIGNED, field->size,
						field->offset };

	if (hprobe_style__is_dynamic(field->style))
		operand.kind = HPROBE_OPERAND_STRING;
	else if (hprobe_style__is_signed(field->style))
		operand.kind = HPROBE_OPERAND_SIGNED;
	return operand;
}

static bool is_integer(const struct hprobe_field *field)
{
	return field->style < HPROBE_STYLE_FLOAT;
}

static int bind_key(struct hprobe_group_operand *operand, const char *name,
		    const struct hprobe_layout *layout, struct hprobe_error *err)
{
	int index = hprobe_layout__find(layout, hprobe_span__from_string(name));
	struct hprobe_names valid = {};

	if (index >= 0) {
		*operand = get_operand(&layout->entries[index]);
		return 0;
	}
	hprobe_array__for_each(layout, field)
		hprobe_names__add(&valid, field->name);
	for (size_t kind = HPROBE_OPERAND_COMM; kind < ARRAY_SIZE(builtin_keys); kind++) {
		operand->kind = kind;
		if (!strcmp(name, builtin_keys[kind]))
			return 0;
		hprobe_names__add(&valid, builtin_keys[kind]);
	}
	return hprobe_error__set(err, -EINVAL,
				 "--group-by: there is no key '%s'. The keys are: %s.\n"
				 "A field is an argument of the event, as in -e 'EVENT %s=$arg1'.",
				 name, hprobe_names__get_text(&valid), name);
}

static int bind_measure(struct hprobe_group_operand *operand, const struct hprobe_measure *measure,
			const struct hprobe_layout *layout, struct hprobe_error *err)
{
	int index = hprobe_layout__find(layout, hprobe_span__from_string(measure->name));
	struct hprobe_names valid = {};

	if (index >= 0 && is_integer(&layout->entries[index])) {
		*operand = get_operand(&layout->entries[index]);
		return 0;
	}
	hprobe_array__for_each(layout, field) {
		if (is_integer(field))
			hprobe_names__add(&valid, field->name);
	}
	hprobe_error__set(err, -EINVAL,
			  index < 0 ? "%s: there is no field '%s'." : "%s: '%s' is not an integer.",
			  measure->has_sum ? "--sum" : "--hist", measure->name);
	if (valid.len)
		return hprobe_error__append(err, -EINVAL, " The integer fields are: %s.",
					    hprobe_names__get_text(&valid));
	return hprobe_error__append(
		err, -EINVAL,
		"\nThe event has no integer field. Add one, as in -e 'EVENT size=$arg1'.");
}

int hprobe_operands__bind(struct hprobe_operands *operands,
			  const struct hprobe_aggregation *aggregation,
			  const struct hprobe_layout *layout, struct hprobe_error *err)
{
	int ret = 0;

	for (u32 i = 0; !ret && i < aggregation->nr_keys; i++)
		ret = bind_key(&operands->keys[i], aggregation->keys[i], layout, err);
	for (u32 i = 0; !ret && i < aggregation->nr_measures && aggregation->measures[i].name; i++)
		ret = bind_measure(&operands->measures[i], &aggregation->measures[i], layout, err);
	return ret;
}

int hprobe_operands__bind_match(struct hprobe_event_context *context, const char *name,
				const struct hprobe_layout *layout, struct hprobe_error *err)
{
	struct hprobe_names valid = {};

	hprobe_array__for_each(layout, field) {
		if (field->size > sizeof(u64))
			continue;
		if (!strcmp(field->name, name)) {
			context->match_kind = get_operand(field).kind;
			context->match_size = field->size;
			context->match_offset = field->offset;
			return 0;
		}
		hprobe_names__add(&valid, field->name);
	}
	return hprobe_error__set(err, -EINVAL,
				 "--match: there is no field '%s'. The fields are: %s.\n"
				 "Both events need it as an argument, as in 'EVENT %s=$arg1'.",
				 name, valid.len ? hprobe_names__get_text(&valid) : "none", name);
}
