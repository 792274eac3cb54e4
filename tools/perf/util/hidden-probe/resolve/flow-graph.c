// SPDX-License-Identifier: GPL-2.0
/*
 * Builds the control-flow graph of a function from its decoded instructions.
 *
 * The graph may have edges that are never taken: an indirect jump whose table is not found
 * leads to each label that no table claims, and a call returns unless the callee is known
 * not to return. Calls have no edges to their landing pads, which are roots instead.
 */
#include <string.h>
#include <linux/kernel.h>
#include "inline-flow.h"

constexpr size_t MAX_NODES = 1 << 20;
constexpr size_t MAX_EDGES = 1 << 22;
constexpr size_t MAX_PARTS = 4096;
/* The number of instructions before a switch's jump in which its table is indexed. */
constexpr u32 SWITCH_WINDOW = 16;
/* The number of instructions in which a function sets up its frame pointer. */
constexpr u32 PROLOGUE_LENGTH = 3;
/* A larger callee is assumed to return. */
constexpr u64 MAX_NORETURN_SIZE = 1024;

struct builder {
	struct hprobe_flow_graph *graph;
	struct hprobe_code_file *code;
	struct hprobe_offsets edges;  /* source << 32 | target */
	struct hprobe_offsets tables; /* each address that an instruction names */
	bool *has_predecessor;
};

u32 hprobe_flow_graph__find_lower_bound(const struct hprobe_flow_graph *graph, u64 addr)
{
	return hprobe_array__partition(graph, node, node->insn->addr < addr);
}

bool hprobe_flow_graph__find_node(const struct hprobe_flow_graph *graph, u64 addr, u32 *index)
{
	*index = hprobe_flow_graph__find_lower_bound(graph, addr);
	return *index < graph->nr && graph->entries[*index].insn->addr == addr;
}

bool hprobe_flow_node__is_store(const struct hprobe_flow_node *node)
{
	struct hprobe_effects effects;

	if (!node->insn->memory)
		return false;
	hprobe_decoded_function__get_effects(node->decoded, node->insn, &effects);
	return effects.known && effects.access == HPROBE_ACCESS_STORE;
}

static bool has_frame_pointer(const struct hprobe_flow_graph *graph, u32 entry_index)
{
	struct hprobe_effects effects;

	for (u32 i = entry_index; i < min_t(u64, graph->nr, entry_index + PROLOGUE_LENGTH); i++) {
		hprobe_decoded_function__get_effects(graph->entries[i].decoded,
						     graph->entries[i].insn, &effects);
		if (effects.known && effects.copy_to == HPROBE_REG_FP &&
		    effects.copy_from == HPROBE_REG_SP)
			return true;
	}
	return false;
}

static void find_side_effects(struct hprobe_flow_graph *graph, u32 entry_index)
{
	u8 frame_base = has_frame_pointer(graph, entry_index) ? HPROBE_REG_FP : HPROBE_REG_SP;

	hprobe_array__for_each(graph, node) {
		const struct hprobe_insn *insn = node->insn;

		if (insn->flow != HPROBE_FLOW_NEXT || insn->atomic)
			node->has_side_effect = insn->flow != HPROBE_FLOW_JUMP;
		else if (insn->base != HPROBE_REG_SP && insn->base != frame_base)
			node->has_side_effect = hprobe_flow_node__is_store(node);
	}
}

static int add_decoded(struct hprobe_flow_graph *graph, struct hprobe_decoded_function *decoded)
{
	int ret;

	if (!decoded || decoded->undecodable_addr)
		return -EILSEQ;
	if (graph->nr + decoded->insns.nr > MAX_NODES)
		return -E2BIG;
	if (graph->nr && graph->entries[graph->nr - 1].insn->addr >= decoded->addr)
		return 0;
	ret = hprobe_decoded_function__find_labels(decoded);
	hprobe_array__for_each(&decoded->insns, insn)
		ret = ret   ?:
			      hprobe_array__add(graph,
						(struct hprobe_flow_node){ decoded, .insn = insn });
	return ret;
}

