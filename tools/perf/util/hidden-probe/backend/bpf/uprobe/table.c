// SPDX-License-Identifier: GPL-2.0
/* Merges the user sites of all events into one uprobe for each instruction. */
#include <inttypes.h>
#include <sys/mman.h>
#include "link.h"
#include "table.h"

/* A site, in the terms that the kernel takes. */
struct located_site {
	const struct hprobe_event *event;
	struct hprobe_binary *binary;
	u64 offset;
	u64 semaphore;
	u32 index;
	bool in_tail;
};

struct located_sites {
	HPROBE_ARRAY_OF(struct located_site);
};

int hprobe_event__reject_site(struct hprobe_event *event, const struct hprobe_site *site, int code,
			      struct hprobe_error *err)
{
	hprobe_error__set_errno(err, code == -KERNEL_ENOTSUPP ? -EOPNOTSUPP : code,
				"probe %#" PRIx64 " in %s", site->addr,
				hprobe_binary__get_path(site->location->binary));
	if (code == -KERNEL_ENOTSUPP || code == -EOPNOTSUPP || code == -ENOEXEC)
		hprobe_error__append(err, code, "\n%s",
				     "The kernel refuses this instruction. Give another offset.");
	else if (code == -EINVAL)
		hprobe_error__append(
			err, code,
			"\nAnother tool may hold this site with a different semaphore. Stop it first.");
	else if (code == -EIO)
		hprobe_error__append(err, code, "\n%s",
				     "This file system takes no probes. Copy the file to another.");
	return hprobe_event__reject(event, code, err);
}

static int locate_site(struct located_sites *sites, const struct hprobe_event *event,
		       const struct hprobe_site *site)
{
	const struct hprobe_location *location = site->location;
	struct located_site located = {
		.event = event,
		.binary = location->binary,
		.index = site - event->plan->sites.entries,
		.in_tail = site->info.flags & HPROBE_IN_TAIL,
	};

	if (location->semaphore &&
	    hprobe_binary__get_offset(location->binary, location->semaphore, &located.semaphore))
		return -EFAULT;
	return hprobe_binary__get_offset(location->binary, site->addr, &located.offset) ?:
		       hprobe_array__add(sites, located);
}

static int locate_sites(struct hprobe_bpf *bpf, struct located_sites *sites,
			struct hprobe_error *err)
{
	const struct hprobe_site *site;
	struct hprobe_event *event;
	int ret = 0;

	hprobe_plan__for_each_event(bpf->plan, event) {
		size_t first = sites->nr;

		hprobe_event__for_each_site(event, site) {
			if (ret || event->skipped || !site->location->binary)
				break;
			ret = locate_site(sites, event, site);
			ret = ret ? hprobe_event__reject_site(event, site, ret, err) : 0;
		}
		if (event->skipped)
			sites->nr = first;
	}
	return ret;
}

static int compare_files(const struct located_site *a, const struct located_site *b)
{
	return hprobe_binary__get_fd(a->binary) - hprobe_binary__get_fd(b->binary) ?:
		       (int)a->event->request->spec->attach - (int)b->event->request->spec->attach;
}

static int compare_instructions(const void *a, const void *b)
{
	const struct located_site *left = a, *right = b;

	return compare_files(left, right) ?: hprobe_compare_u64(left->offset, right->offset);
}

static int compare_uprobes(const void *a, const void *b)
{
	const struct hprobe_uprobe *left = a, *right = b;

	return left->in_tail - right->in_tail ?: hprobe_compare_u64(left->offset, right->offset);
}

/* Each array follows the previous one. Untouched pages take no memory. */
static struct hprobe_uprobe_table *map_table(const struct hprobe_bpf *bpf, size_t nr_sites)
{
	struct hprobe_uprobe_table *table;
	size_t size = sizeof(*table) + bpf->plan->sites.nr * sizeof(*table->by_site) +
		      nr_sites * (sizeof(*table->files) + sizeof(*table->files->uprobes)) +
		      bpf->plan->nr_events * sizeof(*table->dropped_calls);

	table = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE,
		     -1, 0);
	if (table == MAP_FAILED)
		return NULL;
	table->size = size;
	table->by_site = (void *)(table + 1);
	table->files = (void *)(table->by_site + bpf->plan->sites.nr);
	table->files->uprobes = (void *)(table->files + nr_sites);
	table->dropped_calls = (void *)(table->files->uprobes + nr_sites);
	return table;
}

