// SPDX-License-Identifier: GPL-2.0
/* Formats the groups of one event as a table. */
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/bpf_skel/hidden_probe/ops.h"
#include "util/hidden-probe/core/text.h"
#include "report.h"

constexpr int HITS_WIDTH = 18;
/* A longer key overflows its column instead of widening it. */
constexpr int MAX_KEY_WIDTH = 40;
/* Only this many of the first groups get the bars of their histograms. */
constexpr size_t MAX_GROUPS_WITH_BARS = 10;

/* A statistic of a measure. */
struct column {
	u32 measure;
	enum hprobe_statistic statistic;
	char heading[80];
	int width;
};

struct table {
	FILE *out;
	const struct hprobe_aggregation *aggregation;
	struct column columns[HPROBE_MAX_MEASURES * HPROBE_NR_STATISTICS];
	size_t nr_columns;
	int key_widths[HPROBE_MAX_KEYS];
	bool has_events; /* each row is the total of one member of a glob */
};

char *hprobe_key__format(const struct hprobe_key *key)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	if (key->kind != HPROBE_VALUE_LIST)
		hprobe_text__print_c_escaped(out, key->data, key->length, "");
	for (size_t i = 0; key->kind == HPROBE_VALUE_LIST && i < key->length;
	     i += strlen(key->data + i) + 1) {
		fputs(i ? ";" : "", out);
		hprobe_text__print_c_escaped(out, key->data + i, strlen(key->data + i), ";");
	}
	if (key->unread == HPROBE_UNREAD_TRUNCATED)
		fputs("\\...", out);
	fclose(out);
	return text;
}

/* Quotes tell a string from a mark, and show where an empty or a padded one ends. */
static bool needs_quotes(const struct hprobe_key *key)
{
	return key->kind == HPROBE_VALUE_STRING &&
	       (!key->length || strchr("(\" ", key->data[0]) || key->data[key->length - 1] == ' ');
}

/* Print the key @index of @group if @out is not NULL. Returns its width. */
static int print_key(FILE *out, const struct hprobe_group *group, u32 index)
{
	const struct hprobe_key *key = &group->keys[index];
	const char *quote = needs_quotes(key) ? "\"" : "";
	char *text = hprobe_key__format(key);
	int width = 2 * strlen(quote);

	if (out)
		fprintf(out, "%s%s%s", quote, text ?: "?", quote);
	for (const char *byte = text ?: "?"; *byte; byte++)
		width += (*byte & 0xc0) != 0x80;
	free(text);
	return width;
}

static struct hprobe_number format_cell(const struct table *table, const struct column *column,
					const struct hprobe_group *group)
{
	struct hprobe_number cell = { "-" };
	__int128_t value;

	if (!hprobe_distribution__get(&group->measures[column->measure], column->statistic, &value))
		return cell;
	if (table->aggregation->measures[column->measure].name ||
	    column->statistic == HPROBE_STAT_COUNT)
		return hprobe_format_int(value, true);
	strcpy(cell.text, hprobe_format_duration(value).text);
	return cell;
}

static void add_column(struct table *table, u32 measure, enum hprobe_statistic statistic)
{
	const char *field = table->aggregation->measures[measure].name;
	struct column *column = &table->columns[table->nr_columns++];
	const char *name = hprobe_statistic_names[statistic];

	*column = (struct column){ measure, .statistic = statistic };
	if (field)
		column->width = scnprintf(column->heading, sizeof(column->heading), "%s(%s)",
					  statistic == HPROBE_STAT_TOTAL ? "sum" : name, field);
	else
		column->width = scnprintf(column->heading, sizeof(column->heading), "%s",
					  statistic == HPROBE_STAT_COUNT ? "calls" : name);
}

/* The count of a measure has a column only if it differs from the hits. */
static void add_columns(struct table *table, const struct hprobe_group *total)
{
	for (u32 i = 0; i < table->aggregation->nr_measures; i++) {
		if (total->measures[i].count != total->hits)
			add_column(table, i, HPROBE_STAT_COUNT);
		add_column(table, i, HPROBE_STAT_TOTAL);
		for (int statistic = HPROBE_STAT_MIN;
		     table->aggregation->measures[i].has_histogram && statistic <= HPROBE_STAT_MAX;
		     statistic++)
			add_column(table, i, statistic);
	}
}

