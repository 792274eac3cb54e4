/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Captures the terminal output of a command while the view is open, and prints
 * it afterwards.
 *
 * The output goes to a file. A pipe would block the command while perf is stopped, and
 * kill those of its descendants that outlive perf.
 */
#ifndef __PERF_HIDDEN_PROBE_FRONTEND_TUI_OUTPUT_CAPTURE_H
#define __PERF_HIDDEN_PROBE_FRONTEND_TUI_OUTPUT_CAPTURE_H

#include <stdio.h>
#include <sys/types.h>

struct hprobe_output_capture {
	FILE *file; /* NULL when there is no command */
	int null_fd;
	int terminal_fds[3]; /* copies of the standard descriptors that are terminals, or -1 */
	off_t dropped;
};

[[nodiscard]] int hprobe_output_capture__open(struct hprobe_output_capture *output_capture);
/* Redirect perf's terminal descriptors to the file, for a child to inherit, or restore them. */
void hprobe_output_capture__redirect(struct hprobe_output_capture *output_capture, bool redirect);
/* Drop all but the latest output, as a terminal does. */
void hprobe_output_capture__trim(struct hprobe_output_capture *output_capture);
/* Print the captured output, and release the file. */
void hprobe_output_capture__close(struct hprobe_output_capture *output_capture);

#endif /* __PERF_HIDDEN_PROBE_FRONTEND_TUI_OUTPUT_CAPTURE_H */
