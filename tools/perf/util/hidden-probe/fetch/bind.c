// SPDX-License-Identifier: GPL-2.0
/* Follows an argument's members and pointers from its base, and reads the resulting object. */
#include <errno.h>
#include <linux/kernel.h>
#include "util/hidden-probe/core/location.h"
#include "bind.h"
#include "frame.h"

/* Corrupt DWARF can make a struct its own anonymous member. */
constexpr int MAX_ANONYMOUS = 1024;
/* A longer array is read only up to its NUL, as the rest may not be paged in. */
constexpr int MAX_WHOLE_ARRAY = 256;

struct search {
	struct hprobe_span name;
	struct hprobe_member found;
	struct hprobe_names member_names;
	unsigned int nr_anonymous;
};

static int match_member(const struct hprobe_member *member, void *data)
{
	struct search *search = data;

	if (hprobe_span__equals(search->name, member->name)) {
		search->found = *member;
		return 1;
	}
	hprobe_names__add(&search->member_names, member->name);
	if (member->name || member->type.kind != HPROBE_TYPE_STRUCT ||
	    ++search->nr_anonymous > MAX_ANONYMOUS ||
	    !member->type.ops->walk_members(&member->type, match_member, search))
		return 0;
	search->found.first_bit += member->first_bit;
	return 1;
}

bool hprobe_type__find_member(const struct hprobe_type *type, const char *name,
			      struct hprobe_member *member)
{
	struct search search = { .name = hprobe_span__from_string(name) };

	if (type->kind != HPROBE_TYPE_STRUCT ||
	    !type->ops->walk_members(type, match_member, &search))
		return false;
	*member = search.found;
	return true;
}

/* Set @fetch to the value of a scalar @object, or to the first @size bytes of any other. */
static void read_scalar(const struct hprobe_object *object, unsigned int size,
			struct hprobe_fetch *fetch)
{
	const struct hprobe_type *type = &object->type;

	if (type->kind && type->size && (type->kind < HPROBE_TYPE_ARRAY || type->size < size))
		size = min_t(u64, type->size, sizeof(u64));
	hprobe_object__read(object, 0, object->bits ?: size * 8, type->is_signed, fetch);
}

/* Replace the pointer or array @object with its target, which has @type. */
static void follow_pointer(struct hprobe_object *object, unsigned int word_size,
			   struct hprobe_type type)
{
	struct hprobe_fetch address;

	if (object->type.kind == HPROBE_TYPE_ARRAY)
		hprobe_object__fetch_address(object, &address);
	else
		read_scalar(object, word_size, &address);
	hprobe_object__init(object);
	hprobe_object__add(object, &address, true, 0);
	object->type = type;
}

static int select_member(const struct hprobe_binding *binding, const struct hprobe_step *step,
			 struct hprobe_object *object)
{
	struct hprobe_type *type = &object->type;
	struct search search = { .name = step->text };

	/* Go and C++'s references write a dot for both. */
	if (type->kind == HPROBE_TYPE_POINTER || type->kind == HPROBE_TYPE_ARRAY)
		follow_pointer(object, binding->frame->word_size, type->ops->get_target(type));
	if (type->kind != HPROBE_TYPE_STRUCT)
		return hprobe_scanner__fail(
			binding->scan, step->text,
			"What comes before is not known to have members. Read memory with +OFFSET(VALUE) instead.");
	if (!type->ops->walk_members(type, match_member, &search))
		return hprobe_scanner__fail(binding->scan, step->text,
					    "There is no such member. There are: %s.",
					    hprobe_names__get_text(&search.member_names));
	object->type = search.found.type;
	object->first_bit += search.found.first_bit;
	object->bits = search.found.bits;
	return 0;
}

static int select_element(const struct hprobe_binding *binding, const struct hprobe_step *step,
			  struct hprobe_object *object)
{
	struct hprobe_type *type = &object->type;

