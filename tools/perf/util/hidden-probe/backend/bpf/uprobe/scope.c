// SPDX-License-Identifier: GPL-2.0
/*
 * Chooses the mechanism and the scope of each file's links, and replaces them.
 *
 * A link without a filter puts breakpoints into every private mapping of its file.
 * Processes outside the target would slow down, read 0xcc as the file's data, and
 * die if they copy their code. docs/scope.md has the table that choose_scope() follows.
 */
#include <signal.h>
#include <unistd.h>
#include <perf/threadmap.h>
#include "util/debug.h"
#include "util/hidden-probe/core/text.h"
#include "supervisor.h"

/* The uprobe PMU removes one probe in 0.1 s, for which the guard would block an open. */
constexpr size_t MAX_QUICK_PMU_PROBES = 8;
constexpr int MAX_PMU_PROBES = 4000;
/* The kernel compares each definition with all earlier ones. These take about 4 s. */
constexpr size_t MAX_TRACEFS_PROBES = 20000;
/* Disarming one uprobe replaces its whole link. */
constexpr size_t MAX_TAIL_PROBES_PER_LINK = 4096;
constexpr int DISARM_POLL_US = 100;

static void set_scope(struct hprobe_uprobe_file *file, enum hprobe_link_scope scope,
		      const struct hprobe_link_ops *ops, const char *reason)
{
	static const char *const descriptions[] = {
		[HPROBE_SCOPE_ALL] = "in every process",
		[HPROBE_SCOPE_GUARDED] = "unfiltered, with a guard",
		[HPROBE_SCOPE_TASKS] = "in the target's processes",
	};
	struct hprobe_error line;

	file->scope = scope;
	file->ops = ops;
	hprobe_error__set(&line, 0, "%s: attach=%s, %s: %s", hprobe_binary__get_path(file->binary),
			  ops->name, descriptions[scope], reason);
	pr_debug("%s\n", hprobe_text__scrub(line.text, false));
}

static const struct hprobe_link_ops *get_hidden_ops(const struct hprobe_supervisor *supervisor,
						    const struct hprobe_uprobe_file *file)
{
	if (supervisor->table->has_multi_links && file->attach != HPROBE_ATTACH_PERF_EVENT)
		return &hprobe_uprobe_multi_ops;
	return &hprobe_uprobe_pmu_ops;
}

/* The target's process, if the target is its first thread alone. 0 if it has yet to be forked. */
static pid_t get_only_process(const struct hprobe_supervisor *supervisor)
{
	const struct hprobe_target *target = &supervisor->bpf->plan->target;
	pid_t tid;

	if (target->is_perf)
		return supervisor->perf_pid;
	if (supervisor->table->inherit || target->tasks == HPROBE_ANY_TASK)
		return -1;
	if (target->tasks == HPROBE_COMMAND)
		return supervisor->command_pid;
	tid = target->tids[0];
	if (perf_thread_map__nr(target->threads) > 1 || (tgkill(tid, tid, 0) && errno == ESRCH))
		return -1;
	return tid;
}

static void choose_task_scope(struct hprobe_supervisor *supervisor, struct hprobe_uprobe_file *file,
			      const char *reason)
{
	if (file->nr_uprobes > MAX_TRACEFS_PROBES)
		reason = "it has too many probes for tracefs, so children are not followed";
	else if (!hprobe_uprobe_tracefs_ops.is_available())
		reason = "tracefs is not available, so children are not followed";
	else
		return set_scope(file, HPROBE_SCOPE_TASKS, &hprobe_uprobe_tracefs_ops, reason);
	set_scope(file, HPROBE_SCOPE_TASKS, get_hidden_ops(supervisor, file), reason);
}

static void try_guard(struct hprobe_supervisor *supervisor, struct hprobe_uprobe_file *file,
		      const struct hprobe_link_ops *ops)
{
	const char *obstacle = hprobe_guard__add_file(supervisor, file);

	if (obstacle)
		choose_task_scope(supervisor, file, obstacle);
	else
		set_scope(file, HPROBE_SCOPE_GUARDED, ops, "only the target uses the file");
}

