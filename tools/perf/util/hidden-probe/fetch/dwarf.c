// SPDX-License-Identifier: GPL-2.0
/* Reads types and variables from DWARF. It may be corrupt, so every traversal is bounded. */
#include <dwarf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/hidden-probe/core/location.h"
#include "util/hidden-probe/symbol/binary.h"
#include "util/hidden-probe/symbol/units.h"
#include "frame.h"
#include "prologue.h"

constexpr int MAX_NESTING = 64;
constexpr int MAX_ORIGINS = 8;

#define for_each_child(parent, child) \
	for (int __end = dwarf_child(parent, child); !__end; __end = dwarf_siblingof(child, child))

static bool has_flag(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attr;
	bool flag;

	return !dwarf_formflag(dwarf_attr_integrate(die, name, &attr), &flag) && flag;
}

/* Return the length of @array in @dimension: 0 if unknown, or -1 if it has no such dimension. */
static s64 get_array_length(Dwarf_Die *array, unsigned int dimension)
{
	Dwarf_Die range;

	for_each_child(array, &range) {
		u64 last;

		if (dwarf_tag(&range) != DW_TAG_subrange_type || dimension--)
			continue;
		last = hprobe_die__get_number(&range, DW_AT_upper_bound, -1);
		return (u32)hprobe_die__get_number(&range, DW_AT_count, last + 1);
	}
	return -1;
}

static struct hprobe_type get_target(const struct hprobe_type *type)
{
	struct hprobe_type row = *type;
	s64 rows;

	if (type->kind != HPROBE_TYPE_ARRAY || get_array_length(&row.die, ++row.dimension) < 0)
		return hprobe_type__from_die(&row.die);
	rows = get_array_length(&row.die, type->dimension);
	row.size = rows > 0 ? type->size / rows : 0;
	return row;
}

static bool read_member(Dwarf_Die *die, struct hprobe_member *member)
{
	Dwarf_Word offset = 0;
	int from_top;

	/* A static member is not in the object, and a virtual base has no fixed offset. */
	if (has_flag(die, DW_AT_declaration) || has_flag(die, DW_AT_external))
		return false;
	if (dwarf_hasattr(die, DW_AT_data_member_location) &&
	    die_get_data_member_location(die, &offset))
		return false;

	*member = (struct hprobe_member){
		.name = dwarf_diename(die),
		.type = hprobe_type__from_die(die),
		.first_bit = hprobe_die__get_number(die, DW_AT_data_bit_offset, offset * 8),
		.bits = max(dwarf_bitsize(die), 0),
	};
	if (dwarf_hasattr(die, DW_AT_bit_offset)) {
		/* The older form counts down from the top of the storage unit. */
		from_top = dwarf_bitoffset(die);
		offset = dwarf_bytesize(die) > 0 ? (u64)dwarf_bytesize(die) : member->type.size;
		member->first_bit += offset * 8 - from_top - member->bits;
	}
	return true;
}

static int walk_members(const struct hprobe_type *type, hprobe_member_fn fn, void *data)
{
	Dwarf_Die parent = type->die, child;
	struct hprobe_member member;
	int ret;

	for_each_child(&parent, &child) {
		if (dwarf_tag(&child) != DW_TAG_member && dwarf_tag(&child) != DW_TAG_inheritance)
			continue;
		ret = read_member(&child, &member) ? fn(&member, data) : 0;
		if (ret)
			return ret;
	}
	return 0;
}

static int walk_enumerators(const struct hprobe_type *type, hprobe_enumerator_fn fn, void *data)
{
	Dwarf_Die parent = type->die, child;
	int ret = 0;

	for_each_child(&parent, &child) {
		if (!ret && dwarf_tag(&child) == DW_TAG_enumerator)
			ret = fn(dwarf_diename(&child),
				 hprobe_die__get_number(&child, DW_AT_const_value, 0), data);
	}
	return ret;
}

/* A C++ class may be passed by reference, and Rust has no stable convention. */
static bool is_irregular(Dwarf_Die *type)
{
	u64 convention = hprobe_die__get_number(type, DW_AT_calling_convention, 0);
	Dwarf_Die die;

	if (convention)
		return convention != DW_CC_pass_by_value;
	if (dwarf_srclang(dwarf_diecu(type, &die, NULL, NULL)) == DW_LANG_Rust)
		return true;
	for_each_child(type, &die) {
		if (dwarf_tag(&die) == DW_TAG_subprogram)
			return true;
	}
	return has_flag(type, DW_AT_declaration);
}

