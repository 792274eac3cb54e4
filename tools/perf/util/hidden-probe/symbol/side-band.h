/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the mapping behind each region of stack_abi.h, also after its process has exited.
 *
 * A thread replays the kernel's side-band records in a struct machine, as perf report does, and
 * looks up the first hit of each region like a sample among them. So only the mappings of live
 * processes and of regions take memory.
 */
#ifndef __PERF_HIDDEN_PROBE_SYMBOL_SIDE_BAND_H
#define __PERF_HIDDEN_PROBE_SYMBOL_SIDE_BAND_H

#include <linux/types.h>

struct hprobe_region;
struct hprobe_side_band;
struct map;
struct perf_thread_map;

struct hprobe_side_band_opts {
	const struct hprobe_region *regions; /* by ID */
	const u32 *nr_regions;
	/* Follow all processes, or else the children of perf and those of @threads. */
	bool is_system_wide;
	struct perf_thread_map *threads; /* or NULL */
};

/* Set *@result, also on failure. */
[[nodiscard]] int hprobe_side_band__start(const struct hprobe_side_band_opts *opts,
					  struct hprobe_side_band **result);
void hprobe_side_band__delete(struct hprobe_side_band *side_band);

/* Returns the mapping of the region @id, which lives as long as @side_band, or NULL. */
struct map *hprobe_side_band__find_map(struct hprobe_side_band *side_band, u32 id);
/* Whether a record did not fit a ring buffer, or perf's memory. */
bool hprobe_side_band__has_lost_records(struct hprobe_side_band *side_band);
/* Returns the address to which perf's own threads return, in the C library. */
const void *hprobe_side_band__get_thread_start(struct hprobe_side_band *side_band);

#endif /* __PERF_HIDDEN_PROBE_SYMBOL_SIDE_BAND_H */