static void choose_scope(struct hprobe_supervisor *supervisor, struct hprobe_uprobe_file *file)
{
	const struct hprobe_target *target = &supervisor->bpf->plan->target;
	const struct hprobe_link_ops *ops = get_hidden_ops(supervisor, file);
	bool is_explicit = file->attach != HPROBE_ATTACH_AUTO;
	bool is_quick = ops != &hprobe_uprobe_pmu_ops || file->nr_uprobes <= MAX_QUICK_PMU_PROBES;

	if (file->attach == HPROBE_ATTACH_TRACEFS)
		ops = &hprobe_uprobe_tracefs_ops;

	if (!target->is_perf && (target->tasks == HPROBE_ANY_TASK || target->all_threads))
		set_scope(file, HPROBE_SCOPE_ALL, ops, "the target is system-wide");
	else if (file->attach == HPROBE_ATTACH_TRACEFS)
		set_scope(file, HPROBE_SCOPE_TASKS, ops, "the event asks for it");
	else if (get_only_process(supervisor) >= 0 && (is_quick || is_explicit))
		set_scope(file, HPROBE_SCOPE_TASKS, ops, "the target has no descendants to follow");
	else if (is_explicit)
		set_scope(file, HPROBE_SCOPE_ALL, ops, "the event asks for it");
	else if (is_quick)
		try_guard(supervisor, file, ops);
	else
		choose_task_scope(supervisor, file, "the kernel has no multi links");
}

static int check_mechanism(struct hprobe_supervisor *supervisor,
			   const struct hprobe_uprobe_file *file)
{
	if (file->ops == &hprobe_uprobe_multi_ops)
		return 0;
	if (file->ops == &hprobe_uprobe_tracefs_ops) {
		if (!file->ops->is_available())
			return hprobe_error__set(
				supervisor->err, -EOPNOTSUPP,
				"attach=tracefs needs perf_event_open(), and write access to uprobe_events in tracefs.");
		if (file->nr_uprobes <= MAX_TRACEFS_PROBES)
			return 0;
		return hprobe_error__set(
			supervisor->err, -E2BIG,
			"The probe count %zu exceeds the limit of %zu for attach=tracefs. Use a narrower glob.",
			file->nr_uprobes, MAX_TRACEFS_PROBES);
	}
	if (!file->ops->is_available())
		return hprobe_error__set(supervisor->err, -ENOENT,
					 "The kernel needs CONFIG_UPROBE_EVENTS.");
	if (file->nr_uprobes > (size_t)MAX_PMU_PROBES)
		return hprobe_link_fds__reject_probe_count(file->nr_uprobes, MAX_PMU_PROBES,
							   "Linux 6.6 or newer", supervisor->err);
	return 0;
}

/* A task-scoped link has no task yet when this returns. */
static int add_link(struct hprobe_supervisor *supervisor, struct hprobe_uprobe_file *file,
		    struct hprobe_uprobe *range, size_t range_size)
{
	auto link = hprobe_uprobe_link__new(supervisor->bpf, file, range, range_size);
	bool is_tracefs = file->ops == &hprobe_uprobe_tracefs_ops;
	int ret = 0;

	if (!link || hprobe_array__add(&supervisor->links, link))
		return -ENOMEM;
	if (!link->uprobes.nr)
		return 0;
	if (supervisor->coverage->replacing)
		link->cookie_flags = HPROBE_COOKIE_SUCCESSOR;
	if (link->task_scoped && (is_tracefs || get_only_process(supervisor) < 0))
		ret = hprobe_coverage__add_link(supervisor, link);
	else if (is_tracefs)
		ret = hprobe_coverage__load(supervisor);
	link->scope_programs = supervisor->scope_programs;
	return ret ?: file->ops->attach_sites(&link->base, supervisor->err);
}

/* The uprobes that may be disarmed get links of their own. */
static int add_links(struct hprobe_supervisor *supervisor, struct hprobe_uprobe_file *file)
{
	size_t step = file->ops == &hprobe_uprobe_pmu_ops ? 1 : MAX_TAIL_PROBES_PER_LINK;
	int ret = check_mechanism(supervisor, file);

	ret = ret ?: add_link(supervisor, file, file->uprobes, file->nr_permanent);
	for (size_t i = file->nr_permanent; !ret && i < file->nr_uprobes; i += step)
		ret = add_link(supervisor, file, &file->uprobes[i],
			       min(step, file->nr_uprobes - i));
	return ret;
}

