/* SPDX-License-Identifier: GPL-2.0 */
/* The function at a location: its variables, its result and its calling convention. */
#ifndef __PERF_HIDDEN_PROBE_FETCH_FRAME_H
#define __PERF_HIDDEN_PROBE_FETCH_FRAME_H

#include "util/hidden-probe/arch/arch.h"
#include "util/hidden-probe/symbol/search.h"
#include "util/hidden-probe/parse/scanner.h"
#include "type.h"

struct hprobe_kernel;
struct hprobe_ktypes;
struct hprobe_object;
struct hprobe_location;
struct hprobe_prologue;

struct hprobe_kernel_symbol {
	char *name;
	u64 addr; /* 0 if there is no such symbol */
};

struct hprobe_dynamic_variable {
	const char *name;
	u64 addr;     /* of a thread-local variable, the offset in the TLS block */
	u64 size;     /* 0 for an import */
	u64 got_slot; /* its address, or 0 */
	bool is_tls;
	bool is_preemptible;
};

/* The dynamic symbol table of @binary. */
struct hprobe_variables {
	HPROBE_ARRAY_OF(struct hprobe_dynamic_variable);
	const struct hprobe_binary *binary;
};

struct hprobe_go_functions {
	const struct hprobe_binary *binary;
	struct hprobe_offsets assembly; /* the addresses of the functions written in assembly */
	bool has_register_abi;
};

/* Data about the kernel and the last binary, which each member of a glob needs again. */
struct hprobe_frame_cache {
	HPROBE_ARRAY_OF(struct hprobe_kernel_symbol);
	struct hprobe_kernel *kernel;
	struct hprobe_ktypes *types;
	struct hprobe_variables variables;
	struct hprobe_go_functions go_functions;
};

enum hprobe_convention {
	HPROBE_CONVENTION_UNCHECKED,
	HPROBE_CONVENTION_UNKNOWN,
	HPROBE_CONVENTION_C,
	HPROBE_CONVENTION_GO_REGISTERS, /* ABIInternal */
	HPROBE_CONVENTION_GO_STACK,	/* ABI0 */
};

enum hprobe_dwarf_location_kind {
	HPROBE_DWARF_LOCATION_NONE,   /* a constant, or a variable that is optimized out */
	HPROBE_DWARF_LOCATION_SINGLE, /* one expression for the whole function */
	HPROBE_DWARF_LOCATION_LIST,
};

struct hprobe_variable {
	const char *name; /* or NULL */
	struct hprobe_type type;
	Dwarf_Die die;
};

struct hprobe_frame {
	const struct hprobe_location *location;
	struct hprobe_frame_cache *cache;
	/* The location's file and address. For a kernel clone, those in vmlinux once described. */
	struct hprobe_binary *binary;
	u64 addr;
	int line; /* that the event names, or 0 */
	unsigned int word_size;
	const struct hprobe_abi *abi;
	bool is_32bit;
	bool at_entry;
	bool is_go;

	/* The remaining members need BTF or DWARF, and are set by hprobe_frame__describe(). */
	bool describe_attempted;
	bool described;
	bool exported; /* so the compiler could not change its convention */
	bool is_llvm;
	bool is_old_llvm; /* before version 15 */
	bool is_rust;
	bool has_custom_convention;
	bool may_drop_result;
	bool returns_void;
	struct hprobe_type result;
	/* The parameters in their order, then the others from the outermost block inwards. */
	struct {
		HPROBE_ARRAY_OF(struct hprobe_variable);
	} variables;
	size_t nr_params;
	Dwarf_Die function;		   /* that owns the stack frame */
	u64 view;			   /* the location view of @addr, see view.c */
	u64 prologue_end;		   /* the end of the prologue */
	struct hprobe_prologue *prologue;  /* that starts at @addr, or NULL */
	enum hprobe_convention convention; /* see hprobe_frame__get_convention() */
};

void hprobe_frame_cache__exit(struct hprobe_frame_cache *cache);

void hprobe_frame__init(struct hprobe_frame *frame, const struct hprobe_location *location,
			struct hprobe_frame_cache *cache);
