/* SPDX-License-Identifier: GPL-2.0 */
/* Resolves the BINARY part of an event to ELF files. */
#ifndef __PERF_HIDDEN_PROBE_RESOLVE_LOCATE_H
#define __PERF_HIDDEN_PROBE_RESOLVE_LOCATE_H

#include "util/hidden-probe/symbol/command.h"
#include "util/hidden-probe/symbol/process.h"

struct hprobe_scope;

struct hprobe_locator {
	struct hprobe_binaries opened;
	struct hprobe_loader own; /* of the command, or of any new process */
	struct hprobe_command command;
	struct hprobe_processes targets;
	bool is_system_wide;
};

/* @locator must be zero-initialized. */
[[nodiscard]] int hprobe_locator__init(struct hprobe_locator *locator,
				       const struct hprobe_scope *scope);
void hprobe_locator__exit(struct hprobe_locator *locator);

/* Open the file of @mapping in @process. @locator owns *@binary. */
[[nodiscard]] int hprobe_locator__open_mapping(struct hprobe_locator *locator,
					       const struct hprobe_process *process,
					       const struct hprobe_mapping *mapping,
					       struct hprobe_binary **binary,
					       struct hprobe_error *err);

/* Add at least one file for @name to @found, or fail. Each running target may map its own copy. */
[[nodiscard]] int hprobe_locator__locate(struct hprobe_locator *locator, const char *name,
					 struct hprobe_binaries *found, struct hprobe_error *err);

/* Add the files that the running targets map, and those that the command's programs link. */
[[nodiscard]] int hprobe_locator__list_files(struct hprobe_locator *locator,
					     struct hprobe_binaries *files);

/* Returns true if the target does not use @binary, and writes the explanation to @reason. */
bool hprobe_locator__is_unused(struct hprobe_locator *locator, const struct hprobe_binary *binary,
			       struct hprobe_error *reason);

/* Returns true if @path has the file name of @binary, ignoring a version suffix. */
bool hprobe_binary__is_namesake(const struct hprobe_binary *binary, const char *path);

#endif /* __PERF_HIDDEN_PROBE_RESOLVE_LOCATE_H */
