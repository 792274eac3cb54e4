// SPDX-License-Identifier: GPL-2.0
/*
 * Demangles symbols and compares source names. The demanglers return only text, which is
 * parsed here by matching its brackets.
 */
#include <string.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/hashmap.h"
#include "demangle.h"
#include "name.h"

#define ANONYMOUS "(anonymous namespace)::"
#define OPERATOR "operator"

bool hprobe_name__is_letter(char c)
{
	return isalnum(c) || c == '_' || c == '$' || (c & 0x80);
}

static void erase_range(char *from, const char *to)
{
	memmove(from, to, strlen(to) + 1);
}

/* Returns the position after the bracket that closes the one at @s. */
static char *skip_group(const char *s)
{
	int depth = 0;

	do {
		if (*s == '<' || *s == '(' || *s == '[' || *s == '{')
			depth++;
		else if (*s == ')' || *s == ']' || *s == '}' || (*s == '>' && s[-1] != '-'))
			depth--;
	} while (*++s && depth > 0);
	return (char *)s;
}

/*
 * Returns the end of the operator name at @s, or @s if there is none. Brackets and spaces in
 * that name are not syntax.
 */
static char *skip_operator(const char *start, const char *s)
{
	const char *end;

	if (*s != 'o' || !strstarts(s, OPERATOR) || (s > start && s[-1] != ':' && s[-1] != ' '))
		return (char *)s;
	end = s + strlen(OPERATOR);
	if (strstarts(end, "()"))
		end += 2;
	else if (*end == ' ')
		end += strcspn(end, "(");
	else if (!hprobe_name__is_letter(*end))
		end += strspn(end, "<>=!+-*/%&|^~[],");
	else
		end = s;
	return (char *)end;
}

/*
 * Returns true if @s starts the function's own parameter list, and not that of an enclosing
 * function or a Go receiver.
 */
static bool is_parameters(const char *start, const char *s)
{
	return *s == '(' && s > start && !strchr(" .", s[-1]) && !strpbrk(skip_group(s), ":.");
}

static bool is_arguments(const char *start, const char *s)
{
	if ((*s != '<' && *s != '[') || s == start)
		return false;
	/* In Rust they can follow a closure or a generic trait. "operator<< <char>" has a space. */
	return hprobe_name__is_letter(s[-1]) || (*s == '<' && strchr("}>", s[-1])) ||
	       (s > start + 1 && s[-1] == ' ' && s[-2] == '<');
}

/* Remove what the demangler prints and the source does not spell. */
static void remove_annotations(char *text)
{
	char *s;

	for (s = text; (s = strstr(s, ANONYMOUS));)
		erase_range(s, s + strlen(ANONYMOUS));
	for (s = text; (s = strstr(s, "[abi:"));)
		erase_range(s, skip_group(s));
}

/* Templates have their return type before the name, up to a space outside all brackets. */
void hprobe_name__remove_return_type(char *text)
{
	char *s, *name = text;

	remove_annotations(text);
	for (s = text; *s && !is_parameters(text, s) && skip_operator(text, s) == s;) {
		if (*s == ' ' && s > text && !strstarts(s, " const::"))
			name = s + 1;
		s = *s == '<' || *s == '(' || *s == '{' ? skip_group(s) : s + 1;
	}
	erase_range(text, name);
}

static bool is_thunk(const char *stem)
{
	return strstarts(stem, "_ZTh") || strstarts(stem, "_ZTv") || strstarts(stem, "_ZTc");
}

static char *demangle_symbol(const char *stem)
{
	char *text = hprobe_rust__demangle(stem);

	if (text || !strstarts(stem, "_Z"))
		return text;
	/* Other special names, such as a TLS wrapper, are not entries of the function they name. */
	if ((stem[2] == 'T' && !is_thunk(stem)) || stem[2] == 'G')
		return NULL;
	text = hprobe_demangle_cxx(stem);
	/* "virtual thunk to " is removed like a return type. */
	if (text)
		hprobe_name__remove_return_type(text);
	return text;
}

/*
 * Go numbers its closures, and marks the copy of a function for calls from assembly.
 * Any other suffix is that of a C function, whose name has no package and so no dot.
 */
static void split_go_suffix(struct hprobe_name *name, const char *stem)
{
	const char *dot = strrchr(stem, '.');

	if (name->suffix > HPROBE_SUFFIX_RENAMED && isdigit(dot[1]) &&
	    !memchr(stem, '.', name->stem_len))
		return;
	name->suffix = HPROBE_SUFFIX_NONE;
	name->stem_len = dot && !strcmp(dot, ".abi0") ? (size_t)(dot - stem) : strlen(stem);
}

