/* SPDX-License-Identifier: GPL-2.0 */
/* Wraps bytes in a minimal ELF file, as its one segment. */
#ifndef __PERF_TESTS_HIDDEN_PROBE_WRAP_H
#define __PERF_TESTS_HIDDEN_PROBE_WRAP_H

#include "util/hidden-probe/symbol/binary.h"
#include "util/hidden-probe/symbol/image.h"

constexpr int HPROBE_WRAP_START = 0x1000;

struct hprobe_wrap {
	struct hprobe_bytes bytes; /* must outlive the binary */
	bool is_32bit;
	bool is_fixed;
	bool is_go;	  /* the bytes are searched for Go's table, if there are no symbols */
	u64 unwind_table; /* its address, or 0 */
	u64 properties;	  /* the address of their note, or 0 */
	const struct hprobe_function *symbols;
	size_t nr_symbols;
};

/* NULL on failure. */
struct hprobe_binary *hprobe_wrap__open(const struct hprobe_wrap *wrap);

#endif /* __PERF_TESTS_HIDDEN_PROBE_WRAP_H */