/* The first range of a subprogram starts at its entry. */
static int add_nodes(struct builder *builder, Dwarf_Die *function, u64 *entry)
{
	struct hprobe_offsets starts = {};
	Dwarf_Addr base, start, end;
	struct hprobe_decoded_function *decoded;
	ptrdiff_t offset = 0;
	int ret = 0;

	while (!ret && (offset = dwarf_ranges(function, offset, &base, &start, &end)) > 0) {
		if (start < end)
			ret = starts.nr < MAX_PARTS ? hprobe_array__add(&starts, start) : -E2BIG;
	}
	*entry = starts.nr ? starts.entries[0] : 0;
	hprobe_offsets__sort(&starts);
	hprobe_array__for_each(&starts, addr) {
		ret = ret   ?:
			      hprobe_decoded_function__get_containing(builder->code, *addr,
								      &decoded);
		ret = ret ?: add_decoded(builder->graph, decoded);
	}
	free(starts.entries);
	ret = ret ?: hprobe_array__add(builder->graph, (struct hprobe_flow_node){});
	if (!ret)
		builder->graph->nr--;
	return ret;
}

static int add_edge(struct builder *builder, u32 source, u32 target)
{
	if (builder->edges.nr == MAX_EDGES)
		return -E2BIG;
	builder->has_predecessor[target] = true;
	return hprobe_array__add(&builder->edges, (u64)source << 32 | target);
}

static bool may_return(struct hprobe_code_file *code, const struct hprobe_insn *call)
{
	struct hprobe_function func;
	struct hprobe_decoded_function *callee;

	if (call->flow != HPROBE_FLOW_CALL ||
	    hprobe_binary__find_function_at(code->binary, call->target, &func) ||
	    func.size > MAX_NORETURN_SIZE || hprobe_decoded_function__get(code, &func, &callee) ||
	    !callee || callee->undecodable_addr)
		return true;
	hprobe_array__for_each(&callee->insns, insn) {
		if (hprobe_insn__jumps(insn) ?
			    !hprobe_decoded_function__contains(callee, insn->target) :
			    !hprobe_insn__continues(insn))
			return true;
	}
	return hprobe_decoded_function__falls_out(callee);
}

static bool falls_through(struct builder *builder, const struct hprobe_flow_node *node)
{
	const struct hprobe_insn *next =
		hprobe_decoded_function__get_next(node->decoded, node->insn);

	if (!next || !hprobe_insn__continues(node->insn) || node->insn->flow == HPROBE_FLOW_TRAP)
		return false;
	/* Code that follows a call which does not return is padding, or has a label. */
	return !hprobe_insn__calls(node->insn) || !(next->marks || next->nop) ||
	       may_return(builder->code, node->insn);
}

/* The address of the table that the indirect jump at @jump_index reads, or 0. */
static u64 find_table(const struct hprobe_flow_graph *graph, u32 jump_index, size_t *entry_size)
{
	struct hprobe_effects effects;
	const struct hprobe_insn *load = NULL;

	for (u32 i = jump_index + 1; i--;) {
		const struct hprobe_flow_node *node = &graph->entries[i];
		const struct hprobe_insn *insn = node->insn;

		if (load && insn->base == HPROBE_REG_PC) {
			hprobe_decoded_function__get_effects(node->decoded, insn, &effects);
			if (effects.known && effects.writes & BIT(load->base))
				return insn->target;
		} else if (!load && insn->memory && insn->index != HPROBE_REG_NONE &&
			   insn->shift >= 2) {
			load = insn;
			*entry_size = 1 << insn->shift;
			if (insn->base == HPROBE_REG_NONE)
				return insn->target;
		} else if (!load && jump_index - i == SWITCH_WINDOW) {
			break;
		}
	}
	return 0;
}

