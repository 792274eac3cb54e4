#!/bin/bash
# hidden probe: the demangler runs in bounded time and memory
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"
# shellcheck source=../lib/hidden-probe-rows.sh
. "$(dirname "$0")/../lib/hidden-probe-rows.sh"

PROGRAM=$W/symbols/expansion

# Either symbol would take an unbounded demangler hours of CPU time.
limit_cpu_time()
{
	ulimit -t 5
}

# get_symbol FUNCTION: its longest mangled name.
get_symbol()
{
	nm "$PROGRAM" | grep -oE "_Z11$1.{100,}"
}

test_mangled_names_are_events()
{
	local function event

	need_host
	limit_cpu_time
	for function in long_output long_search; do
		event=uprobe:$PROGRAM:$(get_symbol "$function")
		expect_equal "stat $function" 10 "$(get_counts -e "$event" "$PROGRAM")"
		perf probe-stat -j -o out --latency -e "$event" "$PROGRAM"
		expect_equal "probe-stat $function" 10 "$(jq '."latency-ns".calls' out)"
		perf trace -o out -e "$event" "$PROGRAM"
		expect_equal "trace $function" 10 "$(grep -c "$function" out)"
	done
	expect_equal glob "10 10" "$(get_counts -e "uprobe:$PROGRAM:_Z11long_*S_*" "$PROGRAM")"
}

test_source_name_is_inexact()
{
	need_host
	limit_cpu_time
	expect_rows "$PROGRAM" long_output=inexact:10 main=1
	expect_rejection "exceeds the demangler's limits" stat -e "uprobe:$PROGRAM:long_search"
}

test_symbol_table_is_loaded()
{
	local symbol

	need_host
	limit_cpu_time
	symbol=$(get_symbol long_search)
	perf --buildid-dir cache record -q -e "uprobe:$PROGRAM:$symbol" "$PROGRAM"
	expect_equal samples 10 "$(perf script -F ip,sym | grep -c "$symbol")"
	perf list "uprobe:$PROGRAM:*" >out
	expect_text out 'long_search'
	expect_rejection 'Did you mean: main' stat -e "uprobe:$PROGRAM:mian"
}

run_cases
