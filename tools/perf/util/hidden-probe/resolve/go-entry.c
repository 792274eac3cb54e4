// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the entry of an inline instance in Go code. The compiler puts an inline
 * mark, a nop, where the call was, and that runs once per call. If the caller's line
 * has another instruction, that becomes the mark instead, and it may run whether or
 * not the call does. The entry is then where control flow first reaches the instance.
 */
#include <linux/string.h>
#include "util/hidden-probe/symbol/gopclntab.h"
#include "query.h"

struct node {
	struct hprobe_insn insn;
	bool is_inside; /* the instance */
	bool is_target; /* of a direct jump */
	bool is_visited;
};

struct graph {
	HPROBE_ARRAY_OF(struct node);
	struct hprobe_binary *binary;
	struct node **queue;
	size_t queue_length;
	bool has_queued_cases; /* of jump tables, in this search */
};

static struct node *find_node(const struct graph *graph, u64 addr)
{
	size_t index = hprobe_array__partition(graph, node, node->insn.addr < addr);

	return index < graph->nr && graph->entries[index].insn.addr == addr ?
		       &graph->entries[index] :
		       NULL;
}

static int decode_function(struct graph *graph, const struct hprobe_go_tree *tree,
			   const struct hprobe_offsets *ranges)
{
	struct node node = {};

	for (u64 offset = 0; offset < tree->size; offset += node.insn.len) {
		if (hprobe_binary__decode(graph->binary, tree->addr + offset, &node.insn) ||
		    node.insn.len > tree->size - offset)
			return -EILSEQ;
		node.is_inside = hprobe_offsets__find_lower_bound(ranges, offset + 1) % 2;
		if (hprobe_array__add(graph, node))
			return -ENOMEM;
	}
	hprobe_array__for_each(graph, source) {
		struct node *target = find_node(graph, source->insn.target);

		if (target && hprobe_insn__jumps(&source->insn))
			target->is_target = true;
	}
	graph->queue = calloc(graph->nr + 1, sizeof(*graph->queue));
	return graph->queue ? 0 : -ENOMEM;
}

static void enqueue_node(struct graph *graph, struct node *node)
{
	if (!node || node->is_visited)
		return;
	node->is_visited = true;
	graph->queue[graph->queue_length++] = node;
}

/* The failure paths of a function lie in a row at its end. */
static bool is_panic_call(struct hprobe_binary *binary, const struct hprobe_insn *insn)
{
	struct hprobe_function callee;

	return insn->flow == HPROBE_FLOW_CALL &&
	       !hprobe_binary__find_function_at(binary, insn->target, &callee) && callee.name &&
	       (strstarts(callee.name, "runtime.panic") || !strcmp(callee.name, "runtime.gopanic"));
}

static void enqueue_successors(struct graph *graph, const struct hprobe_insn *insn)
{
	if (hprobe_insn__jumps(insn))
		enqueue_node(graph, find_node(graph, insn->target));
	if (hprobe_insn__continues(insn) && !is_panic_call(graph->binary, insn))
		enqueue_node(graph, find_node(graph, hprobe_insn__get_end(insn)));
	if (insn->flow != HPROBE_FLOW_JUMP_INDIRECT || graph->has_queued_cases)
		return;
	graph->has_queued_cases = true;
	/* A jump table leads to the blocks that nothing else does. */
	for (size_t i = 1; i < graph->nr; i++) {
		if (!graph->entries[i].is_target &&
		    !hprobe_insn__continues(&graph->entries[i - 1].insn))
			enqueue_node(graph, &graph->entries[i]);
	}
}

/* Sets *@head to the first instruction of the instance on some path. Returns how many there are. */
static size_t find_heads(struct graph *graph, struct node **head)
{
	size_t head_count = 0;

	enqueue_node(graph, graph->entries);
	for (size_t i = 0; i < graph->queue_length; i++) {
		struct node *node = graph->queue[i];

		if (!node->is_inside || (node->insn.nop && node->insn.len > 1))
			enqueue_successors(graph, &node->insn);
		else if (!head_count++)
			*head = node;
	}
	return head_count;
}

/* Whether @head can run twice without @mark, which it does in a loop of the instance's own. */
static bool has_loop_without_mark(struct graph *graph, struct node *head, const struct node *mark)
{
	hprobe_array__for_each(graph, node)
		node->is_visited = node == mark;
	graph->queue_length = 0;
	graph->has_queued_cases = false;
	enqueue_successors(graph, &head->insn);
	for (size_t i = 0; i < graph->queue_length; i++)
		enqueue_successors(graph, &graph->queue[i]->insn);
	return head->is_visited;
}

int hprobe_go_tree__find_entry(struct hprobe_binary *binary, const struct hprobe_go_tree *tree,
			       const struct hprobe_offsets *ranges, u64 mark, u64 *entry)
{
	struct graph graph = { .binary = binary };
	struct node *head = NULL;
	int ret;

	*entry = tree->addr + mark;
	ret = decode_function(&graph, tree, ranges);
	if (!ret)
		ret = find_heads(&graph, &head) != 1 ||
		      has_loop_without_mark(&graph, head, find_node(&graph, *entry));
	if (head)
		*entry = head->insn.addr;
	free(graph.entries);
	free(graph.queue);
	return ret;
}
