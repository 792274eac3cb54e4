/* SPDX-License-Identifier: GPL-2.0 */
/* The options of perf probe-stat that aggregate hits in the kernel. */
#ifndef __PERF_HIDDEN_PROBE_FRONTEND_STAT_AGGREGATION_H
#define __PERF_HIDDEN_PROBE_FRONTEND_STAT_AGGREGATION_H

#include "util/hidden-probe/core/aggregation.h"

struct option;
struct stat_run;

struct hprobe_aggregation_options {
	struct hprobe_aggregation aggregation;
	bool call_tree;
	const char *sort; /* the argument of --sort, or NULL */
	bool folded;
};

extern struct hprobe_aggregation_options hprobe_aggregation_options;

/* The callback of --group-by, --sum, --hist and --top. */
int hprobe_aggregation__parse_option(const struct option *option, const char *argument, int unset);
/* Check the options against each other and against @run. On failure the reason has been printed. */
[[nodiscard]] int hprobe_aggregation__finish_options(const struct stat_run *run);
/* Returns the aggregation of this run, or NULL if it has no key and no measure. */
const struct hprobe_aggregation *hprobe_aggregation__get(void);

/* folded.c: make --folded the output of @run. On failure the reason has been printed. */
[[nodiscard]] int hprobe_folded__start(const struct stat_run *run);

#endif /* __PERF_HIDDEN_PROBE_FRONTEND_STAT_AGGREGATION_H */
