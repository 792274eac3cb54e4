/* SPDX-License-Identifier: GPL-2.0 */
/* Converts user addresses to the frames of stack_abi.h. */
#ifndef __HIDDEN_PROBE_REGIONS_H
#define __HIDDEN_PROBE_REGIONS_H

#include "chain.h"
#include "stack_abi.h"
#include "task-ids.h"

#define VM_EXEC 0x4
#define ENOENT 2

/* A file, or a page of an address space. */
struct region_key {
	u64 object;	/* the address of the inode, or of the page */
	u64 number;	/* of the inode, or of the process */
	u64 generation; /* of the inode, or the start time of the process */
	u64 version;	/* the size of the file, or the exec count of the process */
};

struct region_lookup {
	u64 address;
	u64 task_ids;
	/* The last region that was found. */
	u64 start;
	u64 size;
	u64 base;
	u32 id;
	bool is_code;
	bool can_lock; /* the address space */
	struct region_key key;
};

GROWING_HASH(region_ids, struct region_key, u32);
SHARED_ARRAY(regions, struct hprobe_region);

const volatile struct {
	s32 task_mm, task_leader, task_start_time, task_exec_count;
	s32 vma_start, vma_end, vma_flags, vma_page_offset, vma_file;
	s32 file_inode;
	s32 inode_number, inode_generation, inode_size;
} region_offsets;

u32 nr_regions; /* it may exceed the capacity of the table */

/* The verifier knows the offset, and checks the access against the kernel's BTF. */
#define get_member(type, object, name) (*(type *)((void *)(object) + region_offsets.name))

static long describe_mapping(void *task, void *vma, struct region_lookup **context)
{
	struct region_lookup *lookup = *context;
	void *file = get_member(void *, vma, vma_file);
	void *inode = file ? get_member(void *, file, file_inode) : NULL;

	lookup->is_code = get_member(u64, vma, vma_flags) & VM_EXEC;
	if (!inode || !lookup->is_code)
		return 0;
	lookup->start = get_member(u64, vma, vma_start);
	lookup->size = get_member(u64, vma, vma_end) - lookup->start;
	lookup->base = lookup->start - get_member(u64, vma, vma_page_offset) * PAGE_SIZE;
	lookup->key.object = (u64)inode;
	lookup->key.number = get_member(u64, inode, inode_number);
	lookup->key.generation = get_member(u32, inode, inode_generation);
	lookup->key.version = get_member(u64, inode, inode_size);
	return 0;
}

static __always_inline void describe_page(struct region_lookup *lookup)
{
	void *task = bpf_get_current_task_btf();

	lookup->start = lookup->base = lookup->address / PAGE_SIZE * PAGE_SIZE;
	lookup->size = PAGE_SIZE;
	lookup->key.object = lookup->start;
	lookup->key.number = bpf_get_current_pid_tgid() >> 32;
	lookup->key.generation =
		get_member(u64, get_member(void *, task, task_leader), task_start_time);
	lookup->key.version = get_member(u64, task, task_exec_count);
}

/* Returns the ID of the region in @lookup, or 0 if it is new and cannot be added. */
static __always_inline u32 intern_region(struct region_lookup *lookup, bool is_file)
{
	u32 *found = bpf_map_lookup_elem(&region_ids, &lookup->key);
	struct hprobe_region *region;

	if (found)
		return *found;
	/* Perf has no records of a task outside its pid namespace, so it could name no frame. */
	if (nr_regions >= HPROBE_MAX_REGIONS || read_task_ids(&lookup->task_ids))
		return 0;
	lookup->id = __sync_fetch_and_add(&nr_regions, 1) + 1;
	region = bpf_map_lookup_elem(&regions, &lookup->id);
	if (!region)
		return 0;
	region->tid = lookup->task_ids;
	region->pid = lookup->task_ids >> 32;
	region->address = lookup->address;
	region->base = lookup->base;
	region->is_file = is_file;
	order_stores();
	region->time = bpf_ktime_get_ns();
	/* If another CPU has inserted the key meanwhile, both IDs are valid. */
	bpf_map_update_elem(&region_ids, &lookup->key, &lookup->id, BPF_NOEXIST);
	return lookup->id;
}

/* Returns the frame of @address, or HPROBE_FRAME_UNKNOWN if that is not in code. */
static __always_inline u64 encode_frame(struct region_lookup *lookup, u64 address)
{
	struct region_lookup *context = lookup;
	bool is_file;

	if (address < PAGE_SIZE || address >> 56)
		return HPROBE_FRAME_UNKNOWN;
	if (address - lookup->start >= lookup->size) {
		lookup->address = address;
		lookup->size = 0;
		lookup->is_code = true;
		/* Any other error means that the lock is taken. */
		if (lookup->can_lock && bpf_find_vma(bpf_get_current_task_btf(), address,
						     describe_mapping, &context, 0) == -ENOENT)
			return HPROBE_FRAME_UNKNOWN;
		if (!lookup->is_code)
			return HPROBE_FRAME_UNKNOWN;
		is_file = lookup->size;
		if (!is_file)
			describe_page(lookup);
		lookup->id = intern_region(lookup, is_file);
	}
	return lookup->id ? (u64)lookup->id << HPROBE_REGION_SHIFT |
				    ((address - lookup->base) & HPROBE_REGION_OFFSET_MASK) :
			    HPROBE_FRAME_UNKNOWN;
}

#endif /* __HIDDEN_PROBE_REGIONS_H */