static void widen_columns(struct table *table, const struct hprobe_group *group)
{
	for (size_t i = 0; i < table->nr_columns; i++) {
		struct column *column = &table->columns[i];

		column->width =
			max(column->width, (int)strlen(format_cell(table, column, group).text));
	}
	for (u32 i = 0; i + 1 < group->nr_keys; i++) {
		int width = print_key(NULL, group, i);

		if (width <= MAX_KEY_WIDTH)
			table->key_widths[i] = max(table->key_widths[i], width);
	}
}

static void print_headings(const struct table *table)
{
	const struct hprobe_aggregation *aggregation = table->aggregation;

	fprintf(table->out, "%*s", HITS_WIDTH, "hits");
	for (size_t i = 0; i < table->nr_columns; i++)
		fprintf(table->out, "  %*s", table->columns[i].width, table->columns[i].heading);
	for (u32 i = 0; i < aggregation->nr_keys; i++)
		fprintf(table->out, "  %-*s", table->key_widths[i], aggregation->keys[i]);
	fputs(table->has_events ? "  event\n" : "\n", table->out);
}

static void print_keys(const struct table *table, const struct hprobe_group *group)
{
	int padding = 0;

	if (table->has_events) {
		const char *name = group->event->match->name;

		fputs("  ", table->out);
		hprobe_text__print_c_escaped(table->out, name, strlen(name), "");
	}
	if (!group->keys && table->aggregation->nr_keys)
		fputs("  " HPROBE_OTHER_KEY, table->out);
	for (u32 i = 0; group->keys && i < group->nr_keys; i++) {
		fprintf(table->out, "  %*s", max(padding, 0), "");
		padding = table->key_widths[i] - print_key(table->out, group, i);
	}
}

static void print_row(const struct table *table, const struct hprobe_group *group)
{
	fprintf(table->out, "%'*" PRIu64, HITS_WIDTH, group->hits);
	for (size_t i = 0; i < table->nr_columns; i++)
		fprintf(table->out, "  %*s", table->columns[i].width,
			format_cell(table, &table->columns[i], group).text);
	print_keys(table, group);
	fputc('\n', table->out);
}

/* The durations of a whole event are in the table of --latency. */
static void print_bars(const struct table *table, const struct hprobe_group *group, bool is_total)
{
	for (u32 i = 0; i < table->aggregation->nr_measures; i++) {
		const struct hprobe_measure *measure = &table->aggregation->measures[i];

		if (!measure->name || !measure->has_histogram || !group->measures[i].count)
			continue;
		fprintf(table->out, "\n %s%s", measure->name, is_total ? "" : " of");
		if (!is_total)
			print_keys(table, group);
		fputs(":\n", table->out);
		hprobe_distribution__print_bars(table->out, &group->measures[i], false);
	}
}

void hprobe_groups__print_text(FILE *out, const struct hprobe_group *total,
			       struct hprobe_group *const *groups, size_t nr, const char *name,
			       bool with_bars)
{
	struct table table = { out, .aggregation = hprobe_group__get_aggregation(total) };
	u32 nr_keys = table.aggregation->nr_keys;

	table.has_events = !nr_keys && nr > 1;
	add_columns(&table, total);
	for (u32 i = 0; i + 1 < nr_keys; i++)
		table.key_widths[i] = strlen(table.aggregation->keys[i]);
	for (size_t i = 0; i < nr; i++)
		widen_columns(&table, groups[i]);

	fprintf(out, " %s:\n", name);
	print_headings(&table);
	for (size_t i = 0; i < nr; i++)
		print_row(&table, groups[i]);
	if (with_bars && nr > 1)
		print_bars(&table, total, true);
	for (size_t i = 0; with_bars && i < min(nr, MAX_GROUPS_WITH_BARS); i++)
		print_bars(&table, groups[i], !nr_keys && nr == 1);
	fputc('\n', out);
}
