// SPDX-License-Identifier: GPL-2.0
/*
 * Arms and disarms the returns of tail-called functions.
 *
 * Such a return also traps for the function's other callers. When those stray
 * traps dominate, each jump that leads there is unfollowed: its calls end at the
 * jump, so they are counted but not timed. A uprobe is disarmed once no jump needs
 * it. A jump that is taken again is followed again, after a number of calls that
 * grows each time that following it does not last.
 */
#include <linux/time64.h>
#include <linux/zalloc.h>
#include "util/time-utils.h"
#include "supervisor.h"

/* Stray traps dominate if a window has this many, and this many for each return of a row. */
constexpr u64 WINDOW_NS = 250 * NSEC_PER_MSEC;
constexpr u64 MIN_STRAYS = 4 * HPROBE_STRAY_BATCH;
constexpr u64 STRAYS_PER_RETURN = 8;

/* How long calls that have passed a jump may keep its returns armed. */
constexpr u64 DRAIN_TIMEOUT_NS = NSEC_PER_SEC;
/* A jump that stays followed for this long starts again with a back-off of one call. */
constexpr u64 BACKOFF_RESET_NS = NSEC_PER_SEC;
constexpr u32 BACKOFF_FACTOR = 4;
constexpr u32 MAX_BACKOFF = 4096;

constexpr int MIN_PERIOD_MS = 2;
/* The share of a CPU that scanning may take is one in this many. */
constexpr int SCAN_SHARE = 20;

/* By site index. */
struct site_state {
	/* When its window began or, for a jump, when it was last followed or unfollowed. */
	u64 since_ns;
	union {
		struct {
			u64 nr_strays; /* the counters at that time */
			u64 nr_returns;
		};
		struct {
			u32 backoff;
			bool will_follow;
			bool is_drained; /* since it was unfollowed */
		};
	};
};

struct hprobe_tail_policy {
	u64 now_ns;
	u64 next_scan_ns;
	bool is_pending; /* a scan is due */
	struct site_state sites[];
};

static u32 get_index(const struct hprobe_supervisor *supervisor, const struct hprobe_site *site)
{
	return site - supervisor->bpf->plan->sites.entries;
}

static struct hprobe_tail_state *get_shared_state(const struct hprobe_supervisor *supervisor,
						  u32 index)
{
	return &supervisor->bpf->sites[index].tail;
}

static bool leads_to(const struct hprobe_site *jump, const struct hprobe_site *site)
{
	return jump->info.flags & HPROBE_TAIL_JUMP && site->info.flags & HPROBE_IN_TAIL &&
	       jump->tail_mask & site->tail_mask;
}

static bool has_mostly_stray_traps(struct hprobe_supervisor *supervisor,
				   const struct hprobe_uprobe *uprobe)
{
	const struct hprobe_tail_state *shared = get_shared_state(supervisor, uprobe->site);
	struct hprobe_tail_policy *policy = supervisor->tail_policy;
	struct site_state *window = &policy->sites[uprobe->site];
	u64 nr_strays = READ_ONCE(shared->nr_strays) - window->nr_strays;
	u64 nr_returns = READ_ONCE(shared->nr_returns) - window->nr_returns;
	u64 nr_windows = DIV_ROUND_UP(policy->now_ns - window->since_ns, WINDOW_NS);

	if (nr_strays < MIN_STRAYS && (!nr_strays || nr_windows <= 1))
		return false;
	window->since_ns = policy->now_ns;
	window->nr_strays += nr_strays;
	window->nr_returns += nr_returns;
	return nr_strays >= MIN_STRAYS * nr_windows && nr_strays > STRAYS_PER_RETURN * nr_returns;
}

static void unfollow_jump(struct hprobe_supervisor *supervisor, u32 index)
{
	struct hprobe_tail_state *shared = get_shared_state(supervisor, index);
	struct hprobe_tail_policy *policy = supervisor->tail_policy;
	struct site_state *jump = &policy->sites[index];

	if (shared->unfollowed)
		return;
	if (policy->now_ns - jump->since_ns > BACKOFF_RESET_NS)
		jump->backoff = 1;
	else
		jump->backoff = min(jump->backoff * BACKOFF_FACTOR, MAX_BACKOFF);
	jump->since_ns = policy->now_ns;
	shared->wake_at = READ_ONCE(shared->nr_unfollowed) + jump->backoff;
	/* Before nr_open is read. */
	__atomic_store_n(&shared->unfollowed, true, __ATOMIC_SEQ_CST);
}

