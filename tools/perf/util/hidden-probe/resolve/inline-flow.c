// SPDX-License-Identifier: GPL-2.0
/*
 * Classifies the instructions of a function relative to one of its inline instances.
 *
 * The scheduler interleaves an instance with its caller, so one call can leave and enter the
 * instance's ranges many times. Only a side effect of the caller is taken to end it.
 * The optimizer moves other instructions between blocks, so they are weaker evidence of a call.
 */
#include <dwarf.h>
#include <inttypes.h>
#include <linux/string.h>
#include "util/debug.h"
#include "util/hidden-probe/core/location.h"
#include "util/hidden-probe/symbol/debug-file.h"
#include "inline-flow.h"
#include "util/hidden-probe/symbol/units.h"

/* The number of instructions after a hoisted one in which its original position is sought. */
constexpr int MAX_HOIST_DISTANCE = 128;

static u64 get_line_addr(Dwarf_Lines *lines, size_t index)
{
	Dwarf_Addr addr;

	return dwarf_lineaddr(dwarf_onesrcline(lines, index), &addr) ? UINT64_MAX : addr;
}

static int add_rows(struct hprobe_inline_flow *flow, Dwarf_Lines *lines, size_t nr_lines,
		    const struct hprobe_decoded_function *decoded)
{
	size_t index = 0;

	for (size_t high = nr_lines; index < high;) {
		size_t middle = index + (high - index) / 2;

		if (get_line_addr(lines, middle) < decoded->addr)
			index = middle + 1;
		else
			high = middle;
	}
	for (; index < nr_lines &&
	       hprobe_decoded_function__contains(decoded, get_line_addr(lines, index));
	     index++) {
		struct hprobe_line_row row = { .addr = get_line_addr(lines, index) };
		Dwarf_Line *line = dwarf_onesrcline(lines, index);
		bool ends_sequence;

		if (dwarf_lineendsequence(line, &ends_sequence) || ends_sequence)
			continue;
		row.position.path = dwarf_linesrc(line, NULL, NULL) ?: "";
		dwarf_lineno(line, &row.position.line);
		dwarf_linecol(line, &row.position.column);
		dwarf_linebeginstatement(line, &row.is_statement);
		flow->has_columns |= row.position.column;
		if (hprobe_array__add(&flow->rows, row))
			return -ENOMEM;
	}
	return 0;
}

static bool is_statement_start(const struct hprobe_inline_flow *flow, u32 index)
{
	for (u32 row = flow->nodes[index].row; row; row--) {
		if (flow->rows.entries[row - 1].addr != flow->graph.entries[index].insn->addr)
			break;
		if (flow->rows.entries[row - 1].is_statement)
			return true;
	}
	return false;
}

static int read_rows(struct hprobe_inline_flow *flow)
{
	const struct hprobe_decoded_function *decoded = NULL;
	size_t nr_lines, row = 0;
	Dwarf_Lines *lines;
	Dwarf_Die unit;

	if (!dwarf_diecu(&flow->function, &unit, NULL, NULL) ||
	    dwarf_getsrclines(&unit, &lines, &nr_lines)) {
		hprobe_dwarf__report_corrupt(flow->binary, NULL);
		return -EILSEQ;
	}
	for (size_t i = 0; i < flow->graph.nr; i++) {
		struct hprobe_flow_node *node = &flow->graph.entries[i];

		if (node->decoded != decoded && add_rows(flow, lines, nr_lines, node->decoded))
			return -ENOMEM;
		decoded = node->decoded;
		while (row < flow->rows.nr && flow->rows.entries[row].addr <= node->insn->addr)
			row++;
		flow->nodes[i].row = row;
		/* An assignment to a variable in the stack frame is a statement. A spill is not. */
		if (!node->has_side_effect && is_statement_start(flow, i))
			node->has_side_effect = hprobe_flow_node__is_store(node);
	}
	return 0;
}

static enum hprobe_compiler get_compiler(const char *producer)
{
	if (strstarts(producer, "GNU "))
		return HPROBE_COMPILER_GCC;
	return strstarts(producer, "Go ") ? HPROBE_COMPILER_GO : HPROBE_COMPILER_LLVM;
}

int hprobe_inline_flow__init(struct hprobe_inline_flow *flow, struct hprobe_code_file *code)
{
	int ret = hprobe_flow_graph__init(&flow->graph, code, flow->function);

	if (ret)
		return ret;
	flow->compiler = get_compiler(hprobe_die__get_producer(&flow->function));
	*flow->budget -= flow->graph.nr + flow->graph.nr_edges;
	flow->nodes = calloc(flow->graph.nr, sizeof(*flow->nodes));
	flow->queue = calloc(flow->graph.nr, sizeof(*flow->queue));
	return flow->nodes && flow->queue ? read_rows(flow) : -ENOMEM;
}

