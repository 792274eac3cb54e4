// SPDX-License-Identifier: GPL-2.0
/*
 * A library's exported variable may be preempted: by a copy relocation in the
 * executable, or by an earlier definition. Its own storage is then unused, and
 * only its GOT slot has the address.
 */
#include <gelf.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/hidden-probe/symbol/btf.h"
#include "util/hidden-probe/core/location.h"
#include "util/hidden-probe/symbol/binary.h"
#include "util/hidden-probe/symbol/debug-file.h"
#include "util/hidden-probe/symbol/dynamic.h"
#include "util/hidden-probe/symbol/image.h"
#include "data.h"
#include "frame.h"
#include "object.h"

struct symbol_table {
	Elf *elf;
	Elf_Data *symbols;
	size_t string_section;
};

static bool is_executable(const struct hprobe_binary *binary)
{
	GElf_Ehdr header;

	if (gelf_getehdr(hprobe_binary__get_elf(binary), &header) && header.e_type == ET_EXEC)
		return true;
	/* Older linkers do not set DF_1_PIE. */
	return hprobe_dynamic__get_number(binary, DT_FLAGS_1, &(size_t){ 0 }) & DF_1_PIE ||
	       (hprobe_binary__has_section(binary, ".interp") &&
		!hprobe_dynamic__get_number(binary, DT_SONAME, &(size_t){ 0 }));
}

static struct symbol_table open_symbol_table(Elf *elf, u32 type)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header)) {
		if (header.sh_type == type)
			return (struct symbol_table){ elf, elf_getdata(section, NULL),
						      header.sh_link };
	}
	return (struct symbol_table){};
}

/* If @relocation fills the GOT slot of a variable, store that in the cache of @context. */
static bool record_got_slot(const struct hprobe_relocation *relocation, void *context)
{
	const struct hprobe_frame *frame = context;
	struct hprobe_variables *variables = &frame->cache->variables;

	if (relocation->symbol_index < variables->nr &&
	    (relocation->type == frame->abi->glob_dat_reloc ||
	     relocation->type == frame->abi->tpoff_reloc))
		variables->entries[relocation->symbol_index].got_slot = relocation->slot;
	return false;
}

static bool is_preemptible(Elf *elf, const GElf_Sym *symbol)
{
	GElf_Shdr header;

	/* A copy of read-only data has the same contents. */
	return GELF_ST_TYPE(symbol->st_info) == STT_OBJECT &&
	       GELF_ST_VISIBILITY(symbol->st_other) == STV_DEFAULT &&
	       gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &header) &&
	       header.sh_flags & SHF_WRITE;
}

/* Return the dynamic symbols of the frame's binary, or NULL if memory runs out. */
static const struct hprobe_variables *get_dynamic_variables(const struct hprobe_frame *frame)
{
	struct hprobe_variables *variables = &frame->cache->variables;
	const struct hprobe_binary *binary = frame->binary;
	struct symbol_table table;
	bool binds_locally;
	GElf_Sym symbol;

	if (variables->binary == binary)
		return variables;
	variables->binary = NULL;
	variables->nr = 0;
	table = open_symbol_table(hprobe_binary__get_elf(binary), SHT_DYNSYM);
	binds_locally = is_executable(binary) ||
			hprobe_dynamic__get_number(binary, DT_FLAGS, &(size_t){ 0 }) & DF_SYMBOLIC;

	for (int i = 0; gelf_getsym(table.symbols, i, &symbol); i++) {
		struct hprobe_dynamic_variable variable = {
			.name = elf_strptr(table.elf, table.string_section, symbol.st_name) ?: "",
			.addr = symbol.st_value,
			.size = symbol.st_shndx == SHN_UNDEF ? 0 : symbol.st_size,
			.is_tls = GELF_ST_TYPE(symbol.st_info) == STT_TLS,
			.is_preemptible = !binds_locally && is_preemptible(table.elf, &symbol),
		};

		if (hprobe_array__add(variables, variable))
			return NULL;
	}
	hprobe_dynamic__visit_relocations(binary, record_got_slot, (void *)frame);
	variables->binary = binary;
	return variables;
}

/* The slot has an address, or for a thread-local variable its offset from the thread pointer. */
static void fetch_got_slot(const struct hprobe_frame *frame,
			   const struct hprobe_dynamic_variable *variable, u64 offset,
			   struct hprobe_fetch *fetch)
{
	hprobe_fetch__start(fetch, HPROBE_OP_REG, HPROBE_REG_LOAD_BIAS, variable->got_slot);
	hprobe_fetch__append(fetch, HPROBE_OP_LOAD, frame->word_size, 0);
	if (variable->is_tls)
		hprobe_data__add_thread_pointer(frame, fetch);
	hprobe_fetch__append(fetch, HPROBE_OP_ADD, 0, offset);
}

/* Returns false if no exported variable that may be preempted contains @addr. */
static bool fetch_exported_address(const struct hprobe_frame *frame, u64 addr, bool is_tls,
				   struct hprobe_fetch *fetch)
{
	const struct hprobe_variables *variables = get_dynamic_variables(frame);
	bool is_exported = false;

