/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Attaches the sites in the kernel, and reads their misses. The input is the plan's
 * kernel events. attach-mode.c selects a mechanism for each site, and attach.c attaches
 * them in order. The output is armed probes, and hprobe_event.kernel_misses.
 */
#ifndef __PERF_HIDDEN_PROBE_BACKEND_BPF_KPROBE_KPROBE_H
#define __PERF_HIDDEN_PROBE_BACKEND_BPF_KPROBE_KPROBE_H

#include <linux/kernel.h>
#include "util/hidden-probe/backend/bpf/link.h"
#include "util/hidden-probe/backend/bpf/bpf.h"
#include "util/hidden-probe/backend/bpf/skeleton.h"

struct perf_buffer;

/* foreign-trampolines.c: the kernel functions on which other tools have an fentry or an fexit. */

/* It starts out zeroed. */
struct hprobe_foreign_trampolines {
	HPROBE_ARRAY_OF(u32); /* their ids in BTF */
	u32 last_link;	      /* that has been looked at */
	struct perf_buffer *ksymbol_buffer;
	int ksymbol_map_fd; /* valid if there is a @ksymbol_buffer */
};

void hprobe_foreign_trampolines__exit(struct hprobe_foreign_trampolines *trampolines);

/* Look at the links that are new. With a descriptor @own, stop at that link and pass over it. */
void hprobe_foreign_trampolines__update(struct hprobe_foreign_trampolines *trampolines, int own);
bool hprobe_foreign_trampolines__has_function(const struct hprobe_foreign_trampolines *trampolines,
					      u32 function);

/* Empty the list, and start to record the trampolines that the kernel generates. */
void hprobe_foreign_trampolines__watch(struct hprobe_foreign_trampolines *trampolines);
/* Add the functions whose trampolines were replaced since the last call. */
void hprobe_foreign_trampolines__poll(struct hprobe_foreign_trampolines *trampolines);

/* switches.c: the system-wide settings that disable kernel probes without detaching them. */

enum hprobe_switch_id {
	HPROBE_SWITCH_FTRACE,
	HPROBE_SWITCH_KPROBES,
	HPROBE_NR_SWITCHES,
};

struct hprobe_switch {
	const char *name; /* for messages */
	int fd;		  /* O_PATH, or negative if the file is not accessible */
	int watch;	  /* its inotify watch descriptor, or negative */
	bool is_off;	  /* at the last update */
	bool written;	  /* between the last two updates */
};

struct hprobe_switches {
	struct hprobe_switch entries[HPROBE_NR_SWITCHES];
	int inotify_fd; /* negative if writes are not watched */
};

void hprobe_switches__exit(struct hprobe_switches *switches);

/* Open the settings' files. Fails if a setting is off. Call hprobe_switches__exit() in any case. */
[[nodiscard]] int hprobe_switches__open(struct hprobe_switches *switches, struct hprobe_error *err);
/*
 * Watch for writes, if inotify is available. Its descriptor is slow to close, so @link_fds owns
 * it.
 */
void hprobe_switches__watch(struct hprobe_switches *switches, struct hprobe_link_fds *link_fds);
/* Update @is_off and @written of each setting. */
void hprobe_switches__update(struct hprobe_switches *switches);

/* The mechanisms, and the sites that they attach. */

extern const struct hprobe_link_ops hprobe_kprobe_pmu_ops, hprobe_kprobe_multi_ops,
	hprobe_kprobe_trampoline_ops;

/*
 * One site in the kernel. The entry and the return of a location are neighbours, and share a
 * mechanism.
 */
struct hprobe_kprobe {
	struct hprobe_bpf *bpf;
	struct hprobe_event *event;
	const struct hprobe_site *site;
	const struct hprobe_link_ops *ops;
	/* What has its misses: the event, the link or the program. hprobe_bpf.link_fds owns it. */
	int fd;
	int link;	  /* of an event */
	u32 btf_id;	  /* of a trampoline's function */
	bool shares_link; /* with other events */
	bool shares_slot; /* in struct hprobe_run_counts */
	bool rejected;	  /* an inline instance that the kernel rejected */
	bool gone;	  /* with its module */
	u64 not_run;	  /* the most that was ever certain */
	struct hprobe_misses misses;

	const struct hprobe_kprobe *leader; /* the first site of its multi link */
	u64 link_missed;		    /* in a leader */
};

/* Those of @kprobes that have the link's ops. To attach, all but a multi link take one location. */
struct hprobe_kprobe_link {
	struct hprobe_link base;
	struct hprobe_kprobe *kprobes;
	size_t nr;
};

#define to_kprobe_link(link) container_of(link, struct hprobe_kprobe_link, base)

struct hprobe_kprobe_table {
	struct hprobe_kernel *kernel;
	struct {
		HPROBE_ARRAY_OF(struct hprobe_kprobe);
	} kprobes;	    /* in the order of their sites */
	size_t nr_separate; /* how many of them are outside multi links */
	struct hprobe_foreign_trampolines foreign_trampolines;
	struct hprobe_switches switches;
	bool may_drop_returns; /* when the trampoline of an fexit is replaced */
	int pmu;
	/* Each is negative until it is first needed. */
	int has_multi_links;
	int uses_fgraph;
	struct hprobe_fd_iterator *fd_iterator;
	bool fd_iterator_tried;
};

static inline u32 hprobe_kprobe__get_cookie(const struct hprobe_kprobe *kprobe)
{
	return kprobe->site - kprobe->bpf->plan->sites.entries;
}

static inline bool hprobe_kprobe__is_return(const struct hprobe_kprobe *kprobe)
{
	return kprobe->site->info.flags & HPROBE_RETURN;
}

static inline bool hprobe_kprobe__is_fexit(const struct hprobe_kprobe *kprobe)
{
	return kprobe->ops == &hprobe_kprobe_trampoline_ops && kprobe->fd >= 0 &&
	       hprobe_kprobe__is_return(kprobe);
}

/* attach.c. The first sets @bpf->kprobes, and fails if the kernel lacks a requirement. */
[[nodiscard]] int hprobe_kprobes__create(struct hprobe_bpf *bpf, struct hprobe_error *err);
void hprobe_kprobes__delete(struct hprobe_kprobe_table *table);
[[nodiscard]] int hprobe_kprobes__attach(struct hprobe_bpf *bpf, struct hprobe_error *err);

/* attach-mode.c. Call it before the BPF object is loaded. */
[[nodiscard]] int hprobe_kprobes__configure(struct hprobe_bpf *bpf, struct hprobe_error *err);

/* link-multi.c. Whether multi links exist, and whether they use the function graph tracer. */
bool hprobe_kprobes__has_multi_links(struct hprobe_kprobe_table *table);
bool hprobe_kprobes__uses_fgraph(struct hprobe_kprobe_table *table);

/* outages.c. Call the first once the trampolines are attached, and the second at each reading. */
void hprobe_kprobes__watch_outages(struct hprobe_bpf *bpf);
void hprobe_kprobes__mark_outages(struct hprobe_kprobe_table *table);

/* misses.c. The first updates hprobe_event.kernel_misses, and the rest are its callbacks. */
void hprobe_kprobes__read_misses(struct hprobe_bpf *bpf);
void hprobe_kprobe_pmu__read_misses(struct hprobe_link *link);
void hprobe_kprobe_multi__read_misses(struct hprobe_link *link);
void hprobe_kprobe_trampoline__read_misses(struct hprobe_link *link);

#endif /* __PERF_HIDDEN_PROBE_BACKEND_BPF_KPROBE_KPROBE_H */