void hprobe_inline_flow__exit(struct hprobe_inline_flow *flow)
{
	hprobe_flow_graph__exit(&flow->graph);
	free(flow->rows.entries);
	free(flow->key_operands.entries);
	free(flow->nodes);
	free(flow->queue);
}

void hprobe_inline_flow__start_search(struct hprobe_inline_flow *flow)
{
	*flow->budget -= flow->queue_length;
	while (flow->queue_length)
		flow->nodes[flow->queue[--flow->queue_length]].flags &= ~HPROBE_NODE_VISITED;
}

void hprobe_inline_flow__enqueue(struct hprobe_inline_flow *flow, u32 index)
{
	if (flow->nodes[index].flags & HPROBE_NODE_VISITED ||
	    !flow->graph.entries[index].is_reachable)
		return;
	flow->nodes[index].flags |= HPROBE_NODE_VISITED;
	flow->queue[flow->queue_length++] = index;
}

void hprobe_inline_flow__search_from(struct hprobe_inline_flow *flow, u32 index)
{
	hprobe_inline_flow__start_search(flow);
	hprobe_inline_flow__enqueue(flow, index);
}

void hprobe_inline_flow__enqueue_forward(struct hprobe_inline_flow *flow, u32 index)
{
	const struct hprobe_flow_graph *graph = &flow->graph;

	hprobe_flow_graph__for_each_successor(graph, index, successor) {
		if (graph->entries[*successor].order > graph->entries[index].order)
			hprobe_inline_flow__enqueue(flow, *successor);
	}
}

struct hprobe_source_position hprobe_inline_flow__get_position(
	const struct hprobe_inline_flow *flow, u32 index)
{
	u32 row = flow->nodes[index].row;

	return row ? flow->rows.entries[row - 1].position : (struct hprobe_source_position){};
}

/* The nested instances around a node. It is zeroed outside them. */
struct nesting {
	u32 scope;
	u32 call_line; /* of the outermost */
};

static void assign_ranges(struct hprobe_inline_flow *flow, struct hprobe_instance *owner,
			  Dwarf_Die *die, struct nesting nesting, int depth)
{
	bool is_instance = dwarf_tag(die) == DW_TAG_inlined_subroutine;
	const struct hprobe_flow_graph *graph = &flow->graph;
	Dwarf_Addr base, start, end;
	ptrdiff_t offset = 0;
	Dwarf_Die child;

	if (depth && is_instance) {
		nesting.scope = dwarf_dieoffset(die);
		nesting.call_line = nesting.call_line ?:
					    hprobe_die__get_number(die, DW_AT_call_line, 0);
	}
	while (is_instance && --*flow->budget > 0 &&
	       (offset = dwarf_ranges(die, offset, &base, &start, &end)) > 0) {
		for (u32 i = hprobe_flow_graph__find_lower_bound(graph, start);
		     i < graph->nr && graph->entries[i].insn->addr < end; i++) {
			struct hprobe_node_state *state = &flow->nodes[i];

			state->flags |= HPROBE_NODE_IN_RANGES;
			state->owner = owner;
			state->scope = nesting.scope;
			state->line = nesting.call_line ?:
					      (u32)hprobe_inline_flow__get_position(flow, i).line;
			state->column = nesting.call_line ?
						0 :
						hprobe_inline_flow__get_position(flow, i).column;
			--*flow->budget;
		}
	}
	if (depth == HPROBE_MAX_DIE_NESTING || dwarf_child(die, &child))
		return;
	do {
		if (dwarf_tag(&child) == DW_TAG_inlined_subroutine ||
		    dwarf_tag(&child) == DW_TAG_lexical_block)
			assign_ranges(flow, owner, &child, nesting, depth + 1);
	} while (--*flow->budget > 0 && !dwarf_siblingof(&child, &child));
}

static unsigned int classify_node(const struct hprobe_inline_flow *flow, u32 index)
{
	const struct hprobe_flow_node *node = &flow->graph.entries[index];
	bool has_line = hprobe_inline_flow__get_position(flow, index).line;
	enum hprobe_flow control = node->insn->flow;
	bool is_barrier;

	if (node->insn->nop || control == HPROBE_FLOW_JUMP || !node->is_reachable)
		return 0;
	/* A range covers the copies, spills and traps that the code generator adds next to it. */
	if (flow->nodes[index].flags & HPROBE_NODE_IN_RANGES)
		return has_line || (node->has_side_effect && control != HPROBE_FLOW_TRAP) ?
			       HPROBE_NODE_OWN :
			       0;
	/* A store of the caller can be scheduled between a marker and the instance's code. */
	is_barrier = flow->instance->has_markers ? control != HPROBE_FLOW_NEXT :
						   node->has_side_effect;
	return (has_line ? HPROBE_NODE_FOREIGN : 0) | (is_barrier ? HPROBE_NODE_BARRIER : 0);
}

