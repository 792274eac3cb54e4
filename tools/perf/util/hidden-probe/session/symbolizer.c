// SPDX-License-Identifier: GPL-2.0
/* Finds the function of a site, of a kernel address, or of an offset in a region. */
#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>
#include "util/dso.h"
#include "util/hashmap.h"
#include "util/map.h"
#include "util/path.h"
#include "util/symbol.h"
#include "util/time-utils.h"
#include "util/bpf_skel/hidden_probe/stack_abi.h"
#include "util/hidden-probe/arch/arch.h"
#include "util/hidden-probe/core/group.h"
#include "util/hidden-probe/resolve/kernel.h"
#include "util/hidden-probe/symbol/binary.h"
#include "util/hidden-probe/symbol/frame-layout.h"
#include "util/hidden-probe/symbol/name.h"
#include "util/hidden-probe/symbol/side-band.h"
#include "util/hidden-probe/symbol/symtab.h"
#include "util/hidden-probe/symbol/units.h"
#include "session.h"
#include "symbolizer.h"

/* In a key of the cache, it tells a program counter from a return address. */
constexpr u64 PC_FLAG = 1ULL << 61;

struct mapped_file {
	const struct dso *dso;
	struct map *symbols;	      /* perf's symbol table of it, by file offset */
	struct hprobe_binary *binary; /* NULL for the symbol file of a JIT compiler */
	struct stat status;
};

struct hprobe_symbolizer {
	struct hprobe_session *session;
	struct hprobe_side_band *side_band;
	struct hprobe_stack_frame *sites;
	struct hashmap frames;
	/* A file may be truncated or unmounted later, so these stay open for one reading only. */
	struct {
		HPROBE_ARRAY_OF(struct mapped_file);
	} files;
	bool has_new_frames;
	int error;
};

__printf(2, 3) static char *format_name(struct hprobe_symbolizer *symbolizer, const char *fmt, ...)
{
	va_list args;
	char *name;

	va_start(args, fmt);
	if (vasprintf(&name, fmt, args) < 0) {
		symbolizer->error = -ENOMEM;
		name = NULL;
	}
	va_end(args);
	return name;
}

static char *format_offset(struct hprobe_symbolizer *symbolizer, const char *path, u64 offset)
{
	return format_name(symbolizer, "%s+%#" PRIx64, perf_basename(path), offset);
}

/* Returns the name that a glob gives to @symbol, or else @plain_name if it is not mangled. */
static char *format_symbol(struct hprobe_symbolizer *symbolizer, const char *symbol,
			   const struct hprobe_binary *binary, const char *plain_name)
{
	struct hprobe_name name;

	if (hprobe_name__init(&name, symbol, binary && hprobe_binary__is_go(binary))) {
		symbolizer->error = -ENOMEM;
		return NULL;
	}
	if (name.is_mangled || !plain_name)
		return hprobe_name__shorten(name.source);
	free(name.source);
	return format_name(symbolizer, "%s", plain_name);
}

static char *format_inlined_name(struct hprobe_symbolizer *symbolizer,
				 const struct hprobe_location *location, const char *typed_name)
{
	struct hprobe_units *units = location->binary && location->die_offset ?
					     hprobe_binary__get_units(location->binary) :
					     NULL;
	char *name = NULL;
	Dwarf_Die die;

	if (units && hprobe_units__get_die(units, location->die_offset, &die))
		name = hprobe_die__get_source_name(&die);
	return name ? hprobe_name__shorten(name) : format_name(symbolizer, "%s", typed_name ?: "?");
}

/* @typed_name, which may be NULL, is preferred to an alias or to the target of an IFUNC. */
static void describe_site(struct hprobe_symbolizer *symbolizer, const struct hprobe_site *site,
			  const char *typed_name)
{
	struct hprobe_stack_frame *frame =
		&symbolizer->sites[site - symbolizer->session->plan.sites.entries];
	const struct hprobe_location *location = site->location;
	u64 offset = location->addr;

	if (location->kind == HPROBE_LOCATION_INLINED)
		frame->inlined_name = format_inlined_name(symbolizer, location, typed_name);
	if (location->kind != HPROBE_LOCATION_ENTRY)
		typed_name = NULL;
	if (location->symbol || typed_name)
		frame->name = format_symbol(symbolizer, location->symbol ?: typed_name,
					    location->binary, typed_name);
	else if (location->binary && !hprobe_binary__get_offset(location->binary, offset, &offset))
		frame->name = format_offset(symbolizer, hprobe_binary__get_path(location->binary),
					    offset);
}

