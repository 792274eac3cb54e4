// SPDX-License-Identifier: GPL-2.0
/* Locates the base of an argument: a variable, a register, an argument word or a symbol. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include "util/hidden-probe/core/location.h"
#include "util/hidden-probe/symbol/binary.h"
#include "bind.h"
#include "data.h"
#include "frame.h"

#define reject_base(binding, ...) \
	hprobe_scanner__fail((binding)->scan, (binding)->arg->base_text, __VA_ARGS__)

#define RAW_FORMS "$argN, %REG and +OFFSET(VALUE) need none."

int hprobe_binding__describe(const struct hprobe_binding *binding)
{
	const struct hprobe_location *location = binding->frame->location;
	int ret = hprobe_frame__describe(binding->frame);

	if (ret || binding->frame->described)
		return ret;
	if (!location->binary && location->changed_abi)
		return reject_base(
			binding,
			"%s is a compiler's clone, whose parameters only the DWARF of vmlinux locates.\n%s",
			location->symbol,
			"Install it (Debian: linux-image-$(uname -r)-dbg), or name a %REG.");
	if (!location->binary)
		return reject_base(binding,
				   "Names and types need BTF, which lacks %s or has several.\n%s",
				   location->symbol ?: "this function", RAW_FORMS);
	return reject_base(binding,
			   "Names and types need DWARF, and %s has none for this location.\n%s %s",
			   hprobe_binary__get_path(location->binary),
			   "Build it with -g, or install its debug package.", RAW_FORMS);
}

/* Whether @arg selects a member or an element, which needs the type of its base. */
static bool needs_type(const struct hprobe_arg *arg)
{
	return arg->nr_steps && arg->steps[0].kind != HPROBE_STEP_OFFSET;
}

static int find_variable(const struct hprobe_binding *binding, struct hprobe_object *object)
{
	struct hprobe_span name = binding->arg->base_name;
	struct hprobe_frame *frame = binding->frame;
	struct hprobe_names names = {};
	struct hprobe_variable global;
	int ret = hprobe_binding__describe(binding);

	if (ret)
		return ret;
	for (size_t i = frame->variables.nr; i--;) {
		if (!hprobe_span__equals(name, frame->variables.entries[i].name))
			continue;
		if (binding->on_return && i >= frame->nr_params)
			return reject_base(binding, "Local variables are gone at a return. %s",
					   "There are the parameters, $retval and $duration.");
		if (!frame->binary && !frame->at_entry)
			return reject_base(binding,
					   "BTF tells where a parameter is only at the entry. %s",
					   "Name its register instead.");
		hprobe_frame__locate(frame, &frame->variables.entries[i], object);
		object->is_saved = binding->on_return;
		return 0;
	}
	if (hprobe_frame__find_global(frame, name, &global)) {
		hprobe_frame__locate(frame, &global, object);
		return 0;
	}
	for (size_t i = 0; i < (binding->on_return ? frame->nr_params : frame->variables.nr); i++)
		hprobe_names__add(&names, frame->variables.entries[i].name);
	if (binding->on_return)
		hprobe_names__add(&names, "$retval, $duration");
	return reject_base(binding, "There is no such variable here. There are: %s.",
			   hprobe_names__get_text(&names));
}

/* Like find_variable(), with a hint for other tracers' names such as arg0. */
static int find_named_variable(const struct hprobe_binding *binding, struct hprobe_object *object)
{
	int ret = find_variable(binding, object);
	u64 number;

	if (ret == -EINVAL && hprobe_span__is_numbered(binding->arg->base_name, "arg", &number))
		return reject_base(binding,
				   "Arguments count from $arg1: bpftrace's arg0 is $arg1.");
	return ret;
}

static int find_usdt_argument(const struct hprobe_binding *binding, struct hprobe_object *object)
{
	unsigned int nr = hprobe_usdt__count_args(binding->frame->location->usdt_args);

	if (!nr)
		return reject_base(binding, "This probe has no arguments.");
	if (binding->arg->number > nr)
		return reject_base(binding, "This probe's arguments run from $arg1 to $arg%u.", nr);
	hprobe_usdt__locate(binding->frame, binding->arg->number - 1, object);
	return 0;
}

static int find_argument(const struct hprobe_binding *binding, struct hprobe_object *object)
{
	unsigned int index = binding->arg->number - 1;
	struct hprobe_frame *frame = binding->frame;
	const struct hprobe_variable *param;
	bool use_types = true;
	int ret = 0;

	if (frame->location->kind == HPROBE_LOCATION_USDT)
		return find_usdt_argument(binding, object);
	if (frame->location->kind == HPROBE_LOCATION_INSIDE && !frame->at_entry)
		return reject_base(
			binding,
			"Arguments have numbered locations only at the entry. Name a variable or a register instead.");

	/* The convention of Go, and of the kernel outside its clones, is known without types. */
	if (needs_type(binding->arg))
		ret = hprobe_binding__describe(binding);
	else if (!frame->at_entry || frame->location->changed_abi ||
		 (frame->binary ? !frame->is_go : !binding->arg->cast.style))
		ret = hprobe_frame__describe(frame);
	else
		use_types = false;
	if (ret)
		return ret;

	param = use_types ? hprobe_frame__find_param_in_word(frame, index) : NULL;
	if (param && !(frame->is_go && frame->at_entry))
		hprobe_frame__locate(frame, param, object);
	else
		hprobe_frame__locate_argument_word(frame, index, object);
	if (param)
		object->type = param->type;
	object->is_saved = binding->on_return;
	return 0;
}

