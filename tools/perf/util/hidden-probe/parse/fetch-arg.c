// SPDX-License-Identifier: GPL-2.0
/* Parses one argument: its name, its base, the steps from there and its type. */
#include <stdio.h>
#include <string.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "spec.h"
#include "fetch-arg.h"

constexpr int MAX_STACK_SLOT = 2048;

static int parse_register(struct hprobe_arg *arg, struct hprobe_scanner *scan)
{
	struct hprobe_span name = hprobe_scanner__read_word(scan, "");

	arg->base = HPROBE_BASE_REG;
	if (hprobe_arch.parse_register(&arg->reg, name.start, name.len))
		return 0;
	return hprobe_scanner__fail(scan, name, "There is no such register. There are: %s.",
				    hprobe_arch.register_names);
}

static int parse_special_variable(struct hprobe_arg *arg, struct hprobe_scanner *scan)
{
	static const char *const plain[] = {
		[HPROBE_BASE_RETVAL] = "retval",     [HPROBE_BASE_PARAMS] = "params",
		[HPROBE_BASE_VARS] = "vars",	     [HPROBE_BASE_COMM] = "comm",
		[HPROBE_BASE_DURATION] = "duration", [HPROBE_BASE_REG] = "stack",
	};
	struct hprobe_span word = hprobe_scanner__read_word(scan, "");

	arg->reg.reg = HPROBE_REG_SP;
	for (arg->base = 0; arg->base < ARRAY_SIZE(plain); arg->base++) {
		if (hprobe_span__equals(word, plain[arg->base]))
			return 0;
	}
	if (hprobe_span__is_numbered(word, "arg", &arg->number)) {
		arg->base = HPROBE_BASE_ARG;
		if (!arg->number || arg->number > HPROBE_MAX_ARGS)
			return hprobe_scanner__fail(
				scan, word, "Arguments run from $arg1 to $arg%d.", HPROBE_MAX_ARGS);
		return 0;
	}
	if (hprobe_span__is_numbered(word, "stack", &arg->number)) {
		arg->base = HPROBE_BASE_STACK;
		if (arg->number > MAX_STACK_SLOT)
			return hprobe_scanner__fail(
				scan, word, "Slots run from $stack0 to $stack%d.", MAX_STACK_SLOT);
		return 0;
	}
	return hprobe_scanner__fail(
		scan, word, "There is no such variable. There are: %s.",
		"$argN, $retval, $duration, $params, $vars, $comm, $stack, $stackN");
}

static int parse_global(struct hprobe_arg *arg, struct hprobe_scanner *scan)
{
	if (isdigit(*scan->pos)) {
		arg->base = HPROBE_BASE_ADDRESS;
		return hprobe_scanner__read_number(scan, &arg->number);
	}
	arg->base = HPROBE_BASE_SYMBOL;
	arg->base_name = hprobe_scanner__read_word(scan, ".");
	if (!arg->base_name.len)
		return hprobe_scanner__fail(scan, hprobe_scanner__get_current_span(scan),
					    "A symbol or an address must follow @.");
	if (*scan->pos == '+' || *scan->pos == '-')
		return hprobe_scanner__read_number(scan, &arg->number);
	return 0;
}

static int parse_base(struct hprobe_arg *arg, struct hprobe_scanner *scan)
{
	if (hprobe_scanner__accept(scan, "%"))
		return parse_register(arg, scan);
	if (hprobe_scanner__accept(scan, "$"))
		return parse_special_variable(arg, scan);
	if (hprobe_scanner__accept(scan, "@"))
		return parse_global(arg, scan);
	if (hprobe_scanner__accept(scan, "\\")) {
		arg->base = HPROBE_BASE_IMMEDIATE;
		return hprobe_scanner__read_number(scan, &arg->number);
	}
	arg->base = HPROBE_BASE_VARIABLE;
	arg->base_name = hprobe_scanner__read_word(scan, "");
	if (arg->base_name.len && !isdigit(*arg->base_name.start))
		return 0;
	if (*scan->pos == '{')
		return hprobe_scanner__fail(
			scan, arg->base_name,
			"An event has no action block: perf stat counts, perf trace prints.");
	if (*scan->pos == '/')
		return hprobe_scanner__fail(scan, arg->base_name, "A condition goes in --filter.");
	return hprobe_scanner__fail(scan, arg->base_name, "A value must stand here: %s.\n%s",
				    "a name, $argN, $retval, %REG, @SYMBOL or +OFFSET(VALUE)",
				    "Put the event in single quotes, or the shell replaces $argN.");
}

