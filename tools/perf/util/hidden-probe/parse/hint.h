/* SPDX-License-Identifier: GPL-2.0 */
/* Suggestions for an event that perf's parser has rejected. */
#ifndef __PERF_HIDDEN_PROBE_PARSE_HINT_H
#define __PERF_HIDDEN_PROBE_PARSE_HINT_H

/*
 * Returns a hint for the event at the start of @text, which the caller frees, or NULL.
 * @after_probe is true if the previous event of the list is a probe.
 */
char *hprobe_hint__suggest_event(const char *text, bool after_probe);

#endif /* __PERF_HIDDEN_PROBE_PARSE_HINT_H */
