#!/bin/bash
# hidden probe: programs and files that a probe could harm
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"
# shellcheck source=../lib/hidden-probe-calls.sh
. "$(dirname "$0")/../lib/hidden-probe-calls.sh"
# shellcheck source=../lib/hidden-probe-sites.sh
. "$(dirname "$0")/../lib/hidden-probe-sites.sh"
# shellcheck source=../lib/hidden-probe-record.sh
. "$(dirname "$0")/../lib/hidden-probe-record.sh"

# start_idle_perf EVENT: probe a target that does nothing until ./go exists.
start_idle_perf()
{
	use_calls
	perf stat -o out -e "$1" -- ./calls touch ready wait-for go &
	wait_until test -e ready
}

# Git maps a file of this size privately.
test_reader_outside_the_target_maps_the_original_bytes()
{
	local expected

	need_host
	cp "$W/safety/version" app
	truncate -s 1M app
	expected=$(git hash-object app)
	start_idle_perf uprobe:./app:compute
	expect_equal hash "$expected" "$(git hash-object app)"
}

# On another file system perf copies the file, and does not link it.
test_build_id_cache_has_the_original_bytes()
{
	local target

	cp "$W/safety/version" app
	mkdir cache
	for target in "" -a; do
		unshare -m sh -ec "mount -t tmpfs none cache
			perf --buildid-dir $PWD/cache record $target -e uprobe:./app:compute ./app
			cmp app cache$PWD/app/*/elf"
	done
}

test_program_outside_the_target_copies_its_code()
{
	cp "$W/safety/copies-text" app
	start_idle_perf uprobe:./app:increment
	expect_equal output 2 "$(./app)"
}

test_target_that_copies_its_code_fails_the_run()
{
	local command

	cp "$W/safety/copies-text" app
	ulimit -c 0
	for command in stat probe-stat record; do
		if perf "$command" -o out -e uprobe:./app:increment -- sh -c './app; :' 2>log; then
			fail_case "perf $command succeeded"
		fi
		expect_text log "uprobe:./app:increment: .*copied the code of"
	done
}

test_known_copy_setting_is_rejected()
{
	need_host
	cp "$W/safety/copies-text" app
	NODE_OPTIONS=--use-largepages=on expect_rejection NODE_OPTIONS stat \
		-e uprobe:./app:increment
	if perf stat -e uprobe:./app:increment -- ./app --use-largepages=on >stdout 2>log; then
		fail_case "the command was accepted"
	fi
	expect_text log "With --use-largepages, the command copies the code"
}

# Otherwise each call of reply() by cmd_busy() would trap.
test_unused_functions_leave_no_breakpoint_in_a_shared_tail_call()
{
	local rounds breakpoints

	cp "$W/safety/shared-tail" app
	run_probe_stat --latency -e 'uprobe:./app:cmd_*' -- ./app 1000 0
	read -r rounds breakpoints <stdout
	expect_equal "breakpoints in reply()" 0 "$breakpoints"
	expect_equal "timed calls" "$rounds" \
		"$(query_json 'select(.hits > 0) | ."latency-ns".calls')"
}

test_shared_tail_call_counts_each_return()
{
	cp "$W/safety/shared-tail" app
	expect_equal "returns of cmd_busy, cmd_rare0 and cmd_rare1" "300 900 0" \
		"$(get_counts -e uretprobe:./app:cmd_busy,uretprobe:./app:cmd_rare0 \
			-e uretprobe:./app:cmd_rare1 -- ./app 300 3)"
}

test_backtrace_from_a_signal_handler()
{
	cp "$W/safety/backtrace" app
	expect_equal returns 0 "$(get_counts -e uretprobe:./app:load_twice -- ./app)"
	expect_equal "frame count" "$(./app)" "$(<stdout)"
}

test_file_rewritten_during_the_run()
{
	local attach

	for attach in auto tracefs perf-event; do
		cp "$W/safety/version" app
		run_probe_stat -e "uprobe:./app:compute/attach=$attach/" -- \
			sh -c "./app; cp $W/safety/version-2 app; ./app"
		expect_equal "output with $attach" "2 1000010" "$(xargs <stdout)"
		expect_equal "row with $attach" "1 false" "$(query_json '.hits, .exact')"
	done
}

test_inexact_mark_is_in_every_output()
{
	local event=uprobe:./app:compute rewrite=(sh -c './app; cp app copy; cp copy app') status=0

	need_host
	cp "$W/safety/version" app
	perf stat -o out -e "$event" -- "${rewrite[@]}"
	expect_text out "$event .*\(inexact\)"
	expect_text out "opened for writing"
	perf stat -x, -o out -e "$event" -- "${rewrite[@]}"
	expect_text out "^1,.*opened for writing"
	perf stat -j -o out.json -e "$event" -- "${rewrite[@]}"
	expect_equal exact false "$(query_json .exact)"
	perf stat record -o stat.data -e "$event" -- "${rewrite[@]}"
	perf stat report -i stat.data 2>out
	expect_text out "$event .*\(inexact\)"
	run_record -e "$event" -- "${rewrite[@]}"
	expect_text messages "opened for writing"
	perf probe-stat --fail-on-miss -o out -e "$event" -- "${rewrite[@]}" || status=$?
	expect_equal "exit status" 3 "$status"
}

test_recording_with_non_ascii_names()
{
	cp "$W/safety/utf8" app
	run_record -e uprobe:./app:größe,uprobe:./app:日本 -- ./app
	expect_equal events "uprobe:./app:größe: uprobe:./app:日本:" \
		"$(perf script -F event | xargs)"
	[ -n "${PROBE_GUEST:-}" ] ||
		expect_equal "samples in stock perf" 2 "$(run_stock_perf script | wc -l)"
}

test_five_byte_nop_is_no_site()
{
	local start offset

	cp "$W/safety/red-zone" app
	expect_equal hits "100 100 100" \
		"$(get_named_counts --event=u{,ret}probe:./app:keep_in_red_zone \
		-e uprobe:./app:keep_in_red_zone+8 -- ./app | cut -d' ' -f2 | xargs)"
	expect_equal sum 5050 "$(<stdout)"
	start=0x$(nm app | awk '$3 == "keep_in_red_zone" { print $1 }')
	for offset in 8 18; do
		! grep "$(printf ' at %#x ' $((start + offset)))" log || fail_case "a nop is a site"
	done
}

# The table of calls in progress has fewer slots than there are threads.
test_exits_inside_a_timed_function_free_their_slots()
{
	local count=${PROBE_GUEST:+500}

	count=${count:-10000}
	printf '[probe]\nmax-calls = 64\n' >config
	export PERF_CONFIG=$PWD/config
	cp "$W/safety/short-threads" app
	run_probe_stat --latency -e uprobe:./app:finish,uprobe:./app:abandon -- ./app "$count"
	expect_equal "hits and timed calls" "$count $count $((count + 1)) 1" \
		"$(query_json '.hits, ."latency-ns".calls')"
}

run_cases
