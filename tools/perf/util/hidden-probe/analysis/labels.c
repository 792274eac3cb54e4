// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the labels of a function that no direct jump leads to: its landing pads and the
 * entries of its jump tables.
 *
 * It relies on no compiler's code pattern. Each address in an operand is read as a table of
 * every format, for as long as the entries point to instructions and do not belong to another
 * function.
 */
#include <string.h>
#include <linux/kernel.h>
#include "util/hidden-probe/symbol/search.h"
#include "decoded-function.h"

/* How many instructions before its jump a switch may add the base of its table. */
constexpr int SWITCH_WINDOW = 4;

struct table {
	u64 addr;
	u64 limit;
	u64 base; /* entries are 32-bit offsets from here, or pointers if this is 0 */
};

static int add_label(struct hprobe_decoded_function *decoded, u64 addr, enum hprobe_mark mark)
{
	struct hprobe_insn *insn = hprobe_decoded_function__find_insn_at(decoded, addr);

	if (!insn)
		return hprobe_array__add(&decoded->outbound,
					 (struct hprobe_edge){ .target = addr });
	insn->marks |= mark;
	return 0;
}

/* Whether the entry at @addr, whose @label is in @owner, is past the end of @table. */
static bool is_foreign_entry(const struct hprobe_decoded_function *decoded,
			     const struct table *table, u64 addr,
			     const struct hprobe_decoded_function *owner, u64 label)
{
	if (owner == decoded)
		return false;
	if (label != owner->addr && decoded->name && owner->name &&
	    !hprobe_decoded_function__is_cold(decoded) && !hprobe_decoded_function__is_cold(owner))
		return true;
	/* The table of @owner starts in between. */
	hprobe_array__for_each(&owner->insns, insn) {
		if (insn->target > table->addr && insn->target <= addr)
			return true;
	}
	return false;
}

/*
 * Append the entries of @table to @labels. Returns 1 for a jump table, which unlike a table of
 * function pointers leads into the middle of a function.
 */
static int read_table(struct hprobe_decoded_function *decoded, const struct table *table,
		      struct hprobe_offsets *labels)
{
	size_t width = table->base ? sizeof(s32) :
				     (size_t)hprobe_code_file__get_word_size(decoded->code),
	       size;
	const u8 *bytes = hprobe_binary__get_bytes(decoded->code->binary, table->addr, &size);
	bool inside = false;

	size = bytes ? min_t(u64, size, table->limit - table->addr) : 0;
	for (size_t offset = 0; offset + width <= size; offset += width) {
		struct hprobe_decoded_function *owner = decoded;
		const struct hprobe_insn *insn;
		u64 label = 0;

		memcpy(&label, bytes + offset, width);
		if (table->base)
			label = table->base + (s32)label;
		/* clang sends the cases that cannot occur to the end of the function. */
		if (label == decoded->addr + decoded->size)
			continue;
		if (!hprobe_decoded_function__contains(decoded, label) &&
		    hprobe_decoded_function__get_containing(decoded->code, label, &owner))
			return -ENOMEM;
		insn = owner ? hprobe_decoded_function__find_insn_at(owner, label) : NULL;
		if (!insn || is_foreign_entry(decoded, table, table->addr + offset, owner, label))
			break;

		inside |= label != owner->addr || hprobe_decoded_function__is_cold(owner);
		/* In another function, a label that is not after a jump is likely false. */
		if (owner != decoded && label != owner->addr && insn[-1].flow == HPROBE_FLOW_NEXT &&
		    !insn[-1].nop && !hprobe_decoded_function__is_cold(decoded))
			continue;
		if (hprobe_array__add(labels, label))
			return -ENOMEM;
	}
	return inside;
}

/* Mark the labels of the jump table at @addr. Returns 1 if there is such a table. */
static int try_table(struct hprobe_decoded_function *decoded, u64 addr, u64 limit, u64 base)
{
	struct table table = { addr, limit, base };
	struct hprobe_offsets labels = {};
	int ret = read_table(decoded, &table, &labels);

	hprobe_array__for_each(&labels, label) {
		if (ret > 0)
			ret = add_label(decoded, *label, HPROBE_MARK_LABEL) ?: 1;
	}
	decoded->has_labels |= ret > 0;
	free(labels.entries);
	return ret;
}

