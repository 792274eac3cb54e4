// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the hidden probes that processes have open, and the owners of links.
 *
 * A BPF iterator reports both, with the counters. Where the kernel rejects it,
 * /proc shows which descriptors are perf events and links. It describes such a
 * perf event only if a BPF program is attached to it.
 */
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <api/fs/fs.h>
#include <bpf/bpf.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/time-utils.h"
#include "util/hidden-probe/backend/bpf/fd-iterator.h"
#include "util/hidden-probe/core/text.h"
#include "util/hidden-probe/backend/bpf/uprobe/user.h"
#include "util/hidden-probe/symbol/root.h"
#include "system-probes.h"

/* With may_skip_scan, scans of /proc take at most one part in this many of the time. */
constexpr int SCAN_TIME_DIVISOR = 200;

struct search {
	struct hprobe_system_probes *system_probes;
	pid_t pid;
	pid_t cached_pid; /* the process that @owner and @comm were read for */
	pid_t owner;
	char comm[16];
};

/* Leaves @text empty if the file cannot be read. */
static void read_proc(char *text, size_t size, pid_t pid, const char *name)
{
	char path[PATH_MAX];
	ssize_t len;

	scnprintf(path, sizeof(path), "%s/%d/%s", procfs__mountpoint(), pid, name);
	len = hprobe_read_text_at(AT_FDCWD, path, text, size);
	text[len > 0 ? len - 1 : 0] = '\0'; /* and drops the last newline */
}

/* A supervisor's probes belong to the perf that is its parent. */
static void read_owner(struct search *search)
{
	char text[64];

	read_proc(text, sizeof(text), search->pid, "stat");
	if (sscanf(text, "%*d (" HPROBE_SUPERVISOR_NAME ") %*c %d", &search->owner) != 1)
		search->owner = search->pid;
	read_proc(text, sizeof(text), search->owner, "comm");
	strlcpy(search->comm, hprobe_text__scrub(text, false), sizeof(search->comm));
	search->cached_pid = search->pid;
}

/* Of the processes that share a descriptor, the one with the lowest pid comes first. */
static void set_owner(struct search *search, struct hprobe_probe_info *probe)
{
	if (probe->pid || !search->pid || !probe->location.nr)
		return;
	if (search->cached_pid != search->pid)
		read_owner(search);
	probe->pid = search->owner;
	memcpy(probe->comm, search->comm, sizeof(probe->comm));
}

static void set_link_owner(struct search *search, u32 link_id)
{
	struct hprobe_probe_info *probe;
	char key[HPROBE_KEY_SIZE];

	hprobe_link__format_key(key, link_id);
	probe = hprobe_system_probes__find(search->system_probes, key);
	if (probe)
		set_owner(search, probe);
}

/* Returns the probe of the perf event @key. A new one is added with @location. */
static struct hprobe_probe_info *update_event_probe(struct search *search, const char *key,
						    const struct hprobe_probe_location *location)
{
	struct hprobe_probe_info *probe =
		hprobe_system_probes__add_probe(search->system_probes, key);

	if (probe && !probe->location.nr) {
		probe->attach = "perf-event";
		probe->location.user = location->user;
		probe->location.is_return = location->is_return;
		probe->location.inode = location->inode;
		if (hprobe_probe_location__set(&probe->location, location->name,
					       location->offsets[0]))
			return NULL;
	}
	if (probe) {
		probe->origin = probe->link_id ? HPROBE_FROM_LINK : HPROBE_FROM_PERF_EVENT;
		probe->own_count = hprobe_counts__make_unknown(location->user, location->is_return);
		set_owner(search, probe);
	}
	return probe;
}

static void read_counters(struct hprobe_counts *count, const struct hprobe_probe_fd *probe_fd)
{
	count->hits = probe_fd->hits;
	if (probe_fd->kind != HPROBE_FD_KPROBE)
		return;
	count->missed.by[HPROBE_RECURSION] = probe_fd->nested;
	count->missed.by[HPROBE_RETURN_SLOTS] = probe_fd->no_slot;
}

static int visit_probe_fd(const struct hprobe_probe_fd *probe_fd, const char *name,
			  const char *path, void *context)
{
	bool user = probe_fd->kind == HPROBE_FD_UPROBE;
	u64 probe_offset = user || *name ? probe_fd->offset : probe_fd->addr;
	struct hprobe_probe_location location = {
		.user = user,
		.is_return = probe_fd->is_return,
		.name = (char *)(*path ? path : (*name ? name : NULL)),
		.offsets = &probe_offset,
		.inode = probe_fd->inode,
	};
	struct search *search = context;
	struct hprobe_probe_info *probe;
	char key[32];

	search->pid = probe_fd->pid;
	if (probe_fd->kind == HPROBE_FD_LINK)
		set_link_owner(search, probe_fd->link_id);
	if (!user && probe_fd->kind != HPROBE_FD_KPROBE)
		return 0;

	scnprintf(key, sizeof(key), "event %" PRIu64, (u64)probe_fd->event_id);
	probe = update_event_probe(search, key, &location);
	if (!probe)
		return -ENOMEM;
	probe->event_id = probe_fd->event_id;
	probe->prog_id = probe_fd->prog_id;
	if (probe_fd->link_id) {
		probe->link_id = probe_fd->link_id;
		probe->origin = HPROBE_FROM_LINK;
	}
	read_counters(&probe->own_count, probe_fd);
	return 0;
}

