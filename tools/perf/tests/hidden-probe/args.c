// SPDX-License-Identifier: GPL-2.0
/* The grammars of arguments and filters, and the operands of USDT notes. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/debug.h"
#include "util/hidden-probe/parse/filter.h"
#include "util/hidden-probe/fetch/frame.h"
#include "util/hidden-probe/fetch/object.h"
#include "util/hidden-probe/parse/fetch-arg.h"
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/core/location.h"
#include "fuzz/targets.h"
#include "suites.h"

constexpr int ROUNDS = 3000;
constexpr int NR_FIELDS = 3;

#define CHECK(condition, input) TEST_ASSERT_VAL(#condition, print_unless(condition, input))
#define PICK(random, array) ((array)[get_random_below(random, ARRAY_SIZE(array))])

struct text {
	char bytes[HPROBE_MAX_FILTER_LEN];
	size_t len;
};

/* In this order, && is the lesser and || the greater of two. */
enum truth {
	IS_FALSE,
	IS_UNKNOWN,
	IS_TRUE,
};

static unsigned int get_random_below(unsigned short *random, unsigned int limit)
{
	return nrand48(random) % limit;
}

static void __printf(2, 3) append_text(struct text *text, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	text->len +=
		vscnprintf(text->bytes + text->len, sizeof(text->bytes) - text->len, fmt, args);
	va_end(args);
}

static bool print_unless(bool is_true, const char *input)
{
	if (!is_true)
		pr_debug("%s\n", input);
	return is_true;
}

static int parse_arg(const char *text, struct hprobe_arg *arg, struct hprobe_error *err)
{
	struct hprobe_scanner scan = { text, text, err };

	return hprobe_arg__parse(arg, &scan);
}

static int parse_filter(const char *text, struct hprobe_filter *filter, struct hprobe_error *err)
{
	struct hprobe_scanner scan = { text, text, err };

	return hprobe_filter__parse(filter, &scan);
}

/* Write a value with @depth reads of memory around it, and note what it should parse to. */
static void write_fetch(struct text *text, struct hprobe_arg *arg, unsigned short *random,
			int depth)
{
	static const struct {
		const char *text;
		enum hprobe_base base;
		u64 number;
	} bases[] = {
		{ "$arg12", HPROBE_BASE_ARG, 12 },	{ "$retval", HPROBE_BASE_RETVAL, 0 },
		{ "$stack3", HPROBE_BASE_STACK, 3 },	{ "$stack", HPROBE_BASE_REG, 0 },
		{ "%r10d", HPROBE_BASE_REG, 0 },	{ "@0X1f", HPROBE_BASE_ADDRESS, 31 },
		{ "@total-8", HPROBE_BASE_SYMBOL, -8 }, { "node", HPROBE_BASE_VARIABLE, 0 },
	};
	int number = (int)get_random_below(random, 200) - 100;
	typeof(bases[0]) base = PICK(random, bases);

	if (depth) {
		append_text(text, "%c%s%#x(", number < 0 ? '-' : '+',
			    get_random_below(random, 2) ? "u" : "", abs(number));
		write_fetch(text, arg, random, depth - 1);
		append_text(text, ")");
		arg->steps[arg->nr_steps++] =
			(struct hprobe_step){ HPROBE_STEP_OFFSET, {}, number };
		return;
	}
	append_text(text, "%s", base.text);
	arg->base = base.base;
	arg->number = base.number;
	for (int i = get_random_below(random, 4); i; i--) {
		if (get_random_below(random, 2)) {
			append_text(text, "[%d]", number);
			arg->steps[arg->nr_steps++] =
				(struct hprobe_step){ HPROBE_STEP_INDEX, {}, number };
		} else {
			append_text(text, get_random_below(random, 2) ? "->next" : ".key");
			arg->steps[arg->nr_steps++] =
				(struct hprobe_step){ .kind = HPROBE_STEP_MEMBER };
		}
	}
}

