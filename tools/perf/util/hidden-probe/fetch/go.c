// SPDX-License-Identifier: GPL-2.0
/*
 * Go has two calling conventions. ABIInternal assigns registers, and ABI0 passes
 * all on the stack. See cmd/compile/abi-internal.md in Go's sources.
 */
#include <string.h>
#include "util/hidden-probe/core/location.h"
#include "util/hidden-probe/symbol/binary.h"
#include "util/hidden-probe/symbol/gopclntab.h"
#include "frame.h"
#include "liveness.h"
#include "object.h"

/* Limits the walk through a type that corrupt DWARF makes recursive. */
constexpr int MAX_MEMBERS = 256;

struct assignment {
	const struct hprobe_abi *abi;
	struct hprobe_object *object;
	u64 offset;	   /* of the struct whose members are being assigned */
	u64 assigned_size; /* of the pieces of @object */
	unsigned int nr_regs, nr_float_regs, nr_members;
};

/* Return the assembly functions of the frame's binary, or NULL if memory runs out. */
static const struct hprobe_go_functions *get_assembly_functions(const struct hprobe_frame *frame)
{
	struct hprobe_go_functions *functions = &frame->cache->go_functions;
	struct hprobe_function unused;

	if (functions->binary == frame->binary)
		return functions;
	functions->binary = NULL;
	functions->assembly.nr = 0;
	if (hprobe_gopclntab__find_assembly(frame->binary, &functions->assembly))
		return NULL;
	/* Go 1.17 added ABIInternal's registers with this function, and Go 1.18 the flag. */
	functions->has_register_abi =
		functions->assembly.nr ||
		!hprobe_binary__find_function_by_name(frame->binary, "runtime.spillArgs",
						      &unused) ||
		!hprobe_binary__find_function_by_name(frame->binary, "runtime.spillArgs.abi0",
						      &unused);
	functions->binary = frame->binary;
	return functions;
}

enum hprobe_convention hprobe_go__detect_convention(const struct hprobe_frame *frame)
{
	const struct hprobe_location *location = frame->location;
	const struct hprobe_reg_list *args = &frame->abi->go_args;
	const struct hprobe_go_functions *functions;

	if (!args->nr || (location->symbol && strstr(location->symbol, ".abi0")))
		return HPROBE_CONVENTION_GO_STACK;
	functions = get_assembly_functions(frame);
	if (!functions)
		return HPROBE_CONVENTION_UNKNOWN;
	if (!functions->has_register_abi)
		return HPROBE_CONVENTION_GO_STACK;

	/* Assembly is ABI0, but for some of the runtime's, which read their first registers. */
	hprobe_array__for_each(&functions->assembly, addr) {
		if (*addr == frame->addr &&
		    !hprobe_liveness__is_read(frame->binary, frame->addr,
					      BIT(args->regs[0]) | BIT(args->regs[1])))
			return HPROBE_CONVENTION_GO_STACK;
		if (*addr == frame->addr)
			return HPROBE_CONVENTION_GO_REGISTERS;
	}
	/* An ABI0 wrapper loads the goroutine register, which ABIInternal only reads. */
	if (hprobe_liveness__is_written(frame->binary, frame->addr, HPROBE_REG_GOROUTINE))
		return HPROBE_CONVENTION_GO_STACK;
	return HPROBE_CONVENTION_GO_REGISTERS;
}

/* Returns -1 if @member makes the whole value go on the stack. */
static int assign_registers(const struct hprobe_member *member, void *data)
{
	const struct hprobe_type *type = &member->type;
	struct assignment *assignment = data;
	u64 offset = assignment->offset + member->first_bit / 8;
	struct hprobe_member element = *member;
	int ret;

	if (++assignment->nr_members > MAX_MEMBERS || offset < assignment->assigned_size)
		return -1;
	if (!type->size)
		return 0;
	if (type->kind == HPROBE_TYPE_ARRAY) {
		element.type = type->ops->get_target(type);
		return element.type.size == type->size ? assign_registers(&element, data) : -1;
	}
	if (type->kind == HPROBE_TYPE_STRUCT) {
		assignment->offset = offset;
		ret = type->ops->walk_members(type, assign_registers, data);
		assignment->offset = offset - member->first_bit / 8;
		return ret;
	}
	if (type->kind == HPROBE_TYPE_FLOAT) {
		assignment->nr_float_regs += type->is_complex ? 2 : 1;
		return assignment->nr_float_regs > assignment->abi->nr_go_float_regs ? -1 : 0;
	}
	if (assignment->nr_regs == assignment->abi->go_args.nr)
		return -1;
	if (offset > assignment->assigned_size)
		hprobe_object__add(assignment->object, &(struct hprobe_fetch){}, false,
				   offset - assignment->assigned_size);
	hprobe_object__add_reg(assignment->object,
			       assignment->abi->go_args.regs[assignment->nr_regs++], type->size);
	assignment->assigned_size = offset + type->size;
	return 0;
}

/* Locate a value of @type in the registers that follow those of @assignment, if it fits. */
static void assign_value(struct assignment *assignment, const struct hprobe_type *type,
			 struct hprobe_object *object)
{
	const struct hprobe_member whole = { .type = *type };
	struct assignment next = { .abi = assignment->abi,
				   .object = object,
				   .nr_regs = assignment->nr_regs,
				   .nr_float_regs = assignment->nr_float_regs };

	hprobe_object__init(object);
	object->type = *type;
	if (assign_registers(&whole, &next))
		object->nr_pieces = 0;
	else
		*assignment = next;
}

/*
 * DWARF omits some unnamed parameters and a generic function's dictionary. The
 * list is complete up to each parameter whose DWARF location is the assigned one.
 */
bool hprobe_go__locate_parameter(const struct hprobe_frame *frame, size_t index,
				 struct hprobe_object *object)
{
	struct hprobe_object assigned, described;
	struct assignment assignment = { .abi = frame->abi };

	for (size_t i = 0; i < frame->nr_params; i++) {
		assign_value(&assignment, &frame->variables.entries[i].type, &assigned);
		if (i < index)
			continue;
		if (i == index)
			*object = assigned;
		hprobe_frame__locate_in_dwarf(frame, i, &described);
		if (hprobe_object__has_same_start(&assigned, &described))
			return object->nr_pieces;
	}
	return false;
}

void hprobe_go__locate_result(const struct hprobe_frame *frame, struct hprobe_object *object)
{
	assign_value(&(struct assignment){ .abi = frame->abi }, &frame->result, object);
}
