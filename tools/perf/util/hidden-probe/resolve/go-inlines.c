// SPDX-License-Identifier: GPL-2.0
/* Adds the inline instances of a function in a Go binary that has no DWARF. */
#include <inttypes.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "util/hidden-probe/symbol/gopclntab.h"
#include "query.h"

/* After this many passes over the instances, an index costs less than going on. */
constexpr int PASSES_BEFORE_INDEX = 8;
/* A limit for corrupt tables. Nested instances can share an instruction. */
constexpr u64 MAX_INSTANCES_PER_BYTE = 2;
constexpr int MAX_NESTING = 32;
/* The work limit for one event, in bytes of decoded code, and the least that an instance costs. */
constexpr s64 DECODE_BUDGET = 8 << 20;
constexpr s64 MIN_INSTANCE_COST = 256;
constexpr u8 NOP_OPCODE = 0x90;

struct instance {
	const char *name;
	u32 tree_index, call_index;
};

struct hprobe_go_inlines {
	HPROBE_ARRAY_OF(struct instance);
	struct hprobe_go_trees trees;
	struct hprobe_offsets by_word; /* a word index of @entries */
	int pass_count;
	int error; /* from reading the trees */
};

struct ranges {
	HPROBE_ARRAY_OF(struct hprobe_go_range);
};

static void delete_inlines(struct hprobe_go_inlines *inlines)
{
	free(inlines->entries);
	free(inlines->trees.entries);
	free(inlines->by_word.entries);
	free(inlines);
}

/* The members nameOff and parentPc of an inlinedCall, which are adjacent in both layouts. */
static u32 read_call_member(const struct hprobe_go_trees *trees, const struct hprobe_go_tree *tree,
			    u64 index, bool parent_pc)
{
	u64 offset = trees->has_short_calls ? 16 * index + 4 : 20 * index + 12;

	return hprobe_bytes__read_number(tree->calls, offset + parent_pc * sizeof(u32),
					 sizeof(u32));
}

static int list_instances(struct hprobe_go_inlines *inlines, u32 tree_index)
{
	const struct hprobe_go_trees *trees = &inlines->trees;
	const struct hprobe_go_tree *tree = &trees->entries[tree_index];
	struct hprobe_cursor cursor = { .bytes = tree->indexes };
	struct hprobe_go_range range = {};
	u32 call_count = 0;

	while (range.end < tree->size && hprobe_go_range__read_next(&range, &cursor))
		call_count = max(call_count, range.value);
	if (call_count > MAX_INSTANCES_PER_BYTE * tree->size)
		return -EINVAL;
	for (u32 i = 0; i < call_count; i++) {
		u32 offset = read_call_member(trees, tree, i, /*parent_pc=*/false);
		const char *name = hprobe_bytes__read_string(trees->names, offset);

		if (!*name || (offset && name[-1]))
			return -EINVAL;
		if (hprobe_array__add(inlines, (struct instance){ name, tree_index, i }))
			return -ENOMEM;
	}
	return 0;
}

static struct hprobe_go_inlines *get_inlines(struct hprobe_binary *binary)
{
	struct hprobe_go_inlines *inlines = binary->go_inlines;

	if (inlines)
		return inlines;
	inlines = zalloc(sizeof(*inlines));
	if (!inlines)
		return NULL;
	inlines->error = hprobe_gopclntab__read_inline_trees(binary, &inlines->trees);
	for (u32 i = 0; !inlines->error && i < inlines->trees.nr; i++)
		inlines->error = list_instances(inlines, i);
	binary->go_inlines = inlines;
	binary->delete_go_inlines = delete_inlines;
	return inlines;
}

/* Append the index of at least each instance whose name has @word. */
static int search_instances(struct hprobe_go_inlines *inlines, const char *word,
			    struct hprobe_offsets *found)
{
	struct hprobe_offsets *keys = &inlines->by_word;
	struct hprobe_offsets matching;
	int ret = 0;

	if (inlines->pass_count++ < PASSES_BEFORE_INDEX) {
		for (size_t i = 0; !ret && i < inlines->nr; i++)
			ret = strstr(inlines->entries[i].name, word) ? hprobe_array__add(found, i) :
								       0;
		return ret;
	}
	if (!keys->nr) {
		for (size_t i = 0; !ret && i < inlines->nr; i++)
			ret = hprobe_word_index__add(keys, inlines->entries[i].name,
						     strlen(inlines->entries[i].name), i);
		hprobe_offsets__sort(keys);
	}
	matching = hprobe_word_index__find(keys, word);
	hprobe_array__for_each(&matching, key)
		ret = ret ?: hprobe_array__add(found, (u32)*key);
	return ret;
}

