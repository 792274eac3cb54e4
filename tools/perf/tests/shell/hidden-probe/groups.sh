#!/bin/bash
# hidden probe: groups, sums and histograms
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # $arg1 and the like are perf's

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"
# shellcheck source=../lib/hidden-probe-calls.sh
. "$(dirname "$0")/../lib/hidden-probe-calls.sh"

REQUEST='uprobe:./requests:handle_request name=$arg1:string size=$arg2:s64'

# aggregate_requests OPTION... -- ARGUMENT...: run the workload, with its log in stdout.
aggregate_requests()
{
	local options=()

	while [ "$1" != -- ]; do
		options+=("$1")
		shift
	done
	[ -e requests ] || cp "$W/groups/requests" .
	run_probe_stat -e "$REQUEST" "${options[@]}" -- ./requests "${@:2}"
}

# query_groups FILTER: apply a jq filter to the list of all groups.
query_groups()
{
	jq -cs "map(select(.group)) | $1" out.json
}

# expect_logged_sums KEY...: each group has the hits, the sum and the extremes of the log.
expect_logged_sums()
{
	local keys

	keys=$(printf '.%s,' "$@")
	keys="[${keys%,}]"
	expect_equal "groups by $*" \
		"$(jq -cs "group_by($keys) | map([(.[0] | $keys), length] + (map(.size) |
			[add, min, max]))" stdout)" \
		"$(query_groups "map([(.group | $keys), .hits, .sum.size, .hist.size.min,
			.hist.size.max]) | sort")"
	expect_equal "the event" "$(jq -cs '[length, (map(.size) | add)]' stdout)" \
		"$(jq -c 'select(.group | not) | [.hits, .sum.size]' out.json)"
}

test_threads_fork_and_recursion()
{
	local count=${PROBE_GUEST:+20}

	aggregate_requests --group-by name,pid,tid --sum size --hist size -- mixed "${count:-500}"
	expect_logged_sums name pid tid
}

test_buckets_and_percentiles()
{
	need_host
	aggregate_requests --hist size -- mixed 300
	jq -s 'map(.size) | sort' stdout >sizes
	expect_equal "buckets that differ from the log, values in buckets" \
		"[[],$(jq length sizes)]" \
		"$(jq -c --slurpfile sizes sizes '.hist.size.buckets |
			[map(select(. as $b | $sizes[0] |
			map(select(. >= $b[0] and . <= $b[1])) | length != $b[2])),
			(map(.[2]) | add)]' out.json)"
	expect_equal "p50 and p99 are within a bucket's width" "[true,true]" \
		"$(jq -c --slurpfile sizes sizes '.hist.size | [[.p50, 50], [.p99, 99]] |
			map($sizes[0][($sizes[0] | length) * .[1] / 100 - 1 | ceil] as $exact |
			(.[0] - $exact | fabs) <= $exact / 8)' out.json)"
}

test_sums_do_not_wrap()
{
	local max=9223372036854775807

	need_host
	aggregate_requests --hist size -- sizes "$max" "$max" "$max" 0 -1
	expect_text out.json "\"total\" : 27670116110564327420, \"min\" : -1, .*\"max\" : $max,"
	aggregate_requests --sum size -- sizes "-$max" "-$max" "-$max"
	expect_text out.json '"sum" : \{"size" : -27670116110564327421\}'
	REQUEST=${REQUEST/s64/u64} aggregate_requests --hist size -- sizes -1 -1
	expect_text out.json '"total" : 36893488147419103230, .*, 18446744073709551615, 2\]\]'
}

test_builtin_keys()
{
	local cgroup

	need_host
	aggregate_requests --group-by comm -- mixed 30
	expect_equal comm '[["requests",120],["child",60]]' \
		"$(query_groups 'map([.group.comm, .hits])')"

	taskset -pc 0 "$BASHPID" >/dev/null
	cgroup=$(sed -n 's/^0:://p' /proc/self/cgroup)
	aggregate_requests --group-by cpu,cgroup -- mixed 30
	expect_equal "CPU" '[[0,180]]' "$(query_groups 'map([.group.cpu, .hits])')"
	if grep -q ' cgroup2 ' /proc/mounts; then
		expect_equal cgroup "[\"$cgroup\"]" "$(query_groups 'map(.group.cgroup)')"
	fi

	REQUEST='uprobe:./requests:handle_request pid=$arg2:u32' \
		aggregate_requests --group-by pid -- sizes 7
	expect_equal "a field that has a key's name" '[{"pid":7}]' "$(query_groups 'map(.group)')"
}

