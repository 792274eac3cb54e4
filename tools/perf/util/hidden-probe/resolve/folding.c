// SPDX-License-Identifier: GPL-2.0
/*
 * Compilers and linkers that fold functions keep the symbols at one address, where they look
 * like aliases. GCC may instead reduce an exported function to a jump stub, and redirect its
 * direct callers to the other function. Mangled names, file symbols and DWARF definitions
 * distinguish both cases from an alias or a tail call in the source.
 */
#include <linux/bitmap.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include "util/hidden-probe/symbol/cursor.h"
#include "query.h"
#include "util/hidden-probe/symbol/units.h"

/* The size of a CFI marker and a direct jump. */
constexpr u64 MAX_STUB_SIZE = HPROBE_CFI_MARKER_SIZE + HPROBE_CALL_SIZE;

/* A function that consists of one jump. */
struct stub {
	u64 target; /* first, for hprobe_compare_keys() */
	struct hprobe_symbol symbol;
};

struct hprobe_folding {
	struct hprobe_definitions definitions;
	struct {
		HPROBE_ARRAY_OF(struct stub);
	} stubs;		   /* sorted by target; not listed for a stripped file */
	unsigned long *references; /* the result of find_references(), or NULL */
	bool linker_can_fold;
	int has_rust_code; /* -1 until the first use */
};

enum evidence {
	EVIDENCE_NONE,
	EVIDENCE_UNDECIDED, /* unrelated names, and no DWARF that identifies an alias */
	EVIDENCE_LIKELY,    /* the same, where folding is the usual cause */
	EVIDENCE_STUB,	    /* no DWARF, and one is an unreferenced jump to the other */
	EVIDENCE_FOLDED,
};

static void delete_folding(struct hprobe_folding *folding)
{
	hprobe_definitions__exit(&folding->definitions);
	free(folding->stubs.entries);
	free(folding->references);
	free(folding);
}

static int list_stubs(struct hprobe_binary *binary, struct hprobe_folding *folding)
{
	struct hprobe_symbols symbols = {};
	int ret = hprobe_symtab__list_small(binary, MAX_STUB_SIZE, &symbols);

	hprobe_array__for_each(&symbols, symbol) {
		u64 target = hprobe_binary__get_jump_target(binary, symbol->addr);

		if (!ret && target)
			ret = hprobe_array__add(&folding->stubs, (struct stub){ target, *symbol });
	}
	hprobe_array__sort(&folding->stubs, hprobe_compare_keys);
	free(symbols.entries);
	return ret;
}

static bool has_text(const struct hprobe_binary *binary, const char *section, const char *text)
{
	struct hprobe_bytes bytes = hprobe_image__get_contents(&binary->image, section);

	return bytes.size && memmem(bytes.data, bytes.size, text, strlen(text));
}

static struct hprobe_folding *get_folding(struct hprobe_binary *binary)
{
	struct hprobe_folding *folding = binary->folding;

	if (folding)
		return folding;
	folding = zalloc(sizeof(*folding));
	if (!folding)
		return NULL;
	binary->folding = folding;
	binary->delete_folding = delete_folding;
	folding->definitions.binary = binary;
	folding->linker_can_fold = has_text(binary, ".comment", "LLD") ||
				   has_text(binary, ".comment", "mold") ||
				   hprobe_binary__has_section(binary, ".note.gnu.gold-version") ||
				   hprobe_binary__has_section(binary, ".note.bolt_info");
	folding->has_rust_code = -1;
	return !hprobe_symtab__is_stripped(binary) && list_stubs(binary, folding) ? NULL : folding;
}

/* Returns a bitmap of the bytes of @text to which any displacement or absolute address refers. */
static unsigned long *find_references(const struct hprobe_image *image, const GElf_Shdr *text)
{
	const char *sections[] = { ".text", ".rodata", ".data", ".data.rel.ro", ".rela.dyn" };
	unsigned long *bitmap = calloc(BITS_TO_LONGS(text->sh_size), sizeof(*bitmap));

	for (size_t i = 0; bitmap && i < ARRAY_SIZE(sections); i++) {
		struct hprobe_bytes bytes = hprobe_image__get_contents(image, sections[i]);

		for (u64 offset = 0; offset < bytes.size; offset += i ? sizeof(u32) : 1) {
			u32 value = hprobe_bytes__read_number(bytes, offset, sizeof(u32));

			/* The zeros at the end of padding are not a displacement. */
			if (!i && value && offset + sizeof(u32) + (s32)value < text->sh_size)
				__set_bit(offset + sizeof(u32) + (s32)value, bitmap);
			if ((i || image->header.e_type == ET_EXEC) &&
			    value - text->sh_addr < text->sh_size)
				__set_bit(value - text->sh_addr, bitmap);
		}
	}
	return bitmap;
}

static bool is_in_other_file(const struct hprobe_symbol *a, const struct hprobe_symbol *b)
{
	return a->file && b->file && strcmp(a->file, b->file);
}

