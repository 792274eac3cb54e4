/* SPDX-License-Identifier: GPL-2.0 */
/* Turns --within, --end-event, --match and --call-tree into requests. */
#ifndef __PERF_HIDDEN_PROBE_FRONTEND_CONTEXT_H
#define __PERF_HIDDEN_PROBE_FRONTEND_CONTEXT_H

struct evsel;
struct hprobe_error;
struct hprobe_session;
struct hprobe_spec;

/*
 * If @evsel is a probe, add the requests of its scope and its end event to @session, which
 * has its own request already. On failure, *@failed_spec is the event at fault.
 */
[[nodiscard]] int evsel__add_probe_context(struct evsel *evsel, struct hprobe_session *session,
					   const struct hprobe_spec **failed_spec,
					   struct hprobe_error *err);

#endif /* __PERF_HIDDEN_PROBE_FRONTEND_CONTEXT_H */
