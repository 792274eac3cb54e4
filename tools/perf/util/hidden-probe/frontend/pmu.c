// SPDX-License-Identifier: GPL-2.0
/*
 * The user-space PMU of probe events, and its part of perf's event parser.
 *
 * A probe's name may contain blanks, brackets, slashes and commas, so no pattern
 * of the lexer can match it. The lexer calls parse_events__scan_probe() before
 * each token instead, which makes one token of KIND:[BINARY:]WHERE. The terms and
 * modifiers after it are ordinary tokens. The lexer skips the terms and arguments
 * that the spec has parsed.
 */
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <api/fs/fs.h>
#include <linux/ctype.h>
#include <linux/kconfig.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/parse-events.h"
#include "util/pmu.h"
#include "util/hidden-probe/core/error.h"
#include "util/hidden-probe/core/text.h"
#include "util/hidden-probe/parse/hint.h"
#include "util/hidden-probe/parse/spec.h"
#include "evsel.h"

constexpr int MAX_GROUP_LEN = 16000;

/*
 * It is in no list of PMUs, so nothing scans or lists it. It has the name and type of the
 * software PMU because perf groups and stores a probe as a software event.
 */
struct perf_pmu hprobe_pmu = {
	.name = "software",
	.type = PERF_TYPE_SOFTWARE,
	.format = LIST_HEAD_INIT(hprobe_pmu.format),
	.caps = LIST_HEAD_INIT(hprobe_pmu.caps),
};

/* The state of the lexer for one event list. All pointers but @spec and @hint are into @text. */
struct hprobe_lexer {
	const char *text;
	const char *group; /* the opening brace of the current group, or NULL */
	bool after_probe;  /* the previous event is a probe */

	/* The most recent probe event. */
	struct hprobe_spec *spec;
	const char *start;
	const char *end;

	/* For the first other event that resembles a probe. It is printed if parsing fails. */
	char *hint;
	int hint_column;
};

/* A tracepoint system may be named "kprobe". Its events take precedence over probes. */
static bool is_tracepoint(const char *text)
{
	int system_len = strcspn(text, ":");
	const char *event = text + system_len + 1;
	const char *tracefs = tracefs__mountpoint();
	char pattern[PATH_MAX];
	glob_t found;

	if (!tracefs)
		return false;
	scnprintf(pattern, sizeof(pattern), "%s/events/%.*s/%.*s/id", tracefs, system_len, text,
		  (int)strcspn(event, ":/,} "), event);
	if (glob(pattern, GLOB_NOSORT, NULL, &found))
		return false;
	globfree(&found);
	return true;
}

static int parse_spec(struct hprobe_lexer *lexer, struct hprobe_error *err)
{
	if (!__is_defined(HAVE_HIDDEN_PROBE_SUPPORT))
		return hprobe_error__set(err, -EOPNOTSUPP,
					 "Probe events need a perf that was built for x86-64 with\n"
					 "BPF skeletons (clang), libdw and libtraceevent.");
	hprobe_spec__put(lexer->spec);
	lexer->spec = NULL;
	return hprobe_spec__parse(lexer->start, &lexer->spec, err);
}

/* Returns the length of the token at lexer->start, or a negative error code. */
static int scan_token(struct hprobe_lexer *lexer, struct parse_events_error *error)
{
	struct hprobe_error err = { .text = "Out of memory." };
	int ret = parse_spec(lexer, &err);

	if (!ret && lexer->group && lexer->end - lexer->group > MAX_GROUP_LEN)
		ret = hprobe_error__set(&err, -E2BIG, "The group is longer than %d bytes.",
					MAX_GROUP_LEN);
	if (!ret)
		return lexer->spec->terms_offset;
	zfree(&lexer->hint);
	parse_events_error__handle(error, lexer->start - lexer->text, strdup("bad probe event"),
				   strdup(hprobe_text__scrub(err.text, true)));
	return ret;
}

