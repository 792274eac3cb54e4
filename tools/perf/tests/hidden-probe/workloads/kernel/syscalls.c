// SPDX-License-Identifier: GPL-2.0
/*
 * Reaches kernel functions a known number of times. The arguments are pairs of
 * a step and a number.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#define STACK_SIZE 32768
#define MAX_THREADS 2000
#define MAX_CPUS 8192

/* vfs_readlink */
static void read_links(long nr)
{
	char target[64];

	while (nr--) {
		if (readlink("/proc/self", target, sizeof(target)) < 0)
			err(1, "readlink");
	}
}

/* vfs_statfs, which the compiler splits */
static void stat_fs(long nr)
{
	struct statfs fs;

	while (nr--) {
		if (statfs("/proc", &fs))
			err(1, "statfs");
	}
}

/* One function, with the names __x64_sys_getppid and __do_sys_getppid */
static void get_parent(long nr)
{
	while (nr--)
		syscall(SYS_getppid);
}

/* bpf_percpu_array_copy, during which the kernel runs no kprobe's program */
static void look_up_map_element(long nr)
{
	union bpf_attr create = { .map_type = BPF_MAP_TYPE_PERCPU_ARRAY,
				  .key_size = 4,
				  .value_size = 8,
				  .max_entries = 1 };
	int map = syscall(SYS_bpf, BPF_MAP_CREATE, &create, sizeof(create));
	static union bpf_attr lookup;
	static __u64 values[MAX_CPUS];
	static __u32 key;

	if (map < 0)
		err(1, "bpf");
	lookup.map_fd = map;
	lookup.key = (unsigned long)&key;
	lookup.value = (unsigned long)values;
	while (nr--)
		syscall(SYS_bpf, BPF_MAP_LOOKUP_ELEM, &lookup, sizeof(lookup));
	close(map);
}

/* hrtimer_nanosleep */
static void sleep_ms(long ms)
{
	struct timespec time = { .tv_sec = ms / 1000, .tv_nsec = ms % 1000 * 1000000 };

	syscall(SYS_nanosleep, &time, NULL);
}

struct sleeper {
	pthread_t thread;
	pid_t tid;
};

static void *sleep_until_woken(void *data)
{
	struct sleeper *sleeper = data;

	__atomic_store_n(&sleeper->tid, gettid(), __ATOMIC_RELEASE);
	sleep_ms(3600 * 1000);
	return NULL;
}

/* The file names a system call only while the thread is blocked in it. */
static int is_asleep(const struct sleeper *sleeper)
{
	char text[64] = "";
	int fd;

	snprintf(text, sizeof(text), "/proc/%d/syscall",
		 __atomic_load_n(&sleeper->tid, __ATOMIC_ACQUIRE));
	fd = open(text, O_RDONLY);
	if (fd < 0)
		return 0;
	if (read(fd, text, sizeof(text) - 1) < 0)
		err(1, "read");
	close(fd);
	return strtol(text, NULL, 10) == SYS_nanosleep;
}

static void ignore_signal(int signal)
{
	(void)signal;
}

/* hrtimer_nanosleep, in @nr threads at once */
static void sleep_together(long nr)
{
	static struct sleeper sleepers[MAX_THREADS];
	struct sigaction wake = { .sa_handler = ignore_signal };
	pthread_attr_t attr;

	if (nr > MAX_THREADS)
		errx(1, "too many threads");
	sigaction(SIGUSR1, &wake, NULL);
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_SIZE);
	pthread_attr_setguardsize(&attr, 0);
	for (long i = 0; i < nr; i++) {
		sleepers[i].tid = 0;
		if (pthread_create(&sleepers[i].thread, &attr, sleep_until_woken, &sleepers[i]))
			errx(1, "cannot start thread %ld", i);
	}
	for (long i = 0; i < nr; i++) {
		while (!is_asleep(&sleepers[i]))
			sched_yield();
	}
	for (long i = 0; i < nr; i++)
		pthread_kill(sleepers[i].thread, SIGUSR1);
	for (long i = 0; i < nr; i++)
		pthread_join(sleepers[i].thread, NULL);
}

/* Lets time pass without hrtimer_nanosleep. */
static void wait_in_select(long ms)
{
	struct timeval time = { .tv_sec = ms / 1000, .tv_usec = ms % 1000 * 1000 };

	select(0, NULL, NULL, NULL, &time);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(long number);
	} steps[] = {
		{ "readlink", read_links }, { "statfs", stat_fs },
		{ "getppid", get_parent },  { "map-lookup", look_up_map_element },
		{ "sleep", sleep_ms },	    { "sleepers", sleep_together },
		{ "idle", wait_in_select }, { NULL, NULL },
	};

	for (int i = 1, step; i + 1 < argc; i += 2) {
		for (step = 0; steps[step].name && strcmp(steps[step].name, argv[i]); step++)
			;
		if (!steps[step].name)
			errx(2, "no step '%s'", argv[i]);
		steps[step].run(strtol(argv[i + 1], NULL, 10));
	}
	return 0;
}
