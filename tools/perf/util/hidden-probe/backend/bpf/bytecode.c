// SPDX-License-Identifier: GPL-2.0
/* Configures the BPF interpreter for the bytecode of a plan, and uploads that bytecode. */
#include <errno.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/bpf_skel/hidden_probe/ops.h"
#include "bpf.h"
#include "skeleton.h"

/* Leave out of the BPF program whatever no instruction needs, and size the buffers. */
static void set_features(struct hidden_probe_bpf__rodata *flags, const struct hprobe_plan *plan)
{
	u32 record = 0, string = 0;

	for (size_t i = 0; i < plan->bytecode_length; i++) {
		const struct hprobe_op *op = &plan->bytecode[i];

		flags->use_ops = true;
		flags->use_filters |= op->code >= HPROBE_OP_EQUAL;
		flags->use_patterns |= op->code == HPROBE_OP_MATCH;
		flags->use_tls |= op->code == HPROBE_OP_ADD_TLS;
		flags->use_bytes |= op->code == HPROBE_OP_BYTES;
		flags->use_libcxx_strings |= op->code == HPROBE_OP_LIBCXX_STRING;
		flags->use_stores |= op->code == HPROBE_OP_RECORD;

		if (op->code >= HPROBE_OP_STRING && op->code <= HPROBE_OP_COMM) {
			string = max_t(u32, op->imm, HPROBE_MARK_SIZE);
			flags->string_limit = max(flags->string_limit, string + 1);
		} else if (op->code == HPROBE_OP_RECORD) {
			record = op->imm;
		} else if (op->code == HPROBE_OP_STORE_STRING ||
			   op->code == HPROBE_OP_STORE_BYTES) {
			record += string;
		}
		flags->record_limit = max(flags->record_limit, record);
	}
}

static u32 get_entry_values_size(const struct hprobe_plan *plan)
{
	u32 size = sizeof(struct hprobe_entry_values);

	for (size_t i = 0; i < plan->bytecode_length; i++) {
		if (plan->bytecode[i].code == HPROBE_OP_RECORD && plan->bytecode[i].arg)
			size = max_t(u32, size, plan->bytecode[i].imm);
	}
	return size;
}

void hprobe_bpf__configure_bytecode(struct hprobe_bpf *bpf)
{
	struct hidden_probe_bpf *skel = bpf->skel;
	struct hidden_probe_bpf__rodata *flags = skel->rodata;

	set_features(flags, bpf->plan);
	bpf_map__set_max_entries(skel->maps.ops, bpf->plan->bytecode_length ?: 1);
	bpf_map__set_value_size(skel->maps.entry_values, get_entry_values_size(bpf->plan));
	if (!bpf->plan->options.sampling && !bpf->plan->options.aggregation &&
	    !flags->use_patterns && !flags->use_stores)
		return;

	flags->record_limit = max_t(u32, flags->record_limit, HPROBE_RECORD_FIXED);
	bpf_map__set_value_size(skel->maps.buffers,
				sizeof(struct record_buffer) + flags->record_limit +
					flags->string_limit + HPROBE_BUFFER_SLACK);
	bpf_map__set_max_entries(skel->maps.buffers,
				 HPROBE_SPARE_BUFFERS + libbpf_num_possible_cpus());
}

int hprobe_bpf__upload_bytecode(struct hprobe_bpf *bpf, struct hprobe_error *err)
{
	struct bpf_map *map = bpf->skel->maps.ops;
	struct hprobe_op *ops;

	if (!bpf->plan->bytecode_length)
		return 0;
	ops = hprobe_map__share(map);
	if (!ops)
		return hprobe_error__set_errno(err, -errno, "map the table of arguments");
	memcpy(ops, bpf->plan->bytecode, bpf->plan->bytecode_length * sizeof(*ops));
	hprobe_map__unshare(map, ops);
	return 0;
}
