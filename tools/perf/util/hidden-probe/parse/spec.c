// SPDX-License-Identifier: GPL-2.0
/* Converts the token spans of an event to a struct hprobe_spec, and validates it. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include "util/hidden-probe/core/error.h"
#include "token-spans.h"

/* The colon-separated parts are MODULE or PROVIDER, FILE, LINE and the modifiers. */
constexpr int MAX_PARTS = 4;

static const char *const syntax_by_kind[] = {
	[HPROBE_KPROBE] = "kprobe:[MODULE:]FUNCTION",
	[HPROBE_KRETPROBE] = "kretprobe:[MODULE:]FUNCTION",
	[HPROBE_UPROBE] = "uprobe:BINARY:FUNCTION",
	[HPROBE_URETPROBE] = "uretprobe:BINARY:FUNCTION",
	[HPROBE_USDT] = "usdt:BINARY:[PROVIDER:]NAME",
};

static const char *const attach_names[] = {
	[HPROBE_ATTACH_AUTO] = "auto",	     [HPROBE_ATTACH_PERF_EVENT] = "perf-event",
	[HPROBE_ATTACH_MULTI] = "multi",     [HPROBE_ATTACH_FENTRY] = "fentry",
	[HPROBE_ATTACH_TRACEFS] = "tracefs",
};

static size_t span__get_length(struct span span)
{
	return span.end - span.start;
}

/* isspace() also accepts 0xa0, which is a byte of many UTF-8 characters. */
static bool is_blank(char c)
{
	return c && strchr(HPROBE_BLANKS, c);
}

static struct span span__trim(struct span span)
{
	while (span.start < span.end && is_blank(*span.start))
		span.start++;
	while (span.start < span.end && is_blank(span.end[-1]))
		span.end--;
	return span;
}

static bool span__equals(struct span span, const char *text)
{
	return span__get_length(span) == strlen(text) && strstarts(span.start, text);
}

static bool span__has_only(struct span span, const char *chars)
{
	return span__get_length(span) && strspn(span.start, chars) >= span__get_length(span);
}

/* Store a copy of @span, with its quotes, in @copy. An empty @span leaves @copy unchanged. */
static int span__copy(struct span span, char **copy)
{
	span = span__trim(span);
	if (span.start >= span.end)
		return 0;
	*copy = strndup(span.start, span__get_length(span));
	return *copy ? 0 : -ENOMEM;
}

/* Like span__copy(), but remove the quotes. Inside quotes, "" is one literal quote. */
static int span__unquote(struct span span, char **copy)
{
	bool quoted = false;
	int ret = span__copy(span, copy);
	char *to = *copy;

	if (ret || !to)
		return ret;
	for (const char *from = to; *from; from++) {
		if (*from != '"')
			*to++ = *from;
		else if (quoted && from[1] == '"')
			*to++ = *from++;
		else
			quoted = !quoted;
	}
	*to = '\0';
	if (to == *copy)
		zfree(copy);
	return 0;
}

/* @span is hexadecimal after 0x and decimal otherwise. A leading zero does not mean octal. */
static int parse_number(struct span span, const char *description, u64 *number,
			struct hprobe_error *err)
{
	bool hex = !strncasecmp(span.start, "0x", 2);
	char *end;

	errno = 0;
	*number = strtoull(span.start, &end, hex ? 16 : 10);
	if (!isdigit(*span.start) || end != span.end || errno)
		return hprobe_error__set(err, -EINVAL, "'%.*s' is not %s.",
					 (int)span__get_length(span), span.start, description);
	return 0;
}

static int parse_line(struct hprobe_spec *spec, struct span file, struct span line,
		      struct hprobe_error *err)
{
	u64 number;
	int ret = parse_number(line, "a line number", &number, err);

	if (ret)
		return ret;
	if (!number || number > INT_MAX)
		return hprobe_error__set(err, -EINVAL, "Line numbers run from 1 to %d.", INT_MAX);
	spec->where = HPROBE_WHERE_LINE;
	spec->line = number;
	return span__unquote(file, &spec->file);
}

/* Returns the part of @span after the first of @delimiter, up to the first of @terminator. */
static struct span find_suffix(struct span span, const char *delimiter, const char *terminator)
{
	const char *start = hprobe_token_spans__find(span.start, delimiter);

	if (start >= span.end)
		return (struct span){};
	return (struct span){ start + 1,
			      min(hprobe_token_spans__find(start + 1, terminator), span.end) };
}

static int parse_function(struct hprobe_spec *spec, struct span where, struct hprobe_error *err)
{
	struct span func = { where.start,
			     min(hprobe_token_spans__find(where.start, "+@"), where.end) };
	struct span offset = find_suffix(where, "+", "@");
	int ret;

	if (!strncasecmp(where.start, "0x", 2)) {
		spec->where = HPROBE_WHERE_ADDRESS;
		return parse_number(where, "an address", &spec->number, err);
	}
	if (offset.start) {
		ret = parse_number(offset, "an offset", &spec->number, err);
		if (ret)
			return ret;
		if (spec->number)
			spec->where = HPROBE_WHERE_OFFSET;
	}
	spec->literal = memchr(func.start, '"', span__get_length(func));
	ret = span__unquote(func, &spec->func);
	return ret ?: span__unquote(find_suffix(where, "@", "+"), &spec->file);
}

