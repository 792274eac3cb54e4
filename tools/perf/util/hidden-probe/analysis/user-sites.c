// SPDX-License-Identifier: GPL-2.0
/*
 * Turns the locations of a match into sites. For each location, entry-site.c selects the entry
 * site, and cfg.c and return-sites.c select the return sites.
 */
#include <inttypes.h>
#include <string.h>
#include <linux/zalloc.h>
#include "util/debug.h"
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/core/location.h"
#include "util/hidden-probe/core/site.h"
#include "user-sites.h"
#include "cfg.h"

struct hprobe_analyzer {
	size_t nr_locations;
	struct {
		HPROBE_ARRAY_OF(struct hprobe_code_file *);
	} files;
};

struct task {
	const struct hprobe_location *location;
	bool reentered; /* by a tail call from another location of the match */
};

/* The site selection for one match. @tasks is sorted by file and address. */
struct selection {
	struct hprobe_analyzer *analyzer;
	const struct hprobe_site_opts *opts;
	struct hprobe_sites *sites;
	struct hprobe_error *err;
	struct {
		HPROBE_ARRAY_OF(struct task);
	} tasks;
};

struct hprobe_analyzer *hprobe_analyzer__new(size_t nr_locations)
{
	struct hprobe_analyzer *analyzer = zalloc(sizeof(*analyzer));

	if (analyzer)
		analyzer->nr_locations = nr_locations;
	return analyzer;
}

void hprobe_analyzer__delete(struct hprobe_analyzer *analyzer)
{
	if (!analyzer)
		return;
	hprobe_array__for_each(&analyzer->files, code)
		hprobe_code_file__delete(*code);
	free(analyzer->files.entries);
	free(analyzer);
}

static struct hprobe_code_file *get_code_file(struct hprobe_analyzer *analyzer,
					      struct hprobe_binary *binary)
{
	struct hprobe_code_file *new;

	hprobe_array__for_each(&analyzer->files, code) {
		if ((*code)->binary == binary)
			return *code;
	}
	new = hprobe_code_file__new(binary, analyzer->nr_locations);
	if (new && hprobe_array__add(&analyzer->files, new)) {
		hprobe_code_file__delete(new);
		return NULL;
	}
	return new;
}

static int compare_file_addresses(const struct hprobe_location *left, u64 left_addr,
				  const struct hprobe_location *right, u64 right_addr)
{
	if (left->binary != right->binary)
		return hprobe_binary__get_fd(left->binary) - hprobe_binary__get_fd(right->binary);
	return hprobe_compare_u64(left_addr, right_addr);
}

static int compare_tasks(const void *a, const void *b)
{
	const struct task *left = a, *right = b;

	return compare_file_addresses(left->location, left->location->addr, right->location,
				      right->location->addr);
}

static int compare_sites(const void *a, const void *b)
{
	const struct hprobe_site *left = a, *right = b;

	return compare_file_addresses(left->location, left->addr, right->location, right->addr);
}

/* Decode the instruction at @addr, which no known function contains, as a function. */
static int decode_single_insn(struct hprobe_code_file *code, u64 addr,
			      struct hprobe_decoded_function **decoded)
{
	struct hprobe_function func = { .addr = addr, .size = 1 };
	struct hprobe_insn insn;

	if (!hprobe_binary__decode(code->binary, addr, &insn))
		func.size = insn.len;
	return hprobe_decoded_function__get(code, &func, decoded);
}

static int open_entry(const struct selection *selection, const struct task *task,
		      struct hprobe_entry *entry)
{
	const struct hprobe_location *location = task->location;
	struct hprobe_function func = { location->func_addr, location->func_size,
					location->symbol };
	struct hprobe_code_file *code = get_code_file(selection->analyzer, location->binary);
	struct hprobe_decoded_function *decoded = NULL;
	u64 limit = UINT64_MAX;
	int ret = 0;

	if (!code)
		return -ENOMEM;
	hprobe_code_file__trim(code);
	if (location->kind != HPROBE_LOCATION_USDT) {
		if (location->addr - func.addr < func.size)
			ret = hprobe_decoded_function__get(code, &func, &decoded);
		else
			ret = hprobe_decoded_function__get_containing(code, location->addr,
								      &decoded);
	}
	if (!ret && !decoded && selection->opts->returns && location->kind == HPROBE_LOCATION_ENTRY)
		return hprobe_error__set(
			selection->err, -ENOENT,
			"Neither a symbol nor the unwind table tells where the function at %#llx ends. Probe its return instructions by their addresses instead",
			(unsigned long long)location->addr);
	if (!ret && !decoded)
		ret = decode_single_insn(code, location->addr, &decoded);
	if (ret)
		return ret;
	if (!decoded)
		return hprobe_error__set(selection->err, -EINVAL, "%s has no code at %#" PRIx64,
					 hprobe_binary__get_path(location->binary), location->addr);

