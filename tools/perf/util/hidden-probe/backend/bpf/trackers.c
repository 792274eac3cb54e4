// SPDX-License-Identifier: GPL-2.0
/* Describes the trackers of bpf_skel/hidden_probe/context_abi.h, and reports their anomalies. */
#include <errno.h>
#include <linux/kernel.h>
#include "util/bpf_skel/hidden_probe/group_abi.h"
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/parse/spec.h"
#include "bpf.h"
#include "skeleton.h"

static const char *const anomaly_notes[HPROBE_NR_ANOMALIES] = {
	[HPROBE_ANOMALY_TABLE_FULL] =
		"The table of open calls was full. Raise probe.max-calls with perf config.",
	[HPROBE_ANOMALY_NO_RETURN] =
		"A call of the --within function ended without a return, as by an exception, so its end was inferred from the stack.",
	[HPROBE_ANOMALY_NO_ENTRY] =
		"A call of the --within function began before the probes, or on another thread or stack.",
	[HPROBE_ANOMALY_TAIL_CALL] =
		"A call of the --within function ended in a tail call that has no probe, so its end was inferred from the stack.",
};

/* Set the members of @event->context that depend on its sites. Returns the flags of all. */
static u32 describe_sites(struct hprobe_event *event)
{
	struct hprobe_event_context *context = &event->context;
	const struct hprobe_site *site;
	u32 flags = 0;

	context->function_size = UINT32_MAX;
	hprobe_event__for_each_site(event, site) {
		const struct hprobe_location *location = site->location;

		flags |= site->info.flags;
		if (location->kind != HPROBE_LOCATION_ENTRY)
			continue;
		context->function_size = min_t(u64, context->function_size, location->func_size);
		context->may_tail_call |= site->addr - location->func_addr >= location->func_size;
	}
	context->may_tail_call |= !!(flags & (HPROBE_KERNEL | HPROBE_IF_OPEN));
	return flags;
}

static void describe_request(struct hprobe_bpf *bpf, const struct hprobe_request *request)
{
	struct hprobe_tracker *tracker = &bpf->skel->bss->trackers[request->tracker];
	struct hidden_probe_bpf__rodata *flags = bpf->skel->rodata;

	for (size_t i = request->matches.nr; i--;) {
		struct hprobe_event *event = &request->events[i];
		struct hprobe_event_context *context = &event->context;

		context->tracking = request->tracking;
		context->tracker = request->tracker;
		context->scope = request->scope ? request->scope->tracker : 0;
		if (!request->tracking || event->skipped)
			continue;
		tracker->is_go |= (describe_sites(event) & (HPROBE_GO | HPROBE_32BIT)) == HPROBE_GO;
		tracker->shares_returns |= context->may_tail_call && request->matches.nr > 1;
		if (request->tracking != HPROBE_TRACK_END) {
			tracker->tracking = request->tracking;
			tracker->start_event = event->index;
		}
	}
	flags->tracks_goroutines |= tracker->is_go;
	flags->use_scopes |= request->tracking == HPROBE_TRACK_SCOPE;
	flags->use_spans |= request->tracking == HPROBE_TRACK_START;
	flags->use_call_tree |= request->tracking == HPROBE_TRACK_PATH;
	flags->use_call_depth |= request->tracking == HPROBE_TRACK_DEPTH;
	flags->use_matches |= !!request->match_field;
}

static int check_match_types(const struct hprobe_request *start, struct hprobe_error *err)
{
	bool is_string = start->events->context.match_kind == HPROBE_OPERAND_STRING;

	if (is_string == (start->end->events->context.match_kind == HPROBE_OPERAND_STRING))
		return 0;
	start->events->plan->failed_event = start->events;
	return hprobe_error__set(err, -EINVAL,
				 "--match: '%s' is a string in only one of the events.",
				 start->match_field);
}

int hprobe_bpf__configure_trackers(struct hprobe_bpf *bpf, u32 max_calls, struct hprobe_error *err)
{
	u32 nr_trackers = bpf->plan->options.call_tree;
	struct hprobe_request *request;

	/* A start uses the tracker of its end, and all paths use the first. */
	list_for_each_entry(request, &bpf->plan->requests, node) {
		if (hprobe_request__is_auxiliary(request))
			request->tracker = ++nr_trackers;
	}
	if (!nr_trackers)
		return 0;
	if (nr_trackers >= HPROBE_MAX_TRACKERS)
		return hprobe_error__set(
			err, -E2BIG,
			"The count of --within and --end-event options, %u, exceeds the limit of %d.",
			nr_trackers, HPROBE_MAX_TRACKERS - 1);

	list_for_each_entry(request, &bpf->plan->requests, node) {
		if (request->end && check_match_types(request, err))
			return -EINVAL;
		if (request->end)
			request->tracker = request->end->tracker;
		else if (request->tracking && !hprobe_request__is_auxiliary(request))
			request->tracker = 1;
		describe_request(bpf, request);
	}
	bpf->skel->rodata->nr_trackers = nr_trackers;
	return bpf_map__set_max_entries(bpf->skel->maps.open_calls, max_calls);
}

void hprobe_bpf__mark_anomalies(struct hprobe_bpf *bpf)
{
	const struct hprobe_tracker *trackers = bpf->skel->bss->trackers;
	struct hprobe_event *event;

	hprobe_plan__for_each_event(bpf->plan, event) {
		for (int i = 0; i < HPROBE_NR_ANOMALIES; i++) {
			if (!hprobe_request__is_auxiliary(event->request) &&
			    (trackers[event->context.tracker].anomalies[i] ||
			     trackers[event->context.scope].anomalies[i]))
				(void)hprobe_match__mark_inexact(event->match, "%s",
								 anomaly_notes[i]);
		}
	}
}
