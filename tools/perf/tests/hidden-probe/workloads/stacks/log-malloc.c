// SPDX-License-Identifier: GPL-2.0
/*
 * For LD_PRELOAD. It logs each call of malloc() to descriptor 3 as "FILE ADDRESS SIZE", with
 * the return address relative to the start of its file, and passes the call on to the C library.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

void *__libc_malloc(size_t size);

void *malloc(size_t size)
{
	char *caller = __builtin_return_address(0), line[512];
	Dl_info info;
	int length;

	if (!dladdr(caller, &info))
		_exit(1);
	length = snprintf(line, sizeof(line), "%s %tu %zu\n", info.dli_fname,
			  caller - (char *)info.dli_fbase, size);
	if (write(3, line, length) != length)
		_exit(1);
	return __libc_malloc(size);
}
