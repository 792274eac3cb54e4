// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the entries of inline instances from GCC's entry markers.
 *
 * When it optimizes, GCC puts a marker where each inlined call begins. The marker keeps its
 * position in the control flow while instructions move around it, and is duplicated with its
 * basic block. DW_AT_entry_pc names only one marker of an instance, but each is a statement row
 * of the line table, with the position of the function's declaration.
 */
#include <string.h>
#include "inline-flow.h"
#include "util/hidden-probe/symbol/units.h"

/* The instances in one function whose markers have the same source position. */
struct marker_group {
	struct hprobe_inline_flow *flow;
	struct hprobe_source_position position;
	struct {
		HPROBE_ARRAY_OF(struct member {
			struct hprobe_instance *instance;
			u64 entry_pc;
			bool has_row; /* the row at @entry_pc has been attributed to it */
		});
	} members;
	struct {
		HPROBE_ARRAY_OF(struct marker {
			struct hprobe_instance *owner;
			u32 index; /* of its node */
			bool is_ambiguous;
		});
	} markers;
};

static bool is_same_position(const struct hprobe_source_position *a,
			     const struct hprobe_source_position *b)
{
	/* With LTO, two units can spell the directory of one file differently. */
	return a->line == b->line && a->column == b->column &&
	       !strcmp(basename(a->path), basename(b->path));
}

static bool get_declaration(Dwarf_Die *die, struct hprobe_source_position *position)
{
	position->path = hprobe_die__get_decl_file(die);
	position->line = hprobe_die__get_number(die, DW_AT_decl_line, 0);
	position->column = hprobe_die__get_number(die, DW_AT_decl_column, 0);
	return position->path && position->line;
}

static size_t find_first_row(const struct hprobe_inline_flow *flow, u64 addr)
{
	return hprobe_array__partition(&flow->rows, row, row->addr < addr);
}

/* The row of the marker that DW_AT_entry_pc of @die names, or NULL. */
static const struct hprobe_line_row *find_entry_row(const struct hprobe_inline_flow *flow,
						    Dwarf_Die *die)
{
	u64 view = hprobe_die__get_number(die, DW_AT_GNU_entry_view, UINT64_MAX);
	const struct hprobe_line_row *rows = flow->rows.entries;
	struct hprobe_source_position declaration;
	bool is_declared = get_declaration(die, &declaration);
	Dwarf_Addr entry_pc;
	size_t first;

	if (!dwarf_hasattr(die, DW_AT_entry_pc) || dwarf_entrypc(die, &entry_pc))
		return NULL;
	first = find_first_row(flow, entry_pc);
	for (size_t i = first; is_declared && i < flow->rows.nr && rows[i].addr == entry_pc; i++) {
		if (rows[i].is_statement && is_same_position(&rows[i].position, &declaration))
			return &rows[i];
	}
	/* A lambda has no declaration. The view is the index among the rows at one address. */
	if (view < flow->rows.nr - first && rows[first + view].addr == entry_pc &&
	    rows[first + view].is_statement)
		return &rows[first + view];
	return NULL;
}

/* The nearest statement row after @row if @step is 1, or before it if @step is -1. */
static const struct hprobe_line_row *find_statement(const struct hprobe_inline_flow *flow,
						    const struct hprobe_line_row *row, int step)
{
	for (size_t i = row - flow->rows.entries + step; i < flow->rows.nr; i += step) {
		if (flow->rows.entries[i].is_statement)
			return &flow->rows.entries[i];
	}
	return NULL;
}

/* All statements of a function that a macro defines have the position of its marker. */
static bool is_defined_by_macro(const struct hprobe_inline_flow *flow,
				const struct hprobe_line_row *marker)
{
	auto next = find_statement(flow, marker, 1);

	return next && is_same_position(&next->position, &marker->position);
}

