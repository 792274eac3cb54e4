/* SPDX-License-Identifier: GPL-2.0 */
/* The resolve stage for kernel probes. */
#ifndef __PERF_HIDDEN_PROBE_RESOLVE_KERNEL_H
#define __PERF_HIDDEN_PROBE_RESOLVE_KERNEL_H

#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/core/location.h"
#include "util/hidden-probe/parse/spec.h"
#include "util/hidden-probe/symbol/kallsyms.h"
#include "util/hidden-probe/symbol/btf.h"

struct hprobe_resolver;

/* The symbols and types of the running kernel. Each is read on first use. */
struct hprobe_kernel {
	struct hprobe_ksyms ksyms;
	struct hprobe_ktypes types;
	struct hprobe_resolver *resolver; /* for @vmlinux, once that has been searched for */
	char *vmlinux;
};

struct hprobe_kernel *hprobe_kernel__new(void);
void hprobe_kernel__delete(struct hprobe_kernel *kernel);
/* Exchange the symbols and types of @a and @b, so that one need not read them again. */
void hprobe_kernel__swap_tables(struct hprobe_kernel *a, struct hprobe_kernel *b);
/* Returns the BTF of vmlinux, or NULL. */
struct btf *hprobe_kernel__get_btf(struct hprobe_kernel *kernel);
/* Set @matches to at least one match with at least one location each, or fail. */
[[nodiscard]] int hprobe_kernel__resolve(struct hprobe_kernel *kernel,
					 const struct hprobe_spec *spec,
					 struct hprobe_matches *matches, struct hprobe_error *err);

/* kernel-names.c */
[[nodiscard]] int hprobe_ksyms__resolve(const struct hprobe_ksyms *ksyms,
					const struct hprobe_spec *spec,
					struct hprobe_matches *matches, struct hprobe_error *err);

/* kernel-source.c */
/* Returns the running kernel's vmlinux or NULL, and converts *@addr from kallsyms to that file. */
struct hprobe_binary *hprobe_kernel__open_vmlinux(struct hprobe_kernel *kernel, u64 *addr);
[[nodiscard]] int hprobe_kernel__resolve_source(struct hprobe_kernel *kernel,
						const struct hprobe_spec *spec,
						struct hprobe_matches *matches,
						struct hprobe_error *err);
/* Replace @matches, which may be empty, if the kernel's DWARF shows inline instances. */
[[nodiscard]] int hprobe_kernel__add_inlined(struct hprobe_kernel *kernel,
					     const struct hprobe_spec *spec,
					     struct hprobe_matches *matches);

#endif /* __PERF_HIDDEN_PROBE_RESOLVE_KERNEL_H */
