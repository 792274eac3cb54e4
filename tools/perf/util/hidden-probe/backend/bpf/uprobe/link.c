// SPDX-License-Identifier: GPL-2.0
/* Creates and closes the links of user probes, whatever their mechanism. */
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>
#include <internal/lib.h>
#include "util/hidden-probe/arch/arch.h"
#include "link.h"

constexpr size_t THREAD_STACK_SIZE = 64 << 10;

void hprobe_yield_to_forks(bool on)
{
	sched_setscheduler(0, on ? SCHED_BATCH : SCHED_OTHER, &(struct sched_param){});
}

struct hprobe_uprobe_link *hprobe_uprobe_link__new(struct hprobe_bpf *bpf,
						   struct hprobe_uprobe_file *file,
						   struct hprobe_uprobe *range, size_t range_size)
{
	struct hprobe_uprobe_link *link = malloc(sizeof(*link));

	if (!link)
		return NULL;
	*link = (struct hprobe_uprobe_link){
		.base = { .ops = file->ops, .bpf = bpf },
		.file = file,
		.range = range,
		.range_size = range_size,
		.task_scoped = file->scope == HPROBE_SCOPE_TASKS,
	};
	for (size_t i = 0; i < range_size; i++) {
		if (range[i].disarmed || range[i].error)
			continue;
		if (hprobe_array__add(&link->uprobes, &range[i])) {
			hprobe_uprobe_link__delete(link);
			return NULL;
		}
	}
	return link;
}

bool hprobe_uprobe_link__needs_prefault(const struct hprobe_uprobe_link *link,
					const struct hprobe_uprobe *uprobe)
{
	const struct hprobe_bpf *bpf = link->base.bpf;

	hprobe_uprobe__for_each_site(uprobe, bpf, index) {
		if (bpf->sites[index].info.flags & HPROBE_PREFAULT)
			return !uprobe->error;
	}
	return false;
}

int hprobe_uprobe_link__add_task_fd(struct hprobe_uprobe_link *link, pid_t id, int fd, bool is_pin)
{
	if (!hprobe_array__add(&link->task_fds, (struct hprobe_task_fd){ id, fd, is_pin }))
		return 0;
	close(fd);
	return -ENOMEM;
}

bool hprobe_uprobe_link__has_task(const struct hprobe_uprobe_link *link, pid_t id)
{
	hprobe_array__for_each(&link->task_fds, task) {
		if (task->id == id)
			return true;
	}
	return false;
}

static bool has_no_breakpoint(const u8 *code)
{
	return __atomic_load_n(code, __ATOMIC_RELAXED) != HPROBE_BREAKPOINT;
}

static void unmap_canary(struct hprobe_uprobe_link *link)
{
	if (link->canary)
		munmap((void *)round_down((uintptr_t)link->canary, page_size), page_size);
	link->canary = NULL;
}

/* A multi link's prefault programs are in a second link, which is closed last. */
static const struct hprobe_uprobe *get_last_removed(const struct hprobe_uprobe_link *link)
{
	for (size_t i = link->uprobes.nr; link->base.ops == &hprobe_uprobe_multi_ops && i--;) {
		if (hprobe_uprobe_link__needs_prefault(link, link->uprobes.entries[i]))
			return link->uprobes.entries[i];
	}
	return link->uprobes.entries[link->uprobes.nr - 1];
}

/*
 * close() first removes the probes, in the order of their creation, and then waits
 * for grace periods. A private mapping of the last one shows when the first step ends.
 */
static void map_canary(struct hprobe_uprobe_link *link)
{
	u64 offset = get_last_removed(link)->offset;
	u8 *page = mmap(NULL, page_size, PROT_READ, MAP_PRIVATE,
			hprobe_binary__get_fd(link->file->binary), round_down(offset, page_size));

	if (page == MAP_FAILED)
		return;
	link->canary = page + offset % page_size;
	if (has_no_breakpoint(link->canary))
		unmap_canary(link);
}

static void *close_link(void *argument)
{
	struct hprobe_uprobe_link *link = argument;

	hprobe_yield_to_forks(true);
	hprobe_array__for_each(&link->task_fds, task)
		close(task->fd);
	hprobe_array__for_each(&link->fds, fd)
		close(*fd);
	if (link->base.ops->destroy)
		link->base.ops->destroy(&link->base);
	link->closed = true;
	return NULL;
}

void hprobe_uprobe_link__start_close(struct hprobe_uprobe_link *link)
{
	pthread_attr_t attr;
	pthread_t thread;

	if (!link->task_scoped && link->uprobes.nr)
		map_canary(link);
	pthread_attr_init(&attr);
	pthread_attr_setdetachstate(&attr, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attr, THREAD_STACK_SIZE);
	if (pthread_create(&thread, &attr, close_link, link)) {
		close_link(link);
		hprobe_yield_to_forks(false);
	}
	pthread_attr_destroy(&attr);
}

bool hprobe_uprobe_link__is_disarmed(struct hprobe_uprobe_link *link)
{
	if (link->closed || (link->canary && has_no_breakpoint(link->canary))) {
		unmap_canary(link);
		link->uprobes.nr = 0;
	}
	return !link->uprobes.nr;
}

void hprobe_uprobe_link__delete(struct hprobe_uprobe_link *link)
{
	unmap_canary(link);
	free(link->uprobes.entries);
	free(link->task_fds.entries);
	free(link->fds.entries);
	free(link);
}
