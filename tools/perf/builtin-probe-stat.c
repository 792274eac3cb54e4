// SPDX-License-Identifier: GPL-2.0
/*
 * perf probe-stat: perf stat, with the misses of each probe beside its hits.
 * With no events, it lists the probes that already exist on the system.
 *
 * It runs perf stat's code. Through stat_driver, the list of system probes replaces
 * perf stat's printing, and the live view replaces its wait.
 */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <linux/kernel.h>
#include <subcmd/parse-options.h>
#include "builtin.h"
#include "util/debug.h"
#include "util/evsel.h"
#include "util/stat.h"
#include "util/target.h"
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/frontend/stat/aggregation.h"
#include "util/hidden-probe/frontend/stat/prometheus.h"
#include "util/hidden-probe/frontend/system-probes/system-probes.h"
#include "util/hidden-probe/frontend/tui/live.h"
#include "util/hidden-probe/parse/spec.h"

constexpr int EXIT_MISSED = 3;

static struct {
	struct stat_run run;
	bool live_requested;
	bool fail_on_miss;
	bool prometheus;
	struct hprobe_system_probes *system_probes;
	struct hprobe_live live;
} state;

#ifdef HAVE_HIDDEN_PROBE_SUPPORT

static int reject_options(const char *message)
{
	pr_err("%s\n", message);
	return -EINVAL;
}

static int read_system_probes(void)
{
	int ret = state.system_probes ? hprobe_system_probes__read(state.system_probes, false) :
					-ENOMEM;
	struct hprobe_error err;

	if (ret) {
		hprobe_error__set_errno(&err, ret, "list the probes on this machine");
		pr_err("%s\n", err.text);
		stat_driver.failed = true;
	}
	return ret;
}

/* Returns true if the system probes' change over @run is printed, instead of their totals. */
static bool has_duration(const struct stat_run *run)
{
	return run->command || run->config->interval || run->config->timeout;
}

/* Read again, since the probes may have counted the symbol look-ups of the first read. */
static int set_baseline(void)
{
	int ret = list_empty(&state.system_probes->probes) ? 0 : read_system_probes();

	hprobe_system_probes__start(state.system_probes);
	return ret;
}

static void print_system_probes(const struct timespec *interval)
{
	struct perf_stat_config *config = state.run.config;

	/* A table of totals uses the read at the start. */
	if ((has_duration(&state.run) || state.live_requested) && read_system_probes())
		return;
	if (config->output == stderr)
		config->output = stdout;
	if (state.prometheus)
		hprobe_prometheus__write(&state.run, state.system_probes);
	else
		stat_driver.missed |=
			hprobe_system_probes__print(state.system_probes, config, interval);
}

static int skip_wait(void)
{
	return 0;
}

static int start_system_probes(void)
{
	const struct stat_run *run = &state.run;
	struct perf_stat_config *config = run->config;

	if (run->command && hprobe_spec__get_length(run->command))
		return reject_options(
			"Events follow -e, as in: perf probe-stat -e EVENT -- COMMAND");
	if (target__has_task(run->target) || run->target->cpu_list || config->cgroup_list ||
	    config->aggr_mode != AGGR_GLOBAL)
		return reject_options(
			"The kernel counts other tools' probes for the whole machine only.\n"
			"To count by task, CPU or cgroup, give the events with -e.");
	if (stat_driver.latency)
		return reject_options(
			"--latency needs a probe event, such as -e uprobe:libc:malloc.");
	if (run->recording || config->run_count != 1)
		return reject_options("'record' and --repeat need events. Give them with -e.");

	state.system_probes = hprobe_system_probes__new();
	if (read_system_probes())
		return -1;
	if (has_duration(run) && set_baseline())
		return -1;
#ifdef HAVE_SLANG_SUPPORT
	if (!has_duration(run) && !config->csv_output && !config->json_output && !run->redirected &&
	    !state.prometheus)
		state.live_requested |= hprobe_live__has_terminal();
#endif
	if (!has_duration(run) && !state.live_requested)
		stat_driver.wait = skip_wait;
	config->null_run = true;
	stat_driver.print = print_system_probes;
	return 0;
}

#ifdef HAVE_SLANG_SUPPORT

constexpr int DEFAULT_PERIOD_MS = 1000;

static void redirect_command(bool redirect)
{
	hprobe_output_capture__redirect(&state.live.output_capture, redirect);
}

static int show_view(void)
{
	return hprobe_live__wait(&state.live);
}

