/* SPDX-License-Identifier: GPL-2.0 */
/* The state of the live view. view.c changes it in response to keys, and draw.c draws it. */
#ifndef __PERF_HIDDEN_PROBE_FRONTEND_TUI_VIEW_H
#define __PERF_HIDDEN_PROBE_FRONTEND_TUI_VIEW_H

#include "table.h"

/* The title, the headings and the line of hints. */
constexpr int HPROBE_FRAME_LINES = 3;

enum hprobe_page {
	HPROBE_PAGE_ROWS,
	HPROBE_PAGE_DETAILS,
	HPROBE_PAGE_HELP,
};

struct hprobe_view {
	struct hprobe_table table;
	unsigned int period_ms;
	bool paused;
	bool searching; /* keys go to the search text */
	enum hprobe_page page;

	long cursor;
	u64 selected_serial; /* the serial of the row that the cursor stays on, or 0 */
	long top;	     /* the first row on the screen */
	long shift;	     /* how many characters of each name are scrolled out */
	long line;	     /* the first line on the screen, of the other pages */
};

/* Returns 1 if @key ends the view, otherwise 0 or an error. */
[[nodiscard]] int hprobe_view__handle_key(struct hprobe_view *view, int key);
/* Find the cursor's row again, after the table or the screen has changed. */
void hprobe_view__update_cursor(struct hprobe_view *view);
void hprobe_view__print_help(FILE *out);

void hprobe_view__draw(struct hprobe_view *view);

#endif /* __PERF_HIDDEN_PROBE_FRONTEND_TUI_VIEW_H */