int hprobe_supervisor__attach_task(struct hprobe_supervisor *supervisor,
				   const struct hprobe_task_info *task)
{
	int ret = 0;

	hprobe_array__for_each(&supervisor->links, entry) {
		struct hprobe_uprobe_link *link = *entry;

		if (!ret && link->task_scoped && link->uprobes.nr && !link->is_obsolete)
			ret = link->base.ops->attach_task(&link->base, task, supervisor->err);
	}
	return ret;
}

static int attach_tasks(struct hprobe_supervisor *supervisor)
{
	pid_t pid = get_only_process(supervisor);
	struct hprobe_task_info task = { .tid = pid, .pid = pid };
	int ret;

	if (supervisor->coverage->epoch)
		return hprobe_coverage__settle(supervisor);
	ret = pid > 0 ? hprobe_supervisor__attach_task(supervisor, &task) : 0;
	return ret == -ESRCH ? 0 : ret;
}

int hprobe_supervisor__attach_files(struct hprobe_supervisor *supervisor)
{
	int ret = 0;

	hprobe_uprobe_table__for_each_file(supervisor->table, file)
		choose_scope(supervisor, file);
	hprobe_uprobe_table__for_each_file(supervisor->table, file) {
		/* An open for writing then waits, until detach_files() has removed the probes. */
		if (fcntl(hprobe_binary__get_fd(file->binary), F_SETLEASE, F_RDLCK))
			pr_debug("No lease protects %s from being rewritten: %m\n",
				 hprobe_binary__get_path(file->binary));
		else
			file->leased = true;
		ret = ret ?: add_links(supervisor, file);
	}
	return ret ?: attach_tasks(supervisor);
}

static void start_close(struct hprobe_supervisor *supervisor, struct hprobe_uprobe_link *link)
{
	hprobe_uprobe_link__start_close(link);
	/* Without memory, the link is only not freed. */
	(void)hprobe_array__add(&supervisor->closing, link);
}

static void close_obsolete_links(struct hprobe_supervisor *supervisor)
{
	size_t nr_kept = 0;

	hprobe_array__for_each(&supervisor->links, link) {
		if ((*link)->is_obsolete)
			start_close(supervisor, *link);
		else
			supervisor->links.entries[nr_kept++] = *link;
	}
	supervisor->links.nr = nr_kept;
}

bool hprobe_supervisor__reap_links(struct hprobe_supervisor *supervisor)
{
	size_t nr_kept = 0;

	hprobe_array__for_each(&supervisor->closing, link) {
		if (hprobe_uprobe_link__is_disarmed(*link) && (*link)->closed)
			hprobe_uprobe_link__delete(*link);
		else
			supervisor->closing.entries[nr_kept++] = *link;
	}
	supervisor->closing.nr = nr_kept;
	return nr_kept;
}

/* Wait for the links without a filter, or with @all_links for the others too. */
static void wait_until_disarmed(struct hprobe_supervisor *supervisor, bool all_links)
{
	hprobe_array__for_each(&supervisor->closing, link) {
		while ((all_links || !(*link)->task_scoped) &&
		       !hprobe_uprobe_link__is_disarmed(*link)) {
			hprobe_guard__serve(supervisor);
			hprobe_sleep_us(DISARM_POLL_US);
		}
	}
}

/* During the run nobody waits for an error, so perf learns of it by these flags. */
static void record_failure(struct hprobe_supervisor *supervisor, size_t first_link, int code)
{
	for (size_t i = first_link; i < supervisor->links.nr; i++) {
		struct hprobe_uprobe_link *link = supervisor->links.entries[i];

		link->file->failed |= code != 0;
		hprobe_array__for_each(&link->uprobes, uprobe)
			link->file->failed |= (*uprobe)->error != 0;
	}
}

static bool is_up_to_date(const struct hprobe_uprobe_link *link)
{
	size_t nr_armed = 0;

	hprobe_array__for_each(&link->uprobes, uprobe) {
		if ((*uprobe)->disarmed)
			return false;
		nr_armed += !(*uprobe)->error;
	}
	for (size_t i = 0; i < link->range_size; i++)
		nr_armed -= !link->range[i].disarmed && !link->range[i].error;
	return !nr_armed;
}

