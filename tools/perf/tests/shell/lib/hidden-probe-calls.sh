# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# For tests that probe the workload "calls".

HIT=uprobe:./calls:hit

# Make a private copy of the workload, so that no other test's process maps the probed file.
use_calls()
{
	cp "$W/targets/calls" .
}

# expect_call_count LABEL ACTUAL: the workload counted ACTUAL calls, and more than 0.
expect_call_count()
{
	local expected

	expected=$(./calls print-count)
	[ "$expected" -gt 0 ] || fail_case "$1: the workload expected no calls"
	expect_equal "$1" "$expected" "$2"
}

# start_waiting_target BEFORE AFTER: start calls with the steps BEFORE, and set pid.
# It takes the steps AFTER once RESUME_TARGET has run.
start_waiting_target()
{
	# shellcheck disable=SC2086 # lists of steps
	./calls $1 touch ready wait-for go $2 touch finished wait-for never &
	pid=$!
	wait_until test -e ready
}

RESUME_TARGET=(./calls touch go wait-for finished)

# run_probe_stat ARGUMENTS: run perf probe-stat into out.json.
run_probe_stat()
{
	perf probe-stat -j -o out.json "$@" >stdout
}

# query_json FILTER: apply a jq filter to each line of out.json, and print the results on one line.
query_json()
{
	jq -r "$1" out.json | paste -sd' '
}

need_two_cpus()
{
	[ "$(nproc)" -ge 2 ] || skip_case "needs two CPUs"
}
