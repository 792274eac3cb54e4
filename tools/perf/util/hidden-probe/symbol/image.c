// SPDX-License-Identifier: GPL-2.0
/* Opens and validates an ELF file, and builds the error message for any other file. */
#include <elfutils/libdwelf.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include "util/hidden-probe/arch/arch.h"
#include "util/hidden-probe/core/error.h"
#include "image.h"

static bool has_range(const struct hprobe_image *image, u64 offset, u64 size)
{
	return offset <= image->file.size && size <= image->file.size - offset;
}

static int report_invalid_file(int fd, const char *path, struct hprobe_error *err)
{
	char start[128] = "";
	ssize_t len = pread(fd, start, sizeof(start) - 1, 0);
	char *program = start + 2 + strspn(start + 2, " \t");

	if (len <= 0)
		return hprobe_error__set(err, -ENOEXEC, "%s is empty.", path);
	if (!strncmp(start, "#!", 2))
		return hprobe_error__set(err, -ENOEXEC,
					 "%s is a script. Probe the program that runs it (%.*s).",
					 path, (int)strcspn(program, "\r\n"), program);
	if (!strncmp(start, ELFMAG, SELFMAG))
		return hprobe_error__set(err, -ENOEXEC,
					 "%s is cut short or corrupt: its ELF header is not valid.",
					 path);
	return hprobe_error__set(
		err, -ENOEXEC, "%s is not an ELF file. Name a program or a shared library.", path);
}

static int check_header(const struct hprobe_image *image, const char *path,
			struct hprobe_error *err)
{
	const GElf_Ehdr *header = &image->header;

	if ((header->e_machine != hprobe_arch.abis[false].elf_machine &&
	     header->e_machine != hprobe_arch.abis[true].elf_machine) ||
	    header->e_ident[EI_DATA] != ELFDATA2LSB)
		return hprobe_error__set(
			err, -ENOEXEC,
			"%s is for another architecture (%s). Only %s can be probed.", path,
			dwelf_elf_e_machine_string(header->e_machine) ?: "an unknown processor",
			hprobe_arch.name);
	if (!has_range(image, header->e_phoff, (u64)header->e_phnum * header->e_phentsize) ||
	    !has_range(image, header->e_shoff, (u64)header->e_shnum * header->e_shentsize))
		return hprobe_error__set(
			err, -ENOEXEC,
			"%s is cut short or corrupt: its headers lie past its %zu bytes.", path,
			image->file.size);
	return 0;
}

/*
 * The kernel installs each uprobe in every private, read-only mapping of its file, such as
 * libelf's. That would double the cost of attaching, and show breakpoints in the code. So the
 * mapping is made writable, although nothing is written. MAP_SHARED would work too, but some
 * file systems do not support it.
 */
static int remap_without_uprobes(const struct hprobe_image *image, const char *path,
				 struct hprobe_error *err)
{
	if (mmap((void *)image->file.data, image->file.size, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_NORESERVE | MAP_FIXED, image->fd, 0) == MAP_FAILED)
		return hprobe_error__set_errno(err, -errno, "map %s", path);
	/* A child that outlives perf would count as a user of the file in the next run. */
	madvise((void *)image->file.data, image->file.size, MADV_DONTFORK);
	return 0;
}

int hprobe_image__init(struct hprobe_image *image, int fd, const char *path,
		       struct hprobe_error *err)
{
	int ret;

	elf_version(EV_CURRENT);
	*image = (struct hprobe_image){ .fd = fd, .elf = elf_begin(fd, ELF_C_READ_MMAP, NULL) };
	if (gelf_getehdr(image->elf, &image->header))
		image->file.data = (const u8 *)elf_rawfile(image->elf, &image->file.size);

	ret = image->file.data ? check_header(image, path, err) :
				 report_invalid_file(fd, path, err);
	ret = ret ?: remap_without_uprobes(image, path, err);
	image->path = ret ? NULL : strdup(path);
	if (!image->path) {
		ret = ret ?: -ENOMEM;
		elf_end(image->elf);
		image->elf = NULL;
		close(fd);
	}
	return ret;
}

void hprobe_image__exit(struct hprobe_image *image)
{
	if (!image->elf)
		return;
	elf_end(image->elf);
	close(image->fd);
	free(image->path);
	image->elf = NULL;
}

Elf_Scn *hprobe_image__find_section(const struct hprobe_image *image, const char *name,
				    GElf_Shdr *shdr)
{
	Elf_Scn *scn = NULL;
	size_t names;

	if (!image->elf || elf_getshdrstrndx(image->elf, &names))
		return NULL;
	while ((scn = elf_nextscn(image->elf, scn))) {
		if (gelf_getshdr(scn, shdr) && shdr->sh_type != SHT_NOBITS &&
		    !strcmp(elf_strptr(image->elf, names, shdr->sh_name) ?: "", name))
			return scn;
	}
	return NULL;
}

struct hprobe_bytes hprobe_image__get_contents(const struct hprobe_image *image,
					       const char *section)
{
	GElf_Shdr shdr;
	Elf_Data *data = elf_getdata(hprobe_image__find_section(image, section, &shdr), NULL);

	if (!data || !data->d_buf)
		return (struct hprobe_bytes){};
	return (struct hprobe_bytes){ data->d_buf, data->d_size };
}

struct hprobe_bytes hprobe_image__get_build_id(const struct hprobe_image *image)
{
	const void *id;
	ssize_t size = dwelf_elf_gnu_build_id(image->elf, &id);

	return size > 0 ? (struct hprobe_bytes){ id, size } : (struct hprobe_bytes){};
}

void hprobe_image__release(const struct hprobe_image *image, const void *data, size_t size)
{
	uintptr_t start = round_up((uintptr_t)data, page_size);
	uintptr_t end = round_down((uintptr_t)data + size, page_size);

	if (start < end && has_range(image, (uintptr_t)data - (uintptr_t)image->file.data, size))
		madvise((void *)start, end - start, MADV_DONTNEED);
}

void hprobe_image__release_behind(const struct hprobe_image *image, struct hprobe_bytes section,
				  u64 offset, u64 *released)
{
	if (offset < *released + HPROBE_WINDOW || offset > section.size)
		return;
	hprobe_image__release(image, section.data + *released, offset - *released);
	*released = offset;
}
