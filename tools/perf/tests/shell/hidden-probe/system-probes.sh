#!/bin/bash
# hidden probe: perf probe-stat lists all system probes
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"
# shellcheck source=../lib/hidden-probe-server.sh
. "$(dirname "$0")/../lib/hidden-probe-server.sh"
# shellcheck source=../lib/hidden-probe-kernel.sh
. "$(dirname "$0")/../lib/hidden-probe-kernel.sh"

TRACING=/sys/kernel/tracing
CALL=__x64_sys_sched_get_priority_max
PAUSE=__x64_sys_pause

# list_probes FILE: a line for each probe in it, with the name of its process in place of the pid.
list_probes()
{
	jq -r '[.pid, .comm, .source, .event, .hits, .missed, ."missed-by"."return-slots"] |
		map(tostring) | join(" ")' "$1" |
		sed "s|$PWD/||; s/^$server_pid /SERVER /; s/^$perf /PERF /" |
		sed "s/^${bpftrace:-0} /BPFTRACE /"
}

# expect_list LABEL ACTUAL: the expected lines are on standard input, in any order.
expect_list()
{
	diff <(sort) <(sort <<<"$2") >difference || fail_case "$1:"$'\n'"$(cat difference)"
}

# Two groups share a name, which the profile does not tell apart.
make_tracefs_probes()
{
	local text call

	{
		read -r text _
		read -r call _
	} < <(grep -m 2 -Fw -e _text -e "$CALL" /proc/kallsyms)
	cat >"$TRACING"/kprobe_events <<-EOF
		p:one/same _text+$((0x$call - 0x$text))
		r3:two/same $PAUSE
	EOF
	echo "p:one/user $PWD/server:$(<"$W/live/beta-offset")" >"$TRACING"/uprobe_events
	echo 1 | tee "$TRACING"/events/{one,two}/enable >/dev/null
}

remove_probes()
{
	jobs -p | xargs -r kill -9
	rm -f /sys/fs/bpf/server
	echo 0 | tee "$TRACING"/events/{one,two}/enable >/dev/null
	: >"$TRACING"/dynamic_events
}

