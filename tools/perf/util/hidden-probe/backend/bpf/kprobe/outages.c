// SPDX-License-Identifier: GPL-2.0
/* Marks an event as inexact when the kernel may have bypassed its probe without counting a miss. */
#include "util/hidden-probe/arch/arch.h"
#include "kprobe.h"

static bool depends_on_switch(const struct hprobe_kprobe *kprobe, enum hprobe_switch_id id)
{
	if (id == HPROBE_SWITCH_KPROBES)
		return kprobe->ops == &hprobe_kprobe_pmu_ops;
	/* The call to ftrace is a function's first instruction, or follows its CFI marker. */
	return kprobe->site->addr - kprobe->site->location->func_addr <= HPROBE_CFI_MARKER_SIZE;
}

static void mark_switched_off(struct hprobe_kprobe_table *table, enum hprobe_switch_id id)
{
	const struct hprobe_switch *setting = &table->switches.entries[id];

	if (!setting->is_off && !setting->written)
		return;
	hprobe_array__for_each(&table->kprobes, kprobe) {
		struct hprobe_event *event = kprobe->event;

		if (kprobe->fd < 0 || !depends_on_switch(kprobe, id))
			continue;
		if (event->enabled || (event->enable_requested && setting->is_off))
			(void)hprobe_match__mark_inexact(
				event->match,
				"%s was set during the run, and calls are not counted while it is 0.",
				setting->name);
	}
}

static void mark_dropped_returns(struct hprobe_kprobe_table *table)
{
	hprobe_foreign_trampolines__poll(&table->foreign_trampolines);
	if (!table->foreign_trampolines.nr)
		return;
	hprobe_array__for_each(&table->kprobes, kprobe) {
		if (hprobe_kprobe__is_fexit(kprobe) && kprobe->event->enabled &&
		    hprobe_foreign_trampolines__has_function(&table->foreign_trampolines,
							     kprobe->btf_id))
			(void)hprobe_match__mark_inexact(
				kprobe->event->match,
				"Another BPF program was attached to or detached from %s, which drops the returns of calls in progress. attach=perf-event avoids that.",
				kprobe->site->location->symbol);
	}
	table->foreign_trampolines.nr = 0;
}

void hprobe_kprobes__watch_outages(struct hprobe_bpf *bpf)
{
	struct hprobe_kprobe_table *table = bpf->kprobes;
	bool has_fexit = false;

	hprobe_switches__watch(&table->switches, &bpf->link_fds);
	hprobe_array__for_each(&table->kprobes, kprobe)
		has_fexit |= hprobe_kprobe__is_fexit(kprobe);
	/* Kernels that lack this member run the fexit programs of a replaced trampoline. */
	table->may_drop_returns = has_fexit &&
				  hprobe_ktypes__has_member(&table->kernel->types,
							    "bpf_tramp_image", "ip_after_call");
	if (table->may_drop_returns)
		hprobe_foreign_trampolines__watch(&table->foreign_trampolines);
}

void hprobe_kprobes__mark_outages(struct hprobe_kprobe_table *table)
{
	hprobe_switches__update(&table->switches);
	for (int id = 0; id < HPROBE_NR_SWITCHES; id++)
		mark_switched_off(table, id);
	if (table->may_drop_returns)
		mark_dropped_returns(table);
}
