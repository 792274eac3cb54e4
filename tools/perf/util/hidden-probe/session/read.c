// SPDX-License-Identifier: GPL-2.0
/* Enables and disables the events of a session, and reads their results from the back end. */
#include <linux/kernel.h>
#include "util/time-utils.h"
#include "util/hidden-probe/parse/spec.h"
#include "util/hidden-probe/resolve/resolve.h"
#include "session.h"

/* The kernel counts misses whenever a probe is armed, and not only while its event is enabled. */
static void account_interval(struct hprobe_event *event, u64 elapsed_ns)
{
	struct hprobe_misses increase =
		hprobe_misses__sub(&event->kernel_misses, &event->accounted);

	event->accounted = event->kernel_misses;
	if (!event->enabled)
		return;
	event->enabled_ns += elapsed_ns;
	if (!event->request->muted)
		event->counted_misses = hprobe_misses__add(&event->counted_misses, &increase);
}

void hprobe_session__refresh(struct hprobe_session *session)
{
	struct hprobe_event *event;
	u64 now = rdclock();

	session->backend->ops->refresh(session->backend);
	hprobe_resolver__check_files(session->resolver);
	hprobe_plan__for_each_event(&session->plan, event)
		account_interval(event, now - session->refreshed_ns);
	session->refreshed_ns = now;
	hprobe_plan__mark_dependents(&session->plan);
}

/* Events are disabled before the refresh and enabled after it, so it causes none of their hits. */
void hprobe_session__apply_enable_requests(struct hprobe_session *session)
{
	struct hprobe_backend *backend = session->backend;
	struct hprobe_event *event;
	bool changed = false;

	hprobe_plan__for_each_event(&session->plan, event) {
		changed |= event->enable_requested != event->enabled;
		if (!event->enable_requested)
			backend->ops->set_enabled(backend, event, false);
	}
	if (!changed)
		return;

	hprobe_session__refresh(session);
	hprobe_plan__for_each_event(&session->plan, event) {
		event->enabled = event->enable_requested;
		if (event->enabled && !event->request->muted)
			backend->ops->set_enabled(backend, event, true);
	}
}

bool hprobe_event__is_upper_bound(const struct hprobe_event *event,
				  const struct hprobe_misses *missed)
{
	const struct hprobe_target *target = &event->plan->target;
	const struct hprobe_request *request = event->request;

	if (hprobe_spec__is_kernel(request->spec))
		return missed->shared || target->tasks != HPROBE_ANY_TASK || target->cpus ||
		       target->has_uid || request->cgroup || request->filter || request->scope;
	return missed->by[HPROBE_TABLE_FULL] &&
	       (hprobe_event__get_session(event)->backend->has_untracked_tasks || request->filter ||
		request->scope);
}

struct hprobe_counts hprobe_event__read_counts(const struct hprobe_event *event, u32 shard)
{
	struct hprobe_backend *backend = hprobe_event__get_session(event)->backend;
	struct hprobe_counts counts = {
		.missed = event->counted_misses,
		.enabled_ns = event->enabled_ns,
		.nr_sites = event->nr_sites,
	};

	if (shard != HPROBE_ALL_SHARDS)
		backend->ops->read_counts(backend, event, shard, &counts);
	for (u32 i = 0; shard == HPROBE_ALL_SHARDS && i < backend->nr_shards; i++)
		backend->ops->read_counts(backend, event, i, &counts);
	/* The counters may have advanced since the groups were read, and the two must agree. */
	if (shard == HPROBE_ALL_SHARDS && event->operands)
		counts.hits = event->grouped_hits;
	counts.missed_is_upper_bound = hprobe_event__is_upper_bound(event, &counts.missed);
	return counts;
}

bool hprobe_event__read_histogram(struct hprobe_event *event, enum hprobe_reader reader,
				  struct hprobe_histogram *histogram)
{
	struct hprobe_backend *backend = hprobe_event__get_session(event)->backend;

	if (!backend->ops->read_histogram(backend, event, histogram))
		return false;
	for (int i = 0; i < HPROBE_NR_READERS; i++) {
		event->extremes[i].not_min = max(event->extremes[i].not_min, histogram->not_min);
		event->extremes[i].max = max(event->extremes[i].max, histogram->max);
	}
	histogram->not_min = event->extremes[reader].not_min;
	histogram->max = event->extremes[reader].max;
	return true;
}
