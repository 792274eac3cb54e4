// SPDX-License-Identifier: GPL-2.0
/* Formats names so that hprobe_spec__parse() reads them back unchanged. */
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "token-spans.h"

static char *add_quotes(const char *part)
{
	char *quoted = malloc(2 * strlen(part) + 3), *to = quoted;

	if (!quoted)
		return NULL;
	*to++ = '"';
	for (; *part; part++) {
		if (*part == '"')
			*to++ = '"';
		*to++ = *part;
	}
	memcpy(to, "\"", 2);
	return quoted;
}

char *hprobe_spec__quote(const char *part)
{
	size_t len = strlen(part);
	char *plain;

	if (!len || strchr(part, '"') || !strncasecmp(part, "0x", 2))
		return add_quotes(part);
	/* @part needs no quotes if an appended comma is the first delimiter in it. */
	plain = malloc(len + sizeof(","));
	if (!plain)
		return NULL;
	memcpy(mempcpy(plain, part, len), ",", sizeof(","));
	if (hprobe_token_spans__find(plain, HPROBE_BLANKS "/,}:+@") == plain + len) {
		plain[len] = '\0';
		return plain;
	}
	free(plain);
	return add_quotes(part);
}

char *hprobe_spec__quote_qualified(const char *name)
{
	if (*name == ':' || !name[strspn(name, HPROBE_MODIFIERS)] ||
	    !name[strspn(name, "0123456789")])
		return add_quotes(name);
	return hprobe_spec__quote(name);
}

/* A glob may have many thousands of members, and asprintf() is slow. */
static char *join_strings(const char *const *parts, size_t nr)
{
	size_t size = 1;
	char *text, *to;

	for (size_t i = 0; i < nr; i++)
		size += strlen(parts[i]);
	text = malloc(size);
	to = text;
	for (size_t i = 0; text && i < nr; i++)
		to = stpcpy(to, parts[i]);
	return text;
}

char *hprobe_spec__format_member_name(const struct hprobe_spec *spec, const char *provider,
				      const char *name)
{
	bool qualified = provider || (hprobe_spec__is_kernel(spec) && spec->object);
	char *quoted = qualified ? hprobe_spec__quote_qualified(name) : hprobe_spec__quote(name);
	char *before = provider ? hprobe_spec__quote(provider) : NULL;
	char *after = spec->file ? hprobe_spec__quote(spec->file) : NULL;
	const char *const parts[] = {
		spec->prefix, before ?: "",	before ? ":" : "",
		quoted,	      after ? "@" : "", after ?: "",
	};
	char *text = NULL;

	if (quoted && (before || !provider) && (after || !spec->file))
		text = join_strings(parts, ARRAY_SIZE(parts));
	free(before);
	free(after);
	free(quoted);
	return text;
}
