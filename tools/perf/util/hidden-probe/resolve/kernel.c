// SPDX-License-Identifier: GPL-2.0
/* Resolves the spec of a kernel probe with kallsyms, or with the kernel's DWARF. */
#include <unistd.h>
#include <linux/zalloc.h>
#include "resolve.h"
#include "kernel.h"

struct hprobe_kernel *hprobe_kernel__new(void)
{
	return zalloc(sizeof(struct hprobe_kernel));
}

void hprobe_kernel__delete(struct hprobe_kernel *kernel)
{
	if (!kernel)
		return;
	hprobe_resolver__delete(kernel->resolver);
	free(kernel->vmlinux);
	hprobe_ktypes__exit(&kernel->types);
	hprobe_ksyms__exit(&kernel->ksyms);
	free(kernel);
}

void hprobe_kernel__swap_tables(struct hprobe_kernel *a, struct hprobe_kernel *b)
{
	struct hprobe_ksyms ksyms = a->ksyms;
	struct hprobe_ktypes types = a->types;

	a->ksyms = b->ksyms;
	a->types = b->types;
	b->ksyms = ksyms;
	b->types = types;
}

struct btf *hprobe_kernel__get_btf(struct hprobe_kernel *kernel)
{
	return hprobe_ktypes__get_btf(&kernel->types, NULL);
}

static int check_addresses(const struct hprobe_ksyms *ksyms, struct hprobe_error *err)
{
	const char *remedy = "Perf needs CAP_SYSLOG, and sysctl kernel.kptr_restrict below 2.";

	if (ksyms->entries->addr)
		return 0;
	if (geteuid())
		remedy = "Run perf as root, or with CAP_SYSLOG, CAP_BPF and CAP_PERFMON.";
	return hprobe_error__set(
		err, -EOPNOTSUPP,
		"The kernel hides the addresses of its functions from this user.\n%s", remedy);
}

int hprobe_kernel__resolve(struct hprobe_kernel *kernel, const struct hprobe_spec *spec,
			   struct hprobe_matches *matches, struct hprobe_error *err)
{
	int ret = hprobe_ksyms__read(&kernel->ksyms, err) ?: check_addresses(&kernel->ksyms, err);

	if (ret)
		return ret;
	if (spec->where == HPROBE_WHERE_LINE &&
	    hprobe_ksyms__find_by_name(&kernel->ksyms, NULL, spec->file))
		return hprobe_error__set(
			err, -EINVAL,
			"%s is a function. A line is FILE.c:LINE, counted from the top.",
			spec->file);
	if (spec->file)
		return hprobe_kernel__resolve_source(kernel, spec, matches, err);
	ret = hprobe_ksyms__resolve(&kernel->ksyms, spec, matches, err);
	if (ret && ret != -ENOENT)
		return ret;
	/* A function without a symbol may have been inlined everywhere. */
	if (hprobe_kernel__add_inlined(kernel, spec, matches))
		return -ENOMEM;
	return matches->nr ? 0 : ret;
}
