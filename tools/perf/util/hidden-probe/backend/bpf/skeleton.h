/* SPDX-License-Identifier: GPL-2.0 */
/* The generated BPF skeleton, after the types that it uses but does not include. */
#ifndef __PERF_HIDDEN_PROBE_BACKEND_BPF_SKELETON_H
#define __PERF_HIDDEN_PROBE_BACKEND_BPF_SKELETON_H

#include "util/bpf_skel/hidden_probe/abi.h"
#include "util/bpf_skel/hidden_probe/group_abi.h"
#include "bpf_skel/hidden_probe.skel.h"

#endif /* __PERF_HIDDEN_PROBE_BACKEND_BPF_SKELETON_H */
