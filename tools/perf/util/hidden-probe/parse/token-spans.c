// SPDX-License-Identifier: GPL-2.0
/* Finds the parts of an event, skipping the quoted and bracketed text in names. */
#include <string.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "token-spans.h"

static const char *const prefixes[] = {
	[HPROBE_KPROBE] = "kprobe:", [HPROBE_KRETPROBE] = "kretprobe:",
	[HPROBE_UPROBE] = "uprobe:", [HPROBE_URETPROBE] = "uretprobe:",
	[HPROBE_USDT] = "usdt:",
};

static const char *skip_quoted(const char *s)
{
	const char *end = strchrnul(s + 1, *s);

	return end + !!*end;
}

/* Skip one character of @s, or a token whose characters must not be taken as delimiters. */
static const char *skip_token(const char *s)
{
	if (*s == '"')
		return skip_quoted(s);
	if (strstarts(s, "::") || strstarts(s, "->"))
		return s + 2;
	if (strstarts(s, "operator")) {
		s += strlen("operator");
		return s + strspn(s, "<>=!+-&|^~%");
	}
	return s + 1;
}

const char *hprobe_token_spans__find(const char *s, const char *stops)
{
	int depth = 0;

	while (*s) {
		const char *next;

		/* Fast path: the character is neither a stop nor the start of "operator". */
		if ((isalnum(*s) || *s == '_') && *s != 'o') {
			s++;
			continue;
		}
		next = skip_token(s);
		if (next == s + 1) {
			if (!depth && strchr(stops, *s))
				break;
			if (strchr("(<[{", *s))
				depth++;
			else if (depth && strchr(")>]}", *s))
				depth--;
		}
		s = next;
	}
	return s;
}

const char *hprobe_token_spans__find_unquoted(const char *s, const char *stops, char quotes)
{
	while (*s && !strchr(stops, *s))
		s = *s == quotes ? skip_quoted(s) : s + 1;
	return s;
}

static const char *find_end_of_where(const char *s)
{
	const char *end = hprobe_token_spans__find(s, HPROBE_BLANKS "/,}");

	/* The blank in a C++ signature such as "f() const" does not start an argument. */
	if (end > s && end[-1] == ')' && strstarts(end, " const") && !isalnum(end[6]))
		end = hprobe_token_spans__find(end + 1, HPROBE_BLANKS "/,}");
	return end;
}

bool hprobe_token_spans__init(struct hprobe_token_spans *token_spans, const char *text)
{
	const char *s = text + strspn(text, HPROBE_BLANKS);
	size_t kind = 0;

	while (!strstarts(s, prefixes[kind])) {
		if (++kind == ARRAY_SIZE(prefixes))
			return false;
	}
	*token_spans = (struct hprobe_token_spans){ .kind = kind, .start = s };
	s += strlen(prefixes[kind]);

	if (kind != HPROBE_KPROBE && kind != HPROBE_KRETPROBE) {
		token_spans->binary =
			(struct span){ s, hprobe_token_spans__find_unquoted(s, ":", '"') };
		s = token_spans->binary.end + !!*token_spans->binary.end;
	}
	s += strspn(s, HPROBE_BLANKS);
	token_spans->where = (struct span){ s, find_end_of_where(s) };
	s = token_spans->where.end;

	if (*s == '/') {
		const char *slash = hprobe_token_spans__find_unquoted(s + 1, "/", '\'');

		token_spans->terms = (struct span){ s, slash + !!*slash };
		s = token_spans->terms.end + (*token_spans->terms.end == ':');
		token_spans->modifiers = (struct span){ s, s + strcspn(s, HPROBE_BLANKS ",}") };
		s = token_spans->modifiers.end;
	}
	token_spans->args = (struct span){ s, hprobe_token_spans__find(s, ",}") };
	return true;
}

size_t hprobe_spec__get_length(const char *text)
{
	struct hprobe_token_spans token_spans;

	return hprobe_token_spans__init(&token_spans, text) ? token_spans.args.end - text : 0;
}
