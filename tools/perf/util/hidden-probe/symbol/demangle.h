/* SPDX-License-Identifier: GPL-2.0 */
/* C++ demangling in bounded time and memory, for probes and for perf's own symbol tables. */
#ifndef __PERF_HIDDEN_PROBE_SYMBOL_DEMANGLE_H
#define __PERF_HIDDEN_PROBE_SYMBOL_DEMANGLE_H

/* The size limit of a demangled C++ or Rust name, with its terminator. */
#define HPROBE_MAX_DEMANGLED_SIZE 32768

#ifdef __cplusplus
extern "C" {
#endif

/* Returns NULL if @symbol is not mangled or exceeds a limit. The caller frees the result. */
char *hprobe_demangle_cxx(const char *symbol);

#ifdef __cplusplus
}
#endif

#endif /* __PERF_HIDDEN_PROBE_SYMBOL_DEMANGLE_H */
