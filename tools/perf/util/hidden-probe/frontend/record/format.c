// SPDX-License-Identifier: GPL-2.0
/* Generates and recognises the tracepoint formats of probes, and writes them to a data file. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <internal/lib.h>
#include <linux/bitmap.h>
#include <linux/ctype.h>
#include <linux/string.h>
#include <traceevent/event-parse.h>
#include "util/evlist.h"
#include "util/header.h"
#include "util/hidden-probe/fetch/compiler.h"
#include "util/hidden-probe/frontend/evlist.h"
#include "util/hidden-probe/frontend/evsel.h"
#include "util/hidden-probe/session/session.h"
#include "util/hidden-probe/parse/spec.h"
#include "util/hidden-probe/core/text.h"
#include "format.h"

#define SYSTEM "hidden_probe"
/* Perf's scripting engines accept only IDs below this. */
constexpr int NR_IDS = 65535;
constexpr int MAX_NAME_LEN = 64;

/* Readers take the size of a long from "commit". */
#define PAGE_FIELDS                                                 \
	"\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"  \
	"\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n" \
	"\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n"

int evlist__assign_probe_ids(struct evlist *evlist)
{
	DECLARE_BITMAP(used_ids, NR_IDS) = {};
	struct evsel *evsel;
	int id = NR_IDS;

	evlist__for_each_entry(evlist, evsel) {
		const struct perf_event_attr *attr = &evsel->core.attr;

		if (attr->type == PERF_TYPE_TRACEPOINT && attr->config < NR_IDS)
			__set_bit(attr->config, used_ids);
	}
	evlist__for_each_entry(evlist, evsel) {
		if (!evsel__is_hidden_probe(evsel))
			continue;
		id--;
		while (id > 0 && test_bit(id, used_ids))
			id--;
		if (id <= 0)
			return -E2BIG;
		evsel->core.attr.type = PERF_TYPE_TRACEPOINT;
		evsel->core.attr.config = id;
	}
	return 0;
}

/* Perf's isalnum() accepts Latin-1 letters, at which libtraceevent rejects the whole file. */
static bool is_identifier_letter(char c)
{
	return isascii(c) && (isalnum(c) || c == '_');
}

/* Scripts name their handlers after it, so it is an identifier. */
static void print_name(const struct evsel *evsel, FILE *out)
{
	const struct hprobe_spec *spec = evsel->probe->spec;
	const char *name = evsel->name;

	if (!evsel->use_config_name)
		name += strnlen(name, strlen(spec->prefix));
	if (!is_identifier_letter(*name) || isdigit(*name))
		fputc('_', out);
	for (int i = 0; name[i] && i < MAX_NAME_LEN; i++)
		fputc(is_identifier_letter(name[i]) ? name[i] : '_', out);
	if (!evsel->use_config_name && hprobe_spec__is_return(spec))
		fputs("__return", out);
}

/* Returns the format of @evsel in the syntax of tracefs. The caller frees it. */
static char *generate_format(const struct evsel *evsel, size_t *size)
{
	char *text = NULL;
	FILE *out = open_memstream(&text, size);

	if (!out)
		return NULL;
	fputs("name: ", out);
	print_name(evsel, out);
	fprintf(out, "\nID: %d\nformat:\n", (int)evsel->core.attr.config);
	hprobe_args__print_format(evsel->probe->event->args, out);
	if (!fclose(out))
		return text;
	free(text);
	return NULL;
}

int evlist__parse_probe_formats(struct evlist *evlist)
{
	struct tep_handle *formats = tep_alloc();
	struct evsel *evsel;

	if (!formats)
		return -ENOMEM;
	evlist__get_probe_session(evlist)->formats = formats;
	tep_set_long_size(formats, sizeof(long));

	evlist__for_each_entry(evlist, evsel) {
		size_t size;
		char *text;
		int ret;

		if (!evsel__is_hidden_probe(evsel))
			continue;
		text = generate_format(evsel, &size);
		if (!text)
			return -ENOMEM;
		ret = tep_parse_format(formats, &evsel->tp_format, text, size, SYSTEM);
		free(text);
		if (ret)
			return -EINVAL;
	}
	return 0;
}

