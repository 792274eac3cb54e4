// SPDX-License-Identifier: GPL-2.0
/*
 * All programs on a function share one trampoline. The kernel replaces it when a
 * program comes or goes, and the calls in progress then skip every fexit without
 * being counted. So a function that has one already is left to its owner.
 *
 * Links are found by their ids, which rise. That takes CAP_SYS_ADMIN, and overlooks
 * a link that is created and closed between two readings. But each new trampoline
 * also gets a kernel symbol, which PERF_RECORD_KSYMBOL reports.
 */
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/string.h>
#include <perf/event.h>
#include "util/debug.h"
#include "kprobe.h"

/* A link has its id before it is attached, and cannot be opened until then. */
constexpr int READY_TRIES = 20;
constexpr int READY_MS = 5;

/* For each CPU. This holds about 500 records, which loading any BPF program also produces. */
constexpr size_t KSYMBOL_BUFFER_PAGES = 8;
/* A trampoline's key follows this prefix. For a kernel function, it ends in a flag and a BTF id. */
constexpr char TRAMPOLINE_PREFIX[] = "bpf_trampoline_";
constexpr u32 KEY_KERNEL_FUNCTION = 1U << 31;

static void add_link_target(struct hprobe_foreign_trampolines *trampolines, u32 id)
{
	int link = bpf_link_get_fd_by_id(id);
	struct bpf_link_info info = {};

	for (int i = 0; link == -EAGAIN && i < READY_TRIES; i++) {
		poll(NULL, 0, READY_MS);
		link = bpf_link_get_fd_by_id(id);
	}
	if (link < 0)
		return;
	if (!bpf_link_get_info_by_fd(link, &info, &(u32){ sizeof(info) }) &&
	    info.type == BPF_LINK_TYPE_TRACING)
		hprobe_array__add(trampolines, info.tracing.target_btf_id);
	close(link);
}

void hprobe_foreign_trampolines__update(struct hprobe_foreign_trampolines *trampolines, int own)
{
	struct bpf_link_info info = {};
	u32 id, last = own >= 0 && !bpf_link_get_info_by_fd(own, &info, &(u32){ sizeof(info) }) ?
			       info.id :
			       UINT_MAX;

	while (!bpf_link_get_next_id(trampolines->last_link, &id) && id <= last) {
		trampolines->last_link = id;
		if (id != last)
			add_link_target(trampolines, id);
	}
}

bool hprobe_foreign_trampolines__has_function(const struct hprobe_foreign_trampolines *trampolines,
					      u32 function)
{
	hprobe_array__for_each(trampolines, entry) {
		if (*entry == function)
			return true;
	}
	return false;
}

static enum bpf_perf_event_ret handle_ksymbol(void *trampolines, int cpu __maybe_unused,
					      struct perf_event_header *header)
{
	const struct perf_record_ksymbol *ksymbol = (const void *)header;
	u32 key;

	if (header->type != PERF_RECORD_KSYMBOL ||
	    ksymbol->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER ||
	    !strstarts(ksymbol->name, TRAMPOLINE_PREFIX))
		return LIBBPF_PERF_EVENT_CONT;
	key = strtoull(ksymbol->name + strlen(TRAMPOLINE_PREFIX), NULL, 10);
	if (key & KEY_KERNEL_FUNCTION)
		hprobe_array__add((struct hprobe_foreign_trampolines *)trampolines,
				  key & ~KEY_KERNEL_FUNCTION);
	return LIBBPF_PERF_EVENT_CONT;
}

void hprobe_foreign_trampolines__watch(struct hprobe_foreign_trampolines *trampolines)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.ksymbol = true,
	};
	int map_fd = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "ksymbols", sizeof(u32),
				    sizeof(u32), libbpf_num_possible_cpus(), NULL);

	trampolines->nr = 0;
	if (map_fd < 0)
		return;
	trampolines->ksymbol_map_fd = map_fd;
	trampolines->ksymbol_buffer = perf_buffer__new_raw(map_fd, KSYMBOL_BUFFER_PAGES, &attr,
							   handle_ksymbol, trampolines, NULL);
	if (trampolines->ksymbol_buffer)
		return;
	pr_debug("Cannot record new trampolines: %d\n", -errno);
	close(map_fd);
}

void hprobe_foreign_trampolines__poll(struct hprobe_foreign_trampolines *trampolines)
{
	if (trampolines->ksymbol_buffer)
		perf_buffer__consume(trampolines->ksymbol_buffer);
	/* The buffer may have overflowed. */
	hprobe_foreign_trampolines__update(trampolines, -1);
}

void hprobe_foreign_trampolines__exit(struct hprobe_foreign_trampolines *trampolines)
{
	if (trampolines->ksymbol_buffer) {
		perf_buffer__free(trampolines->ksymbol_buffer);
		close(trampolines->ksymbol_map_fd);
	}
	free(trampolines->entries);
}
