// SPDX-License-Identifier: GPL-2.0
/* Tells whether a process outside the target has a file open or mapped. */
#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <api/fs/fs.h>
#include "supervisor.h"

/* Past this many mappings and descriptors, a tracefs event is quicker than the answer. */
constexpr long MAX_SEARCHED_ENTRIES = 20000;

struct search {
	ino_t inode;
	long entries_left;
};

static bool has_exited(void)
{
	return errno == ENOENT || errno == ESRCH;
}

/* The directory of a process's threads has a link for each, beside the usual two. */
static bool has_several_threads(int process)
{
	struct stat status;

	return !fstatat(process, "task", &status, 0) && status.st_nlink > 3;
}

/* By inode alone, since some file systems show another device here than in stat(). */
static bool may_map_file(struct search *search, int process)
{
	int fd = openat(process, "maps", O_RDONLY | O_CLOEXEC);
	FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");
	long entries_before = search->entries_left;
	unsigned long long inode;
	bool found = false;

	if (!maps)
		return !has_exited();
	while (!found && fscanf(maps, "%*s %*s %*s %*s %llu%*[^\n]", &inode) == 1)
		found = inode == search->inode || search->entries_left-- <= 0;
	fclose(maps);
	/* The list is empty once the first thread has exited. */
	return found || (search->entries_left == entries_before && has_several_threads(process));
}

static bool may_hold_file(struct search *search, int process)
{
	int fd = openat(process, "fd", O_DIRECTORY | O_CLOEXEC);
	DIR *fds = fd < 0 ? NULL : fdopendir(fd);
	struct dirent *entry;
	bool found = false;

	if (!fds)
		return !has_exited();
	while (!found && (entry = readdir(fds))) {
		struct statx status;

		/* Without a request to the server of a network file system. */
		if (entry->d_type == DT_LNK &&
		    !statx(fd, entry->d_name, AT_STATX_DONT_SYNC, STATX_INO | STATX_TYPE, &status))
			found = S_ISREG(status.stx_mode) && status.stx_ino == search->inode;
		found |= search->entries_left-- <= 0;
	}
	closedir(fds);
	return found;
}

/* The process of an earlier run holds the file until its probes are gone, and runs none of it. */
static bool is_release_process(int process)
{
	char name[32];

	hprobe_read_text_at(process, "comm", name, sizeof(name));
	return !strcmp(name, HPROBE_RELEASE_NAME "\n");
}

static bool is_other_user(struct hprobe_supervisor *supervisor, struct search *search,
			  const char *name)
{
	pid_t pid = atoi(name);
	char path[PATH_MAX];
	bool found;
	int process;

	if (!pid || pid == supervisor->perf_pid || pid == getpid())
		return false;
	scnprintf(path, sizeof(path), "%s/%s", procfs__mountpoint(), name);
	process = open(path, O_PATH | O_CLOEXEC);
	if (process < 0)
		return !has_exited();
	/* In this order, since a loader closes the file after it has mapped it. */
	found = (may_hold_file(search, process) || may_map_file(search, process)) &&
		!is_release_process(process);
	close(process);
	return found && !(supervisor->bpf->plan->target.tasks == HPROBE_THREADS &&
			  hprobe_coverage__has_process(supervisor, pid));
}

/* The kernel grants a write lease only if the file is open or mapped nowhere else. */
static bool is_only_open_here(int fd)
{
	return !fcntl(fd, F_SETLEASE, F_WRLCK) && !fcntl(fd, F_SETLEASE, F_UNLCK);
}

const char *hprobe_find_other_user(struct hprobe_supervisor *supervisor, int fd)
{
	struct search search = {};
	struct dirent *entry;
	bool found = false;
	struct stat status;
	DIR *proc;

	if (is_only_open_here(fd))
		return NULL;
	proc = hprobe_is_in_root_pid_namespace() && !fstat(fd, &status) ?
		       opendir(procfs__mountpoint()) :
		       NULL;
	if (!proc)
		return "processes that perf cannot see may use the file";
	search.inode = status.st_ino;
	/* An exec shows the file nowhere between its open and its mapping, so search twice. */
	for (int pass = 0; !found && pass < 2; pass++) {
		search.entries_left = MAX_SEARCHED_ENTRIES;
		rewinddir(proc);
		while (!found && (entry = readdir(proc)))
			found = is_other_user(supervisor, &search, entry->d_name);
	}
	closedir(proc);
	if (search.entries_left < 0)
		return "there are too many processes to tell who uses the file";
	return found ? "a process outside the target uses the file, or cannot be inspected" : NULL;
}
