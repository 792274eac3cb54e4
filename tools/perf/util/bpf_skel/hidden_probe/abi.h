/* SPDX-License-Identifier: GPL-2.0 */
/* The data structures that perf and the BPF programs share. */
#ifndef __PERF_HIDDEN_PROBE_ABI_H
#define __PERF_HIDDEN_PROBE_ABI_H

#include <linux/types.h>
#include "context_abi.h"

/* A register is identified by its DWARF number, which is less than this. */
constexpr __u8 HPROBE_REG_NONE = 62;

/* A site may be both an entry and a return. It is then an entry first. */
enum hprobe_site_flag : __u32 {
	/* The location was reached. */
	HPROBE_ENTRY = 0x1,
	/* A call ends here. */
	HPROBE_RETURN = 0x2,
	/* ... and the kernel's kretprobe reports it, after the return. */
	HPROBE_RETURN_PROBE = 0x4,
	/* ... only if it came through an entry site: this code has other callers too. */
	HPROBE_IF_OPEN = 0x8,
	/* ... only if the branch here is taken, according to info.branch.cond. */
	HPROBE_IF_TAKEN = 0x10,
	/* ... only if the target of the jump here is outside info.branch.own_ranges. */
	HPROBE_IF_LEAVES = 0x20,
	/* ... by a jump into unknown code, so its value and its time are unknown. */
	HPROBE_UNRESOLVED_TAIL_CALL = 0x40,
	/* Tail calls can come back to this entry, in the same frame. */
	HPROBE_REENTERS = 0x80,
	/* An entry without return sites: an inline instance, or a location inside a function. */
	HPROBE_NO_FRAME = 0x100,
	/* The stack is a goroutine's, which moves. */
	HPROBE_GO = 0x200,
	HPROBE_32BIT = 0x400,
	HPROBE_KERNEL = 0x800,
	/* A jump back to the entry, if taken by HPROBE_IF_TAKEN. It counts nothing. */
	HPROBE_LOOPS_BACK = 0x1000,
	/* An entry that is no call when such a jump has just led here. */
	HPROBE_LOOP_HEAD = 0x2000,
	/* The program may emulate the instruction. See emulate.h. */
	HPROBE_EMULATES_CFI_MARKER = 0x4000,
	HPROBE_EMULATES_RET = 0x8000,
	/* A jump into a function with other callers. It ends the call unless it is followed. */
	HPROBE_TAIL_JUMP = 0x10000,
	/* An HPROBE_IF_OPEN return that calls reach only through such a jump. */
	HPROBE_IN_TAIL = 0x20000,
	/* The arguments read memory that may not be paged in, see prefault.h. */
	HPROBE_PREFAULT = 0x40000,
	/* An HPROBE_UNRESOLVED_TAIL_CALL whose callee may throw an exception, and not return. */
	HPROBE_MAY_UNWIND = 0x80000,
	/* The returns of its event need values from the entry, see entry-values.h. */
	HPROBE_ENTRY_VALUES = 0x800000,
	HPROBE_EMULATES = HPROBE_EMULATES_CFI_MARKER | HPROBE_EMULATES_RET,
};

/*
 * The branch at a site. Its target is base + (index << shift) + disp or, with @load, the word
 * at that address. kernel.h gives @disp and @own_ranges another use.
 */
struct hprobe_branch {
	__s32 disp;
	__u8 base;
	__u8 index;
	__u8 shift;
	__u8 load : 1;
	__u8 cond : 4; /* see hprobe_insn.cond */
	/* The function and its split part, as offsets from the site. */
	struct {
		__s32 start;
		__s32 end;
	} own_ranges[2];
};

/* How the BPF program interprets a hit at a site. */
struct hprobe_site_descriptor {
	__u32 flags;
	__s32 ip_delta; /* the offset of an entry site from its location */
	__s32 sp_delta; /* how far the stack pointer decreases between the two */
	struct hprobe_branch branch;
};

constexpr int HPROBE_MAX_CPUS = 8192;
constexpr int HPROBE_OWNER_SLOTS = 4096;

/* The counters by which the supervisor arms and disarms HPROBE_IN_TAIL sites. */
struct hprobe_tail_state {
	union {
		/* In an HPROBE_TAIL_JUMP site. */
		struct {
			__u32 unfollowed; /* set by the supervisor */
			__u32 nr_open;	  /* calls that were followed and have not returned */
			__u32 nr_unfollowed;
			__u32 wake_at; /* the value of @nr_unfollowed that wakes the supervisor */
		};
		/* In the first site of a probe that has only HPROBE_IN_TAIL sites. */
		struct {
			__u64 nr_strays; /* traps that belong to no row */
			__u64 nr_returns;
		};
	};
};

/* The supervisor is woken after this many stray traps at one probe. */
constexpr int HPROBE_STRAY_BATCH = 64;

/*
 * The cookie of a probe is the index of its first site in this table. The sites
 * of one user probe form a list, whose HPROBE_IN_TAIL sites come last.
 */
