// SPDX-License-Identifier: GPL-2.0
/*
 * Source files, lines and inline instances in the kernel. The resolver of user
 * programs finds them in vmlinux, and they are moved to where the kernel runs.
 */
#include <limits.h>
#include <string.h>
#include <unistd.h>
#include <sys/utsname.h>
#include <linux/kernel.h>
#include "util/build-id.h"
#include "resolve.h"
#include "util/string2.h"
#include "kernel.h"
#include "query.h"

/* A function of every kernel, which shows how far this one was moved at boot. */
#define REFERENCE_SYMBOL "vfs_read"

static bool is_running_kernel(const char *path)
{
	char running[SBUILD_ID_SIZE], found[SBUILD_ID_SIZE];

	return !access(path, R_OK) && sysfs__snprintf_build_id("", running, sizeof(running)) > 0 &&
	       filename__snprintf_build_id(path, found, sizeof(found)) > 0 &&
	       !strcmp(running, found);
}

/* The paths where perf report looks too. The kernel's release goes between the halves. */
static char *find_vmlinux(void)
{
	static const char *const candidates[][2] = {
		{ "/usr/lib/debug/boot/vmlinux-", "" },
		{ "/usr/lib/debug/boot/vmlinux-", ".debug" },
		{ "/usr/lib/debug/lib/modules/", "/vmlinux" },
		{ "/lib/modules/", "/build/vmlinux" },
		{ "/boot/vmlinux-", "" },
		{ "./vmlinux", NULL },
	};
	char path[PATH_MAX];
	struct utsname uts;

	uname(&uts);
	for (size_t i = 0; i < ARRAY_SIZE(candidates); i++) {
		scnprintf(path, sizeof(path), "%s%s%s", candidates[i][0],
			  candidates[i][1] ? uts.release : "", candidates[i][1] ?: "");
		if (is_running_kernel(path))
			return strdup(path);
	}
	return NULL;
}

static int search_vmlinux(struct hprobe_kernel *kernel, const struct hprobe_spec *spec,
			  struct hprobe_matches *found, struct hprobe_error *err)
{
	struct hprobe_spec in_file = *spec;

	if (!kernel->resolver) {
		kernel->resolver = hprobe_resolver__new(&(struct hprobe_scope){});
		if (!kernel->resolver)
			return -ENOMEM;
		kernel->vmlinux = find_vmlinux();
	}
	if (!kernel->vmlinux)
		return hprobe_error__set(
			err, -ENOENT, "%s\n%s\n%s",
			"Source files and lines need the DWARF of the running kernel.",
			"Install it (Debian: linux-image-$(uname -r)-dbg), or put it at ./vmlinux.",
			"Or give FUNCTION+OFFSET, or an address from /proc/kallsyms.");
	in_file.object = kernel->vmlinux;
	return hprobe_resolver__resolve(kernel->resolver, &in_file, found, err);
}

static int find_shift(const struct hprobe_kernel *kernel, struct hprobe_binary *vmlinux, u64 *shift,
		      struct hprobe_error *err)
{
	const struct hprobe_ksym *running =
		hprobe_ksyms__find_by_name(&kernel->ksyms, "vmlinux", REFERENCE_SYMBOL);
	struct hprobe_function linked;

	if (!running || hprobe_binary__find_function_by_name(vmlinux, REFERENCE_SYMBOL, &linked))
		return hprobe_error__set(err, -ENOENT, "%s has no symbols.", kernel->vmlinux);
	*shift = running->addr - linked.addr;
	return 0;
}

struct hprobe_binary *hprobe_kernel__open_vmlinux(struct hprobe_kernel *kernel, u64 *addr)
{
	struct hprobe_spec spec = { .kind = HPROBE_KPROBE, .func = (char *)REFERENCE_SYMBOL };
	struct hprobe_binary *vmlinux = NULL;
	struct hprobe_matches found = {};
	struct hprobe_error unused;
	u64 shift = 0;

	if (!search_vmlinux(kernel, &spec, &found, &unused) && found.nr &&
	    !find_shift(kernel, found.entries->locations->binary, &shift, &unused)) {
		vmlinux = found.entries->locations->binary;
		*addr -= shift;
	}
	hprobe_matches__exit(&found);
	return vmlinux;
}

