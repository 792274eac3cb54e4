// SPDX-License-Identifier: GPL-2.0
/* Builds and frees lists of matches and their locations. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/log2.h>
#include <linux/zalloc.h>
#include "array.h"
#include "location.h"
#include "text.h"

struct hprobe_match *hprobe_matches__add(struct hprobe_matches *matches, char *name)
{
	struct hprobe_match match = { .name = name };

	if (hprobe_array__add(matches, match)) {
		free(name);
		return NULL;
	}
	return &matches->entries[matches->nr - 1];
}

void hprobe_matches__exit(struct hprobe_matches *matches)
{
	for (size_t i = 0; i < matches->nr; i++) {
		free(matches->entries[i].name);
		free(matches->entries[i].note);
		free(matches->entries[i].locations);
	}
	zfree(&matches->entries);
	matches->nr = 0;
	matches->allocated = 0;
}

int hprobe_match__add_location(struct hprobe_match *match, const struct hprobe_location *location)
{
	struct hprobe_location *locations = match->locations;
	size_t nr = match->nr_locations;

	for (size_t i = 0; !location->die_offset && i < nr; i++) {
		if (locations[i].addr == location->addr && locations[i].binary == location->binary)
			return 0;
	}
	/* Most matches have one location, and a glob has thousands of matches. */
	if (!nr || is_power_of_2(nr)) {
		locations = reallocarray(locations, nr * 2 ?: 1, sizeof(*locations));
		if (!locations)
			return -ENOMEM;
		match->locations = locations;
	}
	locations[match->nr_locations++] = *location;
	return 0;
}

int hprobe_match__add_note(struct hprobe_match *match, const char *fmt, ...)
{
	const char *old = match->note ?: "";
	char sentence[512], *note;
	va_list args;

	va_start(args, fmt);
	vsnprintf(sentence, sizeof(sentence), fmt, args);
	va_end(args);
	if (strstr(old, hprobe_text__scrub(sentence, false)))
		return 0;
	if (asprintf(&note, "%s%s%s", old, *old ? " " : "", sentence) < 0)
		return -ENOMEM;
	free(match->note);
	match->note = note;
	return 0;
}
