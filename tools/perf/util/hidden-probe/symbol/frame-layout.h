/* SPDX-License-Identifier: GPL-2.0 */
/* Reads from the unwind tables where a function keeps its return address. */
#ifndef __PERF_HIDDEN_PROBE_SYMBOL_FRAME_LAYOUT_H
#define __PERF_HIDDEN_PROBE_SYMBOL_FRAME_LAYOUT_H

#include <linux/types.h>

struct hprobe_binary;
struct hprobe_frame_rule;

/*
 * Set @rule for the instruction at @addr from .eh_frame or, if @with_debug_info, from
 * .debug_frame. Returns false, and leaves it unchanged, if they have no rule of that form.
 */
bool hprobe_binary__find_frame_rule(struct hprobe_binary *binary, u64 addr, bool with_debug_info,
				    struct hprobe_frame_rule *rule);

#endif /* __PERF_HIDDEN_PROBE_SYMBOL_FRAME_LAYOUT_H */
