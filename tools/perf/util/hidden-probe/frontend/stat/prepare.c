// SPDX-License-Identifier: GPL-2.0
/* Attaches the probes of perf stat, and prepares its output file. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <linux/kernel.h>
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/stat.h"
#include "aggregation.h"
#include "internal.h"

/* A longer name overflows the name column instead of widening it. */
constexpr int MAX_NAME_WIDTH = 60;

static int check_latency(struct evlist *evlist, const struct perf_stat_config *config,
			 bool recording)
{
	if (!evlist__has_probes(evlist))
		pr_err("--latency needs a probe event, such as -e uprobe:libc:malloc.\n");
	else if (config->aggr_mode != AGGR_GLOBAL || recording)
		pr_err("--latency cannot be recorded, or split by CPU or thread.\n");
	else
		return 0;
	return -EINVAL;
}

static void set_name_width(struct evlist *evlist)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		int width = evsel__is_hidden_probe(evsel) ? strlen(evsel->name) : 0;

		if (width <= MAX_NAME_WIDTH)
			stat_driver.name_width = max(stat_driver.name_width, width);
	}
}

/* Each row takes ten writes to stderr, which has no buffer, and a glob has thousands of rows. */
static void enable_buffering(struct perf_stat_config *config)
{
	int fd = config->output == stderr ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0) : -1;

	if (fd >= 0)
		config->output = fdopen(fd, "w") ?: stderr;
}

FILE *evlist__open_probe_output(struct evlist *evlist, const char *path)
{
	FILE *output = !quiet && evlist__has_probes(evlist) ? fopen(path, "a") : NULL;

	stat_driver.keep_output = output;
	return output;
}

/* Discard the earlier results, and write the heading that perf stat gives to a new file. */
static int truncate_output(const struct perf_stat_config *config)
{
	/* EINVAL means a pipe or a terminal, which has nothing to truncate. */
	if (ftruncate(fileno(config->output), 0) && errno != EINVAL) {
		pr_err("Cannot truncate the output file: %m\n");
		return -EIO;
	}
	if (!config->json_output)
		fprintf(config->output, "# started on %s\n", ctime(&(time_t){ time(NULL) }));
	return 0;
}

int evlist__prepare_stat_probes(struct evlist *evlist, struct perf_stat_config *config,
				struct target *target, const char *const *argv, bool recording)
{
	struct hprobe_setup setup = {
		.target = target,
		.argv = argv,
		.no_inherit = config->no_inherit,
		.all_user = config->all_user,
		/* The report may ask for threads. */
		.per_thread = config->aggr_mode == AGGR_THREAD || recording,
		.latency = stat_driver.latency,
		.call_tree = hprobe_aggregation_options.call_tree,
		.aggregation = hprobe_aggregation__get(),
	};
	int ret = setup.latency ? check_latency(evlist, config, recording) : 0;

	ret = ret ?: evlist__prepare_probes(evlist, &setup);
	ret = ret ?: evlist__check_row_options(evlist);
	if (!ret && stat_driver.keep_output)
		ret = truncate_output(config);
	if (ret)
		return ret;
	if (setup.latency || (stat_driver.show_overhead && evlist__get_probe_session(evlist)))
		hprobe_session__calibrate(evlist__get_probe_session(evlist));
	if (stat_driver.show_misses)
		evlist__find_tracefs_probes(evlist);
	if (evlist__get_probe_session(evlist))
		enable_buffering(config);
	set_name_width(evlist);
	return 0;
}
