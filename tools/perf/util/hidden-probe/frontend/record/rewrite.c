// SPDX-License-Identifier: GPL-2.0
/*
 * A sample in the ring buffer lacks the fields that the program sent in its raw
 * data, and its other fields describe the probed instruction. The rewritten sample
 * has all fields, and describes the event's location. For a return that is the
 * return address, as with the kernel's own return probes.
 */
#include <errno.h>
#include <string.h>
#include <linux/bitops.h>
#include "dwarf-regs.h"
#include "util/event.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/perf_regs.h"
#include "util/sample.h"
#include "util/bpf_skel/hidden_probe/sample_abi.h"
#include "util/hidden-probe/arch/arch.h"
#include "util/hidden-probe/frontend/evlist.h"
#include "util/hidden-probe/frontend/evsel.h"
#include "util/hidden-probe/session/session.h"
#include "util/hidden-probe/parse/spec.h"
#include "format.h"
#include "rewrite.h"
#include "output.h"

/* Fields of one word each, which come between the thread and the CPU. */
#define AFTER_THREAD_IN_ID (PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)
#define AFTER_THREAD (AFTER_THREAD_IN_ID | PERF_SAMPLE_ADDR)

#define REGISTER_FIELDS (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_STACK_USER)

struct rewrite {
	/* The parts of the sample in the ring buffer. */
	const u64 *words;
	size_t nr_words;		  /* of AFTER_THREAD */
	const struct ip_callchain *chain; /* the kernel's, or NULL */
	const void *record;
	const void *rest; /* what follows the raw data */
	struct hprobe_sample_head head;

	const struct hprobe_site *site;
	struct evsel *owner;
	bool returns;
	u64 ip;
	u64 probe_ip; /* which for a kernel entry is not @ip */
	u64 popped;   /* the increase of %sp from the site to the location */
};

/* Find the parts of a sample that has the fields in @type. */
static int split_sample(struct rewrite *rw, const union perf_event *event, u64 type)
{
	const void *end = (const void *)event + event->header.size;
	const u64 *ids = (const u64 *)event->sample.array + !!(type & PERF_SAMPLE_IDENTIFIER);
	const u32 *raw;
	u64 needed;

	rw->words = ids + !!(type & PERF_SAMPLE_TID);
	rw->nr_words = hweight64(type & AFTER_THREAD);
	raw = (const u32 *)(rw->words + rw->nr_words);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		rw->chain = (const void *)raw;
		raw = (const u32 *)&rw->chain->ips[rw->chain->nr];
	}
	if ((const void *)(raw + 1) > end || *raw > end - (const void *)(raw + 1) ||
	    *raw < sizeof(rw->head))
		return -EINVAL;

	memcpy(&rw->head, raw + 1, sizeof(rw->head));
	if (type & PERF_SAMPLE_TID) {
		rw->head.pid = *ids;
		rw->head.tid = *ids >> 32;
	}
	rw->record = (const void *)(raw + 1) + HPROBE_SAMPLE_LEAD;
	rw->rest = (const void *)(raw + 1) + *raw;
	needed = HPROBE_SAMPLE_LEAD + rw->head.size + rw->head.nr_frames * sizeof(u64);
	return needed <= *raw ? 0 : -EINVAL;
}

static void compute_ip(struct rewrite *rw, const struct hprobe_site *site)
{
	const struct hprobe_site_descriptor *info = &site->info;

	if (!rw->returns && info->flags & HPROBE_KERNEL) {
		/* A kprobe made through tracefs reports the byte after its breakpoint. */
		rw->ip = site->addr + 1;
		rw->probe_ip = site->addr;
		return;
	}
	if (!rw->returns) {
		rw->ip = rw->head.ip - info->ip_delta;
	} else if (rw->head.caller && !(info->flags & HPROBE_RETURN_PROBE)) {
		rw->ip = rw->head.caller;
		rw->popped = hprobe_arch.abis[!!(info->flags & HPROBE_32BIT)].return_addr_size;
	} else {
		rw->ip = rw->head.ip;
	}
	rw->probe_ip = rw->ip;
}

