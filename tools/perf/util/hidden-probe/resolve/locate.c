// SPDX-License-Identifier: GPL-2.0
/*
 * A file that a running target maps has priority. Otherwise a name resolves to the file that
 * the target, or the command, would load under that name now.
 */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/symbol/binary-internal.h"
#include "locate.h"
#include "resolve.h"
#include "util/hidden-probe/symbol/root.h"
#include "util/hidden-probe/core/suggest.h"

int hprobe_locator__open_mapping(struct hprobe_locator *locator,
				 const struct hprobe_process *process,
				 const struct hprobe_mapping *mapping,
				 struct hprobe_binary **binary, struct hprobe_error *err)
{
	struct hprobe_loader loader = { .opened = &locator->opened, .root = process->root };

	return hprobe_loader__open_fd(&loader, hprobe_process__open(process, mapping),
				      mapping->path, binary, err);
}

int hprobe_locator__init(struct hprobe_locator *locator, const struct hprobe_scope *scope)
{
	struct hprobe_loader *own = &locator->own;
	const char *command = scope->argv ? scope->argv[0] : NULL;
	struct hprobe_error ignored;
	char path[PATH_MAX];

	*own = (struct hprobe_loader){
		.opened = &locator->opened,
		.root = HPROBE_OWN_ROOT,
		.path = getenv("PATH"),
		.library_path = getenv("LD_LIBRARY_PATH"),
		.preload = getenv("LD_PRELOAD"),
	};
	for (size_t i = 0; i < scope->nr_tids; i++) {
		if (hprobe_processes__add(&locator->targets, scope->tids[i]))
			return -ENOMEM;
	}
	if (command && !strchr(command, '/'))
		command = hprobe_loader__find_program(own, command, path) ? path : NULL;
	/* This fails if the command is a script. */
	if (command && !scope->nr_tids)
		(void)hprobe_loader__open(own, command, &own->program, &ignored);
	locator->is_system_wide = scope->is_system_wide;
	locator->command.argv = scope->nr_tids ? NULL : scope->argv;
	return 0;
}

void hprobe_locator__exit(struct hprobe_locator *locator)
{
	hprobe_array__for_each(&locator->opened, binary)
		hprobe_binary__close(*binary);
	free(locator->opened.entries);
	hprobe_command__exit(&locator->command);
	hprobe_processes__exit(&locator->targets);
}

/*
 * Write the canonical form of @path to @resolved. For a deleted file, only the directory is
 * resolved.
 */
static void get_real_path(int root, const char *path, char *resolved)
{
	const char *file = basename(path);
	char dir[PATH_MAX];

	if (hprobe_root__get_real_path(root, path, resolved))
		return;
	scnprintf(dir, sizeof(dir), "%.*s.", (int)(file - path), path);
	if (hprobe_root__get_real_path(root, dir, resolved))
		scnprintf(resolved + strlen(resolved), PATH_MAX - strlen(resolved), "/%s", file);
	else
		scnprintf(resolved, PATH_MAX, "%s", path);
}

/*
 * Add the files of @process whose name or path is @name. Returns their count or a negative
 * errno.
 */
static int add_mapped(struct hprobe_locator *locator, const struct hprobe_process *process,
		      const char *name, struct hprobe_binaries *found, struct hprobe_error *err)
{
	char target_path[PATH_MAX] = "", host_path[PATH_MAX] = "";
	int count = 0;

	if (strchr(name, '/')) {
		get_real_path(process->root, name, target_path);
		get_real_path(HPROBE_OWN_ROOT, name, host_path);
	}
	hprobe_array__for_each(process, mapping) {
		struct hprobe_binary *binary;
		int ret;

		if (strcmp(mapping->path, target_path) && strcmp(mapping->path, host_path) &&
		    !hprobe_loader__is_named(name, mapping->path))
			continue;
		ret = hprobe_locator__open_mapping(locator, process, mapping, &binary, err);
		ret = ret ?: hprobe_binaries__add(found, binary);
		if (ret)
			return ret;
		count++;
	}
	return count;
}

/* Add the files that @process maps. With @soname, add only the libraries that have it. */
static int add_mapped_files(struct hprobe_locator *locator, const struct hprobe_process *process,
			    const char *soname, struct hprobe_binaries *found)
{
	struct hprobe_binary *binary;
	struct hprobe_error ignored;

	hprobe_array__for_each(process, mapping) {
		if (!hprobe_locator__open_mapping(locator, process, mapping, &binary, &ignored) &&
		    (!soname || hprobe_loader__has_soname(binary, soname)) &&
		    hprobe_binaries__add(found, binary))
			return -ENOMEM;
	}
	return 0;
}