/* Returns 1 if the table of the jump at @index was found. */
static int add_table_edges(struct builder *builder, u32 index)
{
	size_t entry_size = 0, size = 0, nr_edges = builder->edges.nr, next_table;
	u64 table = find_table(builder->graph, index, &entry_size);
	const u8 *bytes = table ? hprobe_binary__get_bytes(builder->code->binary, table, &size) :
				  NULL;
	const struct hprobe_decoded_function *decoded = builder->graph->entries[index].decoded;
	int ret = 0;

	next_table = hprobe_offsets__find_lower_bound(&builder->tables, table + 1);
	if (next_table < builder->tables.nr)
		size = min_t(u64, size, builder->tables.entries[next_table] - table);
	for (size_t offset = 0; !ret && bytes && offset + entry_size <= size;
	     offset += entry_size) {
		u64 label = 0;
		u32 target;

		memcpy(&label, bytes + offset, entry_size);
		if (entry_size < (size_t)hprobe_code_file__get_word_size(builder->code))
			label = table + (s32)label;
		/* clang sends impossible cases to the end of the function. */
		if (label == decoded->addr + decoded->size)
			continue;
		if (!hprobe_flow_graph__find_node(builder->graph, label, &target))
			break;
		ret = add_edge(builder, index, target);
	}
	return ret ?: builder->edges.nr > nr_edges;
}

static int add_direct_edges(struct builder *builder)
{
	struct hprobe_flow_graph *graph = builder->graph;
	int ret = 0;

	for (u32 i = 0, target; !ret && i < graph->nr; i++) {
		const struct hprobe_insn *insn = graph->entries[i].insn;

		if (falls_through(builder, &graph->entries[i]))
			ret = add_edge(builder, i, i + 1);
		if (!hprobe_insn__jumps(insn) && insn->target)
			ret = ret ?: hprobe_array__add(&builder->tables, insn->target);
		else if (hprobe_flow_graph__find_node(graph, insn->target, &target))
			ret = ret ?: add_edge(builder, i, target);
	}
	hprobe_offsets__sort(&builder->tables);
	return ret;
}

/* Whether the node at @index can be reached only by an indirect jump with an unknown table. */
static bool is_orphan(const struct builder *builder, u32 index)
{
	const struct hprobe_flow_node *node = &builder->graph->entries[index];

	if (node->is_root || node->insn->nop || node->insn->flow == HPROBE_FLOW_TRAP)
		return false;
	while (index && builder->has_predecessor[index] && !node->insn->marks &&
	       node[-1].insn->nop) {
		node--;
		index--;
	}
	return !builder->has_predecessor[index];
}

static int add_indirect_edges(struct builder *builder)
{
	struct hprobe_flow_graph *graph = builder->graph;
	struct hprobe_offsets jumps = {}, orphans = {};
	int ret = 0;

	for (u32 i = 0; ret >= 0 && i < graph->nr; i++) {
		if (graph->entries[i].insn->flow == HPROBE_FLOW_JUMP_INDIRECT)
			ret = add_table_edges(builder, i) ?: hprobe_array__add(&jumps, i);
	}
	for (u32 i = 0; ret >= 0 && i < graph->nr; i++) {
		if (is_orphan(builder, i))
			ret = hprobe_array__add(&orphans, i);
	}
	hprobe_array__for_each(&orphans, target) {
		/* For example, the code at which Go resumes a function after a panic. */
		graph->entries[*target].is_root = !jumps.nr;
		for (size_t i = 0; ret >= 0 && i < jumps.nr; i++)
			ret = add_edge(builder, jumps.entries[i], *target);
	}
	free(jumps.entries);
	free(orphans.entries);
	return min(ret, 0);
}

