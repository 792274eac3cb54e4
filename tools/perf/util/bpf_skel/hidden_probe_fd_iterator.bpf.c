// SPDX-License-Identifier: GPL-2.0
/*
 * Iterators that read the kernel's counters of hidden probes. No file shows
 * them, and bpf_link_info has only a sum of two causes, from Linux 6.7 on.
 */
#include <linux/bpf.h>
#include <linux/magic.h>
#include <linux/perf_event.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>
#include "hidden_probe/probe-fd.h"
#include "hidden_probe/probe-fd-types.h"

constexpr int KPROBE_FLAG_GONE = 1;
constexpr int MAX_CPUS = 8192;
constexpr int MAX_PATH_STEPS = 256;
constexpr int MAX_PART = 256;
constexpr int SNAPSHOT_TRIES = 64;

#define core_container_of(ptr, type, member) \
	((type *)((void *)(ptr) - bpf_core_field_offset(type, member)))

extern const unsigned long this_cpu_off __ksym;
extern const struct kprobe *current_kprobe __ksym __weak;

/* Shared with the programs of the probes. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct hprobe_run_counts);
} runs SEC(".maps");

/* One iterator runs at a time. */
static struct hprobe_probe_fd probe_fd;
static char name[HPROBE_PROBE_FD_TEXT_SIZE];
static char parts[HPROBE_PROBE_FD_TEXT_SIZE + MAX_PART];

/* The state for reading the kernel's per-CPU hit counter of one probe. */
struct hit_snapshot {
	void *per_cpu;
	const volatile __u64 *runs;
	const volatile __u64 *running;
	void *hits;
	__s64 not_run;
	bool settled;
	bool own; /* it has our program, so @runs counts for it */
};

/*
 * The kernel counts a hit a little before the program does. The difference is
 * exact only if the CPU is in no kprobe, and the program has not run meanwhile.
 * Otherwise it is taken at its lowest.
 */
static long take_snapshot(__u32 attempt, struct hit_snapshot *snapshot)
{
	__u64 before = *snapshot->runs, hits = 0, running, after;

	bpf_probe_read_kernel(&hits, sizeof(hits), snapshot->hits);
	running = *snapshot->running;
	after = *snapshot->runs;

	snapshot->settled = !running && before == after;
	snapshot->not_run = hits - after - !snapshot->settled;
	return snapshot->settled;
}

static long count_on_cpu(__u32 cpu, struct hit_snapshot *snapshot)
{
	const unsigned long *offset = bpf_per_cpu_ptr(&this_cpu_off, cpu);
	__u64 hits = 0;
	struct hprobe_run_counts *counted;
	__u32 zero = 0;

	if (!offset)
		return 1;
	snapshot->hits = snapshot->per_cpu + *offset;
	bpf_probe_read_kernel(&hits, sizeof(hits), snapshot->hits);
	probe_fd.hits += hits;
	if (!snapshot->own)
		return 0;

	counted = bpf_map_lookup_percpu_elem(&runs, &zero, cpu);
	snapshot->running = bpf_per_cpu_ptr(&current_kprobe, cpu);
	if (!counted || !snapshot->running)
		return 0;
	snapshot->runs = &counted->at[probe_fd.cookie % HPROBE_NR_SLOTS];
	if (hits <= *snapshot->runs)
		return 0;
	bpf_loop(SNAPSHOT_TRIES, take_snapshot, snapshot, 0);
	probe_fd.not_run += snapshot->not_run > 0 ? snapshot->not_run : 0;
	probe_fd.unsettled |= !snapshot->settled;
	return 0;
}

static __always_inline void read_hits(void *per_cpu, bool own)
{
	struct hit_snapshot snapshot = { .per_cpu = per_cpu, .own = own };

	bpf_loop(MAX_CPUS, count_on_cpu, &snapshot, 0);
}

static __always_inline void read_name(const char *text)
{
	long size = bpf_probe_read_kernel_str(name, sizeof(name), text);

	probe_fd.name_size = size > 0 ? size : 0;
}

