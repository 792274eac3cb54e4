// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>
#include <api/fs/fs.h>
#include <bpf/bpf.h>
#include <linux/kernel.h>
#include "util/thread_map.h"
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/resolve/kernel.h"
#include "bpf.h"
#include "skeleton.h"
#include "util/hidden-probe/symbol/btf.h"

int hprobe_bpf__configure_threads(struct hprobe_bpf *bpf, struct hprobe_error *err)
{
	struct hidden_probe_bpf *skel = bpf->skel;
	struct hidden_probe_bpf__rodata *to = skel->rodata;
	const struct hprobe_btf_member members[] = {
		{ &to->task_flags_offset, "task_struct", { "flags" } },
		{ &to->task_files_offset, "task_struct", { "files" } },
		{ &to->task_leader_offset, "task_struct", { "group_leader" } },
		{ &to->task_pid_links_offset, "task_struct", { "pid_links" } },
		{ &to->files_table_offset, "files_struct", { "fdt" } },
		{ &to->table_files_offset, "fdtable", { "fd" } },
		{ &to->file_inode_offset, "file", { "f_inode" } },
		{ &to->proc_inode_offset, "proc_inode", { "vfs_inode" } },
		{ &to->proc_pid_offset, "proc_inode", { "pid" } },
		{ &to->pid_tasks_offset, "pid", { "tasks" } },
	};

	if (!hprobe_btf__find_members(hprobe_kernel__get_btf(bpf->kernel), members,
				      ARRAY_SIZE(members)))
		return hprobe_error__set(err, -ENODATA,
					 "Cannot find running threads without the kernel's types.\n"
					 "The kernel needs CONFIG_DEBUG_INFO_BTF.");
	to->by_process = bpf->plan->target.pids;
	return bpf_program__set_autoload(skel->progs.hprobe_register, true);
}

/* Returns 1 if the thread was not in the target before. */
static int register_thread(const struct bpf_program *prog, pid_t tid, u32 shard)
{
	u64 args[2] = { [1] = shard };
	char path[PATH_MAX];
	int fd, ret;

	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = args, .ctx_size_in = sizeof(args));

	scnprintf(path, sizeof(path), "%s/%d", procfs__mountpoint(), tid);
	fd = open(path, O_PATH | O_CLOEXEC);
	if (fd < 0)
		return errno == ENOENT || errno == ESRCH ? 0 : -errno;
	args[0] = fd;
	ret = bpf_prog_test_run_opts(bpf_program__fd(prog), &run);
	close(fd);
	return ret ?: (int)run.retval;
}

/* Returns how many of them are new. Threads that started later have no shard of their own. */
static int register_threads(const struct bpf_program *prog, struct perf_thread_map *threads,
			    bool is_late)
{
	int nr_registered = 0;

	for (int i = 0; i < perf_thread_map__nr(threads); i++) {
		int ret = register_thread(prog, perf_thread_map__pid(threads, i), is_late ? 0 : i);

		if (ret < 0)
			return ret;
		nr_registered += ret;
	}
	return nr_registered;
}

/* Whether @threads repeats the @first list, and all of that was @nr_registered. */
static bool is_complete(struct perf_thread_map *threads, struct perf_thread_map *first,
			int nr_registered)
{
	bool same = nr_registered == perf_thread_map__nr(first) &&
		    nr_registered == perf_thread_map__nr(threads);

	for (int i = 0; same && i < nr_registered; i++)
		same = perf_thread_map__pid(threads, i) == perf_thread_map__pid(first, i);
	return same;
}

int hprobe_bpf__register_threads(struct hprobe_bpf *bpf, struct hprobe_error *err)
{
	const struct bpf_program *prog = bpf->skel->progs.hprobe_register;
	const struct hprobe_target *target = &bpf->plan->target;
	int ret = register_threads(prog, target->threads, false) ?: -ESRCH;

	/* A thread may have started another before it was registered. */
	while (ret > 0 && target->pids) {
		struct perf_thread_map *now = thread_map__new_str(target->pids, NULL, false);

		if (now && !is_complete(now, target->threads, ret))
			ret = register_threads(prog, now, true);
		else
			ret = 0;
		perf_thread_map__put(now);
	}
	if (ret >= 0)
		return 0;
	hprobe_error__set_errno(err, ret, "follow the threads of the target");
	if (ret == -E2BIG)
		hprobe_error__append(err, ret, "\nRaise probe.max-tasks with perf config.");
	return ret;
}
