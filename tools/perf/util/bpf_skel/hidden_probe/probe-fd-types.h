/* SPDX-License-Identifier: GPL-2.0 */
/* The members of the kernel's structures that lead from a descriptor to a probe. */
#ifndef __HIDDEN_PROBE_PROBE_FD_TYPES_H
#define __HIDDEN_PROBE_PROBE_FD_TYPES_H

#include <linux/bpf.h>
#include <linux/perf_event.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct list_head {
	struct list_head *next;
};

struct qstr {
	const unsigned char *name;
};

struct super_block {
	unsigned long s_magic;
};

struct inode {
	struct super_block *i_sb;
	unsigned long i_ino;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
	struct inode *d_inode;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	void *private_data;
};

struct upid {
	int nr;
};

struct pid {
	unsigned int level;
	struct upid numbers[];
};

struct task_struct {
	struct task_struct *group_leader;
	struct pid *thread_pid;
	char comm[16];
};

struct bpf_prog_aux {
	__u32 id;
};

struct bpf_prog {
	struct bpf_prog_aux *aux;
};

struct bpf_link {
	__u32 id;
	enum bpf_link_type type;
	struct bpf_prog *prog;
};

struct bpf_perf_link {
	struct file *perf_file;
};

struct trace_event_class {
	const char *system;
};

struct trace_event_call {
	struct trace_event_class *class;
	char *name;
};

struct trace_probe_event {
	struct trace_event_class class;
	struct trace_event_call call;
	struct list_head probes;
};

struct trace_probe {
	struct list_head list;
};

struct kprobe {
	unsigned long nmissed;
	__u8 *addr;
	unsigned int offset;
	__u32 flags;
};

struct kretprobe {
	struct kprobe kp;
	int nmissed;
};

struct trace_kprobe {
	struct kretprobe rp;
	unsigned long *nhit;
	const char *symbol;
	struct trace_probe tp;
};

struct trace_uprobe {
	struct path path;
	char *filename;
	unsigned long offset;
	unsigned long nhit; /* until it was split by CPU */
	unsigned long *nhits;
	struct trace_probe tp;
};

struct pmu {
	const char *name;
};

struct perf_event {
	struct pmu *pmu;
	struct perf_event_attr attr;
	__u64 id;
	struct bpf_prog *prog;
	__u64 bpf_cookie;
	struct trace_event_call *tp_event;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task_file {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
	__u32 fd;
	struct file *file;
};

struct bpf_iter__bpf_link {
	struct bpf_iter_meta *meta;
	struct bpf_link *link;
};
#pragma clang attribute pop

#endif /* __HIDDEN_PROBE_PROBE_FD_TYPES_H */
