#!/bin/bash
# hidden probe: the Prometheus text format
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # $arg1 and the like are perf's

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"
# shellcheck source=../lib/hidden-probe-server.sh
. "$(dirname "$0")/../lib/hidden-probe-server.sh"

EVENT=uprobe:./requests:handle_request
REQUEST="$EVENT name=\$arg1:string size=\$arg2:s64"

# check_metrics FILE: promtool accepts it. It does not test that the series are unique.
check_metrics()
{
	expect_text "$1" '^perf_probe_'
	"$W/promtool" check metrics <"$1" || fail_case "$(cat "$1")"
	expect_equal "duplicate series" "" "$(sed 's/ [^ ]*$//; /^#/d' "$1" | sort | uniq -d)"
}

# export_metrics ARGUMENT...: write out.prom, with the workload's log in stdout.
export_metrics()
{
	[ -e requests ] || cp "$W/groups/requests" .
	perf probe-stat --prometheus -o out.prom "$@" >stdout
	check_metrics out.prom
}

# get_samples METRIC [LABEL-REGEX]: the values of its samples in out.prom, on one line.
get_samples()
{
	sed -En "s/^perf_probe_$1\{.*${2:-}.*\} //p" out.prom | paste -sd' '
}

# get_labels METRIC LABEL: the values of LABEL as they are written, separated by bars.
get_labels()
{
	sed -En "s/^perf_probe_$1.*[{,]$2=\"(([^\"\\\\]|\\\\.)*)\".*/\1/p" out.prom | paste -sd'|'
}

has_samples()
{
	[ -e out.prom ] && [ "$(get_samples "${@:2}")" = "$1" ]
}

test_groups_sums_and_histograms()
{
	local name labels bounds

	need_host
	export_metrics -e "$REQUEST" --group-by name --sum size --hist size -- ./requests mixed 200
	expect_equal "hits, misses, exact" "$(wc -l <stdout), 0 0 0, 1" \
		"$(get_samples hits_total), $(get_samples missed_total), $(get_samples exact)"
	for name in get put delete nested ""; do
		labels="name=\"$name\""
		jq -s --arg name "$name" 'map(select(.name == $name).size)' stdout >sizes
		expect_equal "hits and sums of '$name'" "$(jq 'length, add, add' sizes | xargs)" \
			"$(for metric in group_hits_total field_sum field_values_sum; do
				get_samples "$metric" "$labels"
			done | xargs)"
		bounds=$(get_labels 'field_values_bucket.*"get"' le | sed 's/+Inf/1e99/; y/|/,/')
		expect_equal "buckets of '$name'" \
			"$(jq "($bounds) as \$bound | map(select(. <= \$bound)) | length" sizes |
				xargs)" \
			"$(get_samples field_values_bucket "$labels")"
	done
}

test_latency()
{
	need_host
	export_metrics --latency -e "$REQUEST" -- ./requests sleep
	expect_equal calls 4 "$(get_samples latency_seconds_count)"
	expect_equal "the total is between the 26 ms of sleep and 1000 s" true \
		"$(get_samples latency_seconds_sum | jq '. >= 0.026 and . < 1000')"
	export_metrics --latency -e "$REQUEST" --group-by name --sort name -- ./requests sleep
	expect_equal "calls by group" "3 1" "$(get_samples latency_seconds_count)"
}

test_keys_stay_text_and_distinct()
{
	local expected='\\x1b[2J|\\x28fault)|\\x28other)|\\\\xfe|a\\nb|a\\\\nb|'

	expected+='q\"u,o;te} 1|é|\\xfe|\\xff|(other)'
	need_host
	export_metrics -e "$REQUEST" --group-by name --sort name --top 10 -- ./requests names \
		$'a\nb' 'a\nb' $'\e[2J' 'q"u,o;te} 1' $'\xff' $'\xfe' '\xfe' 'é' \
		'(other)' '(fault)' NULL
	expect_equal keys "$expected" "$(get_labels group_hits_total name)"
}

test_labels_do_not_collide()
{
	need_host
	export_metrics -e "$EVENT le=\$arg2:s64 event=\$arg2:s64 key_le=\$arg2:s64" \
		--group-by le,event,key_le --hist le -- ./requests sizes 7
	expect_equal hits 1 \
		"$(get_samples group_hits_total 'key_le="7",key_event="7",key_key_le="7"')"
	export_metrics -e "$REQUEST" --filter 'size > 1' -e "$REQUEST" -- ./requests sizes 1 2 3
	expect_equal "all, and the duplicate" "2 3, 3" \
		"$(get_samples hits_total), $(get_samples hits_total 'duplicate="1"')"
}

