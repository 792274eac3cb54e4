/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The format of the samples that the BPF programs write.
 *
 * The raw data of a sample in the ring buffer is a head, the arguments and, with a call chain,
 * a gap and the return addresses. Perf converts these to the sample's own fields in place, for
 * which the head and the gap have spare bytes.
 */
#ifndef __PERF_HIDDEN_PROBE_SAMPLE_ABI_H
#define __PERF_HIDDEN_PROBE_SAMPLE_ABI_H

#include <linux/types.h>

/* One for each event. */
struct hprobe_sampling {
	__u64 period;	 /* 0 for no samples */
	__u64 seen;	 /* hits on all CPUs, kept for a period above 1 */
	__u32 carrier;	 /* the event whose outputs take the samples */
	__u32 max_stack; /* of a call chain that the program walks, or 0 */
};

/* The head starts this many bytes before the raw record, and covers its common fields. */
constexpr int HPROBE_SAMPLE_LEAD = 40;

struct hprobe_sample_head {
	__u64 ip;
	__u64 caller; /* the return address of the user function, or 0 */
	__u32 pid;
	__u32 tid;
	__u32 cpu;
	__u32 site;
	__u16 event;
	__u16 size; /* of the record */
	__u32 nr_frames;
	__u32 call_depth; /* for perf trace --call-tree */
	__u32 reserved[3];
};

/* The bytes for the length of a call chain, its context, the location and its caller. */
constexpr int HPROBE_CHAIN_GAP = 32;
/* With this many frames and the longest record, the size of a sample still fits in 16 bits. */
constexpr int HPROBE_MAX_FRAMES = 7000;
/* How much of the stack is read at once. */
constexpr int HPROBE_STACK_WINDOW = 512;

/* The program's own state while it follows frame pointers. Perf needs only its size. */
struct hprobe_stack_walk {
	__u64 fp;
	__u64 start;	 /* the address of the window */
	__u32 nr_valid;	 /* the number of bytes that were read into it */
	__u32 next;	 /* where in the record the next return address goes */
	__u32 word_size; /* the size of an address */
	__u32 swapped;
	__u8 window[HPROBE_STACK_WINDOW + 2 * sizeof(__u64)];
};

#endif /* __PERF_HIDDEN_PROBE_SAMPLE_ABI_H */
