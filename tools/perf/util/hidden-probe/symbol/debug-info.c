// SPDX-License-Identifier: GPL-2.0
/*
 * Opens DWARF with libdw, either in full or reduced to its DIEs, and supplies each file that
 * libdw would otherwise search for itself.
 */
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "util/debuginfo.h"
#include "util/hidden-probe/core/error.h"
#include "binary-internal.h"

void hprobe_dwarf__exit(struct hprobe_dwarf *dwarf)
{
	debuginfo__delete(dwarf->full);
	dwarf_end(dwarf->reduced);
	hprobe_image__exit(&dwarf->reduced_image);
	dwarf_end(dwarf->dwz);
}

static bool has_dwarf(const struct hprobe_image *image)
{
	GElf_Shdr shdr;

	return image && (hprobe_image__find_section(image, ".debug_info", &shdr) ||
			 hprobe_image__find_section(image, ".zdebug_info", &shdr));
}

const struct hprobe_image *hprobe_dwarf__get_image(struct hprobe_binary *binary)
{
	const struct hprobe_image *image = &binary->image;

	if (binary->dwarf.tried_image)
		return binary->dwarf.image;
	binary->dwarf.tried_image = true;
	if (!has_dwarf(image))
		image = hprobe_debug__get_separate_file(binary);
	binary->dwarf.image = has_dwarf(image) ? image : NULL;
	return binary->dwarf.image;
}

void hprobe_dwarf__report_defect(struct hprobe_binary *binary, const char *fmt, ...)
{
	struct hprobe_dwarf *dwarf = &binary->dwarf;
	va_list args;

	if (dwarf->defect[0])
		return;
	va_start(args, fmt);
	vsnprintf(dwarf->defect, sizeof(dwarf->defect), fmt, args);
	va_end(args);
}

void hprobe_dwarf__report_corrupt(struct hprobe_binary *binary, const char *path)
{
	const struct hprobe_image *image = hprobe_dwarf__get_image(binary);

	if (image)
		hprobe_dwarf__report_defect(binary, "The DWARF in %s is corrupt",
					    path ?: image->path);
}

const char *hprobe_dwarf__get_defect(const struct hprobe_binary *binary)
{
	return binary->dwarf.defect[0] ? binary->dwarf.defect : NULL;
}

/* Unless it is given the supplementary file, libdw searches for it in perf's root. */
static bool attach_dwz_file(struct hprobe_binary *binary, Dwarf *opened)
{
	struct hprobe_dwarf *dwarf = &binary->dwarf;
	const struct hprobe_image *dwz;

	if (hprobe_debug__get_dwz_file(binary, dwarf->image, opened, &dwz)) {
		hprobe_dwarf__report_defect(binary, "The supplementary DWARF file of %s is missing",
					    dwarf->image->path);
		return false;
	}
	if (!dwz)
		return true;
	if (!dwarf->dwz)
		dwarf->dwz = dwarf_begin_elf(dwz->elf, DWARF_C_READ, NULL);
	if (dwarf->dwz)
		dwarf_setalt(opened, dwarf->dwz);
	else
		hprobe_dwarf__report_corrupt(binary, dwz->path);
	return dwarf->dwz;
}

/* libdwfl requests the separate file if the binary has no DWARF, and then the dwz file. */
static int provide_debug_file(struct Dwfl_Module *mod __maybe_unused, void **userdata,
			      const char *name __maybe_unused, Dwarf_Addr base __maybe_unused,
			      const char *file __maybe_unused, const char *link __maybe_unused,
			      GElf_Word crc __maybe_unused, char **found __maybe_unused)
{
	const struct hprobe_image *separate = *userdata;

	*userdata = NULL;
	return separate ? fcntl(separate->fd, F_DUPFD_CLOEXEC, 0) : -1;
}

static bool read_debuginfo(struct hprobe_binary *binary, const struct hprobe_image *image,
			   struct debuginfo *info)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = provide_debug_file };
	void **userdata;
	int fd;

	info->dwfl = dwfl_begin(&callbacks);
	fd = info->dwfl ? fcntl(binary->image.fd, F_DUPFD_CLOEXEC, 0) : -1;
	if (fd < 0)
		return false;
	info->mod = dwfl_report_elf(info->dwfl, "", binary->path, fd, 0, true);
	if (!info->mod) {
		close(fd);
		return false;
	}
	dwfl_report_end(info->dwfl, NULL, NULL);

	dwfl_module_info(info->mod, &userdata, NULL, NULL, NULL, NULL, NULL, NULL);
	*userdata = image == &binary->image ? NULL : (void *)image;
	info->dbg = dwfl_module_getdwarf(info->mod, &info->bias);
	return info->dbg && attach_dwz_file(binary, info->dbg);
}

struct debuginfo *hprobe_binary__get_debuginfo(struct hprobe_binary *binary)
{
	const struct hprobe_image *image = hprobe_dwarf__get_image(binary);
	struct hprobe_dwarf *dwarf = &binary->dwarf;

	if (!image)
		return NULL;
	if (!dwarf->tried_full) {
		dwarf->tried_full = true;
		dwarf->full = zalloc(sizeof(*dwarf->full));
		if (dwarf->full && !read_debuginfo(binary, image, dwarf->full)) {
			debuginfo__delete(dwarf->full);
			dwarf->full = NULL;
			hprobe_dwarf__report_corrupt(binary, NULL);
		}
	}
	return dwarf->full;
}

/* libdw decompresses every known section when it opens a file, but skips SHT_NOBITS sections. */
static void hide_large_sections(const struct hprobe_image *image)
{
	static const char *const sections[] = {
		".debug_line",	".debug_loc",	  ".debug_loclists", ".debug_frame",
		".debug_macro", ".debug_macinfo", ".debug_pubnames", ".debug_aranges",
	};

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		GElf_Shdr shdr;
		Elf_Scn *scn = hprobe_image__find_section(image, sections[i], &shdr);

		shdr.sh_type = SHT_NOBITS;
		if (scn)
			gelf_update_shdr(scn, &shdr);
	}
}

Dwarf *hprobe_dwarf__get_entries(struct hprobe_binary *binary)
{
	const struct hprobe_image *image = hprobe_dwarf__get_image(binary);
	struct hprobe_dwarf *dwarf = &binary->dwarf;
	struct hprobe_error err;
	int fd;

	if (!image)
		return NULL;
	if (dwarf->tried_reduced)
		return dwarf->reduced;
	dwarf->tried_reduced = true;

	fd = fcntl(image->fd, F_DUPFD_CLOEXEC, 0);
	if (fd < 0 || hprobe_image__init(&dwarf->reduced_image, fd, binary->path, &err))
		return NULL;
	hide_large_sections(&dwarf->reduced_image);
	dwarf->reduced = dwarf_begin_elf(dwarf->reduced_image.elf, DWARF_C_READ, NULL);
	if (dwarf->reduced && !attach_dwz_file(binary, dwarf->reduced)) {
		dwarf_end(dwarf->reduced);
		dwarf->reduced = NULL;
	}
	if (!dwarf->reduced)
		hprobe_dwarf__report_corrupt(binary, NULL);
	return dwarf->reduced;
}
