#!/bin/bash
# hidden probe: filters
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # perf reads $arg1, not the shell

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"

SWEEP=$W/args/sweep
VISIT="uprobe:$SWEEP:visit"' n=$arg1:s32 path=$arg2:string'

# expect_filter_counts EVENT COMMAND... <<< 'COUNT FILTER': all the filters in one run.
expect_filter_counts()
{
	local event=$1 count filter i events=() filters=() expected=() actual

	shift
	while read -r count filter; do
		events+=(-e "$event" --filter "$filter")
		filters+=("$filter")
		expected+=("$count")
	done
	read -ra actual <<<"$(get_counts "${events[@]}" -- "$@")"
	for i in "${!expected[@]}"; do
		expect_equal "${filters[i]}" "${expected[i]}" "${actual[i]}"
	done
}

test_numbers()
{
	expect_filter_counts "$VISIT"' byte=$arg1:u8 bits=$arg1:b2@1/32' "$SWEEP" <<-'EOF'
		1 n == -50
		99 n != 0x1F
		50 n < 0
		51 n <= 0
		9 n > 40
		10 n>=40
		50 n & 1
		50 byte > 200
		26 bits == 3 && n != 99
		5 n > 10 && n <= 15
		12 n < -48 || n > 10 && n <= 20
		10 (n < -48 || n > 10) && n <= 18
		95 !(n > 10 && n <= 15)
		2 !!( !(n < 3 || !(n < 5)) )
	EOF
}

test_strings()
{
	expect_filter_counts "$VISIT" "$SWEEP" <<-'EOF'
		10 path == "/etc"
		10 path == ''
		10 path == "/tmp/a*b"
		10 path == "/etc/ssl/certs/a.pem"
		30 path ~ "/etc*"
		20 path ~ "/etc/*"
		10 path ~ "*.pem"
		10 path ~ "*lib*.so.?"
		10 path ~ "*abac"
		20 path ~ "/tmp/a*b"
		10 path ~ "/tmp/a\*b"
		10 path ~ "/tmp/*[0-9]"
		40 path ~ "/[!e]*"
		90 path ~ "*"
		60 path ~ "!/etc*"
		15 path ~ "/etc*" && n >= 0
	EOF
}

# One path in ten is NULL.
test_unreadable_values_match_nothing()
{
	expect_filter_counts "$VISIT"' first=+0($arg2):u8' "$SWEEP" <<-'EOF'
		10 first == 0
		80 first != 0
		80 !(first == 0)
		80 path != "/etc"
		60 !(path ~ "/etc*")
		11 first == 0 || n == 49
		90 !(first == 0 && n < 0)
	EOF
	perf stat -o out -e "$VISIT" --filter 'path == "/etc"' -- "$SWEEP"
	expect_text out 'could not read a value in 10 hits'
}

test_fields_of_the_task()
{
	need_host
	expect_filter_counts "uprobe:$SWEEP:visit" taskset -c 0 "$SWEEP" <<-'EOF'
		100 comm == "sweep"
		0 comm ~ "sweep?*"
		100 cpu == 0
		0 CPU > 0
		100 common_pid > 1
	EOF
}

test_return_values()
{
	need_host
	expect_filter_counts "uretprobe:$SWEEP:visit"' ret=$retval:s32' "$SWEEP" <<-'EOF'
		10 ret == -1
		4 ret > 88
	EOF
	expect_filter_counts "uretprobe:$SWEEP:visit" "$SWEEP" <<<'1 retval == 8'
}

test_latency_times_only_matching_calls()
{
	need_host
	perf probe-stat -j -o out --latency -e "$VISIT" --filter 'n >= 43' -- "$SWEEP"
	expect_text out '"hits" ?: 7,.*"calls" ?: 7,'
}

test_threads_that_preempt_each_other()
{
	local rounds=50

	[ -z "${PROBE_GUEST:-}" ] || rounds=3
	expect_filter_counts "$VISIT" taskset -c 0 "$SWEEP" "$rounds" 32 \
		<<<"$((rounds * 32 * 10)) path ~ \"*.pem\""
}

test_kernel()
{
	need_guest
	touch one.txt two.txt three.dat
	expect_filter_counts 'kprobe:do_sys_openat2 dfd filename:ustring how->flags' \
		cat one.txt two.txt three.dat <<-'EOF'
		2 filename ~ "*.txt"
		1 filename == "three.dat" && dfd == -100 && !(flags & 3)
	EOF
}

test_rejections()
{
	local message filter

	need_host
	while IFS='|' read -r message filter; do
		expect_rejection "$message" stat -e "$VISIT"' word=$arg1' --filter "$filter"
	done <<-'EOF'
		no such field. It has: n, path, word, common_pid|size > 1
		^ +\^\^\^\^$|n > 1 && size > 1
		A comparison must stand here|n = 1
		A number must stand here|n == 1x
		does not fit in 64 bits|word == 99999999999999999999
		does not fit n, which is s32|n == 0x80000000
		word is unsigned|word == -1
		word is unsigned|word < 0
		word is a number|word ~ "a*"
		path is a string|path > "a"
		Put this in quotes|path == etc
		never closed|path == "etc
		'\)' must stand here|(n == 1
		should end here|n == 1)
		name of a field|n == 1 &&
	EOF
	expect_rejection '32 deep' stat -e "$VISIT" --filter "$(printf '(%.0s' {1..33})"
	expect_rejection '256 comparisons' stat -e "$VISIT" --filter \
		"$(printf 'n>1&&%.0s' {1..256})n>1"
	expect_rejection '4096 bytes' stat -e "$VISIT" --filter "$(printf '!%.0s' {1..4096})n>1"
}

run_cases
