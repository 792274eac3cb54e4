/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Scratch buffers for records and strings, which do not fit on the stack.
 *
 * A user probe's program can be preempted, and a kernel probe can fire inside it, so a CPU's
 * own buffer may be busy. A spare buffer is used then.
 */
#ifndef __HIDDEN_PROBE_BUFFERS_H
#define __HIDDEN_PROBE_BUFFERS_H

#include "hit.h"
#include "ops.h"

constexpr __u32 NO_BUFFER = 0xffffffff;

/* Perf sets the size of a value too. The spare buffers come first, then those of the CPUs. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(u32));
	__uint(value_size, sizeof(struct record_buffer));
} buffers SEC(".maps");

/* No record of this run is longer. 0 if the run needs no buffers. */
const volatile u32 record_limit;

/* Return min(@value, @limit), such that the verifier can see the bound. */
static __always_inline u64 clamp_to(u64 value, u64 limit)
{
	/* In C, the compiler may spill @value first, and Linux 6.1 does not bound that copy. */
	asm volatile("if %0 <= %1 goto +1; %0 = %1" : "+r"(value) : "r"(limit));
	return value;
}

static __always_inline struct record_buffer *get_buffer(u32 index)
{
	return bpf_map_lookup_elem(&buffers, &index);
}

static __always_inline bool try_acquire_buffer(u32 index)
{
	struct record_buffer *buf = get_buffer(index);

	if (!buf || __sync_lock_test_and_set(&buf->busy, 1))
		return false;
	buf->index = index;
	return true;
}

static long try_acquire_spare(u32 index, void *unused)
{
	return index < HPROBE_SPARE_BUFFERS && try_acquire_buffer(index);
}

/* This function is global, so that it is verified only once. */
__noinline u32 hprobe_acquire_spare(void)
{
	/* With one extra iteration, the iteration count tells whether any succeeded. */
	long tries = record_limit ? bpf_loop(HPROBE_SPARE_BUFFERS + 1, try_acquire_spare, NULL, 0) :
				    0;

	return tries && tries <= HPROBE_SPARE_BUFFERS ? tries - 1 : NO_BUFFER;
}

/* Acquire a buffer. Returns its index, or NO_BUFFER. */
static __always_inline u32 acquire_buffer(void)
{
	u32 own = HPROBE_SPARE_BUFFERS + bpf_get_smp_processor_id();

	return try_acquire_buffer(own) ? own : hprobe_acquire_spare();
}

/* Acquire a buffer for the record of @hit. Returns NULL if all are busy. */
static __always_inline struct record_buffer *acquire_record(const struct hit *hit)
{
	if (hit->source == SOURCE_TRAMPOLINE || !record_limit)
		return NULL;
	return get_buffer(acquire_buffer());
}

static __always_inline void release_record(struct record_buffer *buf)
{
	order_stores();
	*(volatile u32 *)&buf->busy = 0;
}

#endif /* __HIDDEN_PROBE_BUFFERS_H */
