/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes samples. The kernel copies each field of a sample with a separate call, and describes
 * the site instead of the location. So the program puts all that it knows in the raw data, and
 * perf converts that to the sample's fields.
 */
#ifndef __HIDDEN_PROBE_SAMPLE_H
#define __HIDDEN_PROBE_SAMPLE_H

#include "args.h"
#include "chain.h"
#include "hit.h"
#include "sample_abi.h"

/* The maximum iteration count of bpf_loop(). */
constexpr int MAX_SAMPLES_AT_ONCE = 1 << 23;

/* A BPF output event for each event in each CPU's shard. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, u32);
} outputs SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct hprobe_sampling);
} samplings SEC(".maps");

const volatile bool use_samples;
/* Perf is in the first pid namespace, whose IDs are those that the program can get. */
const volatile bool use_pids;

static_assert(sizeof(struct hprobe_sample_head) == HPROBE_SAMPLE_LEAD + HPROBE_RECORD_FIXED,
	      "the head must end where the arguments start");

/* Return the pid and tid. A user probe caches them, since it cannot run amid an exec. */
static __always_inline u64 get_task_ids(const struct hit *hit)
{
	if (hit->source != SOURCE_USER || !hit->task)
		return bpf_get_current_pid_tgid();
	if (!hit->task->ids)
		hit->task->ids = bpf_get_current_pid_tgid();
	return hit->task->ids;
}

static __always_inline void fill_head(const struct hit *hit, struct hprobe_sample_head *head,
				      u64 size)
{
	u64 ids = use_pids ? get_task_ids(hit) : 0;

	*head = (struct hprobe_sample_head){
		.ip = get_pc(hit->ctx),
		.pid = ids >> 32,
		.tid = ids,
		.cpu = hit->cpu,
		.site = hit->index,
		.event = hit->site->event,
		.size = size,
		.call_depth = hit->call_depth,
	};
}

/* Store the caller in @head and the call chain after the record. Returns the added size. */
static __always_inline u64 add_callers(const struct hit *hit, struct hprobe_sample_head *head,
				       struct record_buffer *buf, u32 max_stack)
{
	const struct hprobe_site_descriptor *info = &hit->site->info;
	bool returns = hit->event->counts_on == HPROBE_RETURN;
	u64 top = get_sp(hit->ctx);

	if (!frame_limit || !buf || !max_stack) {
		if (returns && !(info->flags & HPROBE_RETURN_PROBE))
			head->caller = read_return_address(hit->ctx, top, get_word_size(hit));
		return 0;
	}
	if (!returns && !(info->flags & HPROBE_NO_FRAME))
		top += info->sp_delta;
	head->caller = start_chain(hit, buf, top);
	head->nr_frames = walk_chain(hit, buf, head->size, max_stack - 1);
	return HPROBE_CHAIN_GAP + clamp_to(head->nr_frames, frame_limit) * sizeof(u64);
}

struct output {
	void *ctx;
	void *data;
	u64 size;
	u32 index;
	u32 written;
};

static long write_sample(u32 index, struct output *out)
{
	if (bpf_perf_event_output(out->ctx, &outputs, out->index, out->data, out->size))
		return true;
	out->written++;
	return false;
}

/* Returns how many of the @nr samples are in the ring buffer. */
static __always_inline u64 write_samples(const struct hit *hit, u64 nr,
					 const struct hprobe_sampling *sampling)
{
	struct hprobe_sample_head local_head, *head = &local_head;
	struct record_buffer *buf = NULL;
	u64 size = HPROBE_RECORD_FIXED;
	struct output out = {};

	/* In a run without fields and chains, a sample fits on the stack. */
	if (use_stores || frame_limit) {
		buf = acquire_record(hit);
		if (!buf)
			return 0;
		head = (void *)buf->record - HPROBE_SAMPLE_LEAD;
		size = fill_record(hit, buf);
	}
	fill_head(hit, head, size);
	if (hit->source == SOURCE_USER)
		size += add_callers(hit, head, buf, sampling->max_stack);
	out.size = HPROBE_SAMPLE_LEAD + size;
	out.ctx = hit->ctx;
	out.data = head;
	out.index = hit->cpu * shard_size + sampling->carrier;

	/* Calls that were made by tail jumps all end at once. */
	if (nr == 1)
		write_sample(0, &out);
	else
		bpf_loop(clamp_to(nr, MAX_SAMPLES_AT_ONCE), write_sample, &out, 0);
	if (buf)
		release_record(buf);
	return out.written;
}

static __always_inline void emit_samples(struct hit *hit, u64 calls)
{
	struct hprobe_sampling *sampling;
	u64 period, nr_samples = calls, lost;
	u32 event;

	if (hit->source == SOURCE_TRAMPOLINE || !use_samples)
		return;
	event = hit->site->event;
	sampling = bpf_map_lookup_elem(&samplings, &event);
	period = sampling ? sampling->period : 0;
	if (!period)
		return;
	if (period > 1)
		nr_samples =
			(__sync_fetch_and_add(&sampling->seen, calls) % period + calls) / period;
	if (!nr_samples)
		return;

	/* The helper can fail before the ring buffer counts a loss, so all are counted here. */
	lost = nr_samples - write_samples(hit, nr_samples, sampling);
	if (lost)
		atomic_add(hit->counters->lost, lost);
}

#endif /* __HIDDEN_PROBE_SAMPLE_H */
