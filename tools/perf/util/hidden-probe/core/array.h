/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A growing array of any type. It starts out zeroed; free its entries.
 */
#ifndef __PERF_HIDDEN_PROBE_CORE_ARRAY_H
#define __PERF_HIDDEN_PROBE_CORE_ARRAY_H

#include <errno.h>
#include <stdlib.h>
#include <linux/types.h>
#include "util/util.h"

#define HPROBE_ARRAY_OF(type)   \
	typeof(type *) entries; \
	size_t nr;              \
	size_t allocated

/* perf's realloc_array_as_needed() never frees the array that it outgrows. */
static inline void *hprobe_array__grow(void *entries, size_t *allocated, size_t size)
{
	size_t capacity = *allocated ? 2 * *allocated : 8;

	entries = reallocarray(entries, capacity, size);
	if (entries)
		*allocated = capacity;
	return entries;
}

/* Gives 0 or -ENOMEM. */
#define hprobe_array__add(array, ...)                                                        \
	({                                                                                   \
		typeof(array) __to = (array);                                                \
		size_t __size = sizeof(*__to->entries);                                      \
		void *__entries = __to->entries;                                             \
		if (__to->nr == __to->allocated)                                             \
			__entries = hprobe_array__grow(__entries, &__to->allocated, __size); \
		if (__entries) {                                                             \
			__to->entries = __entries;                                           \
			__to->entries[__to->nr] = (__VA_ARGS__);                             \
			__to->nr += 1;                                                       \
		}                                                                            \
		__entries ? 0 : -ENOMEM;                                                     \
	})

#define hprobe_array__for_each(array, entry)       \
	for (__auto_type entry = (array)->entries; \
	     entry && entry < (array)->entries + (array)->nr; entry++)

/* How many entries meet @condition, where all that do come first. */
#define hprobe_array__partition(array, entry, condition)                 \
	({                                                               \
		size_t __low = 0, __high = (array)->nr;                  \
		while (__low < __high) {                                 \
			size_t __middle = __low + (__high - __low) / 2;  \
			__auto_type entry = &(array)->entries[__middle]; \
			if (condition)                                   \
				__low = __middle + 1;                    \
			else                                             \
				__high = __middle;                       \
		}                                                        \
		__low;                                                   \
	})

static inline int hprobe_compare_u64(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

/* A qsort() comparator for u64 entries, or for structures whose first member is a u64 key. */
static inline int hprobe_compare_keys(const void *a, const void *b)
{
	return hprobe_compare_u64(*(const u64 *)a, *(const u64 *)b);
}

#define hprobe_array__sort(array, compare)                                                        \
	do {                                                                                      \
		if ((array)->nr)                                                                  \
			qsort((array)->entries, (array)->nr, sizeof(*(array)->entries), compare); \
	} while (0)

#endif /* __PERF_HIDDEN_PROBE_CORE_ARRAY_H */
