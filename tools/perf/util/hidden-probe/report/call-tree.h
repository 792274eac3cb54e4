/* SPDX-License-Identifier: GPL-2.0 */
/* Prints the groups of --call-tree, each caller before its callees. */
#ifndef __PERF_HIDDEN_PROBE_REPORT_CALL_TREE_H
#define __PERF_HIDDEN_PROBE_REPORT_CALL_TREE_H

#include <stdio.h>

struct hprobe_groups;

/* The default is an indented table. */
struct hprobe_tree_format {
	FILE *out;
	const char *timestamp; /* of the interval, or "" */
	const char *separator; /* of CSV, or NULL */
	bool is_json;
	bool is_folded;
};

/* It applies the order and the limit of @groups->aggregation. */
[[nodiscard]] int hprobe_call_tree__print(const struct hprobe_groups *groups,
					  const struct hprobe_tree_format *format);

#endif /* __PERF_HIDDEN_PROBE_REPORT_CALL_TREE_H */