static bool is_text(Dwarf_Die *type)
{
	Dwarf_Die unit;

	if (dwarf_srclang(dwarf_diecu(type, &unit, NULL, NULL)) == DW_LANG_Go)
		return die_compare_name(type, "string");
	return die_compare_name(type, "&str");
}

static void read_scalar(struct hprobe_type *type)
{
	Dwarf_Die base = type->die;
	u64 encoding = hprobe_die__get_number(&base, DW_AT_encoding, 0);

	if (!encoding && die_get_type(&base, &base) && !dwarf_peel_type(&base, &base))
		encoding = hprobe_die__get_number(&base, DW_AT_encoding, 0);
	type->kind = HPROBE_TYPE_INTEGER;
	if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float)
		type->kind = HPROBE_TYPE_FLOAT;
	type->is_bool = encoding == DW_ATE_boolean;
	type->is_complex = encoding == DW_ATE_complex_float;
	type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

struct hprobe_type hprobe_type__from_die(Dwarf_Die *die)
{
	static const struct hprobe_type_ops ops = { get_target, walk_members, walk_enumerators };
	struct hprobe_type type = { .ops = &ops };
	Dwarf_Word size;

	if (!die_get_type(die, &type.die) || dwarf_peel_type(&type.die, &type.die))
		return type;
	if (!dwarf_aggregate_size(&type.die, &size))
		type.size = size;

	switch (dwarf_tag(&type.die)) {
	case DW_TAG_base_type:
	case DW_TAG_enumeration_type:
		read_scalar(&type);
		break;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		type.kind = HPROBE_TYPE_POINTER;
		type.is_reference = dwarf_tag(&type.die) != DW_TAG_pointer_type;
		break;
	case DW_TAG_array_type:
		type.kind = HPROBE_TYPE_ARRAY;
		type.irregular = has_flag(&type.die, DW_AT_GNU_vector);
		break;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		type.kind = HPROBE_TYPE_STRUCT;
		type.is_text = is_text(&type.die);
		type.irregular = is_irregular(&type.die);
		hprobe_type__detect_cxx_string(&type);
		break;
	default:
		type.irregular = true;
		break;
	}
	return type;
}

/* Return the abstract origin of @die, or @die if it has none. */
static Dwarf_Die get_origin(Dwarf_Die *die)
{
	Dwarf_Die origin = *die, next;
	Dwarf_Attribute attr;

	for (int i = 0; i < MAX_ORIGINS; i++) {
		if (!dwarf_formref_die(dwarf_attr(&origin, DW_AT_abstract_origin, &attr), &next))
			break;
		origin = next;
	}
	return origin;
}

static struct hprobe_variable make_variable(Dwarf_Die *die)
{
	return (struct hprobe_variable){ dwarf_diename(die), hprobe_type__from_die(die), *die };
}

/* Go lists a function's results among its parameters. */
static bool is_param(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_formal_parameter &&
	       !has_flag(die, DW_AT_variable_parameter);
}

static int add_params(struct hprobe_frame *frame, Dwarf_Die *parent, bool in_pack)
{
	Dwarf_Die child;
	int ret = 0;

	for_each_child(parent, &child) {
		if (is_param(&child))
			ret = hprobe_array__add(&frame->variables, make_variable(&child));
		else if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack && !in_pack)
			ret = add_params(frame, &child, true);
		if (ret)
			break;
	}
	frame->nr_params = frame->variables.nr;
	return ret;
}

/* A concrete instance has the locations, but may reorder or omit parameters. */
static int add_variable(struct hprobe_frame *frame, Dwarf_Die *die, bool outermost)
{
	Dwarf_Die origin = get_origin(die);

	for (size_t i = 0; outermost && i < frame->nr_params; i++) {
		if (frame->variables.entries[i].die.addr == origin.addr) {
			frame->variables.entries[i].die = *die;
			return 0;
		}
	}
	return hprobe_array__add(&frame->variables, make_variable(die));
}

