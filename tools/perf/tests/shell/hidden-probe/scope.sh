#!/bin/bash
# hidden probe: only the target gets breakpoints
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"
# shellcheck source=../lib/hidden-probe-calls.sh
. "$(dirname "$0")/../lib/hidden-probe-calls.sh"
# shellcheck source=../lib/hidden-probe-scope.sh
. "$(dirname "$0")/../lib/hidden-probe-scope.sh"

# inspect_code DIRECTORY: a new process writes the code that it sees to DIRECTORY/state.
inspect_code()
{
	mkdir -p "$1"
	env -C "$1" ../calls inspect
}

has_breakpoint()
{
	[ -e "$1/state" ] && ! cmp -s "$1/state" original/state
}

start_looping_in()
{
	mkdir "$1"
	env -C "$1" ../calls loop 1 &
	wait_until test -e "$1/state"
}

# check_outsiders COMMAND TARGET_OPTION HAS_EARLY_OUTSIDER
check_outsiders()
{
	local options=(-o out) target early perf

	if [ "$3" = yes ]; then
		start_looping_in early
		early=$!
	fi
	[ "$1" != top ] || options=(--stdio)
	if [ "$2" = -- ]; then
		mkdir target
		# shellcheck disable=SC2016 # for the inner shell
		options+=(-- sh -c 'cd target; echo $$ >pid; exec ../calls loop 1')
	else
		start_looping_in target
		echo $! >target/pid
		options+=("$2" $!)
	fi
	perf "$1" -e "$HIT" "${options[@]}" >log 2>&1 &
	perf=$!
	wait_until has_breakpoint target

	inspect_code late
	! has_breakpoint late ||
		fail_case "perf $1 $2: a process that started later has a breakpoint"
	rm -f {early,target}/state
	wait_until has_breakpoint target
	if [ "$3" = yes ]; then
		wait_until test -e early/state
		! has_breakpoint early || fail_case "perf $1 $2: an older process has a breakpoint"
	fi
	target=$(<target/pid)
	kill -9 "$perf" "$target" ${early:+"$early"}
	wait 2>/dev/null
	wait_until has_no_supervisor
	mv target "old-$target"
	[ "$3" = no ] || mv early "old-$early"
}

check_command()
{
	local option has_early

	use_calls
	inspect_code original
	for option in "${@:2}"; do
		for has_early in no yes; do
			check_outsiders "$1" "$option" "$has_early"
		done
	done
}

test_outsiders_of_stat()
{
	check_command stat -- -p
}

test_outsiders_of_stat_with_a_thread()
{
	need_host
	check_command stat -t
}

test_outsiders_of_probe_stat()
{
	need_host
	check_command probe-stat -- -p -t
}

test_outsiders_of_record()
{
	need_host
	check_command record -- -p -t
}

test_outsiders_of_top()
{
	need_host
	check_command top -p -t
}

test_outsiders_of_trace()
{
	need_host
	check_command trace -- -p -t
}

test_outsider_without_its_first_thread()
{
	use_calls
	inspect_code original
	mkdir early
	env -C early ../calls exit-first-thread &
	wait_until test -e early/state
	perf stat -o out -e "$HIT" -- ./calls touch ready wait-for go &
	wait_until test -e ready
	for _ in 1 2; do
		rm early/state
		wait_until test -e early/state
	done
	! has_breakpoint early || fail_case "it has a breakpoint"
}

test_only_user_stays_hidden()
{
	use_calls
	perf stat -v -x, -o out -e "$HIT" -- ./calls spawn 2 touch ready wait-for go fork 3 2>log &
	wait_until test -e ready
	expect_equal "definitions" "" "$(list_definitions)"
	touch go
	wait $!
	expect_text log "calls: attach=(multi|perf-event), unfiltered, with a guard"
	expect_text out "^5,,$HIT"
}

test_shared_file_is_scoped_through_tracefs()
{
	use_calls
	start_waiting_target "" "call 500"
	perf stat -v -x, -o out -e "$HIT" -- ./calls touch started wait-for go fork 3 2>log &
	wait_until test -e started
	list_definitions >name
	expect_text name "^p:perf_scoped/run_"
	touch go
	wait $!
	expect_text log "calls: attach=tracefs, .*outside the target uses the file"
	expect_text out "^3,,$HIT"
	wait_until is_undefined "$(<name)"
}

