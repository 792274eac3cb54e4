// SPDX-License-Identifier: GPL-2.0
/* Opens a program or a shared library, and maps addresses to its segments and functions. */
#include <sys/stat.h>
#include <unistd.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include "util/hidden-probe/arch/arch.h"
#include "util/debug.h"
#include "util/hidden-probe/core/error.h"
#include "binary-internal.h"
#include "gopclntab.h"
#include "root.h"
#include "name.h"
#include "units.h"
#include "binary.h"

static int read_segments(struct hprobe_binary *binary, struct hprobe_error *err)
{
	const struct hprobe_image *image = &binary->image;
	bool has_code = false;
	GElf_Phdr phdr;

	for (int i = 0; i < image->header.e_phnum && gelf_getphdr(image->elf, i, &phdr); i++) {
		if (phdr.p_type == PT_GNU_EH_FRAME)
			binary->unwind_table = phdr.p_vaddr;
		if (phdr.p_type == PT_INTERP)
			binary->interpreter = phdr.p_vaddr;
		if (phdr.p_type == PT_DYNAMIC)
			binary->dynamic = phdr;
		if (phdr.p_type != PT_LOAD || !phdr.p_filesz)
			continue;
		if (phdr.p_offset > image->file.size ||
		    phdr.p_filesz > image->file.size - phdr.p_offset)
			return hprobe_error__set(
				err, -ENOEXEC,
				"%s is cut short or corrupt: a segment lies past its %zu bytes.",
				binary->path, image->file.size);
		if (hprobe_array__add(&binary->segments, phdr))
			return -ENOMEM;
		has_code |= phdr.p_flags & PF_X;
	}
	if (!has_code)
		return hprobe_error__set(
			err, -ENOEXEC, "%s holds no code. If it is a debug file, name its program.",
			binary->path);
	return 0;
}

static int report_open_error(int code, const char *path, struct hprobe_error *err)
{
	char buf[STRERR_BUFSIZE];

	if (code == -EISDIR || code == -ENXIO)
		return hprobe_error__set(
			err, code, "%s is %s. Name a program or a shared library.", path,
			code == -EISDIR ? "a directory" : "a FIFO, a socket or a device");
	if (code == -EMFILE)
		return hprobe_error__set_errno(err, code, "open %s", path);
	return hprobe_error__set(err, code, "Cannot open %s: %s.", path,
				 str_error_r(-code, buf, sizeof(buf)));
}

static int init_binary(struct hprobe_binary *binary, int fd, const char *path,
		       struct hprobe_error *err)
{
	int ret = hprobe_image__init(&binary->image, fd, path, err);
	const GElf_Ehdr *header = &binary->image.header;
	struct stat st;

	if (ret)
		return ret;
	binary->path = binary->image.path;
	if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
		return hprobe_error__set(
			err, -ENOEXEC, "%s is %s. Name a program or a shared library.",
			binary->path, header->e_type == ET_CORE ? "a core dump" : "an object file");
	if (fstat(fd, &st))
		return report_open_error(-errno, binary->path, err);
	binary->dev = st.st_dev;
	binary->ino = st.st_ino;
	binary->is_go = hprobe_binary__has_section(binary, ".go.buildinfo") ||
			hprobe_binary__has_section(binary, ".gopclntab");
	return read_segments(binary, err);
}

int hprobe_binary__open_fd(int fd, int root, const char *path, struct hprobe_binary **binary,
			   struct hprobe_error *err)
{
	struct hprobe_binary *opened;
	int ret;

	if (fd < 0)
		return report_open_error(fd, path, err);
	opened = zalloc(sizeof(*opened));
	if (!opened) {
		close(fd);
		return -ENOMEM;
	}
	opened->root = root;

	ret = init_binary(opened, fd, path, err);
	if (ret)
		hprobe_binary__close(opened);
	else
		*binary = opened;
	return ret;
}

int hprobe_binary__open(const char *path, struct hprobe_binary **binary, struct hprobe_error *err)
{
	return hprobe_binary__open_fd(hprobe_root__open(HPROBE_OWN_ROOT, path), HPROBE_OWN_ROOT,
				      path, binary, err);
}

void hprobe_binary__close(struct hprobe_binary *binary)
{
	if (!binary)
		return;
	if (binary->go_inlines)
		binary->delete_go_inlines(binary->go_inlines);
	if (binary->folding)
		binary->delete_folding(binary->folding);
	hprobe_inlines__delete(binary->inlines);
	hprobe_units__delete(binary->units);
	hprobe_lookup__exit(&binary->lookup);
	hprobe_symtab__delete(binary->symtab);
	hprobe_dwarf__exit(&binary->dwarf);
	hprobe_debug__exit(&binary->debug);
	dwarf_cfi_end(binary->cfi);
	hprobe_image__exit(&binary->image);
	free(binary->symbolic_relocations.entries);
	free(binary->segments.entries);
	free(binary);
}

const char *hprobe_binary__get_path(const struct hprobe_binary *binary)
{
	return binary->path;
}

int hprobe_binary__get_fd(const struct hprobe_binary *binary)
{
	return binary->image.fd;
}

Elf *hprobe_binary__get_elf(const struct hprobe_binary *binary)
{
	return binary->image.elf;
}

