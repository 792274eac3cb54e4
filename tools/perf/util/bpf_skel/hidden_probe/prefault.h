/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Faults in the pages that a user probe's arguments are on.
 *
 * Only a sleepable program can, and such a program may not use the map that
 * samples are written through. So a second program runs first, and touches each
 * address that the site's instructions will read, whatever its filter says.
 */
#ifndef __HIDDEN_PROBE_PREFAULT_H
#define __HIDDEN_PROBE_PREFAULT_H

#include "chain.h"
#include "entry-values.h"
#include "interpreter.h"
#include "target.h"

constexpr int STRING_CHUNK_SIZE = 128;

static __always_inline void prefault_page(u64 addr)
{
	u8 byte;

	if (addr >= PAGE_SIZE)
		bpf_copy_from_user(&byte, sizeof(byte), (void *)addr);
}

static __always_inline void prefault_range(u64 addr, u64 size)
{
	prefault_page(addr);
	if (addr % PAGE_SIZE + size > PAGE_SIZE)
		prefault_page(addr + size - 1);
}

/* Returns whether the string at *@addr ends in chunk @index, or reaches an absent page there. */
static long scan_chunk(u32 index, u64 *addr)
{
	u64 start = *addr + (u64)index * STRING_CHUNK_SIZE;
	char chunk[STRING_CHUNK_SIZE + 1];
	long length = bpf_probe_read_user_str(chunk, sizeof(chunk), (void *)start);

	/* No string that is kept spans more than two pages. */
	if (length < 0)
		prefault_page(start + STRING_CHUNK_SIZE);
	return length <= STRING_CHUNK_SIZE;
}

static __always_inline void prefault_string(const struct interpreter *state, u64 limit)
{
	u64 addr = state->value;

	if (state->counted) {
		if (state->counted > 1)
			prefault_range(addr, state->counted - 1);
		return;
	}
	prefault_page(addr);
	if (addr >= PAGE_SIZE && addr % PAGE_SIZE + limit >= PAGE_SIZE)
		bpf_loop(clamp_to(limit, HPROBE_MAX_STRING) / STRING_CHUNK_SIZE + 1, scan_chunk,
			 &addr, 0);
}

/* Runs the instructions in sequence, without their jumps. Returns whether they have ended. */
static long prefault_step(u32 iteration, struct run *run)
{
	struct interpreter *state = run->state;
	const struct hprobe_op *op = get_op(state, state->pc), *first = get_op(state, 0);
	__u16 pc = state->pc;

	if (!op || !first)
		return true;
	if (op->code == HPROBE_OP_LOAD && !state->unread)
		prefault_range(state->value + op->imm, op->arg);
	if (use_libcxx_strings && op->code == HPROBE_OP_LIBCXX_STRING && !state->unread)
		prefault_range(state->value, 3 * op->arg);
	compute_value(state, run->regs);
	extract_bits(state);

	op = accept_op(state, HPROBE_OP_STRING, HPROBE_OP_BYTES);
	if (op && !state->unread)
		prefault_string(state, op->imm);
	if (op || state->pc == pc) {
		state->pc += !op;
		state->counted = 0;
		state->unread = HPROBE_READ;
	}
	return state->pc > first->imm;
}

/* This function is global for the same reason as hprobe_run_bytecode(). */
__noinline int hprobe_run_prefault(struct bpf_user_pt_regs_t *ctx, struct interpreter *state)
{
	struct run run = { state, &ctx->regs };

	if (state)
		bpf_loop(HPROBE_REJECT, prefault_step, &run, 0);
	return 0;
}

struct prefault_walk {
	void *ctx;
	u32 index; /* of the site */
};

/* A sleepable program may not use the map of cgroups, so this cannot call match_target(). */
static long prefault_site(u32 iteration, struct prefault_walk *walk)
{
	u32 index = walk->index, event, shard;
	struct hit hit = { .site = bpf_map_lookup_elem(&sites, &index) };
	struct interpreter state = { .pc = 1 };

	if (!hit.site)
		return true;
	event = hit.site->event;
	hit.event = bpf_map_lookup_elem(&events, &event);
	state.start = hit.site->args;
	if (hit.site->info.flags & HPROBE_PREFAULT && hit.event && hit.event->enabled &&
	    (!by_task || match_task(&hit, &shard) == INSIDE)) {
		if (has_entry_values(&hit))
			state.entry_values = find_entry_values(walk->ctx, index, 0);
		hprobe_run_prefault(walk->ctx, &state);
	}
	walk->index = hit.site->next - 1;
	return !hit.site->next;
}

#endif /* __HIDDEN_PROBE_PREFAULT_H */
