// SPDX-License-Identifier: GPL-2.0
/* Tests the analysis layer on byte sequences that are wrapped in a minimal ELF file. */
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/debug.h"
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/core/location.h"
#include "util/hidden-probe/arch/arch.h"
#include "util/hidden-probe/analysis/user-sites.h"
#include "util/hidden-probe/symbol/binary.h"
#include "util/hidden-probe/core/site.h"
#include "fuzz/targets.h"
#include "suites.h"
#include "wrap.h"

#define BYTES(text) { (const u8 *)(text), sizeof(text) - 1 }
#define ENDBR "\xf3\x0f\x1e\xfa"
constexpr int REJECTED = -1;

/* The DWARF numbers of x86-64. */
enum {
	BX = 3,
	SI = 4,
	DI = 5,
	R9 = 9
};

constexpr int RANDOM_FILES = 30;
constexpr int RANDOM_FUNCTIONS = 60;
constexpr int RANDOM_SIZE = 48;

static struct hprobe_location make_entry_location(struct hprobe_binary *binary, u64 offset,
						  u64 size)
{
	u64 addr = HPROBE_WRAP_START + offset;

	return (struct hprobe_location){
		.binary = binary, .addr = addr, .func_addr = addr, .func_size = size
	};
}

/* Select the sites of the @size bytes at @offset. Returns the last site, or one without flags. */
static struct hprobe_site select_last_site_in(const struct hprobe_wrap *wrap, u64 offset,
					      size_t size, struct hprobe_site_opts opts)
{
	struct hprobe_binary *binary = hprobe_wrap__open(wrap);
	struct hprobe_location location = make_entry_location(binary, offset, size);
	struct hprobe_match match = { .locations = &location, .nr_locations = 1 };
	struct hprobe_site site = { .addr = HPROBE_WRAP_START + REJECTED };
	struct hprobe_analyzer *analyzer = hprobe_analyzer__new(1);
	struct hprobe_sites sites = {};
	struct hprobe_error err;

	if (analyzer && binary &&
	    !hprobe_analyzer__select_sites(analyzer, &match, &opts, &sites, &err) && sites.nr)
		site = sites.entries[sites.nr - 1];
	free(sites.entries);
	hprobe_analyzer__delete(analyzer);
	hprobe_binary__close(binary);
	return site;
}

static struct hprobe_site select_last_site(struct hprobe_bytes code, struct hprobe_site_opts opts)
{
	return select_last_site_in(&(struct hprobe_wrap){ .bytes = code }, 0, code.size, opts);
}

static int test__costs(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	static const struct {
		const char *name;
		struct hprobe_bytes code;
		enum hprobe_cost cost;
	} rows[] = {
		{ "push %rbp", BYTES("\x55"), HPROBE_COST_EMULATED },
		{ "push %r15", BYTES("\x41\x57"), HPROBE_COST_EMULATED },
		{ "xchg %ax,%ax", BYTES("\x66\x90"), HPROBE_COST_EMULATED },
		{ "bnd jmp", BYTES("\xf2\xe9\0\0\0\0"), HPROBE_COST_EMULATED },
		{ "je", BYTES("\x0f\x84\0\0\0\0"), HPROBE_COST_EMULATED },
		{ "rex.W push", BYTES("\x48\x55"), HPROBE_COST_STEPPED },
		{ "nopl", BYTES("\x0f\x1f\x00"), HPROBE_COST_STEPPED },
		{ "endbr64", BYTES(ENDBR), HPROBE_COST_STEPPED },
		{ "repz ret", BYTES("\xf3\xc3"), HPROBE_COST_STEPPED },
		{ "jrcxz", BYTES("\xe3\x00"), HPROBE_COST_STEPPED },
		{ "lock inc", BYTES("\xf0\xff\x07"), HPROBE_COST_UNSUPPORTED },
		{ "notrack jmp", BYTES("\x3e\xff\xe0"), HPROBE_COST_UNSUPPORTED },
		{ "xchg %rax,%r8", BYTES("\x49\x90"), HPROBE_COST_UNSUPPORTED },
		{ "vzeroupper", BYTES("\xc5\xf8\x77"), HPROBE_COST_UNSUPPORTED },
		{ "vpxor", BYTES("\xc5\xf9\xef\xc0"), HPROBE_COST_UNSUPPORTED },
		{ "vpbroadcastb", BYTES("\x62\xe2\x7d\x28\x7a\xc6"), HPROBE_COST_UNSUPPORTED },
		{ "rep stos", BYTES("\xf3\xaa"), HPROBE_COST_UNSUPPORTED },
		{ "pushf", BYTES("\x9c"), HPROBE_COST_UNSUPPORTED },
		{ "syscall", BYTES("\x0f\x05"), HPROBE_COST_UNSUPPORTED },
	};
	struct hprobe_insn insn;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		TEST_ASSERT_VAL(rows[i].name,
				!hprobe_arch.decode_insn(&insn, NULL, rows[i].code.data,
							 rows[i].code.size, 0, false));
		TEST_ASSERT_VAL(rows[i].name,
				insn.len == rows[i].code.size &&
					hprobe_arch.get_insn_cost(rows[i].code.data, insn.len,
								  false) == rows[i].cost);
	}
	return TEST_OK;
}