static int reject_depth(const struct hprobe_scanner *scan)
{
	return hprobe_scanner__fail(scan, hprobe_scanner__get_current_span(scan),
				    "An argument may go through %d members and pointers at most.",
				    HPROBE_MAX_DEPTH);
}

static int add_step(struct hprobe_arg *arg, struct hprobe_scanner *scan, struct hprobe_step step)
{
	if (arg->nr_steps == HPROBE_MAX_DEPTH)
		return reject_depth(scan);
	arg->steps[arg->nr_steps++] = step;
	return 0;
}

static int expect_token(struct hprobe_scanner *scan, const char *token)
{
	if (hprobe_scanner__accept(scan, token))
		return 0;
	return hprobe_scanner__fail(scan, hprobe_scanner__get_current_span(scan),
				    "A '%s' is missing here.", token);
}

static int parse_members(struct hprobe_arg *arg, struct hprobe_scanner *scan)
{
	int ret = 0;

	while (!ret) {
		struct hprobe_step step = { .kind = HPROBE_STEP_MEMBER };
		const char *start = scan->pos;

		if (hprobe_scanner__accept(scan, "->") || hprobe_scanner__accept(scan, ".")) {
			step.text = hprobe_scanner__read_word(scan, "");
			if (!step.text.len)
				return hprobe_scanner__fail(
					scan, step.text, "The name of a member is missing here.");
		} else if (hprobe_scanner__accept(scan, "[")) {
			step.kind = HPROBE_STEP_INDEX;
			ret = hprobe_scanner__read_number(scan, &step.number) ?:
				      expect_token(scan, "]");
			step.text = hprobe_scanner__get_span_since(scan, start);
		} else {
			break;
		}
		ret = ret ?: add_step(arg, scan, step);
	}
	return ret;
}

static int parse_fetch(struct hprobe_arg *arg, struct hprobe_scanner *scan, int depth)
{
	struct hprobe_step step = { .kind = HPROBE_STEP_OFFSET };
	const char *start = scan->pos;
	int ret;

	if (!hprobe_scanner__accept(scan, "+") && !hprobe_scanner__accept(scan, "-")) {
		ret = parse_base(arg, scan);
		arg->base_text = hprobe_scanner__get_span_since(scan, start);
		return ret ?: parse_members(arg, scan);
	}
	if (depth == HPROBE_MAX_DEPTH)
		return reject_depth(scan);

	/* The "u" is redundant, since user and kernel addresses do not overlap. */
	hprobe_scanner__accept(scan, "u");
	ret = hprobe_scanner__read_number(scan, &step.number);
	if (*start == '-')
		step.number = -step.number;
	ret = ret ?: expect_token(scan, "(");
	hprobe_scanner__skip_spaces(scan);
	ret = ret ?: parse_fetch(arg, scan, depth + 1);
	hprobe_scanner__skip_spaces(scan);
	ret = ret ?: expect_token(scan, ")");
	step.text = hprobe_scanner__get_span_since(scan, start);
	return ret ?: add_step(arg, scan, step);
}

static bool is_width(u64 bits)
{
	return bits == 8 || bits == 16 || bits == 32 || bits == 64;
}

