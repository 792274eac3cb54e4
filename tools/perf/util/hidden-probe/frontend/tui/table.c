// SPDX-License-Identifier: GPL-2.0
/* Reads the rows from their source, and sorts and searches them. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/time64.h>
#include "util/time-utils.h"
#include "table.h"

u64 hprobe_row__get_missed(const struct hprobe_row *row)
{
	return hprobe_misses__get_known(&row->displayed.missed) ?:
		       hprobe_misses__get_total(&row->displayed.missed);
}

double hprobe_row__get_miss_percentage(const struct hprobe_row *row)
{
	u64 total = hprobe_count__add(row->displayed.hits, hprobe_row__get_missed(row));

	if (!hprobe_row__get_missed(row))
		return 0;
	return total == HPROBE_UNKNOWN ? -1 : 100.0 * hprobe_row__get_missed(row) / total;
}

static double get_sort_value(const struct hprobe_row *row, enum hprobe_order order)
{
	switch (order) {
	case HPROBE_BY_HITS:
		return (s64)row->displayed.hits; /* unknown is -1, and so sorts last */
	case HPROBE_BY_RATE:
		return row->rate;
	case HPROBE_BY_MISSED:
		return (s64)hprobe_row__get_missed(row);
	case HPROBE_BY_MISS_PERCENTAGE:
		return hprobe_row__get_miss_percentage(row);
	case HPROBE_BY_P50:
		return row->p50;
	case HPROBE_BY_P99:
		return row->p99;
	case HPROBE_BY_OWNER:
	case HPROBE_BY_NAME:
	case HPROBE_NR_ORDERS:
	default:
		return 0;
	}
}

static int compare_column(const struct hprobe_row *a, const struct hprobe_row *b,
			  enum hprobe_order order)
{
	double x = get_sort_value(a, order), y = get_sort_value(b, order);

	if (order == HPROBE_BY_NAME)
		return strcmp(a->name, b->name);
	if (order == HPROBE_BY_OWNER)
		return strverscmp(a->owner, b->owner);
	return (x < y) - (x > y);
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct hprobe_row *a = *(struct hprobe_row *const *)left;
	const struct hprobe_row *b = *(struct hprobe_row *const *)right;
	const struct hprobe_table *table = context;
	int result = compare_column(a, b, table->order) ?: compare_column(a, b, HPROBE_BY_HITS);

	if (!result)
		result = a->serial < b->serial ? -1 : 1;
	return table->reversed ? -result : result;
}

static bool is_search_match(const struct hprobe_row *row, const char *search)
{
	return !*search || strcasestr(row->name, search) ||
	       (row->owner && (strcasestr(row->owner, search) || !strcasecmp(row->origin, search)));
}

void hprobe_table__sort_rows(struct hprobe_table *table)
{
	table->nr_matching = 0;
	table->nr_with_misses = 0;
	for (size_t i = 0; i < table->nr; i++) {
		struct hprobe_row *row = table->entries[i];

		table->nr_with_misses += hprobe_misses__get_known(&row->displayed.missed) > 0;
		if (!is_search_match(row, table->search))
			continue;
		table->entries[i] = table->entries[table->nr_matching];
		table->entries[table->nr_matching++] = row;
	}
	if (table->nr_matching)
		qsort_r(table->entries, table->nr_matching, sizeof(*table->entries), compare_rows,
			table);
}

int hprobe_table__add_row(struct hprobe_table *table, struct hprobe_row *row,
			  const struct hprobe_counts *total)
{
	u64 hits = hprobe_counts__sub(total, &row->total).hits;

	if (hprobe_array__add(table, row))
		return -ENOMEM;

	/* A row's first count covers an unknown duration. */
	row->rate = row->serial && hits != HPROBE_UNKNOWN ? hits / table->seconds : -1;
	if (!row->serial)
		row->serial = ++table->last_serial;
	memmove(row->history, row->history + 1, sizeof(row->history) - sizeof(*row->history));
	row->history[HPROBE_HISTORY - 1] = row->rate;
	row->total = *total;
	row->displayed = hprobe_counts__sub(total, &row->zeroed);
	return 0;
}

int hprobe_table__read(struct hprobe_table *table)
{
	u64 now = rdclock();
	int ret;

	if (table->read_ns)
		table->seconds = (double)(now - table->read_ns) / NSEC_PER_SEC;
	else
		table->zeroed_ns = now;
	table->read_ns = now;
	table->nr = 0;
	ret = table->source->read(table->source, table);
	hprobe_table__sort_rows(table);
	return ret;
}

int hprobe_table__zero(struct hprobe_table *table)
{
	struct hprobe_row_source *source = table->source;
	int ret = hprobe_table__read(table);

	if (!ret && source->zero)
		ret = source->zero(source);
	for (size_t i = 0; i < table->nr; i++) {
		struct hprobe_row *row = table->entries[i];

		row->zeroed = row->total;
		row->displayed = hprobe_counts__sub(&row->total, &row->zeroed);
		memset(row->history, 0, sizeof(row->history));
	}
	table->zeroed_ns = table->read_ns;
	hprobe_table__sort_rows(table);
	return ret;
}

bool hprobe_table__has_order(const struct hprobe_table *table, enum hprobe_order order)
{
	if (order == HPROBE_BY_P50 || order == HPROBE_BY_P99)
		return table->source->has_latency;
	return order != HPROBE_BY_OWNER || table->source->has_owners;
}

long hprobe_table__find_row(const struct hprobe_table *table, u64 serial)
{
	for (size_t i = 0; i < table->nr_matching; i++) {
		if (table->entries[i]->serial == serial)
			return i;
	}
	return -1;
}
