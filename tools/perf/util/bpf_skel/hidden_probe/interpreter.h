/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Interprets the instructions of ops.h.
 *
 * The verifier's time is part of every start. It checks a global function once, however many
 * paths call it, and tracks nothing in the memory behind such a function's argument. With all
 * state kept there, one iteration of the loop proves all the others.
 *
 * An iteration is a call, which costs more than most instructions. So it has a stage for each
 * kind of instruction, in the order that programs use them, and executes several.
 */
#ifndef __HIDDEN_PROBE_INTERPRETER_H
#define __HIDDEN_PROBE_INTERPRETER_H

#include "buffers.h"
#include "hit.h"
#include "ops.h"

/* The most that bpf_loop() allows. Only a pattern's backtracking repeats a step. */
constexpr int MAX_STEPS = 1 << 23;
constexpr __u64 EACH_BYTE = 0x0101010101010101ULL;

SHARED_ARRAY(ops, struct hprobe_op);

const volatile bool use_ops;
const volatile bool use_filters;
const volatile bool use_patterns;
const volatile bool use_stores;
const volatile bool use_tls;
const volatile bool use_bytes;
const volatile bool use_libcxx_strings;
/* Some site has HPROBE_ENTRY_VALUES. */
const volatile bool use_entry_values;
/* Some site has HPROBE_PREFAULT. */
const volatile bool use_prefault;
/* No string of this run is longer. A buffer has that many bytes after record_limit. */
const volatile u32 string_limit;

struct interpreter {
	u64 value;
	u64 entry_values; /* see struct hit */
	u32 start;	  /* of the program */
	u32 buffer;
	__u16 pc;
	__u16 size;    /* of the record so far, which is where a string goes */
	__u16 length;  /* of that string, with its NUL */
	__u16 counted; /* the same, if HPROBE_OP_LENGTH gave it */
	__u16 pos;     /* in that string */
	__u16 star_pc; /* where matching resumes after a mismatch, or 0 */
	__u16 star_pos;
	u8 unread;
	bool kernel;
	bool has_unknown; /* a comparison had no value */
};

static __always_inline const struct hprobe_op *get_op(const struct interpreter *state, u32 pc)
{
	u32 index = state->start + pc;

	return bpf_map_lookup_elem(&ops, &index);
}

/* Advance past the next instruction if its code is in the range. Returns it, or NULL. */
static __always_inline const struct hprobe_op *accept_op(struct interpreter *state, u8 first,
							 u8 last)
{
	const struct hprobe_op *op = get_op(state, state->pc);

	if (!op || state->pc >= HPROBE_REJECT || op->code < first || op->code > last)
		return NULL;
	state->pc++;
	return op;
}

static __always_inline void execute_jump(struct interpreter *state)
{
	const struct hprobe_op *op = accept_op(state, HPROBE_OP_JUMP, HPROBE_OP_JUMP);

	if (op)
		state->pc = op->yes;
}

/* Each load must keep its own constant offset, so the compiler may not merge them. */
#define LOAD_REG(value, regs, reg)                                     \
	({                                                             \
		asm volatile("%0 = *(u64 *)(%1 + %2)"                  \
			     : "=r"(value)                             \
			     : "r"(regs), "i"((int)reg_offsets[reg])); \
	})

/* This is much faster than read_reg(). */
static __always_inline u64 load_reg(const struct pt_regs *regs, u8 reg)
{
	u64 value = 0;

#pragma unroll
	for (int i = 0; i <= HPROBE_REG_PC; i++) {
		if (reg == i)
			LOAD_REG(value, regs, i);
	}
	if (reg == HPROBE_REG_FLAGS)
		LOAD_REG(value, regs, HPROBE_REG_FLAGS);
	return value;
}

/* Whether @addr is to be read as kernel memory, which a user probe never does. */
static __always_inline bool is_kernel_address(const struct interpreter *state, u64 addr)
{
	return state->kernel && (s64)addr < 0;
}

static __always_inline long read_memory(const struct interpreter *state, void *to, u64 size,
					u64 addr)
{
	if (is_kernel_address(state, addr))
		return bpf_probe_read_kernel(to, size, (void *)addr);
	return bpf_probe_read_user(to, size, (void *)addr);
}

