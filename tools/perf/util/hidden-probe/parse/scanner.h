/* SPDX-License-Identifier: GPL-2.0 */
/* A tokenizer for arguments and filters, whose error messages underline the invalid part. */
#ifndef __PERF_HIDDEN_PROBE_PARSE_SCANNER_H
#define __PERF_HIDDEN_PROBE_PARSE_SCANNER_H

#include <linux/compiler.h>
#include <linux/types.h>

struct hprobe_error;

/* A substring, which is not terminated. */
struct hprobe_span {
	const char *start;
	int len;
};

struct hprobe_scanner {
	const char *text; /* the whole input */
	const char *pos;
	struct hprobe_error *err;
};

struct hprobe_span hprobe_span__from_string(const char *text);
bool hprobe_span__equals(struct hprobe_span span, const char *text);
/* Returns true if @span is @prefix and a decimal @number, which saturates on overflow. */
bool hprobe_span__is_numbered(struct hprobe_span span, const char *prefix, u64 *number);

void hprobe_scanner__skip_spaces(struct hprobe_scanner *scan);
/* Consume @token and return true, if it is next in the input. */
bool hprobe_scanner__accept(struct hprobe_scanner *scan, const char *token);
/* Consume letters, digits, underscores and any of @more. The result may be empty. */
struct hprobe_span hprobe_scanner__read_word(struct hprobe_scanner *scan, const char *more);
/* Read a C integer literal with an optional sign. A negative @number wraps around. */
[[nodiscard]] int hprobe_scanner__read_number(struct hprobe_scanner *scan, u64 *number);
struct hprobe_span hprobe_scanner__get_span_since(const struct hprobe_scanner *scan,
						  const char *start);
/* Returns the span of the next character, for hprobe_scanner__fail(). */
struct hprobe_span hprobe_scanner__get_current_span(const struct hprobe_scanner *scan);

/* Set @scan->err to the message and the input with @part underlined. Returns -EINVAL. */
[[nodiscard]] int hprobe_scanner__fail(const struct hprobe_scanner *scan, struct hprobe_span part,
				       const char *fmt, ...) __printf(3, 4);

/* Builds the list "a, b, c" for a message that names the valid choices. */
struct hprobe_names {
	char text[2048];
	size_t len;
};

void hprobe_names__add(struct hprobe_names *names, const char *name);
const char *hprobe_names__get_text(const struct hprobe_names *names);

#endif /* __PERF_HIDDEN_PROBE_PARSE_SCANNER_H */
