// SPDX-License-Identifier: GPL-2.0
/*
 * A temporary event in tracefs, with one definition for each probe. It is the one
 * mechanism that the kernel can scope to a process tree: a perf event of it is
 * opened for each task, and is inherited. The BPF program belongs to the event
 * as a whole, and runs in each address space that has such a perf event.
 *
 * The event is named after an owner ID. The owner locks the byte of uprobe_events
 * at that offset, so any process can tell whether it lives, in any pid namespace.
 */
#include <dirent.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include "perf-sys.h"
#include "util/hidden-probe/backend/bpf/perf-event.h"
#include "util/hidden-probe/backend/tracefs.h"
#include "link.h"

#define GROUP "perf_scoped"
#define NAME_FORMAT "run_%u_%u"

constexpr int MAX_OWNER_TRIES = 1 << 16;
constexpr int MAX_DELETE_TRIES = 500;
constexpr int DELETE_RETRY_US = 10000;
constexpr size_t MIN_COLLECTED_PINS = 64;

/* The supervisor has one of each, from the first call of is_available() on. */
static int tracefs = -1, definitions = -1;
static u32 owner_id, last_serial;

static int lock_owner_byte(int command, u32 id, short *type)
{
	struct flock lock = { .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = id, .l_len = 1 };
	int ret = fcntl(definitions, command, &lock);

	*type = lock.l_type;
	return ret;
}

/* The attr and the privileges are checked before the look-up of the PMU, which fails. */
static int try_attr(struct perf_event_attr attr)
{
	attr.size = sizeof(attr);
	attr.type = INT32_MAX;
	return sys_perf_event_open(&attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC) < 0 ? -errno : 0;
}

