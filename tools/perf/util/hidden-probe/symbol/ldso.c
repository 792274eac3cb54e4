// SPDX-License-Identifier: GPL-2.0
/*
 * The order of search is that of ld.so(8): RPATH, LD_LIBRARY_PATH, RUNPATH, the
 * cache, and the system's directories. Asking the dynamic linker itself would
 * run the target's code.
 */
#include <dirent.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/hidden-probe/core/error.h"
#include "cursor.h"
#include "binary-internal.h"
#include "util/hidden-probe/arch/arch.h"
#include "ldso.h"
#include "root.h"
#include "util/hidden-probe/core/suggest.h"

#define SYSTEM_DIRS                                                                                \
	"/lib/" HPROBE_MULTIARCH ":/usr/lib/" HPROBE_MULTIARCH ":/lib64:/usr/lib64:/lib:/usr/lib:" \
	"/usr/local/lib"
constexpr int MAX_LIBRARIES = 1024;

/* The cache has a header and then entries, each with flags and the offsets of a name and a path. */
#define CACHE_MAGIC "glibc-ld.so.cache1.1"
constexpr int CACHE_HEADER_SIZE = 48;
constexpr int CACHE_ENTRY_SIZE = 24;

struct search {
	const struct hprobe_loader *loader;
	const char *name;
	bool exact; /* @name is a complete file name */
};

int hprobe_binaries__add(struct hprobe_binaries *binaries, struct hprobe_binary *binary)
{
	hprobe_array__for_each(binaries, entry) {
		if (*entry == binary)
			return 0;
	}
	return hprobe_array__add(binaries, binary);
}

int hprobe_loader__open_fd(const struct hprobe_loader *loader, int fd, const char *path,
			   struct hprobe_binary **binary, struct hprobe_error *err)
{
	struct stat st;
	int ret;

	if (fd >= 0 && !fstat(fd, &st)) {
		hprobe_array__for_each(loader->opened, entry) {
			if ((*entry)->dev == st.st_dev && (*entry)->ino == st.st_ino) {
				close(fd);
				*binary = *entry;
				return 0;
			}
		}
	}
	ret = hprobe_binary__open_fd(fd, loader->root, path, binary, err);
	if (!ret && hprobe_array__add(loader->opened, *binary)) {
		hprobe_binary__close(*binary);
		*binary = NULL;
		return -ENOMEM;
	}
	return ret;
}

int hprobe_loader__open(const struct hprobe_loader *loader, const char *path,
			struct hprobe_binary **binary, struct hprobe_error *err)
{
	return hprobe_loader__open_fd(loader, hprobe_root__open(loader->root, path), path, binary,
				      err);
}

/* musl's dynamic linker is also its C library, and each library that glibc splits from it. */
static bool is_musl_library(const char *name)
{
	static const char *const stems[] = { "libc", "libm", "libpthread", "libdl", "librt" };
	size_t len = strcspn(name, ".");

	for (size_t i = 0; i < ARRAY_SIZE(stems); i++) {
		if (len == strlen(stems[i]) && strstarts(name, stems[i]))
			return !name[len] || !strcmp(name + len, ".so") ||
			       strstarts(name + len, ".musl");
	}
	return false;
}

bool hprobe_loader__is_named(const char *name, const char *path)
{
	const char *rest = basename(path);

	if (strstarts(rest, "ld-musl-") && is_musl_library(name))
		return true;
	if (strstarts(rest, "memfd:") && !strstarts(name, "memfd:"))
		rest += strlen("memfd:");
	if (!strstarts(rest, name))
		return false;
	rest += strlen(name);
	if (!*rest || strstr(name, ".so"))
		return !*rest || *rest == '.';
	/* libc-2.31.so */
	if (rest[0] == '-' && isdigit(rest[1]))
		rest = strstr(rest, ".so") ?: rest;
	return !strcmp(rest, ".so") || strstarts(rest, ".so.");
}

/* Copy the next directory of *@list to the PATH_MAX bytes at @dir. An empty item means ".". */
static bool read_next_item(const char **list, const char *separators, char *dir)
{
	size_t len;

	if (!*list)
		return false;
	len = strcspn(*list, separators);
	scnprintf(dir, PATH_MAX, "%.*s", len ? (int)len : 1, len ? *list : ".");
	*list = (*list)[len] ? *list + len + 1 : NULL;
	return true;
}

static int scan_dir(const struct hprobe_loader *loader, const char *dir, struct dirent ***files)
{
	int nr, fd = hprobe_root__find(loader->root, dir);

	*files = NULL;
	if (fd < 0)
		return 0;
	nr = scandirat(fd, ".", files, NULL, versionsort);
	close(fd);
	return nr;
}