int hprobe_locator__list_files(struct hprobe_locator *locator, struct hprobe_binaries *files)
{
	int ret = hprobe_command__find_programs(&locator->command, &locator->own);

	hprobe_array__for_each(&locator->targets, process)
		ret = ret ?: add_mapped_files(locator, process, NULL, files);
	hprobe_array__for_each(&locator->command, program) {
		struct hprobe_binaries loaded = {};

		ret = ret ?: hprobe_loader__list(&program->loader, &loaded);
		hprobe_array__for_each(&loaded, file)
			ret = ret ?: hprobe_binaries__add(files, *file);
		free(loaded.entries);
	}
	return ret;
}

static bool is_library_name(const char *name)
{
	return strstarts(name, "lib") || strstr(name, ".so");
}

/* Resolve @name to a program or a library, and write its path to the PATH_MAX bytes at @path. */
static bool find_name(const struct hprobe_loader *loader, const char *name, char *path)
{
	const struct hprobe_binary *binary = loader->program;
	bool library = is_library_name(name);

	if (!binary || strcmp(basename(binary->path), name)) {
		if (!library && hprobe_loader__find_program(loader, name, path))
			return true;
		binary = hprobe_loader__find_library(loader, name);
	}
	if (binary)
		return scnprintf(path, PATH_MAX, "%s", binary->path);
	return library && hprobe_loader__find_program(loader, name, path);
}

static bool find_name_for_process(struct hprobe_locator *locator,
				  const struct hprobe_process *process, const char *name,
				  char *path)
{
	char *program_path = hprobe_process__getenv(process, "PATH");
	char *library_path = hprobe_process__getenv(process, "LD_LIBRARY_PATH");
	char *preload = hprobe_process__getenv(process, "LD_PRELOAD");
	struct hprobe_loader loader = {
		.opened = &locator->opened,
		.root = process->root,
		.path = program_path,
		.library_path = library_path,
		.preload = preload,
	};
	struct hprobe_error ignored;
	bool found;

	/* The program is mapped below its libraries. */
	(void)hprobe_locator__open_mapping(locator, process, process->entries, &loader.program,
					   &ignored);
	found = find_name(&loader, name, path);
	free(program_path);
	free(library_path);
	free(preload);
	return found;
}

static int add_unmapped(struct hprobe_locator *locator, const struct hprobe_process *process,
			const char *name, struct hprobe_binaries *found, struct hprobe_error *err)
{
	struct hprobe_loader loader = { .opened = &locator->opened, .root = process->root };
	struct hprobe_binary *binary;
	char path[PATH_MAX];
	int ret;

	if (!strchr(name, '/')) {
		if (!find_name_for_process(locator, process, name, path))
			return 0;
		name = path;
		ret = add_mapped(locator, process, name, found, err);
		if (ret)
			return ret;
	}
	ret = hprobe_loader__open(&loader, name, &binary, err);
	if (ret)
		return ret == -ENOENT ? 0 : ret;
	return hprobe_binaries__add(found, binary);
}

static int locate_in_targets(struct hprobe_locator *locator, const char *name,
			     struct hprobe_binaries *found, struct hprobe_error *err)
{
	int ret = 0;

	for (size_t i = 0; ret >= 0 && i < locator->targets.nr; i++) {
		ret = add_mapped(locator, &locator->targets.entries[i], name, found, err);
		/* A library from a memfd, or with another file name, still has its soname. */
		if (!ret && !strchr(name, '/') && is_library_name(name))
			ret = add_mapped_files(locator, &locator->targets.entries[i], name, found);
	}
	if (found->nr)
		return min(ret, 0);
	for (size_t i = 0; ret >= 0 && i < locator->targets.nr; i++)
		ret = add_unmapped(locator, &locator->targets.entries[i], name, found, err);
	return min(ret, 0);
}

/*
 * Add the programs called @name on the command line, or the libraries of that name that they
 * link.
 */
static int add_linked(struct hprobe_locator *locator, const char *name,
		      struct hprobe_binaries *found)
{
	int ret = hprobe_command__find_programs(&locator->command, &locator->own);

	hprobe_array__for_each(&locator->command, program) {
		const struct hprobe_loader *loader = &program->loader;
		struct hprobe_binary *library;

		if (ret)
			break;
		if (!strcmp(basename(loader->program->path), name)) {
			ret = hprobe_binaries__add(found, loader->program);
		} else if (is_library_name(name)) {
			library = hprobe_loader__find_linked(loader, name);
			ret = library ? hprobe_loader__add_variants(loader, library, found) : 0;
		}
	}
	return ret;
}

/* Add the library that dlopen(@name) would load in a process with @loader. */
static int add_loadable(const struct hprobe_loader *loader, const char *name,
			struct hprobe_binaries *found)
{
	struct hprobe_binary *library = hprobe_loader__find_library(loader, name);

	return library ? hprobe_loader__add_variants(loader, library, found) : 0;
}

