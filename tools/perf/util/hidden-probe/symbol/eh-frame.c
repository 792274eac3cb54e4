// SPDX-License-Identifier: GPL-2.0
/*
 * Looks up an address in .eh_frame_hdr, the sorted index of .eh_frame. libdw returns the range
 * of one row of CFI rules, but not that of the enclosing function.
 */
#include <dwarf.h>
#include "cursor.h"
#include "binary-internal.h"

constexpr int TABLE_START = 12;
constexpr int ROW_SIZE = 8;
constexpr int FORMAT_MASK = 0x0f;

/* All linkers use these pointer encodings. */
static bool has_standard_encoding(struct hprobe_bytes table)
{
	return table.size >= TABLE_START && table.data[0] == 1 &&
	       (table.data[1] & FORMAT_MASK) == DW_EH_PE_sdata4 &&
	       table.data[2] == DW_EH_PE_udata4 &&
	       table.data[3] == (DW_EH_PE_datarel | DW_EH_PE_sdata4);
}

static u64 read_row_field(struct hprobe_bytes table, u64 base, u64 row, int field)
{
	u64 offset = TABLE_START + row * ROW_SIZE + field * sizeof(s32);

	return base + (s32)hprobe_bytes__read_number(table, offset, sizeof(s32));
}

/*
 * The FDE at @entry has a length, a CIE pointer, and the function's start and size. Both use
 * one encoding, which is identified as the one that yields @start.
 */
static u64 read_function_size(const struct hprobe_binary *binary, u64 entry, u64 start)
{
	struct hprobe_bytes fde = hprobe_binary__get_bytes_from(binary, entry);
	const u64 field = 2 * sizeof(u32);
	u64 value = hprobe_bytes__read_number(fde, field, sizeof(u64));

	if (value == start || entry + field + value == start)
		return hprobe_bytes__read_number(fde, field + sizeof(u64), sizeof(u64));
	if ((u32)value == start || entry + field + (s32)value == start)
		return value >> 32;
	return 0;
}

u64 hprobe_eh_frame__find_entry(const struct hprobe_binary *binary, u64 addr, u64 *start)
{
	u64 base = binary->unwind_table, low = 0, high;
	struct hprobe_bytes table = hprobe_binary__get_bytes_from(binary, base);

	if (!base || !has_standard_encoding(table))
		return 0;
	high = hprobe_bytes__read_number(table, TABLE_START - sizeof(u32), sizeof(u32));
	if (high > (table.size - TABLE_START) / ROW_SIZE)
		return 0;

	while (low < high) {
		u64 middle = low + (high - low) / 2;

		if (read_row_field(table, base, middle, 0) <= addr)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return 0;

	*start = read_row_field(table, base, low - 1, 0);
	return read_row_field(table, base, low - 1, 1);
}

int hprobe_eh_frame__find_function_at(const struct hprobe_binary *binary, u64 addr,
				      struct hprobe_function *func)
{
	u64 start, entry = hprobe_eh_frame__find_entry(binary, addr, &start);

	if (!entry)
		return -ENOENT;
	*func = (struct hprobe_function){ start, read_function_size(binary, entry, start), NULL };
	return addr - func->addr < func->size ? 0 : -ENOENT;
}
