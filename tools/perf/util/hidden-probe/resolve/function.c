// SPDX-License-Identifier: GPL-2.0
/*
 * Resolves FUNC, FUNC@FILE, FUNC+OFFSET and globs. It collects the matching symbols into one
 * group for each event.
 */
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>
#include <linux/bitops.h>
#include <linux/hash.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include "query.h"
#include "util/hidden-probe/symbol/units.h"

struct candidates {
	HPROBE_ARRAY_OF(struct hprobe_candidate);
	const char *undemangled; /* a symbol that may have the name too, or NULL */
};

static void free_candidate(struct hprobe_candidate *candidate)
{
	if (candidate->member != candidate->name.source)
		free(candidate->member);
	free(candidate->name.source);
}

static void free_candidates(struct candidates *candidates)
{
	hprobe_array__for_each(candidates, candidate)
		free_candidate(candidate);
	free(candidates->entries);
}

static bool is_in_file(const struct hprobe_candidate *candidate, const char *file)
{
	const char *version = strrchr(candidate->symbol.name, '@');
	struct hprobe_units *units;
	Dwarf_Die die;

	if (!file || hprobe_name__is_file(file, candidate->symbol.file) ||
	    (version && !strcmp(version + 1, file)))
		return true;
	/* A dynamic symbol has its version in a table, which is too slow to search for a glob. */
	if (!candidate->member && !candidate->symbol.local &&
	    hprobe_candidate__has_version(candidate, file))
		return true;
	units = hprobe_binary__get_units(candidate->binary);
	if (units && hprobe_units__find_function_at(units, candidate->symbol.addr, &die))
		return hprobe_die__is_in_file(&die, file);
	/* A file symbol has no directory. */
	return hprobe_name__is_file(basename(file), candidate->symbol.file);
}

static bool has_name(struct hprobe_candidate *candidate, const char *name)
{
	const char *symbol = candidate->symbol.name;
	size_t len = strlen(name);

	if (candidate->symbol.kind > HPROBE_SYMBOL_LABEL)
		return false;
	candidate->verbatim = !strcmp(symbol, name) ||
			      ((candidate->name.suffix || !candidate->name.is_mangled) &&
			       strchr(name, ' ') && hprobe_name__is_nm_output(name, symbol));
	return candidate->verbatim ||
	       (len == candidate->name.stem_len && !strncmp(symbol, name, len)) ||
	       hprobe_name__matches(name, candidate->name.source);
}

/*
 * Returns true if @candidate is a function that the demangler rejected, and its mangled name
 * starts with the first identifier of @name and contains @word, the last identifier.
 */
static bool may_have_name(const struct hprobe_candidate *candidate, const char *name,
			  const char *word)
{
	const char *symbol = candidate->symbol.name;
	char identifier[HPROBE_WORD_SIZE + 8];
	int len = strcspn(name, ":<(");

	if (candidate->name.is_mangled || !hprobe_symbol__is_function(&candidate->symbol) ||
	    !strstarts(symbol, "_Z"))
		return false;
	symbol += strspn(symbol, "_ZNKVROL");
	scnprintf(identifier, sizeof(identifier), "%d%.*s", len, len, name);
	if (!strstarts(symbol, strstarts(name, "std::") ? "S" : identifier))
		return false;
	scnprintf(identifier, sizeof(identifier), "%zu%s", strlen(word), word);
	return strstr(symbol, identifier);
}

/*
 * Set @candidate->member. Returns 1 if it matches @glob, 0 if not, or -ENOMEM. In Go's "(*T)",
 * the wildcard matches the literal '*'.
 */
static int match_glob(struct hprobe_candidate *candidate, const char *glob)
{
	char *source = candidate->name.source;

	if (candidate->symbol.kind == HPROBE_SYMBOL_IMPORT)
		return 0;
	candidate->member = hprobe_name__is_bare(source) ? source : strdup(source);
	if (!candidate->member)
		return -ENOMEM;
	if (candidate->member != source)
		hprobe_name__shorten(candidate->member);
	return !fnmatch(glob, candidate->member, 0) ||
	       (glob[0] == '_' && !fnmatch(glob, candidate->symbol.name, 0));
}

