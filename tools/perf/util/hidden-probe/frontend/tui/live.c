// SPDX-License-Identifier: GPL-2.0
/* The loop of the live view: keys, signals, the clock and the end of the command. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include "ui/keysyms.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/stat.h"
#include "util/time-utils.h"
#include "util/hidden-probe/arch/arch.h"
#include "live.h"
#include "terminal.h"
#include "view.h"

/* A target that is not perf's child is polled at least this often, whatever the period. */
constexpr int MAX_SLEEP_MS = 1000;

enum {
	POLL_KEYS,
	POLL_SIGNALS,
	POLL_COMMAND,
	POLL_CONTROL,
	NR_POLLS
};

struct loop {
	struct hprobe_live *live;
	struct hprobe_terminal terminal;
	struct hprobe_view view;
	int command_fd; /* readable once the command has exited, or -1 */
	u64 deadline_ns;
	bool command_done;
};

static u64 get_next_refresh_ns(const struct hprobe_view *view)
{
	return view->paused ? ULLONG_MAX : view->table.read_ns + view->period_ms * NSEC_PER_MSEC;
}

static int get_poll_timeout_ms(const struct loop *loop)
{
	u64 until = min(get_next_refresh_ns(&loop->view), loop->deadline_ns), now = rdclock();

	if (until <= now)
		return 0;
	return min((until - now) / NSEC_PER_MSEC + 1, (u64)MAX_SLEEP_MS);
}

/* These return 1 when the view is to end, otherwise 0 or an error. */

static int handle_keys(struct hprobe_view *view)
{
	int key, ret = 0;

	while (!ret && (key = hprobe_terminal__read_key()) != K_TIMER) {
		ret = key == K_ERROR ? 1 : hprobe_view__handle_key(view, key);
		hprobe_view__update_cursor(view);
	}
	return ret;
}

static int handle_timers(struct loop *loop)
{
	struct hprobe_live *live = loop->live;
	const struct stat_run *run = live->run;
	u64 now = rdclock();

	if (now >= loop->deadline_ns)
		return 1;
	if (!run->command && !run->is_target_alive(run->target, evlist__core(run->evlist)->threads))
		return 1;
	hprobe_output_capture__trim(&live->output_capture);
	if (now < get_next_refresh_ns(&loop->view))
		return 0;
	if (live->refreshes == 1)
		return 1;
	if (live->refreshes)
		live->refreshes--;
	return hprobe_table__read(&loop->view.table);
}

static int handle_events(struct loop *loop)
{
	struct evlist *evlist = loop->live->run->evlist;
	enum evlist_ctl_cmd cmd;
	struct pollfd polls[NR_POLLS] = {
		[POLL_KEYS] = { .fd = loop->terminal.key_fd, .events = POLLIN },
		[POLL_SIGNALS] = { .fd = loop->terminal.signal_fd, .events = POLLIN },
		[POLL_COMMAND] = { .fd = loop->command_fd, .events = POLLIN },
		[POLL_CONTROL] = { .fd = evlist__ctlfd_initialized(evlist) ?
						 evlist__ctl_fd_fd(evlist) :
						 -1,
				   .events = POLLIN },
	};

	if (poll(polls, NR_POLLS, get_poll_timeout_ms(loop)) < 0 && errno != EINTR)
		return -errno;
	if (polls[POLL_CONTROL].revents && evlist__poll(evlist, 0) > 0)
		evlist__ctlfd_process(evlist, &cmd);

	loop->live->signal = hprobe_terminal__read_signal(&loop->terminal);
	loop->command_done = polls[POLL_COMMAND].revents;
	if (loop->live->signal || loop->command_done || polls[POLL_KEYS].revents & ~POLLIN)
		return 1;
	return handle_keys(&loop->view) ?: handle_timers(loop);
}

static int run_view(struct loop *loop)
{
	int ret = hprobe_table__read(&loop->view.table) ?: hprobe_terminal__open(&loop->terminal);

	if (ret)
		return ret;
	while (!ret) {
		hprobe_view__update_cursor(&loop->view);
		hprobe_view__draw(&loop->view);
		ret = handle_events(loop);
	}
	hprobe_terminal__close(&loop->terminal);
	return min(ret, 0);
}

static int reap_command(struct loop *loop)
{
	struct hprobe_live *live = loop->live;
	pid_t pid = evlist__workload_pid(live->run->evlist);
	int status = 0;

	/* The terminal has sent its Ctrl-C to the command too. */
	if (!loop->command_done && live->signal != SIGINT)
		kill(pid, SIGTERM);
	while (wait4(pid, &status, 0, &live->run->config->ru_data) < 0 && errno == EINTR)
		;
	hprobe_output_capture__close(&live->output_capture);
	if (loop->command_done || !WIFSIGNALED(status))
		return status;
	/* The user has left the view, which is not a failure of the command. */
	psignal(WTERMSIG(status), live->run->command);
	return 0;
}

static struct hprobe_row_source *create_source(const struct hprobe_live *live)
{
	if (live->system_probes)
		return hprobe_row_source__new_system_probes(live->system_probes);
	return hprobe_row_source__new_events(live->run);
}

int hprobe_live__wait(struct hprobe_live *live)
{
	const struct stat_run *run = live->run;
	u64 timeout_ns = run->config->timeout * NSEC_PER_MSEC;
	struct hprobe_row_source *source = create_source(live);
	struct loop loop = {
		.live = live,
		.view = { .table.source = source, .period_ms = live->period_ms },
		.command_fd = -1,
		.deadline_ns = timeout_ns ? rdclock() + timeout_ns : ULLONG_MAX,
	};
	int ret = source ? 0 : -ENOMEM;

	if (!ret && run->command) {
		loop.command_fd = syscall(__NR_pidfd_open, evlist__workload_pid(run->evlist), 0);
		ret = loop.command_fd < 0 ? -errno : 0;
	}
	if (!ret)
		ret = run_view(&loop);
	if (ret) {
		pr_err("Cannot show the live view: %s.\n", strerror(-ret));
		stat_driver.failed = true;
	}

	free(loop.view.table.entries);
	if (source)
		source->delete(source);
	if (loop.command_fd >= 0)
		close(loop.command_fd);
	return run->command ? reap_command(&loop) : 0;
}
