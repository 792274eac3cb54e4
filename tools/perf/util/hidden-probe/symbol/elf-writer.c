// SPDX-License-Identifier: GPL-2.0
/* The layout is the ELF header, the section headers, the section names, and the contents. */
#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>
#include "image.h"

void *hprobe_sections__write_elf(const struct hprobe_section *sections, size_t nr_sections,
				 size_t *size)
{
	size_t names_offset = sizeof(Elf64_Ehdr) + (nr_sections + 2) * sizeof(Elf64_Shdr);
	size_t names_size = 1, name_offset = 1, offset;
	Elf64_Shdr *headers;
	char *file;

	for (size_t i = 0; i < nr_sections; i++)
		names_size += strlen(sections[i].name) + 1;
	offset = names_offset + names_size;
	*size = offset;
	for (size_t i = 0; i < nr_sections; i++) {
		if (ckd_add(size, *size, sections[i].contents.size))
			return NULL;
	}
	file = calloc(1, *size);
	if (!file)
		return NULL;

	*(Elf64_Ehdr *)file = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_REL,
		.e_version = EV_CURRENT,
		.e_shoff = sizeof(Elf64_Ehdr),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = nr_sections + 2,
		.e_shstrndx = nr_sections + 1,
	};
	headers = (Elf64_Shdr *)(file + sizeof(Elf64_Ehdr)) + 1;
	for (size_t i = 0; i < nr_sections; i++) {
		struct hprobe_bytes contents = sections[i].contents;
		size_t name_size = strlen(sections[i].name) + 1;

		headers[i] = (Elf64_Shdr){ .sh_name = name_offset,
					   .sh_type = SHT_PROGBITS,
					   .sh_offset = offset,
					   .sh_size = contents.size };
		memcpy(file + names_offset + name_offset, sections[i].name, name_size);
		if (contents.size)
			memcpy(file + offset, contents.data, contents.size);
		name_offset += name_size;
		offset += contents.size;
	}
	headers[nr_sections] = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
					     .sh_offset = names_offset,
					     .sh_size = names_size };
	return file;
}
