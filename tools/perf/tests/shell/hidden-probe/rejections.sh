#!/bin/bash
# hidden probe: bad events are rejected before the command starts
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"
# shellcheck source=../lib/hidden-probe-calls.sh
. "$(dirname "$0")/../lib/hidden-probe-calls.sh"

test_names_that_do_not_exist()
{
	need_host
	use_calls
	expect_rejection "calls:hti" stat -e uprobe:./calls:hti
	expect_text rejection "\<hit\>"
	expect_rejection "nothing.*No such file" stat -e uprobe:./nothing:hit
	expect_rejection "libnothing" probe-stat -e uprobe:libnothing:hit
	expect_rejection "0x1|\+1" stat -e "$HIT+1"
	expect_rejection "0x100000|\+1048576" stat -e "$HIT+0x100000"
}

test_bad_syntax()
{
	need_host
	use_calls
	expect_rejection "form is uprobe:BINARY:FUNCTION" stat -e uprobe:./calls
	expect_rejection "'x' is not an offset" stat -e "$HIT+x"
	expect_rejection "return probe takes no offset" stat -e uretprobe:./calls:hit+4
	expect_rejection "attach= takes .* not 'glue'" stat -e "$HIT/attach=glue/"
	expect_rejection "valid terms" stat -e "$HIT/colour=red/"
	expect_rejection "no config= term" stat -e "$HIT/config=2/"
	expect_rejection "quote is not closed" stat -e 'uprobe:"./calls:hit'
	expect_rejection "longer than 8192" stat -e "$HIT$(printf %9000s '' | tr ' ' x)"
	expect_rejection "group is longer" stat -e "{$(printf "$HIT,%.0s" {1..1000})cs}"
	expect_rejection "S modifier" stat -e "{task-clock,$HIT}:S"
	expect_rejection "name= cannot" stat -e 'uprobe:./calls:call_in_*/name=x/'
	expect_rejection "needs a probe event" probe-stat --latency -e cs
}

test_syntax_of_other_tools()
{
	need_host
	use_calls
	expect_rejection "Did you mean $HIT\?" stat -e u:./calls:hit,cs
	expect_rejection "Did you mean $HIT\?" stat -e cs,Urpobe:./calls:hit
	expect_rejection "Did you mean kretprobe:vfs_read\?" record -e fexit:vfs_read
	expect_rejection "comma starts a new event" stat -e "$HIT %di, %si"
	! perf probe-stat "$HIT" ./calls 2>log || fail_case "an event was run as the command"
	expect_text log "Events follow -e"
}

test_no_privilege()
{
	use_calls
	if setpriv --bounding-set -all --inh-caps -all \
		perf stat -e "$HIT" -- touch started 2>log; then
		fail_case "perf ran without capabilities"
	fi
	[ ! -e started ] || fail_case "the command was started"
	expect_text log "$HIT: .*not permitted"
	expect_text log "CAP_BPF"
}

# run_with_capabilities CAPABILITIES PERF-ARGUMENTS
run_with_capabilities()
{
	setpriv --bounding-set "-all,$1" perf "${@:2}"
}

test_only_the_capabilities_needed()
{
	local needed=+bpf,+perfmon

	use_calls
	! run_with_capabilities "$needed" stat -e "$HIT/attach=perf-event/" true 2>log ||
		fail_case "no CAP_SYS_ADMIN"
	expect_text log "asks for CAP_SYS_ADMIN"
	[ "${PROBE_GUEST:-}" != 6.1 ] || needed+=,+sys_admin
	run_with_capabilities "$needed" stat -x, -o out -e "$HIT" -- ./calls threads 2 4
	expect_text out "^8,,$HIT"
	# Debian's kernels deny perf_event_open(), without which no child can be followed.
	run_with_capabilities "$needed" stat -x, -o out -e "$HIT" -- ./calls fork 8
	expect_text out "^8,,$HIT${PROBE_GUEST:+|inexact: The target created a process}"
	if [ "${PROBE_GUEST:-}" != 6.1 ]; then
		run_with_capabilities "$needed" stat -x, -o out -e "$HIT/attach=multi/" \
			-- ./calls fork 8
		expect_text out "^8,,$HIT"
	fi

	[ -z "${PROBE_GUEST:-}" ] || return 0
	for needed in +bpf +perfmon; do
		! run_with_capabilities "$needed" stat -e "$HIT" true 2>log ||
			fail_case "$needed alone was enough"
		expect_text log "CAP_BPF and CAP_PERFMON"
	done
	! run_with_capabilities +bpf,+perfmon probe-stat 2>log ||
		fail_case "the list of system probes needed no CAP_SYS_ADMIN"
	expect_text log "asks for CAP_SYS_ADMIN"
}

test_only_the_capabilities_needed_for_the_kernel()
{
	local before setting=/proc/sys/kernel/perf_event_paranoid call=__x64_sys_sched_setaffinity

	need_guest
	use_calls
	before=$(<"$setting")
	# shellcheck disable=SC2064 # the locals are gone by then
	trap "echo $before >$setting" EXIT
	echo 2 >"$setting"
	run_with_capabilities +bpf,+perfmon,+syslog probe-stat -x, -o out \
		-e "kprobe:$call,kretprobe:$call,kretprobe:$call/attach=perf-event/" -- \
		./calls migrate 8
	expect_equal "exact rows" 3 "$(grep -c '^8,,k.*,0,0,0,0$' out)"
}

test_semaphore_that_another_tool_lacks()
{
	local site

	use_calls
	site=$(readelf -n calls | sed -n 's/.*Location: \(0x[0-9a-f]*\),.*/\1/p')
	perf stat -o out -e "uprobe:./calls:$site/move=0/" -- ./calls touch ready wait-for never &
	wait_until test -e ready
	expect_rejection "different semaphore" stat -e usdt:./calls:tick
	touch never
	wait
}

# With each limit perf counts exactly, or names the cause.
test_too_few_descriptors()
{
	local limit=4

	need_host
	use_calls
	until setpriv --bounding-set -sys_resource prlimit --nofile="$limit" \
		perf stat -x, -e "$HIT" -- ./calls call 3 2>log; do
		expect_text log "Too many open files"
		[ "$limit" != 12 ] || expect_text log "ulimit -n"
		((++limit < 100)) || fail_case "100 descriptors are not enough"
	done
	expect_text log "^3,,$HIT"
}

test_earlier_output_is_kept()
{
	need_host
	use_calls
	echo earlier | tee out >perf.data
	expect_rejection hti stat -o out -e uprobe:./calls:hti
	expect_rejection "finding threads" stat -o out -e "$HIT" -p 999999999
	expect_rejection hti stat record -e uprobe:./calls:hti
	expect_equal files "earlier earlier" "$(cat out perf.data | xargs)"
}

test_tracepoint_group_called_kprobe()
{
	local events=/sys/kernel/tracing/uprobe_events

	need_guest
	use_calls
	perf probe -q -x ./calls -a kprobe:mine=hit
	expect_equal hits 4 "$(get_counts -e kprobe:mine -- ./calls call 4)"
	: >"$events"
}

run_cases
