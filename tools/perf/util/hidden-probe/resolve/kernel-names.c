// SPDX-License-Identifier: GPL-2.0
/* The resolve stage for the kernel: what a spec means among the symbols of kallsyms. */
#include <inttypes.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <symbol/kallsyms.h>
#include "util/hidden-probe/arch/arch.h"
#include "util/hidden-probe/core/suggest.h"
#include "util/string2.h"
#include "kernel.h"

struct search {
	const struct hprobe_ksyms *ksyms;
	const struct hprobe_spec *spec;
	struct hprobe_matches *matches;
	struct hprobe_error *err;
};

static const char *describe_symbol(const struct hprobe_ksym *sym)
{
	if (sym->suffix < HPROBE_SUFFIX_CLONE)
		return "symbol";
	return sym->suffix == HPROBE_SUFFIX_CLONE ? "clone" : "split part";
}

static struct hprobe_location make_location(const struct hprobe_ksym *sym, u64 offset)
{
	return (struct hprobe_location){
		.kind = offset ? HPROBE_LOCATION_INSIDE : HPROBE_LOCATION_ENTRY,
		.addr = sym->addr + offset,
		.func_addr = sym->addr,
		.func_size = sym->size,
		.symbol = sym->name,
		.module = sym->module,
		.reason = describe_symbol(sym),
		.changed_abi = sym->suffix >= HPROBE_SUFFIX_CLONE,
	};
}

static int add_offset_match(struct search *search, const struct hprobe_ksym *sym, u64 offset)
{
	struct hprobe_location location = make_location(sym, offset);
	struct hprobe_match *match;

	if (sym->boot_only)
		return hprobe_error__set(search->err, -ENOENT,
					 "%s ran only at boot, and its code has been freed.",
					 sym->name);
	if (sym->size && offset >= sym->size)
		return hprobe_error__set(
			search->err, -ERANGE,
			"The offset %#llx is past the end of %s, which has %#x bytes.",
			(unsigned long long)offset, sym->name, sym->size);
	if (offset && hprobe_spec__is_return(search->spec))
		return hprobe_error__set(
			search->err, -EINVAL,
			"A return probe takes the start of a function, and this is %s+%#llx.",
			sym->name, (unsigned long long)offset);
	match = hprobe_matches__add(search->matches, NULL);
	return match ? hprobe_match__add_location(match, &location) : -ENOMEM;
}

static int resolve_address(struct search *search)
{
	const struct hprobe_spec *spec = search->spec;
	const struct hprobe_ksym *sym = hprobe_ksyms__find_by_address(search->ksyms, spec->number);

	if (sym && hprobe_ksym__is_in(sym, spec->object))
		return add_offset_match(search, sym, spec->number - sym->addr);
	return hprobe_error__set(
		search->err, -ENOENT,
		"%#" PRIx64 " is in no function of %s.\n"
		"Code moves at each boot, so take the address from /proc/kallsyms.",
		spec->number, spec->object ?: "the kernel");
}

/*
 * Whether calls are counted at @sym. A split part is reached from its head, so
 * it stands for the function only in a module where all heads were inlined.
 */
static bool is_counted(const struct hprobe_kfunction *function, const struct hprobe_ksym *sym)
{
	if (sym->suffix != HPROBE_SUFFIX_PART)
		return sym->suffix != HPROBE_SUFFIX_COLD;
	for (size_t i = 0; i < function->nr; i++) {
		if (function->symbols[i]->module == sym->module &&
		    function->symbols[i]->suffix < HPROBE_SUFFIX_PART)
			return false;
	}
	return true;
}

static size_t count_namesakes(const struct hprobe_kfunction *function,
			      const struct hprobe_ksym *sym)
{
	size_t nr = 0;

	for (size_t i = 0; i < function->nr; i++) {
		nr += function->symbols[i]->module == sym->module &&
		      !strcmp(function->symbols[i]->name, sym->name);
	}
	return nr;
}

/*
 * Callers that inlined the head call the part themselves. The probe can tell
 * their calls from the head's, if the head is one stretch of code.
 */
static bool has_one_head(const struct hprobe_kfunction *function)
{
	size_t nr = 0;

	for (size_t i = 0; i < function->nr; i++) {
		const struct hprobe_ksym *sym = function->symbols[i];

		if (!strstr(sym->name, ".part."))
			nr += sym->size ? 1 : 2;
	}
	return nr == 1;
}

static int add_function_symbols(struct hprobe_match *match, const struct hprobe_kfunction *function,
				bool has_args)
{
	/* A part's arguments are not the function's. */
	bool parts_too = !has_args && has_one_head(function);
	bool split = false;
	int ret = 0;

	for (size_t i = 0; !ret && i < function->nr; i++) {
		const struct hprobe_ksym *sym = function->symbols[i];
		struct hprobe_location location = make_location(sym, 0);

		split |= sym->suffix == HPROBE_SUFFIX_PART;
		location.unique = count_namesakes(function, sym) == 1;
		if (is_counted(function, sym) || (parts_too && sym->suffix == HPROBE_SUFFIX_PART))
			ret = hprobe_match__add_location(match, &location);
	}
	if (ret || !split)
		return ret;
	return hprobe_match__mark_inexact(
		match, "The compiler split it, so calls of an inlined head may be left out.");
}

