// SPDX-License-Identifier: GPL-2.0
/* Computes the groups of an interval or a run, and prints them after perf stat's rows. */
#include <errno.h>
#include <string.h>
#include <time.h>
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/stat.h"
#include "util/hidden-probe/core/text.h"
#include "util/hidden-probe/report/call-tree.h"
#include "aggregation.h"
#include "internal.h"

/* The groups to print next, their sum for each event, and the sum of all earlier intervals. */
static struct hprobe_groups printed, event_totals, earlier;

static int read_interval(struct hprobe_session *session, const struct perf_stat_config *config)
{
	int ret;

	earlier.aggregation = session->plan.options.aggregation;
	if (stat_driver.cumulative)
		return hprobe_session__read_groups(session, false, &printed);
	if (config->stop_read_counter) {
		hprobe_groups__exit(&printed);
		return hprobe_groups__merge(&printed, &earlier, true);
	}
	ret = hprobe_session__read_groups(session, config->interval, &printed);
	if (ret || !config->interval)
		return ret;
	hprobe_groups__sub(&printed, &earlier);
	return hprobe_groups__merge(&earlier, &printed, true);
}

int hprobe_stat__update_groups(struct hprobe_session *session,
			       const struct perf_stat_config *config)
{
	int ret;

	if (!session || !session->plan.options.aggregation)
		return 0;
	printed.aggregation = session->plan.options.aggregation;
	hprobe_groups__exit(&event_totals);
	event_totals.aggregation = printed.aggregation;

	ret = read_interval(session, config);
	/* The paths of all events form one tree, except as metrics. */
	if (!session->plan.options.call_tree || stat_driver.cumulative) {
		ret = ret ?: hprobe_groups__merge(&event_totals, &printed, false);
		ret = ret ?: hprobe_groups__rank(&printed);
	}
	if (ret) {
		pr_err("Cannot read the groups: %s.\n", strerror(-ret));
		stat_driver.failed = true;
	}
	return ret;
}

const struct hprobe_group *evsel__get_group_total(const struct evsel *evsel)
{
	const struct hprobe_event *event = evsel__get_probe_event(evsel);

	if (event && evsel->probe->nr_merged)
		return evsel->probe->merged_total;
	return event ? hprobe_groups__find(&event_totals,
					   &(struct hprobe_group){ .event = event }) :
		       NULL;
}

struct hprobe_group *const *evsel__get_groups(const struct evsel *evsel, size_t *nr)
{
	u32 index = evsel__get_probe_event(evsel)->index;
	size_t first = hprobe_array__partition(&printed, group, (*group)->event->index < index);

	if (evsel->probe->nr_merged) {
		*nr = evsel->probe->merged_total->hits > 0;
		return &evsel->probe->merged_total;
	}
	*nr = hprobe_array__partition(&printed, group, (*group)->event->index <= index) - first;
	return printed.entries + first;
}

static void print_group_line(struct evsel *evsel, const struct hprobe_group *group,
			     const struct perf_stat_config *config, const char *timestamp)
{
	const char *separator = config->csv_sep;
	FILE *out = config->output;

	if (config->json_output) {
		fprintf(out, *timestamp ? "{\"interval\" : %s, " : "{%s", timestamp);
		fputs("\"event\" : ", out);
		hprobe_text__print_json(out, evsel__name(evsel));
		hprobe_group__print_keys_json(out, group);
		fprintf(out, ", \"hits\" : %" PRIu64, group->hits);
		hprobe_group__print_measures_json(out, group, true);
		fputs("}\n", out);
		return;
	}
	fprintf(out, "%s%sgroup%s%s", timestamp, *timestamp ? separator : "", separator, separator);
	hprobe_text__print_csv(out, evsel__name(evsel), separator);
	hprobe_group__print_keys_csv(out, group, separator);
	fprintf(out, "%s%" PRIu64, separator, group->hits);
	hprobe_group__print_measures_csv(out, group, separator, true);
	fputc('\n', out);
}

void hprobe_stat__print_call_tree(const struct perf_stat_config *config, const char *timestamp)
{
	struct hprobe_tree_format format = {
		.out = config->output,
		.timestamp = timestamp,
		.separator = config->csv_output ? config->csv_sep : NULL,
		.is_json = config->json_output,
		.is_folded = hprobe_aggregation_options.folded,
	};

	if (hprobe_call_tree__print(&printed, &format)) {
		pr_err("Cannot print the call tree: %s.\n", strerror(ENOMEM));
		stat_driver.failed = true;
	}
}

void evlist__print_groups(struct evlist *evlist, const struct perf_stat_config *config,
			  const struct timespec *interval)
{
	char timestamp[32] = "";
	struct evsel *evsel;

	if (interval && config->interval)
		scnprintf(timestamp, sizeof(timestamp), "%ld.%09ld", interval->tv_sec,
			  interval->tv_nsec);
	else if (config->csv_output && config->summary && !config->no_csv_summary)
		strcpy(timestamp, "summary");

	if (hprobe_aggregation_options.call_tree)
		hprobe_stat__print_call_tree(config, timestamp);
	evlist__for_each_entry(evlist, evsel) {
		const struct hprobe_group *total = evsel__get_group_total(evsel);
		struct hprobe_group *const *groups;
		size_t nr = 0;

		if (!config->json_output && !config->csv_output &&
		    evsel__print_glob_totals(evsel, config->output))
			continue;
		groups = total ? evsel__get_groups(evsel, &nr) : NULL;
		if (nr && !config->json_output && !config->csv_output) {
			hprobe_groups__print_text(config->output, total, groups, nr,
						  evsel__name(evsel), true);
			continue;
		}
		for (size_t i = 0; i < nr && printed.aggregation->nr_keys; i++)
			print_group_line(evsel, groups[i], config, timestamp);
	}
}
