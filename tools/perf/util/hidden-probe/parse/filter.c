// SPDX-License-Identifier: GPL-2.0
/* Parses a filter by recursive descent, directly into its list of tests. */
#include <errno.h>
#include <string.h>
#include <stdckdint.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "util/bpf_skel/hidden_probe/ops.h"
#include "util/hidden-probe/core/error.h"
#include "filter.h"

/*
 * A parsed subexpression branches to HPROBE_ACCEPT and HPROBE_REJECT, as if it
 * were the whole filter. The operator after it then backpatches one of the two to
 * the next subexpression. A negation is pushed down to the tests by De Morgan's laws.
 */
struct parser {
	struct hprobe_filter *filter;
	struct hprobe_scanner *scan;
	int depth;
};

static int parse_disjunction(struct parser *parser, bool negated);

static bool accept_token(struct parser *parser, const char *token)
{
	hprobe_scanner__skip_spaces(parser->scan);
	return hprobe_scanner__accept(parser->scan, token);
}

static int parse_relation(struct hprobe_test *test, struct hprobe_scanner *scan, bool *inverted)
{
	static const struct {
		const char *sign;
		enum hprobe_relation relation;
		bool inverted;
	} relations[] = {
		{ "==", HPROBE_IS_EQUAL, false },  { "!=", HPROBE_IS_EQUAL, true },
		{ "<", HPROBE_IS_LESS, false },	   { "<=", HPROBE_IS_GREATER, true },
		{ ">", HPROBE_IS_GREATER, false }, { ">=", HPROBE_IS_LESS, true },
		{ "&", HPROBE_HAS_BITS, false },   { "~", HPROBE_FITS_GLOB, false },
	};

	test->sign = (struct hprobe_span){ scan->pos, strspn(scan->pos, "=!<>&~") };
	scan->pos += test->sign.len;
	for (size_t i = 0; i < ARRAY_SIZE(relations); i++) {
		if (hprobe_span__equals(test->sign, relations[i].sign)) {
			test->relation = relations[i].relation;
			*inverted = relations[i].inverted;
			return 0;
		}
	}
	return hprobe_scanner__fail(scan, test->sign,
				    "A comparison must stand here: ==, !=, <, <=, >, >=, & or ~.");
}

static int parse_operand(struct hprobe_test *test, struct hprobe_scanner *scan)
{
	const char *end;

	test->quoted = *scan->pos == '"' || *scan->pos == '\'';
	if (!test->quoted) {
		test->operand = hprobe_scanner__read_word(scan, "+-.");
		if (test->operand.len)
			return 0;
		return hprobe_scanner__fail(scan, hprobe_scanner__get_current_span(scan),
					    "A number, or a string in quotes, must stand here.");
	}
	end = strchr(scan->pos + 1, *scan->pos);
	if (!end)
		return hprobe_scanner__fail(scan, hprobe_scanner__get_current_span(scan),
					    "This quote is never closed.");
	test->operand = (struct hprobe_span){ scan->pos + 1, end - scan->pos - 1 };
	scan->pos = end + 1;
	return 0;
}

static int parse_test(struct parser *parser, bool negated)
{
	struct hprobe_filter *filter = parser->filter;
	struct hprobe_scanner *scan = parser->scan;
	struct hprobe_test test = { .field = hprobe_scanner__read_word(scan, "$%") };
	bool inverted = false;
	int ret;

	if (!test.field.len)
		return hprobe_scanner__fail(scan, hprobe_scanner__get_current_span(scan),
					    "The name of a field must stand here.");
	if (filter->nr_tests == HPROBE_MAX_TESTS)
		return hprobe_scanner__fail(scan, test.field,
					    "A filter may have %d comparisons at most.",
					    HPROBE_MAX_TESTS);
	hprobe_scanner__skip_spaces(scan);
	ret = parse_relation(&test, scan, &inverted);
	hprobe_scanner__skip_spaces(scan);
	ret = ret ?: parse_operand(&test, scan);

	test.yes = negated == inverted ? HPROBE_ACCEPT : HPROBE_REJECT;
	test.no = negated == inverted ? HPROBE_REJECT : HPROBE_ACCEPT;
	test.unknown = HPROBE_REJECT;
	filter->tests[filter->nr_tests++] = test;
	return ret;
}

