/* SPDX-License-Identifier: GPL-2.0 */
/*
 * This directory lists every kprobe and uprobe on the system, whichever tool created
 * it. Its output is a list of struct hprobe_probe_info. No single kernel interface
 * enumerates probes, so each read merges three inputs:
 *
 *   tracefs        kprobe_events and uprobe_events, with their profiles
 *   links.c        BPF links by ID, whether open or pinned
 *   descriptors.c  the perf events and links that processes have open
 *
 * Each input gives a probe a key that is stable for the probe's lifetime. So a probe
 * has one entry, and its location is symbolized once however often it is read.
 *
 * It enables nothing, and creates no mount that other processes can see.
 */
#ifndef __PERF_HIDDEN_PROBE_FRONTEND_SYSTEM_PROBES_SYSTEM_PROBES_H
#define __PERF_HIDDEN_PROBE_FRONTEND_SYSTEM_PROBES_SYSTEM_PROBES_H

#include <limits.h>
#include <sys/types.h>
#include <linux/list.h>
#include "util/hashmap.h"
#include "util/hidden-probe/core/counts.h"

struct hprobe_fd_iterator;
struct perf_stat_config;
struct timespec;

enum hprobe_origin {
	HPROBE_FROM_TRACEFS,
	HPROBE_FROM_PERF_EVENT,
	HPROBE_FROM_LINK,
};

/* The location of a probe, as the kernel reports it. */
struct hprobe_probe_location {
	bool user;
	bool is_return;
	bool is_session; /* the second half of @offsets repeats the first, for the returns */
	char *name;	 /* a file, [MODULE:]SYMBOL, or NULL for kernel addresses */
	u64 *offsets;	 /* from @name */
	size_t nr;	 /* a multi link has many */
	u64 inode;	 /* of the file, or 0 */
};

struct hprobe_probe_info {
	struct list_head node;
	enum hprobe_origin origin;
	const char *attach; /* the mechanism, or NULL in tracefs */
	char *tracepoint;   /* GROUP:NAME, in tracefs */
	u64 event_id;
	u32 link_id;
	u32 prog_id;
	pid_t pid; /* 0 if no visible process has it open */
	char comm[16];

	/* An entry without offsets is not a probe. It is cached to avoid another query. */
	struct hprobe_probe_location location;
	char **events; /* for each offset, the event in the syntax of -e */

	struct hprobe_counts own_count; /* by the probe's counters */
	struct hprobe_counts count;	/* with those of its program. It applies to all @events */
	struct hprobe_counts at_start;	/* zero, unless the change over a run is printed */
	struct hprobe_counts printed;

	void *rows; /* the live view's, freed with this */
	bool present;
	char key[];
};

struct hprobe_system_probes {
	struct list_head probes;
	struct hashmap by_key;
	int tracefs;				/* or -1 */
	struct hprobe_fd_iterator *fd_iterator; /* NULL where the kernel rejects iterators */

	bool has_new_links;
	u64 next_scan_ns; /* of /proc, if the read may skip it */
	u64 started_ns;	  /* or 0 */
	u64 printed_ns;
	u64 read_ns;
};

#define hprobe_system_probes__for_each(system_probes, probe) \
	list_for_each_entry(probe, &(system_probes)->probes, node)

struct hprobe_system_probes *hprobe_system_probes__new(void);
void hprobe_system_probes__delete(struct hprobe_system_probes *system_probes);

/* With @may_skip_scan, the scan of /proc for new probes is rate-limited. */
[[nodiscard]] int hprobe_system_probes__read(struct hprobe_system_probes *system_probes,
					     bool may_skip_scan);
/* Make the most recent read the baseline of the counts. */
void hprobe_system_probes__start(struct hprobe_system_probes *system_probes);

/*
 * Print the most recent read in perf stat's format. With the time of an @interval,
 * print the change since the previous one. Returns whether any probe has misses.
 */
bool hprobe_system_probes__print(struct hprobe_system_probes *system_probes,
				 const struct perf_stat_config *config,
				 const struct timespec *interval);
/* Returns a note on the probes that cannot be found on this kernel, or NULL. */
const char *hprobe_system_probes__get_caveat(const struct hprobe_system_probes *system_probes);
const char *hprobe_origin__get_name(enum hprobe_origin origin);

/* The rest is private to this directory. */

/* Find or add the probe with @key, and mark it as present. Returns NULL without memory. */
struct hprobe_probe_info *hprobe_system_probes__add_probe(
	struct hprobe_system_probes *system_probes, const char *key);
struct hprobe_probe_info *hprobe_system_probes__find(struct hprobe_system_probes *system_probes,
						     const char *key);
/* Set @location to a copy of @name and a single @offset. */
[[nodiscard]] int hprobe_probe_location__set(struct hprobe_probe_location *location,
					     const char *name, u64 offset);

#define HPROBE_KEY_SIZE (PATH_MAX + 128)

/* Format the key of a link, and the key that records its program @prog_id at @location. */
void hprobe_link__format_key(char *key, u32 link_id);
void hprobe_link__format_location_key(char *key, u32 prog_id,
				      const struct hprobe_probe_location *location);

[[nodiscard]] int hprobe_system_probes__read_links(struct hprobe_system_probes *system_probes);
[[nodiscard]] int hprobe_system_probes__read_descriptors(struct hprobe_system_probes *system_probes,
							 bool may_skip_scan);
/* Set the @count of each probe. */
[[nodiscard]] int hprobe_system_probes__read_programs(struct hprobe_system_probes *system_probes);
/* Set the @events of each new probe. */
[[nodiscard]] int hprobe_system_probes__format_names(struct hprobe_system_probes *system_probes);

#endif /* __PERF_HIDDEN_PROBE_FRONTEND_SYSTEM_PROBES_SYSTEM_PROBES_H */
