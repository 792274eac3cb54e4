/* SPDX-License-Identifier: GPL-2.0 */
/* A type from BTF or DWARF, without its typedefs and qualifiers. */
#ifndef __PERF_HIDDEN_PROBE_FETCH_TYPE_H
#define __PERF_HIDDEN_PROBE_FETCH_TYPE_H

#include <elfutils/libdw.h>
#include <linux/types.h>

struct btf;
struct hprobe_member;
struct hprobe_type;

enum hprobe_type_kind {
	HPROBE_TYPE_NONE, /* void, or not known */
	HPROBE_TYPE_INTEGER,
	HPROBE_TYPE_FLOAT,
	HPROBE_TYPE_POINTER,
	HPROBE_TYPE_ARRAY,
	HPROBE_TYPE_STRUCT, /* or a union */
};

/* The layouts of std::string and std::string_view. */
enum hprobe_cxx_string {
	HPROBE_CXX_STRING_NONE,
	HPROBE_CXX_STRING_POINTER_FIRST, /* and then the length */
	HPROBE_CXX_STRING_LENGTH_FIRST,	 /* and then the pointer */
	HPROBE_CXX_STRING_LIBCXX,	 /* see HPROBE_OP_LIBCXX_STRING */
};

/* A result other than 0 ends the walk, which returns it. */
typedef int (*hprobe_member_fn)(const struct hprobe_member *member, void *data);
typedef int (*hprobe_enumerator_fn)(const char *name, u64 value, void *data);

struct hprobe_type_ops {
	/* Return the type that a pointer points to, or the element type of an array. */
	struct hprobe_type (*get_target)(const struct hprobe_type *type);
	int (*walk_members)(const struct hprobe_type *type, hprobe_member_fn fn, void *data);
	/* It calls @fn for no type but an enumeration. */
	int (*walk_enumerators)(const struct hprobe_type *type, hprobe_enumerator_fn fn,
				void *data);
};

struct hprobe_type {
	enum hprobe_type_kind kind;
	u64 size;
	bool is_signed;
	bool is_bool;
	bool is_complex;
	bool is_reference;
	enum hprobe_cxx_string cxx_string;
	bool is_text;	/* a string of Go or Rust: a pointer, then a length */
	bool irregular; /* the C calling convention may not apply to it */
	const struct hprobe_type_ops *ops;
	union {
		struct {
			const struct btf *btf;
			u32 id;
		};
		struct {
			Dwarf_Die die;
			unsigned int dimension; /* the number of array indexes applied so far */
		};
	};
};

struct hprobe_member {
	const char *name; /* NULL if its members count as those of the struct around it */
	struct hprobe_type type;
	u64 first_bit;
	u32 bits; /* of a bit field, or 0 */
};

struct hprobe_type hprobe_type__from_btf(const struct btf *btf, u32 id);
/* The kind of the result is HPROBE_TYPE_NONE if @btf is NULL or has no struct @name. */
struct hprobe_type hprobe_type__find_btf_struct(const struct btf *btf, const char *name);
/* Find the member @name of the struct @type, or of an anonymous member of it. */
bool hprobe_type__find_member(const struct hprobe_type *type, const char *name,
			      struct hprobe_member *member);
/* Return the type that the DW_AT_type of @die refers to. */
struct hprobe_type hprobe_type__from_die(Dwarf_Die *die);
/* In cxx-string.c. Update the class @type if it is a std::string or a std::string_view. */
void hprobe_type__detect_cxx_string(struct hprobe_type *type);

#endif /* __PERF_HIDDEN_PROBE_FETCH_TYPE_H */
