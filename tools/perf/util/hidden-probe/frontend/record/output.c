// SPDX-License-Identifier: GPL-2.0
/*
 * Samples go to BPF output events, one for each event and CPU. These belong to
 * no task and are always enabled: the BPF program decides what is a hit.
 *
 * Enabling an event makes the kernel reschedule all others on that CPU. So the
 * output of a glob's first member, the carrier, receives the samples of all
 * members. The other outputs stay disabled and only supply IDs.
 *
 * An output omits the fields that the program can send at a lower cost. See rewrite.c.
 */
#include <errno.h>
#include <limits.h>
#include <unistd.h>
#include <linux/kernel.h>
#include "perf-sys.h"
#include "util/evsel.h"
#include "util/bpf_skel/hidden_probe/sample_abi.h"
#include "util/hidden-probe/frontend/evsel.h"
#include "util/hidden-probe/parse/spec.h"
#include "util/hidden-probe/session/session.h"
#include "output.h"

static struct hprobe_backend *get_backend(const struct evsel *evsel)
{
	return hprobe_event__get_session(evsel->probe->event)->backend;
}

u32 evsel__get_probe_max_stack(const struct evsel *evsel)
{
	const struct perf_event_attr *attr = &evsel->core.attr;
	u32 limit = get_backend(evsel)->max_stack;

	if (!evsel__has_callchain(evsel) || attr->exclude_callchain_user ||
	    hprobe_spec__is_kernel(evsel->probe->spec))
		return 0;
	return attr->sample_max_stack ? min_t(u32, attr->sample_max_stack, limit) : limit;
}

u64 evsel__get_probe_output_type(const struct evsel *evsel)
{
	u64 omitted = PERF_SAMPLE_IP | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD;
	u64 type;

	if (get_backend(evsel)->samples_have_pids)
		omitted |= PERF_SAMPLE_TID;
	if (evsel__get_probe_max_stack(evsel))
		omitted |= PERF_SAMPLE_CALLCHAIN;
	type = evsel->core.attr.sample_type & ~omitted;
	return type == (HPROBE_BARE_SAMPLE | PERF_SAMPLE_IDENTIFIER) ? HPROBE_BARE_SAMPLE : type;
}

static const struct hprobe_event *find_carrier(const struct evsel *evsel)
{
	const struct hprobe_event *first = evsel->probe->event->request->events;

	/* perf trace closes an event once it has printed max_events samples. */
	if (evsel->max_events != ULONG_MAX)
		return evsel->probe->event;
	while (first->skipped)
		first++;
	return first;
}

int evsel__open_probe_output(struct evsel *evsel, int cpu)
{
	struct hprobe_backend *backend = get_backend(evsel);
	struct hprobe_event *event = evsel->probe->event;
	struct hprobe_sampling sampling = {
		.period = evsel->core.attr.sample_period,
		.carrier = find_carrier(evsel)->index,
		.max_stack = evsel__get_probe_max_stack(evsel),
	};
	struct perf_event_attr output = evsel->core.attr;
	int fd, ret;

	event->priv = evsel;
	output.type = PERF_TYPE_SOFTWARE;
	output.config = PERF_COUNT_SW_BPF_OUTPUT;
	output.sample_period = 1;
	output.sample_type = evsel__get_probe_output_type(evsel);
	output.disabled = event->index != sampling.carrier;
	output.enable_on_exec = false;
	output.inherit = false;
	output.inherit_stat = false;

	fd = sys_perf_event_open(&output, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	ret = fd < 0 ? 0 : backend->ops->connect_output(backend, event, &sampling, cpu, fd);
	if (!ret)
		return fd;
	close(fd);
	errno = -ret;
	return -1;
}
