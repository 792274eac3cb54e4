// SPDX-License-Identifier: GPL-2.0
/* Prints the folded format of flame graph tools: one line "a;b;c VALUE" for each stack. */
#include <string.h>
#include "util/bpf_skel/hidden_probe/ops.h"
#include "util/hidden-probe/core/text.h"
#include "report.h"

/* A tool takes a number after a space for a value, and "# " for the start of a comment. */
static bool has_ambiguous_space(const char *name, size_t length)
{
	const char *space = memrchr(name, ' ', length);

	return space && (name[0] == ' ' || name[0] == '#' ||
			 space + 1 + strspn(space + 1, "0123456789.") == name + length);
}

static void print_frame(FILE *out, const char *name, size_t length)
{
	if (!length)
		fputs("\"\"", out);
	hprobe_text__print_c_escaped(out, name, length,
				     has_ambiguous_space(name, length) ? "; " : ";");
}

static void print_key(FILE *out, const struct hprobe_key *key)
{
	if (key->kind == HPROBE_VALUE_LIST) {
		for (size_t i = 0; i < key->length; i += strlen(key->data + i) + 1) {
			fputs(i ? ";" : "", out);
			print_frame(out, key->data + i, strlen(key->data + i));
		}
	} else if (key->kind == HPROBE_VALUE_STRING && key->length > 1 &&
		   strchr("(\"", key->data[0]) && strchr(")\"", key->data[key->length - 1])) {
		/* The string must differ from a mark, and from the empty string. */
		fprintf(out, "\\x%02x", key->data[0]);
		print_frame(out, key->data + 1, key->length - 1);
	} else if (key->kind == HPROBE_VALUE_TEXT) {
		hprobe_text__print_c_escaped(out, key->data, key->length, ";");
	} else {
		print_frame(out, key->data, key->length);
	}
	if (key->unread == HPROBE_UNREAD_TRUNCATED)
		fputs("\\...", out);
}

void hprobe_keys__print_folded(FILE *out, const struct hprobe_key *keys, u32 nr_keys,
			       const char *leaf, __int128_t value)
{
	if (!nr_keys)
		fputs(HPROBE_OTHER_KEY, out);
	for (u32 i = 0; i < nr_keys; i++) {
		fputs(i ? ";" : "", out);
		print_key(out, &keys[i]);
	}
	if (leaf) {
		fputc(';', out);
		print_frame(out, leaf, strlen(leaf));
	}
	fprintf(out, " %s\n", hprobe_format_int(value, false).text);
}