	fetch->nr = 0;
	if (!variables)
		return true;
	/* Of several aliases, the library may refer to only one. */
	hprobe_array__for_each(variables, variable) {
		if (addr - variable->addr >= variable->size ||
		    !(is_tls ? variable->is_tls : variable->is_preemptible))
			continue;
		is_exported = true;
		if (variable->got_slot)
			fetch_got_slot(frame, variable, addr - variable->addr, fetch);
	}
	return is_exported;
}

void hprobe_data__fetch_address(const struct hprobe_frame *frame, u64 addr,
				struct hprobe_fetch *fetch)
{
	if (!frame->location->binary || !fetch_exported_address(frame, addr, false, fetch))
		hprobe_fetch__start(fetch, HPROBE_OP_REG, HPROBE_REG_LOAD_BIAS, addr);
}

static bool find_tls_segment(const struct hprobe_binary *binary, GElf_Phdr *segment)
{
	for (int i = 0; gelf_getphdr(hprobe_binary__get_elf(binary), i, segment); i++) {
		if (segment->p_type == PT_TLS)
			return true;
	}
	return false;
}

/* Only the TLS block of an executable has a fixed @offset from the thread pointer. */
static bool find_tls_block(const struct hprobe_binary *binary, u64 *offset)
{
	GElf_Phdr segment;

	if (!find_tls_segment(binary, &segment) || !is_executable(binary))
		return false;
	*offset =
		hprobe_arch.get_tls_offset(segment.p_vaddr, segment.p_memsz, segment.p_align ?: 1);
	return true;
}

void hprobe_data__fetch_tls_address(const struct hprobe_frame *frame, u64 block_offset,
				    struct hprobe_fetch *fetch)
{
	u64 offset;

	fetch->nr = 0;
	if (!frame->location->binary)
		return;
	if (!find_tls_block(frame->binary, &offset)) {
		fetch_exported_address(frame, block_offset, true, fetch);
		return;
	}
	hprobe_fetch__start(fetch, HPROBE_OP_CONST, 0, offset + block_offset);
	hprobe_data__add_thread_pointer(frame, fetch);
}

/* Returns the number of distinct definitions of @name in @table, up to 2. */
static int search_tls_symbols(struct symbol_table table, const char *name, u64 *block_offset)
{
	int nr_found = 0;
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(table.symbols, i, &symbol); i++) {
		if (GELF_ST_TYPE(symbol.st_info) != STT_TLS || symbol.st_shndx == SHN_UNDEF ||
		    strcmp(elf_strptr(table.elf, table.string_section, symbol.st_name) ?: "", name))
			continue;
		if (nr_found && *block_offset != symbol.st_value)
			return 2;
		*block_offset = symbol.st_value;
		nr_found = 1;
	}
	return nr_found;
}

static bool find_tls_symbol(struct hprobe_binary *binary, const char *name, u64 *block_offset)
{
	Elf *elf = hprobe_binary__get_elf(binary);
	struct symbol_table table = open_symbol_table(elf, SHT_SYMTAB);
	const struct hprobe_image *debug_file = table.elf ? NULL :
							    hprobe_debug__get_separate_file(binary);

	if (debug_file)
		table = open_symbol_table(debug_file->elf, SHT_SYMTAB);
	if (!table.elf)
		table = open_symbol_table(elf, SHT_DYNSYM);
	return search_tls_symbols(table, name, block_offset) == 1;
}

bool hprobe_data__is_thread_local(const struct hprobe_frame *frame, const char *name, u64 value)
{
	GElf_Phdr segment;
	u64 block_offset;

	return frame->location->binary && find_tls_segment(frame->binary, &segment) &&
	       value < segment.p_memsz && find_tls_symbol(frame->binary, name, &block_offset);
}

bool hprobe_data__find_tls_offset(const struct hprobe_frame *frame, const char *name, u64 *offset)
{
	u64 block_offset;

	if (!frame->location->binary || !find_tls_block(frame->binary, offset) ||
	    !find_tls_symbol(frame->binary, name, &block_offset))
		return false;
	*offset += block_offset;
	return true;
}

void hprobe_data__fetch_symbol(const struct hprobe_frame *frame, const char *name,
			       struct hprobe_fetch *fetch)
{
	const struct hprobe_variables *variables;
	u64 block_offset;

	fetch->nr = 0;
	variables = frame->location->binary ? get_dynamic_variables(frame) : NULL;
	if (!variables)
		return;
	hprobe_array__for_each(variables, variable) {
		if (variable->got_slot && !strcmp(variable->name, name))
			fetch_got_slot(frame, variable, 0, fetch);
	}
	if (!fetch->nr && find_tls_symbol(frame->binary, name, &block_offset))
		hprobe_data__fetch_tls_address(frame, block_offset, fetch);
}

void hprobe_data__add_thread_pointer(const struct hprobe_frame *frame, struct hprobe_fetch *fetch)
{
	const struct btf *btf = frame->binary ? hprobe_ktypes__get_btf(frame->cache->types, NULL) :
						NULL;
	struct hprobe_type task = hprobe_type__find_btf_struct(btf, "task_struct");
	struct hprobe_member thread, base;

	if (!hprobe_type__find_member(&task, "thread", &thread) ||
	    !hprobe_type__find_member(&thread.type, frame->abi->thread_pointer_member, &base)) {
		fetch->nr = 0;
		return;
	}
	hprobe_fetch__append(fetch, HPROBE_OP_ADD_TLS, frame->word_size,
			     (thread.first_bit + base.first_bit) / 8);
}