/* The marker of a split part that was inlined back is between two copies of one statement. */
static bool is_split_part_marker(const struct marker_group *group,
				 const struct hprobe_line_row *marker)
{
	auto previous = find_statement(group->flow, marker, -1);
	auto next = find_statement(group->flow, marker, 1);

	if (!previous || !next || previous->addr != marker->addr ||
	    !is_same_position(&previous->position, &next->position) ||
	    next->position.line <= marker->position.line)
		return false;
	/* So is the marker of a call in an unrolled loop. */
	hprobe_array__for_each(&group->members, member) {
		if (hprobe_die__get_number(&member->instance->die, DW_AT_call_line, 0) ==
		    (u64)next->position.line)
			return false;
	}
	return true;
}

/* Whether an own instruction is reached from node @index before any barrier. */
static bool leads_to_own_code(struct hprobe_inline_flow *flow, u32 index)
{
	hprobe_inline_flow__search_from(flow, index);
	for (size_t i = 0; i < flow->queue_length; i++) {
		unsigned int flags = flow->nodes[flow->queue[i]].flags;

		if (flags & HPROBE_NODE_OWN)
			return true;
		if (flags & HPROBE_NODE_BARRIER)
			continue;
		hprobe_flow_graph__for_each_successor(&flow->graph, flow->queue[i], successor)
			hprobe_inline_flow__enqueue(flow, *successor);
	}
	return false;
}

/* Whether node @index is both a jump target and the continuation of a basic block. */
static bool is_join(const struct hprobe_flow_graph *graph, u32 index)
{
	const struct hprobe_flow_node *node = &graph->entries[index];
	bool falls_through = false;

	hprobe_flow_graph__for_each_predecessor(graph, index, predecessor)
		falls_through |= *predecessor + 1 == index && node[-1].is_reachable;
	return falls_through && hprobe_flow_graph__count_predecessors(graph, index) > 1;
}

/* Whether a path without a barrier leads from another marker to node @source. */
static bool follows_marker(struct hprobe_inline_flow *flow, u32 source, u32 marker_index)
{
	hprobe_inline_flow__search_from(flow, source);
	for (size_t i = 0; i < flow->queue_length; i++) {
		unsigned int flags = flow->nodes[flow->queue[i]].flags;

		if (flow->queue[i] == marker_index || flags & HPROBE_NODE_BARRIER)
			continue;
		if (flags & HPROBE_NODE_ENTRY)
			return true;
		hprobe_flow_graph__for_each_predecessor(&flow->graph, flow->queue[i], predecessor)
			hprobe_inline_flow__enqueue(flow, *predecessor);
	}
	return false;
}

/* Cross jumping merges the code after two markers. Count the jumps to @index that may be such. */
static u32 count_marked_jumps(struct hprobe_inline_flow *flow, u32 index)
{
	u32 count = 0;

	hprobe_flow_graph__for_each_predecessor(&flow->graph, index, predecessor)
		count += *predecessor + 1 != index && follows_marker(flow, *predecessor, index);
	return count;
}

/*
 * Whether node @index is a jmp past the instance's code, to a join. Jump threading leaves such a
 * block, and deletes it with its marker on the paths where it can redirect a branch instead.
 */
static bool is_threaded_path_end(struct hprobe_inline_flow *flow, u32 index)
{
	const struct hprobe_flow_graph *graph = &flow->graph;

	if (graph->entries[index].insn->flow != HPROBE_FLOW_JUMP)
		return false;
	hprobe_flow_graph__for_each_successor(graph, index, successor) {
		if (hprobe_flow_graph__count_predecessors(graph, *successor) > 1)
			return !leads_to_own_code(flow, index);
	}
	return false;
}

/*
 * A marker at the end of a basic block has the address of the next block. If that has a label,
 * only the position of the instance's instructions tells on which side of it the marker is.
 */
