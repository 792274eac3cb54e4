// SPDX-License-Identifier: GPL-2.0
/* Replaces the page of increment() with an anonymous copy, as Node.js does for large pages. */
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE_BYTES 4096

/* A section of its own keeps other code off that page. */
[[gnu::noipa, gnu::aligned(PAGE_BYTES), gnu::section("copied")]] static int increment(int value)
{
	return value + 1;
}

/* Node.js has this section, for the same purpose. */
[[gnu::noipa, gnu::section("lpstub")]] static void replace_page(void *page)
{
	void *copy = mmap(nullptr, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);

	if (copy == MAP_FAILED)
		err(1, "mmap");
	memcpy(copy, page, PAGE_BYTES);
	if (mprotect(copy, PAGE_BYTES, PROT_READ | PROT_EXEC) ||
	    mremap(copy, PAGE_BYTES, PAGE_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, page) == MAP_FAILED)
		err(1, "mremap");
}

int main(void)
{
	replace_page((void *)increment);
	printf("%d\n", increment(1));
	return 0;
}