	if (task + 1 < selection->tasks.entries + selection->tasks.nr &&
	    task[1].location->binary == location->binary)
		limit = task[1].location->addr;
	return hprobe_entry__init(entry, location, decoded, limit, selection->err);
}

static void mark_reentered(struct selection *selection, const struct hprobe_cfg *cfg)
{
	for (size_t i = 1; i < cfg->nr_ranges; i++) {
		struct hprobe_location start = *cfg->entry->location;
		struct task key = { .location = &start }, *task;

		start.addr = cfg->ranges[i].decoded->addr;
		task = bsearch(&key, selection->tasks.entries, selection->tasks.nr, sizeof(key),
			       compare_tasks);
		if (task && cfg->ranges[i].reached[0])
			task->reentered = true;
	}
}

/* A clone of a function may end in a jump to another, so that both entries share a return. */
static int find_reentered(struct selection *selection)
{
	struct hprobe_entry entry;
	struct hprobe_cfg cfg;
	int ret = 0;

	hprobe_array__for_each(&selection->tasks, task) {
		if (ret || task->location->kind != HPROBE_LOCATION_ENTRY)
			continue;
		ret = open_entry(selection, task, &entry);
		if (ret)
			break;
		ret = hprobe_cfg__init(&cfg, &entry, selection->err);
		if (!ret)
			mark_reentered(selection, &cfg);
		hprobe_cfg__exit(&cfg);
	}
	return ret;
}

/* Add to @entry_flags the flags that the entry site needs, with HPROBE_ENTRY if it must exist. */
static int select_return_sites(const struct selection *selection, const struct task *task,
			       const struct hprobe_entry *entry, u32 *entry_flags)
{
	struct hprobe_sites *sites = selection->sites;
	bool reentered;
	size_t first = sites->nr;
	struct hprobe_cfg cfg;
	int ret;

	ret = hprobe_cfg__init(&cfg, entry, selection->err) ?: hprobe_cfg__find_shared(&cfg);
	/* Only the call's entry in the frame table tells how many calls one return ends. */
	reentered = task->reentered || cfg.reenters;
	for (size_t i = 0; reentered && i < cfg.nr_ranges; i++)
		cfg.ranges[i].shared = true;
	if (!ret)
		hprobe_cfg__find_tail_jumps(&cfg);
	ret = ret ?: hprobe_cfg__select_return_sites(&cfg, selection->opts, sites, selection->err);

	if (!ret && sites->nr == first)
		pr_debug("The function at %#" PRIx64 " never returns\n", entry->location->addr);
	if (reentered)
		*entry_flags |= HPROBE_REENTERS;
	for (size_t i = first; i < sites->nr; i++) {
		if (sites->entries[i].info.flags & HPROBE_IF_OPEN ||
	    (selection->opts->saves_values && sites->nr > first))
			*entry_flags |= HPROBE_ENTRY;
	}
	hprobe_cfg__exit(&cfg);
	return ret;
}

/* Add a site for each jump back to the entry, which is no call. Returns 1 if there is one. */
static int select_loop_sites(const struct hprobe_entry *entry, struct hprobe_sites *sites)
{
	int found = 0;

	if (entry->location->kind != HPROBE_LOCATION_ENTRY || entry->decoded->undecodable_addr ||
	    !(entry->first->marks & HPROBE_MARK_TARGET))
		return 0;

	hprobe_array__for_each(&entry->decoded->insns, jump) {
		struct hprobe_site site;

		if (!hprobe_insn__jumps(jump) || jump->target != entry->first->addr ||
		    !hprobe_insn__is_emulated(entry->decoded, jump))
			continue;
		site = hprobe_entry__make_jump_site(entry, jump, HPROBE_LOOPS_BACK);
		site.reason = "a loop back to the entry, which is no call";
		if (hprobe_sites__add(sites, &site))
			return -ENOMEM;
		found = 1;
	}
	return found;
}

