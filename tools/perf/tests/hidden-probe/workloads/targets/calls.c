// SPDX-License-Identifier: GPL-2.0
/*
 * Calls hit() from every kind of task. Its arguments are steps, taken in order:
 *
 *	calls call 10 threads 4 100 fork 5
 *
 * Each call is also added to the file ./call-count, which "calls print-count" prints.
 */
#define _SDT_HAS_SEMAPHORES 1

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sdt.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOBODY 65534
#define MAX_THREADS 1024
#define SELF "/proc/self/exe"

__attribute__((section(".probes"))) volatile unsigned short calls_tick_semaphore;

static long *call_count;
static pthread_t threads[MAX_THREADS];
static int nr_threads;
static pthread_barrier_t start_barrier;

void hit(void);
void other(void);

__attribute__((noipa)) void hit(void)
{
	__atomic_add_fetch(call_count, 1, __ATOMIC_RELAXED);
}

__attribute__((noipa)) void other(void)
{
	__asm__ volatile("");
}

static void exit_if(int failed, const char *what)
{
	if (failed)
		err(1, "%s", what);
}

static long parse_number(const char *text)
{
	return strtol(text, NULL, 10);
}

static void call_hit(char **args)
{
	for (long n = parse_number(args[0]); n; n--)
		hit();
}

static void call_other(char **args)
{
	for (long n = parse_number(args[0]); n; n--)
		other();
}

static void reap_child(pid_t child)
{
	int status;

	exit_if(child < 0 || waitpid(child, &status, 0) != child || status, "child");
}

static void *run_parked_thread(void *args)
{
	pthread_barrier_wait(&start_barrier);
	call_hit(args);
	return NULL;
}

/* Start threads that make their calls at the step "unpark". */
static void park_threads(char **args)
{
	nr_threads = parse_number(args[0]);
	exit_if(nr_threads > MAX_THREADS, "too many threads");
	pthread_barrier_init(&start_barrier, NULL, nr_threads + 1);
	for (int i = 0; i < nr_threads; i++)
		exit_if(pthread_create(&threads[i], NULL, run_parked_thread, args + 1), "thread");
}

static void unpark_threads(char **args __attribute__((unused)))
{
	pthread_barrier_wait(&start_barrier);
	while (nr_threads)
		pthread_join(threads[--nr_threads], NULL);
}

static void call_in_threads(char **args)
{
	park_threads(args);
	unpark_threads(NULL);
}

static void *call_once(void *unused)
{
	hit();
	return unused;
}

/* Start threads one after another. With a pause between them, it preempts another such loop. */
static void *create_threads(void *args)
{
	pthread_t child;

	for (long n = parse_number(((char **)args)[0]); n; n--) {
		if (gettid() == getpid())
			usleep(200 + n % 1500);
		exit_if(pthread_create(&child, NULL, call_once, NULL), "thread");
		pthread_join(child, NULL);
	}
	return NULL;
}

static void call_in_racing_threads(char **args)
{
	exit_if(pthread_create(threads, NULL, create_threads, args), "thread");
	create_threads(args + 1);
	pthread_join(threads[0], NULL);
}

static void call_in_fork(char **args)
{
	pid_t child = fork();

	if (!child) {
		call_hit(args);
		_exit(0);
	}
	reap_child(child);
}

static void call_in_vfork(char **args)
{
	/* NOLINTBEGIN(clang-analyzer-*vfork,clang-analyzer-unix.Vfork): the case under test */
	pid_t child = vfork();

	if (!child) {
		call_hit(args);
		_exit(0);
	}
	/* NOLINTEND(clang-analyzer-*vfork,clang-analyzer-unix.Vfork) */
	reap_child(child);
}

static void call_in_spawn(char **args)
{
	char *const argv[] = { program_invocation_name, "call", args[0], NULL };
	pid_t child;

	exit_if(posix_spawn(&child, SELF, NULL, NULL, argv, environ), "spawn");
	reap_child(child);
}

static void call_in_unprivileged_child(char **args)
{
	pid_t child = fork();

	if (!child) {
		exit_if(setgid(NOBODY) || setuid(NOBODY), "drop root");
		call_in_fork(args);
		call_hit(args);
		_exit(0);
	}
	reap_child(child);
}

