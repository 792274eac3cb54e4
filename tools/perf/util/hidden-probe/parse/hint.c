// SPDX-License-Identifier: GPL-2.0
/* Recognises other tracers' probe prefixes, misspelt prefixes, and commas between arguments. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include "util/levenshtein.h"
#include "util/hidden-probe/core/text.h"
#include "hint.h"
#include "spec.h"

/* A shorter prefix is within an edit distance of 1 from too many other words. */
constexpr int MIN_FUZZY_MATCH_LEN = 4;

static const struct {
	const char *alias;
	const char *kind;
} kind_aliases[] = {
	{ "kprobe", "kprobe" },	      { "k", "kprobe" },
	{ "kfunc", "kprobe" },	      { "fentry", "kprobe" },
	{ "kretprobe", "kretprobe" }, { "kr", "kretprobe" },
	{ "kretfunc", "kretprobe" },  { "fexit", "kretprobe" },
	{ "uprobe", "uprobe" },	      { "u", "uprobe" },
	{ "uretprobe", "uretprobe" }, { "ur", "uretprobe" },
	{ "usdt", "usdt" },	      { "sdt", "usdt" },
};

static const char *find_similar_kind(const char *text, size_t len)
{
	char word[16] = "";

	if (len >= sizeof(word))
		return NULL;
	for (size_t i = 0; i < len; i++)
		word[i] = tolower(text[i]);
	for (int distance = 0; distance <= (len >= MIN_FUZZY_MATCH_LEN); distance++) {
		for (size_t i = 0; i < ARRAY_SIZE(kind_aliases); i++) {
			if (levenshtein(word, kind_aliases[i].alias, 1, 1, 1, 1) == distance)
				return kind_aliases[i].kind;
		}
	}
	return NULL;
}

char *hprobe_hint__suggest_event(const char *text, bool after_probe)
{
	size_t len = strcspn(text, ":,");
	const char *kind = text[len] == ':' ? find_similar_kind(text, len) : NULL;
	char *corrected, *hint;

	if (!kind && after_probe)
		return strdup("A comma starts a new event. Arguments are separated by spaces.");
	if (!kind || asprintf(&corrected, "%s%s", kind, text + len) < 0)
		return NULL;
	if (asprintf(&hint, "Did you mean %.*s?", (int)hprobe_spec__get_length(corrected),
		     corrected) < 0)
		hint = NULL;
	free(corrected);
	return hint ? hprobe_text__scrub(hint, false) : NULL;
}
