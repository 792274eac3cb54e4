// SPDX-License-Identifier: GPL-2.0
/*
 * Finds everything in a file that may lead into a function: jumps, calls,
 * addresses taken by code, and pointers in data, relocations and symbols.
 *
 * Decoding the whole file would take seconds, so this uses the architecture's byte
 * search. That finds every real edge and a few false ones.
 */
#include <string.h>
#include <linux/bitmap.h>
#include <linux/kernel.h>
#include "decoded-function.h"

constexpr int CHUNK_SIZE = 64 << 10;
/* The functions around a gap are looked for at this many addresses, this far apart. */
constexpr int MAX_GAP_STEPS = 16;
constexpr int GAP_STEP = 16;

typedef u32 u32x4 __attribute__((vector_size(16)));

struct search {
	/* With finds_short_jumps it keeps only the near jumps, and otherwise all other edges. */
	struct hprobe_reference_search references;
	struct hprobe_code_file *code;
	struct hprobe_decoded_function *decoded; /* receives the edges; NULL to fill the index */
	int error;
};

static void add_inbound(struct search *search, u64 target, u64 from)
{
	struct hprobe_decoded_function *decoded = search->decoded;
	struct hprobe_edge edge = { target, from };

	if ((from && hprobe_decoded_function__contains(decoded, from - 1)) ||
	    !hprobe_decoded_function__find_target(decoded, target))
		return;
	if (hprobe_array__add(&decoded->inbound, edge))
		search->error = -ENOMEM;
}

static void record_reference(struct hprobe_reference_search *references, u64 target, u64 from,
			     enum hprobe_reference_kind kind)
{
	struct search *search = container_of(references, struct search, references);
	struct hprobe_edge edge = { target, kind == HPROBE_REFERENCE_JUMP ? from : 0 };
	bool is_near = edge.from && target - from + HPROBE_NEAR_JUMP < 2 * HPROBE_NEAR_JUMP;
	struct hprobe_code_file *code = search->code;

	if (target - references->start >= references->size ||
	    references->finds_short_jumps != is_near)
		return;
	if (search->decoded)
		add_inbound(search, target, edge.from);
	else if (!edge.from)
		__set_bit(target - code->start, code->referenced);
	else if (hprobe_array__add(&code->far_jumps, edge))
		search->error = -ENOMEM;
}

static void search_data(struct search *search, const u8 *bytes, u64 addr, size_t size)
{
	const u32 range_start = search->references.start, range_size = search->references.size;
	size_t word_size = hprobe_code_file__get_word_size(search->code);
	u32x4 values;

	for (size_t block = -addr % word_size; block < size; block += sizeof(values)) {
		memcpy(&values, bytes + block, sizeof(values));
		if (!hprobe_vector__get_sign_mask(values - range_start < range_size))
			continue;
		for (size_t i = block; i < block + sizeof(values) && i < size; i += word_size) {
			u64 pointer = 0;

			memcpy(&pointer, bytes + i, word_size);
			record_reference(&search->references, pointer, 0, HPROBE_REFERENCE_ADDRESS);
		}
	}
}

static void search_range(struct search *search, u64 addr, u64 end, bool is_code)
{
	u8 buffer[HPROBE_SCAN_LEAD + CHUNK_SIZE + HPROBE_SCAN_TRAIL],
		*bytes = buffer + HPROBE_SCAN_LEAD;

	memset(buffer, 0, HPROBE_SCAN_LEAD);
	while (addr < end) {
		size_t size = min_t(u64, end - addr, CHUNK_SIZE);
		size_t nr_read =
			hprobe_code_file__read(search->code, addr, bytes, size + HPROBE_SCAN_TRAIL);

		if (!nr_read)
			break;
		memset(bytes + nr_read, 0, size + HPROBE_SCAN_TRAIL - nr_read);
		size = min(size, nr_read);
		if (is_code)
			hprobe_arch.find_references(&search->references, bytes, addr, size);
		else
			search_data(search, bytes, addr, size);
		memmove(buffer, buffer + size, HPROBE_SCAN_LEAD);
		addr += size;
	}
}

static void search_file(struct search *search)
{
	search->references.finds_absolute = search->code->is_fixed;
	hprobe_array__for_each(&search->code->areas, area)
		search_range(search, area->addr, area->addr + area->size, area->is_code);
}

