// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the entries of an inline instance from its address ranges.
 *
 * A head is an own instruction that control flow reaches from outside the instance. It starts a
 * call if no path from another part of the instance leads to it, or if it duplicates a head that
 * does, as after loop peeling. Otherwise it continues a call, as code that was sunk does.
 */
#include <linux/kernel.h>
#include "inline-flow.h"

/* The number of instructions by which GCC may move code of an instance above its marker. */
constexpr size_t MAX_MARKER_DISTANCE = 64;

/* What precedes a head on the paths that reach it from outside. */
struct ancestry {
	bool has_root;	   /* no part of the instance, on some path */
	bool has_earlier;  /* an earlier part, in the same loop iteration */
	bool has_own_loop; /* the head itself, on a path without an entry */
};

static bool has_flag(const struct hprobe_inline_flow *flow, u32 index, unsigned int flag)
{
	return flow->nodes[index].flags & flag;
}

static bool is_loop_header(const struct hprobe_flow_graph *graph, u32 index)
{
	hprobe_flow_graph__for_each_predecessor(graph, index, predecessor) {
		if (graph->entries[*predecessor].order >= graph->entries[index].order)
			return true;
	}
	return false;
}

/* Whether the last significant instruction before node @index in its block is the caller's. */
static bool follows_caller(const struct hprobe_inline_flow *flow, u32 index)
{
	for (; index && flow->graph.entries[index - 1].insn->flow == HPROBE_FLOW_NEXT; index--) {
		if (has_flag(flow, index - 1, HPROBE_NODE_OWN | HPROBE_NODE_FOREIGN))
			return has_flag(flow, index - 1, HPROBE_NODE_FOREIGN);
	}
	return false;
}

/* Whether the start of @first recurs at node @index, which is no entry. */
static bool is_repeated_head(const struct hprobe_inline_flow *flow, u32 index,
			     const struct hprobe_block_signature *first)
{
	struct hprobe_block_signature block;

	if (!has_flag(flow, index, HPROBE_NODE_OWN) ||
	    has_flag(flow, index, HPROBE_NODE_FROM_OUTSIDE | HPROBE_NODE_KEY) ||
	    !hprobe_signature__is_equal(hprobe_inline_flow__get_signature(flow, index),
					hprobe_inline_flow__get_signature(flow, first->key)))
		return false;
	if (first->has_effect)
		return flow->graph.entries[index].has_side_effect &&
		       !hprobe_block_signature__extends_key(first, flow, index);
	hprobe_block_signature__init(&block, flow, index);
	return hprobe_block_signature__is_duplicate(&block, first, flow);
}

/* The iterations of an unrolled loop of the caller have its code between them, but no barrier. */
static bool is_iteration_start(const struct hprobe_inline_flow *flow, u32 index,
			       const struct hprobe_block_signature *first)
{
	return is_repeated_head(flow, index, first) && follows_caller(flow, index);
}

/* Whether each instruction of @first recurs on the straight path from its head to a barrier. */
static bool is_unrolled(struct hprobe_inline_flow *flow, const struct hprobe_block_signature *first)
{
	struct hprobe_block_signature path = {};

	/* add_unrolled() finds each copy of a store or a call. */
	if (first->has_effect || flow->compiler == HPROBE_COMPILER_GO)
		return false;
	for (u32 i = first->head; i < flow->graph.nr && path.nr < HPROBE_MAX_SIGNATURES; i++) {
		if (has_flag(flow, i, HPROBE_NODE_BARRIER) ||
		    (i > first->head && is_loop_header(&flow->graph, i)))
			break;
		/* add_unrolled() counts such an iteration. */
		if (i > first->head && is_iteration_start(flow, i, first))
			return false;
		if (has_flag(flow, i, HPROBE_NODE_OWN))
			path.entries[path.nr++] = hprobe_inline_flow__get_signature(flow, i);
		if (!hprobe_insn__continues(flow->graph.entries[i].insn))
			break;
	}
	for (size_t i = 0; i < first->nr; i++) {
		if (hprobe_block_signature__count_copies(&path, first->entries[i]) < 2)
			return false;
	}
	return true;
}

