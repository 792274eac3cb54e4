// SPDX-License-Identifier: GPL-2.0
/* Accessors for the results that an evsel carries. */
#include <linux/zalloc.h>
#include "util/evsel.h"
#include "util/hidden-probe/core/plan.h"
#include "evsel.h"
#include "interval-counts.h"

struct hprobe_interval_counts *evsel__get_interval_counts(struct evsel *evsel)
{
	if (!evsel->interval_counts)
		evsel->interval_counts = zalloc(sizeof(*evsel->interval_counts));
	return evsel->interval_counts;
}

const char *evsel__get_inexact_reason(const struct evsel *evsel)
{
	if (evsel__get_probe_event(evsel))
		return hprobe_event__get_inexact_reason(evsel->probe->event);
	return evsel->interval_counts ? evsel->interval_counts->stored_inexact_reason : NULL;
}
