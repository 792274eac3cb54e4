// SPDX-License-Identifier: GPL-2.0
/* Parses --within, --end-event and --match, and adds their events to a session. */
#include <errno.h>
#include <string.h>
#include <subcmd/parse-options.h>
#include "util/debug.h"
#include "util/evlist.h"
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/core/text.h"
#include "util/hidden-probe/parse/spec.h"
#include "util/hidden-probe/session/session.h"
#include "context.h"
#include "evsel.h"

static int parse_event(const char *text, bool is_scope, struct hprobe_spec **result,
		       struct hprobe_error *err)
{
	const struct hprobe_spec *spec;
	int ret;

	if (!*text || hprobe_spec__get_length(text) != strlen(text))
		return hprobe_error__set(err, -EINVAL,
					 "'%s' is not one probe event, such as uprobe:./app:main.",
					 text);
	ret = hprobe_spec__parse(text, result, err);
	if (ret)
		return ret;
	spec = *result;
	if (spec->modifiers || (spec->terms && spec->terms[strspn(spec->terms, HPROBE_BLANKS ",")]))
		return hprobe_error__set(
			err, -EINVAL, "It takes no modifier, and no term but attach= and move=.");
	if (is_scope && (spec->args || hprobe_spec__is_return(spec)))
		return hprobe_error__set(err, -EINVAL,
					 "It takes a uprobe: or kprobe: event without arguments.");
	return 0;
}

/* Apply --match if @spec is NULL. */
static int apply_option(struct evsel *evsel, bool is_scope, struct hprobe_spec *spec,
			const char *argument, struct hprobe_error *err)
{
	struct hprobe_evsel *probe = evsel->probe;

	if (!evsel__is_hidden_probe(evsel))
		return hprobe_error__set(err, -EINVAL, "%s is not a probe event.",
					 evsel__name(evsel));
	if (is_scope ? !!probe->scope : spec ? !!probe->end : !!probe->match_field)
		return hprobe_error__set(err, -EINVAL, "%s has this option already.",
					 evsel__name(evsel));
	if (spec)
		*(is_scope ? &probe->scope : &probe->end) = hprobe_spec__get(spec);
	else
		probe->match_field = argument + (*argument == '$');
	return 0;
}

/* As --filter does, it applies to the events of the last -e. */
int parse_probe_context(const struct option *option, const char *argument, int unset)
{
	struct evlist *evlist = *(struct evlist **)option->value;
	bool is_scope = !strcmp(option->long_name, "within");
	struct hprobe_error err = { "Out of memory." };
	struct hprobe_spec *spec = NULL;
	struct evsel *evsel;
	int ret = 0;

	if (unset || evlist__empty(evlist))
		ret = hprobe_error__set(&err, -EINVAL, "It must follow -e with a probe event.");
	else if (strcmp(option->long_name, "match"))
		ret = parse_event(argument, is_scope, &spec, &err);
	evlist__for_each_entry_reverse(evlist, evsel) {
		if (ret || (evsel->cmdline_group_boundary && evsel != evlist__last(evlist)))
			break;
		ret = apply_option(evsel, is_scope, spec, argument, &err);
	}
	hprobe_spec__put(spec);
	if (ret)
		pr_err("--%s: %s\n", option->long_name, hprobe_text__scrub(err.text, true));
	return ret ? -1 : 0;
}

/* Set *@added to the request that serves @dependent. The events of one -e share a scope. */
static int add_auxiliary(struct hprobe_session *session, const struct hprobe_request *dependent,
			 struct hprobe_spec *spec, enum hprobe_tracking tracking,
			 const struct hprobe_request **added, struct hprobe_error *err)
{
	struct hprobe_request *other, request = {
		.spec = spec,
		.cgroup_fd = -1,
		.inherit = dependent->inherit,
		.tracking = tracking,
		.match_field = tracking == HPROBE_TRACK_END ? dependent->match_field : NULL,
	};
	int ret;

	list_for_each_entry(other, &session->plan.requests, node) {
		*added = other;
		if (tracking == HPROBE_TRACK_SCOPE && other->spec == spec &&
		    other->inherit == request.inherit)
			return 0;
	}
	ret = hprobe_session__add(session, &request, &other, err);
	*added = other;
	return ret;
}

static int check_options(const struct hprobe_evsel *probe, bool call_tree, struct hprobe_error *err)
{
	if (probe->scope && hprobe_spec__is_kernel(probe->scope) &&
	    !hprobe_spec__is_kernel(probe->spec))
		return hprobe_error__set(
			err, -EINVAL,
			"--within: user code never runs during a call in the kernel.");
	if (probe->match_field && !probe->end)
		return hprobe_error__set(err, -EINVAL, "--match needs --end-event.");
	if (probe->end && probe->end->args && !probe->match_field)
		return hprobe_error__set(err, -EINVAL,
					 "The arguments of --end-event serve only --match.");
	if (call_tree && probe->end)
		return hprobe_error__set(err, -EINVAL,
					 "--call-tree does not combine with --end-event.");
	if (call_tree && hprobe_spec__is_return(probe->spec) && !probe->is_tree_return)
		return hprobe_error__set(
			err, -EINVAL,
			"--call-tree probes the returns by itself. Use uprobe: or kprobe:.");
	return 0;
}

int evsel__add_probe_context(struct evsel *evsel, struct hprobe_session *session,
			     const struct hprobe_spec **failed_spec, struct hprobe_error *err)
{
	const struct hprobe_evsel *probe = evsel->probe;
	bool call_tree = session->plan.options.call_tree;
	struct hprobe_request *request;
	int ret;

	if (!evsel__is_hidden_probe(evsel))
		return 0;
	request = probe->request;
	request->match_field = probe->match_field;
	if (call_tree)
		request->tracking = session->plan.options.sampling ? HPROBE_TRACK_DEPTH :
								     HPROBE_TRACK_PATH;
	*failed_spec = probe->spec;
	ret = check_options(probe, call_tree, err);
	if (!ret && probe->scope) {
		*failed_spec = probe->scope;
		ret = add_auxiliary(session, request, probe->scope, HPROBE_TRACK_SCOPE,
				    &request->scope, err);
	}
	if (!ret && probe->end) {
		*failed_spec = probe->end;
		request->tracking = HPROBE_TRACK_START;
		ret = add_auxiliary(session, request, probe->end, HPROBE_TRACK_END, &request->end,
				    err);
	}
	return ret;
}
