/* SPDX-License-Identifier: GPL-2.0 */
/* The positions of the parts of an event in its text. This header is private to parse/. */
#ifndef __PERF_HIDDEN_PROBE_PARSE_TOKEN_SPANS_H
#define __PERF_HIDDEN_PROBE_PARSE_TOKEN_SPANS_H

#include "spec.h"

#define HPROBE_MODIFIERS "ukhpPGHSDIWebR"

struct span {
	const char *start;
	const char *end;
};

/* The span of an absent part is empty. */
struct hprobe_token_spans {
	enum hprobe_kind kind;
	const char *start;
	struct span binary;
	struct span where; /* with a module or a provider before it, and ":modifiers" after */
	struct span terms; /* with the slashes */
	struct span modifiers;
	/* The last part of @where, if it would parse as modifiers without the terms. */
	struct span ambiguous_part;
	struct span args;
};

/* Returns false if @text starts with another kind of event. */
bool hprobe_token_spans__init(struct hprobe_token_spans *token_spans, const char *text);

/*
 * Returns the first of @stops in @s that is outside quotes and brackets, or the end of @s.
 * @stops must not contain a letter, a digit or an underscore.
 */
const char *hprobe_token_spans__find(const char *s, const char *stops);
/* Returns the first of @stops in @s that is outside a pair of @quotes, or the end of @s. */
const char *hprobe_token_spans__find_unquoted(const char *s, const char *stops, char quotes);

#endif /* __PERF_HIDDEN_PROBE_PARSE_TOKEN_SPANS_H */