/* Split @where at its single colons. Returns the number of parts, or MAX_PARTS + 1. */
static int split_where(struct span where, struct span *parts)
{
	const char *s = where.start;
	int nr = 0;

	do {
		if (nr == MAX_PARTS)
			return nr + 1;
		parts[nr] = (struct span){ s, min(hprobe_token_spans__find(s, ":"), where.end) };
		s = parts[nr++].end + 1;
	} while (s <= where.end);
	return nr;
}

static int set_syntax_error(const struct hprobe_spec *spec, const char *reason,
			    struct hprobe_error *err)
{
	return hprobe_error__set(err, -EINVAL, "%s. The form is %s.", reason,
				 syntax_by_kind[spec->kind]);
}

static int parse_where(struct hprobe_spec *spec, struct hprobe_token_spans *token_spans,
		       struct hprobe_error *err)
{
	struct span parts[MAX_PARTS], *first = parts;
	int nr = split_where(token_spans->where, parts);
	bool usdt = spec->kind == HPROBE_USDT;
	bool has_line;
	int ret;

	if (nr > MAX_PARTS)
		return set_syntax_error(spec, "There are too many colons", err);
	if (nr > 1 && span__has_only(parts[nr - 1], HPROBE_MODIFIERS)) {
		if (token_spans->terms.start) {
			token_spans->ambiguous_part = parts[nr - 1];
		} else {
			token_spans->modifiers = parts[--nr];
			token_spans->where.end = parts[nr - 1].end;
		}
	}
	has_line = !usdt && nr > 1 && span__has_only(parts[nr - 1], "0123456789");
	if (nr > 1 + has_line && (usdt || hprobe_spec__is_kernel(spec))) {
		ret = span__unquote(*first++, usdt ? &spec->provider : &spec->object);
		if (ret)
			return ret;
		nr--;
	}
	if (nr > 1 + has_line)
		return set_syntax_error(spec, "There are too many colons, or an unknown modifier",
					err);

	ret = span__copy((struct span){ token_spans->start, usdt ? parts->start : first->start },
			 &spec->prefix);
	if (ret)
		return ret;
	if (has_line)
		return parse_line(spec, first[0], first[1], err);
	return parse_function(spec, first[0], err);
}

/* Returns 1 if @term is move= or attach=, and 0 if it is left for perf's parser. */
static int parse_term(struct hprobe_spec *spec, struct span term, struct hprobe_error *err)
{
	const char *equals = min((const char *)strchrnul(term.start, '='), term.end);
	struct span key = span__trim((struct span){ term.start, equals });
	struct span value = span__trim((struct span){ min(equals + 1, term.end), term.end });

	if (span__equals(key, "move")) {
		if (!span__equals(value, "0") && !span__equals(value, "1"))
			return hprobe_error__set(err, -EINVAL, "move= takes 0 or 1.");
		spec->stay = span__equals(value, "0");
		return 1;
	}
	if (span__equals(key, "config"))
		return hprobe_error__set(err, -EINVAL, "A probe takes no config= term.");
	if (!span__equals(key, "attach"))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(attach_names); i++) {
		if (span__equals(value, attach_names[i])) {
			spec->attach = i;
			return 1;
		}
	}
	return hprobe_error__set(
		err, -EINVAL,
		"attach= takes auto, perf-event, multi, fentry or tracefs, not '%.*s'.",
		(int)span__get_length(value), value.start);
}

static int parse_terms(struct hprobe_spec *spec, struct span terms, struct hprobe_error *err)
{
	bool has_perf_term = false;
	char *s;

	if (!terms.start)
		return 0;
	if (span__get_length(terms) < 2 || terms.end[-1] != '/')
		return hprobe_error__set(err, -EINVAL,
					 "The terms in '%.*s' lack their closing slash.\n"
					 "Put a name that holds a slash in double quotes.",
					 (int)span__get_length(terms), terms.start);
	spec->terms = strndup(terms.start + 1, span__get_length(terms) - 2);
	if (!spec->terms)
		return -ENOMEM;

	for (s = spec->terms; *s;) {
		char *start = s + (*s == ',');
		char *end = (char *)hprobe_token_spans__find_unquoted(start, ",", '\'');
		int consumed = parse_term(spec, (struct span){ start, end }, err);

		if (consumed < 0)
			return consumed;
		if (consumed || !has_perf_term)
			memset(s, ' ', (consumed ? end : start) - s);
		has_perf_term |= !consumed;
		s = end;
	}
	return 0;
}

/* Reject perf probe's syntax FUNC%return, and name the equivalent event. */
static int check_return_suffix(const struct hprobe_spec *spec, struct hprobe_error *err)
{
	const char *suffix = spec->func && !spec->literal ? strrchr(spec->func, '%') : NULL;

	if (!suffix || strcmp(suffix, "%return") || spec->kind == HPROBE_USDT)
		return 0;
	return hprobe_error__set(err, -EINVAL, "A return is a kind of event: %cretprobe%s%.*s",
				 *spec->prefix, strchr(spec->prefix, ':'),
				 (int)(suffix - spec->func), spec->func);
}

