// SPDX-License-Identifier: GPL-2.0
/*
 * Reads and searches the kernel's symbols.
 *
 * kallsyms is parsed here and not by kallsyms__parse(), which takes each of
 * several million characters through a call. Most lines are of no interest, and
 * their fixed columns show that at once.
 */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <symbol/kallsyms.h>
#include "util/hidden-probe/arch/arch.h"
#include "util/hidden-probe/core/error.h"
#include "util/string2.h"
#include "kallsyms.h"

#define KALLSYMS "/proc/kallsyms"
constexpr int ADDR_DIGITS = 16;
constexpr int TYPE_COLUMN = 17;
constexpr int NAME_COLUMN = 19;

struct hprobe_ksym_names {
	struct hprobe_ksym_names *next;
	size_t used;
	char text[256 * 1024];
};

struct reader {
	struct hprobe_ksyms *ksyms;
	const char *module; /* of the last symbol */
	size_t nr_builtin;
	bool boot_only;
};

static const char *keep_name(struct hprobe_ksyms *ksyms, const char *name, size_t len)
{
	struct hprobe_ksym_names *names = ksyms->names;
	char *copy;

	if (!names || names->used + len >= sizeof(names->text)) {
		names = zalloc(sizeof(*names));
		if (!names)
			return NULL;
		names->next = ksyms->names;
		ksyms->names = names;
	}
	copy = memcpy(names->text + names->used, name, len);
	names->used += len + 1;
	return copy;
}

static bool is_padding(const char *name)
{
	return !memcmp(name, "__pfx_", 6) || !memcmp(name, "__cfi_", 6);
}

/* The bounds of sections, and the trampolines of static calls. */
static bool is_label(const char *name, size_t len)
{
	static const char *const endings[] = {
		"text_start", "text_end", "_stext", "_etext", "inittext",
	};

	if (name[0] != '_')
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		size_t size = strlen(endings[i]);

		if (len >= size && !memcmp(name + len - size, endings[i], size))
			return true;
	}
	return !memcmp(name, "__SCT__", 7) || !strcmp(name, "_text");
}

/* The digits are in lower case, and letters have the bit 0x40. */
static u64 parse_addr(const char *line)
{
	u64 addr = 0;

	for (int i = 0; i < ADDR_DIGITS; i++)
		addr = addr << 4 | ((line[i] & 0xf) + 9 * (line[i] >> 6));
	return addr;
}

/* The kernel's own symbols come in order, so padding ends the ones right before it. */
static void set_last_symbol_end(struct hprobe_ksyms *ksyms, u64 addr)
{
	for (size_t i = ksyms->nr; i--;) {
		struct hprobe_ksym *sym = &ksyms->entries[i];

		if (sym->size || sym->addr != ksyms->entries[ksyms->nr - 1].addr)
			break;
		sym->size = addr - sym->addr;
	}
}

static int set_module(struct reader *reader, const char *name)
{
	size_t len = strcspn(name, "]");

	if (!reader->module || strncmp(reader->module, name, len) || reader->module[len])
		reader->module = keep_name(reader->ksyms, name, len);
	reader->boot_only = false;
	return reader->module ? 0 : -ENOMEM;
}

/* @name may have "\t[module]" after it, up to @end. Labels are kept without a name. */
static int add_symbol(struct reader *reader, u64 addr, const char *name, const char *end)
{
	const char *tab = end[-1] == ']' ? strchrnul(name, '\t') : end;
	struct hprobe_ksym sym = { .addr = addr };
	enum hprobe_suffix suffix;

	if (tab - name > KSYM_NAME_LEN)
		return 0;
	if (tab == end)
		reader->nr_builtin++;
	else if (strstarts(tab, "\t[bpf]") || strstarts(tab, "\t[__builtin__"))
		return 0;
	else if (set_module(reader, tab + 2))
		return -ENOMEM;
	sym.module = reader->module;

	if (!is_label(name, tab - name)) {
		sym.name = keep_name(reader->ksyms, name, tab - name);
		if (!sym.name)
			return -ENOMEM;
		sym.source_len = hprobe_suffix__split(sym.name, &suffix);
		sym.suffix = suffix;
		sym.boot_only = reader->boot_only;
	} else if (!strcmp(name + 2, "inittext")) {
		reader->boot_only = name[1] == 's';
	}
	return hprobe_array__add(reader->ksyms, sym);
}

static int add_line(struct reader *reader, const char *line, const char *end)
{
	char type = end - line > NAME_COLUMN ? line[TYPE_COLUMN] | 0x20 : 0;

	if (type != 't' && type != 'w')
		return 0;
	if (!is_padding(line + NAME_COLUMN))
		return add_symbol(reader, parse_addr(line), line + NAME_COLUMN, end);
	if (end[-1] != ']')
		set_last_symbol_end(reader->ksyms, parse_addr(line));
	return 0;
}

static int read_lines(struct reader *reader, int fd)
{
	/* The spare bytes let a name's start be compared whatever its length. */
	char text[BUFSIZ + 8] = "", *line, *end;
	size_t len = 0;
	ssize_t more;
	int ret = 0;

	while (!ret && (more = read(fd, text + len, BUFSIZ - len)) > 0) {
		len += more;
		for (line = text; !ret && (end = memchr(line, '\n', text + len - line));
		     line = end + 1) {
			*end = '\0';
			ret = add_line(reader, line, end);
		}
		len -= line - text;
		memmove(text, line, len);
	}
	return more < 0 ? -errno : ret;
}

