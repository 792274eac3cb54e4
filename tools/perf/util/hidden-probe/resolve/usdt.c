// SPDX-License-Identifier: GPL-2.0
/*
 * Resolves USDT probes from the ELF notes that <sys/sdt.h> emits. perf's own reader returns
 * file offsets, and does not check that the strings in a note are terminated.
 */
#include <fnmatch.h>
#include "util/symbol.h"
#include "util/hidden-probe/symbol/cursor.h"
#include "query.h"
#include "util/hidden-probe/core/suggest.h"

struct note {
	const char *provider, *name;
	struct hprobe_location location;
};

struct notes {
	HPROBE_ARRAY_OF(struct note);
};

static int add_note(struct notes *notes, struct hprobe_binary *binary, u64 real_base,
		    struct hprobe_bytes bytes)
{
	struct note note = { .location = { HPROBE_LOCATION_USDT, binary, .reason = "USDT note" } };
	size_t word_size = hprobe_binary__get_word_size(binary);
	struct hprobe_cursor cursor = { .bytes = bytes };
	u64 base;

	note.location.addr = hprobe_cursor__read_number(&cursor, word_size);
	base = hprobe_cursor__read_number(&cursor, word_size);
	note.location.semaphore = hprobe_cursor__read_number(&cursor, word_size);
	note.provider = hprobe_cursor__read_string(&cursor);
	note.name = hprobe_cursor__read_string(&cursor);
	note.location.usdt_args = hprobe_cursor__read_string(&cursor);

	/* Prelinking relocates the code, but not the notes. */
	if (base && real_base) {
		note.location.addr += real_base - base;
		note.location.semaphore += note.location.semaphore ? real_base - base : 0;
	}
	if (cursor.overrun || !hprobe_binary__is_code(binary, note.location.addr))
		return 0;
	return hprobe_array__add(notes, note);
}

static int read_notes(struct notes *notes, struct hprobe_binary *binary)
{
	GElf_Shdr shdr;
	Elf_Data *data =
		elf_getdata(hprobe_image__find_section(&binary->image, SDT_NOTE_SCN, &shdr), NULL);
	u64 base = hprobe_image__find_section(&binary->image, SDT_BASE_SCN, &shdr) ? shdr.sh_addr :
										     0;
	size_t offset = 0, name, desc;
	GElf_Nhdr header;

	while (data && (offset = gelf_getnote(data, offset, &header, &name, &desc))) {
		const u8 *bytes = data->d_buf;

		if (header.n_type == SDT_NOTE_TYPE && header.n_namesz == sizeof(SDT_NOTE_NAME) &&
		    !memcmp(bytes + name, SDT_NOTE_NAME, sizeof(SDT_NOTE_NAME)) &&
		    add_note(notes, binary, base,
			     (struct hprobe_bytes){ bytes + desc, header.n_descsz }))
			return -ENOMEM;
	}
	return 0;
}

static int compare_notes(const void *a, const void *b)
{
	const struct note *left = a, *right = b;

	return strcmp(left->provider, right->provider) ?: strcmp(left->name, right->name);
}

static bool is_match(const char *pattern, const char *name, bool glob)
{
	return !pattern || (glob ? !fnmatch(pattern, name, 0) : !strcmp(pattern, name));
}

static int add_matches(struct hprobe_query *query, const struct notes *notes, bool glob)
{
	const struct hprobe_spec *spec = query->spec;
	struct hprobe_match *match = NULL;
	const struct note *last = NULL;

	hprobe_array__for_each(notes, note) {
		if (!is_match(spec->provider, note->provider, glob) ||
		    !is_match(spec->func, note->name, glob))
			continue;
		if (last && !glob && compare_notes(last, note))
			return hprobe_error__set(
				query->err, -EINVAL,
				"Several providers have '%s'. Name one, as in %s:%s or %s:%s.",
				note->name, last->provider, note->name, note->provider, note->name);
		if (!last || compare_notes(last, note))
			match = glob ? hprobe_query__add_member(query, note->provider, note->name) :
				       hprobe_matches__add(query->matches, NULL);
		if (!match || hprobe_match__add_located(match, note->location))
			return -ENOMEM;
		last = note;
	}
	return 0;
}

static int report_missing_probe(struct hprobe_query *query, const struct notes *notes)
{
	const struct hprobe_spec *spec = query->spec;
	struct hprobe_suggest providers, names;
	const char *path = hprobe_query__get_path(query);
	bool has_provider = false;

	if (!notes->nr)
		return hprobe_error__set(query->err, -ENOENT,
					 "%s has no USDT probes. Use uprobe: on its functions.",
					 path);
	hprobe_suggest__init(&providers, spec->provider ?: "");
	hprobe_suggest__init(&names, spec->func);
	hprobe_array__for_each(notes, note) {
		hprobe_suggest__add(&providers, note->provider);
		if (is_match(spec->provider, note->provider, true)) {
			hprobe_suggest__add(&names, note->name);
			has_provider = true;
		}
	}
	hprobe_error__set(query->err, 0, "%s has no USDT %s '%s'. See perf list '%s*'.", path,
			  has_provider ? "probe" : "provider",
			  has_provider ? spec->func : spec->provider, spec->prefix);
	return hprobe_suggest__append(has_provider ? &names : &providers, query->err, -ENOENT);
}

int hprobe_query__resolve_usdt(struct hprobe_query *query)
{
	bool may_glob = hprobe_query__may_glob(query) ||
			strpbrk(query->spec->provider ?: "", "*?[");
	struct notes notes = {};
	int ret = 0;

	hprobe_array__for_each(&query->binaries, binary)
		ret = ret ?: read_notes(&notes, *binary);
	hprobe_array__sort(&notes, compare_notes);

	ret = ret ?: add_matches(query, &notes, false);
	if (!ret && !query->matches->nr && may_glob)
		ret = add_matches(query, &notes, true);
	if (!ret && !query->matches->nr)
		ret = report_missing_probe(query, &notes);
	free(notes.entries);
	return ret;
}
