// SPDX-License-Identifier: GPL-2.0
/*
 * The last close of a probe waits for RCU grace periods, about 100 ms for each
 * descriptor. A short-lived process makes that close, so that perf need not.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <linux/time64.h>
#include <linux/zalloc.h>
#include "util/hidden-probe/arch/arch.h"
#include "util/hidden-probe/core/array.h"
#include "util/hidden-probe/core/error.h"
#include "link-fds.h"

constexpr int LINGER_US = 200000;
constexpr int RELEASES_PER_MINUTE = 600;

struct release {
	struct hprobe_link_fds *link_fds;
	int pipe[2]; /* its end of file tells that perf has closed its copies */
	int *kept;   /* the descriptors that the process keeps */
};

int hprobe_link_fds__add(struct hprobe_link_fds *link_fds, int fd)
{
	if (fd < 0)
		return fd;
	if (hprobe_array__add(link_fds, fd)) {
		close(fd);
		return -ENOMEM;
	}
	return 0;
}

int hprobe_link_fds__reject_probe_count(size_t nr, int limit, const char *remedy,
					struct hprobe_error *err)
{
	return hprobe_error__set(
		err, -E2BIG,
		"%zu probes without a multi link would take %zu minutes to remove.\n"
		"The limit is %d. Name fewer, or use %s.",
		nr, nr / RELEASES_PER_MINUTE, limit, remedy);
}

static void close_fds_above(struct hprobe_link_fds *link_fds, size_t nr)
{
	while (link_fds->nr > nr)
		close(link_fds->entries[--link_fds->nr]);
}

static int compare_fds(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

void hprobe_close_other_fds(int *fds, size_t nr)
{
	unsigned int next = 0;

	qsort(fds, nr, sizeof(*fds), compare_fds);
	for (size_t i = 0; i < nr; next = fds[i++] + 1) {
		if (next < (unsigned int)fds[i])
			close_range(next, fds[i] - 1, 0);
	}
	close_range(next, ~0U, 0);
}

pid_t hprobe_fork_background_process(void)
{
	sigset_t all, old;
	pid_t pid;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &old);
	/* A fork without SIGCHLD, which perf would take for the end of its command. */
	pid = syscall(__NR_clone, 0, NULL, NULL, NULL, 0);
	if (pid < 0)
		pid = -errno;
	if (pid)
		sigprocmask(SIG_SETMASK, &old, NULL);
	return pid;
}

/* Keep none of the user's files, pipes or terminal, so that nobody waits for this process. */
static int run_release_process(const struct release *release)
{
	char byte;

	hprobe_close_other_fds(release->kept, release->link_fds->nr + 1);
	setsid();
	if (chdir("/") || prctl(PR_SET_NAME, HPROBE_RELEASE_NAME) ||
	    read(release->pipe[0], &byte, 1))
		return 1;

	close_fds_above(release->link_fds, release->link_fds->nr_tracepoints);
	/*
	 * Attaching to a tracepoint that has just lost its last user takes a grace
	 * period. So they stay a moment longer, for the next run of a script.
	 */
	if (release->link_fds->nr)
		hprobe_sleep_us(LINGER_US);
	close_fds_above(release->link_fds, 0);
	return 0;
}

static void start_release_process(struct release *release)
{
	struct hprobe_link_fds *link_fds = release->link_fds;

	release->kept = calloc(link_fds->nr + 1, sizeof(int));
	if (!release->kept)
		return;
	memcpy(release->kept, link_fds->entries, link_fds->nr * sizeof(int));
	release->kept[link_fds->nr] = release->pipe[0];
	if (!hprobe_fork_background_process())
		_exit(run_release_process(release));
	free(release->kept);
}

void hprobe_link_fds__release(struct hprobe_link_fds *link_fds)
{
	struct release release = { .link_fds = link_fds };

	if (link_fds->nr && !pipe2(release.pipe, O_CLOEXEC)) {
		start_release_process(&release);
		close_fds_above(link_fds, 0);
		close(release.pipe[0]);
		close(release.pipe[1]);
	}
	close_fds_above(link_fds, 0);
	zfree(&link_fds->entries);
	link_fds->allocated = 0;
}

void hprobe_sleep_us(long microseconds)
{
	struct timespec timeout = { microseconds / USEC_PER_SEC,
				    microseconds % USEC_PER_SEC * NSEC_PER_USEC };

	ppoll(NULL, 0, &timeout, NULL);
}