/* Convert builder->edges to adjacency lists. */
static int index_edges(struct builder *builder)
{
	struct hprobe_flow_graph *graph = builder->graph;
	struct hprobe_offsets *edges = &builder->edges;

	hprobe_offsets__sort(edges);
	graph->successors = calloc(edges->nr + 1, sizeof(u32));
	graph->predecessors = calloc(edges->nr + 1, sizeof(u32));
	if (!graph->successors || !graph->predecessors)
		return -ENOMEM;
	graph->nr_edges = edges->nr;
	for (size_t i = 0; i < graph->nr_edges; i++) {
		graph->entries[edges->entries[i] >> 32].first_successor++;
		graph->entries[(u32)edges->entries[i]].first_predecessor++;
	}
	for (size_t i = 1; i <= graph->nr; i++) {
		graph->entries[i].first_successor += graph->entries[i - 1].first_successor;
		graph->entries[i].first_predecessor += graph->entries[i - 1].first_predecessor;
	}
	for (size_t i = graph->nr_edges; i--;) {
		u32 source = edges->entries[i] >> 32, target = edges->entries[i];

		graph->successors[--graph->entries[source].first_successor] = target;
		graph->predecessors[--graph->entries[target].first_predecessor] = source;
	}
	return 0;
}

struct search_frame {
	u32 index;
	u32 next_successor;
};

/* Depth-first search from @root. Each finished node takes the number below *@next_order. */
static void number_nodes(struct hprobe_flow_graph *graph, u32 root, bool is_cleanup,
			 struct search_frame *stack, u32 *next_order)
{
	size_t depth = 0;

	for (u32 index = root;;) {
		struct hprobe_flow_node *node = &graph->entries[index];

		if (!node->is_reachable) {
			node->is_reachable = true;
			node->is_cleanup = is_cleanup;
			stack[depth++] = (struct search_frame){ index, node->first_successor };
		}
		while (depth && stack[depth - 1].next_successor ==
					graph->entries[stack[depth - 1].index + 1].first_successor)
			graph->entries[stack[--depth].index].order = --*next_order;
		if (!depth)
			return;
		index = graph->successors[stack[depth - 1].next_successor++];
	}
}

static int set_node_order(struct hprobe_flow_graph *graph, u32 entry_index)
{
	struct search_frame *stack = calloc(graph->nr, sizeof(*stack));
	u32 next_order = graph->nr;

	if (!stack)
		return -ENOMEM;
	number_nodes(graph, entry_index, false, stack, &next_order);
	for (u32 i = 0; i < graph->nr; i++) {
		if (graph->entries[i].is_root)
			number_nodes(graph, i, true, stack, &next_order);
	}
	free(stack);
	return 0;
}

static int mark_roots(struct hprobe_flow_graph *graph, u64 entry, u32 *entry_index)
{
	if (!hprobe_flow_graph__find_node(graph, entry, entry_index))
		return -EILSEQ;
	hprobe_array__for_each(graph, node)
		node->is_root = node->insn->marks & HPROBE_MARK_PAD;
	graph->entries[*entry_index].is_root = true;
	return 0;
}

int hprobe_flow_graph__init(struct hprobe_flow_graph *graph, struct hprobe_code_file *code,
			    Dwarf_Die function)
{
	struct builder builder = { .graph = graph, .code = code };
	u32 entry_index = 0;
	u64 entry;
	int ret;

	*graph = (struct hprobe_flow_graph){};
	ret = add_nodes(&builder, &function, &entry);
	ret = ret ?: mark_roots(graph, entry, &entry_index);
	if (ret)
		return ret;
	find_side_effects(graph, entry_index);
	builder.has_predecessor = calloc(graph->nr, sizeof(bool));
	ret = builder.has_predecessor ? add_direct_edges(&builder) : -ENOMEM;
	ret = ret ?: add_indirect_edges(&builder);
	ret = ret ?: index_edges(&builder);
	ret = ret ?: set_node_order(graph, entry_index);
	free(builder.has_predecessor);
	free(builder.tables.entries);
	free(builder.edges.entries);
	return ret;
}

void hprobe_flow_graph__exit(struct hprobe_flow_graph *graph)
{
	free(graph->successors);
	free(graph->predecessors);
	free(graph->entries);
}