static __always_inline void execute_load(struct interpreter *state, const struct hprobe_op *op)
{
	u64 addr = state->value + op->imm;

	state->value = 0;
	if (!state->unread &&
	    read_memory(state, &state->value, clamp_to(op->arg, sizeof(state->value)), addr))
		state->unread = HPROBE_UNREAD_FAULT;
}

static __always_inline void add_thread_pointer(struct interpreter *state,
					       const struct hprobe_op *op)
{
	bool is_32bit = op->arg == sizeof(u32);

	state->value +=
		decode_thread_pointer(read_kernel_word(bpf_get_current_task() + op->imm), is_32bit);
	if (is_32bit)
		state->value = (u32)state->value;
}

#define ENTRY_VALUES_OFFSET(member) __builtin_offsetof(struct hprobe_entry_values, member)

/*
 * Load the word at @offset of the entry values. If it points into the stack of @goroutine, which
 * may be 0, follow that stack's moves as Go's runtime does. It is global, to be verified once.
 */
__noinline int hprobe_load_entry_value(struct interpreter *state, u64 offset, u64 goroutine)
{
	u64 low, high, new_high;

	if (!use_entry_values || !state || state->unread)
		return 0;
	if (!state->entry_values) {
		state->unread = HPROBE_UNREAD_UNAVAILABLE;
		return 0;
	}
	state->value = read_kernel_word(state->entry_values + offset);
	if (offset >= sizeof(struct hprobe_entry_values))
		bpf_probe_read_kernel(&state->unread, sizeof(state->unread),
				      (void *)state->entry_values + offset + sizeof(u64));
	if (!goroutine)
		return 0;
	low = read_kernel_word(state->entry_values + ENTRY_VALUES_OFFSET(go_stack.low));
	high = read_kernel_word(state->entry_values + ENTRY_VALUES_OFFSET(go_stack.high));
	if (state->value - low < high - low &&
	    !bpf_probe_read_user(&new_high, sizeof(new_high), (void *)goroutine + GO_STACK_HI))
		state->value += new_high - high;
	return 0;
}

/*
 * The lowest bit tells the two forms apart. A long string is a capacity, a length and a pointer.
 * A short one is twice its length in a byte, and then its text. It is global too.
 */
__noinline int hprobe_decode_libcxx_string(struct interpreter *state, u64 word_size)
{
	u64 length = 0;
	void *object;
	long error;

	if (!use_libcxx_strings || !state || state->unread)
		return 0;
	object = (void *)state->value;
	word_size = clamp_to(word_size, sizeof(u64));
	error = bpf_probe_read_user(&length, sizeof(u8), object);
	if (length & 1) {
		state->value = 0;
		error = bpf_probe_read_user(&length, word_size, object + word_size) ?:
				bpf_probe_read_user(&state->value, word_size,
						    object + 2 * word_size);
	} else {
		state->value++;
		length /= 2;
	}
	if (error)
		state->unread = HPROBE_UNREAD_FAULT;
	if (!state->counted)
		state->counted = clamp_to(length, HPROBE_MAX_STRING) + 1;
	return 0;
}