static bool contains_location(const struct hprobe_frame *frame, Dwarf_Die *die)
{
	int tag = dwarf_tag(die);

	return (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
	       frame->location->kind != HPROBE_LOCATION_INLINED && !frame->at_entry &&
	       dwarf_haspc(die, frame->addr) > 0;
}

static int add_variables(struct hprobe_frame *frame, Dwarf_Die block)
{
	Dwarf_Die child, inner;
	int ret;

	for (int depth = 0; block.addr && depth < MAX_NESTING; depth++, block = inner) {
		inner.addr = NULL;
		for_each_child(&block, &child) {
			int tag = dwarf_tag(&child);

			if (contains_location(frame, &child))
				inner = child;
			if (tag != DW_TAG_variable && tag != DW_TAG_formal_parameter)
				continue;
			ret = add_variable(frame, &child, !depth);
			if (ret)
				return ret;
		}
	}
	return 0;
}

/* Return the number after @prefix in @producer, or 0. */
static long get_version(const char *producer, const char *prefix)
{
	const char *version = strstr(producer, prefix);

	return version ? strtol(version + strlen(prefix), NULL, 10) : 0;
}

static void read_convention(struct hprobe_frame *frame, Dwarf_Die *instance)
{
	u64 convention = hprobe_die__get_number(instance, DW_AT_calling_convention, DW_CC_normal);
	const char *producer = hprobe_die__get_producer(instance);
	long rust_version = get_version(producer, "rustc version 1.");
	long clang_version = get_version(producer, "clang version ");
	bool is_optimized = has_flag(instance, DW_AT_call_all_calls) ||
			    has_flag(instance, DW_AT_GNU_all_call_sites);
	bool is_external = has_flag(instance, DW_AT_external);

	frame->is_rust = rust_version;
	frame->is_llvm = rust_version || clang_version;
	frame->is_old_llvm = (clang_version && clang_version < 15) ||
			     (rust_version && rust_version < 65);
	/* Only since version 15 does LLVM mark a changed signature. rustc records no -O. */
	if (frame->is_old_llvm && !is_external && (is_optimized || frame->is_rust))
		convention = DW_CC_nocall;
	/* No version does for a method, which LTO may change if its symbol is local. */
	if (clang_version && is_optimized && frame->binary &&
	    dwarf_hasattr_integrate(instance, DW_AT_object_pointer) &&
	    hprobe_binary__is_local_function(frame->binary, frame->addr))
		convention = DW_CC_nocall;
	frame->has_custom_convention = convention != DW_CC_normal;
	frame->exported = is_external && !frame->has_custom_convention;
	frame->may_drop_result = convention == DW_CC_nocall;
}

/* With -g1 no function has a type, whatever it returns. */
static bool has_type_info(Dwarf_Die *function)
{
	Dwarf_Die unit, child;

	if (has_flag(function, DW_AT_prototyped))
		return true;
	if (!dwarf_diecu(function, &unit, NULL, NULL))
		return false;
	for_each_child(&unit, &child) {
		if (dwarf_tag(&child) == DW_TAG_base_type)
			return true;
	}
	return false;
}

static void read_result(struct hprobe_frame *frame, Dwarf_Die *origin)
{
	Dwarf_Die child;

	frame->result = hprobe_type__from_die(origin);
	if (!frame->is_go) {
		frame->returns_void = !dwarf_hasattr_integrate(origin, DW_AT_type) &&
				      (frame->nr_params || has_type_info(origin));
		return;
	}
	/* An abstract function lacks unnamed results, which its instance has. */
	for_each_child(&frame->function, &child) {
		if (dwarf_tag(&child) == DW_TAG_formal_parameter && !is_param(&child)) {
			frame->result = hprobe_type__from_die(&child);
			return;
		}
	}
	frame->returns_void = frame->nr_params && origin->addr == frame->function.addr;
}

/* Extend @range to the end of the inline @instance. LLVM's frame base is a register. */
static bool find_inline_range(struct hprobe_frame *frame, Dwarf_Die *instance,
			      struct hprobe_prologue_range *range)
{
	Dwarf_Addr base, start, end;
	Dwarf_Attribute attr;
	ptrdiff_t offset = 0;
	size_t nr_ops;
	Dwarf_Op *ops;

	if (dwarf_getlocation(dwarf_attr(&frame->function, DW_AT_frame_base, &attr), &ops,
			      &nr_ops) ||
	    nr_ops != 1)
		return false;
	if (hprobe_arch.get_dwarf_register(ops->atom - DW_OP_reg0, frame->is_32bit) ==
	    HPROBE_REG_FP)
		range->base_reg = HPROBE_REG_FP;
	range->is_inline = true;
	range->end = 0;
	while ((offset = dwarf_ranges(instance, offset, &base, &start, &end)) > 0)
		range->end = max(range->end, end);
	return true;
}

static int read_prologue(struct hprobe_frame *frame, Dwarf_Die *instance)
{
	struct hprobe_prologue_range range = { .start = frame->addr, .base_reg = HPROBE_REG_SP };
	Dwarf_Addr *prologue_ends = NULL;

	if (dwarf_entry_breakpoints(&frame->function, &prologue_ends) > 0)
		frame->prologue_end = prologue_ends[0];
	free(prologue_ends);
	range.end = frame->prologue_end;

	if (frame->location->kind == HPROBE_LOCATION_INLINED ?
		    !frame->is_llvm || !find_inline_range(frame, instance, &range) :
		    !frame->at_entry || frame->is_go)
		return 0;
	frame->prologue = hprobe_prologue__new(frame->binary, &range);
	return frame->prologue ? 0 : -ENOMEM;
}

/* Whether some variable has one location for the whole function, rather than a list. */
static bool has_single_location(struct hprobe_frame *frame)
{
	Dwarf_Attribute attr;
	Dwarf_Block block;

	hprobe_array__for_each(&frame->variables, variable) {
		if (!dwarf_formblock(dwarf_attr(&variable->die, DW_AT_location, &attr), &block))
			return true;
	}
	return false;
}

/* GCC emits no DWARF for a C++ thunk, whose result has the type of its target's. */
static void read_thunk_result(struct hprobe_frame *frame, struct hprobe_units *units)
{
	const char *symbol = frame->location->symbol ?: "";
	struct hprobe_function target;
	char name[PATH_MAX];
	Dwarf_Die function;

	if (!strstarts(symbol, "_ZTh") && !strstarts(symbol, "_ZTv"))
		return;
	/* The target's name follows one offset or, in a virtual thunk, two. */
	symbol += strlen("_ZTh");
	scnprintf(name, sizeof(name), "_Z%s", symbol + strspn(symbol, "n0123456789_"));
	if (!hprobe_binary__find_function_by_name(frame->binary, name, &target) &&
	    hprobe_units__find_function_at(units, target.addr, &function))
		read_result(frame, &function);
}

int hprobe_frame__read_dwarf(struct hprobe_frame *frame)
{
	const struct hprobe_location *location = frame->location;
	struct hprobe_units *units = hprobe_binary__get_units(frame->binary);
	Dwarf_Die instance, origin;
	int ret;

	if (!units)
		return 0;
	if (!hprobe_units__find_function_at(units, frame->addr, &frame->function)) {
		read_thunk_result(frame, units);
		return 0;
	}
	instance = frame->function;
	if (location->die_offset && !hprobe_units__get_die(units, location->die_offset, &instance))
		return 0;

	origin = get_origin(&instance);
	frame->described = true;
	hprobe_frame__select_view(frame, &instance);
	read_convention(frame, &instance);
	ret = add_params(frame, &origin, false) ?: add_variables(frame, instance);
	read_result(frame, &origin);
	return ret || !has_single_location(frame) ? ret : read_prologue(frame, &instance);
}

bool hprobe_frame__find_global(struct hprobe_frame *frame, struct hprobe_span name,
			       struct hprobe_variable *variable)
{
	bool found = false;
	Dwarf_Die unit, child;

	if (!frame->function.addr || !dwarf_diecu(&frame->function, &unit, NULL, NULL))
		return false;
	for_each_child(&unit, &child) {
		if (dwarf_tag(&child) != DW_TAG_variable ||
		    !hprobe_span__equals(name, dwarf_diename(&child)))
			continue;
		*variable = make_variable(&child);
		found = true;
		if (dwarf_hasattr(&child, DW_AT_location))
			break;
	}
	return found;
}
