// SPDX-License-Identifier: GPL-2.0
/* The first instruction of store() faults in each of its 100 calls, and the handler resumes it. */
#include <signal.h>
#include <sys/mman.h>

constexpr size_t PAGE_BYTES = 4096;

static long *page;

static void allow_writes(int)
{
	/* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): the case under test */
	mprotect(page, PAGE_BYTES, PROT_WRITE);
}

[[gnu::noipa]] static void store(long *address)
{
	*address = 1;
}

int main(void)
{
	page = mmap(nullptr, PAGE_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	signal(SIGSEGV, allow_writes);
	for (int i = 0; i < 100; i++) {
		mprotect(page, PAGE_BYTES, PROT_READ);
		store(page);
	}
	return 0;
}