/* Replace the links that have is_obsolete set. Until the new ones are armed, both exist. */
static int replace_links(struct hprobe_supervisor *supervisor)
{
	size_t nr_old = supervisor->links.nr;
	int ret = 0;

	for (size_t i = 0; i < nr_old; i++) {
		struct hprobe_uprobe_link *old = supervisor->links.entries[i];

		if (old->is_obsolete && !ret)
			ret = add_link(supervisor, old->file, old->range, old->range_size);
		old->file->failed |= old->is_obsolete && ret;
	}
	if (!ret && nr_old != supervisor->links.nr)
		ret = attach_tasks(supervisor);
	record_failure(supervisor, nr_old, ret);
	close_obsolete_links(supervisor);
	return ret;
}

void hprobe_supervisor__update_links(struct hprobe_supervisor *supervisor)
{
	hprobe_array__for_each(&supervisor->links, link)
		(*link)->is_obsolete = !is_up_to_date(*link);
	replace_links(supervisor);
}

int hprobe_supervisor__attach_command(struct hprobe_supervisor *supervisor, pid_t pid)
{
	bool is_repeat = supervisor->command_pid;

	supervisor->command_pid = pid;
	if (!is_repeat)
		return attach_tasks(supervisor);
	/* What is left of the previous run is outside the target. */
	hprobe_array__for_each(&supervisor->links, link)
		(*link)->is_obsolete = (*link)->task_scoped;
	return replace_links(supervisor);
}

void hprobe_supervisor__leave_guard(struct hprobe_supervisor *supervisor, const char *cause)
{
	hprobe_array__for_each(&supervisor->links, link)
		(*link)->is_obsolete = (*link)->file->scope == HPROBE_SCOPE_GUARDED;
	WRITE_ONCE(supervisor->coverage->replacing, true);
	hprobe_uprobe_table__for_each_file(supervisor->table, file) {
		if (file->scope == HPROBE_SCOPE_GUARDED)
			choose_task_scope(supervisor, file, cause);
	}
	replace_links(supervisor);
	wait_until_disarmed(supervisor, false);
	hprobe_guard__close(supervisor);
}

void hprobe_supervisor__clean_forks(struct hprobe_supervisor *supervisor)
{
	bool is_guarded = false;

	hprobe_array__for_each(&supervisor->links, entry) {
		struct hprobe_uprobe_link *link = *entry, *idle;

		is_guarded |= link->file->scope == HPROBE_SCOPE_GUARDED;
		/* With the other mechanisms, the kernel removes a breakpoint at its first trap. */
		if (link->base.ops != &hprobe_uprobe_multi_ops || !link->task_fds.nr)
			continue;
		idle = hprobe_uprobe_link__new(supervisor->bpf, link->file, link->range,
					       link->range_size);
		if (!idle)
			continue;
		(void)hprobe_uprobe_multi__attach_idle(idle, link->task_fds.entries->id);
		start_close(supervisor, idle);
	}
	if (is_guarded)
		hprobe_supervisor__leave_guard(supervisor, "a child is outside the target");
}

/*
 * The kernel keeps a copy of each probed instruction with the inode. After a rewrite
 * it would put breakpoints at the old offsets, and run the old instructions there.
 */
void hprobe_supervisor__detach_files(struct hprobe_supervisor *supervisor, bool all)
{
	hprobe_uprobe_table__for_each_file(supervisor->table, file) {
		file->rewritten |= !all && file->leased &&
				   fcntl(hprobe_binary__get_fd(file->binary), F_GETLEASE) ==
					   F_UNLCK;
	}
	hprobe_array__for_each(&supervisor->links, link)
		(*link)->is_obsolete = all || (*link)->file->rewritten;
	close_obsolete_links(supervisor);

	wait_until_disarmed(supervisor, false);
	if (all)
		hprobe_guard__close(supervisor);
	wait_until_disarmed(supervisor, true);
	hprobe_uprobe_table__for_each_file(supervisor->table, file) {
		if (!all && !file->rewritten)
			continue;
		fcntl(hprobe_binary__get_fd(file->binary), F_SETLEASE, F_UNLCK);
		file->leased = false;
	}
}
