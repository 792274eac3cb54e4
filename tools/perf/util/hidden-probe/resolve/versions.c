// SPDX-License-Identifier: GPL-2.0
/* Reads .gnu.version, which has an index for each dynamic symbol, and the tables it indexes. */
#include <limits.h>
#include <string.h>
#include <linux/kernel.h>
#include "query.h"

constexpr u16 VERSION_HIDDEN = 0x8000;

struct dynamic_symbols {
	const struct hprobe_image *image;
	Elf_Data *symbols, *versions;
	size_t string_section;
};

static Elf_Data *get_section_data(const struct hprobe_image *image, const char *name,
				  GElf_Shdr *shdr)
{
	return elf_getdata(hprobe_image__find_section(image, name, shdr), NULL);
}

static struct dynamic_symbols open_symbols(const struct hprobe_binary *binary)
{
	struct dynamic_symbols table = { .image = &binary->image };
	GElf_Shdr shdr = {};

	table.versions = get_section_data(table.image, ".gnu.version", &shdr);
	table.symbols = get_section_data(table.image, ".dynsym", &shdr);
	table.string_section = shdr.sh_link;
	return table;
}

static const char *get_string(const struct dynamic_symbols *table, size_t offset)
{
	return elf_strptr(table->image->elf, table->string_section, offset) ?: "";
}

static u16 get_version_index(const struct dynamic_symbols *table, int symbol_index)
{
	GElf_Versym index;

	return gelf_getversym(table->versions, symbol_index, &index) ? index : VER_NDX_GLOBAL;
}

static const char *get_defined_version(const struct dynamic_symbols *table, u16 index)
{
	Elf_Data *data = get_section_data(table->image, ".gnu.version_d", &(GElf_Shdr){});
	GElf_Verdaux aux;
	GElf_Verdef def = { .vd_next = 1 };

	for (size_t offset = 0;
	     def.vd_next && offset < INT_MAX && gelf_getverdef(data, offset, &def);
	     offset += def.vd_next) {
		if (def.vd_ndx == index && gelf_getverdaux(data, offset + def.vd_aux, &aux))
			return get_string(table, aux.vda_name);
	}
	return NULL;
}

/* Entries of both levels follow each other, so the offset only grows. */
static const char *get_needed_version(const struct dynamic_symbols *table, u16 index)
{
	Elf_Data *data = get_section_data(table->image, ".gnu.version_r", &(GElf_Shdr){});
	GElf_Verneed need = { .vn_next = 1 };
	size_t aux_offset = 0;

	for (size_t offset = 0;
	     need.vn_next && offset < INT_MAX && gelf_getverneed(data, offset, &need);
	     offset += need.vn_next) {
		GElf_Vernaux aux = { .vna_next = 1 };

		for (aux_offset = max(aux_offset, offset + need.vn_aux);
		     aux.vna_next && aux_offset < INT_MAX &&
		     gelf_getvernaux(data, aux_offset, &aux);
		     aux_offset += aux.vna_next) {
			if (aux.vna_other == index)
				return get_string(table, aux.vna_name);
		}
	}
	return NULL;
}

static bool has_name(const struct dynamic_symbols *table, const GElf_Sym *sym,
		     const struct hprobe_candidate *candidate)
{
	const char *name = get_string(table, sym->st_name);

	return !strncmp(name, candidate->symbol.name, candidate->name.stem_len) &&
	       !name[candidate->name.stem_len];
}

/* Returns the version of @candidate, or NULL. Sets *@is_default. */
static const char *find_version(const struct hprobe_candidate *candidate, bool *is_default)
{
	struct dynamic_symbols table = open_symbols(candidate->binary);
	GElf_Sym sym;

	for (int i = 1; gelf_getsym(table.symbols, i, &sym); i++) {
		u16 index;

		if (sym.st_value != candidate->symbol.addr || !has_name(&table, &sym, candidate))
			continue;
		index = get_version_index(&table, i);
		*is_default = !(index & VERSION_HIDDEN);
		return get_defined_version(&table, index & ~VERSION_HIDDEN);
	}
	return NULL;
}

bool hprobe_candidate__has_version(const struct hprobe_candidate *candidate, const char *version)
{
	bool is_default;

	return !strcmp(find_version(candidate, &is_default) ?: "", version);
}

/* An import without a version gets the oldest one, and dlvsym() can ask for any. */
static bool may_import(const struct hprobe_binary *importer,
		       const struct hprobe_candidate *candidate, const char *version)
{
	struct dynamic_symbols table = open_symbols(importer);
	GElf_Sym sym;

	for (int i = 1; gelf_getsym(table.symbols, i, &sym); i++) {
		if (sym.st_shndx != SHN_UNDEF)
			continue;
		if (!strcmp(get_string(&table, sym.st_name), "dlvsym"))
			return true;
		if (has_name(&table, &sym, candidate))
			return !strcmp(get_needed_version(&table, get_version_index(&table, i)) ?:
					       version,
				       version);
	}
	return false;
}

bool hprobe_candidate__is_unused_version(const struct hprobe_candidate *candidate,
					 struct hprobe_locator *locator)
{
	bool is_default = true;
	const char *version = find_version(candidate, &is_default);
	struct hprobe_binaries files = {};
	bool is_unused = version && !is_default && !hprobe_locator__list_files(locator, &files);

	hprobe_array__for_each(&files, file)
		is_unused = is_unused && !may_import(*file, candidate, version);
	free(files.entries);
	return is_unused;
}