/* Whether the call @value is @ancestor or nested in it. A parent has the lower index. */
static bool is_nested(const struct hprobe_go_trees *trees, const struct hprobe_go_tree *tree,
		      const struct ranges *ranges, u32 value, u32 ancestor)
{
	for (int depth = 0; value > ancestor && depth < MAX_NESTING; depth++) {
		u32 mark = read_call_member(trees, tree, value - 1, /*parent_pc=*/true);
		size_t index = hprobe_array__partition(ranges, range, range->end <= mark);

		if (index == ranges->nr || ranges->entries[index].value >= value)
			return false;
		value = ranges->entries[index].value;
	}
	return value == ancestor;
}

/* As hprobe_go_tree__find_entry(). Takes its cost from *@budget. */
static int find_entry(struct hprobe_binary *binary, const struct instance *instance, s64 *budget,
		      u64 *entry)
{
	const struct hprobe_go_trees *trees = &binary->go_inlines->trees;
	const struct hprobe_go_tree *tree = &trees->entries[instance->tree_index];
	u32 mark = read_call_member(trees, tree, instance->call_index, /*parent_pc=*/true);
	struct hprobe_cursor cursor = { .bytes = tree->indexes };
	struct hprobe_go_range next = {};
	struct hprobe_offsets bounds = {};
	struct ranges ranges = {};
	int ret = 0;

	*entry = tree->addr + mark;
	*budget -= MIN_INSTANCE_COST;
	if (mark >= tree->size)
		return -EINVAL;
	if (hprobe_bytes__read_number(hprobe_binary__get_bytes_from(binary, *entry), 0, 1) ==
	    NOP_OPCODE)
		return 0;
	*budget -= tree->size;
	if (*budget < 0)
		return 1;
	while (!ret && next.end < tree->size && hprobe_go_range__read_next(&next, &cursor))
		ret = hprobe_array__add(&ranges, next);
	hprobe_array__for_each(&ranges, range) {
		if (!ret && is_nested(trees, tree, &ranges, range->value, instance->call_index + 1))
			ret = hprobe_array__add(&bounds, range->start) ?:
				      hprobe_array__add(&bounds, range->end);
	}
	ret = ret ?: hprobe_go_tree__find_entry(binary, tree, &bounds, mark, entry);
	free(ranges.entries);
	free(bounds.entries);
	return ret;
}

static int add_instance(struct hprobe_binary *binary, const struct instance *instance, s64 *budget,
			struct hprobe_match *match)
{
	struct hprobe_location location = {
		.kind = HPROBE_LOCATION_INLINED,
		.binary = binary,
		.reason = "inline instance",
	};
	size_t location_count = match->nr_locations;
	int ret = find_entry(binary, instance, budget, &location.addr);
	bool is_exact = !ret;

	if (ret == -ENOMEM)
		return ret;
	if (ret >= 0 && hprobe_match__add_located(match, location))
		return -ENOMEM;
	/* Two instances at one address would count as one. */
	if ((is_exact && match->nr_locations > location_count) || match->inexact)
		return 0;
	return hprobe_match__mark_inexact(
		match, "An inline instance in the function at %#" PRIx64 " has no single entry.",
		binary->go_inlines->trees.entries[instance->tree_index].addr);
}

static int add_instances(const struct hprobe_query *query, struct hprobe_binary *binary,
			 const char *name, struct hprobe_match *match)
{
	struct hprobe_go_inlines *inlines = get_inlines(binary);
	struct hprobe_offsets found = {};
	s64 budget = DECODE_BUDGET;
	char word[HPROBE_WORD_SIZE];
	int ret;

	if (!inlines || inlines->error == -ENOMEM)
		return -ENOMEM;
	if (inlines->error == -EINVAL)
		return hprobe_match__mark_inexact(
			match, "The Go inline tables of %s are corrupt, or of an unknown version.",
			binary->path);
	hprobe_name__get_word(name, strlen(name), word);
	ret = search_instances(inlines, word, &found);
	for (size_t i = 0; !ret && i < found.nr; i++) {
		const struct instance *instance = &inlines->entries[found.entries[i]];

		if (!hprobe_name__matches(name, instance->name))
			continue;
		if (budget < 0) {
			ret = hprobe_match__mark_inexact(
				match, "It has too many inline instances to analyze.");
			break;
		}
		if (hprobe_spec__is_return(query->spec))
			ret = hprobe_match__mark_inexact(
				match,
				"It is inlined, and an inline instance has no return to count.");
		else
			ret = add_instance(binary, instance, &budget, match);
	}
	free(found.entries);
	return ret;
}

int hprobe_query__add_go_inlined(struct hprobe_query *query, const char *name,
				 struct hprobe_match *match)
{
	hprobe_array__for_each(&query->binaries, binary) {
		if ((*binary)->is_go && !query->spec->file && !hprobe_dwarf__get_image(*binary) &&
		    add_instances(query, *binary, name, match))
			return -ENOMEM;
	}
	return 0;
}
