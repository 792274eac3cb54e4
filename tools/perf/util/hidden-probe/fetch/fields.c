// SPDX-License-Identifier: GPL-2.0
/* Names the fields of an event, lays them out, and binds each at every location. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/debug.h"
#include "util/hidden-probe/core/aggregation.h"
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/core/plan.h"
#include "util/hidden-probe/parse/spec.h"
#include "fields.h"
#include "frame.h"

/* The remaining bytes are for the number that makes a duplicate name unique. */
#define MAX_STEM (HPROBE_NAME_SIZE - 8)

struct binder {
	struct hprobe_fields *fields;
	const struct hprobe_event *event;
	struct hprobe_frame *frames; /* one for each location */
	struct hprobe_scanner scan;
	bool on_return;
	bool has_retval;
	unsigned int element; /* see struct hprobe_binding */
};

int hprobe_layout__find(const struct hprobe_layout *layout, struct hprobe_span name)
{
	for (size_t i = 0; i < layout->nr; i++) {
		if (hprobe_span__equals(name, layout->entries[i].name))
			return i;
	}
	return -1;
}

const struct hprobe_field *hprobe_layout__find_role(const struct hprobe_layout *layout,
						    enum hprobe_field_role role)
{
	hprobe_array__for_each(layout, field) {
		if (field->role == role)
			return field;
	}
	return NULL;
}

void hprobe_layout__exit(struct hprobe_layout *layout)
{
	hprobe_array__for_each(layout, field)
		hprobe_field__exit(field);
	free(layout->entries);
}

static bool is_flag_of(const char *flag, const char *name)
{
	return strstarts(flag, name) && !strcmp(flag + strlen(name), HPROBE_UNREAD_SUFFIX);
}

static bool is_name_used(const struct hprobe_layout *layout, const char *name)
{
	static const char *const fixed[] = {
		"common_type", "common_flags", "common_preempt_count", "common_pid", "__probe_ip",
	};

	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++) {
		if (!strcmp(name, fixed[i]))
			return true;
	}
	hprobe_array__for_each(layout, field) {
		if (!strcmp(name, field->name) || is_flag_of(name, field->name) ||
		    is_flag_of(field->name, name))
			return true;
	}
	return false;
}

/* Return the last name in @arg, as perf probe does, or an empty span. */
static struct hprobe_span get_name_stem(const struct hprobe_arg *arg)
{
	for (unsigned int i = arg->nr_steps; i--;) {
		if (arg->steps[i].kind == HPROBE_STEP_MEMBER)
			return arg->steps[i].text;
		if (arg->steps[i].kind == HPROBE_STEP_OFFSET)
			return (struct hprobe_span){};
	}
	if (arg->base == HPROBE_BASE_ARG || arg->base == HPROBE_BASE_RETVAL ||
	    arg->base == HPROBE_BASE_COMM || arg->base == HPROBE_BASE_DURATION)
		return (struct hprobe_span){ arg->base_text.start + 1, arg->base_text.len - 1 };
	return arg->base_name;
}

static bool is_string_array(const struct hprobe_arg *arg)
{
	return arg->nr_elements && arg->cast.style == HPROBE_STYLE_STRING;
}

static int set_field_name(const struct binder *binder, const struct hprobe_arg *arg, char *name)
{
	const struct hprobe_layout *layout = &binder->fields->layout;
	struct hprobe_span stem = get_name_stem(arg);
	int len;

	if (arg->name.len && !is_string_array(arg)) {
		snprintf(name, HPROBE_NAME_SIZE, "%.*s", arg->name.len, arg->name.start);
		if (is_name_used(layout, name))
			return hprobe_scanner__fail(&binder->scan, arg->name,
						    "This name is taken.");
		return 0;
	}
	if (arg->name.len)
		stem = arg->name;
	if (stem.len && !isdigit(*stem.start))
		len = scnprintf(name, MAX_STEM, "%.*s", stem.len, stem.start);
	else
		len = scnprintf(name, MAX_STEM, "arg%zu", layout->nr + 1 - binder->element);
	if (is_string_array(arg))
		len += scnprintf(name + len, HPROBE_NAME_SIZE - len, "_%u", binder->element);
	/* The name is written to a format file, and a symbol may contain any byte. */
	for (int i = 0; i < len; i++)
		name[i] = isascii(name[i]) && isalnum(name[i]) ? name[i] : '_';
	for (int number = 2; is_name_used(layout, name); number++)
		scnprintf(name + len, HPROBE_NAME_SIZE - len, "_%d", number);
	return 0;
}

