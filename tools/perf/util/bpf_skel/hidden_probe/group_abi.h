/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The tables in which the BPF programs aggregate hits.
 *
 * A group's key is a byte string of any length. It is interned in a trie, one chunk
 * for each node, so equal keys get one ID and different keys never do. The ID indexes
 * the arrays of totals. The first IDs, one for each event, are the roots of the trie.
 * They take the hits that have no key, or whose key does not fit.
 */
#ifndef __PERF_HIDDEN_PROBE_GROUP_ABI_H
#define __PERF_HIDDEN_PROBE_GROUP_ABI_H

#include "abi.h"

constexpr int HPROBE_MAX_KEYS = 8;
constexpr int HPROBE_MAX_MEASURES = 8;
constexpr int HPROBE_CHUNK_SIZE = 56;
constexpr __u32 HPROBE_NO_ID = 0xffffffff;
/* In hprobe_node.parent, it marks the ID of a prefix. */
constexpr __u32 HPROBE_PREFIX_FLAG = 0x80000000;
/* In hprobe_cell_key.octave, it marks the magnitudes of negative values. */
constexpr int HPROBE_NEGATIVE_FLAG = 0x80;

/* Each kind has its own sequence of IDs. */
enum hprobe_id_kind : __u8 {
	HPROBE_ID_GROUP,  /* the last chunk of the last key */
	HPROBE_ID_PREFIX, /* any other chunk */
	HPROBE_ID_CELL,
	HPROBE_NR_ID_KINDS,
};

struct hprobe_node {
	__u32 parent;
	enum hprobe_id_kind kind;
	__u8 ends_key;
	__u8 unread; /* enum hprobe_unread */
	__u8 length;
	__u8 data[HPROBE_CHUNK_SIZE];
};

/* Where the value of a key or of a measure comes from. */
enum hprobe_operand_kind : __u8 {
	HPROBE_OPERAND_NONE, /* the measure is a duration, which the caller supplies */
	HPROBE_OPERAND_UNSIGNED,
	HPROBE_OPERAND_SIGNED,
	HPROBE_OPERAND_STRING,
	HPROBE_OPERAND_COMM,
	HPROBE_OPERAND_PID,
	HPROBE_OPERAND_TID,
	HPROBE_OPERAND_CPU,
	HPROBE_OPERAND_CGROUP,
	HPROBE_OPERAND_CALLER, /* see stack_abi.h */
	HPROBE_OPERAND_STACK,
};

struct hprobe_group_operand {
	enum hprobe_operand_kind kind;
	__u16 size;   /* of a field in the record */
	__u16 offset; /* of that field */
};

/* One for each event. */
struct hprobe_operands {
	struct hprobe_group_operand keys[HPROBE_MAX_KEYS];
	struct hprobe_group_operand measures[HPROBE_MAX_MEASURES];
};

/* The position in the keys of a hit. It is in the scratch buffer, which the verifier ignores. */
struct hprobe_key_cursor {
	__u64 source; /* the address of the next chunk */
	__u64 scratch[2];
	__u32 remaining; /* bytes of the current key */
	__u32 nr_started;
};

/* One for each measure of each group. */
struct hprobe_totals {
	__u64 count;
	__u64 total;
	__s64 carry; /* the high half of a 128-bit total */
	/* The sign bit of a signed value is flipped, so that unsigned order applies. */
	__u64 not_min;
	__u64 max;
	__u64 unbucketed; /* values for which no cell was left */
};

/* A cell has the buckets of one power of two, so histograms take memory only where values are. */
struct hprobe_cell_key {
	__u32 group;
	__u16 measure;
	__u16 octave;
};

struct hprobe_cell {
	__u64 buckets[1 << HPROBE_BUCKET_BITS];
};

#endif /* __PERF_HIDDEN_PROBE_GROUP_ABI_H */
