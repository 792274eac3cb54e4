// SPDX-License-Identifier: GPL-2.0
/*
 * Most functions have a mangled name in DWARF, or need none. GCC omits it for a C++ function
 * with internal linkage, such as a lambda. That name is assembled here from the enclosing scopes
 * and the parameter types, in the demangler's spelling.
 */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "name.h"
#include "units.h"

constexpr int MAX_LINKS = 8;
constexpr int MAX_DEPTH = 32;
constexpr int MAX_STEPS = 1 << 20;
constexpr size_t MAX_NAME_SIZE = 2048;
/* From this version on, GCC numbers the lambdas of each signature separately. */
constexpr int FIRST_GCC_WITH_ABI_18 = 13;

struct printer {
	char text[MAX_NAME_SIZE];
	size_t length;
	int depth;
	int *steps_left;
};

static void print_qualified(struct printer *printer, Dwarf_Die *die);
static void print_type(struct printer *printer, Dwarf_Die *owner);

static void print_text(struct printer *printer, const char *text)
{
	printer->length += scnprintf(printer->text + printer->length,
				     sizeof(printer->text) - printer->length, "%s", text);
}

bool hprobe_die__follow_reference(Dwarf_Die *die, int attribute)
{
	Dwarf_Attribute attr;

	return dwarf_formref_die(dwarf_attr(die, attribute, &attr), die);
}

Dwarf_Die hprobe_die__get_declaration(Dwarf_Die die)
{
	for (int i = 0; i < MAX_LINKS; i++) {
		if (!hprobe_die__follow_reference(&die, DW_AT_abstract_origin) &&
		    !hprobe_die__follow_reference(&die, DW_AT_specification))
			break;
	}
	return die;
}

#define for_each_child(printer, parent, child)                                               \
	for (int __end = dwarf_child(parent, child); !__end && --*(printer)->steps_left > 0; \
	     __end = dwarf_siblingof(child, child))

/*
 * Set *@scope to the nearest ancestor of @die that is not a lexical block.
 * dwarf_getscopes_die() would visit the whole unit.
 */
static bool find_scope(struct printer *printer, Dwarf_Die *die, Dwarf_Die *scope)
{
	Dwarf_Off target = dwarf_dieoffset(die);
	Dwarf_Die ancestor, next;
	bool found = false;

	if (!dwarf_diecu(die, &ancestor, NULL, NULL))
		return false;
	while (--*printer->steps_left > 0 && !dwarf_child(&ancestor, &ancestor)) {
		while (--*printer->steps_left > 0 && !dwarf_siblingof(&ancestor, &next) &&
		       dwarf_dieoffset(&next) <= target)
			ancestor = next;
		if (dwarf_dieoffset(&ancestor) >= target)
			break;
		if (dwarf_tag(&ancestor) != DW_TAG_lexical_block) {
			*scope = ancestor;
			found = true;
		}
	}
	return found;
}

