// SPDX-License-Identifier: GPL-2.0
/*
 * Lists the addresses that the instructions of a function refer to. They identify the results
 * of an IFUNC resolver, and the callee of a wrapper.
 */
#include <linux/kernel.h>
#include "query.h"

constexpr size_t MAX_SCAN_SIZE = 16384UL;

int hprobe_code__list_references(struct hprobe_binary *binary, u64 addr, bool exits,
				 struct hprobe_offsets *found)
{
	/* Position-independent 32-bit code addresses everything relative to its GOT. */
	bool is_32bit = hprobe_binary__is_32bit(binary);
	u64 got = is_32bit ? hprobe_dynamic__get_number(binary, DT_PLTGOT, &(size_t){ 0 }) : 0;
	struct hprobe_function func;
	struct hprobe_insn insn;
	size_t size;

	if (hprobe_binary__find_function_at(binary, addr, &func))
		return 0;
	size = min(func.addr + func.size - addr, MAX_SCAN_SIZE);

	for (size_t offset = 0; offset < size; offset += insn.len) {
		u64 target;

		if (hprobe_binary__decode(binary, addr + offset, &insn) || insn.len > size - offset)
			break;
		if (exits != (hprobe_insn__jumps(&insn) || insn.flow == HPROBE_FLOW_CALL))
			continue;
		target = insn.target;
		if (!target && got && insn.memory && insn.disp && insn.base != HPROBE_REG_SP)
			target = (u32)(got + insn.disp);
		if (target && target - func.addr >= func.size && hprobe_array__add(found, target))
			return -ENOMEM;
	}
	return 0;
}

bool hprobe_code__refers_to_any(struct hprobe_binary *binary, u64 addr, bool exits,
				const struct hprobe_offsets *targets)
{
	struct hprobe_offsets references = {};
	bool found = false;

	(void)hprobe_code__list_references(binary, addr, exits, &references);
	hprobe_array__for_each(&references, target)
		found |= hprobe_offsets__has_any_in(targets, *target, *target + 1);
	free(references.entries);
	return found;
}

bool hprobe_code__leads_to(struct hprobe_binary *binary, u64 from, u64 to)
{
	return hprobe_code__refers_to_any(binary, from, /*exits=*/true,
					  &(struct hprobe_offsets){ &to, .nr = 1 });
}