static int add_marker(struct hprobe_inline_flow *flow, u32 index)
{
	const struct hprobe_flow_node *node = &flow->graph.entries[index];
	bool has_caller_code;
	u32 nr_marked_jumps;
	int ret = 0;

	if (node->is_root && hprobe_inline_flow__find_loop(flow, index, &has_caller_code))
		return hprobe_inline_flow__add_edge(flow, index, index);
	if (is_threaded_path_end(flow, index) &&
	    hprobe_inline_flow__mark_inexact(flow, index, "has no entry marker on some path"))
		return -ENOMEM;
	/* Alignment padding precedes its label, and so does a marker that is before the label. */
	if (!is_join(&flow->graph, index) || node[-1].insn->nop)
		return hprobe_inline_flow__add_node(flow, index);
	if (hprobe_inline_flow__find_loop(flow, index, &has_caller_code)) {
		if (has_caller_code && !(flow->nodes[index - 1].flags & HPROBE_NODE_OWN))
			ret = hprobe_inline_flow__mark_inexact(
				flow, index,
				"starts at a loop that may be its own or its caller's");
		return ret ?: hprobe_inline_flow__add_edge(flow, index - 1, index);
	}
	nr_marked_jumps = count_marked_jumps(flow, index);
	/* Such a jump may also come from a whole call that precedes this one. */
	if (nr_marked_jumps &&
	    hprobe_inline_flow__mark_inexact(flow, index, "shares code with another instance"))
		return -ENOMEM;
	if (nr_marked_jumps + 1 == hprobe_flow_graph__count_predecessors(&flow->graph, index))
		return hprobe_inline_flow__add_edge(flow, index - 1, index);
	if (hprobe_insn__jumps(node[-1].insn) || leads_to_own_code(flow, index))
		return hprobe_inline_flow__add_node(flow, index);
	if (hprobe_inline_flow__get_exit_state(flow, index - 1) == HPROBE_NODE_FROM_INSIDE)
		return hprobe_inline_flow__add_edge(flow, index - 1, index);
	ret = hprobe_inline_flow__mark_inexact(flow, index,
					       "has no code, and shares a branch target");
	return ret ?: hprobe_inline_flow__add_edge(flow, index - 1, index);
}

/* Unlike dwarf_haspc(), this accepts empty ranges and the end of a range. */
static bool touches_address(struct hprobe_inline_flow *flow, Dwarf_Die *die, u64 addr)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t offset = 0;

	while (--*flow->budget > 0 &&
	       (offset = dwarf_ranges(die, offset, &base, &start, &end)) > 0) {
		if (start <= addr && addr <= end)
			return true;
	}
	return false;
}

/* Find the instance to which the marker at @addr belongs. Sets *@is_ambiguous if that matters. */
static struct hprobe_instance *find_marker_owner(struct marker_group *group,
						 const struct hprobe_line_row *row,
						 bool *is_ambiguous)
{
	u64 addr = row->addr;
	struct hprobe_instance *owner = NULL;

	*is_ambiguous = false;
	hprobe_array__for_each(&group->members, member) {
		if (member->entry_pc == addr && !member->has_row) {
			member->has_row = true;
			return member->instance;
		}
	}
	if (is_split_part_marker(group, row))
		return NULL;
	for (int pass = 0; !owner && pass < 2; pass++) {
		hprobe_array__for_each(&group->members, member) {
			if (!pass && !touches_address(group->flow, &member->instance->die, addr))
				continue;
			*is_ambiguous |= owner &&
					 hprobe_instance__is_call(owner) !=
						 hprobe_instance__is_call(member->instance);
			if (!owner || !hprobe_instance__is_call(owner))
				owner = member->instance;
		}
	}
	return owner;
}