static int select_entry_site(const struct selection *selection, const struct hprobe_entry *entry,
			     u32 flags)
{
	struct hprobe_site_opts opts = *selection->opts;
	struct hprobe_site site;
	int ret;

	if (!opts.entries && !opts.saves_values)
		opts.keep_regs = 0;
	if (entry->location->edge_source)
		return hprobe_entry__select_edge_sites(entry, &opts, flags, selection->sites,
						       selection->err);
	ret = hprobe_entry__select_site(entry, &opts, &site, selection->err);
	ret = ret ?: select_loop_sites(entry, selection->sites);
	if (ret < 0)
		return ret;
	site.info.flags |= flags | (ret ? HPROBE_LOOP_HEAD : 0);
	return hprobe_sites__add(selection->sites, &site);
}

static int select_task_sites(const struct selection *selection, const struct task *task)
{
	const struct hprobe_site_opts *opts = selection->opts;
	bool is_call = task->location->kind == HPROBE_LOCATION_ENTRY;
	u32 flags = (opts->entries ? HPROBE_ENTRY : 0) | (is_call ? 0 : HPROBE_NO_FRAME);
	size_t first = selection->sites->nr;
	struct hprobe_entry entry;
	int ret;

	ret = open_entry(selection, task, &entry);
	if (!ret && opts->returns && is_call)
		ret = select_return_sites(selection, task, &entry, &flags);
	if (!ret && flags & HPROBE_ENTRY)
		ret = select_entry_site(selection, &entry, flags);

	for (size_t i = first; !ret && i < selection->sites->nr; i++)
		selection->sites->entries[i].info.flags |=
			(entry.is_go ? HPROBE_GO : 0) |
			(entry.decoded->code->is_32bit ? HPROBE_32BIT : 0);
	return ret;
}

/* Merge two sites of one instruction: an entry and a return, or returns of two locations. */
static void merge_site(struct hprobe_site *into, const struct hprobe_site *other)
{
	const struct hprobe_site *entry = other->info.flags & HPROBE_ENTRY ? other : into;
	const struct hprobe_site *exit =
		into->info.flags & (HPROBE_RETURN | HPROBE_LOOPS_BACK) ? into : other;
	struct hprobe_site site = *entry;

	site.info.flags = into->info.flags | other->info.flags;
	site.info.branch = exit->info.branch;
	site.tail_mask = into->tail_mask | other->tail_mask;
	/* The probe may be disarmed only if both sites have HPROBE_IN_TAIL. */
	if ((into->info.flags ^ other->info.flags) & HPROBE_IN_TAIL)
		site.info.flags &= ~HPROBE_IN_TAIL;
	*into = site;
}

static void merge_sites(struct hprobe_sites *sites, size_t first)
{
	size_t last = first;

	if (sites->nr == first)
		return;
	qsort(&sites->entries[first], sites->nr - first, sizeof(*sites->entries), compare_sites);
	for (size_t i = first + 1; i < sites->nr; i++) {
		/* Inline instances that share an instruction are separate calls. */
		if (compare_sites(&sites->entries[last], &sites->entries[i]) ||
		    sites->entries[last].location->die_offset ||
		    sites->entries[i].location->die_offset)
			sites->entries[++last] = sites->entries[i];
		else
			merge_site(&sites->entries[last], &sites->entries[i]);
	}
	sites->nr = last + 1;
}

int hprobe_analyzer__select_sites(struct hprobe_analyzer *analyzer,
				  const struct hprobe_match *match,
				  const struct hprobe_site_opts *opts, struct hprobe_sites *sites,
				  struct hprobe_error *err)
{
	struct selection selection = {
		.analyzer = analyzer, .opts = opts, .sites = sites, .err = err
	};
	size_t first = sites->nr;
	int ret = 0;

	for (size_t i = 0; !ret && i < match->nr_locations; i++) {
		if (opts->entries || match->locations[i].kind == HPROBE_LOCATION_ENTRY)
			ret = hprobe_array__add(&selection.tasks,
						(struct task){ .location = &match->locations[i] });
	}
	if (!ret && !selection.tasks.nr && match->nr_locations)
		return hprobe_error__set(
			err, -EINVAL,
			"Only a function has a return, and this location is inside one or is an inline instance. Use uprobe: for it");
	hprobe_array__sort(&selection.tasks, compare_tasks);

	if (!ret && opts->returns && selection.tasks.nr > 1)
		ret = find_reentered(&selection);
	hprobe_array__for_each(&selection.tasks, task)
		ret = ret ?: select_task_sites(&selection, task);
	free(selection.tasks.entries);

	if (ret)
		sites->nr = first;
	merge_sites(sites, first);
	return ret == -ENOMEM ? hprobe_error__set(err, ret, "Out of memory") : ret;
}
