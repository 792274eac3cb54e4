// SPDX-License-Identifier: GPL-2.0
/* Passes strings that contain spaces, or with an argument, strings on non-present pages. */
#include <string.h>
#include <sys/mman.h>

#define PAGE_SIZE 4096

static const struct {
	char padding[PAGE_SIZE - 4];
	char crossing[PAGE_SIZE + 4];
	char untouched[PAGE_SIZE];
} pages __attribute__((aligned(PAGE_SIZE))) = { "", "two pages", "first use" };

__attribute__((noipa)) static void run_query(const char *user, const char *sql, int addr, int ret)
{
	asm volatile("" : : "r"(user), "r"(sql), "r"(addr), "r"(ret) : "memory");
}

/* Unmap all pages, then make only the one at @present present. */
static int run_with_absent_pages(const char *sql, const volatile char *present)
{
	if (madvise((void *)&pages, sizeof(pages), MADV_DONTNEED) || (present && *present) ||
	    madvise((char *)&pages + PAGE_SIZE, sizeof(pages) - PAGE_SIZE, MADV_DONTNEED))
		return 1;
	run_query("", sql, 0, 0);
	return 0;
}

int main(int argc, char **argv __attribute__((unused)))
{
	char user[] = "a ret=9", first[] = "select 1 from a", second[] = "select 2 from b";

	if (argc > 1)
		return run_with_absent_pages(pages.untouched, NULL) ||
		       run_with_absent_pages(pages.crossing, pages.padding);
	run_query(user, first, 7, -1);
	run_query(user + strlen("a "), first, 7, -1);
	run_query(user, second, 8, -2);
	return 0;
}
