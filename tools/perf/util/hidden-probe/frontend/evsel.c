// SPDX-License-Identifier: GPL-2.0
/* Creates, names, copies and frees the probe part of an evsel. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <linux/kconfig.h>
#include <linux/zalloc.h>
#include "util/hidden-probe/core/text.h"
#include "util/hidden-probe/parse/spec.h"
#include "evlist.h"
#include "evsel.h"
#include "interval-counts.h"

struct stat_driver stat_driver;
bool trace_call_tree;

bool evsel__has_probe_attr(const struct evsel *evsel)
{
	return evsel->core.attr.type == PERF_TYPE_SOFTWARE &&
	       evsel->core.attr.config == HPROBE_CONFIG;
}

bool evsel__can_append_tp_filter(const struct evsel *evsel)
{
	if (evsel__is_hidden_probe(evsel))
		return !evsel->probe->event;
	return evsel->core.attr.type == PERF_TYPE_TRACEPOINT;
}

int evsel__set_probe(struct evsel *evsel, struct hprobe_spec *spec)
{
	evsel->probe = zalloc(sizeof(*evsel->probe));
	if (!evsel->probe)
		return -ENOMEM;
	evsel->probe->spec = hprobe_spec__get(spec);
	evsel->pmu = &hprobe_pmu;
	/* Otherwise "perf stat -A" would add the PMU's name to the event's. */
	evsel->uniquified_name = true;
	return 0;
}

int evsel__set_probe_name(struct evsel *evsel, const char *name, const char *modifiers)
{
	char *full;

	if (asprintf(&full, "%s%s%s", name, modifiers ? ":" : "", modifiers ?: "") < 0)
		return -ENOMEM;
	free(evsel->name);
	evsel->name = hprobe_text__scrub(full, false);
	return 0;
}

int evsel__copy_probe(struct evsel *evsel, const struct evsel *orig)
{
	if (!evsel__is_hidden_probe(orig))
		return 0;
	if (evsel__set_probe(evsel, orig->probe->spec))
		return -ENOMEM;
	evsel->probe->scope = orig->probe->scope ? hprobe_spec__get(orig->probe->scope) : NULL;
	evsel->probe->end = orig->probe->end ? hprobe_spec__get(orig->probe->end) : NULL;
	evsel->probe->match_field = orig->probe->match_field;
	return 0;
}

void evsel__free_probe(struct evsel *evsel)
{
	if (evsel->interval_counts)
		free(evsel->interval_counts->stored_inexact_reason);
	zfree(&evsel->interval_counts);
	if (!evsel->probe)
		return;
	if (__is_defined(HAVE_HIDDEN_PROBE_SUPPORT) && evsel->probe->owns_session)
		hprobe_evlist__delete_session();
	hprobe_spec__put(evsel->probe->spec);
	hprobe_spec__put(evsel->probe->scope);
	hprobe_spec__put(evsel->probe->end);
	free(evsel->probe->filter);
	zfree(&evsel->probe);
}
