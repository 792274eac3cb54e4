/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The front ends connect the engine to perf's commands. Their input is an evlist
 * with probe events and a command's options. Their output is that command's counts,
 * samples or listing.
 *
 * This header declares what perf's own files call. util/evsel.h includes it after
 * struct evsel, so it is C11. Unless its comment says otherwise, a function has no
 * effect on other events, and prints the reason when it fails.
 */
#ifndef __PERF_HIDDEN_PROBE_FRONTEND_HOOKS_H
#define __PERF_HIDDEN_PROBE_FRONTEND_HOOKS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>
#include <linux/types.h>

struct evlist;
struct hist_entry;
struct machine;
struct mmap;
struct option;
struct perf_file_header;
struct perf_sample;
struct perf_stat_output_ctx;
struct perf_thread_map;
struct perf_tool;
struct record_opts;
struct tep_event;
struct tep_format_field;
struct timespec;

/* These are the types of perf_event__handler_t, and of the callback of perf_mmap__push(). */
typedef int (*hprobe_process_t)(const struct perf_tool *tool, union perf_event *event,
				struct perf_sample *sample, struct machine *machine);
typedef int (*hprobe_push_t)(struct mmap *map, void *to, void *buf, size_t size);

/* The state of perf stat after it has parsed its options. */
struct stat_run {
	struct evlist *evlist;
	struct perf_stat_config *config;
	struct target *target;
	const char *command; /* or NULL */
	bool has_events;     /* the options name events or metrics */
	bool recording;
	bool redirected; /* by -o or --log-fd */
	/* These read the raw values of the kernel's and the tool's events into evsel->counts. */
	int (*read_counters)(void);
	int (*read_tool_counters)(void);
	bool (*is_target_alive)(struct target *target, struct perf_thread_map *threads);
	const char **output_path; /* of -o. Perf stat opens no file if it is set to NULL */
	bool appending;
	bool has_log_fd;
	bool adds_events; /* options other than -e add events */
};

/* The probe state of perf stat, and the callbacks by which perf probe-stat extends it. */
struct stat_driver {
	const char *usage;
	const struct option *options;
	bool show_misses; /* on every row, also when there are none */
	bool latency;
	bool missed;	  /* a known miss count is above zero, or a row is inexact */
	bool failed;	  /* perf exits with an error, whatever the command's status is */
	bool keep_output; /* the output file is truncated only after the probes are attached */
	int name_width;

	/* Each callback is optional. @start may change @run->config, and set the others. */
	int (*start)(const struct stat_run *run);
	/* Called with true before the command is forked, and with false in the parent after it. */
	void (*redirect_command)(bool redirect);
	/* Wait for the end of the run. Reaps the command, and returns its wait status. */
	int (*wait)(void);
	/* Print instead of the events. @interval is NULL at the end of the run. */
	void (*print)(const struct timespec *interval);

	bool cumulative;	/* the results of an interval are the totals since the start */
	bool show_overhead;	/* the overhead of the probes is measured even without @latency */
	struct evlist **evlist; /* of perf stat, for @options */
};

extern struct stat_driver stat_driver;
extern bool trace_call_tree; /* perf trace --call-tree */
extern struct perf_pmu hprobe_pmu;
extern struct test_suite *hidden_probe_tests[];

/* Returns the options that extend those of perf stat, which apply to *@evlist. */
static inline const struct option *stat_driver__bind_options(struct evlist **evlist)
{
	stat_driver.evlist = evlist;
	return stat_driver.options;
}

/* In contrast, evsel__is_probe() tests for a tracepoint that perf probe has defined. */
static inline bool evsel__is_hidden_probe(const struct evsel *evsel)
{
	return evsel->pmu == &hprobe_pmu;
}

/* Returns true for a counted probe, also if @evsel was read from a data file. */
bool evsel__has_probe_attr(const struct evsel *evsel);
/* Returns true for a tracepoint, and for a probe whose filter is not yet compiled. */
bool evsel__can_append_tp_filter(const struct evsel *evsel);
int evsel__copy_probe(struct evsel *evsel, const struct evsel *orig);
void evsel__free_probe(struct evsel *evsel);
/* Like strchr(@text, ','), but it skips the commas of a probe event at the start of @text. */
char *hprobe_pmu__find_separator(const char *text);

/* Declare @prototype or, in a build without the engine, define it to return @fallback. */
#ifdef HAVE_HIDDEN_PROBE_SUPPORT
#define HPROBE_HOOK(fallback, prototype) prototype
#else
#define HPROBE_HOOK(fallback, prototype) \
	static inline prototype          \
	{                                \
		return fallback;         \
	}
