// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel functions in which a task can exit. An fexit trampoline is freed once
 * every call has returned to it, so one such exit leaks it until the next boot.
 */
#include "util/hidden-probe/arch/arch.h"
#include "util/hidden-probe/symbol/name.h"
#include "kernel-sites.h"

static const char *const noreturn_functions[] = {
	HPROBE_NORETURN_FUNCTIONS,
	"__do_sys_exit",
	"__do_sys_exit_group",
	"__module_put_and_kthread_exit",
	"do_exit",
	"do_group_exit",
	"do_task_dead",
	"kthread_complete_and_exit",
	"kthread_exit",
	"make_task_dead",
	NULL,
};

/* Their direct and indirect callers in Linux 6.1 to 7.3, other than in the handling of an oops. */
static const char *const exiting_functions[] = {
	/* The last context switch */
	"__schedule",
	/* System call dispatch, and the architecture's other entry code */
	HPROBE_EXITING_FUNCTIONS,
	/* Fatal signals */
	"arch_do_signal_or_restart",
	"exit_to_user_mode_loop",
	"exit_to_user_mode_prepare",
	"get_signal",
	"ret_from_fork",
	"syscall_exit_to_user_mode_work",
	/* seccomp */
	"__seccomp_filter",
	"__seccomp_permit_syscall",
	"__secure_computing",
	"__secure_computing_strict",
	"syscall_enter_from_user_mode_work",
	"syscall_trace_enter",
	/* reboot() in a PID namespace */
	"__do_sys_reboot",
	"reboot_pid_ns",
	/* The main functions of kernel threads */
	"bnep_session",
	"call_usermodehelper_exec_async",
	"cifs_demultiplex_thread",
	"cmtp_session",
	"cryptomgr_probe",
	"cryptomgr_test",
	"hidp_session_thread",
	"io_sq_thread",
	"io_worker_exit",
	"io_wq_worker",
	"io_wqe_worker",
	"jffs2_garbage_collect_thread",
	"kthread",
	"lockd",
	"nfs41_callback_svc",
	"nfs4_callback_svc",
	"nfs4_run_state_manager",
	"nfsd",
	"vhost_task_fn",
	NULL,
};

bool hprobe_location__is_noreturn(const struct hprobe_location *location)
{
	return !location->module && hprobe_name__is_in_list(location->symbol, noreturn_functions);
}

bool hprobe_location__may_exit_task(const struct hprobe_location *location)
{
	return hprobe_name__is_in_list(location->symbol, exiting_functions);
}
