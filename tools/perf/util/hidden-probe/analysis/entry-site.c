// SPDX-License-Identifier: GPL-2.0
/*
 * A probe on an instruction that the kernel emulates costs a tenth of one that it
 * single-steps. This file moves a probe forward to such an instruction if that runs exactly
 * when the location is reached: no instruction in between can fault, and no other edge leads
 * there.
 */
#include <stdckdint.h>
#include <inttypes.h>
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/core/location.h"
#include "util/hidden-probe/core/site.h"
#include "entry-site.h"
#include "user-sites.h"

/* An access this close to the stack pointer faults only if the next call would fault too. */
constexpr int MAX_STACK_DISTANCE = 512;
/* The thread control block and the static TLS are this close to the thread pointer. */
constexpr int MAX_TLS_DISTANCE = 256;
constexpr int GO_CHECK_INSNS = 8;

struct move {
	const struct hprobe_entry *entry;
	u64 keep_regs;
	const struct hprobe_insn *insn;
	s32 sp_delta;
	const char *obstacle;
};

/* Whether @branch leads to the call that grows a Go stack and then restarts the function. */
static bool is_stack_growth_branch(const struct hprobe_decoded_function *decoded,
				   const struct hprobe_insn *branch)
{
	const struct hprobe_insn *insn =
		hprobe_decoded_function__find_insn_at(decoded, branch->target);
	int calls = 0;

	for (; insn && !hprobe_insn__jumps(insn) && hprobe_insn__continues(insn);
	     insn = hprobe_decoded_function__get_next(decoded, insn))
		calls += insn->flow == HPROBE_FLOW_CALL;
	return insn && calls == 1 && insn->flow == HPROBE_FLOW_JUMP &&
	       insn->target == decoded->addr;
}

static const struct hprobe_insn *skip_stack_check(const struct hprobe_decoded_function *decoded)
{
	const struct hprobe_insn *first = decoded->insns.entries;

	for (size_t i = 0; i < GO_CHECK_INSNS && i + 1 < decoded->insns.nr; i++) {
		const struct hprobe_insn *insn = &decoded->insns.entries[i];

		if (insn->flow == HPROBE_FLOW_BRANCH && is_stack_growth_branch(decoded, insn))
			first = insn + 1;
		else if (insn->flow != HPROBE_FLOW_NEXT)
			break;
	}
	return first;
}

static int reject_mid_instruction(u64 addr, const struct hprobe_decoded_function *decoded,
				  const struct hprobe_insn *insn, struct hprobe_error *err)
{
	u64 end = hprobe_insn__get_end(insn);

	hprobe_error__set(err, -EINVAL, "%#" PRIx64 " is in the middle of an instruction of %s.",
			  addr, decoded->name ?: "the function");
	return hprobe_error__append(err, -EINVAL,
				    " The nearest boundaries are +0x%" PRIx64 " (%#" PRIx64
				    ") and +0x%" PRIx64 " (%#" PRIx64 ")",
				    insn->addr - decoded->addr, insn->addr, end - decoded->addr,
				    end);
}

int hprobe_entry__init(struct hprobe_entry *entry, const struct hprobe_location *location,
		       struct hprobe_decoded_function *decoded, u64 limit, struct hprobe_error *err)
{
	const struct hprobe_insn *insn = hprobe_insns__find(&decoded->insns, location->addr);

	if (!insn)
		return hprobe_error__set(err, -EILSEQ,
					 "Cannot tell whether an instruction starts at %#" PRIx64
					 ": %s does not decode at %#" PRIx64
					 ". Probe an earlier address",
					 location->addr, decoded->name ?: "the function",
					 decoded->undecodable_addr);
	if (insn->addr != location->addr)
		return reject_mid_instruction(location->addr, decoded, insn, err);

	*entry = (struct hprobe_entry){
		.location = location, .decoded = decoded, .first = insn, .limit = limit
	};
	/* The C functions in a Go program have unwind entries, and Go's own have none. */
	entry->is_go = hprobe_binary__is_go(location->binary) &&
		       !hprobe_decoded_function__find_fde(decoded);
	if (entry->is_go && location->kind == HPROBE_LOCATION_ENTRY &&
	    insn == decoded->insns.entries)
		entry->first = skip_stack_check(decoded);
	return 0;
}

