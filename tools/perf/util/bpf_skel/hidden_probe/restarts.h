/* SPDX-License-Identifier: GPL-2.0 */
/*
 * If a probed instruction faults and the signal's handler returns, the task traps
 * at the probe again. That hit has the same registers as the fault, and is no call.
 */
#ifndef __HIDDEN_PROBE_RESTARTS_H
#define __HIDDEN_PROBE_RESTARTS_H

#include "hit.h"

constexpr int MAX_FAULTS = 4096;

struct fault {
	u64 ip;
	u64 sp;
	u64 checksum;
};

/* The last fault of each task. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_FAULTS);
	__type(key, u64);
	__type(value, struct fault);
} faults SEC(".maps");
bool has_faults;

/* This function is global, so that it is verified only once. */
__noinline int hprobe_read_fault(struct fault *fault)
{
	void *address = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());

	if (!fault)
		return false;
	fault->ip = read_kernel_word((u64)address + reg_offsets[HPROBE_REG_PC]);
	fault->sp = read_kernel_word((u64)address + reg_offsets[HPROBE_REG_SP]);
	fault->checksum = 0;
	for (int i = 0; i < HPROBE_NR_GENERAL_REGS; i++)
		fault->checksum =
			(fault->checksum ^ read_kernel_word((u64)address + reg_offsets[i])) *
			0x9e3779b97f4a7c15ULL;
	return true;
}

/* Called when the current task gets the signal of a fault. */
static __always_inline void record_fault(void)
{
	u64 key = bpf_get_current_task();
	struct fault fault = {};
	u8 byte = 0;

	hprobe_read_fault(&fault);
	bpf_probe_read_user(&byte, sizeof(byte), (void *)fault.ip);
	if (byte == HPROBE_BREAKPOINT && !bpf_map_update_elem(&faults, &key, &fault, BPF_ANY))
		has_faults = true;
}

/* Not inlined, to keep its variables out of the longest call chain, which has 512 bytes in all. */
__noinline int hprobe_is_restart(void)
{
	u64 key = bpf_get_current_task();
	struct fault *fault, now = {};
	bool is_same;

	fault = bpf_map_lookup_elem(&faults, &key);
	if (!fault || !hprobe_read_fault(&now) || fault->ip != now.ip)
		return false;
	is_same = fault->sp == now.sp && fault->checksum == now.checksum;
	bpf_map_delete_elem(&faults, &key);
	return is_same;
}

static __always_inline void delete_fault(void)
{
	u64 key = bpf_get_current_task();

	if (has_faults)
		bpf_map_delete_elem(&faults, &key);
}

#endif /* __HIDDEN_PROBE_RESTARTS_H */
