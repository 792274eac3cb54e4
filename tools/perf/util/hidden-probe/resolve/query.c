// SPDX-License-Identifier: GPL-2.0
/* Helpers that build the matches of a query, for all forms of WHERE. */
#include <string.h>
#include "util/hidden-probe/core/text.h"
#include "query.h"

bool hprobe_query__may_glob(const struct hprobe_query *query)
{
	return !query->spec->literal && strpbrk(query->spec->func, "*?[");
}

struct hprobe_match *hprobe_query__add_member(struct hprobe_query *query, const char *provider,
					      const char *name)
{
	char *text = hprobe_spec__format_member_name(query->spec, provider, name);

	query->matches->glob = true;
	return text ? hprobe_matches__add(query->matches, hprobe_text__scrub(text, false)) : NULL;
}

int hprobe_match__add_located(struct hprobe_match *match, struct hprobe_location location)
{
	struct hprobe_function func;

	if (!hprobe_binary__find_function_at(location.binary, location.addr, &func)) {
		location.func_addr = func.addr;
		location.func_size = func.size;
		location.symbol = func.name;
	}
	if (location.kind == HPROBE_LOCATION_ENTRY && location.func_addr != location.addr) {
		location.func_size -= location.func_size ? location.addr - location.func_addr : 0;
		location.func_addr = location.addr;
	}
	return hprobe_match__add_location(match, &location);
}

bool hprobe_match__has_inlined(const struct hprobe_match *match)
{
	for (size_t i = 0; i < match->nr_locations; i++) {
		if (match->locations[i].kind == HPROBE_LOCATION_INLINED)
			return true;
	}
	return false;
}