/* Returns the length of the probe's own terms or arguments at @pos, which is inside the probe. */
static int get_skip_length(const struct hprobe_lexer *lexer, const char *pos)
{
	const char *terms = lexer->spec->terms ?: "";
	size_t index = pos - (lexer->start + lexer->spec->terms_offset + strlen("/"));

	if (index < strlen(terms))
		return strspn(terms + index, HPROBE_BLANKS);
	return strchr(HPROBE_BLANKS, *pos) ? lexer->end - pos : 0;
}

int parse_events__scan_probe(struct parse_events_state *state, int offset, bool at_event,
			     int *length)
{
	struct hprobe_lexer *lexer = state->probe_lexer;
	const char *pos = lexer->text + offset, *start = skip_spaces(pos);
	size_t event_len;
	int ret;

	*length = pos < lexer->end ? get_skip_length(lexer, pos) : 0;
	if (pos > lexer->end && (pos[-1] == '{' || pos[-1] == '}'))
		lexer->group = pos[-1] == '{' ? pos - 1 : NULL;
	if (!at_event)
		return 0;

	event_len = hprobe_spec__get_length(start);
	if (!event_len || is_tracepoint(start)) {
		if (!lexer->hint && !strchr(",}", *start) && start[strcspn(start, ",{}/")] != '{') {
			lexer->hint = hprobe_hint__suggest_event(start, lexer->after_probe);
			lexer->hint_column = start - lexer->text;
		}
		lexer->after_probe = false;
		return 0;
	}
	lexer->after_probe = true;
	lexer->start = start;
	lexer->end = start + event_len;
	ret = scan_token(lexer, state->error);
	if (ret < 0)
		return ret;
	*length = start - pos + ret;
	return 1;
}

int parse_events_add_probe(struct parse_events_state *state, struct list_head *list,
			   const struct parse_events_terms *terms)
{
	struct hprobe_spec *spec = state->probe_lexer->spec;
	int ret = parse_events_add_numeric(state, list, hprobe_pmu.type, HPROBE_CONFIG, terms,
					   /*wildcard=*/false);
	struct evsel *evsel;

	if (ret)
		return ret;
	evsel = list_first_entry(list, struct evsel, core.node);
	if (!evsel__has_probe_attr(evsel))
		return -EINVAL;
	evsel->use_config_name = evsel->name;
	ret = evsel__set_probe(evsel, spec);
	return ret || evsel->name ? ret : evsel__set_probe_name(evsel, spec->name, NULL);
}

/* The default name of "mem:ADDR/LEN" extends to the next slash, which may be in a probe's path. */
static void trim_breakpoint_names(struct list_head *evsels)
{
	struct evsel *evsel;

	__evlist__for_each_entry(evsels, evsel) {
		char *pos = strstarts(evsel->name ?: "", "mem:") ? strchr(evsel->name, '/') : NULL;

		if (pos && isdigit(pos[1]) && pos[1 + strcspn(pos + 1, ",}/")] != '/')
			*pos = '\0';
	}
}

int parse_events__scan_with_probes(const char *text, struct parse_events_state *state,
				   int (*scan)(const char *text, struct parse_events_state *state))
{
	struct hprobe_lexer lexer = { .text = text, .end = text };
	int ret;

	state->probe_lexer = &lexer;
	ret = scan(text, state);
	state->probe_lexer = NULL;
	if (lexer.spec)
		trim_breakpoint_names(&state->list);
	if (ret && lexer.hint)
		parse_events_error__handle(state->error, lexer.hint_column,
					   strdup("no probe event"), lexer.hint);
	else
		free(lexer.hint);
	hprobe_spec__put(lexer.spec);
	return ret;
}

char *hprobe_pmu__find_separator(const char *text)
{
	text += strspn(text, "{ ");
	return strchr((char *)text + hprobe_spec__get_length(text), ',');
}

#ifndef HAVE_HIDDEN_PROBE_SUPPORT
bool print_probe_events(const char *, const struct print_callbacks *, void *, bool, int *)
{
	return false;
}
#endif
