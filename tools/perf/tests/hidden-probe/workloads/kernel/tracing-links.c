// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: tracing-links ENTRY_FUNCTION RETURN_FUNCTION COMMAND...
 *
 * Runs COMMAND, which inherits an fsession link on ENTRY_FUNCTION and three multi
 * links: fentry on ENTRY_FUNCTION, fexit on RETURN_FUNCTION, and fsession on both.
 */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <linux/bpf.h>
#include <linux/btf.h>
#include <sys/syscall.h>

/* The system's headers may predate these attach types. */
enum {
	FSESSION = 58,
	FENTRY_MULTI,
	FEXIT_MULTI,
	FSESSION_MULTI
};

/* BPF_LINK_CREATE's attributes, with link_create.tracing_multi. */
struct link_attr {
	__u32 prog_fd;
	__u32 target_fd;
	__u32 attach_type;
	__u32 flags;
	__u64 btf_ids;
	__u64 cookies;
	__u64 id_count;
};

/* The size of the data that follows @type. */
static size_t get_extra_size(const struct btf_type *type)
{
	switch (BTF_INFO_KIND(type->info)) {
	case BTF_KIND_INT:
	case BTF_KIND_VAR:
	case BTF_KIND_DECL_TAG:
		return sizeof(__u32);
	case BTF_KIND_ARRAY:
		return sizeof(struct btf_array);
	case BTF_KIND_ENUM:
	case BTF_KIND_FUNC_PROTO:
		return BTF_INFO_VLEN(type->info) * sizeof(struct btf_param);
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
	case BTF_KIND_DATASEC:
	case BTF_KIND_ENUM64:
		return BTF_INFO_VLEN(type->info) * sizeof(struct btf_member);
	default:
		return 0;
	}
}

static const struct btf_header *read_kernel_btf(void)
{
	static __u32 data[1 << 23];
	FILE *file = fopen("/sys/kernel/btf/vmlinux", "re");

	if (!file || !fread(data, 1, sizeof(data), file) || !feof(file))
		err(1, "cannot read the kernel's BTF");
	fclose(file);
	return (const void *)data;
}

static __u32 find_function_id(const struct btf_header *btf, const char *name)
{
	const char *types = (const char *)btf + btf->hdr_len + btf->type_off;
	const char *strings = (const char *)btf + btf->hdr_len + btf->str_off;

	for (__u32 id = 1, offset = 0; offset < btf->type_len; id++) {
		const struct btf_type *type = (const void *)(types + offset);

		if (BTF_INFO_KIND(type->info) == BTF_KIND_FUNC &&
		    !strcmp(strings + type->name_off, name))
			return id;
		offset += sizeof(*type) + get_extra_size(type);
	}
	errx(1, "the kernel's BTF has no function %s", name);
}

static void create_link(__u32 attach_type, const __u32 *btf_ids, __u32 id_count)
{
	static const struct bpf_insn return_zero[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	static union bpf_attr load;
	struct link_attr link = { .attach_type = attach_type };
	int fd;

	load.prog_type = BPF_PROG_TYPE_TRACING;
	load.expected_attach_type = attach_type;
	load.attach_btf_id = attach_type == FSESSION ? btf_ids[0] : 0;
	load.insns = (uintptr_t)return_zero;
	load.insn_cnt = 2;
	load.license = (uintptr_t)"GPL";
	fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	if (fd < 0)
		err(1, "cannot load a program for attach type %u", attach_type);

	link.prog_fd = fd;
	if (attach_type != FSESSION) {
		link.btf_ids = (uintptr_t)btf_ids;
		link.id_count = id_count;
	}
	fd = syscall(SYS_bpf, BPF_LINK_CREATE, &link, sizeof(link));
	if (fd < 0 || fcntl(fd, F_SETFD, 0))
		err(1, "cannot create a link of attach type %u", attach_type);
}

int main(int argc, char **argv)
{
	const struct btf_header *btf = read_kernel_btf();
	__u32 btf_ids[2];

	if (argc < 4)
		errx(2, "expected two functions and a command");
	btf_ids[0] = find_function_id(btf, argv[1]);
	btf_ids[1] = find_function_id(btf, argv[2]);
	create_link(FSESSION, &btf_ids[0], 1);
	create_link(FENTRY_MULTI, &btf_ids[0], 1);
	create_link(FEXIT_MULTI, &btf_ids[1], 1);
	create_link(FSESSION_MULTI, btf_ids, 2);
	execvp(argv[3], argv + 3);
	err(1, "%s", argv[3]);
}
