// SPDX-License-Identifier: GPL-2.0
/* Prints the sample of a probe as perf trace prints a system call, and applies --duration. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <traceevent/event-parse.h>
#include "util/debug.h"
#include "util/evlist.h"
#include "util/sample.h"
#include "util/hidden-probe/core/plan.h"
#include "util/hidden-probe/fetch/compiler.h"
#include "util/hidden-probe/fetch/fields.h"
#include "util/hidden-probe/frontend/evsel.h"
#include "util/hidden-probe/parse/spec.h"
#include "format.h"
#include "values.h"

int evlist__time_traced_probes(struct evlist *evlist, double min_duration_ms)
{
	struct evsel *evsel;
	char filter[64];

	scnprintf(filter, sizeof(filter), "$duration >= %.0f", min_duration_ms * NSEC_PER_MSEC);
	evlist__for_each_entry(evlist, evsel) {
		if (!evsel__is_hidden_probe(evsel))
			continue;
		evsel->probe->timed = hprobe_spec__is_return(evsel->probe->spec);
		if (!(min_duration_ms > 0))
			continue;
		if (!evsel->probe->timed) {
			pr_err("%s: --duration needs the return of a call. Use a uretprobe or a kretprobe,\n"
			       "which has the arguments too.\n",
			       evsel__name(evsel));
			return -EINVAL;
		}
		if (evsel__append_tp_filter(evsel, filter))
			return -ENOMEM;
	}
	return 0;
}

static const struct hprobe_layout *get_layout(const struct perf_sample *sample)
{
	return hprobe_args__get_layout(sample->evsel->probe->event->args);
}

bool hprobe_trace__get_duration(const struct perf_sample *sample, u64 *ns)
{
	const struct hprobe_field *field =
		hprobe_layout__find_role(get_layout(sample), HPROBE_ROLE_DURATION);
	const struct hprobe_request *request;

	*ns = 0;
	if (field && field->offset + sizeof(*ns) <= sample->raw_size)
		memcpy(ns, sample->raw_data + field->offset, sizeof(*ns));
	list_for_each_entry(request, &sample->evsel->probe->event->plan->requests, node) {
		if (request->timed)
			return true;
	}
	return false;
}

void hprobe_trace__print_call(const struct perf_sample *sample, bool show_names, FILE *out)
{
	const struct tep_event *format = evsel__tp_format(sample->evsel);
	const struct hprobe_record *record = sample->raw_data;
	struct hprobe_value_iterator iterator, result = {};
	const char *separator = "";
	struct trace_seq seq;

	fprintf(out, "%*s%s(", 2 * record->common_preempt_count, "", evsel__name(sample->evsel));
	iterator = hprobe_value_iterator__start(format, sample, &seq);
	hprobe_array__for_each(get_layout(sample), field) {
		if (!hprobe_value_iterator__next(&iterator, format))
			break;
		if (field->role == HPROBE_ROLE_RESULT && !result.field) {
			result = iterator;
		} else if (field->role == HPROBE_ROLE_RESULT ||
			   field->role == HPROBE_ROLE_ARGUMENT) {
			fputs(separator, out);
			if (show_names)
				fprintf(out, "%s: ", field->name);
			hprobe_value_iterator__print(&iterator, out);
			separator = ", ";
		}
	}
	fputc(')', out);
	if (result.field) {
		fputs(" = ", out);
		hprobe_value_iterator__print(&result, out);
	}
	fputc('\n', out);
	trace_seq_destroy(&seq);
}