static int collect_markers(struct marker_group *group)
{
	struct hprobe_inline_flow *flow = group->flow;
	struct hprobe_source_position declaration;
	/* The first row of a recursive function can have the position of its markers. */
	bool is_recursive = get_declaration(&flow->function, &declaration) &&
			    is_same_position(&declaration, &group->position);
	int ret = 0;

	group->markers.nr = 0;
	*flow->budget -= flow->rows.nr;
	hprobe_array__for_each(&flow->rows, row) {
		struct hprobe_instance *owner;
		bool is_ambiguous;
		u32 index;

		if (ret || !row->is_statement ||
		    !is_same_position(&row->position, &group->position) ||
		    !hprobe_flow_graph__find_node(&flow->graph, row->addr, &index))
			continue;
		if (is_recursive && row->addr == flow->graph.entries[index].decoded->addr &&
		    row == &flow->rows.entries[find_first_row(flow, row->addr)])
			continue;
		owner = find_marker_owner(group, row, &is_ambiguous);
		if (owner)
			ret = hprobe_array__add(&group->markers,
						(struct marker){ owner, index, is_ambiguous });
	}
	return ret;
}

/* Whether @marker is of an instance that has no code, and another marker has its address. */
static bool is_merged(const struct marker_group *group, const struct marker *marker)
{
	const struct marker *next = marker + 1;

	return !group->flow->own_end && next < group->markers.entries + group->markers.nr &&
	       next->index == marker->index;
}

static int add_markers(struct marker_group *group, struct hprobe_instance *instance)
{
	struct hprobe_inline_flow *flow = group->flow;
	int ret = hprobe_inline_flow__select(flow, instance);

	hprobe_array__for_each(&group->markers, marker)
		flow->nodes[marker->index].flags |= HPROBE_NODE_ENTRY;
	hprobe_array__for_each(&group->markers, marker) {
		if (ret || marker->owner != instance)
			continue;
		if (marker->is_ambiguous)
			ret = hprobe_inline_flow__mark_inexact(
				flow, marker->index,
				"may belong to another instantiation or to a split part");
		/* GCC deletes a marker that repeats another with no code between them. */
		else if (is_merged(group, marker))
			ret = hprobe_inline_flow__mark_inexact(flow, marker->index,
							       "was merged with another");
		ret = ret ?: add_marker(flow, marker->index);
	}
	return ret ?: hprobe_inline_flow__add_unmarked(flow);
}

/* Collect the @instances whose markers are at group->position. */
static int collect_members(struct marker_group *group, struct hprobe_instance *instances, size_t nr)
{
	group->members.nr = 0;
	*group->flow->budget -= nr;
	for (size_t i = 0; i < nr; i++) {
		auto row = instances[i].has_markers ?
				   NULL :
				   find_entry_row(group->flow, &instances[i].die);

		if (!row || !is_same_position(&row->position, &group->position))
			continue;
		instances[i].has_markers = true;
		if (hprobe_array__add(&group->members,
				      (struct member){ &instances[i], row->addr, false }))
			return -ENOMEM;
	}
	return *group->flow->budget > 0 ? 0 : -E2BIG;
}

int hprobe_inline_flow__add_marked(struct hprobe_inline_flow *flow,
				   struct hprobe_instance *instances, size_t nr)
{
	struct marker_group group = { .flow = flow };
	int ret = 0;

	if (flow->compiler != HPROBE_COMPILER_GCC)
		return 0;
	for (size_t i = 0; !ret && i < nr; i++) {
		const struct hprobe_line_row *row;

		if (instances[i].has_markers || !hprobe_instance__is_call(&instances[i]))
			continue;
		row = find_entry_row(flow, &instances[i].die);
		if (!row || is_defined_by_macro(flow, row))
			continue;
		group.position = row->position;
		ret = collect_members(&group, instances, nr) ?: collect_markers(&group);
		hprobe_array__for_each(&group.members, member) {
			if (!ret && hprobe_instance__is_call(member->instance))
				ret = add_markers(&group, member->instance);
		}
	}
	free(group.markers.entries);
	free(group.members.entries);
	return ret;
}
