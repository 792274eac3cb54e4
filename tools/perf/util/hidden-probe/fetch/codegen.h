/* SPDX-License-Identifier: GPL-2.0 */
/* Generates the program for one location: its filter, then the code that fills its record. */
#ifndef __PERF_HIDDEN_PROBE_FETCH_CODEGEN_H
#define __PERF_HIDDEN_PROBE_FETCH_CODEGEN_H

#include <stddef.h>
#include "util/bpf_skel/hidden_probe/ops.h"
#include "util/hidden-probe/core/array.h"

struct hprobe_fields;
struct hprobe_filter;
struct hprobe_scanner;

struct hprobe_bytecode {
	HPROBE_ARRAY_OF(struct hprobe_op);
};

struct hprobe_codegen_input {
	const struct hprobe_fields *fields;
	const struct hprobe_filter *filter; /* with no tests, it accepts all */
	const struct hprobe_scanner *scan;  /* of the filter's text */
	bool fills_record;
};

/* Append the program for @location to @code. Fails if a test does not suit its field's type. */
[[nodiscard]] int hprobe_bytecode__generate(struct hprobe_bytecode *code,
					    const struct hprobe_codegen_input *source,
					    size_t location);

#endif /* __PERF_HIDDEN_PROBE_FETCH_CODEGEN_H */
