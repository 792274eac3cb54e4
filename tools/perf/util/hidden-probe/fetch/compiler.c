// SPDX-License-Identifier: GPL-2.0
/*
 *   text --parse--> arguments --bind--> fields --generate--> a program for each location
 *                                                --link----> a program for each site
 *
 * The program of a location refers to the registers at the location, or after the return.
 * Linking adjusts it for the instruction that site selection chose.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/bits.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/resolve/kernel.h"
#include "util/hidden-probe/core/plan.h"
#include "util/hidden-probe/parse/spec.h"
#include "compiler.h"
#include "codegen.h"
#include "fields.h"
#include "util/hidden-probe/parse/filter.h"
#include "frame.h"
#include "operands.h"

/* A range of a table of instructions. */
struct program {
	u32 start;
	u32 nr;
};

struct hprobe_args {
	struct list_head node;
	const struct hprobe_event *event;
	struct hprobe_layout layout;
	struct hprobe_operands operands;
	u64 regs;
	u64 entry_regs; /* that the save part reads */
	bool saves_values;
	bool needs_prefault;
	u32 *site_programs;
	struct program location_programs[];
};

struct table {
	struct hprobe_bytecode code;
	struct program last;
};

struct hprobe_compiler {
	struct list_head compiled;
	struct hprobe_frame_cache cache;
	struct table for_locations;
	struct table for_sites;
};

struct hprobe_compiler *hprobe_compiler__new(struct hprobe_kernel *kernel)
{
	struct hprobe_compiler *compiler = zalloc(sizeof(*compiler));

	if (!compiler)
		return NULL;
	INIT_LIST_HEAD(&compiler->compiled);
	compiler->cache.kernel = kernel;
	compiler->cache.types = &kernel->types;
	return compiler;
}

void hprobe_compiler__delete(struct hprobe_compiler *compiler)
{
	struct hprobe_args *args, *next;

	if (!compiler)
		return;
	list_for_each_entry_safe(args, next, &compiler->compiled, node) {
		hprobe_layout__exit(&args->layout);
		free(args->site_programs);
		free(args);
	}
	hprobe_frame_cache__exit(&compiler->cache);
	free(compiler->for_locations.code.entries);
	free(compiler->for_sites.code.entries);
	free(compiler);
}

/* The program that was appended from @start on. The members of a glob mostly share one. */
static struct program finish_program(struct table *table, size_t start)
{
	struct program program = { start, table->code.nr - start };
	const struct hprobe_op *ops = table->code.entries;

	if (program.nr == table->last.nr &&
	    !memcmp(ops + start, ops + table->last.start, program.nr * sizeof(*ops)))
		table->code.nr = start;
	else
		table->last = program;
	return table->last;
}

static bool reads_memory(const struct hprobe_op *op)
{
	return op->code == HPROBE_OP_LOAD || op->code == HPROBE_OP_STRING ||
	       op->code == HPROBE_OP_BYTES;
}

/* Whether instruction @index of the program @ops is in its save part. */
static bool is_in_save_part(const struct hprobe_op *ops, size_t index)
{
	return ops->no && index >= ops->no;
}

/* Whether @op, which is not the first of its program, reads memory other than a stack slot. */
static bool may_fault(const struct hprobe_op *op)
{
	bool is_stack_slot = op[-1].code == HPROBE_OP_REG &&
			     (op[-1].arg == HPROBE_REG_SP || op[-1].arg == HPROBE_REG_FP);

	return reads_memory(op) && !(op->code == HPROBE_OP_LOAD && is_stack_slot);
}

static void record_requirements(struct hprobe_args *args, struct hprobe_op *ops, size_t nr)
{
	for (const struct hprobe_op *op = ops; op < ops + nr; op++) {
		bool is_saving = is_in_save_part(ops, op - ops);
		u64 *regs = is_saving ? &args->entry_regs : &args->regs;

		/* Linking can make up for a change of the stack pointer, except in a sum. */
		if (op->code == HPROBE_OP_ADD_REG ||
		    (op->code == HPROBE_OP_REG && op->arg != HPROBE_REG_SP))
			*regs |= BIT(op->arg);
		if (reads_memory(op)) {
			*regs |= BIT(HPROBE_REG_NONE);
			if (!is_saving && may_fault(op))
				ops->imm = op - ops;
		}
	}
	args->saves_values |= ops->no != 0;
	args->needs_prefault |= ops->imm != 0;
}

