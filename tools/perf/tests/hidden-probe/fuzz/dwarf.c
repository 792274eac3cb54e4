// SPDX-License-Identifier: GPL-2.0
/* Whatever DWARF holds, a name or a line resolves to code of the file, or fails with a message. */
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include "util/debug.h"
#include "util/hidden-probe/core/array.h"
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/core/location.h"
#include "util/hidden-probe/parse/spec.h"
#include "util/hidden-probe/symbol/binary.h"
#include "util/hidden-probe/resolve/resolve.h"
#include "targets.h"

static const char *const file_names[] = { "program", "program.dwp", "seed.dwo" };

static bool write_file(int directory_fd, const char *name, const void *data, size_t size)
{
	int fd = openat(directory_fd, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	bool is_written = fd >= 0 && writen(fd, data, size) >= 0;

	return is_written && !close(fd);
}

static int check_matches(const struct hprobe_matches *matches)
{
	hprobe_array__for_each(matches, match) {
		TEST_ASSERT_VAL("reason", !match->inexact || match->note);
		for (size_t i = 0; i < match->nr_locations; i++) {
			const struct hprobe_location *location = &match->locations[i];

			TEST_ASSERT_VAL("code",
					hprobe_binary__is_code(location->binary, location->addr));
		}
	}
	return TEST_OK;
}

static int check_event(struct hprobe_resolver *resolver, const char *directory, const char *where)
{
	struct hprobe_matches matches = {};
	struct hprobe_error err = {};
	struct hprobe_spec *spec;
	char event[PATH_MAX];
	int ret;

	scnprintf(event, sizeof(event), "uprobe:\"%s/%s\":%s", directory, file_names[0], where);
	TEST_ASSERT_VAL(event, !hprobe_spec__parse(event, &spec, &err));
	if (hprobe_resolver__resolve(resolver, spec, &matches, &err))
		ret = err.text[0] ? TEST_OK : TEST_FAIL;
	else
		ret = check_matches(&matches);
	hprobe_matches__exit(&matches);
	hprobe_spec__put(spec);
	return ret;
}

static int check_program(const char *directory)
{
	static const char *const locations[] = {
		"step",
		"step@dwarf-seed.cpp",
		"\"run(int volatile*, int)::{lambda(auto:1 const&)#1}::operator()\"",
		"dwarf-seed.cpp:8",
	};
	struct hprobe_resolver *resolver = hprobe_resolver__new(&(struct hprobe_scope){});
	int ret = resolver ? TEST_OK : TEST_FAIL;

	for (size_t i = 0; ret == TEST_OK && i < ARRAY_SIZE(locations); i++)
		ret = check_event(resolver, directory, locations[i]);
	hprobe_resolver__delete(resolver);
	return ret;
}

int hprobe_fuzz__dwarf(const void *data, size_t size)
{
	const u8 *split = size ? memmem(data + 1, size - 1, ELFMAG, SELFMAG) : NULL;
	size_t program_size = split ? (size_t)(split - (const u8 *)data) : size;
	char directory[PATH_MAX];
	int directory_fd, ret;
	bool is_written;

	scnprintf(directory, sizeof(directory), "%s/fuzz-dwarf-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	TEST_ASSERT_VAL("mkdtemp", mkdtemp(directory));
	directory_fd = open(directory, O_PATH | O_CLOEXEC);
	is_written = write_file(directory_fd, file_names[0], data, program_size);
	for (size_t i = 1; split && i < ARRAY_SIZE(file_names); i++)
		is_written &= write_file(directory_fd, file_names[i], split, size - program_size);
	ret = is_written ? check_program(directory) : TEST_FAIL;

	for (size_t i = 0; i < ARRAY_SIZE(file_names); i++)
		unlinkat(directory_fd, file_names[i], 0);
	close(directory_fd);
	rmdir(directory);
	return ret;
}
