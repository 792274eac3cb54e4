/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Evidence from machine code that a register holds a value. Compiled code reads no
 * uninitialized register, so a result of true is a proof. A result of false proves nothing.
 */
#ifndef __PERF_HIDDEN_PROBE_FETCH_LIVENESS_H
#define __PERF_HIDDEN_PROBE_FETCH_LIVENESS_H

#include "util/hidden-probe/arch/arch.h"

struct hprobe_binary;

/* Decode the instruction at @addr of @binary. Returns false if there is none. */
bool hprobe_dataflow__read(struct hprobe_dataflow *dataflow, const struct hprobe_binary *binary,
			   u64 addr);

/* Whether some path from @addr reads one of @reg_mask before writing it. */
bool hprobe_liveness__is_read(const struct hprobe_binary *binary, u64 addr, u64 reg_mask);

/* Whether some caller of the local function at @function_addr reads its result. */
bool hprobe_liveness__is_result_read(const struct hprobe_binary *binary, u64 function_addr);

/* Whether the code at @addr writes @reg before its first branch or call. */
bool hprobe_liveness__is_written(const struct hprobe_binary *binary, u64 addr, u8 reg);

#endif /* __PERF_HIDDEN_PROBE_FETCH_LIVENESS_H */