static bool is_unique(const struct hprobe_ksyms *ksyms, const struct hprobe_ksym *symbol)
{
	hprobe_array__for_each(ksyms, sym) {
		if (sym != symbol && !sym->module && !strcmp(sym->name, symbol->name))
			return false;
	}
	return true;
}

/* Add the locations of @found to @match, without those in code that was freed after boot. */
static int relocate_locations(const struct hprobe_kernel *kernel, const struct hprobe_match *found,
			      u64 shift, struct hprobe_match *match)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < found->nr_locations; i++) {
		struct hprobe_location location = found->locations[i];
		const struct hprobe_ksym *sym =
			hprobe_ksyms__find_by_address(&kernel->ksyms, location.addr + shift);

		if (!sym || sym->boot_only)
			continue;
		location.binary = NULL;
		location.addr += shift;
		location.func_addr = sym->addr;
		location.func_size = sym->size;
		location.symbol = sym->name;
		location.unique = location.kind == HPROBE_LOCATION_ENTRY &&
				  is_unique(&kernel->ksyms, sym);
		ret = hprobe_match__add_location(match, &location);
	}
	return ret;
}

static int import_matches(const struct hprobe_kernel *kernel, struct hprobe_matches *found,
			  struct hprobe_matches *matches, struct hprobe_error *err)
{
	u64 shift = 0;
	int ret = find_shift(kernel, found->entries->locations->binary, &shift, err);

	matches->glob = found->glob;
	for (size_t i = 0; !ret && i < found->nr; i++) {
		struct hprobe_match live = {}, *match = NULL;

		ret = relocate_locations(kernel, &found->entries[i], shift, &live);
		if (!ret && live.nr_locations)
			match = hprobe_matches__add(matches, NULL);
		if (!match) {
			ret = ret ?: live.nr_locations ? -ENOMEM : 0;
			free(live.locations);
			continue;
		}
		*match = found->entries[i];
		found->entries[i] = (struct hprobe_match){ .locations = match->locations };
		match->locations = live.locations;
		match->nr_locations = live.nr_locations;
	}
	if (ret || matches->nr)
		return ret;
	return hprobe_error__set(err, -ENOENT, "That code ran only at boot, and has been freed.");
}

int hprobe_kernel__resolve_source(struct hprobe_kernel *kernel, const struct hprobe_spec *spec,
				  struct hprobe_matches *matches, struct hprobe_error *err)
{
	struct hprobe_matches found = {};
	int ret;

	if (spec->object && strcmp(spec->object, "vmlinux"))
		return hprobe_error__set(
			err, -EOPNOTSUPP, "%s\n%s",
			"Source files and lines are known only outside modules.",
			"Give MODULE:FUNCTION+OFFSET, or an address from /proc/kallsyms.");
	ret = search_vmlinux(kernel, spec, &found, err);
	if (!ret && found.nr)
		ret = import_matches(kernel, &found, matches, err);
	hprobe_matches__exit(&found);
	return ret;
}

/* An inline instance has no return and no arguments in registers, and only a kprobe fits there. */
static bool takes_inlined(const struct hprobe_spec *spec)
{
	return spec->kind == HPROBE_KPROBE && spec->where == HPROBE_WHERE_NAME && !spec->args &&
	       !strisglob(spec->func) &&
	       (spec->attach == HPROBE_ATTACH_AUTO || spec->attach == HPROBE_ATTACH_PERF_EVENT);
}

int hprobe_kernel__add_inlined(struct hprobe_kernel *kernel, const struct hprobe_spec *spec,
			       struct hprobe_matches *matches)
{
	const struct hprobe_match *symbols = matches->nr ? matches->entries : NULL;
	struct hprobe_matches source = {};
	struct hprobe_error unused;
	int ret = 0;

	if (takes_inlined(spec) && !hprobe_kernel__resolve_source(kernel, spec, &source, &unused) &&
	    source.nr && hprobe_match__has_inlined(source.entries)) {
		for (size_t i = 0; !ret && symbols && i < symbols->nr_locations; i++) {
			if (symbols->locations[i].module)
				ret = hprobe_match__add_location(source.entries,
								 &symbols->locations[i]);
		}
		hprobe_matches__exit(matches);
		*matches = source;
		return ret;
	}
	hprobe_matches__exit(&source);
	return 0;
}
