// SPDX-License-Identifier: GPL-2.0
/*
 * host [memfd|late PATH]
 *
 * Calls getppid() and run_plugin() 10 times each. With arguments, it first prints "ready" and
 * waits for a byte of input. It loads the library at PATH from a memfd before that, or
 * from its file after that, and then waits for a second byte before it exits.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

[[gnu::weak]] void run_plugin(void);

static void *load_from_memfd(const char *path)
{
	int fd = memfd_create("blob", 0);
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return sendfile(fd, open(path, O_RDONLY), NULL, 1 << 20) > 0 ? dlopen(link, RTLD_NOW) :
								       NULL;
}

static int wait_for_input(const char *message)
{
	char byte;

	return write(1, message, strlen(message)) < 0 || read(0, &byte, 1) != 1;
}

int main(int argc, char **argv)
{
	void (*function)(void) = run_plugin;
	int is_late = argc > 2 && !strcmp(argv[1], "late");

	if (argc > 2 && !is_late)
		function = dlsym(load_from_memfd(argv[2]), "run_plugin");
	if (argc > 1 && wait_for_input("ready\n"))
		return 1;
	if (is_late)
		function = dlsym(dlopen(argv[2], RTLD_NOW), "run_plugin");
	for (int i = 0; i < 10; i++) {
		getppid();
		if (function)
			function();
	}
	return argc > 1 && wait_for_input("done\n");
}
