/* SPDX-License-Identifier: GPL-2.0 */
/* Adds each hit to the group of its keys, in the tables of group_abi.h. */
#ifndef __HIDDEN_PROBE_GROUPS_H
#define __HIDDEN_PROBE_GROUPS_H

#include "args.h"
#include "group_abi.h"
#include "histogram.h"
#include "stacks.h"
#include "task-ids.h"

/* No key is longer than 64 KB. */
constexpr int MAX_CHUNKS = HPROBE_MAX_KEYS * ((1 << 16) / HPROBE_CHUNK_SIZE + 1);

SHARED_ARRAY(operands, struct hprobe_operands);
SHARED_ARRAY(group_hits, u64);
SHARED_ARRAY(totals, struct hprobe_totals);
SHARED_ARRAY(cells, struct hprobe_cell);
GROWING_HASH(nodes, struct hprobe_node, u32);
GROWING_HASH(cell_ids, struct hprobe_cell_key, u32);

const volatile bool use_groups;
const volatile u32 nr_keys;
const volatile u32 nr_measures;
const volatile u32 histogram_mask; /* a bit for each measure that has buckets */
const volatile u32 id_limits[HPROBE_NR_ID_KINDS];

u32 next_ids[HPROBE_NR_ID_KINDS];
/* The numbers of entries in the hashes. */
u32 nr_nodes;
u32 nr_cells;

static_assert(sizeof(struct hprobe_node) <= HPROBE_RECORD_HEAD, "a node is built in the head");

/* Returns the ID that @key has or now gets in @map, or HPROBE_NO_ID if there is none left. */
static __always_inline u32 intern_key(void *map, const void *key, enum hprobe_id_kind kind)
{
	u32 id, *found = bpf_map_lookup_elem(map, key);

	if (found)
		return *found;
	if (next_ids[kind] >= id_limits[kind] ||
	    (kind == HPROBE_ID_PREFIX && next_ids[HPROBE_ID_GROUP] >= id_limits[HPROBE_ID_GROUP]))
		return HPROBE_NO_ID;
	id = __sync_fetch_and_add(&next_ids[kind], 1);
	if (id >= id_limits[kind])
		return HPROBE_NO_ID;
	if (!bpf_map_update_elem(map, key, &id, BPF_NOEXIST)) {
		atomic_add(*(kind == HPROBE_ID_CELL ? &nr_cells : &nr_nodes), 1);
		return id;
	}
	/* Another CPU may have inserted the key meanwhile. */
	found = bpf_map_lookup_elem(map, key);
	return found ? *found : HPROBE_NO_ID;
}

static __always_inline struct hprobe_operands *get_operands(u32 event)
{
	return use_groups ? bpf_map_lookup_elem(&operands, &event) : NULL;
}

static __always_inline void add_to_bucket(struct hprobe_totals *sums, struct hprobe_cell_key key,
					  u64 magnitude, u64 count)
{
	u64 bucket = get_bucket(magnitude);
	struct hprobe_cell *cell;
	u32 id;

	key.octave |= bucket >> HPROBE_BUCKET_BITS;
	id = intern_key(&cell_ids, &key, HPROBE_ID_CELL);
	cell = bpf_map_lookup_elem(&cells, &id);
	if (cell)
		atomic_add(cell->buckets[clamp_to(bucket % (1 << HPROBE_BUCKET_BITS),
						  (1 << HPROBE_BUCKET_BITS) - 1)],
			   count);
	else
		atomic_add(sums->unbucketed, count);
}

/* Add @value, @count times, to one measure of @group. It is global, to be verified once. */
__noinline int hprobe_add_value(u32 group, u32 measure, u64 value, u64 is_signed, u64 count)
{
	u32 index = group * nr_measures + measure;
	struct hprobe_totals *sums = use_groups ? bpf_map_lookup_elem(&totals, &index) : NULL;
	u64 is_negative = is_signed & (value >> 63), sum = value * count;
	s64 carry;

	if (!sums)
		return 0;
	update_maximum(&sums->max, value ^ is_signed << 63);
	update_maximum(&sums->not_min, ~(value ^ is_signed << 63));
	if (histogram_mask >> (measure % HPROBE_MAX_MEASURES) & 1)
		add_to_bucket(sums,
			      (struct hprobe_cell_key){ group, measure,
							is_negative * HPROBE_NEGATIVE_FLAG },
			      is_negative ? -value : value, count);

	/* The high half of @value * @count. A count of calls has at most 32 bits. */
	carry = (((value >> 32) * count + ((u32)value * count >> 32)) >> 32) - is_negative * count;
	carry += __sync_fetch_and_add(&sums->total, sum) + sum < sum;
	if (carry)
		atomic_add(sums->carry, carry);
	atomic_add(sums->count, count);
	return 0;
}

static __always_inline void start_builtin_key(struct record_buffer *buf, u8 kind)
{
	struct hprobe_key_cursor *cursor = &buf->cursor;
	struct hprobe_node *node = (void *)buf->head;

	cursor->source = (u64)cursor->scratch;
	cursor->remaining = sizeof(u32);
	node->unread = HPROBE_READ;
	if (kind == HPROBE_OPERAND_COMM) {
		bpf_get_current_comm(cursor->scratch, HPROBE_COMM_SIZE);
		cursor->remaining = HPROBE_COMM_SIZE;
	} else if (kind == HPROBE_OPERAND_CPU) {
		cursor->scratch[0] = bpf_get_smp_processor_id();
	} else if (kind == HPROBE_OPERAND_CGROUP) {
		cursor->scratch[0] = bpf_get_current_cgroup_id();
		cursor->remaining = sizeof(u64);
	} else if (kind == HPROBE_OPERAND_CALLER || kind == HPROBE_OPERAND_STACK) {
		start_stack_key(buf, kind == HPROBE_OPERAND_CALLER);
	} else {
		if (read_task_ids(cursor->scratch))
			node->unread = HPROBE_UNREAD_UNAVAILABLE;
		cursor->source += kind == HPROBE_OPERAND_PID ? sizeof(u32) : 0;
	}
}