static bool is_available(void)
{
	short type;

	if (try_attr((struct perf_event_attr){}) == -EACCES)
		return false;
	if (tracefs < 0)
		tracefs = hprobe_tracefs__open();
	if (tracefs >= 0 && definitions < 0)
		definitions = openat(tracefs, "uprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC);
	for (int i = 0; definitions >= 0 && !owner_id && i < MAX_OWNER_TRIES; i++) {
		if (!lock_owner_byte(F_OFD_SETLK, getpid() + i, &type))
			owner_id = getpid() + i;
	}
	return owner_id;
}

/* The kernel parses each write on its own. */
static int write_command(const char *command, int length)
{
	return write(definitions, command, length) < 0 ? -errno : 0;
}

static int delete_event(u32 owner, u32 serial)
{
	char command[64];

	return write_command(command, scnprintf(command, sizeof(command),
						"-:" GROUP "/" NAME_FORMAT "\n", owner, serial));
}

void hprobe_uprobe_tracefs__delete_orphans(void)
{
	int fd = is_available() ? openat(tracefs, "events/" GROUP, O_DIRECTORY | O_CLOEXEC) : -1;
	DIR *group = fd < 0 ? NULL : fdopendir(fd);
	struct dirent *entry;

	while (group && (entry = readdir(group))) {
		u32 owner, serial;
		short type;

		/* An orphan may have our own ID, and then a serial that we have not reached. */
		if (sscanf(entry->d_name, NAME_FORMAT, &owner, &serial) == 2 &&
		    (owner != owner_id || serial > last_serial) &&
		    !lock_owner_byte(F_OFD_GETLK, owner, &type) && type == F_UNLCK)
			delete_event(owner, serial);
	}
	if (group)
		closedir(group);
}

struct bpf_program *hprobe_uprobe_tracefs__get_program(const struct hprobe_bpf *bpf,
						       const struct hidden_probe_bpf *skel)
{
	return bpf->uprobes->is_plain ? skel->progs.hprobe_plain_tracefs :
					skel->progs.hprobe_tracefs;
}

static u64 get_cookie(const struct hprobe_uprobe_link *link)
{
	return link->serial | link->cookie_flags;
}

/* @process is our directory in /proc, by which other tools too can find the file. */
static int define_uprobe(const struct hprobe_uprobe_link *link, struct hprobe_uprobe *uprobe,
			 const char *process)
{
	struct hprobe_offset_key key = { get_cookie(link), uprobe->offset };
	char command[192];

	uprobe->error =
		write_command(command, scnprintf(command, sizeof(command),
						 "p:" GROUP "/" NAME_FORMAT
						 " /proc/%s/fd/%d:%#" PRIx64 "(%#" PRIx64 ")\n",
						 owner_id, link->serial, process,
						 hprobe_binary__get_fd(link->file->binary),
						 uprobe->offset, uprobe->semaphore));
	return bpf_map_update_elem(bpf_map__fd(link->scope_programs->maps.site_by_offset), &key,
				   &uprobe->site, BPF_ANY);
}

static int read_event_id(struct hprobe_uprobe_link *link)
{
	char path[64], text[24];
	int ret;

	scnprintf(path, sizeof(path), "events/" GROUP "/" NAME_FORMAT "/id", owner_id,
		  link->serial);
	ret = hprobe_read_text_at(tracefs, path, text, sizeof(text));
	link->event_id = strtoull(text, NULL, 10);
	return min(ret, 0);
}

static int define_event(struct hprobe_uprobe_link *link)
{
	char process[16] = "";
	bool is_defined = false;
	int ret = 0;

	if (readlink("/proc/self", process, sizeof(process) - 1) < 0)
		return -errno;
	link->serial = ++last_serial;
	/* An orphan may have this name. */
	delete_event(owner_id, link->serial);
	hprobe_array__for_each(&link->uprobes, uprobe) {
		ret = ret ?: define_uprobe(link, *uprobe, process);
		is_defined |= !(*uprobe)->error;
	}
	return ret || !is_defined ? ret : read_event_id(link);
}

static int attach_program(struct hprobe_uprobe_link *link, struct perf_event_attr *attr, pid_t tid,
			  const struct bpf_program *program)
{
	int fds[2], ret = hprobe_pmu__open(attr, tid, program, get_cookie(link), fds);

	ret = ret ?: hprobe_link_fds__add(&link->fds, fds[1]);
	return ret ?: hprobe_link_fds__add(&link->fds, fds[0]);
}

/* The first event of a link also carries the program, and stays open as long as the link. */
static int open_event(struct hprobe_uprobe_link *link, struct perf_event_attr *attr, pid_t tid)
{
	const struct bpf_program *prefault = link->scope_programs->progs.hprobe_prefault_tracefs;
	/* Each program takes two descriptors. */
	size_t nr_prefault_fds = bpf_program__autoload(prefault) ? 2 : 0;
	int fd, ret = 0;

	attr->size = sizeof(*attr);
	attr->type = PERF_TYPE_TRACEPOINT;
	attr->config = link->event_id;
	/* The program runs whatever the state of the event. */
	attr->disabled = true;
	if (link->fds.nr > nr_prefault_fds) {
		fd = sys_perf_event_open(attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
		if (fd < 0)
			return -errno;
		return hprobe_uprobe_link__add_task_fd(link, tid, fd, !attr->inherit);
	}
	/* The programs of one event run in the order in which they were attached. */
	if (link->fds.nr < nr_prefault_fds)
		ret = attach_program(link, attr, tid, prefault);
	return ret   ?:
		       attach_program(link, attr, tid,
				      hprobe_uprobe_tracefs__get_program(link->base.bpf,
									 link->scope_programs));
}

static int report_error(const struct hprobe_uprobe_link *link, int code, struct hprobe_error *err)
{
	if (code && code != -ESRCH)
		hprobe_error__set_errno(err, code == -KERNEL_ENOTSUPP ? -EOPNOTSUPP : code,
					"probe %s through tracefs",
					hprobe_binary__get_path(link->file->binary));
	return code;
}

static int attach_sites(struct hprobe_link *base, struct hprobe_error *err)
{
	struct hprobe_uprobe_link *link = to_uprobe_link(base);
	int ret = define_event(link);

	if (!ret && link->event_id && !link->task_scoped)
		ret = open_event(link, &(struct perf_event_attr){}, -1);
	return report_error(link, ret, err);
}

/* With these, Linux 6.12 and newer never swap a context that has the event. Others reject them. */
static void prevent_context_swaps(struct perf_event_attr *attr)
{
	attr->inherit = true;
	attr->sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
}

bool hprobe_uprobe_tracefs__needs_pins(void)
{
	struct perf_event_attr attr = {};

	prevent_context_swaps(&attr);
	return try_attr(attr) == -EINVAL;
}

static void close_pins_of_exited_tasks(struct hprobe_uprobe_link *link)
{
	size_t nr_kept = 0;

	if (link->task_fds.nr < 2 * link->nr_live_task_fds + MIN_COLLECTED_PINS)
		return;
	hprobe_array__for_each(&link->task_fds, task) {
		if (task->is_pin && kill(task->id, 0) && errno == ESRCH)
			close(task->fd);
		else
			link->task_fds.entries[nr_kept++] = *task;
	}
	link->task_fds.nr = nr_kept;
	link->nr_live_task_fds = nr_kept;
}

static int attach_task(struct hprobe_link *base, const struct hprobe_task_info *task,
		       struct hprobe_error *err)
{
	const struct hprobe_coverage *coverage = &base->bpf->skel->bss->coverage;
	struct hprobe_uprobe_link *link = to_uprobe_link(base);
	/* Before the command's exec, this spares the copy of perf that it still is. */
	struct perf_event_attr attr = { .enable_on_exec = task->pending }, pin = attr;
	bool is_new = task->opened_epoch < link->epoch;
	int ret = 0;

	if (!link->event_id)
		return 0;
	attr.inherit = coverage->inherit;
	if (coverage->inherit && !coverage->needs_pins)
		prevent_context_swaps(&attr);
	/* The exit of a child would detach the program of an event that it has inherited. */
	if (is_new && attr.inherit && !link->fds.nr)
		ret = open_event(link, &pin, task->tid);
	if (is_new && !ret)
		ret = open_event(link, &attr, task->tid);
	if (!ret && coverage->needs_pins && (is_new || !task->pinned))
		ret = open_event(link, &pin, task->tid);
	close_pins_of_exited_tasks(link);
	return report_error(link, ret, err);
}

/* A task that is exiting may hold its inherited event a moment longer. */
static void destroy_link(struct hprobe_link *base)
{
	struct hprobe_uprobe_link *link = to_uprobe_link(base);

	if (!link->serial)
		return;
	for (int i = 0; delete_event(owner_id, link->serial) == -EBUSY && i < MAX_DELETE_TRIES; i++)
		hprobe_sleep_us(DELETE_RETRY_US);
	for (size_t i = 0; i < link->range_size; i++) {
		struct hprobe_offset_key key = { get_cookie(link), link->range[i].offset };

		bpf_map_delete_elem(bpf_map__fd(link->scope_programs->maps.site_by_offset), &key);
	}
}

const struct hprobe_link_ops hprobe_uprobe_tracefs_ops = {
	.name = "tracefs",
	.is_available = is_available,
	.attach_sites = attach_sites,
	.attach_task = attach_task,
	.destroy = destroy_link,
};
