/* SPDX-License-Identifier: GPL-2.0 */
/*
 * --end-event and --match. A span is the time from a start event to its end event.
 *
 * A start that is deeper in the stack than an open one is nested in it. Any other start
 * replaces the open one, which then never ends.
 */
#ifndef __HIDDEN_PROBE_SPANS_H
#define __HIDDEN_PROBE_SPANS_H

#include "groups.h"
#include "open-calls.h"

/* The owner of a value of --match, unless another process has that value open. */
#define ANY_PROCESS 0ULL
/* With a pid, the owner of such a second span. */
constexpr u64 PROCESS_FLAG = 1ULL << 32;

const volatile bool use_spans;
const volatile bool use_matches;

static long hash_match_byte(u32 index, struct record_buffer **buf)
{
	struct hprobe_key_cursor *cursor = &(*buf)->cursor;
	u64 hash = cursor->scratch[0] ^ (*buf)->record[clamp_to(cursor->source++, record_limit)];

	hash *= 0x9e3779b97f4a7c15ULL;
	cursor->scratch[0] = hash ^ hash >> 32;
	return false;
}

/*
 * Write the --match value of the record of @event in @buffer to cursor.scratch[0]. Returns
 * false if it is unreadable. This function is global, and separate to fit the stack.
 */
__noinline int hprobe_read_match(u32 event, u32 buffer)
{
	const struct hprobe_bpf_event *descriptor =
		use_matches ? bpf_map_lookup_elem(&events, &event) : NULL;
	struct record_buffer *buf = descriptor ? get_buffer(buffer) : NULL;
	const struct hprobe_event_context *context;
	u32 shift;
	u8 *field;
	u64 value;

	if (!buf)
		return false;
	context = &descriptor->context;
	field = buf->record + clamp_to(context->match_offset, record_limit);
	if (field[clamp_to(context->match_size, sizeof(u64))])
		return false;
	shift = (64 - 8 * context->match_size) % 64;
	value = *(u64 *)field << shift;
	value = context->match_kind == HPROBE_OPERAND_SIGNED ? (s64)value >> shift : value >> shift;
	buf->cursor.scratch[0] = value;
	if (context->match_kind == HPROBE_OPERAND_STRING) {
		buf->cursor.source = (__u16)value;
		buf->cursor.scratch[0] = value >> 16;
		bpf_loop(value >> 16, hash_match_byte, &buf, 0);
	}
	return true;
}

/* Set @position for a start or an end. Returns false if its --match value is not in @buffer. */
static __always_inline bool locate_span(struct stack_position *position,
					const struct hprobe_event_context *context, u64 sp,
					u32 buffer)
{
	struct record_buffer *buf;

	if (!use_matches || !context->match_kind) {
		init_position(position, context->tracker, get_tracker(context->tracker)->is_go, sp);
		return true;
	}
	buf = get_buffer(buffer);
	if (!buf)
		return false;
	position->key = (struct open_call_key){ get_process_id() | PROCESS_FLAG,
						buf->cursor.scratch[0], context->tracker };
	position->depth = 0;
	if (!find_open_call(&position->key))
		position->key.owner = ANY_PROCESS;
	return true;
}

static long pop_replaced_span(u32 iteration, struct stack_position *position)
{
	struct open_call *call = find_open_call(&position->key);

	if (!call || call->depth < position->depth)
		return true;
	pop_call(&position->key, call);
	return false;
}

/* These two are global, to be verified once. @group is HPROBE_NO_ID for an uncounted start. */

__noinline int hprobe_start_span(u32 index, u64 sp, u32 buffer, u32 group)
{
	struct stack_position position;
	const struct hprobe_bpf_event *event = use_spans ? init_site(&position, index) : NULL;
	struct hprobe_histogram *histogram;
	struct open_call *call = NULL;

	if (!event)
		return 0;
	if (locate_span(&position, &event->context, sp, buffer)) {
		/* The processes of a server use the same addresses and descriptors. */
		call = position.key.owner == ANY_PROCESS ? find_open_call(&position.key) : NULL;
		if (call && call->span.pid != get_process_id())
			position.key.owner = get_process_id() | PROCESS_FLAG;
		bpf_loop(MAX_OPEN_CALLS, pop_replaced_span, &position, 0);
		call = push_call(&position.key, find_open_call(&position.key));
	}
	histogram = bpf_map_lookup_elem(&histograms, &position.site->event);
	if (histogram && group != HPROBE_NO_ID)
		atomic_add(*(call ? &histogram->opened : &histogram->untimed), 1);
	if (!call)
		return 0;
	call->depth = position.depth;
	call->event = position.site->event;
	call->span.group = group;
	call->span.pid = get_process_id();
	call->span.start_ns = group == HPROBE_NO_ID ? 0 : bpf_ktime_get_ns();
	return 0;
}

/* If the span was timed, it writes the duration to *@ns. Returns its group, or HPROBE_NO_ID. */
__noinline u32 hprobe_end_span(u32 index, u64 sp, u32 buffer, u64 *ns)
{
	struct stack_position position;
	const struct hprobe_bpf_event *event = use_spans ? init_site(&position, index) : NULL;
	struct hprobe_histogram *histogram;
	struct open_call *call = NULL;
	u32 group = HPROBE_NO_ID;

	if (!event || !ns)
		return group;
	*ns = bpf_ktime_get_ns();
	if (locate_span(&position, &event->context, sp, buffer))
		call = find_open_call(&position.key);
	if (!call) {
		u32 *start_event = &get_tracker(event->context.tracker)->start_event;

		event = bpf_map_lookup_elem(&events, start_event);
		histogram = bpf_map_lookup_elem(&histograms, start_event);
		if (histogram && event && event->enabled)
			atomic_add(histogram->unstarted, 1);
		return group;
	}
	histogram = bpf_map_lookup_elem(&histograms, &call->event);
	if (histogram && call->span.start_ns) {
		*ns = *ns > call->span.start_ns ? *ns - call->span.start_ns : 0;
		group = call->span.group;
		atomic_add(histogram->closed, 1);
		add_to_histogram(histogram, *ns);
	}
	pop_call(&position.key, call);
	return group;
}

/* Start or end a span at @hit. A start that is not counted still takes its end. */
static __always_inline void handle_span(struct hit *hit, bool is_counted)
{
	const struct hprobe_event_context *context = &hit->event->context;
	struct record_buffer *buf = NULL;
	u32 buffer = NO_BUFFER;
	u64 sp, ns = 0;

	if (hit->source == SOURCE_TRAMPOLINE || !use_spans ||
	    (context->tracking != HPROBE_TRACK_START && context->tracking != HPROBE_TRACK_END))
		return;
	if (use_matches && context->match_kind)
		buf = acquire_record(hit);
	if (buf) {
		fill_record(hit, buf);
		if (hprobe_read_match(hit->site->event, buf->index))
			buffer = buf->index;
	}
	sp = get_call_sp(hit, hit->event->counts_on == HPROBE_ENTRY);
	if (context->tracking == HPROBE_TRACK_START) {
		hprobe_start_span(hit->index, sp, buffer, is_counted ? hit->group : HPROBE_NO_ID);
	} else {
		hit->group = hprobe_end_span(hit->index, sp, buffer, &ns);
		if (hit->group != HPROBE_NO_ID)
			aggregate_duration(hit, ns);
	}
	if (buf)
		release_record(buf);
}

#endif /* __HIDDEN_PROBE_SPANS_H */
