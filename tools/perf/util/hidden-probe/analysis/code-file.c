// SPDX-License-Identifier: GPL-2.0
/* Reads the segments and the sections of a file, and caches its decoded functions. */
#include <string.h>
#include <unistd.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "util/hashmap.h"
#include "util/symbol.h"
#include "util/hidden-probe/symbol/dynamic.h"
#include "decoded-function.h"

/* Indexing a file costs about as much as this many searches of it. */
constexpr int INDEX_COST = 6;
constexpr int MAX_CACHED_INSNS = 100000;
/* A search of a whole file through its mapping would make all of it resident. */
constexpr int MIN_STREAMED = 64 << 10;
/* Beyond this a 32-bit displacement cannot reach. */
constexpr u64 MAX_SPAN = 1ULL << 31;

size_t hprobe_code_file__read(const struct hprobe_code_file *code, u64 addr, void *buf, size_t size)
{
	size_t available;
	const u8 *bytes = hprobe_binary__get_bytes(code->binary, addr, &available);
	ssize_t nr_read;
	u64 offset;

	if (!bytes)
		return 0;
	size = min(size, available);
	if (size < MIN_STREAMED || hprobe_binary__get_offset(code->binary, addr, &offset)) {
		memcpy(buf, bytes, size);
		return size;
	}
	nr_read = pread(hprobe_binary__get_fd(code->binary), buf, size, offset);
	return nr_read < 0 ? 0 : nr_read;
}

bool hprobe_code_file__is_mapped(const struct hprobe_code_file *code, u64 addr, u64 size,
				 bool store)
{
	bool mapped = false;

	hprobe_array__for_each(&code->segments, segment) {
		u64 segment_offset = addr - segment->p_vaddr;

		if (segment_offset >= segment->p_memsz)
			continue;
		if (segment->p_type == PT_GNU_RELRO && store)
			return false;
		if (segment->p_type == PT_LOAD && size <= segment->p_memsz - segment_offset)
			mapped = segment->p_flags & (store ? PF_W : PF_R);
	}
	return mapped;
}

static int add_area(struct hprobe_code_file *code, u64 addr, u64 size, bool is_code)
{
	if (is_code) {
		code->start = min(code->start, addr);
		code->end = max(code->end, addr + size);
	}
	return hprobe_array__add(&code->areas, (struct hprobe_search_area){ addr, size, is_code });
}

/* In a position-independent file, each pointer has a relocation. */
static bool may_refer_to_code(const struct hprobe_code_file *code, const GElf_Shdr *shdr)
{
	if (!(shdr->sh_flags & SHF_ALLOC) || shdr->sh_type == SHT_NOBITS)
		return false;
	return shdr->sh_flags & (SHF_EXECINSTR | SHF_WRITE) || shdr->sh_type == SHT_RELA ||
	       shdr->sh_type == SHT_DYNSYM || (code->is_fixed && shdr->sh_type == SHT_PROGBITS);
}

static int find_areas(struct hprobe_code_file *code, Elf *elf)
{
	Elf_Scn *scn = NULL;
	GElf_Shdr shdr;
	int ret = 0;

	while (!ret && (scn = elf_nextscn(elf, scn))) {
		if (gelf_getshdr(scn, &shdr) && may_refer_to_code(code, &shdr))
			ret = add_area(code, shdr.sh_addr, shdr.sh_size,
				       shdr.sh_flags & SHF_EXECINSTR);
	}
	if (code->end)
		return ret;

	/* Without sections, an executable segment may hold data too. */
	hprobe_array__for_each(&code->segments, segment) {
		if (segment->p_type != PT_LOAD)
			continue;
		ret = ret ?: add_area(code, segment->p_vaddr, segment->p_filesz, false);
		if (segment->p_flags & PF_X)
			ret = ret ?: add_area(code, segment->p_vaddr, segment->p_filesz, true);
	}
	return ret;
}

