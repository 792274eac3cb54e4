/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The closest names to one that was not found, from a stream of candidates.
 * It allocates nothing, so there is nothing to release.
 */
#ifndef __PERF_HIDDEN_PROBE_CORE_SUGGEST_H
#define __PERF_HIDDEN_PROBE_CORE_SUGGEST_H

#include <stddef.h>

constexpr int HPROBE_MAX_SUGGESTIONS = 5;
constexpr int HPROBE_MAX_SUGGESTION_LEN = 256;

struct hprobe_error;

struct hprobe_suggestion {
	int distance;
	char name[HPROBE_MAX_SUGGESTION_LEN];
};

struct hprobe_suggest {
	const char *typed;
	size_t nr;
	struct hprobe_suggestion best[HPROBE_MAX_SUGGESTIONS];
};

void hprobe_suggest__init(struct hprobe_suggest *suggest, const char *typed);

/* Copies @name if it is among the closest so far. Repeats do no harm. */
void hprobe_suggest__add(struct hprobe_suggest *suggest, const char *name);

/* Append a line "Did you mean: a, b?" if any name came close. Returns @code. */
[[nodiscard]] int hprobe_suggest__append(const struct hprobe_suggest *suggest,
					 struct hprobe_error *err, int code);

#endif /* __PERF_HIDDEN_PROBE_CORE_SUGGEST_H */
