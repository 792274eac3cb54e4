// SPDX-License-Identifier: GPL-2.0
// Throws through its own functions and through qsort(), and cancels threads in
// read(). Half of the calls return. It fails unless every destructor has run.
#include <cstdlib>
#include <pthread.h>
#include <unistd.h>

#define PROBED extern "C" __attribute__((__noipa__))

static const int rounds = 10;
static int destroyed;
static int pipe_ends[2];

struct guard {
	~guard()
	{
		destroyed++;
	}
};

PROBED int thrower(int n)
{
	if (n & 1)
		throw n;
	return n;
}

PROBED int passer(int n)
{
	guard scope_guard;

	return thrower(n) + 1;
}

PROBED int catcher(int n)
{
	try {
		return passer(n);
	} catch (int) {
		return -1;
	}
}

// It ends in an indirect tail call if @callee is not null.
PROBED int dispatcher(int (*callee)(int), int n)
{
	return callee ? callee(n) : 0;
}

PROBED int unused_dispatcher(int (*callee)(int), int n)
{
	return callee ? callee(n) : 0;
}

static int compare_or_throw(const void *a, const void *)
{
	if (*static_cast<const int *>(a) & 1)
		throw 0;
	return 0;
}

PROBED void *reader(void *cancelled)
{
	guard scope_guard;
	char byte;

	// The cancellation is acted on inside read().
	if (cancelled)
		pthread_cancel(pthread_self());
	else if (write(pipe_ends[1], "", 1) != 1)
		abort();
	if (read(pipe_ends[0], &byte, 1) != 1)
		abort();
	return nullptr;
}

int main()
{
	if (pipe(pipe_ends))
		return 1;
	for (int n = 0; n < rounds; n++) {
		int pair[] = { n, n };
		pthread_t thread;

		catcher(n);
		unused_dispatcher(nullptr, n);
		try {
			dispatcher([](int value) { return value & 1 ? throw value : value; }, n);
		} catch (int) {
		}
		try {
			qsort(pair, 2, sizeof(*pair), compare_or_throw);
		} catch (int) {
			destroyed++;
		}
		if (pthread_create(&thread, nullptr, reader, n & 1 ? pair : nullptr) ||
		    pthread_join(thread, nullptr))
			return 1;
	}
	return destroyed != 2 * rounds + rounds / 2;
}
