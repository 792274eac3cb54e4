/* SPDX-License-Identifier: GPL-2.0 */
/* perf probe-stat --prometheus. On failure these functions have printed the reason. */
#ifndef __PERF_HIDDEN_PROBE_FRONTEND_STAT_PROMETHEUS_H
#define __PERF_HIDDEN_PROBE_FRONTEND_STAT_PROMETHEUS_H

struct hprobe_system_probes;
struct stat_run;

/* Check the options of @run, and take over its output file. */
[[nodiscard]] int hprobe_prometheus__start(const struct stat_run *run);
/* Write the metrics of @system_probes or, if that is NULL, of the events of @run. */
void hprobe_prometheus__write(const struct stat_run *run,
			      struct hprobe_system_probes *system_probes);

#endif /* __PERF_HIDDEN_PROBE_FRONTEND_STAT_PROMETHEUS_H */
