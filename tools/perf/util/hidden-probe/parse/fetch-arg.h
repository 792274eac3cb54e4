/* SPDX-License-Identifier: GPL-2.0 */
/* Parses the text of a fetch argument, in the grammar of perf probe: [NAME=]FETCH[:TYPE]. */
#ifndef __PERF_HIDDEN_PROBE_PARSE_FETCH_ARG_H
#define __PERF_HIDDEN_PROBE_PARSE_FETCH_ARG_H

#include "util/hidden-probe/arch/arch.h"
#include "scanner.h"

constexpr int HPROBE_MAX_ARGS = 64;
constexpr int HPROBE_MAX_DEPTH = 16;
constexpr int HPROBE_MAX_ELEMENTS = 64;
constexpr int HPROBE_NAME_SIZE = 64;

enum hprobe_base {
	HPROBE_BASE_ARG,       /* $argN */
	HPROBE_BASE_RETVAL,    /* $retval */
	HPROBE_BASE_PARAMS,    /* $params */
	HPROBE_BASE_VARS,      /* $vars */
	HPROBE_BASE_COMM,      /* $comm */
	HPROBE_BASE_DURATION,  /* $duration */
	HPROBE_BASE_STACK,     /* $stackN */
	HPROBE_BASE_REG,       /* %reg, and $stack */
	HPROBE_BASE_IMMEDIATE, /* \N */
	HPROBE_BASE_ADDRESS,   /* @ADDRESS */
	HPROBE_BASE_SYMBOL,    /* @SYMBOL[+-OFFSET] */
	HPROBE_BASE_VARIABLE,
};

enum hprobe_step_kind {
	HPROBE_STEP_MEMBER, /* after -> or . */
	HPROBE_STEP_INDEX,
	HPROBE_STEP_OFFSET, /* +OFFSET(...) */
};

struct hprobe_step {
	enum hprobe_step_kind kind;
	struct hprobe_span text; /* of a member, just its name */
	u64 number;
};

enum hprobe_style {
	HPROBE_STYLE_NONE,
	HPROBE_STYLE_UNSIGNED,
	HPROBE_STYLE_SIGNED,
	HPROBE_STYLE_HEX,
	HPROBE_STYLE_CHAR,
	HPROBE_STYLE_SYMBOL,
	HPROBE_STYLE_ERRNO,
	HPROBE_STYLE_FLOAT,
	/* A field of these styles holds the offset and the length of its data. */
	HPROBE_STYLE_STRING,
	HPROBE_STYLE_BUFFER,
	HPROBE_STYLE_ARRAY,
};

static inline bool hprobe_style__is_signed(enum hprobe_style style)
{
	return style == HPROBE_STYLE_SIGNED || style == HPROBE_STYLE_ERRNO;
}

static inline bool hprobe_style__is_dynamic(enum hprobe_style style)
{
	return style >= HPROBE_STYLE_STRING;
}

/* The TYPE of an argument. */
struct hprobe_cast {
	enum hprobe_style style;
	u8 size; /* in bytes, or 0 for the size of the value */
	u8 bits; /* of a bit field, or 0 */
	u8 first_bit;
};

struct hprobe_arg {
	struct hprobe_span text;
	struct hprobe_span name; /* empty if none was given */
	enum hprobe_base base;
	struct hprobe_span base_text;
	struct hprobe_span base_name; /* of a symbol or a variable */
	struct hprobe_subreg reg;
	u64 number; /* N, the address or the offset */
	struct hprobe_step steps[HPROBE_MAX_DEPTH];
	unsigned int nr_steps;
	struct hprobe_cast cast;   /* of an array, that of its elements */
	unsigned int nr_elements;  /* the N of TYPE[N], or 0 */
	struct hprobe_span length; /* the LENGTH of buffer(LENGTH) */
};

/* Parse the argument at @scan, and advance past it and the spaces after it. */
[[nodiscard]] int hprobe_arg__parse(struct hprobe_arg *arg, struct hprobe_scanner *scan);

/* Parse @buffer->length, which is a part of the text of @scan, into @length. */
[[nodiscard]] int hprobe_arg__parse_length(const struct hprobe_arg *buffer,
					   const struct hprobe_scanner *scan,
					   struct hprobe_arg *length);

#endif /* __PERF_HIDDEN_PROBE_PARSE_FETCH_ARG_H */