/* Returns true if the event also selects @other, and so counts all calls of the shared code. */
static bool is_selected(const struct hprobe_query *query,
			const struct hprobe_candidate_group *group,
			const struct hprobe_candidate *other)
{
	hprobe_array__for_each(group, member) {
		if (member->binary == other->binary &&
		    !strcmp(member->name.source, other->name.source) &&
		    !(query->spec->file && is_in_other_file(&member->symbol, &other->symbol)))
			return true;
	}
	return false;
}

/* Aliases have related names, such as "read", "__read" and "read_v1". */
static bool has_related_name(const struct hprobe_candidate *a, const struct hprobe_candidate *b)
{
	const char *left = a->name.source + strspn(a->name.source, "_");
	const char *right = b->name.source + strspn(b->name.source, "_");

	return strstr(left, right) || strstr(right, left);
}

/* Returns true if @name is @public_name with a reserved prefix, as in "__libc_malloc". */
static bool is_internal_name(const char *name, const char *public_name)
{
	size_t len = strlen(name), public_len = strlen(public_name);

	return strstarts(name, "__") && len > public_len && name[len - public_len - 1] == '_' &&
	       !strcmp(name + len - public_len, public_name);
}

static bool has_library_name(const struct hprobe_candidate *candidate)
{
	return candidate->symbol.weak || candidate->name.source[0] == '_';
}

static enum evidence compare_symbols(struct hprobe_folding *folding,
				     const struct hprobe_candidate *a,
				     const struct hprobe_candidate *b)
{
	if (a->name.is_mangled && b->name.is_mangled)
		return EVIDENCE_FOLDED;
	/* Rust has no aliases. Those of a C library in the same file are weak or reserved. */
	if (!has_library_name(a) && !has_library_name(b)) {
		/* The panic messages of Rust's core library remain in a stripped file. */
		if (folding->has_rust_code < 0)
			folding->has_rust_code =
				has_text(a->binary, ".rodata", "library/core/src/");
		if (folding->has_rust_code)
			return EVIDENCE_LIKELY;
	}
	if (a->symbol.weak || b->symbol.weak || has_related_name(a, b) ||
	    strchr(a->symbol.name, '@') || strchr(b->symbol.name, '@') ||
	    hprobe_symtab__is_stripped(a->binary))
		return EVIDENCE_NONE;
	return folding->linker_can_fold || (a->symbol.file && b->symbol.file) ? EVIDENCE_LIKELY :
										EVIDENCE_UNDECIDED;
}

/*
 * Check the evidence that needs no DWARF. An alias is in the source file of its target, and
 * Rust has no aliases.
 */
static bool is_distinct_function(const struct hprobe_folding *folding,
				 const struct hprobe_candidate *a, const struct hprobe_candidate *b)
{
	if (!a->name.is_mangled || !b->name.is_mangled)
		return is_in_other_file(&a->symbol, &b->symbol);
	/* Clang turns a destructor that adds nothing into an alias for that of the base class. */
	return folding->linker_can_fold || !strchr(a->name.source, '(') ||
	       strstr(a->name.source, "::~");
}

/* Returns EVIDENCE_FOLDED if @candidate has a definition other than @owner, 0, or -ENOMEM. */
static int check_definition(struct hprobe_folding *folding, Dwarf_Die *owner,
			    const struct hprobe_candidate *candidate)
{
	bool all_units = folding->linker_can_fold ||
			 strstarts(hprobe_die__get_producer(owner), "GNU GIMPLE");
	int ret = hprobe_definitions__has_folded(&folding->definitions, owner, &candidate->symbol,
						 candidate->name.source, all_units);

	return ret > 0 ? EVIDENCE_FOLDED : ret;
}

/* Returns an enum evidence for two symbols at one address, or -ENOMEM. */
static int compare_aliases(struct hprobe_folding *folding, const struct hprobe_candidate *a,
			   const struct hprobe_candidate *b)
{
	Dwarf_Die owner, unit;

	if (is_distinct_function(folding, a, b))
		return EVIDENCE_FOLDED;
	/* This avoids a search of libc's DWARF for its common functions. */
	if (!folding->linker_can_fold && (is_internal_name(a->name.source, b->name.source) ||
					  is_internal_name(b->name.source, a->name.source)))
		return EVIDENCE_NONE;
	if (!hprobe_definitions__find_owner(&folding->definitions, a->symbol.addr, &owner))
		return compare_symbols(folding, a, b);
	if (dwarf_srclang(dwarf_diecu(&owner, &unit, NULL, NULL)) == DW_LANG_Rust)
		return EVIDENCE_FOLDED;
	return check_definition(folding, &owner, a) ?: check_definition(folding, &owner, b);
}

