/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The keys "caller" and "stack" are arrays of 64-bit frames.
 *
 * A frame in the kernel is its address. A frame in user space is a region and an offset. A region
 * is a mapped file, so that all processes of a program share their groups, and a library does not
 * share those of an earlier one at its address. Where the file cannot be found, a region is one
 * page of one address space. Perf finds the mapping of a region from the first hit in it.
 *
 * The key "stack" has, in this order:
 *  - the user frames, outermost first. For a kernel probe the last two are the word at the user
 *    stack pointer, which may be a return address, and the program counter;
 *  - the site;
 *  - for a kernel probe, the return address at the site or 0, and the kernel's own call chain,
 *    innermost first.
 * The key "caller" has the site, or one user frame, or the start of the last item.
 */
#ifndef __PERF_HIDDEN_PROBE_STACK_ABI_H
#define __PERF_HIDDEN_PROBE_STACK_ABI_H

#include <linux/types.h>

/* For the user frames, and again for the kernel's. */
constexpr int HPROBE_MAX_STACK_DEPTH = 512;
constexpr int HPROBE_MAX_CALLER_FRAMES = 3;
constexpr int HPROBE_MAX_REGIONS = 65536;
constexpr int HPROBE_REGION_SHIFT = 40;
constexpr __u64 HPROBE_REGION_OFFSET_MASK = (1ULL << HPROBE_REGION_SHIFT) - 1;
/* Region 0 does not exist, so this frame stands for an address that is not known. */
#define HPROBE_FRAME_UNKNOWN 0ULL
constexpr __u64 HPROBE_FRAME_SITE = 1ULL << 62; /* plus the index of the site */
constexpr __u64 HPROBE_FRAME_KERNEL = 1ULL << 63;

/* The first hit in a region. */
struct hprobe_region {
	__u64 time;    /* CLOCK_MONOTONIC; written last */
	__u64 address; /* of the frame */
	__u64 base;    /* the address that offset 0 has */
	__u32 tid;
	__u32 pid;
	__u64 is_file;
};

/* How to find the caller's frame at a site. */
struct hprobe_frame_rule {
	/* At the function's entry, the stack pointer was the value of @reg plus @offset. */
	alignas(8) __s32 offset; /* the values of a BPF array are aligned like this */
	__s32 saved_fp_offset;	 /* from that address, or 0 if the frame pointer is not saved */
	__u8 reg;		 /* HPROBE_REG_NONE if there is no rule */
	__u8 is_own_caller;	 /* the function around the site counts as its caller */
};

#endif /* __PERF_HIDDEN_PROBE_STACK_ABI_H */
