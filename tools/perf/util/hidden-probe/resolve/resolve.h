/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The resolve stage translates the names in an event into code addresses.
 *
 * Its input is a parsed struct hprobe_spec, and a struct hprobe_scope that identifies the
 * target. Its output is a struct hprobe_matches, which has one match for a name and one for
 * each member of a glob. A match lists every location at which a call begins: symbols, clones,
 * IFUNC implementations and inline instances. If the hits at those locations may differ from
 * the calls, the match is marked inexact with a reason.
 *
 * This header is the interface for user programs, and kernel.h is that for the kernel. A
 * resolver reads each file once, however many events name it.
 */
#ifndef __PERF_HIDDEN_PROBE_RESOLVE_RESOLVE_H
#define __PERF_HIDDEN_PROBE_RESOLVE_RESOLVE_H

#include <stddef.h>
#include <sys/types.h>

struct hprobe_binary;
struct hprobe_error;
struct hprobe_matches;
struct hprobe_resolver;
struct hprobe_spec;

/* The target for which names are resolved. Without @argv and @tids, it is any new process. */
struct hprobe_scope {
	const char *const *argv; /* of the command that perf is about to run, or NULL */
	const pid_t *tids;	 /* running threads */
	size_t nr_tids;
	bool is_system_wide; /* the target is more than the command */
	bool names_only;     /* for a listing: a match need not have all its locations */
};

struct hprobe_resolver *hprobe_resolver__new(const struct hprobe_scope *scope);
void hprobe_resolver__delete(struct hprobe_resolver *resolver);

/* On success, @matches has at least one match, and each match has at least one location. */
[[nodiscard]] int hprobe_resolver__resolve(struct hprobe_resolver *resolver,
					   const struct hprobe_spec *spec,
					   struct hprobe_matches *matches,
					   struct hprobe_error *err);

/*
 * Mark each match returned so far as inexact if its file has been replaced, or if a running
 * target maps another copy of it. The matches must still exist.
 */
void hprobe_resolver__check_files(struct hprobe_resolver *resolver);

/*
 * Returns the reason that @binary had no hits, or NULL if none is known. @resolver owns the
 * text.
 */
const char *hprobe_resolver__explain_zero(struct hprobe_resolver *resolver,
					  const struct hprobe_binary *binary);

#endif /* __PERF_HIDDEN_PROBE_RESOLVE_RESOLVE_H */
