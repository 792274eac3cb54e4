// SPDX-License-Identifier: GPL-2.0
/* The first few lookups scan the symbol tables. An index is built only for a run with many. */
#include <string.h>
#include "binary-internal.h"
#include "name.h"

/* After this many scans, an index of all symbols costs less than further scans. */
constexpr int WORDS_BEFORE_INDEX = 32;
constexpr int ADDRS_BEFORE_INDEX = 8;

void hprobe_lookup__exit(struct hprobe_lookup *lookup)
{
	free(lookup->all.entries);
	free(lookup->by_word.entries);
	free(lookup->by_addr.entries);
}

/* Index each symbol by its source name, and by its mangled name with and without suffixes. */
static int index_words(struct hprobe_binary *binary, struct hprobe_lookup *lookup)
{
	int ret = hprobe_symtab__search(binary, "", &lookup->all);

	for (size_t i = 0; !ret && i < lookup->all.nr; i++) {
		const char *symbol = lookup->all.entries[i].name;
		struct hprobe_name name;

		if (hprobe_name__init(&name, symbol, binary->is_go))
			return -ENOMEM;
		ret = hprobe_word_index__add(&lookup->by_word, name.source, strlen(name.source), i);
		if (!ret && strcmp(name.source, symbol))
			ret = hprobe_word_index__add(&lookup->by_word, symbol, name.stem_len, i);
		if (!ret && strcmp(name.source, symbol))
			ret = hprobe_word_index__add(&lookup->by_word, symbol, strlen(symbol), i);
		free(name.source);
	}
	hprobe_offsets__sort(&lookup->by_word);
	return ret;
}

int hprobe_lookup__find_by_word(struct hprobe_binary *binary, const char *word,
				struct hprobe_symbols *found)
{
	struct hprobe_lookup *lookup = &binary->lookup;
	struct hprobe_offsets keys;

	if (lookup->nr_words++ < WORDS_BEFORE_INDEX)
		return hprobe_symtab__search(
			binary, hprobe_name__may_be_implied(word, strlen(word)) ? "" : word, found);
	if (!lookup->all.nr && index_words(binary, lookup))
		return -ENOMEM;

	keys = hprobe_word_index__find(&lookup->by_word, word);
	hprobe_array__for_each(&keys, key) {
		if (hprobe_array__add(found, lookup->all.entries[(u32)*key]))
			return -ENOMEM;
	}
	return 0;
}

static int index_addrs(struct hprobe_binary *binary, struct hprobe_symbols *index)
{
	size_t kept_count = 0;
	int ret = hprobe_symtab__search(binary, "", index);

	hprobe_array__for_each(index, symbol) {
		if (!ret && hprobe_symbol__is_function(symbol))
			index->entries[kept_count++] = *symbol;
	}
	index->nr = kept_count;
	hprobe_array__sort(index, hprobe_compare_keys);
	return ret;
}

static int find_covering_in_index(const struct hprobe_symbols *index, u64 addr,
				  struct hprobe_symbols *found)
{
	/* Assembly nests functions, so the one with the nearest start may not contain @addr. */
	const size_t max_nested = 16;
	size_t low = hprobe_array__partition(index, entry, entry->addr <= addr), misses = 0;

	while (low-- && misses < max_nested) {
		const struct hprobe_symbol *symbol = &index->entries[low];

		if (!hprobe_symbol__covers(symbol->addr, symbol->size, addr))
			misses++;
		else if (hprobe_array__add(found, *symbol))
			return -ENOMEM;
	}
	return 0;
}

static int find_covering(struct hprobe_binary *binary, u64 addr, struct hprobe_symbols *found)
{
	struct hprobe_lookup *lookup = &binary->lookup;

	if (lookup->nr_addrs++ < ADDRS_BEFORE_INDEX)
		return hprobe_symtab__find_covering(binary, addr, found);
	if (!lookup->by_addr.nr && index_addrs(binary, &lookup->by_addr))
		return -ENOMEM;
	return find_covering_in_index(&lookup->by_addr, addr, found);
}

/* Prefer the innermost function, and among its aliases the global, least decorated name. */
static bool is_preferred(const struct hprobe_symbol *a, const struct hprobe_symbol *b)
{
	size_t a_len, b_len;

	if (!a->size != !b->size)
		return a->size;
	if (a->addr != b->addr)
		return a->addr > b->addr;
	if (a->local != b->local)
		return b->local;
	a_len = strspn(a->name, "_");
	b_len = strspn(b->name, "_");
	if (a_len == b_len) {
		a_len = strlen(a->name);
		b_len = strlen(b->name);
	}
	return a_len != b_len ? a_len < b_len : strcmp(a->name, b->name) < 0;
}

int hprobe_lookup__find_containing(struct hprobe_binary *binary, u64 addr,
				   struct hprobe_symbol *symbol)
{
	const struct hprobe_symbol *best = NULL;
	struct hprobe_symbols found = {};
	int ret = find_covering(binary, addr, &found);

	hprobe_array__for_each(&found, candidate) {
		if (hprobe_symbol__is_function(candidate) &&
		    (!best || is_preferred(candidate, best)))
			best = candidate;
	}
	if (best)
		*symbol = *best;
	free(found.entries);
	return !ret && !best ? -ENOENT : ret;
}

int hprobe_lookup__find_at(struct hprobe_binary *binary, u64 addr, struct hprobe_symbols *found)
{
	size_t kept_count = found->nr;
	int ret = find_covering(binary, addr, found);

	for (size_t i = kept_count; i < found->nr; i++) {
		if (hprobe_symbol__is_function(&found->entries[i]) &&
		    found->entries[i].addr == addr)
			found->entries[kept_count++] = found->entries[i];
	}
	found->nr = kept_count;
	return ret;
}
