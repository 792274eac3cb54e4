// SPDX-License-Identifier: GPL-2.0
/* Prints the groups of one event for the live view, in the form of the final report. */
#include <string.h>
#include <linux/kernel.h>
#include "util/hidden-probe/report/report.h"
#include "groups.h"

/* The page is formatted for each key press, so further groups are merged into (other). */
constexpr u64 MAX_GROUP_ROWS = 1000;

int hprobe_live_groups__zero(struct hprobe_live_groups *groups)
{
	hprobe_groups__exit(&groups->zeroed);
	groups->zeroed.aggregation = groups->totals.aggregation;
	return hprobe_groups__merge(&groups->zeroed, &groups->totals, true);
}

void hprobe_live_groups__exit(struct hprobe_live_groups *groups)
{
	hprobe_groups__exit(&groups->totals);
	hprobe_groups__exit(&groups->zeroed);
}

/* Print the lines of @text after its title, without the margin that all rows have. */
static void print_without_margin(FILE *out, char *text)
{
	size_t margin = SIZE_MAX;

	strsep(&text, "\n");
	/* A heading is indented by one space. */
	for (const char *line = text; *line; line = strchr(line, '\n') + 1) {
		if (strspn(line, " ") > 1)
			margin = min(margin, strspn(line, " "));
	}
	for (const char *line; (line = strsep(&text, "\n")) && text && *text;)
		fprintf(out, "%s\n", line + min(margin, strspn(line, " ")));
}

static int print_table(FILE *out, const struct hprobe_group *total,
		       const struct hprobe_groups *groups)
{
	char *text = NULL;
	size_t size;
	FILE *buffer = open_memstream(&text, &size);
	int ret;

	if (!buffer)
		return -ENOMEM;
	hprobe_groups__print_text(buffer, total, groups->entries, groups->nr, "", true);
	ret = fclose(buffer) ? -ENOMEM : 0;
	if (!ret)
		print_without_margin(out, text);
	free(text);
	return ret;
}

void hprobe_live_groups__print(const struct hprobe_live_groups *groups,
			       const struct hprobe_event *event, FILE *out)
{
	struct hprobe_aggregation aggregation = *groups->totals.aggregation;
	struct hprobe_groups recent = { .aggregation = &aggregation }, total = recent;
	int ret = 0;

	aggregation.top = min(aggregation.top ?: MAX_GROUP_ROWS, MAX_GROUP_ROWS);
	hprobe_array__for_each(&groups->totals, group) {
		if (!ret && (*group)->event == event)
			ret = hprobe_groups__add(&recent, *group);
	}
	hprobe_groups__sub(&recent, &groups->zeroed);
	ret = ret ?: hprobe_groups__rank(&recent);
	ret = ret ?: hprobe_groups__merge(&total, &recent, false);
	fputc('\n', out);
	if (!ret && recent.nr)
		ret = print_table(out, total.entries[0], &recent);
	else if (!ret)
		fputs("No group has hits.\n", out);
	if (ret)
		fprintf(out, "Cannot show the groups: %s.\n", strerror(-ret));
	hprobe_groups__exit(&recent);
	hprobe_groups__exit(&total);
}