static bool has_shadow_stack_property(const struct hprobe_code_file *code, const GElf_Phdr *note)
{
	u32 words[64];
	size_t nr = hprobe_code_file__read(code, note->p_vaddr, words,
					   min_t(u64, note->p_filesz, sizeof(words))) /
		    sizeof(*words);

	/* After the note's header of four words, each property has a type, a size and data. */
	for (size_t i = 4; i + 2 < nr; i += 2 + roundup((u64)words[i + 1], 8) / sizeof(*words)) {
		if (words[i] == code->abi->shadow_stack_property)
			return words[i + 2] & code->abi->shadow_stack_bit;
	}
	return false;
}

static int read_layout(struct hprobe_code_file *code)
{
	Elf *elf = hprobe_binary__get_elf(code->binary);
	GElf_Ehdr ehdr;
	GElf_Phdr phdr;
	int ret = 0;

	code->has_usdt = hprobe_binary__has_section(code->binary, SDT_NOTE_SCN);
	code->is_fixed = gelf_getehdr(elf, &ehdr) && ehdr.e_type == ET_EXEC;
	for (int i = 0; !ret && gelf_getphdr(elf, i, &phdr); i++)
		ret = hprobe_array__add(&code->segments, phdr);
	hprobe_array__for_each(&code->segments, segment) {
		if (segment->p_type == PT_GNU_PROPERTY && code->abi->shadow_stack_bit)
			code->allows_shadow_stack = has_shadow_stack_property(code, segment);
	}
	/* The jump tables of position-independent 32-bit code are relative to the GOT. */
	if (code->abi->got_reg != HPROBE_REG_NONE)
		code->got = hprobe_dynamic__get_number(code->binary, DT_PLTGOT, &(size_t){ 0 });

	code->start = UINT64_MAX;
	ret = ret ?: find_areas(code, elf);
	/* No function is decoded in such a file, so its probes are not moved. */
	if (code->end <= code->start || code->end - code->start >= MAX_SPAN)
		code->start = code->end = 0;
	return ret;
}

static size_t hash_addr(long addr, void *ctx __maybe_unused)
{
	return addr;
}

static bool is_same_addr(long a, long b, void *ctx __maybe_unused)
{
	return a == b;
}

struct hprobe_code_file *hprobe_code_file__new(struct hprobe_binary *binary, size_t nr_locations)
{
	struct hprobe_code_file *code = zalloc(sizeof(*code));

	if (!code)
		return NULL;
	code->binary = binary;
	code->is_32bit = hprobe_binary__is_32bit(binary);
	code->abi = &hprobe_arch.abis[code->is_32bit];
	/* Many locations may be in other files or in one function, so search once anyway. */
	code->searches_left = nr_locations > INDEX_COST ? 1 : INDEX_COST;
	code->decoded_functions = hashmap__new(hash_addr, is_same_addr, NULL);
	if (IS_ERR(code->decoded_functions) || read_layout(code)) {
		hprobe_code_file__delete(code);
		return NULL;
	}
	return code;
}

static void free_decoded_functions(struct hprobe_code_file *code)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry(code->decoded_functions, entry, bucket)
		hprobe_decoded_function__delete(entry->pvalue);
	hashmap__clear(code->decoded_functions);
	code->nr_insns = 0;
}

void hprobe_code_file__trim(struct hprobe_code_file *code)
{
	if (code->nr_insns > MAX_CACHED_INSNS)
		free_decoded_functions(code);
}

void hprobe_code_file__delete(struct hprobe_code_file *code)
{
	if (!IS_ERR(code->decoded_functions))
		free_decoded_functions(code);
	hashmap__free(code->decoded_functions);
	if (code->cfi)
		dwarf_cfi_end(code->cfi);
	free(code->far_jumps.entries);
	free(code->referenced);
	free(code->areas.entries);
	free(code->segments.entries);
	free(code);
}
