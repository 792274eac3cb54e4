// SPDX-License-Identifier: GPL-2.0
/*
 * Reads ring buffers that hold the samples of probes. A ring buffer is read-only,
 * so its records are rewritten into the buffer that libperf keeps beside it.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <internal/lib.h>
#include <perf/mmap.h>
#include "util/event.h"
#include "util/evlist.h"
#include "util/mmap.h"
#include "util/hidden-probe/frontend/evlist.h"
#include "rewrite.h"

/* The size field of a record has 16 bits. */
constexpr int MAX_RECORD_SIZE = 1 << 16;

/* Returns a buffer of @size bytes. The scratch space for a wrapped record precedes it. */
static void *reserve_buffer(struct perf_mmap *map, size_t size)
{
	size += MAX_RECORD_SIZE;
	if (size > map->event_copy_sz) {
		void *larger = realloc(map->event_copy, size);

		if (!larger)
			return NULL;
		map->event_copy = larger;
		map->event_copy_sz = size;
	}
	return map->event_copy + MAX_RECORD_SIZE;
}

/* Unlike perf_mmap__read_event(), this does not read the cache line that the kernel writes. */
static union perf_event *read_record(struct perf_mmap *map)
{
	void *data = map->base + page_size;
	union perf_event *event = data + (map->start & map->mask);
	size_t size = event->header.size, before_end = map->mask + 1 - (map->start & map->mask);

	if (size < sizeof(event->header) || size > map->end - map->start)
		return NULL;
	map->start += size;
	if (size <= before_end)
		return event;
	memcpy(mempcpy(map->event_copy, event, before_end), data, size - before_end);
	return map->event_copy;
}

/* Rewrite the pending records of @map to @events. Returns their size, or an error. */
static ssize_t rewrite_records(struct evlist *evlist, struct perf_mmap *map, void *events)
{
	struct hprobe_rewriter rewriter = { .evlist = evlist, .cpu = map->cpu.cpu };
	void *to = events;

	while (map->start != map->end) {
		union perf_event *event = read_record(map);
		ssize_t size = event ? hprobe_rewriter__copy(&rewriter, event, to) : -EINVAL;

		if (size < 0)
			return size;
		to += size;
	}
	return to - events;
}

int evlist__push_mmap(struct evlist *evlist, struct mmap *map, void *to, hprobe_push_t push)
{
	struct perf_mmap *ring = &map->core;
	ssize_t size;
	void *events;
	u64 head;
	int ret;

	if (!evlist__get_probe_session(evlist))
		return perf_mmap__push(map, to, push);
	ret = perf_mmap__read_init(ring);
	if (ret)
		return ret == -EAGAIN ? 1 : -1;

	head = ring->overwrite ? ring->start : ring->end;
	/* This is one page more than the size of the records before they are rewritten. */
	events = reserve_buffer(ring, perf_mmap__mmap_len(ring));
	size = events ? rewrite_records(evlist, ring, events) : -ENOMEM;
	if (size < 0 || push(map, to, events, size) < 0)
		return -1;
	ring->prev = head;
	perf_mmap__consume(ring);
	return 0;
}

union perf_event *evlist__read_mmap(struct evlist *evlist, struct mmap *map)
{
	struct hprobe_rewriter rewriter = { .evlist = evlist, .cpu = map->core.cpu.cpu };
	union perf_event *event, *to;

	if (!evlist__get_probe_session(evlist))
		return perf_mmap__read_event(&map->core);
	to = reserve_buffer(&map->core, MAX_RECORD_SIZE);
	event = to ? perf_mmap__read_event(&map->core) : NULL;
	return event && hprobe_rewriter__copy(&rewriter, event, to) > 0 ? to : NULL;
}
