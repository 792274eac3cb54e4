/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The rows of the live view, in their order. A source owns the rows and supplies
 * their counts. The table computes their rates and their history.
 */
#ifndef __PERF_HIDDEN_PROBE_FRONTEND_TUI_TABLE_H
#define __PERF_HIDDEN_PROBE_FRONTEND_TUI_TABLE_H

#include <stdio.h>
#include "util/hidden-probe/core/array.h"
#include "util/hidden-probe/core/counts.h"

constexpr int HPROBE_HISTORY = 20;

struct hprobe_system_probes;
struct hprobe_table;
struct stat_run;

/* It starts out zeroed. */
struct hprobe_row {
	const void *item; /* for the source */
	const char *name; /* no string here has control characters */
	const char *origin;
	const char *owner;
	const char *unit; /* of a count that is scaled */
	double scale;
	const char *status_text; /* the reason that there is no count, or NULL */
	bool inexact;
	u64 p50; /* this and @p99 are in ns, and 0 for none */
	u64 p99;

	/* The table fills in the rest. */
	u64 serial;
	struct hprobe_counts total;
	struct hprobe_counts zeroed; /* @total when the user last zeroed it */
	struct hprobe_counts displayed;
	double rate;		       /* negative if unknown */
	float history[HPROBE_HISTORY]; /* rates, the latest last */
};

struct hprobe_row_source {
	const char *row_label; /* for its rows */
	bool has_owners;
	bool has_latency;
	/* Call hprobe_table__add_row() for each row. Rows of earlier calls may be freed. */
	int (*read)(struct hprobe_row_source *source, struct hprobe_table *table);
	/* Optional: zero the other values that @describe prints. */
	int (*zero)(struct hprobe_row_source *source);
	void (*describe)(struct hprobe_row_source *source, const struct hprobe_row *row, FILE *out);
	void (*delete)(struct hprobe_row_source *source);
};

/* The events of -e, and the system probes. These return NULL if allocation fails. */
struct hprobe_row_source *hprobe_row_source__new_events(const struct stat_run *run);
struct hprobe_row_source *hprobe_row_source__new_system_probes(
	struct hprobe_system_probes *system_probes);

enum hprobe_order {
	HPROBE_BY_HITS,
	HPROBE_BY_RATE,
	HPROBE_BY_MISSED,
	HPROBE_BY_MISS_PERCENTAGE,
	HPROBE_BY_P50,
	HPROBE_BY_P99,
	HPROBE_BY_OWNER,
	HPROBE_BY_NAME,
	HPROBE_NR_ORDERS,
};

struct hprobe_table {
	struct hprobe_row_source *source;
	enum hprobe_order order;
	bool reversed;
	char search[128];

	HPROBE_ARRAY_OF(struct hprobe_row *); /* those that match @search come first */
	size_t nr_matching;
	size_t nr_with_misses; /* rows with misses */

	u64 last_serial;
	u64 read_ns;
	u64 zeroed_ns;
	double seconds; /* between the last two readings, or 0 */
};

[[nodiscard]] int hprobe_table__read(struct hprobe_table *table);
[[nodiscard]] int hprobe_table__add_row(struct hprobe_table *table, struct hprobe_row *row,
					const struct hprobe_counts *total);
[[nodiscard]] int hprobe_table__zero(struct hprobe_table *table);
/* Call after a change of the order or the search. */
void hprobe_table__sort_rows(struct hprobe_table *table);
bool hprobe_table__has_order(const struct hprobe_table *table, enum hprobe_order order);
/* Returns the index of the matching row with @serial, or -1. */
long hprobe_table__find_row(const struct hprobe_table *table, u64 serial);

/* Returns the known misses if there are any, even if another cause is unknown. */
u64 hprobe_row__get_missed(const struct hprobe_row *row);
/* Returns the misses as a percentage of hits plus misses, or -1 if that is unknown. */
double hprobe_row__get_miss_percentage(const struct hprobe_row *row);

#endif /* __PERF_HIDDEN_PROBE_FRONTEND_TUI_TABLE_H */
