// SPDX-License-Identifier: GPL-2.0
/*
 * The BPF programs of probe events. Their inputs are the hits of the probes and the tables
 * that perf fills in (hidden_probe/abi.h). Their outputs are counters, histograms and samples.
 * Each program is loaded only if the run needs it.
 *
 * Nothing here may use CO-RE: one relocation would make libbpf parse the kernel's BTF, which
 * takes longer than all the rest of a short run.
 */
#include "hidden_probe/register-task.h"
#include "hidden_probe/kernel.h"
#include "hidden_probe/traps.h"
#include "hidden_probe/user.h"

#define CLONE_VM 0x100
#define CLONE_THREAD 0x10000

/*
 * The kernel skips a tracepoint's program if that is already running on the CPU, and Linux 7.3
 * can preempt it. This tracepoint is safe, since it has interrupts disabled. Unlike
 * sched_process_fork, it also sees io_uring's workers.
 */
SEC("?raw_tp/sched_wakeup_new")
int hprobe_born(struct bpf_raw_tracepoint_args *ctx)
{
	register_child(ctx->args[0]);
	return 0;
}

/*
 * The other events have no such tracepoint. Each gets a second, identical program, which runs
 * while the first is preempted.
 */
static __always_inline int handle_fork(struct bpf_raw_tracepoint_args *ctx)
{
	if (use_callees && !(ctx->args[1] & CLONE_THREAD))
		copy_frames_on_fork(ctx->args[0]);
	copy_calls_on_fork(ctx->args[0], ctx->args[1] & CLONE_THREAD);
	if (use_entry_values && !(ctx->args[1] & CLONE_THREAD))
		copy_entry_values_on_fork(ctx->args[0]);
	if (!(ctx->args[1] & CLONE_VM))
		report_fork();
	return 0;
}

SEC("?raw_tp/task_newtask")
int hprobe_fork(void *ctx)
{
	return handle_fork(ctx);
}

SEC("?raw_tp")
int hprobe_fork2(void *ctx)
{
	return handle_fork(ctx);
}

static __always_inline int handle_exec(struct bpf_raw_tracepoint_args *ctx)
{
	update_task_on_exec(ctx->args[1]);
	delete_task_calls(bpf_get_current_task(), true);
	return 0;
}

SEC("?raw_tp/sched_process_exec")
int hprobe_exec(void *ctx)
{
	return handle_exec(ctx);
}

SEC("?raw_tp")
int hprobe_exec2(void *ctx)
{
	return handle_exec(ctx);
}

static __always_inline int handle_exit(void)
{
	if (by_task)
		unregister_exiting_task();
	if (use_frames)
		sweep_frames_on_exit();
	delete_calls_on_exit();
	delete_fault();
	return 0;
}

SEC("?raw_tp/sched_process_exit")
int hprobe_exit(void *ctx)
{
	return handle_exit();
}

SEC("?raw_tp")
int hprobe_exit2(void *ctx)
{
	return handle_exit();
}

SEC("?raw_tp/sched_process_free")
int hprobe_free(struct bpf_raw_tracepoint_args *ctx)
{
	unregister_task(ctx->args[0]);
	return 0;
}

/* See struct hook. */
SEC("?raw_tp")
int hprobe_idle(void *ctx)
{
	return 0;
}

/* Not attached. Perf runs it right before it forks the command. */
SEC("?raw_tp")
int hprobe_launch(void *ctx)
{
	launcher = bpf_get_current_task();
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
