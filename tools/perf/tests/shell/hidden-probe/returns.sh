#!/bin/bash
# hidden probe: returns are counted exactly, and the target is unharmed
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"
# shellcheck source=../lib/hidden-probe-sites.sh
. "$(dirname "$0")/../lib/hidden-probe-sites.sh"

check_return_patterns()
{
	local name site

	count_code_patterns "$1" uretprobe r_
	while read -r name _ site; do
		case $site in
		ret) expect_site "$name" 'a return($| \()' ;;
		shared) expect_site "$name" 'other functions share' ;;
		unresolved) expect_site "$name" 'not followed' ;;
		indirect) expect_site "$name" 'indirect' ;;
		esac
	done <patterns.txt
}

test_return_patterns()
{
	check_return_patterns code-patterns
}

test_return_patterns_at_a_fixed_address()
{
	need_host
	check_return_patterns code-patterns-fixed
}

# Recursion, longjmp, switches, split parts and each kind of tail call.
check_flow()
{
	local name calls returns events=()

	cp "$W/sites/$1" flow
	while read -r name calls returns; do
		events+=(-e "uprobe:./flow:$name" -e "uretprobe:./flow:$name")
		printf '%s %s\n' "$name" "$calls" "$name" "$returns"
	done < <(./flow) >expected
	get_named_counts "${events[@]}" -- ./flow >actual
	diff expected actual || fail_case "$1: calls and returns differ"
}

test_compiled_code()
{
	need_host
	check_flow flow
	check_flow flow-fixed
	check_flow flow-clang
}

# leaf() is called where an abandoned call of maybe_longjmp(), which may end in it, has left
# its frame.
test_longjmp_adds_no_timed_call()
{
	need_host
	cp "$W/sites/flow" .
	perf probe-stat --latency -j -o out.json -e uprobe:./flow:leaf,uprobe:./flow:maybe_longjmp \
		-- ./flow >stdout
	expect_equal "timed calls" "$(./flow | awk '$1 == "maybe_longjmp" { print $3 }')" \
		"$(jq 'select(.event | endswith("maybe_longjmp")) | .["latency-ns"].calls' \
		out.json)"
}

test_call_precedes_its_return_on_one_instruction()
{
	need_host
	cp "$W/sites/simple" .
	perf record -q -e uprobe:./simple:forwarder,uretprobe:./simple:forwarder \
		-- ./simple 1 >stdout
	expect_equal "order" "uprobe uretprobe" "$(perf script -F event | cut -d: -f1 | xargs)"
}

test_thunks_and_split_stacks()
{
	local variant functions=(leaf jump_directly jump_indirectly call_indirectly recurse)

	for variant in thunk thunk-inline split-stack; do
		cp "$W/sites/idioms-$variant" app
		expect_equal "returns with $variant" "30 10 10 10 21" \
			"$(get_counts "${functions[@]/#/--event=uretprobe:./app:}" -- ./app)"
		perf probe-stat --latency -j -o out.json -e uprobe:./app:leaf,uprobe:./app:recurse \
			-- ./app
		expect_equal "timed calls with $variant" "30 21" \
			"$(jq '."latency-ns".calls' out.json | xargs)"
	done
}

test_fiber_returns_on_another_thread()
{
	cp "$W/sites/fibers" .
	expect_equal returns 10 "$(get_counts -e uretprobe:./fibers:step -- ./fibers)"
}

test_resumed_instruction_counts_once()
{
	cp "$W/sites/restarts" .
	expect_equal "calls and returns" "100 100" \
		"$(get_counts --event=u{,ret}probe:./restarts:store -- ./restarts)"
}

test_32_bit_code()
{
	check_flow flow-32
}

test_exceptions_and_cancellation()
{
	cp "$W/sites/unwinds" .
	expect_equal "returns" "5 5 10 5" "$(get_counts -e uretprobe:./unwinds:thrower \
		-e uretprobe:./unwinds:passer,uretprobe:./unwinds:catcher \
		-e uretprobe:./unwinds:reader -- ./unwinds)"
}

test_indirect_tail_call_that_may_throw()
{
	cp "$W/sites/unwinds" .
	perf probe-stat -j -o rows.json --event=uretprobe:./unwinds:{,unused_}dispatcher \
		-- ./unwinds
	expect_equal "hits and exactness" "10 false 10 true" \
		"$(jq '.hits, .exact' rows.json | xargs)"
}

test_rust_panic()
{
	need_host
	cp "$W/sites/panics" .
	expect_equal "calls and returns" "10 5" \
		"$(get_counts -e uprobe:./panics:may_panic,uretprobe:./panics:may_panic \
		-- ./panics)"
}

test_go()
{
	local program

	cp "$W"/sites/stack-growth{,-current} .
	for program in ./stack-growth{,-current}; do
		expect_equal "returns in $program" "200 10" "$(get_counts \
			"--event=uretprobe:$program:main."{descend,recoverPanic} -- "$program")"
	done
}

test_process_outside_the_target()
{
	local both=uretprobe:./libc.so.6:qsort,uretprobe:./libc.so.6:read outsider

	copy_bash_and_libc
	cp "$W/sites/unwinds" .
	mkfifo armed finished
	{
		read -r _ <armed
		env "$WITH_LIBC" ./unwinds && echo survived >result
		echo >finished
	} &
	outsider=$!
	expect_equal "returns in the target" "5 5" "$(get_counts -e "$both" -- sh -c \
		"echo >armed; read _ <finished; $WITH_LIBC ./unwinds")"
	wait "$outsider"
	expect_text result survived
}

test_rejection()
{
	need_host
	cp "$W/sites/code-patterns" patterns
	expect_rejection 'every return of undecodable: it does not decode' stat \
		-e uretprobe:./patterns:undecodable
}

# Every call returns, but for inlined ones and those that are in progress when the shell exits.
check_every_function()
{
	get_named_counts -e "uprobe:$1:*" -e "uretprobe:$1:*" -- \
		env "$WITH_LIBC" ./bash -c "$SHELL_SCRIPT" >both
	sed -n 's/^uprobe:.*:\([^:]*\): entry at .*(inline instance.*/\1/p' log >inlined
	awk -v exempt="^($2)\$" '$1 in calls && calls[$1] != $2 && $1 !~ exempt {
		print $1, calls[$1], "calls and", $2, "returns" } { calls[$1] = $2 }' both |
		{ grep -vwFf inlined || true; } >differences
	[ ! -s differences ] || fail_case "$(cat differences)"
	[ "$(grep -vc ' 0$' both)" -gt 100 ] || fail_case "few functions were called"
	./bash -c "$SHELL_SCRIPT" | cmp - stdout
}

test_every_function_of_bash()
{
	need_host
	copy_bash_and_libc
	check_every_function ./bash '_start|main|exit_shell|sh_exit'
}

test_every_function_of_libc()
{
	need_host
	copy_bash_and_libc
	check_every_function ./libc.so.6 '__libc_start_.*|(__GI_)?_?[eE]xit|__run_exit_handlers'
}

run_cases
