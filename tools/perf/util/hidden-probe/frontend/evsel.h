/* SPDX-License-Identifier: GPL-2.0 */
/* The probe state of an evsel for which evsel__is_hidden_probe() is true. */
#ifndef __PERF_HIDDEN_PROBE_FRONTEND_EVSEL_H
#define __PERF_HIDDEN_PROBE_FRONTEND_EVSEL_H

#include "util/evsel.h"

/* The attr of a counted probe is a software event with this config. It is never opened. */
constexpr u64 HPROBE_CONFIG = 9999;

struct hprobe_evsel {
	struct hprobe_spec *spec;
	struct hprobe_spec *scope; /* of --within, or NULL */
	struct hprobe_spec *end;   /* of --end-event, or NULL */
	const char *match_field;   /* of --match, or NULL */
	bool is_tree_return;	   /* perf trace --call-tree has added it */
	bool timed;		   /* see struct hprobe_request */

	/* evlist__prepare_probes() sets the rest. */
	char *filter; /* moved from evsel->filter, so that perf does not pass it to the kernel */
	struct hprobe_request *request;
	struct hprobe_event *event;
	bool owns_session; /* freeing this evsel deletes the session */

	/* Only in the temporary evsel that stands for several rows, see stat/glob-rows.c. */
	size_t nr_merged;
	struct hprobe_group *merged_total; /* or NULL */
};

/* Returns the event of @evsel, or NULL unless it is an attached probe. */
static inline struct hprobe_event *evsel__get_probe_event(const struct evsel *evsel)
{
	return evsel__is_hidden_probe(evsel) ? evsel->probe->event : NULL;
}

/* Make @evsel an event of hprobe_pmu, with a new reference to @spec. */
[[nodiscard]] int evsel__set_probe(struct evsel *evsel, struct hprobe_spec *spec);
/* Set the name of @evsel to @name[:@modifiers], without control characters. */
[[nodiscard]] int evsel__set_probe_name(struct evsel *evsel, const char *name,
					const char *modifiers);
/*
 * stat/counter.c: fill @evsel->counts and mark them as loaded. A counted probe has no
 * descriptor, so this must precede each read of the counters by perf stat.
 */
void evsel__load_probe_counts(struct evsel *evsel);

#endif /* __PERF_HIDDEN_PROBE_FRONTEND_EVSEL_H */
