#!/bin/bash
# hidden probe: moving a probe never changes its count
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"
# shellcheck source=../lib/hidden-probe-sites.sh
. "$(dirname "$0")/../lib/hidden-probe-sites.sh"

check_hazards()
{
	local name site

	count_code_patterns "$1" uprobe e_
	while read -r name _ site; do
		case $site in
		moved) expect_site "$name" 'moved to an emulated' ;;
		loops) expect_site "$name" 'moved to|loop back' ;;
		forced) expect_site "$name" 'moved past|perf runs' ;;
		stays) expect_site "$name" 'may (lead|fault)|unusual|no emulated|perf runs' ;;
		esac
	done <patterns.txt
}

test_hazards()
{
	check_hazards code-patterns
}

test_hazards_at_a_fixed_address()
{
	need_host
	check_hazards code-patterns-fixed
}

# A few functions are searched for one by one, and many in an index of the file.
test_hazards_without_the_index()
{
	local names

	need_host
	cp "$W/sites/code-patterns-fixed" patterns
	./patterns list | grep '^e_' | cut -d' ' -f1,2 >expected
	split -l 6 expected some-
	for names in some-*; do
		get_named_counts -e "$(format_events uprobe:./patterns: <"$names")" -- ./patterns
	done >actual
	expect_same_lines "counts" expected actual
}

test_rejections()
{
	need_host
	cp "$W/sites/code-patterns" patterns
	expect_rejection 'middle of an instruction.*\+0x4 .*\+0x7 ' stat \
		-e uprobe:./patterns:e_plain+5
	expect_rejection 'cannot probe the instruction.*may fault.*\+0x3 ' stat \
		-e uprobe:./patterns:unsupported
}

test_go_stack_growth()
{
	local program

	need_host
	cp "$W"/sites/stack-growth{,-current} .
	for program in ./stack-growth{,-current}; do
		expect_equal "calls in $program" "200 200" \
			"$(get_counts -e "uprobe:$program:main.descend" \
			-e "uprobe:$program:main.descend/move=0/" -- "$program")"
	done
}

# Both kinds of probe see one run, so it need not be deterministic.
check_every_function()
{
	get_named_counts -e "uprobe:$1:*/move=0/" -e "uprobe:$1:*" -- \
		env "$WITH_LIBC" ./bash -c "$SHELL_SCRIPT" >both
	awk '$1 in first && first[$1] != $2 { print $0, "against", first[$1] }
	     { first[$1] = $2 }' both >differences
	[ ! -s differences ] || fail_case "moved counts differ: $(cat differences)"
	[ "$(grep -c 'moved to an emulated' log)" -gt 300 ] || fail_case "few probes were moved"
	[ "$(grep -vc ' 0$' both)" -gt 100 ] || fail_case "few functions were called"
	./bash -c "$SHELL_SCRIPT" | cmp - stdout
}

test_every_function_of_bash()
{
	need_host
	copy_bash_and_libc
	check_every_function ./bash
}

test_every_function_of_libc()
{
	need_host
	copy_bash_and_libc
	check_every_function ./libc.so.6
}

run_cases
