// SPDX-License-Identifier: GPL-2.0
/* Locates arguments and results by the architecture's default calling convention. */
#include <linux/kernel.h>
#include "util/hidden-probe/core/location.h"
#include "frame.h"
#include "object.h"

/* No valid struct that fits in registers has more members, at any depth. */
constexpr int MAX_MEMBERS = 256;

void hprobe_frame__locate_argument_word(struct hprobe_frame *frame, unsigned int index,
					struct hprobe_object *object)
{
	enum hprobe_convention convention = hprobe_frame__get_convention(frame);
	const struct hprobe_reg_list *args = frame->is_go ? &frame->abi->go_args :
							    &frame->abi->args;
	unsigned int nr_regs = convention == HPROBE_CONVENTION_GO_STACK ? 0 : args->nr;

	if (convention == HPROBE_CONVENTION_UNKNOWN)
		return;
	if (index >= nr_regs) {
		hprobe_object__add_memory(object, HPROBE_REG_SP,
					  frame->abi->return_addr_size +
						  (u64)(index - nr_regs) * frame->word_size);
		return;
	}
	hprobe_object__add_reg(object, args->regs[index], frame->word_size);
	/* The length of a Go string comes next. */
	if (index + 1 < nr_regs)
		hprobe_object__add_reg(object, args->regs[index + 1], frame->word_size);
}

struct classes {
	u64 first_bit;	  /* of the struct whose members are being classified */
	u8 integer_words; /* see struct hprobe_arg_type */
	unsigned int nr_members;
};

/* Add the words of @member to the classes in @data. Returns -1 if it is not plain. */
static int classify_member(const struct hprobe_member *member, void *data)
{
	const struct hprobe_type *type = &member->type;
	struct classes *classes = data;
	u64 first = classes->first_bit + member->first_bit;
	u64 last = first + (member->bits ?: type->size * 8) - 1;
	int ret;

	if (type->irregular || !type->kind || ++classes->nr_members > MAX_MEMBERS)
		return -1;
	if (type->kind == HPROBE_TYPE_STRUCT) {
		classes->first_bit = first;
		ret = type->ops->walk_members(type, classify_member, classes);
		classes->first_bit -= member->first_bit;
		return ret;
	}
	if (!type->size)
		return 0;
	if (last < first || last >= HPROBE_MAX_SIZE_IN_REGS * 8)
		return -1;
	if (type->kind == HPROBE_TYPE_ARRAY) {
		if (type->ops->get_target(type).kind != HPROBE_TYPE_INTEGER)
			return -1;
	} else if (!member->bits && first % (type->size * 8)) {
		return -1;
	}
	if (type->kind == HPROBE_TYPE_FLOAT)
		return type->size <= sizeof(u64) ? 0 : -1;
	classes->integer_words |= BIT(first / 64) | BIT(last / 64);
	return 0;
}

static struct hprobe_arg_type get_arg_type(const struct hprobe_type *type)
{
	struct hprobe_member whole = { .type = *type };
	struct classes classes = {};
	bool is_plain = type->size <= HPROBE_MAX_SIZE_IN_REGS && !classify_member(&whole, &classes);

	return (struct hprobe_arg_type){ type->size, is_plain, classes.integer_words };
}

static void add_location(const struct hprobe_frame *frame, struct hprobe_arg_location location,
			 struct hprobe_object *object)
{
	if (location.in_memory)
		hprobe_object__add_memory(object, location.base, location.offset);
	for (int i = 0; i < location.nr_regs; i++) {
		if (location.regs[i] == HPROBE_REG_NONE)
			hprobe_object__add(object, &(struct hprobe_fetch){}, false,
					   frame->word_size);
		else
			hprobe_object__add_reg(object, location.regs[i], frame->word_size);
	}
}

/* Initialize @call for the function of @frame. Returns the location of a struct result. */
static struct hprobe_arg_location start_call(struct hprobe_call *call,
					     const struct hprobe_frame *frame)
{
	struct hprobe_arg_location location;
	struct hprobe_arg_type type;

	*call = (struct hprobe_call){ .is_32bit = frame->is_32bit };
	if (frame->result.kind != HPROBE_TYPE_STRUCT || (frame->is_rust && frame->result.is_text))
		return (struct hprobe_arg_location){};
	type = get_arg_type(&frame->result);
	location = hprobe_arch.get_result_location(call, &type);
	/* Rust does not specify whether it passes or returns the address of a struct. */
	call->is_unknown |= frame->is_rust;
	location.in_memory &= !frame->is_rust;
	return location;
}

void hprobe_frame__locate_by_convention(const struct hprobe_frame *frame, size_t param,
					struct hprobe_object *object)
{
	struct hprobe_arg_location location = {};
	struct hprobe_call call;

	start_call(&call, frame);
	for (size_t i = 0; i <= param; i++) {
		const struct hprobe_type *type = &frame->variables.entries[i].type;
		struct hprobe_arg_type arg_type = get_arg_type(type);

		call.is_unknown |= type->irregular || !type->kind;
		location = hprobe_arch.get_arg_location(&call, &arg_type);
	}
	object->nr_pieces = 0;
	add_location(frame, location, object);
}

void hprobe_frame__locate_struct_result(const struct hprobe_frame *frame,
					struct hprobe_object *object)
{
	add_location(frame, start_call(&(struct hprobe_call){}, frame), object);
}

static bool is_one_word(const struct hprobe_type *type, unsigned int word_size)
{
	return (type->kind == HPROBE_TYPE_INTEGER || type->kind == HPROBE_TYPE_POINTER) &&
	       type->size <= word_size;
}

const struct hprobe_variable *hprobe_frame__find_param_in_word(const struct hprobe_frame *frame,
							       unsigned int index)
{
	struct hprobe_call call = {};

	if (!frame->is_go)
		start_call(&call, frame);
	if (call.is_unknown || call.nr_regs || call.stack_size)
		return NULL;

	for (size_t i = 0; i < frame->nr_params; i++) {
		const struct hprobe_variable *param = &frame->variables.entries[i];
		const struct hprobe_type *type = &param->type;

		if (type->kind == HPROBE_TYPE_FLOAT && type->size <= frame->word_size &&
		    !frame->is_32bit)
			continue;
		if (!is_one_word(type, frame->word_size) && !type->is_text)
			break;
		if (!index)
			return param;
		if (type->is_text && !--index)
			break;
		index--;
	}
	return NULL;
}
