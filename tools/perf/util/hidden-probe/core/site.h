/* SPDX-License-Identifier: GPL-2.0 */
/* The output of site selection: the instructions that get a probe, and what each hit means. */
#ifndef __PERF_HIDDEN_PROBE_CORE_SITE_H
#define __PERF_HIDDEN_PROBE_CORE_SITE_H

#include <stddef.h>
#include <linux/types.h>
#include "util/bpf_skel/hidden_probe/abi.h"
#include "array.h"

struct hprobe_location;

struct hprobe_site {
	const struct hprobe_location *location; /* what it stands for */
	u64 addr;				/* where the probe goes, in the location's binary */
	const char *reason;			/* for -v: the reason for this address */
	bool stepped;				/* the kernel single-steps this instruction */
	bool frameless; /* its function has no frame yet; set only for call chains */
	/* An HPROBE_TAIL_JUMP site needs the HPROBE_IN_TAIL sites of its event that share a bit. */
	u64 tail_mask;
	struct hprobe_site_descriptor info;
};

struct hprobe_sites {
	HPROBE_ARRAY_OF(struct hprobe_site);
};

[[nodiscard]] static inline int hprobe_sites__add(struct hprobe_sites *sites,
						  const struct hprobe_site *site)
{
	return hprobe_array__add(sites, *site);
}

#endif /* __PERF_HIDDEN_PROBE_CORE_SITE_H */
