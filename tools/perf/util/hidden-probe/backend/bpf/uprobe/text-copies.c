// SPDX-License-Identifier: GPL-2.0
/*
 * Some programs copy their code to anonymous memory, mostly to huge pages. The copy
 * has the breakpoints, the kernel knows no probe there, and the program gets SIGTRAP.
 * Perf rejects the commands that are known to do so, and reports any other.
 */
#include <string.h>
#include <unistd.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include "util/hidden-probe/arch/arch.h"
#include "util/hidden-probe/symbol/binary.h"
#include "table.h"
#include "user.h"

#define ADVICE "Turn the copying off, or probe a library that the program does not copy."

static bool has_large_pages_option(const char *text)
{
	return text &&
	       (strstr(text, "--use-largepages=on") || strstr(text, "--use-largepages=silent"));
}

/* Returns the setting that makes the command copy the code of @binary, or NULL. */
static const char *find_copy_setting(const char *const *argv, const struct hprobe_binary *binary)
{
	const char *segments = getenv("HUGETLB_ELFMAP");

	/* Node.js keeps the code that makes the copy in this section. */
	if (hprobe_binary__has_section(binary, "lpstub")) {
		for (; *argv; argv++) {
			if (has_large_pages_option(*argv))
				return "--use-largepages";
		}
		if (has_large_pages_option(getenv("NODE_OPTIONS")))
			return "--use-largepages in NODE_OPTIONS";
	}
	/* libhugetlbfs copies the segments of the program alone. */
	if (segments && strpbrk(segments, "Rr") && hprobe_binary__has_section(binary, ".interp") &&
	    strstr(getenv("LD_PRELOAD") ?: "", "libhugetlbfs"))
		return "HUGETLB_ELFMAP";
	return NULL;
}

int hprobe_uprobes__check_command(struct hprobe_bpf *bpf, struct hprobe_error *err)
{
	if (!bpf->uprobes || !bpf->plan->target.argv)
		return 0;
	hprobe_uprobe_table__for_each_file(bpf->uprobes, file) {
		const char *setting = find_copy_setting(bpf->plan->target.argv, file->binary);

		if (setting)
			return hprobe_error__set(
				err, -EOPNOTSUPP,
				"With %s, the command copies the code of %s, and would die at the copy of a breakpoint.\n%s",
				setting, hprobe_binary__get_path(file->binary), ADVICE);
	}
	return 0;
}

/* A copy keeps each instruction's offset in its page, and may have more breakpoints. */
static bool is_copy_of(const struct hprobe_trap *trap, const struct hprobe_uprobe_file *file,
		       const struct hprobe_uprobe *uprobe)
{
	u8 code[sizeof(trap->code)];

	if (trap->addr % page_size != uprobe->offset % page_size ||
	    pread(hprobe_binary__get_fd(file->binary), code, sizeof(code), uprobe->offset) !=
		    sizeof(code))
		return false;
	for (size_t i = 0; i < sizeof(code); i++) {
		if (trap->code[i] != code[i] && trap->code[i] != HPROBE_BREAKPOINT)
			return false;
	}
	return true;
}

static int check_trap(struct hprobe_bpf *bpf, const struct hprobe_trap *trap,
		      struct hprobe_error *err)
{
	hprobe_uprobe_table__for_each_file(bpf->uprobes, file) {
		hprobe_uprobe_file__for_each_uprobe(file, uprobe) {
			if (!is_copy_of(trap, file, uprobe))
				continue;
			bpf->plan->failed_event =
				&bpf->plan->events[bpf->sites[uprobe->site].event];
			(void)hprobe_match__mark_inexact(
				bpf->plan->failed_event->match,
				"The target ran a copy of the probed code.");
			return hprobe_error__set(
				err, -EFAULT,
				"A task of the target got SIGTRAP, because it copied the code of %s with this probe's breakpoint and ran the copy.\n%s",
				hprobe_binary__get_path(file->binary), ADVICE);
		}
	}
	return 0;
}

int hprobe_uprobes__check_traps(struct hprobe_bpf *bpf, struct hprobe_error *err)
{
	auto shared = bpf->skel->bss;
	int ret = 0;

	for (u32 i = 0; bpf->uprobes && i < min_t(u32, shared->nr_traps, HPROBE_NR_TRAPS); i++)
		ret = ret ?: check_trap(bpf, &shared->traps[i], err);
	return ret;
}
