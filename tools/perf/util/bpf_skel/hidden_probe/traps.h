/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A program that copies its code copies the breakpoints too. The kernel knows no
 * probe at the copy, and sends SIGTRAP. This records the code at such a trap, so
 * that perf can tell whether the breakpoint was its own.
 */
#ifndef __HIDDEN_PROBE_TRAPS_H
#define __HIDDEN_PROBE_TRAPS_H

#include "restarts.h"
#include "target.h"

constexpr u32 SIGNAL_TRAP = 5;
/* SIGILL, SIGBUS, SIGFPE and SIGSEGV */
constexpr u64 FAULT_SIGNALS = 1 << 4 | 1 << 7 | 1 << 8 | 1 << 11;

struct hprobe_trap traps[HPROBE_NR_TRAPS];
u32 nr_traps;

SEC("?raw_tp/signal_deliver")
int hprobe_signal(struct bpf_raw_tracepoint_args *ctx)
{
	u64 key = bpf_get_current_task();
	struct hprobe_trap trap = {};
	u32 signal = ctx->args[0];
	bool is_fault = signal < 64 && FAULT_SIGNALS >> signal & 1;
	void *regs;

	if ((signal != SIGNAL_TRAP && !is_fault) || (by_task && !bpf_map_lookup_elem(&tasks, &key)))
		return 0;
	if (is_fault) {
		record_fault();
		return 0;
	}
	regs = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
	bpf_probe_read_kernel(&trap.addr, sizeof(trap.addr), regs + reg_offsets[HPROBE_REG_PC]);
	trap.addr -= BREAKPOINT_PC_OFFSET;
	if (!bpf_probe_read_user(trap.code, sizeof(trap.code), (void *)trap.addr) &&
	    trap.code[0] == HPROBE_BREAKPOINT)
		traps[__sync_fetch_and_add(&nr_traps, 1) % HPROBE_NR_TRAPS] = trap;
	return 0;
}

#endif /* __HIDDEN_PROBE_TRAPS_H */
