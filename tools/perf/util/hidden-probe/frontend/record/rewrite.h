/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the records of a probe's output event into those that its attr describes. */
#ifndef __PERF_HIDDEN_PROBE_FRONTEND_RECORD_REWRITE_H
#define __PERF_HIDDEN_PROBE_FRONTEND_RECORD_REWRITE_H

#include <sys/types.h>
#include <linux/types.h>

struct evlist;
struct perf_record_lost;
union perf_event;

/* The state for one batch of records from one ring buffer. */
struct hprobe_rewriter {
	struct evlist *evlist;
	u32 cpu;
	struct perf_record_lost *loss; /* the first PERF_RECORD_LOST of a probe */
	u64 *loss_ids;		       /* its pid and tid, which the next sample supplies */
};

/*
 * Copy @event to @to, and rewrite it if it is a probe's. Returns the size at @to. No sample
 * grows. The first PERF_RECORD_LOST grows by three words, and the later ones are added to it.
 */
ssize_t hprobe_rewriter__copy(struct hprobe_rewriter *rewriter, union perf_event *event,
			      union perf_event *to);

#endif /* __PERF_HIDDEN_PROBE_FRONTEND_RECORD_REWRITE_H */
