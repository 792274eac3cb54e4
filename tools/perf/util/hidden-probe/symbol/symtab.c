// SPDX-License-Identifier: GPL-2.0
/* Scans the symbol tables in the mapped file. Only the symbols that a scan selects are copied. */
#include <linux/bitmap.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "binary-internal.h"
#include "gopclntab.h"
#include "symtab.h"

/* .dynsym, then .symtab or else MiniDebugInfo */
constexpr int MAX_TABLES = 2;

struct table {
	const struct hprobe_image *image;
	Elf_Data *symbols;
	size_t nr, entry_size;
	struct hprobe_bytes names;
};

struct hprobe_symtab {
	struct table tables[MAX_TABLES];
	size_t nr_tables;
	bool stripped;
	struct hprobe_symbols go;
	struct hprobe_symbols ifuncs;
};

/* Selects names that start at a bit of @names, IFUNCs, small functions, or code around @addr. */
struct filter {
	const unsigned long *names;
	bool ifuncs;
	u64 max_size;
	bool by_addr;
	u64 addr;
};

static bool add_table(struct hprobe_symtab *symtab, const struct hprobe_image *image,
		      const char *section)
{
	struct table *table = &symtab->tables[symtab->nr_tables];
	Elf_Data *names;
	GElf_Shdr shdr;

	if (!image)
		return false;
	table->symbols = elf_getdata(hprobe_image__find_section(image, section, &shdr), NULL);
	if (!table->symbols || table->symbols->d_type != ELF_T_SYM)
		return false;
	names = elf_getdata(elf_getscn(image->elf, shdr.sh_link), NULL);
	if (!names || !names->d_buf || !names->d_size || ((char *)names->d_buf)[names->d_size - 1])
		return false;

	table->image = image;
	table->names = (struct hprobe_bytes){ names->d_buf, names->d_size };
	table->entry_size = gelf_fsize(image->elf, ELF_T_SYM, 1, EV_CURRENT);
	table->nr = table->symbols->d_size / table->entry_size;
	symtab->nr_tables++;
	return true;
}

static struct hprobe_symtab *get_symtab(struct hprobe_binary *binary)
{
	struct hprobe_symtab *symtab = binary->symtab;

	if (symtab)
		return symtab;
	symtab = zalloc(sizeof(*symtab));
	if (!symtab)
		return NULL;

	add_table(symtab, &binary->image, ".dynsym");
	if (!add_table(symtab, &binary->image, ".symtab") &&
	    !add_table(symtab, hprobe_debug__get_separate_file(binary), ".symtab") &&
	    !add_table(symtab, hprobe_debug__get_mini_debuginfo(binary), ".symtab")) {
		if (binary->is_go && hprobe_gopclntab__list_functions(binary, &symtab->go)) {
			hprobe_symtab__delete(symtab);
			return NULL;
		}
		symtab->stripped = !symtab->go.nr;
	}
	binary->symtab = symtab;
	return symtab;
}

void hprobe_symtab__delete(struct hprobe_symtab *symtab)
{
	if (!symtab)
		return;
	free(symtab->go.entries);
	free(symtab->ifuncs.entries);
	free(symtab);
}

bool hprobe_symtab__is_stripped(struct hprobe_binary *binary)
{
	return get_symtab(binary) && binary->symtab->stripped;
}

/* Old linkers put constants in the executable segment, so the section flags decide. */
static bool is_in_code_section(const struct table *table, const GElf_Sym *sym)
{
	GElf_Shdr shdr;

	return gelf_getshdr(elf_getscn(table->image->elf, sym->st_shndx), &shdr) &&
	       (shdr.sh_flags & SHF_EXECINSTR) && sym->st_value - shdr.sh_addr < shdr.sh_size;
}

static enum hprobe_symbol_kind get_symbol_kind(const struct hprobe_binary *binary,
					       const struct table *table, const GElf_Sym *sym)
{
	if (sym->st_shndx == SHN_UNDEF)
		return HPROBE_SYMBOL_IMPORT;
	if (!hprobe_binary__is_code(binary, sym->st_value))
		return HPROBE_SYMBOL_DATA;

	switch (GELF_ST_TYPE(sym->st_info)) {
	case STT_FUNC:
		return HPROBE_SYMBOL_FUNCTION;
	case STT_GNU_IFUNC:
		return HPROBE_SYMBOL_IFUNC;
	case STT_NOTYPE:
		if (!is_in_code_section(table, sym))
			return HPROBE_SYMBOL_DATA;
		return sym->st_size ? HPROBE_SYMBOL_FUNCTION : HPROBE_SYMBOL_LABEL;
	default:
		return HPROBE_SYMBOL_DATA;
	}
}

static bool is_selected(const struct filter *filter, const GElf_Sym *sym)
{
	if (filter->ifuncs)
		return GELF_ST_TYPE(sym->st_info) == STT_GNU_IFUNC;
	if (filter->max_size)
		return GELF_ST_TYPE(sym->st_info) == STT_FUNC && sym->st_size &&
		       sym->st_size <= filter->max_size;
	if (filter->by_addr)
		return hprobe_symbol__covers(sym->st_value, sym->st_size, filter->addr);
	return !filter->names || test_bit(sym->st_name, filter->names);
}