static int parse_term(struct parser *parser, bool negated)
{
	struct hprobe_span bracket;
	int ret;

	while (accept_token(parser, "!"))
		negated = !negated;
	bracket = hprobe_scanner__get_current_span(parser->scan);
	if (!accept_token(parser, "("))
		return parse_test(parser, negated);

	if (parser->depth++ == HPROBE_MAX_FILTER_DEPTH)
		return hprobe_scanner__fail(parser->scan, bracket,
					    "Parentheses may nest %d deep at most.",
					    HPROBE_MAX_FILTER_DEPTH);
	ret = parse_disjunction(parser, negated);
	parser->depth--;
	if (ret || accept_token(parser, ")"))
		return ret;
	return hprobe_scanner__fail(parser->scan, hprobe_scanner__get_current_span(parser->scan),
				    "&&, || or ')' must stand here.");
}

/* Redirect each branch to @target in the tests from index @first on to the next test. */
static void backpatch_branches(struct hprobe_filter *filter, unsigned int first, u16 target)
{
	for (unsigned int i = first; i < filter->nr_tests; i++) {
		struct hprobe_test *test = &filter->tests[i];

		if (test->yes == target)
			test->yes = filter->nr_tests;
		if (test->no == target)
			test->no = filter->nr_tests;
		if (test->unknown == target)
			test->unknown = filter->nr_tests;
	}
}

static int parse_conjunction(struct parser *parser, bool negated)
{
	unsigned int first = parser->filter->nr_tests;
	int ret;

	while (!(ret = parse_term(parser, negated)) && accept_token(parser, "&&"))
		backpatch_branches(parser->filter, first, negated ? HPROBE_REJECT : HPROBE_ACCEPT);
	return ret;
}

static int parse_disjunction(struct parser *parser, bool negated)
{
	unsigned int first = parser->filter->nr_tests;
	int ret;

	while (!(ret = parse_conjunction(parser, negated)) && accept_token(parser, "||"))
		backpatch_branches(parser->filter, first, negated ? HPROBE_ACCEPT : HPROBE_REJECT);
	return ret;
}

bool hprobe_filter__parse_time(struct hprobe_span operand, u64 *ns)
{
	static const struct {
		const char *name;
		u64 ns;
	} units[] = {
		{ "ns", 1 },
		{ "us", NSEC_PER_USEC },
		{ "ms", NSEC_PER_MSEC },
		{ "s", NSEC_PER_SEC },
	};
	u64 digits = 0, divisor = 0;

	if (!operand.len || !isdigit(*operand.start))
		return false;
	for (; operand.len && !isalpha(*operand.start); operand.start++, operand.len--) {
		if (*operand.start == '.' && !divisor)
			divisor = 1;
		else if (!isdigit(*operand.start) || ckd_mul(&divisor, divisor, 10) ||
			 ckd_mul(&digits, digits, 10) ||
			 ckd_add(&digits, digits, *operand.start - '0'))
			return false;
	}
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (hprobe_span__equals(operand, units[i].name) &&
		    !ckd_mul(ns, digits, units[i].ns)) {
			*ns /= divisor ?: 1;
			return true;
		}
	}
	return false;
}

int hprobe_filter__parse(struct hprobe_filter *filter, struct hprobe_scanner *scan)
{
	struct parser parser = { .filter = filter, .scan = scan };
	int ret;

	filter->nr_tests = 0;
	if (strlen(scan->text) > HPROBE_MAX_FILTER_LEN)
		return hprobe_error__set(scan->err, -EINVAL,
					 "A filter may be %d bytes long at most.",
					 HPROBE_MAX_FILTER_LEN);
	ret = parse_disjunction(&parser, false);
	if (ret || !*scan->pos)
		return ret;
	return hprobe_scanner__fail(scan, hprobe_scanner__get_current_span(scan),
				    "The filter should end here, or go on with && or ||.");
}
