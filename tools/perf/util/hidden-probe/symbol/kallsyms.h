/* SPDX-License-Identifier: GPL-2.0 */
/* The functions of the running kernel and its modules, from kallsyms. It needs no session. */
#ifndef __PERF_HIDDEN_PROBE_SYMBOL_KALLSYMS_H
#define __PERF_HIDDEN_PROBE_SYMBOL_KALLSYMS_H

#include "name.h"

struct hprobe_ksym {
	u64 addr;	    /* first, for hprobe_compare_keys(); 0 if the kernel hides it */
	const char *name;   /* with the compiler's suffixes */
	const char *module; /* or NULL */
	u32 size;	    /* 0 if not known */
	u16 source_len;	    /* of @name without those suffixes */
	u8 suffix;	    /* enum hprobe_suffix */
	bool boot_only;	    /* its code was freed after boot */
};

struct hprobe_ksyms {
	HPROBE_ARRAY_OF(struct hprobe_ksym); /* by address */
	struct hprobe_ksym_names *names;
};

/* The symbols of one name in the source: its copies in all modules, clones and parts. */
struct hprobe_kfunction {
	const char *name;
	const struct hprobe_ksym *const *symbols;
	size_t nr;
};

/* A result other than 0 ends the walk. */
typedef int (*hprobe_kfunction_fn)(const struct hprobe_kfunction *function, void *data);

/* @ksyms starts out zeroed. A second call does nothing. */
[[nodiscard]] int hprobe_ksyms__read(struct hprobe_ksyms *ksyms, struct hprobe_error *err);
void hprobe_ksyms__exit(struct hprobe_ksyms *ksyms);

/* The function around @addr, or NULL. */
const struct hprobe_ksym *hprobe_ksyms__find_by_address(const struct hprobe_ksyms *ksyms, u64 addr);
/* The first symbol called @name, or NULL. @module may be NULL for any, or "vmlinux" for none. */
const struct hprobe_ksym *hprobe_ksyms__find_by_name(const struct hprobe_ksyms *ksyms,
						     const char *module, const char *name);
bool hprobe_ksym__is_in(const struct hprobe_ksym *sym, const char *module);
/* Its name without suffixes, which may be put in the KSYM_NAME_LEN + 1 bytes at @name. */
const char *hprobe_ksym__get_source_name(const struct hprobe_ksym *sym, char *name);

/*
 * Call @fn, in the order of names, for each function of @module whose name is
 * @pattern, or matches it if @glob. Code that ran only at boot is left out.
 */
[[nodiscard]] int hprobe_ksyms__visit_by_function(const struct hprobe_ksyms *ksyms,
						  const char *module, const char *pattern,
						  bool glob, hprobe_kfunction_fn fn, void *data);

#endif /* __PERF_HIDDEN_PROBE_SYMBOL_KALLSYMS_H */
