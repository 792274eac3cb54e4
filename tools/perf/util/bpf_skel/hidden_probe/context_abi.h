/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The descriptors of --within, --end-event and --call-tree.
 *
 * Each of them tracks what a thread or a goroutine has started and not yet ended. A tracker is
 * one such option with its events. It has a stack of open calls for each thread or goroutine.
 */
#ifndef __PERF_HIDDEN_PROBE_CONTEXT_ABI_H
#define __PERF_HIDDEN_PROBE_CONTEXT_ABI_H

#include <linux/types.h>

/* Index 0 stands for none. */
constexpr int HPROBE_MAX_TRACKERS = 64;
/* A call with a longer path belongs to no path. */
constexpr int HPROBE_MAX_PATH_LENGTH = 1024;

/* What the hits of an event do to its tracker. */
enum hprobe_tracking : __u8 {
	HPROBE_TRACK_NOTHING,
	HPROBE_TRACK_PATH,  /* its calls are nodes of the call tree */
	HPROBE_TRACK_DEPTH, /* its samples have their depth in the call tree */
	HPROBE_TRACK_START, /* it starts a span, which is timed instead of its call */
	/* These events have no row. */
	HPROBE_TRACK_END,   /* it ends a span */
	HPROBE_TRACK_SCOPE, /* other events count only during its calls */
};

/* The measures of a path. The count of the first is the number of calls that returned. */
enum hprobe_path_measure {
	/* The programs add only the time in callees that have no path. Perf adds the subtree. */
	HPROBE_PATH_TOTAL,
	HPROBE_PATH_SELF,
	HPROBE_NR_PATH_MEASURES,
};

/* One for each event. */
struct hprobe_event_context {
	enum hprobe_tracking tracking;
	__u8 tracker;
	__u8 scope;	    /* the tracker of its --within, or 0 */
	__u8 may_tail_call; /* another function may be entered in the frame of its call */
	__u8 match_kind;    /* the enum hprobe_operand_kind of its --match field, or 0 */
	__u8 match_size;
	__u16 match_offset;
	__u32 function_size; /* the minimum of its functions */
};

/* The evidence that a tracker was wrong about a hit. */
enum hprobe_tracker_anomaly {
	HPROBE_ANOMALY_TABLE_FULL,
	HPROBE_ANOMALY_NO_RETURN,
	HPROBE_ANOMALY_NO_ENTRY,
	HPROBE_ANOMALY_TAIL_CALL,
	HPROBE_NR_ANOMALIES,
};

struct hprobe_tracker {
	enum hprobe_tracking tracking;
	__u8 is_go;
	__u8 shares_returns; /* one return may end the calls of several of its events */
	__u8 anomalies[HPROBE_NR_ANOMALIES]; /* set by the programs */
	__u32 start_event;		     /* that counts the ends without a start */
};

#endif /* __PERF_HIDDEN_PROBE_CONTEXT_ABI_H */
