/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What must hold for any input. Each target gives TEST_OK or TEST_FAIL. The
 * suites call them with seeded input, and libFuzzer with its own.
 */
#ifndef __PERF_TESTS_HIDDEN_PROBE_FUZZ_TARGETS_H
#define __PERF_TESTS_HIDDEN_PROBE_FUZZ_TARGETS_H

#include <stddef.h>
#include "tests/tests.h"

struct hprobe_match;
struct hprobe_site_opts;
struct hprobe_analyzer;

/* Text, up to @size or a NUL. */
[[nodiscard]] int hprobe_fuzz__event(const void *data, size_t size);
[[nodiscard]] int hprobe_fuzz__arguments(const void *data, size_t size);
[[nodiscard]] int hprobe_fuzz__filter(const void *data, size_t size);

/* Go's function table, loaded at HPROBE_WRAP_START. */
[[nodiscard]] int hprobe_fuzz__go_table(const void *data, size_t size);

/* A program with DWARF, which may be followed by its .dwp or .dwo file. */
[[nodiscard]] int hprobe_fuzz__dwarf(const void *data, size_t size);

/* A header, which code.c describes, and then machine code. */
[[nodiscard]] int hprobe_fuzz__code(const void *data, size_t size);

/*
 * Returns 1 if @match gets sound sites, 0 if it is rejected with a reason, and otherwise -1.
 * An analyzer that indexes the file must give the same result as one that searches it.
 */
[[nodiscard]] int hprobe_fuzz__sites(struct hprobe_analyzer *indexing,
				     const struct hprobe_match *match,
				     const struct hprobe_site_opts *opts);

#endif /* __PERF_TESTS_HIDDEN_PROBE_FUZZ_TARGETS_H */
