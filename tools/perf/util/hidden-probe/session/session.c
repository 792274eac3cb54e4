// SPDX-License-Identifier: GPL-2.0
/* Creates a session, and runs its stages in order. */
#include <errno.h>
#include <stdlib.h>
#include <linux/zalloc.h>
#include <perf/threadmap.h>
#include "util/rlimit.h"
#include "util/hidden-probe/analysis/user-sites.h"
#include "util/hidden-probe/fetch/compiler.h"
#include "util/hidden-probe/parse/spec.h"
#include "util/hidden-probe/resolve/kernel.h"
#include "util/hidden-probe/resolve/resolve.h"
#include "session.h"
#include "symbolizer.h"

/* It also sets @target->tids. */
static struct hprobe_resolver *create_resolver(struct hprobe_target *target)
{
	struct hprobe_scope scope = {
		.argv = target->argv,
		.is_system_wide = target->tasks != HPROBE_COMMAND,
	};
	int nr;

	if (target->tasks != HPROBE_THREADS)
		return hprobe_resolver__new(&scope);

	nr = perf_thread_map__nr(target->threads);
	target->tids = calloc(nr, sizeof(*target->tids));
	if (!target->tids)
		return NULL;
	for (int i = 0; i < nr; i++)
		target->tids[i] = perf_thread_map__pid(target->threads, i);
	if (!target->all_threads)
		scope = (struct hprobe_scope){ .tids = target->tids, .nr_tids = nr };
	return hprobe_resolver__new(&scope);
}

struct hprobe_session *hprobe_session__new(const struct hprobe_backend_ops *ops,
					   const struct hprobe_options *options,
					   const struct hprobe_target *target)
{
	struct hprobe_session *session = zalloc(sizeof(*session));

	if (!session)
		return NULL;
	session->plan.options = *options;
	session->plan.target = *target;
	INIT_LIST_HEAD(&session->plan.requests);

	/* A site may take two descriptors, and perf has yet to open its own. */
	getrlimit(RLIMIT_NOFILE, &session->user_nofile);
	rlimit__increase_nofile(&(enum rlimit_action){ NO_CHANGE });

	session->resolver = create_resolver(&session->plan.target);
	session->kernel = hprobe_kernel__new();
	session->compiler = hprobe_compiler__new(session->kernel);
	session->backend = ops->create(&session->plan, session->kernel);
	if (session->resolver && session->kernel && session->compiler && session->backend)
		return session;
	hprobe_session__delete(session);
	return NULL;
}

void hprobe_session__delete(struct hprobe_session *session)
{
	struct hprobe_request *request, *next;

	if (!session)
		return;
	hprobe_symbolizer__delete(session->symbolizer);
	if (session->backend)
		session->backend->ops->destroy(session->backend);
	list_for_each_entry_safe(request, next, &session->plan.requests, node) {
		hprobe_matches__exit(&request->matches);
		hprobe_spec__put(request->spec);
		free(request);
	}
	hprobe_compiler__delete(session->compiler);
	hprobe_kernel__delete(session->kernel);
	hprobe_resolver__delete(session->resolver);
	free(session->plan.target.tids);
	free(session->plan.sites.entries);
	free(session->plan.events);
	free(session);
}

int hprobe_session__add(struct hprobe_session *session, const struct hprobe_request *request,
			struct hprobe_request **added, struct hprobe_error *err)
{
	struct hprobe_request *copy = malloc(sizeof(*copy));
	struct hprobe_spec *spec = request->spec;
	int ret;

	if (!copy)
		return -ENOMEM;
	*copy = *request;
	hprobe_spec__get(spec);
	list_add_tail(&copy->node, &session->plan.requests);
	*added = copy;

	ret = session->backend->ops->check_spec(session->backend, spec, err);
	if (hprobe_spec__is_kernel(spec))
		return ret ?: hprobe_kernel__resolve(session->kernel, spec, &copy->matches, err);
	return ret ?: hprobe_resolver__resolve(session->resolver, spec, &copy->matches, err);
}

int hprobe_session__start(struct hprobe_session *session, struct hprobe_error *err)
{
	struct hprobe_backend *backend = session->backend;
	struct hprobe_plan *plan = &session->plan;
	int ret = hprobe_plan__create_events(plan);

	ret = ret ?: hprobe_session__select_sites(session, err);
	ret = ret ?: hprobe_plan__check_load_segments(plan, err);
	ret = ret ?: hprobe_plan__check_globs(plan);
	ret = ret ?: hprobe_compiler__link(session->compiler, plan);
	ret = ret ?: backend->ops->load(backend, err);
	ret = ret ?: hprobe_session__start_symbolizer(session, err);
	ret = ret ?: backend->ops->attach(backend, err);
	return ret ?: hprobe_plan__check_globs(plan);
}

int hprobe_session__expect_command(struct hprobe_session *session)
{
	if (session->plan.target.tasks != HPROBE_COMMAND)
		return 0;
	return session->backend->ops->expect_command(session->backend);
}

int hprobe_session__start_command(struct hprobe_session *session, pid_t pid,
				  struct hprobe_error *err)
{
	prlimit(pid, RLIMIT_NOFILE, &session->user_nofile, NULL);
	if (session->plan.target.tasks != HPROBE_COMMAND)
		return 0;
	session->plan.target.command_pid = pid;
	return session->backend->ops->attach_command(session->backend, pid, err);
}
