/* SPDX-License-Identifier: GPL-2.0 */
/* The records that the iterators over descriptors and links write for perf. */
#ifndef __PERF_HIDDEN_PROBE_PROBE_FD_H
#define __PERF_HIDDEN_PROBE_PROBE_FD_H

#include <linux/types.h>

constexpr int HPROBE_PROBE_FD_TEXT_SIZE = 4096;

/* As many as one per-CPU allocation can hold. A site has the slot of its index, modulo this. */
constexpr int HPROBE_NR_SLOTS = 4096;

/* How often the program has run at each kprobe on one CPU, before any filter. */
struct hprobe_run_counts {
	__u64 at[HPROBE_NR_SLOTS];
};

enum hprobe_probe_fd_kind : __u32 {
	HPROBE_FD_LINK,	   /* a BPF link that has no probe event behind it */
	HPROBE_FD_TRACEFS, /* an event on a tracefs probe, whose files describe it */
	HPROBE_FD_KPROBE,
	HPROBE_FD_UPROBE,
};

/* One descriptor or link. Text follows it: the name, then the path's parts from the last. */
struct hprobe_probe_fd {
	__u64 event_id; /* the same through every descriptor and link of an event, or 0 */
	__u64 cookie;
	__u64 addr;   /* of a kprobe */
	__u64 offset; /* from a kprobe's symbol, or in a uprobe's file */
	__u64 inode;
	__u64 hits;    /* that reached the probe's handler */
	__u64 nested;  /* that did not, since another kprobe was running */
	__u64 no_slot; /* returns that found no slot */
	__u64 not_run; /* of @hits, those that our own program was not run for */
	__u32 link_id; /* 0 for an event's own descriptor */
	__u32 prog_id; /* or 0 */
	__s32 pid;     /* in perf's namespace; 0 in the list of links */
	__s32 fd;
	__u32 name_size; /* with its NUL, as is each part of the path */
	__u32 path_size;
	__u8 kind;
	__u8 is_return;
	__u8 gone;	/* its module was unloaded */
	__u8 unsettled; /* a CPU was handling a hit, so @not_run may be too low */
	char comm[16];
	__u32 pad;
};

#endif /* __PERF_HIDDEN_PROBE_PROBE_FD_H */
