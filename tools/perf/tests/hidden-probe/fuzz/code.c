// SPDX-License-Identifier: GPL-2.0
/* For any machine code, the analysis either selects sound sites or fails with a reason. */
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/debug.h"
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/core/location.h"
#include "util/hidden-probe/arch/arch.h"
#include "util/hidden-probe/analysis/user-sites.h"
#include "util/hidden-probe/symbol/binary-internal.h"
#include "util/hidden-probe/core/site.h"
#include "../wrap.h"
#include "targets.h"

constexpr int NR_FUNCTIONS = 4;
/* The analyzer indexes a file for the first count of locations, and searches it for the second. */
constexpr int MANY_LOCATIONS = 1000;
constexpr int FEW_LOCATIONS = 2;

enum {
	IS_32BIT = BIT(0),
	IS_FIXED = BIT(1),
	IS_GO = BIT(2),
	NO_ENTRIES = BIT(3),
	NO_RETURNS = BIT(4),
	STAY = BIT(5),
	EMULATE = BIT(6),
	SHADOW_STACKS = BIT(7),
};

struct header {
	u8 flags;
	u8 offset;		/* of the location in the first function */
	u16 unwind_table;	/* its address, or 0 */
	u8 sizes[NR_FUNCTIONS]; /* of functions that follow one another */
	u32 keep_regs;
};

/* The site is on an instruction of its function that the kernel runs correctly. */
static bool is_sound(const struct hprobe_site *site)
{
	struct hprobe_binary *binary = site->location->binary;
	struct hprobe_function func = { site->location->func_addr, site->location->func_size,
					NULL };
	struct hprobe_insn insn = {};
	struct hprobe_bytes code = {};

	(void)hprobe_binary__find_function_at(binary, site->addr, &func);
	insn.addr = func.addr;
	/* A symbol tells nothing if the file or an unwind table may contradict it. */
	if (binary->unwind_table ||
	    hprobe_binary__get_bytes_from(binary, func.addr).size < func.size)
		insn.addr = site->addr;
	while (!insn.len || insn.addr < site->addr) {
		u64 addr = hprobe_insn__get_end(&insn);

		code = hprobe_binary__get_bytes_from(binary, addr);
		if (hprobe_arch.decode_insn(&insn, NULL, code.data, code.size, addr,
					    hprobe_binary__is_32bit(binary)))
			return false;
	}
	if ((site->info.flags & HPROBE_EMULATES_CFI_MARKER && !insn.cfi_marker) ||
	    (site->info.flags & HPROBE_EMULATES_RET && !insn.plain_ret) ||
	    site->info.flags & HPROBE_RETURN_PROBE)
		return false;
	return insn.addr == site->addr &&
	       hprobe_arch.get_insn_cost(code.data, code.size, hprobe_binary__is_32bit(binary)) !=
		       HPROBE_COST_UNSUPPORTED &&
	       (!(site->info.flags & HPROBE_ENTRY) ||
		site->addr - site->info.ip_delta == site->location->addr);
}

static int check_sites(const struct hprobe_sites *indexed, const struct hprobe_sites *searched)
{
	TEST_ASSERT_EQUAL("sites", (int)indexed->nr, (int)searched->nr);
	for (size_t i = 0; i < indexed->nr; i++) {
		const struct hprobe_site *a = &indexed->entries[i], *b = &searched->entries[i];

		TEST_ASSERT_VAL("same site", a->addr == b->addr && a->info.flags == b->info.flags);
		TEST_ASSERT_VAL("sound site", is_sound(a));
	}
	return TEST_OK;
}

int hprobe_fuzz__sites(struct hprobe_analyzer *indexing, const struct hprobe_match *match,
		       const struct hprobe_site_opts *opts)
{
	struct hprobe_analyzer *searching = hprobe_analyzer__new(FEW_LOCATIONS);
	struct hprobe_sites indexed = {}, searched = {};
	struct hprobe_error err = {};
	int ret = hprobe_analyzer__select_sites(indexing, match, opts, &indexed, &err);
	bool is_correct =
		(!ret || err.text[0]) &&
		ret == hprobe_analyzer__select_sites(searching, match, opts, &searched, &err) &&
		check_sites(&indexed, &searched) == TEST_OK;

	hprobe_analyzer__delete(searching);
	free(indexed.entries);
	free(searched.entries);
	return is_correct ? !ret : -1;
}

/* Analyze each function alone, and then all of them as the clones of one. */
static int check_functions(struct hprobe_binary *binary, const struct hprobe_wrap *wrap,
			   const struct header *header)
{
	struct hprobe_analyzer *indexing = hprobe_analyzer__new(MANY_LOCATIONS);
	struct hprobe_location locations[NR_FUNCTIONS];
	struct hprobe_site_opts opts = {
		.entries = !(header->flags & NO_ENTRIES) || header->flags & NO_RETURNS,
		.returns = !(header->flags & NO_RETURNS),
		.no_move = header->flags & STAY,
		.emulate = header->flags & EMULATE,
		.shadow_stacks = true,
		.keep_regs = (u64)header->keep_regs << 32 | header->keep_regs,
	};
	struct hprobe_match all = { .locations = locations, .nr_locations = wrap->nr_symbols };
	bool is_correct = true;

	for (size_t i = 0; i < wrap->nr_symbols; i++) {
		const struct hprobe_function *func = &wrap->symbols[i];
		u64 offset = i ? 0 : header->offset % func->size;
		struct hprobe_match one = { .locations = &locations[i], .nr_locations = 1 };

		locations[i] = (struct hprobe_location){
			.kind = offset ? HPROBE_LOCATION_INSIDE : HPROBE_LOCATION_ENTRY,
			.binary = binary,
			.addr = func->addr + offset,
			.func_addr = func->addr,
			.func_size = func->size,
			.symbol = func->name,
		};
		is_correct = is_correct && hprobe_fuzz__sites(indexing, &one, &opts) >= 0;
	}
	is_correct = is_correct && hprobe_fuzz__sites(indexing, &all, &opts) >= 0;
	hprobe_analyzer__delete(indexing);
	return is_correct ? TEST_OK : TEST_FAIL;
}

int hprobe_fuzz__code(const void *data, size_t size)
{
	static const char *const names[NR_FUNCTIONS] = { "f", "f.cold", "g", "h" };
	struct hprobe_function symbols[NR_FUNCTIONS];
	u64 addr = HPROBE_WRAP_START;
	struct hprobe_binary *binary;
	struct hprobe_wrap wrap;
	struct header header;
	int ret;

	if (size <= sizeof(header))
		return TEST_OK;
	memcpy(&header, data, sizeof(header));
	wrap = (struct hprobe_wrap){
		.bytes = { (const u8 *)data + sizeof(header), size - sizeof(header) },
		.is_32bit = header.flags & IS_32BIT,
		.is_fixed = header.flags & IS_FIXED,
		.is_go = header.flags & IS_GO,
		.unwind_table = header.unwind_table,
		.properties = header.flags & SHADOW_STACKS ? HPROBE_WRAP_START : 0,
		.symbols = symbols,
	};
	for (size_t i = 0; i < NR_FUNCTIONS; addr += header.sizes[i++]) {
		if (header.sizes[i])
			symbols[wrap.nr_symbols++] =
				(struct hprobe_function){ addr, header.sizes[i], names[i] };
	}

	binary = hprobe_wrap__open(&wrap);
	TEST_ASSERT_VAL("open", binary);
	ret = check_functions(binary, &wrap, &header);
	hprobe_binary__close(binary);
	return ret;
}