static void add_suggestion(const struct hprobe_loader *loader, const char *file)
{
	const char *end = strstr(file, ".so");
	char stem[NAME_MAX + 1];

	if (!loader->suggest)
		return;
	if (!end || strstr(loader->suggest->typed, ".so"))
		end = file + strlen(file);
	snprintf(stem, sizeof(stem), "%.*s", (int)(end - file), file);
	hprobe_suggest__add(loader->suggest, stem);
}

bool hprobe_loader__find_program(const struct hprobe_loader *loader, const char *name, char *path)
{
	const char *list = loader->path ?: "/usr/local/bin:/usr/bin:/bin";
	char dir[PATH_MAX];

	while (read_next_item(&list, ":", dir)) {
		struct dirent **files = NULL;
		struct stat st;

		for (int i = loader->suggest ? scan_dir(loader, dir, &files) : 0; i-- > 0;) {
			add_suggestion(loader, files[i]->d_name);
			free(files[i]);
		}
		free(files);

		scnprintf(path, PATH_MAX, "%s/%s", dir, name);
		if (hprobe_root__stat(loader->root, path, &st) && S_ISREG(st.st_mode) &&
		    (st.st_mode & 0111))
			return true;
	}
	return false;
}

/* Like the dynamic linker, skip a file that is not ELF or is for another architecture. */
static struct hprobe_binary *try_file(const struct hprobe_loader *loader, const char *path)
{
	const struct hprobe_binary *program = loader->program;
	struct hprobe_binary *binary;
	struct hprobe_error err;

	if (hprobe_loader__open(loader, path, &binary, &err))
		return NULL;
	if (hprobe_binary__is_32bit(binary) != (program && hprobe_binary__is_32bit(program)) ||
	    hprobe_binary__get_word_size(binary) !=
		    (program ? hprobe_binary__get_word_size(program) : 8))
		return NULL;
	return binary;
}

static struct hprobe_binary *try_single_dir(const struct search *search, const char *dir)
{
	struct hprobe_binary *found = NULL;
	struct dirent **files;
	char path[PATH_MAX];

	if (search->exact) {
		scnprintf(path, sizeof(path), "%s/%s", dir, search->name);
		return try_file(search->loader, path);
	}
	for (int i = scan_dir(search->loader, dir, &files); i-- > 0;) {
		add_suggestion(search->loader, files[i]->d_name);
		if (!found && hprobe_loader__is_named(search->name, files[i]->d_name)) {
			scnprintf(path, sizeof(path), "%s/%s", dir, files[i]->d_name);
			found = try_file(search->loader, path);
		}
		free(files[i]);
	}
	free(files);
	return found;
}

/* glibc prefers the subdirectory for the highest level that the CPU supports. */
static struct hprobe_binary *try_dir(const struct search *search, const char *dir)
{
	struct hprobe_binary *found = NULL;
	char path[PATH_MAX];
	struct stat st;

	scnprintf(path, sizeof(path), "%s/glibc-hwcaps", dir);
	if (!hprobe_root__stat(search->loader->root, path, &st))
		return try_single_dir(search, dir);
	for (size_t i = 0; !found && hprobe_arch.get_hwcaps_dir(i); i++) {
		scnprintf(path, sizeof(path), "%s/glibc-hwcaps/%s", dir,
			  hprobe_arch.get_hwcaps_dir(i));
		found = try_single_dir(search, path);
	}
	return found ?: try_single_dir(search, dir);
}

static struct hprobe_binary *try_path(const struct search *search, const char *path)
{
	return try_file(search->loader, path);
}

/* Replace each $@token or ${@token} in the PATH_MAX bytes at @path. Returns whether it had one. */
static bool expand_token(char *path, const char *token, const char *value)
{
	size_t len = strlen(token);
	char rest[PATH_MAX];
	bool found = false;

	for (char *s = path; (s = strchr(s, '$'));) {
		bool has_braces = s[1] == '{';
		const char *name = s + 1 + has_braces;

		if (!strstarts(name, token) ||
		    (has_braces ? name[len] != '}' : isalnum(name[len]) || name[len] == '_')) {
			s++;
			continue;
		}
		scnprintf(rest, sizeof(rest), "%s", name + len + has_braces);
		s += scnprintf(s, path + PATH_MAX - s, "%s", value);
		scnprintf(s, path + PATH_MAX - s, "%s", rest);
		found = true;
	}
	return found;
}

