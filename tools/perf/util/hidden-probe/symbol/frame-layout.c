// SPDX-License-Identifier: GPL-2.0
/* Converts libdw's call frame information to a struct hprobe_frame_rule. */
#include <dwarf.h>
#include "util/debuginfo.h"
#include "util/bpf_skel/hidden_probe/stack_abi.h"
#include "util/hidden-probe/arch/arch.h"
#include "binary-internal.h"
#include "frame-layout.h"

/* Returns the offset from the CFA at which @frame has saved the frame pointer, or 0. */
static s64 find_saved_fp(Dwarf_Frame *frame, bool is_32bit)
{
	Dwarf_Op storage[3], *ops;
	size_t nr_ops;
	int number = 0;

	while (hprobe_arch.get_dwarf_register(number, is_32bit) != HPROBE_REG_FP)
		number++;
	if (dwarf_frame_register(frame, number, storage, &ops, &nr_ops) || nr_ops != 2 ||
	    ops[0].atom != DW_OP_call_frame_cfa || ops[1].atom != DW_OP_plus_uconst)
		return 0;
	return ops[1].number;
}

static bool read_rule(Dwarf_CFI *cfi, u64 addr, bool is_32bit, struct hprobe_frame_rule *rule)
{
	int pushed = hprobe_arch.abis[is_32bit].return_addr_size;
	Dwarf_Frame *frame;
	size_t nr_ops;
	Dwarf_Op *ops;
	bool found;

	if (!cfi || dwarf_cfi_addrframe(cfi, addr, &frame))
		return false;
	found = !dwarf_frame_cfa(frame, &ops, &nr_ops) && nr_ops == 1 && ops->atom == DW_OP_bregx;
	if (found) {
		s64 saved_fp = find_saved_fp(frame, is_32bit);

		rule->reg = hprobe_arch.get_dwarf_register(ops->number, is_32bit);
		rule->offset = ops->number2 - pushed;
		rule->saved_fp_offset = saved_fp ? saved_fp + pushed : 0;
	}
	free(frame);
	return found;
}

bool hprobe_binary__find_frame_rule(struct hprobe_binary *binary, u64 addr, bool with_debug_info,
				    struct hprobe_frame_rule *rule)
{
	bool is_32bit = hprobe_binary__is_32bit(binary);
	struct debuginfo *info;

	if (!binary->cfi)
		binary->cfi = dwarf_getcfi_elf(binary->image.elf);
	if (read_rule(binary->cfi, addr, is_32bit, rule))
		return true;
	info = with_debug_info ? hprobe_binary__get_debuginfo(binary) : NULL;
	return info && read_rule(dwarf_getcfi(info->dbg), addr, is_32bit, rule);
}