static int start_live(void)
{
	struct perf_stat_config *config = state.run.config;
	struct hprobe_live *live = &state.live;
	int ret;

	if (state.run.recording || config->run_count != 1)
		return reject_options("--live shows one run. It cannot be recorded or repeated.");
	if (!hprobe_live__has_terminal()) {
		if (!config->interval && !config->timeout)
			config->interval = DEFAULT_PERIOD_MS;
		return state.system_probes && !state.system_probes->started_ns ? set_baseline() : 0;
	}

	*live = (struct hprobe_live){
		.run = &state.run,
		.system_probes = state.system_probes,
		.period_ms = config->interval ?: DEFAULT_PERIOD_MS,
		.refreshes = config->times,
	};
	config->interval = 0;
	config->times = 0;
	stat_driver.wait = show_view;
	stat_driver.show_overhead = true;
	if (!state.run.command)
		return 0;
	stat_driver.redirect_command = redirect_command;
	ret = hprobe_output_capture__open(&live->output_capture);
	if (ret)
		pr_err("Cannot make a temporary file for the command's output: %s.\n",
		       strerror(-ret));
	return ret;
}

#else

static int start_live(void)
{
	return reject_options("--live needs a perf that was built with slang (libslang2-dev).\n"
			      "-I 1000 prints the same counts every second.");
}

#endif /* HAVE_SLANG_SUPPORT */

static void print_prometheus(const struct timespec *)
{
	hprobe_prometheus__write(&state.run, NULL);
}

static int start_prometheus(void)
{
	if (state.live_requested)
		return reject_options("--prometheus does not combine with --live.");
	stat_driver.print = print_prometheus;
	return hprobe_prometheus__start(&state.run);
}

static int parse_span_option(const struct option *option, const char *argument, int unset)
{
	struct option bound_option = *option;

	bound_option.value = stat_driver.evlist;
	stat_driver.latency = true;
	return parse_probe_context(&bound_option, argument, unset);
}

static int start_run(const struct stat_run *run)
{
	int ret;

	state.run = *run;
	ret = hprobe_aggregation__finish_options(run);
	if (!ret && state.prometheus && hprobe_aggregation_options.folded)
		ret = reject_options("--prometheus does not combine with --folded.");
	if (!ret && state.prometheus)
		ret = start_prometheus();
	if (!ret && hprobe_aggregation_options.folded)
		ret = hprobe_folded__start(run);
	if (!ret && !run->has_events)
		ret = start_system_probes();
	return ret || !state.live_requested ? ret : start_live();
}

#else

static int start_run(const struct stat_run *)
{
	pr_err("perf probe-stat needs x86-64, and a perf that was built with BPF skeletons,\n"
	       "libdw and libtraceevent.\n");
	return -EOPNOTSUPP;
}

#endif /* HAVE_HIDDEN_PROBE_SUPPORT */

int cmd_probe_stat(int argc, const char **argv)
{
	static const struct option options[] = {
		OPT_BOOLEAN(0, "latency", &stat_driver.latency,
			    "time each function from entry to return"),
		OPT_BOOLEAN(0, "live", &state.live_requested,
			    "show a full-screen view that updates"),
		OPT_BOOLEAN(0, "fail-on-miss", &state.fail_on_miss,
			    "exit with status 3 if a probe missed hits"),
		OPT_BOOLEAN(0, "prometheus", &state.prometheus,
			    "print metrics in the Prometheus text format"),
#ifdef HAVE_HIDDEN_PROBE_SUPPORT
		OPT_CALLBACK(0, "group-by", NULL, "key[,key]",
			     "one row for each value of these fields or built-in keys",
			     hprobe_aggregation__parse_option),
		OPT_CALLBACK(0, "sum", NULL, "field", "add up this field",
			     hprobe_aggregation__parse_option),
		OPT_CALLBACK(0, "hist", NULL, "field", "show the distribution of this field",
			     hprobe_aggregation__parse_option),
		OPT_STRING(0, "sort", &hprobe_aggregation_options.sort, "column",
			   "order the rows by this column"),
		OPT_BOOLEAN(0, "call-tree", &hprobe_aggregation_options.call_tree,
			    "show calls and times for each path through the functions"),
		OPT_CALLBACK(0, "end-event", NULL, "event",
			     "time from the preceding event to this one", parse_span_option),
		OPT_CALLBACK(0, "match", NULL, "field",
			     "pair starts and ends by this field, not by thread",
			     parse_span_option),
		OPT_CALLBACK(0, "top", NULL, "n", "show only the first n rows",
			     hprobe_aggregation__parse_option),
		OPT_BOOLEAN(0, "folded", &hprobe_aggregation_options.folded,
			    "print the input of a flame graph tool"),
#endif
		OPT_END(),
	};
	int status;

	/* For completion. parse_options() lists only the options of perf stat itself. */
	if (argc > 1 && !strcmp(argv[1], "--list-opts")) {
		for (const struct option *option = options; option->long_name; option++)
			printf("--%s ", option->long_name);
	}
	stat_driver.usage = "perf probe-stat [<options>] [-e <event>] [<command>]";
	stat_driver.options = options;
	stat_driver.show_misses = true;
	stat_driver.start = start_run;
	status = cmd_stat(argc, argv);
#ifdef HAVE_HIDDEN_PROBE_SUPPORT
	hprobe_system_probes__delete(state.system_probes);
#endif
	if (state.live.signal) {
		fflush(NULL);
		raise(state.live.signal);
	}
	return !status && state.fail_on_miss && stat_driver.missed ? EXIT_MISSED : status;
}