static void write_arg(struct text *text, struct hprobe_arg *arg, unsigned short *random)
{
	static const struct {
		const char *text;
		struct hprobe_cast cast;
	} casts[] = {
		{ "", {} },
		{ ":s16", { HPROBE_STYLE_SIGNED, 2, 0, 0 } },
		{ ":x", { HPROBE_STYLE_HEX, 0, 0, 0 } },
		{ ":ustring", { HPROBE_STYLE_STRING, 0, 0, 0 } },
		{ ":b4@28/32", { HPROBE_STYLE_UNSIGNED, 4, 4, 28 } },
	};
	typeof(casts[0]) cast = PICK(random, casts);

	*arg = (struct hprobe_arg){ .cast = cast.cast };
	text->len = 0;
	if (get_random_below(random, 2)) {
		arg->name = hprobe_span__from_string("_name2");
		append_text(text, "_name2=");
	}
	write_fetch(text, arg, random, get_random_below(random, 4));
	append_text(text, "%s", cast.text);
}

static int test__arguments_round_trip(struct test_suite *test __maybe_unused,
				      int subtest __maybe_unused)
{
	unsigned short random[3] = { 1 };
	struct hprobe_arg expected, actual;
	struct hprobe_error err;
	struct text text;

	for (int round = 0; round < ROUNDS; round++) {
		write_arg(&text, &expected, random);
		CHECK(!parse_arg(text.bytes, &actual, &err), err.text);
		CHECK(actual.text.len == (int)text.len && actual.name.len == expected.name.len,
		      text.bytes);
		CHECK(actual.base == expected.base && actual.number == expected.number, text.bytes);
		CHECK(actual.cast.style == expected.cast.style &&
			      actual.cast.size == expected.cast.size &&
			      actual.cast.bits == expected.cast.bits &&
			      actual.cast.first_bit == expected.cast.first_bit,
		      text.bytes);
		CHECK(actual.nr_steps == expected.nr_steps, text.bytes);
		for (unsigned int i = 0; i < actual.nr_steps; i++)
			CHECK(actual.steps[i].kind == expected.steps[i].kind &&
				      actual.steps[i].number == expected.steps[i].number,
			      text.bytes);
	}
	return TEST_OK;
}

static int test__arguments_rejected(struct test_suite *test __maybe_unused,
				    int subtest __maybe_unused)
{
	static const char *const bad[][2] = {
		{ "x=%rxx:u8", "\n  x=%rxx:u8\n     ^^^" },
		{ "$arg1:u24", "no such type" },
		{ "$arg0", "run from $arg1" },
		{ "$args", "no such variable" },
		{ "size=:u64", "single quotes" },
		{ "1x=%ax", "no digit first" },
		{ "+8(%ax", "')' is missing" },
		{ "+(%ax)", "A number" },
		{ "a->", "member is missing" },
		{ "%ax:b4@30/32", "must lie within" },
		{ "$params:u8", "stands alone" },
		{ "$comm:u8", "is a string" },
		{ "a:buffer", "needs a length" },
		{ "a:buffer(4", "')' is missing" },
		{ "a:buffer($comm)", "must be a byte count" },
		{ "a:buffer(b:string)", "must be a byte count" },
		{ "a:u8[0]", "1 to 64 elements" },
		{ "a:b1@0/8[2]", "A bit field cannot" },
		{ "$duration:u32", "takes no type" },
		{ "a;b", "should end here" },
		{ "a.b.c.d.e.f.g.h.i.j.k.l.m.n.o.p.q.r", "16 members and pointers" },
	};
	struct hprobe_error err;
	struct hprobe_arg arg;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		CHECK(parse_arg(bad[i][0], &arg, &err) == -EINVAL, bad[i][0]);
		CHECK(strstr(err.text, bad[i][1]), err.text);
	}
	return TEST_OK;
}

