// SPDX-License-Identifier: GPL-2.0
/* Slang's screen and keys, and the signals that concern a terminal. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <sys/signalfd.h>
#include "ui/browser.h"
#include "ui/keysyms.h"
#include "ui/libslang.h"
#include "ui/ui.h"
#include "live.h"
#include "terminal.h"

/* How long the rest of an escape sequence may take. */
constexpr int ESCAPE_MS = 25;

static const int signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGCONT, SIGWINCH };

bool hprobe_live__has_terminal(void)
{
	/* A job in the background would be stopped. Slang exits on a terminal it cannot drive. */
	return tcgetpgrp(STDOUT_FILENO) == getpgrp() && !SLtt_initialize(NULL);
}

static void set_monochrome(void)
{
	const char *no_color = getenv("NO_COLOR");

	if (no_color && *no_color)
		SLtt_Use_Ansi_Colors = 0;
	SLtt_set_mono(HE_COLORSET_NORMAL, NULL, 0);
	SLtt_set_mono(HE_COLORSET_TOP, NULL, SLTT_BOLD_MASK);
	SLtt_set_mono(HE_COLORSET_SELECTED, NULL, SLTT_REV_MASK);
	SLtt_set_mono(HE_COLORSET_ROOT, NULL, SLTT_REV_MASK);
}

int hprobe_terminal__open(struct hprobe_terminal *terminal)
{
	sigset_t mask;

	sigemptyset(&mask);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		sigaddset(&mask, signals[i]);
		sigaction(signals[i], NULL, &terminal->old_actions[signals[i]]);
	}
	terminal->signal_fd = signalfd(-1, &mask, SFD_NONBLOCK | SFD_CLOEXEC);
	if (terminal->signal_fd < 0)
		return -errno;
	sigprocmask(SIG_BLOCK, &mask, &terminal->old_mask);

	use_browser = 1;
	setup_browser(false);
	if (!use_browser) {
		hprobe_terminal__close(terminal);
		return -ENOTTY;
	}
	terminal->key_fd = SLang_TT_Read_FD;
	set_monochrome();
	SLtt_set_cursor_visibility(0);
	return 0;
}

void hprobe_terminal__close(struct hprobe_terminal *terminal)
{
	/* A terminal with no second screen keeps the view. What follows starts below it. */
	if (use_browser)
		SLsmg_gotorc(SLtt_Screen_Rows - 1, 0);
	exit_browser(false);
	use_browser = 0;

	signal(SIGSEGV, SIG_DFL);
	signal(SIGFPE, SIG_DFL);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaction(signals[i], &terminal->old_actions[signals[i]], NULL);
	sigprocmask(SIG_SETMASK, &terminal->old_mask, NULL);
	close(terminal->signal_fd);
}

/* Not ui__getch(), which waits whole seconds and unblocks SIGWINCH. */
int hprobe_terminal__read_key(void)
{
	int key;

	if (SLang_input_pending(0) <= 0)
		return K_TIMER;
	key = SLang_getkey();
	if (key == SLANG_GETKEY_ERROR)
		return K_ERROR;
	if (key != K_ESC || SLang_input_pending(-ESCAPE_MS) <= 0)
		return key;
	SLang_ungetkey(key);
	return SLkp_getkey();
}

static void suspend_process(void)
{
	SLtt_set_cursor_visibility(1);
	SLsmg_suspend_smg();
	SLang_reset_tty();
	raise(SIGSTOP);
	SLang_init_tty(-1, 0, 0);
	SLtty_set_suspend_state(true);
	SLsmg_resume_smg();
	SLtt_set_cursor_visibility(0);
}

int hprobe_terminal__read_signal(struct hprobe_terminal *terminal)
{
	struct signalfd_siginfo info;

	while (read(terminal->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		switch (info.ssi_signo) {
		case SIGTSTP:
			suspend_process();
			terminal->key_fd = SLang_TT_Read_FD;
			break;
		case SIGCONT:
		case SIGWINCH:
			ui__refresh_dimensions(true);
			break;
		default:
			return info.ssi_signo;
		}
	}
	return 0;
}
