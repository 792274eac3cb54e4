// SPDX-License-Identifier: GPL-2.0
/* Passes libFuzzer's input to the function that TARGET names. */
#include <stdlib.h>
#include <unistd.h>
#include <internal/lib.h>
#include "util/debug.h"
#include "targets.h"

int LLVMFuzzerInitialize(int *argc __maybe_unused, char ***argv __maybe_unused)
{
	page_size = sysconf(_SC_PAGE_SIZE);
	perf_debug_setup();
	return 0;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	if (TARGET(data, size) == TEST_OK)
		return 0;
	/* Once more, to print what failed. */
	verbose = 1;
	TARGET(data, size);
	abort();
}