/* The fields a, b and c are 0 to 2, or negative if they could not be read. */
static enum truth write_test(struct text *text, const int *fields, unsigned short *random)
{
	static const char *const signs[] = { "==", "!=", "<", "<=", ">", ">=", "&" };
	int field = get_random_below(random, NR_FIELDS),
	    sign = get_random_below(random, ARRAY_SIZE(signs));
	int x = fields[field], y = get_random_below(random, 3);
	bool is_true[] = { x == y, x != y, (x < y), x <= y, (x > y), x >= y, x & y };

	append_text(text, "%c%*s%s %d", 'a' + field, get_random_below(random, 2), "", signs[sign],
		    y);
	if (x < 0)
		return IS_UNKNOWN;
	return is_true[sign] ? IS_TRUE : IS_FALSE;
}

static enum truth write_filter(struct text *text, const int *fields, unsigned short *random,
			       int depth)
{
	enum truth any = IS_FALSE, all = IS_TRUE, term;

	for (int terms = 1 + get_random_below(random, 4); terms; terms--) {
		unsigned int negations = get_random_below(random, 3);

		append_text(text, "%.*s", negations, "!!");
		if (depth && !get_random_below(random, 3)) {
			append_text(text, "(");
			term = write_filter(text, fields, random, depth - 1);
			append_text(text, ")");
		} else {
			term = write_test(text, fields, random);
		}
		if (negations == 1)
			term = IS_TRUE - term;
		all = min(all, term);

		if (terms > 1 && get_random_below(random, 2)) {
			append_text(text, " && ");
			continue;
		}
		any = max(any, all);
		all = IS_TRUE;
		append_text(text, terms > 1 ? "||" : " ");
	}
	return any;
}

static bool evaluate_filter(const struct hprobe_filter *filter, const int *fields)
{
	unsigned int next = 0;

	while (next < filter->nr_tests) {
		const struct hprobe_test *test = &filter->tests[next];
		int x = fields[*test->field.start - 'a'], y = *test->operand.start - '0';
		bool is_true[] = {
			[HPROBE_IS_EQUAL] = x == y,
			[HPROBE_IS_LESS] = (x < y),
			[HPROBE_IS_GREATER] = (x > y),
			[HPROBE_HAS_BITS] = x & y,
		};

		if (x < 0)
			next = test->unknown;
		else
			next = is_true[test->relation] ? test->yes : test->no;
	}
	return next == HPROBE_ACCEPT;
}

static int test__filters_keep_meaning(struct test_suite *test __maybe_unused,
				      int subtest __maybe_unused)
{
	unsigned short random[3] = { 2 };
	struct hprobe_filter filter;
	struct hprobe_error err;
	int fields[NR_FIELDS];
	struct text text;

	for (int round = 0; round < ROUNDS; round++) {
		enum truth expected;

		for (int i = 0; i < NR_FIELDS; i++)
			fields[i] = (int)get_random_below(random, 4) - 1;
		text.len = 0;
		expected = write_filter(&text, fields, random, 3);
		CHECK(!parse_filter(text.bytes, &filter, &err), err.text);
		CHECK(evaluate_filter(&filter, fields) == (expected == IS_TRUE), text.bytes);
	}
	return TEST_OK;
}

static void corrupt_text(struct text *text, unsigned short *random)
{
	static const char bytes[] = "()[]!&|=<>~\"'$%@\\+-.:/ \t0xua\x80";

	for (int i = 1 + get_random_below(random, 3); i; i--)
		text->bytes[get_random_below(random, text->len)] = PICK(random, bytes);
}