static bool has_outside_exit(const struct hprobe_inline_flow *flow, u32 index)
{
	return hprobe_inline_flow__get_exit_state(flow, index) & HPROBE_NODE_FROM_OUTSIDE;
}

static struct ancestry find_ancestry(struct hprobe_inline_flow *flow, u32 head)
{
	const struct hprobe_flow_graph *graph = &flow->graph;
	bool is_merged = hprobe_inline_flow__is_merged(flow, flow->instance);
	struct ancestry ancestry = {};

	hprobe_inline_flow__search_from(flow, head);
	for (size_t i = 0; i < flow->queue_length; i++) {
		const struct hprobe_flow_node *node = &graph->entries[flow->queue[i]];

		ancestry.has_root |= node->is_root &&
				     node->is_cleanup == graph->entries[head].is_cleanup;
		hprobe_flow_graph__for_each_predecessor(graph, flow->queue[i], predecessor) {
			if (graph->entries[*predecessor].order >= node->order)
				continue;
			/* A sibling that flows into @head has counted its own call. */
			if (is_merged && !i && !has_outside_exit(flow, *predecessor))
				continue;
			if (has_flag(flow, *predecessor,
				     HPROBE_NODE_OWN | HPROBE_NODE_ENTRY | HPROBE_NODE_SIBLING))
				ancestry.has_earlier = true;
			else
				hprobe_inline_flow__enqueue(flow, *predecessor);
		}
	}

	/* Search for a cycle through @head that has a barrier but no entry. */
	hprobe_inline_flow__start_search(flow);
	hprobe_flow_graph__for_each_predecessor(graph, head, predecessor) {
		if (has_outside_exit(flow, *predecessor))
			hprobe_inline_flow__enqueue(flow, *predecessor);
	}
	for (size_t i = 0; ancestry.has_earlier && i < flow->queue_length; i++) {
		ancestry.has_own_loop |= flow->queue[i] == head;
		if (has_flag(flow, flow->queue[i], HPROBE_NODE_ENTRY))
			continue;
		hprobe_flow_graph__for_each_predecessor(graph, flow->queue[i], predecessor)
			hprobe_inline_flow__enqueue(flow, *predecessor);
	}
	return ancestry;
}

/* Count the paths that reach @head from outside, on the last edges that only they take. */
static int add_outside_edges(struct hprobe_inline_flow *flow, u32 head)
{
	const struct hprobe_flow_graph *graph = &flow->graph;
	int ret = 0;

	if (!has_flag(flow, head, HPROBE_NODE_FROM_INSIDE))
		return hprobe_inline_flow__add_node(flow, head);
	hprobe_inline_flow__search_from(flow, head);
	for (size_t i = 0; !ret && i < flow->queue_length; i++) {
		u32 index = flow->queue[i];

		if (graph->entries[index].is_root)
			ret = hprobe_inline_flow__add_edge(flow, index, index);
		hprobe_flow_graph__for_each_predecessor(graph, index, predecessor) {
			unsigned int state = hprobe_inline_flow__get_exit_state(flow, *predecessor);

			if (ret || !(state & HPROBE_NODE_FROM_OUTSIDE))
				continue;
			if (!(state & HPROBE_NODE_FROM_INSIDE))
				ret = hprobe_inline_flow__add_edge(flow, *predecessor, index);
			else
				hprobe_inline_flow__enqueue(flow, *predecessor);
		}
	}
	return ret;
}

/* Whether a loop without a barrier has @head and code of the caller in it. */
static bool is_in_shared_loop(struct hprobe_inline_flow *flow, u32 head)
{
	bool has_caller_code;
	u32 header = head;

	while (header && !flow->graph.entries[header].insn->marks &&
	       has_flag(flow, header - 1, HPROBE_NODE_FROM_INSIDE))
		header--;
	return hprobe_inline_flow__find_loop(flow, header, &has_caller_code) && has_caller_code;
}