static int generate_programs(struct hprobe_compiler *compiler, struct hprobe_event *event,
			     const struct hprobe_codegen_input *source)
{
	struct hprobe_bytecode *code = &compiler->for_locations.code;
	size_t nr_locations = event->match->nr_locations;
	struct hprobe_args *args;

	args = zalloc(sizeof(*args) + nr_locations * sizeof(*args->location_programs));
	if (!args)
		return -ENOMEM;
	list_add_tail(&args->node, &compiler->compiled);
	args->event = event;

	for (size_t i = 0; i < nr_locations; i++) {
		size_t start = code->nr;
		int ret = hprobe_bytecode__generate(code, source, i);

		if (ret)
			return ret;
		record_requirements(args, code->entries + start, code->nr - start);
		args->location_programs[i] = finish_program(&compiler->for_locations, start);
	}
	event->args = args;
	return 0;
}

int hprobe_compiler__compile(struct hprobe_compiler *compiler, struct hprobe_event *event,
			     struct hprobe_error *err)
{
	const struct hprobe_options *options = &event->plan->options;
	const char *text = event->request->filter;
	struct hprobe_scanner scan = { text, text, err };
	struct hprobe_fields fields = {};
	struct hprobe_filter filter;
	bool has_rows = !hprobe_request__is_auxiliary(event->request);
	bool is_aggregated = has_rows && options->aggregation && !options->call_tree;
	const char *match_field = event->request->match_field;
	struct hprobe_codegen_input source = { &fields, &filter, &scan,
					       (has_rows && options->sampling) || is_aggregated ||
						       match_field };
	static const struct hprobe_operands no_operands;
	int ret;

	/* A path takes no value from a hit. */
	if (event->request->tracking == HPROBE_TRACK_PATH)
		event->operands = &no_operands;
	if (!text && !source.fills_record && !event->request->spec->args)
		return 0;
	filter.nr_tests = 0;
	ret = hprobe_fields__bind(&fields, event, &compiler->cache, err);
	if (!ret && text)
		ret = hprobe_filter__parse(&filter, &scan);
	if (!ret &&
	    (text || is_aggregated || match_field || (source.fills_record && fields.layout.nr)))
		ret = generate_programs(compiler, event, &source);
	if (event->args) {
		event->args->layout = fields.layout;
		fields.layout = (struct hprobe_layout){};
	}
	if (!ret && match_field)
		ret = hprobe_operands__bind_match(&event->context, match_field,
						  &event->args->layout, err);
	if (!ret && is_aggregated) {
		ret = hprobe_operands__bind(&event->args->operands, options->aggregation,
					    &event->args->layout, err);
		event->operands = &event->args->operands;
	}
	hprobe_fields__exit(&fields);
	return ret;
}

/* Whether @op has a value at a return site with @flags. */
static bool is_available(const struct hprobe_op *op, u32 flags)
{
	/* Without a register for its goroutine, a call is lost when its stack moves. */
	if (flags & HPROBE_GO && flags & HPROBE_32BIT &&
	    (op->code == HPROBE_OP_SAVED || op->code == HPROBE_OP_DURATION))
		return false;
	return !(flags & HPROBE_UNRESOLVED_TAIL_CALL) ||
	       (op->code != HPROBE_OP_REG && op->code != HPROBE_OP_DURATION);
}

/* Adjust @op for @site. */
static struct hprobe_op link_op(struct hprobe_op op, const struct hprobe_site *site, bool on_return)
{
	u32 flags = on_return ? site->info.flags : 0;

