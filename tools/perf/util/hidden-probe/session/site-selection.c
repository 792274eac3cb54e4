// SPDX-License-Identifier: GPL-2.0
/* Runs the fetch and analysis stages for each event, with the options that it allows. */
#include <errno.h>
#include <inttypes.h>
#include "util/debug.h"
#include "util/hidden-probe/fetch/compiler.h"
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/arch/arch.h"
#include "util/hidden-probe/core/group.h"
#include "util/hidden-probe/analysis/kernel-sites.h"
#include "util/hidden-probe/parse/spec.h"
#include "util/hidden-probe/analysis/user-sites.h"
#include "util/hidden-probe/symbol/binary.h"
#include "session.h"
#include "util/hidden-probe/core/text.h"

static void explain_site(const struct hprobe_event *event, const struct hprobe_site *site)
{
	const struct hprobe_location *location = site->location;
	const char *file = location->module ?: "the kernel";
	char line[1024];

	if (location->binary)
		file = hprobe_binary__get_path(location->binary);
	scnprintf(line, sizeof(line), "%s: %s at %#" PRIx64 " in %s, for %s (%s): %s%s",
		  event->match->name ?: event->request->spec->name,
		  site->info.flags & HPROBE_RETURN ? "return" : "entry", site->addr, file,
		  location->symbol ?: "an address", location->reason, site->reason,
		  site->info.flags & HPROBE_EMULATES ? " (perf runs it)" : "");
	pr_debug("%s\n", hprobe_text__scrub(line, false));
}

static int mark_unpaired_returns(struct hprobe_event *event)
{
	struct hprobe_match *match = event->match;
	const struct hprobe_site *site;

	hprobe_event__for_each_site(event, site) {
		u32 flags = site->info.flags;

		if (flags & HPROBE_GO && flags & HPROBE_32BIT && flags & HPROBE_IF_OPEN)
			return hprobe_match__mark_inexact(
				match,
				"In 32-bit Go, a return in a tail-called function cannot be paired with its call.");
	}
	return 0;
}

static bool has_function_entry(const struct hprobe_match *match)
{
	for (size_t i = 0; i < match->nr_locations; i++) {
		if (match->locations[i].kind == HPROBE_LOCATION_ENTRY)
			return true;
	}
	return false;
}

static int select_event_sites(struct hprobe_compiler *compiler, struct hprobe_event *event,
			      struct hprobe_analyzer *analyzer, struct hprobe_site_opts opts,
			      struct hprobe_error *err)
{
	struct hprobe_plan *plan = event->plan;
	const struct hprobe_spec *spec = event->request->spec;
	struct hprobe_site *site;
	int ret;

	/* A member of a glob is still counted. */
	if ((hprobe_event__times_calls(event) || event->request->tracking == HPROBE_TRACK_SCOPE) &&
	    !has_function_entry(event->match) &&
	    (!event->request->matches.glob || spec->kind == HPROBE_USDT))
		return hprobe_error__set(
			err, -EINVAL,
			"%s needs a function's return, which an inlined copy, a line, an offset or a USDT probe lacks.",
			hprobe_event__times_calls(event) ? "--latency" : "--within");
	ret = hprobe_compiler__compile(compiler, event, err);
	if (ret)
		return ret;

	opts.entries = hprobe_event__tracks_calls(event) || !hprobe_spec__is_return(spec);
	opts.returns = hprobe_event__tracks_calls(event) || hprobe_spec__is_return(spec);
	opts.no_move = spec->stay;
	opts.emulate &= !spec->stay && spec->attach != HPROBE_ATTACH_PERF_EVENT;
	opts.saves_values = hprobe_args__saves_values(event->args);
	opts.keep_regs |= opts.saves_values ? hprobe_args__get_entry_regs(event->args) :
					      hprobe_args__get_regs(event->args);
	if (hprobe_event__has_key(event, HPROBE_OPERAND_STACK))
		opts.keep_regs |= BIT(HPROBE_REG_FP);

	event->first_site = plan->sites.nr;
	if (hprobe_spec__is_kernel(spec))
		ret = hprobe_select_kernel_sites(event->match, &opts, &plan->sites);
	else
		ret = hprobe_analyzer__select_sites(analyzer, event->match, &opts, &plan->sites,
						    err);
	if (ret)
		return ret;
	event->nr_sites = plan->sites.nr - event->first_site;

	if (verbose > 0) {
		hprobe_event__for_each_site(event, site)
			explain_site(event, site);
	}
	return hprobe_spec__is_return(spec) ? mark_unpaired_returns(event) : 0;
}

static int reject_site_count(struct hprobe_error *err)
{
	return hprobe_error__set(err, -E2BIG,
				 "The events need more than %d probes. Use a narrower glob.",
				 HPROBE_MAX_SITES);
}

int hprobe_session__select_sites(struct hprobe_session *session, struct hprobe_error *err)
{
	struct hprobe_plan *plan = &session->plan;
	struct hprobe_site_opts opts = { .keep_regs = plan->options.keep_regs };
	struct hprobe_analyzer *analyzer;
	struct hprobe_event *event;
	size_t nr_locations = 0;
	int ret = 0;

	if (plan->nr_events > HPROBE_MAX_SITES)
		return reject_site_count(err);
	hprobe_plan__for_each_event(plan, event)
		nr_locations += event->match->nr_locations;
	session->backend->ops->get_site_opts(session->backend, &opts);
	analyzer = hprobe_analyzer__new(nr_locations);
	if (!analyzer)
		return -ENOMEM;

	hprobe_plan__for_each_event(plan, event) {
		ret = select_event_sites(session->compiler, event, analyzer, opts, err);
		if (ret)
			ret = hprobe_event__reject(event, ret, err);
		else if (plan->sites.nr > HPROBE_MAX_SITES)
			ret = reject_site_count(err);
		if (ret)
			break;
	}
	hprobe_analyzer__delete(analyzer);
	return ret;
}
