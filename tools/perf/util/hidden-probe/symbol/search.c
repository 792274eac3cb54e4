// SPDX-License-Identifier: GPL-2.0
/* Searches sections in windows of HPROBE_WINDOW bytes. */
#include <linux/bitmap.h>
#include <linux/compiler.h>
#include <linux/hash.h>
#include <linux/kernel.h>
#include "util/hidden-probe/arch/arch.h"
#include "cursor.h"
#include "search.h"

/* Up to this many numbers, a pass for each is faster than one pass for all. */
constexpr int MAX_PASSES = 6;
constexpr int FILTER_BITS = 16;

typedef u8 u8x16 __attribute__((vector_size(16), may_alias)) __aligned(1);

/*
 * Returns the first position from @offset at which @needle starts, or @end. memmem() is several
 * times slower for short needles.
 */
static size_t find_needle(const u8 *data, size_t offset, size_t end, const u8 *needle, size_t len)
{
	const u8 first = needle[0], middle = needle[len / 2], last = needle[len - 1];

	for (; offset + sizeof(u8x16) <= end; offset += sizeof(u8x16)) {
		const u8 *block = data + offset;
		unsigned int candidates =
			hprobe_vector__get_sign_mask((*(const u8x16 *)block == first) &
						     (*(const u8x16 *)(block + len / 2) == middle) &
						     (*(const u8x16 *)(block + len - 1) == last));

		for (; candidates; candidates &= candidates - 1) {
			if (!memcmp(block + __ffs(candidates), needle, len))
				return offset + __ffs(candidates);
		}
	}
	while (offset < end && memcmp(data + offset, needle, len))
		offset++;
	return offset;
}

int hprobe_search__find_bytes(const struct hprobe_image *image, struct hprobe_bytes section,
			      const void *needle, size_t len, struct hprobe_offsets *found)
{
	for (size_t start = 0; start + len <= section.size; start += HPROBE_WINDOW) {
		size_t end = min(start + HPROBE_WINDOW, section.size - len + 1);

		for (size_t offset = start;
		     (offset = find_needle(section.data, offset, end, needle, len)) < end;
		     offset++) {
			if (hprobe_array__add(found, offset))
				return -ENOMEM;
		}
		if (section.size > HPROBE_WINDOW)
			hprobe_image__release(image, section.data + start, end - start);
	}
	return 0;
}

static int search_in_one_pass(const struct hprobe_image *image, struct hprobe_bytes section,
			      const struct hprobe_offsets *values, struct hprobe_offsets *found)
{
	DECLARE_BITMAP(filter, 1 << FILTER_BITS) = {};

	hprobe_array__for_each(values, value)
		__set_bit(hash_32(*value, FILTER_BITS), filter);

	for (size_t offset = 0; offset + sizeof(u32) <= section.size; offset++) {
		u64 value = hprobe_bytes__read_number(section, offset, sizeof(u32));

		if (test_bit(hash_32(value, FILTER_BITS), filter) &&
		    hprobe_offsets__has_any_in(values, value, value + 1) &&
		    hprobe_array__add(found, offset))
			return -ENOMEM;
		if (offset && offset % HPROBE_WINDOW == 0)
			hprobe_image__release(image, section.data, offset);
	}
	return 0;
}

int hprobe_search__find_numbers(const struct hprobe_image *image, struct hprobe_bytes section,
				struct hprobe_offsets *values, struct hprobe_offsets *found)
{
	hprobe_offsets__sort(values);
	if (values->nr > MAX_PASSES)
		return search_in_one_pass(image, section, values, found);

	hprobe_array__for_each(values, value) {
		u32 needle = *value;

		if (hprobe_search__find_bytes(image, section, &needle, sizeof(needle), found))
			return -ENOMEM;
	}
	return 0;
}

void hprobe_offsets__sort(struct hprobe_offsets *offsets)
{
	size_t kept_count = 0;

	hprobe_array__sort(offsets, hprobe_compare_keys);
	hprobe_array__for_each(offsets, offset) {
		if (!kept_count || offsets->entries[kept_count - 1] != *offset)
			offsets->entries[kept_count++] = *offset;
	}
	offsets->nr = kept_count;
}

size_t hprobe_offsets__find_lower_bound(const struct hprobe_offsets *offsets, u64 value)
{
	return hprobe_array__partition(offsets, offset, *offset < value);
}