test_long_strings_stay_apart()
{
	local long

	need_host
	long=$(printf %0300d 0)
	aggregate_requests --group-by name --sort name -- \
		names "${long}b" "${long}a" "${long}b" "$(printf %05000d 0)" NULL "(fault)"
	expect_equal "length, last letter, hits, mark" \
		"$(jq -nc '[[7,")",1,null], [301,"a",1,null], [301,"b",2,null],
			[7,")",1,"fault"], [4095,"0",1,"truncated"]]')" \
		"$(query_groups 'map([(.group.name | length, .[-1:]), .hits, .marks.name])')"
}

test_strings_stay_text()
{
	local names=($'a\nb' $'\e[2J' 'q"u,o;te' $'\xff' $'\xfe' '\xfe' 'é' '(other)')
	local marks='["escaped","escaped"]'

	need_host
	aggregate_requests --group-by name --sort name -- names "${names[@]}"
	expect_equal JSON \
		'["\u001b[2J","(other)","\\xfe","a\nb","q\"u,o;te","é","\\xfe","\\xff"]'" $marks" \
		"$(query_groups 'map(.group.name)') $(query_groups 'map(.marks.name // empty)')"

	perf probe-stat -x, -o out -e "$REQUEST" --group-by name --sort name -- \
		./requests names "${names[@]}"
	expect_equal CSV '\x1b[2J|\x28other)|\\xfe|a\nb|"q""u,o;te"|é|\xfe|\xff' \
		"$(sed -n 's/^group,,uprobe[^,]*,\(.*\),1$/\1/p' out | paste -sd'|')"

	perf probe-stat -o out -e "$REQUEST" --group-by name --sort name -- \
		./requests names "${names[@]}"
	expect_equal text '\x1b[2J|"(other)"|\\xfe|a\nb|q"u,o;te|é|\xfe|\xff' \
		"$(sed -n 's/^ *1  //p' out | paste -sd'|')"
}

test_order_and_top()
{
	local sizes=(5 5 5 100 7 7 -1) rows='map([.group.size, .hits, .sum.size])'

	need_host
	aggregate_requests --group-by size --sum size --top 2 -- sizes "${sizes[@]}"
	expect_equal "by the sum" '[[100,1,100],[5,3,15],["(other)",3,13]]' \
		"$(query_groups "$rows")"
	aggregate_requests --group-by size --sum size --sort hits --top 1 -- sizes "${sizes[@]}"
	expect_equal "by hits" '[[5,3,15],["(other)",4,113]]' "$(query_groups "$rows")"
	aggregate_requests --group-by ' size ' --sort size -- sizes "${sizes[@]}"
	expect_equal "by the key" '[-1,5,7,100]' "$(query_groups 'map(.group.size)')"
	aggregate_requests --group-by size --hist size --sort size.max -- sizes "${sizes[@]}"
	expect_equal "by a statistic" '[100,7,5,-1]' "$(query_groups 'map(.group.size)')"

	perf probe-stat -o out -e "$REQUEST" --group-by name,size --sum size --top 1 -- \
		./requests sizes "${sizes[@]}" >/dev/null
	expect_equal table "hits sum(size) name size|1 100 size 100|6 28 (other)" \
		"$(grep -A2 ' hits ' out | tr -s ' ' | cut -c2- | paste -sd'|')"
}

test_full_table()
{
	need_host
	aggregate_requests --group-by size --sum size -- distinct 70000
	expect_equal "groups, hits, sum, the last group" '[65537,70000,2449965000,[true,4464]]' \
		"$(query_groups '[length, (map(.hits) | add), (map(.sum.size) | add),
			(last | [.other, .hits])]')"

	printf '[probe]\nmax-groups = 2\n' >config
	PERF_CONFIG=$PWD/config aggregate_requests --group-by size -- sizes 1 2 3 4 1
	expect_equal "probe.max-groups" '[[1,2],[2,1],["(other)",2]]' \
		"$(query_groups 'map([.group.size, .hits])')"
}

test_filter_and_return_value()
{
	need_host
	REQUEST='uretprobe:./requests:handle_request' aggregate_requests --filter 'retval > 5' \
		--group-by retval --sum '$retval' -- sizes 5 6 6 9
	expect_equal groups '[[6,2,12],[9,1,9]]' "$(query_groups 'map([.group[], .hits, .sum[]])')"
}

