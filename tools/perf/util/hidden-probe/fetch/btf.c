// SPDX-License-Identifier: GPL-2.0
/* Reads types and parameters from the kernel's BTF. */
#include <errno.h>
#include <bpf/btf.h>
#include "util/hidden-probe/symbol/btf.h"
#include "util/hidden-probe/core/location.h"
#include "frame.h"

static const char *get_name(const struct btf *btf, u32 offset)
{
	return offset ? btf__name_by_offset(btf, offset) : NULL;
}

static struct hprobe_type get_target(const struct hprobe_type *type)
{
	const struct btf_type *raw = btf__type_by_id(type->btf, type->id);

	return hprobe_type__from_btf(type->btf, btf_is_ptr(raw) ? raw->type : btf_array(raw)->type);
}

static int walk_members(const struct hprobe_type *type, hprobe_member_fn fn, void *data)
{
	const struct btf_type *raw = btf__type_by_id(type->btf, type->id);
	int ret = 0;

	for (u32 i = 0; !ret && i < btf_vlen(raw); i++) {
		struct hprobe_member member = {
			.name = get_name(type->btf, btf_members(raw)[i].name_off),
			.type = hprobe_type__from_btf(type->btf, btf_members(raw)[i].type),
			.first_bit = btf_member_bit_offset(raw, i),
			.bits = btf_member_bitfield_size(raw, i),
		};

		ret = fn(&member, data);
	}
	return ret;
}

static int walk_enumerators(const struct hprobe_type *type, hprobe_enumerator_fn fn, void *data)
{
	const struct btf_type *raw = btf__type_by_id(type->btf, type->id);
	int ret = 0;

	for (u32 i = 0; !ret && btf_is_any_enum(raw) && i < btf_vlen(raw); i++) {
		if (btf_is_enum(raw))
			ret = fn(get_name(type->btf, btf_enum(raw)[i].name_off),
				 btf_enum(raw)[i].val, data);
		else
			ret = fn(get_name(type->btf, btf_enum64(raw)[i].name_off),
				 btf_enum64_value(&btf_enum64(raw)[i]), data);
	}
	return ret;
}

struct hprobe_type hprobe_type__from_btf(const struct btf *btf, u32 id)
{
	static const struct hprobe_type_ops ops = { get_target, walk_members, walk_enumerators };
	struct hprobe_type type = { .ops = &ops, .btf = btf };
	int real_id = btf__resolve_type(btf, id);
	s64 size = btf__resolve_size(btf, id);
	const struct btf_type *raw;

	if (real_id < 0 || size < 0)
		return type;
	raw = btf__type_by_id(btf, real_id);
	type.id = real_id;
	type.size = size;

	if (btf_is_int(raw)) {
		type.kind = HPROBE_TYPE_INTEGER;
		type.is_signed = btf_int_encoding(raw) & BTF_INT_SIGNED;
		type.is_bool = btf_int_encoding(raw) & BTF_INT_BOOL;
	} else if (btf_is_any_enum(raw)) {
		type.kind = HPROBE_TYPE_INTEGER;
		type.is_signed = btf_kflag(raw);
	} else if (btf_is_float(raw)) {
		type.kind = HPROBE_TYPE_FLOAT;
	} else if (btf_is_ptr(raw)) {
		type.kind = HPROBE_TYPE_POINTER;
	} else if (btf_is_array(raw)) {
		type.kind = HPROBE_TYPE_ARRAY;
	} else if (btf_is_composite(raw)) {
		type.kind = HPROBE_TYPE_STRUCT;
	}
	return type;
}

struct hprobe_type hprobe_type__find_btf_struct(const struct btf *btf, const char *name)
{
	int id = btf ? btf__find_by_name_kind(btf, name, BTF_KIND_STRUCT) : -ENOENT;

	return id < 0 ? (struct hprobe_type){} : hprobe_type__from_btf(btf, id);
}

int hprobe_frame__read_btf(struct hprobe_frame *frame)
{
	const struct hprobe_location *location = frame->location;
	const struct btf_type *proto;
	const struct btf *btf;
	int id, ret = 0;

	/* BTF knows a function only by its name. */
	if (!location->symbol || !location->unique)
		return 0;
	id = hprobe_ktypes__find_function(frame->cache->types, location->module, location->symbol);
	if (id < 0)
		return id == -ENOMEM ? id : 0;
	btf = hprobe_ktypes__get_btf(frame->cache->types, location->module);
	proto = btf__type_by_id(btf, btf__type_by_id(btf, id)->type);

	/* A last parameter without a type stands for "...". */
	for (u32 i = 0; !ret && i < btf_vlen(proto) && btf_params(proto)[i].type; i++) {
		struct hprobe_variable param = {
			.name = get_name(btf, btf_params(proto)[i].name_off),
			.type = hprobe_type__from_btf(btf, btf_params(proto)[i].type),
		};

		ret = hprobe_array__add(&frame->variables, param);
	}
	frame->nr_params = frame->variables.nr;
	frame->result = hprobe_type__from_btf(btf, proto->type);
	frame->returns_void = !proto->type;
	frame->described = true;
	return ret;
}
