// SPDX-License-Identifier: GPL-2.0
/*
 * Recognizes std::string and std::string_view. Clang emits only a declaration of a class that
 * the library instantiates, so the layout follows from the namespace and not from the members.
 */
#include <dwarf.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "type.h"

static const struct {
	const char *scope;
	const char *prefix; /* of the class's name */
	enum hprobe_cxx_string layout;
	u8 nr_words; /* at least */
} classes[] = {
	{ "__cxx11", "basic_string<char,", HPROBE_CXX_STRING_POINTER_FIRST, 4 },
	{ "std", "basic_string_view<char,", HPROBE_CXX_STRING_LENGTH_FIRST, 2 },
	{ "__1", "basic_string<char,", HPROBE_CXX_STRING_LIBCXX, 3 },
	{ "__1", "basic_string_view<char,", HPROBE_CXX_STRING_POINTER_FIRST, 2 },
};

static const char *get_namespace(Dwarf_Die *die)
{
	const char *name = NULL;
	Dwarf_Die *scopes = NULL;

	if (dwarf_getscopes_die(die, &scopes) > 1 && dwarf_tag(&scopes[1]) == DW_TAG_namespace)
		name = dwarf_diename(&scopes[1]);
	free(scopes);
	return name ?: "";
}

void hprobe_type__detect_cxx_string(struct hprobe_type *type)
{
	const char *name = dwarf_diename(&type->die), *scope;
	Dwarf_Die unit;
	u8 word_size;

	if (!name || !strstarts(name, "basic_string") ||
	    !dwarf_diecu(&type->die, &unit, &word_size, NULL))
		return;
	scope = get_namespace(&type->die);
	for (size_t i = 0; i < ARRAY_SIZE(classes); i++) {
		if (strcmp(scope, classes[i].scope) || !strstarts(name, classes[i].prefix))
			continue;
		type->cxx_string = classes[i].layout;
		/* A view is trivially copyable, so it is passed like a C struct. */
		if (classes[i].nr_words == 2 && type->size)
			type->irregular = false;
		type->size = type->size ?: (u64)classes[i].nr_words * word_size;
	}
}
