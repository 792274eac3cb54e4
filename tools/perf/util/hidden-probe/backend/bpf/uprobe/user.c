// SPDX-License-Identifier: GPL-2.0
/* Perf's side of the supervisor: starts it, sends it the command, and reads its results. */
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <sys/mman.h>
#include "util/hidden-probe/fetch/compiler.h"
#include "supervisor.h"
#include "user.h"

static struct hprobe_event *get_event(const struct hprobe_bpf *bpf, u32 site)
{
	return &bpf->plan->events[bpf->sites[site].event];
}

static bool has_only_plain_sites(struct hprobe_bpf *bpf)
{
	constexpr u32 NEUTRAL_FLAGS = HPROBE_EMULATES | HPROBE_GO | HPROBE_32BIT | HPROBE_NO_FRAME;
	const struct hprobe_site *site;
	struct hprobe_event *event;

	if (bpf->plan->options.sampling || bpf->plan->options.latency ||
	    bpf->plan->options.aggregation || bpf->skel->rodata->use_site_lists ||
	    bpf->skel->rodata->nr_trackers)
		return false;
	hprobe_plan__for_each_event(bpf->plan, event) {
		u32 info = hprobe_spec__is_return(event->request->spec) ? HPROBE_RETURN :
									  HPROBE_ENTRY;

		if (hprobe_spec__is_kernel(event->request->spec))
			continue;
		hprobe_event__for_each_site(event, site) {
			if (event->args || event->request->filter ||
			    (site->info.flags & ~NEUTRAL_FLAGS) != info)
				return false;
		}
	}
	return true;
}

int hprobe_uprobes__configure(struct hprobe_bpf *bpf, struct hprobe_error *err)
{
	struct hidden_probe_bpf *skel = bpf->skel;
	int ret = hprobe_uprobe_table__create(bpf, err);
	struct hprobe_uprobe_table *table = bpf->uprobes;
	struct hprobe_event *event;

	/* These are for the programs that the supervisor loads. */
	bpf_map__set_autocreate(skel->maps.site_by_offset, false);
	bpf_map__set_autocreate(skel->maps.data_scope, false);
	if (ret || !table)
		return ret;

	table->is_plain = has_only_plain_sites(bpf);
	table->has_multi_links = hprobe_uprobe_multi_ops.is_available();
	hprobe_plan__for_each_event(bpf->plan, event) {
		const struct hprobe_spec *spec = event->request->spec;

		if (event->skipped || hprobe_spec__is_kernel(spec) ||
		    spec->attach == HPROBE_ATTACH_TRACEFS)
			continue;
		if (table->has_multi_links && spec->attach != HPROBE_ATTACH_PERF_EVENT) {
			bpf_program__set_autoload(hprobe_uprobe_multi__get_program(bpf), true);
			if (hprobe_args__needs_prefault(event->args))
				bpf_program__set_autoload(skel->progs.hprobe_prefault_multi, true);
		} else if (spec->attach == HPROBE_ATTACH_MULTI) {
			bpf->plan->failed_event = event;
			return hprobe_error__set(
				err, -EOPNOTSUPP,
				"attach=multi needs Linux 6.6 or newer for user probes.");
		} else {
			bpf_program__set_autoload(skel->progs.hprobe_uprobe, true);
			if (hprobe_args__needs_prefault(event->args))
				bpf_program__set_autoload(skel->progs.hprobe_prefault, true);
		}
	}
	skel->rodata->reports_forks = !table->inherit && bpf->plan->target.tasks != HPROBE_ANY_TASK;
	return 0;
}

static int reject_failed_sites(struct hprobe_bpf *bpf, struct hprobe_error *err)
{
	for (u32 index = 0; index < bpf->plan->sites.nr; index++) {
		const struct hprobe_uprobe *uprobe = bpf->uprobes->by_site[index];
		struct hprobe_event *event = get_event(bpf, index);
		int ret = 0;

		if (uprobe && uprobe->error && !event->skipped)
			ret = hprobe_event__reject_site(event, &bpf->plan->sites.entries[index],
							uprobe->error, err);
		if (ret)
			return ret;
	}
	return 0;
}

