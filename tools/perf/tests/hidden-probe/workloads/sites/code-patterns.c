// SPDX-License-Identifier: GPL-2.0
/*
 * Runs the functions of entries.S and exits.S, and fails if one gives a wrong
 * result. With an argument, lists each with its calls and its kind of site.
 */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unwind.h>

#define ROUNDS 10
#define RESULT 42

typedef long (*pattern_fn)(long round, void *null);

struct pattern {
	const char *name;
	const char *site;
	pattern_fn run;
	pattern_fn other;
	long calls;
};

extern const struct pattern __start_patterns[], __stop_patterns[];
/* From the start of its function. A pointer would be another entry into it. */
extern const int landing_pad;

static sigjmp_buf escape;

_Unwind_Reason_Code run_personality(int version, _Unwind_Action actions,
				    _Unwind_Exception_Class class,
				    struct _Unwind_Exception *exception,
				    struct _Unwind_Context *context)
{
	(void)version;
	(void)class;
	(void)exception;
	if (actions & _UA_SEARCH_PHASE)
		return _URC_HANDLER_FOUND;
	_Unwind_SetIP(context, _Unwind_GetRegionStart(context) + landing_pad);
	return _URC_INSTALL_CONTEXT;
}

void raise_exception(void)
{
	static struct _Unwind_Exception exception;

	_Unwind_RaiseException(&exception);
	abort();
}

static void jump_out(int signal)
{
	siglongjmp(escape, signal);
}

static void check_function(const char *name, pattern_fn fn, long round)
{
	if (fn && !sigsetjmp(escape, 1) && fn(round, NULL) != RESULT) {
		fprintf(stderr, "%s gave a wrong result\n", name);
		exit(1);
	}
}

int main(int argc, char **argv)
{
	(void)argv;
	signal(SIGSEGV, jump_out);
	signal(SIGFPE, jump_out);

	for (const struct pattern *pattern = __start_patterns; pattern < __stop_patterns;
	     pattern++) {
		if (argc > 1) {
			printf("%s %ld %s\n", pattern->name, ROUNDS * pattern->calls,
			       pattern->site);
			continue;
		}
		for (long round = 0; round < ROUNDS; round++) {
			check_function(pattern->name, pattern->run, round);
			check_function(pattern->name, pattern->other, round);
		}
	}
	return 0;
}
