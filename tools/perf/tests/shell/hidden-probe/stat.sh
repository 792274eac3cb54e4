#!/bin/bash
# hidden probe: every mode of perf stat
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"
# shellcheck source=../lib/hidden-probe-calls.sh
. "$(dirname "$0")/../lib/hidden-probe-calls.sh"

sum_column()
{
	awk -F, -v column="$1" '$column ~ /^[0-9]+$/ { sum += $column } END { print sum }' "$2"
}

test_lists_groups_terms_and_modifiers()
{
	local other=uprobe:./calls:other

	use_calls
	get_counts -e "{$HIT,task-clock,cs},{faults,$other/name=second/},duration_time, $other:u" \
		-- ./calls call 3 other 40 >/dev/null
	expect_equal names "$HIT task-clock cs faults second duration_time $other:u" \
		"$(grep -v '^#' counts.csv | cut -d, -f3 | xargs)"
	expect_equal hits "3 40 40" "$(grep -E 'uprobe|second' counts.csv | cut -d, -f1 | xargs)"
	expect_equal "rows that were not counted" 0 "$(grep -c '<not' counts.csv)"
}

test_probe_in_the_middle_of_a_group()
{
	need_host
	use_calls
	get_counts -e "{task-clock,$HIT,faults}" -- ./calls call 3 >/dev/null
	expect_text counts.csv "^3,,$HIT,"
	expect_text counts.csv "^[1-9][0-9]*,,faults,"
}

test_address_and_offset()
{
	local address

	use_calls
	address=$(nm calls | awk '$3 == "hit" { print toupper($1) }')
	expect_equal hits "6 6 6" \
		"$(get_counts -e "uprobe:./calls:0x$address,$HIT+4,uretprobe:$PWD/calls:hit" -- \
			./calls call 6)"
}

test_path_with_special_characters_stays_one_field()
{
	local dir=$'a:b, "c" \\ \xc3\xa9' event

	need_host
	mkdir "$dir"
	cp "$W/targets/calls" "$dir"
	event="uprobe:\"${dir//\"/\"\"}/calls\":hit"
	run_probe_stat -e "$event" -- "$dir/calls" call 2
	expect_equal JSON "$event 2" "$(query_json '.event, .hits')"
	perf probe-stat -x, -o out.csv -e "$event" -- "$dir/calls" call 2
	expect_equal CSV "2 $event 0" "$(python3 -c 'import csv, sys
row = list(csv.reader(sys.stdin))[-1]
print(row[0], row[2], row[7])' <out.csv)"
}

# has_intervals COUNT: ./out has that many rows of the probe.
has_intervals()
{
	[ -e out ] && [ "$(grep -c ",,$HIT" out)" -ge "$1" ]
}

test_intervals_add_up()
{
	use_calls
	perf stat -x, -o out -I 20 --summary -e "$HIT" -- \
		./calls call 5 sleep 100 call 60 sleep 100 wait-for go call 700 &
	wait_until has_intervals 2
	touch go
	wait $!
	grep -v summary out >intervals
	[ "$(grep -c ",,$HIT" intervals)" -gt 2 ] || fail_case "too few intervals"
	expect_call_count "sum of the intervals" "$(sum_column 2 intervals)"
	expect_text out "summary,765,,$HIT"
}

test_repeat()
{
	use_calls
	expect_equal "average, without --pre's calls" 25 \
		"$(get_counts -r 3 --pre './calls call 1000' -e "$HIT" -- ./calls call 20 fork 5)"
	expect_text counts.csv ',0.00%,'
}

test_control()
{
	use_calls
	mkfifo ctl ack
	expect_equal hits "162 42" \
		"$(get_counts -D -1 --control fifo:ctl,ack -e "$HIT/name=a/,$HIT/name=b/" \
		-- ./calls call 1 control enable call 2 control disable call 10 \
		control 'enable b' call 40 control 'disable b' control 'enable a' call 160)"
}

test_delay()
{
	need_host
	use_calls
	perf stat -x, -o out -D 1000 -e "$HIT" -- ./calls call 5 wait-for go call 60 2>log &
	wait_until grep -q 'Events enabled' log
	touch go
	wait
	expect_equal hits 60 "$(sum_column 1 out)"
}

test_per_cpu()
{
	need_two_cpus
	use_calls
	perf stat -x, -o out -a -A -e "$HIT" -- ./calls cpu 0 call 4 cpu 1 call 50
	expect_text out "^CPU0,4,,$HIT,"
	expect_text out "^CPU1,50,,$HIT,"
}

test_topology_aggregations()
{
	local mode

	need_host
	use_calls
	for mode in core socket die cache cluster node; do
		perf stat -x, -o out -a --per-"$mode" -e "$HIT" -- ./calls threads 4 25
		expect_equal "--per-$mode" 100 "$(sum_column 3 out)"
	done
}