test_latency_by_group()
{
	aggregate_requests --latency --group-by name --sort name -- sleep
	expect_equal "name, hits, calls, no shorter than the sleep" \
		'[["fast",3,3,true],["slow",1,1,true]]' \
		"$(query_groups 'map([.group.name, .hits, ."latency-ns".calls,
			."latency-ns".min >= (if .hits == 1 then 20e6 else 2e6 end)])')"
	expect_equal "total" "$(query_groups 'map(."latency-ns".total) | add')" \
		"$(query_json 'select(.group | not) | ."latency-ns".total')"
}

test_exceptions()
{
	need_host
	cp "$W/groups/requests-c++" .
	run_probe_stat --latency -e 'uprobe:./requests-c++:handle_request kind size' \
		--group-by kind --sum size --sort kind -- ./requests-c++
	expect_equal "kind, hits, sum, calls that returned" \
		'[[0,10,165,0],[1,10,145,10],[2,10,155,10]]' \
		"$(query_groups 'map([.group.kind, .hits, .sum.size, ."latency-ns".calls])')"
}

test_goroutines()
{
	need_host
	cp "$W/groups/requests-go-current" app
	run_probe_stat --latency -e 'uprobe:./app:main.handleRequest name size' \
		--group-by name --sum size --sort name -- ./app
	expect_equal "name, hits, sum, calls, no shorter than the sleep" \
		'[["even",100,550,100,true],["odd",100,550,100,true]]' \
		"$(query_groups 'map([.group.name, .hits, .sum.size] +
			(."latency-ns" | [.calls, .min >= 1e6]))')"
}

has_group()
{
	grep -qs "\"name\" : \"$1\"" out.json
}

test_intervals()
{
	need_host
	mkfifo input
	exec 3<>input
	# shellcheck disable=SC2094 # "input" is the workload's mode, not an output file
	aggregate_requests --group-by name --hist size -I 20 --summary -- input <input 3>&- &
	echo first 900 >&3
	wait_until has_group first
	echo first 3 second 1 >&3
	wait_until has_group second
	exec 3>&-
	wait $!
	expect_equal "in an interval, hits, min, max" \
		'[[true,1,900,900],[true,1,3,3],[false,2,3,900]]' \
		"$(query_groups 'map(select(.group.name == "first" and .hist.size.count > 0) |
			[has("interval"), .hits, .hist.size.min, .hist.size.max])')"
}

test_kernel_probes()
{
	need_guest
	cp /bin/dd reader
	head -c 1000 /dev/zero >file
	run_probe_stat -e 'kretprobe:vfs_read bytes=$retval' --filter 'bytes < 100' \
		--group-by comm --hist bytes -a -- ./reader if=file of=/dev/null bs=30 status=none
	expect_equal "count, total, min, max" '[[35,1000,0,30]]' \
		"$(query_groups 'map(select(.group.comm == "reader") | .hist.bytes |
			[.count, .total, .min, .max])')"
	run_probe_stat -e 'kprobe:vfs_write count:u64' --latency --group-by count -- \
		./reader if=file of=/dev/null bs=30 status=none
	expect_equal "count, hits, calls" '[[10,1,1],[30,33,33]]' \
		"$(query_groups 'map([.group.count, .hits, ."latency-ns".calls]) | sort')"
}

test_rejections()
{
	local run=(probe-stat -e "$REQUEST")

	need_host
	cp "$W/groups/requests" .
	expect_rejection "no key 'nmae'. The keys are: name, size, comm, pid" \
		"${run[@]}" --group-by nmae
	expect_rejection "'name' is not an integer. The integer fields are: size" \
		"${run[@]}" --sum name
	expect_rejection "hist: there is no field 'bytes'" "${run[@]}" --hist bytes
	expect_rejection "no column 'p99'. The columns are: hits, name, size" "${run[@]}" \
		--sum size --sort p99
	expect_rejection "top takes a number above 0" "${run[@]}" --top 0
	expect_rejection "name is missing" "${run[@]}" --group-by name,
	expect_rejection "Use --group-by cpu" "${run[@]}" --sum size -a -A
	expect_rejection "do not combine with 'record', --repeat" "${run[@]}" --sum size -r 2
	expect_rejection "need a probe event" probe-stat --group-by comm
	expect_rejection "need a probe event" probe-stat -e cs --top 3
}

run_cases
