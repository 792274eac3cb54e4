// SPDX-License-Identifier: GPL-2.0
/* Describes a frame on demand, and looks up variables and symbols for it. */
#include <errno.h>
#include <string.h>
#include <symbol/kallsyms.h>
#include "util/hidden-probe/resolve/kernel.h"
#include "util/hidden-probe/core/location.h"
#include "util/hidden-probe/symbol/binary.h"
#include "util/hidden-probe/symbol/symtab.h"
#include "data.h"
#include "frame.h"
#include "object.h"

/* A Go program holds C functions too. Only Go's have a package in their names. */
static bool is_go(const struct hprobe_location *location)
{
	return location->binary && hprobe_binary__is_go(location->binary) &&
	       !location->changed_abi && (!location->symbol || strchr(location->symbol, '.'));
}

void hprobe_frame__init(struct hprobe_frame *frame, const struct hprobe_location *location,
			struct hprobe_frame_cache *cache)
{
	bool is_32bit = location->binary && hprobe_binary__is_32bit(location->binary);

	*frame = (struct hprobe_frame){
		.location = location,
		.cache = cache,
		.binary = location->binary,
		.addr = location->addr,
		.word_size = is_32bit ? 4 : 8,
		.abi = &hprobe_arch.abis[is_32bit],
		.is_32bit = is_32bit,
		.at_entry = location->kind == HPROBE_LOCATION_ENTRY ||
			    (location->kind == HPROBE_LOCATION_INSIDE &&
			     location->addr == location->func_addr),
		.is_go = is_go(location),
	};
}

void hprobe_frame__exit(struct hprobe_frame *frame)
{
	free(frame->variables.entries);
	free(frame->prologue);
}

int hprobe_frame__describe(struct hprobe_frame *frame)
{
	const struct hprobe_location *location = frame->location;

	if (frame->describe_attempted)
		return 0;
	frame->describe_attempted = true;
	/* BTF has the signature of the source function, which is not that of a clone. */
	if (!location->binary && !location->module && location->changed_abi)
		frame->binary = hprobe_kernel__open_vmlinux(frame->cache->kernel, &frame->addr);
	if (frame->binary)
		return hprobe_frame__read_dwarf(frame);
	return hprobe_frame__read_btf(frame);
}

void hprobe_frame__locate(struct hprobe_frame *frame, const struct hprobe_variable *variable,
			  struct hprobe_object *object)
{
	Dwarf_Die die = variable->die;

	for (size_t i = 0; frame->at_entry && i < frame->nr_params; i++) {
		if (variable == &frame->variables.entries[i]) {
			hprobe_frame__locate_parameter(frame, i, object);
			return;
		}
	}
	hprobe_object__init(object);
	object->type = variable->type;
	if (frame->binary)
		hprobe_frame__locate_die(frame, &die, object);
}

static int match_kernel_symbol(void *data, const char *name, char type __maybe_unused, u64 addr)
{
	struct hprobe_kernel_symbol *symbol = data;
	size_t len = strcspn(name, "\t");

	if (strncmp(name, symbol->name, len) || symbol->name[len])
		return 0;
	symbol->addr = addr;
	return 1;
}

static int find_kernel_symbol(struct hprobe_frame_cache *cache, const char *name, u64 *addr)
{
	struct hprobe_kernel_symbol symbol = {};

	hprobe_array__for_each(cache, known) {
		*addr = known->addr;
		if (!strcmp(known->name, name))
			return 0;
	}
	symbol.name = strdup(name);
	if (!symbol.name)
		return -ENOMEM;
	kallsyms__parse("/proc/kallsyms", &symbol, match_kernel_symbol);
	*addr = symbol.addr;
	if (!hprobe_array__add(cache, symbol))
		return 0;
	free(symbol.name);
	return -ENOMEM;
}

void hprobe_frame_cache__exit(struct hprobe_frame_cache *cache)
{
	hprobe_array__for_each(cache, known)
		free(known->name);
	free(cache->entries);
	free(cache->variables.entries);
	free(cache->go_functions.assembly.entries);
}

static int find_user_symbol(struct hprobe_binary *binary, const char *name, u64 *addr)
{
	struct hprobe_symbols found = {};
	int ret = hprobe_symtab__search(binary, name, &found);

	hprobe_array__for_each(&found, symbol) {
		if (symbol->kind == HPROBE_SYMBOL_IMPORT || strcmp(symbol->name, name))
			continue;
		if (*addr && *addr != symbol->addr)
			ret = -ENOTUNIQ;
		*addr = symbol->addr;
	}
	free(found.entries);
	return ret;
}

int hprobe_frame__find_symbol(const struct hprobe_frame *frame, const char *name, u64 *addr)
{
	int ret;

	*addr = 0;
	if (frame->location->binary)
		ret = find_user_symbol(frame->location->binary, name, addr);
	else
		ret = find_kernel_symbol(frame->cache, name, addr);
	return ret || *addr ? ret : -ENOENT;
}

int hprobe_frame__locate_symbol(const struct hprobe_frame *frame, const char *name, u64 offset,
				struct hprobe_object *object)
{
	struct hprobe_fetch fetch;
	u64 addr;
	int ret = hprobe_frame__find_symbol(frame, name, &addr);

	if (ret && ret != -ENOENT)
		return ret;
	if (ret || hprobe_data__is_thread_local(frame, name, addr))
		hprobe_data__fetch_symbol(frame, name, &fetch);
	else
		hprobe_data__fetch_address(frame, addr, &fetch);
	hprobe_fetch__append(&fetch, HPROBE_OP_ADD, 0, offset);
	hprobe_object__add(object, &fetch, true, 0);
	return fetch.nr ? 0 : ret;
}
