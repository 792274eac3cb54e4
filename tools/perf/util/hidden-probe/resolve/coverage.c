// SPDX-License-Identifier: GPL-2.0
/* A uprobe belongs to an inode, while an event names a path or a library. */
#include <string.h>
#include <sys/stat.h>
#include "query.h"
#include "util/hidden-probe/symbol/root.h"

struct hprobe_covered_file {
	const struct hprobe_binary *binary;
	struct {
		HPROBE_ARRAY_OF(struct hprobe_matches *);
	} users;
	struct stat initial; /* of the file at its path; zeroed if there was none */
	bool is_marked;
};

void hprobe_covered_files__exit(struct hprobe_covered_files *coverage)
{
	hprobe_array__for_each(coverage, file)
		free(file->users.entries);
	free(coverage->entries);
}

static int mark_matches(struct hprobe_matches *matches, const char *reason)
{
	for (size_t i = 0; i < matches->nr; i++) {
		if (hprobe_match__mark_inexact(&matches->entries[i], "%s", reason))
			return -ENOMEM;
	}
	return 0;
}

/* The file of the same name that the command uses instead of @binary, or NULL. */
static const struct hprobe_binary *find_command_copy(const struct hprobe_command *command,
						     const struct hprobe_binary *binary)
{
	const char *name = basename(binary->path);
	const struct hprobe_binary *other = NULL;

	hprobe_array__for_each(command, program) {
		const struct hprobe_binary *used = program->loader.program;

		if (used != binary && strcmp(basename(used->path), name))
			used = strstr(name, ".so") ?
				       hprobe_loader__find_linked(&program->loader, name) :
				       NULL;
		if (used == binary)
			return NULL;
		if (used && !program->is_wrapper)
			other = used;
	}
	return other;
}

static int check_command(const struct hprobe_query *query)
{
	struct hprobe_locator *locator = query->locator;
	const struct hprobe_binary *binary = query->binaries.entries[0], *other;
	struct hprobe_error reason;

	/* A name without a slash was resolved to each copy that the command uses. */
	if (!strchr(query->spec->object, '/') || binary == locator->own.program ||
	    locator->is_system_wide)
		return 0;
	if (hprobe_command__find_programs(&locator->command, &locator->own))
		return -ENOMEM;
	other = find_command_copy(&locator->command, binary);
	if (!other)
		return 0;
	hprobe_error__set(&reason, 0, "The command uses another copy, %s.", other->path);
	return mark_matches(query->matches, reason.text);
}

static struct hprobe_covered_file *get_file(struct hprobe_covered_files *coverage,
					    const struct hprobe_binary *binary)
{
	struct hprobe_covered_file added = { .binary = binary };

	hprobe_array__for_each(coverage, file) {
		if (file->binary == binary)
			return file;
	}
	hprobe_root__stat(binary->root, binary->path, &added.initial);
	return hprobe_array__add(coverage, added) ? NULL : &coverage->entries[coverage->nr - 1];
}

int hprobe_covered_files__add(struct hprobe_covered_files *coverage,
			      const struct hprobe_query *query)
{
	hprobe_array__for_each(&query->binaries, binary) {
		struct hprobe_covered_file *file = get_file(coverage, *binary);

		if (!file || hprobe_array__add(&file->users, query->matches))
			return -ENOMEM;
	}
	return check_command(query);
}

static bool is_replaced(const struct hprobe_covered_file *file, struct hprobe_error *reason)
{
	struct stat st;

	if (!hprobe_root__stat(file->binary->root, file->binary->path, &st) ||
	    (st.st_dev == file->initial.st_dev && st.st_ino == file->initial.st_ino))
		return false;
	hprobe_error__set(reason, 0,
			  "%s was replaced during the run, and the new file has no probes.",
			  file->binary->path);
	return true;
}

/* On overlayfs, the inode number of a mapping can differ from that of its file. */
static bool is_covered(const struct hprobe_covered_files *coverage,
		       const struct hprobe_mapping *mapping)
{
	hprobe_array__for_each(coverage, file) {
		if (mapping->ino == file->binary->ino || !strcmp(mapping->path, file->binary->path))
			return true;
	}
	return false;
}

static bool has_mapped_copy(const struct hprobe_covered_files *coverage,
			    const struct hprobe_binary *binary,
			    const struct hprobe_processes *targets, struct hprobe_error *reason)
{
	hprobe_array__for_each(targets, process) {
		hprobe_array__for_each(process, mapping) {
			if (hprobe_binary__is_namesake(binary, mapping->path) &&
			    !is_covered(coverage, mapping)) {
				hprobe_error__set(reason, 0, "The target maps another copy, %s.",
						  mapping->path);
				return true;
			}
		}
	}
	return false;
}

void hprobe_covered_files__check(struct hprobe_covered_files *coverage,
				 const struct hprobe_processes *targets)
{
	struct hprobe_processes current = {};
	struct hprobe_error reason;

	for (size_t i = 0; coverage->nr && i < targets->nr; i++)
		(void)hprobe_processes__add(&current, targets->entries[i].tid);
	hprobe_array__for_each(coverage, file) {
		if (file->is_marked ||
		    (!is_replaced(file, &reason) &&
		     !has_mapped_copy(coverage, file->binary, &current, &reason)))
			continue;
		file->is_marked = true;
		hprobe_array__for_each(&file->users, matches)
			mark_matches(*matches, reason.text);
	}
	hprobe_processes__exit(&current);
}
