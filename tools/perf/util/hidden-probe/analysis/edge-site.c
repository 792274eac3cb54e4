// SPDX-License-Identifier: GPL-2.0
/*
 * Selects the sites that count one control-flow edge into a location. An inline instance that
 * starts with a loop is entered on some of the edges to its first instruction only.
 */
#include <inttypes.h>
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/core/location.h"
#include "util/hidden-probe/core/site.h"
#include "entry-site.h"
#include "user-sites.h"

struct hprobe_site hprobe_entry__make_jump_site(const struct hprobe_entry *entry,
						const struct hprobe_insn *jump, u32 flags)
{
	return (struct hprobe_site){
		.location = entry->location,
		.addr = jump->addr,
		.stepped = !hprobe_insn__is_emulated(entry->decoded, jump),
		.info.flags = flags | (jump->flow == HPROBE_FLOW_BRANCH ? HPROBE_IF_TAKEN : 0),
		.info.ip_delta = jump->addr - entry->location->addr,
		.info.branch.cond = jump->cond,
	};
}

/* Whether a probe on @source sees the state that the event needs at the location. */
static bool can_probe_source(const struct hprobe_entry *entry, const struct hprobe_insn *source,
			     const struct hprobe_site_opts *opts)
{
	struct hprobe_effects effects;

	if (!hprobe_insn__is_supported(entry->decoded, source))
		return false;
	if (hprobe_insn__jumps(source) || source->nop)
		return true;
	if (source->flow != HPROBE_FLOW_NEXT)
		return false;
	hprobe_decoded_function__get_effects(entry->decoded, source, &effects);
	return !opts->keep_regs ||
	       (effects.known && !effects.sp_change && effects.access != HPROBE_ACCESS_STORE &&
		!(effects.writes & opts->keep_regs));
}

/* Probe the location itself, and discount each jump to it. That costs two traps per jump. */
static int add_discounting_sites(const struct hprobe_entry *entry,
				 const struct hprobe_site_opts *opts, u32 flags,
				 struct hprobe_sites *sites, struct hprobe_error *err)
{
	struct hprobe_entry start = *entry;
	const struct hprobe_insn *next;
	struct hprobe_site site;
	int ret;

	/* Pass unsupported instructions even if they may fault, unless a value is needed. */
	while (!opts->keep_regs && !hprobe_insn__is_supported(entry->decoded, start.first) &&
	       start.first->flow == HPROBE_FLOW_NEXT &&
	       (next = hprobe_decoded_function__get_next(entry->decoded, start.first)) &&
	       !next->marks)
		start.first = next;
	ret = hprobe_entry__select_site(&start, opts, &site, err);
	if (ret)
		return ret;
	site.info.flags |= flags | HPROBE_LOOP_HEAD;
	ret = hprobe_sites__add(sites, &site);
	hprobe_array__for_each(&entry->decoded->insns, jump) {
		if (ret || !hprobe_insn__jumps(jump) || jump->target != entry->location->addr)
			continue;
		site = hprobe_entry__make_jump_site(entry, jump, HPROBE_LOOPS_BACK);
		site.reason = "a jump to the inline instance, which is no call";
		ret = hprobe_sites__add(sites, &site);
	}
	return ret;
}

int hprobe_entry__select_edge_sites(const struct hprobe_entry *entry,
				    const struct hprobe_site_opts *opts, u32 flags,
				    struct hprobe_sites *sites, struct hprobe_error *err)
{
	const struct hprobe_location *location = entry->location;
	struct hprobe_insn source;
	struct hprobe_site site;

	if (location->edge_source == location->addr ||
	    hprobe_binary__decode(entry->decoded->code->binary, location->edge_source, &source) ||
	    !can_probe_source(entry, &source, opts))
		return add_discounting_sites(entry, opts, flags, sites, err);

	site = hprobe_entry__make_jump_site(entry, &source, flags);
	site.reason = "on the edge that enters the inline instance";
	/* Condition codes come in pairs that negate each other. */
	if (source.flow == HPROBE_FLOW_BRANCH && source.target != location->addr)
		site.info.branch.cond ^= 1;
	return hprobe_sites__add(sites, &site);
}
