// SPDX-License-Identifier: GPL-2.0
/* Adds the return events of perf trace --call-tree. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include "util/debug.h"
#include "util/evlist.h"
#include "util/parse-events.h"
#include "util/hidden-probe/frontend/evsel.h"
#include "util/hidden-probe/parse/spec.h"

/* Returns the event for the return of the function of @entry, or NULL. */
static struct evsel *add_return(struct evlist *evlist, const struct evsel *entry)
{
	const char *name = entry->probe->spec->name;
	char *text;
	int ret;

	if (asprintf(&text, "%cretprobe%s", *name, strchr(name, ':')) < 0)
		return NULL;
	ret = parse_event(evlist, text);
	free(text);
	if (ret)
		return NULL;
	evlist__last(evlist)->handler = entry->handler;
	return evlist__last(evlist);
}

int evlist__add_traced_returns(struct evlist *evlist, bool *sort_events)
{
	int nr_entries = evlist__nr_entries(evlist);
	struct evsel *evsel;

	if (!trace_call_tree)
		return 0;
	if (!evlist__has_probes(evlist)) {
		pr_err("--call-tree needs a probe event, such as -e 'uprobe:./app:parse_*'.\n");
		return -EINVAL;
	}
	/* A thread's lines may be in the ring buffers of several CPUs. */
	*sort_events = true;
	evlist__for_each_entry(evlist, evsel) {
		const struct hprobe_spec *spec = evsel->probe ? evsel->probe->spec : NULL;
		struct evsel *added;

		if (!nr_entries--)
			break;
		if (!spec || hprobe_spec__is_return(spec) || spec->kind == HPROBE_USDT ||
		    spec->where != HPROBE_WHERE_NAME)
			continue;
		added = add_return(evlist, evsel);
		if (!added) {
			pr_err("%s: cannot add its return.\n", evsel__name(evsel));
			return -EINVAL;
		}
		added->probe->is_tree_return = true;
	}
	return 0;
}
