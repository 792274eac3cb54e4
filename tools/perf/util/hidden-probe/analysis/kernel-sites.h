/* SPDX-License-Identifier: GPL-2.0 */
/* Site selection for kernel probes. */
#ifndef __PERF_HIDDEN_PROBE_ANALYSIS_KERNEL_SITES_H
#define __PERF_HIDDEN_PROBE_ANALYSIS_KERNEL_SITES_H

#include "util/hidden-probe/core/location.h"
#include "user-sites.h"

/* Append the sites of @match, or none on failure. */
[[nodiscard]] int hprobe_select_kernel_sites(const struct hprobe_match *match,
					     const struct hprobe_site_opts *opts,
					     struct hprobe_sites *sites);

/* noreturn.c */
bool hprobe_location__is_noreturn(const struct hprobe_location *location);
/* Whether a task can exit during a call of a function that otherwise returns. */
bool hprobe_location__may_exit_task(const struct hprobe_location *location);

#endif /* __PERF_HIDDEN_PROBE_ANALYSIS_KERNEL_SITES_H */
