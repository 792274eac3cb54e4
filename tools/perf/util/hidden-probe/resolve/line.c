// SPDX-License-Identifier: GPL-2.0
/*
 * Resolves FILE:LINE. A line is hit when its first statement starts, in any clone or inline
 * instance of its function. The line table has many more rows than that for one line.
 */
#include <limits.h>
#include <linux/string.h>
#include "util/hidden-probe/symbol/cursor.h"
#include "query.h"
#include "util/hidden-probe/core/suggest.h"
#include "util/hidden-probe/symbol/units.h"

struct row {
	u64 addr;
	int column;
	Dwarf_Off scope; /* the function or inline instance that contains it */
};

struct search {
	HPROBE_ARRAY_OF(struct row); /* of one unit, by address */
	const struct hprobe_spec *spec;
	struct hprobe_binary *binary;
	bool file_seen;
	int before, after; /* the nearest lines that have code */
	struct hprobe_suggest suggest;
};

static bool has_source_file(struct search *search, Dwarf_Die *cu)
{
	Dwarf_Files *files;
	size_t nr;

	if (dwarf_getsrcfiles(cu, &files, &nr)) {
		if (dwarf_hasattr(cu, DW_AT_stmt_list))
			hprobe_dwarf__report_corrupt(search->binary, NULL);
		return false;
	}
	for (size_t i = 0; i < nr; i++) {
		const char *path = dwarf_filesrc(files, i, NULL, NULL) ?: "";

		if (hprobe_die__matches_path(cu, path, search->spec->file))
			return true;
		if (!search->file_seen)
			hprobe_suggest__add(&search->suggest, basename(path));
	}
	return false;
}

static int add_row(struct search *search, Dwarf_Die *cu, Dwarf_Line *line)
{
	int requested = search->spec->line, number;
	struct hprobe_function func;
	bool statement, end;
	Dwarf_Die function, instance;
	struct row row = {};
	Dwarf_Addr addr;

	if (dwarf_linebeginstatement(line, &statement) || !statement ||
	    dwarf_lineendsequence(line, &end) || end || dwarf_lineno(line, &number) ||
	    dwarf_lineaddr(line, &addr) || dwarf_linecol(line, &row.column) ||
	    !hprobe_die__matches_path(cu, dwarf_linesrc(line, NULL, NULL), search->spec->file))
		return 0;
	if (number < requested && number > search->before)
		search->before = number;
	if (number > requested && (!search->after || number < search->after))
		search->after = number;
	if (number != requested || hprobe_binary__find_function_at(search->binary, addr, &func))
		return 0;

	row.addr = addr;
	row.scope = func.addr;
	if (hprobe_units__find_function_at(search->binary->units, addr, &function)) {
		bool inlined = die_find_inlinefunc(&function, addr, &instance);

		row.scope = dwarf_dieoffset(inlined ? &instance : &function);
	}
	return hprobe_array__add(search, row);
}

/* When it optimizes, GCC sets is_stmt only at the start of a statement, in each duplicate of it. */
static bool has_statement_markers(Dwarf_Die *cu)
{
	const char *producer = hprobe_die__get_producer(cu);
	const char *level = strstr(producer, " -O");

	return strstarts(producer, "GNU ") && level && !strstr(level, " -O0");
}

static bool is_line_start(const struct search *search, const struct row *row, bool has_markers)
{
	hprobe_array__for_each(search, other) {
		bool before = other->scope == row->scope && other->addr < row->addr;

		if (has_markers ? other->column < row->column : before)
			return false;
	}
	return true;
}

static int search_unit(struct search *search, struct hprobe_unit *unit, struct hprobe_match *match)
{
	struct hprobe_location location = { HPROBE_LOCATION_INSIDE, search->binary,
					    .reason = "line" };
	Dwarf_Die *cu = &unit->die;
	bool has_markers;
	Dwarf_Lines *lines;
	size_t nr;
	int ret = 0;

	if (!has_source_file(search, cu) || dwarf_getsrclines(cu, &lines, &nr))
		return 0;
	has_markers =
		has_statement_markers(hprobe_units__get_root(search->binary->units, unit) ?: cu);
	search->file_seen = true;
	search->nr = 0;
	for (size_t i = 0; !ret && i < nr; i++)
		ret = add_row(search, cu, dwarf_onesrcline(lines, i));

	hprobe_array__for_each(search, row) {
		location.addr = row->addr;
		if (!ret && is_line_start(search, row, has_markers))
			ret = hprobe_match__add_located(match, location);
	}
	return ret;
}

