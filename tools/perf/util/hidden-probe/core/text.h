/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Names come from other people's binaries and processes. These keep them text
 * wherever they are printed.
 */
#ifndef __PERF_HIDDEN_PROBE_CORE_TEXT_H
#define __PERF_HIDDEN_PROBE_CORE_TEXT_H

#include <stdio.h>

/* Overwrite control characters, other than newlines if @keep_lines, with '?'. */
char *hprobe_text__scrub(char *text, bool keep_lines);

/* These take the @length bytes at @data, which a NUL follows. */

/* Whether each byte above ASCII belongs to a printable UTF-8 character. */
bool hprobe_text__is_utf8(const char *data, size_t length);
/*
 * Print them with a C escape for each backslash, each byte that is not printable and each
 * byte in @special. Unlike scrubbing, this keeps different strings different.
 */
void hprobe_text__print_c_escaped(FILE *out, const char *data, size_t length, const char *special);
/* The same into a string, which the caller frees. Returns NULL if there is no memory. */
char *hprobe_text__escape(const char *data, size_t length, const char *special);

/* Print @text as a JSON string, with its quotes. */
void hprobe_text__print_json(FILE *out, const char *text);

/* Print @text as a CSV field, in quotes if it holds one or @separator. */
void hprobe_text__print_csv(FILE *out, const char *text, const char *separator);

#endif /* __PERF_HIDDEN_PROBE_CORE_TEXT_H */
