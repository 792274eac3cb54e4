// SPDX-License-Identifier: GPL-2.0
/*
 * Each wrapper has options of its own, so no command line or script is parsed exactly. Any
 * word that names an executable is treated as a program that will run. A false positive only
 * adds a file that the target never maps, whose probes have no hits.
 */
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/hidden-probe/core/error.h"
#include "command.h"
#include "binary-internal.h"
#include "root.h"
#include "name.h"

constexpr int MAX_WORDS = 256;
constexpr int MAX_SCRIPTS = 8;

struct parser {
	struct hprobe_command *command;
	struct hprobe_loader loader; /* the current environment */
	const char *wrapper;	     /* whose arguments are being read, or NULL */
	const char *previous_word;
	int word_count;
};

static int parse_script(struct parser *parser, const char *text, const char *path);

static bool is_shell(const char *name)
{
	static const char *const shells[] = { "sh", "bash", "dash", "ash", "zsh", "su", NULL };

	return name && hprobe_name__is_in_list(name, shells);
}

static bool is_wrapper(const char *name)
{
	static const char *const wrappers[] = {
		"env",	   "nice",    "ionice",	 "chrt",    "taskset", "numactl",
		"timeout", "time",    "nohup",	 "setsid",  "stdbuf",  "setarch",
		"setpriv", "prlimit", "sudo",	 "runuser", "unshare", "flock",
		"xargs",   "strace",  "busybox", NULL,
	};

	return is_shell(name) || hprobe_name__is_in_list(name, wrappers);
}

/*
 * Returns the member of @loader for the variable named by the first @len bytes of @name, or
 * NULL.
 */
static const char **find_variable(struct hprobe_loader *loader, const char *name, size_t len)
{
	const struct {
		const char *name, **value;
	} variables[] = {
		{ "PATH", &loader->path },
		{ "LD_LIBRARY_PATH", &loader->library_path },
		{ "LD_PRELOAD", &loader->preload },
	};

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		if (strlen(variables[i].name) == len && strstarts(name, variables[i].name))
			return variables[i].value;
	}
	return NULL;
}

/* Apply @word if it is an assignment or one of env's options. Returns whether it was. */
static bool update_environment(struct parser *parser, const char *word)
{
	static const char *const clear_options[] = { "-", "-i", "--ignore-environment", NULL };
	static const char *const unset_options[] = { "-u", "--unset", NULL };
	bool is_env = parser->wrapper && !strcmp(parser->wrapper, "env");
	struct hprobe_loader *loader = &parser->loader;
	size_t len = strcspn(word, "=");
	const char **value = find_variable(loader, word, len);

	if (is_env && hprobe_name__is_in_list(word, clear_options)) {
		loader->path = NULL;
		loader->library_path = NULL;
		loader->preload = NULL;
		return true;
	}
	if (!value || (!word[len] &&
		       !(is_env && hprobe_name__is_in_list(parser->previous_word, unset_options))))
		return false;
	*value = word[len] ? word + len + 1 : NULL;
	return true;
}

static int add_program(struct parser *parser, struct hprobe_binary *binary, const char *word)
{
	struct hprobe_program program = { parser->loader, is_wrapper(basename(word)) };

	parser->wrapper = program.is_wrapper ? basename(word) : NULL;
	program.loader.program = binary;
	return hprobe_array__add(parser->command, program);
}

/* Parse the file at @path if it is a shell script. The operand of a shell may lack "#!". */
static int parse_script_file(struct parser *parser, const char *path)
{
	char text[HPROBE_MAX_SCRIPT_SIZE] = "", real_path[PATH_MAX];
	int fd = hprobe_root__open(HPROBE_OWN_ROOT, path);
	bool is_script = is_shell(parser->wrapper) && strstr(path, ".sh");

	if (fd < 0)
		return 0;
	if (read(fd, text, sizeof(text) - 1) > 0 && strstarts(text, "#!"))
		is_script = memmem(text, strcspn(text, "\n"), "sh", strlen("sh"));
	close(fd);
	if (!is_script || !realpath(path, real_path) ||
	    ++parser->command->script_count > MAX_SCRIPTS)
		return 0;
	return parse_script(parser, text, real_path);
}

/* A word without a slash is searched for in PATH only if it @may_be_program. */
static int parse_word(struct parser *parser, const char *word, bool may_be_program)
{
	struct hprobe_binary *binary;
	struct hprobe_error ignored;
	bool is_option = update_environment(parser, word) || *word == '-';
	char path[PATH_MAX];
	struct stat st;

	parser->previous_word = word;
	if (is_option || ++parser->word_count > MAX_WORDS)
		return 0;
	if (strchr(word, '/'))
		scnprintf(path, sizeof(path), "%s", word);
	else if (!may_be_program || !hprobe_loader__find_program(&parser->loader, word, path))
		return 0;
	if (stat(path, &st) || !(st.st_mode & 0111) || strstr(basename(path), ".so"))
		return 0;
	if (hprobe_loader__open(&parser->loader, path, &binary, &ignored))
		return parse_script_file(parser, path);
	return add_program(parser, binary, word);
}

static int parse_script(struct parser *parser, const char *text, const char *path)
{
	char *script = hprobe_script__expand(text, path), *word;
	int ret = 0;

	if (!script || hprobe_array__add(&parser->command->arguments, script)) {
		free(script);
		return -ENOMEM;
	}
	while (!ret && (word = strsep(&script, HPROBE_SHELL_SEPARATORS)))
		ret = *word ? parse_word(parser, word, /*may_be_program=*/true) : 0;
	return ret;
}

int hprobe_command__find_programs(struct hprobe_command *command, const struct hprobe_loader *first)
{
	struct parser parser = { .command = command, .loader = *first, .previous_word = "" };
	const char *const *argv = command->argv;
	int ret;

	if (command->is_parsed || !argv || !*argv)
		return 0;
	command->is_parsed = true;
	ret = first->program ? add_program(&parser, first->program, *argv) :
			       parse_word(&parser, *argv, /*may_be_program=*/true);
	while (!ret && *++argv) {
		if (is_shell(parser.wrapper)) {
			ret = parse_script_file(&parser, *argv);
			if (!ret)
				ret = parse_script(&parser, *argv, NULL);
		} else {
			ret = parse_word(&parser, *argv, parser.wrapper);
		}
	}
	return ret;
}

void hprobe_command__exit(struct hprobe_command *command)
{
	hprobe_array__for_each(&command->arguments, argument)
		free(*argument);
	free(command->arguments.entries);
	free(command->entries);
}
