// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <linux/kernel.h>
#include "util/debug.h"
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/symbol/binary-internal.h"
#include "util/hidden-probe/symbol/root.h"
#include "wrap.h"

constexpr int MAX_SYMBOLS = 8;

/* The sections, after the null one. */
enum {
	BYTES = 1,
	STRINGS,
};

struct writer {
	Elf *elf;
	Elf_Data *strings;
	char text[256];
	Elf64_Sym symbols[1 + MAX_SYMBOLS];
};

static u32 add_string(struct writer *writer, const char *string)
{
	size_t at = writer->strings->d_size;

	writer->strings->d_size +=
		scnprintf(writer->text + at, sizeof(writer->text) - at, "%s", string) + 1;
	return at;
}

static Elf_Data *add_section(Elf *elf, const void *buf, size_t size, size_t align)
{
	Elf_Data *data = elf_newdata(elf_newscn(elf));

	if (data) {
		data->d_buf = (void *)buf;
		data->d_size = size;
		data->d_align = align;
	}
	return data;
}

static bool set_section_header(struct writer *writer, size_t index, const char *name,
			       GElf_Shdr shdr)
{
	shdr.sh_name = add_string(writer, name);
	return gelf_update_shdr(elf_getscn(writer->elf, index), &shdr);
}

static bool add_symbols(struct writer *writer, const struct hprobe_wrap *wrap)
{
	size_t size = gelf_fsize(writer->elf, ELF_T_SYM, 1 + wrap->nr_symbols, EV_CURRENT);
	Elf_Data *data = add_section(writer->elf, writer->symbols, size, sizeof(u64));

	if (!data || wrap->nr_symbols > MAX_SYMBOLS)
		return false;
	data->d_type = ELF_T_SYM;
	for (size_t i = 0; i < wrap->nr_symbols; i++) {
		GElf_Sym sym = {
			.st_name = add_string(writer, wrap->symbols[i].name),
			.st_info = GELF_ST_INFO(STB_GLOBAL, STT_FUNC),
			.st_shndx = BYTES,
			.st_value = wrap->symbols[i].addr,
			.st_size = wrap->symbols[i].size,
		};

		if (!gelf_update_sym(data, 1 + i, &sym))
			return false;
	}
	return set_section_header(writer, STRINGS + 1, ".symtab",
				  (GElf_Shdr){ .sh_type = SHT_SYMTAB, .sh_link = STRINGS });
}

/* No section is marked as code, so the segment is searched both as code and as data. */
static bool add_sections(struct writer *writer, const struct hprobe_wrap *wrap)
{
	if (!add_section(writer->elf, wrap->bytes.data, wrap->bytes.size, HPROBE_WRAP_START))
		return false;
	writer->strings = add_section(writer->elf, writer->text, 1, 1);
	return writer->strings &&
	       set_section_header(writer, BYTES, wrap->is_go ? ".gopclntab" : ".text",
				  (GElf_Shdr){ .sh_type = SHT_PROGBITS,
					       .sh_addr = HPROBE_WRAP_START }) &&
	       set_section_header(writer, STRINGS, ".strtab",
				  (GElf_Shdr){ .sh_type = SHT_STRTAB }) &&
	       (!wrap->nr_symbols || add_symbols(writer, wrap));
}

static bool add_segment(Elf *elf, int index, u32 type, u64 start, u64 end)
{
	GElf_Phdr phdr = {
		.p_type = type,
		.p_flags = PF_R | PF_W | PF_X,
		.p_offset = start,
		.p_vaddr = start,
		.p_filesz = end - min(start, end),
		.p_memsz = end - min(start, end),
	};

	return gelf_update_phdr(elf, index, &phdr);
}

static bool add_headers(Elf *elf, const struct hprobe_wrap *wrap)
{
	u64 end = HPROBE_WRAP_START + wrap->bytes.size;
	GElf_Ehdr ehdr;

	if (!gelf_newehdr(elf, wrap->is_32bit ? ELFCLASS32 : ELFCLASS64) ||
	    !gelf_getehdr(elf, &ehdr))
		return false;
	ehdr.e_ident[EI_DATA] = ELFDATA2LSB;
	ehdr.e_type = wrap->is_fixed ? ET_EXEC : ET_DYN;
	ehdr.e_machine = wrap->is_32bit ? EM_386 : EM_X86_64;
	ehdr.e_version = EV_CURRENT;
	ehdr.e_shstrndx = STRINGS;
	return gelf_update_ehdr(elf, &ehdr) && gelf_newphdr(elf, 3) &&
	       add_segment(elf, 0, PT_LOAD, HPROBE_WRAP_START, end) &&
	       (!wrap->unwind_table ||
		add_segment(elf, 1, PT_GNU_EH_FRAME, wrap->unwind_table, end)) &&
	       (!wrap->properties || add_segment(elf, 2, PT_GNU_PROPERTY, wrap->properties, end));
}

struct hprobe_binary *hprobe_wrap__open(const struct hprobe_wrap *wrap)
{
	int fd = memfd_create("wrapped", MFD_CLOEXEC);
	struct hprobe_binary *binary;
	struct writer writer = {};
	struct hprobe_error err;

	elf_version(EV_CURRENT);
	writer.elf = elf_begin(fd, ELF_C_WRITE, NULL);
	if (!add_headers(writer.elf, wrap) || !add_sections(&writer, wrap) ||
	    elf_update(writer.elf, ELF_C_WRITE) < 0)
		pr_debug("%s\n", elf_errmsg(-1));
	elf_end(writer.elf);
	if (hprobe_binary__open_fd(fd, HPROBE_OWN_ROOT, "wrapped", &binary, &err)) {
		pr_debug("%s\n", err.text);
		return NULL;
	}

	/*
	 * ASan sees a read past the caller's bytes, but not one past their location in
	 * the mapping. With no size, the image never releases them as its own.
	 */
	binary->image.file = (struct hprobe_bytes){ .data = wrap->bytes.data };
	binary->segments.entries->p_offset = 0;
	return binary;
}
