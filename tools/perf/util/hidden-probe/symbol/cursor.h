/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads numbers and strings from untrusted bytes. A read past the end returns zero and sets
 * @overrun, so a parser checks once, after its reads.
 */
#ifndef __PERF_HIDDEN_PROBE_SYMBOL_CURSOR_H
#define __PERF_HIDDEN_PROBE_SYMBOL_CURSOR_H

#include <string.h>
#include "image.h"

struct hprobe_cursor {
	struct hprobe_bytes bytes;
	u64 at;
	bool overrun;
};

/* Read a little-endian number of @size bytes, at most 8. */
static inline u64 hprobe_cursor__read_number(struct hprobe_cursor *cursor, size_t size)
{
	u64 value = 0;

	if (cursor->at > cursor->bytes.size || size > cursor->bytes.size - cursor->at) {
		cursor->overrun = true;
		return 0;
	}
	memcpy(&value, cursor->bytes.data + cursor->at, size);
	cursor->at += size;
	return value;
}

static inline u64 hprobe_cursor__read_uleb128(struct hprobe_cursor *cursor)
{
	u64 value = 0, byte = 0x80;

	for (int shift = 0; shift < 64 && byte & 0x80; shift += 7) {
		byte = hprobe_cursor__read_number(cursor, 1);
		value |= (byte & 0x7f) << shift;
	}
	return value;
}

static inline const char *hprobe_cursor__read_string(struct hprobe_cursor *cursor)
{
	if (cursor->at < cursor->bytes.size) {
		const char *start = (const char *)cursor->bytes.data + cursor->at;
		const char *end = memchr(start, 0, cursor->bytes.size - cursor->at);

		if (end) {
			cursor->at += end - start + 1;
			return start;
		}
	}
	cursor->overrun = true;
	return "";
}

static inline u64 hprobe_bytes__read_number(struct hprobe_bytes bytes, u64 offset, size_t size)
{
	return hprobe_cursor__read_number(&(struct hprobe_cursor){ .bytes = bytes, .at = offset },
					  size);
}

static inline const char *hprobe_bytes__read_string(struct hprobe_bytes bytes, u64 offset)
{
	return hprobe_cursor__read_string(&(struct hprobe_cursor){ .bytes = bytes, .at = offset });
}

#endif /* __PERF_HIDDEN_PROBE_SYMBOL_CURSOR_H */