static int test__moves(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	static const struct {
		const char *name;
		struct hprobe_bytes code;
		u64 keep_regs;
		int offset;
		int sp_delta;
	} rows[] = {
		{ "endbr64", BYTES(ENDBR "\x55\xc3"), ~BIT(HPROBE_REG_PC), 4, 0 },
		{ "sub", BYTES("\x48\x83\xec\x18\x55\xc3"), 0, 4, 24 },
		{ "sub, %sp kept", BYTES("\x48\x83\xec\x18\x55\xc3"), BIT(HPROBE_REG_SP), 0, 0 },
		{ "push $0", BYTES("\x6a\x00\x55\xc3"), 0, 2, 8 },
		{ "and %rsp", BYTES("\x48\x83\xe4\xf0\x55\xc3"), 0, 0, 0 },
		{ "mov to %edi", BYTES("\x89\xf7\x55\xc3"), BIT(SI), 2, 0 },
		{ "mov to %edi, kept", BYTES("\x89\xf7\x55\xc3"), BIT(DI), 0, 0 },
		{ "mov to %bh, kept", BYTES("\xb7\x01\x55\xc3"), BIT(BX), 0, 0 },
		{ "mov to %r9, kept", BYTES("\x49\x89\xc1\x55\xc3"), BIT(R9), 0, 0 },
		{ "test, flags kept", BYTES("\x85\xff\x55\xc3"), BIT(HPROBE_REG_FLAGS), 0, 0 },
		{ "store to a local", BYTES("\x89\x7c\x24\xf8\x55\xc3"), BIT(DI), 4, 0 },
		{ "store to an argument", BYTES("\x89\x7c\x24\x08\x55\xc3"), BIT(DI), 0, 0 },
		{ "stack probe", BYTES("\x83\x8c\x24\x00\xf0\xff\xff\x00\x55\xc3"), 0, 0, 0 },
		{ "load outside the file", BYTES("\x8b\x05\x00\x00\x10\x00\x55\xc3"), 0, 0, 0 },
		{ "load by a pointer", BYTES("\x8b\x07\x55\xc3"), 0, 0, 0 },
		{ "loop head", BYTES("\x31\xc0\xff\xcf\x75\xfc\xc3"), 0, 0, 0 },
		{ "vmovd", BYTES("\xc5\xf9\x6e\xc6\x8b\x07\xc3"), 0, 4, 0 },
		{ "xchg %rax,%r8", BYTES("\x49\x90\xc3"), 0, 2, 0 },
		{ "lock xadd", BYTES("\xf0\x0f\xc1\x07\xc3"), 0, REJECTED, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct hprobe_site_opts opts = { .entries = true, .keep_regs = rows[i].keep_regs };
		struct hprobe_site site = select_last_site(rows[i].code, opts);

		TEST_ASSERT_EQUAL(rows[i].name, (int)(site.addr - HPROBE_WRAP_START),
				  rows[i].offset);
		TEST_ASSERT_EQUAL(rows[i].name, site.info.ip_delta, max(rows[i].offset, 0));
		TEST_ASSERT_EQUAL(rows[i].name, site.info.sp_delta, rows[i].sp_delta);
	}
	return TEST_OK;
}

static int test__returns(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	static const struct {
		const char *name;
		struct hprobe_bytes code;
		int offset;
		int flags; /* other than HPROBE_RETURN */
	} rows[] = {
		{ "leaf", BYTES(ENDBR "\x53\x5b\xc3"), 6, 0 },
		{ "frame pointer", BYTES("\x55\x48\x89\xe5\x89\x7d\xfc\xc9\xc3"), 8, 0 },
		{ "indirect call", BYTES("\x53\xff\xd7\x5b\xc3"), 4, 0 },
		{ "recursion", BYTES("\x53\xe8\xfa\xff\xff\xff\x5b\xc3"), 7, 0 },
		{ "nop before", BYTES("\x0f\x05\x90\xc3"), 2, 0 },
		{ "nop jumped over", BYTES("\x0f\x05\x74\x01\x90\xc3"), 5, 0 },
		{ "jump away", BYTES("\xe9\x00\x10\x00\x00"), 0, HPROBE_UNRESOLVED_TAIL_CALL },
		{ "branch away", BYTES("\x0f\x84\x00\x10\x00\x00\x0f\x0b"), 0,
		  HPROBE_UNRESOLVED_TAIL_CALL | HPROBE_IF_TAKEN },
		{ "jmp *%rdi", BYTES("\xff\xe7"), 0,
		  HPROBE_UNRESOLVED_TAIL_CALL | HPROBE_IF_LEAVES },
		{ "jump into an instruction", BYTES("\xeb\x01\xb0\xc3\xc3"), REJECTED, 0 },
		{ "runs off its end", BYTES("\x74\x01\xc3\x31\xc0"), REJECTED, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct hprobe_site_opts opts = { .returns = true };
		struct hprobe_site site = select_last_site(rows[i].code, opts);

		TEST_ASSERT_EQUAL(rows[i].name, (int)(site.addr - HPROBE_WRAP_START),
				  rows[i].offset);
		TEST_ASSERT_EQUAL(rows[i].name, (int)(site.info.flags & ~HPROBE_RETURN),
				  rows[i].flags);
	}
	return TEST_OK;
}

/* The bytes between two functions may contain a jump to the return of the second. */
static int test__gaps(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	static const struct {
		const char *name;
		[[gnu::nonstring]] u8 gap[4];
		int flags;
	} rows[] = {
		{ "the operand of a mov", "\xb0\xeb\x04\x01", 0 },
		{ "a real jump", "\x90\xeb\x04\x90", HPROBE_IF_OPEN },
		{ "a real jump after zero padding", "\x00\xeb\x04\x01", HPROBE_IF_OPEN },
	};
	static const struct hprobe_function symbols[] = {
		{ HPROBE_WRAP_START, 16, "previous" },
		{ HPROBE_WRAP_START + 20, 16, "f" },
	};
	u8 code[36];
	struct hprobe_wrap wrap = { .bytes = { code, sizeof(code) },
				    .symbols = symbols,
				    .nr_symbols = ARRAY_SIZE(symbols) };

	memset(code, 0xc3, sizeof(code));
	/* The function is three cwtl instructions and a ret. */
	memset(code + 20, 0x98, 3);
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct hprobe_site site;

		memcpy(code + 16, rows[i].gap, sizeof(rows[i].gap));
		site = select_last_site_in(&wrap, 20, 16,
					   (struct hprobe_site_opts){ .returns = true });
		TEST_ASSERT_EQUAL(rows[i].name, (int)site.info.flags,
				  ((int)HPROBE_RETURN | rows[i].flags));
	}
	return TEST_OK;
}

static int test__emulation(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	static const struct {
		const char *name;
		struct hprobe_bytes code;
		bool returns;
		int offset;
		int flags;
	} rows[] = {
		{ "the kernel's first", BYTES(ENDBR "\x55\xc3"), false, 4, 0 },
		{ "endbr64", BYTES(ENDBR "\x8b\x07\xc3"), false, 0, HPROBE_EMULATES_CFI_MARKER },
		{ "on to the ret", BYTES("\x31\xc0\xc3"), false, 2, HPROBE_EMULATES_RET },
		{ "not past a load", BYTES("\x8b\x07\xc3"), false, 0, 0 },
		{ "rdssp", BYTES("\xf3\x0f\x1e\xc8\xc3"), false, 0, 0 },
		{ "no return probe", BYTES("\x53\x5b\xc3"), true, 2, HPROBE_EMULATES_RET },
		{ "repz ret", BYTES("\x0f\x05\xf3\xc3"), true, 2, HPROBE_EMULATES_RET },
		{ "ret $8", BYTES("\x0f\x05\xc2\x08\x00"), true, 2, 0 },
		{ "retw", BYTES("\x0f\x05\x66\xc3"), true, 2, 0 },
		{ "a single ret", BYTES("\xc3"), true, 0, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct hprobe_site_opts opts = {
			.entries = !rows[i].returns,
			.returns = rows[i].returns,
			.emulate = true,
		};
		struct hprobe_site site = select_last_site(rows[i].code, opts);

		TEST_ASSERT_EQUAL(rows[i].name, (int)(site.addr - HPROBE_WRAP_START),
				  rows[i].offset);
		TEST_ASSERT_EQUAL(rows[i].name, (int)(site.info.flags & HPROBE_EMULATES),
				  rows[i].flags);
	}
	return TEST_OK;
}

static int test__shadow_stacks(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	struct {
		[[gnu::nonstring]] u8 code[12];
		u32 note[12];
	} file = {
		ENDBR "\xe8\x00\x10\x00\x00\xc3\xc3\xc3",
		{ 4, 32, NT_GNU_PROPERTY_TYPE_0, 0, GNU_PROPERTY_STACK_SIZE, 8, 0, 0,
		  GNU_PROPERTY_X86_FEATURE_1_AND, 4 },
	};
	struct hprobe_wrap wrap = {
		.bytes = { file.code, sizeof(file) },
		.properties = HPROBE_WRAP_START + sizeof(file.code),
	};

	for (int i = 0; i < 4; i++) {
		struct hprobe_site_opts opts = { .entries = true, .shadow_stacks = i & 1 };

		file.note[10] = i & 2 ? GNU_PROPERTY_X86_FEATURE_1_SHSTK : 0;
		TEST_ASSERT_EQUAL(
			"it stays if both the system and the file allow one",
			select_last_site_in(&wrap, 0, sizeof(file.code), opts).info.ip_delta,
			(i == 3 ? 0 : 4));
	}
	return TEST_OK;
}

/* Mostly real instructions, so that many functions decode, and jumps that land nearby. */
static void fill_random_code(u8 *code, size_t size, unsigned int *seed)
{
	static const char *const common[] = {
		"\x55",	    "\x5d",	"\xc3",	    "\x90",	"\x31\xc0", "\x8b\x07",
		"\xff\xe0", "\x89\xf7", "\x85\xff", "\x74\x04", "\xeb\xf0", ENDBR,
	};

	memset(code, 0xc3, size);
	for (size_t position = 0; position + 8 < size;) {
		unsigned int pick = rand_r(seed) % (ARRAY_SIZE(common) + 1);
		s32 distance = rand_r(seed) % 4096 - 2048;

		if (pick < ARRAY_SIZE(common)) {
			memcpy(code + position, common[pick], strlen(common[pick]));
			position += strlen(common[pick]);
		} else if (distance & 1) {
			code[position++] = rand_r(seed);
		} else {
			code[position++] = 0xe8 + rand_r(seed) % 2;
			memcpy(code + position, &distance, sizeof(distance));
			position += sizeof(distance);
		}
	}
}

/* Returns how many functions got sites, or -1. */
static int check_random_file(struct hprobe_binary *binary)
{
	struct hprobe_analyzer *indexing = hprobe_analyzer__new(RANDOM_FUNCTIONS);
	int nr_selected = 0;

	for (size_t i = 0; nr_selected >= 0 && i < RANDOM_FUNCTIONS; i++) {
		struct hprobe_site_opts opts = { .entries = true,
						 .returns = i % 2,
						 .emulate = i % 3 };
		struct hprobe_location location =
			make_entry_location(binary, i * RANDOM_SIZE, RANDOM_SIZE);
		struct hprobe_match match = { .locations = &location, .nr_locations = 1 };
		int ret = hprobe_fuzz__sites(indexing, &match, &opts);

		nr_selected = ret < 0 ? ret : nr_selected + ret;
	}
	hprobe_analyzer__delete(indexing);
	return nr_selected;
}

static int test__random(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	u8 code[RANDOM_FUNCTIONS * RANDOM_SIZE];
	unsigned int seed = 1;

	for (int file = 0; file < RANDOM_FILES; file++) {
		struct hprobe_binary *binary;
		int nr_selected;

		for (size_t i = 0; i < RANDOM_FUNCTIONS; i++)
			fill_random_code(code + i * RANDOM_SIZE, RANDOM_SIZE, &seed);
		binary =
			hprobe_wrap__open(&(struct hprobe_wrap){ .bytes = { code, sizeof(code) } });
		TEST_ASSERT_VAL("open", binary);
		nr_selected = check_random_file(binary);
		hprobe_binary__close(binary);
		TEST_ASSERT_VAL("sound sites", nr_selected >= RANDOM_FUNCTIONS / 3);
	}
	return TEST_OK;
}

static struct test_case cases[] = {
	TEST_CASE("what the kernel does with an instruction", costs),
	TEST_CASE("moving an entry", moves),
	TEST_CASE("finding returns", returns),
	TEST_CASE("jumps between known functions", gaps),
	TEST_CASE("instructions that perf runs", emulation),
	TEST_CASE("shadow stacks", shadow_stacks),
	TEST_CASE("random code", random),
	{ .name = NULL },
};

struct test_suite suite__hidden_probe_analysis = {
	.desc = "hidden probe: analysis stage",
	.test_cases = cases,
};
