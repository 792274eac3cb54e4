// SPDX-License-Identifier: GPL-2.0
/*
 * Finds debug files. libdwfl's own search would look in perf's root and not in
 * the target's, and would open whatever a link names.
 */
#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>
#ifdef HAVE_DEBUGINFOD_SUPPORT
#include <elfutils/debuginfod.h>
#endif
#ifdef HAVE_LZMA_SUPPORT
#include <lzma.h>
#endif
#include <internal/lib.h>
#include <linux/kernel.h>
#include "util/debug.h"
#include "util/hidden-probe/core/error.h"
#include "cursor.h"
#include "debug-file.h"
#include "binary-internal.h"
#include "root.h"

#define DEBUG_DIR "/usr/lib/debug"
constexpr int MAX_BUILD_ID_SIZE = 64;
constexpr size_t MAX_MINI_SIZE = 256UL << 20;

/* The build id that a debug file must have, or its CRC if @build_id is empty. */
struct identity {
	struct hprobe_bytes build_id;
	GElf_Word crc;
};

void hprobe_debug__exit(struct hprobe_debug *debug)
{
	hprobe_image__exit(&debug->package.image);
	hprobe_image__exit(&debug->dwz);
	hprobe_image__exit(&debug->separate);
	hprobe_image__exit(&debug->mini);
}

/* DWARF 5 has a section in both files: a version, a flag, the shared file's name, and its id. */
static struct hprobe_bytes read_supplement(const struct hprobe_image *image, const char **link)
{
	struct hprobe_cursor cursor = { hprobe_image__get_contents(image, ".debug_sup"), .at = 3 };
	size_t size;

	*link = hprobe_cursor__read_string(&cursor);
	size = hprobe_cursor__read_number(&cursor, 1);
	if (cursor.overrun || size > cursor.bytes.size - cursor.at)
		return (struct hprobe_bytes){};
	return (struct hprobe_bytes){ cursor.bytes.data + cursor.at, size };
}

static bool has_identity(const struct hprobe_image *image, const struct identity *expected)
{
	struct hprobe_bytes id = hprobe_image__get_build_id(image);
	const char *link;

	if (!id.size)
		id = read_supplement(image, &link);
	if (!expected->build_id.size)
		return crc32_z(0, image->file.data, image->file.size) == expected->crc;
	return id.size == expected->build_id.size &&
	       !memcmp(id.data, expected->build_id.data, id.size);
}

static bool try_path(struct hprobe_image *image, int root, const char *path,
		     const struct identity *expected)
{
	int fd = hprobe_root__open(root, path);
	struct hprobe_error err;

	if (fd < 0 || hprobe_image__init(image, fd, path, &err))
		return false;
	if (has_identity(image, expected))
		return true;
	pr_debug("%s belongs to another build\n", path);
	hprobe_image__exit(image);
	return false;
}

static bool try_build_id(struct hprobe_image *image, int root, const struct identity *expected)
{
	struct hprobe_bytes id = expected->build_id;
	char hex[2 * MAX_BUILD_ID_SIZE + 1], path[PATH_MAX];

	if (!id.size || id.size > MAX_BUILD_ID_SIZE)
		return false;
	for (size_t i = 0; i < id.size; i++)
		scnprintf(hex + 2 * i, 3, "%02x", id.data[i]);
	scnprintf(path, sizeof(path), DEBUG_DIR "/.build-id/%.2s/%s.debug", hex, hex + 2);

	/* Container images seldom have debug files, and the host may have the matching one. */
	return try_path(image, root, path, expected) ||
	       (root != HPROBE_OWN_ROOT && try_path(image, HPROBE_OWN_ROOT, path, expected));
}

/* Search for the debug link @link of the file at @owner_path. */
static bool try_link(struct hprobe_image *image, int root, const char *owner_path, const char *link,
		     const struct identity *expected)
{
	static const char *const directories[][2] = { { "", "" },
						      { "", "/.debug" },
						      { DEBUG_DIR, "" } };
	char real_path[PATH_MAX], path[PATH_MAX];
	const char *dir = owner_path, *end;

	if (link[0] == '/')
		return try_path(image, root, link, expected);
	if (root == HPROBE_OWN_ROOT && realpath(owner_path, real_path))
		dir = real_path;
	end = strrchr(dir, '/');

	for (size_t i = 0; end && i < ARRAY_SIZE(directories); i++) {
		scnprintf(path, sizeof(path), "%s%.*s%s/%s", directories[i][0], (int)(end - dir),
			  dir, directories[i][1], link);
		/* A link may name the binary itself, which has the expected build id too. */
		if (strcmp(path, dir) && try_path(image, root, path, expected))
			return true;
	}
	return false;
}

#ifdef HAVE_DEBUGINFOD_SUPPORT
static const char *server_urls;

/* perf record clears the variable before it resolves events, to keep its own exit fast. */
__attribute__((constructor)) static void save_server_urls(void)
{
	server_urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
}