static const char *normalize_base_type(const char *name)
{
	static const char *const spellings[][2] = {
		{ "short int", "short" },
		{ "short unsigned int", "unsigned short" },
		{ "long int", "long" },
		{ "long unsigned int", "unsigned long" },
		{ "long long int", "long long" },
		{ "long long unsigned int", "unsigned long long" },
		{ "__int128 unsigned", "unsigned __int128" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		if (!strcmp(name, spellings[i][0]))
			return spellings[i][1];
	}
	return name;
}

static const char *get_type_suffix(int tag)
{
	switch (tag) {
	case DW_TAG_pointer_type:
		return "*";
	case DW_TAG_reference_type:
		return "&";
	case DW_TAG_rvalue_reference_type:
		return "&&";
	case DW_TAG_const_type:
		return " const";
	case DW_TAG_volatile_type:
		return " volatile";
	case DW_TAG_typedef:
	case DW_TAG_restrict_type:
		return "";
	default:
		return NULL;
	}
}

/* Print the DW_AT_type of @owner. */
static void print_type(struct printer *printer, Dwarf_Die *owner)
{
	const char *suffix;
	Dwarf_Die type;

	if (!die_get_type(owner, &type)) {
		print_text(printer, "void");
		return;
	}
	suffix = get_type_suffix(dwarf_tag(&type));
	if (dwarf_tag(&type) == DW_TAG_base_type) {
		print_text(printer, normalize_base_type(dwarf_diename(&type) ?: ""));
	} else if (!suffix) {
		print_qualified(printer, &type);
	} else if (printer->depth < MAX_DEPTH) {
		printer->depth++;
		print_type(printer, &type);
		printer->depth--;
		print_text(printer, suffix);
	}
}

/* The top-level qualifiers of a parameter are not part of the function's type. */
static Dwarf_Die skip_qualifiers(Dwarf_Die owner)
{
	Dwarf_Die type;

	for (int i = 0; i < MAX_LINKS && die_get_type(&owner, &type); i++) {
		int tag = dwarf_tag(&type);

		if (tag != DW_TAG_const_type && tag != DW_TAG_volatile_type &&
		    tag != DW_TAG_typedef)
			break;
		owner = type;
	}
	return owner;
}

/* Returns whether @function is a const member function. */
static bool print_parameters(struct printer *printer, Dwarf_Die *function)
{
	const char *separator = "";
	bool is_const = false;
	Dwarf_Die child, owner, type;

	print_text(printer, "(");
	for_each_child(printer, function, &child) {
		if (dwarf_tag(&child) != DW_TAG_formal_parameter)
			continue;
		owner = skip_qualifiers(child);
		if (dwarf_hasattr_integrate(&child, DW_AT_artificial)) {
			is_const |= die_get_type(&owner, &type) && die_get_type(&type, &type) &&
				    dwarf_tag(&type) == DW_TAG_const_type;
			continue;
		}
		print_text(printer, separator);
		print_type(printer, &owner);
		separator = ", ";
	}
	print_text(printer, ")");
	return is_const;
}

/* If @type is the closure type of a lambda, store its call operator in *@call. */
static bool find_call_operator(struct printer *printer, Dwarf_Die *type, Dwarf_Die *call)
{
	if (dwarf_tag(type) != DW_TAG_structure_type || dwarf_diename(type))
		return false;
	for_each_child(printer, type, call) {
		if (strstarts(dwarf_diename(call) ?: "", "operator()"))
			return dwarf_hasattr(call, DW_AT_artificial);
	}
	return false;
}

static u64 get_position(Dwarf_Die *die)
{
	return hprobe_die__get_number(die, DW_AT_decl_line, 0) << 32 |
	       hprobe_die__get_number(die, DW_AT_decl_column, 0);
}

/* A generic lambda's parameters are those of its template, as in "(auto:1 const&)". */
static void print_lambda_parameters(struct printer *printer, Dwarf_Die *call)
{
	size_t start = printer->length;
	char *cursor = printer->text + start;
	Dwarf_Die child;

	print_parameters(printer, call);
	for_each_child(printer, call, &child) {
		struct printer type = { .depth = printer->depth,
					.steps_left = printer->steps_left };
		const char *name = dwarf_diename(&child) ?: "";
		char rest[MAX_NAME_SIZE], *use;

		if (dwarf_tag(&child) != DW_TAG_template_type_parameter ||
		    !strstarts(name, "auto:") || strstr(printer->text + start, name))
			continue;
		print_type(&type, &child);
		use = strstr(cursor, type.text);
		if (!use)
			continue;
		scnprintf(rest, sizeof(rest), "%s", use + type.length);
		printer->length = use - printer->text;
		print_text(printer, name);
		cursor = printer->text + printer->length;
		print_text(printer, rest);
	}
}

/* Count the lambdas under @scope that precede @position and have @parameters, if not NULL. */
static int count_lambdas(struct printer *printer, Dwarf_Die *scope, u64 position,
			 const char *parameters, int depth)
{
	Dwarf_Die child, call;
	int count = 0;

	for_each_child(printer, scope, &child) {
		struct printer other = { .depth = printer->depth,
					 .steps_left = printer->steps_left };

		if (dwarf_tag(&child) == DW_TAG_lexical_block && depth < MAX_DEPTH)
			count += count_lambdas(printer, &child, position, parameters, depth + 1);
		if (!find_call_operator(printer, &child, &call) || get_position(&child) >= position)
			continue;
		if (parameters)
			print_lambda_parameters(&other, &call);
		count += !parameters || !strcmp(parameters, other.text);
	}
	return count;
}

static bool has_per_signature_numbering(Dwarf_Die *die)
{
	const char *producer = hprobe_die__get_producer(die);
	const char *version =
		strstarts(producer, "GNU C++") ? strchr(producer + strlen("GNU C++"), ' ') : NULL;

	return !version || strtol(version, NULL, 10) >= FIRST_GCC_WITH_ABI_18;
}

static void print_lambda(struct printer *printer, Dwarf_Die *type, Dwarf_Die *call,
			 Dwarf_Die *scope)
{
	char number[sizeof("#-2147483648}")];
	const char *parameters;

	print_text(printer, "{lambda");
	parameters = printer->text + printer->length;
	print_lambda_parameters(printer, call);
	if (!has_per_signature_numbering(type))
		parameters = NULL;
	scnprintf(number, sizeof(number), "#%d}",
		  1 + count_lambdas(printer, scope, get_position(type), parameters, 0));
	print_text(printer, number);
}

static char *demangle_linkage_name(Dwarf_Die *die)
{
	const char *symbol = die_get_linkage_name(die);
	struct hprobe_name name;

	if (!symbol || (!strstarts(symbol, "_Z") && !strstarts(symbol, "_R")) ||
	    hprobe_name__init(&name, symbol, false))
		return NULL;
	return name.source;
}

static void print_unmangled(struct printer *printer, Dwarf_Die *die)
{
	size_t start = printer->length;
	Dwarf_Die scope, call;
	bool has_scope = find_scope(printer, die, &scope);

	if (has_scope)
		print_qualified(printer, &scope);
	else if (!dwarf_diecu(die, &scope, NULL, NULL))
		return;
	/* An anonymous namespace is omitted. */
	if (dwarf_tag(die) == DW_TAG_namespace && !dwarf_diename(die))
		return;
	if (printer->length > start)
		print_text(printer, "::");
	if (find_call_operator(printer, die, &call))
		print_lambda(printer, die, &call, &scope);
	else
		print_text(printer, dwarf_diename(die) ?: "");
	/* An external function at file scope that has no mangled name has C linkage. */
	if (dwarf_tag(die) == DW_TAG_subprogram &&
	    (has_scope || !dwarf_hasattr(die, DW_AT_external)) && print_parameters(printer, die))
		print_text(printer, " const");
}

static void print_qualified(struct printer *printer, Dwarf_Die *die)
{
	Dwarf_Die declaration = hprobe_die__get_declaration(*die);
	char *demangled;

	if (printer->depth == MAX_DEPTH || --*printer->steps_left <= 0)
		return;
	demangled = dwarf_tag(die) == DW_TAG_subprogram ? demangle_linkage_name(die) : NULL;
	printer->depth++;
	if (demangled)
		print_text(printer, demangled);
	else
		print_unmangled(printer, &declaration);
	printer->depth--;
	free(demangled);
}

char *hprobe_die__get_source_name(Dwarf_Die *die)
{
	Dwarf_Die declaration = hprobe_die__get_declaration(*die);
	char *demangled = demangle_linkage_name(die);
	struct printer printer = { .steps_left = &(int){ MAX_STEPS } };

	if (demangled)
		return demangled;
	/*
	 * With LTO only the unit of @declaration has the producer, and after dwz only that of
	 * @die.
	 */
	if (!strstarts(hprobe_die__get_producer(&declaration), "GNU C++") &&
	    !strstarts(hprobe_die__get_producer(die), "GNU C++"))
		return strdup(dwarf_diename(die) ?: "");
	print_qualified(&printer, &declaration);
	return strdup(printer.text);
}