/* @sites are those of one file, sorted by offset. */
static void fill_file(struct hprobe_uprobe_table *table, struct hprobe_uprobe_file *file,
		      const struct located_site *sites, size_t nr_sites)
{
	struct hprobe_uprobe *uprobe = NULL;

	file->binary = sites->binary;
	file->attach = sites->event->request->spec->attach;
	for (size_t i = 0; i < nr_sites; i++) {
		if (!uprobe || uprobe->offset != sites[i].offset) {
			uprobe = &file->uprobes[file->nr_uprobes++];
			/* Until the sites are linked, @site is an index into @sites. */
			*uprobe = (struct hprobe_uprobe){ sites[i].offset, .site = i,
							  .in_tail = true };
		}
		uprobe->semaphore = uprobe->semaphore ?: sites[i].semaphore;
		uprobe->in_tail &= sites[i].in_tail;
		table->inherit |= sites[i].event->request->inherit;
	}
	qsort(file->uprobes, file->nr_uprobes, sizeof(*uprobe), compare_uprobes);

	hprobe_uprobe_file__for_each_uprobe(file, sorted) {
		for (size_t i = sorted->site; i < nr_sites && sites[i].offset == sorted->offset;
		     i++)
			table->by_site[sites[i].index] = sorted;
		sorted->site = UINT32_MAX;
		file->nr_permanent += !sorted->in_tail;
	}
}

static void fill_table(struct hprobe_bpf *bpf, const struct located_sites *sites)
{
	struct hprobe_uprobe_table *table = bpf->uprobes;
	struct hprobe_uprobe *next = table->files->uprobes;
	bool has_lists = false;

	for (size_t first = 0, end; first < sites->nr; first = end) {
		struct hprobe_uprobe_file *file = &table->files[table->nr_files++];

		for (end = first + 1; end < sites->nr; end++) {
			if (compare_files(&sites->entries[first], &sites->entries[end]))
				break;
		}
		file->uprobes = next;
		fill_file(table, file, &sites->entries[first], end - first);
		next += file->nr_uprobes;
		has_lists |= file->nr_permanent < end - first;
	}
	bpf->skel->rodata->use_site_lists |= has_lists;
}

int hprobe_uprobe_table__create(struct hprobe_bpf *bpf, struct hprobe_error *err)
{
	struct located_sites sites = {};
	int ret = locate_sites(bpf, &sites, err);

	if (!ret && sites.nr) {
		hprobe_array__sort(&sites, compare_instructions);
		bpf->uprobes = map_table(bpf, sites.nr);
		if (bpf->uprobes)
			fill_table(bpf, &sites);
		else
			ret = -ENOMEM;
	}
	free(sites.entries);
	return ret;
}

/* The order on one instruction: a call precedes its return, and HPROBE_IN_TAIL sites come last. */
enum site_rank {
	RANK_ENTRY,
	RANK_RETURN,
	RANK_IN_TAIL,
	NR_RANKS,
};

static enum site_rank get_rank(const struct hprobe_bpf *bpf, u32 index)
{
	const struct hprobe_bpf_site *site = &bpf->sites[index];

	if (site->info.flags & HPROBE_IN_TAIL)
		return RANK_IN_TAIL;
	return bpf->events[site->event].counts_on == HPROBE_RETURN ? RANK_RETURN : RANK_ENTRY;
}

static void prepend_site(struct hprobe_bpf_site *sites, struct hprobe_uprobe *uprobe, u32 index)
{
	/* The first site decides for all whether the program runs the instruction. */
	if (uprobe->site != UINT32_MAX && !(sites[uprobe->site].info.flags & HPROBE_EMULATES))
		sites[index].info.flags &= ~HPROBE_EMULATES;
	sites[index].next = uprobe->site + 1;
	uprobe->site = index;
}

void hprobe_uprobe_table__link_sites(struct hprobe_bpf *bpf)
{
	for (enum site_rank rank = NR_RANKS; rank--;) {
		for (u32 index = bpf->plan->sites.nr; index--;) {
			struct hprobe_uprobe *uprobe = bpf->uprobes->by_site[index];

			if (uprobe && get_rank(bpf, index) == rank)
				prepend_site(bpf->sites, uprobe, index);
		}
	}
}