struct hprobe_bpf_site {
	__u32 event;
	__u32 args; /* the index of its bytecode program, or 0 */
	struct hprobe_site_descriptor info;
	__u32 next;	 /* the index of the probe's next site plus one, or 0 */
	__u16 restarted; /* set by the program, in a probe's first site: see restarts.h */
	__u16 taken; /* set by the program once an HPROBE_MAY_UNWIND jump has counted a return */
	struct hprobe_tail_state tail;
};

/* In a cookie: this probe replaces another one on the same instruction, which is still armed. */
constexpr __u64 HPROBE_COOKIE_SUCCESSOR = 1ULL << 32;

/* A tracefs event has one cookie for all its probes, so a hash gives each one's first site. */
struct hprobe_offset_key {
	__u64 cookie;
	__u64 offset;
};

/* The code at a breakpoint for which a task of the target got SIGTRAP. */
struct hprobe_trap {
	__u64 addr;
	__u8 code[16];
};

constexpr int HPROBE_NR_TRAPS = 8;

/* The reasons that a task of the target may have run without its task-scoped probes. */
enum hprobe_coverage_loss : __u32 {
	HPROBE_LOSS_NEW_PROCESS = 0x1,
	HPROBE_LOSS_THREAD_EXEC = 0x2,
	HPROBE_LOSS_PRIVILEGED_EXEC = 0x4,
	HPROBE_LOSS_LATE_FORK = 0x8,
	HPROBE_LOSS_SWAPPED_CONTEXT = 0x10,
};

/* The state that the supervisor and the task hooks share. See coverage.h. */
struct hprobe_coverage {
	__u32 epoch;	     /* raised for each new set of task-scoped links */
	__u32 settled_epoch; /* all tasks had the links of this one */
	__u32 nr_uncovered_births;
	__u32 nr_unpinned_clones;
	__u32 nr_forks; /* whose child is outside the target, and has a copy of its breakpoints */
	__u32 losses;	/* enum hprobe_coverage_loss */
	/* Offsets in task_struct, or 0 while no such link exists. */
	__s32 task_leader_offset; /* for links with a pid filter */
	__s32 task_events_offset; /* for tracefs events */
	__u8 needs_pins;
	__u8 inherit;
	__u8 replacing; /* a probe may have a successor */
};

/* A task of the target, with its IDs in perf's pid namespace. */
struct hprobe_task_info {
	__u64 task;
	__s32 tid;
	__s32 pid;
	__u32 opened_epoch;
	__u8 covered; /* it only lacks a pin */
	__u8 pinned;
	__u8 pending;
};

constexpr int HPROBE_TASK_BATCH = 512;

struct hprobe_bpf_event {
	/* The kernel runs the program whatever the state of the perf event. */
	__u8 enabled;
	__u8 inherit;
	__u8 counts_on;	 /* HPROBE_ENTRY or HPROBE_RETURN */
	__u8 paired;	 /* calls are kept in the table of frames */
	__u8 follows;	 /* some sites have HPROBE_IF_OPEN */
	__u8 overflowed; /* set by the program: a call found that table full */
	__u16 cgroup;	 /* its index in the table of cgroups, plus one */
	/* Set by the program: a new task was counted with the thread that it came from. */
	__u64 hit_by_descendant;
	struct hprobe_event_context context;
};

/* One for each event in each shard. A shard belongs to a CPU or, for --per-thread, a thread. */
struct hprobe_counters {
	__u64 hits;
	__u64 outside;
	__u64 table_full;
	__u64 lost;
	__u64 unread; /* hits that the filter rejected after an unreadable value */
};

/*
 * Each power of two has eight buckets, so the middle of a bucket is within 6.25% of every
 * value in it. The last bucket starts at 4.5 hours.
 */
constexpr int HPROBE_BUCKET_BITS = 3;
constexpr int HPROBE_NR_BUCKETS = 42 << HPROBE_BUCKET_BITS;

struct hprobe_histogram {
	__u64 opened;
	__u64 closed;
	__u64 untimed;
	__u64 unstarted; /* the hits of an end event that had no start */
	__u64 total;
	__u64 not_min; /* ~min, so that zero means none */
	__u64 max;
	__u64 buckets[HPROBE_NR_BUCKETS];
};

enum hprobe_pin_flag : __u32 {
	HPROBE_PINNED = 0x1,
	HPROBE_CLONED = 0x2, /* its perf context may be swapped with another task's */
};

struct hprobe_task {
	__u64 ids; /* its pid and tid, once a sample has needed them */
	__u32 shard;
	__u32 run;	 /* of the command, for --repeat */
	__u8 pending;	 /* until its exec */
	__u8 descendant; /* a task of the target created it */
	__u16 pad;
	__u32 pin_flags; /* this and the epochs are for coverage.h */
	__u32 epoch;
	__u32 opened_epoch;
	__u32 successor_site; /* that a successor has just handled, plus one */
};

#endif /* __PERF_HIDDEN_PROBE_ABI_H */
