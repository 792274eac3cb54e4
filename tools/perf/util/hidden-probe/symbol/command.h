/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the programs that a command runs, through shell scripts and wrappers such as env. */
#ifndef __PERF_HIDDEN_PROBE_SYMBOL_COMMAND_H
#define __PERF_HIDDEN_PROBE_SYMBOL_COMMAND_H

#include "ldso.h"

struct hprobe_program {
	struct hprobe_loader loader; /* with the environment that the program gets */
	bool is_wrapper;
};

/* It must be zero-initialized, except for @argv. */
struct hprobe_command {
	HPROBE_ARRAY_OF(struct hprobe_program);
	const char *const *argv; /* or NULL */
	struct {
		HPROBE_ARRAY_OF(char *);
	} arguments;	  /* copies, into which the loaders point */
	int script_count; /* of the script files that were read */
	bool is_parsed;
};

/* Fill in the programs on the first call. @first is the loader of argv[0]. */
[[nodiscard]] int hprobe_command__find_programs(struct hprobe_command *command,
						const struct hprobe_loader *first);
void hprobe_command__exit(struct hprobe_command *command);

/* script.c: approximates the expansions of a shell script, without running any of its commands. */

#define HPROBE_SHELL_SEPARATORS " \t\n;&|()<>"

/* The size limit of a script, and of its expansion. The rest is ignored. */
constexpr size_t HPROBE_MAX_SCRIPT_SIZE = 65536;

/*
 * Returns @script without quotes and comments, and with variables and path
 * substitutions expanded. @path is the value of $0. The caller frees the result.
 */
char *hprobe_script__expand(const char *script, const char *path);

#endif /* __PERF_HIDDEN_PROBE_SYMBOL_COMMAND_H */
