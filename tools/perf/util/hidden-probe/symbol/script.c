// SPDX-License-Identifier: GPL-2.0
/*
 * Launcher scripts derive a library path from their own location, as in
 * LD_LIBRARY_PATH="$(dirname "$0")/lib". This file evaluates the constructs that
 * they use. It ignores control flow: a variable has its last preceding assignment.
 */
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "command.h"

struct expander {
	const char *input, *path;
	size_t len;
	char text[HPROBE_MAX_SCRIPT_SIZE];
};

static void append_text(struct expander *expander, const char *text, size_t len)
{
	len = min(len, sizeof(expander->text) - 1 - expander->len);
	memmove(expander->text + expander->len, text, len);
	expander->len += len;
	expander->text[expander->len] = '\0';
}

/* Append the first word of @path, or with @is_dirname the directory part of that word. */
static void append_path(struct expander *expander, const char *path, bool is_dirname)
{
	size_t len = strcspn(path, HPROBE_SHELL_SEPARATORS);
	const char *slash = is_dirname ? memrchr(path, '/', len) : NULL;

	append_text(expander, path, slash ? (size_t)(slash - path) : len);
}

/* Expand $NAME, ${NAME}, or ${NAME%/...} as its directory. ${NAME:+...} joins two lists. */
static void expand_variable(struct expander *expander)
{
	bool has_braces = *expander->input == '{';
	const char *start = expander->input + has_braces, *end = start, *value;
	char name[64];
	size_t len;

	while (isalnum(*end) || *end == '_')
		end++;
	len = scnprintf(name, sizeof(name), "%.*s", (int)(end - start), start);
	expander->input = has_braces && strchr(end, '}') ? strchr(end, '}') + 1 : end;
	value = !strcmp(name, "0") || !strcmp(name, "BASH_SOURCE") ? expander->path : getenv(name);
	for (const char *s = expander->text; len && (s = strstr(s, name)); s++) {
		/* An assignment without a terminator is the one that is being expanded. */
		if (s[len] == '=' && (s == expander->text || isspace(s[-1]) || s[-1] == ';') &&
		    strpbrk(s, HPROBE_SHELL_SEPARATORS))
			value = s + len + 1;
	}
	append_text(expander, ":", value && strstarts(end, ":+"));
	append_path(expander, value ?: "", strstarts(end, "%/"));
	append_text(expander, ":", value && strstarts(end, ":+"));
}

/*
 * Replace the command at offset @start of the output with the path that it prints. Any
 * other command stays in the output, where its words are searched for programs.
 */
static void evaluate_command(struct expander *expander, size_t start)
{
	const char *command = skip_spaces(expander->text + start), *slash = strchr(command, '/');
	bool prints_path = strstarts(command, "dirname ") || strstarts(command, "cd ") ||
			   strstarts(command, "realpath ") || strstarts(command, "readlink ");

	if (prints_path ? !slash : strcmp(command, "pwd"))
		return;
	expander->len = start;
	append_path(expander, slash ? (char *)memrchr(command, ' ', slash - command) + 1 : ".",
		    *command == 'd');
}

static void expand_until(struct expander *expander, char terminator)
{
	while (*expander->input) {
		char c = *expander->input++;
		size_t start = expander->len;

		if (c == terminator)
			return;
		if (c == '#' && (!start || isspace(expander->text[start - 1]))) {
			expander->input = strchrnul(expander->input, '\n');
		} else if (c == '`' || (c == '$' && *expander->input == '(')) {
			expander->input += c == '$';
			append_text(expander, " ", 1);
			expand_until(expander, c == '$' ? ')' : '`');
			evaluate_command(expander, start);
		} else if (c == '$') {
			expand_variable(expander);
		} else if (c != '"' && c != '\'') {
			append_text(expander, &c, 1);
		}
	}
}

char *hprobe_script__expand(const char *script, const char *path)
{
	struct expander expander = { .input = script, .path = path };

	expand_until(&expander, '\0');
	return strdup(expander.text);
}