/* A function ends at the next symbol, if that is of the same module. Then labels can go. */
static void set_sizes(struct hprobe_ksyms *ksyms)
{
	struct hprobe_ksym *next = ksyms->entries, *end = next + ksyms->nr;
	size_t nr = 0;

	hprobe_array__for_each(ksyms, sym) {
		while (next < end && next->addr <= sym->addr)
			next++;
		if (!sym->size && next < end && next->module == sym->module)
			sym->size = min_t(u64, next->addr - sym->addr, UINT_MAX);
		if (sym->name)
			ksyms->entries[nr++] = *sym;
	}
	ksyms->nr = nr;
}

int hprobe_ksyms__read(struct hprobe_ksyms *ksyms, struct hprobe_error *err)
{
	struct reader reader = { .ksyms = ksyms };
	int fd, ret;

	if (ksyms->nr)
		return 0;
	fd = open(KALLSYMS, O_RDONLY | O_CLOEXEC);
	ret = fd < 0 ? -errno : read_lines(&reader, fd);
	if (fd >= 0)
		close(fd);
	if (ret || !ksyms->nr) {
		hprobe_ksyms__exit(ksyms);
		if (ret == -ENOMEM || ret == -EMFILE)
			return hprobe_error__set_errno(err, ret, "read %s", KALLSYMS);
		return hprobe_error__set(err, -ENOENT,
					 "Cannot read %s. Kernel probes need CONFIG_KALLSYMS.",
					 KALLSYMS);
	}
	/* The kernel's own symbols are in order, and lie below those of modules. */
	qsort(ksyms->entries + reader.nr_builtin, ksyms->nr - reader.nr_builtin,
	      sizeof(*ksyms->entries), hprobe_compare_keys);
	set_sizes(ksyms);
	return 0;
}

void hprobe_ksyms__exit(struct hprobe_ksyms *ksyms)
{
	struct hprobe_ksym_names *names, *next;

	for (names = ksyms->names; names; names = next) {
		next = names->next;
		free(names);
	}
	free(ksyms->entries);
	*ksyms = (struct hprobe_ksyms){};
}

static int compare_extent(const void *key, const void *entry)
{
	const struct hprobe_ksym *sym = entry;
	u64 addr = *(const u64 *)key;

	return addr < sym->addr ? -1 : addr - sym->addr >= (sym->size ?: 1);
}

const struct hprobe_ksym *hprobe_ksyms__find_by_address(const struct hprobe_ksyms *ksyms, u64 addr)
{
	const struct hprobe_ksym *sym, *first;

	first = bsearch(&addr, ksyms->entries, ksyms->nr, sizeof(*first), compare_extent);
	if (!first)
		return NULL;
	while (first > ksyms->entries && first[-1].addr == first->addr)
		first--;
	/* A system call without arguments has several names, and people know this one. */
	for (sym = first; sym < ksyms->entries + ksyms->nr && sym->addr == first->addr; sym++) {
		if (strstarts(sym->name, HPROBE_SYSCALL_PREFIX "sys_"))
			return sym;
	}
	return first;
}

/* As modprobe does, this takes a dash for an underscore. */
bool hprobe_ksym__is_in(const struct hprobe_ksym *sym, const char *module)
{
	const char *own = sym->module ?: "vmlinux";

	if (!module)
		return true;
	while (*own && *own == (*module == '-' ? '_' : *module)) {
		own++;
		module++;
	}
	return !*own && !*module;
}

const struct hprobe_ksym *hprobe_ksyms__find_by_name(const struct hprobe_ksyms *ksyms,
						     const char *module, const char *name)
{
	hprobe_array__for_each(ksyms, sym) {
		if (!strcmp(sym->name, name) && hprobe_ksym__is_in(sym, module))
			return sym;
	}
	return NULL;
}

const char *hprobe_ksym__get_source_name(const struct hprobe_ksym *sym, char *name)
{
	if (!sym->name[sym->source_len])
		return sym->name;
	strlcpy(name, sym->name, sym->source_len + 1);
	return name;
}

static int compare_sources(const struct hprobe_ksym *a, const struct hprobe_ksym *b)
{
	int order = memcmp(a->name, b->name, min(a->source_len, b->source_len));

	return order ?: a->source_len - b->source_len;
}

static int compare_names(const void *a, const void *b)
{
	const struct hprobe_ksym *const *left = a, *const *right = b;

	return compare_sources(*left, *right) ?: hprobe_compare_keys(*left, *right);
}

int hprobe_ksyms__visit_by_function(const struct hprobe_ksyms *ksyms, const char *module,
				    const char *pattern, bool glob, hprobe_kfunction_fn fn,
				    void *data)
{
	size_t fixed = glob ? strcspn(pattern, "*?[\\") : strlen(pattern);
	struct {
		HPROBE_ARRAY_OF(const struct hprobe_ksym *);
	} found = {};
	struct hprobe_kfunction function;
	char name[KSYM_NAME_LEN + 1];
	int ret = 0;

	hprobe_array__for_each(ksyms, sym) {
		if (sym->source_len < fixed || (!glob && sym->source_len > fixed) ||
		    memcmp(sym->name, pattern, fixed) || sym->boot_only ||
		    !hprobe_ksym__is_in(sym, module))
			continue;
		if (!glob || strglobmatch(hprobe_ksym__get_source_name(sym, name), pattern))
			ret = ret ?: hprobe_array__add(&found, sym);
	}
	hprobe_array__sort(&found, compare_names);

	for (size_t i = 0; !ret && i < found.nr; i += function.nr) {
		function.symbols = &found.entries[i];
		function.name = hprobe_ksym__get_source_name(found.entries[i], name);
		function.nr = 1;
		while (i + function.nr < found.nr &&
		       !compare_sources(found.entries[i], found.entries[i + function.nr]))
			function.nr++;
		ret = fn(&function, data);
	}
	free(found.entries);
	return ret;
}