static bool can_hold(const struct hprobe_field *field, const struct hprobe_value *value)
{
	if (field->style < HPROBE_STYLE_FLOAT && value->style < HPROBE_STYLE_FLOAT)
		return true;
	return field->style == value->style && field->size == value->size;
}

/* Static functions of one name may differ in their types, and @field must hold them all. */
static void merge_value(struct hprobe_field *field, struct hprobe_value *value)
{
	if (!field->style) {
		field->style = value->style;
		field->element_style = value->element_style;
		field->size = value->size;
	}
	if (!can_hold(field, value)) {
		value->fetch.nr = 0;
		return;
	}
	/* A location without DWARF has only a word. */
	if (field->style == HPROBE_STYLE_HEX && value->type.kind == HPROBE_TYPE_INTEGER)
		field->style = value->style;
	field->size = max(field->size, value->size);
}

/*
 * Bind @arg at each location. It is unavailable where it is invalid, and an error if it is so
 * everywhere.
 */
static int bind_values(struct binder *binder, const struct hprobe_arg *arg, bool implied,
		       struct hprobe_field *field, struct hprobe_value *values)
{
	struct hprobe_binding binding = { NULL,		 arg,
					  &binder->scan, binder->on_return,
					  implied,	 binder->element };
	bool available = false;

	for (size_t i = binder->fields->nr_locations; i--;) {
		int ret;

		binding.frame = &binder->frames[i];
		ret = hprobe_binding__bind_value(&binding, &values[i]);
		if (!ret)
			merge_value(field, &values[i]);
		else if (ret == -EINVAL)
			values[i].fetch.nr = 0;
		else
			return ret;
		available |= values[i].fetch.nr || values[i].is_comm;
	}
	if (!field->style)
		return -EINVAL;
	if (!available && !implied && !binder->event->request->matches.glob)
		pr_warning("%s: %.*s is optimized out there, or in no general register.\n",
			   binder->event->request->spec->name, arg->text.len, arg->text.start);
	return 0;
}

/* Give the word that @fetch saves at the entry the offset @slot. Returns false if it has none. */
static bool set_saved_slot(struct hprobe_fetch *fetch, u16 slot, bool is_go, bool is_address)
{
	unsigned int index = hprobe_fetch__find_saved(fetch);

	if (!index)
		return false;
	for (unsigned int i = index; i < fetch->nr; i++)
		is_address |= fetch->ops[i].code == HPROBE_OP_LOAD;
	fetch->ops[index].imm = slot;
	fetch->ops[index].arg = is_go && is_address;
	return true;
}

/* A call may enter at one location and return at another, so all use the same slots. */
static void allocate_saved_slots(struct binder *binder, struct hprobe_value *values)
{
	struct hprobe_fields *fields = binder->fields;

	for (int is_length = 0; is_length < 2; is_length++) {
		bool is_used = false;

		for (size_t i = 0; i < fields->nr_locations; i++)
			is_used |= set_saved_slot(
				is_length ? &values[i].length : &values[i].fetch,
				fields->entry_size, binder->frames[i].is_go,
				!is_length && hprobe_style__is_dynamic(values[i].style));
		if (is_used)
			fields->entry_size += HPROBE_SAVED_SLOT_SIZE;
	}
}

