#!/bin/bash
# hidden probe: each stated limit can be reached, and one more is rejected
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # perf reads $arg1, not the shell

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"

VISIT='uprobe:./sizes:visit n=$arg1:s32'

# From here on, a process is killed past 10 s of CPU time and gets no memory past 512 MB.
use_sizes()
{
	need_host
	cp "$W/limits/sizes" .
	ulimit -t 10 -v $((512 << 10))
}

# repeat_text N TEXT
repeat_text()
{
	yes -- "$2" | head -n "$1" | tr -d '\n' || true
}

# pad_text LENGTH HEAD TAIL: with blanks between them.
pad_text()
{
	printf '%s%*s' "$2" $(($1 - ${#2})) "$3"
}

test_text_of_an_event()
{
	use_sizes
	expect_equal hits 10 "$(get_counts -e "$(pad_text 8192 "$VISIT" 'm=$arg1')" -- ./sizes)"
	expect_rejection "longer than 8192" stat -e "$(pad_text 8193 "$VISIT" 'm=$arg1')"
	expect_rejection "longer than 8192" stat -e "uprobe:./sizes:$(repeat_text 60000 '(<')"
}

test_text_of_a_group()
{
	local half

	use_sizes
	half=$(pad_text 7999 "$VISIT" 'm=$arg1')
	expect_equal hits "10 10" "$(get_counts -e "{$half,$half}" -- ./sizes)"
	expect_rejection "group is longer" stat -e "{$half,$half }"
}

test_arguments()
{
	local arguments

	use_sizes
	arguments=$(printf ' a%d=$arg1' {2..64})
	perf record -q -e "$VISIT$arguments" -- ./sizes
	expect_equal samples 10 "$(perf script -F trace | grep -c 'n=\([0-9]\) .* a64=0x\1$')"
	expect_rejection "64 arguments" record -e "$VISIT$arguments"' a65=$arg1'
}

test_pointers_in_an_argument()
{
	local deep

	use_sizes
	deep=$(repeat_text 15 '+0(')'$arg2'$(repeat_text 15 ')')
	expect_equal hits 10 \
		"$(get_counts -e "$VISIT mark=+8($deep):u32" --filter 'mark == 77' -- ./sizes)"
	expect_rejection "16" stat -e "$VISIT mark=+8(+0($deep)):u32"
	expect_rejection "16" stat -e "$VISIT $(repeat_text 2500 '+0(')"
}

test_length_of_a_string()
{
	local longest

	use_sizes
	longest=$(repeat_text 4095 x)
	perf record -q -e 'uprobe:./sizes:use_text text=$arg1:string' \
		-- ./sizes "$longest" "${longest}y"
	expect_equal strings "text=\"$longest\" text=\"$longest\"..." \
		"$(perf script -F trace | grep -o 'text=.*' | paste -sd' ')"
}

# check_filter_limit VALID TOO-LARGE REGEX: the filter VALID matches 4 of the 10 calls.
check_filter_limit()
{
	expect_equal hits 4 "$(get_counts -e "$VISIT" --filter "$1" -- ./sizes)"
	expect_rejection "$3" stat -e "$VISIT" --filter "$2"
}

test_filters()
{
	local nested tests

	use_sizes
	nested=$(repeat_text 32 '(')'n>5'$(repeat_text 32 ')')
	tests=$(repeat_text 255 'n>1&&')'n>5'
	check_filter_limit "$nested" "($nested)" "32 deep"
	check_filter_limit "$tests" "n>1&&$tests" "256 comparisons"
	check_filter_limit "$(pad_text 4096 n '>5')" "$(pad_text 4097 n '>5')" "4096 bytes"
	expect_equal hits 4 \
		"$(get_counts -e "$VISIT" --filter "$(repeat_text 4090 '!')(n>5)" -- ./sizes)"
	expect_rejection "4096 bytes" stat -e "$VISIT" --filter "$(repeat_text 100000 '(')"
}

# Each of these events has 1,000 sites.
test_sites()
{
	local events

	use_sizes
	events=$(repeat_text 499 usdt:./sizes:mark,)usdt:./sizes:mark
	expect_equal hits "$(repeat_text 499 '1 ')1" "$(get_counts -e "$events" -- ./sizes)"
	expect_rejection "more than 500000 probes" stat -e "$events,$VISIT"

	cp "$W/live/probe-server" server
	expect_rejection "10000 probes" stat -e 'uprobe:./server:row_*/attach=perf-event/'
}

test_counters()
{
	use_sizes
	cp "$W/live/probe-server" server
	./sizes threads &
	wait_until test -e ready
	expect_rejection "need over 2 GB" stat --per-thread -p $! \
		-e "$(repeat_text 6 'uprobe:./server:row_*,')cs"
}

test_sizes_of_the_tables()
{
	use_sizes
	export PERF_CONFIG=$PWD/config
	printf '[probe]\nmax-tasks = %d\n' $((1 << 24)) >config
	expect_equal hits 10 "$(get_counts -e "$VISIT" -- ./sizes)"
	printf '[probe]\nmax-calls = %d\n' $((1 << 24 | 1)) >config
	expect_rejection "from 1 to 16777216" stat -e "$VISIT"
}

run_cases
