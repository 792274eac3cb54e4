// SPDX-License-Identifier: GPL-2.0
/*
 * Finds references without decoding. Every four bytes are tested as a displacement
 * with vector instructions, and only a field that reaches the range has its opcode checked.
 */
#include "x86.h"

#define BLOCK 16 /* vector_size() accepts no constexpr */
#define FIELD sizeof(u32)
/* An 8-bit displacement reaches this far from the first byte of its jump. */
constexpr int SHORT_REACH = 130;

typedef u32 u32x4 __attribute__((vector_size(BLOCK)));
typedef s32 s32x4 __attribute__((vector_size(BLOCK)));

/* Report @field, which ends at @end, if the two bytes before it are a suitable opcode. */
static void check_field(struct hprobe_reference_search *search, const u8 *field, u64 end)
{
	u8 last = field[-1], before = field[-2];
	s32 value;

	memcpy(&value, field, sizeof(value));
	/* jmp, jcc and xbegin; call; lea with %rip */
	if (last == 0xe9 || (before == 0x0f && (last & 0xf0) == 0x80) ||
	    (before == 0xc7 && last == 0xf8))
		search->report(search, end + value, end, HPROBE_REFERENCE_JUMP);
	else if (last == 0xe8 && value)
		search->report(search, end + value, end, HPROBE_REFERENCE_CALL);
	else if (before == 0x8d && (last & 0xc7) == 0x05)
		search->report(search, end + value, end, HPROBE_REFERENCE_ADDRESS);
	if (search->finds_absolute)
		search->report(search, (u32)value, end, HPROBE_REFERENCE_ADDRESS);
}

/* SSE2 compares only signed numbers, so both sides are biased by half their range. */
static __always_inline s32x4 is_below(u32x4 values, u32 limit)
{
	return (s32x4)(values + 0x80000000) < (s32)(limit + 0x80000000);
}

/* Return a bit for each of the four fields at @bytes that may refer to the range. */
static __always_inline u32 test_fields(const struct hprobe_reference_search *search,
				       const u8 *bytes, u64 addr)
{
	const u32x4 ends = { FIELD, 2 * FIELD, 3 * FIELD, 4 * FIELD };
	u32x4 values;
	s32x4 hits;

	memcpy(&values, bytes, sizeof(values));
	hits = is_below(values + ends + (u32)(addr - search->start), search->size);
	if (search->finds_absolute)
		hits |= is_below(values - (u32)search->start, search->size);
	return __builtin_ia32_movmskps((float __attribute__((vector_size(BLOCK))))hits);
}

static void find_short_jumps(struct hprobe_reference_search *search, const u8 *bytes, u64 addr,
			     size_t size)
{
	s64 start = search->start - addr;
	s64 end = min_t(s64, size, start + search->size + SHORT_REACH);

	for (s64 i = max_t(s64, start - SHORT_REACH, 0); i < end; i++) {
		u64 from = addr + i + 2;

		/* jcc, jmp, loop and jrcxz */
		if ((bytes[i] & 0xf0) == 0x70 || bytes[i] == 0xeb || (bytes[i] & 0xfc) == 0xe0)
			search->report(search, from + (s8)bytes[i + 1], from,
				       HPROBE_REFERENCE_JUMP);
	}
}

void x86_find_references(struct hprobe_reference_search *search, const u8 *bytes, u64 addr,
			 size_t size)
{
	/* The callback cannot change this copy, so the compiler keeps it in registers. */
	const struct hprobe_reference_search range = *search;

	for (size_t block = 0; block < size; block += BLOCK) {
		u32 hits = 0;

#pragma GCC unroll 4
		for (size_t i = block; i < block + FIELD; i++)
			hits = hits >> 4 | test_fields(&range, bytes + i, addr + i) << 12;
		for (; hits; hits &= hits - 1) {
			unsigned int bit = __builtin_ctz(hits);
			size_t i = block + bit / 4 + bit % 4 * FIELD;

			if (i < size)
				check_field(search, bytes + i, addr + i + FIELD);
		}
	}
	if (search->finds_short_jumps)
		find_short_jumps(search, bytes, addr, size);
}
