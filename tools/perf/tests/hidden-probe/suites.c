// SPDX-License-Identifier: GPL-2.0
/* The C suites, in the form that tests/builtin-test.c takes. */
#include "util/evsel.h"
#include "suites.h"

struct test_suite *hidden_probe_tests[] = {
	&suite__hidden_probe_spec, &suite__hidden_probe_resolve,  &suite__hidden_probe_analysis,
	&suite__hidden_probe_args, &suite__hidden_probe_frontend, NULL,
};
