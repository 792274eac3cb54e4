/* SPDX-License-Identifier: GPL-2.0 */
/* Selects the instruction whose probe reports that a location was reached. */
#ifndef __PERF_HIDDEN_PROBE_ANALYSIS_ENTRY_SITE_H
#define __PERF_HIDDEN_PROBE_ANALYSIS_ENTRY_SITE_H

#include "decoded-function.h"

struct hprobe_site_opts;
struct hprobe_location;
struct hprobe_site;
struct hprobe_sites;

struct hprobe_entry {
	const struct hprobe_location *location;
	struct hprobe_decoded_function *decoded;
	/* The instruction at the location, or the one after Go's stack check. */
	const struct hprobe_insn *first;
	u64 limit; /* the next location of the same event, which needs a site of its own */
	bool is_go;
};

/* Fails unless @location is at the start of an instruction of @decoded. */
[[nodiscard]] int hprobe_entry__init(struct hprobe_entry *entry,
				     const struct hprobe_location *location,
				     struct hprobe_decoded_function *decoded, u64 limit,
				     struct hprobe_error *err);

/* Fill in @site, except for the flags that say what it counts. */
[[nodiscard]] int hprobe_entry__select_site(const struct hprobe_entry *entry,
					    const struct hprobe_site_opts *opts,
					    struct hprobe_site *site, struct hprobe_error *err);

/* Put @site on @insn of @decoded, and decide whether the BPF program emulates @insn. */
void hprobe_site__set_insn(struct hprobe_site *site, const struct hprobe_decoded_function *decoded,
			   const struct hprobe_insn *insn, const struct hprobe_site_opts *opts);

/*
 * edge-site.c: sites for a location that counts only one of the control-flow edges to its address.
 */

/* Append the sites for entry->location->edge_source. The one that counts gets @flags. */
[[nodiscard]] int hprobe_entry__select_edge_sites(const struct hprobe_entry *entry,
						  const struct hprobe_site_opts *opts, u32 flags,
						  struct hprobe_sites *sites,
						  struct hprobe_error *err);

/* Return a site with @flags on @jump, which applies only when @jump is taken. */
struct hprobe_site hprobe_entry__make_jump_site(const struct hprobe_entry *entry,
						const struct hprobe_insn *jump, u32 flags);

#endif /* __PERF_HIDDEN_PROBE_ANALYSIS_ENTRY_SITE_H */
