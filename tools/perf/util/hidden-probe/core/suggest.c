// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the few names that are closest to a misspelt one. A name is close if a
 * few edits lead to it, or else if it holds the typed one whole.
 */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/levenshtein.h"
#include "error.h"
#include "text.h"
#include "suggest.h"

constexpr int MAX_EDITS = 3;
constexpr int MIN_CONTAINED_LEN = 3;

void hprobe_suggest__init(struct hprobe_suggest *suggest, const char *typed)
{
	suggest->typed = typed;
	suggest->nr = 0;
}

/* Each character that @name has too many of takes an edit. This rules most names out cheaply. */
static int count_unmatched_letters(const char *typed, const char *name)
{
	unsigned char left[UCHAR_MAX + 1] = {};
	int extra = 0;

	while (*typed)
		left[(unsigned char)*typed++]++;
	for (; *name; name++) {
		if (left[(unsigned char)*name])
			left[(unsigned char)*name]--;
		else
			extra++;
	}
	return extra;
}

static int get_distance(const char *typed, const char *name)
{
	int len = strlen(typed), longer = (int)strlen(name) - len;
	int allowed = min(1 + len / 4, MAX_EDITS);

	if (!strcasecmp(typed, name))
		return 0;
	if (abs(longer) <= allowed && count_unmatched_letters(typed, name) <= allowed) {
		int edits = levenshtein(typed, name, 1, 1, 1, 1);

		if (edits <= allowed)
			return edits;
	}
	if (len >= MIN_CONTAINED_LEN && strstr(name, typed))
		return MAX_EDITS + longer;
	return -1;
}

void hprobe_suggest__add(struct hprobe_suggest *suggest, const char *name)
{
	struct hprobe_suggestion *best = suggest->best;
	size_t at;
	int distance;

	if (!*name || strnlen(name, sizeof(best->name)) == sizeof(best->name))
		return;
	distance = get_distance(suggest->typed, name);
	if (distance < 0)
		return;

	for (at = 0; at < suggest->nr; at++) {
		int order = distance - best[at].distance ?: strcmp(name, best[at].name);

		if (!order)
			return;
		if (order < 0)
			break;
	}
	if (at == HPROBE_MAX_SUGGESTIONS)
		return;
	if (suggest->nr < HPROBE_MAX_SUGGESTIONS)
		suggest->nr++;
	memmove(&best[at + 1], &best[at], (suggest->nr - at - 1) * sizeof(*best));
	best[at].distance = distance;
	scnprintf(best[at].name, sizeof(best->name), "%s", name);
}

int hprobe_suggest__append(const struct hprobe_suggest *suggest, struct hprobe_error *err, int code)
{
	for (size_t i = 0; i < suggest->nr; i++) {
		struct hprobe_suggestion printed = suggest->best[i];

		hprobe_error__append(err, code, "%s%s%s", i ? ", " : "\nDid you mean: ",
				     hprobe_text__scrub(printed.name, false),
				     i + 1 == suggest->nr ? "?" : "");
	}
	return code;
}
