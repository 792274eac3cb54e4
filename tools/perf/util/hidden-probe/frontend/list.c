// SPDX-License-Identifier: GPL-2.0
/*
 * perf list for patterns such as 'uprobe:libc:*alloc*'. It prints each matching event
 * in the syntax of -e, with its prototype from BTF or DWARF. It needs no privilege.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/debug.h"
#include "util/parse-events.h"
#include "util/print-events.h"
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/symbol/kallsyms.h"
#include "util/hidden-probe/symbol/btf.h"
#include "util/hidden-probe/core/location.h"
#include "util/hidden-probe/symbol/binary.h"
#include "util/hidden-probe/resolve/resolve.h"
#include "util/hidden-probe/parse/spec.h"
#include "util/hidden-probe/core/text.h"

#define KERNEL_PROBE "Kernel probe"
#define USER_PROBE "User probe"
#define USDT_PROBE "USDT probe"

struct listing {
	const struct print_callbacks *print_cb;
	void *print_state;
	bool prototypes;
	struct hprobe_spec *spec;
	struct hprobe_ktypes types;
	size_t nr_printed;
};

/* Frees @prototype. @type is passed as the topic too, so that @name is alone on its line. */
static void print_event(struct listing *listing, const char *name, const char *type,
			char *prototype)
{
	listing->print_cb->print_event(listing->print_state, type, NULL, PERF_TYPE_MAX, name, NULL,
				       NULL, false, type,
				       prototype ? hprobe_text__scrub(prototype, false) : NULL,
				       NULL, NULL);
	listing->nr_printed++;
	free(prototype);
}

static int print_kernel_function(const struct hprobe_kfunction *function, void *data)
{
	struct listing *listing = data;
	char *name = hprobe_spec__format_member_name(listing->spec, NULL, function->name);
	char *prototype = NULL;

	if (!name)
		return -ENOMEM;
	if (listing->prototypes)
		prototype = hprobe_ktypes__format_prototype(
			&listing->types, function->symbols[0]->module, function->name);
	print_event(listing, name, KERNEL_PROBE, prototype);
	free(name);
	return 0;
}

static int list_kernel_functions(struct listing *listing, struct hprobe_error *err)
{
	const struct hprobe_spec *spec = listing->spec;
	struct hprobe_ksyms ksyms = {};
	int ret;

	if (spec->where != HPROBE_WHERE_NAME)
		return hprobe_error__set(
			err, -EINVAL, "Give a function or a glob, as in '%svfs_*'.", spec->prefix);
	ret = hprobe_ksyms__read(&ksyms, err);
	if (!ret)
		ret = hprobe_ksyms__visit_by_function(&ksyms, spec->object, spec->func,
						      !spec->literal, print_kernel_function,
						      listing);
	if (!ret && !listing->nr_printed)
		ret = hprobe_error__set(err, -ENOENT, "No kernel function matches '%s'.",
					spec->func);
	hprobe_ktypes__exit(&listing->types);
	hprobe_ksyms__exit(&ksyms);
	return ret;
}

static int list_user_probes(struct listing *listing, struct hprobe_error *err)
{
	struct hprobe_resolver *resolver =
		hprobe_resolver__new(&(struct hprobe_scope){ .names_only = true });
	const struct hprobe_spec *spec = listing->spec;
	struct hprobe_matches matches = {};
	int ret = resolver ? hprobe_resolver__resolve(resolver, spec, &matches, err) : -ENOMEM;

	for (size_t i = 0; !ret && i < matches.nr; i++) {
		const struct hprobe_match *match = &matches.entries[i];

		print_event(listing, match->name ?: spec->name,
			    spec->kind == HPROBE_USDT ? USDT_PROBE : USER_PROBE,
			    listing->prototypes ? hprobe_match__format_prototypes(match) : NULL);
	}
	hprobe_matches__exit(&matches);
	hprobe_resolver__delete(resolver);
	return ret;
}

/* Print the syntax of @kind. Returns false if @kind is not a probe prefix such as "kprobe". */
static bool print_syntax(struct listing *listing, const char *kind)
{
	static const char *const forms[][2] = {
		{ "kprobe:[MODULE:]FUNC", KERNEL_PROBE },
		{ "kretprobe:[MODULE:]FUNC", KERNEL_PROBE },
		{ "uprobe:BINARY:FUNC", USER_PROBE },
		{ "uretprobe:BINARY:FUNC", USER_PROBE },
		{ "usdt:BINARY:[PROVIDER:]NAME", USDT_PROBE },
	};
	size_t len = strlen(kind);

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		if (!strncmp(forms[i][0], kind, len) && forms[i][0][len] == ':')
			print_event(listing, forms[i][0], forms[i][1], NULL);
	}
	return listing->nr_printed;
}

/* A @pattern that ends before the function name matches every function. */
static int parse_pattern(const char *pattern, struct hprobe_spec **spec, struct hprobe_error *err)
{
	int ret = hprobe_spec__parse(pattern, spec, err);
	struct hprobe_error ignored;
	char *all;

	if (!ret ||
	    asprintf(&all, "%s%s*", pattern, pattern[strlen(pattern) - 1] == ':' ? "" : ":") < 0)
		return ret;
	if (!hprobe_spec__parse(all, spec, &ignored))
		ret = 0;
	free(all);
	return ret;
}

bool print_probe_events(const char *pattern, const struct print_callbacks *print_cb,
			void *print_state, bool prototypes, int *status)
{
	struct listing listing = {
		.print_cb = print_cb,
		.print_state = print_state,
		.prototypes = prototypes,
	};
	struct hprobe_error err = { .text = "Out of memory." };
	int ret;

	if (!hprobe_spec__get_length(pattern))
		return print_syntax(&listing, pattern);
	ret = parse_pattern(pattern, &listing.spec, &err);
	if (!ret) {
		ret = hprobe_spec__is_kernel(listing.spec) ? list_kernel_functions(&listing, &err) :
							     list_user_probes(&listing, &err);
		hprobe_spec__put(listing.spec);
	}
	if (ret) {
		pr_err("%s: %s\n", pattern, err.text);
		*status = -1;
	}
	return true;
}
