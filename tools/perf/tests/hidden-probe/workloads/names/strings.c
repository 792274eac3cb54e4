// SPDX-License-Identifier: GPL-2.0
/* Calls four of libc's IFUNCs argv[1] times, and dlopen()s a second one. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static void (*call)(void);
static volatile size_t sink;

int main(int argc, char **argv)
{
	/* A set this long makes the fast strcspn() fall back on the plain one. */
	const char *set = "abcdefghijklmnopqrstuvwxyz";
	char buf[32];

	for (long i = strtol(argv[1], NULL, 10); i > 0; i--) {
		sink += strlen(set) + strcspn(argv[1], set);
		memcpy(buf, set, 8);
		memmove(buf + 1, buf, 8);
	}
	if (argc > 2) {
		call = dlsym(dlopen(argv[2], RTLD_NOW), "in_library");
		call();
	}
	return 0;
}
