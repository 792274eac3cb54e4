// SPDX-License-Identifier: GPL-2.0
/* Collects the metrics of a run, and replaces the output file with them. */
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <sys/stat.h>
#include "util/cgroup.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/stat.h"
#include "util/hidden-probe/frontend/system-probes/system-probes.h"
#include "util/hidden-probe/parse/spec.h"
#include "util/hidden-probe/report/prometheus.h"
#include "aggregation.h"
#include "internal.h"
#include "prometheus.h"

/* The file to replace. @path is empty if the metrics go to perf stat's stream. */
static struct {
	char path[PATH_MAX];
	char temporary_path[PATH_MAX + sizeof(".XXXXXX")];
	mode_t mode;
} output;

static const char *find_conflict(const struct stat_run *run)
{
	const struct perf_stat_config *config = run->config;
	struct evsel *evsel;

	if (config->csv_output || config->json_output)
		return "-x or -j";
	if (run->recording || config->run_count != 1 || config->metric_only)
		return "'record', --repeat or --metric-only";
	if (config->aggr_mode != AGGR_GLOBAL)
		return "-A or --per-*. Use --group-by cpu or --group-by tid instead";
	if (hprobe_aggregation_options.call_tree && stat_driver.latency)
		return "both --call-tree and --latency";
	if (run->appending || config->interval_clear)
		return "--append or --interval-clear";
	evlist__for_each_entry(run->evlist, evsel) {
		if (!evsel__is_hidden_probe(evsel))
			return "events that are not probes";
	}
	return run->adds_events ? "-d, -M, -T, --smi-cost or --topdown" : NULL;
}

static int report_write_error(int code)
{
	pr_err("Cannot write the metrics to %s: %s.\n", *output.path ? output.path : "the output",
	       strerror(-code));
	stat_driver.failed = true;
	return code;
}

