/* SPDX-License-Identifier: GPL-2.0 */
/* The groups on the page of a row in the live view. */
#ifndef __PERF_HIDDEN_PROBE_FRONTEND_TUI_GROUPS_H
#define __PERF_HIDDEN_PROBE_FRONTEND_TUI_GROUPS_H

#include <stdio.h>
#include "util/hidden-probe/core/group.h"

/* It starts out zeroed. */
struct hprobe_live_groups {
	struct hprobe_groups totals; /* at the last refresh */
	struct hprobe_groups zeroed; /* @totals when the user last zeroed the view */
};

[[nodiscard]] int hprobe_live_groups__zero(struct hprobe_live_groups *groups);
/* Print the table and the histograms of @event, since the view was zeroed. */
void hprobe_live_groups__print(const struct hprobe_live_groups *groups,
			       const struct hprobe_event *event, FILE *out);
void hprobe_live_groups__exit(struct hprobe_live_groups *groups);

#endif /* __PERF_HIDDEN_PROBE_FRONTEND_TUI_GROUPS_H */
