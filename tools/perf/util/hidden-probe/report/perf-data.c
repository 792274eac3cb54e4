// SPDX-License-Identifier: GPL-2.0
/* The layouts of the records. Released files have them, so new members go at the end. */
#include <assert.h>
#include <errno.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/event.h"
#include "perf-data.h"

struct stat_payload {
	u64 missed[HPROBE_NR_CAUSES];
	u64 unsplit;
	u64 missed_is_upper_bound;
	u64 outside;
	u64 nr_sites;
	u64 enabled_ns;
	u64 shared;
};

struct summary_payload {
	u64 hits;
	u64 lost;
	u64 missed_is_upper_bound;
	u64 missed[HPROBE_NR_CAUSES];
	u64 unread;
	u64 unsplit;
	u64 shared;
};

struct update_record {
	struct perf_event_header header;
	enum hprobe_update_type type;
	u64 id;
	union {
		struct stat_payload stat;
		struct summary_payload summary;
		char reason[4096]; /* the record ends with its padded terminator */
	};
};

static_assert(offsetof(struct update_record, stat.enabled_ns) == 80, "stored layout");
static_assert(offsetof(struct update_record, summary.unread) == 72, "stored layout");
static_assert(sizeof(struct stat_payload) == sizeof(struct summary_payload), "one record size");

constexpr size_t HEADER_SIZE = offsetof(struct update_record, stat);
constexpr size_t COUNTS_RECORD_SIZE = HEADER_SIZE + sizeof(struct stat_payload);

int hprobe_update__write(const struct hprobe_update *update, const struct perf_tool *tool,
			 perf_event__handler_t process)
{
	const struct hprobe_counts *counts = &update->counts;
	const u64 *by = counts->missed.by;
	struct update_record record = {
		.header = { .type = PERF_RECORD_EVENT_UPDATE, .size = COUNTS_RECORD_SIZE },
		.type = update->type,
		.id = update->id,
		.reason = "",
	};
	size_t size;
	int ret;

	if (update->type == HPROBE_UPDATE_STAT)
		record.stat = (struct stat_payload){
			.missed = { by[0], by[1], by[2] },
			.unsplit = counts->missed.unsplit,
			.missed_is_upper_bound = counts->missed_is_upper_bound,
			.outside = counts->outside,
			.nr_sites = counts->nr_sites,
			.enabled_ns = counts->enabled_ns,
			.shared = counts->missed.shared,
		};
	else
		record.summary = (struct summary_payload){
			.hits = counts->hits,
			.lost = counts->lost,
			.missed_is_upper_bound = counts->missed_is_upper_bound,
			.missed = { by[0], by[1], by[2] },
			.unread = counts->unread,
			.unsplit = counts->missed.unsplit,
			.shared = counts->missed.shared,
		};
	ret = process(tool, (union perf_event *)&record, NULL, NULL);
	if (ret || !update->inexact_reason)
		return ret;

	memset(record.reason, 0, sizeof(record.reason));
	size = scnprintf(record.reason, sizeof(record.reason), "%s", update->inexact_reason) + 1;
	record.type = HPROBE_UPDATE_INEXACT;
	record.header.size = HEADER_SIZE + round_up(size, sizeof(u64));
	return process(tool, (union perf_event *)&record, NULL, NULL);
}

static struct hprobe_misses make_misses(const u64 *by, u64 unsplit, u64 shared)
{
	return (struct hprobe_misses){ { by[0], by[1], by[2] }, unsplit, shared };
}

int hprobe_update__read(struct hprobe_update *update, const union perf_event *event)
{
	const struct update_record *record = (const void *)event;
	const struct stat_payload *stat = &record->stat;
	struct summary_payload summary = {};
	size_t size = event->header.size;

	*update = (struct hprobe_update){ .type = record->type, .id = record->id };
	if (update->type == HPROBE_UPDATE_INEXACT) {
		update->inexact_reason = record->reason;
		return size > HEADER_SIZE && memchr(record->reason, 0, size - HEADER_SIZE) ?
			       0 :
			       -EINVAL;
	}
	if (update->type == HPROBE_UPDATE_STAT) {
		if (size < COUNTS_RECORD_SIZE)
			return -EINVAL;
		update->counts = (struct hprobe_counts){
			.missed = make_misses(stat->missed, stat->unsplit, stat->shared),
			.missed_is_upper_bound = stat->missed_is_upper_bound,
			.outside = stat->outside,
			.enabled_ns = stat->enabled_ns,
			.nr_sites = stat->nr_sites,
		};
	} else if (update->type == HPROBE_UPDATE_SUMMARY && size > HEADER_SIZE) {
		memcpy(&summary, &record->summary, min(size - HEADER_SIZE, sizeof(summary)));
		update->counts = (struct hprobe_counts){
			.hits = summary.hits,
			.missed = make_misses(summary.missed, summary.unsplit, summary.shared),
			.missed_is_upper_bound = summary.missed_is_upper_bound,
			.lost = summary.lost,
			.unread = summary.unread,
		};
	}
	return 0;
}
