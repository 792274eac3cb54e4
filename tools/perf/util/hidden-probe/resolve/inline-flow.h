/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds where calls enter the inline instances in one function.
 *
 * inline-flow.c classifies the function's instructions relative to one instance. The entries
 * then come from GCC's entry markers (inline-markers.c), or, for other compilers, from the
 * instance's address ranges (inline-ranges.c).
 */
#ifndef __PERF_HIDDEN_PROBE_RESOLVE_INLINE_FLOW_H
#define __PERF_HIDDEN_PROBE_RESOLVE_INLINE_FLOW_H

#include "util/hidden-probe/analysis/decoded-function.h"
#include "util/hidden-probe/symbol/search.h"

/*
 * flow-graph.c: the control-flow graph of a function and its split parts, with one node per
 * instruction.
 */

struct hprobe_flow_node {
	const struct hprobe_decoded_function *decoded;
	const struct hprobe_insn *insn;
	u32 first_successor, first_predecessor; /* the next node has the end of each list */
	/* Index in reverse postorder. An edge that does not increase it is a back edge. */
	u32 order;
	bool is_root;	      /* the function's entry, or a landing pad */
	bool is_reachable;    /* from any root */
	bool is_cleanup;      /* reachable only from landing pads */
	bool has_side_effect; /* it branches, calls, or stores outside the stack frame */
};

struct hprobe_flow_graph {
	HPROBE_ARRAY_OF(struct hprobe_flow_node); /* by address, followed by a sentinel */
	u32 *successors, *predecessors;
	size_t nr_edges;
};

/*
 * Build the graph of the subprogram @function. It refers to instructions that @code caches.
 * Fails with -EILSEQ if they do not decode, or -E2BIG. Call hprobe_flow_graph__exit() in any case.
 */
[[nodiscard]] int hprobe_flow_graph__init(struct hprobe_flow_graph *graph,
					  struct hprobe_code_file *code, Dwarf_Die function);
void hprobe_flow_graph__exit(struct hprobe_flow_graph *graph);

bool hprobe_flow_node__is_store(const struct hprobe_flow_node *node);

/* The index of the first node at or above @addr, which may be graph->nr. */
u32 hprobe_flow_graph__find_lower_bound(const struct hprobe_flow_graph *graph, u64 addr);

/* Stores the index of the instruction that starts at @addr in *@index, if there is one. */
bool hprobe_flow_graph__find_node(const struct hprobe_flow_graph *graph, u64 addr, u32 *index);

static inline u32 hprobe_flow_graph__count_predecessors(const struct hprobe_flow_graph *graph,
							u32 index)
{
	return graph->entries[index + 1].first_predecessor -
	       graph->entries[index].first_predecessor;
}

#define hprobe_flow_graph__for_each_successor(graph, index, successor)                             \
	for (const u32 *successor = (graph)->successors + (graph)->entries[index].first_successor; \
	     successor < (graph)->successors + (graph)->entries[(index) + 1].first_successor;      \
	     successor++)

#define hprobe_flow_graph__for_each_predecessor(graph, index, predecessor)              \
	for (const u32 *predecessor =                                                   \
		     (graph)->predecessors + (graph)->entries[index].first_predecessor; \
	     predecessor <                                                              \
	     (graph)->predecessors + (graph)->entries[(index) + 1].first_predecessor;   \
	     predecessor++)

/* inline-flow.c */

struct hprobe_instance {
	Dwarf_Die die;
	u64 die_id, function_id; /* see hprobe_units__get_die() */
	u64 function_addr;
	bool is_selected; /* it has the event's name, and not only the same last identifier */
	bool is_rejoined; /* a split part that was inlined back, which is no call */
	bool has_markers; /* its entries were taken from entry markers */
	bool lacks_call_line, lacks_call_column; /* see struct hprobe_instance_id */
	/* The last merged instance whose start was found in this one too. */
	const struct hprobe_instance *duplicate_of;
};

static inline bool hprobe_instance__is_call(const struct hprobe_instance *instance)
{
	return instance->is_selected && !instance->is_rejoined;
}

struct hprobe_source_position {
	const char *path;
	int line, column;
};

struct hprobe_line_row {
	u64 addr;
	struct hprobe_source_position position;
	bool is_statement;
};