static enum hprobe_field_role get_role(const struct binder *binder, const struct hprobe_arg *arg,
				       bool implied)
{
	if (arg->base == HPROBE_BASE_DURATION)
		return HPROBE_ROLE_DURATION;
	if (arg->base != HPROBE_BASE_RETVAL || arg->nr_steps)
		return HPROBE_ROLE_ARGUMENT;
	for (size_t i = 0; implied && i < binder->fields->nr_locations; i++) {
		if (binder->frames[i].returns_void)
			return HPROBE_ROLE_VOID_RESULT;
	}
	return HPROBE_ROLE_RESULT;
}

static int add_field(struct binder *binder, const struct hprobe_arg *arg, bool implied)
{
	struct hprobe_fields *fields = binder->fields;
	struct hprobe_layout *layout = &fields->layout;
	struct hprobe_field field = { .offset = layout->size };
	struct hprobe_value *values;
	int ret;

	if (layout->nr == HPROBE_MAX_ARGS)
		return hprobe_error__set(binder->scan.err, -EINVAL,
					 "An event may have %d arguments at most.",
					 HPROBE_MAX_ARGS);
	values = fields->values[layout->nr] = calloc(fields->nr_locations, sizeof(*values));
	if (!values)
		return -ENOMEM;
	ret = bind_values(binder, arg, implied, &field, values);
	ret = ret ?: set_field_name(binder, arg, field.name);
	if (ret)
		return ret;

	allocate_saved_slots(binder, values);
	field.role = get_role(binder, arg, implied);
	if (hprobe_style__is_dynamic(field.style)) {
		field.element_size = field.size;
		field.size = sizeof(u32);
		layout->nr_strings++;
	}
	layout->size += field.size + 1;
	binder->has_retval |= arg->base == HPROBE_BASE_RETVAL && !arg->nr_steps;
	ret = hprobe_array__add(layout, field);
	for (size_t i = fields->nr_locations; !ret && i--;)
		ret = hprobe_field__add_enumerators(&layout->entries[layout->nr - 1],
						    &values[i].type);
	return ret;
}

static int add_string_elements(struct binder *binder, const struct hprobe_arg *arg)
{
	int ret = 0;

	for (; !ret && binder->element < arg->nr_elements; binder->element++)
		ret = add_field(binder, arg, false);
	binder->element = 0;
	return ret;
}

/* Add a field for each variable of the first location that has debug information. */
static int add_variables(struct binder *binder, const struct hprobe_arg *all)
{
	struct hprobe_binding binding = { binder->frames, all, &binder->scan, false, true, 0 };
	struct hprobe_arg arg = *all;
	size_t nr;
	int ret;

	while ((ret = hprobe_binding__describe(&binding)) == -EINVAL &&
	       binding.frame + 1 < binder->frames + binder->fields->nr_locations)
		binding.frame++;

	arg.base = HPROBE_BASE_VARIABLE;
	nr = binding.frame->variables.nr;
	if (all->base == HPROBE_BASE_PARAMS || binder->on_return)
		nr = binding.frame->nr_params;
	for (size_t i = 0; !ret && i < nr; i++) {
		const char *name = binding.frame->variables.entries[i].name;

		if (!name)
			continue;
		arg.base_name = hprobe_span__from_string(name);
		ret = add_field(binder, &arg, true);
	}
	return ret;
}

static int add_implied_field(struct binder *binder, const char *text)
{
	struct hprobe_arg arg;

	binder->scan.text = binder->scan.pos = text;
	return hprobe_arg__parse(&arg, &binder->scan) ?: add_field(binder, &arg, true);
}

static int add_usdt_args(struct binder *binder)
{
	const struct hprobe_scanner saved_scan = binder->scan;
	unsigned int nr = 0;
	char text[16];
	int ret = 0;

	for (size_t i = 0; i < binder->fields->nr_locations; i++)
		nr = max(nr, hprobe_usdt__count_args(binder->frames[i].location->usdt_args));
	for (unsigned int i = 1; !ret && i <= nr; i++) {
		scnprintf(text, sizeof(text), "$arg%u", i);
		ret = add_implied_field(binder, text);
	}
	binder->scan = saved_scan;
	return ret;
}

