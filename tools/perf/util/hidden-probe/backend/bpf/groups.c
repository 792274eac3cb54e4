// SPDX-License-Identifier: GPL-2.0
/* Sizes the tables of bpf_skel/hidden_probe/group_abi.h, and reads the groups from them. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <bpf/bpf.h>
#include <linux/kernel.h>
#include "util/hidden-probe/core/group.h"
#include "bpf.h"
#include "skeleton.h"

/* For each group that probe.max-groups allows. */
constexpr int PREFIXES_PER_GROUP = 3;
constexpr int CELLS_PER_GROUP = 4;
/* Both signs of each power of two. */
constexpr int MAX_CELLS_PER_MEASURE = 128;
constexpr int MIN_TABLE_SIZE = 4096;
constexpr int BATCH_SIZE = 1024;
constexpr size_t MAX_KEY_BYTES = HPROBE_MAX_KEYS << 16;

struct cell_entry {
	struct hprobe_cell_key key;
	u32 id;
};

struct hprobe_group_tables {
	u64 *hits;
	struct hprobe_totals *totals;
	struct hprobe_cell *cells;

	/* Copies of the hashes. Their entries never change, so only new IDs cause a reading. */
	struct hprobe_node *nodes[HPROBE_ID_CELL]; /* by kind and ID; unused ones are all zero */
	struct {
		HPROBE_ARRAY_OF(struct cell_entry);
	} cell_ids; /* sorted by key */
	u32 nr_read_nodes;
	u32 nr_read_cells;
	char key_bytes[MAX_KEY_BYTES];
};

/* The programs can get IDs in perf's pid namespace only by naming it. */
static void configure_pid_namespace(struct hidden_probe_bpf__rodata *constants)
{
	struct stat status;

	if (hprobe_is_in_root_pid_namespace() || stat("/proc/self/ns/pid", &status))
		return;
	constants->pid_namespace_device = major(status.st_dev) << 20 | minor(status.st_dev);
	constants->pid_namespace_inode = status.st_ino;
}

void hprobe_bpf__configure_groups(struct hprobe_bpf *bpf, u32 max_groups)
{
	const struct hprobe_aggregation *aggregation = bpf->plan->options.aggregation;
	struct hidden_probe_bpf *skel = bpf->skel;
	u32 nr_groups, nr_histograms = 0, nr_events = bpf->plan->nr_events;
	auto constants = skel->rodata;
	auto limits = constants->id_limits;

	if (!aggregation)
		return;
	for (u32 i = 0; i < aggregation->nr_measures; i++) {
		constants->histogram_mask |= aggregation->measures[i].has_histogram << i;
		nr_histograms += aggregation->measures[i].has_histogram;
	}
	constants->use_groups = !bpf->plan->options.call_tree;
	constants->nr_keys = aggregation->nr_keys;
	constants->nr_measures = aggregation->nr_measures;
	configure_pid_namespace(constants);

	nr_groups = nr_events + (aggregation->nr_keys ? max_groups : 0);
	limits[HPROBE_ID_GROUP] = nr_groups;
	limits[HPROBE_ID_PREFIX] = MIN_TABLE_SIZE + PREFIXES_PER_GROUP * (nr_groups - nr_events);
	limits[HPROBE_ID_CELL] = min((u64)MAX_CELLS_PER_MEASURE * nr_groups * nr_histograms,
				     (u64)MIN_TABLE_SIZE + CELLS_PER_GROUP * max_groups);
	skel->bss->next_ids[HPROBE_ID_GROUP] = nr_events;

	bpf_map__set_max_entries(skel->maps.operands, nr_events);
	bpf_map__set_max_entries(skel->maps.nodes, nr_groups + limits[HPROBE_ID_PREFIX]);
	bpf_map__set_max_entries(skel->maps.group_hits, nr_groups);
	bpf_map__set_max_entries(skel->maps.totals, nr_groups * aggregation->nr_measures ?: 1);
	bpf_map__set_max_entries(skel->maps.cell_ids, limits[HPROBE_ID_CELL] ?: 1);
	bpf_map__set_max_entries(skel->maps.cells, limits[HPROBE_ID_CELL] ?: 1);
}