test_every_kind_of_task_through_tracefs()
{
	local steps

	use_calls
	for steps in "call 1 fork 2 call 3" "threads 8 10 call 1" "vfork 2 spawn 3 call 1" \
		"daemon 4" "drop-root 5" "children 20 3" "exec-from-thread fork 6 call 1"; do
		rm -f call-count
		# shellcheck disable=SC2086 # a list of steps
		run_probe_stat -e "$HIT/attach=tracefs/" -- ./calls $steps
		expect_call_count "$steps" "$(query_json .hits)"
		# Before Linux 6.12, a quick exit is evidence of a loss that may have happened.
		needs_pins || expect_equal "$steps is exact" true "$(query_json .exact)"
	done
}

test_count_is_exact_across_the_change_of_mechanism()
{
	local rounds=${PROBE_GUEST:+1} thread_count=${PROBE_GUEST:+4}

	use_calls
	for ((rounds = ${rounds:-5}; rounds; rounds--)); do
		# The supervisor of the last round would be another user of the file.
		wait_until has_no_supervisor
		rm -f call-count ready go
		perf probe-stat -v -j -o out -e "$HIT,uretprobe:./calls:hit" -- \
			./calls load "${thread_count:-64}" 2>log &
		wait_until test -e ready
		cat calls >/dev/null
		sleep 0.1
		touch go
		wait $!
		expect_text log "attach=tracefs, .*opened the file"
		grep '^{' out >out.json
		! needs_pins || [ "$(query_json .exact)" = "true true" ] || continue
		expect_call_count calls \
			"$(query_json 'select(.event | startswith("uprobe")) | .hits')"
		expect_call_count returns \
			"$(query_json 'select(.event | startswith("uretprobe")) | .hits')"
		expect_equal exact "true true" "$(query_json .exact)"
	done
}

test_repeat_through_tracefs()
{
	need_host
	use_calls
	expect_equal hits 7 "$(get_counts -r 3 -e "$HIT/attach=tracefs/" -- ./calls fork 3 call 4)"
}

test_set_user_id_program_marks_the_row()
{
	use_calls
	chmod 755 .
	install -m 4755 -o 65534 calls privileged
	./calls call 1
	chmod 666 call-count
	run_probe_stat -e uprobe:./privileged:hit/attach=tracefs/ -- ./privileged call 5
	[ "$(query_json '.hits, .exact')" = "5 true" ] ||
		expect_equal exact false "$(query_json .exact)"
}

test_killed_supervisor_disarms_and_the_next_run_cleans_up()
{
	local perf

	use_calls
	inspect_code original
	start_looping_in target
	perf probe-stat -j -o out.json -e "$HIT/attach=tracefs/" -p $! -- \
		sh -c 'touch ready; until [ -e go ]; do sleep 0.1; done' &
	perf=$!
	# A breakpoint appears before perf has finished attaching.
	wait_until test -e ready
	wait_until has_breakpoint target
	list_definitions >name
	pkill -KILL -x -P "$perf" perf-supervisor
	wait_until cmp -s {target,original}/state
	touch go
	wait "$perf"
	expect_equal exact false "$(query_json .exact)"
	perf stat -o out -e "$HIT" -- ./calls call 1
	wait_until is_undefined "$(<name)"
}

# check_restricted COMMAND...: run perf through it, with another process beside the target.
check_restricted()
{
	use_calls
	inspect_code original
	start_looping_in early
	"$@" perf probe-stat -j -o out.json -e "$HIT" -- \
		./calls threads 4 5 touch ready wait-for go 2>log &
	wait_until test -e ready
	rm early/state
	wait_until test -e early/state
	inspect_code late
	! has_breakpoint early || fail_case "an older process has a breakpoint"
	! has_breakpoint late || fail_case "a process that started later has a breakpoint"
	touch go
	wait $!
	expect_equal "threads" "20 true" "$(query_json '.hits, .exact')"

	rm call-count
	"$@" perf probe-stat -j -o out.json -e "$HIT" -- ./calls call 2 fork 3
	[ "$(query_json '.hits, .exact')" = "5 true" ] ||
		expect_equal "children" false "$(query_json .exact)"
}

test_without_tracefs()
{
	mkdir empty
	check_restricted env TRACEFS_PATH="$PWD/empty"
}

test_without_fanotify()
{
	check_restricted "$W/safety/no-fanotify"
}

test_without_cap_sys_admin()
{
	need_host
	check_restricted setpriv --bounding-set -sys_admin
}

run_cases