static void get_origin(const struct hprobe_binary *owner, char *origin)
{
	if (owner->root != HPROBE_OWN_ROOT || !realpath(owner->path, origin))
		scnprintf(origin, PATH_MAX, "%s", owner->path);
	*(strrchr(origin, '/') ?: origin) = '\0';
}

/* Call @try on @pattern with its tokens expanded. Each distribution has its own value of $LIB. */
static struct hprobe_binary *try_expansions(
	const struct search *search, const char *pattern, const struct hprobe_binary *owner,
	struct hprobe_binary *(*try)(const struct search *search, const char *path))
{
	static const char *const lib_values[] = {
		"lib/" HPROBE_MULTIARCH, "lib64", "lib/" HPROBE_MULTIARCH_32, "lib32", "lib",
	};
	struct hprobe_binary *found = NULL;
	char path[PATH_MAX], origin[PATH_MAX] = "";
	bool has_lib = true;

	if (!strchr(pattern, '$'))
		return try(search, pattern);
	if (owner)
		get_origin(owner, origin);
	for (size_t i = 0; !found && has_lib && i < ARRAY_SIZE(lib_values); i++) {
		scnprintf(path, sizeof(path), "%s", pattern);
		has_lib = expand_token(path, "LIB", lib_values[i]);
		expand_token(path, "PLATFORM",
			     hprobe_arch.get_platform(owner && hprobe_binary__is_32bit(owner)));
		expand_token(path, "ORIGIN", origin);
		found = try(search, path);
	}
	return found;
}

static struct hprobe_binary *try_dirs(const struct search *search, const char *list,
				      const struct hprobe_binary *owner)
{
	struct hprobe_binary *found = NULL;
	char dir[PATH_MAX];

	if (list && !*list)
		return NULL;
	while (!found && read_next_item(&list, ":;", dir))
		found = try_expansions(search, dir, owner, try_dir);
	return found;
}

static struct hprobe_binary *try_entries(const struct search *search, struct hprobe_bytes cache)
{
	const u8 *start = memmem(cache.data, cache.size, CACHE_MAGIC, strlen(CACHE_MAGIC));
	struct hprobe_binary *found = NULL;
	u64 nr;

	if (!start)
		return NULL;
	cache = (struct hprobe_bytes){ start, cache.size - (start - cache.data) };
	nr = min_t(u64, hprobe_bytes__read_number(cache, strlen(CACHE_MAGIC), sizeof(u32)),
		   cache.size / CACHE_ENTRY_SIZE);

	for (u64 i = 0; !found && i < nr; i++) {
		u64 offset = CACHE_HEADER_SIZE + i * CACHE_ENTRY_SIZE + sizeof(u32);
		u64 offsets = hprobe_bytes__read_number(cache, offset, sizeof(u64));
		const char *name = hprobe_bytes__read_string(cache, (u32)offsets);

		add_suggestion(search->loader, name);
		if (!strcmp(name, search->name) ||
		    (!search->exact && hprobe_loader__is_named(search->name, name))) {
			const char *path = hprobe_bytes__read_string(cache, offsets >> 32);

			if (hprobe_arch.supports_library(path))
				found = try_file(search->loader, path);
		}
	}
	return found;
}

static struct hprobe_binary *try_cache(const struct search *search)
{
	int fd = hprobe_root__open(search->loader->root, "/etc/ld.so.cache");
	struct hprobe_binary *found;
	off_t size;
	void *data;

	if (fd < 0)
		return NULL;
	size = lseek(fd, 0, SEEK_END);
	data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	if (data == MAP_FAILED)
		return NULL;
	found = try_entries(search, (struct hprobe_bytes){ data, size });
	munmap(data, size);
	return found;
}

static const char *get_dynamic_string(const struct hprobe_binary *binary, u64 tag)
{
	return binary ? hprobe_dynamic__get_string(binary, tag, &(size_t){ 0 }) : NULL;
}

static struct hprobe_binary *search_library(const struct search *search,
					    const struct hprobe_binary *requester)
{
	const struct hprobe_binary *program = search->loader->program;
	const char *runpath = get_dynamic_string(requester, DT_RUNPATH);
	struct hprobe_binary *found = NULL;

	if (strchr(search->name, '/'))
		return try_expansions(search, search->name, requester, try_path);
	if (!runpath)
		found = try_dirs(search, get_dynamic_string(requester, DT_RPATH), requester);
	if (!runpath && !found && requester != program)
		found = try_dirs(search, get_dynamic_string(program, DT_RPATH), program);
	found = found ?: try_dirs(search, search->loader->library_path, program);
	found = found ?: try_dirs(search, runpath, requester);
	found = found ?: try_cache(search);
	return found ?: try_dirs(search, SYSTEM_DIRS, NULL);
}

