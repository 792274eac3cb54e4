// SPDX-License-Identifier: GPL-2.0
/*
 * Paths come from targets and their files, so they are untrusted. Opening a FIFO would block
 * and opening a device can have side effects, so the file type is checked first.
 */
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <linux/openat2.h>
#include "util/hidden-probe/arch/arch.h"
#include "root.h"

int hprobe_root__find(int root, const char *path)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};
	int fd;

	if (root == HPROBE_OWN_ROOT)
		fd = open(path, how.flags);
	else
		fd = syscall(__NR_openat2, root, path, &how, sizeof(how));
	return fd < 0 ? -errno : fd;
}

static int reopen_for_reading(int path_fd)
{
	struct stat st;
	int fd;

	if (fstat(path_fd, &st))
		return -errno;
	if (!S_ISREG(st.st_mode))
		return S_ISDIR(st.st_mode) ? -EISDIR : -ENXIO;
	fd = open(hprobe_fd__get_path(path_fd).text, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int hprobe_root__open(int root, const char *path)
{
	int fd, path_fd = hprobe_root__find(root, path);

	if (path_fd < 0)
		return path_fd;
	fd = reopen_for_reading(path_fd);
	close(path_fd);
	return fd;
}

bool hprobe_root__get_real_path(int root, const char *path, char *real_path)
{
	int path_fd = hprobe_root__find(root, path);
	ssize_t len;

	if (path_fd < 0)
		return false;
	len = readlink(hprobe_fd__get_path(path_fd).text, real_path, PATH_MAX - 1);
	close(path_fd);
	if (len > 0)
		real_path[len] = '\0';
	return len > 0;
}

bool hprobe_root__stat(int root, const char *path, struct stat *st)
{
	int fd = hprobe_root__find(root, path);
	bool exists = fd >= 0 && !fstat(fd, st);

	if (fd >= 0)
		close(fd);
	return exists;
}

struct hprobe_fd_path hprobe_fd__get_path(int fd)
{
	struct hprobe_fd_path path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}

ssize_t hprobe_read_text_at(int dir, const char *path, char *text, size_t size)
{
	int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
	ssize_t len = fd < 0 ? -1 : read(fd, text, size - 1);

	len = len < 0 ? -errno : len;
	text[len > 0 ? len : 0] = '\0';
	if (fd >= 0)
		close(fd);
	return len;
}
