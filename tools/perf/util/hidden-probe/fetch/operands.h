/* SPDX-License-Identifier: GPL-2.0 */
/* The fields and built-in values that an event supplies to an aggregation. */
#ifndef __PERF_HIDDEN_PROBE_FETCH_OPERANDS_H
#define __PERF_HIDDEN_PROBE_FETCH_OPERANDS_H

#include "util/hidden-probe/core/group.h"
#include "fields.h"

/* Find each key and measure of @aggregation in @layout, or among the built-in keys. */
[[nodiscard]] int hprobe_operands__bind(struct hprobe_operands *operands,
					const struct hprobe_aggregation *aggregation,
					const struct hprobe_layout *layout,
					struct hprobe_error *err);

/* Set the match_* members of @context to the field @name of @layout. */
[[nodiscard]] int hprobe_operands__bind_match(struct hprobe_event_context *context,
					      const char *name, const struct hprobe_layout *layout,
					      struct hprobe_error *err);

/* field-value.c */

constexpr int HPROBE_VALUE_TEXT_SIZE = 4096;

/*
 * Replace the bytes that @field has in @key by its printed value, which may be
 * written to the HPROBE_VALUE_TEXT_SIZE bytes at @text.
 */
void hprobe_field__format_key(const struct hprobe_field *field, struct hprobe_key *key, char *text);

#endif /* __PERF_HIDDEN_PROBE_FETCH_OPERANDS_H */
