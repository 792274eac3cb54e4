/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The analysis layer selects the instructions that get a probe. Its input is the locations of
 * a match and the machine code of their files, and its output is sites.
 *
 * It moves an entry probe forward to an instruction that is cheaper to probe, where that
 * provably keeps the count. For a return event, it follows the function's control flow to each
 * instruction that ends a call. docs/placement.md has the rules.
 */
#ifndef __PERF_HIDDEN_PROBE_ANALYSIS_USER_SITES_H
#define __PERF_HIDDEN_PROBE_ANALYSIS_USER_SITES_H

#include <stddef.h>
#include <linux/types.h>

struct hprobe_error;
struct hprobe_match;
struct hprobe_analyzer;
struct hprobe_sites;
struct hprobe_plan;

struct hprobe_site_opts {
	bool entries;	    /* select a site for each location */
	bool returns;	    /* select sites for the returns of their functions */
	bool saves_values;  /* each function with return sites needs an entry site too */
	bool no_move;	    /* do not move a probe to a cheaper instruction */
	bool emulate;	    /* the BPF program can emulate a CFI marker or a return */
	bool shadow_stacks; /* the kernel and the CPU support shadow stacks */
	/*
	 * The registers that must have the same values at an entry site as at its location. If
	 * the stack pointer is not among them, it may differ by info.sp_delta.
	 */
	u64 keep_regs;
};

/* @nr_locations, the total of the run, decides whether a file is searched or indexed. */
struct hprobe_analyzer *hprobe_analyzer__new(size_t nr_locations);
void hprobe_analyzer__delete(struct hprobe_analyzer *analyzer);

/*
 * Append the sites of @match to @sites, or none on failure. Their addresses are distinct.
 * Without @opts->entries, there are entry sites only for @opts->saves_values, or if a return
 * site has HPROBE_IF_OPEN.
 */
[[nodiscard]] int hprobe_analyzer__select_sites(struct hprobe_analyzer *analyzer,
						const struct hprobe_match *match,
						const struct hprobe_site_opts *opts,
						struct hprobe_sites *sites,
						struct hprobe_error *err);

/* load-segments.c: files whose layout the kernel's uprobes cannot cope with. */

/* Reject the events that would count wrongly or harm a process, by how their files are loaded. */
[[nodiscard]] int hprobe_plan__check_load_segments(struct hprobe_plan *plan,
						   struct hprobe_error *err);

#endif /* __PERF_HIDDEN_PROBE_ANALYSIS_USER_SITES_H */