static int add_function(const struct hprobe_kfunction *function, void *data)
{
	struct search *search = data;
	const struct hprobe_ksym *counted = NULL;
	struct hprobe_match *match;
	char *name = NULL;
	size_t nr = 0;

	for (size_t i = 0; i < function->nr; i++) {
		if (is_counted(function, function->symbols[i])) {
			counted = function->symbols[i];
			nr++;
		}
	}
	if (!nr)
		return 0;
	if (search->spec->where == HPROBE_WHERE_OFFSET) {
		if (nr == 1)
			return add_offset_match(search, counted, search->spec->number);
		return hprobe_error__set(search->err, -EINVAL,
					 "%s has %zu copies, so an offset is ambiguous.\n"
					 "Give an address from /proc/kallsyms.",
					 function->name, nr);
	}

	if (search->matches->glob) {
		name = hprobe_spec__format_member_name(search->spec, NULL, function->name);
		if (!name)
			return -ENOMEM;
	}
	match = hprobe_matches__add(search->matches, name);
	return match ? add_function_symbols(match, function, search->spec->args) : -ENOMEM;
}

static int check_module(const struct search *search)
{
	const char *module = search->spec->object, *last = NULL;
	struct hprobe_suggest suggest;

	if (!module)
		return 0;
	hprobe_suggest__init(&suggest, module);
	hprobe_array__for_each(search->ksyms, sym) {
		if (hprobe_ksym__is_in(sym, module))
			return 0;
		if (sym->module != last)
			hprobe_suggest__add(&suggest, sym->module ?: "vmlinux");
		last = sym->module;
	}
	hprobe_error__set(search->err, -ENOENT,
			  "No module '%s' is loaded.\n"
			  "Load it with modprobe first, or leave its name out if it is built in.",
			  module);
	return hprobe_suggest__append(&suggest, search->err, -ENOENT);
}

/* The function behind "openat" or "sys_openat", or NULL. */
static const struct hprobe_ksym *find_system_call(const struct hprobe_ksyms *ksyms,
						  const char *call)
{
	char name[KSYM_NAME_LEN];

	scnprintf(name, sizeof(name), HPROBE_SYSCALL_PREFIX "%s%s",
		  strstarts(call, "sys_") ? "" : "sys_", call);
	return hprobe_ksyms__find_by_name(ksyms, NULL, name);
}

static int report_not_found(const struct search *search)
{
	const struct hprobe_spec *spec = search->spec;
	const struct hprobe_ksym *sym = hprobe_ksyms__find_by_name(search->ksyms, NULL, spec->func);
	const char *where = spec->object ?: "The kernel";
	struct hprobe_suggest suggest;
	char name[KSYM_NAME_LEN + 1];

	if (search->matches->glob)
		return hprobe_error__set(search->err, -ENOENT,
					 "%s has no function that matches '%s'.", where,
					 spec->func);
	hprobe_error__set(search->err, -ENOENT, "%s has no function '%s'.", where, spec->func);
	if (sym)
		return hprobe_error__append(search->err, -ENOENT, "\nIt is in %s.",
					    sym->module ?: "vmlinux");
	sym = find_system_call(search->ksyms, spec->func);
	if (sym)
		return hprobe_error__append(search->err, -ENOENT, "\nThat system call is %s.",
					    sym->name);

	hprobe_error__append(search->err, -ENOENT, "%s",
			     "\nIt may have been inlined, or be in a module that is not loaded.");
	hprobe_suggest__init(&suggest, spec->func);
	hprobe_array__for_each(search->ksyms, other) {
		if (!other->boot_only && hprobe_ksym__is_in(other, spec->object))
			hprobe_suggest__add(&suggest, hprobe_ksym__get_source_name(other, name));
	}
	return hprobe_suggest__append(&suggest, search->err, -ENOENT);
}

static int resolve_name(struct search *search)
{
	const struct hprobe_spec *spec = search->spec;
	const struct hprobe_ksym *sym;
	int ret;

	search->matches->glob = !spec->literal && strisglob(spec->func);
	if (search->matches->glob && spec->where == HPROBE_WHERE_OFFSET)
		return hprobe_error__set(search->err, -EINVAL, "A glob takes no offset.");
	ret = hprobe_ksyms__visit_by_function(search->ksyms, spec->object, spec->func,
					      search->matches->glob, add_function, search);
	if (ret || search->matches->nr)
		return ret;

	/* One clone or part, named with its suffix. */
	sym = hprobe_ksyms__find_by_name(search->ksyms, spec->object, spec->func);
	return sym ? add_offset_match(search, sym, spec->number) : report_not_found(search);
}

int hprobe_ksyms__resolve(const struct hprobe_ksyms *ksyms, const struct hprobe_spec *spec,
			  struct hprobe_matches *matches, struct hprobe_error *err)
{
	struct search search = { .ksyms = ksyms, .spec = spec, .matches = matches, .err = err };
	int ret = check_module(&search);

	if (ret)
		return ret;
	if (spec->where == HPROBE_WHERE_ADDRESS)
		return resolve_address(&search);
	return resolve_name(&search);
}
