// SPDX-License-Identifier: GPL-2.0
/* One kprobe from perf_event_open(), and the reasons that the kernel may have to reject it. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <api/fs/fs.h>
#include <linux/perf_event.h>
#include "util/hidden-probe/arch/arch.h"
#include "util/hidden-probe/backend/bpf/perf-event.h"
#include "kprobe.h"

/* By address, since a name may stand for several functions. */
static int open_kprobe(const struct hprobe_kprobe *kprobe, u64 addr)
{
	struct hprobe_bpf *bpf = kprobe->bpf;
	struct perf_event_attr attr = { .type = bpf->kprobes->pmu, .kprobe_addr = addr };

	return hprobe_pmu__attach(bpf, &attr, -1, bpf->skel->progs.hprobe_kprobe,
				  hprobe_kprobe__get_cookie(kprobe));
}

/* Only the kernel knows its code as patched, so ask it. The session is about to end. */
static void append_boundary(const struct hprobe_kprobe *kprobe, int step, struct hprobe_error *err)
{
	const struct hprobe_location *location = kprobe->site->location;
	u64 offset = location->addr - location->func_addr;

	for (int i = 0; i < HPROBE_INSN_MAX; i++) {
		offset += step;
		if (location->func_size && offset >= location->func_size)
			return;
		if (!offset || open_kprobe(kprobe, location->func_addr + offset) != -EILSEQ) {
			hprobe_error__append(err, 0, "%s %s+0x%" PRIx64, step < 0 ? "" : " or",
					     location->symbol, offset);
			return;
		}
	}
}

/* 1 or 0, or a negative errno where debugfs does not tell. */
static int is_blacklisted(u64 addr)
{
	char path[PATH_MAX], *line = NULL, *rest;
	bool in_blacklist = false;
	size_t size;
	FILE *list;

	scnprintf(path, sizeof(path), "%s/kprobes/blacklist", debugfs__mountpoint() ?: "");
	list = fopen(path, "re");
	if (!list)
		return -errno;
	while (!in_blacklist && getline(&line, &size, list) > 0)
		in_blacklist = strtoull(line, &rest, 16) <= addr && *rest == '-' &&
			       addr < strtoull(rest + 1, NULL, 16);
	free(line);
	fclose(list);
	return in_blacklist;
}

static const char *explain_einval(const struct hprobe_kprobe *kprobe)
{
	/* The list is slow to read, and a glob may skip thousands. */
	int in_blacklist =
		kprobe->event->request->matches.glob ? -1 : is_blacklisted(kprobe->site->addr);

	if (in_blacklist > 0)
		return "It is on the kprobe blacklist, since probes themselves rely on it.";
	if (kprobe->site->location->kind != HPROBE_LOCATION_ENTRY)
		return "The kernel patches or traps on it, or the function is notrace.";
	if (in_blacklist < 0)
		return "The function is marked notrace, or is on the kprobe blacklist.";
	return "The function is marked notrace, which needs CONFIG_KPROBE_EVENTS_ON_NOTRACE.";
}

static int attach_site(struct hprobe_kprobe *kprobe, struct hprobe_error *err)
{
	const struct hprobe_location *location = kprobe->site->location;
	int ret = open_kprobe(kprobe, kprobe->site->addr);
	char location_name[1024];

	if (ret >= 0) {
		const struct hprobe_link_fds *link_fds = &kprobe->bpf->link_fds;

		kprobe->fd = ret;
		kprobe->link = link_fds->entries[link_fds->nr - 1];
		return 0;
	}
	scnprintf(location_name, sizeof(location_name),
		  location->addr == location->func_addr ? "%s" : "%s+%#" PRIx64, location->symbol,
		  location->addr - location->func_addr);

	if (ret == -EINVAL)
		return hprobe_error__set(err, ret, "The kernel refuses a probe on %s.\n%s\n%s",
					 location_name, explain_einval(kprobe),
					 "Probe a caller, or another location.");
	if (ret != -EILSEQ || location->addr == location->func_addr)
		return hprobe_error__set_errno(err, ret, "probe %s", location_name);

	hprobe_error__set(err, ret, "%s is in the middle of an instruction.\nUse", location_name);
	append_boundary(kprobe, -1, err);
	append_boundary(kprobe, 1, err);
	return hprobe_error__append(err, ret, ".");
}

static int attach_sites(struct hprobe_link *base, struct hprobe_error *err)
{
	struct hprobe_kprobe_link *link = to_kprobe_link(base);
	int ret = 0;

	for (size_t i = link->nr; !ret && i--;)
		ret = attach_site(&link->kprobes[i], err);
	return ret;
}

const struct hprobe_link_ops hprobe_kprobe_pmu_ops = {
	.name = "perf-event",
	.attach_sites = attach_sites,
	.read_misses = hprobe_kprobe_pmu__read_misses,
};