static void wait_for_eof(int *pipe_fds)
{
	char byte;

	close(pipe_fds[1]);
	exit_if(read(pipe_fds[0], &byte, 1) != 0, "read");
	close(pipe_fds[0]);
}

static void call_in_daemon(char **args)
{
	int orphaned[2], done[2];
	pid_t child;

	exit_if(pipe(orphaned) || pipe(done), "pipe");
	child = fork();
	if (!child) {
		exit_if(daemon(1, 1), "daemon");
		wait_for_eof(orphaned);
		call_hit(args);
		_exit(0);
	}
	reap_child(child);
	close(orphaned[0]);
	close(orphaned[1]);
	wait_for_eof(done);
}

/* Many children that are all alive before the first makes its calls. */
static void call_in_children(char **args)
{
	int go[2];

	exit_if(pipe(go), "pipe");
	for (long n = parse_number(args[0]); n; n--) {
		pid_t child = fork();

		exit_if(child < 0, "fork");
		if (!child) {
			wait_for_eof(go);
			call_hit(args + 1);
			_exit(0);
		}
	}
	close(go[0]);
	close(go[1]);
	while (wait(NULL) > 0)
		;
}

static void *exec_thread(void *args)
{
	execv(SELF, args);
	err(1, "exec");
}

/* The steps that follow are taken after an exec from a second thread. */
static void exec_from_thread(char **args)
{
	exit_if(pthread_create(threads, NULL, exec_thread, args - 1), "thread");
	pause();
}

static void set_affinity(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	exit_if(sched_setaffinity(0, sizeof(set), &set), "affinity");
}

static void move_to_cpu(char **args)
{
	set_affinity(parse_number(args[0]));
}

static void call_with_migrations(char **args)
{
	for (long n = parse_number(args[0]); n; n--) {
		set_affinity(n % 2);
		hit();
	}
}

static void create_file(char **args)
{
	exit_if(close(creat(args[0], 0644)), args[0]);
}

/* Each thread starts the next and exits, until there is a file ./go. The last makes the calls. */
static void *run_chained_thread(void *args)
{
	pthread_t next;

	pthread_detach(pthread_self());
	usleep(50);
	if (access("go", F_OK)) {
		exit_if(pthread_create(&next, NULL, run_chained_thread, args), "thread");
	} else {
		call_hit(args);
		create_file((char *[]){ "chain-ended" });
	}
	return NULL;
}

static void start_thread_chain(char **args)
{
	exit_if(pthread_create(threads, NULL, run_chained_thread, args), "thread");
}

/* Exits once the test has removed its directory, so that no poller outlives a case. */
static void wait_for_file(char **args)
{
	char directory[PATH_MAX];

	while (access(args[0], F_OK)) {
		exit_if(!getcwd(directory, sizeof(directory)), "getcwd");
		usleep(2000);
	}
}

static void sleep_ms(char **args)
{
	usleep(parse_number(args[0]) * 1000);
}

/* Send a command to perf's --control fifo:ctl,ack and wait for the reply. */
static void send_control_command(char **args)
{
	int ctl = open("ctl", O_WRONLY), ack = open("ack", O_RDONLY);
	char reply[8];

	exit_if(dprintf(ctl, "%s\n", args[0]) < 0 || read(ack, reply, sizeof(reply)) < 0,
		"control");
	close(ctl);
	close(ack);
}

/* The bytes at which hit() and other() start, and the semaphore of calls:tick. */
static void print_state(void)
{
	FILE *out = fopen("state.new", "w");

	exit_if(!out, "state");
	for (int i = 0; i < 32; i++)
		fprintf(out, "%02x%02x", ((volatile unsigned char *)hit)[i],
			((volatile unsigned char *)other)[i]);
	fprintf(out, " %d\n", calls_tick_semaphore);
	exit_if(fclose(out) || rename("state.new", "state"), "state");
}

static void *inspect_forever(void *)
{
	for (;;) {
		usleep(5000);
		print_state();
	}
	return NULL;
}

