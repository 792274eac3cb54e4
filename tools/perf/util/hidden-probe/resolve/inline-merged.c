// SPDX-License-Identifier: GPL-2.0
/*
 * Handles code that LLVM merged, by tail merging or by hoisting it out of both arms of a branch.
 *
 * A merged instruction keeps what its source positions have in common. If it comes from two calls
 * of one function, it forms a merged instance, whose call has no line or no column. The rest of
 * each call stays in an instance of its own, a sibling. If the positions have nothing in common,
 * the instruction gets line 0 in the caller, and the instance is lost.
 */
#include "inline-flow.h"

bool hprobe_inline_flow__is_merged(const struct hprobe_inline_flow *flow,
				   const struct hprobe_instance *instance)
{
	return flow->compiler == HPROBE_COMPILER_LLVM &&
	       (instance->lacks_call_line || (instance->lacks_call_column && flow->has_columns));
}

void hprobe_inline_flow__add_siblings(struct hprobe_inline_flow *flow, u32 head)
{
	struct hprobe_block_signature block;
	struct hprobe_signature key;

	hprobe_block_signature__init(&block, flow, head);
	key = hprobe_inline_flow__get_signature(flow, block.key);
	for (u32 i = 0; i < flow->graph.nr; i++) {
		if (!flow->nodes[i].owner)
			continue;
		/* Each instance has its own nested instances. */
		key.scope = flow->nodes[i].scope;
		if (hprobe_signature__is_equal(key, hprobe_inline_flow__get_signature(flow, i)))
			flow->nodes[i].owner->duplicate_of = flow->instance;
	}
	for (u32 i = 0; i < flow->graph.nr; i++) {
		struct hprobe_node_state *state = &flow->nodes[i];

		state->flags &= ~(HPROBE_NODE_FROM_INSIDE | HPROBE_NODE_FROM_OUTSIDE);
		if (state->owner && state->owner->duplicate_of != flow->instance &&
		    !flow->graph.entries[i].insn->nop)
			state->flags = (state->flags & HPROBE_NODE_VISITED) | HPROBE_NODE_SIBLING;
	}
	hprobe_inline_flow__propagate_states(flow);
}

bool hprobe_inline_flow__precedes_sibling(struct hprobe_inline_flow *flow, u32 head)
{
	bool is_pure = !(flow->nodes[head].flags & HPROBE_NODE_BEFORE_EFFECT);

	hprobe_inline_flow__search_from(flow, head);
	for (size_t i = 0; i < flow->queue_length; i++) {
		u32 index = flow->queue[i];
		const struct hprobe_node_state *state = &flow->nodes[index];

		if (state->owner && state->line &&
		    !hprobe_inline_flow__is_merged(flow, state->owner)) {
			/* A whole call starts no later. Pure code can match by chance. */
			if (is_pure || state->flags & HPROBE_NODE_SIBLING ||
			    state->line > flow->nodes[head].line)
				return true;
			continue;
		}
		hprobe_inline_flow__enqueue_forward(flow, index);
	}
	return false;
}

/* An instruction that only loads an address has no position, and continues the previous row. */
static bool lacks_position(const struct hprobe_inline_flow *flow, u32 index)
{
	const struct hprobe_flow_node *node = &flow->graph.entries[index];
	struct hprobe_effects effects;

	if (!hprobe_inline_flow__get_position(flow, index).line)
		return true;
	hprobe_decoded_function__get_effects(node->decoded, node->insn, &effects);
	return !node->has_side_effect && effects.known && effects.access == HPROBE_ACCESS_NONE &&
	       flow->rows.entries[flow->nodes[index].row - 1].addr != node->insn->addr;
}

/* Find a node without a position that names @operand, which the caller's code does not use. */
static bool find_lost_copy(struct hprobe_inline_flow *flow, u64 operand, u32 *copy)
{
	bool is_found = false;

	*flow->budget -= flow->graph.nr;
	for (u32 i = 0; i < flow->graph.nr; i++) {
		const struct hprobe_flow_node *node = &flow->graph.entries[i];

		if (node->insn->target != operand || flow->nodes[i].owner)
			continue;
		if (lacks_position(flow, i)) {
			is_found = true;
			*copy = i;
		} else if (node->has_side_effect) {
			return false;
		}
	}
	return is_found;
}

int hprobe_inline_flow__check_lost_instances(struct hprobe_inline_flow *flow)
{
	u32 copy = 0;

	if (flow->compiler != HPROBE_COMPILER_LLVM)
		return 0;
	hprobe_offsets__sort(&flow->key_operands);
	hprobe_array__for_each(&flow->key_operands, operand) {
		if (*flow->budget <= 0)
			return -E2BIG;
		if (find_lost_copy(flow, *operand, &copy))
			return hprobe_inline_flow__mark_inexact(
				flow, copy, "was merged with other code, and DWARF omits it");
	}
	return 0;
}
