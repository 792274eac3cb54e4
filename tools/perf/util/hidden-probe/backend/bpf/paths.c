// SPDX-License-Identifier: GPL-2.0
/* Reads the groups of bpf_skel/hidden_probe/call-tree.h, and computes their total times. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/hidden-probe/core/group.h"
#include "bpf.h"

/*
 * Point @key at the indexes of the events on the path @id, which it writes before @end.
 * Returns false if a node on it was inserted during the last reading of the hash.
 */
static bool read_path(const struct hprobe_plan *plan, const struct hprobe_node *nodes, u32 id,
		      u32 *end, struct hprobe_key *key)
{
	u32 *start = end;

	for (; id >= plan->nr_events; id = nodes[id].parent) {
		if (!nodes[id].length)
			return false;
		memcpy(--start, nodes[id].data, sizeof(*start));
	}
	key->data = (const char *)start;
	key->length = (end - start) * sizeof(*end);
	return true;
}

int hprobe_plan__visit_paths(const struct hprobe_plan *plan, u32 nr_ids,
			     const struct hprobe_node *nodes, const u64 *hits,
			     const struct hprobe_totals *totals, hprobe_group_fn visit,
			     void *context)
{
	struct hprobe_group *group =
		calloc(1, sizeof(*group) + HPROBE_NR_PATH_MEASURES * sizeof(*group->measures));
	u64 *callee_ns = calloc(nr_ids, sizeof(*callee_ns));
	u32 indexes[HPROBE_MAX_PATH_LENGTH], *end = indexes + ARRAY_SIZE(indexes);
	int ret = group && callee_ns ? 0 : -ENOMEM;
	struct hprobe_key key = {};

	/* A path has a higher ID than its parent, so its total is complete when it is visited. */
	for (u32 id = nr_ids; !ret && id--;) {
		const struct hprobe_totals *sums = &totals[id * HPROBE_NR_PATH_MEASURES];
		struct hprobe_distribution *total = &group->measures[HPROBE_PATH_TOTAL];
		struct hprobe_distribution *self = &group->measures[HPROBE_PATH_SELF];

		if (!read_path(plan, nodes, id, end, &key))
			continue;
		group->nr_keys = key.length > 0;
		group->keys = key.length ? &key : NULL;
		group->event = &plan->events[key.length ? end[-1] : id];
		total->count = READ_ONCE(sums[HPROBE_PATH_TOTAL].count);
		self->count = group->hits = READ_ONCE(hits[id]);
		self->total = READ_ONCE(sums[HPROBE_PATH_SELF].total);
		total->total = self->total + READ_ONCE(sums[HPROBE_PATH_TOTAL].total);
		if (key.length) {
			total->total += callee_ns[id];
			callee_ns[nodes[id].parent] += total->total;
		}
		if (group->event->operands)
			ret = visit(group, context);
	}
	free(callee_ns);
	free(group);
	return ret;
}
