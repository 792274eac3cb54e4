// SPDX-License-Identifier: GPL-2.0
/* Locates a function's result, by its type where DWARF or BTF has one. */
#include "util/hidden-probe/core/location.h"
#include "frame.h"
#include "liveness.h"
#include "object.h"

/* An optimizer that changes a signature drops the result, unless a caller uses it. */
static bool is_result_kept(const struct hprobe_frame *frame)
{
	if (!frame->location->changed_abi && !frame->may_drop_result)
		return true;
	return frame->binary && hprobe_liveness__is_result_read(frame->binary, frame->addr);
}

static void add_register_pair(const struct hprobe_frame *frame, struct hprobe_object *object)
{
	const struct hprobe_reg_list *list = frame->is_go ? &frame->abi->go_args :
							    &frame->abi->results;

	hprobe_object__add_reg(object, list->regs[0], frame->word_size);
	hprobe_object__add_reg(object, list->regs[1], frame->word_size);
}

void hprobe_frame__locate_result(struct hprobe_frame *frame, struct hprobe_object *object)
{
	const struct hprobe_type *type = &frame->result;

	object->type = *type;
	if (frame->is_go && hprobe_frame__get_convention(frame) != HPROBE_CONVENTION_GO_REGISTERS)
		return;
	if (frame->returns_void || !is_result_kept(frame))
		return;

	if (frame->is_go && type->kind)
		hprobe_go__locate_result(frame, object);
	else if (!type->kind || type->kind == HPROBE_TYPE_INTEGER ||
		 type->kind == HPROBE_TYPE_POINTER)
		add_register_pair(frame, object);
	else if (type->kind != HPROBE_TYPE_STRUCT ||
		 hprobe_frame__get_convention(frame) != HPROBE_CONVENTION_C)
		return;
	else if (type->is_text)
		add_register_pair(frame, object);
	else
		hprobe_frame__locate_struct_result(frame, object);
}