/* Whether the target of @jump is the sum of two registers, as it is only for a switch. */
static bool is_table_base_added(const struct hprobe_decoded_function *decoded,
				const struct hprobe_insn *jump)
{
	const struct hprobe_insn *insn = jump;
	struct hprobe_effects effects;

	while (insn > decoded->insns.entries && jump - insn < SWITCH_WINDOW &&
	       !(insn->marks & HPROBE_MARK_TARGET)) {
		insn--;
		hprobe_decoded_function__get_effects(decoded, insn, &effects);
		if (!effects.known)
			return false;
		if (effects.writes & BIT(jump->base))
			return insn->adds_registers;
	}
	return false;
}

static int list_addresses(struct hprobe_decoded_function *decoded, struct hprobe_offsets *addresses)
{
	const struct hprobe_code_file *code = decoded->code;
	int ret = 0;

	hprobe_array__for_each(&decoded->insns, insn) {
		u64 addr = insn->target;

		if (hprobe_insn__jumps(insn) || insn->flow == HPROBE_FLOW_CALL || insn->nop)
			continue;
		/* A slot of the GOT, which points into the PLT until it is bound. */
		if (insn->flow != HPROBE_FLOW_NEXT && insn->index == HPROBE_REG_NONE)
			continue;
		if (insn->base != HPROBE_REG_PC && !code->is_fixed)
			addr = 0;
		if (!addr && code->got && insn->memory && insn->base != HPROBE_REG_SP)
			addr = (u32)(code->got + insn->disp);
		/* Code that has the address of one label can compute any other. */
		if (hprobe_decoded_function__contains(decoded, addr))
			decoded->has_labels = decoded->hides_labels = true;
		if (addr)
			ret = ret ?: hprobe_array__add(addresses, addr);
	}
	return ret;
}

static void mark_switches(struct hprobe_decoded_function *decoded,
			  const struct hprobe_offsets *pointer_tables, bool has_relative_table)
{
	hprobe_array__for_each(&decoded->insns, jump) {
		bool is_switch;

		if (jump->flow != HPROBE_FLOW_JUMP_INDIRECT)
			continue;
		if (jump->memory)
			is_switch = hprobe_offsets__has_any_in(pointer_tables, jump->target,
							       jump->target + 1);
		else
			is_switch = has_relative_table && is_table_base_added(decoded, jump);
		if (is_switch)
			jump->marks |= HPROBE_MARK_SWITCH;
	}
}

static int find_jump_tables(struct hprobe_decoded_function *decoded)
{
	struct hprobe_offsets addresses = {}, pointer_tables = {};
	int ret = list_addresses(decoded, &addresses);
	bool has_relative_table = false;
	u64 got = decoded->code->got;

	hprobe_offsets__sort(&addresses);
	for (size_t i = 0; ret >= 0 && i < addresses.nr; i++) {
		u64 limit = i + 1 < addresses.nr ? addresses.entries[i + 1] : UINT64_MAX;
		u64 addr = addresses.entries[i];

		ret = try_table(decoded, addr, limit, 0);
		if (ret > 0)
			ret = hprobe_array__add(&pointer_tables, addr);
		ret = ret ?: try_table(decoded, addr, limit, addr);
		if (!ret && got)
			ret = try_table(decoded, addr, limit, got);
		has_relative_table |= ret > 0;
	}
	mark_switches(decoded, &pointer_tables, has_relative_table);
	free(pointer_tables.entries);
	free(addresses.entries);
	return ret < 0 ? ret : 0;
}

static int find_landing_pads(struct hprobe_decoded_function *decoded)
{
	struct hprobe_edges pads = {};
	int ret = hprobe_decoded_function__list_landing_pads(decoded, &pads);

	if (ret == -EILSEQ) {
		decoded->hides_labels = true;
		ret = 0;
	}
	hprobe_array__for_each(&pads, pad)
		ret = ret ?: add_label(decoded, pad->target, HPROBE_MARK_PAD);
	free(pads.entries);
	return ret;
}

int hprobe_decoded_function__find_labels(struct hprobe_decoded_function *decoded)
{
	int ret = 0;

	if (decoded->labels_found)
		return 0;
	hprobe_array__for_each(&decoded->insns, insn) {
		if (insn->flow == HPROBE_FLOW_JUMP_INDIRECT) {
			ret = find_jump_tables(decoded);
			break;
		}
	}
	ret = ret ?: find_landing_pads(decoded);
	decoded->labels_found = !ret;
	return ret;
}
