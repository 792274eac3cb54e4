// SPDX-License-Identifier: GPL-2.0
/*
 * The supervisor's process and its event loop. It is a fork of perf that keeps only
 * the BPF object and the probed files. It answers once when it has attached, and
 * once for each pid of a command that perf sends.
 */
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>
#include <bpf/libbpf.h>
#include "util/debug.h"
#include "supervisor.h"
#include "user.h"

/* The target waits for some answers, and on a busy system so do other processes. */
constexpr int SUPERVISOR_NICE = -10;
constexpr int CLOSE_POLL_MS = 10;

enum poll_index {
	POLL_PERF,
	POLL_GUARD,
	POLL_LEASES,
	POLL_WAKEUPS,
	NR_POLL_FDS,
};

/* Keep none of the user's files, pipes or terminal, but for standard error under -v. */
static int close_inherited_fds(struct hprobe_bpf *bpf, int socket)
{
	struct bpf_object *object = bpf->skel->obj;
	struct hprobe_link_fds kept = {};
	struct bpf_program *program;
	struct bpf_map *map;
	int null = open("/dev/null", O_RDWR), ret = hprobe_array__add(&kept, socket);

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (null >= 0 && (fd != STDERR_FILENO || verbose <= 0))
			dup2(null, fd);
		ret = ret ?: hprobe_array__add(&kept, fd);
	}
	bpf_object__for_each_map(map, object) {
		if (bpf_map__autocreate(map))
			ret = ret ?: hprobe_array__add(&kept, bpf_map__fd(map));
	}
	bpf_object__for_each_program(program, object) {
		if (bpf_program__autoload(program))
			ret = ret ?: hprobe_array__add(&kept, bpf_program__fd(program));
	}
	hprobe_uprobe_table__for_each_file(bpf->uprobes, file)
		ret = ret ?: hprobe_array__add(&kept, hprobe_binary__get_fd(file->binary));
	if (!ret)
		hprobe_close_other_fds(kept.entries, kept.nr);
	free(kept.entries);
	return ret;
}

/* Returns a descriptor for the signal of broken leases. No other signal is ever handled. */
static int detach_from_perf(struct hprobe_bpf *bpf, int socket)
{
	int ret = close_inherited_fds(bpf, socket), fd;
	sigset_t signals;

	prctl(PR_SET_NAME, HPROBE_SUPERVISOR_NAME);
	setsid();
	setpriority(PRIO_PROCESS, 0, SUPERVISOR_NICE);
	if (ret || chdir("/"))
		return ret ?: -errno;
	sigemptyset(&signals);
	sigaddset(&signals, SIGIO);
	fd = signalfd(-1, &signals, SFD_NONBLOCK);
	return fd < 0 ? -errno : fd;
}

static int ignore_wakeup(void *, void *, size_t)
{
	return 0;
}

static void send_result(int socket, int result)
{
	send(socket, &result, sizeof(result), MSG_NOSIGNAL);
}

/* Returns false once perf has released the session or has died. */
static bool serve_perf(struct hprobe_supervisor *supervisor, int socket)
{
	pid_t pid;

	if (recv(socket, &pid, sizeof(pid), 0) != sizeof(pid))
		return false;
	send_result(socket, hprobe_supervisor__attach_command(supervisor, pid));
	return true;
}

static void update_coverage(struct hprobe_supervisor *supervisor)
{
	if (!supervisor->coverage->epoch || hprobe_coverage__update(supervisor) >= 0)
		return;
	hprobe_uprobe_table__for_each_file(supervisor->table, file)
		file->failed |= file->scope == HPROBE_SCOPE_TASKS;
}

