/* SPDX-License-Identifier: GPL-2.0 */
/* The Prometheus text format. It groups samples by metric, so all sources are collected first. */
#ifndef __PERF_HIDDEN_PROBE_REPORT_PROMETHEUS_H
#define __PERF_HIDDEN_PROBE_REPORT_PROMETHEUS_H

#include "report.h"

struct hprobe_label {
	const char *name;
	const char *value; /* NULL omits the label */
};

/* The cumulative results of one probe. The pointers are optional. */
struct hprobe_metric_source {
	struct hprobe_counts counts;
	bool inexact;
	bool has_keys; /* the durations are those of @groups, and not of @histogram */
	const struct hprobe_histogram *histogram;
	struct hprobe_group *const *groups;
	size_t nr_groups;
	char *labels; /* set by hprobe_metrics__add() */
};

/* It starts out zeroed. */
struct hprobe_metrics {
	HPROBE_ARRAY_OF(struct hprobe_metric_source);
};

/* Add a copy of @source, with the @nr_labels @labels. The first of them must have a value. */
[[nodiscard]] int hprobe_metrics__add(struct hprobe_metrics *metrics,
				      const struct hprobe_metric_source *source,
				      const struct hprobe_label *labels, size_t nr_labels);
/* Sources with equal labels get one more, "duplicate", so that each series is unique. */
[[nodiscard]] int hprobe_metrics__print(struct hprobe_metrics *metrics, FILE *out);
void hprobe_metrics__exit(struct hprobe_metrics *metrics);

#endif /* __PERF_HIDDEN_PROBE_REPORT_PROMETHEUS_H */