static int receive_result(struct hprobe_bpf *bpf, struct hprobe_error *err)
{
	struct hprobe_uprobe_table *table = bpf->uprobes;
	int result;

	if (TEMP_FAILURE_RETRY(recv(table->socket, &result, sizeof(result), 0)) != sizeof(result))
		return hprobe_error__set(err, -ECHILD, "The supervisor of the probes was killed.");
	if (!result)
		return reject_failed_sites(bpf, err);
	*err = table->error;
	return result;
}

int hprobe_uprobes__attach(struct hprobe_bpf *bpf, struct hprobe_error *err)
{
	struct hprobe_uprobe_table *table = bpf->uprobes;
	int sockets[2];
	pid_t pid;

	if (!table)
		return 0;
	hprobe_uprobe_table__link_sites(bpf);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
		return hprobe_error__set_errno(err, -errno, "start the supervisor of the probes");
	pid = hprobe_fork_background_process();
	if (!pid)
		hprobe_supervisor__run(bpf, sockets[1]);
	close(sockets[1]);
	if (pid < 0) {
		close(sockets[0]);
		return hprobe_error__set_errno(err, pid, "start the supervisor of the probes");
	}
	table->supervisor_pid = pid;
	table->socket = sockets[0];
	return receive_result(bpf, err);
}

int hprobe_uprobes__attach_command(struct hprobe_bpf *bpf, pid_t pid, struct hprobe_error *err)
{
	if (!bpf->uprobes)
		return 0;
	send(bpf->uprobes->socket, &pid, sizeof(pid), MSG_NOSIGNAL);
	return receive_result(bpf, err);
}

void hprobe_uprobes__release(struct hprobe_bpf *bpf)
{
	struct hprobe_uprobe_table *table = bpf->uprobes;

	if (!table)
		return;
	if (table->supervisor_pid) {
		/* A command that has not called exec has a copy of the descriptor. */
		shutdown(table->socket, SHUT_RDWR);
		close(table->socket);
		/* The exit of a pid namespace's first process kills all others. */
		if (getpid() == 1)
			waitpid(table->supervisor_pid, NULL, __WCLONE);
	}
	munmap(table, table->size);
	bpf->uprobes = NULL;
}

static const char *describe_loss(const struct hprobe_uprobe_file *file, u32 losses)
{
	static const struct {
		enum hprobe_coverage_loss loss;
		bool is_tracefs;
		const char *reason;
	} causes[] = {
		{
			HPROBE_LOSS_NEW_PROCESS,
			false,
			"The target created a process, which the pid filter does not follow. -v says why no other mechanism was used.",
		},
		{
			HPROBE_LOSS_THREAD_EXEC,
			false,
			"A second thread called exec, which the pid filter does not follow.",
		},
		{
			HPROBE_LOSS_PRIVILEGED_EXEC,
			true,
			"A task ran a set-user-ID or set-group-ID program, at which the kernel removed its probes. attach=multi keeps them.",
		},
		{
			HPROBE_LOSS_SWAPPED_CONTEXT,
			true,
			"Tasks forked and exited in quick succession, so this kernel may have removed the probes of one. Linux 6.12 does not.",
		},
		{
			HPROBE_LOSS_LATE_FORK,
			true,
			"A task was forked while the probes were being attached to its parent.",
		},
	};

	for (size_t i = 0; file->scope == HPROBE_SCOPE_TASKS && i < ARRAY_SIZE(causes); i++) {
		if (losses & causes[i].loss &&
		    causes[i].is_tracefs == (file->ops == &hprobe_uprobe_tracefs_ops))
			return causes[i].reason;
	}
	return NULL;
}