test_probes_of_every_tool()
{
	local bpftrace events multi=

	need_guest
	start_server
	trap remove_probes EXIT
	bpftrace -e "kprobe:$CALL { @k = count(); } uprobe:./server:beta { @u = count(); }
		interval:ms:200 { printf(\"ready\\n\"); }" >bpftrace.out 2>&1 &
	bpftrace=$!
	make_tracefs_probes
	send_commands "attach event kprobe $CALL" "attach event kretprobe $PAUSE" \
		"attach event uprobe alpha" "attach link uretprobe beta" \
		"attach /sys/fs/bpf/server kretprobe $CALL"

	events="kprobe:$CALL/attach=perf-event/,kretprobe:$CALL/attach=fentry/"
	events+=",uprobe:./server:alpha/attach=perf-event,move=0/"
	[[ $(uname -r) == 6.1.* ]] ||
		multi=",kprobe:$PAUSE/attach=multi/,uprobe:./server:beta/attach=multi,move=0/"
	start_perf -a -e "$events$multi"
	wait_until grep -q ready bpftrace.out

	send_commands "syscall 11" "call alpha 22" "call beta 33" "pause 15"
	perf probe-stat -j --fail-on-miss >all.json && fail_case "misses gave no status"
	expect_equal status 3 $?
	# A newer bpftrace would hold links.
	expect_list probes \
		"$(list_probes all.json | sed 's/bpftrace bpf /bpftrace hidden /')" <<-EOF
		null null tracefs kprobe:$CALL 11 0 0
		null null tracefs kretprobe:$PAUSE 3 12 null
		null null tracefs uprobe:server:beta 33 0 0
		SERVER server hidden kprobe:$CALL 11 0 0
		SERVER server hidden kretprobe:$PAUSE 10 5 5
		SERVER server hidden uprobe:server:alpha 22 0 0
		SERVER server bpf uretprobe:server:beta 33 null null
		null null bpf kretprobe:$CALL 11 0 0
		BPFTRACE bpftrace hidden kprobe:$CALL 11 0 0
		BPFTRACE bpftrace hidden uprobe:server:beta 33 0 0
		PERF perf bpf kprobe:$CALL 11 0 0
		PERF perf bpf kretprobe:$CALL null 0 0
		PERF perf bpf uprobe:server:alpha 22 0 0${multi:+
		PERF perf bpf kprobe:$PAUSE null 0 0
		PERF perf bpf uprobe:server:beta null 0 0}
	EOF

	perf probe-stat >all.txt
	expect_text all.txt "kretprobe:$PAUSE  # 5 return-slots$"

	# The change over a command, with tracefs unmounted and the runs of programs counted.
	echo 1 >/proc/sys/kernel/bpf_stats_enabled
	unshare -m sh -c "umount -l $TRACING /sys/kernel/debug &&
		perf probe-stat -x, --fail-on-miss -- \
			sh -c 'echo syscall 4 | ./server >/dev/null' &&
		! grep tracefs /proc/mounts" >change.csv
	echo 0 >/proc/sys/kernel/bpf_stats_enabled
	expect_equal "hits in the change" "4 4 4 4 4 4" \
		"$(grep "$CALL" change.csv | cut -d, -f1 | xargs)"
	expect_text change.csv "^0,,kretprobe:$PAUSE,[0-9]+,100.00,0.000,/sec,0,0,0,0,tracefs,,$"
}

test_session_and_multi_tracing_links()
{
	local second=__x64_sys_sched_get_priority_min

	need_guest
	has_btf_name BPF_LINK_TYPE_TRACING_MULTI ||
		skip_case "the kernel has no multi tracing links"
	"$W/kernel/tracing-links" "$CALL" "$second" perf probe-stat -j >out.json
	jq -rs 'map(select(.attach == "fentry")) | group_by(."link-id")[] |
		[(.[0] | .source, .comm, .missed), (map(.event) | sort[])] | join(" ")' \
		out.json >links
	expect_list "rows of each link" "$(<links)" <<-EOF
		bpf perf 0 kprobe:$CALL kretprobe:$CALL
		bpf perf 0 kprobe:$CALL
		bpf perf 0 kretprobe:$second
		bpf perf 0 kprobe:$CALL kprobe:$second kretprobe:$CALL kretprobe:$second
	EOF
}

# list_next_interval FILE: the probes of both servers in an interval that starts after now.
list_next_interval()
{
	local seen interval

	seen=$(cut -d, -f1 "$1" | uniq | wc -l)
	wait_until has_intervals "$1" $((seen + 3))
	interval=$(cut -d, -f1 "$1" | uniq | sed -n $((seen + 2))p)
	grep -E "^$interval,.*,($other|$server_pid),server$" "$1" |
		cut -d, -f4,13 | sed "s|$PWD/||" | sort | xargs
}

has_intervals()
{
	[ "$(cut -d, -f1 "$1" | uniq | wc -l)" -ge "$2" ]
}

test_probes_are_added_and_removed()
{
	local other permanent=uprobe:other/server:alpha,bpf

	# This one stays, so that each interval has a line.
	mkdir other
	cd other
	start_server
	send_commands "attach link uprobe alpha"
	other=$server_pid
	cd ..
	start_server
	perf probe-stat -I 100 -x, >out.csv &
	wait_until test -s out.csv
	expect_equal before "$permanent" "$(list_next_interval out.csv)"
	send_commands "attach link uprobe alpha" "attach program uretprobe beta"
	expect_equal attached "$permanent uprobe:server:alpha,bpf uretprobe:server:beta,hidden" \
		"$(list_next_interval out.csv)"
	send_commands close
	expect_equal after "$permanent" "$(list_next_interval out.csv)"
}

test_names_are_sanitized()
{
	local file=$'a,b:"c\e[31m\n\xff' event

	need_host
	objcopy --redefine-sym alpha=$'al\e[0m"pha' "$W/live/probe-server" "$file"
	start_server "$file"
	send_commands $'name x,"\e[H|\x9b\\' "attach link uprobe alpha"
	perf probe-stat >out.txt
	perf probe-stat -x, >out.csv
	perf probe-stat -j >out.json
	! grep -qaP '[\x00-\x1f\x7f-\xff]' <(grep -ahw "$server_pid" out.*) ||
		fail_case "$(cat -v out.*)"

	event="uprobe:\"$PWD/a,b:\"\"c?[31m??\":\"al?[0m\"\"pha\""
	expect_equal json "$event x,\"?[H??\\" \
		"$(jq -r "select(.pid == $server_pid) | .event + \" \" + .comm" out.json)"
	expect_equal csv "14 $event" "$(python3 -c "
import csv
for row in csv.reader(open('out.csv')):
    if row[12] == '$server_pid':
        print(len(row), row[2])")"
}

test_locations_are_valid_events()
{
	local event

	need_host
	cp "$W/live/probe-server" "a b"
	strip "a b"
	start_server "a b"
	send_commands "attach link uprobe beta"
	event=$(perf probe-stat -j | jq -r "select(.pid == $server_pid).event")
	[[ $event == *:0x* ]] || fail_case "no address in '$event'"
	expect_equal "$event" 6 "$(get_counts -e "$event" -- "./a b" <<<"call beta 6")"
}

test_file_in_another_mount_namespace()
{
	need_host
	mkdir private
	cat >enter <<-EOF
		#!/bin/sh
		exec unshare -m sh -c 'mount -t tmpfs none private &&
			cp "$W/live/probe-server" private/server &&
			exec private/server'
	EOF
	chmod +x enter
	start_server enter
	send_commands "attach link uprobe beta"
	perf probe-stat -x, >out.csv
	expect_text out.csv ",uprobe:/proc/$server_pid/[a-z]+/.*private/server:beta,"
}

# Its symlink is absolute, and outside there is another file by that name.
test_symlink_in_another_mount_namespace()
{
	need_host
	mkdir private
	objcopy --redefine-sym beta=outside "$W/live/probe-server" private/server
	ln -s "$PWD/private/server" link
	cat >enter <<-EOF
		#!/bin/sh
		exec unshare -m sh -c 'mount -t tmpfs none private &&
			cp "$W/live/probe-server" private/server && exec $PWD/link'
	EOF
	chmod +x enter
	start_server enter
	send_commands "attach link uprobe beta"
	perf probe-stat -x, >out.csv
	expect_text out.csv ",uprobe:/proc/$server_pid/root/.*private/server:beta,"
}

test_multi_link_has_a_line_for_each_location()
{
	need_host
	start_server
	start_perf -p "$server_pid" -e 'uprobe:./server:row_00*/attach=multi,move=0/'
	perf probe-stat -j -o out.json
	seq -f "PERF perf bpf uprobe:server:row_%04g null 0 0" 0 99 |
		expect_list locations "$(list_probes out.json | grep ^PERF)"
}

test_rejections()
{
	need_host
	expect_rejection "give the events with -e" probe-stat -p $$
	expect_rejection "needs a probe event" probe-stat --latency
	expect_rejection "need events" probe-stat -r 2
	! setpriv --bounding-set -all --inh-caps -all perf probe-stat 2>log ||
		fail_case "no privilege needed"
	expect_text log "Cannot list the probes"
	! perf probe-stat >/dev/full 2>log || fail_case "a lost table gave no status"
	expect_text log "No space left"
}

run_cases
