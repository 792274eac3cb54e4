// SPDX-License-Identifier: GPL-2.0
/* Tests name matching, and the readers of the resolve stage on corrupted files. */
#include <linux/compiler.h>
#include "suites.h"

#ifdef HAVE_HIDDEN_PROBE_SUPPORT
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include "util/debug.h"
#include "util/hidden-probe/resolve/query.h"
#include "util/hidden-probe/resolve/resolve.h"
#include "util/hidden-probe/symbol/search.h"
#include "util/hidden-probe/core/suggest.h"
#include "fuzz/targets.h"
#include "wrap.h"

constexpr int CORRUPTED_FILE_COUNT = 40;
constexpr int CORRUPTED_NAME_COUNT = 2000;

static const struct {
	const char *symbol, *pattern;
	bool is_match;
} names[] = {
	{ "f.isra.0", "f", true },
	{ "f.part.0.constprop.1", "f", true },
	{ "f.llvm.123", "f", true },
	{ "f@@V2", "f", true },
	{ "f.resolver", "f", false },
	{ "ff", "f", false },
	{ "_ZN2ns1fEic", "ns::f", true },
	{ "_ZN2ns1fEic", "ns::f( int,char )", true },
	{ "_ZN2ns1fEic", "ns::f(int)", false },
	{ "_ZN2ns1fEic", "f", false },
	{ "_ZN2ns1fEv", "ns::f(void)", true },
	{ "_ZN2ns1fEPKc", "ns::f(const char *)", true },
	{ "_ZN2ns2ffEv", "ns::f", false },
	{ "_ZN2ns1fIiEEvT_", "ns::f", true },
	{ "_ZN2ns1fIiEEvT_", "ns::f<char>", false },
	{ "_ZN1AIiE1gB5cxx11Ev", "A::g", true },
	{ "_ZN12_GLOBAL__N_11fEv", "f", true },
	{ "_ZN1AlsEi", "A::operator<<", true },
	{ "_ZN1AlsEi", "A::operator<", false },
	{ "_ZN1AclEi", "A::operator()", true },
	{ "_ZThn8_N1A1gEv", "A::g", true },
	{ "_ZTW1x", "x", false },
	{ "_ZN1AIiE1gB5cxx11Ev", "A<int>::g[abi:cxx11]()", true },
	{ "_ZN12_GLOBAL__N_11fEv", "(anonymous namespace)::f()", true },
	{ "_ZNSt7__cxx114listIiSaIiEE4sortEv", "std::list::sort", true },
	{ "_Z1fSt17basic_string_viewIcSt11char_traitsIcEE", "f(std::string_view)", true },
	{ "_Z1fSt17basic_string_viewIcSt11char_traitsIcEE", "f(std::string)", false },
	{ "f.0123456789abcdef0123456789abcdef.cfi", "f", true },
	{ "f.__part.3", "f", true },
	{ "pkg.T.clone", "pkg.T", false },
	{ "gopkg.in/yaml%2ev3.Marshal", "gopkg.in/yaml.v3.Marshal", true },
	{ "_RINvCs1a_4shop4ringmEB2_", "shop::ring::<u32>", true },
	{ "_RINvCs1a_4shop4ringmEB2_", "shop::ring::<u8>", false },
	{ "_RNCNvCs1a_4shop4ring0B3_", "shop::ring::{{closure}}", true },
	{ "_RNCNvCs1a_4shop4ring0B3_", "shop::ring::{closure#0}", true },
	{ "_RNCNvCs1a_4shop4ring0B3_", "shop::ring::{closure#1}", false },
	{ "_RNvYNtCs1a_4shop4CartNtB4_6Priced3taxB4_", "shop::Priced::tax", true },
	{ "_RNvXCs1a_4shopNtB2_4CartNtB2_6Priced5price", "shop::Priced::price", false },
	{ "_ZZ1fvENKUlvE_clEv", "f", false },
	{ "_ZN4shop4ring17h0123456789abcdefE", "shop::ring", true },
	{ "_ZN4shop4ring28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE", "shop::ring", false },
	{ "_RINvCs1a_4shop4ringmEB2_", "shop::ring", true },
	{ "_RNvXCs1a_4shopNtB2_4CartNtB2_6Priced5price", "<shop::Cart as shop::Priced>::price",
	  true },
	{ "_RNvXCs1a_4shopNtB2_4CartNtB2_6Priced5price", "shop::Cart::price", true },
};

