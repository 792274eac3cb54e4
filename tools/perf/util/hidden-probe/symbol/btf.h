/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The layout of the kernel's structures, for the few programs that need it. With
 * CO-RE instead, libbpf would parse the kernel's BTF in every run.
 */
#ifndef __PERF_HIDDEN_PROBE_SYMBOL_BTF_H
#define __PERF_HIDDEN_PROBE_SYMBOL_BTF_H

#include <stddef.h>
#include "util/hidden-probe/core/array.h"

struct btf;
struct hprobe_kbtf;

struct hprobe_btf_member {
	s32 *offset; /* gets the result */
	const char *type;
	const char *path[3]; /* a member, a member of that, and NULL */
};

/* Let libbpf print only under -v, since each failure gets a message of our own. */
void hprobe_set_libbpf_logging(void);

/* The kernel's own BTF, or NULL. */
struct btf *hprobe_btf__load(void);

/* Returns false if @btf is NULL, or lacks one of the members. */
bool hprobe_btf__find_members(const struct btf *btf, const struct hprobe_btf_member *members,
			      size_t nr);

/*
 * kernel-btf.c: the BTF of the running kernel and its modules. Each is parsed when first asked
 * for.
 */

/* It starts out zeroed. */
struct hprobe_ktypes {
	HPROBE_ARRAY_OF(struct hprobe_kbtf);
	char text[4096]; /* the declaration being printed */
	size_t len;
};

void hprobe_ktypes__exit(struct hprobe_ktypes *types);

/* The BTF of @module, or the kernel's own for NULL. NULL if there is none. */
struct btf *hprobe_ktypes__get_btf(struct hprobe_ktypes *types, const char *module);
/* The id of the function @name in that BTF, or a negative errno. */
[[nodiscard]] int hprobe_ktypes__find_function(struct hprobe_ktypes *types, const char *module,
					       const char *name);
/* Whether the kernel's struct @type has @member. */
bool hprobe_ktypes__has_member(struct hprobe_ktypes *types, const char *type, const char *member);
/* The C declaration of that function, which the caller frees, or NULL. */
char *hprobe_ktypes__format_prototype(struct hprobe_ktypes *types, const char *module,
				      const char *name);

#endif /* __PERF_HIDDEN_PROBE_SYMBOL_BTF_H */
