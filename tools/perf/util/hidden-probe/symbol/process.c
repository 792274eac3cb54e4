// SPDX-License-Identifier: GPL-2.0
/*
 * Reads the maps, the root and the environment of a process.
 */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <linux/kernel.h>
#include "util/cache.h"
#include "process.h"
#include "root.h"

#define DELETED " (deleted)"

/* Returns true if /proc/@tid/@file and perf's own entry are the same inode. */
static bool is_shared_with_perf(pid_t tid, const char *file)
{
	char path[PATH_MAX];
	struct stat st, own;

	return !stat(mkpath(path, sizeof(path), "/proc/%d/%s", tid, file), &st) &&
	       !stat(mkpath(path, sizeof(path), "/proc/%d/%s", getpid(), file), &own) &&
	       st.st_dev == own.st_dev && st.st_ino == own.st_ino;
}

static FILE *open_proc_file(pid_t tid, const char *file)
{
	char path[PATH_MAX];

	return fopen(mkpath(path, sizeof(path), "/proc/%d/%s", tid, file), "re");
}

/* Returns the rest of the first record of /proc/@tid/@file that starts with @key, or NULL. */
static char *read_value(pid_t tid, const char *file, int separator, const char *key)
{
	FILE *stream = open_proc_file(tid, file);
	char *line = NULL, *value = NULL;
	size_t size;

	if (!stream)
		return NULL;
	while (!value && getdelim(&line, &size, separator, stream) > 0) {
		if (!strncmp(line, key, strlen(key)))
			value = strdup(line + strlen(key));
	}
	free(line);
	fclose(stream);
	return value;
}

static int add_mapping(struct hprobe_process *process, char *line)
{
	struct hprobe_mapping mapping = {};
	char perms[5], *path, *tail;
	int path_offset = 0;

	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n",
		   &mapping.start, &mapping.end, perms, &mapping.offset, &mapping.ino,
		   &path_offset) != 5 ||
	    !strchr(perms, 'x') || line[path_offset] != '/')
		return 0;
	path = line + path_offset;
	path[strcspn(path, "\n")] = '\0';
	tail = strrchr(path, ' ');
	mapping.deleted = tail && !strcmp(tail, DELETED);
	if (mapping.deleted)
		*tail = '\0';

	mapping.path = strdup(path);
	if (mapping.path && !hprobe_array__add(process, mapping))
		return 0;
	free(mapping.path);
	return -ENOMEM;
}

static int read_mappings(struct hprobe_process *process)
{
	FILE *stream = open_proc_file(process->tid, "maps");
	char *line = NULL;
	size_t size;
	int ret = 0;

	if (!stream)
		return 0;
	while (!ret && getline(&line, &size, stream) > 0)
		ret = add_mapping(process, line);
	free(line);
	fclose(stream);
	return ret;
}

static void free_process(struct hprobe_process *process)
{
	hprobe_array__for_each(process, mapping)
		free(mapping->path);
	free(process->entries);
	if (process->root >= 0)
		close(process->root);
}

static bool has_process(const struct hprobe_processes *processes, pid_t pid)
{
	hprobe_array__for_each(processes, process) {
		if (process->pid == pid)
			return true;
	}
	return false;
}

/* The threads of a process are consecutive, and signal 0 costs far less than reading a status. */
static bool is_in_last_process(const struct hprobe_processes *processes, pid_t tid)
{
	return processes->nr && !tgkill(processes->entries[processes->nr - 1].pid, tid, 0);
}

static pid_t read_tgid(pid_t tid)
{
	char *text = read_value(tid, "status", '\n', "Tgid:");
	pid_t pid = text ? strtol(text, NULL, 10) : 0;

	free(text);
	return pid;
}

int hprobe_processes__add(struct hprobe_processes *processes, pid_t tid)
{
	struct hprobe_process process = { .tid = tid, .root = HPROBE_OWN_ROOT };
	char path[PATH_MAX];
	int ret;

	if (is_in_last_process(processes, tid))
		return 0;
	process.pid = read_tgid(tid);
	if (!process.pid || has_process(processes, process.pid))
		return 0;

	/* A leader that has exited shows no mappings, and another thread will. */
	ret = read_mappings(&process);
	if (!ret && process.nr &&
	    !(is_shared_with_perf(tid, "root") && is_shared_with_perf(tid, "ns/mnt")))
		process.root = open(mkpath(path, sizeof(path), "/proc/%d/root", tid),
				    O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (!ret && process.nr && process.root != -1) {
		ret = hprobe_array__add(processes, process);
		if (!ret)
			return 0;
	}
	free_process(&process);
	return ret;
}

void hprobe_processes__exit(struct hprobe_processes *processes)
{
	hprobe_array__for_each(processes, process)
		free_process(process);
	free(processes->entries);
}

int hprobe_process__open(const struct hprobe_process *process, const struct hprobe_mapping *mapping)
{
	char path[PATH_MAX];
	int fd;

	scnprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, process->tid,
		  mapping->start, mapping->end);
	fd = hprobe_root__open(HPROBE_OWN_ROOT, path);
	/* Opening map_files needs CAP_SYS_ADMIN. */
	if (fd < 0 && !mapping->deleted)
		fd = hprobe_root__open(process->root, mapping->path);
	return fd;
}

char *hprobe_process__getenv(const struct hprobe_process *process, const char *name)
{
	char key[64];

	scnprintf(key, sizeof(key), "%s=", name);
	return read_value(process->tid, "environ", '\0', key);
}

int hprobe_process__read(const struct hprobe_process *process, u64 addr, void *buf, size_t size)
{
	FILE *stream = open_proc_file(process->tid, "mem");
	bool is_complete = stream && pread(fileno(stream), buf, size, addr) == (ssize_t)size;

	if (stream)
		fclose(stream);
	return is_complete ? 0 : -EIO;
}
