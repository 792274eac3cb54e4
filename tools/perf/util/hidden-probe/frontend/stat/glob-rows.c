// SPDX-License-Identifier: GPL-2.0
/*
 * Sorts the rows of each glob, and merges those that have no hits or are below --top.
 *
 * Perf stat prints one row for each evsel, in the order of the evlist. So the evlist
 * is relinked while it is printed, with a temporary evsel for the merged rows.
 */
#include <string.h>
#include <linux/kernel.h>
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/stat.h"
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/core/text.h"
#include "util/hidden-probe/parse/spec.h"
#include "aggregation.h"
#include "internal.h"

/* A longer name overflows the name column instead of widening it. */
constexpr int MAX_GLOB_NAME_WIDTH = 100;

struct row {
	struct evsel *evsel;
	__int128_t sort_value;
	bool is_empty;
};

struct rows {
	HPROBE_ARRAY_OF(struct row);
};

/* A shallow copy of the first merged evsel, with its own copy of all that a row prints. */
struct merged_row {
	struct evsel evsel;
	struct perf_stat_evsel stats;
	struct perf_stat_aggr aggr;
	struct hprobe_evsel probe;
	struct hprobe_event event;
	struct hprobe_match match;
	struct hprobe_groups total;
	struct hprobe_error note;
};

static struct {
	struct {
		HPROBE_ARRAY_OF(struct evsel *);
	} original_order; /* empty unless the evlist is relinked */
	struct {
		HPROBE_ARRAY_OF(struct merged_row *);
	} merged_rows;
} state;

static const struct hprobe_aggregation *const options = &hprobe_aggregation_options.aggregation;

/* With --group-by, --sort and --top apply to the groups instead. */
static bool has_row_options(void)
{
	return !options->nr_keys && (options->top || hprobe_aggregation_options.sort);
}

static const struct hprobe_request *get_glob(const struct evsel *evsel)
{
	const struct hprobe_event *event = evsel__get_probe_event(evsel);

	return event && event->request->matches.glob ? event->request : NULL;
}

int evlist__check_row_options(struct evlist *evlist)
{
	struct evsel *evsel;

	if (!has_row_options())
		return 0;
	evlist__for_each_entry(evlist, evsel) {
		if (get_glob(evsel))
			return 0;
	}
	pr_err("--sort and --top need --group-by, or a glob such as -e 'uprobe:./app:parse_*'.\n");
	return -EINVAL;
}

static u64 get_hits(const struct evsel *evsel)
{
	/* Only perf's own value is the average of --repeat. */
	return stat_driver.cumulative ? evsel->interval_counts->printed.hits :
					evsel->stats->aggr->counts.val;
}

static struct row create_row(struct evsel *evsel)
{
	const struct hprobe_histogram *histogram = evsel__get_histogram(evsel);
	const struct hprobe_group *total = evsel__get_group_total(evsel);
	const struct hprobe_sort_order *order = &options->order;
	struct hprobe_bucket buckets[HPROBE_NR_BUCKETS];
	struct hprobe_distribution values = {};
	struct row row = { evsel, .sort_value = get_hits(evsel) };

	if (histogram)
		values = hprobe_histogram__get_distribution(histogram, buckets);
	/* A call that began in an earlier interval adds a duration and no hit. */
	row.is_empty = !get_hits(evsel) && !values.count && !evsel__get_inexact_reason(evsel) &&
		       !hprobe_misses__get_known(&evsel->interval_counts->printed.missed);
	if (order->kind != HPROBE_SORT_BY_MEASURE)
		return row;
	if (options->measures[order->index].name)
		values = total ? total->measures[order->index] : (struct hprobe_distribution){};
	/* An undefined statistic sorts last. */
	if (row.is_empty || !hprobe_distribution__get(&values, order->statistic, &row.sort_value))
		row.sort_value = -((__int128_t)1 << 126);
	return row;
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	int result = (a->sort_value < b->sort_value) - (a->sort_value > b->sort_value);

	if (options->order.kind == HPROBE_SORT_BY_KEY && !options->nr_keys)
		result = strcmp(a->evsel->name, b->evsel->name);
	result = result ?: hprobe_compare_u64(get_hits(b->evsel), get_hits(a->evsel));
	result = result ?: a->is_empty - b->is_empty;
	return result ?: a->evsel->core.idx - b->evsel->core.idx;
}

