// SPDX-License-Identifier: GPL-2.0
/*
 * An unfiltered link is safe while no process outside the target can map the file.
 * The guard is a fanotify mark that makes each open of the file wait for an answer.
 * The target's opens are allowed at once, and the others once the link is gone.
 * If the supervisor dies, the kernel allows them all.
 */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/fanotify.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <api/fs/fs.h>
#include <linux/magic.h>
#include "supervisor.h"

constexpr int MAX_ANCESTORS = 64;
constexpr int EVENTS_PER_READ = 64;

static int set_mark(struct hprobe_supervisor *supervisor, unsigned int action, int fd)
{
	return fanotify_mark(supervisor->guard_fd, action, FAN_OPEN_PERM, fd, NULL);
}

const char *hprobe_guard__add_file(struct hprobe_supervisor *supervisor,
				   const struct hprobe_uprobe_file *file)
{
	int fd = hprobe_binary__get_fd(file->binary);
	struct statfs file_system;
	const char *reason;

	if (fstatfs(fd, &file_system) || file_system.f_type == OVERLAYFS_SUPER_MAGIC)
		return "the file is on overlayfs, whose lower files can be opened unseen";
	if (supervisor->guard_fd < 0)
		supervisor->guard_fd = fanotify_init(FAN_CLASS_CONTENT | FAN_UNLIMITED_QUEUE |
							     FAN_NONBLOCK | FAN_CLOEXEC,
						     O_RDONLY | O_CLOEXEC);
	/* The mark comes first, so that no open falls between the search and it. */
	if (supervisor->guard_fd < 0 || set_mark(supervisor, FAN_MARK_ADD, fd))
		return "fanotify is not available";
	reason = hprobe_find_other_user(supervisor, fd);
	if (reason)
		set_mark(supervisor, FAN_MARK_REMOVE, fd);
	return reason;
}

/* Returns 0 if it cannot be read. */
static pid_t get_parent_pid(pid_t pid)
{
	char path[PATH_MAX], text[128];
	pid_t parent;

	scnprintf(path, sizeof(path), "%s/%d/stat", procfs__mountpoint(), pid);
	hprobe_read_text_at(AT_FDCWD, path, text, sizeof(text));
	return sscanf(strrchr(text, ')') ?: "", ") %*c %d", &parent) == 1 ? parent : 0;
}

/* This needs no BTF, so the usual opens take microseconds. It misses a daemon. */
static bool is_in_command(const struct hprobe_supervisor *supervisor, pid_t pid)
{
	for (int i = 0; supervisor->command_pid && pid > 1 && i < MAX_ANCESTORS; i++) {
		if (pid == supervisor->command_pid)
			return true;
		pid = supervisor->table->inherit ? get_parent_pid(pid) : 0;
	}
	return false;
}

static bool is_guarded(const struct hprobe_supervisor *supervisor)
{
	hprobe_uprobe_table__for_each_file(supervisor->table, file) {
		if (file->scope == HPROBE_SCOPE_GUARDED)
			return true;
	}
	return supervisor->coverage->replacing;
}

/* Perf runs no code of the file, and reads it by calls that show no breakpoint. */
static bool may_open(struct hprobe_supervisor *supervisor, pid_t pid)
{
	return pid == supervisor->perf_pid || is_in_command(supervisor, pid) ||
	       !is_guarded(supervisor) || hprobe_coverage__has_process(supervisor, pid);
}

static void allow_open(struct hprobe_supervisor *supervisor, int fd)
{
	struct fanotify_response response = { .fd = fd, .response = FAN_ALLOW };

	/* Closed first, or the opener's own lease could fail. The number names the event. */
	close(fd);
	/* It fails only if the opener was killed. */
	(void)!write(supervisor->guard_fd, &response, sizeof(response));
}

void hprobe_guard__serve(struct hprobe_supervisor *supervisor)
{
	struct fanotify_event_metadata events[EVENTS_PER_READ];
	ssize_t size;

	while (supervisor->guard_fd >= 0 &&
	       (size = read(supervisor->guard_fd, events, sizeof(events))) > 0) {
		for (auto event = events; FAN_EVENT_OK(event, size);
		     event = FAN_EVENT_NEXT(event, size)) {
			if (may_open(supervisor, event->pid) ||
			    hprobe_array__add(&supervisor->blocked_opens, event->fd))
				allow_open(supervisor, event->fd);
		}
	}
}

void hprobe_guard__close(struct hprobe_supervisor *supervisor)
{
	if (supervisor->guard_fd < 0)
		return;
	/* Closing the group allows all opens too, but only after a grace period. */
	fanotify_mark(supervisor->guard_fd, FAN_MARK_FLUSH, 0, AT_FDCWD, NULL);
	hprobe_guard__serve(supervisor);
	hprobe_array__for_each(&supervisor->blocked_opens, fd)
		allow_open(supervisor, *fd);
	supervisor->blocked_opens.nr = 0;
	close(supervisor->guard_fd);
	supervisor->guard_fd = -1;
}
