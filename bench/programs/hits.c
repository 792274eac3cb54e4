// SPDX-License-Identifier: GPL-2.0
/*
 * The program that most rows probe. It calls one function a given number of
 * times, then prints that number and the CPU time that the calls took.
 *
 *   hits [-t THREADS] [-f] [-s IDLERS] [-k PID] FUNCTION|LIBRARY:FUNCTION CALLS [COMMAND...]
 *
 *   -t  share the calls among threads
 *   -f  make each call in a process of its own
 *   -s  serve: start idle threads, then make the calls at each request
 *   -k  first send a request to that server and wait for it to finish
 *
 * It ends by turning into the command, if there is one.
 */
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MAX_THREADS 64
#define PROBED __attribute__((noipa))

struct job {
	long (*function)(long i, const char *text);
	long calls;
	long threads;
	int forks;
};

/* Starts with endbr64, which the kernel single-steps, and calls nothing. */
PROBED long leaf(long i, const char *text)
{
	asm volatile("" ::: "rbx");
	return i + *text;
}

long (*volatile callback)(long i, const char *text) = leaf;

/* Nothing can prove that its callee will not unwind. */
PROBED long indirect(long i, const char *text)
{
	return callback(i, text) + 1;
}

PROBED long mark(long i, const char *text)
{
	DTRACE_PROBE2(bench, mark, i, text);
	return i;
}

PROBED long read_link(long i, const char *text)
{
	char target[64];

	return readlink("/proc/self", target, sizeof(target));
}

static void *find_function(char *name)
{
	char *colon = strchr(name, ':');
	void *library = RTLD_DEFAULT, *function;

	if (colon) {
		*colon = '\0';
		library = dlopen(name, RTLD_LAZY);
		if (!library)
			errx(1, "%s", dlerror());
		name = colon + 1;
	}
	function = dlsym(library, name);
	if (!function)
		errx(1, "%s", dlerror());
	return function;
}

static void call_in_child(const struct job *job, long i)
{
	pid_t child = fork();

	if (child < 0)
		err(1, "fork");
	if (!child) {
		job->function(i, "some text");
		_exit(0);
	}
	waitpid(child, NULL, 0);
}

static void *make_calls(void *arg)
{
	const struct job *job = arg;

	for (long i = 0; i < job->calls / job->threads; i++) {
		if (job->forks)
			call_in_child(job, i);
		else
			job->function(i % 100, "some text");
	}
	return NULL;
}

static void *wait_forever(void *arg)
{
	pause();
	return arg;
}

static pthread_t start_thread(void *(*function)(void *), void *arg)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, arg))
		errx(1, "cannot start a thread");
	return thread;
}

static long get_cpu_time_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void run_job(struct job *job)
{
	pthread_t threads[MAX_THREADS];
	long start = get_cpu_time_ns();

	for (int i = 1; i < job->threads; i++)
		threads[i] = start_thread(make_calls, job);
	make_calls(job);
	for (int i = 1; i < job->threads; i++)
		pthread_join(threads[i], NULL);
	printf("made %ld calls in %ld ns\n", job->calls / job->threads * job->threads,
	       get_cpu_time_ns() - start);
	fflush(stdout);
}

static void serve_requests(struct job *job, int idlers, const sigset_t *request)
{
	siginfo_t sender;

	for (int i = 0; i < idlers; i++)
		start_thread(wait_forever, NULL);
	puts("serving");
	fflush(stdout);
	for (;;) {
		if (sigwaitinfo(request, &sender) < 0)
			continue;
		run_job(job);
		kill(sender.si_pid, SIGUSR1);
	}
}

int main(int argc, char **argv)
{
	struct job job = { .threads = 1 };
	int option, idlers = -1, server = 0;
	sigset_t request;

	while ((option = getopt(argc, argv, "+t:fs:k:")) != -1) {
		if (option == 't')
			job.threads = atoi(optarg);
		else if (option == 'f')
			job.forks = 1;
		else if (option == 's')
			idlers = atoi(optarg);
		else if (option == 'k')
			server = atoi(optarg);
		else
			return 1;
	}
	if (argc - optind < 2 || job.threads < 1 || job.threads > MAX_THREADS)
		errx(1, "bad arguments");
	job.function = find_function(argv[optind]);
	job.calls = atol(argv[optind + 1]);

	sigemptyset(&request);
	sigaddset(&request, SIGUSR1);
	sigprocmask(SIG_BLOCK, &request, NULL);
	if (idlers >= 0)
		serve_requests(&job, idlers, &request);
	if (server && (kill(server, SIGUSR1) || sigwaitinfo(&request, NULL) < 0))
		err(1, "server");
	run_job(&job);
	if (argv[optind + 2] && execv(argv[optind + 2], argv + optind + 2))
		err(1, "%s", argv[optind + 2]);
	return 0;
}