/* Returns true if @input matches @symbol, and a lookup by its word would find @symbol. */
static bool is_match(const char *symbol, const char *input)
{
	char word[HPROBE_WORD_SIZE], symbol_word[HPROBE_WORD_SIZE];
	char *pattern = hprobe_name__normalize(input);
	struct hprobe_name name;
	bool found = false;

	if (pattern && !hprobe_name__init(&name, symbol, false)) {
		hprobe_name__get_word(pattern, strlen(pattern), word);
		hprobe_name__get_word(name.source, strlen(name.source), symbol_word);
		found = hprobe_name__matches(pattern, name.source) && !strcmp(word, symbol_word);
		found &= strlen(hprobe_name__shorten(name.source)) > 0;
		free(name.source);
	}
	free(pattern);
	return found;
}

static int test__names(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	unsigned int seed = 1;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		TEST_ASSERT_VAL(names[i].symbol,
				is_match(names[i].symbol, names[i].pattern) == names[i].is_match);

	for (int i = 0; i < CORRUPTED_NAME_COUNT; i++) {
		static const char letters[] = "_BINRXYE09$.<(@";
		char symbol[128];
		int len = scnprintf(symbol, sizeof(symbol), "%s",
				    names[i % ARRAY_SIZE(names)].symbol);

		symbol[rand_r(&seed) % len] = letters[rand_r(&seed) % sizeof(letters)];
		TEST_ASSERT_VAL(symbol, !is_match(symbol, "not::there"));
	}
	return TEST_OK;
}

static int test__suggestions(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	static const char *const candidates[] = { "free", "xmalloc_all", "calloc", "malloc",
						  "malloc" };
	struct hprobe_error err = {};
	struct hprobe_suggest suggest;

	hprobe_suggest__init(&suggest, "mallo");
	for (size_t i = 0; i < ARRAY_SIZE(candidates); i++)
		hprobe_suggest__add(&suggest, candidates[i]);
	(void)hprobe_suggest__append(&suggest, &err, 0);
	TEST_ASSERT_VAL(err.text,
			!strcmp(err.text, "\nDid you mean: malloc, calloc, xmalloc_all?"));
	return TEST_OK;
}

static int test__search(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	unsigned int seed = 2;
	u8 data[300];

	for (int round = 0; round < 500; round++) {
		struct hprobe_bytes bytes = { data, rand_r(&seed) % sizeof(data) };
		size_t len = 1 + round % 6, nr = 0;
		struct hprobe_offsets found = {};
		bool is_equal;

		for (size_t i = 0; i < sizeof(data); i++)
			data[i] = rand_r(&seed) % 2;
		is_equal = !hprobe_search__find_bytes(&(struct hprobe_image){}, bytes, data, len,
						      &found);
		for (size_t offset = 0; offset + len <= bytes.size; offset++) {
			if (memcmp(data + offset, data, len) != 0)
				continue;
			is_equal &= nr < found.nr && found.entries[nr] == offset;
			nr++;
		}
		free(found.entries);
		TEST_ASSERT_VAL("the offsets equal those of a naive search",
				is_equal && nr == found.nr);
	}
	return TEST_OK;
}

static int test__go_table(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	/* Go 1.20, 32 bits. The one function ends far past the file. */
	static const struct {
		u32 header[10];
		char names[4];
		u32 functab[3];
	} table = {
		{ 0xfffffff1, 0x04010000, 1, 0, HPROBE_WRAP_START, 40, 0, 0, 0, 44 },
		"f",
		{ 0, 12, 0x10000 },
	};

	return hprobe_fuzz__go_table(&table, sizeof(table));
}

/* Returns 1 if the event resolves to code, 0 if it is rejected with a message, and otherwise -1. */
static int resolve_event(const char *kind, int fd, const char *where)
{
	struct hprobe_resolver *resolver = hprobe_resolver__new(&(struct hprobe_scope){});
	struct hprobe_matches matches = {};
	struct hprobe_error err = {};
	struct hprobe_spec *spec;
	char event[128];
	int result = -1;

	scnprintf(event, sizeof(event), "%s:/proc/self/fd/%d:%s", kind, fd, where);
	if (resolver && !hprobe_spec__parse(event, &spec, &err)) {
		if (hprobe_resolver__resolve(resolver, spec, &matches, &err))
			result = err.text[0] ? 0 : -1;
		else
			result = matches.nr ? 1 : -1;
		hprobe_spec__put(spec);
	}
	for (size_t i = 0; result > 0 && i < matches.nr; i++) {
		const struct hprobe_location *location = matches.entries[i].locations;

		if (!location || !hprobe_binary__is_code(location->binary, location->addr))
			result = -1;
	}
	hprobe_matches__exit(&matches);
	hprobe_resolver__delete(resolver);
	return result;
}