/* Point the cursor of @buf at the bytes of @key. */
static __always_inline void start_key(struct record_buffer *buf,
				      const struct hprobe_group_operand *key)
{
	u8 *field = buf->record + clamp_to(key->offset, record_limit);
	struct hprobe_key_cursor *cursor = &buf->cursor;
	struct hprobe_node *node = (void *)buf->head;

	if (key->kind > HPROBE_OPERAND_STRING)
		return start_builtin_key(buf, key->kind);
	cursor->source = (u64)field;
	cursor->remaining = key->size;
	/* An array is too long for the verifier's bounds, so a helper reads the byte after it. */
	bpf_probe_read_kernel(&node->unread, sizeof(node->unread), field + key->size);
	if (key->kind == HPROBE_OPERAND_STRING) {
		cursor->source = (u64)(buf->record + *(__u16 *)field);
		cursor->remaining = *(__u16 *)(field + sizeof(__u16));
	}
}

struct key_walk {
	struct record_buffer *buf;
	const struct hprobe_operands *operands;
};

/* Descend one level in the trie. Returns true at a group, or if the node does not fit. */
static long intern_next_chunk(u32 iteration, struct key_walk *walk)
{
	struct hprobe_key_cursor *cursor = &walk->buf->cursor;
	struct hprobe_node *node = (void *)walk->buf->head;
	u64 length;

	if (!cursor->remaining)
		start_key(
			walk->buf,
			&walk->operands->keys[clamp_to(cursor->nr_started++, HPROBE_MAX_KEYS - 1)]);
	length = clamp_to(cursor->remaining, HPROBE_CHUNK_SIZE);
	for (int i = 0; i < HPROBE_CHUNK_SIZE / sizeof(u64); i++)
		((u64 *)node->data)[i] = 0;
	bpf_probe_read_kernel(node->data, length, (void *)cursor->source);
	cursor->source += length;
	cursor->remaining -= length;
	node->length = length;
	node->ends_key = !cursor->remaining;

	if (node->ends_key && cursor->nr_started == nr_keys) {
		node->kind = HPROBE_ID_GROUP;
		node->parent = intern_key(&nodes, node, HPROBE_ID_GROUP);
		return true;
	}
	node->kind = HPROBE_ID_PREFIX;
	node->parent = intern_key(&nodes, node, HPROBE_ID_PREFIX) | HPROBE_PREFIX_FLAG;
	return node->parent == HPROBE_NO_ID;
}

/* Returns the group of @event for the record in @buffer. It is global, to be verified once. */
__noinline u32 hprobe_find_group(u32 event, u32 buffer)
{
	struct key_walk walk = { nr_keys ? get_buffer(buffer) : NULL, get_operands(event) };
	struct hprobe_node *node;

	if (!walk.buf || !walk.operands)
		return event;
	node = (void *)walk.buf->head;
	node->parent = event;
	walk.buf->cursor.remaining = 0;
	walk.buf->cursor.nr_started = 0;
	bpf_loop(MAX_CHUNKS, intern_next_chunk, &walk, 0);
	return node->parent & HPROBE_PREFIX_FLAG ? event : node->parent;
}

/* Add @calls hits, and the fields of the record in @buffer, to @group. It is global too. */
__noinline int hprobe_add_to_group(u32 event, u32 buffer, u32 group, u64 calls)
{
	const struct hprobe_operands *sources = get_operands(event);
	struct record_buffer *buf = sources ? get_buffer(buffer) : NULL;
	u64 *hits = buf ? bpf_map_lookup_elem(&group_hits, &group) : NULL;

	if (!hits)
		return 0;
	for (u32 i = 0; i < HPROBE_MAX_MEASURES && i < nr_measures; i++) {
		const struct hprobe_group_operand *measure = &sources->measures[i];
		u8 *field = buf->record + clamp_to(measure->offset, record_limit);
		u64 is_signed = measure->kind == HPROBE_OPERAND_SIGNED;
		u32 shift = (64 - 8 * measure->size) % 64;
		u64 value = *(u64 *)field << shift;

		if (measure->kind && !field[clamp_to(measure->size, sizeof(u64))])
			hprobe_add_value(group, i, is_signed ? (s64)value >> shift : value >> shift,
					 is_signed, calls);
	}
	atomic_add(*hits, calls);
	return 0;
}

/* Aggregate @hit, and set @hit->group. Returns false if no scratch buffer is free. */
static __always_inline bool aggregate_hit(struct hit *hit, u64 calls)
{
	struct record_buffer *buf;

	if (hit->source == SOURCE_TRAMPOLINE || !use_groups)
		return true;
	buf = acquire_record(hit);
	if (!buf)
		return false;
	fill_record(hit, buf);
	read_stack(hit, buf);
	hit->group = hprobe_find_group(hit->site->event, buf->index);
	hprobe_add_to_group(hit->site->event, buf->index, hit->group, calls);
	release_record(buf);
	return true;
}

/* The duration of a call is the last measure of its group. */
static __always_inline void aggregate_duration(const struct hit *hit, u64 ns)
{
	if (hit->source != SOURCE_TRAMPOLINE && use_groups)
		hprobe_add_value(hit->group, nr_measures - 1, ns, false, 1);
}

#endif /* __HIDDEN_PROBE_GROUPS_H */
