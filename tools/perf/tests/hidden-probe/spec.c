// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/parse-events.h"
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/frontend/evsel.h"
#include "util/hidden-probe/parse/spec.h"
#include "util/hidden-probe/core/text.h"
#include "fuzz/targets.h"
#include "suites.h"

constexpr int ITERATION_COUNT = 20000;

static int describe_spec(const char *text, char *buf, size_t size)
{
	struct hprobe_error err;
	struct hprobe_spec *s;

	if (hprobe_spec__parse(text, &s, &err)) {
		scnprintf(buf, size, "%s", err.text);
		return -1;
	}
	scnprintf(buf, size, "%s|%s|%s|%s|%d|%" PRIx64 "|%s|%s|%s", s->object ?: "",
		  s->provider ?: "", s->func ?: "", s->file ?: "", s->line, s->number,
		  s->terms ?: "", s->modifiers ?: "", s->args ?: "");
	hprobe_spec__put(s);
	return 0;
}

static int test__parts(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	/* object|provider|func|file|line|number|terms|modifiers|args */
	static const char *const cases[][2] = {
		{ "kprobe:vfs_read", "||vfs_read||0|0|||" },
		{ "kprobe:vfs_read:k", "||vfs_read||0|0||k|" },
		{ "kprobe:up", "||up||0|0|||" },
		{ "kretprobe:ext4:ext4_sync_fs", "ext4||ext4_sync_fs||0|0|||" },
		{ "kprobe:vfs_read+0X1A", "||vfs_read||0|1a|||" },
		{ "kprobe:vfs_read+010", "||vfs_read||0|a|||" },
		{ "kprobe:0xFFFFFFFF81000000", "||||0|ffffffff81000000|||" },
		{ "kprobe:ext4:inode.c:12:k", "ext4|||inode.c|12|0||k|" },
		{ "uprobe:/bin/bash:readline/name=rl/u", "/bin/bash||readline||0|0|name=rl|u|" },
		{ " uprobe: ./my app : main ", "./my app||main||0|0|||" },
		{ "uprobe:\"/opt/a:b, c/app\":main", "/opt/a:b, c/app||main||0|0|||" },
		{ "uprobe:a:\"src/x.c\":7", "a|||src/x.c|7|0|||" },
		{ "uprobe:a:f+4@x.c", "a||f|x.c|0|4|||" },
		{ "uprobe:a:f@x.c+4", "a||f|x.c|0|4|||" },
		{ "uprobe:a:ns::f(int, char) x=$arg1", "a||ns::f(int, char)||0|0|||x=$arg1" },
		{ "uprobe:a:v<int, a::b>::f() const", "a||v<int, a::b>::f() const||0|0|||" },
		{ "uprobe:a:T::operator<<:u", "a||T::operator<<||0|0||u|" },
		{ "uprobe:a:T::operator+", "a||T::operator+||0|0|||" },
		{ "uprobe:a:main.(*Server).Run", "a||main.(*Server).Run||0|0|||" },
		{ "uprobe:a:f +8($arg1):u64 p->q", "a||f||0|0|||+8($arg1):u64 p->q" },
		{ "uprobe:a:f/move=0,name=x,attach=multi/",
		  "a||f||0|0|       name=x             ||" },
		{ "usdt:python3:python:gc__start", "python3|python|gc__start||0|0|||" },
		{ "uprobe:voil\xc3\xa0:voil\xc3\xa0", "voil\xc3\xa0||voil\xc3\xa0||0|0|||" },
		{ "uprobe:a:\fg\v", "a||\fg\v||0|0|||" },
		{ "usdt:a:pup", "a||pup||0|0|||" },
	};
	char actual[512];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		describe_spec(cases[i][0], actual, sizeof(actual));
		if (strcmp(actual, cases[i][1]) != 0) {
			pr_debug("'%s' gave '%s', not '%s'\n", cases[i][0], actual, cases[i][1]);
			return TEST_FAIL;
		}
	}
	return TEST_OK;
}

static int test__syntax_errors(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	static const char *const cases[][2] = {
		{ "kprobe:", "place to probe is missing" },
		{ "uprobe:f", "binary or the place" },
		{ "uprobe:./a:f%return", "uretprobe:./a:f" },
		{ "kprobe:m:f%return", "kretprobe:m:f" },
		{ "uprobe::f", "binary is missing" },
		{ "uprobe:a:b:c", "too many colons" },
		{ "kprobe:a:b:c:d:e:f", "too many colons" },
		{ "kprobe:0xg", "not an address" },
		{ "kprobe:f+", "not an offset" },
		{ "kprobe:f+99999999999999999999", "not an offset" },
		{ "uprobe:a:x.c:0", "Line numbers" },
		{ "uprobe:a:src/x.c:7", "double quotes" },
		{ "uprobe:a:f/attach=fentry/", "kernel functions" },
		{ "usdt:a:b+1", "name alone" },
	};
	char actual[512];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		if (!describe_spec(cases[i][0], actual, sizeof(actual)) ||
		    !strstr(actual, cases[i][1])) {
			pr_debug("'%s' gave '%s', without '%s'\n", cases[i][0], actual,
				 cases[i][1]);
			return TEST_FAIL;
		}
	}
	return TEST_OK;
}

