// SPDX-License-Identifier: GPL-2.0
/*
 * Reads Go's pclntab, as laid out by pcHeader, functab and _func in the
 * runtime's symtab.go and runtime2.go.
 */
#include <linux/kernel.h>
#include "binary-internal.h"
#include "gopclntab.h"

constexpr u32 MAGIC_GO_1_16 = 0xfffffffa;
constexpr u32 MAGIC_GO_1_18 = 0xfffffff0;
constexpr u32 MAGIC_GO_1_20 = 0xfffffff1;

/* Indexes of words in the runtime's moduledata. Go 1.20 added two words before gofunc. */
constexpr int MODULEDATA_TEXT = 22;
constexpr int MODULEDATA_GOFUNC_1_18 = 38;
constexpr int MODULEDATA_GOFUNC_1_20 = 40;

constexpr u32 PCDATA_INLINE_TREE_INDEX = 2;
constexpr u32 FUNCDATA_INLINE_TREE = 3;

struct pclntab {
	u64 addr;
	u32 magic;
	struct hprobe_bytes bytes;
	size_t field_size; /* of an entry address and of an offset in functab */
	u64 nr_functions;
	u64 text;
	u64 names, pc_values, functab; /* offsets in @bytes */
};

/* lld stores a relocated pointer only in its relocation. */
static u64 read_moduledata(const struct hprobe_binary *binary, u64 moduledata, int index)
{
	size_t word = hprobe_binary__get_word_size(binary);
	u64 slot = moduledata + index * word;

	if (!moduledata)
		return 0;
	return hprobe_bytes__read_number(hprobe_binary__get_bytes_from(binary, slot), 0, word) ?:
		       hprobe_dynamic__get_pointer(binary, slot);
}

/* The runtime's moduledata starts with the address of the table. Returns 0 if there is none. */
static u64 find_moduledata(const struct hprobe_binary *binary, u64 table_addr)
{
	size_t word = hprobe_binary__get_word_size(binary);
	u64 moduledata = 0;

	hprobe_array__for_each(&binary->segments, segment) {
		struct hprobe_bytes data = hprobe_binary__get_bytes_from(binary, segment->p_vaddr);
		struct hprobe_offsets occurrences = {};

		if (segment->p_flags & PF_W)
			(void)hprobe_search__find_bytes(&binary->image, data, &table_addr, word,
							&occurrences);
		hprobe_array__for_each(&occurrences, occurrence) {
			u64 text = hprobe_bytes__read_number(
				data, *occurrence + MODULEDATA_TEXT * word, word);

			if (!moduledata && text && hprobe_binary__is_code(binary, text))
				moduledata = segment->p_vaddr + *occurrence;
		}
		free(occurrences.entries);
	}
	return moduledata ?: hprobe_dynamic__find_slot(binary, table_addr, /*ifunc=*/false);
}

static bool read_header(const struct hprobe_binary *binary, u64 addr, struct pclntab *table)
{
	struct hprobe_cursor cursor = { .bytes = hprobe_binary__get_bytes_from(binary, addr) };
	size_t word = hprobe_binary__get_word_size(binary);
	u32 magic = hprobe_cursor__read_number(&cursor, sizeof(u32));
	bool relative = magic == MAGIC_GO_1_18 || magic == MAGIC_GO_1_20;

	/* The next bytes are two zeros, the minimum instruction size and the pointer size. */
	if ((!relative && magic != MAGIC_GO_1_16) ||
	    hprobe_cursor__read_number(&cursor, sizeof(u32)) != (word << 24 | 1 << 16))
		return false;

	table->addr = addr;
	table->magic = magic;
	table->bytes = cursor.bytes;
	table->field_size = relative ? sizeof(u32) : word;
	table->nr_functions = hprobe_cursor__read_number(&cursor, word);
	cursor.at += word;
	table->text = relative ? hprobe_cursor__read_number(&cursor, word) : 0;
	table->names = hprobe_cursor__read_number(&cursor, word);
	cursor.at += 2 * word;
	table->pc_values = hprobe_cursor__read_number(&cursor, word);
	table->functab = hprobe_cursor__read_number(&cursor, word);
	if (cursor.overrun || table->functab > table->bytes.size ||
	    table->nr_functions > (table->bytes.size - table->functab) / (2 * table->field_size))
		return false;

	/* The header's textStart may be set only by a relocation, and is 0 in Go 1.26. */
	if (relative && !table->text)
		table->text =
			read_moduledata(binary, find_moduledata(binary, addr), MODULEDATA_TEXT);
	return !relative || table->text;
}

