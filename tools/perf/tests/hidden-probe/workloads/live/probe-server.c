// SPDX-License-Identifier: GPL-2.0
/*
 * Makes calls and holds probes on request. It reads one command per line, and
 * replies to each with "done":
 *
 *   call FUNCTION N      call alpha, beta or long N times
 *   syscall N            call sched_get_priority_max() N times
 *   pause N              have N children in pause() at once, then end them
 *   attach METHOD KIND WHERE
 *                        probe a function of this file or of the kernel, as other tools do.
 *                        METHOD is event, program, link, or the path at which to pin a link
 *   close                close the probes that it holds
 *   name TEXT            change its command name. A bar stands for a newline
 */
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define MAX_CHILDREN 64
#define TARGET __attribute__((noipa))

extern const char __executable_start[];

TARGET void alpha(void)
{
}

TARGET void beta(void)
{
}

#define WORDS "_with_many_more_words_than_fit_on_a_line"
TARGET void long_name(void) asm("head_of_a_name" WORDS WORDS WORDS "_and_its_tail");

void long_name(void)
{
}

/* Ten thousand functions for a long list: row_0000 to row_9999. */
#define DIGIT(name) ".irpc " #name ",0123456789\n"
#define ROW "row_\\a\\b\\c\\d"
#define ROW_BODY ".type " ROW ", @function\n" ROW ": nop; ret\n.size " ROW ", 2\n"
#define ROWS DIGIT(a) DIGIT(b) DIGIT(c) DIGIT(d) ROW_BODY ".endr\n.endr\n.endr\n.endr\n"
asm(".pushsection .text\n" ROWS ".popsection");

static void (*find_function(const char *name))(void)
{
	if (!strcmp(name, "alpha"))
		return alpha;
	return strcmp(name, "beta") ? long_name : beta;
}

static int check_result(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

static void read_line(const char *path, char *line, int size)
{
	FILE *file = fopen(path, "r");

	if (!file || !fgets(line, size, file))
		err(1, "%s", path);
	fclose(file);
}

static void pause_children(int size)
{
	pid_t children[MAX_CHILDREN];
	char path[64], line[256];
	int nr;

	for (nr = 0; nr < size && nr < MAX_CHILDREN; nr++) {
		children[nr] = check_result(fork(), "fork");
		if (!children[nr])
			_exit(pause());
		snprintf(path, sizeof(path), "/proc/%d/syscall", children[nr]);
		do {
			usleep(100);
			read_line(path, line, sizeof(line));
		} while (atoi(line) != SYS_pause);
	}
	while (nr--) {
		kill(children[nr], SIGKILL);
		waitpid(children[nr], NULL, 0);
	}
}

static int open_event(const char *kind, const char *where, const char *self)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .config = !!strstr(kind, "ret") };
	bool user = *kind == 'u';
	char path[64], type[16];

	snprintf(path, sizeof(path), "/sys/bus/event_source/devices/%cprobe/type", *kind);
	read_line(path, type, sizeof(type));
	attr.type = atoi(type);
	attr.config1 = (uintptr_t)(user ? self : where);
	if (user)
		attr.config2 = (uintptr_t)find_function(where) - (uintptr_t)__executable_start;
	return check_result(syscall(SYS_perf_event_open, &attr, -1, sched_getcpu(), -1, 0),
			    "event");
}

static int call_bpf(int command, union bpf_attr *attr)
{
	int result = check_result(syscall(SYS_bpf, command, attr, sizeof(*attr)), "bpf");

	memset(attr, 0, sizeof(*attr));
	return result;
}

static void attach_program(const char *method, int event)
{
	static const struct bpf_insn empty_program[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	union bpf_attr attr;
	int program, link;

	if (!strcmp(method, "event"))
		return;
	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_KPROBE;
	attr.insns = (uintptr_t)empty_program;
	attr.insn_cnt = 2;
	attr.license = (uintptr_t)"GPL";
	program = call_bpf(BPF_PROG_LOAD, &attr);
	if (!strcmp(method, "program")) {
		check_result(ioctl(event, PERF_EVENT_IOC_SET_BPF, program), "ioctl");
		return;
	}

	attr.link_create.prog_fd = program;
	attr.link_create.target_fd = event;
	attr.link_create.attach_type = BPF_PERF_EVENT;
	link = call_bpf(BPF_LINK_CREATE, &attr);
	if (!strcmp(method, "link"))
		return;

	attr.pathname = (uintptr_t)method;
	attr.bpf_fd = link;
	call_bpf(BPF_OBJ_PIN, &attr);
	close(link);
	close(event);
}

static void run_command(const char *line, const char *self)
{
	char word[3][256];
	int count;

	if (sscanf(line, "call %255s %d", word[0], &count) == 2) {
		while (count--)
			find_function(word[0])();
	} else if (sscanf(line, "syscall %d", &count) == 1) {
		while (count--)
			sched_get_priority_max(SCHED_FIFO);
	} else if (sscanf(line, "pause %d", &count) == 1) {
		pause_children(count);
	} else if (sscanf(line, "attach %255s %255s %255s", word[0], word[1], word[2]) == 3) {
		attach_program(word[0], open_event(word[1], word[2], self));
	} else if (!strcmp(line, "close\n")) {
		closefrom(STDERR_FILENO + 1);
	} else if (sscanf(line, "name %255[^\n]", word[0]) == 1) {
		for (char *bar = word[0]; (bar = strchr(bar, '|'));)
			*bar = '\n';
		prctl(PR_SET_NAME, word[0]);
	} else {
		errx(1, "unknown command: %s", line);
	}
}

int main(int argc, char **argv)
{
	char line[1024];

	while (argc && fgets(line, sizeof(line), stdin)) {
		run_command(line, argv[0]);
		puts("done");
		fflush(stdout);
	}
	return 0;
}
