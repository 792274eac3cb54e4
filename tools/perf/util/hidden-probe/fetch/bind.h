/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The fetch layer compiles an event's arguments and filter for the interpreter in BPF. Its
 * inputs are their text, the event's locations, and the DWARF, BTF and machine code there. Its
 * outputs are the layout of the event's record and a bytecode program for each site.
 *
 * This header binds one argument at one location: it gives the type of the value and the
 * instructions that fetch it.
 */
#ifndef __PERF_HIDDEN_PROBE_FETCH_BIND_H
#define __PERF_HIDDEN_PROBE_FETCH_BIND_H

#include "object.h"
#include "util/hidden-probe/parse/fetch-arg.h"

struct hprobe_frame;

struct hprobe_value {
	enum hprobe_style style;
	enum hprobe_style element_style; /* of an array */
	u8 size;			 /* of a number, or of an array's element */
	struct hprobe_type type;	 /* of a number that was given no type */
	bool is_comm;			 /* a string that needs no fetch */
	struct hprobe_fetch fetch;	 /* the number, or the address of the string */
	struct hprobe_fetch length;	 /* of a string that need not end in a NUL */
};

struct hprobe_binding {
	struct hprobe_frame *frame;
	const struct hprobe_arg *arg;
	const struct hprobe_scanner *scan; /* of the text that @arg is from */
	bool on_return;
	bool implied;	      /* the user did not name it, so an unsupported type is not an error */
	unsigned int element; /* of string[N], which has a field for each */
};

/* Fill in @value. Returns -EINVAL, with a message, if the argument is invalid at the location. */
[[nodiscard]] int hprobe_binding__bind_value(const struct hprobe_binding *binding,
					     struct hprobe_value *value);
/* Read the frame's BTF or DWARF. Returns -EINVAL, with a message, if there is none. */
[[nodiscard]] int hprobe_binding__describe(const struct hprobe_binding *binding);

/* Set @object to the base of the argument, before any member or offset is applied. */
[[nodiscard]] int hprobe_binding__bind_base(const struct hprobe_binding *binding,
					    struct hprobe_object *object);

#endif /* __PERF_HIDDEN_PROBE_FETCH_BIND_H */
