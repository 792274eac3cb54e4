/* SPDX-License-Identifier: GPL-2.0 */
/* Finds programs as a shell would, and libraries as the dynamic linker would. */
#ifndef __PERF_HIDDEN_PROBE_SYMBOL_LDSO_H
#define __PERF_HIDDEN_PROBE_SYMBOL_LDSO_H

#include "util/hidden-probe/core/array.h"

struct hprobe_binary;
struct hprobe_error;
struct hprobe_suggest;

struct hprobe_binaries {
	HPROBE_ARRAY_OF(struct hprobe_binary *);
};

/* The search environment of one process. */
struct hprobe_loader {
	struct hprobe_binaries *opened; /* owns each file that is returned */
	int root;
	const char *path;		/* $PATH */
	const char *library_path;	/* $LD_LIBRARY_PATH */
	const char *preload;		/* $LD_PRELOAD */
	struct hprobe_binary *program;	/* or NULL */
	struct hprobe_suggest *suggest; /* collects the names that do not match; or NULL */
};

/* Add @binary unless @binaries already contains it. */
[[nodiscard]] int hprobe_binaries__add(struct hprobe_binaries *binaries,
				       struct hprobe_binary *binary);

/* As hprobe_binary__open_fd(), but a file that is open already is not opened twice. */
[[nodiscard]] int hprobe_loader__open_fd(const struct hprobe_loader *loader, int fd,
					 const char *path, struct hprobe_binary **binary,
					 struct hprobe_error *err);

/* Like hprobe_loader__open_fd(), for the file at @path in the root of @loader. */
[[nodiscard]] int hprobe_loader__open(const struct hprobe_loader *loader, const char *path,
				      struct hprobe_binary **binary, struct hprobe_error *err);

/* Search $PATH for @name, and write the result to the PATH_MAX bytes at @path. */
bool hprobe_loader__find_program(const struct hprobe_loader *loader, const char *name, char *path);

/* Returns the library that the program would load for @name, by linking or by dlopen(), or NULL. */
struct hprobe_binary *hprobe_loader__find_library(const struct hprobe_loader *loader,
						  const char *name);

/* Returns the library that the program links for @name, or NULL. */
struct hprobe_binary *hprobe_loader__find_linked(const struct hprobe_loader *loader,
						 const char *name);

/* Add @library and its builds for other CPUs. A process maps one of them, so their hits add up. */
[[nodiscard]] int hprobe_loader__add_variants(const struct hprobe_loader *loader,
					      struct hprobe_binary *library,
					      struct hprobe_binaries *found);

/* Returns true if @name matches the soname of @binary. */
bool hprobe_loader__has_soname(const struct hprobe_binary *binary, const char *name);

/* Append the program to @loaded, and then the libraries that are loaded at its start. */
[[nodiscard]] int hprobe_loader__list(const struct hprobe_loader *loader,
				      struct hprobe_binaries *loaded);

/* Append the libraries that $LD_PRELOAD names to @loaded. */
[[nodiscard]] int hprobe_loader__list_preloaded(const struct hprobe_loader *loader,
						struct hprobe_binaries *loaded);

/* Returns true if @name, such as "libc" or "libc.so.6", matches the file at @path. */
bool hprobe_loader__is_named(const char *name, const char *path);

#endif /* __PERF_HIDDEN_PROBE_SYMBOL_LDSO_H */
