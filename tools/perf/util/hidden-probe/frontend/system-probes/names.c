// SPDX-License-Identifier: GPL-2.0
/* Symbolizes the location of a system probe as an event in the syntax of -e. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <api/fs/fs.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <sys/stat.h>
#include "util/cache.h"
#include "util/event.h"
#include "util/hidden-probe/arch/arch.h"
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/symbol/kallsyms.h"
#include "util/hidden-probe/parse/spec.h"
#include "util/hidden-probe/symbol/binary.h"
#include "util/hidden-probe/symbol/root.h"
#include "util/hidden-probe/core/text.h"
#include "system-probes.h"

constexpr int NR_OPEN_FILES = 16;

struct file {
	char path[PATH_MAX];
	struct hprobe_binary *binary; /* NULL if it cannot be read */
};

/* Symbols are read on demand, and dropped once the new probes have names. */
struct symbolizer {
	struct hprobe_ksyms ksyms;
	u64 text;
	struct hprobe_error err;
	struct file files[NR_OPEN_FILES];
	size_t nr_opened;
};

/* A slash is special only after the binary, so it alone needs no quotes there. */
static char *quote_object(const char *object)
{
	char plain[PATH_MAX], *quoted;

	strlcpy(plain, object, sizeof(plain));
	strreplace(plain, '/', '_');
	quoted = hprobe_spec__quote(plain);
	if (!quoted)
		return NULL;
	if (*quoted != '"')
		return memcpy(quoted, object, strlen(quoted));
	free(quoted);
	return hprobe_spec__quote(object);
}

static char *quote_function(const char *func, bool after_module)
{
	if (!func)
		return strdup("");
	return after_module ? hprobe_spec__quote_qualified(func) : hprobe_spec__quote(func);
}

/* "KIND:[OBJECT:]FUNC[+OFFSET]", or with no @func "KIND:[OBJECT:]0xOFFSET". */
static char *format_event(const struct hprobe_probe_location *location, const char *object,
			  const char *func, u64 offset)
{
	char *quoted_object = object ? quote_object(object) : strdup("");
	char *quoted_func = quote_function(func, object && !location->user);
	char number[32] = "", *event;

	if (offset || !func)
		scnprintf(number, sizeof(number), "%s0x%" PRIx64, func ? "+" : "", offset);
	if (!quoted_object || !quoted_func ||
	    asprintf(&event, "%c%sprobe:%s%s%s%s", location->user ? 'u' : 'k',
		     location->is_return ? "ret" : "", quoted_object, object ? ":" : "",
		     quoted_func, number) < 0)
		event = NULL;
	free(quoted_object);
	free(quoted_func);
	return event;
}

/* 0 if there is no such symbol, or the kernel hides its address. */
static u64 find_kernel_address(struct symbolizer *symbolizer, const char *module, const char *name)
{
	const struct hprobe_ksym *sym;

	/* perf probe gives each location as an offset from this label, which is not a function. */
	if (!strcmp(name, "_text")) {
		if (!symbolizer->text)
			kallsyms__get_symbol_start("/proc/kallsyms", name, &symbolizer->text);
		return symbolizer->text;
	}
	sym = hprobe_ksyms__find_by_name(&symbolizer->ksyms, module, name);
	return sym ? sym->addr : 0;
}

static char *format_kernel_event(struct symbolizer *symbolizer,
				 const struct hprobe_probe_location *location, u64 offset)
{
	const struct hprobe_ksym *sym = NULL;
	const char *module = NULL, *func = location->name;
	char text[PATH_MAX], *colon;
	u64 addr = offset;

	strlcpy(text, func ?: "", sizeof(text));
	colon = strchr(text, ':');
	if (colon) {
		*colon = '\0';
		module = text;
		func = colon + 1;
	}
	if (offset && !hprobe_ksyms__read(&symbolizer->ksyms, &symbolizer->err)) {
		addr += func ? find_kernel_address(symbolizer, module, func) : 0;
		sym = hprobe_ksyms__find_by_address(&symbolizer->ksyms, addr);
	}
	if (!sym)
		return format_event(location, module, func, offset);
	offset = addr - sym->addr;
	return format_event(location, sym->module, sym->name,
			    offset == HPROBE_CFI_MARKER_SIZE ? 0 : offset);
}

static bool is_same_file(const char *path, const struct stat *expected)
{
	struct stat st;

	return !stat(path, &st) && st.st_dev == expected->st_dev && st.st_ino == expected->st_ino;
}

/* The part after /proc/self of a name that refers to an open file, or NULL. */
static const char *get_proc_self_suffix(const char *name)
{
	int end = 0;

	if (!strcmp(name, "/proc/self/exe") ||
	    (!sscanf(name, "/proc/self/fd/%*u%n", &end) && end && !name[end]))
		return name + strlen("/proc/self/");
	return NULL;
}

/* Open @name with O_PATH, as the process at @proc resolves it. No symlink leaves its root. */
static int find_in_process(const char *proc, const char *name)
{
	char path[PATH_MAX], whole[2 * PATH_MAX];
	const char *link = get_proc_self_suffix(name);
	ssize_t len = 0;
	int root, fd;

	if (link)
		return open(mkpath(path, sizeof(path), "%s/%s", proc, link), O_PATH | O_CLOEXEC);
	if (*name != '/')
		len = readlink(mkpath(path, sizeof(path), "%s/cwd", proc), whole, PATH_MAX);
	if (len < 0)
		return -1;
	scnprintf(whole + len, sizeof(whole) - len, "/%s", name);

	root = open(mkpath(path, sizeof(path), "%s/root", proc), O_PATH | O_CLOEXEC);
	if (root < 0)
		return -1;
	fd = hprobe_root__find(root, whole);
	close(root);
	return fd;
}

