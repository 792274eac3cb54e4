/* SPDX-License-Identifier: GPL-2.0 */
/* The run-time addresses of global and thread-local variables. */
#ifndef __PERF_HIDDEN_PROBE_FETCH_DATA_H
#define __PERF_HIDDEN_PROBE_FETCH_DATA_H

#include <linux/types.h>

struct hprobe_fetch;
struct hprobe_frame;

/* Each of these starts @fetch with an address, or leaves it unavailable. */

/* The data at the link-time address @addr, in the definition that the binary itself uses. */
void hprobe_data__fetch_address(const struct hprobe_frame *frame, u64 addr,
				struct hprobe_fetch *fetch);
/* The variable @name, which the binary imports or defines as thread-local. */
void hprobe_data__fetch_symbol(const struct hprobe_frame *frame, const char *name,
			       struct hprobe_fetch *fetch);
/* The byte at @block_offset in the binary's TLS block. */
void hprobe_data__fetch_tls_address(const struct hprobe_frame *frame, u64 block_offset,
				    struct hprobe_fetch *fetch);

/* Add the thread pointer to the value of @fetch. */
void hprobe_data__add_thread_pointer(const struct hprobe_frame *frame, struct hprobe_fetch *fetch);
/* Whether the symbol @name, which has @value, is that of a thread-local variable. */
bool hprobe_data__is_thread_local(const struct hprobe_frame *frame, const char *name, u64 value);
/* Set *@offset to that of the executable's variable @name from the thread pointer. */
bool hprobe_data__find_tls_offset(const struct hprobe_frame *frame, const char *name, u64 *offset);

#endif /* __PERF_HIDDEN_PROBE_FETCH_DATA_H */
