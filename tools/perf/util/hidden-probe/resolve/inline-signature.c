// SPDX-License-Identifier: GPL-2.0
/*
 * Unrolling, peeling and jump threading duplicate code, and optimize each copy on its own. A copy
 * may lose loads and computations, but keeps its stores and calls, with their source positions.
 */
#include <dwarf.h>
#include <linux/kernel.h>
#include "inline-flow.h"
#include "util/hidden-probe/symbol/units.h"

/* The number of leading instructions that identify a block without a store or a call. */
constexpr size_t DUPLICATE_LENGTH = 3;
/* A displacement below this is an offset in an object, and no address. */
constexpr u64 MIN_STATIC_ADDRESS = 4096;

/* The opcode without its prefixes. The sense of a branch varies among duplicates. */
static u16 get_opcode(const struct hprobe_flow_node *node)
{
	const u8 *bytes = node->decoded->bytes + (node->insn->addr - node->decoded->addr);
	const u8 *last = bytes + node->insn->len - 1;

	if (node->insn->flow != HPROBE_FLOW_NEXT)
		return 0xff00 | node->insn->flow;
	while (bytes < last && (*bytes == 0x66 || *bytes == 0xf2 || *bytes == 0xf3 ||
				(!node->decoded->code->is_32bit && (*bytes & 0xf0) == 0x40)))
		bytes++;
	/* After 0x80 to 0x83, 0xf6, 0xf7, 0xfe and 0xff, the ModRM byte selects the operation. */
	if (bytes < last && ((*bytes & 0xfc) == 0x80 || (*bytes & 0xf6) == 0xf6))
		return (bytes[1] & 0x38) << 9 | *bytes;
	return *bytes == 0x0f && bytes < last ? 0x0f00 | bytes[1] : *bytes;
}

struct hprobe_signature hprobe_inline_flow__get_signature(const struct hprobe_inline_flow *flow,
							  u32 index)
{
	struct hprobe_source_position position = hprobe_inline_flow__get_position(flow, index);
	const struct hprobe_flow_node *node = &flow->graph.entries[index];
	const struct hprobe_insn *insn = node->insn;
	bool has_operand = insn->flow == HPROBE_FLOW_CALL ||
			   (insn->memory && insn->target >= MIN_STATIC_ADDRESS);

	return (struct hprobe_signature){
		.operand = has_operand ? insn->target : 0,
		.scope = flow->nodes[index].scope,
		.line = position.line,
		/* LLVM repeats the previous column in a row without a line. */
		.column = position.line ? position.column : 0,
		.opcode = get_opcode(node),
	};
}

static bool has_same_position(struct hprobe_signature a, struct hprobe_signature b)
{
	return a.scope == b.scope && a.line == b.line && a.column == b.column;
}

bool hprobe_signature__is_equal(struct hprobe_signature a, struct hprobe_signature b)
{
	return has_same_position(a, b) && a.opcode == b.opcode && a.operand == b.operand;
}

/* Rustc gives each expansion of a macro the positions of its definition, above the function. */
static bool is_in_macro(const struct hprobe_inline_flow *flow, u32 index)
{
	const struct hprobe_node_state *state = &flow->nodes[index];

	return !state->scope && state->line &&
	       state->line < hprobe_die__get_number(&flow->instance->die, DW_AT_decl_line, 0);
}

void hprobe_block_signature__init(struct hprobe_block_signature *block,
				  const struct hprobe_inline_flow *flow, u32 head)
{
	*block = (struct hprobe_block_signature){ .head = head, .key = head };
	for (u32 i = head; i < flow->graph.nr && block->nr < HPROBE_MAX_SIGNATURES / 2; i++) {
		const struct hprobe_flow_node *node = &flow->graph.entries[i];
		bool is_own = flow->nodes[i].flags & HPROBE_NODE_OWN;

		if (i > head && node->insn->marks & (HPROBE_MARK_TARGET | HPROBE_MARK_LABEL))
			break;
		if (is_own)
			block->entries[block->nr++] = hprobe_inline_flow__get_signature(flow, i);
		if (hprobe_insn__jumps(node->insn) || !hprobe_insn__continues(node->insn))
			break;
		if (is_own && node->has_side_effect && !block->has_effect &&
		    !is_in_macro(flow, i)) {
			block->key = i;
			block->has_effect = true;
		}
		--*flow->budget;
	}
}

size_t hprobe_block_signature__count_copies(const struct hprobe_block_signature *block,
					    struct hprobe_signature signature)
{
	size_t count = 0;

	for (size_t i = 0; i < block->nr; i++)
		count += hprobe_signature__is_equal(block->entries[i], signature);
	return count;
}

bool hprobe_block_signature__is_duplicate(const struct hprobe_block_signature *block,
					  const struct hprobe_block_signature *original,
					  const struct hprobe_inline_flow *flow)
{
	if (original->has_effect)
		return hprobe_signature__is_equal(
			hprobe_inline_flow__get_signature(flow, block->key),
			hprobe_inline_flow__get_signature(flow, original->key));
	for (size_t i = 0; i < min(original->nr, DUPLICATE_LENGTH); i++) {
		if (!hprobe_block_signature__count_copies(block, original->entries[i]))
			return false;
	}
	return true;
}

bool hprobe_block_signature__extends_key(const struct hprobe_block_signature *block,
					 const struct hprobe_inline_flow *flow, u32 index)
{
	struct hprobe_signature key = hprobe_inline_flow__get_signature(flow, block->key);
	bool has_other_position = false;

	for (size_t i = 0; i < block->nr; i++)
		has_other_position |= !has_same_position(block->entries[i], key);
	for (; has_other_position && index && --*flow->budget > 0; index--) {
		if (!has_same_position(hprobe_inline_flow__get_signature(flow, index), key))
			break;
		if (flow->nodes[index].flags & HPROBE_NODE_KEY)
			return true;
	}
	return false;
}

bool hprobe_block_signature__is_distinctive(const struct hprobe_block_signature *block)
{
	for (size_t i = 1; i < min(block->nr, DUPLICATE_LENGTH); i++) {
		if (!has_same_position(block->entries[i], block->entries[0]))
			return true;
	}
	return block->has_effect;
}
