// SPDX-License-Identifier: GPL-2.0
/* The parser of tracefs, on files that are written as the kernel writes them, or at random. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <linux/kernel.h>
#include "util/debug.h"
#include "util/util.h"
#include "util/hidden-probe/backend/tracefs.h"
#include "suites.h"

constexpr int ROUNDS = 200;
constexpr int MAX_PROBES = 20;

struct expected_probe {
	char tracepoint[160];
	char name[160];
	bool is_return;
	u64 offset;
	u64 hits;
	u64 missed;
};

struct files {
	unsigned int seed;
	bool user;
	FILE *events;
	FILE *profile;
	struct expected_probe expected[MAX_PROBES];
	int nr_expected;
	int nr_seen;
};

static u64 get_random_number(struct files *files)
{
	return ((u64)rand_r(&files->seed) << 31 | rand_r(&files->seed)) >>
	       rand_r(&files->seed) % 64;
}

/* Fill @text with one to @size - 1 of @chars. */
static char *write_random_word(struct files *files, char *text, size_t size, const char *chars)
{
	size_t len = 1 + rand_r(&files->seed) % (size - 1);

	text[len] = '\0';
	while (len--)
		text[len] = chars[rand_r(&files->seed) % strlen(chars)];
	return text;
}

static void write_uprobe(struct files *files, struct expected_probe *expected, const char *event)
{
	write_random_word(files, expected->name, sizeof(expected->name), "a/:+(0x)\"\xe9");
	expected->offset = get_random_number(files);
	fprintf(files->events, " %s:0x%016" PRIx64 "%s", expected->name, expected->offset,
		expected->hits % 2 ? "(0x4a)" : "");
	fprintf(files->profile, "  %s %-44s %15" PRIu64 "\n", expected->name, event,
		expected->hits);
}

static void write_kprobe(struct files *files, struct expected_probe *expected, const char *event)
{
	write_random_word(files, expected->name, sizeof(expected->name), "ab_.:1");
	expected->offset = (u32)get_random_number(files);
	expected->missed = get_random_number(files);
	fprintf(files->events, expected->offset ? " %s+%" PRIu64 : " %s", expected->name,
		expected->offset);
	fprintf(files->profile, "  %-44s %15" PRIu64 " %15" PRIu64 "\n", event, expected->hits,
		expected->missed);
}

static void write_probe(struct files *files)
{
	struct expected_probe *expected = &files->expected[files->nr_expected++];
	char group[64], event[64];

	*expected = (struct expected_probe){ .is_return = rand_r(&files->seed) % 2 };
	expected->hits = get_random_number(files);
	scnprintf(expected->tracepoint, sizeof(expected->tracepoint), "%s:%s",
		  write_random_word(files, group, sizeof(group), "gp_-"),
		  write_random_word(files, event, sizeof(event), "er_7"));
	fprintf(files->events, "%c%s:%s/%s", expected->is_return ? 'r' : 'p',
		expected->is_return && !files->user ? "10" : "", group, event);
	if (files->user)
		write_uprobe(files, expected, event);
	else
		write_kprobe(files, expected, event);
	fputs(expected->hits % 3 ? " a=+8(%di):u8 b=\\\"x: +/\"\n" : "\n", files->events);
}

static void write_noise(struct files *files)
{
	static const char chars[] = "pr:/ +0x9(\n\xff";
	char text[64];

	fputs(write_random_word(files, text, sizeof(text), chars), files->events);
	fputs(write_random_word(files, text, sizeof(text), chars), files->profile);
}

static int check_expected_probe(const struct hprobe_tracefs_probe *probe, void *context)
{
	struct files *files = context;
	const struct expected_probe *expected;

	TEST_ASSERT_VAL("too many", files->nr_seen < files->nr_expected);
	expected = &files->expected[files->nr_seen++];
	TEST_ASSERT_VAL(probe->line, !strcmp(probe->tracepoint, expected->tracepoint));
	TEST_ASSERT_VAL(probe->line, probe->name && !strcmp(probe->name, expected->name));
	TEST_ASSERT_VAL(probe->line, probe->offset == expected->offset);
	TEST_ASSERT_VAL(probe->line, probe->is_return == expected->is_return);
	TEST_ASSERT_VAL(probe->line, probe->count.hits == expected->hits);
	TEST_ASSERT_VAL(probe->line,
			files->user ||
				hprobe_misses__get_total(&probe->count.missed) == expected->missed);
	return 0;
}

static int check_probe_text(const struct hprobe_tracefs_probe *probe, void *context __maybe_unused)
{
	TEST_ASSERT_VAL(probe->line, strchr(probe->tracepoint, ':'));
	TEST_ASSERT_VAL(probe->line, !probe->name || strstr(probe->line, probe->name));
	return 0;
}

static FILE *create_file(const char *dir, const struct files *files, const char *name)
{
	char path[64];

	scnprintf(path, sizeof(path), "%s/%cprobe_%s", dir, files->user ? 'u' : 'k', name);
	return fopen(path, "we");
}

static int check_round(const char *dir, int fd, int round, bool noise)
{
	struct files files = { .seed = round, .user = round % 2 };
	bool opened;

	files.events = create_file(dir, &files, "events");
	files.profile = create_file(dir, &files, "profile");
	opened = files.events && files.profile;
	for (int n = rand_r(&files.seed) % MAX_PROBES; opened && n; n--)
		(noise ? write_noise : write_probe)(&files);
	if (files.events)
		fclose(files.events);
	if (files.profile)
		fclose(files.profile);

	TEST_ASSERT_VAL("files", opened);
	TEST_ASSERT_VAL("probes", !hprobe_tracefs__for_each(
					  fd, files.user,
					  noise ? check_probe_text : check_expected_probe, &files));
	TEST_ASSERT_EQUAL("probes", files.nr_seen, files.nr_expected);
	return TEST_OK;
}

int test__hidden_probe_tracefs(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	char dir[] = "/tmp/perf-test-XXXXXX";
	int fd, ret = TEST_OK;

	TEST_ASSERT_VAL("directory", mkdtemp(dir));
	fd = open(dir, O_PATH | O_CLOEXEC);
	for (int round = 0; !ret && round < 2 * ROUNDS; round++)
		ret = check_round(dir, fd, round, round >= ROUNDS);
	close(fd);
	rm_rf(dir);
	return ret;
}