/* This precedes the run, during which a probed file may be overwritten. */
static void describe_sites(struct hprobe_symbolizer *symbolizer, const struct hprobe_event *event)
{
	bool has_stack = hprobe_event__has_key(event, HPROBE_OPERAND_STACK);
	const struct hprobe_spec *spec = event->request->spec;
	struct hprobe_spec *member = NULL;
	const struct hprobe_site *site;
	struct hprobe_error err;

	if (has_stack && event->match->name)
		spec = hprobe_spec__parse(event->match->name, &member, &err) ? NULL : member;
	hprobe_event__for_each_site(event, site) {
		if (has_stack || hprobe_location__is_own_caller(site->location))
			describe_site(symbolizer, site, spec ? spec->func : NULL);
	}
	if (spec && member)
		hprobe_spec__put(member);
}

/* The device is ignored, and so are the high bits, since overlayfs changes both. */
static bool is_mapped_file(const char *path, const struct dso *dso, struct stat *status)
{
	return !stat(path, status) && S_ISREG(status->st_mode) &&
	       (u32)status->st_ino == (u32)dso__id_const(dso)->ino;
}

/* Write a path of the file of @map to @path. It may have been deleted, or be in a container. */
static bool find_file(const struct hprobe_plan *plan, const struct hprobe_region *region,
		      const struct map *map, char *path, struct stat *status)
{
	const struct hprobe_binary *previous = NULL;
	const struct dso *dso = map__dso(map);

	scnprintf(path, PATH_MAX, "%s", dso__long_name(dso));
	if (is_mapped_file(path, dso, status))
		return true;
	scnprintf(path, PATH_MAX, "/proc/%u/root%s", region->pid, dso__long_name(dso));
	if (is_mapped_file(path, dso, status))
		return true;
	scnprintf(path, PATH_MAX, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, region->pid,
		  map__start(map), map__end(map));
	if (is_mapped_file(path, dso, status))
		return true;

	hprobe_array__for_each(&plan->sites, site) {
		const struct hprobe_binary *binary = site->location->binary;

		if (!binary || binary == previous)
			continue;
		previous = binary;
		scnprintf(path, PATH_MAX, "/proc/self/fd/%d", hprobe_binary__get_fd(binary));
		if (is_mapped_file(path, dso, status))
			return true;
	}
	return false;
}

static bool is_anonymous(const struct map *map)
{
	return is_perf_pid_map_name(dso__long_name(map__dso(map)));
}

static void close_file(struct mapped_file *file)
{
	map__put(file->symbols);
	hprobe_binary__close(file->binary);
}

static const struct mapped_file *open_file(struct hprobe_symbolizer *symbolizer,
					   const struct hprobe_region *region,
					   const struct map *map)
{
	struct mapped_file file = { .dso = map__dso(map) };
	struct hprobe_error err;
	char path[PATH_MAX];

	hprobe_array__for_each(&symbolizer->files, known) {
		if (RC_CHK_EQUAL(known->dso, file.dso))
			return known;
	}
	if (is_anonymous(map)) {
		scnprintf(path, sizeof(path), "%s", dso__long_name(file.dso));
		if (!is_regular_file(path))
			return NULL;
	} else if (!find_file(&symbolizer->session->plan, region, map, path, &file.status) ||
		   hprobe_binary__open(path, &file.binary, &err)) {
		return NULL;
	}
	file.symbols = dso__new_map(path);
	if (file.symbols && !hprobe_array__add(&symbolizer->files, file))
		return &symbolizer->files.entries[symbolizer->files.nr - 1];
	symbolizer->error = -ENOMEM;
	close_file(&file);
	return NULL;
}

/* A file that was written after the first hit in @region may have other symbols. */
static bool is_overwritten(const struct mapped_file *file, const struct hprobe_region *region)
{
	const struct timespec *modified = &file->status.st_mtim;
	struct timespec now;
	s64 age;

	clock_gettime(CLOCK_REALTIME, &now);
	age = (u64)(now.tv_sec - modified->tv_sec) * NSEC_PER_SEC + now.tv_nsec - modified->tv_nsec;
	return age >= 0 && age < (s64)(rdclock() - region->time);
}

/* A stripped C library has no symbol for this function, but perf's own threads return to it. */
static bool is_thread_start(struct hprobe_symbolizer *symbolizer, const struct mapped_file *file,
			    u64 return_address)
{
	const void *own = hprobe_side_band__get_thread_start(symbolizer->side_band);
	struct stat status;
	Dl_info info;

	return dladdr(own, &info) && return_address == (u64)(own - info.dli_fbase) &&
	       is_mapped_file(info.dli_fname, file->dso, &status);
}