enum hprobe_node_flag : u16 {
	HPROBE_NODE_IN_RANGES = 0x1,
	/* In the ranges, with a source line or a side effect, and neither padding nor a jmp. */
	HPROBE_NODE_OWN = 0x2,
	/* Outside the ranges, with a source line, and neither padding nor a jmp. */
	HPROBE_NODE_FOREIGN = 0x4,
	/* A side effect outside the ranges. The instance's call is taken to have ended. */
	HPROBE_NODE_BARRIER = 0x8,
	/* On some path to the node, the last own instruction or barrier is an own instruction. */
	HPROBE_NODE_FROM_INSIDE = 0x10,
	/* On some path it is a barrier, or there is neither. */
	HPROBE_NODE_FROM_OUTSIDE = 0x20,
	HPROBE_NODE_ENTRY = 0x40, /* a call is counted here */
	HPROBE_NODE_VISITED = 0x80,
	/* In another instance, whose call the selected instance may continue. */
	HPROBE_NODE_SIBLING = 0x100,
	/* A path without a back edge leads from it to an own instruction with a side effect. */
	HPROBE_NODE_BEFORE_EFFECT = 0x200,
	HPROBE_NODE_KEY = 0x400, /* the first store or call after an entry */
	/* Own code before a branch that may be the caller's condition, or the instance's. */
	HPROBE_NODE_SPECULATED = 0x800,
};

struct hprobe_node_state {
	u32 row; /* index in hprobe_inline_flow.rows, plus one */
	u16 flags;
	/* These describe a node in the ranges of any instance of the event. */
	struct hprobe_instance *owner;
	u32 scope;  /* identifies the innermost nested instance, or is 0 */
	u32 line;   /* in the function of @owner; for a nested instance, of its call */
	u16 column; /* in @line, or 0 in a nested instance */
};

enum hprobe_compiler {
	HPROBE_COMPILER_GCC,
	HPROBE_COMPILER_GO, /* it neither duplicates nor merges code */
	HPROBE_COMPILER_LLVM,
};

struct hprobe_inline_flow {
	struct hprobe_match *match;
	struct hprobe_binary *binary;
	Dwarf_Die function;
	struct hprobe_flow_graph graph;
	struct {
		HPROBE_ARRAY_OF(struct hprobe_line_row);
	} rows;				 /* of the function, by address */
	struct hprobe_node_state *nodes; /* parallel to @graph */
	enum hprobe_compiler compiler;
	bool has_columns;		    /* in @rows */
	struct hprobe_offsets key_operands; /* of each node that had HPROBE_NODE_KEY */
	u32 *queue;
	size_t queue_length;
	s64 *budget; /* node visits left for the whole event */

	/* Set by hprobe_inline_flow__select(). */
	struct hprobe_instance *instance;
	u32 own_start, own_end; /* the own nodes are between these indexes; 0 if there are none */
};

/* @flow has its match, binary, function and budget set. Fails as hprobe_flow_graph__init(). */
[[nodiscard]] int hprobe_inline_flow__init(struct hprobe_inline_flow *flow,
					   struct hprobe_code_file *code);
void hprobe_inline_flow__exit(struct hprobe_inline_flow *flow);

/* Make @instance the owner of the nodes in its ranges. */
void hprobe_inline_flow__add_ranges(struct hprobe_inline_flow *flow,
				    struct hprobe_instance *instance);

/* Compute flow->nodes for @instance. Fails with -E2BIG when the budget is spent. */
[[nodiscard]] int hprobe_inline_flow__select(struct hprobe_inline_flow *flow,
					     struct hprobe_instance *instance);

/* HPROBE_NODE_FROM_INSIDE and HPROBE_NODE_FROM_OUTSIDE for the edges that leave node @index. */
unsigned int hprobe_inline_flow__get_exit_state(const struct hprobe_inline_flow *flow, u32 index);

/* Set HPROBE_NODE_FROM_INSIDE and HPROBE_NODE_FROM_OUTSIDE, which are clear, on all nodes. */
void hprobe_inline_flow__propagate_states(struct hprobe_inline_flow *flow);

struct hprobe_source_position hprobe_inline_flow__get_position(
	const struct hprobe_inline_flow *flow, u32 index);

/* A breadth-first search appends each node to flow->queue once. */
void hprobe_inline_flow__start_search(struct hprobe_inline_flow *flow);
void hprobe_inline_flow__enqueue(struct hprobe_inline_flow *flow, u32 index);
/* Start a search whose queue has only node @index. */
void hprobe_inline_flow__search_from(struct hprobe_inline_flow *flow, u32 index);
/* Enqueue the successors of node @index, except along back edges. */
void hprobe_inline_flow__enqueue_forward(struct hprobe_inline_flow *flow, u32 index);