/* An external linker merges the table into another section. */
static bool find_table(const struct hprobe_binary *binary, struct pclntab *table)
{
	static const char *const sections[] = { ".gopclntab", ".data.rel.ro.gopclntab",
						".data.rel.ro", ".rodata" };

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		GElf_Shdr shdr;

		if (!hprobe_image__find_section(&binary->image, sections[i], &shdr))
			continue;
		shdr.sh_size = min((size_t)shdr.sh_size,
				   hprobe_binary__get_bytes_from(binary, shdr.sh_addr).size);
		for (u64 offset = 0; offset < shdr.sh_size; offset += sizeof(u32)) {
			if (read_header(binary, shdr.sh_addr + offset, table))
				return true;
		}
	}
	return false;
}

bool hprobe_go_range__read_next(struct hprobe_go_range *range, struct hprobe_cursor *cursor)
{
	u32 delta = hprobe_cursor__read_uleb128(cursor);
	u32 step = hprobe_cursor__read_uleb128(cursor);

	if (!step || (!delta && range->end))
		return false;
	/* The value is stored less one, as a difference in zigzag encoding. */
	range->value += -(delta & 1) ^ (delta >> 1);
	range->start = range->end;
	range->end += step;
	return true;
}

/* The pc-value table at offset @pcsp covers a function's code, but not the padding after it. */
static u64 get_code_size(const struct pclntab *table, u32 pcsp, u64 max_size)
{
	struct hprobe_cursor cursor = { .bytes = table->bytes, .at = table->pc_values + pcsp };
	struct hprobe_go_range range = {};

	while (pcsp && range.end < max_size && hprobe_go_range__read_next(&range, &cursor))
		;
	return range.end && range.end < max_size ? range.end : max_size;
}

static u64 read_functab_field(const struct pclntab *table, u64 index)
{
	return hprobe_bytes__read_number(table->bytes, table->functab + index * table->field_size,
					 table->field_size);
}

static u32 read_u32(const struct pclntab *table, u64 offset)
{
	return hprobe_bytes__read_number(table->bytes, offset, sizeof(u32));
}

static struct hprobe_bytes skip_bytes(struct hprobe_bytes bytes, u64 count)
{
	count = min_t(u64, count, bytes.size);
	return (struct hprobe_bytes){ bytes.data + count, bytes.size - count };
}

/* Fill in the tables of @tree from the _func at offset @func. Returns false if it has none. */
static bool read_inline_tree(const struct hprobe_binary *binary, const struct pclntab *table,
			     u64 func, u64 gofunc, struct hprobe_go_tree *tree)
{
	/* _func ends with the byte nfuncdata. The arrays pcdata and funcdata follow it. */
	u64 pcdata = func + (table->magic == MAGIC_GO_1_20 ? 11 : 10) * sizeof(u32);
	u64 pcdata_count = read_u32(table, func + 7 * sizeof(u32));
	u32 indexes = read_u32(table, pcdata + PCDATA_INLINE_TREE_INDEX * sizeof(u32));
	u32 calls = read_u32(table, pcdata + (pcdata_count + FUNCDATA_INLINE_TREE) * sizeof(u32));

	if (pcdata_count <= PCDATA_INLINE_TREE_INDEX || !indexes || calls == UINT32_MAX ||
	    hprobe_bytes__read_number(table->bytes, pcdata - 1, 1) <= FUNCDATA_INLINE_TREE)
		return false;
	tree->indexes = skip_bytes(table->bytes, table->pc_values + indexes);
	tree->calls = hprobe_binary__get_bytes_from(binary, gofunc + calls);
	return true;
}