static void mark_file(struct hprobe_bpf *bpf, struct hprobe_uprobe_file *file, const char *reason,
		      bool only_inherited)
{
	/* The reasons are constants, and a glob may have many sites. */
	if (!reason || reason == file->last_reason)
		return;
	file->last_reason = reason;
	hprobe_uprobe_file__for_each_uprobe(file, uprobe) {
		hprobe_uprobe__for_each_site(uprobe, bpf, index) {
			struct hprobe_event *event = get_event(bpf, index);

			if (event->request->inherit || !only_inherited)
				(void)hprobe_match__mark_inexact(event->match, "%s", reason);
		}
	}
}

static void mark_tail_calls(struct hprobe_bpf *bpf)
{
	for (u32 index = 0; index < bpf->plan->sites.nr; index++) {
		const struct hprobe_bpf_site *site = &bpf->sites[index];
		struct hprobe_match *match = get_event(bpf, index)->match;

		if (site->taken)
			(void)hprobe_match__mark_inexact(
				match,
				"Some returns were counted at an indirect tail call, whose callee may have thrown an exception instead.");
		if (!(site->info.flags & HPROBE_TAIL_JUMP))
			continue;
		if (bpf->uprobes->dropped_calls[site->event])
			(void)hprobe_match__mark_inexact(
				match,
				"Calls were in progress in a tail-called function when its returns were disarmed.");
		else if (site->tail.nr_unfollowed)
			(void)hprobe_match__add_note(
				match,
				"Some calls were counted at a tail call, without a time or a return value, since that function's other callers trapped too often.");
	}
}

static void mark_restarts(struct hprobe_bpf *bpf, const struct hprobe_uprobe_file *file)
{
	hprobe_uprobe_file__for_each_uprobe(file, uprobe) {
		if (!bpf->sites[uprobe->site].restarted)
			continue;
		hprobe_uprobe__for_each_site(uprobe, bpf, index)
			(void)hprobe_match__mark_inexact(
				get_event(bpf, index)->match,
				"The probed instruction faulted and ran again with the same registers, which counts once. A new call after longjmp can look the same.");
	}
}

void hprobe_uprobes__update_marks(struct hprobe_bpf *bpf)
{
	struct hprobe_uprobe_table *table = bpf->uprobes;
	struct pollfd supervisor;
	bool is_dead;
	u32 losses;

	if (!table || !table->supervisor_pid)
		return;
	supervisor = (struct pollfd){ .fd = table->socket };
	is_dead = poll(&supervisor, 1, 0) > 0;
	losses = READ_ONCE(bpf->skel->bss->coverage.losses);

	hprobe_uprobe_table__for_each_file(table, file) {
		const char *reason = NULL;

		if (bpf->skel->bss->has_faults)
			mark_restarts(bpf, file);
		if (is_dead) {
			/* The lease is on the open file that perf shares. */
			fcntl(hprobe_binary__get_fd(file->binary), F_SETLEASE, F_UNLCK);
			reason = "The supervisor process was killed, which removed the probes.";
		} else if (file->rewritten) {
			reason = "The file was opened for writing, so its probes were removed.";
		} else if (file->failed) {
			reason = "The probes could not be attached to a task of the target.";
		}
		mark_file(bpf, file, reason ?: describe_loss(file, losses),
			  !reason && !(losses & HPROBE_LOSS_PRIVILEGED_EXEC));
	}
	if (bpf->skel->rodata->counted_site_flags & HPROBE_RETURN || bpf->skel->rodata->use_tails)
		mark_tail_calls(bpf);
}

u64 hprobe_uprobes__count_stray_traps(const struct hprobe_bpf *bpf)
{
	u64 count = 0;

	if (!bpf->uprobes)
		return 0;
	hprobe_uprobe_table__for_each_file(bpf->uprobes, file) {
		for (size_t i = file->nr_permanent; i < file->nr_uprobes; i++)
			count += bpf->sites[file->uprobes[i].site].tail.nr_strays;
	}
	return count;
}
