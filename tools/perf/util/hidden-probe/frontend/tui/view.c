// SPDX-License-Identifier: GPL-2.0
/* Handles the keys of the live view. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <sys/ttydefaults.h>
#include "ui/keysyms.h"
#include "ui/ui.h"
#include "view.h"

constexpr int SHIFT_STEP = 8;

static const unsigned int periods_ms[] = { 100, 200, 500, 1000, 2000, 5000, 10000 };

void hprobe_view__print_help(FILE *out)
{
	fputs("UP DOWN j k     Move by a row\n"
	      "PGUP PGDN SPACE Move by a page\n"
	      "HOME END        Go to the first or the last row\n"
	      "LEFT RIGHT      Scroll long names\n"
	      "ENTER           Open a row: misses, overhead, groups, histograms, sites\n"
	      "ESC             Close the page, or clear the search\n"
	      "s > <           Sort by the next or the previous column\n"
	      "r               Reverse the order\n"
	      "/               Search names and owners\n"
	      "p f             Pause the display, or resume it. Counting goes on\n"
	      "z               Zero the display. The final table has the whole run\n"
	      "+ -             Refresh faster or slower, from 0.1 to 10 seconds\n"
	      "CTRL+L          Paint the screen again\n"
	      "h ? F1          Show this help\n"
	      "q CTRL+C        Quit, and print the final table\n"
	      "\n"
	      "!               marks a row that has missed hits\n"
	      "~               marks an inexact row. ENTER shows the reason\n"
	      "<=              marks an upper bound\n"
	      "unknown         is a figure that the kernel does not keep\n",
	      out);
}

static long get_page_rows(void)
{
	return max(SLtt_Screen_Rows - HPROBE_FRAME_LINES, 1);
}

static long clamp_index(long value, long low, long high)
{
	return max(low, min(value, high));
}

void hprobe_view__update_cursor(struct hprobe_view *view)
{
	long nr = view->table.nr_matching;

	if (view->selected_serial) {
		long index = hprobe_table__find_row(&view->table, view->selected_serial);

		if (index >= 0)
			view->cursor = index;
		else if (view->page == HPROBE_PAGE_DETAILS)
			view->page = HPROBE_PAGE_ROWS;
	}
	view->cursor = clamp_index(view->cursor, 0, nr - 1);
	view->top = clamp_index(view->top, view->cursor - get_page_rows() + 1, view->cursor);
	view->top = clamp_index(view->top, 0, nr - get_page_rows());
}

/* At @index 0 the cursor keeps its index when rows are sorted. Elsewhere it follows its row. */
static void set_cursor(struct hprobe_view *view, long index)
{
	view->cursor = clamp_index(index, 0, (long)view->table.nr_matching - 1);
	view->selected_serial = view->cursor ? view->table.entries[view->cursor]->serial : 0;
}

static void sort_and_reset_cursor(struct hprobe_view *view)
{
	if (view->page == HPROBE_PAGE_ROWS)
		set_cursor(view, 0);
	hprobe_table__sort_rows(&view->table);
}

static long get_scroll_distance(int key)
{
	switch (key) {
	case K_UP:
	case 'k':
		return -1;
	case K_DOWN:
	case 'j':
		return 1;
	case K_PGUP:
		return -get_page_rows();
	case K_PGDN:
	case ' ':
		return get_page_rows();
	case K_HOME:
		return INT_MIN;
	case K_END:
		return INT_MAX;
	default:
		return 0;
	}
}

static void move_cursor(struct hprobe_view *view, long distance)
{
	if (view->page != HPROBE_PAGE_ROWS) {
		view->line = max(view->line + distance, 0L);
		return;
	}
	if (labs(distance) > 1)
		view->top += distance;
	set_cursor(view, view->cursor + distance);
}

static void edit_search(struct hprobe_view *view, int key)
{
	char *search = view->table.search;
	size_t len = strlen(search);

	if (key == K_ENTER || key == '\n' || key == K_ESC)
		view->searching = false;
	if (key == K_ESC || key == CTRL('u')) {
		len = 0;
	} else if (key == K_BKSPC || key == CTRL('h') || key == SL_KEY_BACKSPACE) {
		while (len && (search[len - 1] & 0xc0) == 0x80)
			len--;
		len -= len > 0;
	} else if (key >= ' ' && key <= UCHAR_MAX && len < sizeof(view->table.search) - 1) {
		search[len++] = key;
	}
	search[len] = '\0';
	sort_and_reset_cursor(view);
}

static void change_order(struct hprobe_view *view, int step)
{
	struct hprobe_table *table = &view->table;

	do {
		table->order = (table->order + HPROBE_NR_ORDERS + step) % HPROBE_NR_ORDERS;
	} while (!hprobe_table__has_order(table, table->order));
	table->reversed = false;
	sort_and_reset_cursor(view);
}

static void change_period(struct hprobe_view *view, bool faster)
{
	for (size_t i = 0; i < ARRAY_SIZE(periods_ms); i++) {
		unsigned int period = periods_ms[faster ? ARRAY_SIZE(periods_ms) - 1 - i : i];

		if (faster ? period < view->period_ms : period > view->period_ms) {
			view->period_ms = period;
			return;
		}
	}
}

static void open_page(struct hprobe_view *view, enum hprobe_page page)
{
	if (view->page != HPROBE_PAGE_ROWS) {
		view->page = HPROBE_PAGE_ROWS;
		set_cursor(view, view->cursor);
		return;
	}
	if (page == HPROBE_PAGE_DETAILS) {
		if (!view->table.nr_matching)
			return;
		view->selected_serial = view->table.entries[view->cursor]->serial;
	}
	view->page = page;
	view->line = 0;
}

static void handle_rows_key(struct hprobe_view *view, int key)
{
	switch (key) {
	case K_ESC:
		edit_search(view, key);
		break;
	case K_LEFT:
		view->shift = max(view->shift - SHIFT_STEP, 0L);
		break;
	case K_RIGHT:
		view->shift += SHIFT_STEP;
		break;
	case 's':
	case '>':
	case '<':
		change_order(view, key == '<' ? -1 : 1);
		break;
	case 'r':
		view->table.reversed = !view->table.reversed;
		sort_and_reset_cursor(view);
		break;
	case '/':
		view->searching = true;
		edit_search(view, CTRL('u'));
		break;
	default:
		break;
	}
}

int hprobe_view__handle_key(struct hprobe_view *view, int key)
{
	if (view->searching) {
		edit_search(view, key);
		return 0;
	}
	switch (key) {
	case 'q':
		return 1;
	case 'z':
		return hprobe_table__zero(&view->table);
	case 'p':
	case 'f':
		view->paused = !view->paused;
		break;
	case '+':
	case '-':
		change_period(view, key == '+');
		break;
	case CTRL('l'):
		ui__refresh_dimensions(true);
		break;
	case 'h':
	case '?':
	case K_F1:
		open_page(view, HPROBE_PAGE_HELP);
		break;
	case K_ENTER:
	case '\n':
		open_page(view, HPROBE_PAGE_DETAILS);
		break;
	default:
		if (get_scroll_distance(key))
			move_cursor(view, get_scroll_distance(key));
		else if (view->page == HPROBE_PAGE_ROWS)
			handle_rows_key(view, key);
		else if (key == K_ESC || key == K_LEFT)
			open_page(view, HPROBE_PAGE_ROWS);
	}
	return 0;
}