test_per_thread()
{
	use_calls
	start_waiting_target "park 2 10" "unpark call 1 fork 300"
	perf stat -x, -o out --per-thread -e "$HIT" -p "$pid" -- "${RESUME_TARGET[@]}"
	expect_text out "^calls-$pid,301,"
	expect_equal "hits by thread" "10 10 301" \
		"$(grep ^calls out | cut -d, -f2 | sort -n | xargs)"
}

test_per_thread_system_wide()
{
	need_host
	use_calls
	start_waiting_target "" "call 12"
	perf stat -x, -o out -a --per-thread -e "$HIT" -- "${RESUME_TARGET[@]}"
	expect_text out "^calls-$pid,12,"
}

test_record_and_report()
{
	use_calls
	printf '[probe]\nmax-tasks = 2\n' >config
	PERF_CONFIG=$PWD/config perf stat record -e "$HIT,task-clock" \
		-- ./calls children 3 10 2>live
	perf stat report 2>stored
	expect_text live " 10 +$HIT +# +20 missed at most"
	expect_text stored " 10 +$HIT +# +20 missed at most"
}

test_record_to_a_pipe()
{
	need_host
	use_calls
	perf stat record -o - -e "$HIT" -- ./calls call 44 | perf stat report -i - 2>piped
	expect_text piped " 44 +$HIT"
}

test_probe_stat_output_formats()
{
	need_host
	use_calls
	perf probe-stat -o text -e "$HIT,cs" -- ./calls call 9
	expect_text text " 9 +$HIT +# +[0-9.]+ [KM]?/sec +0 missed$"
	expect_text text " cs .* missed: unknown$"

	perf probe-stat -x';' -o csv -e "$HIT,cs" -- ./calls call 9
	expect_text csv "^9;;$HIT;[0-9]+;100.00;[0-9.]+;[KM]?/sec;0;0;0;0$"
	expect_text csv ";cs;.*;unknown;unknown;unknown;unknown$"

	run_probe_stat -e "$HIT,cs" -- ./calls call 9
	expect_equal JSON '9.000000 9 0 {"recursion":0,"return-slots":0,"table-full":0} false 1 0' \
		"$(query_json 'select(.hits) | ."counter-value", .hits, .missed,
			(."missed-by" | tojson),
			."missed-is-upper-bound", .sites, ."outside-target"')"
	expect_equal "another event" "true null" \
		"$(query_json 'select(.event == "cs") | has("missed"), .missed')"
	perf --help | grep -q '^ *probe-stat ' || fail_case "perf --help lacks probe-stat"
}

test_misses_by_interval()
{
	need_host
	use_calls
	printf '[probe]\nmax-tasks = 2\n' >config
	PERF_CONFIG=$PWD/config run_probe_stat -I 20 -e "$HIT" \
		-- ./calls children 3 10 sleep 100 children 3 5
	expect_equal "hits and misses" "15 30" \
		"$(jq -rs '[map(.hits), map(.missed)] | map(add) | join(" ")' out.json)"
}

test_exit_status()
{
	local status

	need_host
	use_calls
	printf '[probe]\nmax-tasks = 2\n' >config
	export PERF_CONFIG=$PWD/config
	perf probe-stat --fail-on-miss -o out -e "$HIT" -- ./calls call 1
	perf probe-stat --fail-on-miss -o out -e "$HIT" -- ./calls children 3 1 || status=$?
	expect_equal "after a miss" 3 "$status"
	expect_text out "table-full: .*probe.max-tasks"
	perf probe-stat --fail-on-miss -o out -e "$HIT" -- ./calls children 3 1 bad 2>log ||
		status=$?
	expect_equal "after a failed command" 2 "$status"
}

test_misses_of_tracepoints()
{
	local events=/sys/kernel/tracing/kprobe_events

	need_guest
	echo 'r5:probe/woke hrtimer_nanosleep' >"$events"
	run_probe_stat -e probe:woke,sched:sched_switch \
		-- taskset -c 0 "$W/kernel/syscalls" sleepers 30
	: >"$events"
	expect_equal "a kretprobe with 5 slots" "5.000000 25 null" \
		"$(query_json 'select(.event == "probe:woke") |
			."counter-value", .missed, ."missed-by".recursion')"
	expect_equal "a plain tracepoint" null \
		"$(query_json 'select(.event != "probe:woke") | .missed')"
}

test_program_by_name_system_wide()
{
	need_guest
	printf 'true\ntrue\n' >lines
	expect_equal "two lines and the end of input" 3 \
		"$(get_counts -a -e uprobe:/bin/bash:readline -- \
		sh -c 'bash --norc -i <lines 2>/dev/null')"
}

run_cases