#endif
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* evlist.c */
HPROBE_HOOK(false, bool evlist__has_probes(struct evlist *evlist));
/* Fork the command. It returns as fork() does. */
HPROBE_HOOK(fork(), pid_t evlist__fork_workload(struct evlist *evlist));
/* Call before the command is released to call exec. On failure the command exits instead. */
HPROBE_HOOK(0, int evlist__start_probed_command(struct evlist *evlist));
/* Enable or disable the open probes called @name, or all of them if @name is NULL. */
HPROBE_HOOK(, void evlist__enable_probes(struct evlist *evlist, const char *name, bool enable));
/* Enable exactly the probes whose evsels are open and not disabled. */
HPROBE_HOOK(, void evlist__sync_probes(struct evlist *evlist));
/* Fail if a probe has harmed a task of the target. Only the first failure is printed. */
HPROBE_HOOK(0, int evlist__check_probed_target(struct evlist *evlist));

/* context.c. The callback of --within, --end-event and --match. */
HPROBE_HOOK(-1,
	    int parse_probe_context(const struct option *option, const char *argument, int unset));
#define OPT_PROBE_WITHIN(evlist)                                                      \
	OPT_CALLBACK(0, "within", evlist, "event",                                    \
		     "count the preceding probes only during calls of this function", \
		     parse_probe_context)

/* stat/prepare.c. Open @path without truncating it. Returns NULL if @evlist has no probes. */
HPROBE_HOOK(NULL, FILE *evlist__open_probe_output(struct evlist *evlist, const char *path));
HPROBE_HOOK(0,
	    int evlist__prepare_stat_probes(struct evlist *evlist, struct perf_stat_config *config,
					    struct target *target, const char *const *argv,
					    bool recording));

/* stat/counter.c. Returns false unless @evsel is a counted probe, which needs no descriptor. */
HPROBE_HOOK(false, bool evsel__open_counted_probe(struct evsel *evsel));
HPROBE_HOOK(0, int evsel__store_probe_ids(struct evsel *evsel));

/* stat/intervals.c. Read the probes into evsel->counts, and pass their misses to @process. */
HPROBE_HOOK(0,
	    int evlist__update_probe_counts(struct evlist *evlist, struct perf_stat_config *config,
					    hprobe_process_t process));

/* stat/print.c. The first three return false if the caller must print that part of the row. */
HPROBE_HOOK(false, bool evsel__print_probe_name_json(struct evsel *evsel, FILE *out));
HPROBE_HOOK(false,
	    bool evsel__print_probe_value_csv(struct evsel *evsel, struct perf_stat_config *config,
					      double hits, bool is_counted));
HPROBE_HOOK(false,
	    bool evsel__print_probe_metric(struct evsel *evsel, struct perf_stat_config *config,
					   double hits, struct perf_stat_output_ctx *out));
HPROBE_HOOK(, void evsel__print_probe_counts(struct evsel *evsel, struct perf_stat_config *config,
					     double hits, bool before_metric));
/* Pad the name in a text row from @width columns to stat_driver.name_width. */
HPROBE_HOOK(, void evsel__pad_name(struct evsel *evsel, int width, FILE *out));

/* stat/glob-rows.c. Sort and merge the rows of globs, until evlist__finish_probe_output(). */
HPROBE_HOOK(, void evlist__arrange_probe_rows(struct evlist *evlist,
					      const struct perf_stat_config *config));

/* stat/notes.c. Print the groups and the notes below the table, and check for a write error. */
HPROBE_HOOK(,
	    void evlist__finish_probe_output(struct evlist *evlist, struct perf_stat_config *config,
					     const struct timespec *interval));

/* record/setup.c. Call once @evlist has its CPUs and threads. @argv and @user may be NULL. */
HPROBE_HOOK(0, int evlist__prepare_sampled_probes(struct evlist *evlist, struct record_opts *opts,
						  const char *const *argv, const char *user));
/* The same for top and trace, which print the samples. It recreates the CPU and thread maps. */
HPROBE_HOOK(0, int evlist__prepare_live_probes(struct evlist *evlist, struct record_opts *opts,
					       const char *const *argv, const char *user));
/* Do not load the kernel's symbols if @evlist has only user probes. Call after symbol__init(). */
HPROBE_HOOK(, void evlist__skip_kernel_symbols(struct evlist *evlist));
/* Fail if @evlist has a probe. @context names the option or mode that supports none. */
HPROBE_HOOK(0, int evlist__reject_probes(struct evlist *evlist, const char *context));
/* It returns as perf_event_open() does. */
HPROBE_HOOK(-1, int evsel__open_sampled_probe(struct evsel *evsel, int cpu_map_idx));

/* record/format.c. Rewrite the attrs of the file @fd in a size that older versions accept. */
HPROBE_HOOK(0, int evlist__shrink_file_attrs(struct evlist *evlist, int fd,
					     struct perf_file_header *header));