/*
 * Append to @references each offset in .debug_line that may refer to @file, either as an inline
 * string or as the offset of a string that ends in @file.
 */
static int find_file_references(struct hprobe_units *units, const char *file,
				struct hprobe_offsets *references)
{
	struct hprobe_bytes tables = hprobe_image__get_contents(&units->image, ".debug_line");
	struct hprobe_bytes strings = hprobe_image__get_contents(&units->image, ".debug_line_str");
	struct hprobe_offsets occurrences = {}, starts = {};
	size_t len = strlen(file) + 1;
	int ret = hprobe_search__find_bytes(&units->image, tables, file, len, references);

	ret = ret ?: hprobe_search__find_bytes(&units->image, strings, file, len, &occurrences);
	hprobe_array__for_each(&occurrences, occurrence) {
		for (u64 offset = *occurrence + 1; !ret && offset && strings.data[offset - 1];
		     offset--)
			ret = hprobe_array__add(&starts, offset - 1);
	}
	ret = ret ?: hprobe_search__find_numbers(&units->image, tables, &starts, references);
	hprobe_offsets__sort(references);
	free(occurrences.entries);
	free(starts.entries);
	return ret;
}

/*
 * libdw parses a whole line table to list its files, so a byte search excludes most tables
 * first.
 */
static int search_units(struct search *search, struct hprobe_units *units,
			struct hprobe_match *match)
{
	struct hprobe_bytes tables = hprobe_image__get_contents(&units->image, ".debug_line");
	struct hprobe_offsets references = {};
	int ret = find_file_references(units, basename(search->spec->file), &references);

	hprobe_array__for_each(units, unit) {
		u64 start = hprobe_die__get_number(&unit->die, DW_AT_stmt_list, 0);
		u64 end =
			start + hprobe_bytes__read_number(tables, start, sizeof(u32)) + sizeof(u32);

		/* If no table refers to the file, all are read for the suggestions. */
		if (!ret && (!references.nr || hprobe_offsets__has_any_in(&references, start, end)))
			ret = search_unit(search, unit, match);
	}
	free(references.entries);
	return ret;
}

static int report_missing_line(struct hprobe_query *query, const struct search *search)
{
	const char *path = hprobe_query__get_path(query), *file = query->spec->file;
	const char *defect = hprobe_dwarf__get_defect(query->binaries.entries[0]);
	struct hprobe_error *err = query->err;

	if (defect && !search->file_seen)
		return hprobe_error__set(err, -EILSEQ, "Cannot find %s:%d. %s.", file,
					 query->spec->line, defect);
	if (!hprobe_binary__get_units(query->binaries.entries[0]))
		return hprobe_error__set(
			err, -ENOENT,
			"%s has no DWARF, which a line needs. Build it with -g, or install its debug symbols.",
			path);
	if (!search->file_seen) {
		hprobe_error__set(err, 0, "%s has no source file '%s'.", path, file);
		if (!strchr(file, '.'))
			hprobe_error__append(
				err, 0, "\n%s",
				"A line is FILE.c:LINE, counted from the top of the file.");
		return hprobe_suggest__append(&search->suggest, err, -ENOENT);
	}
	hprobe_error__set(err, 0, "Line %d of %s has no code.", query->spec->line, file);
	if (search->before)
		hprobe_error__append(err, 0, " The last line before it with code is %d.",
				     search->before);
	if (search->after)
		hprobe_error__append(err, 0, " The next line with code is %d.", search->after);
	return -ENOENT;
}

int hprobe_query__resolve_line(struct hprobe_query *query)
{
	struct hprobe_match *match = hprobe_matches__add(query->matches, NULL);
	struct search search = { .spec = query->spec };
	int ret = match ? 0 : -ENOMEM;

	hprobe_suggest__init(&search.suggest, basename(query->spec->file));
	hprobe_array__for_each(&query->binaries, binary) {
		struct hprobe_units *units = hprobe_binary__get_units(*binary);

		search.binary = *binary;
		if (!ret && units)
			ret = search_units(&search, units, match);
		if (!ret && hprobe_dwarf__get_defect(*binary))
			ret = hprobe_match__mark_inexact(match,
							 "%s, so copies of the line may be missed.",
							 hprobe_dwarf__get_defect(*binary));
	}
	free(search.entries);
	return ret || match->nr_locations ? ret : report_missing_line(query, &search);
}
