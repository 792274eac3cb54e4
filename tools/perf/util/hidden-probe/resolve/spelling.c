// SPDX-License-Identifier: GPL-2.0
/*
 * Resolves alternative spellings of a function name: a line of nm -C, a C++ name without its
 * inline namespace, a frame of a Go or Rust traceback, and a Go name as it is written in the
 * source. They are tried only if no function has the name itself.
 */
#include <stdio.h>
#include <string.h>
#include <linux/ctype.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include "query.h"
#include "util/hidden-probe/symbol/units.h"

constexpr size_t RUST_HASH_LEN = 16;

/*
 * Returns the "h" and the hash at the end of @pattern, a legacy Rust name in a backtrace, or
 * NULL.
 */
static const char *find_rust_hash(const char *pattern)
{
	const char *colon = strrchr(pattern, ':');

	return colon && colon[1] == 'h' && strlen(colon + 2) == RUST_HASH_LEN &&
			       strspn(colon + 2, "0123456789abcdef") == RUST_HASH_LEN ?
		       colon + 1 :
		       NULL;
}

/*
 * Set *@scope to its child namespace named by the first identifier of @path. Returns false if
 * there is none.
 */
static bool enter_namespace(Dwarf_Die *scope, const char *path)
{
	size_t len = strcspn(path, ":");

	if (dwarf_child(scope, scope))
		return false;
	do {
		const char *name = dwarf_tag(scope) == DW_TAG_namespace ? dwarf_diename(scope) :
									  NULL;

		if (name && strlen(name) == len && !strncmp(name, path, len))
			return true;
	} while (!dwarf_siblingof(scope, scope));
	return false;
}

/* Without DWARF, only the convention is known: "v2", "_V2", "__1", "lts_20240722". */
static bool is_version_name(const char *identifier)
{
	identifier += strspn(identifier, "_");
	if (strstarts(identifier, "lts_") || strstarts(identifier, "abi_"))
		return true;
	return isdigit(identifier[tolower(*identifier) == 'v']);
}

/* Returns true if the namespace at @identifier, in the source name of @candidate, is inline. */
static bool is_inline_namespace(const struct hprobe_candidate *candidate, const char *identifier)
{
	struct hprobe_units *units = hprobe_binary__get_units(candidate->binary);
	Dwarf_Die function, scope;

	if (!units || !hprobe_units__find_function_at(units, candidate->symbol.addr, &function))
		return is_version_name(identifier);
	/* With LTO, the declaration is in another unit than the code. */
	hprobe_die__follow_reference(&function, DW_AT_abstract_origin);
	if (!dwarf_diecu(&function, &scope, NULL, NULL))
		return false;
	for (const char *s = candidate->name.source; s <= identifier; s += strcspn(s, ":") + 2) {
		if (!enter_namespace(&scope, s))
			return is_version_name(identifier);
	}
	return dwarf_hasattr(&scope, DW_AT_export_symbols);
}

/* Returns the length of "identifier::" at @s, or 0. */
static size_t get_scope_length(const char *s)
{
	size_t len = 0;

	while (hprobe_name__is_letter(s[len]))
		len++;
	return len && strstarts(s + len, "::") ? len + strlen("::") : 0;
}

/*
 * Returns @pattern with the inline namespaces of @candidate inserted, or NULL if that does not
 * match.
 */
static char *insert_inline_namespaces(const char *pattern, const struct hprobe_candidate *candidate)
{
	const char *source = candidate->name.source, *s = source;
	char *name;

	for (size_t len; (len = get_scope_length(s)); s += len) {
		if (!strncmp(pattern, s, len)) {
			pattern += len;
			continue;
		}
		if (!is_inline_namespace(candidate, s) ||
		    asprintf(&name, "%.*s%s", (int)(s + len - source), source, pattern) < 0)
			break;
		if (hprobe_name__matches(name, source))
			return name;
		free(name);
	}
	return NULL;
}

