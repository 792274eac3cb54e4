/* SPDX-License-Identifier: GPL-2.0 */
/* Names the frames of stack_abi.h. Each frame is looked up once in a run. */
#ifndef __PERF_HIDDEN_PROBE_SESSION_SYMBOLIZER_H
#define __PERF_HIDDEN_PROBE_SESSION_SYMBOLIZER_H

#include <linux/types.h>

struct hprobe_error;
struct hprobe_session;
struct hprobe_symbolizer;

/* What the unwind table says about the frame of a function, at one address. */
enum hprobe_frame_layout : u8 {
	HPROBE_LAYOUT_UNKNOWN,
	HPROBE_LAYOUT_FRAME_POINTER,
	HPROBE_LAYOUT_NO_FRAME_POINTER,
	HPROBE_LAYOUT_EMPTY, /* the stack pointer points at the return address */
};

struct hprobe_stack_frame {
	char *name;	    /* NULL if the address is in no known mapping */
	char *inlined_name; /* of the function whose inline instance a site is, or NULL */
	enum hprobe_frame_layout layout;
};

/* Whether the kernel replaces return addresses with the function @name. */
bool hprobe_is_return_trampoline(const char *name);

/* Set @session->symbolizer if a key needs it. Call it between loading and attaching. */
[[nodiscard]] int hprobe_session__start_symbolizer(struct hprobe_session *session,
						   struct hprobe_error *err);
void hprobe_symbolizer__delete(struct hprobe_symbolizer *symbolizer);

/* Returns the description of the frame @value, a return address unless @is_pc. It is never NULL. */
const struct hprobe_stack_frame *hprobe_symbolizer__describe(struct hprobe_symbolizer *symbolizer,
							     u64 value, bool is_pc);
/* Close the files that were read, and mark the events if names may be wrong. */
[[nodiscard]] int hprobe_symbolizer__finish_reading(struct hprobe_symbolizer *symbolizer);

#endif /* __PERF_HIDDEN_PROBE_SESSION_SYMBOLIZER_H */
