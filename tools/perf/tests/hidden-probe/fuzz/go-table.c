// SPDX-License-Identifier: GPL-2.0
/* Whatever Go's table holds, its functions have names, lie in code and do not overlap. */
#include <stdlib.h>
#include "util/debug.h"
#include "util/hidden-probe/symbol/cursor.h"
#include "util/hidden-probe/symbol/gopclntab.h"
#include "util/hidden-probe/resolve/query.h"
#include "util/hidden-probe/symbol/symtab.h"
#include "../wrap.h"
#include "targets.h"

constexpr int POINTER_SIZE_AT = 7;

static int check_functions(struct hprobe_binary *binary, const struct hprobe_symbols *functions)
{
	struct hprobe_function found;
	u64 end = 0;

	hprobe_array__for_each(functions, func) {
		TEST_ASSERT_VAL("name", strlen(func->name));
		TEST_ASSERT_VAL("order", func->addr >= end);
		end = func->addr + func->size;
		TEST_ASSERT_VAL("start", hprobe_binary__is_code(binary, func->addr));
		if (!func->size)
			continue;
		TEST_ASSERT_VAL("end", end > func->addr && hprobe_binary__is_code(binary, end - 1));
		TEST_ASSERT_VAL("look-up",
				!hprobe_binary__find_function_at(binary, end - 1, &found) &&
					found.addr == func->addr);
	}
	return TEST_OK;
}

/* The seed inlines a function "g". */
static int check_inline_instances(struct hprobe_binary *binary)
{
	struct hprobe_query query = {
		.spec = &(struct hprobe_spec){ .kind = HPROBE_UPROBE },
		.binaries = { .entries = &binary, .nr = 1 },
	};
	struct hprobe_match match = {};
	bool is_valid = !hprobe_query__add_go_inlined(&query, "g", &match);

	for (size_t i = 0; i < match.nr_locations; i++)
		is_valid &= hprobe_binary__is_code(binary, match.locations[i].addr);
	free(match.locations);
	free(match.note);
	TEST_ASSERT_VAL("inline instances", is_valid);
	return TEST_OK;
}

int hprobe_fuzz__go_table(const void *data, size_t size)
{
	struct hprobe_wrap wrap = { .bytes = { data, size }, .is_go = true };
	struct hprobe_symbols functions = {};
	struct hprobe_binary *binary;
	int ret;

	if (!size)
		return TEST_OK;
	wrap.is_32bit = hprobe_bytes__read_number(wrap.bytes, POINTER_SIZE_AT, 1) == sizeof(u32);
	binary = hprobe_wrap__open(&wrap);
	TEST_ASSERT_VAL("open", binary);
	ret = hprobe_gopclntab__list_functions(binary, &functions) ?
		      TEST_FAIL :
		      check_functions(binary, &functions);
	ret = ret ?: check_inline_instances(binary);
	free(functions.entries);
	hprobe_binary__close(binary);
	return ret;
}
