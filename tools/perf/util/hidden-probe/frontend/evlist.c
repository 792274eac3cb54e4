// SPDX-License-Identifier: GPL-2.0
/* Creates a session from the probe events of an evlist, and an evsel for each member of a glob. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <linux/string.h>
#include <event-parse.h>
#include "util/cgroup.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/evsel_config.h"
#include "util/target.h"
#include "util/hidden-probe/core/error.h"
#include "context.h"
#include "evlist.h"
#include "evsel.h"
#include "util/hidden-probe/session/session.h"
#include "util/hidden-probe/parse/spec.h"
#include "util/hidden-probe/core/text.h"

static struct hprobe_session *active_session;
static const RC_STRUCT(evlist) * probed_evlist;

struct hprobe_session *evlist__get_probe_session(const struct evlist *evlist)
{
	return evlist && RC_CHK_ACCESS(evlist) == probed_evlist ? active_session : NULL;
}

static struct evsel *find_first_probe(struct evlist *evlist)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		if (evsel__is_hidden_probe(evsel))
			return evsel;
	}
	return NULL;
}

bool evlist__has_probes(struct evlist *evlist)
{
	return find_first_probe(evlist);
}

static struct hprobe_session *create_session(struct evlist *evlist,
					     const struct hprobe_setup *setup)
{
	struct hprobe_options options = {
		.sampling = setup->sampling,
		.latency = setup->latency,
		.call_tree = setup->call_tree,
		.aggregation = setup->aggregation,
		.keep_regs = setup->keep_regs,
	};
	struct hprobe_target target = {
		.argv = setup->argv,
		.has_uid = setup->has_uid,
		.uid = setup->uid,
		.all_threads = target__has_per_thread(setup->target) && !setup->sampling,
	};

	if (target__has_task(setup->target) || target.all_threads) {
		target.tasks = HPROBE_THREADS;
		target.threads = evlist__core(evlist)->threads;
		target.pids = setup->target->pid;
		target.thread_shards = setup->per_thread;
	} else if (target__none(setup->target)) {
		target.tasks = HPROBE_COMMAND;
	}
	if (setup->target->cpu_list)
		target.cpus = evlist__core(evlist)->user_requested_cpus;
	return hprobe_session__new(setup->backend ?: &hprobe_bpf_backend_ops, &options, &target);
}

static int add_request(struct evsel *evsel, const struct hprobe_setup *setup,
		       struct hprobe_error *err)
{
	struct evsel_config_term *inherit = evsel__get_config_term(evsel, INHERIT);
	struct hprobe_spec *spec = evsel->probe->spec;
	struct hprobe_request request = {
		.spec = spec,
		.filter = evsel->filter,
		.timed = evsel->probe->timed,
		.cgroup_fd = evsel->cgrp ? evsel->cgrp->fd : -1,
		.inherit = inherit ? inherit->val.inherit : !setup->no_inherit,
		/* As with a tracepoint, exclude_kernel is the only exclusion that applies. */
		.muted = hprobe_spec__is_kernel(spec) &&
			 (evsel->core.attr.exclude_kernel || setup->all_user),
	};
	struct hprobe_request **added = &evsel->probe->request;
	int ret;

	if (evsel->sample_read || evsel__leader(evsel)->sample_read)
		return hprobe_error__set(
			err, -EINVAL,
			"A probe's count cannot be sampled. Leave out the S modifier.");
	if (evsel->bpf_counter || setup->target->use_bpf || setup->target->bpf_str)
		return hprobe_error__set(
			err, -EINVAL,
			"Probes are counted in BPF already. Leave out :b, -b and --bpf-counters.");

	evsel->probe->filter = evsel->filter;
	evsel->filter = NULL;
	ret = hprobe_session__add(active_session, &request, added, err);
	if (!ret && evsel->use_config_name && (*added)->matches.nr > 1)
		return hprobe_error__set(err, -EINVAL,
					 "name= cannot name each of the %zu functions that match.",
					 (*added)->matches.nr);
	return ret;
}

/*
 * A probe is never multiplexed and has no descriptor for its task, so it cannot be in
 * a group. The remaining members of the group must stay adjacent in the list.
 */
static void remove_from_group(struct evsel *probe)
{
	struct evsel *leader = evsel__leader(probe), *member, *last = probe;
	struct evsel *new_leader = evsel__next(probe);

	if (leader->core.nr_members < 2)
		return;
	if (probe != leader) {
		for_each_group_member(member, leader)
			last = member;
		if (last != probe)
			list_move(&probe->core.node, &last->core.node);
		leader->core.nr_members--;
	} else {
		for_each_group_member(member, leader)
			evsel__set_leader(member, new_leader);
		new_leader->core.nr_members = leader->core.nr_members - 1;
		new_leader->core.attr.pinned = leader->core.attr.pinned;
		new_leader->core.attr.exclusive = leader->core.attr.exclusive;
		new_leader->group_name = leader->group_name;
		leader->group_name = NULL;
	}
	evsel__set_leader(probe, probe);
	probe->core.nr_members = 1;
}

