// SPDX-License-Identifier: GPL-2.0
/* The rows of the live view for the system probes: one for each location of each probe. */
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "util/hidden-probe/frontend/system-probes/system-probes.h"
#include "table.h"

struct system_source {
	struct hprobe_row_source source;
	struct hprobe_system_probes *system_probes;
};

struct probe_rows {
	char owner[32];
	struct hprobe_row rows[];
};

static int add_rows(struct hprobe_probe_info *probe, struct hprobe_table *table)
{
	struct hprobe_counts count = hprobe_counts__sub(&probe->count, &probe->at_start);
	struct probe_rows *rows = probe->rows;
	int ret = 0;

	if (!rows) {
		rows = zalloc(sizeof(*rows) + probe->location.nr * sizeof(*rows->rows));
		if (!rows)
			return -ENOMEM;
		probe->rows = rows;
	}
	if (probe->pid)
		scnprintf(rows->owner, sizeof(rows->owner), "%d %s", probe->pid, probe->comm);
	else
		scnprintf(rows->owner, sizeof(rows->owner), "(%s)",
			  hprobe_origin__get_name(probe->origin));

	for (size_t i = 0; !ret && i < probe->location.nr; i++) {
		rows->rows[i].item = probe;
		rows->rows[i].name = probe->events[i];
		rows->rows[i].origin = hprobe_origin__get_name(probe->origin);
		rows->rows[i].owner = rows->owner;
		ret = hprobe_table__add_row(table, &rows->rows[i], &count);
	}
	return ret;
}

static int read_probes(struct hprobe_row_source *source, struct hprobe_table *table)
{
	struct hprobe_system_probes *system_probes =
		container_of(source, struct system_source, source)->system_probes;
	struct hprobe_probe_info *probe;
	int ret = hprobe_system_probes__read(system_probes, true);

	hprobe_system_probes__for_each(system_probes, probe) {
		if (!ret && probe->location.nr)
			ret = add_rows(probe, table);
	}
	return ret;
}

static void describe_probe(struct hprobe_row_source *source, const struct hprobe_row *row,
			   FILE *out)
{
	const struct system_source *system = container_of(source, struct system_source, source);
	const char *caveat = hprobe_system_probes__get_caveat(system->system_probes);
	const struct hprobe_probe_info *probe = row->item;

	fprintf(out, "\nSource          %s\n", row->origin);
	fprintf(out, "Owner           %s\n", probe->pid ? row->owner : "no process");
	if (probe->tracepoint)
		fprintf(out, "Tracepoint      %s\n", probe->tracepoint);
	if (probe->attach)
		fprintf(out, "Attached by     %s\n", probe->attach);
	if (probe->link_id)
		fprintf(out, "BPF link        %u\n", probe->link_id);
	if (probe->prog_id)
		fprintf(out, "BPF program     %u\n", probe->prog_id);
	if (probe->location.nr > 1)
		fprintf(out, "Sites           one of %zu, which share the link's counts\n",
			probe->location.nr);
	if (caveat)
		fprintf(out, "\n%s\n", caveat);
}

static void delete_source(struct hprobe_row_source *source)
{
	free(container_of(source, struct system_source, source));
}

struct hprobe_row_source *hprobe_row_source__new_system_probes(
	struct hprobe_system_probes *system_probes)
{
	struct system_source *system = malloc(sizeof(*system));

	if (!system)
		return NULL;
	system->system_probes = system_probes;
	system->source = (struct hprobe_row_source){
		.row_label = "probe",
		.has_owners = true,
		.read = read_probes,
		.describe = describe_probe,
		.delete = delete_source,
	};
	return &system->source;
}
