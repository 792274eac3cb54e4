/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The parse stage checks the syntax of what the user typed. Its input is the text
 * of one probe event, and its output is a struct hprobe_spec:
 *
 *	KIND:[BINARY:]WHERE[/TERMS/ or :MODIFIERS][ ARGUMENTS]
 *
 * The parsers of ARGUMENTS and of filters are in fetch-arg.h and filter.h. No
 * function in this directory reads a file or makes a system call.
 */
#ifndef __PERF_HIDDEN_PROBE_PARSE_SPEC_H
#define __PERF_HIDDEN_PROBE_PARSE_SPEC_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/refcount.h>
#include <linux/types.h>

#define HPROBE_MAX_EVENT_LEN 8192
#define HPROBE_BLANKS " \t\r\n"

struct hprobe_error;

enum hprobe_kind {
	HPROBE_KPROBE,
	HPROBE_KRETPROBE,
	HPROBE_UPROBE,
	HPROBE_URETPROBE,
	HPROBE_USDT,
};

enum hprobe_attach {
	HPROBE_ATTACH_AUTO,
	HPROBE_ATTACH_PERF_EVENT,
	HPROBE_ATTACH_MULTI,
	HPROBE_ATTACH_FENTRY,
	HPROBE_ATTACH_TRACEFS,
};

enum hprobe_where {
	HPROBE_WHERE_NAME,    /* FUNC, FUNC@FILE, or a USDT name */
	HPROBE_WHERE_OFFSET,  /* FUNC+OFFSET, with an offset above 0 */
	HPROBE_WHERE_ADDRESS, /* 0xADDRESS */
	HPROBE_WHERE_LINE,    /* FILE:LINE */
};

/* The strings are unquoted, except for @name and @prefix. An absent part is NULL. */
struct hprobe_spec {
	refcount_t refcnt;
	enum hprobe_kind kind;
	enum hprobe_attach attach;
	enum hprobe_where where;
	char *name;   /* as typed, without terms and arguments */
	char *prefix; /* @name up to WHERE, or up to a USDT provider: "uprobe:libc:" */
	char *object; /* BINARY or MODULE */
	char *provider;
	char *func;
	bool literal; /* @func was quoted, so it is not a glob */
	char *file;
	int line;
	u64 number;	     /* the offset or the address */
	bool stay;	     /* move=0 */
	char *terms;	     /* the terms for perf's parser; move= and attach= are blanked */
	size_t terms_offset; /* of the terms or the modifiers in the event's text */
	char *modifiers;
	char *args;
};

/*
 * Returns the length of the probe event at the start of @text, up to the comma or
 * brace that ends it in a list. Returns 0 if @text starts with another kind of event.
 */
size_t hprobe_spec__get_length(const char *text);

int hprobe_spec__parse(const char *text, struct hprobe_spec **result, struct hprobe_error *err);
struct hprobe_spec *hprobe_spec__get(struct hprobe_spec *spec);
void hprobe_spec__put(struct hprobe_spec *spec);

/* These three return a string that the caller frees, or NULL if allocation fails. */

/* Quote @part if the parser would otherwise split or reinterpret it. */
char *hprobe_spec__quote(const char *part);
/* Quote @name for use after "MODULE:" or "PROVIDER:", where "up" would parse as modifiers. */
char *hprobe_spec__quote_qualified(const char *name);
/* Format the event that selects only @name of the glob @spec. @provider may be NULL. */
char *hprobe_spec__format_member_name(const struct hprobe_spec *spec, const char *provider,
				      const char *name);

static inline bool hprobe_spec__is_kernel(const struct hprobe_spec *spec)
{
	return spec->kind == HPROBE_KPROBE || spec->kind == HPROBE_KRETPROBE;
}

static inline bool hprobe_spec__is_return(const struct hprobe_spec *spec)
{
	return spec->kind == HPROBE_KRETPROBE || spec->kind == HPROBE_URETPROBE;
}

#endif /* __PERF_HIDDEN_PROBE_PARSE_SPEC_H */