/* Parse the rest of bWIDTH@FIRST/SIZE. @bits is WIDTH, and the type begins at @start. */
static int parse_bit_field(struct hprobe_cast *cast, struct hprobe_scanner *scan, u64 bits,
			   const char *start)
{
	u64 first, container;
	int ret;

	ret = expect_token(scan, "@") ?: hprobe_scanner__read_number(scan, &first);
	ret = ret ?: expect_token(scan, "/") ?: hprobe_scanner__read_number(scan, &container);
	if (ret)
		return ret;
	if (!is_width(container) || !bits || bits > container || first > container - bits)
		return hprobe_scanner__fail(
			scan, hprobe_scanner__get_span_since(scan, start),
			"In bWIDTH@FIRST/SIZE, SIZE is 8, 16, 32 or 64, and the field must lie within it.");
	*cast = (struct hprobe_cast){ HPROBE_STYLE_UNSIGNED, container / 8, bits, first };
	return 0;
}

static int parse_cast(struct hprobe_cast *cast, struct hprobe_scanner *scan)
{
	static const struct {
		const char *name;
		struct hprobe_cast cast;
		bool sized;
	} types[] = {
		{ "u", { .style = HPROBE_STYLE_UNSIGNED }, true },
		{ "s", { .style = HPROBE_STYLE_SIGNED }, true },
		{ "x", { .style = HPROBE_STYLE_HEX }, true },
		{ "char", { .style = HPROBE_STYLE_CHAR, .size = 1 }, false },
		{ "symbol", { .style = HPROBE_STYLE_SYMBOL, .size = 8 }, false },
		{ "errno", { .style = HPROBE_STYLE_ERRNO }, false },
		{ "f32", { .style = HPROBE_STYLE_FLOAT, .size = 4 }, false },
		{ "f64", { .style = HPROBE_STYLE_FLOAT, .size = 8 }, false },
		{ "buffer", { .style = HPROBE_STYLE_BUFFER }, false },
		{ "string", { .style = HPROBE_STYLE_STRING }, false },
		{ "ustring", { .style = HPROBE_STYLE_STRING }, false },
	};
	struct hprobe_span word = hprobe_scanner__read_word(scan, "");
	u64 bits;

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		*cast = types[i].cast;
		if (hprobe_span__equals(word, types[i].name))
			return 0;
		if (types[i].sized && hprobe_span__is_numbered(word, types[i].name, &bits) &&
		    is_width(bits)) {
			cast->size = bits / 8;
			return 0;
		}
	}
	if (hprobe_span__is_numbered(word, "b", &bits))
		return parse_bit_field(cast, scan, bits, word.start);
	return hprobe_scanner__fail(
		scan, word, "There is no such type. There are: %s\n%s.",
		"u8, u16, u32, u64, s8 to s64, x8 to x64, u, s, x, f32, f64, char,",
		"string, ustring, symbol, errno, bWIDTH@FIRST/SIZE, buffer(LENGTH), TYPE[N]");
}

/* Parse the LENGTH of buffer(LENGTH): a constant, or a value with an optional integer type. */
static int parse_length(struct hprobe_arg *length, struct hprobe_scanner *scan)
{
	const char *start = scan->pos;
	int ret;

	*length = (struct hprobe_arg){ .base = HPROBE_BASE_IMMEDIATE };
	if (isdigit(*start))
		ret = hprobe_scanner__read_number(scan, &length->number);
	else
		ret = parse_fetch(length, scan, 0);
	if (!ret && hprobe_scanner__accept(scan, ":"))
		ret = parse_cast(&length->cast, scan);
	length->text = hprobe_scanner__get_span_since(scan, start);
	if (!ret && (length->cast.style > HPROBE_STYLE_HEX ||
		     (length->base >= HPROBE_BASE_PARAMS && length->base <= HPROBE_BASE_DURATION)))
		return hprobe_scanner__fail(scan, length->text,
					    "The length of a buffer must be a byte count.");
	return ret;
}

int hprobe_arg__parse_length(const struct hprobe_arg *buffer, const struct hprobe_scanner *scan,
			     struct hprobe_arg *length)
{
	struct hprobe_scanner part = { scan->text, buffer->length.start, scan->err };

	return parse_length(length, &part);
}

