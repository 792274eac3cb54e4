// SPDX-License-Identifier: GPL-2.0
/*
 * kprobe_multi links. A link is for entries or for returns, has one cookie for
 * an address, and fails as a whole if ftrace does not know one of its functions.
 */
#include <unistd.h>
#include <api/fs/tracing_path.h>
#include <bpf/bpf.h>
#include <linux/filter.h>
#include "util/hidden-probe/arch/arch.h"
#include "util/hidden-probe/fetch/compiler.h"
#include "util/hidden-probe/core/group.h"
#include "kprobe.h"

/* Each rejection that is found by bisection costs links, and each link patches the kernel anew. */
constexpr int MAX_BISECTED_REJECTIONS = 64;

struct member {
	struct hprobe_kprobe *kprobe;
	u64 addr;
	u32 layer; /* how many earlier members have this address */
	bool returns;
	bool traceable;
};

struct members {
	HPROBE_ARRAY_OF(struct member);
	struct hprobe_error *err;
	unsigned int nr_rejections;
};

/* A kernel with such links gets as far as finding that this one has no functions. */
static bool is_available(void)
{
	LIBBPF_OPTS(bpf_prog_load_opts, opts, .expected_attach_type = BPF_TRACE_KPROBE_MULTI);
	const struct bpf_insn nothing[] = { BPF_MOV64_IMM(BPF_REG_0, 0), BPF_EXIT_INSN() };
	int ret, prog = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", nothing, 2, &opts);

	/* Loading the real program will report the cause. */
	if (prog < 0)
		return true;
	ret = bpf_link_create(prog, 0, BPF_TRACE_KPROBE_MULTI, NULL);
	close(prog);
	return ret != -EOPNOTSUPP;
}

bool hprobe_kprobes__has_multi_links(struct hprobe_kprobe_table *table)
{
	if (table->has_multi_links < 0)
		table->has_multi_links = is_available();
	return table->has_multi_links;
}

bool hprobe_kprobes__uses_fgraph(struct hprobe_kprobe_table *table)
{
	if (table->uses_fgraph < 0)
		table->uses_fgraph = !!hprobe_ksyms__find_by_name(&table->kernel->ksyms, "vmlinux",
								  "fprobe_return");
	return table->uses_fgraph;
}

static const char *check_site(struct hprobe_bpf *bpf, const struct hprobe_event *event,
			      const struct hprobe_site *site)
{
	bool at_return = hprobe_spec__is_return(event->request->spec);
	u64 saved_regs = BIT(HPROBE_REG_NONE) | (at_return ? hprobe_arch.fgraph_return_regs :
							     hprobe_arch.fgraph_entry_regs);

	if (!hprobe_kprobes__has_multi_links(bpf->kprobes))
		return "needs a kernel built with CONFIG_FPROBE";
	if (site->location->kind != HPROBE_LOCATION_ENTRY)
		return "takes only the start of a function";
	if ((hprobe_args__get_regs(event->args) & ~saved_regs ||
	     hprobe_args__get_entry_regs(event->args) &
		     ~(BIT(HPROBE_REG_NONE) | hprobe_arch.fgraph_entry_regs)) &&
	    hprobe_kprobes__uses_fgraph(bpf->kprobes))
		return "on this kernel saves only the registers that pass arguments and results";
	if (hprobe_event__has_key(event, HPROBE_OPERAND_STACK) &&
	    hprobe_kprobes__uses_fgraph(bpf->kprobes))
		return "on this kernel does not save the flags, which the key stack needs";
	return NULL;
}

static int create_link(const struct member *members, size_t nr)
{
	LIBBPF_OPTS(bpf_link_create_opts, opts);
	struct hprobe_bpf *bpf = members->kprobe->bpf;
	unsigned long *addrs = calloc(2 * nr, sizeof(*addrs)), *cookies = addrs + nr;
	bool shared = false;
	int fd, ret;

	if (!addrs)
		return -ENOMEM;
	for (size_t i = 0; i < nr; i++) {
		addrs[i] = members[i].addr;
		cookies[i] = hprobe_kprobe__get_cookie(members[i].kprobe);
		shared |= members[i].kprobe->event != members->kprobe->event;
	}
	opts.kprobe_multi.flags = members->returns ? BPF_F_KPROBE_MULTI_RETURN : 0;
	opts.kprobe_multi.cnt = nr;
	opts.kprobe_multi.addrs = addrs;
	opts.kprobe_multi.cookies = (const __u64 *)cookies;
	fd = bpf_link_create(bpf_program__fd(bpf->skel->progs.hprobe_kprobes), 0,
			     BPF_TRACE_KPROBE_MULTI, &opts);
	free(addrs);

	ret = hprobe_link_fds__add(&bpf->link_fds, fd);
	for (size_t i = 0; !ret && i < nr; i++) {
		members[i].kprobe->fd = fd;
		members[i].kprobe->leader = members->kprobe;
		members[i].kprobe->shares_link = shared;
		members[i].kprobe->event->attach = HPROBE_ATTACH_MULTI;
	}
	return ret;
}

