/* SPDX-License-Identifier: GPL-2.0 */
/* The code that can run in one call: the function, its split parts and its tail callees. */
#ifndef __PERF_HIDDEN_PROBE_ANALYSIS_CFG_H
#define __PERF_HIDDEN_PROBE_ANALYSIS_CFG_H

#include "entry-site.h"

constexpr int HPROBE_MAX_CODE_RANGES = 64;

/* The state of each instruction of a code range. */
enum hprobe_reached {
	HPROBE_UNREACHED,
	HPROBE_REACHED,
	HPROBE_REACHED_UNRESOLVED, /* a direct jump that was not followed */
	HPROBE_REACHED_THUNK,	   /* a direct jump to a return thunk */
	HPROBE_REACHED_TAIL,	   /* a direct jump from unshared code into shared code */
};

struct hprobe_code_range {
	struct hprobe_decoded_function *decoded;
	u8 *reached;
	u64 successors;		   /* BIT(index) of each other range that it leads to */
	bool entered_without_jump; /* from the preceding code, a table, or an open frame */
	bool all_reached;
	bool is_part; /* it appears to be a split part of the function */
	bool shared;  /* other functions run it too */
};

struct hprobe_cfg {
	const struct hprobe_entry *entry;
	struct hprobe_code_range ranges[HPROBE_MAX_CODE_RANGES]; /* the function comes first */
	size_t nr_ranges;
	bool reenters;	     /* other code in the frame jumps to its entry */
	bool splits_stack;   /* it may run again on a new stack, and return twice */
	bool has_tail_jumps; /* only HPROBE_REACHED_TAIL jumps lead to shared ranges */
};

#define hprobe_cfg__for_each_range(cfg, range) \
	for (auto range = (cfg)->ranges; range < (cfg)->ranges + (cfg)->nr_ranges; range++)

/* Follow the control flow from @entry. Call hprobe_cfg__exit() afterwards, even on failure. */
[[nodiscard]] int hprobe_cfg__init(struct hprobe_cfg *cfg, const struct hprobe_entry *entry,
				   struct hprobe_error *err);
void hprobe_cfg__exit(struct hprobe_cfg *cfg);

/* Set hprobe_code_range.shared for each range. This searches the whole file. */
[[nodiscard]] int hprobe_cfg__find_shared(struct hprobe_cfg *cfg);

/* Return the range that contains @addr, or NULL. */
struct hprobe_code_range *hprobe_cfg__find_range(struct hprobe_cfg *cfg, u64 addr);

/* Set @cfg->has_tail_jumps. Call hprobe_cfg__find_shared() first. */
void hprobe_cfg__find_tail_jumps(struct hprobe_cfg *cfg);
/* Return the hprobe_site.tail_mask of a return in @range, or of a tail jump to @addr. */
u64 hprobe_code_range__get_tail_mask(const struct hprobe_code_range *range);
u64 hprobe_cfg__get_tail_mask(struct hprobe_cfg *cfg, u64 addr);

/* Append to @sites a site for each instruction that ends the call. */
[[nodiscard]] int hprobe_cfg__select_return_sites(struct hprobe_cfg *cfg,
						  const struct hprobe_site_opts *opts,
						  struct hprobe_sites *sites,
						  struct hprobe_error *err);

static inline u8 *hprobe_code_range__get_state(const struct hprobe_code_range *range,
					       const struct hprobe_insn *insn)
{
	return &range->reached[insn - range->decoded->insns.entries];
}

#endif /* __PERF_HIDDEN_PROBE_ANALYSIS_CFG_H */