struct corruption_target {
	const char *file, *section, *kind, *where;
};

static int corrupt_section(const struct corruption_target *target, const struct hprobe_image *image,
			   int fd)
{
	GElf_Shdr shdr = { .sh_size = 1024 };
	unsigned int seed = 3;

	if (target->section)
		TEST_ASSERT_VAL(target->section,
				hprobe_image__find_section(image, target->section, &shdr));
	TEST_ASSERT_VAL("copy", writen(fd, image->file.data, image->file.size) > 0);
	TEST_ASSERT_EQUAL(target->where, resolve_event(target->kind, fd, target->where), 1);

	for (int i = 0; i < CORRUPTED_FILE_COUNT; i++) {
		/* Half of the corruptions are in the header at the start of the section. */
		u64 span = i % 2 && shdr.sh_size > 80 ? 80 : shdr.sh_size - sizeof(u32);
		u64 offset = shdr.sh_offset + rand_r(&seed) % span;
		u32 value = i % 3 ? (u32)rand_r(&seed) : UINT_MAX;

		TEST_ASSERT_VAL("corrupt", pwrite(fd, &value, sizeof(value), offset) > 0);
		TEST_ASSERT_VAL(target->where, resolve_event(target->kind, fd, target->where) >= 0);
		TEST_ASSERT_VAL("restore",
				pwrite(fd, image->file.data + offset, sizeof(value), offset) > 0);
	}
	return TEST_OK;
}

static int test__corruption(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	static const struct corruption_target targets[] = {
		{ "copies-gcc", NULL, "uprobe", "picked" },
		{ "copies-gcc", ".symtab", "uprobe", "*" },
		{ "copies-gcc", ".debug_info", "uprobe", "inlined" },
		{ "copies-gcc", ".debug_abbrev", "uprobe", "split" },
		{ "copies-nodebug", ".eh_frame_hdr", "uprobe", "frame_dummy" },
		{ "copies-nodebug", ".eh_frame", "uprobe", "frame_dummy" },
		{ "usdt", ".note.stapsdt", "usdt", "*" },
		{ "go-stripped", ".gopclntab", "uprobe", "main.*" },
		{ "../symbols/go-stripped-current", ".gopclntab", "uprobe", "main.add" },
		{ "../symbols/folded-gcc", ".debug_info", "uprobe", "on_read" },
		{ "../symbols/versions-plt.so", ".gnu.version_d", "uprobe", "unused" },
	};
	const char *workloads = getenv("PROBE_WORKLOADS");
	int ret = workloads ? TEST_OK : TEST_SKIP;

	for (size_t i = 0; ret == TEST_OK && i < ARRAY_SIZE(targets); i++) {
		struct hprobe_binary *binary;
		struct hprobe_error err;
		char path[PATH_MAX];
		int fd;

		scnprintf(path, sizeof(path), "%s/names/%s", workloads, targets[i].file);
		TEST_ASSERT_VAL(err.text, !hprobe_binary__open(path, &binary, &err));
		fd = memfd_create("corrupted", MFD_CLOEXEC);
		ret = corrupt_section(&targets[i], &binary->image, fd);
		close(fd);
		hprobe_binary__close(binary);
	}
	return ret;
}
#endif /* HAVE_HIDDEN_PROBE_SUPPORT */

static struct test_case cases[] = {
#ifdef HAVE_HIDDEN_PROBE_SUPPORT
	TEST_CASE("source names", names),
	TEST_CASE("closest names", suggestions),
	TEST_CASE("searching a section", search),
	TEST_CASE("a Go function ends with its segment", go_table),
	TEST_CASE_REASON("corrupted files", corruption, "needs PROBE_WORKLOADS"),
#endif
	{ .name = NULL },
};

struct test_suite suite__hidden_probe_resolve = {
	.desc = "hidden probe: resolve stage",
	.test_cases = cases,
};
