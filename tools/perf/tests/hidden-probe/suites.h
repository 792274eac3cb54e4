/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_TESTS_HIDDEN_PROBE_SUITES_H
#define __PERF_TESTS_HIDDEN_PROBE_SUITES_H

#include <stddef.h>
#include "tests/tests.h"

DECLARE_SUITE(hidden_probe_spec);
DECLARE_SUITE(hidden_probe_resolve);
DECLARE_SUITE(hidden_probe_analysis);
DECLARE_SUITE(hidden_probe_args);
DECLARE_SUITE(hidden_probe_frontend);

int test__hidden_probe_tracefs(struct test_suite *test, int subtest);

#endif /* __PERF_TESTS_HIDDEN_PROBE_SUITES_H */