/* Returns the length of @pattern without the argument values that a Go traceback appends. */
static int get_go_name_length(const char *pattern)
{
	const char *open = strrchr(pattern, '(');

	return open && !strchr(strchrnul(open, ')'), '.') ? open - pattern : (int)strlen(pattern);
}

/* Returns @pattern with the import path and receiver of @source, or NULL if that does not match. */
static char *qualify_go_name(const char *pattern, const char *source)
{
	const char *slash = memrchr(source, '/', strcspn(source, "[("));
	int path_len = slash && !strchr(pattern, '/') ? slash + 1 - source : 0;
	int len = get_go_name_length(pattern);
	const char *method = memrchr(pattern, '.', len);
	const char *type = method ? memrchr(pattern, '.', method - pattern) : NULL;
	char *name;
	int ret;

	if (type && strstr(source, ".(*") && !memchr(pattern, '(', len))
		ret = asprintf(&name, "%.*s%.*s.(*%.*s)%.*s", path_len, source,
			       (int)(type - pattern), pattern, (int)(method - type - 1), type + 1,
			       (int)(pattern + len - method), method);
	else
		ret = asprintf(&name, "%.*s%.*s", path_len, source, len, pattern);
	if (ret < 0)
		return NULL;
	if (!hprobe_name__matches(name, source))
		zfree(&name);
	return name;
}

/* Returns the lookup name of @candidate if @pattern is a spelling of it, and otherwise NULL. */
static char *translate_name(const char *pattern, const struct hprobe_candidate *candidate)
{
	const struct hprobe_name *name = &candidate->name;
	const char *symbol = candidate->symbol.name;

	if (find_rust_hash(pattern))
		return strndup(symbol, name->stem_len);
	if (candidate->binary->is_go && !name->is_mangled)
		return qualify_go_name(pattern, name->source);
	if (hprobe_name__is_nm_output(pattern, symbol))
		return name->suffix ? strndup(symbol, strcspn(symbol, "@")) : strdup(name->source);
	return name->is_mangled ? insert_inline_namespaces(pattern, candidate) : NULL;
}

/* Returns a substring of every symbol for which @pattern is a spelling. */
static const char *get_search_text(const char *pattern, char *word)
{
	hprobe_name__get_word(pattern, strlen(pattern), word);
	return find_rust_hash(pattern)				       ?:
		       hprobe_name__may_be_implied(word, strlen(word)) ? "" :
									 word;
}

int hprobe_query__find_spelling(struct hprobe_query *query, const char *pattern, char **name)
{
	struct hprobe_binary *binary = query->binaries.entries[0];
	struct hprobe_symbols symbols = {};
	char word[HPROBE_WORD_SIZE], symbol_word[HPROBE_WORD_SIZE];
	const char *text = get_search_text(pattern, word);
	bool is_ambiguous = false;
	int ret = *word ? hprobe_symtab__search(binary, text, &symbols) : 0;

	*name = NULL;
	for (size_t i = 0; !ret && !is_ambiguous && i < symbols.nr; i++) {
		struct hprobe_candidate candidate = { .binary = binary,
						      .symbol = symbols.entries[i] };
		char *found = NULL;

		if (!hprobe_symbol__is_function(&candidate.symbol))
			continue;
		ret = hprobe_name__init(&candidate.name, candidate.symbol.name, binary->is_go);
		if (ret)
			break;
		hprobe_name__get_word(candidate.name.source, strlen(candidate.name.source),
				      symbol_word);
		if (!candidate.name.is_mangled || find_rust_hash(pattern) ||
		    !strcmp(word, symbol_word))
			found = translate_name(pattern, &candidate);
		/* "rand.Int" can be in two packages. */
		is_ambiguous = found && *name && strcmp(found, *name);
		if (found) {
			free(*name);
			*name = found;
		}
		free(candidate.name.source);
	}
	if (is_ambiguous)
		zfree(name);
	free(symbols.entries);
	return ret;
}
