// SPDX-License-Identifier: GPL-2.0
/* Creates and rejects the events of a plan. */
#include <errno.h>
#include <stdlib.h>
#include "util/debug.h"
#include "error.h"
#include "plan.h"
#include "text.h"

int hprobe_event__reject(struct hprobe_event *event, int code, const struct hprobe_error *err)
{
	struct hprobe_error reason = *err;
	/* These errors do not depend on the function, so the next member would fail too. */
	bool general = code == -ENOMEM || code == -EMFILE || code == -EPERM || code == -EACCES;

	/* Once the command is forked, the members of a glob have rows and cannot be skipped. */
	if (general || !event->request->matches.glob || event->plan->target.command_pid) {
		event->plan->failed_event = event;
		return code;
	}
	pr_debug("Skipping %s\n", hprobe_text__scrub(reason.text, true));
	event->skipped = true;
	return 0;
}

int hprobe_plan__create_events(struct hprobe_plan *plan)
{
	struct hprobe_request *request;
	struct hprobe_event *event;
	size_t nr = 0;

	plan->nr_events = 0;
	list_for_each_entry(request, &plan->requests, node)
		nr += request->matches.nr;
	plan->events = calloc(nr, sizeof(*event));
	if (!plan->events)
		return -ENOMEM;

	list_for_each_entry(request, &plan->requests, node) {
		request->events = &plan->events[plan->nr_events];
		for (size_t i = 0; i < request->matches.nr; i++) {
			event = &request->events[i];
			event->plan = plan;
			event->request = request;
			event->match = &request->matches.entries[i];
			event->index = plan->nr_events++;
			event->enable_requested = hprobe_request__is_auxiliary(request);
		}
	}
	return 0;
}

/* The error message of the last member is still set, and serves for the whole glob. */
int hprobe_plan__check_globs(struct hprobe_plan *plan)
{
	struct hprobe_request *request;

	list_for_each_entry(request, &plan->requests, node) {
		size_t i = 0;

		while (i < request->matches.nr && request->events[i].skipped)
			i++;
		if (i == request->matches.nr) {
			plan->failed_event = &request->events[i - 1];
			return -EINVAL;
		}
	}
	return 0;
}