	if (type->kind == HPROBE_TYPE_POINTER)
		follow_pointer(object, binding->frame->word_size, type->ops->get_target(type));
	else if (type->kind == HPROBE_TYPE_ARRAY)
		*type = type->ops->get_target(type);
	else
		type->size = 0;
	if (!type->size)
		return hprobe_scanner__fail(
			binding->scan, step->text,
			"What comes before is not known to have elements. Read memory with +OFFSET(VALUE) instead.");
	object->first_bit += step->number * type->size * 8;
	return 0;
}

static int apply_step(const struct hprobe_binding *binding, const struct hprobe_step *step,
		      struct hprobe_object *object)
{
	if (step->kind == HPROBE_STEP_MEMBER)
		return select_member(binding, step, object);
	if (step->kind == HPROBE_STEP_INDEX)
		return select_element(binding, step, object);
	follow_pointer(object, binding->frame->word_size, (struct hprobe_type){});
	hprobe_fetch__append(&object->pieces[0].fetch, HPROBE_OP_ADD, 0, step->number);
	return 0;
}

static bool is_char_array(const struct hprobe_type *type)
{
	struct hprobe_type element;

	if (type->kind != HPROBE_TYPE_ARRAY)
		return false;
	element = type->ops->get_target(type);
	return element.kind == HPROBE_TYPE_INTEGER && element.size == 1;
}

/* Whether @arg names the first byte of a string, as +OFFSET(VALUE) and @SYMBOL do in kprobes. */
static bool is_memory_reference(const struct hprobe_arg *arg)
{
	if (arg->nr_steps)
		return arg->steps[arg->nr_steps - 1].kind == HPROBE_STEP_OFFSET;
	return arg->base == HPROBE_BASE_SYMBOL || arg->base == HPROBE_BASE_ADDRESS;
}

static bool is_go_word(const struct hprobe_binding *binding, const struct hprobe_object *object)
{
	const struct hprobe_arg *arg = binding->arg;

	return binding->frame->is_go && !object->type.kind && !arg->nr_steps &&
	       (arg->base == HPROBE_BASE_ARG || arg->base == HPROBE_BASE_RETVAL);
}

static bool points_to_cxx_string(const struct hprobe_type *type)
{
	return type->kind == HPROBE_TYPE_POINTER && type->ops->get_target(type).cxx_string;
}

/* Whether a value of @type is shown as text by default. */
static bool is_text(const struct hprobe_type *type)
{
	return type->is_text || type->cxx_string || is_char_array(type) ||
	       (type->is_reference && points_to_cxx_string(type));
}

/* Set the address of the data in @value, and its length if @object has one. */
static int bind_string(const struct hprobe_binding *binding, struct hprobe_object *object,
		       struct hprobe_value *value)
{
	const struct hprobe_type *type = &object->type;
	unsigned int word_size = binding->frame->word_size;
	u32 word_bits = word_size * 8;

	value->style = HPROBE_STYLE_STRING;
	if (points_to_cxx_string(type))
		follow_pointer(object, word_size, type->ops->get_target(type));
	if (type->cxx_string == HPROBE_CXX_STRING_LIBCXX) {
		hprobe_object__fetch_address(object, &value->fetch);
		hprobe_fetch__append(&value->fetch, HPROBE_OP_LIBCXX_STRING, word_size, 0);
	} else if (type->is_text || type->cxx_string || is_go_word(binding, object)) {
		u32 pointer_bit = type->cxx_string == HPROBE_CXX_STRING_LENGTH_FIRST ? word_bits :
										       0;

		hprobe_object__read(object, pointer_bit, word_bits, false, &value->fetch);
		hprobe_object__read(object, word_bits - pointer_bit, word_bits, false,
				    &value->length);
		if (!value->length.nr && binding->arg->cast.style <= HPROBE_STYLE_STRING &&
		    !binding->arg->nr_elements)
			value->fetch.nr = 0;
	} else if (type->kind == HPROBE_TYPE_ARRAY || is_memory_reference(binding->arg)) {
		hprobe_object__fetch_address(object, &value->fetch);
		if (type->size > 1 && type->size <= MAX_WHOLE_ARRAY)
			hprobe_fetch__start(&value->length, HPROBE_OP_CONST, 0, type->size);
	} else if (!type->kind || (type->kind != HPROBE_TYPE_STRUCT && type->size == word_size)) {
		read_scalar(object, word_size, &value->fetch);
	} else {
		return hprobe_scanner__fail(
			binding->scan, binding->arg->text,
			"Only a pointer or an array can be read as a string, a buffer or an array.");
	}
	return 0;
}