static __always_inline void read_kprobe(struct trace_kprobe *tk, bool own)
{
	probe_fd.kind = HPROBE_FD_KPROBE;
	probe_fd.addr = (__u64)BPF_CORE_READ(tk, rp.kp.addr);
	probe_fd.offset = BPF_CORE_READ(tk, rp.kp.offset);
	probe_fd.gone = BPF_CORE_READ(tk, rp.kp.flags) & KPROBE_FLAG_GONE;
	probe_fd.nested = BPF_CORE_READ(tk, rp.kp.nmissed);
	probe_fd.no_slot = (__u32)BPF_CORE_READ(tk, rp.nmissed);
	read_hits(BPF_CORE_READ(tk, nhit), own);
	read_name(BPF_CORE_READ(tk, symbol));
}

struct walk {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

static long read_path_step(__u32 step, struct walk *walk)
{
	struct dentry *dentry = walk->dentry;
	struct vfsmount *mnt = walk->mnt;
	struct mount *mount = core_container_of(mnt, struct mount, mnt), *parent;
	__u64 used = probe_fd.path_size;
	long size;

	if (dentry == BPF_CORE_READ(mnt, mnt_root)) {
		parent = BPF_CORE_READ(mount, mnt_parent);
		walk->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
		walk->mnt = __builtin_preserve_access_index(&parent->mnt);
		return parent == mount;
	}
	if (used >= HPROBE_PROBE_FD_TEXT_SIZE - MAX_PART)
		return 1;
	size = bpf_probe_read_kernel_str(parts + used, MAX_PART,
					 BPF_CORE_READ(dentry, d_name.name));
	probe_fd.path_size += size > 0 ? size : 0;
	walk->dentry = BPF_CORE_READ(dentry, d_parent);
	return walk->dentry == dentry;
}

static __always_inline void read_uprobe(struct trace_uprobe *tu)
{
	struct walk walk = { BPF_CORE_READ(tu, path.mnt), BPF_CORE_READ(tu, path.dentry) };

	probe_fd.kind = HPROBE_FD_UPROBE;
	probe_fd.offset = BPF_CORE_READ(tu, offset);
	probe_fd.inode = BPF_CORE_READ(tu, path.dentry, d_inode, i_ino);
	if (bpf_core_field_exists(tu->nhits))
		read_hits(BPF_CORE_READ(tu, nhits), false);
	else
		probe_fd.hits = BPF_CORE_READ(tu, nhit);
	read_name(BPF_CORE_READ(tu, filename));
	bpf_loop(MAX_PATH_STEPS, read_path_step, &walk, 0);
}

/* Returns false if @event does not belong to a probe. */
static __always_inline bool read_event(struct perf_event *event, bool own)
{
	struct trace_event_call *call = BPF_CORE_READ(event, tp_event);
	struct trace_probe_event *owner = core_container_of(call, struct trace_probe_event, call);
	struct trace_probe *probe;
	char pmu[sizeof("kprobe")];

	/* Only a probe's class lies right beside its call. */
	if (!call || BPF_CORE_READ(call, class) != __builtin_preserve_access_index(&owner->class))
		return false;
	probe = core_container_of(BPF_CORE_READ(owner, probes.next), struct trace_probe, list);

	probe_fd.event_id = BPF_CORE_READ(event, id);
	probe_fd.cookie = BPF_CORE_READ(event, bpf_cookie);
	if (!own)
		probe_fd.prog_id = BPF_CORE_READ(event, prog, aux, id);
	if (BPF_CORE_READ(event, attr.type) == PERF_TYPE_TRACEPOINT) {
		probe_fd.kind = HPROBE_FD_TRACEFS;
		read_name(BPF_CORE_READ(call, name));
		return true;
	}

	probe_fd.is_return = BPF_CORE_READ(event, attr.config) & 1;
	bpf_probe_read_kernel_str(pmu, sizeof(pmu), BPF_CORE_READ(event, pmu, name));
	if (pmu[0] == 'k' && bpf_core_type_exists(struct trace_kprobe))
		read_kprobe(core_container_of(probe, struct trace_kprobe, tp), own);
	else if (!own && pmu[0] == 'u' && bpf_core_type_exists(struct trace_uprobe))
		read_uprobe(core_container_of(probe, struct trace_uprobe, tp));
	return true;
}

/* Returns the link's perf event, if it has one. */
static __always_inline struct perf_event *read_link(struct bpf_link *link)
{
	struct bpf_perf_link *perf_link = (void *)link;

	probe_fd.link_id = BPF_CORE_READ(link, id);
	probe_fd.prog_id = BPF_CORE_READ(link, prog, aux, id);
	if (BPF_CORE_READ(link, type) != BPF_LINK_TYPE_PERF_EVENT)
		return NULL;
	return BPF_CORE_READ(perf_link, perf_file, private_data);
}

/* If a write does not fit, the kernel drops all of this run and repeats it later. */
static __always_inline void emit_record(struct seq_file *seq)
{
	__u64 name_size = probe_fd.name_size, path_size = probe_fd.path_size;

	if (name_size > sizeof(name) || path_size > HPROBE_PROBE_FD_TEXT_SIZE)
		return;
	bpf_seq_write(seq, &probe_fd, sizeof(probe_fd));
	bpf_seq_write(seq, name, name_size);
	bpf_seq_write(seq, parts, path_size);
}

static __always_inline void read_process(struct task_struct *task)
{
	struct task_struct *self = (void *)bpf_get_current_task();
	struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);
	void *numbers = __builtin_preserve_access_index(&pid->numbers);
	struct upid *upid;

