// SPDX-License-Identifier: GPL-2.0
/*
 * Locates parameters at a function's entry, from two incomplete sources.
 *
 * DWARF may have no location there, or one that the first statement has changed.
 * The calling convention holds only if it is the default one, and GCC does not
 * record ms_abi, regparm or fastcall. So the default convention is used only if
 * it agrees with each parameter that DWARF does locate.
 */
#include <dwarf.h>
#include "util/hidden-probe/core/location.h"
#include "frame.h"
#include "liveness.h"
#include "object.h"

/* The comparison with the convention is quadratic, and corrupt DWARF may list any number. */
constexpr size_t MAX_PARAMS = 256;

enum hprobe_dwarf_location_kind hprobe_frame__locate_in_dwarf(const struct hprobe_frame *frame,
							      size_t index,
							      struct hprobe_object *object)
{
	Dwarf_Die die = frame->variables.entries[index].die;

	hprobe_object__init(object);
	object->type = frame->variables.entries[index].type;
	return hprobe_frame__locate_die(frame, &die, object);
}

static bool matches_default_convention(const struct hprobe_frame *frame)
{
	/*
	 * In 64-bit code, LLVM records any other convention of an exported function. Its
	 * location lists then differ only by an assignment, but it may omit a parameter.
	 */
	bool skips_lists = frame->is_llvm && frame->exported && !frame->is_32bit;
	struct hprobe_object actual, expected;

	for (size_t i = 0; i < frame->nr_params; i++) {
		const struct hprobe_op *actual_op, *expected_op;

		if (hprobe_frame__locate_in_dwarf(frame, i, &actual) ==
			    HPROBE_DWARF_LOCATION_LIST &&
		    skips_lists)
			continue;
		hprobe_frame__locate_by_convention(frame, i, &expected);
		actual_op = hprobe_object__get_first_op(&actual);
		expected_op = hprobe_object__get_first_op(&expected);
		if (actual_op && expected_op && !hprobe_object__has_same_start(&actual, &expected))
			return false;
		/* ms_abi passes the address of a large struct. */
		if (actual.nr_pieces && actual.pieces[0].fetch.nr && actual.pieces[0].in_memory &&
		    !actual_op && expected_op)
			return false;
	}
	return true;
}

static enum hprobe_convention detect_convention(const struct hprobe_frame *frame)
{
	if (!frame->at_entry || frame->location->changed_abi || frame->has_custom_convention)
		return HPROBE_CONVENTION_UNKNOWN;
	if (!frame->binary)
		return HPROBE_CONVENTION_C;
	if (frame->is_go)
		return hprobe_go__detect_convention(frame);
	if (frame->nr_params > MAX_PARAMS ||
	    hprobe_liveness__is_read(frame->binary, frame->addr, frame->abi->custom_arg_regs) ||
	    !matches_default_convention(frame))
		return HPROBE_CONVENTION_UNKNOWN;
	return HPROBE_CONVENTION_C;
}

enum hprobe_convention hprobe_frame__get_convention(struct hprobe_frame *frame)
{
	if (!frame->convention)
		frame->convention = detect_convention(frame);
	return frame->convention;
}

static bool is_register_read(const struct hprobe_frame *frame, const struct hprobe_object *object)
{
	const struct hprobe_op *op = hprobe_object__get_first_op(object);

	return op && op->arg != HPROBE_REG_SP &&
	       hprobe_liveness__is_read(frame->binary, frame->addr, BIT(op->arg));
}

/* Get the first entry of the location list of parameter @index. Returns false if it has none. */
static bool get_first_location(const struct hprobe_frame *frame, size_t index, Dwarf_Addr *start,
			       Dwarf_Op *first_op, Dwarf_Op *last_op)
{
	Dwarf_Die die = frame->variables.entries[index].die;
	Dwarf_Attribute attr;
	Dwarf_Addr base, end;
	size_t nr_ops;
	Dwarf_Op *ops;

	if (dwarf_getlocations(dwarf_attr(&die, DW_AT_location, &attr), 0, &base, start, &end, &ops,
			       &nr_ops) <= 0 ||
	    !nr_ops)
		return false;
	*first_op = ops[0];
	*last_op = ops[nr_ops - 1];
	return true;
}

/* Whether parameter @index first appears neither as a computed value nor as a copy of another. */
static bool has_own_first_location(const struct hprobe_frame *frame, size_t index)
{
	Dwarf_Addr start, other_start;
	Dwarf_Op op, other_op, last_op;

	if (!get_first_location(frame, index, &start, &op, &last_op) ||
	    last_op.atom == DW_OP_stack_value)
		return false;
	for (size_t i = 0; i < frame->nr_params; i++) {
		if (i != index && get_first_location(frame, i, &other_start, &other_op, &last_op) &&
		    other_start == start && other_op.atom == op.atom &&
		    other_op.number == op.number)
			return false;
	}
	return true;
}