/* Returns after how many ms it must run again, or -1. */
static int run_periodic_work(struct hprobe_supervisor *supervisor, bool woken)
{
	struct hprobe_coverage *coverage = supervisor->coverage;
	bool has_tails = supervisor->bpf->skel->rodata->use_tails;
	int timeout_ms = hprobe_tail_policy__run(supervisor, woken && has_tails);
	u32 nr_forks = READ_ONCE(coverage->nr_forks);

	if (supervisor->blocked_opens.nr)
		hprobe_supervisor__leave_guard(supervisor,
					       "a process outside the target opened the file");
	if (!hprobe_supervisor__reap_links(supervisor)) {
		/* No hit is still running in a replaced probe. */
		WRITE_ONCE(coverage->replacing, false);
		if (nr_forks != supervisor->nr_seen_forks)
			hprobe_supervisor__clean_forks(supervisor);
		supervisor->nr_seen_forks = nr_forks;
	}
	return timeout_ms < 0 && supervisor->closing.nr ? CLOSE_POLL_MS : timeout_ms;
}

static void run_event_loop(struct hprobe_supervisor *supervisor, int socket, int leases,
			   struct ring_buffer *wakeups)
{
	struct pollfd fds[NR_POLL_FDS] = {
		[POLL_PERF] = { .fd = socket, .events = POLLIN },
		[POLL_GUARD] = { .events = POLLIN },
		[POLL_LEASES] = { .fd = leases, .events = POLLIN },
		[POLL_WAKEUPS] = { .fd = ring_buffer__epoll_fd(wakeups), .events = POLLIN },
	};
	struct signalfd_siginfo signal_info;
	bool woken = false;

	for (;;) {
		int timeout_ms = run_periodic_work(supervisor, woken);

		fds[POLL_GUARD].fd = supervisor->guard_fd;
		poll(fds, NR_POLL_FDS, timeout_ms);
		if (fds[POLL_PERF].revents && !serve_perf(supervisor, socket))
			return;
		hprobe_guard__serve(supervisor);
		if (fds[POLL_LEASES].revents && read(leases, &signal_info, sizeof(signal_info)) > 0)
			hprobe_supervisor__detach_files(supervisor, false);
		woken = ring_buffer__consume(wakeups) > 0;
		if (woken)
			update_coverage(supervisor);
	}
}

static void release_links(struct hprobe_supervisor *supervisor)
{
	prctl(PR_SET_NAME, HPROBE_RELEASE_NAME);
	dup2(STDIN_FILENO, STDERR_FILENO);
	verbose = 0;
	hprobe_supervisor__detach_files(supervisor, true);
	/* The next run may take a write lease to test that nobody else has the file open. */
	hprobe_uprobe_table__for_each_file(supervisor->table, file)
		dup2(STDIN_FILENO, hprobe_binary__get_fd(file->binary));
	hprobe_uprobe_tracefs__delete_orphans();
	while (hprobe_supervisor__reap_links(supervisor))
		poll(NULL, 0, CLOSE_POLL_MS);
}

void hprobe_supervisor__run(struct hprobe_bpf *bpf, int socket)
{
	struct hidden_probe_bpf *skel = bpf->skel;
	struct hprobe_supervisor supervisor = {
		.bpf = bpf,
		.table = bpf->uprobes,
		.coverage = &skel->bss->coverage,
		.err = &bpf->uprobes->error,
		.perf_pid = getppid(),
		.guard_fd = -1,
	};
	int leases = detach_from_perf(bpf, socket), ret = min(leases, 0);
	struct ring_buffer *wakeups = NULL;

	if (!ret) {
		wakeups = ring_buffer__new(bpf_map__fd(skel->maps.wakeups), ignore_wakeup, NULL,
					   NULL);
		ret = wakeups ? 0 : -errno;
	}
	if (ret)
		hprobe_error__set_errno(supervisor.err, ret, "start the supervisor of the probes");
	supervisor.coverage->inherit = supervisor.table->inherit;
	ret = ret ?: hprobe_supervisor__attach_files(&supervisor);
	send_result(socket, ret);
	if (!ret)
		run_event_loop(&supervisor, socket, leases, wakeups);
	release_links(&supervisor);
	_exit(0);
}
