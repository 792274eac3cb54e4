/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Opens files in the root directory of a process. A root is a descriptor of that directory, or
 * HPROBE_OWN_ROOT.
 */
#ifndef __PERF_HIDDEN_PROBE_SYMBOL_ROOT_H
#define __PERF_HIDDEN_PROBE_SYMBOL_ROOT_H

#include <fcntl.h>

#define HPROBE_OWN_ROOT AT_FDCWD

struct stat;

/* Returns an O_PATH descriptor or a negative errno. Symbolic links are resolved inside @root. */
[[nodiscard]] int hprobe_root__find(int root, const char *path);

/*
 * Open @path for reading. Returns -EISDIR or -ENXIO, without opening it, if it is not a
 * regular file.
 */
[[nodiscard]] int hprobe_root__open(int root, const char *path);

/* Write the path that /proc/PID/maps shows for @path to the PATH_MAX bytes at @real_path. */
bool hprobe_root__get_real_path(int root, const char *path, char *real_path);

/* Like stat(), for @path in @root. Returns whether it succeeded. */
bool hprobe_root__stat(int root, const char *path, struct stat *st);

struct hprobe_fd_path {
	char text[sizeof("/proc/self/fd/-2147483648")];
};

/* Returns a path by which the kernel finds the open file @fd, also after a rename. */
struct hprobe_fd_path hprobe_fd__get_path(int fd);

/*
 * Read the start of the pseudo-file @path, relative to the directory @dir, into the @size bytes
 * at @text. Returns the length of the string, or a negative errno with @text empty.
 */
ssize_t hprobe_read_text_at(int dir, const char *path, char *text, size_t size);

#endif /* __PERF_HIDDEN_PROBE_SYMBOL_ROOT_H */