static __always_inline void compute_value(struct interpreter *state, const struct pt_regs *regs)
{
	const struct hprobe_op *op = accept_op(state, HPROBE_OP_UNAVAILABLE, HPROBE_OP_LENGTH);
	u64 reg;

	if (!op)
		return;
	switch (op->code) {
	case HPROBE_OP_UNAVAILABLE:
		state->unread = HPROBE_UNREAD_UNAVAILABLE;
		break;
	case HPROBE_OP_CONST:
		state->value = op->imm;
		break;
	case HPROBE_OP_REG:
	case HPROBE_OP_ADD_REG:
		reg = load_reg(regs, op->arg);
		state->value = op->code == HPROBE_OP_REG ? reg + op->imm :
							   state->value + (reg << op->imm);
		break;
	case HPROBE_OP_ADD:
		state->value += op->imm;
		break;
	case HPROBE_OP_ADD_TLS:
		if (use_tls)
			add_thread_pointer(state, op);
		break;
	case HPROBE_OP_LOAD:
		execute_load(state, op);
		break;
	case HPROBE_OP_PID:
		state->value = (u32)bpf_get_current_pid_tgid();
		break;
	case HPROBE_OP_CPU:
		state->value = bpf_get_smp_processor_id();
		break;
	case HPROBE_OP_SAVED:
		if (use_entry_values)
			hprobe_load_entry_value(state, op->imm, op->arg ? get_goroutine(regs) : 0);
		break;
	case HPROBE_OP_DURATION:
		if (use_entry_values)
			hprobe_load_entry_value(state, ENTRY_VALUES_OFFSET(duration), 0);
		break;
	case HPROBE_OP_LIBCXX_STRING:
		if (use_libcxx_strings)
			hprobe_decode_libcxx_string(state, op->arg);
		break;
	case HPROBE_OP_LENGTH:
		if (op->arg && (s64)state->value < 0)
			state->value = 0;
		/* One more than the limit shows that the rest is cut. */
		state->counted = clamp_to(state->value, HPROBE_MAX_BYTES + 1) + 1;
		break;
	}
}

static __always_inline void extract_bits(struct interpreter *state)
{
	const struct hprobe_op *op = accept_op(state, HPROBE_OP_UNSIGNED, HPROBE_OP_SIGNED);

	if (!op)
		return;
	state->value <<= 64 - op->arg - op->imm;
	if (op->code == HPROBE_OP_SIGNED)
		state->value = (s64)state->value >> (64 - op->arg);
	else
		state->value >>= 64 - op->arg;
}

/* Copy a string to the @capacity bytes at @to. Returns its length with the NUL, or an error. */
static __always_inline long copy_string(struct interpreter *state, u8 code, u8 *to, u64 capacity)
{
	void *from = (void *)state->value;
	u64 length;

	if (code == HPROBE_OP_COMM) {
		bpf_get_current_comm(to, HPROBE_COMM_SIZE);
	} else if (state->counted) {
		length = clamp_to(clamp_to(state->counted, capacity) - 1, string_limit - 1);
		to[length] = 0;
		if (read_memory(state, to, length, state->value))
			return -1;
	} else if (is_kernel_address(state, state->value)) {
		return bpf_probe_read_kernel_str(to, capacity, from);
	} else {
		return bpf_probe_read_user_str(to, capacity, from);
	}
	/* A copy onto itself finds the first NUL. */
	return bpf_probe_read_kernel_str(to, capacity, to);
}

static __always_inline void read_string(struct interpreter *state, const struct hprobe_op *op,
					u8 *to)
{
	long length;

	if (state->unread)
		return;
	/* One extra byte distinguishes a truncated string from one that fits exactly. */
	length = copy_string(state, op->code, to, clamp_to(op->imm + 1, string_limit));
	if (length < 0) {
		state->unread = HPROBE_UNREAD_FAULT;
		return;
	}
	if (length > op->imm) {
		state->unread = HPROBE_UNREAD_TRUNCATED;
		length = op->imm;
		to[clamp_to(length - 1, string_limit)] = 0;
	}
	/* Older kernels give 0 for a user's empty string. */
	state->length = length ?: 1;
}

static __always_inline void read_bytes(struct interpreter *state, const struct hprobe_op *op,
				       u8 *to)
{
	u64 length = clamp_to(clamp_to(state->counted - 1, op->imm), string_limit);

	state->length = 0;
	if (state->unread)
		return;
	if (read_memory(state, to, length, state->value) && length) {
		state->unread = HPROBE_UNREAD_FAULT;
		return;
	}
	state->length = length;
	if (state->counted - 1 > op->imm)
		state->unread = HPROBE_UNREAD_TRUNCATED;
}

/* Execute a string instruction, if one is next. Returns false if no buffer is free. */
static __always_inline bool fetch_string(struct interpreter *state)
{
	const struct hprobe_op *op = accept_op(state, HPROBE_OP_STRING, HPROBE_OP_COMM);
	struct record_buffer *buf;

	if (!op)
		return true;
	if (state->buffer == NO_BUFFER)
		state->buffer = acquire_buffer();
	buf = get_buffer(state->buffer);
	if (!buf)
		return false;
	if (use_bytes && op->code == HPROBE_OP_BYTES)
		read_bytes(state, op, buf->record + clamp_to(state->size, record_limit));
	else
		read_string(state, op, buf->record + clamp_to(state->size, record_limit));
	state->counted = 0;
	return true;
}

