/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The parser of filters, which have the syntax of tracepoint filters.
 *
 * Its output is a list of tests, each with a branch target for each result. A test
 * whose value cannot be read is false, both as written and when negated.
 */
#ifndef __PERF_HIDDEN_PROBE_PARSE_FILTER_H
#define __PERF_HIDDEN_PROBE_PARSE_FILTER_H

#include <linux/types.h>
#include "scanner.h"

constexpr int HPROBE_MAX_FILTER_LEN = 4096;
constexpr int HPROBE_MAX_FILTER_DEPTH = 32;
constexpr int HPROBE_MAX_TESTS = 256;

/* !=, <= and >= are these relations with the branch targets swapped. */
enum hprobe_relation {
	HPROBE_IS_EQUAL,
	HPROBE_IS_LESS,
	HPROBE_IS_GREATER,
	HPROBE_HAS_BITS,
	HPROBE_FITS_GLOB,
};

struct hprobe_test {
	struct hprobe_span field;
	struct hprobe_span sign;
	struct hprobe_span operand; /* without its quotes */
	bool quoted;
	enum hprobe_relation relation;
	/* The index of a later test, HPROBE_ACCEPT or HPROBE_REJECT. */
	u16 yes;
	u16 no;
	u16 unknown;
};

struct hprobe_filter {
	struct hprobe_test tests[HPROBE_MAX_TESTS];
	unsigned int nr_tests;
};

[[nodiscard]] int hprobe_filter__parse(struct hprobe_filter *filter, struct hprobe_scanner *scan);
/* Returns true if @operand is a time such as 5ms or 1.5s that fits @ns, which is rounded down. */
bool hprobe_filter__parse_time(struct hprobe_span operand, u64 *ns);

#endif /* __PERF_HIDDEN_PROBE_PARSE_FILTER_H */