int hprobe_bpf__map_groups(struct hprobe_bpf *bpf, struct hprobe_error *err)
{
	struct hidden_probe_bpf *skel = bpf->skel;
	struct hprobe_group_tables *tables;
	struct hprobe_operands *operands;
	const struct hprobe_event *event;

	if (!bpf->plan->options.aggregation)
		return 0;
	tables = bpf->groups = calloc(1, sizeof(*tables));
	for (int kind = 0; tables && kind < HPROBE_ID_CELL; kind++)
		tables->nodes[kind] =
			calloc(skel->rodata->id_limits[kind], sizeof(**tables->nodes));
	if (!tables || !tables->nodes[HPROBE_ID_GROUP] || !tables->nodes[HPROBE_ID_PREFIX])
		return -ENOMEM;

	tables->hits = hprobe_map__share(skel->maps.group_hits);
	tables->totals = hprobe_map__share(skel->maps.totals);
	tables->cells = hprobe_map__share(skel->maps.cells);
	operands = hprobe_map__share(skel->maps.operands);
	if (!tables->hits || !tables->totals || !tables->cells || !operands)
		return hprobe_error__set_errno(err, -errno, "map the tables of groups");
	hprobe_plan__for_each_event(bpf->plan, event) {
		if (event->operands)
			operands[event->index] = *event->operands;
	}
	hprobe_map__unshare(skel->maps.operands, operands);
	return 0;
}

void hprobe_bpf__unmap_groups(struct hprobe_bpf *bpf)
{
	struct hprobe_group_tables *tables = bpf->groups;

	if (!tables)
		return;
	hprobe_map__unshare(bpf->skel->maps.group_hits, tables->hits);
	hprobe_map__unshare(bpf->skel->maps.totals, tables->totals);
	hprobe_map__unshare(bpf->skel->maps.cells, tables->cells);
	free(tables->nodes[HPROBE_ID_GROUP]);
	free(tables->nodes[HPROBE_ID_PREFIX]);
	free(tables->cell_ids.entries);
	free(tables);
}

/* Call @visit for each entry of the hash @map. Returns their number, or a negative errno. */
static int read_hash(struct hprobe_group_tables *tables, const struct bpf_map *map,
		     int (*visit)(struct hprobe_group_tables *tables, const void *key, u32 id))
{
	struct hprobe_node keys[BATCH_SIZE];
	u32 ids[BATCH_SIZE], cursor, *start = NULL;
	int ret = 0, total = 0;

	for (; !ret; start = &cursor) {
		u32 count = BATCH_SIZE;

		ret = bpf_map_lookup_batch(bpf_map__fd(map), start, &cursor, keys, ids, &count,
					   NULL);
		if (ret && ret != -ENOENT)
			return ret;
		for (u32 i = 0; i < count; i++, total++) {
			if (visit(tables, (const char *)keys + i * bpf_map__key_size(map), ids[i]))
				return -ENOMEM;
		}
	}
	return total;
}

static int copy_node(struct hprobe_group_tables *tables, const void *key, u32 id)
{
	const struct hprobe_node *node = key;

	tables->nodes[node->kind][id] = *node;
	return 0;
}

static int copy_cell_id(struct hprobe_group_tables *tables, const void *key, u32 id)
{
	return hprobe_array__add(&tables->cell_ids,
				 (struct cell_entry){ *(const struct hprobe_cell_key *)key, id });
}

static int get_signed_octave(const struct hprobe_cell_key *key)
{
	return key->octave & HPROBE_NEGATIVE_FLAG ? -1 - (key->octave ^ HPROBE_NEGATIVE_FLAG) :
						    key->octave;
}

static int compare_cells(const void *left, const void *right)
{
	const struct hprobe_cell_key *a = left, *b = right;

	return hprobe_compare_u64(a->group, b->group) ?:
		       a->measure - b->measure	      ?:
							get_signed_octave(a) - get_signed_octave(b);
}

static int update_copies(struct hprobe_bpf *bpf)
{
	struct hprobe_group_tables *tables = bpf->groups;
	int ret;

	if (tables->nr_read_nodes != READ_ONCE(bpf->skel->bss->nr_nodes)) {
		ret = read_hash(tables, bpf->skel->maps.nodes, copy_node);
		if (ret < 0)
			return ret;
		tables->nr_read_nodes = ret;
	}
	if (tables->nr_read_cells != READ_ONCE(bpf->skel->bss->nr_cells)) {
		tables->cell_ids.nr = 0;
		ret = read_hash(tables, bpf->skel->maps.cell_ids, copy_cell_id);
		if (ret < 0)
			return ret;
		tables->nr_read_cells = ret;
		hprobe_array__sort(&tables->cell_ids, compare_cells);
	}
	return 0;
}

/*
 * Set the event and the keys of @group from the path of the trie that ends at the group
 * @id. Returns false if a node on it was inserted during the last reading of the hash.
 */
static bool read_keys(struct hprobe_bpf *bpf, u32 id, struct hprobe_group *group)
{
	struct hprobe_group_tables *tables = bpf->groups;
	char *data = tables->key_bytes + sizeof(tables->key_bytes);
	u32 index = bpf->plan->options.aggregation->nr_keys;

	group->nr_keys = id < bpf->plan->nr_events ? 0 : index;
	while (id >= bpf->plan->nr_events) {
		const struct hprobe_node *node =
			&tables->nodes[id & HPROBE_PREFIX_FLAG ? HPROBE_ID_PREFIX : HPROBE_ID_GROUP]
				      [id & ~HPROBE_PREFIX_FLAG];

		if (!node->length && !node->ends_key)
			return false;
		if (node->ends_key) {
			*--data = '\0';
			group->keys[--index] = (struct hprobe_key){ .unread = node->unread };
		}
		data -= node->length;
		group->keys[index].data = memcpy(data, node->data, node->length);
		group->keys[index].length += node->length;
		id = node->parent;
	}
	group->event = &bpf->plan->events[id];
	return true;
}

