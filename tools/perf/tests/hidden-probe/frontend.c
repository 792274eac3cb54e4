// SPDX-License-Identifier: GPL-2.0
/* Tests the front ends and the reports against a back end whose counters the test sets. */
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/cpumap.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/parse-events.h"
#include "util/stat.h"
#include "util/target.h"
#include "util/hidden-probe/frontend/evlist.h"
#include "util/hidden-probe/frontend/stat/internal.h"
#include "util/hidden-probe/report/perf-data.h"
#include "suites.h"

constexpr u32 SHARD_COUNT = 3;

static struct {
	struct hprobe_backend base;
	struct hprobe_plan *plan;
	bool enabled;
	u64 hits[SHARD_COUNT];
	u64 table_full;
	struct hprobe_histogram histogram;
} fake;

static const struct hprobe_backend_ops fake_ops;

static struct hprobe_backend *create_backend(struct hprobe_plan *plan, struct hprobe_kernel *)
{
	fake = (typeof(fake)){ .base = { &fake_ops, .nr_shards = SHARD_COUNT }, .plan = plan };
	return &fake.base;
}

static int accept_spec(struct hprobe_backend *, const struct hprobe_spec *, struct hprobe_error *)
{
	return 0;
}

static void keep_site_opts(struct hprobe_backend *, struct hprobe_site_opts *)
{
}

static int skip_step(struct hprobe_backend *, struct hprobe_error *)
{
	return 0;
}

static void skip_update(struct hprobe_backend *)
{
}

static void set_enabled(struct hprobe_backend *, const struct hprobe_event *, bool enabled)
{
	fake.enabled = enabled;
}

static void read_counts(struct hprobe_backend *, const struct hprobe_event *, u32 shard,
			struct hprobe_counts *counts)
{
	counts->hits += fake.hits[shard];
	counts->missed.by[HPROBE_TABLE_FULL] += shard ? 0 : fake.table_full;
}

static bool read_histogram(struct hprobe_backend *, const struct hprobe_event *,
			   struct hprobe_histogram *histogram)
{
	*histogram = fake.histogram;
	fake.histogram.not_min = 0;
	fake.histogram.max = 0;
	return histogram->opened;
}

static const struct hprobe_backend_ops fake_ops = {
	.create = create_backend,
	.check_spec = accept_spec,
	.get_site_opts = keep_site_opts,
	.load = skip_step,
	.attach = skip_step,
	.set_enabled = set_enabled,
	.refresh = skip_update,
	.read_counts = read_counts,
	.read_histogram = read_histogram,
	.check_target = skip_step,
	.destroy = skip_update,
};

/* One run of perf probe-stat, with one probe event. */
static struct {
	struct evlist *evlist;
	struct evsel *evsel;
	struct perf_stat_config config;
} run;

static noinline int get_probed_value(void)
{
	return READ_ONCE(fake.enabled);
}

static int start_run(bool latency)
{
	static struct cpu_aggr_map one_row = { .nr = 1 };
	struct hprobe_setup setup = { &fake_ops, &(struct target){}, .latency = latency };
	char event[64];

	evlist__put(run.evlist);
	run = (typeof(run)){
		.evlist = evlist__new(),
		.config = { .aggr_map = &one_row, .csv_sep = "," },
	};
	stat_driver = (struct stat_driver){ .show_misses = true };
	/* By address, since an installed perf is stripped. */
	scnprintf(event, sizeof(event), "uprobe:/proc/self/exe:%#lx",
		  (unsigned long)get_probed_value - _r_debug.r_map->l_addr);
	TEST_ASSERT_VAL("parse", run.evlist && !parse_event(run.evlist, event));
	TEST_ASSERT_VAL("prepare", !evlist__prepare_probes(run.evlist, &setup));
	run.evsel = evlist__first(run.evlist);
	TEST_ASSERT_VAL("open", evsel__open_counted_probe(run.evsel));
	fake.plan->events->enable_requested = true;
	hprobe_session__apply_enable_requests(evlist__get_probe_session(run.evlist));
	TEST_ASSERT_VAL("enable", fake.enabled);
	return TEST_OK;
}

static int finish_run(void)
{
	evlist__put(run.evlist);
	run.evlist = NULL;
	stat_driver = (struct stat_driver){};
	return TEST_OK;
}

/* Whether the probe's part of the row, in the @format 't', 'x' or 'j', has the text @expected. */
static bool has_in_row(char format, const char *expected)
{
	char text[1024] = "";

	run.config.csv_output = format == 'x';
	run.config.json_output = format == 'j';
	run.config.output = fmemopen(text, sizeof(text) - 1, "w");
	evsel__print_probe_counts(run.evsel, &run.config, 7, run.config.json_output);
	fclose(run.config.output);
	pr_debug("The row has: %s\n", text);
	return strstr(text, expected);
}

static int end_interval(perf_event__handler_t process)
{
	return evlist__update_probe_counts(run.evlist, &run.config, process);
}