static int scan_table(const struct hprobe_binary *binary, const struct table *table,
		      const struct filter *filter, struct hprobe_symbols *found)
{
	const size_t per_window = HPROBE_WINDOW / table->entry_size;
	const char *names = (const char *)table->names.data, *file = NULL;
	GElf_Sym sym;

	for (size_t i = 1, remaining = per_window; i < table->nr; i++) {
		struct hprobe_symbol symbol;

		if (!--remaining) {
			hprobe_image__release(table->image, table->symbols->d_buf,
					      i * table->entry_size);
			remaining = per_window;
		}
		if (!gelf_getsym(table->symbols, i, &sym) || sym.st_name >= table->names.size)
			continue;
		if (GELF_ST_TYPE(sym.st_info) == STT_FILE) {
			file = sym.st_name ? names + sym.st_name : NULL;
			continue;
		}
		if (!sym.st_name || !is_selected(filter, &sym))
			continue;

		symbol = (struct hprobe_symbol){
			.name = names + sym.st_name,
			.addr = sym.st_value,
			.size = sym.st_size,
			.kind = get_symbol_kind(binary, table, &sym),
			.local = GELF_ST_BIND(sym.st_info) == STB_LOCAL,
			.weak = GELF_ST_BIND(sym.st_info) == STB_WEAK,
		};
		symbol.file = symbol.local ? file : NULL;
		if (hprobe_array__add(found, symbol))
			return -ENOMEM;
	}
	return 0;
}

/*
 * Returns a bitmap of the string offsets whose name contains one of @occurrences. Linkers merge
 * string tails, so a name may start at any byte before an occurrence.
 */
static unsigned long *mark_name_starts(const struct table *table,
				       const struct hprobe_offsets *occurrences)
{
	unsigned long *starts = calloc(BITS_TO_LONGS(table->names.size), sizeof(*starts));
	u64 marked_end = 0;

	for (size_t i = 0; starts && i < occurrences->nr; i++) {
		for (u64 offset = occurrences->entries[i] + 1;
		     offset > marked_end && table->names.data[offset - 1]; offset--)
			__set_bit(offset - 1, starts);
		marked_end = occurrences->entries[i] + 1;
	}
	return starts;
}

static int search_table(const struct hprobe_binary *binary, const struct table *table,
			const char *text, struct hprobe_symbols *found)
{
	struct hprobe_offsets occurrences = {};
	unsigned long *starts = NULL;
	int ret;

	if (!*text)
		return scan_table(binary, table, &(struct filter){}, found);
	ret = hprobe_search__find_bytes(table->image, table->names, text, strlen(text),
					&occurrences);
	if (!ret && occurrences.nr) {
		starts = mark_name_starts(table, &occurrences);
		ret = starts ? scan_table(binary, table, &(struct filter){ .names = starts },
					  found) :
			       -ENOMEM;
	}
	free(starts);
	free(occurrences.entries);
	return ret;
}

int hprobe_symtab__search(struct hprobe_binary *binary, const char *text,
			  struct hprobe_symbols *found)
{
	struct hprobe_symtab *symtab = get_symtab(binary);

	if (!symtab)
		return -ENOMEM;
	for (size_t i = 0; i < symtab->nr_tables; i++) {
		if (search_table(binary, &symtab->tables[i], text, found))
			return -ENOMEM;
	}
	hprobe_array__for_each(&symtab->go, symbol) {
		if (strstr(symbol->name, text) && hprobe_array__add(found, *symbol))
			return -ENOMEM;
	}
	return 0;
}

static int scan_tables(struct hprobe_binary *binary, const struct filter *filter,
		       struct hprobe_symbols *found)
{
	struct hprobe_symtab *symtab = get_symtab(binary);

	for (size_t i = 0; symtab && i < symtab->nr_tables; i++) {
		if (scan_table(binary, &symtab->tables[i], filter, found))
			return -ENOMEM;
	}
	return symtab ? 0 : -ENOMEM;
}

int hprobe_symtab__list_small(struct hprobe_binary *binary, u64 max_size,
			      struct hprobe_symbols *found)
{
	return scan_tables(binary, &(struct filter){ .max_size = max_size }, found);
}

const struct hprobe_symbols *hprobe_symtab__get_ifuncs(struct hprobe_binary *binary)
{
	struct hprobe_symtab *symtab = get_symtab(binary);
	struct filter filter = { .ifuncs = true };

	if (!symtab || (!symtab->ifuncs.nr && scan_tables(binary, &filter, &symtab->ifuncs)))
		return NULL;
	return &symtab->ifuncs;
}

int hprobe_symtab__find_covering(struct hprobe_binary *binary, u64 addr,
				 struct hprobe_symbols *found)
{
	struct filter filter = { .by_addr = true, .addr = addr };

	if (scan_tables(binary, &filter, found))
		return -ENOMEM;
	hprobe_array__for_each(&binary->symtab->go, symbol) {
		if (hprobe_symbol__covers(symbol->addr, symbol->size, addr) &&
		    hprobe_array__add(found, *symbol))
			return -ENOMEM;
	}
	return 0;
}