static __always_inline void open_record(struct interpreter *state)
{
	const struct hprobe_op *op = accept_op(state, HPROBE_OP_RECORD, HPROBE_OP_RECORD);

	if (op)
		state->size = op->imm;
}

/* Some readers of a record show only the text, so that holds the mark too. */
static __always_inline void mark_string(struct interpreter *state, u8 *to)
{
	static const char marks[][HPROBE_MARK_SIZE] = { HPROBE_FAULT_MARK,
							HPROBE_UNAVAILABLE_MARK };

	if (state->unread == HPROBE_UNREAD_FAULT || state->unread == HPROBE_UNREAD_UNAVAILABLE)
		state->length = bpf_probe_read_kernel_str(
			to, HPROBE_MARK_SIZE, marks[state->unread != HPROBE_UNREAD_FAULT]);
}

static __always_inline void store_field(struct interpreter *state)
{
	const struct hprobe_op *op = accept_op(state, HPROBE_OP_STORE, HPROBE_OP_STORE_STRING);
	struct record_buffer *buf = op ? get_buffer(state->buffer) : NULL;
	u64 value = state->unread ? 0 : state->value;
	u8 *to;

	if (!buf)
		return;
	to = buf->record + clamp_to(op->imm, record_limit);
	if (string_limit && op->code != HPROBE_OP_STORE) {
		if (op->code == HPROBE_OP_STORE_STRING)
			mark_string(state, buf->record + clamp_to(state->size, record_limit));
		value = state->length << 16 | state->size;
		state->size += state->length;
	}
	if (op->arg == sizeof(u8))
		*to = value;
	else if (op->arg == sizeof(__u16))
		*(__u16 *)to = value;
	else if (op->arg == sizeof(u32))
		*(u32 *)to = value;
	else
		*(u64 *)to = value;
	to[clamp_to(op->arg, sizeof(u64))] = state->unread;
	state->unread = HPROBE_READ;
}

static __always_inline void jump_to(struct interpreter *state, __u16 target)
{
	state->pc = target;
	state->unread = HPROBE_READ;
}

static __always_inline void jump_to_unknown(struct interpreter *state, const struct hprobe_op *op)
{
	state->has_unknown = true;
	jump_to(state, op->unknown);
}

static __always_inline bool test_relation(u64 value, const struct hprobe_op *op)
{
	switch (op->code) {
	case HPROBE_OP_EQUAL:
		return value == op->imm;
	case HPROBE_OP_BELOW:
		return value < op->imm;
	case HPROBE_OP_ABOVE:
		return value > op->imm;
	case HPROBE_OP_LESS:
		return (s64)value < (s64)op->imm;
	case HPROBE_OP_GREATER:
		return (s64)value > (s64)op->imm;
	default:
		return value & op->imm;
	}
}

static __always_inline void compare_value(struct interpreter *state)
{
	const struct hprobe_op *op = accept_op(state, HPROBE_OP_EQUAL, HPROBE_OP_ANY_BIT);

	if (!op)
		return;
	if (state->unread)
		jump_to_unknown(state, op);
	else
		jump_to(state, test_relation(state->value, op) ? op->yes : op->no);
}

/* Return the offset of the next @byte after the first byte of @word, or 8 if there is none. */
static __always_inline u32 find_byte(u8 byte, u64 word)
{
	u64 differences = (word >> 8) ^ (byte * EACH_BYTE);
	u64 zeros = (differences - EACH_BYTE) & ~differences & (0x80 * EACH_BYTE);

	return (((zeros & -zeros) - 1) & EACH_BYTE) * EACH_BYTE >> 56;
}

