// SPDX-License-Identifier: GPL-2.0
/* A scope or an end event has no row, so its misses and its marks go to the events that use it. */
#include "util/hidden-probe/parse/spec.h"
#include "session.h"

static bool has_inline_instance(const struct hprobe_match *match)
{
	for (size_t i = 0; i < match->nr_locations; i++) {
		if (match->locations[i].kind == HPROBE_LOCATION_INLINED)
			return true;
	}
	return false;
}

/* Returns the reason that the auxiliary @event may have lacked a hit, or NULL. */
static const char *find_reason(const struct hprobe_event *event)
{
	struct hprobe_counts counts = hprobe_event__read_counts(event, HPROBE_ALL_SHARDS);

	if (event->skipped)
		return NULL;
	if (event->match->inexact)
		return hprobe_event__get_inexact_reason(event);
	if (hprobe_misses__get_known(&counts.missed))
		return "The probe missed hits.";
	if (event->request->tracking == HPROBE_TRACK_SCOPE && has_inline_instance(event->match))
		return "Inline instances have no return, so hits inside them are not counted.";
	return NULL;
}

static void mark_request(const struct hprobe_request *request,
			 const struct hprobe_request *auxiliary, const char *option)
{
	const char *reason = NULL;

	for (size_t i = 0; auxiliary && !reason && i < auxiliary->matches.nr; i++)
		reason = find_reason(&auxiliary->events[i]);
	for (size_t i = 0; reason && i < request->matches.nr; i++)
		(void)hprobe_match__mark_inexact(request->events[i].match, "%s %s: %s", option,
						 auxiliary->spec->name, reason);
}

void hprobe_plan__mark_dependents(struct hprobe_plan *plan)
{
	const struct hprobe_request *request;

	list_for_each_entry(request, &plan->requests, node) {
		mark_request(request, request->scope, "--within");
		mark_request(request, request->end, "--end-event");
	}
}