/* Its name does not end in ".prom", so a collector of text files ignores it. */
static int create_temporary_file(void)
{
	int fd;

	scnprintf(output.temporary_path, sizeof(output.temporary_path), "%s.XXXXXX", output.path);
	fd = mkostemp(output.temporary_path, O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

/* A pipe, a device or a link such as /dev/stdout must not be replaced. */
static bool is_stream(const char *path)
{
	struct stat status;

	if (!strcmp(path, "-") || (!stat(path, &status) && !S_ISREG(status.st_mode)))
		return true;
	return (strstarts(path, "/dev/") || strstarts(path, "/proc/")) && !lstat(path, &status) &&
	       S_ISLNK(status.st_mode);
}

static int set_output_file(const char *path)
{
	mode_t mask = umask(0);
	struct stat status;
	int fd;

	umask(mask);
	output.mode = stat(path, &status) ? DEFFILEMODE & ~mask : status.st_mode & ACCESSPERMS;
	if (!realpath(path, output.path) &&
	    strlcpy(output.path, path, sizeof(output.path)) >= sizeof(output.path))
		return report_write_error(-ENAMETOOLONG);
	/* Fail before the command starts if the directory is not writable. */
	fd = create_temporary_file();
	if (fd < 0)
		return report_write_error(fd);
	close(fd);
	unlink(output.temporary_path);
	return 0;
}

int hprobe_prometheus__start(const struct stat_run *run)
{
	const char *conflict = find_conflict(run), *path = *run->output_path;

	if (conflict) {
		pr_err("--prometheus does not combine with %s.\n", conflict);
		return -EINVAL;
	}
	stat_driver.cumulative = true;
	/* Perf stat rejects a path together with --log-fd. */
	if (!path || !*path || run->has_log_fd || is_stream(path))
		return 0;
	*run->output_path = NULL;
	return set_output_file(path);
}

static int add_event(struct hprobe_metrics *metrics, const struct evsel *evsel)
{
	const struct hprobe_aggregation *aggregation =
		evsel->probe->event->plan->options.aggregation;
	const struct hprobe_label labels[] = {
		{ "event", evsel->name },
		{ "glob", evsel->probe->nr_merged ? evsel->probe->spec->name : NULL },
		{ "target_cgroup", evsel->cgrp ? evsel->cgrp->name : NULL },
	};
	struct hprobe_metric_source source = {
		.counts = evsel->interval_counts->printed,
		.inexact = evsel__get_inexact_reason(evsel),
		.has_keys = aggregation && aggregation->nr_keys,
		.histogram = evsel__get_histogram(evsel),
	};

	if (evsel__get_group_total(evsel))
		source.groups = evsel__get_groups(evsel, &source.nr_groups);
	return hprobe_metrics__add(metrics, &source, labels, ARRAY_SIZE(labels));
}

/* Returns @value as text in @number, or NULL for 0. */
static const char *format_nonzero(struct hprobe_number *number, u64 value)
{
	*number = hprobe_format_int(value, false);
	return value ? number->text : NULL;
}

static int add_system_probe(struct hprobe_metrics *metrics, const struct hprobe_probe_info *probe,
			    const struct hprobe_counts *counts)
{
	const struct hprobe_metric_source source = { .counts = *counts };
	size_t nr_sites = probe->location.nr;
	struct hprobe_number numbers[4];
	struct hprobe_label labels[] = {
		{ .name = "event" },
		{ "source", hprobe_origin__get_name(probe->origin) },
		{ "pid", format_nonzero(&numbers[0], probe->pid) },
		{ "comm", probe->pid ? probe->comm : NULL },
		{ "tracepoint", probe->tracepoint },
		{ "event_id", format_nonzero(&numbers[1], probe->event_id) },
		{ "link_id", format_nonzero(&numbers[2], probe->link_id) },
		{ "link_sites", format_nonzero(&numbers[3], nr_sites > 1 ? nr_sites : 0) },
	};
	int ret = 0;

	for (size_t i = 0; !ret && i < nr_sites; i++) {
		labels[0].value = probe->events[i];
		ret = hprobe_metrics__add(metrics, &source, labels, ARRAY_SIZE(labels));
	}
	return ret;
}

static int add_system_probes(struct hprobe_metrics *metrics,
			     struct hprobe_system_probes *system_probes, bool has_interval)
{
	struct hprobe_probe_info *probe;

	hprobe_system_probes__for_each(system_probes, probe) {
		struct hprobe_counts change = hprobe_counts__sub(&probe->count, &probe->at_start);

		stat_driver.missed |= hprobe_misses__get_known(&change.missed) > 0;
		/* The totals of a probe continue across a restart of perf. */
		if (add_system_probe(metrics, probe, has_interval ? &probe->count : &change))
			return -ENOMEM;
	}
	return 0;
}

static int add_events(struct hprobe_metrics *metrics, const struct stat_run *run)
{
	struct evsel *evsel;

	evlist__arrange_probe_rows(run->evlist, run->config);
	evlist__for_each_entry(run->evlist, evsel) {
		if (evsel->interval_counts && add_event(metrics, evsel))
			return -ENOMEM;
	}
	return 0;
}

/* Write @metrics to the file @fd, and close it. */
static int write_file(struct hprobe_metrics *metrics, int fd)
{
	FILE *out = fchmod(fd, output.mode) ? NULL : fdopen(fd, "w");
	int ret;

	if (!out) {
		ret = -errno;
		close(fd);
		return ret;
	}
	ret = hprobe_metrics__print(metrics, out);
	if (!ret && ferror(out))
		ret = -errno;
	return fclose(out) && !ret ? -errno : ret;
}

static int replace_file(struct hprobe_metrics *metrics)
{
	int fd = create_temporary_file(), ret;

	if (fd < 0)
		return fd;
	ret = write_file(metrics, fd);
	if (!ret && rename(output.temporary_path, output.path))
		ret = -errno;
	if (ret)
		unlink(output.temporary_path);
	return ret;
}

void hprobe_prometheus__write(const struct stat_run *run,
			      struct hprobe_system_probes *system_probes)
{
	struct hprobe_metrics metrics = {};
	int ret = system_probes ?
			  add_system_probes(&metrics, system_probes, run->config->interval) :
			  add_events(&metrics, run);

	if (!ret && !quiet)
		ret = *output.path ? replace_file(&metrics) :
				     hprobe_metrics__print(&metrics, run->config->output);
	if (ret)
		report_write_error(ret);
	hprobe_metrics__exit(&metrics);
}