static int test__lists(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	static const char *const events[] = {
		"software/config=0,period=9/,mem:0x1000/8:w,g{kprobe:a,cs}:u",
		"uprobe:x:f(int, int) v=$arg1,uprobe:x:g/name=mine,attach=auto/k",
		"kprobe:m:up/move=0/",
	};
	static const char *const probes[] = {
		NULL, NULL, "kprobe:a", NULL, "uprobe:x:f(int, int)", "mine", "kprobe:m:\"up\""
	};
	struct evlist *evlist = evlist__new();
	struct evsel *evsel;
	size_t match_count = 0;
	char list[256];

	scnprintf(list, sizeof(list), "%s,%s,%s", events[0], events[1], events[2]);
	TEST_ASSERT_VAL("parse", evlist && !parse_event(evlist, list));
	TEST_ASSERT_EQUAL("events", evlist__nr_entries(evlist), (int)ARRAY_SIZE(probes));
	evlist__for_each_entry(evlist, evsel) {
		const char *name = probes[evsel->core.idx];

		match_count += name ? evsel__is_hidden_probe(evsel) && evsel__name_is(evsel, name) :
				      !evsel__is_hidden_probe(evsel);
	}
	evlist__put(evlist);
	return match_count == ARRAY_SIZE(probes) ? TEST_OK : TEST_FAIL;
}

static void generate_text(char *buf, size_t size, unsigned int *seed)
{
	static const char *const tokens[] = {
		":",	   "::",     "/",      ",",    " ",	   "\"",       "'",    "(",
		")",	   "<",	     ">",      "{",    "}",	   "[",	       "+",    "@",
		"=",	   "f",	     "u",      "7",    "0x",	   "operator", "->",   "*",
		"attach=", "move=0", " const", "\x1b", "\xc3\xa9", "\xc2\x9b", "\xff",
	};
	size_t len = 0;

	for (int n = 1 + rand_r(seed) % 10; n; n--)
		len += scnprintf(buf + len, size - len, "%s",
				 tokens[rand_r(seed) % ARRAY_SIZE(tokens)]);
}

static int test__random(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	static const char *const kinds[] = { "", "kprobe:", "uretprobe:", "uprobe:a:", "usdt:a:" };
	unsigned int seed = 2;

	for (int i = 0; i < ITERATION_COUNT; i++) {
		char text[256];
		size_t len = scnprintf(text, sizeof(text), "%s", kinds[i % ARRAY_SIZE(kinds)]);

		generate_text(text + len, sizeof(text) - len, &seed);
		TEST_ASSERT_VAL("event", hprobe_fuzz__event(text, sizeof(text)) == TEST_OK);
	}
	return TEST_OK;
}

static bool can_round_trip(const char *glob, const char *provider, const char *name)
{
	struct hprobe_spec *spec, *member = NULL;
	struct hprobe_error err;
	char *text;
	bool same;

	if (hprobe_spec__parse(glob, &spec, &err))
		return false;
	text = hprobe_spec__format_member_name(spec, provider, name);
	same = text && !hprobe_spec__parse(text, &member, &err) && member->func &&
	       !strcmp(member->func, name) && !member->modifiers &&
	       !strcmp(member->provider ?: "", provider ?: "");
	if (!same)
		pr_debug("'%s' does not name '%s'\n", text, name);
	hprobe_spec__put(member);
	hprobe_spec__put(spec);
	free(text);
	return same;
}

static int test__members(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	unsigned int seed = 3;
	char name[256] = "up";

	for (int i = 0; i < ITERATION_COUNT / 10; i++) {
		TEST_ASSERT_VAL("kernel", can_round_trip("kprobe:*", NULL, name));
		TEST_ASSERT_VAL("module", can_round_trip("kprobe:m:*", NULL, name));
		TEST_ASSERT_VAL("file", can_round_trip("uprobe:a:*@x.c", NULL, name));
		TEST_ASSERT_VAL("provider", can_round_trip("usdt:a:*", "php", name));
		generate_text(name, sizeof(name), &seed);
	}
	return TEST_OK;
}

static int test__text(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	char name[] = "a\x1b[2J\n\"\\,\xc3\xa9\xc2\x9b\xff", *printed;
	size_t size;
	FILE *out = open_memstream(&printed, &size);
	bool passed;

	TEST_ASSERT_VAL("stream", out);
	hprobe_text__print_json(out, name);
	fputc(' ', out);
	hprobe_text__print_csv(out, name, ",");
	fclose(out);
	passed = !strcmp(printed, "\"a?[2J?\\\"\\\\,\xc3\xa9???\" \"a?[2J?\"\"\\,\xc3\xa9???\"") &&
		 !strcmp(hprobe_text__scrub(name, false), "a?[2J?\"\\,\xc3\xa9???");
	free(printed);
	return passed ? TEST_OK : TEST_FAIL;
}

static struct test_case cases[] = {
	TEST_CASE("The parts of an event", parts),
	TEST_CASE("Syntax errors have a reason", syntax_errors),
	TEST_CASE("Probes among other events", lists),
	TEST_CASE("Random events and quoted names", random),
	TEST_CASE("The names of glob members round-trip", members),
	TEST_CASE("Control characters are escaped", text),
	TEST_CASE("Random definitions in tracefs", hidden_probe_tracefs),
	{ .name = NULL },
};

struct test_suite suite__hidden_probe_spec = {
	.desc = "hidden probe: parse stage",
	.test_cases = cases,
};
