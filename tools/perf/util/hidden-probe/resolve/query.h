/* SPDX-License-Identifier: GPL-2.0 */
/* The state of resolving one spec, and the resolver function for each form of WHERE. */
#ifndef __PERF_HIDDEN_PROBE_RESOLVE_QUERY_H
#define __PERF_HIDDEN_PROBE_RESOLVE_QUERY_H

#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/core/location.h"
#include "util/hidden-probe/parse/spec.h"
#include "util/hidden-probe/symbol/binary-internal.h"
#include "util/hidden-probe/arch/arch.h"
#include "locate.h"
#include "util/hidden-probe/symbol/name.h"

struct hprobe_go_tree;

struct hprobe_query {
	const struct hprobe_spec *spec;
	struct hprobe_locator *locator;
	struct hprobe_binaries binaries;
	bool names_only; /* one location for each match is enough */
	struct hprobe_matches *matches;
	struct hprobe_error *err;
};

/* A symbol that matches the spec. */
struct hprobe_candidate {
	struct hprobe_binary *binary;
	struct hprobe_symbol symbol;
	struct hprobe_name name;
	char *member;  /* the name under which a glob lists it */
	bool verbatim; /* the spec gives its name with the suffixes */
};

/* Returns true if a call can begin at @candidate. */
static inline bool hprobe_candidate__is_entry(const struct hprobe_candidate *candidate)
{
	return candidate->verbatim || candidate->name.suffix < HPROBE_SUFFIX_PART;
}

/* The candidates that have one name. */
struct hprobe_candidate_group {
	const char *name;
	struct hprobe_candidate *entries;
	size_t nr;
};

[[nodiscard]] int hprobe_query__resolve_name(struct hprobe_query *query);
[[nodiscard]] int hprobe_query__resolve_line(struct hprobe_query *query);
[[nodiscard]] int hprobe_query__resolve_usdt(struct hprobe_query *query);

/*
 * Set *@name to the name of the function for which @pattern is an alternative spelling, or to
 * NULL. The caller frees it.
 */
[[nodiscard]] int hprobe_query__find_spelling(struct hprobe_query *query, const char *pattern,
					      char **name);

/* Set the error of @query to the reason that no function matches @pattern. Returns -ENOENT. */
[[nodiscard]] int hprobe_query__report_missing(struct hprobe_query *query, const char *pattern);

/* These add locations to @match. If they add none, the note of @match has the reason. */
[[nodiscard]] int hprobe_query__add_copies(struct hprobe_query *query,
					   const struct hprobe_candidate_group *group,
					   struct hprobe_match *match);
[[nodiscard]] int hprobe_query__add_inlined(struct hprobe_query *query,
					    const struct hprobe_candidate_group *group,
					    struct hprobe_match *match);
[[nodiscard]] int hprobe_query__add_go_inlined(struct hprobe_query *query, const char *name,
					       struct hprobe_match *match);
[[nodiscard]] int hprobe_query__add_ifunc(struct hprobe_query *query,
					  const struct hprobe_candidate *ifunc,
					  struct hprobe_match *match);

static inline const char *hprobe_query__get_path(const struct hprobe_query *query)
{
	return query->binaries.entries[0]->path;
}

/* Returns true if the name in the spec of @query may be a glob. */
bool hprobe_query__may_glob(const struct hprobe_query *query);

/* Append the match for the glob member @name. @provider is its USDT provider, or NULL. */
struct hprobe_match *hprobe_query__add_member(struct hprobe_query *query, const char *provider,
					      const char *name);

/* Add @location to @match, with the fields of its enclosing function filled in. */
[[nodiscard]] int hprobe_match__add_located(struct hprobe_match *match,
					    struct hprobe_location location);
bool hprobe_match__has_inlined(const struct hprobe_match *match);

/*
 * Append the addresses outside the function at @addr that its instructions refer to: with @exits
 * the targets of its direct jumps and calls, and otherwise the operands of all other instructions.
 */
[[nodiscard]] int hprobe_code__list_references(struct hprobe_binary *binary, u64 addr, bool exits,
					       struct hprobe_offsets *found);
/* Returns true if one of those addresses is among the sorted @targets. */
bool hprobe_code__refers_to_any(struct hprobe_binary *binary, u64 addr, bool exits,
				const struct hprobe_offsets *targets);

/* Returns true if the function at @from jumps to or calls @to. */
bool hprobe_code__leads_to(struct hprobe_binary *binary, u64 from, u64 to);

/* folding.c: detects distinct source functions that share their machine code. */

/* Mark @match as inexact if @candidate is folded with a function that is not in @group. */
[[nodiscard]] int hprobe_folding__mark(const struct hprobe_query *query,
				       const struct hprobe_candidate_group *group,
				       const struct hprobe_candidate *candidate,
				       struct hprobe_match *match);

/* versions.c: which ELF version a symbol has, and whether the target binds to it. */

bool hprobe_candidate__has_version(const struct hprobe_candidate *candidate, const char *version);

/* Returns true if @candidate is a non-default version that no file of the target imports. */
bool hprobe_candidate__is_unused_version(const struct hprobe_candidate *candidate,
					 struct hprobe_locator *locator);

/*
 * wrappers.c: detects entry symbols of a function that call or inline another, so that one call
 * hits both.
 */

enum hprobe_delegation {
	HPROBE_DELEGATES_NEVER,
	HPROBE_DELEGATES_SOMETIMES,
	HPROBE_DELEGATES_ALWAYS, /* each call reaches another entry exactly once */
};

/* Returns how often @candidate delegates a call to another entry in @group. */
enum hprobe_delegation hprobe_candidate_group__get_delegation(const struct hprobe_candidate_group *group,
						    const struct hprobe_candidate *candidate);

/* If @match has both the entry of a wrapper and an inline instance in it, remove the instance. */
void hprobe_candidate_group__drop_nested_locations(const struct hprobe_candidate_group *group,
					 struct hprobe_match *match);

/* Returns the jump target if the function at @addr is a single direct jump, and otherwise 0. */
u64 hprobe_binary__get_jump_target(struct hprobe_binary *binary, u64 addr);

/* go-entry.c */

/*
 * Set *@entry to the instruction at which a call enters an inline instance. @ranges holds
 * the sorted bounds of the instance's code, as offsets in pairs, and @mark is the offset of
 * its inline mark. Returns 0, 1 if *@entry may run more or less often, or a negative errno.
 */
[[nodiscard]] int hprobe_go_tree__find_entry(struct hprobe_binary *binary,
					     const struct hprobe_go_tree *tree,
					     const struct hprobe_offsets *ranges, u64 mark,
					     u64 *entry);

/*
 * coverage.c: evidence that the target runs another copy of a probed file, where no probe counts
 * its calls.
 */

/* It starts out zeroed. */
struct hprobe_covered_files {
	HPROBE_ARRAY_OF(struct hprobe_covered_file);
};

void hprobe_covered_files__exit(struct hprobe_covered_files *coverage);

/* Track the files of @query, and mark its matches if the command uses another copy. */
[[nodiscard]] int hprobe_covered_files__add(struct hprobe_covered_files *coverage,
					    const struct hprobe_query *query);

/* Mark the matches whose file was replaced, or of which one of @targets maps another copy. */
void hprobe_covered_files__check(struct hprobe_covered_files *coverage,
				 const struct hprobe_processes *targets);

#endif /* __PERF_HIDDEN_PROBE_RESOLVE_QUERY_H */