static const char *get_soname(const struct hprobe_binary *binary)
{
	return get_dynamic_string(binary, DT_SONAME) ?: "";
}

/* musl resolves these names to itself, without a search. */
static struct hprobe_binary *find_in_musl(const struct hprobe_loader *loader, const char *name)
{
	const struct hprobe_binary *program = loader->program;
	const char *path;

	if (!program || !program->interpreter || !is_musl_library(name))
		return NULL;
	path = hprobe_bytes__read_string(
		hprobe_binary__get_bytes_from(program, program->interpreter), 0);
	return strstarts(basename(path), "ld-musl-") ? try_file(loader, path) : NULL;
}

/* A library that is loaded already, as by LD_PRELOAD, serves each request for its soname. */
static struct hprobe_binary *resolve_dependency(const struct search *search,
						const struct hprobe_binary *requester,
						const struct hprobe_binaries *loaded)
{
	hprobe_array__for_each(loaded, entry) {
		if (!strcmp(get_soname(*entry), search->name))
			return *entry;
	}
	return find_in_musl(search->loader, search->name) ?: search_library(search, requester);
}

int hprobe_loader__list_preloaded(const struct hprobe_loader *loader,
				  struct hprobe_binaries *loaded)
{
	const char *list = loader->program ? loader->preload : NULL;
	char name[PATH_MAX];

	while (read_next_item(&list, ": ", name)) {
		struct hprobe_binary *found = resolve_dependency(
			&(struct search){ loader, name, true }, loader->program, loaded);

		if (found && hprobe_binaries__add(loaded, found))
			return -ENOMEM;
	}
	return 0;
}

/*
 * Add the program and its libraries to @loaded, breadth first. If @name is not NULL, stop at
 * the library of that name and return it.
 */
static struct hprobe_binary *resolve_dependencies(const struct hprobe_loader *loader,
						  const char *name, struct hprobe_binaries *loaded)
{
	struct search search = { .loader = loader, .exact = true };
	struct hprobe_binary *found;

	if (hprobe_binaries__add(loaded, loader->program) ||
	    hprobe_loader__list_preloaded(loader, loaded))
		return NULL;
	for (size_t i = 1; name && i < loaded->nr; i++) {
		found = loaded->entries[i];
		if (hprobe_loader__is_named(name, found->path) ||
		    hprobe_loader__has_soname(found, name))
			return found;
	}

	for (size_t i = 0; i < loaded->nr && i < MAX_LIBRARIES; i++) {
		const struct hprobe_binary *requester = loaded->entries[i];
		size_t index = 0;

		while (name &&
		       (search.name = hprobe_dynamic__get_string(requester, DT_NEEDED, &index))) {
			if (hprobe_loader__is_named(name, search.name))
				return resolve_dependency(&search, requester, loaded);
		}
		for (index = 0;
		     (search.name = hprobe_dynamic__get_string(requester, DT_NEEDED, &index));) {
			found = resolve_dependency(&search, requester, loaded);
			if (found && hprobe_binaries__add(loaded, found))
				return NULL;
		}
	}
	return NULL;
}

struct hprobe_binary *hprobe_loader__find_linked(const struct hprobe_loader *loader,
						 const char *name)
{
	struct hprobe_binaries loaded = {};
	struct hprobe_binary *found =
		loader->program ? resolve_dependencies(loader, name, &loaded) : NULL;

	free(loaded.entries);
	return found ?: find_in_musl(loader, name);
}

struct hprobe_binary *hprobe_loader__find_library(const struct hprobe_loader *loader,
						  const char *name)
{
	return hprobe_loader__find_linked(loader, name) ?:
		       search_library(&(struct search){ loader, name, false }, loader->program);
}

int hprobe_loader__add_variants(const struct hprobe_loader *loader, struct hprobe_binary *library,
				struct hprobe_binaries *found)
{
	int ret = hprobe_binaries__add(found, library);
	char path[PATH_MAX];

	for (size_t i = 0; !ret && hprobe_arch.get_library_variant(library->path, i, path); i++) {
		struct hprobe_binary *variant = try_file(loader, path);

		if (variant)
			ret = hprobe_binaries__add(found, variant);
	}
	return ret;
}

bool hprobe_loader__has_soname(const struct hprobe_binary *binary, const char *name)
{
	return hprobe_loader__is_named(name, get_soname(binary));
}

int hprobe_loader__list(const struct hprobe_loader *loader, struct hprobe_binaries *loaded)
{
	resolve_dependencies(loader, NULL, loaded);
	return loaded->nr ? 0 : -ENOMEM;
}
