// SPDX-License-Identifier: GPL-2.0
/*
 * While kernel.ftrace_enabled or debugfs's kprobes/enabled is 0, the kernel accepts
 * probes, never fires them and counts no miss. A setting can be cleared and restored
 * between two readings, so writes to its file are watched as well.
 */
#include <sys/inotify.h>
#include <unistd.h>
#include <api/fs/fs.h>
#include "util/hidden-probe/backend/tracefs.h"
#include "util/hidden-probe/symbol/root.h"
#include "kprobe.h"

static const struct {
	const char *fs_type;
	const char *(*get_mountpoint)(void);
	const char *path;
	const char *name;
	const char *error;
} settings[HPROBE_NR_SWITCHES] = {
	[HPROBE_SWITCH_FTRACE] = {
		"proc", procfs__mountpoint, "sys/kernel/ftrace_enabled", "kernel.ftrace_enabled",
		"Probes on kernel functions need ftrace, which is switched off.\n"
		"Run 'sysctl kernel.ftrace_enabled=1'.",
	},
	[HPROBE_SWITCH_KPROBES] = {
		"debugfs", debugfs__mountpoint, "kprobes/enabled", "debugfs's kprobes/enabled",
		"All kprobes are switched off.\nWrite 1 to /sys/kernel/debug/kprobes/enabled.",
	},
};

void hprobe_switches__exit(struct hprobe_switches *switches)
{
	for (int id = 0; id < HPROBE_NR_SWITCHES; id++) {
		if (switches->entries[id].fd >= 0)
			close(switches->entries[id].fd);
	}
}

static int open_setting(enum hprobe_switch_id id)
{
	int fd, root = hprobe_mount__open_root(settings[id].fs_type, settings[id].get_mountpoint());

	if (root < 0)
		return -1;
	fd = openat(root, settings[id].path, O_PATH | O_CLOEXEC);
	close(root);
	return fd;
}

/*
 * debugfs's file cannot seek, so it is reopened. The sysctl fails with ENODEV once
 * ftrace has shut itself down after an anomaly.
 */
static bool read_is_off(int path_fd)
{
	char value[2];
	ssize_t len = hprobe_read_text_at(AT_FDCWD, hprobe_fd__get_path(path_fd).text, value,
					  sizeof(value));

	return len == -ENODEV || value[0] == '0';
}

int hprobe_switches__open(struct hprobe_switches *switches, struct hprobe_error *err)
{
	switches->inotify_fd = -1;
	for (int id = 0; id < HPROBE_NR_SWITCHES; id++)
		switches->entries[id] = (struct hprobe_switch){ .fd = open_setting(id),
								.watch = -1,
								.name = settings[id].name };
	for (int id = 0; id < HPROBE_NR_SWITCHES; id++) {
		if (read_is_off(switches->entries[id].fd))
			return hprobe_error__set(err, -EOPNOTSUPP, "%s", settings[id].error);
	}
	return 0;
}

void hprobe_switches__watch(struct hprobe_switches *switches, struct hprobe_link_fds *link_fds)
{
	int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);

	if (hprobe_link_fds__add(link_fds, fd))
		return;
	switches->inotify_fd = fd;
	for (int id = 0; id < HPROBE_NR_SWITCHES; id++) {
		struct hprobe_switch *entry = &switches->entries[id];

		entry->watch =
			inotify_add_watch(fd, hprobe_fd__get_path(entry->fd).text, IN_MODIFY);
	}
}

void hprobe_switches__update(struct hprobe_switches *switches)
{
	/* The events of a watched file have no name, so they have a fixed size. */
	struct inotify_event event;

	for (int id = 0; id < HPROBE_NR_SWITCHES; id++) {
		switches->entries[id].is_off = read_is_off(switches->entries[id].fd);
		switches->entries[id].written = false;
	}
	while (switches->inotify_fd >= 0 && read(switches->inotify_fd, &event, sizeof(event)) > 0) {
		for (int id = 0; id < HPROBE_NR_SWITCHES; id++)
			switches->entries[id].written |= event.wd == switches->entries[id].watch;
	}
}
