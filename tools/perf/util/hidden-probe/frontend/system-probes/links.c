// SPDX-License-Identifier: GPL-2.0
/* Finds the probes of BPF links, and reads the counters of their programs. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <api/fs/fs.h>
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <linux/kernel.h>
#include "util/hidden-probe/symbol/btf.h"
#include "system-probes.h"

/* A sentinel that no counter reaches. It remains if the kernel does not set the field. */
#define UNSET_COUNT HPROBE_UNKNOWN

struct link {
	struct hprobe_system_probes *system_probes;
	struct btf *vmlinux; /* loaded on demand, for all the links of one read */
	struct hprobe_probe_info *probe;
	struct bpf_link_info info;
	int fd;
};

void hprobe_link__format_key(char *key, u32 link_id)
{
	scnprintf(key, HPROBE_KEY_SIZE, "link %u", link_id);
}

void hprobe_link__format_location_key(char *key, u32 prog_id,
				      const struct hprobe_probe_location *location)
{
	scnprintf(key, HPROBE_KEY_SIZE, "program %u %d %" PRIx64 " %s", prog_id,
		  location->is_return, location->offsets[0], location->name ?: "");
}

static int read_link_info(const struct link *link, struct bpf_link_info *info)
{
	return bpf_link_get_info_by_fd(link->fd, info, &(u32){ sizeof(*info) });
}

/* Fails if the program @id has been unloaded. */
static int read_program_info(u32 id, struct bpf_prog_info *info)
{
	int fd = bpf_prog_get_fd_by_id(id), ret;

	if (fd < 0)
		return fd;
	*info = (struct bpf_prog_info){};
	ret = bpf_prog_get_info_by_fd(fd, info, &(u32){ sizeof(*info) });
	close(fd);
	return ret;
}

static int read_perf_event_link(struct link *link)
{
	struct hprobe_probe_location *location = &link->probe->location;
	u32 type = link->info.perf_event.type;
	struct bpf_link_info info = {};
	char name[PATH_MAX] = "";

	if (type < BPF_PERF_EVENT_UPROBE || type > BPF_PERF_EVENT_KRETPROBE)
		return 0;
	link->probe->attach = "perf-event";
	location->user = type == BPF_PERF_EVENT_UPROBE || type == BPF_PERF_EVENT_URETPROBE;
	location->is_return = type == BPF_PERF_EVENT_URETPROBE || type == BPF_PERF_EVENT_KRETPROBE;

	/* A uprobe has its name and its offset in the same fields. */
	info.perf_event.kprobe.func_name = (uintptr_t)name;
	info.perf_event.kprobe.name_len = sizeof(name);
	if (read_link_info(link, &info))
		return 0;
	if (!*name && !location->user)
		return hprobe_probe_location__set(location, NULL, info.perf_event.kprobe.addr);
	return hprobe_probe_location__set(location, name, info.perf_event.kprobe.offset);
}

/* On older kernels a link reports a @count of 0, and has one entry with an unknown location. */
static int allocate_offsets(struct hprobe_probe_location *location, u32 count)
{
	location->offsets = calloc(count ?: 1, sizeof(*location->offsets));
	if (!location->offsets)
		return -ENOMEM;
	location->nr = count ?: 1;
	return 0;
}

static int read_multi_link(struct link *link, bool user)
{
	u32 count = user ? link->info.uprobe_multi.count : link->info.kprobe_multi.count;
	struct hprobe_probe_location *location = &link->probe->location;
	struct bpf_link_info info = {};
	char path[PATH_MAX] = "";
	int ret;

	link->probe->attach = "multi";
	location->user = user;
	ret = allocate_offsets(location, count);
	if (ret || !count)
		return ret;

	if (!user) {
		location->is_return = link->info.kprobe_multi.flags & BPF_F_KPROBE_MULTI_RETURN;
		info.kprobe_multi.addrs = (uintptr_t)location->offsets;
		info.kprobe_multi.count = count;
		return read_link_info(link, &info);
	}
	location->is_return = link->info.uprobe_multi.flags & BPF_F_UPROBE_MULTI_RETURN;
	info.uprobe_multi.offsets = (uintptr_t)location->offsets;
	info.uprobe_multi.count = count;
	info.uprobe_multi.path = (uintptr_t)path;
	info.uprobe_multi.path_size = sizeof(path);
	/* A path that is too long leaves the locations unknown. */
	if (read_link_info(link, &info))
		return 0;
	location->name = strdup(path);
	return location->name ? 0 : -ENOMEM;
}