static struct merged_row *create_merged_row(const struct evsel *first)
{
	size_t size = sizeof(struct hprobe_interval_counts) + sizeof(struct hprobe_histogram);
	struct hprobe_interval_counts *counts = calloc(1, size);
	struct merged_row *row = calloc(1, sizeof(*row));

	if (!counts || !row || hprobe_array__add(&state.merged_rows, row)) {
		free(counts);
		free(row);
		return NULL;
	}
	counts->has_histograms = true;
	counts->printed.enabled_ns = first->interval_counts->printed.enabled_ns;
	row->aggr = *first->stats->aggr;
	row->aggr.counts.val = 0;
	row->stats = (struct perf_stat_evsel){ .nr_aggr = 1, .aggr = &row->aggr };
	row->event = *first->probe->event;
	row->event.match = &row->match;
	row->total.aggregation = options;
	row->probe = *first->probe;
	row->probe.event = &row->event;

	row->evsel = *first;
	row->evsel.name = NULL;
	row->evsel.uniquified_name = true;
	row->evsel.stats = &row->stats;
	row->evsel.probe = &row->probe;
	row->evsel.interval_counts = counts;
	return row;
}

static int merge_row(struct merged_row *row, const struct evsel *evsel)
{
	const struct hprobe_group *total = evsel__get_group_total(evsel);
	struct hprobe_interval_counts *counts = row->evsel.interval_counts;
	const char *reason = evsel__get_inexact_reason(evsel);

	row->probe.nr_merged++;
	row->aggr.counts.val += evsel->stats->aggr->counts.val;
	hprobe_counts__add(&counts->printed, &evsel->interval_counts->printed);
	if (evsel__get_histogram(evsel))
		hprobe_histogram__add(counts->histograms, evsel__get_histogram(evsel));
	if (reason && !row->match.inexact) {
		hprobe_error__set(&row->note, 0, "%s: %s", evsel->name, reason);
		row->match.note = row->note.text;
		row->match.inexact = true;
	}
	if (!total)
		return 0;
	if (!row->probe.merged_total) {
		if (hprobe_groups__add(&row->total, total))
			return -ENOMEM;
		row->probe.merged_total = row->total.entries[0];
		row->probe.merged_total->event = &row->event;
		return 0;
	}
	return hprobe_group__add(row->probe.merged_total, total);
}

/* Insert one row for the @nr @rows before @position. */
static int insert_merged_row(const struct row *rows, size_t nr, bool is_text,
			     struct list_head *position)
{
	struct merged_row *row = create_merged_row(rows->evsel);
	bool is_empty = is_text;

	if (!row)
		return -ENOMEM;
	for (size_t i = 0; i < nr; i++) {
		is_empty &= rows[i].is_empty;
		if (merge_row(row, rows[i].evsel))
			return -ENOMEM;
	}
	if (!is_empty)
		row->evsel.name = strdup(HPROBE_OTHER_KEY);
	else if (asprintf(&row->evsel.name, "%s (%zu without hits)", row->probe.spec->name, nr) < 0)
		row->evsel.name = NULL;
	if (!row->evsel.name)
		return -ENOMEM;
	row->match.name = hprobe_text__scrub(row->evsel.name, false);
	list_add_tail(&row->evsel.core.node, position);
	return 0;
}

/* Relink the @rows of one glob, which precede @position in the evlist. */
static int arrange_glob(struct rows *rows, bool is_text, struct list_head *position)
{
	u64 top = has_row_options() ? options->top : 0;
	size_t nr_shown = 0, nr_merged = 0, nr_empty = 0;

	hprobe_array__sort(rows, compare_rows);
	hprobe_array__for_each(rows, row)
		nr_empty += row->is_empty;
	hprobe_array__for_each(rows, row) {
		list_del_init(&row->evsel->core.node);
		/* A single row without hits is one line already, and keeps its name. */
		if ((top && nr_shown == top) || (is_text && row->is_empty && nr_empty > 1)) {
			rows->entries[nr_merged++] = *row;
			continue;
		}
		list_add_tail(&row->evsel->core.node, position);
		nr_shown++;
	}
	return nr_merged ? insert_merged_row(rows->entries, nr_merged, is_text, position) : 0;
}