/* Write to @word the longest literal of @glob that every matching mangled name contains. */
static void get_glob_word(const char *glob, char *word)
{
	*word = '\0';
	for (const char *s = glob; *s && *s != '['; s++) {
		size_t len = 0;

		while (hprobe_name__is_letter(s[len]))
			len++;
		if (len > strlen(word) && !hprobe_name__may_be_implied(s, len) &&
		    !memmem(glob, s - glob, "operator", strlen("operator")))
			scnprintf(word, HPROBE_WORD_SIZE, "%.*s", (int)len, s);
		s += len ? len - 1 : 0;
	}
}

/* An exported symbol is in two tables. Remove most duplicates from @symbols before demangling. */
static int remove_duplicates(struct hprobe_symbols *symbols)
{
	const unsigned int bits = min(fls_long(symbols->nr), 31U) + 1;
	u32 *slots = calloc(1UL << bits, sizeof(*slots)); /* an index plus 1, by address */
	size_t kept_count = 0;

	if (!slots)
		return -ENOMEM;
	hprobe_array__for_each(symbols, symbol) {
		u32 *slot = &slots[hash_64(symbol->addr, bits)];
		const struct hprobe_symbol *previous = *slot ? &symbols->entries[*slot - 1] : NULL;

		if (previous && !previous->local && previous->addr == symbol->addr &&
		    !strcmp(previous->name, symbol->name))
			continue;
		symbols->entries[kept_count++] = *symbol;
		*slot = kept_count;
	}
	symbols->nr = kept_count;
	free(slots);
	return 0;
}

static int collect_from_binary(const struct hprobe_query *query, struct hprobe_binary *binary,
			       const char *name, bool glob, struct candidates *candidates)
{
	struct hprobe_symbols symbols = {};
	char word[HPROBE_WORD_SIZE];
	int ret;

	if (glob) {
		get_glob_word(name, word);
		ret = hprobe_symtab__search(binary, word, &symbols) ?: remove_duplicates(&symbols);
	} else {
		hprobe_name__get_word(name, strlen(name), word);
		ret = *word ? hprobe_lookup__find_by_word(binary, word, &symbols) : 0;
	}
	for (size_t i = 0; !ret && i < symbols.nr; i++) {
		struct hprobe_candidate candidate = { binary, symbols.entries[i], {}, NULL, false };

		ret = hprobe_name__init(&candidate.name, candidate.symbol.name, binary->is_go);
		if (ret)
			break;
		ret = glob ? match_glob(&candidate, name) : has_name(&candidate, name);
		if (ret > 0 && is_in_file(&candidate, query->spec->file)) {
			ret = hprobe_array__add(candidates, candidate);
			if (!ret)
				continue;
		}
		if (!ret && !glob && may_have_name(&candidate, name, word))
			candidates->undemangled = candidate.symbol.name;
		ret = min(ret, 0);
		free_candidate(&candidate);
	}
	free(symbols.entries);
	return ret;
}

static int compare_candidates(const void *a, const void *b)
{
	const struct hprobe_candidate *left = a, *right = b;
	int order = left->member ? strcmp(left->member, right->member) : 0;

	if (order)
		return order;
	if (left->binary != right->binary)
		return left->binary->image.fd - right->binary->image.fd;
	order = hprobe_compare_u64(left->symbol.addr, right->symbol.addr);
	return order ?: strcmp(left->symbol.name, right->symbol.name);
}

static int collect_candidates(const struct hprobe_query *query, const char *name, bool glob,
			      struct candidates *candidates)
{
	hprobe_array__for_each(&query->binaries, binary) {
		if (collect_from_binary(query, *binary, name, glob, candidates))
			return -ENOMEM;
	}
	hprobe_array__sort(candidates, compare_candidates);
	return 0;
}

static void remove_last_match(struct hprobe_matches *matches)
{
	struct hprobe_match *match = &matches->entries[--matches->nr];

	zfree(&match->name);
	zfree(&match->note);
	match->inexact = false;
}