/* Orders the instructions of an instance by their position in its function's source. */
static u64 get_rank(const struct hprobe_inline_flow *flow, u32 index)
{
	return (u64)flow->nodes[index].line << 16 | flow->nodes[index].column;
}

/*
 * Whether @head directly follows another instance, whose call it may continue. GCC gives the
 * common end of two instances to one of them, so there the other's code is not after it in the
 * source. LLVM gives it to a merged instance.
 */
static bool continues_sibling(struct hprobe_inline_flow *flow, u32 head)
{
	bool is_merged = hprobe_inline_flow__is_merged(flow, flow->instance);
	u64 rank = get_rank(flow, head);
	bool follows_sibling = false;

	if (!is_merged && flow->compiler != HPROBE_COMPILER_GCC)
		return false;
	for (u32 i = head; i < flow->graph.nr; i++) {
		if (has_flag(flow, i, HPROBE_NODE_OWN))
			rank = min(rank, get_rank(flow, i));
		if (flow->graph.entries[i].insn->flow != HPROBE_FLOW_NEXT)
			break;
	}
	hprobe_inline_flow__search_from(flow, head);
	for (size_t i = 0; i < flow->queue_length; i++) {
		hprobe_flow_graph__for_each_predecessor(&flow->graph, flow->queue[i], predecessor) {
			const struct hprobe_node_state *state = &flow->nodes[*predecessor];

			if (state->flags & (HPROBE_NODE_IN_RANGES | HPROBE_NODE_SIBLING))
				continue;
			if (state->owner && is_merged)
				return true;
			if (state->owner && state->line)
				follows_sibling |= state->line <= rank >> 16;
			else if (!(state->flags & HPROBE_NODE_BARRIER))
				hprobe_inline_flow__enqueue(flow, *predecessor);
		}
	}
	for (u32 i = 0; follows_sibling && i < flow->graph.nr; i++) {
		if (flow->nodes[i].owner && flow->nodes[i].line && get_rank(flow, i) < rank)
			return true;
	}
	return false;
}

/* Why the executions of @block, which starts a call, may differ from the calls, or NULL. */
static const char *check_entry(struct hprobe_inline_flow *flow,
			       const struct hprobe_block_signature *block)
{
	u32 head = block->head;

	if (has_flag(flow, head, HPROBE_NODE_SPECULATED))
		return "may start ahead of its condition";
	if (continues_sibling(flow, head) || (hprobe_inline_flow__is_merged(flow, flow->instance) &&
					      hprobe_inline_flow__precedes_sibling(flow, head)))
		return "shares code with another instance";
	if (is_unrolled(flow, block))
		return "may be in an unrolled loop";
	if (has_flag(flow, head, HPROBE_NODE_FROM_INSIDE) && is_in_shared_loop(flow, head))
		return "starts at a loop that may be its own or its caller's";
	return NULL;
}

/* Why a head with @ancestry may not continue a call on each path, or NULL. */
static const char *check_continuation(const struct hprobe_inline_flow *flow,
				      struct ancestry ancestry)
{
	if (ancestry.has_own_loop)
		return "was partly hoisted out of a loop";
	if (hprobe_inline_flow__is_merged(flow, flow->instance))
		return "shares code with another instance";
	return ancestry.has_root ? "shares code with other paths" : NULL;
}

static int add_entry(struct hprobe_inline_flow *flow, const struct hprobe_block_signature *block)
{
	u64 operand = hprobe_inline_flow__get_signature(flow, block->key).operand;

	flow->nodes[block->head].flags |= HPROBE_NODE_ENTRY;
	if (block->has_effect) {
		flow->nodes[block->key].flags |= HPROBE_NODE_KEY;
		if (operand && hprobe_array__add(&flow->key_operands, operand))
			return -ENOMEM;
	}
	return add_outside_edges(flow, block->head);
}

