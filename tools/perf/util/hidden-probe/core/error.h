/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The error message of a rejected event. The stage that knows the cause
 * writes it, and the front end prints it under the name of the event.
 */
#ifndef __PERF_HIDDEN_PROBE_CORE_ERROR_H
#define __PERF_HIDDEN_PROBE_CORE_ERROR_H

#include <linux/compiler.h>

struct hprobe_error {
	char text[4096];
};

/* Both return @code, a negative errno, so that a caller can fail in one line. */
int hprobe_error__set(struct hprobe_error *err, int code, const char *fmt, ...) __printf(3, 4);
int hprobe_error__append(struct hprobe_error *err, int code, const char *fmt, ...) __printf(3, 4);

/* "Cannot <what>", then the cause and the remedy that the kernel's @code stands for. */
int hprobe_error__set_errno(struct hprobe_error *err, int code, const char *fmt, ...)
	__printf(3, 4);

/* The error behind the @code of a BPF object that did not load, which is EINVAL for many. */
[[nodiscard]] int hprobe_error__find_load_errno(int code);

#endif /* __PERF_HIDDEN_PROBE_CORE_ERROR_H */