bool hprobe_binary__is_32bit(const struct hprobe_binary *binary)
{
	return binary->image.header.e_machine == hprobe_arch.abis[true].elf_machine;
}

bool hprobe_binary__has_section(const struct hprobe_binary *binary, const char *name)
{
	GElf_Shdr shdr;

	return hprobe_image__find_section(&binary->image, name, &shdr);
}

bool hprobe_binary__is_go(const struct hprobe_binary *binary)
{
	return binary->is_go;
}

static const GElf_Phdr *find_segment(const struct hprobe_binary *binary, u64 addr)
{
	hprobe_array__for_each(&binary->segments, segment) {
		if (addr >= segment->p_vaddr && addr - segment->p_vaddr < segment->p_filesz)
			return segment;
	}
	return NULL;
}

struct hprobe_bytes hprobe_binary__get_bytes_from(const struct hprobe_binary *binary, u64 addr)
{
	const GElf_Phdr *segment = find_segment(binary, addr);

	if (!segment)
		return (struct hprobe_bytes){};
	return (struct hprobe_bytes){
		.data = binary->image.file.data + segment->p_offset + (addr - segment->p_vaddr),
		.size = segment->p_filesz - (addr - segment->p_vaddr),
	};
}

const u8 *hprobe_binary__get_bytes(const struct hprobe_binary *binary, u64 addr, size_t *size)
{
	struct hprobe_bytes bytes = hprobe_binary__get_bytes_from(binary, addr);

	*size = bytes.size;
	return bytes.data;
}

int hprobe_binary__get_offset(const struct hprobe_binary *binary, u64 addr, u64 *offset)
{
	struct hprobe_bytes bytes = hprobe_binary__get_bytes_from(binary, addr);

	if (!bytes.data)
		return -ENOENT;
	*offset = bytes.data - binary->image.file.data;
	return 0;
}

bool hprobe_binary__get_address(const struct hprobe_binary *binary, u64 offset, u64 *addr)
{
	hprobe_array__for_each(&binary->segments, segment) {
		*addr = segment->p_vaddr + (offset - segment->p_offset);
		if (offset - segment->p_offset < segment->p_filesz)
			return true;
	}
	return false;
}

bool hprobe_binary__is_code(const struct hprobe_binary *binary, u64 addr)
{
	const GElf_Phdr *segment = find_segment(binary, addr);

	return segment && (segment->p_flags & PF_X);
}

int hprobe_binary__decode(const struct hprobe_binary *binary, u64 addr, struct hprobe_insn *insn)
{
	struct hprobe_bytes code = hprobe_binary__get_bytes_from(binary, addr);

	if (!code.size)
		return -EILSEQ;
	return hprobe_arch.decode_insn(insn, NULL, code.data, code.size, addr,
				       hprobe_binary__is_32bit(binary));
}

bool hprobe_binary__is_local_function(struct hprobe_binary *binary, u64 addr)
{
	struct hprobe_symbol symbol = {};

	return hprobe_lookup__find_containing(binary, addr, &symbol) || symbol.local;
}

int hprobe_binary__find_function_at(struct hprobe_binary *binary, u64 addr,
				    struct hprobe_function *func)
{
	struct hprobe_symbol symbol = {};
	int ret;

	if (!hprobe_binary__is_code(binary, addr))
		return -ENOENT;
	if (!hprobe_lookup__find_containing(binary, addr, &symbol) && symbol.size) {
		*func = (struct hprobe_function){ symbol.addr, symbol.size, symbol.name };
		return 0;
	}
	/* Symbols in assembly often have no size. */
	ret = hprobe_eh_frame__find_function_at(binary, addr, func);
	if (!ret && func->addr == symbol.addr)
		func->name = symbol.name;
	return ret;
}

bool hprobe_binary__is_fragment(const struct hprobe_binary *binary, const char *symbol, u64 addr)
{
	enum hprobe_suffix suffix;

	hprobe_suffix__split(symbol, &suffix);
	return suffix == HPROBE_SUFFIX_COLD && !hprobe_gopclntab__has_function(binary, addr);
}

int hprobe_binary__find_function_by_name(struct hprobe_binary *binary, const char *symbol,
					 struct hprobe_function *func)
{
	struct hprobe_symbols found = {};
	int ret = hprobe_symtab__search(binary, symbol, &found) ?: -ENOENT;

	hprobe_array__for_each(&found, sym) {
		if (sym->kind == HPROBE_SYMBOL_FUNCTION && !strcmp(sym->name, symbol)) {
			*func = (struct hprobe_function){ sym->addr, sym->size, sym->name };
			ret = 0;
		}
	}
	free(found.entries);
	return ret;
}

/* C code has exception tables too if it can be cancelled, as in glibc, but another personality. */
bool hprobe_binary__may_throw(struct hprobe_binary *binary)
{
	struct hprobe_symbols found = {};

	if (!binary->may_throw && hprobe_binary__has_section(binary, ".gcc_except_table")) {
		int ret = hprobe_symtab__search(binary, "__gxx_personality_v0", &found) ?:
				  hprobe_symtab__search(binary, "rust_eh_personality", &found);

		binary->may_throw = ret || found.nr ? 1 : -1;
		free(found.entries);
	}
	return binary->may_throw > 0;
}