static int reject_member(const struct member *member, int code, struct hprobe_error *err)
{
	const char *symbol = member->kprobe->site->location->symbol;

	if (code == -EINVAL)
		hprobe_error__set(err, code, "ftrace does not know %s, which may be notrace.\n%s",
				  symbol, "Probe a caller instead.");
	else
		hprobe_error__set_errno(err, code, "probe %s", symbol);
	return hprobe_event__reject(member->kprobe->event, code, err);
}

static int attach_by_bisection(struct members *all, const struct member *members, size_t nr)
{
	int ret = create_link(members, nr);

	if (!ret)
		return 0;
	if (ret != -EINVAL)
		return hprobe_error__set_errno(all->err, ret, "probe %zu kernel functions", nr);
	if (nr > 1) {
		ret = attach_by_bisection(all, members, nr / 2);
		return ret ?: attach_by_bisection(all, members + nr / 2, nr - nr / 2);
	}
	if (++all->nr_rejections <= MAX_BISECTED_REJECTIONS)
		return reject_member(members, ret, all->err);
	return hprobe_error__set(
		all->err, -E2BIG, "%s\n%s",
		"Many of these functions take no probe, and tracefs does not say which.",
		"Mount it at /sys/kernel/tracing, or name fewer.");
}

static int compare_addrs(const void *a, const void *b)
{
	const struct member *left = a, *right = b;

	return hprobe_compare_u64(left->addr, right->addr) ?: left->returns - right->returns;
}

/* Zero for members that can share a link. Returns come first, as for other probes. */
static int compare_links(const void *a, const void *b)
{
	const struct member *left = a, *right = b;

	return (right->returns - left->returns) ?: (int)(left->layer - right->layer);
}

/* The list has the address of each call to ftrace, which may follow a CFI marker. */
static void mark_traceable(struct members *all, const struct hprobe_ksyms *ksyms, FILE *list)
{
	char *line = NULL;
	size_t size;

	while (getline(&line, &size, list) > 0) {
		u64 addr = strtoull(line, NULL, 16);
		const struct hprobe_ksym *sym = hprobe_ksyms__find_by_address(ksyms, addr);
		struct member *member, key = { .addr = sym ? sym->addr : 0 };

		for (int returns = 0; addr - key.addr <= sizeof(u32) && returns < 2; returns++) {
			key.returns = returns;
			member = bsearch(&key, all->entries, all->nr, sizeof(key), compare_addrs);
			if (member)
				member[-(long)member->layer].traceable = true;
		}
	}
	free(line);
}

/* Reject those that ftrace's own list lacks. The members must be in the order of addresses. */
static int reject_untraceable(struct members *all, const struct hprobe_ksyms *ksyms)
{
	char *path = get_tracing_file("available_filter_functions_addrs");
	FILE *list = path ? fopen(path, "re") : NULL;
	int ret = 0;

	put_tracing_file(path);
	if (!list)
		return 0;
	mark_traceable(all, ksyms, list);
	fclose(list);
	hprobe_array__for_each(all, member) {
		if (!ret && !member[-(long)member->layer].traceable)
			ret = reject_member(member, -EINVAL, all->err);
	}
	return ret;
}

/* The members that are still to be attached, in the order of addresses. */
static int collect_members(struct members *all, struct hprobe_kprobe_table *table)
{
	int ret = 0;

	all->nr = 0;
	hprobe_array__for_each(&table->kprobes, kprobe) {
		struct member member = {
			.kprobe = kprobe,
			.addr = kprobe->site->addr,
			.returns = hprobe_kprobe__is_return(kprobe),
		};

		if (kprobe->ops == &hprobe_kprobe_multi_ops && !kprobe->event->skipped &&
		    kprobe->fd < 0)
			ret = hprobe_array__add(all, member);
		if (ret)
			return ret;
	}
	hprobe_array__sort(all, compare_addrs);
	for (size_t i = 1; i < all->nr; i++) {
		if (!compare_addrs(&all->entries[i - 1], &all->entries[i]))
			all->entries[i].layer = all->entries[i - 1].layer + 1;
	}
	return 0;
}

static int attach_links(struct members *all, bool bisect)
{
	const struct member *members = all->entries;
	int ret = 0;

	hprobe_array__sort(all, compare_links);
	for (size_t i = 0, end = 0; !ret && i < all->nr; i = end) {
		while (end < all->nr && !compare_links(&members[i], &members[end]))
			end++;
		ret = bisect ? attach_by_bisection(all, members + i, end - i) :
			       create_link(members + i, end - i);
	}
	return ret;
}

static int attach_sites(struct hprobe_link *link, struct hprobe_error *err)
{
	struct hprobe_kprobe_table *table = link->bpf->kprobes;
	struct members all = { .err = err };
	int ret = collect_members(&all, table);

	/* ftrace's list is as slow to read as kallsyms, and most globs can do without. */
	if (!ret && attach_links(&all, false)) {
		ret = collect_members(&all, table) ?:
						     reject_untraceable(&all, &table->kernel->ksyms);
		ret = ret ?: collect_members(&all, table);
		ret = ret ?: attach_links(&all, true);
	}
	free(all.entries);
	return ret;
}

const struct hprobe_link_ops hprobe_kprobe_multi_ops = {
	.name = "multi",
	.is_available = is_available,
	.check_site = check_site,
	.attach_sites = attach_sites,
	.read_misses = hprobe_kprobe_multi__read_misses,
};
