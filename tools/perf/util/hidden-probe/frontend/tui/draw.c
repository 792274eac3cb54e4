// SPDX-License-Identifier: GPL-2.0
/* Draws the live view. Its cost depends only on the rows that are on the screen. */
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "ui/browser.h"
#include "ui/libslang.h"
#include "util/hidden-probe/report/report.h"
#include "util/hidden-probe/core/text.h"
#include "view.h"

#define ELLIPSIS ".."
constexpr int WIDE_SCREEN = 120;

struct cell {
	char text[32];
};

/* The widths of the columns that depend on the screen. 0 hides one. */
struct layout {
	int hits;
	int missed;
	int history;
	int origin;
	int owner;
};

static const char *const headings[HPROBE_NR_ORDERS] = {
	[HPROBE_BY_HITS] = "Hits",     [HPROBE_BY_RATE] = "Hits/s",
	[HPROBE_BY_MISSED] = "Missed", [HPROBE_BY_MISS_PERCENTAGE] = "Miss%",
	[HPROBE_BY_P50] = "p50",       [HPROBE_BY_P99] = "p99",
	[HPROBE_BY_OWNER] = "Owner",   [HPROBE_BY_NAME] = "Event",
};

static const char *skip_character(const char *text)
{
	do {
		text++;
	} while ((*text & 0xc0) == 0x80);
	return text;
}

static const char *skip_characters(const char *text, long count)
{
	for (; count > 0 && *text; count--)
		text = skip_character(text);
	return text;
}

static int get_text_width(const char *text, const char *end)
{
	int width = 0;

	if (SLsmg_is_utf8_mode())
		return SLsmg_strwidth((SLuchar_Type *)text, (SLuchar_Type *)end);
	for (; text < end; text = skip_character(text))
		width++;
	return width;
}

/* Returns the end of the first @width columns of @text. */
static const char *find_fitting_end(const char *text, const char *end, int width)
{
	while (text < end) {
		width -= get_text_width(text, skip_character(text));
		if (width < 0)
			break;
		text = skip_character(text);
	}
	return text;
}

static void write_text(const char *text, const char *end)
{
	if (SLsmg_is_utf8_mode()) {
		SLsmg_write_nchars(text, end - text);
		return;
	}
	for (; text < end; text = skip_character(text))
		SLsmg_write_char(*text & 0x80 ? '?' : *text);
}

static void write_padded(const char *text, int width)
{
	const char *end = find_fitting_end(text, strchr(text, '\0'), width);

	write_text(text, end);
	SLsmg_printf("%*s", width - get_text_width(text, end), "");
}

/* To fit @name in @width, elide the directories of its path, or else its middle. */
static void write_name(const char *name, int width)
{
	const char *end = strchr(name, '\0'), *head = strchr(name, '/'), *tail = strrchr(name, '/');

	if (get_text_width(name, end) <= width) {
		write_text(name, end);
		return;
	}
	width -= strlen(ELLIPSIS);
	if (!head || get_text_width(name, head) + get_text_width(tail, end) > width) {
		const char *kind = strchr(name, ':');

		head = find_fitting_end(name, kind && head ? kind + 1 : end, width / 2);
		tail = find_fitting_end(name, end,
					get_text_width(name, end) -
						(width - get_text_width(name, head)));
	}
	write_text(name, head);
	SLsmg_write_string(ELLIPSIS);
	write_text(tail, end);
}

/* Format all digits of @value if they fit in @width, otherwise three and an SI prefix. */
static struct cell format_number(const char *before, double value, int decimals, int width)
{
	const char *prefix = " KMGTPE";
	struct cell cell;

	if (scnprintf(cell.text, sizeof(cell.text), "%s%.*f", before, decimals, value) <= width)
		return cell;
	for (; value >= 999.5 && prefix[1]; prefix++)
		value /= 1000;
	scnprintf(cell.text, sizeof(cell.text), "%s%.*f%c", before,
		  (value < 99.95) + (value < 9.995), value, *prefix);
	return cell;
}

static struct cell format_hits(const struct hprobe_row *row, int width)
{
	double scale = row->scale ?: 1;

	if (row->displayed.hits == HPROBE_UNKNOWN)
		return (struct cell){ "unknown" };
	return format_number("", row->displayed.hits * scale, floor(scale) != scale ? 2 : 0, width);
}

static struct cell format_rate(const struct hprobe_row *row)
{
	double rate = row->rate * (row->scale ?: 1);

	return rate < 0 ? (struct cell){ "-" } :
			  format_number("", rate, rate > 0 && rate < 9.95, 6);
}

static struct cell format_missed(const struct hprobe_row *row, int width)
{
	if (hprobe_row__get_missed(row) == HPROBE_UNKNOWN)
		return (struct cell){ "unknown" };
	return format_number(row->displayed.missed_is_upper_bound ? "<=" : "",
			     hprobe_row__get_missed(row), 0, width);
}

static struct cell format_miss_percentage(const struct hprobe_row *row)
{
	double percentage = hprobe_row__get_miss_percentage(row);

