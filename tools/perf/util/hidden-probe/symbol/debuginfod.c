// SPDX-License-Identifier: GPL-2.0
/*
 * Loads libdebuginfod on first use. It needs libcurl and about 30 more libraries,
 * which would add 7 ms to every start of perf.
 *
 * Each function here forwards to the library's function of the same name. They
 * are hidden, so that they do not interpose on the library itself.
 */
#include <dlfcn.h>
#include "util/debug.h"

#pragma GCC visibility push(hidden)
#include <elfutils/debuginfod.h>
#pragma GCC visibility pop

static void *find_symbol(const char *name)
{
	void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);

	if (library)
		return dlsym(library, name);
	pr_debug("Cannot load the debuginfod client: %s\n", dlerror());
	return NULL;
}

#define FIND_FUNCTION(name) ((typeof(name) *)find_symbol(#name))

debuginfod_client *debuginfod_begin(void)
{
	auto begin = FIND_FUNCTION(debuginfod_begin);

	return begin ? begin() : NULL;
}

/* The remaining functions take a client, so the library is loaded. */

void debuginfod_end(debuginfod_client *client)
{
	FIND_FUNCTION(debuginfod_end)(client);
}

int debuginfod_find_debuginfo(debuginfod_client *client, const unsigned char *build_id,
			      int build_id_len, char **path)
{
	return FIND_FUNCTION(debuginfod_find_debuginfo)(client, build_id, build_id_len, path);
}

int debuginfod_find_source(debuginfod_client *client, const unsigned char *build_id,
			   int build_id_len, const char *filename, char **path)
{
	return FIND_FUNCTION(debuginfod_find_source)(client, build_id, build_id_len, filename,
						     path);
}
