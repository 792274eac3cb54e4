/* SPDX-License-Identifier: GPL-2.0 */
/*
 * This directory connects probes to perf record, top and trace. Its input is the
 * samples that the back end writes to the ring buffers. Its output is tracepoint
 * samples with generated formats, so that any version of perf can decode them.
 */
#ifndef __PERF_HIDDEN_PROBE_FRONTEND_RECORD_FORMAT_H
#define __PERF_HIDDEN_PROBE_FRONTEND_RECORD_FORMAT_H

#include <linux/types.h>

struct evlist;
struct tep_event;

constexpr int HPROBE_MAX_INDENTATION = 64;

/* The common fields at the start of the raw data. The arguments follow them. */
struct hprobe_record {
	u16 common_type;
	u8 common_flags;
	u8 common_preempt_count; /* 0, or the call depth in perf trace --call-tree */
	s32 common_pid;
	u64 probe_ip;
};

/* Whether @format, which may be NULL, is that of a probe. */
bool hprobe_format__is_probe(const struct tep_event *format);
/* Make each probe a tracepoint, with an ID that no other in the list has. */
[[nodiscard]] int evlist__assign_probe_ids(struct evlist *evlist);
/* Set the tp_format of each probe. */
[[nodiscard]] int evlist__parse_probe_formats(struct evlist *evlist);

#endif /* __PERF_HIDDEN_PROBE_FRONTEND_RECORD_FORMAT_H */
