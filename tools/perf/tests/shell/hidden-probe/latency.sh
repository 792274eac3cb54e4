#!/bin/bash
# hidden probe: --latency
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"
# shellcheck source=../lib/hidden-probe-calls.sh
. "$(dirname "$0")/../lib/hidden-probe-calls.sh"

# The percentiles lie within 7% of the caller's own, less the cost of the probes.
check_percentiles()
{
	local name rank true_ns actual floor

	expect_equal calls 50 "$(query_json '."latency-ns".calls')"
	expect_equal "calls in buckets" 50 "$(query_json '[."latency-ns".buckets[][2]] | add')"
	while read -r name rank floor; do
		true_ns=$(sort -n stdout | sed -n "${rank}p")
		actual=$(query_json ".\"latency-ns\".$name")
		if ((actual > true_ns * 107 / 100 || actual < floor * 930000)); then
			fail_case "$name is $actual ns, of a $floor ms sleep that took $true_ns ns"
		fi
	done <<-EOF
		min 1 1
		p50 25 10
		p99 50 100
		max 50 100
	EOF
}

test_percentiles_in_c()
{
	run_probe_stat --latency -e "uprobe:$W/targets/sleeps:sleep_ms" -- "$W/targets/sleeps" mix
	check_percentiles
}

test_percentiles_in_cxx_with_exceptions()
{
	need_host
	run_probe_stat --latency -e "uprobe:$W/targets/sleeps-c++:timer::sleep_ms" \
		-- "$W/targets/sleeps-c++"
	check_percentiles
	expect_equal "hits, and calls that threw" "60 10" \
		"$(query_json '.hits, ."latency-ns".unreturned')"
}

test_percentiles_in_go()
{
	local program

	need_host
	for program in "$W"/targets/sleeps-go{,-current}; do
		run_probe_stat --latency -e "uprobe:$program:main.sleepMs" -- "$program"
		check_percentiles
		expect_equal "hits in $program" 50 "$(query_json .hits)"
	done
}

query_latency()
{
	query_json "select(.event | endswith(\":$1\")) | .hits, (.\"latency-ns\" | $2)"
}

test_calls_pair_with_their_own_returns()
{
	cp "$W/targets/sleeps" .
	run_probe_stat --latency -e uprobe:./sleeps:descend,uprobe:./sleeps:maybe_longjmp \
		-e uretprobe:./sleeps:tail_call_sleep -- ./sleeps
	# Four threads at each of 20 depths: 4 * (1 + ... + 20) ms.
	expect_equal recursion "80 80 true true true" "$(query_latency descend \
		'.calls, .total >= 840e6, .max >= 20e6, .min * 4 < .max')"
	expect_equal longjmp "8 5 3 true" \
		"$(query_latency maybe_longjmp '.calls, .unreturned, .max < 300e6')"
	expect_equal "tail call" "5 5 true" "$(query_latency tail_call_sleep '.calls, .min >= 5e6')"
}

test_event_without_a_return_is_rejected()
{
	need_host
	use_calls
	expect_rejection "needs a function's return" probe-stat --latency -e usdt:./calls:tick
	expect_rejection "needs a function's return" probe-stat --latency -e "$HIT+4"
}

test_full_table_of_calls()
{
	cp "$W/targets/sleeps" .
	printf '[probe]\nmax-calls = 4\n' >config
	PERF_CONFIG=$PWD/config run_probe_stat --latency -e uprobe:./sleeps:descend -- ./sleeps
	expect_equal "hits, and calls timed or not" "80 80 true" \
		"$(query_latency descend '.calls + .untimed, .untimed > 0')"
}

test_text_and_intervals()
{
	need_host
	use_calls
	perf probe-stat --latency -o out -e "$HIT" -- ./calls call 100
	expect_text out "calls +total +min +p50 +p99 +max"
	expect_text out "^ +100( +[0-9.]+ [num]?s){6} +$HIT"
	expect_text out "\|#{40}\|"
	expect_text out "probes' own"

	run_probe_stat --latency -I 20 -e "$HIT" -- ./calls call 5 sleep 100 call 60
	expect_equal "calls in all intervals" 65 \
		"$(jq -s 'map(."latency-ns".calls) | add' out.json)"
}

run_cases
