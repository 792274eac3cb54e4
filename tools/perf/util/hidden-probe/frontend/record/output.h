/* SPDX-License-Identifier: GPL-2.0 */
/* The output events through which the back end writes the samples of probes. */
#ifndef __PERF_HIDDEN_PROBE_FRONTEND_RECORD_OUTPUT_H
#define __PERF_HIDDEN_PROBE_FRONTEND_RECORD_OUTPUT_H

#include <linux/perf_event.h>
#include <linux/types.h>

/*
 * The fields of most samples in the ring buffer. They start with a time where all
 * others have an ID. No time is an ID: those are counted up, and far more slowly.
 */
#define HPROBE_BARE_SAMPLE (PERF_SAMPLE_TIME | PERF_SAMPLE_RAW)

struct evsel;

/* Returns the length limit of the chain that the back end walks, or 0 if it walks none. */
u32 evsel__get_probe_max_stack(const struct evsel *evsel);
/* Returns the sample type of its samples in the ring buffer. */
u64 evsel__get_probe_output_type(const struct evsel *evsel);
/* Open the output event of a probe on @cpu. It returns as perf_event_open() does. */
[[nodiscard]] int evsel__open_probe_output(struct evsel *evsel, int cpu);

#endif /* __PERF_HIDDEN_PROBE_FRONTEND_RECORD_OUTPUT_H */