/* Whether callers must have put a value where the convention has @object. */
static bool is_passed(const struct hprobe_frame *frame, size_t index,
		      const struct hprobe_object *object)
{
	const struct hprobe_op *op = hprobe_object__get_first_op(object);

	/* LLVM's callers skip a parameter whose initial value is unused, even if it is exported. */
	if (frame->exported && (!frame->is_llvm || !op))
		return true;
	if (frame->exported && op->arg == HPROBE_REG_SP)
		return has_own_first_location(frame, index);
	return is_register_read(frame, object);
}

static bool is_complete(const struct hprobe_object *object)
{
	u64 size = 0;

	for (unsigned int i = 0; i < object->nr_pieces; i++) {
		if (!object->pieces[i].fetch.nr)
			return false;
		size += object->pieces[i].size ?: object->type.size;
	}
	return size >= object->type.size;
}

/*
 * LLVM has no location views, so an assignment that needs no instruction replaces
 * the location at the entry.
 */
static bool may_be_reassigned(const struct hprobe_frame *frame, const struct hprobe_object *object,
			      const struct hprobe_object *passed)
{
	const struct hprobe_piece *piece = object->pieces;

	if (!frame->is_llvm || frame->line || !object->nr_pieces || !piece->fetch.nr ||
	    object->type.kind >= HPROBE_TYPE_ARRAY)
		return false;
	if (hprobe_object__get_first_op(passed))
		return !hprobe_object__has_same_start(object, passed);
	return !piece->in_memory && piece->fetch.ops[0].code == HPROBE_OP_REG &&
	       piece->fetch.ops[0].arg != HPROBE_REG_LOAD_BIAS &&
	       !hprobe_object__get_first_op(object);
}

/* After "a = b", DWARF may have both parameters at the location in which only b arrives. */
static bool is_aliased(const struct hprobe_frame *frame, size_t index,
		       const struct hprobe_object *object)
{
	struct hprobe_object other;

	for (size_t i = 0; !frame->line && i < frame->nr_params; i++) {
		if (i == index || !frame->variables.entries[i].type.size)
			continue;
		hprobe_frame__locate_in_dwarf(frame, i, &other);
		if (hprobe_object__has_same_start(object, &other))
			return true;
	}
	return false;
}

/* Compilers misdescribe a struct whose address is passed on the stack. */
static bool has_wrong_address(const struct hprobe_frame *frame, const struct hprobe_object *object)
{
	const struct hprobe_piece *piece = object->pieces;
	u8 reg = piece->fetch.ops[0].arg;

	if (object->type.kind != HPROBE_TYPE_STRUCT || object->nr_pieces != 1 ||
	    !piece->in_memory || piece->fetch.nr != 1 || piece->fetch.ops[0].code != HPROBE_OP_REG)
		return false;
	/* LLVM gives the stack slot of the address as that of the struct. */
	if (reg == HPROBE_REG_SP)
		return frame->is_llvm && object->type.size > frame->word_size &&
		       (object->type.irregular || frame->has_custom_convention);
	/* GCC gives the register that the address is loaded into later. */
	return !frame->is_llvm && reg < HPROBE_NR_GENERAL_REGS &&
	       !hprobe_liveness__is_read(frame->binary, frame->addr, BIT(reg));
}

void hprobe_frame__locate_parameter(struct hprobe_frame *frame, size_t index,
				    struct hprobe_object *object)
{
	struct hprobe_object passed = { .type = frame->variables.entries[index].type };
	enum hprobe_dwarf_location_kind kind;

	if (hprobe_frame__get_convention(frame) == HPROBE_CONVENTION_C)
		hprobe_frame__locate_by_convention(frame, index, &passed);
	if (!frame->binary) {
		*object = passed;
		return;
	}

	if (frame->convention == HPROBE_CONVENTION_GO_REGISTERS && !frame->line &&
	    hprobe_go__locate_parameter(frame, index, object))
		return;

	kind = hprobe_frame__locate_in_dwarf(frame, index, object);
	if (kind == HPROBE_DWARF_LOCATION_SINGLE && has_wrong_address(frame, object))
		object->nr_pieces = 0;
	if (may_be_reassigned(frame, object, &passed) ||
	    (!hprobe_object__has_same_start(object, &passed) && is_aliased(frame, index, object))) {
		object->nr_pieces = 0;
		if (is_register_read(frame, &passed))
			*object = passed;
		return;
	}
	if (kind == HPROBE_DWARF_LOCATION_NONE || is_complete(object) || !passed.nr_pieces)
		return;
	if (kind == HPROBE_DWARF_LOCATION_SINGLE || is_passed(frame, index, &passed))
		*object = passed;
}