/* Whether the first own instruction on some path from node @index has a line below @line. */
static bool precedes_earlier_line(struct hprobe_inline_flow *flow, u32 index, u32 line)
{
	hprobe_inline_flow__search_from(flow, index);
	for (size_t i = 0; i < flow->queue_length && i < MAX_HOIST_DISTANCE; i++) {
		index = flow->queue[i];
		if (flow->nodes[index].flags & HPROBE_NODE_OWN) {
			if (flow->nodes[index].line < line)
				return true;
			continue;
		}
		hprobe_inline_flow__enqueue_forward(flow, index);
	}
	return false;
}

static void find_paths_to_effects(struct hprobe_inline_flow *flow)
{
	const struct hprobe_flow_graph *graph = &flow->graph;

	hprobe_inline_flow__start_search(flow);
	for (u32 i = flow->own_start; i < flow->own_end; i++) {
		if (flow->nodes[i].flags & HPROBE_NODE_OWN && graph->entries[i].has_side_effect)
			hprobe_inline_flow__enqueue(flow, i);
	}
	for (size_t i = 0; i < flow->queue_length; i++) {
		u32 index = flow->queue[i];

		flow->nodes[index].flags |= HPROBE_NODE_BEFORE_EFFECT;
		hprobe_flow_graph__for_each_predecessor(graph, index, predecessor) {
			if (graph->entries[*predecessor].order < graph->entries[index].order)
				hprobe_inline_flow__enqueue(flow, *predecessor);
		}
	}
}

/* Whether own code before the caller's branch at node @index was hoisted above it. */
static bool is_above_branch(struct hprobe_inline_flow *flow, u32 origin, u32 index)
{
	u64 line = hprobe_inline_flow__get_position(flow, index).line;

	if (precedes_earlier_line(flow, index, flow->nodes[origin].line))
		return true;
	if (!(flow->nodes[index].flags & HPROBE_NODE_BEFORE_EFFECT))
		return false;
	if (line && line != hprobe_die__get_number(&flow->instance->die, DW_AT_call_line, 0))
		return true;
	/* As in "a && f()", one branch can test conditions of both. */
	flow->nodes[origin].flags |= HPROBE_NODE_SPECULATED;
	return false;
}

/*
 * A load, a computation or a spill keeps its line when it moves to an earlier block. It then
 * flows through a join or a branch of the caller into the instance's side effects, or into code
 * that is not after it in the source.
 */
static bool is_hoisted(struct hprobe_inline_flow *flow, u32 origin)
{
	const struct hprobe_flow_graph *graph = &flow->graph;
	u32 index = origin;

	for (int i = 0; i < MAX_HOIST_DISTANCE; i++) {
		const struct hprobe_flow_node *node = &graph->entries[index];

		--*flow->budget;
		if (flow->nodes[index].flags & HPROBE_NODE_OWN && node->has_side_effect)
			break;
		if (node[1].first_successor - node->first_successor != 1)
			return is_above_branch(flow, origin, index);
		index = graph->successors[node->first_successor];
		if (hprobe_flow_graph__count_predecessors(graph, index) > 1)
			return flow->nodes[index].flags & HPROBE_NODE_BEFORE_EFFECT ||
			       precedes_earlier_line(flow, index, flow->nodes[origin].line + 1);
	}
	return false;
}

static void exclude_hoisted_code(struct hprobe_inline_flow *flow)
{
	find_paths_to_effects(flow);
	for (u32 i = flow->own_start; i < flow->own_end && *flow->budget > 0; i++) {
		if (flow->nodes[i].flags & HPROBE_NODE_OWN && is_hoisted(flow, i))
			flow->nodes[i].flags &= ~HPROBE_NODE_OWN;
	}
}