/* Write "[MODULE:]FUNCTION" to @name. Fails if the target is not a kernel function. */
static int get_traced_name(struct link *link, char *name, size_t size)
{
	u32 object = link->info.tracing.target_obj_id;
	char module[64] = "";
	struct bpf_btf_info info = { .name = (uintptr_t)module, .name_len = sizeof(module) };
	const struct btf_type *type;
	struct bpf_prog_info program;
	struct btf *split = NULL;
	int fd, ret;

	/* The object of a link to another program is that program's id, not a BTF's. */
	if (read_program_info(link->info.prog_id, &program) || program.attach_btf_obj_id != object)
		return -ENOENT;
	fd = bpf_btf_get_fd_by_id(object);
	if (fd < 0)
		return fd;
	ret = bpf_btf_get_info_by_fd(fd, &info, &(u32){ sizeof(info) });
	close(fd);
	if (ret || !info.kernel_btf)
		return -ENOENT;

	link->vmlinux = link->vmlinux ?: hprobe_btf__load();
	if (!link->vmlinux)
		return -ENOENT;
	if (strcmp(module, "vmlinux")) {
		split = btf__load_from_kernel_by_id_split(object, link->vmlinux);
		if (!split)
			return -ENOENT;
	}
	type = btf__type_by_id(split ?: link->vmlinux, link->info.tracing.target_btf_id);
	if (type)
		scnprintf(name, size, "%s%s%s", split ? module : "", split ? ":" : "",
			  btf__name_by_offset(split ?: link->vmlinux, type->name_off));
	btf__free(split);
	return type ? 0 : -ENOENT;
}

/* A session program runs at the entry and the return of each function, so it has both locations. */
static int add_session_returns(struct hprobe_probe_location *location)
{
	u64 *offsets = reallocarray(location->offsets, 2 * location->nr, sizeof(*offsets));

	if (!offsets)
		return -ENOMEM;
	memcpy(offsets + location->nr, offsets, location->nr * sizeof(*offsets));
	location->offsets = offsets;
	location->nr *= 2;
	location->is_session = true;
	return 0;
}

static int read_tracing_link(struct link *link)
{
	struct hprobe_probe_location *location = &link->probe->location;
	u32 type = link->info.tracing.attach_type;
	char name[PATH_MAX];
	int ret;

	if (type != BPF_TRACE_FENTRY && type != BPF_TRACE_FEXIT && type != BPF_MODIFY_RETURN &&
	    type != BPF_TRACE_FSESSION)
		return 0;
	if (get_traced_name(link, name, sizeof(name)))
		return 0;
	link->probe->attach = "fentry";
	location->is_return = type == BPF_TRACE_FEXIT;
	ret = hprobe_probe_location__set(location, name, 0);
	return !ret && type == BPF_TRACE_FSESSION ? add_session_returns(location) : ret;
}

static int read_tracing_multi_link(struct link *link)
{
	struct hprobe_probe_location *location = &link->probe->location;
	u32 type = link->info.tracing_multi.attach_type;
	struct bpf_link_info info = {};
	int ret;

	link->probe->attach = "fentry";
	location->is_return = type == BPF_TRACE_FEXIT_MULTI;
	ret = allocate_offsets(location, link->info.tracing_multi.count);
	if (ret || !link->info.tracing_multi.count)
		return ret;
	info.tracing_multi.addrs = (uintptr_t)location->offsets;
	info.tracing_multi.count = location->nr;
	ret = read_link_info(link, &info);
	return !ret && type == BPF_TRACE_FSESSION_MULTI ? add_session_returns(location) : ret;
}

static int read_link_location(struct link *link)
{
	link->probe->origin = HPROBE_FROM_LINK;
	link->probe->link_id = link->info.id;
	link->probe->prog_id = link->info.prog_id;

	switch (link->info.type) {
	case BPF_LINK_TYPE_PERF_EVENT:
		/* An iterator lists these with their counters. */
		return link->system_probes->fd_iterator ? 0 : read_perf_event_link(link);
	case BPF_LINK_TYPE_KPROBE_MULTI:
		return read_multi_link(link, false);
	case BPF_LINK_TYPE_UPROBE_MULTI:
		return read_multi_link(link, true);
	case BPF_LINK_TYPE_TRACING:
		return read_tracing_link(link);
	case BPF_LINK_TYPE_TRACING_MULTI:
		return read_tracing_multi_link(link);
	default:
		return 0;
	}
}

static void read_counters(struct link *link)
{
	struct hprobe_probe_info *probe = link->probe;
	bool multi = link->info.type == BPF_LINK_TYPE_KPROBE_MULTI;
	struct bpf_link_info info = {};
	__u64 *missed = multi ? &info.kprobe_multi.missed : &info.perf_event.kprobe.missed;

	probe->own_count =
		hprobe_counts__make_unknown(probe->location.user, probe->location.is_return);
	if (probe->location.user)
		return;
	/* A trampoline misses nothing. Its program may. */
	*missed = !strcmp(probe->attach, "fentry") ? 0 : UNSET_COUNT;
	if (!*missed || (!read_link_info(link, &info) && *missed != UNSET_COUNT))
		probe->own_count.missed =
			hprobe_misses__make_from_sum(*missed, probe->location.is_return);
}