/* A second thread keeps the file ./state current, after the first has exited. */
static void exit_first_thread(char **)
{
	exit_if(pthread_create(threads, NULL, inspect_forever, NULL), "thread");
	pthread_exit(NULL);
}

static void inspect_once(char **)
{
	print_state();
}

static void *call_until_stopped(void *stopped)
{
	pthread_barrier_wait(&start_barrier);
	while (!__atomic_load_n((bool *)stopped, __ATOMIC_RELAXED))
		hit();
	return NULL;
}

/* Threads make calls, and the first one forks, from the file ./ready to the file ./go. */
static void load_with_forks(char **args)
{
	bool stopped = false;

	nr_threads = parse_number(args[0]);
	exit_if(nr_threads > MAX_THREADS, "too many threads");
	pthread_barrier_init(&start_barrier, NULL, nr_threads + 1);
	for (int i = 0; i < nr_threads; i++)
		exit_if(pthread_create(&threads[i], NULL, call_until_stopped, &stopped), "thread");
	pthread_barrier_wait(&start_barrier);
	create_file((char *[]){ "ready" });
	while (access("go", F_OK))
		call_in_fork(args);
	__atomic_store_n(&stopped, true, __ATOMIC_RELAXED);
	while (nr_threads)
		pthread_join(threads[--nr_threads], NULL);
}

/* Make calls and children without end, and keep the file ./state current. */
static void loop_forever(char **args)
{
	for (;;) {
		call_in_fork(args);
		call_hit(args);
		other();
		if (calls_tick_semaphore)
			STAP_PROBE(calls, tick);
		print_state();
		usleep(5000);
	}
}

/* From here on, any system call but exit_group kills the process. */
static void install_seccomp_filter(char **args __attribute__((unused)))
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};
	struct sock_fprog filter = { sizeof(rules) / sizeof(*rules), rules };

	exit_if(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), "seccomp");
}

static void print_call_count(char **args __attribute__((unused)))
{
	printf("%ld\n", *call_count);
}

static const struct {
	const char *name;
	int nr_args;
	void (*run)(char **args);
} steps[] = {
	{ "call", 1, call_hit },
	{ "other", 1, call_other },
	{ "threads", 2, call_in_threads },
	{ "racing-threads", 2, call_in_racing_threads },
	{ "thread-chain", 1, start_thread_chain },
	{ "park", 2, park_threads },
	{ "unpark", 0, unpark_threads },
	{ "fork", 1, call_in_fork },
	{ "vfork", 1, call_in_vfork },
	{ "spawn", 1, call_in_spawn },
	{ "drop-root", 1, call_in_unprivileged_child },
	{ "daemon", 1, call_in_daemon },
	{ "children", 2, call_in_children },
	{ "exec-from-thread", 0, exec_from_thread },
	{ "cpu", 1, move_to_cpu },
	{ "migrate", 1, call_with_migrations },
	{ "touch", 1, create_file },
	{ "wait-for", 1, wait_for_file },
	{ "sleep", 1, sleep_ms },
	{ "control", 1, send_control_command },
	{ "exit-first-thread", 0, exit_first_thread },
	{ "inspect", 0, inspect_once },
	{ "load", 1, load_with_forks },
	{ "loop", 1, loop_forever },
	{ "seccomp", 0, install_seccomp_filter },
	{ "print-count", 0, print_call_count },
	{},
};

int main(int argc, char **argv)
{
	int fd = open("call-count", O_RDWR | O_CREAT | O_CLOEXEC, 0666);

	exit_if(fd < 0 || ftruncate(fd, sizeof(*call_count)), "call-count");
	call_count = mmap(NULL, sizeof(*call_count), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	exit_if(call_count == MAP_FAILED, "mmap");

	for (int at = 1; at < argc; at++) {
		int i = 0;

		while (steps[i].name && strcmp(steps[i].name, argv[at]) != 0)
			i++;
		if (!steps[i].name || at + steps[i].nr_args >= argc)
			errx(2, "bad step '%s'", argv[at]);
		steps[i].run(argv + at + 1);
		at += steps[i].nr_args;
	}
	return 0;
}