/* Set @state on each node that a path reaches from a node with one of @source_flags. */
static void propagate_state(struct hprobe_inline_flow *flow, unsigned int source_flags,
			    unsigned int state)
{
	const struct hprobe_flow_graph *graph = &flow->graph;

	hprobe_inline_flow__start_search(flow);
	for (u32 i = 0; i < graph->nr; i++) {
		if (graph->entries[i].is_root && state == HPROBE_NODE_FROM_OUTSIDE)
			flow->nodes[i].flags |= state;
		if (flow->nodes[i].flags & (source_flags | state))
			hprobe_inline_flow__enqueue(flow, i);
	}
	for (size_t i = 0; i < flow->queue_length; i++) {
		if (!(hprobe_inline_flow__get_exit_state(flow, flow->queue[i]) & state))
			continue;
		hprobe_flow_graph__for_each_successor(graph, flow->queue[i], successor) {
			flow->nodes[*successor].flags |= state;
			hprobe_inline_flow__enqueue(flow, *successor);
		}
	}
}

void hprobe_inline_flow__propagate_states(struct hprobe_inline_flow *flow)
{
	propagate_state(flow, HPROBE_NODE_OWN | HPROBE_NODE_SIBLING, HPROBE_NODE_FROM_INSIDE);
	propagate_state(flow, HPROBE_NODE_BARRIER, HPROBE_NODE_FROM_OUTSIDE);
	*flow->budget -= flow->graph.nr_edges;
}

void hprobe_inline_flow__add_ranges(struct hprobe_inline_flow *flow,
				    struct hprobe_instance *instance)
{
	assign_ranges(flow, instance, &instance->die, (struct nesting){}, 0);
}

int hprobe_inline_flow__select(struct hprobe_inline_flow *flow, struct hprobe_instance *instance)
{
	if (flow->instance == instance)
		return *flow->budget > 0 ? 0 : -E2BIG;
	hprobe_inline_flow__start_search(flow);
	flow->instance = instance;
	flow->own_start = flow->own_end = 0;
	for (u32 i = 0; i < flow->graph.nr; i++)
		flow->nodes[i].flags = 0;
	hprobe_inline_flow__add_ranges(flow, instance);
	for (u32 i = 0; i < flow->graph.nr; i++) {
		flow->nodes[i].flags |= classify_node(flow, i);
		if (flow->nodes[i].flags & HPROBE_NODE_OWN) {
			flow->own_start = flow->own_end ? flow->own_start : i;
			flow->own_end = i + 1;
		}
	}
	if (!instance->has_markers)
		exclude_hoisted_code(flow);
	hprobe_inline_flow__propagate_states(flow);
	return *flow->budget > 0 ? 0 : -E2BIG;
}

unsigned int hprobe_inline_flow__get_exit_state(const struct hprobe_inline_flow *flow, u32 index)
{
	unsigned int flags = flow->nodes[index].flags;

	if (flags & (HPROBE_NODE_OWN | HPROBE_NODE_SIBLING))
		return HPROBE_NODE_FROM_INSIDE;
	if (flags & HPROBE_NODE_BARRIER)
		return HPROBE_NODE_FROM_OUTSIDE;
	return flags & (HPROBE_NODE_FROM_INSIDE | HPROBE_NODE_FROM_OUTSIDE);
}

/* A register copy can have the caller's line by accident. A store or a statement cannot. */
static bool is_caller_statement(const struct hprobe_inline_flow *flow, u32 index)
{
	return flow->nodes[index].flags & HPROBE_NODE_FOREIGN &&
	       (flow->graph.entries[index].has_side_effect || is_statement_start(flow, index));
}

bool hprobe_inline_flow__find_loop(struct hprobe_inline_flow *flow, u32 header,
				   bool *has_caller_code)
{
	const struct hprobe_flow_graph *graph = &flow->graph;
	bool is_loop = false;

	*has_caller_code = false;
	hprobe_inline_flow__search_from(flow, header);
	for (size_t i = 0; i < flow->queue_length; i++) {
		*has_caller_code |= is_caller_statement(flow, flow->queue[i]);
		hprobe_flow_graph__for_each_predecessor(graph, flow->queue[i], predecessor) {
			if (graph->entries[*predecessor].order < graph->entries[header].order ||
			    flow->nodes[*predecessor].flags & HPROBE_NODE_BARRIER)
				continue;
			is_loop |= *predecessor == header;
			hprobe_inline_flow__enqueue(flow, *predecessor);
		}
	}
	return is_loop;
}

static int add_location(struct hprobe_inline_flow *flow, u32 index, u64 edge_source)
{
	const struct hprobe_flow_node *node = &flow->graph.entries[index];
	struct hprobe_location location = {
		.kind = HPROBE_LOCATION_INLINED,
		.binary = flow->binary,
		.addr = node->insn->addr,
		.func_addr = node->decoded->addr,
		.func_size = node->decoded->size,
		.symbol = node->decoded->name,
		.reason = "inline instance",
		.die_offset = flow->instance->die_id,
		.edge_source = edge_source,
	};

	return hprobe_match__add_location(flow->match, &location);
}

