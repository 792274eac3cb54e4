// SPDX-License-Identifier: GPL-2.0
/* Configures the probes of an evlist for sampling, and adjusts the run's options to them. */
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <internal/lib.h>
#include <linux/bits.h>
#include <linux/capability.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <perf/cpumap.h>
#include <perf/threadmap.h>
#include "util/hidden-probe/arch/arch.h"
#include "util/callchain.h"
#include "util/cap.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/evsel_config.h"
#include "util/record.h"
#include "util/symbol_conf.h"
#include "util/target.h"
#include "util/hidden-probe/frontend/evlist.h"
#include "util/hidden-probe/frontend/evsel.h"
#include "util/hidden-probe/session/session.h"
#include "util/hidden-probe/parse/spec.h"
#include "format.h"
#include "output.h"

/* A probe can fill perf's usual ring buffer in 3 ms, which is less than a time slice. */
constexpr size_t RING_BYTES = 8UL << 20;
constexpr size_t ALL_RINGS_BYTES = 256UL << 20;
/* The wakeup watermark. The default, half of the ring buffer, is too late. */
constexpr int WAKEUP_BYTES = 256 << 10;

#define GENERAL_REGS (BIT(HPROBE_NR_GENERAL_REGS) - 1)

static int reject_event(struct evsel *evsel, const char *reason)
{
	pr_err("%s: %s\n", evsel__name(evsel), reason);
	return -EINVAL;
}

int evlist__reject_probes(struct evlist *evlist, const char *context)
{
	if (!evlist || !evlist__has_probes(evlist))
		return 0;
	pr_err("%s takes no probe events.\n", context);
	return -EINVAL;
}

static enum perf_call_graph_mode get_callchain_mode(struct evsel *evsel)
{
	struct evsel_config_term *term = evsel__get_config_term(evsel, CALLGRAPH);

	if (term && !strcmp(term->val.str, "no"))
		return CALLCHAIN_NONE;
	if (term)
		return strstarts(term->val.str, "dwarf") ? CALLCHAIN_DWARF : CALLCHAIN_FP;
	if (evsel__get_config_term(evsel, MAX_STACK))
		return CALLCHAIN_FP;
	return callchain_param.enabled ? callchain_param.record_mode : CALLCHAIN_NONE;
}

/* Returns the mask of the registers that samples need, which a moved probe must preserve. */
static u64 get_sampled_regs(struct evlist *evlist, const struct record_opts *opts)
{
	struct evsel *evsel;
	u64 regs = 0;

	if (opts->sample_user_regs || opts->sample_intr_regs)
		return GENERAL_REGS | BIT(HPROBE_REG_FLAGS);
	evlist__for_each_entry(evlist, evsel) {
		enum perf_call_graph_mode mode =
			evsel__is_hidden_probe(evsel) ? get_callchain_mode(evsel) : CALLCHAIN_NONE;

		if (mode != CALLCHAIN_NONE)
			regs |= mode == CALLCHAIN_DWARF ? GENERAL_REGS : BIT(HPROBE_REG_FP);
	}
	return regs;
}

static int check_terms(struct evlist *evlist)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		if (evsel__is_hidden_probe(evsel) && evsel__get_config_term(evsel, FREQ))
			return reject_event(
				evsel, "A probe has no frequency. period=N keeps every Nth hit.");
	}
	return 0;
}

/* A probe's own descriptors follow no task, so another event must report those of the target. */
static int track_target(struct evlist *evlist, const struct target *target)
{
	struct evsel *tracker = evlist__get_tracking_event(evlist);

	/* A task may exec or map a file on a CPU that is not in the target. */
	if (evsel__is_hidden_probe(tracker))
		tracker = evlist__findnew_tracking_event(evlist, target->cpu_list);
	if (!tracker)
		return -ENOMEM;
	/* Its records may be in other ring buffers than the samples that need them. */
	evsel__set_sample_bit(tracker, TIME);
	return 0;
}

static void enlarge_rings(struct evlist *evlist, struct record_opts *opts)
{
	unsigned long nr_rings = perf_cpu_map__nr(evlist__core(evlist)->all_cpus);
	unsigned long pages = RING_BYTES / page_size;
	struct evsel *evsel;

	/* With --overwrite, the size says how much to keep. */
	if (opts->mmap_pages != UINT_MAX || opts->overwrite || !perf_cap__capable(CAP_IPC_LOCK))
		return;
	if (perf_cpu_map__has_any_cpu(evlist__core(evlist)->all_cpus))
		nr_rings += perf_thread_map__nr(evlist__core(evlist)->threads);
	while (pages * page_size * nr_rings > ALL_RINGS_BYTES)
		pages /= 2;
	if (pages <= perf_event_mlock_kb_in_pages())
		return;
	opts->mmap_pages = pages;

	/* Any event may be the one that a ring buffer takes its watermark from. */
	evlist__for_each_entry(evlist, evsel) {
		if (evsel->core.attr.wakeup_events)
			continue;
		evsel->core.attr.watermark = true;
		evsel->core.attr.wakeup_watermark = WAKEUP_BYTES;
	}
}

/* libperf derives the CPUs of an event only while it has none. */
static void reset_cpus(struct evsel *evsel)
{
	perf_cpu_map__put(evsel->core.cpus);
	evsel->core.cpus = NULL;
}