static int arrange_globs(struct evlist *evlist, bool is_text)
{
	struct evsel *evsel, *next;
	struct rows rows = {};
	int ret = 0;

	evlist__for_each_entry(evlist, evsel) {
		if (hprobe_array__add(&state.original_order, evsel)) {
			state.original_order.nr = 0;
			return -ENOMEM;
		}
	}
	for (size_t i = 0; !ret && i < state.original_order.nr; i++) {
		evsel = state.original_order.entries[i];
		next = i + 1 < state.original_order.nr ? state.original_order.entries[i + 1] : NULL;
		if (!get_glob(evsel) || !evsel->interval_counts)
			continue;
		ret = hprobe_array__add(&rows, create_row(evsel));
		if (ret || (next && get_glob(next) == get_glob(evsel)))
			continue;
		ret = arrange_glob(&rows, is_text, evsel->core.node.next);
		rows.nr = 0;
	}
	free(rows.entries);
	return ret;
}

/* Print one table for the members of the glob that starts at @first. */
static int print_glob_totals(struct evlist *evlist, struct evsel *first, FILE *out)
{
	struct hprobe_groups sum = { .aggregation = options };
	struct {
		HPROBE_ARRAY_OF(struct hprobe_group *);
	} totals = {};
	const char *title = first->name;
	struct evsel *evsel = first;
	int ret = 0;

	evlist__for_each_entry_from(evlist, evsel) {
		struct hprobe_group *const *groups = NULL;
		size_t nr = 0;

		if (ret || get_glob(evsel) != get_glob(first))
			break;
		if (evsel__get_group_total(evsel))
			groups = evsel__get_groups(evsel, &nr);
		if (!nr)
			continue;
		title = totals.nr ? first->probe->spec->name : evsel->name;
		ret = totals.nr ? hprobe_group__add(sum.entries[0], *groups) :
				  hprobe_groups__add(&sum, *groups);
		ret = ret ?: hprobe_array__add(&totals, *groups);
	}
	if (!ret && totals.nr)
		hprobe_groups__print_text(out, sum.entries[0], totals.entries, totals.nr, title,
					  true);
	hprobe_groups__exit(&sum);
	free(totals.entries);
	return ret;
}

static void report_no_memory(void)
{
	pr_err("Cannot arrange the rows of a glob: %s.\n", strerror(ENOMEM));
	stat_driver.failed = true;
}

bool evsel__print_glob_totals(struct evsel *evsel, FILE *out)
{
	struct evlist *evlist = evsel->evlist;

	if (!get_glob(evsel) || options->nr_keys)
		return false;
	if ((evsel == evlist__first(evlist) || get_glob(evsel__prev(evsel)) != get_glob(evsel)) &&
	    print_glob_totals(evlist, evsel, out))
		report_no_memory();
	return true;
}

void evlist__arrange_probe_rows(struct evlist *evlist, const struct perf_stat_config *config)
{
	bool is_text = !config->csv_output && !config->json_output && !stat_driver.cumulative;
	struct evsel *evsel;

	if (!stat_driver.show_misses || !evlist__get_probe_session(evlist) ||
	    config->aggr_mode != AGGR_GLOBAL || config->metric_only ||
	    (!is_text && !has_row_options()))
		return;
	if (arrange_globs(evlist, is_text)) {
		report_no_memory();
		evlist__restore_probe_rows(evlist);
	}
	evlist__for_each_entry(evlist, evsel) {
		int width = get_glob(evsel) ? strlen(evsel->name) : 0;

		if (width <= MAX_GLOB_NAME_WIDTH)
			stat_driver.name_width = max(stat_driver.name_width, width);
	}
}

void evlist__restore_probe_rows(struct evlist *evlist)
{
	struct list_head *head = &evlist__core(evlist)->entries;

	if (state.original_order.nr)
		INIT_LIST_HEAD(head);
	hprobe_array__for_each(&state.original_order, evsel)
		list_add_tail(&(*evsel)->core.node, head);
	hprobe_array__for_each(&state.merged_rows, row) {
		hprobe_groups__exit(&(*row)->total);
		free((*row)->evsel.interval_counts);
		free((*row)->evsel.name);
		free(*row);
	}
	free(state.original_order.entries);
	free(state.merged_rows.entries);
	state = (typeof(state)){};
}