static int bind_buffer(const struct hprobe_binding *binding, struct hprobe_object *object,
		       struct hprobe_value *value)
{
	struct hprobe_binding length_binding = *binding;
	struct hprobe_value length;
	struct hprobe_arg arg;
	int ret;

	length_binding.arg = &arg;
	ret = bind_string(binding, object, value);
	ret = ret ?: hprobe_arg__parse_length(binding->arg, binding->scan, &arg);
	ret = ret ?: hprobe_binding__bind_value(&length_binding, &length);
	if (ret)
		return ret;
	if (length.style > HPROBE_STYLE_HEX)
		return hprobe_scanner__fail(binding->scan, arg.text,
					    "The length of a buffer must be a byte count.");
	/* A word of an unknown type may hold an int, whose upper half is undefined. */
	if (!arg.cast.style && !length.type.kind && arg.base != HPROBE_BASE_IMMEDIATE)
		hprobe_fetch__extract(&length.fetch, 0, 32, true);
	value->style = HPROBE_STYLE_BUFFER;
	value->length = length.fetch;
	if (!length.fetch.nr)
		value->fetch.nr = 0;
	return 0;
}

static int bind_array(const struct hprobe_binding *binding, struct hprobe_object *object,
		      struct hprobe_value *value)
{
	const struct hprobe_cast *cast = &binding->arg->cast;
	const struct hprobe_type *type = &object->type;
	u64 size = cast->size;
	int ret;

	if (!size && (type->kind == HPROBE_TYPE_POINTER || type->kind == HPROBE_TYPE_ARRAY))
		size = type->ops->get_target(type).size;
	if (size != 1 && size != 2 && size != 4 && size != 8)
		return hprobe_scanner__fail(
			binding->scan, binding->arg->text,
			"The size of an element is not known. Give it in the type, as in u32[4].");
	ret = bind_string(binding, object, value);
	value->style = HPROBE_STYLE_ARRAY;
	value->element_style = cast->style == HPROBE_STYLE_SYMBOL ? HPROBE_STYLE_HEX : cast->style;
	value->size = size;
	hprobe_fetch__start(&value->length, HPROBE_OP_CONST, 0, size * binding->arg->nr_elements);
	return ret;
}

/* Bind element @binding->element of an array of pointers to strings. */
static int bind_string_element(const struct hprobe_binding *binding, struct hprobe_object *object,
			       struct hprobe_value *value)
{
	unsigned int word_size = binding->frame->word_size;
	int ret = bind_string(binding, object, value);

	value->length.nr = 0;
	hprobe_fetch__append(&value->fetch, HPROBE_OP_LOAD, word_size,
			     (u64)binding->element * word_size);
	return ret;
}

/* Whether the argument is a plain $argN, and only the pointer of the string @type. */
static bool is_first_word(const struct hprobe_binding *binding, const struct hprobe_type *type)
{
	return binding->arg->base == HPROBE_BASE_ARG && !binding->arg->nr_steps && type->is_text;
}

static int reject_aggregate(const struct hprobe_binding *binding, const struct hprobe_type *type)
{
	struct search search = {};

	if (type->kind == HPROBE_TYPE_ARRAY)
		return hprobe_scanner__fail(binding->scan, binding->arg->text,
					    "This is an array. Pick an element with [N].");
	type->ops->walk_members(type, match_member, &search);
	return hprobe_scanner__fail(binding->scan, binding->arg->text,
				    "This is a struct. Pick one of its members: %s.",
				    hprobe_names__get_text(&search.member_names));
}