void hprobe_frame__exit(struct hprobe_frame *frame);
/* Fails only for lack of memory. Sets @frame->described if it finds the function. */
[[nodiscard]] int hprobe_frame__describe(struct hprobe_frame *frame);
/* Set @object to the location of @variable, which is one of the frame's or a global. */
void hprobe_frame__locate(struct hprobe_frame *frame, const struct hprobe_variable *variable,
			  struct hprobe_object *object);
/* Set *@addr to the address of @name in the binary or the kernel. -ENOTUNIQ if ambiguous. */
[[nodiscard]] int hprobe_frame__find_symbol(const struct hprobe_frame *frame, const char *name,
					    u64 *addr);
/* Add the memory at @offset from the variable @name to @object. Fails as the above does. */
[[nodiscard]] int hprobe_frame__locate_symbol(const struct hprobe_frame *frame, const char *name,
					      u64 offset, struct hprobe_object *object);

/* In btf.c and dwarf.c. */
[[nodiscard]] int hprobe_frame__read_btf(struct hprobe_frame *frame);
[[nodiscard]] int hprobe_frame__read_dwarf(struct hprobe_frame *frame);
bool hprobe_frame__find_global(struct hprobe_frame *frame, struct hprobe_span name,
			       struct hprobe_variable *variable);

/* In location.c. */
enum hprobe_dwarf_location_kind hprobe_frame__locate_die(const struct hprobe_frame *frame,
							 Dwarf_Die *die,
							 struct hprobe_object *object);

/* In view.c. @instance is the DIE of the function, or of the inline instance at the location. */
void hprobe_frame__select_view(struct hprobe_frame *frame, Dwarf_Die *instance);
/* Find the expression that the location @attr of @die has at the frame's address and view. */
bool hprobe_frame__find_location(const struct hprobe_frame *frame, Dwarf_Die *die,
				 Dwarf_Attribute *attr, Dwarf_Op **ops, size_t *nr_ops);

/* In parameter.c. For a user function that is not Go's, describe the frame first. */
enum hprobe_convention hprobe_frame__get_convention(struct hprobe_frame *frame);
/* Locate parameter @index by its DWARF location alone. */
enum hprobe_dwarf_location_kind hprobe_frame__locate_in_dwarf(const struct hprobe_frame *frame,
							      size_t index,
							      struct hprobe_object *object);
void hprobe_frame__locate_parameter(struct hprobe_frame *frame, size_t index,
				    struct hprobe_object *object);

/* In result.c. The location holds right after the return. */
void hprobe_frame__locate_result(struct hprobe_frame *frame, struct hprobe_object *object);

/* In usdt.c. A USDT note gives its arguments as assembler operands. */
unsigned int hprobe_usdt__count_args(const char *operands);
/* Locate argument @index, counting from 0. An operand of an unsupported form is unavailable. */
void hprobe_usdt__locate(const struct hprobe_frame *frame, unsigned int index,
			 struct hprobe_object *object);

/* In go.c. */
enum hprobe_convention hprobe_go__detect_convention(const struct hprobe_frame *frame);
/* Returns false, and leaves @object undefined, if only DWARF can locate parameter @index. */
bool hprobe_go__locate_parameter(const struct hprobe_frame *frame, size_t index,
				 struct hprobe_object *object);
void hprobe_go__locate_result(const struct hprobe_frame *frame, struct hprobe_object *object);

/* In convention.c. Indexes count from 0. The locations of arguments hold only at the entry. */
void hprobe_frame__locate_argument_word(struct hprobe_frame *frame, unsigned int index,
					struct hprobe_object *object);
void hprobe_frame__locate_by_convention(const struct hprobe_frame *frame, size_t param,
					struct hprobe_object *object);
/* Return the parameter that is passed as integer word @index, or NULL. */
const struct hprobe_variable *hprobe_frame__find_param_in_word(const struct hprobe_frame *frame,
							       unsigned int index);
void hprobe_frame__locate_struct_result(const struct hprobe_frame *frame,
					struct hprobe_object *object);

#endif /* __PERF_HIDDEN_PROBE_FETCH_FRAME_H */