/* Whether a cycle without a barrier leads through @header, and has statements of the caller. */
bool hprobe_inline_flow__find_loop(struct hprobe_inline_flow *flow, u32 header,
				   bool *has_caller_code);

/*
 * Count each execution of node @index, or only of the edge to it from node @source. If @source
 * is @index, that edge is the one from the function's caller or from the unwinder.
 */
[[nodiscard]] int hprobe_inline_flow__add_node(struct hprobe_inline_flow *flow, u32 index);
[[nodiscard]] int hprobe_inline_flow__add_edge(struct hprobe_inline_flow *flow, u32 source,
					       u32 index);

/* Mark the match inexact because the instance at node @index is as @reason says. */
[[nodiscard]] int hprobe_inline_flow__mark_inexact(struct hprobe_inline_flow *flow, u32 index,
						   const char *reason);

/* inline-markers.c: add the entries of those @instances that have markers, and flag them. */
[[nodiscard]] int hprobe_inline_flow__add_marked(struct hprobe_inline_flow *flow,
						 struct hprobe_instance *instances, size_t nr);

/* inline-ranges.c: add the entries of the selected instance that lack HPROBE_NODE_ENTRY. */
[[nodiscard]] int hprobe_inline_flow__add_unmarked(struct hprobe_inline_flow *flow);

/* inline-ranges.c: add the entries of the selected instance. */
[[nodiscard]] int hprobe_inline_flow__add_by_ranges(struct hprobe_inline_flow *flow);

/* inline-merged.c: whether @instance holds code of several calls. */
bool hprobe_inline_flow__is_merged(const struct hprobe_inline_flow *flow,
				   const struct hprobe_instance *instance);

/* inline-merged.c: set HPROBE_NODE_SIBLING in the instances that lack the code at @head. */
void hprobe_inline_flow__add_siblings(struct hprobe_inline_flow *flow, u32 head);

/* inline-merged.c: whether the code at @head may have been hoisted out of other instances. */
bool hprobe_inline_flow__precedes_sibling(struct hprobe_inline_flow *flow, u32 head);

/* inline-merged.c: mark the match if code without a position starts as an instance does. */
[[nodiscard]] int hprobe_inline_flow__check_lost_instances(struct hprobe_inline_flow *flow);

/*
 * inline-signature.c: recognizes the copies that a compiler makes of an inline instance's
 * instructions.
 */

constexpr size_t HPROBE_MAX_SIGNATURES = 64;

/* Equal for the copies of an instruction, whose registers and constants may differ. */
struct hprobe_signature {
	u64 operand; /* the address of the callee or of the static variable, or 0 */
	u32 scope;
	int line, column;
	u16 opcode;
};

/* The own instructions from a head to the end of its basic block. */
struct hprobe_block_signature {
	struct hprobe_signature entries[HPROBE_MAX_SIGNATURES];
	size_t nr;
	u32 head;
	/* The node of the first store or call, which each copy of the block has, or else @head. */
	u32 key;
	bool has_effect; /* @key is such a store or call */
};

struct hprobe_signature hprobe_inline_flow__get_signature(const struct hprobe_inline_flow *flow,
							  u32 index);
bool hprobe_signature__is_equal(struct hprobe_signature a, struct hprobe_signature b);

/* @head is an own instruction. */
void hprobe_block_signature__init(struct hprobe_block_signature *block,
				  const struct hprobe_inline_flow *flow, u32 head);
size_t hprobe_block_signature__count_copies(const struct hprobe_block_signature *block,
					    struct hprobe_signature signature);

/* Whether @block has the store or call of @original, or else its leading instructions. */
bool hprobe_block_signature__is_duplicate(const struct hprobe_block_signature *block,
					  const struct hprobe_block_signature *original,
					  const struct hprobe_inline_flow *flow);

/*
 * Whether node @index and a key before it are parts of one expression, such as the stores that
 * clear a structure. A copy of all of @block would have its other expressions between them.
 */
bool hprobe_block_signature__extends_key(const struct hprobe_block_signature *block,
					 const struct hprobe_inline_flow *flow, u32 index);

/* Whether the instructions that identify @block cannot recur by chance. */
bool hprobe_block_signature__is_distinctive(const struct hprobe_block_signature *block);

#endif /* __PERF_HIDDEN_PROBE_RESOLVE_INLINE_FLOW_H */
