// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <unistd.h>
#include <api/fs/fs.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include "perf-sys.h"
#include "bpf.h"
#include "perf-event.h"

/* Bit 0 of the config, by format/retprobe of both PMUs. */
constexpr int CONFIG_RETPROBE = 1;

int hprobe_pmu__get_type(const char *name)
{
	char path[PATH_MAX];
	int type;

	scnprintf(path, sizeof(path), "bus/event_source/devices/%s/type", name);
	if (sysfs__read_int(path, &type))
		return errno == EMFILE ? -EMFILE : -ENOENT;
	return type;
}

int hprobe_pmu__open(struct perf_event_attr *attr, pid_t pid, const struct bpf_program *prog,
		     u64 cookie, int *fds)
{
	LIBBPF_OPTS(bpf_link_create_opts, link, .perf_event.bpf_cookie = cookie);

	attr->size = sizeof(*attr);
	/* The program runs on every CPU, whichever the event is opened on. */
	fds[0] = sys_perf_event_open(attr, pid, pid < 0 ? sched_getcpu() : -1, -1,
				     PERF_FLAG_FD_CLOEXEC);
	if (fds[0] < 0)
		return -errno;
	fds[1] = bpf_link_create(bpf_program__fd(prog), fds[0], BPF_PERF_EVENT, &link);
	if (fds[1] >= 0)
		return 0;
	close(fds[0]);
	return fds[1];
}

int hprobe_pmu__attach(struct hprobe_bpf *bpf, struct perf_event_attr *attr, pid_t pid,
		       const struct bpf_program *prog, u32 site)
{
	int fds[2] = {}, ret;

	if (bpf->plan->sites.entries[site].info.flags & HPROBE_RETURN_PROBE)
		attr->config |= CONFIG_RETPROBE;
	ret = hprobe_pmu__open(attr, pid, prog, site, fds);
	ret = ret ?: hprobe_link_fds__add(&bpf->link_fds, fds[0]);
	return ret ?: hprobe_link_fds__add(&bpf->link_fds, fds[1]) ?: fds[0];
}