static int add_head(struct hprobe_inline_flow *flow, u32 head, struct hprobe_block_signature *first)
{
	struct hprobe_block_signature block;
	struct ancestry ancestry;
	const char *reason;
	bool repeats_first;

	hprobe_block_signature__init(&block, flow, head);
	/* The caller has a side effect between an entry and its key, or a sibling is the entry. */
	if (has_flag(flow, block.key, HPROBE_NODE_KEY) ||
	    !has_flag(flow, head, HPROBE_NODE_FROM_OUTSIDE))
		return 0;
	ancestry = find_ancestry(flow, head);
	repeats_first = first->nr && flow->compiler != HPROBE_COMPILER_GO &&
			hprobe_block_signature__count_copies(
				&block, hprobe_inline_flow__get_signature(flow, first->key));
	if (ancestry.has_earlier && !repeats_first) {
		reason = check_continuation(flow, ancestry);
		return reason ? hprobe_inline_flow__mark_inexact(flow, head, reason) : 0;
	}

	reason = check_entry(flow, &block);
	if (!reason && ancestry.has_earlier &&
	    !hprobe_block_signature__is_duplicate(&block, first, flow))
		reason = "may have been duplicated";
	else if (!reason && first->nr && !repeats_first)
		reason = "starts with different code on different paths";
	if (reason && hprobe_inline_flow__mark_inexact(flow, head, reason))
		return -ENOMEM;
	if (!first->nr)
		*first = block;
	return add_entry(flow, &block);
}

/* List the heads in reverse postorder, as order << 32 | index. */
static int list_heads(struct hprobe_inline_flow *flow, bool is_cleanup,
		      struct hprobe_offsets *heads)
{
	for (u32 i = flow->own_start; i < flow->own_end; i++) {
		const struct hprobe_flow_node *node = &flow->graph.entries[i];

		if (has_flag(flow, i, HPROBE_NODE_OWN) &&
		    has_flag(flow, i, HPROBE_NODE_FROM_OUTSIDE) && node->is_cleanup == is_cleanup &&
		    hprobe_array__add(heads, (u64)node->order << 32 | i))
			return -ENOMEM;
	}
	hprobe_offsets__sort(heads);
	return 0;
}

/* The instance has no code, only a jmp, or only computations without a source line. */
static int add_remainder(struct hprobe_inline_flow *flow)
{
	const struct hprobe_flow_node *nodes = flow->graph.entries;
	Dwarf_Addr entry_pc;
	u32 first = 0;
	size_t count = 0;

	for (u32 i = 0; i < flow->graph.nr; i++) {
		if (!has_flag(flow, i, HPROBE_NODE_IN_RANGES) || nodes[i].insn->nop ||
		    !nodes[i].is_reachable)
			continue;
		if (!count++ || nodes[i].order < nodes[first].order)
			first = i;
	}
	if (!count && (dwarf_entrypc(&flow->instance->die, &entry_pc) ||
		       !hprobe_flow_graph__find_node(&flow->graph, entry_pc, &first)))
		return 0;
	if (count != 1 || nodes[first].insn->flow != HPROBE_FLOW_JUMP ||
	    (flow->compiler == HPROBE_COMPILER_GCC && continues_sibling(flow, first))) {
		if (hprobe_inline_flow__mark_inexact(flow, first, "was merged with other code"))
			return -ENOMEM;
	}
	return hprobe_inline_flow__add_node(flow, first);
}

/* Whether a short path, or one without a back edge, leads from node @index to an entry. */
static bool precedes_entry(struct hprobe_inline_flow *flow, u32 index)
{
	const struct hprobe_flow_graph *graph = &flow->graph;

	hprobe_inline_flow__search_from(flow, index);
	for (size_t i = 0; i < flow->queue_length; i++) {
		if (has_flag(flow, flow->queue[i], HPROBE_NODE_ENTRY))
			return true;
		hprobe_flow_graph__for_each_successor(graph, flow->queue[i], successor) {
			if (i < MAX_MARKER_DISTANCE ||
			    graph->entries[*successor].order > graph->entries[flow->queue[i]].order)
				hprobe_inline_flow__enqueue(flow, *successor);
		}
	}
	return false;
}