test_misses()
{
	need_host
	printf '[probe]\nmax-tasks = 1\n' >config
	PERF_CONFIG=$PWD/config export_metrics -e "$EVENT" -- sh -c './requests sizes 1 2 3; exit 0'
	expect_equal "hits, misses" "0 3" \
		"$(get_samples hits_total) $(get_samples missed_total 'cause="table-full"')"
}

test_intervals_are_cumulative_and_atomic()
{
	need_host
	cp "$W/groups/requests" .
	mkfifo input
	exec 3<>input
	umask 022
	# shellcheck disable=SC2094 # "input" is also a mode of the workload
	perf probe-stat --prometheus -o out.prom -I 20 --latency -e "$REQUEST" --group-by name \
		--sum size -- ./requests input <input >stdout 3>&- &
	echo first 900 >&3
	wait_until has_samples 1 latency_seconds_count
	ln out.prom earlier
	cp earlier expected
	echo first 3 second 1 >&3
	wait_until has_samples 1 latency_seconds_count second
	exec 3>&-
	wait $!
	cmp expected earlier
	check_metrics out.prom
	expect_equal "hits, sum and calls of a group" "3 903 2" \
		"$(get_samples hits_total) $(get_samples field_sum first) $(
			get_samples latency_seconds_count first)"
	expect_equal "files and modes" "out.prom 644" "$(stat -c '%n %a' out.prom*)"
}

test_streams_and_symbolic_links()
{
	need_host
	cp "$W/groups/requests" .
	perf probe-stat --prometheus -e "$EVENT" -- ./requests names a 2>out.prom
	expect_equal "standard error" 1 "$(get_samples hits_total)"
	perf probe-stat --prometheus -o >(cat >out.prom) -e "$EVENT" -- ./requests names a b
	wait_until has_samples 2 hits_total
	ln -s out.prom link
	perf probe-stat --prometheus -o link -e "$EVENT" -- ./requests names a b c
	expect_equal "the link's target" 3 "$(get_samples hits_total)"
}

test_system_probes()
{
	local tracing=/sys/kernel/tracing offset

	need_guest
	start_server server
	offset=$(<"$W/live/beta-offset")
	printf "p:metrics/%s $PWD/server:$offset\n" one two >>"$tracing"/uprobe_events
	trap 'jobs -p | xargs -r kill -9; echo 0 >/sys/kernel/tracing/events/metrics/enable
		printf -- "-:metrics/%s\n" one two >>/sys/kernel/tracing/uprobe_events' EXIT
	echo 1 >"$tracing"/events/metrics/enable
	start_perf -a -e kretprobe:__x64_sys_sched_get_priority_max/attach=fentry/
	send_commands "attach link uretprobe alpha"
	send_commands "call beta 5"
	perf probe-stat --prometheus -o out.prom -I 100 &
	wait_until has_samples "5 5" hits_total 'tracepoint="metrics:'
	send_commands "call beta 2"
	wait_until has_samples "7 7" hits_total 'tracepoint="metrics:'
	kill -INT $!

	# Without BPF statistics, the kernel does not count the hits of a program.
	expect_equal "a probe with unknown hits" "1, " \
		"$(get_samples exact "_max.*pid=\"$perf\""), $(get_samples hits_total _max)"
	expect_equal "a probe with unknown misses" "0, " \
		"$(get_samples hits_total :alpha), $(get_samples missed_total ':alpha.*slots')"
	perf probe-stat --prometheus >out.prom
	# It takes seconds to start under emulation, and the format is the same for each kernel.
	[ "$PROBE_GUEST" != 6.12 ] || check_metrics out.prom
	expect_equal "totals" "7 7" "$(get_samples hits_total 'tracepoint="metrics:')"
}

test_rejections()
{
	local run=(probe-stat --prometheus -e "$EVENT") option

	need_host
	cp "$W/groups/requests" .
	for option in -j '-x,' --live --append --repeat=2 -A -d -ecs; do
		expect_rejection "prometheus does not combine with" "${run[@]}" -a "$option"
	done
	expect_rejection "Cannot write the metrics to missing/out" "${run[@]}" -o missing/out
	echo earlier >out.prom
	expect_rejection "nmae" "${run[@]}" -o out.prom --group-by nmae
	expect_equal "the earlier file" earlier "$(cat out.prom)"
}

run_cases
