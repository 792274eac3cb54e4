// SPDX-License-Identifier: GPL-2.0
/* Builds a tree from the paths of all events, and prints it. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/hidden-probe/core/text.h"
#include "call-tree.h"
#include "report.h"

/* The names of deeper calls are preceded by their depth instead of more blanks. */
constexpr int MAX_INDENTED_DEPTH = 40;

struct node {
	const struct hprobe_key *path; /* NULL for the calls that have no other node */
	const struct node *parent;
	int depth;
	u64 calls;
	u64 returns;
	u64 total;
	u64 self;
	bool is_omitted; /* by --top */
};

struct tree {
	HPROBE_ARRAY_OF(struct node);
	struct node other;
};

static int compare_paths(const void *left, const void *right)
{
	const struct hprobe_key *a = ((const struct node *)left)->path;
	const struct hprobe_key *b = ((const struct node *)right)->path;

	return memcmp(a->data, b->data, min(a->length, b->length)) ?:
		       hprobe_compare_u64(a->length, b->length);
}

static void add_to_other(struct tree *tree, const struct node *node)
{
	tree->other.calls += node->calls;
	tree->other.returns += node->returns;
	tree->other.total += node->self;
	tree->other.self += node->self;
}

static bool is_ancestor(const struct node *ancestor, const struct node *node)
{
	return ancestor->path->length < node->path->length &&
	       !memcmp(ancestor->path->data, node->path->data, ancestor->path->length);
}

static int build_tree(struct tree *tree, const struct hprobe_groups *groups)
{
	const struct node *previous = NULL;

	hprobe_array__for_each(groups, group) {
		struct node node = {
			.path = (*group)->keys,
			.calls = (*group)->hits,
			.returns = (*group)->measures[HPROBE_PATH_TOTAL].count,
			.total = (*group)->measures[HPROBE_PATH_TOTAL].total,
			.self = (*group)->measures[HPROBE_PATH_SELF].total,
		};

		if (!node.path)
			add_to_other(tree, &node);
		else if ((node.calls || node.total) && hprobe_array__add(tree, node))
			return -ENOMEM;
	}
	/* In this order, the parent of a node is the previous node or one of its ancestors. */
	hprobe_array__sort(tree, compare_paths);
	hprobe_array__for_each(tree, node) {
		while (previous && !is_ancestor(previous, node))
			previous = previous->parent;
		node->parent = previous;
		node->depth = previous ? previous->depth + 1 : 0;
		previous = node;
	}
	return 0;
}

static u64 get_sort_value(const struct node *node, const struct hprobe_sort_order *order)
{
	if (order->kind != HPROBE_SORT_BY_MEASURE)
		return order->kind == HPROBE_SORT_BY_HITS ? node->calls : 0;
	return order->index == HPROBE_PATH_SELF ? node->self : node->total;
}

/* These two compare pointers to nodes. */

static int compare_values(const void *left, const void *right, void *order)
{
	const struct node *a = *(struct node *const *)left, *b = *(struct node *const *)right;

	return hprobe_compare_u64(get_sort_value(b, order), get_sort_value(a, order)) ?:
		       (a > b) - (a < b);
}

static int compare_rows(const void *left, const void *right, void *order)
{
	const struct node *a = *(struct node *const *)left, *b = *(struct node *const *)right;
	int depth_difference = a->depth - b->depth;

	while (a->depth > b->depth)
		a = a->parent;
	while (b->depth > a->depth)
		b = b->parent;
	if (a == b)
		return depth_difference;
	while (a->parent != b->parent) {
		a = a->parent;
		b = b->parent;
	}
	return compare_values(&a, &b, order);
}

/* Omit all but the first @aggregation->top of @rows, and the callers that lead to them. */
static void apply_limit(struct tree *tree, struct node **rows,
			const struct hprobe_aggregation *aggregation)
{
	if (!aggregation->top || aggregation->top >= tree->nr)
		return;
	qsort_r(rows, tree->nr, sizeof(*rows), compare_values, (void *)&aggregation->order);
	for (size_t i = aggregation->top; i < tree->nr; i++)
		rows[i]->is_omitted = true;
	for (size_t i = tree->nr; i--;) {
		const struct node *node = &tree->entries[i];

		if (node->is_omitted)
			add_to_other(tree, node);
		else if (node->parent)
			tree->entries[node->parent - tree->entries].is_omitted = false;
	}
}

