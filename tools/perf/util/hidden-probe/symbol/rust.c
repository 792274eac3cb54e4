// SPDX-License-Identifier: GPL-2.0
/*
 * perf's demangler prints one function differently for the two mangling schemes.
 * The v0 text is normalized towards the legacy spelling, which is that of the source:
 *
 *   <shop::Cart>::total                  shop::Cart::total
 *   shop::ring::<u32>                    shop::ring<u32>
 *   <shop::Cart as shop::Priced>::tax    shop::Priced<Self=shop::Cart>::tax
 *
 * The last form is for an instance of a trait's default method only.
 */
#include <stdio.h>
#include <string.h>
#include <linux/ctype.h>
#include <linux/string.h>
#include "util/demangle-rust-v0.h"
#include "demangle.h"
#include "name.h"

#define SELF_ARGUMENT "<Self="

constexpr size_t LEGACY_HASH_LEN = 16;

/*
 * Returns the '>' that closes the '<' at @open, or the terminator. If the brackets
 * hold "Type as Trait", *@separator is the " as ", and otherwise NULL.
 */
static const char *find_closing_bracket(const char *open, const char **separator)
{
	const char *s;
	int depth = 0;

	*separator = NULL;
	for (s = open; *s; s++) {
		depth += (*s == '<') - (*s == '>' && s[-1] != '-');
		if (!depth)
			break;
		if (depth == 1 && strstarts(s, " as "))
			*separator = s;
	}
	return s;
}

void hprobe_rust__normalize(char *text)
{
	const char *separator;
	char *to = text;

	if (*text == '<') {
		char *close = (char *)find_closing_bracket(text, &separator);

		/* An inherent impl keeps its type and loses its brackets. */
		if (*close && !separator) {
			memmove(close, close + 1, strlen(close));
			memmove(text, text + 1, strlen(text));
		}
	}
	for (const char *s = text; *s; s++) {
		if (strstarts(s, "::<") && !strstarts(s, "::<impl "))
			s += strlen("::");
		*to++ = *s;
	}
	*to = '\0';
}

/* Returns true if the path of the v0 @symbol starts at a trait definition, and not at an impl. */
static bool is_default_method(const char *symbol)
{
	const char *s = symbol + strlen("_R");

	while (*s == 'I' || (*s == 'N' && s[1]))
		s += *s == 'I' ? 1 : 2;
	return *s == 'Y';
}

static char *format_default_method(const char *text)
{
	const char *separator, *close = find_closing_bracket(text, &separator), *trait;
	char *name;

	if (!*close || !separator)
		return strdup(text);
	trait = separator + strlen(" as ");
	if (asprintf(&name, "%.*s" SELF_ARGUMENT "%.*s%s", (int)(close - trait), trait,
		     (int)(separator - text - 1), text + 1, close) < 0)
		return NULL;
	return name;
}

char *hprobe_rust__qualify_default_method(const char *source)
{
	const char *open = strstr(source, SELF_ARGUMENT), *separator, *close, *type;
	char *name;

	if (!open)
		return NULL;
	close = find_closing_bracket(open, &separator);
	type = open + strlen(SELF_ARGUMENT);
	if (asprintf(&name, "<%.*s as %.*s%s", (int)(close - type), type, (int)(open - source),
		     source, close) < 0)
		return NULL;
	return name;
}

/* A C++ symbol has the same prefix, and a library has tens of thousands of them. */
static bool is_legacy(const char *symbol)
{
	const size_t tail = strlen("17h") + LEGACY_HASH_LEN + strlen("E");
	size_t len = strlen(symbol);

	return strstarts(symbol, "_ZN") && len > tail && strstarts(symbol + len - tail, "17h");
}

char *hprobe_rust__demangle(const char *symbol)
{
	char text[HPROBE_MAX_DEMANGLED_SIZE];
	struct demangle parsed;

	if (!is_legacy(symbol) && !(strstarts(symbol, "_R") && isupper(symbol[2])))
		return NULL;
	rust_demangle_demangle(symbol, &parsed);
	if (!rust_demangle_is_known(&parsed) ||
	    rust_demangle_display_demangle(&parsed, text, sizeof(text), /*alternate=*/true))
		return NULL;
	if (parsed.style != DemangleStyleV0)
		return strdup(text);
	hprobe_rust__normalize(text);
	return is_default_method(symbol) ? format_default_method(text) : strdup(text);
}
