/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The instructions that arguments and filters compile to.
 *
 * A site's program starts with a jump to the part that fills a record. Its
 * filter comes next. Targets count from the start of the program, so that sites
 * can share one. The first jump's imm is the index of the last instruction that
 * may fault, or 0. Its no is the start of the save part, or 0. That part comes last,
 * and fills a struct hprobe_entry_values at the entry of a return event's function.
 */
#ifndef __PERF_HIDDEN_PROBE_OPS_H
#define __PERF_HIDDEN_PROBE_OPS_H

#include "group_abi.h"

#include <linux/types.h>

/* Spare bytes in front of a record, for the code that writes the sample. */
constexpr int HPROBE_RECORD_HEAD = 64;
/* The common fields of a tracepoint, and __probe_ip. */
constexpr int HPROBE_RECORD_FIXED = 16;
constexpr int HPROBE_MAX_RECORD = 8192;
/* With its NUL. */
constexpr int HPROBE_MAX_STRING = 4096;
/* Of a field with raw bytes. */
constexpr int HPROBE_MAX_BYTES = 4096;
/* Buffers beyond one for each CPU, for programs that were preempted while holding one. */
constexpr int HPROBE_SPARE_BUFFERS = 128;
/* The verifier must see that a word and a byte fit at any offset. */
constexpr int HPROBE_BUFFER_SLACK = 16;
constexpr int HPROBE_COMM_SIZE = 16;

#define HPROBE_FAULT_MARK "(fault)"
#define HPROBE_UNAVAILABLE_MARK "(unavailable)"
constexpr int HPROBE_MARK_SIZE = 16;

/* The byte that follows each field of a record. */
enum hprobe_unread : __u8 {
	HPROBE_READ,
	HPROBE_UNREAD_FAULT,	   /* its memory is not mapped, or not paged in */
	HPROBE_UNREAD_UNAVAILABLE, /* it has no location at this site */
	HPROBE_UNREAD_TRUNCATED,   /* only the start of this string was read */
};

enum hprobe_opcode : __u8 {
	/* The interpreter selects these by ranges, so each kind must be contiguous. */
	HPROBE_OP_JUMP,

	/* These compute a value. */
	HPROBE_OP_UNAVAILABLE,
	HPROBE_OP_CONST,   /* value = imm */
	HPROBE_OP_REG,	   /* value = register arg + imm */
	HPROBE_OP_ADD_REG, /* value += register arg << imm */
	HPROBE_OP_ADD,	   /* value += imm */
	HPROBE_OP_ADD_TLS, /* value += the thread pointer of arg bytes, from imm in task_struct */
	HPROBE_OP_LOAD,	   /* value = the arg bytes at value + imm */
	HPROBE_OP_PID,
	HPROBE_OP_CPU,
	/* value = the word saved at offset imm. If arg, it may point into a goroutine's stack. */
	HPROBE_OP_SAVED,
	HPROBE_OP_DURATION,
	/* value = the text of libc++'s std::string at value, whose words have arg bytes */
	HPROBE_OP_LIBCXX_STRING,
	HPROBE_OP_LENGTH,   /* the next string has no NUL, and value is its length, signed if arg */
	HPROBE_OP_UNSIGNED, /* value = its arg bits from bit imm on */
	HPROBE_OP_SIGNED,   /* the same, with the sign extended */

	/* These read a string. It goes after what the buffer holds, and takes imm bytes at most. */
	HPROBE_OP_STRING, /* from value */
	HPROBE_OP_BYTES,  /* from value, NULs included */
	HPROBE_OP_COMM,

	/* These write a record. */
	HPROBE_OP_RECORD,	/* strings start at imm. If arg, this starts the save part */
	HPROBE_OP_STORE,	/* arg bytes of the value, at imm */
	HPROBE_OP_STORE_BYTES,	/* where the bytes are, at imm */
	HPROBE_OP_STORE_STRING, /* where the string is, at imm */

	/* These compare the value with imm, and go to yes, no or unknown. */
	HPROBE_OP_EQUAL,
	HPROBE_OP_BELOW,
	HPROBE_OP_ABOVE,
	HPROBE_OP_LESS,
	HPROBE_OP_GREATER,
	HPROBE_OP_ANY_BIT,

	/* These match the string piece by piece. The last one is HPROBE_OP_END. */
	HPROBE_OP_MATCH,   /* goes to unknown if there is no string */
	HPROBE_OP_LITERAL, /* the arg bytes of imm */
	HPROBE_OP_SET,	   /* one byte of a bitmap, in imm of this and the next three */
	HPROBE_OP_STAR,
	HPROBE_OP_END,
};

constexpr int HPROBE_SET_OPS = 4;

/* Targets that end the program. Every other one is below them. */
constexpr int HPROBE_REJECT = 0xfffe;
constexpr int HPROBE_ACCEPT = 0xffff;

struct hprobe_op {
	__u8 code;
	__u8 arg;
	__u16 yes;
	__u16 no;
	__u16 unknown;
	__u64 imm;
};

/* The state of a call in progress. Each saved word follows, with its enum hprobe_unread. */
struct hprobe_entry_values {
	__u64 start;	/* in ns */
	__u64 duration; /* set at the return */
	/* The bounds of a goroutine's stack at the entry, as at the start of Go's struct g. */
	struct {
		__u64 low;
		__u64 high;
	} go_stack;
	__u64 creator; /* this and @epoch are as in struct frame */
	__u32 epoch;
};

constexpr int HPROBE_SAVED_SLOT_SIZE = sizeof(__u64) + sizeof(enum hprobe_unread);

/* A scratch buffer. The size of @record depends on the run. */
struct record_buffer {
	__u32 busy;
	__u32 index;
	struct hprobe_key_cursor cursor;
	__u8 head[HPROBE_RECORD_HEAD];
	__u8 record[];
};

#endif /* __PERF_HIDDEN_PROBE_OPS_H */
