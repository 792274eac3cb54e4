#!/bin/bash
# hidden probe: perf emulates endbr64 and ret
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"
# shellcheck source=../lib/hidden-probe-sites.sh
. "$(dirname "$0")/../lib/hidden-probe-sites.sh"
# shellcheck source=../lib/hidden-probe-scope.sh
. "$(dirname "$0")/../lib/hidden-probe-scope.sh"

# The kernel goes through this function for each instruction that it steps.
STEPS=kprobe:arch_uprobe_pre_xol

use_simple()
{
	[ "${PROBE_GUEST:-}" = newest ] || skip_case "runs in the newest guest"
	cp "$W/sites/simple" .
}

test_nothing_is_stepped()
{
	local events=uprobe:./simple:getter,uretprobe:./simple:getter,uprobe:./simple:successor

	use_simple
	expect_equal "hits and steps" "100 100 100 0" \
		"$(get_counts -e "$events,$STEPS" -- ./simple 100)"
	# Probes of the first run that are still armed could add steps.
	wait_until has_no_supervisor
	expect_equal "hits and steps with move=0" "100 100" \
		"$(get_counts -e "uprobe:./simple:getter/move=0/,$STEPS" -- ./simple 100)"
}

# Of the four returns of a call, three go back to the ret itself.
test_return_to_the_same_ret()
{
	use_simple
	expect_equal "returns and steps" "400 300" \
		"$(get_counts -e "uretprobe:./simple:unwinder,$STEPS" -- ./simple 100)"
}

# The other tool's probes are older, so they run after ours.
test_another_tool_sees_its_own_registers()
{
	local address

	use_simple
	address=$(nm simple | awk '$3 == "getter" { print $1 }')
	perf probe -q -x ./simple -a 'other:entry=getter %ip' -a 'other:exit=getter+7 %ip'
	perf record -q -e 'other:*' -- perf stat -x, -o counts.csv \
		-e uprobe:./simple:getter,uretprobe:./simple:getter -- ./simple 10 >stdout
	perf probe -q -d 'other:*'

	expect_equal "our counts" "10 10" "$(grep probe: counts.csv | cut -d, -f1 | xargs)"
	expect_equal "its addresses" "10 ${address: -3} 10 ${address: -3:2}7" \
		"$(perf script -F trace | grep -o '...$' | sort | uniq -c | xargs)"
}

test_target_that_steps_itself()
{
	use_simple
	get_counts -e uprobe:./simple:getter/move=0/ -e uretprobe:./simple:getter/move=0/ \
		-- ./simple 5 trace >expected
	mv stdout stepped
	get_counts -e uprobe:./simple:getter,uretprobe:./simple:getter -- ./simple 5 trace >actual
	expect_equal "counts" "5 5 5 5" "$(cat expected actual | xargs)"
	expect_equal "traps" "$(<stepped)" "$(<stdout)"
}

# shellcheck disable=SC2016 # perf expands these
test_samples()
{
	use_simple
	perf record -q -e 'uprobe:./simple:successor n=$arg1:s64' \
		-e 'uretprobe:./simple:getter value=$retval:s64' -- ./simple 2 >stdout
	expect_equal "values" "value=0 n=0 value=1 n=1" \
		"$(perf script -F trace | grep -o '[a-z]*=[0-9]*' | xargs)"
	expect_equal "addresses" 2 "$(perf script -F ip,sym,symoff | grep -c 'successor+0x0$')"
}

# The second run steps what the first one emulates. In one run, neither would emulate.
test_every_function_of_bash()
{
	local kind

	use_simple
	cp "$BASH" bash
	for kind in uprobe uretprobe; do
		get_named_counts -e "$kind:./bash:*/move=0/" \
			-- env -i ./bash -c "$SHELL_SCRIPT" >expected
		get_named_counts -e "$kind:./bash:*" -- env -i ./bash -c "$SHELL_SCRIPT" >actual
		expect_same_lines "counts of $kind" expected actual
		grep -q 'perf runs it' log || fail_case "no $kind is emulated"
		./bash -c "$SHELL_SCRIPT" | cmp - stdout
	done
}

run_cases
