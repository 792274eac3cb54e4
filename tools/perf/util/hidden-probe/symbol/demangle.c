// SPDX-License-Identifier: GPL-2.0
/*
 * A mangled name refers back to its own parts, so its expansion can be exponential
 * in its length. __cxa_demangle() has no limit. The callback interface of the same
 * demangler allocates only on the stack, so a longjmp() can abort it at any time:
 * from the callback when the output is too long, and from a CPU timer when it
 * traverses the expansion without output, as it does to find a parameter pack.
 */
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include "util/demangle-cxx.h"
#include "demangle.h"

#ifdef HAVE_CXA_DEMANGLE_SUPPORT

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

#define TIMEOUT_SIGNAL SIGRTMIN

constexpr long TIMEOUT_NS = 20'000'000;
/* After this many timeouts, symbols that need the timer stay mangled. */
constexpr int MAX_TIMEOUTS = 16;
/* Each back reference ends in '_'. Up to this count, the expansion is small and needs no timer. */
constexpr int MAX_UNTIMED_REFERENCES = 16;

/* From libsupc++.a, which has no header for it. Returns 0 on success. */
int demangle_with_callback(const char *symbol,
			   void (*callback)(const char *text, size_t len, void *data),
			   void *data) __asm__("__gcclibcxx_demangle_callback");

struct output {
	size_t len;
	char text[HPROBE_MAX_DEMANGLED_SIZE];
};

static thread_local sigjmp_buf abort_context;
static thread_local atomic_bool is_demangling;
static atomic_int timeout_count;

static void append_output(const char *text, size_t len, void *data)
{
	struct output *output = data;

	if (len >= sizeof(output->text) - output->len)
		siglongjmp(abort_context, 1);
	memcpy(output->text + output->len, text, len);
	output->len += len;
}

static void handle_timeout(int)
{
	if (!is_demangling)
		return;
	timeout_count++;
	siglongjmp(abort_context, 1);
}

static bool needs_timer(const char *symbol)
{
	int reference_count = 0;

	for (const char *s = symbol; (s = strchr(s, '_')); s++)
		reference_count++;
	return reference_count > MAX_UNTIMED_REFERENCES;
}

static bool start_timer(timer_t *timer)
{
	const struct itimerspec timeout = { { .tv_nsec = TIMEOUT_NS }, { .tv_nsec = TIMEOUT_NS } };
	const struct sigaction action = { .sa_handler = handle_timeout, .sa_flags = SA_NODEFER };
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TIMEOUT_SIGNAL };
	static thread_local bool has_handler;
	sigset_t signals;

	if (!has_handler) {
		sigemptyset(&signals);
		sigaddset(&signals, TIMEOUT_SIGNAL);
		has_handler = !sigaction(TIMEOUT_SIGNAL, &action, NULL) &&
			      !pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
	}
	event.sigev_notify_thread_id = gettid();
	if (!has_handler || timer_create(CLOCK_THREAD_CPUTIME_ID, &event, timer))
		return false;
	if (!timer_settime(*timer, 0, &timeout, NULL))
		return true;
	timer_delete(*timer);
	return false;
}

static bool run_demangler(const char *symbol, struct output *output)
{
	int ret;

	output->len = 0;
	if (sigsetjmp(abort_context, /*savemask=*/0)) {
		is_demangling = false;
		return false;
	}
	is_demangling = true;
	ret = demangle_with_callback(symbol, append_output, output);
	is_demangling = false;
	return !ret;
}

char *hprobe_demangle_cxx(const char *symbol)
{
	struct output output;
	bool is_complete;
	timer_t timer;

	/* The demangler also accepts a type, and would turn a function "f" into "float". */
	if (symbol[0] != '_' || (symbol[1] != 'Z' && symbol[1] != 'G'))
		return NULL;
	if (!needs_timer(symbol)) {
		is_complete = run_demangler(symbol, &output);
	} else {
		if (timeout_count >= MAX_TIMEOUTS || !start_timer(&timer))
			return NULL;
		is_complete = run_demangler(symbol, &output);
		timer_delete(timer);
	}
	return is_complete ? strndup(output.text, output.len) : NULL;
}

#else

char *hprobe_demangle_cxx(const char *symbol)
{
	return cxx_demangle_sym(symbol, /*params=*/true, /*modifiers=*/true);
}

#endif /* HAVE_CXA_DEMANGLE_SUPPORT */
