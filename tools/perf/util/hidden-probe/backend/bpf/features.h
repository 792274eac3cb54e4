/* SPDX-License-Identifier: GPL-2.0 */
/* What this kernel does with uprobes. Each feature is probed for, since vendors backport. */
#ifndef __PERF_HIDDEN_PROBE_BACKEND_BPF_FEATURES_H
#define __PERF_HIDDEN_PROBE_BACKEND_BPF_FEATURES_H

/* There are multi links for uprobes, and their pid filter covers all threads of a process. */
bool hprobe_features__has_multi_links(void);

/* A uprobe's program may change registers, as since Linux 6.18. */
bool hprobe_features__can_write_registers(void);

/* A process can have a shadow stack, which older kernels forget when they emulate a call. */
bool hprobe_features__has_shadow_stacks(void);

#endif /* __PERF_HIDDEN_PROBE_BACKEND_BPF_FEATURES_H */
