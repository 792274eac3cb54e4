// SPDX-License-Identifier: GPL-2.0
/* Builds the error message, with suggestions, for a name that matches no function. */
#include <string.h>
#include "query.h"
#include "util/hidden-probe/core/suggest.h"

/*
 * Returns a bit mask of the kinds of the symbols that match @pattern. The names of the other
 * functions are added to @suggest, unless it is NULL.
 */
static unsigned int get_symbol_kinds(struct hprobe_binary *binary, const char *pattern,
				     struct hprobe_suggest *suggest)
{
	struct hprobe_symbols symbols = {};
	char word[HPROBE_WORD_SIZE] = "";
	bool has_parameters = strchr(pattern, '(');
	unsigned int kinds = 0;
	struct hprobe_name name;

	if (!suggest)
		hprobe_name__get_word(pattern, strlen(pattern), word);
	(void)hprobe_symtab__search(binary, word, &symbols);
	hprobe_array__for_each(&symbols, symbol) {
		if (hprobe_name__init(&name, symbol->name, binary->is_go))
			break;
		if (hprobe_name__matches(pattern, name.source) || !strcmp(pattern, symbol->name))
			kinds |= 1U << symbol->kind;
		else if (suggest && hprobe_symbol__is_function(symbol))
			hprobe_suggest__add(suggest, has_parameters ?
							     name.source :
							     hprobe_name__shorten(name.source));
		free(name.source);
	}
	free(symbols.entries);
	return kinds;
}

static bool has_function(unsigned int kinds)
{
	return kinds & (1U << HPROBE_SYMBOL_FUNCTION | 1U << HPROBE_SYMBOL_IFUNC);
}

static struct hprobe_binary *find_defining_library(struct hprobe_query *query, const char *pattern)
{
	struct hprobe_loader loader = query->locator->own;
	struct hprobe_binaries loaded = {};
	struct hprobe_binary *found = NULL;

	loader.program = query->binaries.entries[0];
	loader.root = loader.program->root;
	(void)hprobe_loader__list(&loader, &loaded);
	for (size_t i = 1; !found && i < loaded.nr; i++) {
		if (has_function(get_symbol_kinds(loaded.entries[i], pattern, NULL)))
			found = loaded.entries[i];
	}
	free(loaded.entries);
	return found;
}

static int report_unmatched_glob(struct hprobe_query *query)
{
	hprobe_error__set(query->err, -ENOENT, "No function in %s matches '%s'.",
			  hprobe_query__get_path(query), query->spec->func);
	if (query->matches->nr_skipped)
		hprobe_error__append(query->err, -ENOENT, " %zu other symbols do, such as data.",
				     query->matches->nr_skipped);
	return -ENOENT;
}

static int report_missing_name(struct hprobe_query *query, const char *pattern, unsigned int kinds)
{
	const char *path = hprobe_query__get_path(query), *func = query->spec->func;
	bool imported = kinds & 1U << HPROBE_SYMBOL_IMPORT;
	struct hprobe_error *err = query->err;
	struct hprobe_binary *library;

	if (has_function(kinds) && query->spec->file)
		return hprobe_error__set(
			err, -EINVAL,
			"%s has '%s', but none that is known to be from %s. Leave the file out, or build with -g.",
			path, func, query->spec->file);
	if (kinds & 1U << HPROBE_SYMBOL_DATA)
		return hprobe_error__set(err, -EINVAL, "'%s' in %s is data, not a function.", func,
					 path);

	library = find_defining_library(query, pattern);
	hprobe_error__set(err, 0, "%s %s '%s'.", path,
			  imported ? "only imports" : "has no function", func);
	if (library)
		return hprobe_error__append(err, -EINVAL, " It is defined in %s: probe it there.",
					    library->path);
	if (imported)
		return hprobe_error__append(err, -EINVAL, " Probe the library that defines it.");
	return -ENOENT;
}

int hprobe_query__report_missing(struct hprobe_query *query, const char *pattern)
{
	struct hprobe_binary *binary = query->binaries.entries[0];
	struct hprobe_suggest suggest;

	hprobe_suggest__init(&suggest, pattern);
	if (hprobe_query__may_glob(query) && !strchr(pattern, '('))
		report_unmatched_glob(query);
	else if (report_missing_name(query, pattern, get_symbol_kinds(binary, pattern, &suggest)) !=
		 -ENOENT)
		return -ENOENT;

	if (hprobe_symtab__is_stripped(binary))
		hprobe_error__append(
			query->err, 0,
			"\nThe file is stripped. Install its debug symbols, or give an address.");
	else if (!suggest.nr && !hprobe_query__may_glob(query) && !binary->is_go &&
		 !hprobe_dwarf__get_image(binary))
		hprobe_error__append(
			query->err, 0,
			"\nIf it was inlined everywhere, a build with -g can find it.");
	return hprobe_suggest__append(&suggest, query->err, -ENOENT);
}