static int test__formats(struct test_suite *, int)
{
	TEST_ASSERT_VAL("start", !start_run(false));
	fake.hits[0] = 3;
	fake.hits[2] = 4;
	fake.table_full = 2;
	fake.plan->events->kernel_misses.by[HPROBE_RECURSION] = 5;
	TEST_ASSERT_VAL("update", !end_interval(NULL));
	TEST_ASSERT_VAL("sum of shards", run.evsel->interval_counts->printed.hits == 7);
	TEST_ASSERT_VAL("exit status", stat_driver.missed);
	TEST_ASSERT_VAL("text", has_in_row('t', " 7 missed (recursion: 5, table-full: 2)"));
	TEST_ASSERT_VAL("CSV", has_in_row('x', ",7,5,0,2"));
	TEST_ASSERT_VAL("JSON",
			has_in_row('j', "\"missed\" : 7, \"missed-by\" : {\"recursion\" : 5"));
	TEST_ASSERT_VAL("exact", has_in_row('j', "\"exact\" : true"));

	fake.plan->events->kernel_misses.by[HPROBE_RECURSION] = HPROBE_UNKNOWN;
	TEST_ASSERT_VAL("mark", !hprobe_match__mark_inexact(fake.plan->events->match, "a \"b\""));
	TEST_ASSERT_VAL("update", !end_interval(NULL));
	TEST_ASSERT_VAL("text", has_in_row('t', " missed: unknown (inexact)"));
	TEST_ASSERT_VAL("CSV", has_in_row('x', ",unknown,unknown,0,0,\"inexact: a \"\"b\"\"\""));
	TEST_ASSERT_VAL("JSON", has_in_row('j', "\"missed\" : null"));
	TEST_ASSERT_VAL("note", has_in_row('j', "\"exact\" : false, \"note\" : \"a \\\"b\\\"\""));
	return finish_run();
}

/* Below HPROBE_BUCKETS_PER_OCTAVE, a duration is its own bucket index. */
static void add_call(__u64 duration)
{
	fake.histogram.opened++;
	fake.histogram.closed++;
	fake.histogram.total += duration;
	fake.histogram.buckets[duration]++;
	fake.histogram.not_min = max(fake.histogram.not_min, ~duration);
	fake.histogram.max = max(fake.histogram.max, duration);
}

static int test__intervals(struct test_suite *, int)
{
	struct hprobe_histogram tui;

	TEST_ASSERT_VAL("start", !start_run(true));
	run.config.interval = 100;
	TEST_ASSERT_VAL("no calls", !end_interval(NULL) && has_in_row('x', ",0,0,0,0,0,0,,,,,0,0"));

	fake.table_full = 9;
	add_call(2);
	add_call(7);
	TEST_ASSERT_VAL("another reader",
			hprobe_event__read_histogram(fake.plan->events, HPROBE_READER_TUI, &tui));
	TEST_ASSERT_VAL("first",
			!end_interval(NULL) && has_in_row('x', ",9,0,0,9,2,9,2,2,7,7,0,0"));

	fake.table_full = 10;
	add_call(5);
	fake.histogram.opened++;
	TEST_ASSERT_VAL("second",
			!end_interval(NULL) && has_in_row('x', ",1,0,0,1,1,5,5,5,5,5,1,0"));

	run.config.stop_read_counter = true;
	TEST_ASSERT_VAL("summary",
			!end_interval(NULL) && has_in_row('x', ",10,0,0,10,3,14,2,5,7,7,1,0"));
	return finish_run();
}

static struct evsel *report_evsel;

static int replay_record(const struct perf_tool *, union perf_event *event, struct perf_sample *,
			 struct machine *)
{
	struct hprobe_update update;
	u16 size = event->header.size;

	event->header.size = 3 * sizeof(u64);
	TEST_ASSERT_VAL("truncated record", hprobe_update__read(&update, event) == -EINVAL);
	event->header.size = size;
	return evsel__process_probe_update(report_evsel, event);
}

static int test__stored_counts(struct test_suite *, int)
{
	const struct hprobe_counts *stored;

	TEST_ASSERT_VAL("start", !start_run(false));
	report_evsel = evsel__new(&(struct perf_event_attr){});
	fake.table_full = 2;
	fake.plan->events->kernel_misses = hprobe_misses__make_from_sum(30, true);
	TEST_ASSERT_VAL("mark", !hprobe_match__mark_inexact(fake.plan->events->match, "folded"));
	TEST_ASSERT_VAL("store", report_evsel && !end_interval(replay_record));

	stored = &report_evsel->interval_counts->printed;
	TEST_ASSERT_VAL("total", hprobe_misses__get_total(&stored->missed) == 32);
	TEST_ASSERT_VAL("known cause", stored->missed.by[HPROBE_TABLE_FULL] == 2);
	TEST_ASSERT_VAL("unknown cause", stored->missed.by[HPROBE_RECURSION] == HPROBE_UNKNOWN);
	TEST_ASSERT_VAL("sites", stored->nr_sites == 1);
	TEST_ASSERT_VAL("reason", !strcmp(evsel__get_inexact_reason(report_evsel), "folded"));
	evsel__put(report_evsel);
	return finish_run();
}

static struct test_case tests__frontend[] = {
	TEST_CASE("Counts in each output format", formats),
	TEST_CASE("Intervals and their summary", intervals),
	TEST_CASE("Counts in a data file", stored_counts),
	{},
};

struct test_suite suite__hidden_probe_frontend = {
	.desc = "hidden probe: front ends and reports, with a fake back end",
	.test_cases = tests__frontend,
};