/* Corrupt text is rejected with the position of the error, or else gives a sound result. */
static int test__corrupt_text(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	const int fields[NR_FIELDS] = {};
	unsigned short random[3] = { 3 };
	struct hprobe_arg arg;
	struct text text;

	for (int round = 0; round < ROUNDS; round++) {
		write_arg(&text, &arg, random);
		corrupt_text(&text, random);
		CHECK(hprobe_fuzz__arguments(text.bytes, text.len) == TEST_OK, text.bytes);

		text.len = 0;
		write_filter(&text, fields, random, 2);
		corrupt_text(&text, random);
		CHECK(hprobe_fuzz__filter(text.bytes, text.len) == TEST_OK, text.bytes);
	}
	return TEST_OK;
}

/* Each register holds 100 times its x86 encoding. @reg is its DWARF number. */
static s64 get_register_value(u8 reg)
{
	static const s64 values[] = { 0, 200, 100, 300, 600, 700, 500, 400 };

	return reg < ARRAY_SIZE(values) ? values[reg] : reg * 100;
}

/* Each word of memory holds its own address. */
static s64 evaluate_fetch(const struct hprobe_fetch *fetch)
{
	s64 value = -1;

	for (const struct hprobe_op *op = fetch->ops; op < fetch->ops + fetch->nr; op++) {
		if (op->code == HPROBE_OP_CONST)
			value = op->imm;
		else if (op->code == HPROBE_OP_REG)
			value = get_register_value(op->arg) + op->imm;
		else if (op->code == HPROBE_OP_ADD_REG)
			value += get_register_value(op->arg) << op->imm;
		else if (op->code == HPROBE_OP_LOAD)
			value += op->imm;
		else
			value >>= op->imm;
	}
	return value;
}

static int test__usdt_operands(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	static const struct {
		const char *text;
		int size;
		s64 value; /* -1 if unavailable */
	} operands[] = {
		{ "-4@%edi", -4, 700 },	     { "1@%bh", 1, 300 >> 8 },
		{ "%r9", 8, 900 },	     { "-4@$-5", -4, -5 },
		{ "8@-24(%rbp)", 8, 476 },   { "2@6(%rcx, %rdx, 2)", 2, 506 },
		{ "4@16(,%rcx,8)", 4, 816 }, { "8f@8+8(%rsp)", 8, 416 },
		{ "8f@%xmm0", 8, -1 },	     { "4@%fs:16", 4, -1 },
		{ "4@8(%rip)", 4, -1 },	     { "4@(%rax,%rcx,3)", 4, -1 },
	};
	struct hprobe_location location = { .kind = HPROBE_LOCATION_USDT };
	struct hprobe_object object;
	struct hprobe_fetch fetch;
	struct hprobe_frame frame;
	struct text note = {};

	for (size_t i = 0; i < ARRAY_SIZE(operands); i++)
		append_text(&note, " %s", operands[i].text);
	location.usdt_args = note.bytes;
	hprobe_frame__init(&frame, &location, NULL);
	CHECK(hprobe_usdt__count_args(note.bytes) == ARRAY_SIZE(operands), note.bytes);

	for (size_t i = 0; i < ARRAY_SIZE(operands); i++) {
		hprobe_object__init(&object);
		hprobe_usdt__locate(&frame, i, &object);
		hprobe_object__read(&object, 0, object.type.size * 8, false, &fetch);
		CHECK((int)object.type.size == abs(operands[i].size), operands[i].text);
		CHECK(object.type.is_signed == (operands[i].size < 0), operands[i].text);
		CHECK(evaluate_fetch(&fetch) == operands[i].value, operands[i].text);
	}
	return TEST_OK;
}

static struct test_case cases[] = {
	TEST_CASE("arguments parse to what was written", arguments_round_trip),
	TEST_CASE("errors show the bad part of an argument", arguments_rejected),
	TEST_CASE("filters keep their meaning", filters_keep_meaning),
	TEST_CASE("corrupt text", corrupt_text),
	TEST_CASE("USDT operands", usdt_operands),
	{ .name = NULL },
};

struct test_suite suite__hidden_probe_args = {
	.desc = "hidden probe: args stage",
	.test_cases = cases,
};
