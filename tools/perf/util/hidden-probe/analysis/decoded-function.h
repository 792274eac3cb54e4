/* SPDX-License-Identifier: GPL-2.0 */
/* The decoded instructions of one function or split part, and the edges that lead to them. */
#ifndef __PERF_HIDDEN_PROBE_ANALYSIS_DECODED_FUNCTION_H
#define __PERF_HIDDEN_PROBE_ANALYSIS_DECODED_FUNCTION_H

#include "code-file.h"

/* Bits of hprobe_insn.marks. */
enum hprobe_mark {
	HPROBE_MARK_TARGET = 0x1, /* of a direct jump or call in the same function */
	HPROBE_MARK_LABEL = 0x2,  /* an entry of one of the function's jump tables */
	HPROBE_MARK_PAD = 0x4,	  /* an exception landing pad */
	HPROBE_MARK_SWITCH = 0x8, /* an indirect jump whose table has been read */
};

struct hprobe_decoded_function {
	struct hprobe_code_file *code;
	u64 addr;
	u64 size;
	const char *name; /* or NULL */
	const u8 *bytes;
	struct hprobe_insns insns;
	u64 undecodable_addr; /* the first address that is not valid code, or 0 */
	bool calls_inside;    /* it has a subroutine of its own, or is a retpoline */

	/* From hprobe_decoded_function__find_labels(). */
	bool labels_found;
	bool has_labels;	      /* an indirect jump may stay inside */
	bool hides_labels;	      /* ... and its targets are not all marked */
	struct hprobe_edges outbound; /* from its tables to other functions */

	/* From hprobe_decoded_function__find_inbound(). */
	bool inbound_found;
	struct hprobe_edges inbound;
};

/* @code owns the result. Both set *@decoded to NULL if there is no such function. */
[[nodiscard]] int hprobe_decoded_function__get(struct hprobe_code_file *code,
					       const struct hprobe_function *func,
					       struct hprobe_decoded_function **decoded);
[[nodiscard]] int hprobe_decoded_function__get_containing(struct hprobe_code_file *code, u64 addr,
							  struct hprobe_decoded_function **decoded);
void hprobe_decoded_function__delete(struct hprobe_decoded_function *decoded);

/* Return the instruction that starts at @addr, or NULL. */
struct hprobe_insn *hprobe_decoded_function__find_insn_at(
	const struct hprobe_decoded_function *decoded, u64 addr);
/* Return the instruction that a jump to @addr executes, which may skip a prefix. */
struct hprobe_insn *hprobe_decoded_function__find_target(
	const struct hprobe_decoded_function *decoded, u64 addr);
struct hprobe_insn *hprobe_decoded_function__get_next(const struct hprobe_decoded_function *decoded,
						      const struct hprobe_insn *insn);

void hprobe_decoded_function__get_effects(const struct hprobe_decoded_function *decoded,
					  const struct hprobe_insn *insn,
					  struct hprobe_effects *effects);
enum hprobe_cost hprobe_decoded_function__get_cost(const struct hprobe_decoded_function *decoded,
						   const struct hprobe_insn *insn);

/* Whether control falls off the end of @decoded. A final call is assumed not to return. */
bool hprobe_decoded_function__falls_out(const struct hprobe_decoded_function *decoded);
bool hprobe_decoded_function__is_cold(const struct hprobe_decoded_function *decoded);

/* Mark the targets of the indirect jumps of @decoded, and its landing pads. */
[[nodiscard]] int hprobe_decoded_function__find_labels(struct hprobe_decoded_function *decoded);

/* List the references to @decoded from other code and data. Some are false positives. */
[[nodiscard]] int hprobe_decoded_function__find_inbound(struct hprobe_decoded_function *decoded);
/* Returns 0 if @edge is a false positive, otherwise 1 or a negative errno. */
[[nodiscard]] int hprobe_edge__is_real(struct hprobe_code_file *code,
				       const struct hprobe_edge *edge);

/* These three are in unwind.c. The first returns the FDE that starts where @decoded does, or 0. */
u64 hprobe_decoded_function__find_fde(const struct hprobe_decoded_function *decoded);

/* Append the landing pads of @decoded to @pads. Returns -EILSEQ if some cannot be read. */
[[nodiscard]] int hprobe_decoded_function__list_landing_pads(
	const struct hprobe_decoded_function *decoded, struct hprobe_edges *pads);

/* Whether the function certainly has more than its return address on the stack at @insn. */
bool hprobe_decoded_function__is_in_frame(const struct hprobe_decoded_function *decoded,
					  const struct hprobe_insn *insn);

static inline bool hprobe_decoded_function__contains(const struct hprobe_decoded_function *decoded,
						     u64 addr)
{
	return addr - decoded->addr < decoded->size;
}

/* Whether the kernel emulates @insn of @decoded when it has a probe. */
static inline bool hprobe_insn__is_emulated(const struct hprobe_decoded_function *decoded,
					    const struct hprobe_insn *insn)
{
	return hprobe_decoded_function__get_cost(decoded, insn) == HPROBE_COST_EMULATED;
}

/* Whether the kernel accepts a probe on @insn of @decoded, and executes it correctly. */
static inline bool hprobe_insn__is_supported(const struct hprobe_decoded_function *decoded,
					     const struct hprobe_insn *insn)
{
	return hprobe_decoded_function__get_cost(decoded, insn) != HPROBE_COST_UNSUPPORTED;
}

#endif /* __PERF_HIDDEN_PROBE_ANALYSIS_DECODED_FUNCTION_H */
