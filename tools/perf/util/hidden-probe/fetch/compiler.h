/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The fetch stage compiles arguments and filters. Its input is an event with its
 * locations and sites, and the types from BTF or DWARF. Its output is the layout of
 * the event's fields, and a bytecode program for each site, which the back end interprets.
 */
#ifndef __PERF_HIDDEN_PROBE_FETCH_COMPILER_H
#define __PERF_HIDDEN_PROBE_FETCH_COMPILER_H

#include <stdio.h>
#include <linux/types.h>

struct hprobe_args;
struct hprobe_compiler;
struct hprobe_error;
struct hprobe_event;
struct hprobe_field;
struct hprobe_kernel;
struct hprobe_layout;
struct hprobe_plan;
struct hprobe_site;

/* It owns all that it compiles. */
struct hprobe_compiler *hprobe_compiler__new(struct hprobe_kernel *kernel);
void hprobe_compiler__delete(struct hprobe_compiler *compiler);

/* Set event->args, which stays NULL if the event has nothing to fetch. */
[[nodiscard]] int hprobe_compiler__compile(struct hprobe_compiler *compiler,
					   struct hprobe_event *event, struct hprobe_error *err);

/* Once the sites are selected, generate the program of each and set @plan->bytecode. */
[[nodiscard]] int hprobe_compiler__link(struct hprobe_compiler *compiler, struct hprobe_plan *plan);

/*
 * Return the set of registers that a moved probe must leave unchanged.
 * HPROBE_REG_NONE stands for memory.
 */
u64 hprobe_args__get_regs(const struct hprobe_args *args);
/* The same for the values that a return event saves at the entry. */
u64 hprobe_args__get_entry_regs(const struct hprobe_args *args);
/* Whether it is a return event that needs entry sites, for its arguments or its duration. */
bool hprobe_args__saves_values(const struct hprobe_args *args);
/* Whether the user sites of the event get HPROBE_PREFAULT. @args may be NULL. */
bool hprobe_args__needs_prefault(const struct hprobe_args *args);
/* The value of hprobe_bpf_site.args for @site. */
u32 hprobe_args__get_program(const struct hprobe_args *args, const struct hprobe_site *site);

/* Returns the field called @name, or NULL. */
const struct hprobe_field *hprobe_args__find_field(const struct hprobe_args *args,
						   const char *name);

/* @args may be NULL, which has no fields. */
const struct hprobe_layout *hprobe_args__get_layout(const struct hprobe_args *args);
/* What follows "format:" in a tracepoint's format file. @args may be NULL. */
void hprobe_args__print_format(const struct hprobe_args *args, FILE *out);

#endif /* __PERF_HIDDEN_PROBE_FETCH_COMPILER_H */
