// SPDX-License-Identifier: GPL-2.0
/*
 * Reads the dynamic segment and the relocations.
 */
#include "util/hidden-probe/arch/arch.h"
#include "cursor.h"
#include "dynamic.h"
#include "binary-internal.h"

u64 hprobe_dynamic__get_number(const struct hprobe_binary *binary, u64 tag, size_t *index)
{
	struct hprobe_bytes bytes = hprobe_binary__get_bytes_from(binary, binary->dynamic.p_vaddr);
	size_t word_size = hprobe_binary__get_word_size(binary);

	while (*index < binary->dynamic.p_filesz / (2 * word_size)) {
		u64 entry_offset = (*index)++ * 2 * word_size,
		    found = hprobe_bytes__read_number(bytes, entry_offset, word_size);

		if (found == DT_NULL)
			break;
		if (found == tag)
			return hprobe_bytes__read_number(bytes, entry_offset + word_size,
							 word_size);
	}
	return 0;
}

const char *hprobe_dynamic__get_string(const struct hprobe_binary *binary, u64 tag, size_t *index)
{
	u64 strings = hprobe_dynamic__get_number(binary, DT_STRTAB, &(size_t){ 0 });
	u64 offset = hprobe_dynamic__get_number(binary, tag, index);

	return offset ? hprobe_bytes__read_string(hprobe_binary__get_bytes_from(binary, strings),
						  offset) :
			NULL;
}

static u64 read_slot(const struct hprobe_binary *binary, u64 slot)
{
	return hprobe_bytes__read_number(hprobe_binary__get_bytes_from(binary, slot), 0,
					 hprobe_binary__get_word_size(binary));
}

static bool read_relocation(const struct hprobe_binary *binary, Elf_Data *data, Elf_Data *symbols,
			    int index, struct hprobe_relocation *found)
{
	const struct hprobe_abi *abi = &hprobe_arch.abis[hprobe_binary__is_32bit(binary)];
	GElf_Rela rela;
	GElf_Rel rel;
	GElf_Sym sym;

	if (data->d_type == ELF_T_REL && gelf_getrel(data, index, &rel))
		rela = (GElf_Rela){ rel.r_offset, rel.r_info, read_slot(binary, rel.r_offset) };
	else if (data->d_type != ELF_T_RELA || !gelf_getrela(data, index, &rela))
		return false;

	found->slot = rela.r_offset;
	found->value = rela.r_addend;
	found->ifunc = GELF_R_TYPE(rela.r_info) == abi->irelative_reloc;
	found->type = GELF_R_TYPE(rela.r_info);
	found->symbol_index = GELF_R_SYM(rela.r_info);
	if (found->symbol_index && gelf_getsym(symbols, found->symbol_index, &sym))
		found->value = sym.st_value;
	return true;
}

bool hprobe_dynamic__visit_relocations(const struct hprobe_binary *binary,
				       bool (*visit)(const struct hprobe_relocation *found,
						     void *context),
				       void *context)
{
	Elf *elf = binary->image.elf;
	struct hprobe_relocation found;
	Elf_Scn *scn = NULL;
	GElf_Shdr shdr;

	while ((scn = elf_nextscn(elf, scn)) && gelf_getshdr(scn, &shdr)) {
		Elf_Data *data, *symbols;

		if ((shdr.sh_type != SHT_RELA && shdr.sh_type != SHT_REL) ||
		    !(shdr.sh_flags & SHF_ALLOC))
			continue;
		data = elf_getdata(scn, NULL);
		symbols = elf_getdata(elf_getscn(elf, shdr.sh_link), NULL);
		for (int i = 0; data && read_relocation(binary, data, symbols, i, &found); i++) {
			if (visit(&found, context))
				return true;
		}
	}
	return false;
}

/*
 * Compare by the slot of @context, or by its value and type if it has no slot. On a match,
 * copy @found to @context.
 */
static bool match_relocation(const struct hprobe_relocation *found, void *context)
{
	struct hprobe_relocation *key = context;

	if (key->slot ? found->slot != key->slot :
			found->ifunc != key->ifunc || found->value != key->value)
		return false;
	*key = *found;
	return true;
}

u64 hprobe_dynamic__get_pointer(const struct hprobe_binary *binary, u64 slot)
{
	struct hprobe_relocation key = { .slot = slot };

	if (!slot || !hprobe_dynamic__visit_relocations(binary, match_relocation, &key))
		return read_slot(binary, slot);
	return key.ifunc ? 0 : key.value;
}

static bool add_symbolic_relocation(const struct hprobe_relocation *found, void *context)
{
	struct hprobe_relocations *relocations = context;

	return found->symbol_index && found->value && hprobe_array__add(relocations, *found);
}

u64 hprobe_dynamic__get_got_target(struct hprobe_binary *binary, u64 slot)
{
	struct hprobe_relocations *cache = &binary->symbolic_relocations;
	size_t index;

	if (!cache->ready) {
		hprobe_dynamic__visit_relocations(binary, add_symbolic_relocation, cache);
		hprobe_array__sort(cache, hprobe_compare_keys);
		cache->ready = true;
	}
	index = hprobe_array__partition(cache, entry, entry->slot < slot);
	return index < cache->nr && cache->entries[index].slot == slot ?
		       cache->entries[index].value :
		       0;
}

u64 hprobe_dynamic__find_slot(const struct hprobe_binary *binary, u64 value, bool ifunc)
{
	struct hprobe_relocation key = { .value = value, .ifunc = ifunc };

	return hprobe_dynamic__visit_relocations(binary, match_relocation, &key) ? key.slot : 0;
}
