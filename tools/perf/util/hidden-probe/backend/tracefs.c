// SPDX-License-Identifier: GPL-2.0
/* Parses the definitions of probes in tracefs, and the profiles that have their counters. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <api/fs/fs.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <sys/syscall.h>
#include <linux/mount.h>
#include "util/hidden-probe/arch/arch.h"
#include "tracefs.h"

constexpr int MAX_TRIES = 5;

int hprobe_mount__open_root(const char *fs_type, const char *mountpoint)
{
	int context, root = -1;

	if (mountpoint)
		return open(mountpoint, O_PATH | O_CLOEXEC);

	context = syscall(__NR_fsopen, fs_type, FSOPEN_CLOEXEC);
	if (context < 0)
		return -1;
	if (!syscall(__NR_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		root = syscall(__NR_fsmount, context, FSMOUNT_CLOEXEC, 0);
	close(context);
	return root;
}

int hprobe_tracefs__open(void)
{
	return hprobe_mount__open_root("tracefs", tracefs__mountpoint());
}

/* Not io__getdelim(), which takes a byte above 127 in a path for the end of the file. */
static int read_file(int tracefs, const char *name, char **text)
{
	int fd = openat(tracefs, name, O_RDONLY | O_CLOEXEC), ret = 0;
	size_t size = 0;
	FILE *file;

	zfree(text);
	if (fd < 0)
		return -errno;
	file = fdopen(fd, "r");
	if (!file) {
		close(fd);
		return -ENOMEM;
	}
	if (getdelim(text, &size, '\0', file) < 0) {
		if (*text && feof(file))
			**text = '\0';
		else
			ret = -EIO;
	}
	fclose(file);
	return ret;
}

/* "FILE:0xOFFSET[(0xSEMAPHORE)]", "[MODULE:]SYMBOL[+OFFSET]", or a hashed address. */
static void parse_location(char *text, struct hprobe_tracefs_probe *probe)
{
	char *mark = strrchr(text, probe->user ? ':' : '+');

	if (mark) {
		*mark = '\0';
		probe->offset = strtoull(mark + 1, NULL, 0);
	}
	probe->name = !probe->user && strstarts(text, "0x") ? NULL : text;
}

/* "[FILE] NAME HITS [MISSED]" */
static void parse_profile(const char *line, struct hprobe_tracefs_probe *probe)
{
	u64 hits, missed;

	probe->count = hprobe_counts__make_unknown(probe->user, probe->is_return);
	if (probe->user && sscanf(line, "%*s %*s %" SCNu64, &hits) == 1) {
		probe->count.hits = hits;
	} else if (!probe->user && sscanf(line, "%*s %" SCNu64 " %" SCNu64, &hits, &missed) == 2) {
		probe->count.hits = hits;
		probe->count.missed = hprobe_misses__make_from_sum(missed, probe->is_return);
	}
}

/* "p:GROUP/NAME LOCATION [ARGUMENTS]", or "r[SLOTS]:..." */
static int visit_probe(const char *line, const char *profile, bool user, hprobe_tracefs_fn fn,
		       void *context)
{
	struct hprobe_tracefs_probe probe = { .line = line,
					      .user = user,
					      .is_return = *line == 'r' };
	char *copy = strdup(line), *rest = copy, *tracepoint, *location, *slash;
	int ret = 0;

	if (!copy)
		return -ENOMEM;
	strsep(&rest, ":");
	tracepoint = strsep(&rest, " ");
	location = strsep(&rest, " ");
	slash = location ? strchr(tracepoint, '/') : NULL;
	if (slash) {
		*slash = ':';
		probe.tracepoint = tracepoint;
		parse_location(location, &probe);
		parse_profile(profile, &probe);
		ret = fn(&probe, context);
	}
	free(copy);
	return ret;
}

int hprobe_tracefs__for_each(int tracefs, bool user, hprobe_tracefs_fn fn, void *context)
{
	const char *events_file = user ? "uprobe_events" : "kprobe_events";
	const char *profile_file = user ? "uprobe_profile" : "kprobe_profile";
	char *before = NULL, *events = NULL, *profile = NULL, *lines, *counts, *line;
	bool steady = false;
	int ret;

	/*
	 * A profile does not tell the group, so only its order ties it to the
	 * definitions. That holds if they are the same before and after.
	 */
	ret = read_file(tracefs, events_file, &events);
	for (int tries = 0; !ret && *events && !steady && tries < MAX_TRIES; tries++) {
		free(before);
		before = events;
		events = NULL;
		ret = read_file(tracefs, profile_file, &profile) ?:
			      read_file(tracefs, events_file, &events);
		steady = !ret && !strcmp(before, events);
	}

	lines = events;
	counts = steady ? profile : NULL;
	while (!ret && (line = strsep(&lines, "\n")) && *line)
		ret = visit_probe(line, strsep(&counts, "\n") ?: "", user, fn, context);
	free(before);
	free(events);
	free(profile);
	/* The kernel lacks this kind of probe. */
	return ret == -ENOENT ? 0 : ret;
}