static void unfollow_jumps_to(struct hprobe_supervisor *supervisor,
			      const struct hprobe_uprobe *uprobe)
{
	struct hprobe_bpf *bpf = supervisor->bpf;
	const struct hprobe_site *jump;

	hprobe_uprobe__for_each_site(uprobe, bpf, index) {
		hprobe_event__for_each_site(&bpf->plan->events[bpf->sites[index].event], jump) {
			if (leads_to(jump, &bpf->plan->sites.entries[index]))
				unfollow_jump(supervisor, get_index(supervisor, jump));
		}
	}
}

static bool needs_returns(struct hprobe_supervisor *supervisor, const struct hprobe_event *event,
			  u32 index)
{
	const struct hprobe_tail_state *shared = get_shared_state(supervisor, index);
	struct hprobe_tail_policy *policy = supervisor->tail_policy;
	struct site_state *jump = &policy->sites[index];

	jump->will_follow = shared->unfollowed &&
			    (s32)(READ_ONCE(shared->nr_unfollowed) - shared->wake_at) >= 0;
	if (!shared->unfollowed || jump->will_follow)
		return true;
	if (!READ_ONCE(shared->nr_open) || jump->is_drained) {
		jump->is_drained = true;
		return false;
	}
	if (policy->now_ns - jump->since_ns < DRAIN_TIMEOUT_NS) {
		policy->is_pending = true;
		return true;
	}
	supervisor->table->dropped_calls[event->index] = true;
	jump->is_drained = true;
	return false;
}

static void arm_needed_uprobes(struct hprobe_supervisor *supervisor,
			       const struct hprobe_event *event)
{
	const struct hprobe_site *site;
	u64 needed = 0;

	hprobe_event__for_each_site(event, site) {
		if (site->info.flags & HPROBE_TAIL_JUMP &&
		    needs_returns(supervisor, event, get_index(supervisor, site)))
			needed |= site->tail_mask;
	}
	hprobe_event__for_each_site(event, site) {
		struct hprobe_uprobe *uprobe =
			supervisor->table->by_site[get_index(supervisor, site)];

		if (uprobe && site->tail_mask & needed)
			uprobe->disarmed = false;
	}
}

static void follow_jumps(struct hprobe_supervisor *supervisor)
{
	struct hprobe_tail_policy *policy = supervisor->tail_policy;

	hprobe_array__for_each(&supervisor->bpf->plan->sites, site) {
		u32 index = get_index(supervisor, site);
		struct site_state *jump = &policy->sites[index];

		if (!(site->info.flags & HPROBE_TAIL_JUMP) || !jump->will_follow)
			continue;
		jump->since_ns = rdclock();
		jump->is_drained = false;
		WRITE_ONCE(get_shared_state(supervisor, index)->unfollowed, false);
	}
}

static void scan_uprobes(struct hprobe_supervisor *supervisor)
{
	struct hprobe_tail_policy *policy = supervisor->tail_policy;
	struct hprobe_event *event;

	policy->is_pending = false;
	hprobe_uprobe_table__for_each_file(supervisor->table, file) {
		for (size_t i = file->nr_permanent; i < file->nr_uprobes; i++) {
			struct hprobe_uprobe *uprobe = &file->uprobes[i];

			if (!uprobe->disarmed && has_mostly_stray_traps(supervisor, uprobe))
				unfollow_jumps_to(supervisor, uprobe);
			uprobe->disarmed = true;
		}
	}
	hprobe_plan__for_each_event(supervisor->bpf->plan, event)
		arm_needed_uprobes(supervisor, event);
	policy->next_scan_ns = policy->now_ns + MIN_PERIOD_MS * NSEC_PER_MSEC +
			       (rdclock() - policy->now_ns) * SCAN_SHARE;
	hprobe_supervisor__update_links(supervisor);
	follow_jumps(supervisor);
}

int hprobe_tail_policy__run(struct hprobe_supervisor *supervisor, bool woken)
{
	struct hprobe_tail_policy *policy = supervisor->tail_policy;

	if (!policy && woken) {
		policy = zalloc(sizeof(*policy) +
				supervisor->bpf->plan->sites.nr * sizeof(*policy->sites));
		supervisor->tail_policy = policy;
	}
	if (!policy)
		return -1;
	policy->is_pending |= woken;
	policy->now_ns = rdclock();
	if (policy->is_pending && policy->now_ns >= policy->next_scan_ns)
		scan_uprobes(supervisor);
	return policy->is_pending ? MIN_PERIOD_MS : -1;
}
