// SPDX-License-Identifier: GPL-2.0
// cxx CALLS: call a C++ function that may throw.
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

namespace bench
{
__attribute__((noipa)) long checked(long i)
{
	asm volatile("" ::: "rbx");
	if (i < 0)
		throw std::out_of_range("negative");
	return i + 1;
}
} // namespace bench

int main(int, char **argv)
{
	long made = 0;

	for (long calls = atol(argv[1]); made < calls;)
		made = bench::checked(made);
	printf("made %ld calls\n", made);
}