static u64 pack_pid_tid(const struct rewrite *rw)
{
	return (u64)rw->head.tid << 32 | rw->head.pid;
}

/* Each of the put_*() functions returns the end of what it wrote. */
static u64 *put_words(const struct rewrite *rw, u64 *to)
{
	const struct perf_event_attr *attr = &rw->owner->core.attr;

	*to++ = rw->owner->core.id[0];
	if (attr->sample_type & PERF_SAMPLE_IP)
		*to++ = rw->ip;
	if (attr->sample_type & PERF_SAMPLE_TID)
		*to++ = pack_pid_tid(rw);
	to = mempcpy(to, rw->words, rw->nr_words * sizeof(u64));
	if (attr->sample_type & PERF_SAMPLE_CPU)
		*to++ = rw->head.cpu;
	if (attr->sample_type & PERF_SAMPLE_PERIOD)
		*to++ = attr->sample_period;
	return to;
}

/* A chain starts with a context marker, and then the address. */
static u64 *put_kernel_chain(const struct rewrite *rw, struct ip_callchain *to)
{
	memcpy(to, rw->chain, (rw->chain->nr + 1) * sizeof(u64));
	if (to->nr > 1 && to->ips[1] == rw->head.ip)
		to->ips[1] = rw->ip;
	return &to->ips[to->nr];
}

static u64 *put_walked_chain(const struct rewrite *rw, struct ip_callchain *to)
{
	u64 limit = evsel__get_probe_max_stack(rw->owner) + 1;
	u64 *next = to->ips;

	*next++ = PERF_CONTEXT_USER;
	*next++ = rw->ip;
	/* While a function has no frame, the frames start with its caller's caller. */
	if (!rw->returns && rw->head.caller && rw->site->frameless)
		*next++ = rw->head.caller;
	next = mempcpy(next, rw->record + rw->head.size + HPROBE_CHAIN_GAP,
		       rw->head.nr_frames * sizeof(u64));
	to->nr = min((u64)(next - to->ips), limit);
	return &to->ips[to->nr];
}

static void *put_raw(const struct rewrite *rw, u32 *to)
{
	const struct hprobe_record common = {
		.common_type = rw->owner->core.attr.config,
		.common_preempt_count = min_t(u32, rw->head.call_depth, HPROBE_MAX_INDENTATION),
		.common_pid = rw->head.tid,
		.probe_ip = rw->probe_ip,
	};
	void *record = to + 1;

	*to = round_up(sizeof(*to) + rw->head.size, sizeof(u64)) - sizeof(*to);
	memset(record + *to - sizeof(u64), 0, sizeof(u64));
	memcpy(record, rw->record, rw->head.size);
	memcpy(record, &common, sizeof(common));
	return record + *to;
}

static u64 *find_register(const struct regs_dump *regs, int reg)
{
	if (!regs || !regs->abi || !(regs->mask & BIT_ULL(reg)))
		return NULL;
	return &regs->regs[hweight64(regs->mask & (BIT_ULL(reg) - 1))];
}

/* Site selection guarantees that the other registers have their values at the location. */
static void adjust_regs(const struct rewrite *rw, const struct regs_dump *regs)
{
	u64 *ip = find_register(regs, perf_arch_reg_ip(EM_HOST)),
	    *sp = find_register(regs, perf_arch_reg_sp(EM_HOST));

	if (ip && *ip == rw->head.ip)
		*ip = rw->ip;
	if (sp)
		*sp += rw->popped;
}

/* A stack dump consists of its capacity, its data, and the number of valid bytes. */
static void adjust_stack(const struct rewrite *rw, const struct stack_dump *stack)
{
	if (!rw->popped || stack->size < rw->popped)
		return;
	memmove(stack->data, stack->data + rw->popped, stack->size - rw->popped);
	*(u64 *)(stack->data + ((u64 *)stack->data)[-1]) -= rw->popped;
}

