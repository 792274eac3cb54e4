#!/bin/bash
# hidden probe: the order of a glob's rows, --sort and --top
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"

PREFIX=uprobe:./steps:step_
GLOB="$PREFIX*"
CALLS=(b1 d1 d2 d3 e20000 e0)

# run_steps PERF-ARGUMENT...: run the workload, with perf's output in ./out.
run_steps()
{
	need_host
	[ -e steps ] || cp "$W/glob-rows/steps" .
	perf "$@" -o out -- ./steps "${CALLS[@]}"
}

# get_text_rows: the count and the name of each row that has a rate, separated by bars.
get_text_rows()
{
	sed -En "s|$PREFIX||; s|^ +([0-9]+) +(.*[^ ]) +#.*/sec.*|\1 \2|p" out | paste -sd'|'
}

get_csv_rows()
{
	sed -En "s|$PREFIX||; s|^([0-9]+),,([^,]*),.*|\1 \2|p" out | paste -sd'|'
}

# query_rows FILTER: apply a jq filter to each JSON line.
query_rows()
{
	sed "s|$PREFIX||g" out | jq -cs "map($1)"
}

test_text_is_sorted_and_collapsed()
{
	run_steps probe-stat -e "${PREFIX}a,$GLOB,uprobe:./steps:main"
	expect_equal rows "0 a|3 d|2 e|1 b|0 * (2 without hits)|1 uprobe:./steps:main" \
		"$(get_text_rows)"
	expect_equal "distinct columns of the rate" 1 \
		"$(awk '/\/sec/ { print index($0, "#") }' out | sort -u | wc -l)"
	run_steps probe-stat -e "$GLOB" -r 2
	expect_equal "rows of --repeat" "3 d|2 e|1 b|0 * (2 without hits)" "$(get_text_rows)"
}

test_other_outputs_keep_all_rows()
{
	local rows="0 a|1 b|0 c|3 d|2 e"

	run_steps stat -e "$GLOB"
	expect_equal "perf stat" "$rows" "$(get_text_rows)"
	run_steps probe-stat -x, -e "$GLOB"
	expect_equal CSV "$rows" "$(get_csv_rows)"
	run_steps probe-stat -j -e "$GLOB"
	expect_equal JSON "[0,1,0,3,2]" "$(query_rows .hits)"
}

test_rows_with_misses_stay()
{
	need_host
	cp "$W/glob-rows/steps" .
	printf '[probe]\nmax-tasks = 1\n' >config
	PERF_CONFIG=$PWD/config perf probe-stat -o out -e "$GLOB" -- sh -c './steps c0 c0; exit 0'
	expect_equal rows "0 c|0 * (4 without hits)" "$(get_text_rows)"
	PERF_CONFIG=$PWD/config perf probe-stat -j -o out -e "$GLOB" --sort name --top 1 -- \
		sh -c './steps c0 c0 d0; exit 0'
	expect_equal "misses of (other)" '[["a",0],["(other)",3]]' \
		"$(query_rows '[.event, .missed]')"
}

test_top_in_each_output()
{
	run_steps probe-stat -e "$GLOB" --top 1
	expect_equal text "3 d|3 (other)" "$(get_text_rows)"
	run_steps probe-stat -x, -e "$GLOB" --top 2 --sort name
	expect_equal CSV "0 a|1 b|5 (other)" "$(get_csv_rows)"
	run_steps probe-stat -x, -e "$GLOB" --sort hits
	expect_equal "CSV without --top" "3 d|2 e|1 b|0 a|0 c" "$(get_csv_rows)"
	run_steps probe-stat -j -e "$GLOB size" --hist size --sum size --top 1
	expect_equal JSON '[["e",2,20000,20000,null,null],["(other)",4,7,3,4,"*"]]' \
		"$(query_rows '[.event, .hits, .sum.size, .hist.size.max, .rows, .glob]')"
	run_steps probe-stat --prometheus -e "$GLOB" --top 2
	expect_text out '^perf_probe_hits_total\{event="\(other\)",glob=".*step_\*"\} 1$'
}

test_sums_are_one_table()
{
	run_steps probe-stat -e "$GLOB size" --sum size --top 2
	expect_equal table "hits sum(size) event|2 20000 e|3 6 d|1 1 (other)" \
		"$(grep -A3 ' hits  ' out | sed -E "s|$PREFIX||; s/ +/ /g; s/^ //" |
			paste -sd'|')"
}

test_latency()
{
	run_steps probe-stat -j --latency -e "$GLOB" --sort calls --top 1
	expect_equal "calls, and a maximum no shorter than the sleep" \
		'[["d",3],["(other)",3,true]]' \
		"$(query_rows '[.event, (."latency-ns" | .calls)] +
			if .other then [."latency-ns".max >= 2e7] else [] end')"
	run_steps probe-stat -j --latency -e "$GLOB" --sort total
	expect_equal "sorted by total" true \
		"$(query_rows '."latency-ns".total' | jq '. == (sort | reverse) and length == 5')"
	run_steps probe-stat --latency -e "$GLOB" --sort calls
	expect_equal "the rows, the table of times and the histograms" "d e b * d e b * d e b" \
		"$(grep -o 'step_.' out | cut -c6 | paste -sd' ')"
}

test_intervals()
{
	run_steps probe-stat -j -e "$GLOB" --top 1 -I 10 --summary
	expect_equal "hits of all intervals" 6 "$(query_rows 'select(.interval).hits' | jq add)"
	expect_equal summary '[["d",3],["(other)",3]]' \
		"$(query_rows 'select(.interval | not) | [.event, .hits]')"
}

test_rejections()
{
	need_host
	cp "$W/glob-rows/steps" .
	expect_rejection "need --group-by, or a glob" probe-stat -e "${PREFIX}a" --top 1
	expect_rejection "need --group-by, or a glob" probe-stat -e "${PREFIX}a size" --sum size \
		--sort size
}

run_cases