/* GCC keeps a stub only for its global symbol, and leaves no reference to it in the file. */
static int compare_stub_without_dwarf(struct hprobe_folding *folding,
				      const struct hprobe_candidate *stub,
				      const struct hprobe_candidate *target)
{
	u64 addr = stub->symbol.addr;
	GElf_Shdr text;

	if (stub->symbol.local || target->symbol.local || has_library_name(stub) ||
	    has_library_name(target) || has_related_name(stub, target) ||
	    has_text(stub->binary, ".comment", "clang") ||
	    !hprobe_image__find_section(&stub->binary->image, ".text", &text) ||
	    addr - text.sh_addr >= text.sh_size)
		return EVIDENCE_NONE;
	folding->references = folding->references ?: find_references(&stub->binary->image, &text);
	if (!folding->references)
		return -ENOMEM;
	return test_bit(addr - text.sh_addr, folding->references) ? EVIDENCE_NONE : EVIDENCE_STUB;
}

/*
 * Returns an enum evidence for @stub, which jumps to @target, or -ENOMEM. A tail call in the
 * source has its own DIE.
 */
static int compare_stub(struct hprobe_folding *folding, const struct hprobe_candidate *stub,
			const struct hprobe_candidate *target)
{
	Dwarf_Die owner;

	if (stub->name.is_thunk ||
	    hprobe_definitions__find_owner(&folding->definitions, stub->symbol.addr, &owner))
		return EVIDENCE_NONE;
	if (!hprobe_definitions__find_owner(&folding->definitions, target->symbol.addr, &owner))
		return compare_stub_without_dwarf(folding, stub, target);
	return check_definition(folding, &owner, stub);
}

static int report_evidence(struct hprobe_match *match, int evidence, const char *name)
{
	if (evidence == EVIDENCE_FOLDED)
		return hprobe_match__mark_inexact(
			match, "It is folded with %.200s: calls of one count for the other.", name);
	if (evidence == EVIDENCE_LIKELY)
		return hprobe_match__mark_inexact(
			match, "It shares its address with %.200s, whose calls count too.", name);
	if (evidence == EVIDENCE_STUB)
		return hprobe_match__mark_inexact(
			match, "It may be folded with %.200s: one only jumps to the other.", name);
	if (evidence == EVIDENCE_UNDECIDED)
		return hprobe_match__add_note(match, "Calls of its alias %.200s count too.", name);
	return evidence;
}

/* @symbol is at the address of @candidate, or one of the two is a jump to the other. */
static int check_symbol(const struct hprobe_query *query,
			const struct hprobe_candidate_group *group,
			const struct hprobe_candidate *candidate,
			const struct hprobe_symbol *symbol, struct hprobe_match *match)
{
	struct hprobe_candidate other = { .binary = candidate->binary, .symbol = *symbol };
	struct hprobe_folding *folding = candidate->binary->folding;
	u64 addr = candidate->symbol.addr;
	int ret;

	if (symbol->name == candidate->symbol.name && symbol->file == candidate->symbol.file)
		return 0;
	if (hprobe_name__init(&other.name, symbol->name, /*is_go=*/false))
		return -ENOMEM;
	if (is_selected(query, group, &other))
		ret = EVIDENCE_NONE;
	else if (symbol->addr == addr)
		ret = compare_aliases(folding, candidate, &other);
	else if (hprobe_binary__get_jump_target(other.binary, symbol->addr) == addr)
		ret = compare_stub(folding, &other, candidate);
	else
		ret = compare_stub(folding, candidate, &other);
	ret = report_evidence(match, ret, other.name.source);
	free(other.name.source);
	return ret;
}

static int list_related_symbols(struct hprobe_binary *binary, const struct hprobe_symbol *symbol,
				struct hprobe_symbols *related)
{
	const struct hprobe_folding *folding = binary->folding;
	u64 target = symbol->size <= MAX_STUB_SIZE && folding->stubs.nr ?
			     hprobe_binary__get_jump_target(binary, symbol->addr) :
			     0;
	int ret = hprobe_lookup__find_at(binary, symbol->addr, related);

	if (!ret && target)
		ret = hprobe_lookup__find_at(binary, target, related);
	for (size_t i = hprobe_array__partition(&folding->stubs, stub, stub->target < symbol->addr);
	     !ret && i < folding->stubs.nr && folding->stubs.entries[i].target == symbol->addr; i++)
		ret = hprobe_array__add(related, folding->stubs.entries[i].symbol);
	return ret;
}

int hprobe_folding__mark(const struct hprobe_query *query,
			 const struct hprobe_candidate_group *group,
			 const struct hprobe_candidate *candidate, struct hprobe_match *match)
{
	struct hprobe_symbols related = {};
	int ret;

	/* Go folds nothing. One reason is enough for a template with thousands of instances. */
	if (candidate->binary->is_go || match->inexact ||
	    candidate->symbol.kind != HPROBE_SYMBOL_FUNCTION)
		return 0;
	if (!get_folding(candidate->binary))
		return -ENOMEM;
	ret = list_related_symbols(candidate->binary, &candidate->symbol, &related);
	for (size_t i = 0; !ret && !match->inexact && i < related.nr; i++)
		ret = check_symbol(query, group, candidate, &related.entries[i], match);
	free(related.entries);
	return ret;
}
