// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include "util/debug.h"
#include "btf.h"

static int print_libbpf(enum libbpf_print_level level, const char *fmt, va_list args)
{
	return veprintf(level == LIBBPF_WARN ? 1 : 3, verbose, fmt, args);
}

void hprobe_set_libbpf_logging(void)
{
	libbpf_set_print(print_libbpf);
}

/* Since Linux 6.16 it can be mapped, which takes half as long as reading it. */
struct btf *hprobe_btf__load(void)
{
	int fd = open("/sys/kernel/btf/vmlinux", O_RDONLY | O_CLOEXEC);
	void *data = MAP_FAILED;
	struct btf *btf;
	struct stat st;

	if (fd >= 0 && !fstat(fd, &st))
		data = mmap(NULL, st.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (fd >= 0)
		close(fd);
	if (data == MAP_FAILED)
		return btf__load_vmlinux_btf();
	btf = btf__new(data, st.st_size);
	munmap(data, st.st_size);
	return btf;
}

/* The offset in the struct @id of the member that the names in @path lead to, or -1. */
static int find_member(const struct btf *btf, int id, const char *const *path)
{
	const struct btf_type *type = id > 0 ? btf__type_by_id(btf, id) : NULL;

	if (!*path)
		return 0;
	for (u32 i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		const char *name = btf__name_by_offset(btf, member->name_off);
		int offset = -1;

		if (!*name || !strcmp(name, *path))
			offset = find_member(btf, member->type, path + !!*name);
		if (offset >= 0)
			return btf_member_bit_offset(type, i) / 8 + offset;
	}
	return -1;
}

bool hprobe_btf__find_members(const struct btf *btf, const struct hprobe_btf_member *members,
			      size_t nr)
{
	bool found = btf;
	int id = 0;

	for (size_t i = 0; found && i < nr; i++) {
		if (!i || strcmp(members[i].type, members[i - 1].type))
			id = btf__find_by_name_kind(btf, members[i].type, BTF_KIND_STRUCT);
		*members[i].offset = find_member(btf, id, members[i].path);
		found = *members[i].offset >= 0;
		if (!found)
			pr_debug("This kernel has no %s.%s\n", members[i].type, members[i].path[0]);
	}
	return found;
}