	if (!is_available(&op, flags))
		return (struct hprobe_op){ .code = HPROBE_OP_UNAVAILABLE };
	if (op.code != HPROBE_OP_REG)
		return op;
	if (op.arg == HPROBE_REG_LOAD_BIAS) {
		if (!site->location->binary)
			return (struct hprobe_op){ .code = HPROBE_OP_CONST, .imm = op.imm };
		op.arg = HPROBE_REG_PC;
		op.imm -= site->addr;
	} else if (op.arg == HPROBE_REG_SP && !on_return) {
		op.imm += site->info.sp_delta;
	} else if (op.arg == HPROBE_REG_SP && !(flags & HPROBE_RETURN_PROBE)) {
		op.imm += hprobe_arch.abis[!!(flags & HPROBE_32BIT)].return_addr_size;
	}
	return op;
}

static int link_event(struct hprobe_compiler *compiler, struct hprobe_args *args)
{
	const struct hprobe_event *event = args->event;
	bool on_return = hprobe_spec__is_return(event->request->spec);
	struct hprobe_bytecode *code = &compiler->for_sites.code;
	struct hprobe_site *site;
	u32 *linked;

	linked = args->site_programs = calloc(event->nr_sites, sizeof(*linked));
	if (!linked)
		return -ENOMEM;
	hprobe_event__for_each_site(event, site) {
		struct program program =
			args->location_programs[site->location - event->match->locations];
		const struct hprobe_op *ops = compiler->for_locations.code.entries + program.start;
		size_t start = code->nr;

		for (u32 i = 0; i < program.nr; i++) {
			struct hprobe_op op =
				link_op(ops[i], site, on_return && !is_in_save_part(ops, i));

			if (hprobe_array__add(code, op))
				return -ENOMEM;
		}
		if (args->needs_prefault && site->location->binary &&
		    (!on_return || site->info.flags & HPROBE_RETURN))
			site->info.flags |= HPROBE_PREFAULT;
		if (args->saves_values)
			site->info.flags |= HPROBE_ENTRY_VALUES;
		*linked++ = finish_program(&compiler->for_sites, start).start;
	}
	return 0;
}

int hprobe_compiler__link(struct hprobe_compiler *compiler, struct hprobe_plan *plan)
{
	struct hprobe_bytecode *code = &compiler->for_sites.code;
	struct hprobe_event *event;

	hprobe_plan__for_each_event(plan, event) {
		if (!event->args || !event->nr_sites)
			continue;
		/* No program starts at index 0, which stands for none. */
		if (!code->nr && hprobe_array__add(code, (struct hprobe_op){}))
			return -ENOMEM;
		if (link_event(compiler, event->args))
			return -ENOMEM;
	}
	plan->bytecode = code->entries;
	plan->bytecode_length = code->nr;
	return 0;
}

u64 hprobe_args__get_regs(const struct hprobe_args *args)
{
	return args ? args->regs & ~BIT(HPROBE_REG_LOAD_BIAS) : 0;
}

u64 hprobe_args__get_entry_regs(const struct hprobe_args *args)
{
	return args ? args->entry_regs & ~BIT(HPROBE_REG_LOAD_BIAS) : 0;
}

bool hprobe_args__saves_values(const struct hprobe_args *args)
{
	return args && args->saves_values;
}

bool hprobe_args__needs_prefault(const struct hprobe_args *args)
{
	return args && args->needs_prefault;
}

u32 hprobe_args__get_program(const struct hprobe_args *args, const struct hprobe_site *site)
{
	if (!args)
		return 0;
	return args
		->site_programs[site - args->event->plan->sites.entries - args->event->first_site];
}

const struct hprobe_layout *hprobe_args__get_layout(const struct hprobe_args *args)
{
	static const struct hprobe_layout none;

	return args ? &args->layout : &none;
}

void hprobe_args__print_format(const struct hprobe_args *args, FILE *out)
{
	hprobe_layout__print_format(hprobe_args__get_layout(args), out);
}

const struct hprobe_field *hprobe_args__find_field(const struct hprobe_args *args, const char *name)
{
	int index = hprobe_layout__find(&args->layout, hprobe_span__from_string(name));

	return index < 0 ? NULL : &args->layout.entries[index];
}
