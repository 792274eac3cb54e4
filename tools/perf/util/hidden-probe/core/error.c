// SPDX-License-Identifier: GPL-2.0
/* Builds a message, and explains the errors with which the kernel rejects. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/resource.h>
#include <api/fs/fs.h>
#include <linux/capability.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/cap.h"
#include "util/debug.h"
#include "error.h"

#ifndef CAP_BPF
#define CAP_BPF 39
#endif

/* More than a BPF object holds while it is loaded. */
constexpr int DESCRIPTORS_TO_LOAD = 64;

static void append_formatted(struct hprobe_error *err, const char *fmt, va_list args)
{
	size_t len = strlen(err->text);

	vscnprintf(err->text + len, sizeof(err->text) - len, fmt, args);
}

int hprobe_error__set(struct hprobe_error *err, int code, const char *fmt, ...)
{
	va_list args;

	err->text[0] = '\0';
	va_start(args, fmt);
	append_formatted(err, fmt, args);
	va_end(args);
	return code;
}

int hprobe_error__append(struct hprobe_error *err, int code, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	append_formatted(err, fmt, args);
	va_end(args);
	return code;
}

static bool is_locked_down(void)
{
	bool locked;
	char *modes;
	size_t len;

	if (sysfs__read_str("kernel/security/lockdown", &modes, &len))
		return false;
	locked = strstr(modes, "[confidentiality]");
	free(modes);
	return locked;
}

static bool is_short_of_descriptors(void)
{
	int lowest = open("/", O_PATH | O_CLOEXEC);
	struct rlimit limit;

	if (lowest < 0)
		return errno == EMFILE;
	close(lowest);
	return !getrlimit(RLIMIT_NOFILE, &limit) &&
	       limit.rlim_cur < (rlim_t)lowest + DESCRIPTORS_TO_LOAD;
}

int hprobe_error__find_load_errno(int code)
{
	if (code != -EINVAL)
		return code;
	/* Lockdown takes away the helpers that read the kernel, so the verifier knows none. */
	if (is_locked_down())
		return -EPERM;
	/* libbpf takes a feature for missing if it has no descriptor to try it with. */
	return is_short_of_descriptors() ? -EMFILE : code;
}

static const char *explain_denial(void)
{
	if (is_locked_down())
		return "The kernel is locked down. Boot it without lockdown=confidentiality.";
	if (perf_cap__capable(CAP_SYS_ADMIN))
		return "A security module, a seccomp filter or a user namespace forbids it.";
	if (perf_cap__capable(CAP_BPF) && perf_cap__capable(CAP_PERFMON))
		return "For this the kernel asks for CAP_SYS_ADMIN too. Add it, or run as root.";
	return "Run perf as root, or with CAP_BPF and CAP_PERFMON.\n"
	       "'man perf-probe-events' tells which probes need more.";
}

int hprobe_error__set_errno(struct hprobe_error *err, int code, const char *fmt, ...)
{
	char buf[STRERR_BUFSIZE];
	struct rlimit limit;
	va_list args;

	hprobe_error__set(err, code, "Cannot ");
	va_start(args, fmt);
	append_formatted(err, fmt, args);
	va_end(args);
	hprobe_error__append(err, code, ": %s.", str_error_r(-code, buf, sizeof(buf)));

	if (code == -EPERM || code == -EACCES)
		return hprobe_error__append(err, code, "\n%s", explain_denial());
	if (code == -EMFILE && !getrlimit(RLIMIT_NOFILE, &limit))
		return hprobe_error__append(
			err, code, "\nRaise the limit of %lu descriptors with 'ulimit -n'.",
			(unsigned long)limit.rlim_cur);
	if (code == -ENOSYS)
		return hprobe_error__append(err, code, "\nThe kernel needs CONFIG_BPF_SYSCALL.");
	return code;
}