/* Near jumps are found around each function, which keeps most jumps out of the index. */
static void search_near_jumps(struct search *search)
{
	const u64 distance = HPROBE_NEAR_JUMP + HPROBE_INSN_MAX;
	u64 start = search->references.start, end = start + search->references.size;

	search->references.finds_absolute = false;
	search->references.finds_short_jumps = true;
	search_range(search, start - min(distance, start - search->code->start), start, true);
	search_range(search, end, min(end + distance, search->code->end), true);
}

static int build_index(struct hprobe_code_file *code)
{
	struct search search = {
		{ code->start, code->end - code->start, .report = record_reference }, .code = code
	};

	code->referenced = bitmap_zalloc(search.references.size);
	if (!code->referenced)
		return -ENOMEM;
	search_file(&search);
	hprobe_array__sort(&code->far_jumps, hprobe_compare_keys);
	if (search.error)
		zfree(&code->referenced);
	return search.error;
}

static void search_index(struct search *search)
{
	const struct hprobe_code_file *code = search->code;
	const struct hprobe_edges *jumps = &code->far_jumps;
	u64 start = search->references.start, end = start + search->references.size;
	size_t bit = start - code->start;

	for_each_set_bit_from(bit, code->referenced, end - code->start)
		add_inbound(search, code->start + bit, 0);
	for (size_t i = hprobe_array__partition(jumps, jump, jump->target < start);
	     i < jumps->nr && jumps->entries[i].target < end; i++)
		add_inbound(search, jumps->entries[i].target, jumps->entries[i].from);
}

int hprobe_decoded_function__find_inbound(struct hprobe_decoded_function *decoded)
{
	struct hprobe_code_file *code = decoded->code;
	struct search search = {
		{ decoded->addr, decoded->size, .report = record_reference }, code, decoded, 0
	};

	if (decoded->inbound_found)
		return 0;
	if (code->searches_left) {
		code->searches_left--;
		search_file(&search);
	} else {
		if (!code->referenced && build_index(code))
			return -ENOMEM;
		search_index(&search);
	}

	search_near_jumps(&search);
	decoded->inbound_found = !search.error;
	return search.error;
}

/* Return the boundary of the next function from @addr in the direction of @step, or 0. */
static u64 find_gap_boundary(const struct hprobe_code_file *code, u64 addr, int step)
{
	struct hprobe_function function;

	for (int i = 0; i < MAX_GAP_STEPS; i++) {
		addr += step;
		if (!hprobe_binary__find_function_at(code->binary, addr, &function))
			return step < 0 ? function.addr + function.size : function.addr;
	}
	return 0;
}

/*
 * Decode the code between the two known functions around @addr, such as that of crtbegin.o,
 * which has neither symbol sizes nor unwind entries. Sets *@gap to NULL if that is not reliable.
 */
static int decode_gap(struct hprobe_code_file *code, u64 addr, struct hprobe_decoded_function **gap)
{
	u64 start = find_gap_boundary(code, addr, -GAP_STEP);
	struct hprobe_function function = { start, find_gap_boundary(code, addr, GAP_STEP) - start,
					    NULL };
	int ret = hprobe_decoded_function__get(code, &function, gap);

	/* Zero padding decodes too, and may hide the start of the next instruction. */
	for (size_t i = 0; *gap && i < (*gap)->insns.nr; i++) {
		if (!(*gap)->bytes[(*gap)->insns.entries[i].addr - start])
			*gap = NULL;
	}
	return ret;
}

int hprobe_edge__is_real(struct hprobe_code_file *code, const struct hprobe_edge *edge)
{
	const struct hprobe_insn *insn;
	struct hprobe_decoded_function *source;
	int ret;

	if (!edge->from)
		return 1;
	ret = hprobe_decoded_function__get_containing(code, edge->from - 1, &source);
	if (!ret && !source)
		ret = decode_gap(code, edge->from - 1, &source);
	if (ret || !source || source->undecodable_addr)
		return ret ?: 1;
	insn = hprobe_insns__find(&source->insns, edge->from - 1);
	return insn && hprobe_insn__jumps(insn) && insn->target == edge->target;
}