/* Set @path to a path of the open file @fd: its real path if valid here, else one under @proc. */
static bool find_path(int fd, const char *proc, const char *name, const struct stat *st, char *path)
{
	char real[PATH_MAX] = "";

	if (readlink(hprobe_fd__get_path(fd).text, real, sizeof(real) - 1) < 0)
		return false;
	if (is_same_file(real, st))
		strlcpy(path, real, PATH_MAX);
	else if (get_proc_self_suffix(name))
		scnprintf(path, PATH_MAX, "%s/%s", proc, get_proc_self_suffix(name));
	else
		scnprintf(path, PATH_MAX, "%s/root%s", proc, real);
	return is_same_file(path, st);
}

/* If @path is /proc/PID/fd/N, replace it with the path of that file, where that leads to @st. */
static void resolve_fd_path(char *path, const struct stat *st)
{
	char target[PATH_MAX] = "";
	int end = 0;

	if (sscanf(path, "/proc/%*u/fd/%*u%n", &end) != 0 || !end || path[end])
		return;
	if (readlink(path, target, sizeof(target) - 1) > 0 && is_same_file(target, st))
		strlcpy(path, target, PATH_MAX);
}

/*
 * Set @path to the probed file, whose name is relative to its owner's root. Returns
 * false, with that name in @path, if the file has been deleted or replaced.
 */
static bool find_file(const struct hprobe_probe_info *probe, char *path)
{
	const struct hprobe_probe_location *location = &probe->location;
	char proc[PATH_MAX];
	bool found = false;
	struct stat st;
	int fd;

	scnprintf(proc, sizeof(proc), "%s/%d", procfs__mountpoint(), probe->pid);
	fd = find_in_process(proc, location->name);
	if (fd >= 0) {
		found = !fstat(fd, &st) && (!location->inode || st.st_ino == location->inode) &&
			find_path(fd, proc, location->name, &st, path);
		close(fd);
	}
	if (found)
		return true;

	/* It has no owner, or the kernel has named it relative to perf's root. */
	strlcpy(path, location->name, PATH_MAX);
	found = *path == '/' && !strstarts(path, "/proc/self/") && !stat(path, &st) &&
		(!location->inode || st.st_ino == location->inode);
	if (found)
		resolve_fd_path(path, &st);
	return found;
}

static struct hprobe_binary *open_file(struct symbolizer *symbolizer, const char *path)
{
	struct file *file;

	for (file = symbolizer->files; file < symbolizer->files + NR_OPEN_FILES; file++) {
		if (!strcmp(file->path, path))
			return file->binary;
	}
	file = &symbolizer->files[symbolizer->nr_opened++ % NR_OPEN_FILES];
	hprobe_binary__close(file->binary);
	strlcpy(file->path, path, sizeof(file->path));
	if (hprobe_binary__open(path, &file->binary, &symbolizer->err))
		file->binary = NULL;
	return file->binary;
}

static bool convert_offset_to_address(const struct hprobe_binary *binary, u64 offset, u64 *addr)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(hprobe_binary__get_elf(binary), i, &segment); i++) {
		if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
			*addr = offset - segment.p_offset + segment.p_vaddr;
			return true;
		}
	}
	return false;
}

static char *format_user_event(const struct hprobe_probe_location *location, const char *path,
			       struct hprobe_binary *binary, u64 offset)
{
	struct hprobe_function func;
	u64 addr = offset;

	if (binary && convert_offset_to_address(binary, offset, &addr) &&
	    !hprobe_binary__find_function_at(binary, addr, &func) && func.name)
		return format_event(location, path, func.name, addr - func.addr);
	return format_event(location, path, NULL, addr);
}

static int format_probe_events(struct symbolizer *symbolizer, struct hprobe_probe_info *probe)
{
	struct hprobe_probe_location row_location = probe->location, *location = &row_location;
	struct hprobe_binary *binary = NULL;
	char path[PATH_MAX];

	probe->events = calloc(location->nr, sizeof(*probe->events));
	if (!probe->events)
		return -ENOMEM;
	if (location->user && location->name && find_file(probe, path))
		binary = open_file(symbolizer, path);

	for (size_t i = 0; i < location->nr; i++) {
		u64 offset = location->offsets[i];
		char *event;

		location->is_return |= location->is_session && i >= location->nr / 2;
		/* The kernel does not report the location. */
		if (!location->name && (location->user || !offset))
			event = probe->tracepoint ? strdup(probe->tracepoint) :
						    format_event(location, NULL, "unknown", 0);
		else if (location->user)
			event = format_user_event(location, path, binary, offset);
		else
			event = format_kernel_event(symbolizer, location, offset);
		if (!event)
			return -ENOMEM;
		probe->events[i] = hprobe_text__scrub(event, false);
	}
	return 0;
}

int hprobe_system_probes__format_names(struct hprobe_system_probes *system_probes)
{
	struct symbolizer symbolizer = {};
	struct hprobe_probe_info *probe;
	int ret = 0;

	hprobe_system_probes__for_each(system_probes, probe) {
		if (!ret && probe->location.nr && !probe->events)
			ret = format_probe_events(&symbolizer, probe);
	}
	for (size_t i = 0; i < NR_OPEN_FILES; i++)
		hprobe_binary__close(symbolizer.files[i].binary);
	hprobe_ksyms__exit(&symbolizer.ksyms);
	return ret;
}