static enum hprobe_frame_layout get_layout(struct hprobe_binary *binary, u64 addr)
{
	struct hprobe_frame_rule rule;

	if (!hprobe_binary__find_frame_rule(binary, addr, false, &rule))
		return HPROBE_LAYOUT_UNKNOWN;
	if (rule.reg != HPROBE_REG_SP)
		return HPROBE_LAYOUT_FRAME_POINTER;
	return rule.offset ? HPROBE_LAYOUT_NO_FRAME_POINTER : HPROBE_LAYOUT_EMPTY;
}

/* Perf prefers a local alias, such as __GI___strdup, to the weak symbol that programs call. */
static const char *find_public_alias(struct hprobe_binary *binary, u64 addr, const char *name)
{
	struct hprobe_symbols aliases = {};

	if (!strstarts(name, "__") || hprobe_symtab__find_covering(binary, addr, &aliases))
		aliases.nr = 0;
	hprobe_array__for_each(&aliases, alias) {
		size_t length = strlen(alias->name);

		if (!alias->local && length && length < strlen(name) &&
		    !strcmp(name + strlen(name) - length, alias->name))
			name = alias->name;
	}
	free(aliases.entries);
	return name;
}

static void describe_offset(struct hprobe_symbolizer *symbolizer, const struct mapped_file *file,
			    u64 offset, struct hprobe_stack_frame *frame)
{
	const struct symbol *symbol = map__find_symbol(file->symbols, offset);
	const char *name = symbol ? symbol->name : NULL;
	struct hprobe_function function;
	u64 addr;

	if (!file->binary) {
		frame->name = name ? format_name(symbolizer, "%s", name) : NULL;
		return;
	}
	if (!hprobe_binary__get_address(file->binary, offset, &addr))
		return;
	frame->layout = get_layout(file->binary, addr);
	/* Perf does not read the function table of Go. */
	if (!name && hprobe_binary__is_go(file->binary) &&
	    !hprobe_binary__find_function_at(file->binary, addr, &function))
		name = function.name;
	if (!name && is_thread_start(symbolizer, file, addr + 1))
		name = "start_thread";
	if (name)
		frame->name = format_symbol(symbolizer, find_public_alias(file->binary, addr, name),
					    file->binary, NULL);
}

static void describe_user_frame(struct hprobe_symbolizer *symbolizer, u64 value, bool is_pc,
				struct hprobe_stack_frame *frame)
{
	u32 id = value >> HPROBE_REGION_SHIFT;
	const struct hprobe_region *region = &symbolizer->session->backend->regions[id];
	const struct map *map = hprobe_side_band__find_map(symbolizer->side_band, id);
	const struct mapped_file *file;
	u64 offset;

	symbolizer->has_new_frames = true;
	if (!map)
		return;
	offset = map__map_ip(map, region->base + (value & HPROBE_REGION_OFFSET_MASK));
	file = open_file(symbolizer, region, map);
	/* A call may be the last instruction of its function. */
	if (file && !is_overwritten(file, region))
		describe_offset(symbolizer, file, offset - !is_pc, frame);
	if (!frame->name)
		frame->name = format_offset(
			symbolizer, is_anonymous(map) ? "[anon]" : dso__long_name(map__dso(map)),
			offset);
}

bool hprobe_is_return_trampoline(const char *name)
{
	return !strcmp(name, "arch_rethook_trampoline") || !strcmp(name, "return_to_handler") ||
	       strstr(name, "kretprobe_trampoline");
}

static char *format_kernel_address(struct hprobe_symbolizer *symbolizer, u64 addr)
{
	struct hprobe_ksyms *ksyms = &symbolizer->session->kernel->ksyms;
	const struct hprobe_ksym *symbol;
	struct hprobe_error err;

	if (hprobe_ksyms__read(ksyms, &err))
		return NULL;
	/* No call precedes a trampoline, which is returned to at its first byte. */
	symbol = hprobe_ksyms__find_by_address(ksyms, addr);
	if (!symbol || !hprobe_is_return_trampoline(symbol->name))
		symbol = hprobe_ksyms__find_by_address(ksyms, addr - 1);
	return symbol ? format_symbol(symbolizer, symbol->name, NULL, NULL) :
			format_offset(symbolizer, "[kernel]", addr);
}

