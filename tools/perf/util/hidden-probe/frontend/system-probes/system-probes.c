// SPDX-License-Identifier: GPL-2.0
/* Maintains the list of system probes, with an index by key, and refreshes it. */
#include <string.h>
#include <unistd.h>
#include <linux/zalloc.h>
#include "util/time-utils.h"
#include "util/hidden-probe/backend/bpf/fd-iterator.h"
#include "util/hidden-probe/core/text.h"
#include "util/hidden-probe/symbol/name.h"
#include "system-probes.h"
#include "util/hidden-probe/backend/tracefs.h"

struct hprobe_system_probes *hprobe_system_probes__new(void)
{
	struct hprobe_system_probes *system_probes = zalloc(sizeof(*system_probes));

	if (!system_probes)
		return NULL;
	hashmap__init(&system_probes->by_key, hprobe_name__hash_key, hprobe_name__is_same_key,
		      NULL);
	INIT_LIST_HEAD(&system_probes->probes);
	system_probes->tracefs = hprobe_tracefs__open();
	if (hprobe_fd_iterator__new(&system_probes->fd_iterator))
		system_probes->fd_iterator = NULL;
	return system_probes;
}

static void delete_probe(struct hprobe_system_probes *system_probes,
			 struct hprobe_probe_info *probe)
{
	hashmap__delete(&system_probes->by_key, (char *)probe->key, NULL, NULL);
	list_del(&probe->node);
	for (size_t i = 0; probe->events && i < probe->location.nr; i++)
		free(probe->events[i]);
	free(probe->events);
	free(probe->location.name);
	free(probe->location.offsets);
	free(probe->tracepoint);
	free(probe->rows);
	free(probe);
}

void hprobe_system_probes__delete(struct hprobe_system_probes *system_probes)
{
	struct hprobe_probe_info *probe, *next;

	if (!system_probes)
		return;
	list_for_each_entry_safe(probe, next, &system_probes->probes, node)
		delete_probe(system_probes, probe);
	hashmap__clear(&system_probes->by_key);
	hprobe_fd_iterator__delete(system_probes->fd_iterator);
	if (system_probes->tracefs >= 0)
		close(system_probes->tracefs);
	free(system_probes);
}

struct hprobe_probe_info *hprobe_system_probes__find(struct hprobe_system_probes *system_probes,
						     const char *key)
{
	struct hprobe_probe_info *probe;

	return hashmap__find(&system_probes->by_key, key, &probe) ? probe : NULL;
}

struct hprobe_probe_info *hprobe_system_probes__add_probe(
	struct hprobe_system_probes *system_probes, const char *key)
{
	struct hprobe_probe_info *probe = hprobe_system_probes__find(system_probes, key);

	if (!probe) {
		probe = zalloc(sizeof(*probe) + strlen(key) + 1);
		if (!probe)
			return NULL;
		memcpy(probe->key, key, strlen(key) + 1);
		if (hashmap__add(&system_probes->by_key, (char *)probe->key, probe)) {
			free(probe);
			return NULL;
		}
		list_add_tail(&probe->node, &system_probes->probes);
	}
	probe->present = true;
	return probe;
}

int hprobe_probe_location__set(struct hprobe_probe_location *location, const char *name, u64 offset)
{
	location->name = name ? strdup(name) : NULL;
	location->offsets = malloc(sizeof(*location->offsets));
	if (!location->offsets || (name && !location->name))
		return -ENOMEM;
	location->offsets[0] = offset;
	location->nr = 1;
	return 0;
}

static int add_tracefs_probe(const struct hprobe_tracefs_probe *found, void *system_probes)
{
	struct hprobe_probe_info *probe =
		hprobe_system_probes__add_probe(system_probes, found->line);

	if (!probe)
		return -ENOMEM;
	/* It was deleted and created again since the previous read. */
	if (probe->own_count.hits != HPROBE_UNKNOWN && found->count.hits < probe->own_count.hits) {
		probe->at_start = (struct hprobe_counts){};
		probe->printed = probe->at_start;
		zfree(&probe->rows);
	}
	probe->own_count = found->count;
	if (probe->tracepoint)
		return 0;

	probe->origin = HPROBE_FROM_TRACEFS;
	probe->tracepoint = strdup(found->tracepoint);
	if (!probe->tracepoint)
		return -ENOMEM;
	hprobe_text__scrub(probe->tracepoint, false);
	probe->location.user = found->user;
	probe->location.is_return = found->is_return;
	return hprobe_probe_location__set(&probe->location, found->name, found->offset);
}

static int read_tracefs(struct hprobe_system_probes *system_probes)
{
	int fd = system_probes->tracefs;

	if (fd < 0)
		return 0;
	return hprobe_tracefs__for_each(fd, false, add_tracefs_probe, system_probes) ?:
		       hprobe_tracefs__for_each(fd, true, add_tracefs_probe, system_probes);
}

int hprobe_system_probes__read(struct hprobe_system_probes *system_probes, bool may_skip_scan)
{
	struct hprobe_probe_info *probe, *next;
	int ret;

	hprobe_system_probes__for_each(system_probes, probe)
		probe->present = false;
	system_probes->read_ns = rdclock();

	ret = read_tracefs(system_probes);
	ret = ret ?: hprobe_system_probes__read_links(system_probes);
	ret = ret ?: hprobe_system_probes__read_descriptors(system_probes, may_skip_scan);
	if (ret)
		return ret;

	list_for_each_entry_safe(probe, next, &system_probes->probes, node) {
		if (!probe->present)
			delete_probe(system_probes, probe);
	}
	return hprobe_system_probes__read_programs(system_probes) ?:
		       hprobe_system_probes__format_names(system_probes);
}

void hprobe_system_probes__start(struct hprobe_system_probes *system_probes)
{
	struct hprobe_probe_info *probe;

	hprobe_system_probes__for_each(system_probes, probe) {
		probe->at_start = probe->count;
		probe->printed = probe->count;
	}
	system_probes->started_ns = system_probes->read_ns;
	system_probes->printed_ns = system_probes->read_ns;
}

const char *hprobe_system_probes__get_caveat(const struct hprobe_system_probes *system_probes)
{
	if (system_probes->fd_iterator)
		return NULL;
	return "No BPF iterators here: hidden probes show only with a BPF program attached.";
}

const char *hprobe_origin__get_name(enum hprobe_origin origin)
{
	static const char *const names[] = {
		[HPROBE_FROM_TRACEFS] = "tracefs",
		[HPROBE_FROM_PERF_EVENT] = "hidden",
		[HPROBE_FROM_LINK] = "bpf",
	};

	return names[origin];
}
