// SPDX-License-Identifier: GPL-2.0
/* Loads BTF on demand, and finds functions in it. */
#include <stdarg.h>
#include <string.h>
#include <bpf/btf.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include "util/hashmap.h"
#include "btf.h"
#include "name.h"

/* An index of the functions costs about as much as this many searches of all types. */
constexpr int SEARCHES_BEFORE_INDEX = 4;

struct hprobe_kbtf {
	char *module; /* empty for the kernel's own */
	struct btf *btf;
	struct btf_dump *dump;
	struct hashmap *functions;
	unsigned int nr_searches;
};

void hprobe_ktypes__exit(struct hprobe_ktypes *types)
{
	hprobe_array__for_each(types, entry) {
		btf_dump__free(entry->dump);
		hashmap__free(entry->functions);
		btf__free(entry->btf);
		free(entry->module);
	}
	free(types->entries);
	*types = (struct hprobe_ktypes){};
}

static struct hprobe_kbtf *load_btf(struct hprobe_ktypes *types, const char *module,
				    struct btf *base)
{
	struct hprobe_kbtf loaded = {};

	hprobe_array__for_each(types, entry) {
		if (!strcmp(entry->module, module))
			return entry->btf ? entry : NULL;
	}
	hprobe_set_libbpf_logging();
	loaded.module = strdup(module);
	loaded.btf = base ? btf__load_module_btf(module, base) : hprobe_btf__load();
	if (loaded.module && !hprobe_array__add(types, loaded))
		return loaded.btf ? &types->entries[types->nr - 1] : NULL;
	btf__free(loaded.btf);
	free(loaded.module);
	return NULL;
}

static struct hprobe_kbtf *find_btf(struct hprobe_ktypes *types, const char *module)
{
	struct hprobe_kbtf *kernel = load_btf(types, "", NULL);

	return kernel && module ? load_btf(types, module, kernel->btf) : kernel;
}

struct btf *hprobe_ktypes__get_btf(struct hprobe_ktypes *types, const char *module)
{
	struct hprobe_kbtf *entry = find_btf(types, module);

	return entry ? entry->btf : NULL;
}

bool hprobe_ktypes__has_member(struct hprobe_ktypes *types, const char *type, const char *member)
{
	s32 offset;
	const struct hprobe_btf_member query = { &offset, type, { member } };

	return hprobe_btf__find_members(hprobe_ktypes__get_btf(types, NULL), &query, 1);
}

/* Returns the id of the function @function, or adds every function to @index. */
static int scan_functions(const struct btf *btf, const char *function, struct hashmap *index)
{
	const struct btf *base = btf__base_btf(btf);
	long end = btf__type_cnt(btf);

	for (long id = base ? btf__type_cnt(base) : 1; id < end; id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		const char *name;

		if (!btf_is_func(type))
			continue;
		name = btf__name_by_offset(btf, type->name_off);
		if (index && hashmap__add(index, name, id) == -ENOMEM)
			return -ENOMEM;
		if (function && !strcmp(name, function))
			return id;
	}
	return -ENOENT;
}

int hprobe_ktypes__find_function(struct hprobe_ktypes *types, const char *module, const char *name)
{
	struct hprobe_kbtf *entry = find_btf(types, module);
	long id;

	if (!entry)
		return -ENODATA;
	if (entry->nr_searches++ < SEARCHES_BEFORE_INDEX)
		return scan_functions(entry->btf, name, NULL);
	if (!entry->functions) {
		entry->functions =
			hashmap__new(hprobe_name__hash_key, hprobe_name__is_same_key, NULL);
		if (!IS_ERR(entry->functions) &&
		    scan_functions(entry->btf, NULL, entry->functions) == -ENOMEM)
			return -ENOMEM;
	}
	if (IS_ERR(entry->functions))
		return -ENOMEM;
	return hashmap__find(entry->functions, name, &id) ? id : -ENOENT;
}

static void __printf(2, 0) print_to(void *context, const char *fmt, va_list args)
{
	struct hprobe_ktypes *types = context;

	types->len +=
		vscnprintf(types->text + types->len, sizeof(types->text) - types->len, fmt, args);
}

char *hprobe_ktypes__format_prototype(struct hprobe_ktypes *types, const char *module,
				      const char *name)
{
	LIBBPF_OPTS(btf_dump_emit_type_decl_opts, opts, .field_name = name);
	int id = hprobe_ktypes__find_function(types, module, name);
	struct hprobe_kbtf *entry = id < 0 ? NULL : find_btf(types, module);

	if (!entry)
		return NULL;
	/* Making a dumper takes a pass over all types, so it is kept. */
	if (!entry->dump)
		entry->dump = btf_dump__new(entry->btf, print_to, types, NULL);
	if (!entry->dump)
		return NULL;
	types->len = 0;
	btf_dump__emit_type_decl(entry->dump, btf__type_by_id(entry->btf, id)->type, &opts);
	return strndup(types->text, types->len);
}