static void print_json(const struct node *node, u64 unreturned,
		       const struct hprobe_tree_format *format)
{
	FILE *out = format->out;

	fprintf(out, *format->timestamp ? "{\"interval\" : %s, " : "{%s", format->timestamp);
	fputs("\"path\" : ", out);
	if (node->path)
		hprobe_key__print_json(out, node->path);
	else
		fputs("[\"" HPROBE_OTHER_KEY "\"], \"other\" : true", out);
	fprintf(out,
		", \"calls\" : %" PRIu64 ", \"total-ns\" : %" PRIu64 ", \"self-ns\" : %" PRIu64,
		node->calls, node->total, node->self);
	if (unreturned)
		fprintf(out, ", \"unreturned\" : %" PRIu64, unreturned);
	fputs("}\n", out);
}

static void print_csv(const struct node *node, const char *path, u64 unreturned,
		      const struct hprobe_tree_format *format)
{
	const u64 columns[] = { node->calls, node->total, node->self, unreturned };
	const char *separator = format->separator;

	fprintf(format->out, "%s%spath%s%s", format->timestamp, *format->timestamp ? separator : "",
		separator, separator);
	hprobe_text__print_csv(format->out, path, separator);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		fprintf(format->out, "%s%" PRIu64, separator, columns[i]);
	fputc('\n', format->out);
}

static void print_text(FILE *out, const struct node *node, const char *path, u64 unreturned)
{
	const char *separator = strrchr(path, ';');

	fprintf(out, "%'18" PRIu64 " %9s %9s  %*s", node->calls,
		hprobe_format_duration(node->total).text, hprobe_format_duration(node->self).text,
		2 * min(node->depth, (int)MAX_INDENTED_DEPTH), "");
	if (node->depth > MAX_INDENTED_DEPTH)
		fprintf(out, "[%d] ", node->depth);
	fputs(separator ? separator + 1 : path, out);
	if (unreturned)
		fprintf(out, "  (%'" PRIu64 " without a return)", unreturned);
	fputc('\n', out);
}

static int print_node(const struct node *node, const struct hprobe_tree_format *format)
{
	char *path = node->path ? hprobe_key__format(node->path) : strdup(HPROBE_OTHER_KEY);
	u64 unreturned = hprobe_count__sub(node->calls, node->returns);

	if (!path)
		return -ENOMEM;
	if (format->is_folded)
		hprobe_keys__print_folded(format->out, node->path, !!node->path, NULL, node->self);
	else if (format->is_json)
		print_json(node, unreturned, format);
	else if (format->separator)
		print_csv(node, path, unreturned, format);
	else
		print_text(format->out, node, path, unreturned);
	free(path);
	return 0;
}

int hprobe_call_tree__print(const struct hprobe_groups *groups,
			    const struct hprobe_tree_format *format)
{
	bool is_table = !format->is_folded && !format->is_json && !format->separator;
	struct tree tree = {};
	int ret = build_tree(&tree, groups);
	struct node **rows = ret ? NULL : calloc(tree.nr + 1, sizeof(*rows));

	if (!rows) {
		free(tree.entries);
		return -ENOMEM;
	}
	for (size_t i = 0; i < tree.nr; i++)
		rows[i] = &tree.entries[i];
	apply_limit(&tree, rows, groups->aggregation);
	qsort_r(rows, tree.nr, sizeof(*rows), compare_rows, (void *)&groups->aggregation->order);
	rows[tree.nr] = &tree.other;
	tree.other.is_omitted = !tree.other.calls && !tree.other.self;

	if (is_table)
		fprintf(format->out, "%18s %9s %9s  path\n", "calls", "total", "self");
	for (size_t i = 0; !ret && i <= tree.nr; i++)
		ret = rows[i]->is_omitted ? 0 : print_node(rows[i], format);
	if (is_table)
		fputc('\n', format->out);
	free(rows);
	free(tree.entries);
	return ret;
}
