// SPDX-License-Identifier: GPL-2.0
/*
 * Reads the landing pads of a function from its language-specific data area (LSDA), which
 * libdw does not expose, and gets the size of its stack frame from libdw.
 */
#include <dwarf.h>
#include "util/hidden-probe/symbol/cursor.h"
#include "decoded-function.h"

struct reader {
	struct hprobe_cursor cursor;
	u64 addr;
	int word_size;
};

static struct reader open_reader(const struct hprobe_code_file *code, u64 addr)
{
	struct reader reader = { .addr = addr, .word_size = hprobe_code_file__get_word_size(code) };
	struct hprobe_bytes *bytes = &reader.cursor.bytes;

	bytes->data = hprobe_binary__get_bytes(code->binary, addr, &bytes->size);
	return reader;
}

static u64 read_number(struct reader *reader, size_t size)
{
	return hprobe_cursor__read_number(&reader->cursor, size);
}

static u64 read_encoded(struct reader *reader, u8 encoding)
{
	u64 field_addr = reader->addr + reader->cursor.at, value = 0;

	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
		value = read_number(reader, reader->word_size);
		break;
	case DW_EH_PE_uleb128:
		value = hprobe_cursor__read_uleb128(&reader->cursor);
		break;
	case DW_EH_PE_udata4:
		value = read_number(reader, 4);
		break;
	case DW_EH_PE_sdata4:
		value = (s32)read_number(reader, 4);
		break;
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		value = read_number(reader, 8);
		break;
	default:
		reader->cursor.overrun = true;
	}
	if (value && (encoding & 0x70) == DW_EH_PE_pcrel)
		value += field_addr;
	return reader->word_size == 4 ? (u32)value : value;
}

u64 hprobe_decoded_function__find_fde(const struct hprobe_decoded_function *decoded)
{
	u64 start, fde = hprobe_eh_frame__find_entry(decoded->code->binary, decoded->addr, &start);

	return fde && start == decoded->addr ? fde : 0;
}

/* Set *@lsda to the address of the LSDA of the FDE at @fde_addr, or to 0 if it has none. */
static int find_lsda(const struct hprobe_code_file *code, u64 fde_addr, u64 *lsda)
{
	struct reader fde = open_reader(code, fde_addr + 4);
	struct reader cie = open_reader(code, fde_addr + 4 - read_number(&fde, 4) + 9);
	const char *augmentation = hprobe_cursor__read_string(&cie.cursor);
	u8 addr_encoding = DW_EH_PE_absptr, lsda_encoding = DW_EH_PE_omit;

	*lsda = 0;
	if (!strchr(augmentation, 'L'))
		return 0;

	/* Skip two alignment factors, the return column and the augmentation's length. */
	for (int i = 0; i < 4; i++)
		hprobe_cursor__read_uleb128(&cie.cursor);
	for (const char *letter = augmentation; *letter; letter++) {
		if (*letter == 'P')
			read_encoded(&cie, read_number(&cie, 1));
		else if (*letter == 'L')
			lsda_encoding = read_number(&cie, 1);
		else if (*letter == 'R')
			addr_encoding = read_number(&cie, 1);
	}

	read_encoded(&fde, addr_encoding);
	read_encoded(&fde, addr_encoding);
	if (hprobe_cursor__read_uleb128(&fde.cursor))
		*lsda = read_encoded(&fde, lsda_encoding);
	return cie.cursor.overrun || fde.cursor.overrun ? -EILSEQ : 0;
}

int hprobe_decoded_function__list_landing_pads(const struct hprobe_decoded_function *decoded,
					       struct hprobe_edges *pads)
{
	u64 fde = hprobe_decoded_function__find_fde(decoded), base = decoded->addr, addr = 0, end;
	int ret = fde ? find_lsda(decoded->code, fde, &addr) : 0;
	struct reader lsda;
	u8 encoding;

	if (ret || !addr)
		return ret;

	lsda = open_reader(decoded->code, addr);
	encoding = read_number(&lsda, 1);
	if (encoding != DW_EH_PE_omit)
		base = read_encoded(&lsda, encoding);
	if (read_number(&lsda, 1) != DW_EH_PE_omit)
		hprobe_cursor__read_uleb128(&lsda.cursor);
	encoding = read_number(&lsda, 1);
	end = hprobe_cursor__read_uleb128(&lsda.cursor);
	end += lsda.cursor.at;

	/* Each row has the start and length of a range of calls, a landing pad and an action. */
	while (!ret && !lsda.cursor.overrun && lsda.cursor.at < end) {
		u64 pad;

		read_encoded(&lsda, encoding);
		read_encoded(&lsda, encoding);
		pad = read_encoded(&lsda, encoding);
		hprobe_cursor__read_uleb128(&lsda.cursor);
		if (pad)
			ret = hprobe_array__add(pads, (struct hprobe_edge){ .target = base + pad });
	}
	return lsda.cursor.overrun ? -EILSEQ : ret;
}

/* Returns 1 if the frame at @addr has more than a return address, 0 if not, or -1 if unknown. */
static int get_frame_state(struct hprobe_code_file *code, u64 addr)
{
	Dwarf_Frame *frame;
	Dwarf_Op *ops;
	size_t nr_ops;
	int state = -1;

	if (!code->cfi)
		code->cfi = dwarf_getcfi_elf(hprobe_binary__get_elf(code->binary));
	if (!code->cfi || dwarf_cfi_addrframe(code->cfi, addr, &frame))
		return -1;
	if (!dwarf_frame_cfa(frame, &ops, &nr_ops) && nr_ops == 1 && ops->atom == DW_OP_bregx)
		state = hprobe_arch.get_dwarf_register(ops->number, code->is_32bit) !=
				HPROBE_REG_SP ||
			ops->number2 != code->abi->return_addr_size;
	free(frame);
	return state;
}

bool hprobe_decoded_function__is_in_frame(const struct hprobe_decoded_function *decoded,
					  const struct hprobe_insn *insn)
{
	struct hprobe_effects effects;

	if (get_frame_state(decoded->code, insn->addr) != 1)
		return false;

	/* Some compilers leave epilogues out of the table. A ret shows whether this one did. */
	hprobe_array__for_each(&decoded->insns, other) {
		if (other->flow == HPROBE_FLOW_RET)
			return get_frame_state(decoded->code, other->addr) == 0;
	}
	for (; insn > decoded->insns.entries && insn[-1].flow == HPROBE_FLOW_NEXT; insn--) {
		hprobe_decoded_function__get_effects(decoded, insn - 1, &effects);
		if (effects.known && (effects.sp_change > 0 || effects.stack == HPROBE_STACK_LEAVE))
			return false;
	}
	return true;
}
