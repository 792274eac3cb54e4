// SPDX-License-Identifier: GPL-2.0
/* Reads the groups of a session from its back end, and formats their keys. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/cgroup.h"
#include "util/env.h"
#include "util/hidden-probe/fetch/compiler.h"
#include "util/hidden-probe/fetch/operands.h"
#include "util/hidden-probe/parse/spec.h"
#include "session.h"
#include "symbolizer.h"

struct group_reader {
	struct hprobe_groups *groups;
	struct perf_env *cgroups; /* those that exist, once one is needed */
	char *stack;
	char texts[HPROBE_MAX_KEYS][HPROBE_VALUE_TEXT_SIZE];
};

static void set_key(struct hprobe_key *key, enum hprobe_value_kind kind, const char *text)
{
	key->kind = kind;
	key->data = text;
	key->length = strlen(text);
}

/* A cgroup that has been removed has no path, so its key is its ID. */
static void format_cgroup(struct group_reader *reader, struct hprobe_key *key, char *text)
{
	struct cgroup *cgroup = NULL;
	u64 id;

	memcpy(&id, key->data, sizeof(id));
	if (!reader->cgroups) {
		reader->cgroups = calloc(1, sizeof(*reader->cgroups));
		if (reader->cgroups)
			read_all_cgroups(&reader->cgroups->cgroups.tree);
	}
	if (reader->cgroups)
		cgroup = __cgroup__find(&reader->cgroups->cgroups.tree, id);
	sprintf(text, "(cgroup %" PRIu64 ")", id);
	set_key(key, cgroup ? HPROBE_VALUE_STRING : HPROBE_VALUE_TEXT,
		cgroup ? cgroup->name : text);
}

static int format_key(struct group_reader *reader, struct hprobe_group *group, u32 index)
{
	const struct hprobe_event *event = group->event;
	enum hprobe_operand_kind kind = event->operands->keys[index].kind;
	const char *name = reader->groups->aggregation->keys[index];
	struct hprobe_key *key = &group->keys[index];
	char *text = reader->texts[index];
	u32 number;

	if (key->unread == HPROBE_UNREAD_FAULT) {
		set_key(key, HPROBE_VALUE_TEXT, HPROBE_FAULT_MARK);
	} else if (key->unread == HPROBE_UNREAD_UNAVAILABLE) {
		set_key(key, HPROBE_VALUE_TEXT, HPROBE_UNAVAILABLE_MARK);
	} else if (kind <= HPROBE_OPERAND_STRING) {
		hprobe_field__format_key(hprobe_args__find_field(event->args, name), key, text);
	} else if (kind == HPROBE_OPERAND_COMM) {
		set_key(key, HPROBE_VALUE_STRING, key->data);
	} else if (kind == HPROBE_OPERAND_CGROUP) {
		format_cgroup(reader, key, text);
	} else if (kind == HPROBE_OPERAND_CALLER) {
		hprobe_session__format_caller(hprobe_event__get_session(event), key);
	} else if (kind == HPROBE_OPERAND_STACK) {
		return hprobe_session__format_stack(hprobe_event__get_session(event), key,
						    &reader->stack);
	} else {
		memcpy(&number, key->data, sizeof(number));
		sprintf(text, "%u", number);
		set_key(key, HPROBE_VALUE_NUMBER, text);
	}
	return 0;
}

static void print_function_name(FILE *out, const struct hprobe_event *event)
{
	const struct hprobe_spec *spec = event->request->spec;
	const char *name = event->match->name ?: spec->name;

	if (strstarts(name, spec->prefix))
		name += strlen(spec->prefix);
	for (; *name; name++) {
		if (*name != '"')
			fputc(*name, out);
	}
	fputc('\0', out);
}

/* Add @group, whose key is the indexes of the events on a path of the call tree. */
static int add_path(struct hprobe_groups *groups, struct hprobe_group *group)
{
	const u32 *indexes = (const void *)group->keys->data;
	char *names = NULL;
	size_t size;
	FILE *out = open_memstream(&names, &size);
	int ret;

	if (!out)
		return -ENOMEM;
	for (size_t i = 0; i < group->keys->length / sizeof(*indexes); i++)
		print_function_name(out, &group->event->plan->events[indexes[i]]);
	ret = fclose(out) ? -ENOMEM : 0;
	*group->keys = (struct hprobe_key){ names, size, .kind = HPROBE_VALUE_LIST };
	ret = ret ?: hprobe_groups__add(groups, group);
	free(names);
	return ret;
}

static int add_group(struct hprobe_group *group, void *context)
{
	struct hprobe_plan *plan = group->event->plan;
	struct group_reader *reader = context;

	plan->events[group->event->index].grouped_hits += group->hits;
	if (plan->options.call_tree && group->keys)
		return add_path(reader->groups, group);
	for (u32 i = 0; group->keys && i < group->nr_keys; i++) {
		if (format_key(reader, group, i))
			return -ENOMEM;
	}
	return hprobe_groups__add(reader->groups, group);
}

int hprobe_session__read_groups(struct hprobe_session *session, bool reset_extremes,
				struct hprobe_groups *groups)
{
	struct group_reader reader = { .groups = groups };
	struct hprobe_event *event;
	int ret;

	hprobe_groups__exit(groups);
	groups->aggregation = session->plan.options.aggregation;
	hprobe_plan__for_each_event(&session->plan, event)
		event->grouped_hits = 0;
	ret = session->backend->ops->for_each_group(session->backend, reset_extremes, add_group,
						    &reader);
	if (reader.cgroups)
		perf_env__purge_cgroups(reader.cgroups);
	free(reader.cgroups);
	free(reader.stack);
	if (session->symbolizer)
		ret = hprobe_symbolizer__finish_reading(session->symbolizer) ?: ret;
	return ret;
}