static int locate_for_command(struct hprobe_locator *locator, const char *name,
			      struct hprobe_binaries *found)
{
	int ret = add_linked(locator, name, found);
	bool is_linked = found->nr;

	if (!is_library_name(name))
		return ret;
	for (size_t i = 0; !ret && !is_linked && i < locator->command.nr; i++)
		ret = add_loadable(&locator->command.entries[i].loader, name, found);
	/* A script may skip its assignments, and then perf's own environment applies. */
	if (!ret && (!locator->command.nr || locator->command.script_count))
		ret = add_loadable(&locator->own, name, found);
	return ret;
}

/* A search in perf's root finds no file that a target in another root could map. */
static bool has_only_foreign_targets(const struct hprobe_locator *locator)
{
	hprobe_array__for_each(&locator->targets, process) {
		if (process->root == HPROBE_OWN_ROOT)
			return false;
	}
	return locator->targets.nr;
}

static int report_unknown_name(struct hprobe_locator *locator, const char *name,
			       struct hprobe_error *err)
{
	struct hprobe_loader loader = locator->own;
	struct hprobe_suggest suggest;
	char path[PATH_MAX];

	hprobe_suggest__init(&suggest, name);
	loader.suggest = &suggest;
	find_name(&loader, name, path);
	hprobe_error__set(err, -ENOENT, "No program or library is called '%s'. Give its path.",
			  name);
	return hprobe_suggest__append(&suggest, err, -ENOENT);
}

int hprobe_locator__locate(struct hprobe_locator *locator, const char *name,
			   struct hprobe_binaries *found, struct hprobe_error *err)
{
	struct hprobe_binary *binary;
	char path[PATH_MAX];
	int ret;

	/* The shell does not expand a tilde after a colon. */
	if (strstarts(name, "~/") && getenv("HOME")) {
		scnprintf(path, sizeof(path), "%s%s", getenv("HOME"), name + 1);
		name = path;
	}
	ret = locate_in_targets(locator, name, found, err);
	if (ret || found->nr)
		return ret;
	if (!strchr(name, '/')) {
		if (has_only_foreign_targets(locator) && access(name, F_OK))
			return hprobe_error__set(
				err, -ENOENT,
				"The target's root has no program or library called '%s'. If it is linked statically, name the program.",
				name);
		ret = locate_for_command(locator, name, found);
		if (ret || found->nr)
			return ret;
		if (find_name(&locator->own, name, path))
			name = path;
		else if (access(name, F_OK))
			return report_unknown_name(locator, name, err);
	}
	return hprobe_loader__open(&locator->own, name, &binary, err) ?:
		       hprobe_binaries__add(found, binary);
}

bool hprobe_binary__is_namesake(const struct hprobe_binary *binary, const char *path)
{
	return hprobe_loader__is_named(basename(binary->path), path) ||
	       hprobe_loader__is_named(basename(path), binary->path);
}

static bool is_unused_by_targets(struct hprobe_locator *locator, const struct hprobe_binary *binary,
				 struct hprobe_error *reason)
{
	struct hprobe_processes current = {};
	bool is_used = false;

	hprobe_error__set(reason, 0, "the target has not mapped %s.", binary->path);
	hprobe_array__for_each(&locator->targets, process)
		(void)hprobe_processes__add(&current, process->tid);
	hprobe_array__for_each(current.nr ? &current : &locator->targets, process) {
		hprobe_array__for_each(process, mapping) {
			is_used |= mapping->ino == binary->ino ||
				   !strcmp(mapping->path, binary->path);
			if (hprobe_binary__is_namesake(binary, mapping->path))
				hprobe_error__set(reason, 0, "the target maps another copy, %s.",
						  mapping->path);
		}
	}
	hprobe_processes__exit(&current);
	return !is_used;
}

static bool is_unused_by_command(struct hprobe_locator *locator, const struct hprobe_binary *binary,
				 struct hprobe_error *reason)
{
	struct hprobe_binaries loaded = {};
	bool is_used = hprobe_locator__list_files(locator, &loaded);

	hprobe_error__set(reason, 0, "%s does not link %s, so it may never have been mapped.",
			  locator->own.program->path, binary->path);
	hprobe_array__for_each(&loaded, file) {
		is_used |= *file == binary;
		if (hprobe_binary__is_namesake(binary, (*file)->path))
			hprobe_error__set(reason, 0, "the command uses another copy, %s.",
					  (*file)->path);
	}
	free(loaded.entries);
	return !is_used;
}

bool hprobe_locator__is_unused(struct hprobe_locator *locator, const struct hprobe_binary *binary,
			       struct hprobe_error *reason)
{
	if (locator->targets.nr)
		return is_unused_by_targets(locator, binary, reason);
	return locator->own.program && is_unused_by_command(locator, binary, reason);
}