static bool is_measured(const struct hprobe_aggregation *aggregation, const char *name)
{
	for (u32 i = 0; aggregation && i < aggregation->nr_measures; i++) {
		if (!strcmp(aggregation->measures[i].name ?: "", name))
			return true;
	}
	return false;
}

/* Whether the run needs $duration, and the event's text lacks it. */
static bool needs_duration(const struct binder *binder)
{
	const struct hprobe_layout *layout = &binder->fields->layout;
	const struct hprobe_event *event = binder->event;

	if (!binder->on_return || hprobe_layout__find_role(layout, HPROBE_ROLE_DURATION))
		return false;
	if (event->request->timed)
		return layout->nr < HPROBE_MAX_ARGS;
	return is_measured(event->plan->options.aggregation, "duration") &&
	       !is_name_used(layout, "duration");
}

static int add_fields(struct binder *binder)
{
	const struct hprobe_spec *spec = binder->event->request->spec;
	struct hprobe_layout *layout = &binder->fields->layout;
	struct hprobe_arg arg;
	int ret = 0;

	hprobe_scanner__skip_spaces(&binder->scan);
	if (spec->kind == HPROBE_USDT && !*binder->scan.pos)
		return add_usdt_args(binder);

	while (!ret && *binder->scan.pos) {
		ret = hprobe_arg__parse(&arg, &binder->scan);
		if (ret)
			return ret;
		if (arg.base == HPROBE_BASE_PARAMS && spec->kind == HPROBE_USDT)
			ret = add_usdt_args(binder);
		else if (arg.base == HPROBE_BASE_PARAMS || arg.base == HPROBE_BASE_VARS)
			ret = add_variables(binder, &arg);
		else if (is_string_array(&arg))
			ret = add_string_elements(binder, &arg);
		else
			ret = add_field(binder, &arg, false);
	}
	if (!ret && binder->on_return && !binder->has_retval && layout->nr < HPROBE_MAX_ARGS)
		ret = add_implied_field(binder, "$retval");
	if (!ret && needs_duration(binder))
		ret = add_implied_field(binder, "$duration");
	return ret;
}

int hprobe_fields__bind(struct hprobe_fields *fields, const struct hprobe_event *event,
			struct hprobe_frame_cache *cache, struct hprobe_error *err)
{
	const struct hprobe_spec *spec = event->request->spec;
	const struct hprobe_match *match = event->match;
	struct binder binder = {
		.fields = fields,
		.event = event,
		.frames = calloc(match->nr_locations, sizeof(*binder.frames)),
		.scan = { spec->args ?: "", spec->args ?: "", err },
		.on_return = hprobe_spec__is_return(spec),
	};
	int ret;

	if (!binder.frames)
		return -ENOMEM;
	fields->nr_locations = match->nr_locations;
	fields->on_return = binder.on_return;
	fields->entry_size = sizeof(struct hprobe_entry_values);
	fields->layout.size = HPROBE_RECORD_FIXED;
	for (size_t i = 0; i < match->nr_locations; i++) {
		hprobe_frame__init(&binder.frames[i], &match->locations[i], cache);
		binder.frames[i].line = spec->where == HPROBE_WHERE_LINE ? spec->line : 0;
	}

	ret = add_fields(&binder);

	for (size_t i = 0; i < match->nr_locations; i++)
		hprobe_frame__exit(&binder.frames[i]);
	free(binder.frames);
	return ret;
}

void hprobe_fields__exit(struct hprobe_fields *fields)
{
	for (size_t i = 0; i < ARRAY_SIZE(fields->values); i++)
		free(fields->values[i]);
	hprobe_layout__exit(&fields->layout);
}
