// SPDX-License-Identifier: GPL-2.0
/* Locates the files of a spec, and dispatches on its form of WHERE. */
#include <inttypes.h>
#include <string.h>
#include <linux/zalloc.h>
#include "util/hidden-probe/core/text.h"
#include "query.h"
#include "resolve.h"

struct hprobe_resolver {
	struct hprobe_locator locator;
	struct hprobe_covered_files coverage;
	bool names_only;
	/* Consecutive events usually name the same binary, so the last results are cached. */
	char *last_object;
	struct hprobe_binaries last_binaries;
	const struct hprobe_binary *explained_binary;
	bool is_unused;
	struct hprobe_error unused_reason;
};

struct hprobe_resolver *hprobe_resolver__new(const struct hprobe_scope *scope)
{
	struct hprobe_resolver *resolver = zalloc(sizeof(*resolver));

	if (!resolver || hprobe_locator__init(&resolver->locator, scope)) {
		hprobe_resolver__delete(resolver);
		return NULL;
	}
	resolver->names_only = scope->names_only;
	return resolver;
}

void hprobe_resolver__delete(struct hprobe_resolver *resolver)
{
	if (!resolver)
		return;
	hprobe_covered_files__exit(&resolver->coverage);
	hprobe_locator__exit(&resolver->locator);
	free(resolver->last_object);
	free(resolver->last_binaries.entries);
	free(resolver);
}

static int locate_binaries(struct hprobe_resolver *resolver, const char *object,
			   struct hprobe_error *err)
{
	int ret;

	if (resolver->last_object && !strcmp(resolver->last_object, object))
		return 0;
	zfree(&resolver->last_object);
	resolver->last_binaries.nr = 0;
	ret = hprobe_locator__locate(&resolver->locator, object, &resolver->last_binaries, err);
	if (!ret)
		resolver->last_object = strdup(object);
	return ret;
}

static int resolve_address(struct hprobe_query *query)
{
	struct hprobe_location location = {
		.kind = HPROBE_LOCATION_INSIDE,
		.binary = query->binaries.entries[0],
		.addr = query->spec->number,
		.reason = "address",
	};
	struct hprobe_function func;
	struct hprobe_match *match;

	if (query->binaries.nr > 1)
		return hprobe_error__set(
			query->err, -EINVAL,
			"The target can map %zu files of that name, so an address is ambiguous. Give a path.",
			query->binaries.nr);
	if (!hprobe_binary__is_code(location.binary, location.addr))
		return hprobe_error__set(
			query->err, -ERANGE,
			"0x%" PRIx64
			" is not in the code of %s. Give an address as nm or objdump prints it.",
			location.addr, location.binary->path);
	if (!hprobe_binary__find_function_at(location.binary, location.addr, &func) &&
	    func.addr == location.addr)
		location.kind = HPROBE_LOCATION_ENTRY;
	match = hprobe_matches__add(query->matches, NULL);
	return match ? hprobe_match__add_located(match, location) : -ENOMEM;
}

static int run_query(struct hprobe_query *query)
{
	if (query->spec->kind == HPROBE_USDT)
		return hprobe_query__resolve_usdt(query);
	if (query->spec->where == HPROBE_WHERE_ADDRESS)
		return resolve_address(query);
	if (query->spec->where == HPROBE_WHERE_LINE)
		return hprobe_query__resolve_line(query);
	return hprobe_query__resolve_name(query);
}

int hprobe_resolver__resolve(struct hprobe_resolver *resolver, const struct hprobe_spec *spec,
			     struct hprobe_matches *matches, struct hprobe_error *err)
{
	struct hprobe_query query = {
		.spec = spec,
		.locator = &resolver->locator,
		.names_only = resolver->names_only,
		.matches = matches,
		.err = err,
	};
	int ret = locate_binaries(resolver, spec->object, err);

	query.binaries = resolver->last_binaries;
	ret = ret ?: run_query(&query);
	if (!ret && !resolver->names_only)
		ret = hprobe_covered_files__add(&resolver->coverage, &query);
	if (ret == -ENOMEM)
		hprobe_error__set(err, ret, "Out of memory.");
	if (ret)
		hprobe_text__scrub(err->text, true);
	return ret;
}

void hprobe_resolver__check_files(struct hprobe_resolver *resolver)
{
	hprobe_covered_files__check(&resolver->coverage, &resolver->locator.targets);
}

const char *hprobe_resolver__explain_zero(struct hprobe_resolver *resolver,
					  const struct hprobe_binary *binary)
{
	if (binary != resolver->explained_binary)
		resolver->is_unused = hprobe_locator__is_unused(&resolver->locator, binary,
								&resolver->unused_reason);
	resolver->explained_binary = binary;
	if (!resolver->is_unused)
		return NULL;
	return hprobe_text__scrub(resolver->unused_reason.text, false);
}
