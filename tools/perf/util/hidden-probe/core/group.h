/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A group is the hits of one event that have the same keys. A table of groups merges
 * those that a back end reports if their keys are printed alike.
 */
#ifndef __PERF_HIDDEN_PROBE_CORE_GROUP_H
#define __PERF_HIDDEN_PROBE_CORE_GROUP_H

#include "aggregation.h"
#include "plan.h"

struct hashmap;

enum hprobe_value_kind : u8 {
	HPROBE_VALUE_NUMBER, /* in decimal, as JSON writes it */
	HPROBE_VALUE_TEXT,   /* formatted by perf, such as an address or a mark */
	HPROBE_VALUE_STRING, /* any bytes, from the target */
	HPROBE_VALUE_LIST,   /* names, each followed by a NUL */
};

/* The value of one key. */
struct hprobe_key {
	const char *data; /* followed by a NUL */
	u32 length;
	enum hprobe_value_kind kind;
	u8 unread; /* enum hprobe_unread */
};

struct hprobe_group {
	const struct hprobe_event *event;
	struct hprobe_key *keys; /* NULL for the hits that are in no other group of @event */
	u32 nr_keys;
	u64 hits;
	__int128_t sort_value;
	struct hprobe_distribution measures[];
};

/* It starts out zeroed but for @aggregation. */
struct hprobe_groups {
	HPROBE_ARRAY_OF(struct hprobe_group *);
	const struct hprobe_aggregation *aggregation;
	struct hashmap *index;
};

static inline const struct hprobe_aggregation *hprobe_group__get_aggregation(
	const struct hprobe_group *group)
{
	return group->event->plan->options.aggregation;
}

static inline bool hprobe_event__has_key(const struct hprobe_event *event,
					 enum hprobe_operand_kind kind)
{
	for (int i = 0; event->operands && i < HPROBE_MAX_KEYS; i++) {
		if (event->operands->keys[i].kind == kind)
			return true;
	}
	return false;
}

/* Add the hits and the measures of @other to @group. */
[[nodiscard]] int hprobe_group__add(struct hprobe_group *group, const struct hprobe_group *other);

void hprobe_groups__exit(struct hprobe_groups *groups);
/* Returns the group with the event and the keys of @pattern, or NULL. */
struct hprobe_group *hprobe_groups__find(const struct hprobe_groups *groups,
					 const struct hprobe_group *pattern);
/* Add the hits and the measures of @group to that group of @groups, which may be new. */
[[nodiscard]] int hprobe_groups__add(struct hprobe_groups *groups,
				     const struct hprobe_group *group);
/* Add each group of @source to @groups. Unless @with_keys, each event gets one group. */
[[nodiscard]] int hprobe_groups__merge(struct hprobe_groups *groups,
				       const struct hprobe_groups *source, bool with_keys);
/* Remove what the earlier snapshot @before has counted. */
void hprobe_groups__sub(struct hprobe_groups *groups, const struct hprobe_groups *before);
/*
 * Drop the groups without hits, sort the rest by event and by hprobe_aggregation.order,
 * and merge those past hprobe_aggregation.top into their event's group without keys.
 */
[[nodiscard]] int hprobe_groups__rank(struct hprobe_groups *groups);

#endif /* __PERF_HIDDEN_PROBE_CORE_GROUP_H */
