// SPDX-License-Identifier: GPL-2.0
/*
 * Makes nested calls and spans. It prints the path of each call of a fn_* function,
 * as the program itself has tracked it.
 *
 * Usage: nesting SCENARIO [COUNT]
 */
#include <csetjmp>
#include <cstdlib>
#include <string>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#define PROBED extern "C" [[gnu::noipa]] void

using Action = void (*)();

static thread_local std::string path;
static std::jmp_buf jump_buffer;

/* Its destructor also keeps the last call of a function from being a tail call. */
class Call
{
	size_t caller_length = path.size();

public:
	explicit Call(const char *name)
	{
		path += (path.empty() ? "" : ";") + std::string(name);
		std::string line = path + "\n";

		if (write(STDOUT_FILENO, line.data(), line.size()) < 0)
			std::abort();
	}

	~Call()
	{
		path.resize(caller_length);
	}
};

PROBED fn_leaf()
{
	Call call(__func__);

	getppid();
}

PROBED fn_sleep()
{
	Call call(__func__);

	usleep(20'000);
}

PROBED fn_scope(int depth, Action action)
{
	Call call(__func__);

	fn_leaf();
	if (depth)
		fn_scope(depth - 1, action);
	else if (action)
		action();
	fn_leaf();
}

PROBED fn_outer(Action action)
{
	Call call(__func__);

	fn_leaf();
	action();
}

/* It leaves the stack of an earlier call unchanged, and calls fn_leaf() below it. */
[[gnu::noipa]] static void call_below_buffer()
{
	char buffer[4096];

	asm volatile("" : : "r"(buffer));
	fn_leaf();
	asm volatile("");
}

static void run_recursion()
{
	fn_leaf();
	fn_scope(2, nullptr);
	call_below_buffer();
	fn_outer([] { fn_scope(0, call_below_buffer); });
}

static void run_threads(int count)
{
	std::vector<std::jthread> threads;

	for (int i = 0; i < 4; i++)
		threads.emplace_back([count] {
			for (int j = 0; j < count; j++)
				run_recursion();
		});
}

static void run_fork()
{
	static pid_t child;

	fn_scope(1, [] { child = fork(); });
	fn_leaf();
	if (!child)
		_exit(0);
	waitpid(child, nullptr, 0);
}

static void run_exceptions()
{
	for (int i = 0; i < 4; i++) {
		try {
			fn_scope(i, [] { throw 0; });
		} catch (int) {
			if (i % 2)
				call_below_buffer();
		}
	}
	fn_leaf();
}

static void run_longjmp()
{
	static const size_t length = path.size();

	if (!setjmp(jump_buffer))
		fn_scope(2, [] { std::longjmp(jump_buffer, 1); });
	path.resize(length);
	fn_leaf();
	call_below_buffer();
}

/* The stack cannot show that this call of fn_scope() has ended. */
[[gnu::noipa]] static void jump_from_below_buffer()
{
	char buffer[2048];

	asm volatile("" : : "r"(buffer));
	fn_scope(0, [] { std::longjmp(jump_buffer, 1); });
	asm volatile("");
}

static void run_hidden_exit()
{
	if (!setjmp(jump_buffer))
		jump_from_below_buffer();
	path.clear();
	call_below_buffer();
	fn_leaf();
}

PROBED jump_direct()
{
	fn_leaf();
}

PROBED jump_indirect(Action action)
{
	action();
}

static void run_tail_calls()
{
	for (int i = 0; i < 2; i++) {
		jump_direct();
		jump_indirect(fn_leaf);
		fn_leaf();
	}
}

PROBED start_request(int id, const char *kind)
{
	DTRACE_PROBE2(nesting, request_start, id, kind);
}

PROBED finish_request(long id, const char *kind)
{
	DTRACE_PROBE2(nesting, request_done, id, kind);
}

[[gnu::noipa]] static void serve_nested(int depth)
{
	start_request(depth, "nested");
	if (depth)
		serve_nested(depth - 1);
	finish_request(depth, "nested");
	asm volatile("");
}

/* One end has no start, two starts have no end, and 3 + 1 spans are complete. */
static void run_spans()
{
	finish_request(-1, "stray");
	serve_nested(2);
	start_request(10, "dropped");
	start_request(11, "slow");
	usleep(20'000);
	finish_request(11, "slow");
	start_request(12, "open");
	asm volatile("");
}

/* Another thread ends the requests, in reverse order. The first has no end, and one no start. */
static void run_queue()
{
	static const char *const kinds[] = { "a", "b", "ab", "ba", "c" };

	for (int i = 0; i < 4; i++)
		start_request(-i, kinds[i]);
	std::jthread([] {
		for (int i = 4; i > 0; i--)
			finish_request(-i, std::string(kinds[i]).c_str());
	}).join();
}

int main(int argc, char **argv)
{
	std::string scenario = argc > 1 ? argv[1] : "";

	if (scenario == "threads") {
		run_threads(argc > 2 ? std::atoi(argv[2]) : 1);
		run_fork();
	} else if (scenario == "exceptions") {
		fn_outer(run_exceptions);
		fn_outer(run_longjmp);
	} else if (scenario == "hidden-exit") {
		run_hidden_exit();
	} else if (scenario == "tail-calls") {
		run_tail_calls();
	} else if (scenario == "sleep") {
		fn_outer([] { fn_scope(0, fn_sleep); });
	} else if (scenario == "spans") {
		std::jthread first(run_spans), second(run_spans);
	} else if (scenario == "queue") {
		run_queue();
	} else {
		return EXIT_FAILURE;
	}
}
