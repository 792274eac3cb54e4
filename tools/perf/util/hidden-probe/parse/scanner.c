// SPDX-License-Identifier: GPL-2.0
/* The tokens and the messages that the parsers of arguments and filters share. */
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/hidden-probe/core/error.h"
#include "scanner.h"

/* The number of characters that an error message prints on each side of the invalid part. */
constexpr int CONTEXT_LEN = 50;
#define ELLIPSIS ", ..."

struct hprobe_span hprobe_span__from_string(const char *text)
{
	return (struct hprobe_span){ text, strlen(text) };
}

bool hprobe_span__equals(struct hprobe_span span, const char *text)
{
	return text && strlen(text) == (size_t)span.len && !strncmp(text, span.start, span.len);
}

bool hprobe_span__is_numbered(struct hprobe_span span, const char *prefix, u64 *number)
{
	const char *digits = span.start + strlen(prefix);
	char *end;

	if (!strstarts(span.start, prefix) || !isdigit(*digits))
		return false;
	*number = strtoull(digits, &end, 10);
	return end == span.start + span.len;
}

void hprobe_scanner__skip_spaces(struct hprobe_scanner *scan)
{
	scan->pos = skip_spaces(scan->pos);
}

bool hprobe_scanner__accept(struct hprobe_scanner *scan, const char *token)
{
	if (!strstarts(scan->pos, token))
		return false;
	scan->pos += strlen(token);
	return true;
}

struct hprobe_span hprobe_scanner__get_span_since(const struct hprobe_scanner *scan,
						  const char *start)
{
	return (struct hprobe_span){ start, scan->pos - start };
}

struct hprobe_span hprobe_scanner__get_current_span(const struct hprobe_scanner *scan)
{
	return (struct hprobe_span){ scan->pos, *scan->pos != '\0' };
}

struct hprobe_span hprobe_scanner__read_word(struct hprobe_scanner *scan, const char *more)
{
	const char *start = scan->pos;

	while (isalnum(*scan->pos) || *scan->pos == '_' || (*scan->pos && strchr(more, *scan->pos)))
		scan->pos++;
	return hprobe_scanner__get_span_since(scan, start);
}

int hprobe_scanner__read_number(struct hprobe_scanner *scan, u64 *number)
{
	const char *start = scan->pos;
	bool negative = !hprobe_scanner__accept(scan, "+") && hprobe_scanner__accept(scan, "-");
	struct hprobe_span digits = hprobe_scanner__read_word(scan, "");
	char *end;

	errno = 0;
	*number = strtoull(digits.start, &end, 0);
	if (!digits.len || end != scan->pos)
		return hprobe_scanner__fail(scan, hprobe_scanner__get_span_since(scan, start),
					    "A number must stand here: 26, 0x1a or 032.");
	if (errno || (negative && *number > 1ULL << 63))
		return hprobe_scanner__fail(scan, hprobe_scanner__get_span_since(scan, start),
					    "This number does not fit in 64 bits.");
	if (negative)
		*number = -*number;
	return 0;
}

int hprobe_scanner__fail(const struct hprobe_scanner *scan, struct hprobe_span part,
			 const char *fmt, ...)
{
	int before = min((int)(part.start - scan->text), CONTEXT_LEN);
	int width = min(part.len ?: 1, CONTEXT_LEN);
	char reason[sizeof(scan->err->text)];
	char line[3 * CONTEXT_LEN + 1];
	char carets[CONTEXT_LEN];
	va_list args;

	va_start(args, fmt);
	vscnprintf(reason, sizeof(reason), fmt, args);
	va_end(args);

	strlcpy(line, part.start - before, before + width + CONTEXT_LEN + 1);
	strreplace(strreplace(line, '\t', ' '), '\n', ' ');
	memset(carets, '^', width);
	return hprobe_error__set(scan->err, -EINVAL, "%s\n  %s\n  %*s%.*s", reason, line, before,
				 "", width, carets);
}

void hprobe_names__add(struct hprobe_names *names, const char *name)
{
	char *end = names->text + names->len;
	size_t capacity = sizeof(names->text) - names->len;

	if (!name || !*name)
		return;
	if (strlen(name) + strlen(", ") + sizeof(ELLIPSIS) > capacity)
		strlcpy(end, ELLIPSIS, capacity);
	else
		names->len += scnprintf(end, capacity, "%s%s", names->len ? ", " : "", name);
}

const char *hprobe_names__get_text(const struct hprobe_names *names)
{
	return names->len ? names->text : "none";
}
