/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds bytes in a section of any size, at memory bandwidth and without keeping the section
 * resident. For one name, this is much faster than parsing the section.
 */
#ifndef __PERF_HIDDEN_PROBE_SYMBOL_SEARCH_H
#define __PERF_HIDDEN_PROBE_SYMBOL_SEARCH_H

#include "util/hidden-probe/core/array.h"
#include "image.h"

struct hprobe_offsets {
	HPROBE_ARRAY_OF(u64);
};

/* Append, in order, each offset in @section at which @needle starts. */
[[nodiscard]] int hprobe_search__find_bytes(const struct hprobe_image *image,
					    struct hprobe_bytes section, const void *needle,
					    size_t len, struct hprobe_offsets *found);

/* Append, unordered, each offset at which one of the 32-bit @values starts. Sorts @values. */
[[nodiscard]] int hprobe_search__find_numbers(const struct hprobe_image *image,
					      struct hprobe_bytes section,
					      struct hprobe_offsets *values,
					      struct hprobe_offsets *found);

void hprobe_offsets__sort(struct hprobe_offsets *offsets);

/* Returns the index of the first of the sorted @offsets that is not below @value. */
size_t hprobe_offsets__find_lower_bound(const struct hprobe_offsets *offsets, u64 value);

static inline bool hprobe_offsets__has_any_in(const struct hprobe_offsets *offsets, u64 start,
					      u64 end)
{
	size_t i = hprobe_offsets__find_lower_bound(offsets, start);

	return i < offsets->nr && offsets->entries[i] < end;
}

#endif /* __PERF_HIDDEN_PROBE_SYMBOL_SEARCH_H */