static bool may_fault(const struct move *move, const struct hprobe_effects *effects)
{
	const struct hprobe_code_file *code = move->entry->decoded->code;
	const struct hprobe_insn *insn = move->insn;
	bool store = effects->access == HPROBE_ACCESS_STORE;

	if (effects->access == HPROBE_ACCESS_NONE)
		return false;
	if (insn->index != HPROBE_REG_NONE)
		return true;
	if (insn->thread_relative)
		return insn->base != HPROBE_REG_NONE || effects->aligned ||
		       labs(insn->disp) > MAX_TLS_DISTANCE;
	if (insn->base == HPROBE_REG_SP)
		return effects->aligned ||
		       labs((long)insn->disp - move->sp_delta) > MAX_STACK_DISTANCE;
	if (insn->base != HPROBE_REG_PC && !(insn->base == HPROBE_REG_NONE && code->is_fixed))
		return true;
	return (effects->aligned && insn->target % effects->size) ||
	       !hprobe_code_file__is_mapped(code, insn->target, effects->size, store);
}

/* Fetch arguments may read any memory except the frame that the function has yet to build. */
static bool may_change_arguments(const struct move *move, const struct hprobe_effects *effects)
{
	const struct hprobe_insn *insn = move->insn;

	if (effects->writes & move->keep_regs ||
	    (effects->sp_change && move->keep_regs & BIT(HPROBE_REG_SP)))
		return true;
	if (!move->keep_regs || effects->access != HPROBE_ACCESS_STORE)
		return false;
	return move->entry->location->kind != HPROBE_LOCATION_ENTRY ||
	       insn->base != HPROBE_REG_SP || (long)insn->disp + effects->size > move->sp_delta;
}

/* Advance @move by one instruction. Returns the reason if that is not allowed, or NULL. */
static const char *skip_insn(struct move *move)
{
	const struct hprobe_entry *entry = move->entry;
	const struct hprobe_insn *next =
		hprobe_decoded_function__get_next(entry->decoded, move->insn);
	struct hprobe_effects effects;

	if (move->insn->flow != HPROBE_FLOW_NEXT || !next)
		return "no emulated instruction follows";
	if (next->addr >= entry->limit)
		return "another location follows";

	hprobe_decoded_function__get_effects(entry->decoded, move->insn, &effects);
	if (!effects.known || effects.traps)
		return "an unusual instruction follows";
	if (effects.writes & BIT(HPROBE_REG_SP) || effects.stack == HPROBE_STACK_LEAVE ||
	    ckd_sub(&(s32){ 0 }, move->sp_delta, effects.sp_change))
		return "the stack pointer is computed before the candidate";
	if (may_fault(move, &effects))
		return "an intervening instruction may fault";
	if (may_change_arguments(move, &effects) ||
	    (entry->is_go && effects.writes & BIT(HPROBE_REG_GOROUTINE)))
		return "a value that is needed changes before the candidate";

	move->sp_delta -= effects.sp_change;
	move->insn = next;
	return NULL;
}

static bool is_skipped(const struct move *move, u64 addr)
{
	return addr > move->entry->first->addr && addr <= move->insn->addr;
}

/* Returns 1 if a jump table or a landing pad of the code at @addr leads into the move. */
static int has_label_in_move(const struct move *move, u64 addr)
{
	struct hprobe_decoded_function *decoded = move->entry->decoded, *other;
	int ret;

	if (hprobe_decoded_function__contains(decoded, addr))
		return 0;
	ret = hprobe_decoded_function__get_containing(decoded->code, addr, &other);
	if (ret || !other)
		return ret;
	ret = hprobe_decoded_function__find_labels(other);
	hprobe_array__for_each(&other->outbound, edge)
		ret = ret ?: is_skipped(move, edge->target);
	return ret;
}

/* Returns 1 if the skipped instructions can be reached without passing the location. */
static int has_other_entry(const struct move *move)
{
	struct hprobe_decoded_function *decoded = move->entry->decoded;
	int ret = hprobe_decoded_function__find_labels(decoded);

	if (ret || decoded->undecodable_addr || decoded->hides_labels ||
	    hprobe_decoded_function__is_cold(decoded))
		return ret ?: 1;
	for (const struct hprobe_insn *insn = move->insn; insn > move->entry->first; insn--) {
		if (insn->marks & ~HPROBE_MARK_SWITCH)
			return 1;
	}

	ret = hprobe_decoded_function__find_inbound(decoded);
	hprobe_array__for_each(&decoded->inbound, edge) {
		if (is_skipped(move, edge->target))
			ret = ret ?: hprobe_edge__is_real(decoded->code, edge);
	}
	hprobe_array__for_each(&decoded->insns, insn) {
		if (hprobe_insn__jumps(insn))
			ret = ret ?: has_label_in_move(move, insn->target);
	}
	return ret;
}