static bool is_unsupported(const struct hprobe_flow_node *node)
{
	return !hprobe_insn__is_supported(node->decoded, node->insn);
}

/* Whether the kernel rejects a probe on node @index, and the next node runs just as often. */
static bool must_skip(const struct hprobe_flow_graph *graph, u32 index)
{
	const struct hprobe_insn *insn = graph->entries[index].insn;

	return is_unsupported(&graph->entries[index]) && insn->flow == HPROBE_FLOW_NEXT &&
	       hprobe_decoded_function__get_next(graph->entries[index].decoded, insn);
}

int hprobe_inline_flow__add_node(struct hprobe_inline_flow *flow, u32 index)
{
	const struct hprobe_flow_graph *graph = &flow->graph;
	int ret = 0;

	for (; must_skip(graph, index); index++) {
		if (hprobe_flow_graph__count_predecessors(graph, index + 1) > 1)
			return hprobe_inline_flow__add_edge(flow, index, index + 1);
	}
	if (graph->entries[index].insn->flow != HPROBE_FLOW_TRAP)
		return add_location(flow, index, 0);
	/* A trap cannot be probed either. A call that precedes one does not return. */
	hprobe_flow_graph__for_each_predecessor(graph, index, predecessor) {
		if (!hprobe_insn__calls(graph->entries[*predecessor].insn))
			ret = ret ?: hprobe_inline_flow__add_edge(flow, *predecessor, index);
	}
	return ret;
}

/* Whether the block at node @index takes a probe, and only direct jumps in its part lead to it. */
static bool can_discount_jumps(const struct hprobe_flow_graph *graph, u32 index)
{
	hprobe_flow_graph__for_each_predecessor(graph, index, predecessor) {
		if (graph->entries[*predecessor].insn->flow == HPROBE_FLOW_JUMP_INDIRECT ||
		    graph->entries[*predecessor].decoded != graph->entries[index].decoded)
			return false;
	}
	while (must_skip(graph, index) && !graph->entries[index + 1].insn->marks &&
	       hprobe_flow_graph__count_predecessors(graph, index + 1) == 1)
		index++;
	return !is_unsupported(&graph->entries[index]);
}

static int add_single_edge(struct hprobe_inline_flow *flow, u32 source, u32 index)
{
	const struct hprobe_insn *insn = flow->graph.entries[source].insn;

	if (insn->flow == HPROBE_FLOW_JUMP_INDIRECT || insn->flow == HPROBE_FLOW_LOOP)
		return hprobe_inline_flow__mark_inexact(
			flow, index, "is entered by a jump that cannot be counted");
	/* The remaining method is a probe on the target that discounts the other edges. */
	if ((source == index || is_unsupported(&flow->graph.entries[source]) ||
	     hprobe_insn__calls(insn)) &&
	    !can_discount_jumps(&flow->graph, index))
		return hprobe_inline_flow__mark_inexact(
			flow, index, "starts with instructions that the kernel cannot probe");
	return add_location(flow, index, insn->addr);
}

int hprobe_inline_flow__add_edge(struct hprobe_inline_flow *flow, u32 source, u32 index)
{
	const struct hprobe_flow_graph *graph = &flow->graph;
	bool falls_through = true;
	int ret = 0;

	/* If the kernel rejects a probe on @source, count the edges into it. */
	for (; falls_through && source < index && must_skip(graph, source) &&
	       !graph->entries[source].is_root &&
	       !(graph->entries[source].insn->marks & HPROBE_MARK_LABEL);
	     index = source--) {
		falls_through = false;
		hprobe_flow_graph__for_each_predecessor(graph, source, predecessor) {
			if (*predecessor + 1 == source)
				falls_through = true;
			else
				ret = ret ?: add_single_edge(flow, *predecessor, source);
		}
	}
	return ret || !falls_through ? ret : add_single_edge(flow, source, index);
}

int hprobe_inline_flow__mark_inexact(struct hprobe_inline_flow *flow, u32 index, const char *reason)
{
	u64 addr = flow->graph.entries[index].insn->addr;

	pr_debug("The inline instance at %#" PRIx64 " (DIE %#" PRIx64 ") %s\n", addr,
		 flow->instance->die_id, reason);
	/* One example suffices. A function can have thousands of instances. */
	if (flow->match->inexact)
		return 0;
	return hprobe_match__mark_inexact(flow->match, "The inline instance at %#" PRIx64 " %s.",
					  addr, reason);
}