/* Record the link's location, so that descriptors.c does not add its perf event again. */
static int mark_location(const struct link *link)
{
	const struct hprobe_probe_info *probe = link->probe;
	char key[HPROBE_KEY_SIZE];

	if (!probe->location.nr || strcmp(probe->attach, "perf-event"))
		return 0;
	hprobe_link__format_location_key(key, probe->prog_id, &probe->location);
	return hprobe_system_probes__add_probe(link->system_probes, key) ? 0 : -ENOMEM;
}

static int read_link(struct link *link, u32 id)
{
	char key[HPROBE_KEY_SIZE];
	bool is_new;
	int ret = 0;

	hprobe_link__format_key(key, id);
	link->probe = hprobe_system_probes__add_probe(link->system_probes, key);
	if (!link->probe)
		return -ENOMEM;
	is_new = !link->probe->link_id;
	/* Only the link of a kernel probe has a counter. */
	if (!is_new && (link->probe->location.user || !link->probe->location.nr))
		return mark_location(link);

	/* The link may have been released, or not be initialised yet. */
	link->fd = bpf_link_get_fd_by_id(id);
	if (link->fd == -EMFILE)
		return -EMFILE;
	memset(&link->info, 0, sizeof(link->info));
	link->probe->present = link->fd >= 0 && !read_link_info(link, &link->info);
	if (link->probe->present) {
		link->system_probes->has_new_links |= is_new;
		ret = is_new ? read_link_location(link) : 0;
		if (link->probe->location.nr)
			read_counters(link);
	}
	if (link->fd >= 0)
		close(link->fd);
	return ret ?: mark_location(link);
}

int hprobe_system_probes__read_links(struct hprobe_system_probes *system_probes)
{
	struct link link = { .system_probes = system_probes };
	__u32 id = 0;
	int ret;

	do {
		ret = bpf_link_get_next_id(id, &id) ?: read_link(&link, id);
	} while (!ret);
	btf__free(link.vmlinux);
	return ret == -ENOENT || ret == -ENOSYS ? 0 : ret;
}

/* The kernel counts for a program as a whole, so its counts are @probe's only if @alone. */
static void add_program(struct hprobe_probe_info *probe, const struct bpf_prog_info *program,
			bool alone, bool has_stats)
{
	struct hprobe_counts *count = &probe->count;
	u64 skips = program->recursion_misses;
	struct hprobe_misses skipped = { .by[HPROBE_RECURSION] = skips };

	if (alone && count->hits != HPROBE_UNKNOWN)
		count->hits -= min(skips, count->hits);
	else if (alone && has_stats)
		count->hits = program->run_cnt;
	count->missed = hprobe_misses__add(&count->missed, &skipped);
	count->missed_is_upper_bound |= skips && !alone;
}

static int compare_programs(const void *a, const void *b)
{
	const struct hprobe_probe_info *const *left = a, *const *right = b;

	return hprobe_compare_u64((*left)->prog_id, (*right)->prog_id);
}

int hprobe_system_probes__read_programs(struct hprobe_system_probes *system_probes)
{
	struct {
		HPROBE_ARRAY_OF(struct hprobe_probe_info *);
	} users = {};
	struct hprobe_probe_info *probe;
	struct bpf_prog_info program;
	int has_stats = 0, ret = 0;

	hprobe_system_probes__for_each(system_probes, probe) {
		probe->count = probe->own_count;
		probe->count.missed_is_upper_bound =
			probe->location.nr > 1 &&
			hprobe_misses__get_known(&probe->own_count.missed);
		if (!ret && probe->prog_id && probe->location.nr)
			ret = hprobe_array__add(&users, probe);
	}
	hprobe_array__sort(&users, compare_programs);
	sysctl__read_int("kernel/bpf_stats_enabled", &has_stats);

	for (size_t first = 0, end = 0; !ret && first < users.nr; first = end) {
		u32 id = users.entries[first]->prog_id;
		size_t nr_locations = 0;

		while (end < users.nr && users.entries[end]->prog_id == id)
			nr_locations += users.entries[end++]->location.nr;
		if (read_program_info(id, &program))
			continue;
		for (size_t i = first; i < end; i++)
			add_program(users.entries[i], &program, nr_locations == 1, has_stats);
	}
	free(users.entries);
	return ret;
}
