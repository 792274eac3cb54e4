/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The stacks of open calls, one for each tracker in each thread or goroutine.
 *
 * An exception or a longjmp ends calls without a return. So an open call is trusted only while
 * the stack pointer is not above its frame, and the frame still has its return address.
 */
#ifndef __HIDDEN_PROBE_OPEN_CALLS_H
#define __HIDDEN_PROBE_OPEN_CALLS_H

#include "frames.h"

/* The maximum iteration count of bpf_loop(). */
constexpr int MAX_OPEN_CALLS = 1 << 23;
/* A task's kernel stack is at least this large, and aligned to its size. */
constexpr u64 KERNEL_STACK_SIZE = 16384;

struct open_call_key {
	u64 owner;  /* the task, or the process of a goroutine */
	u64 object; /* the goroutine, the value of --match, or 0 */
	u32 tracker;
	u32 level; /* 0 for the innermost call, so that one look-up finds it */
};

struct open_call {
	u64 depth;  /* of its frame, see struct stack_position */
	u64 caller; /* its return address, in user space */
	u32 level;  /* 1 for the outermost call */
	u32 event;
	u32 site_flags;
	bool may_tail_call;
	bool has_returned; /* see call-depth.h */
	union {
		struct {
			u64 address; /* of its function */
			u32 size;
			bool has_unproven_hits;
			bool is_in_tail_call;
		} scope;
		struct {
			u64 accounted_ns; /* the time up to which its self time is counted */
			u32 group;
			u32 ancestor; /* the innermost group that has a path, or HPROBE_NO_ID */
		} path;
		struct {
			u64 start_ns; /* 0 if the start was not counted */
			u32 group;
			u32 pid;
		} span;
	};
};

/* Where a hit is. A depth is the distance below @top, so it survives the move of a Go stack. */
struct stack_position {
	struct open_call_key key;
	u64 top;	/* 0 outside Go */
	u64 user_depth; /* for a hit in the kernel, that of its system call */
	u64 depth;
	const struct hprobe_bpf_site *site;
};

GROWING_HASH(open_calls, struct open_call_key, struct open_call);

const volatile bool tracks_goroutines;

struct hprobe_tracker trackers[HPROBE_MAX_TRACKERS];
static const struct open_call empty_call;

static __always_inline struct hprobe_tracker *get_tracker(u64 index)
{
	barrier_var(index);
	return &trackers[index % HPROBE_MAX_TRACKERS];
}

static __always_inline u64 get_process_id(void)
{
	return bpf_get_current_pid_tgid() >> 32;
}

static __always_inline u64 read_user_reg(u32 reg)
{
	return read_kernel_word(bpf_task_pt_regs(bpf_get_current_task_btf()) + reg_offsets[reg]);
}

static __always_inline bool is_go_site(const struct hprobe_bpf_site *site)
{
	return (site->info.flags & (HPROBE_GO | HPROBE_32BIT)) == HPROBE_GO;
}

/* Return the stack pointer that the call at @hit had at its entry, or else that of @hit. */
static __always_inline u64 get_call_sp(const struct hit *hit, bool entering)
{
	const void *context = hit->ctx;

	/* A global function takes no pointer for a number, and only a copy hides its type. */
	if (hit->source == SOURCE_TRAMPOLINE)
		return read_kernel_word((u64)&context);
	if (hit->source == SOURCE_USER && hit->site->info.flags & HPROBE_NO_FRAME)
		return get_sp(hit->ctx);
	return get_frame_base(hit, entering);
}

/* Set @position->site to the site @index, and return its event. */
static __always_inline struct hprobe_bpf_event *init_site(struct stack_position *position,
							  u32 index)
{
	const struct hprobe_bpf_site *site;

	/* The key serves as scratch space, since a chain of functions has 512 bytes of stack. */
	position->key.level = index;
	site = position->site = bpf_map_lookup_elem(&sites, &position->key.level);
	return site ? bpf_map_lookup_elem(&events, &site->event) : NULL;
}

static __always_inline void init_position(struct stack_position *position, u32 tracker, bool is_go,
					  u64 sp)
{
	bool in_kernel = position->site->info.flags & HPROBE_KERNEL;
	u64 user_sp = in_kernel ? read_user_reg(HPROBE_REG_SP) : sp;

	position->key = (struct open_call_key){ bpf_get_current_task(), .tracker = tracker };
	position->top = 0;
	if (tracks_goroutines && is_go) {
		position->key.owner = get_process_id();
		position->key.object = read_user_reg(HPROBE_REG_GOROUTINE);
		bpf_probe_read_user(&position->top, sizeof(position->top),
				    (void *)position->key.object + GO_STACK_HI);
	}
	position->user_depth = position->top - user_sp;
	position->depth = in_kernel ? -sp : position->user_depth;
}

static __always_inline struct open_call *find_open_call(const struct open_call_key *key)
{
	return bpf_map_lookup_elem(&open_calls, key);
}

static __always_inline u64 read_call_return_address(const struct open_call *call, u64 top)
{
	return read_return_address(NULL, top - call->depth,
				   call->site_flags & HPROBE_32BIT ? 4 : 8);
}

/* Whether the code at @position runs during @call. */
static __always_inline bool is_call_open(const struct open_call *call,
					 const struct stack_position *position)
{
	u64 caller;

	/* An interrupt has a stack of its own. */
	if (call->site_flags & HPROBE_KERNEL)
		return position->site->info.flags & HPROBE_KERNEL &&
		       (position->depth >= call->depth ||
			(-position->depth ^ -call->depth) >= KERNEL_STACK_SIZE);
	if (position->user_depth < call->depth)
		return false;
	/* An unreadable address is 0, and the trampoline of a uretprobe starts a page too. */
	caller = read_call_return_address(call, position->top);
	return caller == call->caller || !(caller & PAGE_OFFSET_MASK) ||
	       !(call->caller & PAGE_OFFSET_MASK);
}

