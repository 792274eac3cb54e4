/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The output of the resolve stage: for each event that a spec stands for, the
 * locations in code that it means.
 */
#ifndef __PERF_HIDDEN_PROBE_CORE_LOCATION_H
#define __PERF_HIDDEN_PROBE_CORE_LOCATION_H

#include <stddef.h>
#include <linux/compiler.h>
#include <linux/types.h>

struct hprobe_binary;

enum hprobe_location_kind {
	HPROBE_LOCATION_ENTRY,	 /* the first instruction of a function */
	HPROBE_LOCATION_INLINED, /* where an inline instance starts */
	HPROBE_LOCATION_INSIDE,	 /* an offset, an address or a line */
	HPROBE_LOCATION_USDT,
};

/* Its binary and strings live as long as the resolver that found it. */
struct hprobe_location {
	enum hprobe_location_kind kind;
	struct hprobe_binary *binary; /* NULL in the kernel */
	u64 addr;		      /* as nm or kallsyms prints it */
	u64 func_addr;		      /* of the function around it */
	u64 func_size;		      /* 0 if not known */
	const char *symbol;	      /* of that function, or NULL */
	const char *module;	      /* NULL outside kernel modules */
	const char *reason;	      /* for -v: "symbol", "clone", "inline instance" */
	bool unique;		      /* no other kernel symbol has this name */
	bool changed_abi;	      /* a clone, whose arguments may have moved */
	u64 die_offset;		      /* of an inline instance, for hprobe_units__get_die() */
	u64 edge_source;	      /* if not 0, only the edge from this instruction counts */
	u64 semaphore;		      /* USDT: its address, or 0 */
	const char *usdt_args;	      /* USDT: as the note has them */
};

/* Whether the key "caller" names the function around @location, and not that function's caller. */
static inline bool hprobe_location__is_own_caller(const struct hprobe_location *location)
{
	return location->kind == HPROBE_LOCATION_INLINED || location->kind == HPROBE_LOCATION_USDT;
}

struct hprobe_match {
	char *name;   /* of a glob's member, as if typed alone; otherwise NULL */
	char *note;   /* what a reader of the count must know, or NULL */
	bool inexact; /* the hits may differ from the calls, and @note gives the reason */
	struct hprobe_location *locations;
	size_t nr_locations;
};

struct hprobe_matches {
	struct hprobe_match *entries;
	size_t nr;
	size_t allocated;
	bool glob;	   /* members that reject a probe are skipped, and are no error */
	size_t nr_skipped; /* names that fit the glob and are no code to probe */
};

/* Append an empty match that takes over @name. Earlier ones may move. */
struct hprobe_match *hprobe_matches__add(struct hprobe_matches *matches, char *name);
void hprobe_matches__exit(struct hprobe_matches *matches);

/* Append a copy of @location, unless it is no inline instance and the match has its address. */
[[nodiscard]] int hprobe_match__add_location(struct hprobe_match *match,
					     const struct hprobe_location *location);

/* Append a sentence to the note of @match, unless it has that sentence already. */
[[nodiscard]] int hprobe_match__add_note(struct hprobe_match *match, const char *fmt, ...)
	__printf(2, 3);
/* The same, for evidence that the hits may differ from the calls. It marks the row as inexact. */
#define hprobe_match__mark_inexact(match, ...) \
	((match)->inexact = true, hprobe_match__add_note(match, __VA_ARGS__))

#endif /* __PERF_HIDDEN_PROBE_CORE_LOCATION_H */
