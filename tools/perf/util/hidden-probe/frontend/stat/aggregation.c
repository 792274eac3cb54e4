// SPDX-License-Identifier: GPL-2.0
/* Parses and checks --group-by, --sum, --hist, --sort and --top. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <subcmd/parse-options.h>
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/stat.h"
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/core/text.h"
#include "aggregation.h"

struct hprobe_aggregation_options hprobe_aggregation_options;
static struct hprobe_aggregation *const aggregation = &hprobe_aggregation_options.aggregation;

#define report_error(...)                                             \
	({                                                            \
		struct hprobe_error __err;                            \
		hprobe_error__set(&__err, 0, __VA_ARGS__);            \
		pr_err("%s\n", hprobe_text__scrub(__err.text, true)); \
		-EINVAL;                                              \
	})

static int find_key(const char *name)
{
	for (u32 i = 0; i < aggregation->nr_keys; i++) {
		if (!strcmp(aggregation->keys[i], name))
			return i;
	}
	return -1;
}

static int find_measure(const char *name, size_t length)
{
	for (u32 i = 0; i < aggregation->nr_measures; i++) {
		const char *field = aggregation->measures[i].name;

		if (field && !strncmp(field, name, length) && !field[length])
			return i;
	}
	return -1;
}

static int add_key(const char *name)
{
	if (find_key(name) >= 0)
		return 0;
	if (aggregation->nr_keys == HPROBE_MAX_KEYS)
		return report_error("--group-by takes at most %d keys.", HPROBE_MAX_KEYS);
	aggregation->keys[aggregation->nr_keys++] = name;
	return 0;
}

/* The last entry is reserved for --latency. */
static int add_measure(const char *name, bool is_sum)
{
	int index = find_measure(name, strlen(name));

	if (index < 0 && aggregation->nr_measures == HPROBE_MAX_MEASURES - 1)
		return report_error("--sum and --hist take at most %d fields.",
				    HPROBE_MAX_MEASURES - 1);
	if (index < 0)
		index = aggregation->nr_measures++;
	aggregation->measures[index].name = name;
	aggregation->measures[index].has_sum |= is_sum;
	aggregation->measures[index].has_histogram |= !is_sum;
	return 0;
}

static int parse_top(const char *argument)
{
	char *end;

	aggregation->top = strtoull(argument, &end, 10);
	if (!aggregation->top || *skip_spaces(end) || strchr(argument, '-'))
		return report_error("--top takes a number above 0, not '%s'.", argument);
	return 0;
}

int hprobe_aggregation__parse_option(const struct option *option, const char *argument, int)
{
	/* The names point into it until perf exits. */
	char *list;
	int ret = 0;

	if (!strcmp(option->long_name, "top"))
		return parse_top(argument) ? -1 : 0;
	list = strdup(argument);
	if (!list)
		return -1;
	for (char *name; !ret && (name = strsep(&list, ","));) {
		/* $retval and $duration define the fields retval and duration. */
		name = strim(name);
		name += *name == '$';
		if (!*name)
			ret = report_error("--%s: a name is missing in '%s'.", option->long_name,
					   argument);
		else if (!strcmp(option->long_name, "group-by"))
			ret = add_key(name);
		else
			ret = add_measure(name, !strcmp(option->long_name, "sum"));
	}
	return ret ? -1 : 0;
}

static int find_statistic(const char *name)
{
	for (int i = 0; i < HPROBE_NR_STATISTICS; i++) {
		if (!strcmp(name, hprobe_statistic_names[i]))
			return i;
	}
	if (!strcmp(name, "calls"))
		return HPROBE_STAT_COUNT;
	return strcmp(name, "sum") ? -1 : HPROBE_STAT_TOTAL;
}

/* The main measure is the duration, or else the first field. Returns -1 if there is none. */
static int find_main_measure(void)
{
	return stat_driver.latency && !hprobe_aggregation_options.call_tree ?
		       (int)aggregation->nr_measures - 1 :
		       -!aggregation->nr_measures;
}

/* Accept FIELD, STATISTIC or FIELD.STATISTIC. */
static bool parse_measure_order(const char *column, struct hprobe_sort_order *order)
{
	const char *dot = strchrnul(column, '.');
	int index = find_measure(column, dot - column), statistic = HPROBE_STAT_TOTAL;

	if (*dot || index < 0)
		statistic = find_statistic(*dot ? dot + 1 : column);
	if (!*dot && index < 0)
		index = find_main_measure();
	if (index < 0 || statistic < 0 ||
	    (statistic > HPROBE_STAT_TOTAL && !aggregation->measures[index].has_histogram))
		return false;
	*order = (struct hprobe_sort_order){ HPROBE_SORT_BY_MEASURE, index, statistic };
	return true;
}