/* Whether the function that is entered at @position was called during @call. */
static __always_inline bool is_nested_call(const struct open_call *call,
					   const struct stack_position *position)
{
	u32 flags = position->site->info.flags;

	if (!is_call_open(call, position))
		return false;
	if (position->depth != call->depth || flags & HPROBE_NO_FRAME)
		return true;
	/* The frame is the same, so this is a tail call or else the next call of a loop. */
	return call->event == position->site->event ? flags & HPROBE_REENTERS : call->may_tail_call;
}

/*
 * Add a call above @innermost, which may be NULL. Returns the new call, with the contents of
 * the previous one, or NULL if the table is full.
 */
static __always_inline struct open_call *push_call(struct open_call_key *key,
						   struct open_call *innermost)
{
	long ret;

	key->level = innermost ? innermost->level : 0;
	ret = bpf_map_update_elem(&open_calls, key, innermost ?: &empty_call, BPF_ANY);
	key->level = 0;
	innermost = ret ? NULL : innermost ?: find_open_call(key);
	if (innermost)
		innermost->level++;
	else
		get_tracker(key->tracker)->anomalies[HPROBE_ANOMALY_TABLE_FULL] = true;
	return innermost;
}

static __always_inline void describe_call(struct open_call *call,
					  const struct stack_position *position,
					  const struct hprobe_event_context *context)
{
	call->depth = position->depth;
	call->event = position->site->event;
	call->site_flags = position->site->info.flags;
	call->has_returned = false;
	call->may_tail_call = context->may_tail_call;
	call->caller = call->site_flags & HPROBE_KERNEL ?
			       0 :
			       read_call_return_address(call, position->top);
}

static __always_inline void pop_call(struct open_call_key *key, struct open_call *innermost)
{
	struct open_call *outer;

	key->level = innermost->level - 1;
	outer = key->level ? find_open_call(key) : NULL;
	if (outer)
		*innermost = *outer;
	else
		key->level = 0;
	bpf_map_delete_elem(&open_calls, key);
	key->level = 0;
}

struct task_walk {
	struct open_call_key key;
	u64 child;
	bool keeps_kernel_calls;
};

static long delete_innermost_call(u32 iteration, struct task_walk *walk)
{
	struct open_call *call = find_open_call(&walk->key);

	if (!call || (walk->keeps_kernel_calls && call->site_flags & HPROBE_KERNEL))
		return true;
	pop_call(&walk->key, call);
	return false;
}

static long delete_tracker_calls(u32 index, struct task_walk *walk)
{
	walk->key.tracker = index + 1;
	bpf_loop(MAX_OPEN_CALLS, delete_innermost_call, walk, 0);
	return false;
}

/* Called at an exit, and at an exec with @keeps_kernel_calls. */
static __always_inline void delete_task_calls(u64 task, bool keeps_kernel_calls)
{
	struct task_walk walk = { { task }, .keeps_kernel_calls = keeps_kernel_calls };

	if (nr_trackers)
		bpf_loop(nr_trackers, delete_tracker_calls, &walk, 0);
}

static long delete_goroutine_call(void *map, struct open_call_key *key, struct open_call *call,
				  u64 *pid)
{
	struct open_call_key own_key = *key;

	if (key->owner == *pid)
		bpf_map_delete_elem(&open_calls, &own_key);
	return 0;
}

static __always_inline void delete_calls_on_exit(void)
{
	u64 ids = bpf_get_current_pid_tgid(), pid = ids >> 32;

	delete_task_calls(bpf_get_current_task(), false);
	if (tracks_goroutines && pid == (u32)ids)
		bpf_for_each_map_elem(&open_calls, delete_goroutine_call, &pid, 0);
}

/* Copy the call at @index + 1 from the bottom of the stack, unless it is in the kernel. */
static long copy_call(u32 index, struct task_walk *walk)
{
	struct open_call_key key = walk->key;
	struct open_call *call = find_open_call(&key), *copy;

	if (!call || index >= call->level)
		return true;
	key.level = index + 1 < call->level ? index + 1 : 0;
	call = find_open_call(&key);
	if (!call || call->site_flags & HPROBE_KERNEL)
		return true;

	key.owner = walk->child;
	key.level = 0;
	copy = push_call(&key, find_open_call(&key));
	if (!copy)
		return true;
	*copy = *call;
	if (get_tracker(key.tracker)->tracking == HPROBE_TRACK_PATH)
		copy->path.accounted_ns = bpf_ktime_get_ns();
	return false;
}

static long copy_tracker_calls(u32 index, struct task_walk *walk)
{
	walk->key.tracker = index + 1;
	if (get_tracker(index + 1)->tracking != HPROBE_TRACK_START)
		bpf_loop(MAX_OPEN_CALLS, copy_call, walk, 0);
	return false;
}

/* The child of a fork continues its parent's calls. A span has one end, so it is not copied. */
static __always_inline void copy_calls_on_fork(u64 child, bool is_thread)
{
	struct task_walk walk = { { bpf_get_current_task() }, .child = child };

	/* An earlier task at this address may have hit a kernel probe after its exit. */
	delete_task_calls(child, false);
	if (nr_trackers && !is_thread)
		bpf_loop(nr_trackers, copy_tracker_calls, &walk, 0);
}

#endif /* __HIDDEN_PROBE_OPEN_CALLS_H */
