// SPDX-License-Identifier: GPL-2.0
/* No kernel probe is moved, so each location has one entry site and one return site. */
#include "util/hidden-probe/core/site.h"
#include "util/hidden-probe/symbol/name.h"
#include "kernel-sites.h"

static enum hprobe_suffix get_suffix(const struct hprobe_location *location)
{
	enum hprobe_suffix suffix;

	hprobe_suffix__split(location->symbol, &suffix);
	return suffix;
}

/* Returns the range of the function that calls the split @part, whose calls are counted already. */
static struct hprobe_branch get_caller_guard(const struct hprobe_location *part,
					     const struct hprobe_match *match)
{
	if (part->kind != HPROBE_LOCATION_ENTRY || get_suffix(part) != HPROBE_SUFFIX_PART)
		return (struct hprobe_branch){};
	for (size_t i = 0; i < match->nr_locations; i++) {
		const struct hprobe_location *head = &match->locations[i];
		s32 start = head->addr - part->addr;

		if (head->kind == HPROBE_LOCATION_ENTRY && head->module == part->module &&
		    get_suffix(head) < HPROBE_SUFFIX_PART)
			return (struct hprobe_branch){
				.disp = part->addr,
				.own_ranges[0] = { start, start + head->func_size },
			};
	}
	return (struct hprobe_branch){};
}

static int add_location_sites(const struct hprobe_location *location,
			      const struct hprobe_match *match, const struct hprobe_site_opts *opts,
			      struct hprobe_sites *sites)
{
	struct hprobe_site site = {
		.location = location,
		.addr = location->addr,
		.info.branch = get_caller_guard(location, match),
	};
	bool returns = location->kind == HPROBE_LOCATION_ENTRY &&
		       !hprobe_location__is_noreturn(location);
	int ret = 0;

	site.reason = site.info.branch.disp ? "for calls from inlined heads" : "as given";
	if (opts->entries || (opts->saves_values && returns)) {
		site.info.flags = HPROBE_KERNEL | HPROBE_ENTRY | (returns ? 0 : HPROBE_NO_FRAME);
		ret = hprobe_sites__add(sites, &site);
	}
	if (!ret && opts->returns && returns) {
		site.info.flags = HPROBE_KERNEL | HPROBE_RETURN | HPROBE_RETURN_PROBE;
		site.reason = "the kernel reports the return";
		ret = hprobe_sites__add(sites, &site);
	}
	return ret;
}

int hprobe_select_kernel_sites(const struct hprobe_match *match,
			       const struct hprobe_site_opts *opts, struct hprobe_sites *sites)
{
	size_t first = sites->nr;
	int ret = 0;

	for (size_t i = 0; !ret && i < match->nr_locations; i++)
		ret = add_location_sites(&match->locations[i], match, opts, sites);
	if (ret)
		sites->nr = first;
	return ret;
}
