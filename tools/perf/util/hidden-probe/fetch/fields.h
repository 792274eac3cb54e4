/* SPDX-License-Identifier: GPL-2.0 */
/* The explicit and implied fields of an event, with a value at each of its locations. */
#ifndef __PERF_HIDDEN_PROBE_FETCH_FIELDS_H
#define __PERF_HIDDEN_PROBE_FETCH_FIELDS_H

#include <stdio.h>
#include "bind.h"

struct hprobe_event;
struct hprobe_frame_cache;

/* The suffix in the name of the byte that says whether a field was read. */
#define HPROBE_UNREAD_SUFFIX "_unread"

struct hprobe_enumerator {
	char *name;
	u64 value; /* as a field holds it, without sign extension */
};

/* What a field stands for in a call. */
enum hprobe_field_role {
	HPROBE_ROLE_ARGUMENT,
	HPROBE_ROLE_RESULT,
	HPROBE_ROLE_VOID_RESULT,
	HPROBE_ROLE_DURATION,
};

struct hprobe_field {
	char name[HPROBE_NAME_SIZE];
	enum hprobe_style style;
	u8 size;    /* in the record */
	u16 offset; /* in the record */
	enum hprobe_field_role role;
	/* Of an array. */
	enum hprobe_style element_style;
	u8 element_size;
	/* Of an enumeration or a boolean. */
	struct {
		HPROBE_ARRAY_OF(struct hprobe_enumerator);
	} enumerators;
};

struct hprobe_layout {
	HPROBE_ARRAY_OF(struct hprobe_field);
	u16 size; /* of the record without its strings */
	u16 nr_strings;
};

struct hprobe_fields {
	struct hprobe_layout layout;
	size_t nr_locations;
	bool on_return;
	u16 entry_size; /* of struct hprobe_entry_values with the saved words */
	struct hprobe_value *values[HPROBE_MAX_ARGS]; /* of each field, at each location */
};

/* @fields must be zeroed. Call hprobe_fields__exit() afterwards, even on failure. */
[[nodiscard]] int hprobe_fields__bind(struct hprobe_fields *fields,
				      const struct hprobe_event *event,
				      struct hprobe_frame_cache *cache, struct hprobe_error *err);
void hprobe_fields__exit(struct hprobe_fields *fields);

void hprobe_layout__exit(struct hprobe_layout *layout);
/* Return the first field that has @role, or NULL. */
const struct hprobe_field *hprobe_layout__find_role(const struct hprobe_layout *layout,
						    enum hprobe_field_role role);
/* Return the index of the field @name, or -1. */
[[nodiscard]] int hprobe_layout__find(const struct hprobe_layout *layout, struct hprobe_span name);

/* Print the format that tracefs would have for @layout, so that any perf decodes its records. */
void hprobe_layout__print_format(const struct hprobe_layout *layout, FILE *out);

/* In field-type.c. */

/* Give the integer @field the enumerators of @type, if that is an enumeration or a boolean. */
[[nodiscard]] int hprobe_field__add_enumerators(struct hprobe_field *field,
						const struct hprobe_type *type);
void hprobe_field__exit(struct hprobe_field *field);
/* Set *@value to that of the enumerator or error @name, if @field has one. */
bool hprobe_field__find_constant(const struct hprobe_field *field, struct hprobe_span name,
				 u64 *value);
/* Print the type of @field in a format file. */
void hprobe_field__print_type(const struct hprobe_field *field, FILE *out);
/* The reverse. Returns true, and sets the styles of @field, only if libtraceevent lacks @type. */
bool hprobe_field__parse_type(struct hprobe_field *field, const char *type);
/* Print the @size bytes at @data as a value of @field, which is not a string. */
void hprobe_field__print_value(const struct hprobe_field *field, const void *data, size_t size,
			       FILE *out);

#endif /* __PERF_HIDDEN_PROBE_FETCH_FIELDS_H */
