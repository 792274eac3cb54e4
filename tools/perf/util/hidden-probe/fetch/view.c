// SPDX-License-Identifier: GPL-2.0
/*
 * Selects an entry of a location list.
 *
 * Statements that compile to no instruction share an address, and a variable may
 * have another value at each. GCC numbers them as the views of that address, and
 * gives each entry a start view and an end view. libdw ignores views, and so
 * returns the location at the last one.
 */
#include <dwarf.h>
#include "util/hidden-probe/core/location.h"
#include "util/hidden-probe/symbol/cursor.h"
#include "util/hidden-probe/symbol/units.h"
#include "frame.h"

/* The state just before the instruction runs. */
constexpr u64 LAST_VIEW = ~0ULL;
/* The first view of the address at which the variable has a location. */
constexpr u64 EARLIEST_VIEW = LAST_VIEW - 1;

struct position {
	Dwarf_Addr addr;
	u64 view;
};

static bool is_before(struct position a, struct position b)
{
	return a.addr != b.addr ? a.addr < b.addr : a.view < b.view;
}

/* Return the view of the first row for @frame->line among the line table's rows at the address. */
static u64 find_line_view(const struct hprobe_frame *frame)
{
	Dwarf_Die function = frame->function, unit;
	Dwarf_Lines *lines;
	size_t nr_lines;
	u64 view = 0;

	if (!dwarf_diecu(&function, &unit, NULL, NULL) ||
	    dwarf_getsrclines(&unit, &lines, &nr_lines))
		return LAST_VIEW;
	for (size_t i = 0; i < nr_lines; i++) {
		Dwarf_Line *row = dwarf_onesrcline(lines, i);
		Dwarf_Addr addr;
		bool is_end;
		int line;

		if (dwarf_lineaddr(row, &addr) || addr != frame->addr ||
		    dwarf_lineendsequence(row, &is_end) || is_end)
			continue;
		if (!dwarf_lineno(row, &line) && line == frame->line)
			return view;
		view++;
	}
	return LAST_VIEW;
}

void hprobe_frame__select_view(struct hprobe_frame *frame, Dwarf_Die *instance)
{
	Dwarf_Addr entry_addr;

	if (frame->line)
		frame->view = find_line_view(frame);
	else if (frame->location->kind != HPROBE_LOCATION_INLINED)
		frame->view = frame->at_entry ? 0 : LAST_VIEW;
	else if (!dwarf_entrypc(instance, &entry_addr) && entry_addr == frame->addr)
		frame->view = hprobe_die__get_number(instance, DW_AT_GNU_entry_view, EARLIEST_VIEW);
	else
		frame->view = EARLIEST_VIEW;
}

/* Return the view pairs of the location list of @die. The cursor is empty if there are none. */
static struct hprobe_cursor open_view_list(Dwarf_Die *die)
{
	struct hprobe_cursor cursor = {};
	struct hprobe_image image = {};
	Dwarf_Attribute attr;
	Dwarf_Half version;
	Dwarf_Word offset;

	if (dwarf_formudata(dwarf_attr(die, DW_AT_GNU_locviews, &attr), &offset) ||
	    dwarf_cu_info(attr.cu, &version, NULL, NULL, NULL, NULL, NULL, NULL))
		return cursor;
	image.elf = dwarf_getelf(dwarf_cu_getdwarf(attr.cu));
	image.file.data = (const u8 *)elf_rawfile(image.elf, &image.file.size);
	cursor.bytes =
		hprobe_image__get_contents(&image, version < 5 ? ".debug_loc" : ".debug_loclists");
	cursor.at = offset;
	return cursor;
}

bool hprobe_frame__find_location(const struct hprobe_frame *frame, Dwarf_Die *die,
				 Dwarf_Attribute *attr, Dwarf_Op **ops, size_t *nr_ops)
{
	struct position position = { frame->addr, frame->view }, start, end;
	/* A binding between the entry and the first statement starts one view later. */
	u64 last_view = frame->view < EARLIEST_VIEW ? frame->view + !frame->line : LAST_VIEW;
	struct hprobe_cursor views;
	ptrdiff_t offset = 0;
	Dwarf_Addr base;

	if (frame->view == LAST_VIEW)
		return dwarf_getlocation_addr(attr, frame->addr, ops, nr_ops, 1) == 1 && *nr_ops;
	if (frame->view == EARLIEST_VIEW)
		position.view = 0;

	views = open_view_list(die);
	while ((offset = dwarf_getlocations(attr, offset, &base, &start.addr, &end.addr, ops,
					    nr_ops)) > 0) {
		start.view = hprobe_cursor__read_uleb128(&views);
		end.view = hprobe_cursor__read_uleb128(&views);
		/* Without the views, an empty range is known only to precede the next one. */
		if (views.overrun && start.addr == end.addr && !frame->line)
			end.view = LAST_VIEW;
		if (is_before(position, end) &&
		    !is_before((struct position){ frame->addr, last_view }, start))
			return *nr_ops;
	}
	return false;
}