/* Whether the BPF program can emulate @insn, which the kernel would single-step. */
static bool is_simple(const struct hprobe_decoded_function *decoded, const struct hprobe_insn *insn)
{
	return (insn->cfi_marker || insn->plain_ret) &&
	       hprobe_decoded_function__get_cost(decoded, insn) == HPROBE_COST_STEPPED;
}

/* Advance @move to the first instruction that @is_suitable, or else set its obstacle. */
static int advance_until(struct move *move, typeof(hprobe_insn__is_supported) *is_suitable)
{
	struct move candidate = *move;
	int ret;

	while (!is_suitable(move->entry->decoded, candidate.insn)) {
		move->obstacle = skip_insn(&candidate);
		if (move->obstacle)
			return 0;
	}
	if (candidate.insn == move->insn)
		return 0;

	ret = has_other_entry(&candidate);
	if (ret) {
		move->obstacle = "a branch may lead into the instructions after it";
		return ret < 0 ? ret : 0;
	}
	*move = candidate;
	return 0;
}

static const char *get_site_reason(const struct move *move, const struct hprobe_site *site)
{
	const struct hprobe_entry *entry = move->entry;

	if (move->insn != entry->first && site->info.flags & HPROBE_EMULATES)
		return "moved to a simple instruction";
	if (move->insn != entry->first)
		return site->stepped ? "moved past an instruction that the kernel cannot probe" :
				       "moved to an emulated instruction";
	if (entry->first->addr != entry->location->addr)
		return "after the stack check";
	if (site->info.flags & HPROBE_EMULATES)
		return "a simple instruction";
	return site->stepped ? move->obstacle : "an emulated instruction";
}

void hprobe_site__set_insn(struct hprobe_site *site, const struct hprobe_decoded_function *decoded,
			   const struct hprobe_insn *insn, const struct hprobe_site_opts *opts)
{
	site->addr = insn->addr;
	site->stepped = !hprobe_insn__is_emulated(decoded, insn);
	if (!opts->emulate || !is_simple(decoded, insn))
		return;
	/* Another tool's return probe on this function would see the wrong stack pointer. */
	if (insn->plain_ret && insn == decoded->insns.entries)
		return;
	site->info.flags |= insn->cfi_marker ? HPROBE_EMULATES_CFI_MARKER : HPROBE_EMULATES_RET;
	site->stepped = false;
}

/* Prefer the kernel's emulation, which also works if the instruction has other probes. */
static int find_cheapest_insn(struct move *move, const struct hprobe_site_opts *opts)
{
	struct move candidate = *move;
	int ret = advance_until(&candidate, hprobe_insn__is_emulated);

	if (candidate.insn != move->insn && candidate.insn->flow == HPROBE_FLOW_CALL &&
	    opts->shadow_stacks && move->entry->decoded->code->allows_shadow_stack)
		move->obstacle = "a probe on the next call would break a shadow stack";
	else
		*move = candidate;

	/* An entry site on the return would leave no latency to measure. */
	if (ret || hprobe_insn__is_emulated(move->entry->decoded, move->insn) || !opts->emulate ||
	    opts->returns)
		return ret;
	return advance_until(move, is_simple);
}

int hprobe_entry__select_site(const struct hprobe_entry *entry, const struct hprobe_site_opts *opts,
			      struct hprobe_site *site, struct hprobe_error *err)
{
	struct move move = { entry, opts->keep_regs, entry->first,
			     .obstacle = "moving is disabled" };
	int ret = 0;

	if (!opts->no_move && !(opts->keep_regs & BIT(HPROBE_REG_PC)))
		ret = find_cheapest_insn(&move, opts);
	ret = ret ?: advance_until(&move, hprobe_insn__is_supported);
	if (ret)
		return ret;
	if (!hprobe_insn__is_supported(entry->decoded, move.insn))
		return hprobe_error__set(
			err, -EOPNOTSUPP,
			"The kernel cannot probe the instruction at %#" PRIx64
			", and the probe cannot move: %s. The next one is at +%#" PRIx64
			" (%#" PRIx64 ")",
			move.insn->addr, move.obstacle,
			hprobe_insn__get_end(move.insn) - entry->decoded->addr,
			hprobe_insn__get_end(move.insn));

	*site = (struct hprobe_site){
		.location = entry->location,
		.info.ip_delta = move.insn->addr - entry->location->addr,
		.info.sp_delta = move.sp_delta,
	};
	hprobe_site__set_insn(site, entry->decoded, move.insn, opts);
	site->reason = get_site_reason(&move, site);
	return 0;
}