int hprobe_gopclntab__read_inline_trees(const struct hprobe_binary *binary,
					struct hprobe_go_trees *trees)
{
	struct pclntab table;
	u64 gofunc;

	if (!find_table(binary, &table) || table.magic == MAGIC_GO_1_16)
		return -ENOENT;
	trees->has_short_calls = table.magic == MAGIC_GO_1_20;
	trees->names = skip_bytes(table.bytes, table.names);
	gofunc = read_moduledata(binary, find_moduledata(binary, table.addr),
				 trees->has_short_calls ? MODULEDATA_GOFUNC_1_20 :
							  MODULEDATA_GOFUNC_1_18);
	if (!gofunc || !hprobe_binary__get_bytes_from(binary, gofunc).size)
		return -EINVAL;

	for (u64 i = 0; i < table.nr_functions; i++) {
		u64 start = read_functab_field(&table, 2 * i),
		    end = read_functab_field(&table, 2 * i + 2);
		struct hprobe_go_tree tree = { .addr = table.text + start, .size = end - start };

		if (end < start || !hprobe_binary__is_code(binary, tree.addr))
			return -EINVAL;
		tree.size = min_t(u64, tree.size,
				  hprobe_binary__get_bytes_from(binary, tree.addr).size);
		if (read_inline_tree(binary, &table,
				     table.functab + read_functab_field(&table, 2 * i + 1), gofunc,
				     &tree) &&
		    hprobe_array__add(trees, tree))
			return -ENOMEM;
	}
	return 0;
}

bool hprobe_gopclntab__has_function(const struct hprobe_binary *binary, u64 addr)
{
	struct pclntab table;

	return binary->is_go && find_table(binary, &table) &&
	       addr >= table.text + read_functab_field(&table, 0) &&
	       addr < table.text + read_functab_field(&table, 2 * table.nr_functions);
}

int hprobe_gopclntab__list_functions(const struct hprobe_binary *binary,
				     struct hprobe_symbols *functions)
{
	struct pclntab table;

	if (!find_table(binary, &table))
		return 0;

	for (u64 i = 0; i < table.nr_functions; i++) {
		u64 start = read_functab_field(&table, 2 * i),
		    end = read_functab_field(&table, 2 * i + 2);
		/* The entry address is followed by nameOff, args, deferreturn and pcsp. */
		u64 func = table.functab + read_functab_field(&table, 2 * i + 1) + table.field_size;
		u32 name = read_u32(&table, func);
		u32 pcsp = read_u32(&table, func + 3 * sizeof(u32));
		struct hprobe_symbol symbol = {
			.name = hprobe_bytes__read_string(table.bytes, table.names + name),
			.addr = table.text + start,
			.kind = HPROBE_SYMBOL_FUNCTION,
		};
		u64 max_size = hprobe_binary__get_bytes_from(binary, symbol.addr).size;

		if (end < start || !hprobe_binary__is_code(binary, symbol.addr))
			break;
		symbol.size = get_code_size(&table, pcsp, min(end - start, max_size));
		if (*symbol.name && hprobe_array__add(functions, symbol))
			return -ENOMEM;
	}
	return 0;
}

int hprobe_gopclntab__find_assembly(const struct hprobe_binary *binary,
				    struct hprobe_offsets *addrs)
{
	constexpr u8 FUNC_FLAG_ASM = 0x4;
	struct pclntab table;
	u64 flag_offset;

	if (!find_table(binary, &table) || table.magic == MAGIC_GO_1_16)
		return 0;
	/* The flags follow nine words and funcID. Go 1.20 added a word, startLine. */
	flag_offset = (table.magic == MAGIC_GO_1_20 ? 10 : 9) * sizeof(u32) + 1;

	for (u64 i = 0; i < table.nr_functions; i++) {
		u64 func = table.functab + read_functab_field(&table, 2 * i + 1);

		if (hprobe_bytes__read_number(table.bytes, func + flag_offset, 1) & FUNC_FLAG_ASM &&
		    hprobe_array__add(addrs, table.text + read_functab_field(&table, 2 * i)))
			return -ENOMEM;
	}
	return 0;
}
