// SPDX-License-Identifier: GPL-2.0
/* Implements --folded, which replaces perf stat's output with the input of a flame graph tool. */
#include <errno.h>
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/stat.h"
#include "aggregation.h"
#include "internal.h"

static struct evlist *evlist;
static struct perf_stat_config *config;
static bool is_redirected;

static bool has_list_key(const struct hprobe_group *group)
{
	for (u32 i = 0; i < group->nr_keys; i++) {
		if (group->keys[i].kind == HPROBE_VALUE_LIST)
			return true;
	}
	return false;
}

static void print_groups(struct evsel *evsel)
{
	size_t nr = 0;
	struct hprobe_group *const *groups =
		evsel__get_group_total(evsel) ? evsel__get_groups(evsel, &nr) : NULL;

	for (size_t i = 0; i < nr; i++) {
		const struct hprobe_group *group = groups[i];
		bool has_measure = hprobe_group__get_aggregation(group)->nr_measures;
		/* A stack ends in the probed function. Other keys do not identify the event. */
		bool needs_name = evlist__nr_entries(evlist) > 1 && !has_list_key(group);

		hprobe_keys__print_folded(config->output, group->keys, group->nr_keys,
					  needs_name ? evsel__name(evsel) : NULL,
					  has_measure ? group->measures->total : group->hits);
	}
}

static void print_folded(const struct timespec *interval)
{
	struct evsel *evsel;

	if (!is_redirected)
		config->output = stdout;
	evlist__for_each_entry(evlist, evsel)
		print_groups(evsel);
	if (hprobe_aggregation_options.call_tree)
		hprobe_stat__print_call_tree(config, "");
	fflush(config->output);
	evlist__print_probe_warnings(evlist, interval);
}

static bool has_only_probes(struct evlist *events)
{
	struct evsel *evsel;

	evlist__for_each_entry(events, evsel) {
		if (!evsel__is_hidden_probe(evsel))
			return false;
	}
	return true;
}

/* Returns the reason why --folded has no meaning in @run, or NULL. */
static const char *find_conflict(const struct stat_run *run)
{
	const struct hprobe_aggregation *aggregation = &hprobe_aggregation_options.aggregation;
	const struct hprobe_measure *measure = aggregation->measures;

	if (!aggregation->nr_keys)
		return "needs --group-by, as in --group-by stack, or --call-tree";
	if (run->config->json_output || run->config->csv_output || stat_driver.print || quiet)
		return "is an output format. It does not combine with another, or with --quiet";
	if (run->config->summary)
		return "does not combine with --summary, which would count each hit twice";
	if (hprobe_aggregation_options.call_tree ?
		    stat_driver.latency :
		    aggregation->nr_measures > 1 || (measure->name && measure->has_histogram))
		return "prints one value: the hits, one --sum, or the total time of --latency";
	if (!has_only_probes(run->evlist))
		return "prints only probe events. Remove the others";
	return NULL;
}

int hprobe_folded__start(const struct stat_run *run)
{
	const char *conflict = find_conflict(run);

	if (conflict) {
		pr_err("--folded %s.\n", conflict);
		return -EINVAL;
	}
	evlist = run->evlist;
	config = run->config;
	is_redirected = run->redirected;
	/* This omits the heading of an output file. */
	config->json_output = true;
	stat_driver.print = print_folded;
	return 0;
}