static enum hprobe_style get_default_style(const struct hprobe_binding *binding,
					   const struct hprobe_type *type)
{
	if (type->kind == HPROBE_TYPE_FLOAT && !type->is_complex && type->size >= sizeof(float))
		return HPROBE_STYLE_FLOAT;
	/* The type of a register has only its size. */
	if (type->kind != HPROBE_TYPE_INTEGER || binding->arg->base == HPROBE_BASE_REG)
		return HPROBE_STYLE_HEX;
	return type->is_signed ? HPROBE_STYLE_SIGNED : HPROBE_STYLE_UNSIGNED;
}

static u8 get_default_size(const struct hprobe_binding *binding, const struct hprobe_type *type)
{
	u8 size = 1;

	/* An error number fits an int, whose upper half is undefined in a register. */
	if (!type->kind && binding->arg->cast.style == HPROBE_STYLE_ERRNO)
		return sizeof(int);
	if (!type->kind || !type->size || is_first_word(binding, type))
		return binding->frame->word_size;
	while (size < type->size && size < sizeof(u64))
		size *= 2;
	return size;
}

static int bind_number(const struct hprobe_binding *binding, const struct hprobe_object *object,
		       struct hprobe_value *value)
{
	const struct hprobe_cast *cast = &binding->arg->cast;
	const struct hprobe_type *type = &object->type;
	bool numbered = binding->arg->base == HPROBE_BASE_ARG && !binding->arg->nr_steps;
	bool is_result = binding->arg->base == HPROBE_BASE_RETVAL && !binding->arg->nr_steps;

	value->style = cast->style ?: get_default_style(binding, type);
	value->size = cast->size ?: get_default_size(binding, type);
	if (!cast->style && !numbered && type->kind >= HPROBE_TYPE_ARRAY && !binding->implied &&
	    !is_result)
		return reject_aggregate(binding, type);
	/* A part of a wider value would be mistaken for all of it. */
	if (!cast->style && !numbered && type->size > sizeof(u64))
		return 0;
	if (!cast->style)
		value->type = *type;
	read_scalar(object, value->size, &value->fetch);
	hprobe_fetch__extract(&value->fetch, cast->first_bit, cast->bits ?: value->size * 8,
			      hprobe_style__is_signed(value->style));
	return 0;
}

int hprobe_binding__bind_value(const struct hprobe_binding *binding, struct hprobe_value *value)
{
	const struct hprobe_arg *arg = binding->arg;
	struct hprobe_object object;
	int ret;

	value->style = HPROBE_STYLE_STRING;
	value->element_style = HPROBE_STYLE_NONE;
	value->size = 0;
	value->type = (struct hprobe_type){};
	value->fetch.nr = 0;
	value->length.nr = 0;
	value->is_comm = arg->base == HPROBE_BASE_COMM;
	if (value->is_comm)
		return 0;

	ret = hprobe_binding__bind_base(binding, &object);
	for (unsigned int i = 0; !ret && i < arg->nr_steps; i++)
		ret = apply_step(binding, &arg->steps[i], &object);
	if (ret)
		return ret;

	if (arg->nr_elements && arg->cast.style == HPROBE_STYLE_STRING)
		return bind_string_element(binding, &object, value);
	if (arg->nr_elements)
		return bind_array(binding, &object, value);
	if (arg->cast.style == HPROBE_STYLE_BUFFER)
		return bind_buffer(binding, &object, value);
	if (arg->cast.style == HPROBE_STYLE_STRING ||
	    (!arg->cast.style && is_text(&object.type) && !is_first_word(binding, &object.type)))
		return bind_string(binding, &object, value);
	return bind_number(binding, &object, value);
}