int hprobe_name__init(struct hprobe_name *name, const char *symbol, bool is_go)
{
	char *stem = strndup(symbol, strcspn(symbol, "@"));

	if (!stem)
		return -ENOMEM;
	name->stem_len = hprobe_suffix__split(stem, &name->suffix);
	if (is_go && !strstarts(stem, "_Z"))
		split_go_suffix(name, stem);
	stem[name->stem_len] = '\0';

	name->source = stem[0] == '_' ? demangle_symbol(stem) : NULL;
	name->is_mangled = name->source;
	name->is_thunk = name->source && is_thunk(stem);
	/* A thunk's "this" points into the object, so its arguments are not the function's. */
	if (name->is_thunk && name->suffix < HPROBE_SUFFIX_CLONE)
		name->suffix = HPROBE_SUFFIX_CLONE;
	if (name->source)
		free(stem);
	else
		name->source = stem;
	return 0;
}

bool hprobe_name__is_bare(const char *source)
{
	return !strpbrk(source, "(<[") && !strstr(source, OPERATOR);
}

char *hprobe_name__shorten(char *source)
{
	for (char *s = source; *s;) {
		char *end = skip_operator(source, s);

		if (end != s) {
			*end = '\0';
			break;
		}
		if (is_parameters(source, s))
			*s = '\0';
		else if (is_arguments(source, s))
			erase_range(s, skip_group(s));
		else
			s++;
	}
	return source;
}

/* If *@pattern and *@source start with two spellings of one token, advance both past it. */
static bool skip_synonym(const char **pattern, const char **source)
{
	static const struct {
		const char *pattern, *source; /* a bracket in @source extends to its closing one */
	} synonyms[] = {
		/* The inline namespaces of libstdc++ and libc++. */
		{ "", "__cxx11::" },
		{ "", "_V2::" },
		{ "", "__1::" },
		{ "string_view", "basic_string_view<char," },
		{ "string", "basic_string<char," },
		{ "{{closure}}", "{closure" },
		{ "{{shim}}", "{shim" },
		/* Go omits type arguments from a traceback, and escapes a dot in an import path. */
		{ "[...]", "[" },
		{ ".", "%2e" },
	};

	if (!strchr("_b{[%", **source))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(synonyms); i++) {
		const char *token = synonyms[i].source;
		size_t len = strcspn(token, "<{[");

		if (!strstarts(*source, token) || !strstarts(*pattern, synonyms[i].pattern) ||
		    (!*synonyms[i].pattern && strstarts(*pattern, token)))
			continue;
		*pattern += strlen(synonyms[i].pattern);
		*source = token[len] ? skip_group(*source + len) : *source + len;
		return true;
	}
	return false;
}

static bool is_match_at(const char *pattern, const char *source, const char *s, bool in_impl)
{
	const char *p = pattern;

	for (;;) {
		if (in_impl && (strstarts(s, " as ") || *s == '>') && strstarts(p, "::")) {
			s = skip_group(source);
			in_impl = false;
		}
		p = skip_spaces(p);
		s = skip_spaces(s);
		if (s > source && !(hprobe_name__is_letter(s[-1]) && hprobe_name__is_letter(*s)) &&
		    skip_synonym(&p, &s))
			continue;
		if (*p && *p == *s) {
			p++;
			s++;
		} else if (is_arguments(source, s)) {
			s = skip_group(s);
		} else {
			break;
		}
	}
	if (*p || p == pattern)
		return false;
	return !*s || is_parameters(source, s) ||
	       (p[-1] == ')' && !strpbrk(s, ":.(") && !strstarts(s, "const"));
}

bool hprobe_name__matches(const char *pattern, const char *source)
{
	char *qualified;
	bool is_match;

	/* Rust's <Type as Trait>::method is also Type::method. */
	if (is_match_at(pattern, source, source, false) ||
	    (*source == '<' && is_match_at(pattern, source, source + 1, true)))
		return true;
	qualified = hprobe_rust__qualify_default_method(source);
	is_match = qualified && (is_match_at(pattern, qualified, qualified, false) ||
				 is_match_at(pattern, qualified, qualified + 1, true));
	free(qualified);
	return is_match;
}