static int download_debug_file(struct hprobe_bytes build_id, char **path)
{
	const char *current_urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
	bool is_cleared = current_urls && !*current_urls;
	const char *urls = is_cleared ? server_urls : current_urls;
	debuginfod_client *client = urls && *urls ? debuginfod_begin() : NULL;
	int fd;

	if (!client)
		return -ENOENT;
	if (is_cleared)
		setenv(DEBUGINFOD_URLS_ENV_VAR, urls, 1);
	fd = debuginfod_find_debuginfo(client, build_id.data, build_id.size, path);
	if (is_cleared)
		setenv(DEBUGINFOD_URLS_ENV_VAR, "", 1);
	debuginfod_end(client);
	if (fd < 0)
		pr_debug("debuginfod has no debug file: error %d\n", fd);
	return fd;
}
#else
static int download_debug_file(struct hprobe_bytes build_id __maybe_unused,
			       char **path __maybe_unused)
{
	return -ENOENT;
}
#endif

static void try_server(struct hprobe_image *image, const struct identity *identity)
{
	char *path = NULL;
	int fd;

	if (image->elf || !identity->build_id.size || identity->build_id.size > MAX_BUILD_ID_SIZE)
		return;
	fd = download_debug_file(identity->build_id, &path);
	if (fd < 0)
		return;
	close(fd);
	if (!try_path(image, HPROBE_OWN_ROOT, path, identity))
		pr_warning("%s from debuginfod is corrupt or belongs to another build.\n", path);
	free(path);
}

const struct hprobe_image *hprobe_debug__get_separate_file(struct hprobe_binary *binary)
{
	struct hprobe_debug *debug = &binary->debug;

	if (!debug->tried_separate) {
		struct identity expected = { .build_id =
						     hprobe_image__get_build_id(&binary->image) };
		const char *link = dwelf_elf_gnu_debuglink(binary->image.elf, &expected.crc);

		debug->tried_separate = true;
		if (!try_build_id(&debug->separate, binary->root, &expected) && link)
			try_link(&debug->separate, binary->root, binary->path, link, &expected);
		try_server(&debug->separate, &expected);
	}
	return debug->separate.elf ? &debug->separate : NULL;
}

int hprobe_debug__get_dwz_file(struct hprobe_binary *binary, const struct hprobe_image *image,
			       Dwarf *dwarf, const struct hprobe_image **dwz)
{
	struct hprobe_debug *debug = &binary->debug;
	struct identity expected = {};
	const char *link;
	const void *id;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &link, &id);

	*dwz = NULL;
	if (size < 0)
		return -EINVAL;
	expected.build_id = size ? (struct hprobe_bytes){ id, size } :
				   read_supplement(image, &link);
	if (!expected.build_id.size)
		return 0;
	if (!debug->dwz.elf && !try_build_id(&debug->dwz, binary->root, &expected))
		try_link(&debug->dwz, binary->root, image->path, link, &expected);
	try_server(&debug->dwz, &expected);
	if (!debug->dwz.elf)
		return -ENOENT;
	*dwz = &debug->dwz;
	return 0;
}

struct hprobe_package *hprobe_debug__find_package(struct hprobe_binary *binary, char *path)
{
	struct hprobe_debug *debug = &binary->debug;
	char real_path[PATH_MAX];
	const char *stems[] = { binary->path, real_path, debug->separate.path };
	struct hprobe_error err;

	if (debug->package.image.elf) {
		scnprintf(path, PATH_MAX, "%s", debug->package.image.path);
		return &debug->package;
	}
	if (binary->root != HPROBE_OWN_ROOT || !realpath(binary->path, real_path))
		stems[1] = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(stems); i++) {
		int fd;

		if (!stems[i])
			continue;
		scnprintf(path, PATH_MAX, "%s.dwp", stems[i]);
		fd = hprobe_root__open(binary->root, path);
		if (fd >= 0)
			return hprobe_image__init(&debug->package.image, fd, path, &err) ?
				       NULL :
				       &debug->package;
	}
	path[0] = '\0';
	return NULL;
}

#ifdef HAVE_LZMA_SUPPORT
static bool decompress_xz(struct hprobe_bytes compressed, int fd)
{
	lzma_stream stream = { .next_in = compressed.data, .avail_in = compressed.size };
	lzma_ret ret = lzma_stream_decoder(&stream, MAX_MINI_SIZE, 0);
	u8 buf[16384];

	while (ret == LZMA_OK && stream.total_out < MAX_MINI_SIZE) {
		stream.next_out = buf;
		stream.avail_out = sizeof(buf);
		ret = lzma_code(&stream, LZMA_FINISH);
		if (writen(fd, buf, sizeof(buf) - stream.avail_out) < 0)
			ret = LZMA_MEM_ERROR;
	}
	lzma_end(&stream);
	return ret == LZMA_STREAM_END;
}
#else
static bool decompress_xz(struct hprobe_bytes compressed __maybe_unused, int fd __maybe_unused)
{
	return false;
}
#endif

const struct hprobe_image *hprobe_debug__get_mini_debuginfo(struct hprobe_binary *binary)
{
	struct hprobe_bytes compressed =
		hprobe_image__get_contents(&binary->image, ".gnu_debugdata");
	struct hprobe_debug *debug = &binary->debug;
	struct hprobe_error err;
	int fd;

	if (!compressed.size)
		return NULL;
	if (debug->mini.elf)
		return &debug->mini;

	fd = memfd_create("MiniDebugInfo", MFD_CLOEXEC);
	if (fd < 0)
		return NULL;
	if (!decompress_xz(compressed, fd)) {
		close(fd);
		return NULL;
	}
	return hprobe_image__init(&debug->mini, fd, binary->path, &err) ? NULL : &debug->mini;
}