/* Add the match for @group, a member of a glob. Its symbols that are not functions are skipped. */
static int add_member(struct hprobe_query *query, struct hprobe_candidate_group group)
{
	struct hprobe_match *match;
	size_t kept_count = 0;
	int ret;

	hprobe_array__for_each(&group, candidate) {
		struct hprobe_candidate current = *candidate;

		if (hprobe_symbol__is_function(&current.symbol)) {
			*candidate = group.entries[kept_count];
			group.entries[kept_count++] = current;
		}
	}
	group.nr = kept_count;
	match = hprobe_query__add_member(query, NULL, group.name);
	if (!match)
		return -ENOMEM;
	ret = kept_count ? hprobe_query__add_copies(query, &group, match) : 0;
	if (!match->nr_locations) {
		remove_last_match(query->matches);
		query->matches->nr_skipped++;
	}
	return ret;
}

static int resolve_glob(struct hprobe_query *query)
{
	struct candidates candidates = {};
	int ret = collect_candidates(query, query->spec->func, true, &candidates);

	for (size_t i = 0, end; !ret && i < candidates.nr; i = end) {
		struct hprobe_candidate *first = &candidates.entries[i];

		end = i + 1;
		while (end < candidates.nr &&
		       !strcmp(candidates.entries[end].member, first->member))
			end++;
		ret = add_member(query,
				 (struct hprobe_candidate_group){ first->member, first, end - i });
	}
	free_candidates(&candidates);
	return ret;
}

static bool has_offset(const struct hprobe_location *location, u64 offset)
{
	if (location->func_size)
		return offset < location->func_size;
	return hprobe_binary__is_code(location->binary, location->addr + offset);
}

/*
 * An offset is valid in one function only. If @match has several locations, keep the symbol
 * with the exact name, and remove clones and thunks.
 */
static int apply_offset(struct hprobe_query *query, struct hprobe_match *match)
{
	const struct hprobe_spec *spec = query->spec;
	size_t kept_count = 0;

	for (size_t i = 0; i < match->nr_locations; i++) {
		if (!strcmp(match->locations[i].reason, "symbol"))
			match->locations[kept_count++] = match->locations[i];
	}
	match->nr_locations = kept_count ?: match->nr_locations;

	for (size_t i = 0; i < match->nr_locations; i++) {
		struct hprobe_location *location = &match->locations[i];

		if (i && location->binary == location[-1].binary)
			return hprobe_error__set(
				query->err, -EINVAL,
				"'%s' has %zu copies, so an offset is ambiguous. Use FUNC@FILE, or an address.",
				spec->func, match->nr_locations);
		if (!has_offset(location, spec->number))
			return hprobe_error__set(query->err, -ERANGE,
						 "Offset %" PRIu64
						 " is past the end of '%s', which has %" PRIu64
						 " bytes.",
						 spec->number, spec->func, location->func_size);
		location->kind = HPROBE_LOCATION_INSIDE;
		location->addr += spec->number;
		location->reason = "offset";
	}
	return 0;
}

/* Mark @match if a preloaded library interposes on @candidate. */
static int mark_if_preloaded(struct hprobe_query *query, const struct hprobe_candidate *candidate,
			     struct hprobe_match *match)
{
	struct hprobe_binaries preloaded = {};
	struct hprobe_function func;
	int ret;

	if (candidate->symbol.local || candidate->binary == query->locator->own.program)
		return 0;
	ret = hprobe_loader__list_preloaded(&query->locator->own, &preloaded);
	for (size_t i = 0; !ret && i < preloaded.nr && preloaded.entries[i] != candidate->binary;
	     i++) {
		if (!hprobe_binary__find_function_by_name(preloaded.entries[i],
							  candidate->symbol.name, &func))
			ret = hprobe_match__mark_inexact(
				match, "%s is preloaded, and has it too. Calls go there first.",
				preloaded.entries[i]->path);
	}
	free(preloaded.entries);
	return ret;
}