static __int128_t read_extreme(__u64 *extreme, u64 mask, bool is_signed, bool reset)
{
	u64 value = mask ^ (reset ? __atomic_exchange_n(extreme, 0, __ATOMIC_RELAXED) :
				    READ_ONCE(*extreme));

	return is_signed ? (__int128_t)(s64)(value ^ 1ULL << 63) : value;
}

static int read_buckets(const struct hprobe_group_tables *tables, u32 id, u32 measure,
			struct hprobe_distribution *distribution)
{
	const struct hprobe_cell_key first = { id, measure, 0xff };
	size_t i =
		hprobe_array__partition(&tables->cell_ids, entry, compare_cells(entry, &first) < 0);

	distribution->buckets.nr = 0;
	for (; i < tables->cell_ids.nr; i++) {
		const struct cell_entry *entry = &tables->cell_ids.entries[i];
		int sign = entry->key.octave & HPROBE_NEGATIVE_FLAG ? -1 : 1;
		int base = (entry->key.octave & ~HPROBE_NEGATIVE_FLAG) * HPROBE_BUCKETS_PER_OCTAVE;

		if (entry->key.group != id || entry->key.measure != measure)
			break;
		for (int j = 0; j < HPROBE_BUCKETS_PER_OCTAVE; j++) {
			int slot = sign > 0 ? j : HPROBE_BUCKETS_PER_OCTAVE - 1 - j;
			struct hprobe_bucket bucket = {
				sign * (base + slot),
				READ_ONCE(tables->cells[entry->id].buckets[slot]),
			};

			if (bucket.count && hprobe_array__add(&distribution->buckets, bucket))
				return -ENOMEM;
		}
	}
	return 0;
}

static int read_measures(struct hprobe_bpf *bpf, u32 id, bool reset, struct hprobe_group *group)
{
	u32 nr_measures = bpf->plan->options.aggregation->nr_measures;

	for (u32 i = 0; i < nr_measures; i++) {
		struct hprobe_totals *totals = &bpf->groups->totals[id * nr_measures + i];
		bool is_signed = group->event->operands->measures[i].kind == HPROBE_OPERAND_SIGNED;
		struct hprobe_distribution *measure = &group->measures[i];

		measure->count = READ_ONCE(totals->count);
		measure->total =
			READ_ONCE(totals->carry) * ((__int128_t)1 << 64) + READ_ONCE(totals->total);
		measure->min = read_extreme(&totals->not_min, ~0ULL, is_signed, reset);
		measure->max = read_extreme(&totals->max, 0, is_signed, reset);
		measure->unbucketed = READ_ONCE(totals->unbucketed);
		if (read_buckets(bpf->groups, id, i, measure))
			return -ENOMEM;
	}
	return 0;
}

int hprobe_bpf__visit_groups(struct hprobe_backend *backend, bool reset_extremes,
			     hprobe_group_fn visit, void *context)
{
	struct hprobe_bpf *bpf = to_bpf(backend);
	u32 end = min_t(u32, READ_ONCE(bpf->skel->bss->next_ids[HPROBE_ID_GROUP]),
			bpf->skel->rodata->id_limits[HPROBE_ID_GROUP]);
	struct hprobe_key keys[HPROBE_MAX_KEYS];
	struct hprobe_group *group =
		calloc(1, sizeof(*group) + HPROBE_MAX_MEASURES * sizeof(*group->measures));
	int ret;

	if (!group)
		return -ENOMEM;
	ret = update_copies(bpf);
	if (!ret && bpf->plan->options.call_tree) {
		free(group);
		return hprobe_plan__visit_paths(bpf->plan, end, bpf->groups->nodes[HPROBE_ID_GROUP],
						bpf->groups->hits, bpf->groups->totals, visit,
						context);
	}
	for (u32 id = 0; !ret && id < end; id++) {
		group->keys = id < bpf->plan->nr_events ? NULL : keys;
		group->hits = READ_ONCE(bpf->groups->hits[id]);
		if (!read_keys(bpf, id, group) || !group->event->operands)
			continue;
		ret = read_measures(bpf, id, reset_extremes, group) ?: visit(group, context);
	}
	for (int i = 0; i < HPROBE_MAX_MEASURES; i++)
		free(group->measures[i].buckets.entries);
	free(group);
	return ret;
}
