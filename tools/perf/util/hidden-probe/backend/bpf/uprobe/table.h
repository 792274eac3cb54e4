/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The uprobes of a session, grouped by file. The table is in shared memory: the
 * supervisor writes the members that are marked as its results, and perf reads them.
 */
#ifndef __PERF_HIDDEN_PROBE_BACKEND_BPF_UPROBE_TABLE_H
#define __PERF_HIDDEN_PROBE_BACKEND_BPF_UPROBE_TABLE_H

#include "util/hidden-probe/backend/bpf/bpf.h"
#include "util/hidden-probe/backend/bpf/skeleton.h"

struct hprobe_link_ops;

/* One instruction of one file. */
struct hprobe_uprobe {
	u64 offset;
	u64 semaphore; /* its offset in the file, or 0 */
	u32 site;      /* the first of its list of sites */
	bool in_tail;  /* all of them have HPROBE_IN_TAIL, so it may be disarmed */

	/* The supervisor's results. */
	bool disarmed;
	int error; /* with which the kernel rejected it */
};

enum hprobe_link_scope {
	HPROBE_SCOPE_NONE,    /* the file has no links */
	HPROBE_SCOPE_ALL,     /* every process that maps the file gets breakpoints */
	HPROBE_SCOPE_GUARDED, /* the same, while only the target uses the file */
	HPROBE_SCOPE_TASKS,   /* the links are attached to each task of the target */
};

/* The uprobes of one file whose events have the same attach= term. */
struct hprobe_uprobe_file {
	struct hprobe_binary *binary; /* its contents are not mapped in the supervisor */
	enum hprobe_attach attach;
	struct hprobe_uprobe *uprobes; /* by offset, first those without in_tail */
	size_t nr_uprobes;
	size_t nr_permanent;	 /* without in_tail */
	const char *last_reason; /* for which perf has marked its events */

	/* The supervisor's results. */
	enum hprobe_link_scope scope;
	const struct hprobe_link_ops *ops;
	bool leased;
	bool rewritten; /* a process opened it for writing, so its probes were removed */
	bool failed;	/* a change of its links failed, as the table's @error says */
};

struct hprobe_uprobe_table {
	size_t size; /* of the mapping */
	struct hprobe_uprobe_file *files;
	size_t nr_files;
	struct hprobe_uprobe **by_site; /* NULL for a site that has none */
	bool has_multi_links;
	bool is_plain; /* each site only counts its hits */
	bool inherit;  /* some event follows descendants */

	pid_t supervisor_pid; /* or 0 */
	int socket;	      /* perf's end */

	/* The supervisor's results. */
	bool *dropped_calls; /* by event: its tail's returns were disarmed while calls were open */
	struct hprobe_error error;
};

#define hprobe_uprobe_table__for_each_file(table, file) \
	for (auto file = (table)->files; file < (table)->files + (table)->nr_files; file++)

#define hprobe_uprobe_file__for_each_uprobe(file, uprobe) \
	for (auto uprobe = (file)->uprobes; uprobe < (file)->uprobes + (file)->nr_uprobes; uprobe++)

/* Over the indexes of its sites, once hprobe_uprobe_table__link_sites() has run. */
#define hprobe_uprobe__for_each_site(uprobe, bpf, index) \
	for (u32 index = (uprobe)->site; index != UINT32_MAX; index = (bpf)->sites[index].next - 1)

/* Sets @bpf->uprobes to a mapping of its @size bytes, unless the plan has no user site. */
[[nodiscard]] int hprobe_uprobe_table__create(struct hprobe_bpf *bpf, struct hprobe_error *err);
/* Write each uprobe's list of sites into the loaded BPF object. */
void hprobe_uprobe_table__link_sites(struct hprobe_bpf *bpf);

/* Reject @event, since the kernel gave @code for its @site. Returns as hprobe_event__reject(). */
[[nodiscard]] int hprobe_event__reject_site(struct hprobe_event *event,
					    const struct hprobe_site *site, int code,
					    struct hprobe_error *err);

#endif /* __PERF_HIDDEN_PROBE_BACKEND_BPF_UPROBE_TABLE_H */