static int adjust_dumps(const struct rewrite *rw, union perf_event *event)
{
	struct perf_sample sample;
	int ret = evsel__parse_sample(rw->owner, event, &sample);

	if (!ret) {
		adjust_regs(rw, sample.user_regs);
		adjust_regs(rw, sample.intr_regs);
		adjust_stack(rw, &sample.user_stack);
	}
	perf_sample__exit(&sample);
	return ret;
}

static ssize_t rewrite_sample(struct hprobe_rewriter *rewriter, u64 type,
			      const union perf_event *event, union perf_event *to)
{
	const struct hprobe_session *session = evlist__get_probe_session(rewriter->evlist);
	struct rewrite rw = {};
	void *next;

	if (split_sample(&rw, event, type) || rw.head.site >= session->plan.sites.nr ||
	    rw.head.event >= session->plan.nr_events || !session->plan.events[rw.head.event].priv)
		return -EINVAL;
	rw.owner = session->plan.events[rw.head.event].priv;
	rw.returns = hprobe_spec__is_return(rw.owner->probe->spec);
	rw.site = &session->plan.sites.entries[rw.head.site];
	compute_ip(&rw, rw.site);

	next = put_words(&rw, (u64 *)to->sample.array);
	if (rw.chain)
		next = put_kernel_chain(&rw, next);
	else if (evsel__has_callchain(rw.owner))
		next = put_walked_chain(&rw, next);
	next = put_raw(&rw, next);
	next = mempcpy(next, rw.rest, (const void *)event + event->header.size - rw.rest);
	to->header = event->header;
	to->header.size = next - (void *)to;

	if (rewriter->loss_ids)
		*rewriter->loss_ids = pack_pid_tid(&rw);
	rewriter->loss_ids = NULL;
	if (type & REGISTER_FIELDS && adjust_dumps(&rw, to))
		return -EINVAL;
	return to->header.size;
}

/* @loss ends with a sample_id, which lacks the same fields as the samples of @carrier. */
static ssize_t rewrite_loss(struct hprobe_rewriter *rewriter, const struct evsel *carrier,
			    const struct perf_record_lost *loss, struct perf_record_lost *to)
{
	u64 type = evsel__get_probe_output_type(carrier);
	u64 omitted = carrier->core.attr.sample_type & ~type;
	size_t nr_words = hweight64(type & (PERF_SAMPLE_TID | AFTER_THREAD_IN_ID));
	u64 *next;

	if (rewriter->loss) {
		rewriter->loss->lost += loss->lost;
		return 0;
	}
	rewriter->loss = to;
	next = mempcpy(to, loss, sizeof(*loss));
	if (omitted & PERF_SAMPLE_TID) {
		rewriter->loss_ids = next;
		*next++ = -1;
	}
	next = mempcpy(next, loss + 1, nr_words * sizeof(u64));
	if (omitted & PERF_SAMPLE_CPU)
		*next++ = rewriter->cpu;
	*next++ = loss->id;
	to->header.size = (void *)next - (void *)to;
	return to->header.size;
}

static struct evsel *find_probe_by_id(struct evlist *evlist, u64 id)
{
	struct evsel *evsel = evlist__id2evsel_strict(evlist, id);

	return evsel && evsel__is_hidden_probe(evsel) ? evsel : NULL;
}

ssize_t hprobe_rewriter__copy(struct hprobe_rewriter *rewriter, union perf_event *event,
			      union perf_event *to)
{
	struct evsel *carrier;

	if (event->header.type == PERF_RECORD_SAMPLE) {
		if (!evlist__id2sid(rewriter->evlist, event->sample.array[0]))
			return rewrite_sample(rewriter, HPROBE_BARE_SAMPLE, event, to);
		carrier = find_probe_by_id(rewriter->evlist, event->sample.array[0]);
		if (carrier)
			return rewrite_sample(rewriter, evsel__get_probe_output_type(carrier),
					      event, to);
	} else if (event->header.type == PERF_RECORD_LOST) {
		carrier = find_probe_by_id(rewriter->evlist, event->lost.id);
		if (carrier)
			return rewrite_loss(rewriter, carrier, &event->lost, &to->lost);
	}
	memcpy(to, event, event->header.size);
	return event->header.size;
}