	if (percentage < 0)
		return (struct cell){ "-" };
	if (percentage > 0 && percentage < 0.1)
		return (struct cell){ "<0.1" };
	return format_number("", percentage, 1, 5);
}

/* Each row is scaled to its own highest rate. */
static void write_history(const struct hprobe_row *row, int width)
{
	static const char ascii[] = "_.:-=+*#";
	const float *rates = row->history + HPROBE_HISTORY - width;
	float highest = 0;

	for (int i = 0; i < width; i++)
		highest = max(highest, rates[i]);
	for (int i = 0; i < width; i++) {
		int level = rates[i] > 0 ? lroundf(rates[i] / highest * (sizeof(ascii) - 2)) : -1;

		if (level < 0)
			SLsmg_write_char(' ');
		else
			SLsmg_write_char(SLsmg_is_utf8_mode() ? L'\u2581' + level : ascii[level]);
	}
}

static void write_duration(u64 ns)
{
	SLsmg_printf(" %7s", ns ? hprobe_format_duration(ns).text : "-");
}

static void draw_row(struct hprobe_view *view, const struct layout *layout, long index)
{
	const struct hprobe_row *row = view->table.entries[index];
	bool has_misses = hprobe_misses__get_known(&row->displayed.missed);
	char mark = row->inexact ? '~' : ' ';

	if (index == view->cursor)
		SLsmg_set_color(HE_COLORSET_SELECTED);
	else
		SLsmg_set_color(has_misses || row->inexact ? HE_COLORSET_TOP : HE_COLORSET_NORMAL);
	SLsmg_printf("%c%c%*s %7s %*s %6s ", index == view->cursor ? '>' : ' ',
		     has_misses ? '!' : mark, layout->hits, format_hits(row, layout->hits).text,
		     format_rate(row).text, layout->missed, format_missed(row, layout->missed).text,
		     format_miss_percentage(row).text);
	write_history(row, layout->history);
	if (view->table.source->has_latency) {
		write_duration(row->p50);
		write_duration(row->p99);
	}
	if (layout->origin)
		SLsmg_printf(" %-*s", layout->origin, row->origin);
	if (layout->owner) {
		SLsmg_write_char(' ');
		write_padded(row->owner, layout->owner);
	}
	SLsmg_write_char(' ');
	if (row->unit && *row->unit)
		SLsmg_printf("%s ", row->unit);
	if (view->shift)
		write_padded(skip_characters(row->name, view->shift), SLtt_Screen_Cols);
	else
		write_name(row->name, SLtt_Screen_Cols - SLsmg_get_column());
	if (row->status_text)
		SLsmg_printf(" %s", row->status_text);
	SLsmg_erase_eol();
}

static void write_heading(const struct hprobe_table *table, enum hprobe_order order, int width)
{
	bool ascending = (order >= HPROBE_BY_OWNER) != table->reversed;
	const char *mark = ascending ? "^" : "v";
	struct cell cell;

	if (SLsmg_is_utf8_mode())
		mark = ascending ? "\u25b2" : "\u25bc";
	if (order != table->order)
		mark = "";
	scnprintf(cell.text, sizeof(cell.text), "%s%s", mark, headings[order]);
	/* printf() pads by bytes. */
	if (*mark)
		width += (width < 0 ? -1 : 1) * ((int)strlen(mark) - 1);
	SLsmg_printf(" %*s", width, cell.text);
}

static void draw_headings(const struct hprobe_table *table, const struct layout *layout)
{
	SLsmg_gotorc(1, 0);
	SLsmg_write_char(' ');
	write_heading(table, HPROBE_BY_HITS, layout->hits);
	write_heading(table, HPROBE_BY_RATE, 7);
	write_heading(table, HPROBE_BY_MISSED, layout->missed);
	write_heading(table, HPROBE_BY_MISS_PERCENTAGE, 6);
	SLsmg_printf(" %-*.*s", layout->history, layout->history, "Trend");
	if (table->source->has_latency) {
		write_heading(table, HPROBE_BY_P50, 7);
		write_heading(table, HPROBE_BY_P99, 7);
	}
	if (layout->origin)
		SLsmg_printf(" %-*s", layout->origin, "Source");
	if (layout->owner)
		write_heading(table, HPROBE_BY_OWNER, -layout->owner);
	write_heading(table, HPROBE_BY_NAME, -1);
	SLsmg_erase_eol();
}

static struct layout compute_layout(const struct hprobe_row_source *source)
{
	bool wide = SLtt_Screen_Cols >= WIDE_SCREEN;
	struct layout layout = { .hits = wide ? 12 : 8, .missed = wide ? 9 : 7, .history = 10 };

	if (source->has_owners || source->has_latency)
		layout.history = wide ? 10 : 5;
	else if (wide)
		layout.history = HPROBE_HISTORY;
	if (source->has_owners) {
		layout.origin = wide ? 7 : 0;
		layout.owner = wide ? 23 : 13;
	}
	return layout;
}

