// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <unistd.h>
#include <bpf/bpf.h>
#include <linux/filter.h>
#include <linux/kernel.h>
#include "util/hidden-probe/arch/arch.h"
#include "features.h"

static int load_program(const struct bpf_insn *insns, size_t nr)
{
	LIBBPF_OPTS(bpf_prog_load_opts, opts, .expected_attach_type = BPF_TRACE_UPROBE_MULTI);

	return bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", insns, nr, &opts);
}

/* Returns the error of a link to "/" for @pid, which is EBADF if the kernel gets to the file. */
static int try_multi_link(pid_t pid)
{
	const struct bpf_insn insns[] = { BPF_MOV64_IMM(BPF_REG_0, 0), BPF_EXIT_INSN() };
	int ret, prog = load_program(insns, ARRAY_SIZE(insns));
	unsigned long offset = 0;

	LIBBPF_OPTS(bpf_link_create_opts, link,
		    .uprobe_multi = { .path = "/", .offsets = &offset, .cnt = 1, .pid = pid });

	if (prog < 0)
		return prog;
	ret = bpf_link_create(prog, -1, BPF_TRACE_UPROBE_MULTI, &link);
	close(prog);
	return ret;
}

/* The fix that made the pid filter select a process, and not a thread, rejects a negative pid. */
bool hprobe_features__has_multi_links(void)
{
	return try_multi_link(0) == -EBADF && try_multi_link(-1) == -EINVAL;
}

bool hprobe_features__can_write_registers(void)
{
	const struct bpf_insn insns[] = {
		BPF_MOV64_IMM(BPF_REG_0, 0),
		BPF_STX_MEM(BPF_DW, BPF_REG_1, BPF_REG_0, hprobe_arch.context_pc_offset),
		BPF_STX_MEM(BPF_DW, BPF_REG_1, BPF_REG_0, hprobe_arch.context_sp_offset),
		BPF_EXIT_INSN(),
	};
	int prog = load_program(insns, ARRAY_SIZE(insns));

	if (prog >= 0)
		close(prog);
	return prog >= 0;
}

/* The flags are checked only once the processor is known to have them. */
bool hprobe_features__has_shadow_stacks(void)
{
	return syscall(__NR_map_shadow_stack, 0, 0, ~0U) && errno != ENOSYS && errno != EOPNOTSUPP;
}