HPROBE_HOOK(0, u32 hprobe_formats__count(struct list_head *evsels));
/* Append the probes to the tracepoint systems, whose count is at @count_offset of @fd. */
HPROBE_HOOK(0, int hprobe_formats__append_system(struct list_head *evsels, int fd,
						 off_t count_offset));
/* Write the tracing data after its header, for @evsels without tracepoints and without tracefs. */
HPROBE_HOOK(0, int hprobe_formats__write_tracing_data(struct list_head *evsels, int fd));
/* If @format is that of a probe, replace the control characters in @text. */
HPROBE_HOOK(, void hprobe_format__scrub(const struct tep_event *format, char *text));

/* record/values.c. Print the scrubbed fields of @sample, if @format is that of a probe. */
HPROBE_HOOK(false, bool hprobe_format__print_sample(const struct tep_event *format,
						    const struct perf_sample *sample, FILE *out));

/* record/trace.c. Time the calls of return events, and filter out those below @min_duration_ms. */
HPROBE_HOOK(0, int evlist__time_traced_probes(struct evlist *evlist, double min_duration_ms));
/* Set *@ns to the duration in a probe's @sample, or to 0. Returns false if no probe is timed. */
HPROBE_HOOK(false, bool hprobe_trace__get_duration(const struct perf_sample *sample, u64 *ns));
/* Print "name(argument: value, ...) = result" and a newline for a probe's @sample. */
HPROBE_HOOK(, void hprobe_trace__print_call(const struct perf_sample *sample, bool show_names,
					    FILE *out));

/* record/call-tree.c. With trace_call_tree, add the return of each function, and sort by time. */
HPROBE_HOOK(0, int evlist__add_traced_returns(struct evlist *evlist, bool *sort_events));

/* record/sort-key.c */
HPROBE_HOOK(false, bool evlist__has_probe_field(struct evlist *evlist, const char *name));
HPROBE_HOOK(false, bool hprobe_sort_key__is_argument(const struct tep_format_field *field));
HPROBE_HOOK(0,
	    int hprobe_sort_key__compare(const struct tep_format_field *field,
					 const struct hist_entry *a, const struct hist_entry *b));
/* Set *@width to that of the value of @field in @entry. Returns false unless it is an argument. */
HPROBE_HOOK(false, bool hprobe_sort_key__get_width(const struct tep_format_field *field,
						   const struct hist_entry *entry, size_t *width));
/* Returns the scrubbed value of @field instead of @text, which perf has found and allocated. */
HPROBE_HOOK(text, char *hprobe_sort_key__replace_text(const struct tep_format_field *field,
						      const struct hist_entry *entry, char *text));

/* record/summary.c. Pass the counts of the probe @evsel to @process. Returns its lost samples. */
HPROBE_HOOK(0,
	    u64 evsel__store_probe_summary(const struct evsel *evsel, const struct perf_tool *tool,
					   hprobe_process_t process));
/* Warn of lost samples, missed hits and inexact events. */
HPROBE_HOOK(, void evlist__print_probe_summary(struct evlist *evlist));
/* Disable the probes, leave the browser, check the target and print the summary. */
HPROBE_HOOK(0, int evlist__finish_live_probes(struct evlist *evlist));
/* Load the stored counts of a probe, if the event update @event has any. */
HPROBE_HOOK(0, int evsel__process_probe_update(struct evsel *evsel, const union perf_event *event));

#pragma GCC diagnostic pop

/* record/ring.c. Like perf_mmap__push() and perf_mmap__read_event(), but they rewrite samples. */
#ifdef HAVE_HIDDEN_PROBE_SUPPORT
int evlist__push_mmap(struct evlist *evlist, struct mmap *map, void *to, hprobe_push_t push);
union perf_event *evlist__read_mmap(struct evlist *evlist, struct mmap *map);
#else
#define evlist__push_mmap(evlist, map, to, push) perf_mmap__push(map, to, push)
#define evlist__read_mmap(evlist, map) perf_mmap__read_event(&(map)->core)
#endif

/* The bounded demangler replaces __cxa_demangle(), but not the demanglers of binutils. */
#if defined(HAVE_HIDDEN_PROBE_SUPPORT) && defined(HAVE_CXA_DEMANGLE_SUPPORT) && \
	!defined(HAVE_LIBBFD_SUPPORT) && !defined(HAVE_CPLUS_DEMANGLE_SUPPORT)
#define HAVE_BOUNDED_DEMANGLER
#include "util/hidden-probe/symbol/demangle.h"
#endif

#endif /* __PERF_HIDDEN_PROBE_FRONTEND_HOOKS_H */