static void draw_rows(struct hprobe_view *view)
{
	const struct hprobe_table *table = &view->table;
	struct layout layout = compute_layout(table->source);

	draw_headings(table, &layout);
	for (int y = 2; y < SLtt_Screen_Rows - 1; y++) {
		size_t index = view->top + y - 2;

		SLsmg_gotorc(y, 0);
		if (index < table->nr_matching) {
			draw_row(view, &layout, index);
			continue;
		}
		SLsmg_set_color(HE_COLORSET_NORMAL);
		if (!index)
			SLsmg_printf("  No %ss%s.", table->source->row_label,
				     table->nr ? " match" : "");
		SLsmg_erase_eol();
	}
}

/* Wrap @text, and draw it from the line index @first on. Returns its line count. */
static long write_lines(const char *text, long first)
{
	int width = max(SLtt_Screen_Cols - 2, 2);
	long line = 0;

	for (; *text; line++) {
		const char *end = strchrnul(text, '\n'), *stop;

		/* A histogram fits once it has lost some of its margin. */
		while (*text == ' ' && get_text_width(text, end) > width)
			text++;
		stop = find_fitting_end(text, end, width);
		if (line >= first && line - first < SLtt_Screen_Rows - HPROBE_FRAME_LINES) {
			SLsmg_gotorc(line - first + 2, 1);
			write_text(text, stop);
		}
		text = stop + (*stop == '\n');
	}
	return line;
}

static void print_details(struct hprobe_row_source *source, const struct hprobe_row *row, FILE *out)
{
	fprintf(out, "%s\n\nHits            ", row->name);
	hprobe_count__print(out, row->displayed.hits, "unknown");
	fputs("\nMissed          ", out);
	hprobe_count__print(out, hprobe_row__get_missed(row), "unknown");
	fputs(row->displayed.missed_is_upper_bound ? ", at most\n" : "\n", out);
	for (int cause = 0; cause < HPROBE_NR_CAUSES; cause++) {
		u64 missed = row->displayed.missed.by[cause];

		fprintf(out, "  %-14s", hprobe_cause__get_name(cause));
		hprobe_count__print(out, missed, "unknown");
		if (missed && missed != HPROBE_UNKNOWN)
			fprintf(out, ": %s", hprobe_cause__get_advice(cause));
		fputc('\n', out);
	}
	source->describe(source, row, out);
}

static void draw_page(struct hprobe_view *view)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	long last;

	SLsmg_gotorc(1, 0);
	SLsmg_erase_eos();
	if (!out)
		return;
	if (view->page == HPROBE_PAGE_HELP)
		hprobe_view__print_help(out);
	else
		print_details(view->table.source, view->table.entries[view->cursor], out);
	if (!fclose(out)) {
		hprobe_text__scrub(text, true);
		last = write_lines(text, LONG_MAX) - (SLtt_Screen_Rows - HPROBE_FRAME_LINES);
		view->line = max(min(view->line, last), 0L);
		write_lines(text, view->line);
	}
	free(text);
}

static void draw_title(const struct hprobe_view *view)
{
	const struct hprobe_table *table = &view->table;
	u64 seconds = (table->read_ns - table->zeroed_ns) / NSEC_PER_SEC;

	SLsmg_gotorc(0, 0);
	SLsmg_set_color(HE_COLORSET_ROOT);
	SLsmg_write_string("perf probe-stat: ");
	if (*table->search)
		SLsmg_printf("%zu of ", table->nr_matching);
	SLsmg_printf("%zu %s%s, %zu missing hits, %" PRIu64 ":%02" PRIu64 ", every %g s%s",
		     table->nr, table->source->row_label, table->nr == 1 ? "" : "s",
		     table->nr_with_misses, seconds / 60, seconds % 60,
		     (double)view->period_ms / MSEC_PER_SEC, view->paused ? " [paused]" : "");
	SLsmg_erase_eol();
}

static void draw_hints(const struct hprobe_view *view)
{
	const char *search = view->table.search;

	SLsmg_gotorc(SLtt_Screen_Rows - 1, 0);
	SLsmg_set_color(HE_COLORSET_NORMAL);
	if (view->page != HPROBE_PAGE_ROWS) {
		SLsmg_write_string("ESC back  UP/DOWN scroll  q quit");
	} else if (view->searching || *search) {
		SLsmg_write_string("Search: ");
		write_text(search, strchr(search, '\0'));
		SLsmg_write_string(view->searching ? "_  (ENTER keeps it, ESC clears it)" :
						     "  (ESC clears it)");
	} else {
		SLsmg_write_string(
			"? help  ENTER open  s sort  / search  p pause  z zero  +/- rate  q quit");
	}
	SLsmg_erase_eol();
}

void hprobe_view__draw(struct hprobe_view *view)
{
	draw_title(view);
	SLsmg_set_color(HE_COLORSET_NORMAL);
	if (view->page == HPROBE_PAGE_ROWS)
		draw_rows(view);
	else
		draw_page(view);
	draw_hints(view);
	SLsmg_gotorc(SLtt_Screen_Rows - 1, SLtt_Screen_Cols - 1);
	SLsmg_refresh();
}
