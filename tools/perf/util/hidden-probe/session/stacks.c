// SPDX-License-Identifier: GPL-2.0
/* Converts the frames of the keys "caller" and "stack" to lists of names. */
#include <errno.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/bpf_skel/hidden_probe/stack_abi.h"
#include "util/hidden-probe/core/group.h"
#include "session.h"
#include "symbolizer.h"

/* It stands for one or more frames. */
static const char unknown_name[] = "[unknown]";
static const char truncated_name[] = "[truncated]";

/* The functions that call main(), or the first function of a thread. */
static const char *const user_roots[] = {
	"__libc_start_call_main",
	"__libc_start_main",
	"_start",
	"start_thread",
	"execute_native_thread_routine",
	"__start_context",
	"runtime.goexit",
	"runtime.mstart",
	"runtime.rt0_go",
	NULL,
};
static const char *const kernel_roots[] = {
	"kthread",
	"ret_from_fork",
	"cpu_startup_entry",
	NULL,
};

struct stack {
	struct hprobe_symbolizer *symbolizer;
	/* Innermost first. Each user frame may be followed by a gap. */
	const char *names[3 * HPROBE_MAX_STACK_DEPTH + 8];
	size_t nr;
};

static bool is_listed(const char *name, const char *const *list)
{
	while (*list && strcmp(name, *list))
		list++;
	return *list;
}

static void add_name(struct stack *stack, const char *name)
{
	if (name || !stack->nr || stack->names[stack->nr - 1] != unknown_name)
		stack->names[stack->nr++] = name ?: unknown_name;
}

/* @frames has the return address at the site or 0, and then the kernel's call chain. */
static void add_kernel_frames(struct stack *stack, const u64 *frames, size_t nr)
{
	for (size_t i = 0; i < nr; i++) {
		const char *name;

		/* An unwinder that follows frame pointers omits the return address at an entry. */
		if (!(frames[i] & HPROBE_FRAME_KERNEL) || (i == 1 && frames[1] == frames[0]))
			continue;
		name = hprobe_symbolizer__describe(stack->symbolizer, frames[i], false)->name;
		if (!name || !hprobe_is_return_trampoline(name))
			add_name(stack, name);
	}
}

/* The frame pointer of a function that has none of its own skips at least its caller. */
static void add_user_frame(struct stack *stack, const struct hprobe_stack_frame *frame)
{
	add_name(stack, frame->name);
	if (frame->layout >= HPROBE_LAYOUT_NO_FRAME_POINTER)
		add_name(stack, NULL);
}

/* Add the function that entered the kernel. A system call's wrapper often has an empty frame. */
static void add_interrupted_function(struct stack *stack, u64 pc, u64 top_of_stack)
{
	const struct hprobe_stack_frame *frame =
		hprobe_symbolizer__describe(stack->symbolizer, pc, true);

	if (top_of_stack == HPROBE_FRAME_UNKNOWN ||
	    (frame->layout != HPROBE_LAYOUT_EMPTY && frame->layout != HPROBE_LAYOUT_UNKNOWN)) {
		add_user_frame(stack, frame);
		return;
	}
	add_name(stack, frame->name);
	add_user_frame(stack, hprobe_symbolizer__describe(stack->symbolizer, top_of_stack, false));
}

/*
 * End the user part of @stack, which starts at index @first, at main() or at a root. Returns
 * false if it has neither. The frames past a gap then come from an arbitrary register value,
 * unless they filled the stack to its maximum depth.
 */
static bool trim_user_frames(struct stack *stack, size_t first, bool is_full)
{
	size_t main_end = 0, first_gap = 0, i;

	for (i = first; i < stack->nr && !is_listed(stack->names[i], user_roots); i++) {
		if (!strcmp(stack->names[i], "main"))
			main_end = i + 1;
		if (!first_gap && stack->names[i] == unknown_name)
			first_gap = i;
	}
	if (main_end || (i < stack->nr && (!i || stack->names[i - 1] != unknown_name))) {
		stack->nr = main_end ?: i + 1;
		return true;
	}
	if (first_gap && !is_full)
		stack->nr = first_gap;
	return false;
}

static bool has_kernel_root(const struct stack *stack)
{
	for (size_t i = 0; i < stack->nr; i++) {
		if (is_listed(stack->names[i], kernel_roots))
			return true;
	}
	return false;
}

/* Returns whether the stack is complete. */
static bool add_frames(struct stack *stack, const u64 *frames, size_t nr, u32 max_depth)
{
	const struct hprobe_stack_frame *site;
	size_t nr_user = 0, nr_kernel, first;
	bool is_full;

	while (frames[nr_user] < HPROBE_FRAME_SITE)
		nr_user++;
	nr_kernel = nr - nr_user - 1;
	is_full = nr_user >= max_depth;
	site = hprobe_symbolizer__describe(stack->symbolizer, frames[nr_user], true);
	if (site->inlined_name)
		add_name(stack, site->inlined_name);
	first = stack->nr;
	add_name(stack, site->name);

	if (nr_kernel) {
		add_kernel_frames(stack, frames + nr_user + 1, nr_kernel);
		if (!nr_user || nr_kernel >= max_depth)
			return has_kernel_root(stack);
		first = stack->nr;
		nr_user -= 2;
		add_interrupted_function(stack, frames[nr_user + 1], frames[nr_user]);
	}
	while (nr_user--)
		add_user_frame(stack, hprobe_symbolizer__describe(stack->symbolizer,
								  frames[nr_user], false));
	return trim_user_frames(stack, first, is_full);
}

/* Returns the number of frames in @key, whose data may be unaligned. */
static size_t copy_frames(u64 *frames, const struct hprobe_key *key)
{
	memcpy(frames, key->data, key->length);
	return key->length / sizeof(*frames);
}

void hprobe_session__format_caller(struct hprobe_session *session, struct hprobe_key *key)
{
	u64 frames[HPROBE_MAX_CALLER_FRAMES];
	size_t nr = copy_frames(frames, key);
	struct stack stack;

	stack.symbolizer = session->symbolizer;
	stack.nr = 0;
	if (nr > 1 || frames[0] & HPROBE_FRAME_KERNEL)
		add_kernel_frames(&stack, frames, nr);
	else
		add_name(&stack,
			 hprobe_symbolizer__describe(stack.symbolizer, frames[0], false)->name);
	key->kind = HPROBE_VALUE_STRING;
	key->data = stack.nr ? stack.names[0] : unknown_name;
	key->length = strlen(key->data);
}

int hprobe_session__format_stack(struct hprobe_session *session, struct hprobe_key *key,
				 char **text)
{
	u64 frames[2 * HPROBE_MAX_STACK_DEPTH + 2];
	size_t nr = copy_frames(frames, key), length = 0;
	struct stack stack;
	char *end;

	stack.symbolizer = session->symbolizer;
	stack.nr = 0;
	if (!add_frames(&stack, frames, nr, session->backend->max_stack)) {
		stack.nr -= stack.names[stack.nr - 1] == unknown_name;
		add_name(&stack, truncated_name);
	}

	for (size_t i = 0; i < stack.nr; i++)
		length += strlen(stack.names[i]) + 1;
	end = realloc(*text, length + 1);
	if (!end)
		return -ENOMEM;
	*text = end;
	*key = (struct hprobe_key){ end, length, .kind = HPROBE_VALUE_LIST };
	while (stack.nr--)
		end = stpcpy(end, stack.names[stack.nr]) + 1;
	*end = '\0';
	return 0;
}
