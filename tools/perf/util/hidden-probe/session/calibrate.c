// SPDX-License-Identifier: GPL-2.0
/*
 * Measures the overhead of latency probes. A second session times an empty function
 * for each kind of probe in use. That duration is the return from the entry probe
 * plus the trap into the return probe.
 */
#include <link.h>
#include <unistd.h>
#include <linux/kernel.h>
#include "util/debug.h"
#include "util/hidden-probe/arch/arch.h"
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/resolve/kernel.h"
#include "session.h"
#include "util/hidden-probe/parse/spec.h"
#include "util/hidden-probe/core/histogram.h"

constexpr int CALL_COUNT = 64;

enum probe_kind {
	PROBE_EMULATED,
	PROBE_STEPPED,
	PROBE_KPROBE,
	PROBE_FENTRY,
	PROBE_MULTI,
	NR_PROBE_KINDS,
};

/* In assembly, since the stack protector gives even a naked function a prologue. */
#define DEFINE_EMPTY_FUNCTION(name, first)                                                      \
	asm(".pushsection .text; .type " #name ", @function; " #name ": .cfi_startproc; " first \
	    "; nop; ret; .cfi_endproc; .size " #name ", . - " #name "; .popsection")

DEFINE_EMPTY_FUNCTION(emulated_entry, HPROBE_EMULATED_ASM);
DEFINE_EMPTY_FUNCTION(stepped_entry, HPROBE_STEPPED_ASM);

__attribute__((visibility("hidden"))) void emulated_entry(void);
__attribute__((visibility("hidden"))) void stepped_entry(void);

static void call_getppid(void)
{
	getppid();
}

static const struct {
	void (*call)(void);
	const char *kernel_event;
} calibration_probes[NR_PROBE_KINDS] = {
	[PROBE_EMULATED] = { emulated_entry, NULL },
	[PROBE_STEPPED] = { stepped_entry, NULL },
	[PROBE_KPROBE] = { call_getppid, "kprobe:__task_pid_nr_ns/attach=perf-event/" },
	[PROBE_FENTRY] = { call_getppid, "kprobe:__task_pid_nr_ns/attach=fentry/" },
	[PROBE_MULTI] = { call_getppid, "kprobe:__task_pid_nr_ns/attach=multi/" },
};

static enum probe_kind get_probe_kind(const struct hprobe_event *event)
{
	const struct hprobe_site *site;

	if (event->attach == HPROBE_ATTACH_MULTI)
		return PROBE_MULTI;
	if (hprobe_spec__is_kernel(event->request->spec))
		return event->attach == HPROBE_ATTACH_FENTRY ? PROBE_FENTRY : PROBE_KPROBE;
	hprobe_event__for_each_site(event, site) {
		if (site->stepped && site->info.flags & HPROBE_ENTRY)
			return PROBE_STEPPED;
	}
	return PROBE_EMULATED;
}

static int add_calibration_probe(struct hprobe_session *calibration, enum probe_kind kind,
				 struct hprobe_request **added, struct hprobe_error *err)
{
	struct hprobe_request request = { .cgroup_fd = -1 };
	char text[128];
	int ret;

	/* By address, since an installed perf is stripped. */
	scnprintf(text, sizeof(text), "uprobe:/proc/self/exe:%#lx/move=0/",
		  (unsigned long)calibration_probes[kind].call - _r_debug.r_map->l_addr);
	ret = hprobe_spec__parse(calibration_probes[kind].kernel_event ?: text, &request.spec, err);
	if (ret)
		return ret;
	ret = hprobe_session__add(calibration, &request, added, err);
	hprobe_spec__put(request.spec);
	return ret;
}

static u64 measure_overhead(struct hprobe_event *event, enum probe_kind kind)
{
	struct hprobe_histogram histogram;
	struct hprobe_latency latency;

	event->enable_requested = true;
	hprobe_session__apply_enable_requests(hprobe_event__get_session(event));
	for (int i = 0; i < CALL_COUNT; i++)
		calibration_probes[kind].call();
	if (!hprobe_event__read_histogram(event, HPROBE_READER_REPORT, &histogram))
		return HPROBE_UNKNOWN;
	hprobe_histogram__summarize(&histogram, &latency);
	return latency.calls ? latency.p50 : HPROBE_UNKNOWN;
}

void hprobe_session__calibrate(struct hprobe_session *session)
{
	struct hprobe_session *calibration = hprobe_session__new(
		session->backend->ops, &(struct hprobe_options){ .latency = true },
		&(struct hprobe_target){ .is_perf = true });
	struct hprobe_request *requests[NR_PROBE_KINDS] = {};
	struct hprobe_error err = {};
	struct hprobe_event *event;
	u64 overhead[NR_PROBE_KINDS];
	int ret = !calibration;

	if (calibration)
		hprobe_kernel__swap_tables(calibration->kernel, session->kernel);
	hprobe_plan__for_each_event(&session->plan, event) {
		enum probe_kind kind = get_probe_kind(event);

		if (!ret && !event->skipped && !hprobe_request__is_auxiliary(event->request) &&
		    !requests[kind])
			ret = add_calibration_probe(calibration, kind, &requests[kind], &err);
	}
	ret = ret ?: hprobe_session__start(calibration, &err);
	if (ret)
		pr_debug("Cannot measure the probes' own time: %s\n", err.text);

	for (int kind = 0; kind < NR_PROBE_KINDS; kind++) {
		overhead[kind] = HPROBE_UNKNOWN;
		if (!ret && requests[kind])
			overhead[kind] = measure_overhead(requests[kind]->events, kind);
	}
	hprobe_plan__for_each_event(&session->plan, event)
		event->overhead_ns = overhead[get_probe_kind(event)];
	if (calibration)
		hprobe_kernel__swap_tables(calibration->kernel, session->kernel);
	hprobe_session__delete(calibration);
}
