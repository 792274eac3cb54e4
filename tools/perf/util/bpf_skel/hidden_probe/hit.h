/* SPDX-License-Identifier: GPL-2.0 */
/* One hit of a probe: the maps that describe it, and access to its registers and memory. */
#ifndef __HIDDEN_PROBE_HIT_H
#define __HIDDEN_PROBE_HIT_H

#include "vmlinux.h"
#include <bpf/bpf_helpers.h>
#include "abi.h"

/* Return the word at the kernel address @addr, or 0 if it cannot be read. */
static __always_inline u64 read_kernel_word(u64 addr)
{
	u64 value = 0;

	bpf_probe_read_kernel(&value, sizeof(value), (void *)addr);
	return value;
}

#ifdef __TARGET_ARCH_x86
#include "x86.h"
#endif

/* The offset of stack.hi in Go's struct g. */
constexpr int GO_STACK_HI = 8;

/* An array that perf sizes before loading, and then reads and writes through mmap. */
#define SHARED_ARRAY(name, value_type)             \
	struct {                                   \
		__uint(type, BPF_MAP_TYPE_ARRAY);  \
		__uint(map_flags, BPF_F_MMAPABLE); \
		__uint(max_entries, 1);            \
		__type(key, u32);                  \
		__type(value, value_type);         \
	} name SEC(".maps")

/* A hash that perf sizes before loading, and that takes memory only as it fills. */
#define GROWING_HASH(name, key_type, value_type)      \
	struct {                                      \
		__uint(type, BPF_MAP_TYPE_HASH);      \
		__uint(map_flags, BPF_F_NO_PREALLOC); \
		__uint(max_entries, 1);               \
		__type(key, key_type);                \
		__type(value, value_type);            \
	} name SEC(".maps")

SHARED_ARRAY(sites, struct hprobe_bpf_site);
SHARED_ARRAY(events, struct hprobe_bpf_event);
SHARED_ARRAY(counters, struct hprobe_counters);

/* Its records have no content. They wake the supervisor, which then reads the shared state. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} wakeups SEC(".maps");

static __always_inline void wake_supervisor(void)
{
	u64 record = 0;

	bpf_ringbuf_output(&wakeups, &record, sizeof(record), BPF_RB_FORCE_WAKEUP);
}

/* The number of counters in a shard. No two shards share a cache line. */
const volatile u32 shard_size;

/*
 * The type of the running program. It is a constant in each, so the other types' code is
 * removed.
 */
enum source {
	SOURCE_USER,
	SOURCE_KPROBE,
	SOURCE_TRAMPOLINE, /* fentry and fexit, whose context holds no registers */
};

struct hit {
	enum source source;
	struct pt_regs *ctx;
	u32 index; /* of the site */
	u32 cpu;
	u32 group; /* of its call, see groups.h */
	struct hprobe_bpf_site *site;
	struct hprobe_bpf_event *event;
	struct hprobe_counters *counters;
	struct hprobe_task *task; /* if the target is a set of tasks */
	u64 entry_values;	  /* the address of its struct hprobe_entry_values, or 0 */
	u32 nr_outer_calls;	  /* that end here too, and are yet to be counted */
	u32 call_depth;		  /* see call-depth.h */
};

/* See context_abi.h. */
const volatile u32 nr_trackers;

/* Whether the event of @hit has no row, and only serves other events. */
static __always_inline bool is_auxiliary(const struct hit *hit)
{
	return nr_trackers && hit->event->context.tracking >= HPROBE_TRACK_END;
}

/* User probes can be preempted, and threads share shards. */
#define atomic_add(counter, n) ((void)__sync_fetch_and_add(&(counter), n))

static __always_inline struct hprobe_counters *get_counters(u32 event, u32 shard)
{
	u32 index = shard * shard_size + event;

	return bpf_map_lookup_elem(&counters, &index);
}

/* The verifier allows only constant offsets into the context, hence the helper. */
static __always_inline u64 read_reg(const struct hit *hit, u64 reg)
{
	u64 value = 0;

	if (reg < sizeof(reg_offsets) / sizeof(*reg_offsets))
		bpf_probe_read_kernel(&value, sizeof(value), (void *)hit->ctx + reg_offsets[reg]);
	return value;
}

static __always_inline u32 get_word_size(const struct hit *hit)
{
	return hit->site->info.flags & HPROBE_32BIT ? 4 : 8;
}

/* Return the word at the user address @addr, or 0 if it cannot be read. */
static __always_inline u64 read_user_word(const struct hit *hit, u64 addr)
{
	u64 value = 0;

	bpf_probe_read_user(&value, get_word_size(hit), (void *)addr);
	return value;
}

#endif /* __HIDDEN_PROBE_HIT_H */