bool hprobe_format__is_probe(const struct tep_event *format)
{
	return format && format->system && !strcmp(format->system, SYSTEM);
}

void hprobe_format__scrub(const struct tep_event *format, char *text)
{
	if (hprobe_format__is_probe(format))
		hprobe_text__scrub(text, false);
}

u32 hprobe_formats__count(struct list_head *evsels)
{
	struct evsel *evsel;
	u32 nr = 0;

	__evlist__for_each_entry(evsels, evsel)
		nr += evsel__is_hidden_probe(evsel);
	return nr;
}

static int write_bytes(int fd, const void *data, size_t size)
{
	return writen(fd, data, size) == (ssize_t)size ? 0 : -EIO;
}

static int write_system(struct list_head *evsels, int fd)
{
	u32 nr = hprobe_formats__count(evsels);
	struct evsel *evsel;
	int ret;

	ret = write_bytes(fd, SYSTEM, sizeof(SYSTEM)) ?: write_bytes(fd, &nr, sizeof(nr));
	__evlist__for_each_entry(evsels, evsel) {
		size_t size;
		char *text;

		if (ret || !evsel__is_hidden_probe(evsel))
			continue;
		text = generate_format(evsel, &size);
		ret = text ? write_bytes(fd, &(u64){ size }, sizeof(u64)) ?:
			     write_bytes(fd, text, size) :
			     -ENOMEM;
		free(text);
	}
	return ret;
}

int hprobe_formats__append_system(struct list_head *evsels, int fd, off_t count_offset)
{
	u32 nr_systems = 0;

	if (!hprobe_formats__count(evsels))
		return 0;
	if (pread(fd, &nr_systems, sizeof(nr_systems), count_offset) < 0 ||
	    pwrite(fd, &(u32){ nr_systems + 1 }, sizeof(nr_systems), count_offset) < 0)
		return -errno;
	return write_system(evsels, fd);
}

int hprobe_formats__write_tracing_data(struct list_head *evsels, int fd)
{
	/* The two headers describe ftrace's own ring buffer, which probes do not use. */
	static const struct __packed {
		char page[sizeof("header_page")];
		u64 page_size;
		[[gnu::nonstring]] char page_text[sizeof(PAGE_FIELDS) - 1];
		char event[sizeof("header_event")];
		u64 event_size;
		u32 nr_ftrace_formats;
		u32 nr_systems;
	} before = {
		.page = "header_page",
		.page_size = sizeof(before.page_text),
		.page_text = PAGE_FIELDS,
		.event = "header_event",
		.nr_systems = 1,
	};
	static const struct {
		u32 kallsyms_size;
		u32 printk_size;
		u64 cmdlines_size;
	} after;
	int ret = write_bytes(fd, &before, sizeof(before));

	ret = ret ?: write_system(evsels, fd);
	return ret ?: write_bytes(fd, &after, sizeof(after));
}

/* Perf rejects a file whose attrs are longer than its own, even if the extra bytes are zero. */
int evlist__shrink_file_attrs(struct evlist *evlist, int fd, struct perf_file_header *header)
{
	constexpr size_t size = PERF_ATTR_SIZE_VER7;
	void *section, *next;
	struct evsel *evsel;
	bool written;

	if (!evlist__get_probe_session(evlist))
		return 0;
	evlist__for_each_entry(evlist, evsel) {
		if (memchr_inv((void *)&evsel->core.attr + size, 0,
			       sizeof(evsel->core.attr) - size))
			return 0;
	}
	section = calloc(1, header->attrs.size);
	if (!section)
		return -ENOMEM;
	next = section;
	evlist__for_each_entry(evlist, evsel) {
		struct perf_file_section ids = { evsel->id_offset, evsel->core.ids * sizeof(u64) };
		struct perf_event_attr attr = evsel->core.attr;

		attr.size = size;
		next = mempcpy(mempcpy(next, &attr, size), &ids, sizeof(ids));
	}
	written = pwrite(fd, section, header->attrs.size, header->attrs.offset) ==
		  (ssize_t)header->attrs.size;
	header->attr_size = size + sizeof(struct perf_file_section);
	header->attrs.size = next - section;
	free(section);
	return written ? 0 : -EIO;
}
