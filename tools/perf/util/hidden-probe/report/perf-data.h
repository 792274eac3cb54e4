/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stores the counts of a probe in a data file, as PERF_RECORD_EVENT_UPDATE records
 * with types of their own. A perf that does not know a type skips its records.
 */
#ifndef __PERF_HIDDEN_PROBE_REPORT_PERF_DATA_H
#define __PERF_HIDDEN_PROBE_REPORT_PERF_DATA_H

#include "util/synthetic-events.h"
#include "util/hidden-probe/core/counts.h"

enum hprobe_update_type : u64 {
	HPROBE_UPDATE_STAT = 0x100,    /* from perf stat record, before each round */
	HPROBE_UPDATE_SUMMARY = 0x101, /* from perf record, at its end */
	HPROBE_UPDATE_INEXACT = 0x102, /* follows either, for an inexact event */
};

/* The decoded content of the records for one event. */
struct hprobe_update {
	enum hprobe_update_type type;
	u64 id; /* of the event */
	struct hprobe_counts counts;
	const char *inexact_reason; /* or NULL */
};

/* Pass @process a record with the counts of @update, and another if it is inexact. */
[[nodiscard]] int hprobe_update__write(const struct hprobe_update *update,
				       const struct perf_tool *tool, perf_event__handler_t process);
/* Decode @event, into which @update->inexact_reason then points. Fails if it is truncated. */
[[nodiscard]] int hprobe_update__read(struct hprobe_update *update, const union perf_event *event);

#endif /* __PERF_HIDDEN_PROBE_REPORT_PERF_DATA_H */
