// SPDX-License-Identifier: GPL-2.0
/*
 * Formats prototypes from DWARF, or from a mangled name. perf's die_get_typename() drops
 * qualifiers, and recurses without limit on a cyclic type.
 */
#include <stdio.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/hidden-probe/core/location.h"
#include "binary-internal.h"
#include "name.h"
#include "units.h"

constexpr int MAX_OVERLOADS = 8;
constexpr int MAX_TYPE_DEPTH = 16;

struct text {
	char buf[2048];
	size_t len;
};

/* A listing formats thousands of prototypes, so the buffer is not zeroed. */
static void clear_text(struct text *text)
{
	text->buf[0] = '\0';
	text->len = 0;
}

static void append_text(struct text *text, const char *string)
{
	text->len += scnprintf(text->buf + text->len, sizeof(text->buf) - text->len, "%s", string);
}

static void append_word(struct text *text, const char *word)
{
	if (*word && text->len && !strchr("*&( ", text->buf[text->len - 1]))
		append_text(text, " ");
	append_text(text, word);
}

static void append_type(struct text *text, Dwarf_Die *die, int depth)
{
	Dwarf_Die type, inner;
	int tag;

	if (depth == MAX_TYPE_DEPTH || !die_get_type(die, &type)) {
		append_word(text, "void");
		return;
	}
	tag = dwarf_tag(&type);
	if (tag == DW_TAG_structure_type || tag == DW_TAG_union_type)
		append_word(text, tag == DW_TAG_union_type ? "union" : "struct");
	if (tag == DW_TAG_enumeration_type)
		append_word(text, "enum");
	if (dwarf_diename(&type) || tag == DW_TAG_subroutine_type) {
		append_word(text, dwarf_diename(&type) ?: "function");
		return;
	}

	if (tag == DW_TAG_const_type &&
	    (!die_get_type(&type, &inner) || dwarf_tag(&inner) != DW_TAG_pointer_type))
		append_word(text, "const");
	if (tag != DW_TAG_structure_type && tag != DW_TAG_union_type)
		append_type(text, &type, depth + 1);
	if (tag == DW_TAG_pointer_type || tag == DW_TAG_array_type)
		append_word(text, "*");
	if (tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type)
		append_word(text, tag == DW_TAG_reference_type ? "&" : "&&");
}

/* Go lists its results among the parameters. */
static bool is_result(Dwarf_Die *die)
{
	Dwarf_Attribute attr;
	bool flag;

	return !dwarf_formflag(dwarf_attr(die, DW_AT_variable_parameter, &attr), &flag) && flag;
}

static void append_results(struct text *text, Dwarf_Die *func)
{
	Dwarf_Die child;

	for (int end = dwarf_child(func, &child); !end; end = dwarf_siblingof(&child, &child)) {
		if (!is_result(&child))
			continue;
		append_text(text, text->len ? ", " : "");
		append_type(text, &child, 0);
	}
	if (!text->len)
		append_type(text, func, 0);
}

static void append_function(struct text *text, Dwarf_Die *func)
{
	const char *separator = "";
	Dwarf_Die child;

	/* A clone lists only the parameters that it has kept. */
	hprobe_die__follow_reference(func, DW_AT_abstract_origin);
	append_results(text, func);
	append_word(text, dwarf_diename(func) ?: "");
	append_text(text, "(");
	for (int end = dwarf_child(func, &child); !end; end = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);

		if ((tag != DW_TAG_formal_parameter && tag != DW_TAG_unspecified_parameters) ||
		    is_result(&child))
			continue;
		append_text(text, separator);
		if (tag == DW_TAG_formal_parameter)
			append_type(text, &child, 0);
		append_word(text,
			    tag == DW_TAG_formal_parameter ? dwarf_diename(&child) ?: "" : "...");
		separator = ", ";
	}
	append_text(text, *separator ? ")" : "void)");
}

static bool find_die(struct hprobe_units *units, const struct hprobe_location *location,
		     Dwarf_Die *func)
{
	if (location->kind == HPROBE_LOCATION_INLINED)
		return hprobe_units__get_die(units, location->die_offset, func);
	return hprobe_units__find_function_at(units, location->addr, func);
}

static void append_location(struct text *text, const struct hprobe_location *location)
{
	struct hprobe_units *units;
	struct hprobe_name name;
	Dwarf_Die func;

	if (location->kind == HPROBE_LOCATION_USDT) {
		append_text(text, location->usdt_args);
		return;
	}
	units = hprobe_binary__get_units(location->binary);
	if (units && find_die(units, location, &func)) {
		/* Assemblers describe a function as one without parameters. */
		if (dwarf_srclang(dwarf_diecu(&func, &(Dwarf_Die){}, NULL, NULL)) !=
		    DW_LANG_Mips_Assembler)
			append_function(text, &func);
	} else if (location->symbol && location->symbol[0] == '_' && !location->binary->is_go &&
		   !hprobe_name__init(&name, location->symbol, false)) {
		append_text(text, strchr(name.source, '(') ? name.source : "");
		free(name.source);
	}
}

char *hprobe_match__format_prototypes(const struct hprobe_match *match)
{
	struct text result, prototype;

	clear_text(&result);
	for (size_t i = 0; i < match->nr_locations && i < MAX_OVERLOADS; i++) {
		clear_text(&prototype);
		append_location(&prototype, &match->locations[i]);
		if (!prototype.len || strstr(result.buf, prototype.buf) ||
		    (result.len && match->locations[i].kind == HPROBE_LOCATION_USDT))
			continue;
		append_text(&result, result.len ? "; " : "");
		append_text(&result, prototype.buf);
	}
	return result.len ? strdup(result.buf) : NULL;
}