/* Assign the first event of its request to @evsel, and each other event to a clone of it. */
static int expand_glob(struct evsel *evsel)
{
	struct hprobe_request *request = evsel->probe->request;
	size_t nr_skipped = request->matches.nr_skipped;
	struct evsel *last = NULL;

	for (size_t i = 0; i < request->matches.nr; i++) {
		struct hprobe_event *event = &request->events[i];
		struct evsel *member;

		if (event->skipped) {
			nr_skipped++;
			continue;
		}
		member = last ? evsel__clone(evsel) : evsel;
		if (!member)
			return -ENOMEM;
		if (last) {
			evsel__set_leader(member, member);
			evlist__add(evsel->evlist, member);
			list_move(&member->core.node, &last->core.node);
		}
		last = member;
		member->probe->event = event;
		if (event->match->name && !evsel->use_config_name &&
		    evsel__set_probe_name(member, event->match->name, request->spec->modifiers))
			return -ENOMEM;
	}
	if (nr_skipped)
		pr_warning(
			"Skipped %zu of the names that match %s: they take no probe. -v says why.\n",
			nr_skipped, request->spec->name);
	return 0;
}

static int expand_globs(struct evlist *evlist)
{
	struct evsel *evsel, *next;
	int idx = 0;

	evlist__for_each_entry_safe(evlist, next, evsel) {
		if (!evsel__is_hidden_probe(evsel) || evsel->probe->event)
			continue;
		remove_from_group(evsel);
		if (expand_glob(evsel))
			return -ENOMEM;
	}
	evlist__for_each_entry(evlist, evsel)
		evsel->core.idx = idx++;
	return 0;
}

static int print_error(const char *name, int code, struct hprobe_error *err)
{
	struct hprobe_error full;
	char buf[STRERR_BUFSIZE];

	if (code == -ENOMEM || !err->text[0])
		hprobe_error__set(err, code, "%s.", str_error_r(-code, buf, sizeof(buf)));
	hprobe_error__set(&full, code, "%.1000s: %s", name, err->text);
	pr_err("%s\n", hprobe_text__scrub(full.text, true));
	return code;
}

static int attach_probes(struct evsel *first, const struct hprobe_setup *setup)
{
	struct evlist *evlist = first->evlist;
	const struct hprobe_event *failed_event;
	struct hprobe_error err = {};
	struct evsel *evsel;
	int ret;

	evlist__for_each_entry(evlist, evsel) {
		if (!evsel__is_hidden_probe(evsel))
			continue;
		ret = add_request(evsel, setup, &err);
		if (ret)
			return print_error(evsel->probe->spec->name, ret, &err);
	}

	evlist__for_each_entry(evlist, evsel) {
		const struct hprobe_spec *failed_spec;

		ret = evsel__add_probe_context(evsel, active_session, &failed_spec, &err);
		if (ret)
			return print_error(failed_spec->name, ret, &err);
	}

	ret = hprobe_session__start(active_session, &err);
	ret = ret ?: expand_globs(evlist);
	first->probe->owns_session = !ret;
	if (!ret)
		return 0;
	failed_event = active_session->plan.failed_event;
	return print_error((failed_event ? failed_event->request->spec : first->probe->spec)->name,
			   ret, &err);
}

int evlist__prepare_probes(struct evlist *evlist, const struct hprobe_setup *setup)
{
	struct evsel *first = find_first_probe(evlist);
	int ret;

	if (!first)
		return 0;
	active_session = create_session(evlist, setup);
	probed_evlist = RC_CHK_ACCESS(evlist);
	ret = active_session ? attach_probes(first, setup) : -ENOMEM;
	if (ret)
		hprobe_evlist__delete_session();
	return ret;
}

void evlist__sync_probes(struct evlist *evlist)
{
	struct evsel *evsel;

	if (!evlist__get_probe_session(evlist))
		return;
	evlist__for_each_entry(evlist, evsel) {
		if (evsel__get_probe_event(evsel))
			evsel->probe->event->enable_requested = evsel->core.fd && !evsel->disabled;
	}
	hprobe_session__apply_enable_requests(active_session);
}

void evlist__enable_probes(struct evlist *evlist, const char *name, bool enable)
{
	bool found = false;
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		if (!evsel__is_hidden_probe(evsel) || !evsel->core.fd ||
		    (name && !evsel__name_is(evsel, name)))
			continue;
		evsel->disabled = !enable;
		found = true;
	}
	if (found)
		evlist__sync_probes(evlist);
}

pid_t evlist__fork_workload(struct evlist *evlist)
{
	pid_t pid;

	/* With --repeat, the evsels of the previous run have been closed. */
	evlist__sync_probes(evlist);
	if (evlist__get_probe_session(evlist) && hprobe_session__expect_command(active_session))
		return -1;
	if (stat_driver.redirect_command)
		stat_driver.redirect_command(true);
	pid = fork();
	if (pid && stat_driver.redirect_command)
		stat_driver.redirect_command(false);
	return pid;
}

int evlist__start_probed_command(struct evlist *evlist)
{
	struct hprobe_error err = {};
	int ret = 0;

	if (evlist__get_probe_session(evlist) && evlist__workload_pid(evlist) > 0)
		ret = hprobe_session__start_command(active_session, evlist__workload_pid(evlist),
						    &err);
	if (ret) {
		print_error("Cannot probe the command", ret, &err);
		/* The child reads EOF from its pipe, and exits without calling exec. */
		evlist__cancel_workload(evlist);
	}
	evlist__sync_probes(evlist);
	return ret;
}

int evlist__check_probed_target(struct evlist *evlist)
{
	struct hprobe_session *session = evlist__get_probe_session(evlist);
	struct hprobe_error err;

	if (session && !session->target_error) {
		session->target_error = session->backend->ops->check_target(session->backend, &err);
		if (session->target_error)
			print_error(session->plan.failed_event->request->spec->name,
				    session->target_error, &err);
	}
	return session ? session->target_error : 0;
}

void hprobe_evlist__delete_session(void)
{
	if (active_session)
		tep_free(active_session->formats);
	hprobe_session__delete(active_session);
	active_session = NULL;
}