static int find_result(const struct hprobe_binding *binding, struct hprobe_object *object)
{
	struct hprobe_frame *frame = binding->frame;
	int ret;

	if (!binding->on_return)
		return reject_base(binding, "Only a uretprobe or a kretprobe has a return value.");
	if (needs_type(binding->arg))
		ret = hprobe_binding__describe(binding);
	else
		ret = hprobe_frame__describe(frame);
	if (!ret)
		hprobe_frame__locate_result(frame, object);
	return ret;
}

static int find_duration(const struct hprobe_binding *binding, struct hprobe_object *object)
{
	struct hprobe_fetch fetch;

	if (!binding->on_return)
		return reject_base(binding, "Only a uretprobe or a kretprobe has a duration.");
	hprobe_fetch__start(&fetch, HPROBE_OP_DURATION, 0, 0);
	hprobe_object__add(object, &fetch, false, 0);
	object->type = (struct hprobe_type){ .kind = HPROBE_TYPE_INTEGER, .size = sizeof(u64) };
	return 0;
}

static int find_register(const struct hprobe_binding *binding, struct hprobe_object *object)
{
	const struct hprobe_subreg *subreg = &binding->arg->reg;
	const struct hprobe_location *location = binding->frame->location;
	struct hprobe_fetch fetch;

	if (binding->frame->abi->missing_regs & BIT(subreg->reg))
		return reject_base(binding, "A 32-bit program has no such register.");
	if (subreg->reg == HPROBE_REG_PC && binding->on_return)
		return reject_base(binding,
				   "A return event has no %%ip. Its samples have the address.");

	if (subreg->reg != HPROBE_REG_PC)
		hprobe_fetch__start(&fetch, HPROBE_OP_REG, subreg->reg, 0);
	else
		hprobe_fetch__start(&fetch, HPROBE_OP_REG, HPROBE_REG_LOAD_BIAS, location->addr);
	hprobe_object__add(object, &fetch, false, 0);
	object->first_bit = subreg->first_bit;
	if (subreg->size)
		object->type =
			(struct hprobe_type){ .kind = HPROBE_TYPE_INTEGER, .size = subreg->size };
	return 0;
}

static int find_symbol(const struct hprobe_binding *binding, struct hprobe_object *object)
{
	const struct hprobe_location *location = binding->frame->location;
	char *name = strndup(binding->arg->base_name.start, binding->arg->base_name.len);
	int ret;

	if (!name)
		return -ENOMEM;
	ret = hprobe_frame__locate_symbol(binding->frame, name, binding->arg->number, object);
	free(name);
	if (ret == -ENOENT)
		return reject_base(binding, "%s defines no such symbol.",
				   location->binary ? hprobe_binary__get_path(location->binary) :
						      "The kernel");
	if (ret == -ENOTUNIQ)
		return reject_base(binding,
				   "Several symbols have this name. Give one as @ADDRESS.");
	return ret;
}

int hprobe_binding__bind_base(const struct hprobe_binding *binding, struct hprobe_object *object)
{
	const struct hprobe_arg *arg = binding->arg;
	struct hprobe_fetch fetch;

	hprobe_object__init(object);
	switch (arg->base) {
	case HPROBE_BASE_VARIABLE:
		return find_named_variable(binding, object);
	case HPROBE_BASE_ARG:
		return find_argument(binding, object);
	case HPROBE_BASE_RETVAL:
		return find_result(binding, object);
	case HPROBE_BASE_DURATION:
		return find_duration(binding, object);
	case HPROBE_BASE_REG:
		return find_register(binding, object);
	case HPROBE_BASE_SYMBOL:
		return find_symbol(binding, object);
	case HPROBE_BASE_ADDRESS:
		hprobe_data__fetch_address(binding->frame, arg->number, &fetch);
		hprobe_object__add(object, &fetch, true, 0);
		return 0;
	case HPROBE_BASE_STACK:
		hprobe_object__add_memory(object, HPROBE_REG_SP,
					  arg->number * binding->frame->word_size);
		return 0;
	case HPROBE_BASE_IMMEDIATE:
		hprobe_fetch__start(&fetch, HPROBE_OP_CONST, 0, arg->number);
		hprobe_object__add(object, &fetch, false, 0);
		return 0;
	case HPROBE_BASE_PARAMS:
	case HPROBE_BASE_VARS:
	case HPROBE_BASE_COMM:
	default:
		return 0;
	}
}
