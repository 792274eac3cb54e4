// SPDX-License-Identifier: GPL-2.0
/* Any event, argument list or filter is rejected with a reason, or gives a sound result. */
#include <stdlib.h>
#include <string.h>
#include "util/debug.h"
#include "util/bpf_skel/hidden_probe/ops.h"
#include "util/hidden-probe/parse/filter.h"
#include "util/hidden-probe/parse/fetch-arg.h"
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/parse/spec.h"
#include "targets.h"

/* The copy ends where the text does, so that ASan sees any read past it. */
static int check_copy(const void *data, size_t size, int (*check)(const char *text))
{
	char *text = strndup(data, size);
	int ret = text ? check(text) : TEST_FAIL;

	if (ret)
		pr_debug("for '%s'\n", text);
	free(text);
	return ret;
}

/* Whatever a function is called, its quoted name reads back as that name. */
static int check_quoting(const char *name)
{
	char *quoted = hprobe_spec__quote(name), text[HPROBE_MAX_EVENT_LEN];
	int len = snprintf(text, sizeof(text), "uprobe:a:%s", quoted);
	struct hprobe_error err;
	struct hprobe_spec *spec;
	bool same;

	free(quoted);
	if (!*name || len >= (int)sizeof(text))
		return TEST_OK;
	TEST_ASSERT_VAL("quoted length", hprobe_spec__get_length(text) == strlen(text));
	TEST_ASSERT_VAL(err.text, !hprobe_spec__parse(text, &spec, &err));
	same = spec->func && !strcmp(spec->func, name);
	hprobe_spec__put(spec);
	TEST_ASSERT_VAL("quoted name", same);
	return TEST_OK;
}

/* The name that an event is printed under parses to itself. */
static int check_event(const char *text)
{
	struct hprobe_spec *spec, *again = NULL;
	struct hprobe_error err = {};
	bool same;

	TEST_ASSERT_VAL("length", hprobe_spec__get_length(text) <= strlen(text));
	if (hprobe_spec__parse(text, &spec, &err)) {
		TEST_ASSERT_VAL("reason", err.text[0]);
		return TEST_OK;
	}
	same = !hprobe_spec__parse(spec->name, &again, &err) && !strcmp(spec->name, again->name);
	hprobe_spec__put(spec);
	hprobe_spec__put(again);
	TEST_ASSERT_VAL("name", same);
	return TEST_OK;
}

int hprobe_fuzz__event(const void *data, size_t size)
{
	return check_copy(data, size, check_event) ?: check_copy(data, size, check_quoting);
}

static bool is_within(struct hprobe_span part, struct hprobe_span whole)
{
	return !part.len || (part.len > 0 && part.start >= whole.start &&
			     part.start + part.len <= whole.start + whole.len);
}

static int check_arguments(const char *text)
{
	struct hprobe_error err;
	struct hprobe_scanner scan = { text, text, &err };
	struct hprobe_arg arg;

	do {
		if (hprobe_arg__parse(&arg, &scan)) {
			TEST_ASSERT_VAL("pointer to the fault", strstr(err.text, " ^"));
			break;
		}
		TEST_ASSERT_VAL("text", arg.text.len && is_within(arg.text,
								  hprobe_span__from_string(text)));
		TEST_ASSERT_VAL("parts", is_within(arg.name, arg.text) &&
						 is_within(arg.base_text, arg.text) &&
						 is_within(arg.base_name, arg.base_text));
		TEST_ASSERT_VAL("bits", arg.cast.first_bit + arg.cast.bits <= arg.cast.size * 8);
		for (unsigned int i = 0; i < arg.nr_steps; i++)
			TEST_ASSERT_VAL("step", is_within(arg.steps[i].text, arg.text));
	} while (*scan.pos);
	return TEST_OK;
}

int hprobe_fuzz__arguments(const void *data, size_t size)
{
	return check_copy(data, size, check_arguments);
}

static bool is_forward_jump(const struct hprobe_filter *filter, unsigned int from, u16 to)
{
	return to >= HPROBE_REJECT || (to > from && to < filter->nr_tests);
}

static int check_filter(const char *text)
{
	struct hprobe_error err;
	struct hprobe_scanner scan = { text, text, &err };
	struct hprobe_span all = hprobe_span__from_string(text);
	struct hprobe_filter filter;

	if (hprobe_filter__parse(&filter, &scan)) {
		TEST_ASSERT_VAL("pointer to the fault",
				strstr(err.text, " ^") || all.len > HPROBE_MAX_FILTER_LEN);
		return TEST_OK;
	}
	for (unsigned int i = 0; i < filter.nr_tests; i++) {
		const struct hprobe_test *test = &filter.tests[i];

		TEST_ASSERT_VAL("parts",
				is_within(test->field, all) && is_within(test->operand, all));
		TEST_ASSERT_VAL("jumps", is_forward_jump(&filter, i, test->yes) &&
						 is_forward_jump(&filter, i, test->no) &&
						 is_forward_jump(&filter, i, test->unknown));
	}
	return TEST_OK;
}

int hprobe_fuzz__filter(const void *data, size_t size)
{
	return check_copy(data, size, check_filter);
}
