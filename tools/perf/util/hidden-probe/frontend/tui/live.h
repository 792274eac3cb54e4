/* SPDX-License-Identifier: GPL-2.0 */
/*
 * This directory is the full-screen view of perf probe-stat. Its input is the counts
 * of a run's events or of the system probes, and its output is a table on the terminal.
 * It replaces perf stat's wait for the end of a run and does not change perf stat's
 * own counts, so the final table is the same as without it.
 */
#ifndef __PERF_HIDDEN_PROBE_FRONTEND_TUI_LIVE_H
#define __PERF_HIDDEN_PROBE_FRONTEND_TUI_LIVE_H

#include "output-capture.h"

struct hprobe_system_probes;
struct stat_run;

struct hprobe_live {
	const struct stat_run *run;
	struct hprobe_system_probes *system_probes; /* NULL shows the run's events */
	unsigned int period_ms;
	int refreshes; /* after which the view ends, or 0 */
	struct hprobe_output_capture output_capture;
	int signal; /* that ended the view, which perf raises again after the final table */
};

/* Whether standard output can show the view. */
bool hprobe_live__has_terminal(void);

/* Show the view until the run ends. Returns the command's wait status. */
[[nodiscard]] int hprobe_live__wait(struct hprobe_live *live);

#endif /* __PERF_HIDDEN_PROBE_FRONTEND_TUI_LIVE_H */
