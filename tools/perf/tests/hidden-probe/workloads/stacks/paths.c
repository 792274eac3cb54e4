// SPDX-License-Identifier: GPL-2.0
/* Calls leaf() along known paths. Each argument is a step, and some steps take the next one. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOIPA __attribute__((noipa))

static volatile int total;

NOIPA void leaf(int size)
{
	total += size;
}

static inline __attribute__((always_inline)) void inlined(void)
{
	total ^= 0x55;
}

NOIPA static void parse(int size)
{
	volatile int local[16] = { size };

	leaf(local[0]);
	inlined();
	DTRACE_PROBE(paths, parsed);
	leaf(local[0]);
}

NOIPA static void load(void)
{
	parse(10);
	leaf(1);
}

NOIPA static void recurse(int depth)
{
	if (depth > 1)
		recurse(depth - 1);
	else
		leaf(0);
}

NOIPA static void *run_thread(void *unused)
{
	load();
	return unused;
}

NOIPA static int compare(const void *left, const void *right)
{
	leaf(0);
	return *(const int *)left - *(const int *)right;
}

NOIPA static void query_parent(void)
{
	total += getppid();
}

/* Print the address of the plugin's function, and unload it again. */
NOIPA static void run_plugin(const char *path)
{
	void *plugin = dlopen(path, RTLD_NOW);
	void (*run)(void (*)(int)) = plugin ? dlsym(plugin, "run") : NULL;

	if (!run)
		exit(1);
	printf("%p\n", run);
	run(leaf);
	dlclose(plugin);
}

/* Each mapping of code is a record in the side band. */
static void map_code(int count)
{
	for (int i = 0; i < count; i++)
		munmap(mmap(NULL, 4096, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	for (int i = 1; i < argc; i++) {
		const char *step = argv[i];

		if (!strcmp(step, "load")) {
			load();
		} else if (!strcmp(step, "parse")) {
			parse(100);
		} else if (!strcmp(step, "thread")) {
			pthread_create(&thread, NULL, run_thread, NULL);
			pthread_join(thread, NULL);
		} else if (!strcmp(step, "recurse")) {
			recurse(atoi(argv[++i]));
		} else if (!strcmp(step, "sort")) {
			qsort((int[]){ 2, 1 }, 2, sizeof(int), compare);
		} else if (!strcmp(step, "getppid")) {
			query_parent();
		} else if (!strcmp(step, "plugin")) {
			run_plugin(argv[++i]);
		} else if (!strcmp(step, "map")) {
			map_code(atoi(argv[++i]));
		} else if (!strcmp(step, "fork")) {
			if (fork())
				return wait(NULL) < 0;
		} else if (!strcmp(step, "exec")) {
			return execv(argv[i + 1], argv + i + 1);
		} else if (!strcmp(step, "touch")) {
			close(creat(argv[++i], 0600));
		} else if (!strcmp(step, "wait-for")) {
			for (i++; access(argv[i], F_OK);)
				usleep(10000);
		} else {
			return 2;
		}
	}
	return 0;
}