/* Backtrack: let the last star match @more further bytes, if there is a star and enough bytes. */
static __always_inline void handle_mismatch(struct interpreter *state, const struct hprobe_op *op,
					    u32 more)
{
	if (state->star_pc && state->star_pos + more < state->length) {
		state->pc = state->star_pc;
		state->star_pos += more;
		state->pos = state->star_pos;
	} else if (state->star_pc && state->unread) {
		jump_to_unknown(state, op);
	} else {
		jump_to(state, op->no);
	}
}

static __always_inline bool is_in_set(const struct interpreter *state, u8 byte)
{
	const struct hprobe_op *word = get_op(state, state->pc - 1 + byte / 64);

	return word && word->imm >> (byte % 64) & 1;
}

static __always_inline void start_match(struct interpreter *state)
{
	const struct hprobe_op *op = accept_op(state, HPROBE_OP_MATCH, HPROBE_OP_MATCH);

	if (!op)
		return;
	state->pos = 0;
	state->star_pc = 0;
	if (state->unread && state->unread != HPROBE_UNREAD_TRUNCATED)
		jump_to_unknown(state, op);
}

static __always_inline void match_star(struct interpreter *state)
{
	if (!accept_op(state, HPROBE_OP_STAR, HPROBE_OP_STAR))
		return;
	state->star_pc = state->pc;
	state->star_pos = state->pos;
}

/* Return the eight bytes of the string that are to be matched next. */
static __always_inline u64 peek_bytes(const struct interpreter *state)
{
	struct record_buffer *buf = get_buffer(state->buffer);

	return buf ? *(u64 *)(buf->record + clamp_to(state->pos, string_limit)) : 0;
}

static __always_inline bool is_after_star(const struct interpreter *state)
{
	return state->star_pc == state->pc - 1;
}

/* No literal or set holds a NUL, so none matches past the end. */
static __always_inline void match_bytes(struct interpreter *state)
{
	const struct hprobe_op *op = accept_op(state, HPROBE_OP_LITERAL, HPROBE_OP_SET);
	u64 next;

	if (!op)
		return;
	next = peek_bytes(state);
	if (op->code == HPROBE_OP_LITERAL) {
		if ((next ^ op->imm) << (64 - 8 * op->arg))
			handle_mismatch(state, op,
					is_after_star(state) ? find_byte(op->imm, next) : 1);
		else
			state->pos += op->arg;
	} else if (is_in_set(state, next)) {
		state->pos++;
		state->pc += HPROBE_SET_OPS - 1;
	} else {
		handle_mismatch(state, op, 1);
	}
}

static __always_inline void end_match(struct interpreter *state)
{
	const struct hprobe_op *op = accept_op(state, HPROBE_OP_END, HPROBE_OP_END);

	if (!op)
		return;
	/* A final star matches all the rest, even what was not read. */
	if (is_after_star(state) || !((u8)peek_bytes(state) || state->unread))
		jump_to(state, op->yes);
	else
		handle_mismatch(state, op, 1);
}

struct run {
	struct interpreter *state;
	const struct pt_regs *regs;
};

/* Returns whether the program has ended. */
static long run_iteration(u32 iteration, struct run *run)
{
	struct interpreter *state = run->state;

	execute_jump(state);
	if (use_stores)
		open_record(state);
	compute_value(state, run->regs);
	extract_bits(state);
	if (string_limit && !fetch_string(state))
		return 1;
	if (use_patterns) {
		start_match(state);
		match_star(state);
		match_bytes(state);
		match_bytes(state);
		match_star(state);
		end_match(state);
	}
	if (use_filters)
		compare_value(state);
	if (use_stores)
		store_field(state);
	return state->pc >= HPROBE_REJECT;
}

/* Every supported kernel recognizes a global function's context argument by this name. */
struct bpf_user_pt_regs_t {
	struct pt_regs regs;
};

/* Set state->pc to HPROBE_ACCEPT or HPROBE_REJECT, unless no buffer is free or MAX_STEPS pass. */
__noinline int hprobe_run_bytecode(struct bpf_user_pt_regs_t *ctx, struct interpreter *state)
{
	struct run run = { state, &ctx->regs };

	if (use_ops && state)
		bpf_loop(MAX_STEPS, run_iteration, &run, 0);
	return 0;
}

#endif /* __HIDDEN_PROBE_INTERPRETER_H */
