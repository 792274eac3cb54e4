// SPDX-License-Identifier: GPL-2.0
/* Recognizes the sequences in which compilers use call and ret for another purpose. */
#include "x86.h"

/* pause; lfence; jmp to the pause */
static constexpr u8 SPECULATION_TRAP[] = { 0xf3, 0x90, 0x0f, 0xae, 0xe8, 0xeb, 0xf9 };

struct function {
	struct hprobe_insns *insns;
	const u8 *bytes;
	bool is_32bit;
};

static const u8 *get_bytes(const struct function *function, const struct hprobe_insn *insn)
{
	return function->bytes + (insn->addr - function->insns->entries->addr);
}

static struct hprobe_effects get_effects(const struct function *function,
					 const struct hprobe_insn *insn)
{
	struct hprobe_effects effects = {};

	x86_decode_insn(&(struct hprobe_insn){}, &effects, get_bytes(function, insn), insn->len,
			insn->addr, function->is_32bit);
	return effects;
}

/* Return the target of @call if that is a thunk's call. A ret follows the target. */
static struct hprobe_insn *find_thunk_target(const struct function *function,
					     const struct hprobe_insn *call)
{
	const struct hprobe_insns *insns = function->insns;
	struct hprobe_insn *target;

	if (call->flow != HPROBE_FLOW_CALL ||
	    call->target < hprobe_insn__get_end(call) + sizeof(SPECULATION_TRAP))
		return NULL;
	target = hprobe_insns__find(insns, call->target);
	if (!target || target->addr != call->target || target + 1 == insns->entries + insns->nr ||
	    target[1].flow != HPROBE_FLOW_RET || target->base != SP ||
	    memcmp(get_bytes(function, call + 1), SPECULATION_TRAP, sizeof(SPECULATION_TRAP)))
		return NULL;
	return target;
}

/*
 * A thunk pushes a return address with @call, and then drops it or overwrites it with a
 * register. Give @call the flow of the ret or the indirect branch that the thunk replaces.
 */
static bool rewrite_thunk(const struct function *function, struct hprobe_insn *call)
{
	struct hprobe_insn *target = find_thunk_target(function, call);
	const struct hprobe_insns *insns = function->insns;
	struct hprobe_effects effects;
	u64 sources;

	if (!target)
		return false;
	effects = get_effects(function, target);
	sources = effects.reads & ~BIT(SP);

	if (effects.known && effects.sp_change == (function->is_32bit ? 4 : 8)) {
		call->flow = HPROBE_FLOW_RET;
	} else if (!effects.known || effects.access != HPROBE_ACCESS_STORE || target->disp ||
		   !sources) {
		return false;
	} else if (target + 2 < insns->entries + insns->nr && target[2].flow == HPROBE_FLOW_CALL &&
		   target[2].target == call->addr) {
		/* The instruction after the thunk calls it, so it is an indirect call. */
		call->flow = HPROBE_FLOW_TRAP;
	} else {
		call->flow = HPROBE_FLOW_JUMP_INDIRECT;
		call->base = __builtin_ctzll(sources);
		call->index = HPROBE_REG_NONE;
	}
	call->target = 0;
	target[1].flow = HPROBE_FLOW_TRAP;
	return true;
}

/* Whether @insn follows a call of __morestack, which takes two sizes in %r10 and %r11. */
static bool is_split_stack_ret(const struct function *function, const struct hprobe_insn *insn)
{
	return insn->flow == HPROBE_FLOW_RET && insn - function->insns->entries >= 3 &&
	       insn[-1].flow == HPROBE_FLOW_CALL &&
	       get_effects(function, insn - 3).writes & BIT(R10) &&
	       get_effects(function, insn - 2).writes & BIT(R11);
}

bool x86_rewrite_idioms(struct hprobe_insns *insns, const u8 *bytes, bool is_32bit)
{
	const struct function function = { insns, bytes, is_32bit };
	bool is_thunk = false;

	hprobe_array__for_each(insns, insn) {
		is_thunk |= rewrite_thunk(&function, insn) && insn == insns->entries;
		insn->splits_stack = is_split_stack_ret(&function, insn);
	}
	return is_thunk;
}
