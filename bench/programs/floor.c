// SPDX-License-Identifier: GPL-2.0
/*
 * The least that a traced command can cost: run it under one bare probe whose
 * BPF program does nothing, and leave the probe's removal to another process.
 *
 *   floor FILE:OFFSET|KERNEL_FUNCTION COMMAND...
 */
#include <err.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include "linux/bpf.h"

#define PMUS "/sys/bus/event_source/devices/"

static int load_empty_program(enum bpf_attach_type attach_type)
{
	const struct bpf_insn code[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	union bpf_attr attr = {
		.prog_type = BPF_PROG_TYPE_KPROBE,
		.expected_attach_type = attach_type,
		.insns = (unsigned long)code,
		.insn_cnt = 2,
		.license = (unsigned long)"GPL",
	};

	return syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
}

static unsigned int read_pmu_type(const char *path)
{
	FILE *file = fopen(path, "re");
	unsigned int type;

	if (!file || fscanf(file, "%u", &type) != 1)
		err(1, "%s", path);
	fclose(file);
	return type;
}

static int attach_event(const char *pmu, const char *name, unsigned long offset)
{
	struct perf_event_attr attr = {
		.type = read_pmu_type(pmu),
		.size = sizeof(attr),
		.config1 = (unsigned long)name,
		.probe_offset = offset,
	};
	int fd = syscall(SYS_perf_event_open, &attr, -1, 0, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? fd : ioctl(fd, PERF_EVENT_IOC_SET_BPF, load_empty_program(0));
}

/* It is the cheaper mechanism, and Linux has it since 6.6. */
static int attach_link(const char *file, unsigned long offset)
{
	union bpf_attr attr = { .link_create.attach_type = BPF_TRACE_UPROBE_MULTI };

	attr.link_create.prog_fd = load_empty_program(BPF_TRACE_UPROBE_MULTI);
	attr.link_create.uprobe_multi.path = (unsigned long)file;
	attr.link_create.uprobe_multi.offsets = (unsigned long)&offset;
	attr.link_create.uprobe_multi.cnt = 1;
	return syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof(attr));
}

static int attach_probe(char *location)
{
	char *colon = strchr(location, ':');
	unsigned long offset;

	if (!colon)
		return attach_event(PMUS "kprobe/type", location, 0);
	*colon = '\0';
	offset = strtoul(colon + 1, NULL, 0);
	return attach_link(location, offset) < 0 ?
		       attach_event(PMUS "uprobe/type", location, offset) :
		       0;
}

/* A child keeps our descriptors until we are gone. */
static void start_release_process(void)
{
	pid_t parent = getpid(), child = fork();

	if (child < 0)
		err(1, "fork");
	if (child)
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() == parent)
		pause();
	_exit(0);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(1, "usage: floor FILE:OFFSET|KERNEL_FUNCTION COMMAND...");
	if (attach_probe(argv[1]))
		err(1, "cannot probe %s", argv[1]);
	start_release_process();
	execv(argv[2], argv + 2);
	err(1, "%s", argv[2]);
}