const struct hprobe_stack_frame *hprobe_symbolizer__describe(struct hprobe_symbolizer *symbolizer,
							     u64 value, bool is_pc)
{
	static const struct hprobe_stack_frame unknown;
	u64 key = is_pc ? value | PC_FLAG : value;
	struct hprobe_stack_frame *frame;

	if (value == HPROBE_FRAME_UNKNOWN)
		return &unknown;
	if (value >= HPROBE_FRAME_SITE && value < HPROBE_FRAME_KERNEL)
		return &symbolizer->sites[value - HPROBE_FRAME_SITE];
	if (hashmap__find(&symbolizer->frames, key, &frame))
		return frame;

	frame = calloc(1, sizeof(*frame));
	if (!frame || hashmap__add(&symbolizer->frames, key, frame)) {
		symbolizer->error = -ENOMEM;
		free(frame);
		return &unknown;
	}
	if (value & HPROBE_FRAME_KERNEL)
		frame->name = format_kernel_address(symbolizer, value);
	else
		describe_user_frame(symbolizer, value, is_pc, frame);
	return frame;
}

static void close_files(struct hprobe_symbolizer *symbolizer)
{
	hprobe_array__for_each(&symbolizer->files, file)
		close_file(file);
	symbolizer->files.nr = 0;
}

int hprobe_symbolizer__finish_reading(struct hprobe_symbolizer *symbolizer)
{
	const char *reason = NULL;
	struct hprobe_event *event;

	close_files(symbolizer);
	if (symbolizer->has_new_frames && hprobe_side_band__has_lost_records(symbolizer->side_band))
		reason = "Records of mappings were lost, so callers may have wrong names.";
	else if (*symbolizer->session->backend->nr_regions >= HPROBE_MAX_REGIONS)
		reason = "The table of mapped code is full, so some callers are unknown.";
	symbolizer->has_new_frames = false;
	hprobe_plan__for_each_event(&symbolizer->session->plan, event) {
		if (reason && !symbolizer->error)
			symbolizer->error = hprobe_match__mark_inexact(event->match, "%s", reason);
	}
	return symbolizer->error;
}

static size_t hash_frame(long frame, void *)
{
	return frame;
}

static bool is_same_frame(long left, long right, void *)
{
	return left == right;
}

int hprobe_session__start_symbolizer(struct hprobe_session *session, struct hprobe_error *err)
{
	const struct hprobe_target *target = &session->plan.target;
	const struct hprobe_side_band_opts opts = {
		.regions = session->backend->regions,
		.nr_regions = session->backend->nr_regions,
		.is_system_wide = target->tasks == HPROBE_ANY_TASK || target->all_threads,
		.threads = target->threads,
	};
	struct hprobe_symbolizer *symbolizer;
	const struct hprobe_event *event;
	int ret;

	if (!opts.regions)
		return 0;
	symbolizer = session->symbolizer = calloc(1, sizeof(*symbolizer));
	if (!symbolizer)
		return -ENOMEM;
	symbolizer->session = session;
	hashmap__init(&symbolizer->frames, hash_frame, is_same_frame, NULL);
	symbolizer->sites = calloc(session->plan.sites.nr + 1, sizeof(*symbolizer->sites));
	/* Only the symbols that occur are demangled. */
	symbol_conf.demangle = false;
	symbol_conf.try_vmlinux_path = false;
	if (!symbolizer->sites || symbol__init(NULL))
		return -ENOMEM;
	hprobe_plan__for_each_event(&session->plan, event)
		describe_sites(symbolizer, event);

	ret = hprobe_side_band__start(&opts, &symbolizer->side_band);
	return ret ? hprobe_error__set_errno(err, ret, "follow the mappings of the target") :
		     symbolizer->error;
}

void hprobe_symbolizer__delete(struct hprobe_symbolizer *symbolizer)
{
	struct hashmap_entry *entry;
	size_t bucket;

	if (!symbolizer)
		return;
	hprobe_side_band__delete(symbolizer->side_band);
	hashmap__for_each_entry((&symbolizer->frames), entry, bucket) {
		free(((struct hprobe_stack_frame *)entry->pvalue)->name);
		free(entry->pvalue);
	}
	hashmap__clear(&symbolizer->frames);
	for (size_t i = 0; symbolizer->sites && i < symbolizer->session->plan.sites.nr; i++) {
		free(symbolizer->sites[i].name);
		free(symbolizer->sites[i].inlined_name);
	}
	free(symbolizer->sites);
	free(symbolizer->files.entries);
	free(symbolizer);
}