char *hprobe_name__normalize(const char *pattern)
{
	static const char qualifier[] = { ' ', 'c', 'o', 'n', 's', 't' };
	const size_t len = sizeof(qualifier);
	char *text = strdup(pattern), *s;

	if (!text)
		return NULL;
	remove_annotations(text);
	hprobe_rust__normalize(text);
	s = strstr(text, "(void)");
	if (s)
		erase_range(s + 1, s + strlen("(void"));

	for (s = text; (s = strstr(s, "const ")); s++) {
		char *before = s, *end = s + len;

		while (before > text && before[-1] == ' ')
			before--;
		if (before == text || !strchr("(<,", before[-1]))
			continue;
		while (*end && !strchr("*&,)>", *end))
			end = *end == '<' ? skip_group(end) : end + 1;
		memmove(s, s + len, end - s - len);
		memcpy(end - len, qualifier, sizeof(qualifier));
	}
	return text;
}

static bool is_equal_ignoring_spaces(const char *a, const char *b)
{
	for (;; a++, b++) {
		a = skip_spaces(a);
		b = skip_spaces(b);
		if (!*a || *a != *b)
			return *a == *b;
	}
}

bool hprobe_name__is_nm_output(const char *pattern, const char *symbol)
{
	char *mangled = strndup(symbol, strcspn(symbol, "@"));
	char *text = mangled ? hprobe_demangle_cxx(mangled) : NULL;
	char *normalized = text ? hprobe_name__normalize(text) : NULL;
	bool matches = normalized && is_equal_ignoring_spaces(normalized, pattern);

	free(normalized);
	free(text);
	free(mangled);
	return matches;
}

static void find_last_identifier(const char *name, size_t len, char *word)
{
	const char *start = name, *end = name;

	for (const char *s = name; s < name + len && !is_parameters(name, s);) {
		if (skip_operator(name, s) != s) {
			start = s;
			end = s + strlen(OPERATOR);
			break;
		}
		if (!hprobe_name__is_letter(*s)) {
			s = is_arguments(name, s) ? skip_group(s) : s + 1;
			continue;
		}
		for (start = s; s < name + len && hprobe_name__is_letter(*s);)
			end = ++s;
		/* The rest of "{closure#0}" or "{shim:vtable#0}" is no identifier. */
		if (start > name && start[-1] == '{' && (*s == '#' || *s == ':'))
			s = strchrnul(s, '}');
	}
	len = min((size_t)(end - start), (size_t)HPROBE_WORD_SIZE - 1);
	memcpy(word, start, len);
	word[len] = '\0';
}

void hprobe_name__get_word(const char *name, size_t len, char *word)
{
	const char *clone = len && name[len - 1] == ']' ? strstr(name, " [clone ") : NULL;
	char *stem = clone ? strndup(name, clone - name) : NULL;

	find_last_identifier(stem ?: name, stem ? strlen(stem) : len, word);
	free(stem);
}

bool hprobe_name__may_be_implied(const char *letters, size_t len)
{
	static const char *const implied[] = {
		"operator std allocator basic_string basic_istream basic_ostream basic_iostream",
		"closure shim as dyn mut const fn bool char f32 f64 isize usize",
		"i8 i16 i32 i64 i128 u8 u16 u32 u64 u128",
	};

	for (size_t i = 0; i < ARRAY_SIZE(implied); i++) {
		if (memmem(implied[i], strlen(implied[i]), letters, len))
			return true;
	}
	return false;
}

static u64 get_key(const char *word, u32 index)
{
	return (u64)hash_bits(str_hash(word), 32) << 32 | index;
}

int hprobe_word_index__add(struct hprobe_offsets *keys, const char *name, size_t len, u32 index)
{
	char word[HPROBE_WORD_SIZE];

	hprobe_name__get_word(name, len, word);
	return hprobe_array__add(keys, get_key(word, index));
}

struct hprobe_offsets hprobe_word_index__find(const struct hprobe_offsets *keys, const char *word)
{
	size_t first = hprobe_offsets__find_lower_bound(keys, get_key(word, 0));
	size_t end = hprobe_offsets__find_lower_bound(keys, get_key(word, UINT32_MAX));

	return (struct hprobe_offsets){ first < end ? keys->entries + first : NULL,
					.nr = end - first };
}

bool hprobe_name__is_file(const char *pattern, const char *path)
{
	size_t len, path_len = path ? strlen(path) : 0;

	while (strstarts(pattern, "./") || strstarts(pattern, "../"))
		pattern = strchr(pattern, '/') + 1;
	len = strlen(pattern);
	if (!path || len > path_len || strcmp(path + path_len - len, pattern))
		return false;
	return len == path_len || path[path_len - len - 1] == '/';
}

size_t hprobe_name__hash_key(long key, void *)
{
	return str_hash((const char *)key);
}

bool hprobe_name__is_same_key(long a, long b, void *)
{
	return !strcmp((const char *)a, (const char *)b);
}

bool hprobe_name__is_in_list(const char *name, const char *const *list)
{
	while (*list && strcmp(*list, name))
		list++;
	return *list;
}