/* Whether own code with a side effect, which is never speculated, follows @head in its block. */
static bool is_committed(const struct hprobe_inline_flow *flow, u32 head)
{
	for (u32 i = head; i < flow->graph.nr; i++) {
		if (has_flag(flow, i, HPROBE_NODE_OWN) && flow->graph.entries[i].has_side_effect)
			return true;
		if (flow->graph.entries[i].insn->flow != HPROBE_FLOW_NEXT)
			break;
	}
	return false;
}

int hprobe_inline_flow__add_unmarked(struct hprobe_inline_flow *flow)
{
	struct hprobe_offsets heads = {};
	int ret = list_heads(flow, false, &heads);
	u32 first_line = UINT32_MAX;

	for (u32 i = flow->own_start; i < flow->own_end; i++) {
		if (has_flag(flow, i, HPROBE_NODE_OWN))
			first_line = min(first_line, flow->nodes[i].line);
	}
	for (size_t i = 0; !ret && i < heads.nr && *flow->budget > 0; i++) {
		u32 head = heads.entries[i];
		struct ancestry ancestry;

		if (flow->nodes[head].line > first_line || !is_committed(flow, head))
			continue;
		ancestry = find_ancestry(flow, head);
		if (!ancestry.has_root || precedes_entry(flow, head))
			continue;
		ret = hprobe_inline_flow__mark_inexact(flow, head,
						       "has no entry marker on some path");
		if (!ret && !ancestry.has_earlier) {
			flow->nodes[head].flags |= HPROBE_NODE_ENTRY;
			ret = add_outside_edges(flow, head);
		}
	}
	free(heads.entries);
	return ret;
}

/* Count node @index, but not the passes of a loop that starts there. */
static int add_forward_edges(struct hprobe_inline_flow *flow, u32 index)
{
	const struct hprobe_flow_graph *graph = &flow->graph;
	int ret = 0;

	if (!is_loop_header(graph, index))
		return hprobe_inline_flow__add_node(flow, index);
	hprobe_flow_graph__for_each_predecessor(graph, index, predecessor) {
		if (graph->entries[*predecessor].order < graph->entries[index].order)
			ret = ret ?: hprobe_inline_flow__add_edge(flow, *predecessor, index);
	}
	return ret;
}

/* Whether node @index repeats a store or a call of @first, or a loop header. */
static bool may_start_iteration(const struct hprobe_flow_graph *graph, u32 index,
				const struct hprobe_block_signature *first)
{
	return first->has_effect ||
	       (is_loop_header(graph, first->head) && is_loop_header(graph, index));
}

static int add_unrolled(struct hprobe_inline_flow *flow, const struct hprobe_block_signature *first)
{
	int ret = 0;

	if (!first->nr || flow->compiler == HPROBE_COMPILER_GO)
		return 0;
	for (u32 i = flow->own_start; !ret && i < flow->own_end; i++) {
		bool is_iteration;

		if (!is_repeated_head(flow, i, first))
			continue;
		is_iteration = follows_caller(flow, i);
		if (is_iteration ? !hprobe_block_signature__is_distinctive(first) :
				   may_start_iteration(&flow->graph, i, first))
			ret = hprobe_inline_flow__mark_inexact(flow, i,
							       "may be in an unrolled loop");
		if (!ret && is_iteration)
			ret = add_forward_edges(flow, i);
	}
	return ret;
}

int hprobe_inline_flow__add_by_ranges(struct hprobe_inline_flow *flow)
{
	struct hprobe_block_signature first = {};
	struct hprobe_offsets heads = {};
	int ret;

	if (!flow->own_end)
		return add_remainder(flow);
	/* The cleanup code of an instance continues a call, unless there is no other code. */
	ret = list_heads(flow, false, &heads);
	if (!ret && !heads.nr)
		ret = list_heads(flow, true, &heads);
	if (!ret && heads.nr && hprobe_inline_flow__is_merged(flow, flow->instance))
		hprobe_inline_flow__add_siblings(flow, (u32)heads.entries[0]);
	for (size_t i = 0; !ret && i < heads.nr; i++)
		ret = *flow->budget > 0 ? add_head(flow, (u32)heads.entries[i], &first) : -E2BIG;
	free(heads.entries);
	return ret ?: add_unrolled(flow, &first);
}
