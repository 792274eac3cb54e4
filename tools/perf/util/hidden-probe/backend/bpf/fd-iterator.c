// SPDX-License-Identifier: GPL-2.0
/* Loads the iterators of hidden_probe_fd_iterator.bpf.c, and decodes what they write. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <bpf/bpf.h>
#include <linux/zalloc.h>
#include "util/hidden-probe/symbol/btf.h"
#include "bpf_skel/hidden_probe_fd_iterator.skel.h"
#include "fd-iterator.h"

struct hprobe_fd_iterator {
	struct hidden_probe_fd_iterator_bpf *skel;
};

struct record {
	struct hprobe_probe_fd probe_fd;
	char name[HPROBE_PROBE_FD_TEXT_SIZE + 1];
	char path[HPROBE_PROBE_FD_TEXT_SIZE + 1];
};

static int attach_to_self(struct hidden_probe_fd_iterator_bpf *skel)
{
	LIBBPF_OPTS(bpf_iter_attach_opts, opts);
	union bpf_iter_link_info self;

	/* libbpf and the kernel both reject bytes that are not zero, also in padding. */
	memset(&self, 0, sizeof(self));
	self.task.pid = getpid();
	opts.link_info = &self;
	opts.link_info_len = sizeof(self);
	skel->links.hprobe_own_files =
		bpf_program__attach_iter(skel->progs.hprobe_own_files, &opts);
	return skel->links.hprobe_own_files ? 0 : -errno;
}

static int load_iterators(struct hidden_probe_fd_iterator_bpf *skel, int runs)
{
	bool own = runs >= 0;
	int ret;

	bpf_program__set_autoload(skel->progs.hprobe_own_files, own);
	bpf_program__set_autoload(skel->progs.hprobe_files, !own);
	bpf_program__set_autoload(skel->progs.hprobe_links, !own);
	ret = own ? bpf_map__reuse_fd(skel->maps.runs, runs) : 0;
	ret = ret ?: hidden_probe_fd_iterator_bpf__load(skel);
	if (ret)
		return ret;
	return own ? attach_to_self(skel) : hidden_probe_fd_iterator_bpf__attach(skel);
}

int hprobe_fd_iterator__new_own(int runs, struct hprobe_fd_iterator **result)
{
	struct hprobe_fd_iterator *fd_iterator = zalloc(sizeof(*fd_iterator));
	int ret;

	if (!fd_iterator)
		return -ENOMEM;
	hprobe_set_libbpf_logging();
	fd_iterator->skel = hidden_probe_fd_iterator_bpf__open();
	ret = fd_iterator->skel ? load_iterators(fd_iterator->skel, runs) : -errno;
	if (ret)
		hprobe_fd_iterator__delete(fd_iterator);
	else
		*result = fd_iterator;
	return ret;
}

int hprobe_fd_iterator__new(struct hprobe_fd_iterator **fd_iterator)
{
	return hprobe_fd_iterator__new_own(-1, fd_iterator);
}

void hprobe_fd_iterator__delete(struct hprobe_fd_iterator *fd_iterator)
{
	if (fd_iterator)
		hidden_probe_fd_iterator_bpf__destroy(fd_iterator->skel);
	free(fd_iterator);
}

static bool read_text(FILE *in, char *text, size_t size)
{
	if (size > HPROBE_PROBE_FD_TEXT_SIZE || fread(text, 1, size, in) != size)
		return false;
	text[size] = '\0';
	return true;
}

static bool read_record(FILE *in, struct record *record)
{
	struct hprobe_probe_fd *probe_fd = &record->probe_fd;
	char parts[HPROBE_PROBE_FD_TEXT_SIZE + 1];
	size_t end, len;

	if (fread(probe_fd, sizeof(*probe_fd), 1, in) != 1 ||
	    !read_text(in, record->name, probe_fd->name_size) ||
	    !read_text(in, parts, probe_fd->path_size))
		return false;

	end = probe_fd->path_size;
	record->path[end] = '\0';
	for (const char *part = parts; end; part += len + 1) {
		len = strnlen(part, end - 1);
		end -= len + 1;
		record->path[end] = '/';
		memcpy(record->path + end + 1, part, len);
	}
	return true;
}

static int read_iterator(const struct bpf_link *link, hprobe_probe_fd_fn fn, void *data)
{
	int fd = bpf_iter_create(bpf_link__fd(link)), ret = 0;
	struct record record;
	FILE *in;

	if (fd < 0)
		return fd;
	in = fdopen(fd, "r");
	if (!in) {
		close(fd);
		return -ENOMEM;
	}
	while (!ret && read_record(in, &record))
		ret = fn(&record.probe_fd, record.name, record.path, data);
	if (!ret && !feof(in))
		ret = -EIO;
	fclose(in);
	return ret;
}

int hprobe_fd_iterator__for_each(struct hprobe_fd_iterator *fd_iterator, hprobe_probe_fd_fn fn,
				 void *data)
{
	const struct hidden_probe_fd_iterator_bpf *skel = fd_iterator->skel;

	if (skel->links.hprobe_own_files)
		return read_iterator(skel->links.hprobe_own_files, fn, data);
	return read_iterator(skel->links.hprobe_files, fn, data) ?:
		       read_iterator(skel->links.hprobe_links, fn, data);
}