	upid = numbers + BPF_CORE_READ(self, thread_pid, level) * bpf_core_type_size(struct upid);
	probe_fd.pid = BPF_CORE_READ(upid, nr);
	BPF_CORE_READ_STR_INTO(&probe_fd.comm, task, group_leader, comm);
}

/* Files are identified by name, since libbpf would read all of kallsyms to find perf_fops. */
static __always_inline int read_file(struct bpf_iter__task_file *ctx, bool own)
{
	struct task_struct *task = ctx->task;
	struct file *file = ctx->file;
	struct perf_event *event;
	char kind[16] = {};

	if (!task || !file || BPF_CORE_READ(file, f_inode, i_sb, s_magic) != ANON_INODE_FS_MAGIC)
		return 0;
	bpf_probe_read_kernel_str(kind, sizeof(kind),
				  BPF_CORE_READ(file, f_path.dentry, d_name.name));

	probe_fd = (struct hprobe_probe_fd){ .fd = ctx->fd };
	if (!bpf_strncmp(kind, sizeof(kind), "[perf_event]"))
		event = BPF_CORE_READ(file, private_data);
	else if (!own && (!bpf_strncmp(kind, sizeof(kind), "bpf_link") ||
			  !bpf_strncmp(kind, sizeof(kind), "bpf-link")))
		event = read_link(BPF_CORE_READ(file, private_data));
	else
		return 0;

	if (!(event && read_event(event, own)) && !probe_fd.link_id)
		return 0;
	if (!own)
		read_process(task);
	emit_record(ctx->meta->seq);
	return 0;
}

/* A program of its own, since libbpf searches all of the kernel's BTF for each type it uses. */
SEC("iter/task_file")
int hprobe_own_files(struct bpf_iter__task_file *ctx)
{
	return read_file(ctx, true);
}

SEC("iter/task_file")
int hprobe_files(struct bpf_iter__task_file *ctx)
{
	return read_file(ctx, false);
}

SEC("iter/bpf_link")
int hprobe_links(struct bpf_iter__bpf_link *ctx)
{
	struct bpf_link *link = ctx->link;
	struct perf_event *event;

	if (!link)
		return 0;
	probe_fd = (struct hprobe_probe_fd){ .fd = -1 };
	event = read_link(link);
	if (event)
		read_event(event, false);
	emit_record(ctx->meta->seq);
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