/* Add the match for @name, or no match if no function has that name. */
static int resolve_exact_name(struct hprobe_query *query, const char *name)
{
	struct hprobe_match *match = hprobe_matches__add(query->matches, NULL);
	struct candidates candidates = {};
	int ret;

	if (!match)
		return -ENOMEM;
	ret = collect_candidates(query, name, false, &candidates);
	/* A name with a wildcard and no symbol is a glob, which needs no DWARF. */
	if (!ret && (candidates.nr || !hprobe_query__may_glob(query) || strchr(name, '(')))
		ret = hprobe_query__add_copies(
			query,
			&(struct hprobe_candidate_group){ name, candidates.entries, candidates.nr },
			match);
	for (size_t i = 0; !ret && match->nr_locations && i < candidates.nr; i++)
		ret = mark_if_preloaded(query, &candidates.entries[i], match);
	if (!ret && candidates.undemangled)
		ret = hprobe_match__mark_inexact(
			match,
			"The symbol %.60s... exceeds the demangler's limits and is not counted. Give its mangled name.",
			candidates.undemangled);
	free_candidates(&candidates);

	if (!ret && match->nr_locations)
		return query->spec->where == HPROBE_WHERE_OFFSET ? apply_offset(query, match) : 0;
	if (!ret && match->note)
		ret = hprobe_error__set(query->err, -EINVAL, "Cannot probe '%s'. %s",
					query->spec->func, match->note);
	if (!ret)
		remove_last_match(query->matches);
	return ret;
}

/* nm -D prints "FUNC@@VERSION". In quotes, the parser does not split it at @separator. */
static int resolve_version(const struct hprobe_query *query, const char *separator)
{
	struct hprobe_spec spec = *query->spec;
	struct hprobe_query versioned = *query;
	int ret;

	spec.func = strndup(spec.func, separator - spec.func);
	spec.file = (char *)separator + strspn(separator, "@");
	versioned.spec = &spec;
	ret = spec.func ? hprobe_query__resolve_name(&versioned) : -ENOMEM;
	free(spec.func);
	return ret;
}

static int resolve_other_spelling(struct hprobe_query *query, const char *pattern)
{
	const char *separator = strchr(query->spec->func, '@');
	char *name;
	int ret;

	if (separator && separator > query->spec->func && separator[strspn(separator, "@")])
		return resolve_version(query, separator);
	ret = hprobe_query__find_spelling(query, pattern, &name);
	if (!ret && name)
		ret = resolve_exact_name(query, name);
	free(name);
	return ret;
}

static int resolve_any_spelling(struct hprobe_query *query, const char *pattern)
{
	int ret = resolve_exact_name(query, pattern);

	return ret || query->matches->nr ? ret : resolve_other_spelling(query, pattern);
}

/* "f()" names "f() const" only if there is no "f()". */
static int resolve_const_overload(struct hprobe_query *query, const char *pattern)
{
	char *name;
	int ret;

	if (!*pattern || pattern[strlen(pattern) - 1] != ')')
		return 0;
	if (asprintf(&name, "%s const", pattern) < 0)
		return -ENOMEM;
	ret = resolve_any_spelling(query, name);
	free(name);
	return ret;
}

int hprobe_query__resolve_name(struct hprobe_query *query)
{
	char *name = hprobe_name__normalize(query->spec->func);
	int ret = name ? 0 : -ENOMEM;

	/* A literal name can contain '*' too, but only in brackets or as an operator. */
	if (!ret && !(hprobe_query__may_glob(query) && hprobe_name__is_bare(query->spec->func))) {
		ret = resolve_any_spelling(query, name);
		/* No symbol has this text if a template has only clones or inline instances. */
		if (!ret && !query->matches->nr && strstr(name, ">(")) {
			hprobe_name__remove_return_type(name);
			ret = resolve_any_spelling(query, name);
		}
		if (!ret && !query->matches->nr)
			ret = resolve_const_overload(query, name);
	}
	if (!ret && !query->matches->nr && hprobe_query__may_glob(query)) {
		if (query->spec->where == HPROBE_WHERE_OFFSET)
			ret = hprobe_error__set(query->err, -EINVAL,
						"A glob cannot have an offset. Name one function.");
		else
			ret = resolve_glob(query);
	}
	if (!ret && !query->matches->nr)
		ret = hprobe_query__report_missing(query, name);
	free(name);
	return ret;
}