static int check_spec(const struct hprobe_spec *spec, struct hprobe_error *err)
{
	const char *name = spec->where == HPROBE_WHERE_LINE ? spec->file : spec->func;
	bool has_location = name || spec->where == HPROBE_WHERE_ADDRESS;
	bool user = !hprobe_spec__is_kernel(spec);

	if (user && !spec->object)
		return set_syntax_error(spec, "The binary is missing", err);
	if (user && !has_location)
		return set_syntax_error(spec, "The binary or the place in it is missing", err);
	if (!has_location)
		return set_syntax_error(spec, "The place to probe is missing", err);
	if (hprobe_spec__is_return(spec) &&
	    (spec->where == HPROBE_WHERE_OFFSET || spec->where == HPROBE_WHERE_LINE))
		return set_syntax_error(spec, "A return probe takes no offset and no line", err);
	if (spec->kind == HPROBE_USDT && (spec->where != HPROBE_WHERE_NAME || spec->file))
		return set_syntax_error(spec, "A USDT probe is selected by its name alone", err);
	if (!user && spec->attach == HPROBE_ATTACH_TRACEFS)
		return hprobe_error__set(err, -EINVAL, "attach=tracefs is for user functions.");
	if (user && spec->attach == HPROBE_ATTACH_FENTRY)
		return hprobe_error__set(err, -EINVAL, "attach=fentry is for kernel functions.");
	if (spec->modifiers && spec->modifiers[strspn(spec->modifiers, HPROBE_MODIFIERS)])
		return hprobe_error__set(err, -EINVAL,
					 "'%s' after the terms is not a modifier.\n"
					 "Put a name that holds a slash in double quotes.",
					 spec->modifiers);
	return 0;
}

static int check_text(const struct hprobe_token_spans *token_spans, struct hprobe_error *err)
{
	size_t quotes = 0;

	if (token_spans->args.end - token_spans->start > HPROBE_MAX_EVENT_LEN)
		return hprobe_error__set(err, -E2BIG, "The event is longer than %d bytes.",
					 HPROBE_MAX_EVENT_LEN);
	for (const char *s = token_spans->start; s < token_spans->args.end; s++)
		quotes += *s == '"';
	if (quotes % 2)
		return hprobe_error__set(err, -EINVAL, "A double quote is not closed.");
	return 0;
}

static int format_spec_name(struct hprobe_spec *spec, const struct hprobe_token_spans *token_spans)
{
	struct span last = token_spans->ambiguous_part;
	int ret;

	if (last.start && !spec->modifiers)
		ret = asprintf(&spec->name, "%.*s\"%.*s\"", (int)(last.start - token_spans->start),
			       token_spans->start, (int)span__get_length(last), last.start);
	else
		ret = asprintf(&spec->name, "%.*s%s%s",
			       (int)(token_spans->where.end - token_spans->start),
			       token_spans->start, spec->modifiers ? ":" : "",
			       spec->modifiers ?: "");
	if (ret >= 0)
		return 0;
	spec->name = NULL;
	return -ENOMEM;
}

int hprobe_spec__parse(const char *text, struct hprobe_spec **result, struct hprobe_error *err)
{
	struct hprobe_spec *spec;
	struct hprobe_token_spans token_spans;
	int ret;

	if (!hprobe_token_spans__init(&token_spans, text))
		return hprobe_error__set(err, -EINVAL, "The text is not a probe event.");
	spec = zalloc(sizeof(*spec));
	if (!spec)
		return -ENOMEM;
	refcount_set(&spec->refcnt, 1);
	spec->kind = token_spans.kind;

	ret = check_text(&token_spans, err);
	ret = ret ?: span__unquote(token_spans.binary, &spec->object);
	ret = ret ?: parse_where(spec, &token_spans, err);
	ret = ret ?: parse_terms(spec, token_spans.terms, err);
	ret = ret ?: span__copy(token_spans.modifiers, &spec->modifiers);
	ret = ret ?: span__copy(token_spans.args, &spec->args);
	ret = ret ?: format_spec_name(spec, &token_spans);
	ret = ret ?: check_spec(spec, err);
	ret = ret ?: check_return_suffix(spec, err);
	if (ret) {
		hprobe_spec__put(spec);
		return ret;
	}
	spec->terms_offset = token_spans.where.end - text;
	*result = spec;
	return 0;
}

struct hprobe_spec *hprobe_spec__get(struct hprobe_spec *spec)
{
	refcount_inc(&spec->refcnt);
	return spec;
}

void hprobe_spec__put(struct hprobe_spec *spec)
{
	if (!spec || !refcount_dec_and_test(&spec->refcnt))
		return;
	free(spec->name);
	free(spec->prefix);
	free(spec->object);
	free(spec->provider);
	free(spec->func);
	free(spec->file);
	free(spec->terms);
	free(spec->modifiers);
	free(spec->args);
	free(spec);
}
