// SPDX-License-Identifier: GPL-2.0
/* Merges, subtracts and sorts groups. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include "util/hashmap.h"
#include "group.h"

static size_t hash_group(long pointer, void *)
{
	const struct hprobe_group *group = (const void *)pointer;
	size_t hash = group->event->index;

	for (u32 i = 0; i < group->nr_keys; i++) {
		for (u32 j = 0; j <= group->keys[i].length; j++)
			hash = (hash ^ (u8)group->keys[i].data[j]) * 0x100000001b3;
	}
	return hash;
}

static int compare_key(const struct hprobe_key *a, const struct hprobe_key *b)
{
	if (a->unread != b->unread || a->kind != b->kind)
		return a->unread - b->unread ?: a->kind - b->kind;
	if (a->kind == HPROBE_VALUE_NUMBER) {
		long double x = strtold(a->data, NULL), y = strtold(b->data, NULL);

		if (x < y || x > y)
			return x < y ? -1 : 1;
	}
	return memcmp(a->data, b->data, min(a->length, b->length)) ?:
		       hprobe_compare_u64(a->length, b->length);
}

static bool is_same_group(long left, long right, void *)
{
	const struct hprobe_group *a = (const void *)left, *b = (const void *)right;
	bool same = a->event == b->event && a->nr_keys == b->nr_keys;

	for (u32 i = 0; same && i < a->nr_keys; i++) {
		const struct hprobe_key *x = &a->keys[i], *y = &b->keys[i];

		same = x->kind == y->kind && x->unread == y->unread && x->length == y->length &&
		       !memcmp(x->data, y->data, x->length);
	}
	return same;
}

static void delete_group(const struct hprobe_groups *groups, struct hprobe_group *group)
{
	for (u32 i = 0; i < groups->aggregation->nr_measures; i++)
		free(group->measures[i].buckets.entries);
	free(group);
}

void hprobe_groups__exit(struct hprobe_groups *groups)
{
	hprobe_array__for_each(groups, group)
		delete_group(groups, *group);
	free(groups->entries);
	hashmap__free(groups->index);
	*groups = (struct hprobe_groups){ .aggregation = groups->aggregation };
}

struct hprobe_group *hprobe_groups__find(const struct hprobe_groups *groups,
					 const struct hprobe_group *pattern)
{
	struct hprobe_group *group = NULL;

	if (groups->index)
		hashmap__find(groups->index, pattern, &group);
	return group;
}

/* One allocation holds the group, its measures, its keys and their data. */
static struct hprobe_group *create_group(const struct hprobe_groups *groups,
					 const struct hprobe_group *pattern)
{
	u32 nr_measures = groups->aggregation->nr_measures;
	size_t size = sizeof(*pattern) + nr_measures * sizeof(*pattern->measures);
	struct hprobe_group *group;
	char *data;

	for (u32 i = 0; i < pattern->nr_keys; i++)
		size += sizeof(*pattern->keys) + pattern->keys[i].length + 1;
	group = calloc(1, size);
	if (!group)
		return NULL;
	group->event = pattern->event;
	group->nr_keys = pattern->nr_keys;
	if (!group->nr_keys)
		return group;

	group->keys = (void *)&group->measures[nr_measures];
	data = (char *)&group->keys[group->nr_keys];
	for (u32 i = 0; i < group->nr_keys; i++) {
		group->keys[i] = pattern->keys[i];
		group->keys[i].data = memcpy(data, pattern->keys[i].data, pattern->keys[i].length);
		data += pattern->keys[i].length + 1;
	}
	return group;
}

static struct hprobe_group *get_group(struct hprobe_groups *groups,
				      const struct hprobe_group *pattern)
{
	struct hprobe_group *group = hprobe_groups__find(groups, pattern);

	if (group)
		return group;
	if (!groups->index) {
		struct hashmap *index = hashmap__new(hash_group, is_same_group, NULL);

		if (IS_ERR(index))
			return NULL;
		groups->index = index;
	}
	group = create_group(groups, pattern);
	if (!group || hprobe_array__add(groups, group)) {
		free(group);
		return NULL;
	}
	return hashmap__add(groups->index, group, group) ? NULL : group;
}

int hprobe_group__add(struct hprobe_group *group, const struct hprobe_group *other)
{
	int ret = 0;

	group->hits += other->hits;
	for (u32 i = 0; !ret && i < hprobe_group__get_aggregation(group)->nr_measures; i++)
		ret = hprobe_distribution__add(&group->measures[i], &other->measures[i]);
	return ret;
}

