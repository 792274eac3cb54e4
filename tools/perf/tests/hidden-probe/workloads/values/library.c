// SPDX-License-Identifier: GPL-2.0
/* The executable has copies of these variables, or defines them. */
int level = 1;
int limits[2] = { 2, 3 };
extern int defined_in_executable;
__thread int library_local __attribute__((tls_model("initial-exec"))) = 4;
static volatile int private_level = 5;

int read_globals(void)
{
	return level + limits[1] + defined_in_executable + library_local + private_level;
}
