// SPDX-License-Identifier: GPL-2.0
/*
 * The subdirectories in which glibc's dynamic linker looks for a library that was built for
 * this CPU. See sysdeps/x86_64/dl-hwcaps-subdirs.c and sysdeps/x86/cpu-features.c of glibc.
 */
#include <limits.h>
#include "x86.h"

#define HWCAPS_PREFIX "glibc-hwcaps/x86-64-v"
constexpr int MAX_LEVEL = 4;

/* Return the x86-64 microarchitecture level of this CPU, from 1 to MAX_LEVEL. */
static int get_cpu_level(void)
{
	if (__builtin_cpu_supports("x86-64-v4"))
		return 4;
	if (__builtin_cpu_supports("x86-64-v3"))
		return 3;
	return __builtin_cpu_supports("x86-64-v2") ? 2 : 1;
}

const char *x86_get_hwcaps_dir(size_t index)
{
	static const char *const dirs[MAX_LEVEL] = { "x86-64-v4", "x86-64-v3", "x86-64-v2" };

	index += MAX_LEVEL - get_cpu_level();
	return index < MAX_LEVEL ? dirs[index] : NULL;
}

const char *x86_get_platform(bool is_32bit)
{
	if (is_32bit)
		return "i686";
	return __builtin_cpu_is("intel") && get_cpu_level() >= 3 ? "haswell" : "x86_64";
}

bool x86_supports_library(const char *path)
{
	const char *prefix = strstr(path, HWCAPS_PREFIX);

	return !prefix || prefix[strlen(HWCAPS_PREFIX)] - '0' <= get_cpu_level();
}

bool x86_get_library_variant(const char *path, size_t index, char *variant)
{
	/* Before 2.37, glibc also searches each subset of these, nested in this order. */
	static const char *const legacy[] = { "tls/", "haswell/", "avx512_1/", "x86_64/" };
	const char *file = basename(path);
	const char *end = strstr(path, HWCAPS_PREFIX) ?: file;
	size_t len = scnprintf(variant, PATH_MAX, "%.*s", (int)(end - path), path);

	if (index < MAX_LEVEL - 1) {
		scnprintf(variant + len, PATH_MAX - len, HWCAPS_PREFIX "%zu/%s", index + 2, file);
		return true;
	}
	index -= MAX_LEVEL - 1;
	for (size_t i = 0; i < ARRAY_SIZE(legacy); i++) {
		if (index >> i & 1)
			len += scnprintf(variant + len, PATH_MAX - len, "%s", legacy[i]);
	}
	scnprintf(variant + len, PATH_MAX - len, "%s", file);
	return index < 1U << ARRAY_SIZE(legacy);
}
