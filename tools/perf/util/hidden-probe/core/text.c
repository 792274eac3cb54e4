// SPDX-License-Identifier: GPL-2.0
/* Only printable ASCII and well-formed UTF-8 without C1 controls get through. */
#include <string.h>
#include "text.h"

/* The length of the printable UTF-8 character at @text, or 0 if there is none. */
static int get_printable_length(const char *text)
{
	static const unsigned int smallest[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };
	const unsigned char *s = (const unsigned char *)text;
	unsigned int code;
	int len;

	if (s[0] < 0x80)
		return s[0] >= ' ' && s[0] != 0x7f;
	if (s[0] < 0xc0 || s[0] >= 0xf8)
		return 0;

	len = 2 + (s[0] >= 0xe0) + (s[0] >= 0xf0);
	code = s[0] & (0x7f >> len);
	for (int i = 1; i < len; i++) {
		if ((s[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (s[i] & 0x3f);
	}
	if (code < smallest[len] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return len;
}

char *hprobe_text__scrub(char *text, bool keep_lines)
{
	for (char *s = text; *s;) {
		int len = get_printable_length(s);

		if (!len && !(keep_lines && *s == '\n'))
			*s = '?';
		s += len ?: 1;
	}
	return text;
}

/* Print @text with @escape before each character that is in @special. */
static void print_escaped(FILE *out, const char *text, const char *special, char escape)
{
	while (*text) {
		const char *end = text;
		int len;

		while ((len = get_printable_length(end)) && !strchr(special, *end))
			end += len;
		fwrite(text, 1, end - text, out);
		if (!*end)
			break;
		if (len)
			fprintf(out, "%c%c", escape, *end);
		else
			fputc('?', out);
		text = end + 1;
	}
}

void hprobe_text__print_json(FILE *out, const char *text)
{
	fputc('"', out);
	print_escaped(out, text, "\"\\", '\\');
	fputc('"', out);
}

void hprobe_text__print_csv(FILE *out, const char *text, const char *separator)
{
	const char *quote = strchr(text, '"') || strstr(text, separator) ? "\"" : "";

	fputs(quote, out);
	print_escaped(out, text, "\"", '"');
	fputs(quote, out);
}

bool hprobe_text__is_utf8(const char *data, size_t length)
{
	for (size_t i = 0; i < length; i += get_printable_length(data + i) ?: 1) {
		if ((unsigned char)data[i] >= 0x80 && !get_printable_length(data + i))
			return false;
	}
	return true;
}

void hprobe_text__print_c_escaped(FILE *out, const char *data, size_t length, const char *special)
{
	static const char characters[] = "\\\n\r\t", letters[] = "\\nrt";

	for (size_t i = 0, size; i < length; i += size ?: 1) {
		const char *known = data[i] ? strchr(characters, data[i]) : NULL;

		size = known || strchr(special, data[i]) ? 0 : get_printable_length(data + i);
		if (size)
			fwrite(data + i, 1, size, out);
		else if (known)
			fprintf(out, "\\%c", letters[known - characters]);
		else
			fprintf(out, "\\x%02x", (unsigned char)data[i]);
	}
}

char *hprobe_text__escape(const char *data, size_t length, const char *special)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	hprobe_text__print_c_escaped(out, data, length, special);
	fclose(out);
	return text;
}
