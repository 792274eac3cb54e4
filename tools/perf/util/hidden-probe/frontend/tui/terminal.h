/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sets up the terminal for perf's TUI, and restores it.
 *
 * The TUI's own handlers would exit on a signal, with no final table. So while
 * the terminal is open, signals are blocked and are read from a descriptor.
 */
#ifndef __PERF_HIDDEN_PROBE_FRONTEND_TUI_TERMINAL_H
#define __PERF_HIDDEN_PROBE_FRONTEND_TUI_TERMINAL_H

#include <signal.h>

struct hprobe_terminal {
	int key_fd;
	int signal_fd;
	sigset_t old_mask;
	struct sigaction old_actions[NSIG];
};

[[nodiscard]] int hprobe_terminal__open(struct hprobe_terminal *terminal);
void hprobe_terminal__close(struct hprobe_terminal *terminal);

/* The next key that has been typed. K_TIMER if there is none, K_ERROR if there never will be. */
[[nodiscard]] int hprobe_terminal__read_key(void);
/* Handle the pending signals. Returns one that asks perf to end, or 0. */
[[nodiscard]] int hprobe_terminal__read_signal(struct hprobe_terminal *terminal);

#endif /* __PERF_HIDDEN_PROBE_FRONTEND_TUI_TERMINAL_H */
