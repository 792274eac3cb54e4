#!/bin/bash
# hidden probe: scopes, spans and call trees
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # $arg1 and the like are perf's

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"
# shellcheck source=../lib/hidden-probe-calls.sh
. "$(dirname "$0")/../lib/hidden-probe-calls.sh"
# shellcheck source=../lib/hidden-probe-record.sh
. "$(dirname "$0")/../lib/hidden-probe-record.sh"

LEAF=uprobe:./nesting:fn_leaf
SCOPE=uprobe:./nesting:fn_scope
TREE=(--call-tree -e 'uprobe:./nesting:fn_*')
START='usdt:./nesting:request_start id=$arg1 kind=$arg2:string'
END=usdt:./nesting:request_done
SPAN_COUNTS='[.hits, ."latency-ns".calls, ."starts-without-end", ."ends-without-start"] | @csv'

# use_nesting [SUFFIX]: make a private copy of the workload.
use_nesting()
{
	cp "$W/context/nesting${1:-}" nesting
}

# The workload logs the path of each call to ./stdout.
count_leaves_in_scope()
{
	grep -c 'fn_scope;.*fn_leaf$' stdout
}

# expect_logged_paths: the paths in out.json have the calls of the log, and their times add up.
expect_logged_paths()
{
	expect_equal "calls by path" "$(sort stdout | uniq -c | awk '{ print $2, $1 }' | sort)" \
		"$(jq -rs 'map(select(.path)) | group_by(.path)[] |
			"\(.[0].path | join(";")) \(map(.calls) | add)"' out.json | sort)"
	expect_equal "paths whose total is not their self time plus that of their callees" "[]" \
		"$(jq -cs 'map(select(.path)) | . as $all | map(select(. as $caller |
			."total-ns" != ."self-ns" + ($all | map(select(.path[:-1] == $caller.path and
			.interval == $caller.interval)."total-ns") | add // 0)))' out.json)"
}

test_within_threads_fork_and_recursion()
{
	use_nesting
	run_probe_stat -e $LEAF,${LEAF/uprobe/uretprobe} --within $SCOPE -e $LEAF -- \
		./nesting threads 3
	expect_equal "hits" \
		"$(count_leaves_in_scope) $(count_leaves_in_scope) $(grep -c 'fn_leaf$' stdout)" \
		"$(query_json .hits)"
	expect_equal "exact" "true true true" "$(query_json .exact)"
}

test_within_exceptions_and_longjmp()
{
	need_host
	use_nesting
	run_probe_stat -e $LEAF --within $SCOPE -- ./nesting exceptions
	expect_equal "hits, exact" "$(count_leaves_in_scope) true" "$(query_json '.hits, .exact')"
	run_probe_stat -e $LEAF --within $SCOPE -- ./nesting hidden-exit
	expect_equal "exact" false "$(query_json .exact)"
	expect_text out.json "ended without a return"
}

test_tail_calls()
{
	need_host
	use_nesting
	run_probe_stat -e $LEAF --within uprobe:./nesting:jump_direct \
		-e $LEAF --within uprobe:./nesting:jump_indirect -- ./nesting tail-calls
	expect_equal "hits, exact" "2 true 2 false" "$(query_json '.hits, .exact')"
	run_probe_stat --call-tree -e $LEAF,uprobe:./nesting:jump_direct -- ./nesting tail-calls
	expect_equal "paths" "fn_leaf 4 jump_direct 2 jump_direct;fn_leaf 2" \
		"$(jq -rs 'map(select(.path)) | sort_by(.path)[] | (.path | join(";")), .calls' out.json | xargs)"
}

test_goroutines()
{
	need_host
	use_nesting -go-current
	run_probe_stat -e ${LEAF/fn_/main.fn_} --within ${SCOPE/fn_/main.fn_} -- ./nesting
	expect_equal "hits" "$(count_leaves_in_scope)" "$(query_json .hits)"
	run_probe_stat --call-tree -e 'uprobe:./nesting:main.fn_*' -- ./nesting
	expect_logged_paths
	run_probe_stat -e ${LEAF/fn_/main.fn_} --end-event uretprobe:./nesting:main.fn_leaf -- ./nesting
	expect_equal "spans" "$(grep -c 'fn_leaf$' stdout | sed 's/.*/&,&,0,0/')" \
		"$(query_json "$SPAN_COUNTS")"
}

test_within_in_stat_record_and_trace()
{
	local count

	need_host
	use_nesting
	count=$(get_counts -e $LEAF --within $SCOPE -- ./nesting threads)
	expect_equal "perf stat" "$(count_leaves_in_scope)" "$count"
	expect_equal "perf record" "$count" \
		"$(count_samples -e $LEAF --within $SCOPE -- ./nesting threads)"
	perf trace -o lines -e $LEAF --within $SCOPE -- ./nesting threads >stdout
	expect_equal "perf trace" "$count $count" "$(wc -l <lines) $(grep -c fn_leaf lines)"
}

test_spans()
{
	use_nesting
	run_probe_stat --latency -e "$START" --end-event $END --group-by kind -- ./nesting spans
	expect_equal "the event" 12,8,4,2 "$(query_json "select(.group | not) | $SPAN_COUNTS")"
	expect_equal "the groups" '[["dropped",2,0],["nested",6,6],["open",2,0],["slow",2,2]]' \
		"$(jq -cs 'map(select(.group) | [.group.kind, .hits, ."latency-ns".calls]) | sort' out.json)"
	expect_equal "the slow spans include their sleep" true \
		"$(query_json 'select(.group.kind == "slow") | ."latency-ns".min >= 20e6')"
}

test_spans_with_filter_and_in_each_format()
{
	need_host
	use_nesting
	run_probe_stat -e "$START" --end-event $END --filter 'id == 1' -- ./nesting spans
	expect_equal "filtered starts take their ends" 2,2,0,2 "$(query_json "$SPAN_COUNTS")"
	perf probe-stat -o text -e "$START" --end-event $END -- ./nesting spans
	expect_text text "^ +8 .* to $END  \(4 without an end\)  \(2 without a start\)$"
	perf probe-stat -x, -o csv -e "$START" --end-event $END -- ./nesting spans
	expect_text csv '^12,.*,8(,[0-9]+){5},4,0,2$'
	perf probe-stat --prometheus -o metrics -e "$START" --end-event $END -- ./nesting spans
	expect_text metrics '^perf_probe_unstarted_ends_total.* 2$'
}

test_spans_by_field()
{
	use_nesting
	for field in id kind; do
		run_probe_stat -e "$START" --end-event "$END id=\$arg1 kind=\$arg2:string" \
			--match $field -- ./nesting queue
		expect_equal "by $field" 4,3,1,1 "$(query_json "$SPAN_COUNTS")"
	done
}

test_call_tree_threads_fork_and_recursion()
{
	use_nesting
	run_probe_stat "${TREE[@]}" -- ./nesting threads 3
	expect_logged_paths
}

test_call_tree_exceptions_and_intervals()
{
	need_host
	use_nesting
	run_probe_stat "${TREE[@]}" -- ./nesting exceptions
	expect_logged_paths
	expect_equal "calls without a return" "$(grep -c 'fn_scope$' stdout)" \
		"$(jq -s 'map(.unreturned) | add' out.json)"
	run_probe_stat "${TREE[@]}" -I 10 -- ./nesting sleep
	expect_logged_paths
	expect_equal "the sleep is self time" true \
		"$(jq -s 'map(select(.path[-1]? == "fn_sleep")."self-ns") | add >= 20e6' out.json)"
}

test_call_tree_formats()
{
	need_host
	use_nesting
	perf probe-stat -o text "${TREE[@]}" --sort name -- ./nesting sleep >stdout
	expect_equal "the tree" \
		"1fn_outer|1  fn_leaf|1  fn_scope|2    fn_leaf|1    fn_sleep" \
		"$(sed -En 's/^ +([0-9]+)( +[0-9.]+ [mun]?s){2}  /\1/p' text | paste -sd'|')"
	perf probe-stat -x, -o csv "${TREE[@]}" -- ./nesting sleep >stdout
	expect_text csv '^path,,fn_outer;fn_scope;fn_leaf,2,[0-9]+,[0-9]+,0$'
	perf probe-stat --folded -o folded "${TREE[@]}" -- ./nesting sleep >stdout
	expect_equal "folded paths" "$(sort -u stdout)" "$(sed -E 's/ [0-9]+$//' folded | sort)"
	perf probe-stat --prometheus -o metrics "${TREE[@]}" -- ./nesting sleep >stdout
	expect_text metrics '^perf_probe_group_hits_total.*"fn_outer;fn_scope;fn_leaf"\} 2$'
	run_probe_stat "${TREE[@]}" --top 1 -- ./nesting sleep
	expect_equal "--top 1" "fn_outer 1 (other) 5" "$(query_json 'select(.path) | .path[], .calls')"
}

test_call_tree_with_a_full_table()
{
	need_host
	use_nesting
	printf '[probe]\nmax-groups = 2\n' >config
	PERF_CONFIG=config run_probe_stat "${TREE[@]}" -- ./nesting sleep
	expect_equal "paths" "fn_outer 1 fn_leaf 1 (other) 4" \
		"$(query_json 'select(.path) | .path[-1], .calls')"
	expect_equal "the root includes the time of (other)" true \
		"$(jq -s 'map(select(.path)) | .[0]."total-ns" == (map(."self-ns") | add)' out.json)"
}

# The name of each call in ./lines, with its indentation.
read_traced_calls()
{
	sed -En 's/.*\/[0-9]+ ( *)uprobe:.*:(.*)\(\)$/\1\2/p' lines
}

test_call_tree_in_trace()
{
	local scenario

	use_nesting
	for scenario in threads exceptions sleep; do
		[ -z "${PROBE_GUEST:-}" ] || [ $scenario = sleep ] || continue
		perf trace -o lines --comm "${TREE[@]}" -- ./nesting $scenario >stdout
		expect_equal "calls of $scenario" "$(sed 's/[^;]*;/  /g' stdout | sort)" \
			"$(read_traced_calls | sort)"
	done
	expect_equal "returns" "  fn_leaf|    fn_leaf|    fn_sleep|    fn_leaf|  fn_scope|fn_outer" \
		"$(sed -En 's/.*\/[0-9]+ ( *)uretprobe:.*:(.*)\(\)$/\1\2/p' lines | paste -sd'|')"
}

test_kernel_probes()
{
	local syscall=kprobe:__x64_sys_getppid inner=kprobe:__task_pid_nr_ns leaves

	need_guest
	use_nesting
	run_probe_stat -e $syscall --within $SCOPE -e $inner --within $syscall \
		-e $syscall --end-event ${LEAF/uprobe/uretprobe} -- ./nesting threads
	leaves=$(grep -c 'fn_leaf$' stdout)
	expect_equal "hits" "$(count_leaves_in_scope) $leaves $leaves" "$(query_json .hits)"
	expect_equal "spans" "$leaves,$leaves,0,0" \
		"$(query_json "select(.\"end-event\") | $SPAN_COUNTS")"

	run_probe_stat --call-tree -e $syscall,$inner -- ./nesting sleep
	expect_equal "a tree in the kernel" "__x64_sys_getppid 3 __task_pid_nr_ns 3" \
		"$(query_json 'select(.path[0]? == "__x64_sys_getppid") | .path[-1], .calls')"
	run_probe_stat --call-tree -e $LEAF,$syscall -- ./nesting sleep
	expect_equal "a tree in both" "fn_leaf 3 fn_leaf;__x64_sys_getppid 3" \
		"$(query_json 'select(.path) | (.path | join(";")), .calls')"
}

test_rejections()
{
	need_host
	use_nesting
	expect_rejection "must follow -e" stat --within $SCOPE -e $LEAF
	expect_rejection "task-clock is not a probe" stat -e task-clock --within $SCOPE
	expect_rejection "not one probe event" stat -e $LEAF --within fn_scope
	expect_rejection "has this option already" stat -e $LEAF --within $SCOPE --within $SCOPE
	expect_rejection "has no function .fn_scop." stat -e $LEAF --within ${SCOPE%e}
	expect_rejection "within needs a function's return" stat -e $LEAF --within $END
	expect_rejection "never runs during" stat -e $LEAF --within kprobe:vfs_read
	expect_rejection "match needs --end-event" probe-stat -e "$START" --match id
	expect_rejection "request_done: --match: there is no field 'kind'" \
		probe-stat -e "$START" --end-event $END --match kind
	expect_rejection "a string in only one" \
		probe-stat -e "$START" --end-event "$END kind=\$arg1" --match kind
	expect_rejection "does not combine" probe-stat "${TREE[@]}" --group-by pid
	expect_rejection "needs a probe event" trace --call-tree
	expect_rejection "need a probe event" probe-stat --call-tree
}

run_cases