static int read_event_fd(struct search *search, int fd)
{
	char name[PATH_MAX] = "", key[HPROBE_KEY_SIZE];
	__u32 len = sizeof(name), prog_id, type;
	struct hprobe_probe_info *probe;
	struct hprobe_probe_location location;
	__u64 offset, addr;
	u64 probe_offset;

	if (bpf_task_fd_query(search->pid, fd, 0, name, &len, &prog_id, &type, &offset, &addr) ||
	    type < BPF_FD_TYPE_KPROBE || type > BPF_FD_TYPE_URETPROBE)
		return 0;
	probe_offset = *name ? offset : addr;
	location = (struct hprobe_probe_location){
		.user = type == BPF_FD_TYPE_UPROBE || type == BPF_FD_TYPE_URETPROBE,
		.is_return = type == BPF_FD_TYPE_KRETPROBE || type == BPF_FD_TYPE_URETPROBE,
		.name = *name ? name : NULL,
		.offsets = &probe_offset,
	};
	hprobe_link__format_location_key(key, prog_id, &location);
	probe = hprobe_system_probes__find(search->system_probes, key);
	if (probe && probe->present)
		return 0;

	/* Without the pid, so that a descriptor that a child inherits is the same probe. */
	len = strlen(key);
	scnprintf(key + len, sizeof(key) - len, " fd %d", fd);
	probe = update_event_probe(search, key, &location);
	if (!probe)
		return -ENOMEM;
	probe->prog_id = prog_id;
	return 0;
}

static void read_link_fd(struct search *search, int fd)
{
	static const char label[] = "\nlink_id:";
	char name[32], text[256];
	const char *id;

	scnprintf(name, sizeof(name), "fdinfo/%d", fd);
	read_proc(text, sizeof(text), search->pid, name);
	id = strstr(text, label);
	if (id)
		set_link_owner(search, strtoul(id + strlen(label), NULL, 10));
}

static int search_process(struct search *search)
{
	char path[PATH_MAX], target[32];
	struct dirent *entry;
	int dir_fd, ret = 0;
	DIR *fds;

	scnprintf(path, sizeof(path), "%s/%d/fd", procfs__mountpoint(), search->pid);
	fds = opendir(path);
	if (!fds)
		return errno == EMFILE ? -EMFILE : 0;
	dir_fd = dirfd(fds);
	while (!ret && dir_fd >= 0 && (entry = readdir(fds))) {
		ssize_t len = readlinkat(dir_fd, entry->d_name, target, sizeof(target) - 1);

		target[len > 0 ? len : 0] = '\0';
		if (!strcmp(target, "anon_inode:[perf_event]"))
			ret = read_event_fd(search, atoi(entry->d_name));
		/* The name differs between a new link and one opened by its id or its pin. */
		else if (!strcmp(target, "anon_inode:bpf_link") ||
			 !strcmp(target, "anon_inode:bpf-link"))
			read_link_fd(search, atoi(entry->d_name));
	}
	closedir(fds);
	return ret;
}

static int search_proc(struct search *search)
{
	DIR *proc = opendir(procfs__mountpoint() ?: "/proc");
	u64 start = rdclock();
	struct dirent *entry;
	int ret = 0;

	if (!proc)
		return -errno;
	while (!ret && (entry = readdir(proc))) {
		search->pid = atoi(entry->d_name);
		if (search->pid)
			ret = search_process(search);
	}
	closedir(proc);
	search->system_probes->next_scan_ns = start + (rdclock() - start) * SCAN_TIME_DIVISOR;
	search->system_probes->has_new_links = false;
	return ret;
}

int hprobe_system_probes__read_descriptors(struct hprobe_system_probes *system_probes,
					   bool may_skip_scan)
{
	struct search search = { .system_probes = system_probes };
	struct hprobe_probe_info *probe;

	if (may_skip_scan && !system_probes->has_new_links &&
	    system_probes->read_ns < system_probes->next_scan_ns) {
		hprobe_system_probes__for_each(system_probes, probe) {
			if (probe->origin == HPROBE_FROM_PERF_EVENT)
				probe->present = !kill(probe->pid, 0);
		}
		return 0;
	}

	hprobe_system_probes__for_each(system_probes, probe) {
		probe->pid = 0;
		if (probe->event_id)
			probe->link_id = 0;
	}
	if (system_probes->fd_iterator)
		return hprobe_fd_iterator__for_each(system_probes->fd_iterator, visit_probe_fd,
						    &search);
	return search_proc(&search);
}