static int parse_element_count(struct hprobe_arg *arg, struct hprobe_scanner *scan)
{
	const char *start = scan->pos;
	u64 count;
	int ret = hprobe_scanner__read_number(scan, &count);

	if (ret)
		return ret;
	if (!count || count > HPROBE_MAX_ELEMENTS)
		return hprobe_scanner__fail(scan, hprobe_scanner__get_span_since(scan, start),
					    "An array has 1 to %d elements.", HPROBE_MAX_ELEMENTS);
	if (arg->cast.bits)
		return hprobe_scanner__fail(scan, hprobe_scanner__get_span_since(scan, start),
					    "A bit field cannot be the element type of an array.");
	arg->nr_elements = count;
	return expect_token(scan, "]");
}

/* Parse TYPE, TYPE[N] or buffer(LENGTH). */
static int parse_type(struct hprobe_arg *arg, struct hprobe_scanner *scan)
{
	struct hprobe_arg length;
	int ret = parse_cast(&arg->cast, scan);

	if (ret)
		return ret;
	if (arg->cast.style != HPROBE_STYLE_BUFFER)
		return hprobe_scanner__accept(scan, "[") ? parse_element_count(arg, scan) : 0;
	if (!hprobe_scanner__accept(scan, "("))
		return hprobe_scanner__fail(
			scan, hprobe_scanner__get_current_span(scan),
			"A buffer needs a length, as in buffer(16) or buffer($retval).");
	ret = parse_length(&length, scan);
	arg->length = length.text;
	return ret ?: expect_token(scan, ")");
}

static int parse_name(struct hprobe_arg *arg, struct hprobe_scanner *scan)
{
	struct hprobe_span word = hprobe_scanner__read_word(scan, "");

	if (!hprobe_scanner__accept(scan, "=")) {
		scan->pos = word.start;
		return 0;
	}
	if (!word.len || word.len >= HPROBE_NAME_SIZE || isdigit(*word.start))
		return hprobe_scanner__fail(scan, word, "A name has 1 to %d %s",
					    HPROBE_NAME_SIZE - 1,
					    "letters, digits and underscores, and no digit first.");
	arg->name = word;
	return 0;
}

/* Reject a name, a member or a type on a base that cannot have one. */
static int check_arg(const struct hprobe_arg *arg, const struct hprobe_scanner *scan)
{
	if ((arg->base == HPROBE_BASE_PARAMS || arg->base == HPROBE_BASE_VARS) &&
	    arg->text.len != arg->base_text.len)
		return hprobe_scanner__fail(scan, arg->text, "%.*s stands alone: %s",
					    arg->base_text.len, arg->base_text.start,
					    "it takes no name, type or member.");
	if (arg->base == HPROBE_BASE_COMM &&
	    (arg->nr_steps || arg->nr_elements ||
	     (arg->cast.style && arg->cast.style != HPROBE_STYLE_STRING)))
		return hprobe_scanner__fail(scan, arg->text,
					    "$comm is a string, and nothing else.");
	if (arg->base == HPROBE_BASE_DURATION && (arg->nr_steps || arg->cast.style))
		return hprobe_scanner__fail(
			scan, arg->text, "$duration is a time in ns, and takes no type or member.");
	return 0;
}

int hprobe_arg__parse(struct hprobe_arg *arg, struct hprobe_scanner *scan)
{
	const char *start = scan->pos;
	int ret;

	*arg = (struct hprobe_arg){};
	ret = parse_name(arg, scan) ?: parse_fetch(arg, scan, 0);
	if (!ret && hprobe_scanner__accept(scan, ":"))
		ret = parse_type(arg, scan);
	if (ret && hprobe_spec__get_length(start))
		return hprobe_scanner__fail(scan, arg->base_text,
					    "Events are separated by commas.");
	if (ret)
		return ret;
	if (*scan->pos == '(' && hprobe_span__equals(arg->base_text, "str"))
		return hprobe_scanner__fail(scan, arg->base_text,
					    "A type reads a string, as in $arg1:string.");
	if (*scan->pos && !isspace(*scan->pos))
		return hprobe_scanner__fail(
			scan, hprobe_scanner__get_current_span(scan),
			"The argument should end here. Arguments are [NAME=]VALUE[:TYPE], with spaces between them.");
	arg->text = hprobe_scanner__get_span_since(scan, start);
	hprobe_scanner__skip_spaces(scan);
	return check_arg(arg, scan);
}
