/* SPDX-License-Identifier: GPL-2.0 */
/* Runs the bytecode of a site, to filter a hit or to write its record. */
#ifndef __HIDDEN_PROBE_ARGS_H
#define __HIDDEN_PROBE_ARGS_H

#include "buffers.h"
#include "hit.h"
#include "interpreter.h"

enum {
	PROGRAM_RECORD,
	PROGRAM_FILTER,
};

static __always_inline void run_program(struct interpreter *state, const struct hit *hit, __u16 pc,
					u32 buffer)
{
	*state = (struct interpreter){
		.entry_values = use_entry_values ? hit->entry_values : 0,
		.start = hit->site->args,
		.buffer = buffer,
		.pc = pc,
		.kernel = hit->source == SOURCE_KPROBE,
	};
	hprobe_run_bytecode((void *)hit->ctx, state);
}

static __always_inline bool run_filter(struct hit *hit)
{
	struct record_buffer *buf;
	struct interpreter state;

	if (hit->source == SOURCE_TRAMPOLINE || !use_filters || !hit->site->args)
		return true;
	run_program(&state, hit, PROGRAM_FILTER, NO_BUFFER);
	if (use_patterns) {
		buf = get_buffer(state.buffer);
		if (buf)
			release_record(buf);
	}
	if (state.pc < HPROBE_REJECT)
		atomic_add(hit->counters->table_full, 1);
	else if (state.pc == HPROBE_REJECT && state.has_unknown)
		atomic_add(hit->counters->unread, 1);
	return state.pc == HPROBE_ACCEPT;
}

/*
 * Write the fields of @hit to buf->record, after the first HPROBE_RECORD_FIXED
 * bytes. Returns the size of the whole record, which the verifier knows to fit.
 */
static __always_inline u64 fill_record(const struct hit *hit, struct record_buffer *buf)
{
	struct interpreter state;

	if (hit->source == SOURCE_TRAMPOLINE || !use_stores || !hit->site->args)
		return HPROBE_RECORD_FIXED;
	run_program(&state, hit, PROGRAM_RECORD, buf->index);
	return clamp_to(state.size, record_limit);
}

/* Write the words that the return of the call at @hit needs to buf->record. */
static __always_inline void fill_entry_values(const struct hit *hit, struct record_buffer *buf)
{
	u32 start = hit->site->args;
	const struct hprobe_op *first = bpf_map_lookup_elem(&ops, &start);
	struct interpreter state;

	if (first)
		run_program(&state, hit, first->no, buf->index);
}

#endif /* __HIDDEN_PROBE_ARGS_H */