static void configure_sampling(struct evsel *evsel, const struct record_opts *opts)
{
	struct perf_event_attr *attr = &evsel->core.attr;

	attr->sample_period = 1;
	evsel__set_sample_bit(evsel, RAW);
	evsel__set_sample_bit(evsel, TIME);
	evsel__set_sample_bit(evsel, CPU);
	evsel__set_sample_bit(evsel, PERIOD);
	if (!hprobe_spec__is_kernel(evsel->probe->spec))
		attr->exclude_kernel = true;
	if (target__has_cpu(&opts->target))
		return;
	reset_cpus(evsel);
	perf_evlist__go_system_wide(evlist__core(evsel->evlist), &evsel->core);
}

static bool can_sample_kernel(struct evsel *evsel)
{
	if (evsel__is_hidden_probe(evsel))
		return hprobe_spec__is_kernel(evsel->probe->spec);
	return !evsel__is_dummy_event(evsel) || !evsel->core.attr.exclude_kernel;
}

/* Reading kallsyms would take longer than all the rest of a short run. */
void evlist__skip_kernel_symbols(struct evlist *evlist)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		if (can_sample_kernel(evsel))
			return;
	}
	symbol_conf.kptr_restrict |= evlist__has_probes(evlist);
}

int evlist__prepare_sampled_probes(struct evlist *evlist, struct record_opts *opts,
				   const char *const *argv, const char *user)
{
	struct hprobe_setup setup = {
		.target = &opts->target,
		.argv = argv,
		.all_user = opts->all_user,
		.sampling = true,
		.call_tree = trace_call_tree,
	};
	bool only_probes = true;
	struct evsel *evsel;
	int ret;

	if (!evlist__has_probes(evlist))
		return 0;
	setup.has_uid = user;
	setup.uid = user ? parse_uid(user) : 0;
	if (setup.uid == UINT_MAX) {
		pr_err("Invalid User: %s\n", user);
		return -EINVAL;
	}
	/* As evlist__config() will decide for the other events. */
	setup.no_inherit = opts->no_inherit ||
			   perf_cpu_map__has_any_cpu(evlist__core(evlist)->user_requested_cpus);
	setup.keep_regs = get_sampled_regs(evlist, opts);
	ret = check_terms(evlist) ?: evlist__prepare_probes(evlist, &setup);
	if (ret)
		return ret;

	evlist__for_each_entry(evlist, evsel) {
		if (evsel__is_hidden_probe(evsel))
			configure_sampling(evsel, opts);
		else
			only_probes &= evsel__is_dummy_event(evsel);
	}
	/* No probe hits inside a BPF program, and the side-band thread is slow to exit. */
	opts->no_bpf_event |= only_probes;
	/* The layout of a record depends on its event, so it must start with the ID. */
	opts->sample_identifier = true;
	if (!opts->kcore)
		evlist__skip_kernel_symbols(evlist);

	ret = evlist__assign_probe_ids(evlist) ?: track_target(evlist, &opts->target);
	if (ret)
		pr_err("Cannot set up the probe events: %s.\n", strerror(-ret));
	else
		enlarge_rings(evlist, opts);
	return ret;
}

static int recreate_maps(struct evlist *evlist, struct target *target, const char *const *argv)
{
	char message[BUFSIZ];
	struct evsel *evsel;
	int ret;

	/* It resolves conflicting options, so its result is only a warning. */
	ret = target__validate(target);
	if (ret && !target__strerror(target, ret, message, sizeof(message)))
		pr_warning("%s\n", message);
	if (!argv && target__none(target))
		target->system_wide = true;

	/* The target's descendants can be followed only into ring buffers of CPUs. */
	target->default_per_cpu = true;
	evlist__for_each_entry(evlist, evsel) {
		if (perf_cpu_map__has_any_cpu(evsel->core.cpus))
			reset_cpus(evsel);
	}
	if (!evlist__create_maps(evlist, target))
		return 0;
	pr_err("Cannot find the CPUs and threads of the target.\n");
	return -ESRCH;
}

int evlist__prepare_live_probes(struct evlist *evlist, struct record_opts *opts,
				const char *const *argv, const char *user)
{
	int ret;

	if (!evlist__has_probes(evlist))
		return 0;
	ret = recreate_maps(evlist, &opts->target, argv);
	ret = ret ?: evlist__prepare_sampled_probes(evlist, opts, argv, user);
	if (ret)
		return ret;
	ret = evlist__parse_probe_formats(evlist);
	if (ret)
		pr_err("Cannot describe the fields of the probe events: %s.\n", strerror(-ret));
	return ret;
}

/* Undo the settings of evsel__config() that do not apply to a probe. */
static void reset_unsupported_attrs(struct evsel *evsel)
{
	struct perf_event_attr *attr = &evsel->core.attr;

	/* -F and -b are for the other events of the run. */
	if (attr->freq) {
		attr->freq = false;
		attr->sample_period = !!attr->sample_freq;
	}
	evsel__reset_sample_bit(evsel, BRANCH_STACK);
	attr->branch_sample_type = 0;
	attr->precise_ip = 0;
}

int evsel__open_sampled_probe(struct evsel *evsel, int cpu_map_idx)
{
	if (!evsel__get_probe_event(evsel)) {
		reject_event(
			evsel,
			"Only perf stat, probe-stat, record, top and trace take probe events.");
		errno = EOPNOTSUPP;
		return -1;
	}
	reset_unsupported_attrs(evsel);
	/* The BPF programs wait for the command's exec. */
	evsel->disabled = !evsel->core.attr.enable_on_exec;
	return evsel__open_probe_output(evsel,
					perf_cpu_map__cpu(evsel->core.cpus, cpu_map_idx).cpu);
}
