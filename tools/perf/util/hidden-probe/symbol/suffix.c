// SPDX-License-Identifier: GPL-2.0
/*
 * The suffixes of the clones and split parts that GCC, LLVM and BOLT make.
 */
#include <string.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include "name.h"

/* ThinLTO appends the hash of its module to a static function that it exports. */
constexpr size_t MODULE_HASH_LEN = 32;

static const struct {
	const char *word;
	enum hprobe_suffix suffix;
	bool needs_number; /* without one, the word is an ordinary name, as in "main.T.clone" */
} words[] = {
	{ "llvm", HPROBE_SUFFIX_RENAMED, true },
	{ "lto_priv", HPROBE_SUFFIX_RENAMED, true },
	{ "localalias", HPROBE_SUFFIX_RENAMED, false },
	{ "__uniq", HPROBE_SUFFIX_RENAMED, true },
	{ "cfi", HPROBE_SUFFIX_RENAMED, false },
	{ "isra", HPROBE_SUFFIX_CLONE, true },
	{ "constprop", HPROBE_SUFFIX_CLONE, true },
	{ "clone", HPROBE_SUFFIX_CLONE, true },
	{ "specialized", HPROBE_SUFFIX_CLONE, true },
	{ "memprof", HPROBE_SUFFIX_CLONE, true },
	{ "argprom", HPROBE_SUFFIX_CLONE, false },
	{ "argelim", HPROBE_SUFFIX_CLONE, false },
	/* BOLT's name for the original code of a function that it has moved */
	{ "org", HPROBE_SUFFIX_RENAMED, true },
	{ "part", HPROBE_SUFFIX_PART, true },
	{ "cold", HPROBE_SUFFIX_COLD, false },
	{ "warm", HPROBE_SUFFIX_COLD, false },
	{ "__part", HPROBE_SUFFIX_COLD, true },
	{ "eh", HPROBE_SUFFIX_COLD, false },
};

static enum hprobe_suffix classify_suffix(const char *word, size_t len)
{
	bool has_number = word[len] == '.' && isdigit(word[len + 1]);

	if (len && strspn(word, len == MODULE_HASH_LEN ? "0123456789abcdef" : "0123456789") == len)
		return HPROBE_SUFFIX_RENAMED;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (!strncmp(words[i].word, word, len) && !words[i].word[len] &&
		    (has_number || !words[i].needs_number))
			return words[i].suffix;
	}
	return HPROBE_SUFFIX_NONE;
}

size_t hprobe_suffix__split(const char *symbol, enum hprobe_suffix *suffix)
{
	size_t len = strlen(symbol);
	const char *dot;

	*suffix = HPROBE_SUFFIX_NONE;
	while ((dot = memrchr(symbol, '.', len)) && dot != symbol) {
		enum hprobe_suffix found = classify_suffix(dot + 1, symbol + len - dot - 1);

		if (found == HPROBE_SUFFIX_NONE)
			break;
		if (found > *suffix)
			*suffix = found;
		len = dot - symbol;
	}
	return len;
}
