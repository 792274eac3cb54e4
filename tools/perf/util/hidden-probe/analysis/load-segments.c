// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel accepts a uprobe for an offset in a file, and installs it when a process
 * maps that offset. It reports no error from then, so the layouts that
 * it cannot cope with are rejected beforehand.
 */
#include <gelf.h>
#include <internal/lib.h>
#include <linux/math.h>
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/symbol/binary.h"
#include "util/hidden-probe/symbol/dynamic.h"
#include "util/hidden-probe/core/plan.h"
#include "user-sites.h"

/* What holds for all sites of a file, of which a glob may have thousands. */
struct layout {
	const struct hprobe_binary *binary;
	bool writable_code;
	bool text_relocations;
};

static bool find_next_segment(const struct hprobe_binary *binary, u32 flags, int *index,
			      GElf_Phdr *segment)
{
	while (gelf_getphdr(hprobe_binary__get_elf(binary), (*index)++, segment)) {
		if (segment->p_type == PT_LOAD && (segment->p_flags & flags) == flags)
			return true;
	}
	return false;
}

static bool contains_address(const GElf_Phdr *segment, u64 addr)
{
	return addr - segment->p_vaddr < segment->p_filesz;
}

/* valid_vma() passes over a writable mapping. */
static bool is_writable(const struct hprobe_binary *binary, u64 addr)
{
	GElf_Phdr segment;

	for (int i = 0; find_next_segment(binary, PF_W, &i, &segment);) {
		if (contains_address(&segment, addr))
			return true;
	}
	return false;
}

/* The kernel runs its copy of a probed instruction, which it takes from the file. */
static bool has_text_relocations(const struct hprobe_binary *binary)
{
	size_t flags = 0, entry = 0, end = 0;

	/* The older DT_TEXTREL has no value. A search for it ends before one for DT_NULL. */
	hprobe_dynamic__get_number(binary, DT_TEXTREL, &entry);
	hprobe_dynamic__get_number(binary, DT_NULL, &end);
	return entry < end || hprobe_dynamic__get_number(binary, DT_FLAGS, &flags) & DF_TEXTREL;
}

/*
 * A new process has its semaphore raised in the first writable mapping of that
 * page of the file. lld starts a segment in the last page of the one before,
 * which stays writable until the dynamic linker has done with it.
 */
static bool has_aliased_semaphore_page(const struct hprobe_binary *binary, u64 semaphore)
{
	GElf_Phdr segment;
	u64 offset;

	if (!semaphore || hprobe_binary__get_offset(binary, semaphore, &offset))
		return false;
	for (int i = 0; find_next_segment(binary, PF_W, &i, &segment) &&
			!contains_address(&segment, semaphore);) {
		if (offset >= round_down(segment.p_offset, page_size) &&
		    offset < round_up(segment.p_offset + segment.p_filesz, page_size))
			return true;
	}
	return false;
}

static int check_semaphore(struct hprobe_event *event, const struct hprobe_location *location,
			   struct hprobe_error *err)
{
	if (!has_aliased_semaphore_page(location->binary, location->semaphore))
		return 0;
	if (event->plan->target.tasks == HPROBE_THREADS)
		return hprobe_match__add_note(event->match,
					      "The kernel cannot enable it after an exec.");
	return hprobe_error__set(
		err, -EOPNOTSUPP,
		"The kernel cannot enable it in a new process: two segments of %s\n"
		"share the page of its semaphore. Start the program first and use -p,\n"
		"or link it with -z separate-loadable-segments.",
		hprobe_binary__get_path(location->binary));
}

static int check_site(struct hprobe_event *event, const struct hprobe_site *site,
		      struct layout *layout, struct hprobe_error *err)
{
	const struct hprobe_binary *binary = site->location->binary;

	if (!binary)
		return 0;
	if (layout->binary != binary) {
		layout->binary = binary;
		layout->writable_code =
			find_next_segment(binary, PF_W | PF_X, &(int){ 0 }, &(GElf_Phdr){});
		layout->text_relocations = has_text_relocations(binary);
	}

	if (layout->writable_code && is_writable(binary, site->addr))
		return hprobe_error__set(
			err, -EOPNOTSUPP,
			"This code of %s is writable, so the kernel would install no probe.\n"
			"Probe a caller, or link it into a read-only segment.",
			hprobe_binary__get_path(binary));
	if (layout->text_relocations)
		return hprobe_error__set(
			err, -EOPNOTSUPP,
			"%s has text relocations, and a probe would run its code without them.\n"
			"Probe a caller, or build it with -fPIC.",
			hprobe_binary__get_path(binary));
	return check_semaphore(event, site->location, err);
}

int hprobe_plan__check_load_segments(struct hprobe_plan *plan, struct hprobe_error *err)
{
	const struct hprobe_site *site;
	struct hprobe_event *event;
	struct layout layout = {};

	hprobe_plan__for_each_event(plan, event) {
		int ret = 0;

		hprobe_event__for_each_site(event, site)
			ret = ret ?: check_site(event, site, &layout, err);
		if (ret && hprobe_event__reject(event, ret, err))
			return ret;
	}
	return 0;
}
