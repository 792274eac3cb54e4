// SPDX-License-Identifier: GPL-2.0
/* A bounded search of the control flow graph for the first use of a register. */
#include <string.h>
#include <linux/kernel.h>
#include "util/hidden-probe/symbol/binary.h"
#include "liveness.h"

constexpr int MAX_BLOCKS = 32;
constexpr int MAX_BLOCK_INSNS = 128;
/* The callers of a local function are in its compilation unit, and so are near. */
constexpr u64 SEARCH_STEP = 4096;
constexpr u64 MAX_CALLER_DISTANCE = 1 << 20;

struct worklist {
	struct block {
		u64 addr;
		u64 reg_mask; /* the registers that no instruction on the path has written */
	} blocks[MAX_BLOCKS];
	int nr_blocks;
};

struct caller_search {
	struct hprobe_reference_search references;
	const struct hprobe_binary *binary;
	bool is_result_read;
};

bool hprobe_dataflow__read(struct hprobe_dataflow *dataflow, const struct hprobe_binary *binary,
			   u64 addr)
{
	bool is_32bit = hprobe_binary__is_32bit(binary);
	size_t size;
	const u8 *bytes = hprobe_binary__get_bytes(binary, addr, &size);

	if (!bytes || hprobe_arch.decode_dataflow(dataflow, bytes, size, addr, is_32bit))
		return false;
	if (dataflow->insn.flow == HPROBE_FLOW_CALL) {
		bytes = hprobe_binary__get_bytes(binary, dataflow->insn.target, &size);
		hprobe_arch.fold_pc_load(dataflow, bytes, size, is_32bit);
	}
	return true;
}

static void add_block(struct worklist *worklist, u64 addr, u64 reg_mask)
{
	for (int i = 0; i < worklist->nr_blocks; i++) {
		if (worklist->blocks[i].addr == addr)
			return;
	}
	if (worklist->nr_blocks < MAX_BLOCKS)
		worklist->blocks[worklist->nr_blocks++] = (struct block){ addr, reg_mask };
}

static bool is_read_in_block(const struct hprobe_binary *binary, struct block block,
			     struct worklist *worklist)
{
	struct hprobe_dataflow dataflow;
	const struct hprobe_insn *insn = &dataflow.insn;

	for (int i = 0; i < MAX_BLOCK_INSNS && block.reg_mask; i++, block.addr += insn->len) {
		if (!hprobe_dataflow__read(&dataflow, binary, block.addr))
			break;
		if (dataflow.inputs & block.reg_mask)
			return true;
		if (hprobe_insn__jumps(insn))
			add_block(worklist, insn->target, block.reg_mask);
		if (!dataflow.effects.known && insn->flow != HPROBE_FLOW_BRANCH)
			break;
		block.reg_mask &= ~dataflow.effects.writes;
	}
	return false;
}

bool hprobe_liveness__is_read(const struct hprobe_binary *binary, u64 addr, u64 reg_mask)
{
	struct worklist worklist = { .blocks = { { addr, reg_mask } }, .nr_blocks = 1 };

	for (int i = 0; i < worklist.nr_blocks; i++) {
		if (is_read_in_block(binary, worklist.blocks[i], &worklist))
			return true;
	}
	return false;
}

static void check_caller(struct hprobe_reference_search *references, u64 target, u64 from,
			 enum hprobe_reference_kind kind)
{
	struct caller_search *search = container_of(references, struct caller_search, references);

	if (kind == HPROBE_REFERENCE_CALL && target == references->start && !search->is_result_read)
		search->is_result_read =
			hprobe_liveness__is_read(search->binary, from, BIT(HPROBE_REG_RESULT));
}

/* Check the calls in the SEARCH_STEP bytes after @start. */
static void search_callers(struct caller_search *search, u64 start)
{
	u8 buffer[HPROBE_SCAN_LEAD + SEARCH_STEP + HPROBE_SCAN_TRAIL] = {};
	size_t size;
	const u8 *bytes = hprobe_binary__get_bytes(search->binary, start, &size);

	if (!bytes || !hprobe_binary__is_code(search->binary, start))
		return;
	memcpy(buffer, bytes, min(size, sizeof(buffer)));
	hprobe_arch.find_references(&search->references, buffer + HPROBE_SCAN_LEAD,
				    start + HPROBE_SCAN_LEAD, min_t(size_t, size, SEARCH_STEP));
}

bool hprobe_liveness__is_result_read(const struct hprobe_binary *binary, u64 function_addr)
{
	struct caller_search search = { { function_addr, 1, .report = check_caller },
					binary,
					false };
	u64 page = function_addr - function_addr % SEARCH_STEP;

	for (u64 distance = 0; distance < MAX_CALLER_DISTANCE && !search.is_result_read;
	     distance += SEARCH_STEP) {
		search_callers(&search, page + distance);
		search_callers(&search, page - distance - SEARCH_STEP);
	}
	return search.is_result_read;
}

bool hprobe_liveness__is_written(const struct hprobe_binary *binary, u64 addr, u8 reg)
{
	struct hprobe_dataflow dataflow;

	for (int i = 0; i < MAX_BLOCK_INSNS; i++, addr += dataflow.insn.len) {
		if (!hprobe_dataflow__read(&dataflow, binary, addr) ||
		    (dataflow.insn.flow != HPROBE_FLOW_NEXT &&
		     dataflow.insn.flow != HPROBE_FLOW_BRANCH))
			break;
		if (dataflow.effects.writes & BIT(reg))
			return true;
	}
	return false;
}