static int reject_sort_column(const char *column)
{
	struct hprobe_error names = { "hits, name" };

	for (u32 i = 0; i < aggregation->nr_keys; i++)
		hprobe_error__append(&names, 0, ", %s", aggregation->keys[i]);
	for (u32 i = 0; i < aggregation->nr_measures; i++) {
		const struct hprobe_measure *measure = &aggregation->measures[i];

		if (!measure->name)
			hprobe_error__append(&names, 0, ", calls, total, min, p50, p99, max");
		else
			hprobe_error__append(&names, 0, ", %s", measure->name);
		if (measure->name && measure->has_histogram)
			hprobe_error__append(&names, 0, ", %s.{count,total,min,p50,p99,max}",
					     measure->name);
	}
	return report_error("--sort: there is no column '%s'. The columns are: %.2000s.", column,
			    names.text);
}

static int parse_sort_column(const char *column)
{
	struct hprobe_sort_order *order = &aggregation->order;
	int key = find_key(column);

	if (key < 0 && (!strcmp(column, "hits") ||
			(hprobe_aggregation_options.call_tree && !strcmp(column, "calls"))))
		*order = (struct hprobe_sort_order){ .kind = HPROBE_SORT_BY_HITS };
	else if (find_measure(column, strlen(column)) < 0 && (key >= 0 || !strcmp(column, "name")))
		*order = (struct hprobe_sort_order){ HPROBE_SORT_BY_KEY, .index = max(key, 0) };
	else if (!parse_measure_order(column, order))
		return reject_sort_column(column);
	return 0;
}

static int set_sort_order(void)
{
	char column[128];

	if (hprobe_aggregation_options.sort) {
		strlcpy(column, hprobe_aggregation_options.sort, sizeof(column));
		return parse_sort_column(strim(column));
	}
	/* The main value of a row is its time, or else its first sum, or else its hits. */
	for (u32 i = aggregation->nr_measures; i--;) {
		if (aggregation->measures[i].name && !aggregation->measures[i].has_sum)
			continue;
		aggregation->order =
			(struct hprobe_sort_order){ HPROBE_SORT_BY_MEASURE, i, HPROBE_STAT_TOTAL };
		if (!aggregation->measures[i].name)
			break;
	}
	return 0;
}

/* A path is the only key of its group. */
static int define_call_tree(void)
{
	if (hprobe_aggregation__get())
		return report_error(
			"--call-tree does not combine with --group-by, --sum or --hist.");
	aggregation->keys[aggregation->nr_keys++] = "path";
	aggregation->measures[HPROBE_PATH_TOTAL] =
		(struct hprobe_measure){ "total", .has_sum = true };
	aggregation->measures[HPROBE_PATH_SELF] =
		(struct hprobe_measure){ "self", .has_sum = true };
	aggregation->nr_measures = HPROBE_NR_PATH_MEASURES;
	return 0;
}

const struct hprobe_aggregation *hprobe_aggregation__get(void)
{
	return aggregation->nr_keys || aggregation->measures[0].name ? aggregation : NULL;
}

int hprobe_aggregation__finish_options(const struct stat_run *run)
{
	const char *options = "--group-by, --sum, --hist, --sort and --top";

	if (hprobe_aggregation_options.call_tree) {
		options = "--call-tree, --sort and --top";
		if (define_call_tree())
			return -EINVAL;
	} else if (stat_driver.latency) {
		aggregation->measures[aggregation->nr_measures++].has_histogram = true;
	}
	if (!hprobe_aggregation__get() && !aggregation->top && !hprobe_aggregation_options.sort)
		return set_sort_order();

	if (!evlist__has_probes(run->evlist))
		return report_error("%s need a probe event, such as -e uprobe:libc:malloc.",
				    options);
	if (run->recording || run->config->run_count != 1 || run->config->metric_only)
		return report_error("%s do not combine with 'record', --repeat or --metric-only.",
				    options);
	if (run->config->aggr_mode != AGGR_GLOBAL)
		return report_error("%s do not combine with -A or --per-*.\n"
				    "Use --group-by cpu or --group-by tid instead.",
				    options);
	return set_sort_order();
}
