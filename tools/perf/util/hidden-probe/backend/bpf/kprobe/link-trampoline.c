// SPDX-License-Identifier: GPL-2.0
/*
 * fentry and fexit. The kernel ties such a program to one function when it is
 * loaded, so each site gets a copy of instructions that libbpf has relocated
 * already. The copy also has its own count of the runs that the kernel skipped.
 */
#include <string.h>
#include <unistd.h>
#include <bpf/bpf.h>
#include <symbol/kallsyms.h>
#include "kprobe.h"

/* The function as the kernel knows it. */
struct attach_target {
	int btf; /* a descriptor, or 0 for the kernel's own */
	int id;
};

/*
 * The kernel finds the address of a BTF function by its name. Until Linux 6.4, which
 * added bpf_prog_aux.mod, it searches vmlinux and then every module for the first match.
 */
static bool is_name_shadowed(struct hprobe_kprobe_table *table,
			     const struct hprobe_location *location)
{
	if (!location->module)
		return false;
	hprobe_array__for_each(&table->kernel->ksyms, sym) {
		if (sym->addr != location->addr && !strcmp(sym->name, location->symbol))
			return !hprobe_ktypes__has_member(&table->kernel->types, "bpf_prog_aux",
							  "mod");
	}
	return false;
}

static const char *check_site(struct hprobe_bpf *bpf, const struct hprobe_event *event,
			      const struct hprobe_site *site)
{
	const struct hprobe_location *location = site->location;

	if (location->kind != HPROBE_LOCATION_ENTRY)
		return "takes only the start of a function";
	if (event->request->end || event->request->tracking == HPROBE_TRACK_END)
		return "does not combine with --end-event";
	if (event->request->tracking == HPROBE_TRACK_PATH && bpf->uprobes)
		return "does not combine with user probes in a call tree";
	if (event->plan->options.sampling && !hprobe_request__is_auxiliary(event->request))
		return "gives no registers, which samples need";
	if (event->args || event->request->filter)
		return "gives no registers, which arguments and filters need";
	/* A trampoline passes on only the arguments that BTF lists for the name. */
	if (!location->unique || location->changed_abi)
		return "takes only a name that stands for one function, and no clone";
	if (is_name_shadowed(bpf->kprobes, location))
		return "on this kernel takes no name that vmlinux or another module also has";
	return NULL;
}

static int open_module_btf(const char *module)
{
	char name[KSYM_NAME_LEN];

	for (u32 id = 0; !bpf_btf_get_next_id(id, &id);) {
		struct bpf_btf_info info = { .name = (uintptr_t)name, .name_len = sizeof(name) };
		int fd = bpf_btf_get_fd_by_id(id);

		if (fd < 0)
			continue;
		if (!bpf_btf_get_info_by_fd(fd, &info, &(u32){ sizeof(info) }) && info.kernel_btf &&
		    !strcmp(name, module))
			return fd;
		close(fd);
	}
	return -ENOENT;
}

static enum bpf_attach_type get_attach_type(const struct hprobe_kprobe *kprobe)
{
	return hprobe_kprobe__is_return(kprobe) ? BPF_TRACE_FEXIT : BPF_TRACE_FENTRY;
}

static int load_program(const struct hprobe_kprobe *kprobe, const struct attach_target *target)
{
	LIBBPF_OPTS(bpf_prog_load_opts, opts, .expected_attach_type = get_attach_type(kprobe),
		    .attach_btf_id = target->id, .attach_btf_obj_fd = target->btf);
	struct bpf_program *model = kprobe->bpf->skel->progs.hprobe_trampoline;

	return bpf_prog_load(BPF_PROG_TYPE_TRACING, bpf_program__name(model), "GPL",
			     bpf_program__insns(model), bpf_program__insn_cnt(model), &opts);
}

/* Sets the descriptors of the program and of its link in @fds, or neither. */
static int attach_program(const struct hprobe_kprobe *kprobe, const struct attach_target *target,
			  int *fds)
{
	LIBBPF_OPTS(bpf_link_create_opts, opts,
		    .tracing.cookie = hprobe_kprobe__get_cookie(kprobe));

	fds[0] = load_program(kprobe, target);
	if (fds[0] < 0)
		return fds[0];
	fds[1] = bpf_link_create(fds[0], 0, get_attach_type(kprobe), &opts);
	if (fds[1] >= 0)
		return 0;
	close(fds[0]);
	return fds[1];
}

/* With the link @own that was just made, this finds a tool that was a moment quicker. */
static int check_foreign_trampolines(const struct hprobe_kprobe *kprobe,
				     const struct attach_target *target, int own)
{
	struct hprobe_foreign_trampolines *trampolines = &kprobe->bpf->kprobes->foreign_trampolines;

	hprobe_foreign_trampolines__update(trampolines, own);
	if (kprobe->event->request->spec->attach == HPROBE_ATTACH_FENTRY)
		return 0;
	return hprobe_foreign_trampolines__has_function(trampolines, target->id) ? -EBUSY : 0;
}

static int attach_all(struct hprobe_kprobe *kprobes, size_t nr, const struct attach_target *target)
{
	int fds[4], ret = check_foreign_trampolines(kprobes, target, -1);
	size_t done = 0;

	while (!ret && done < nr) {
		ret = attach_program(&kprobes[done], target, &fds[2 * done]);
		if (!ret)
			ret = check_foreign_trampolines(kprobes, target, fds[2 * done++ + 1]);
	}
	/* Half of a pair must go, or the kprobes that replace it would count twice. */
	for (size_t i = 0; i < 2 * done; i++) {
		if (ret)
			close(fds[i]);
		else
			ret = hprobe_link_fds__add(&kprobes->bpf->link_fds, fds[i]);
	}
	for (size_t i = 0; !ret && i < nr; i++) {
		kprobes[i].fd = fds[2 * i];
		kprobes[i].btf_id = target->id;
	}
	return ret;
}

/* Attaches all the sites, or none. */
static int attach_sites(struct hprobe_link *link, struct hprobe_error *err)
{
	struct hprobe_kprobe *kprobes = to_kprobe_link(link)->kprobes;
	struct hprobe_ktypes *types = &link->bpf->kernel->types;
	const struct hprobe_location *location = kprobes->site->location;
	struct attach_target target = {};
	int ret;

	target.id = hprobe_ktypes__find_function(types, location->module, location->symbol);
	if (target.id >= 0 && location->module)
		target.btf = open_module_btf(location->module);
	if (target.id < 0 || target.btf < 0)
		return hprobe_error__set(
			err, -ENOENT,
			"attach=fentry needs BTF, and %s has none. Leave the term out.",
			location->symbol);

	ret = attach_all(kprobes, to_kprobe_link(link)->nr, &target);
	if (target.btf)
		close(target.btf);
	if (!ret)
		return 0;
	hprobe_error__set_errno(err, ret, "attach a trampoline to %s", location->symbol);
	return hprobe_error__append(
		err, ret, "\n%s",
		"attach=fentry takes no function that is variadic or notrace. Leave the term out.");
}

const struct hprobe_link_ops hprobe_kprobe_trampoline_ops = {
	.name = "fentry",
	.check_site = check_site,
	.attach_sites = attach_sites,
	.read_misses = hprobe_kprobe_trampoline__read_misses,
};