static int add_to_group(struct hprobe_groups *groups, const struct hprobe_group *group,
			bool with_keys)
{
	const struct hprobe_group keyless = { .event = group->event };
	struct hprobe_group *sum = get_group(groups, with_keys ? group : &keyless);

	return sum ? hprobe_group__add(sum, group) : -ENOMEM;
}

int hprobe_groups__add(struct hprobe_groups *groups, const struct hprobe_group *group)
{
	return add_to_group(groups, group, true);
}

int hprobe_groups__merge(struct hprobe_groups *groups, const struct hprobe_groups *source,
			 bool with_keys)
{
	hprobe_array__for_each(source, group) {
		if (add_to_group(groups, *group, with_keys))
			return -ENOMEM;
	}
	return 0;
}

void hprobe_groups__sub(struct hprobe_groups *groups, const struct hprobe_groups *before)
{
	hprobe_array__for_each(groups, entry) {
		const struct hprobe_group *earlier = hprobe_groups__find(before, *entry);
		struct hprobe_group *group = *entry;

		if (!earlier)
			continue;
		group->hits = hprobe_count__sub(group->hits, earlier->hits);
		for (u32 i = 0; i < groups->aggregation->nr_measures; i++)
			hprobe_distribution__sub(&group->measures[i], &earlier->measures[i]);
	}
}

static int compare_groups(const void *left, const void *right, void *context)
{
	const struct hprobe_group *a = *(struct hprobe_group *const *)left;
	const struct hprobe_group *b = *(struct hprobe_group *const *)right;
	const struct hprobe_sort_order *order = context;
	int result = hprobe_compare_u64(a->event->index, b->event->index) ?: !a->keys - !b->keys;

	if (result || !a->keys)
		return result;
	if (order->kind == HPROBE_SORT_BY_KEY)
		result = compare_key(&a->keys[order->index], &b->keys[order->index]);
	else
		result = (a->sort_value < b->sort_value) - (a->sort_value > b->sort_value);
	result = result ?: hprobe_compare_u64(b->hits, a->hits);
	for (u32 i = 0; !result && i < a->nr_keys; i++)
		result = compare_key(&a->keys[i], &b->keys[i]);
	return result;
}

static void sort_groups(struct hprobe_groups *groups)
{
	if (groups->nr)
		qsort_r(groups->entries, groups->nr, sizeof(*groups->entries), compare_groups,
			(void *)&groups->aggregation->order);
}

/* A call that began in an earlier interval adds a duration and no hit. */
static bool is_empty(const struct hprobe_groups *groups, const struct hprobe_group *group)
{
	bool empty = !group->hits;

	for (u32 i = 0; i < groups->aggregation->nr_measures; i++)
		empty &= !group->measures[i].count && !group->measures[i].total;
	return empty;
}

static void set_sort_value(const struct hprobe_sort_order *order, struct hprobe_group *group)
{
	group->sort_value = group->hits;
	/* An undefined statistic sorts last. */
	if (order->kind == HPROBE_SORT_BY_MEASURE &&
	    !hprobe_distribution__get(&group->measures[order->index], order->statistic,
				      &group->sort_value))
		group->sort_value = -((__int128_t)1 << 126);
}

int hprobe_groups__rank(struct hprobe_groups *groups)
{
	struct hprobe_groups rest = { .aggregation = groups->aggregation };
	const struct hprobe_event *event = NULL;
	u64 top = groups->aggregation->top, rank = 0;
	size_t nr_kept = 0;
	int ret = 0;

	hprobe_array__for_each(groups, group)
		set_sort_value(&groups->aggregation->order, *group);
	sort_groups(groups);
	hprobe_array__for_each(groups, entry) {
		struct hprobe_group *group = *entry;

		rank = group->event == event ? rank : 0;
		event = group->event;
		if (!is_empty(groups, group)) {
			if (!top || !group->keys || ++rank <= top) {
				groups->entries[nr_kept++] = group;
				continue;
			}
			ret = ret ?: add_to_group(&rest, group, false);
		}
		hashmap__delete(groups->index, group, NULL, NULL);
		delete_group(groups, group);
	}
	groups->nr = nr_kept;
	ret = ret ?: hprobe_groups__merge(groups, &rest, false);
	if (rest.nr)
		sort_groups(groups);
	hprobe_groups__exit(&rest);
	return ret;
}
