// SPDX-License-Identifier: GPL-2.0
/*
 * libdw finds the function at an address by a traversal of its unit, which is too slow for a
 * listing of all functions. Extents may overlap: assembly nests functions, and linkers merge
 * them.
 */
#include <linux/kernel.h>
#include "units.h"

int hprobe_extents__add(struct hprobe_extents *extents, Dwarf_Die *die, u64 owner)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t offset = 0; (offset = dwarf_ranges(die, offset, &base, &start, &end)) > 0;) {
		struct hprobe_extent extent = { .start = start, .end = end, .owner = owner };

		if (start < end && hprobe_array__add(extents, extent))
			return -ENOMEM;
	}
	return 0;
}

/* A search iterates backwards, and must find the lowest owner of equal extents first. */
static int compare_extents(const void *a, const void *b)
{
	const struct hprobe_extent *left = a, *right = b;
	int order = hprobe_compare_u64(left->start, right->start);

	return order ?: hprobe_compare_u64(right->owner, left->owner);
}

void hprobe_extents__finish(struct hprobe_extents *extents)
{
	u64 max_end = 0;

	hprobe_array__sort(extents, compare_extents);
	hprobe_array__for_each(extents, extent) {
		max_end = max(max_end, extent->end);
		extent->max_end = max_end;
	}
	extents->ready = true;
}

const struct hprobe_extent *hprobe_extents__find_next(const struct hprobe_extents *extents,
						      u64 addr, const struct hprobe_extent *last)
{
	size_t i = last ? (size_t)(last - extents->entries) :
			  hprobe_array__partition(extents, extent, extent->start <= addr);

	for (; i && extents->entries[i - 1].max_end > addr; i--) {
		if (extents->entries[i - 1].end > addr)
			return &extents->entries[i - 1];
	}
	return NULL;
}
