#!/bin/bash
# hidden probe: the live view, its keys and its exit paths
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"
# shellcheck source=../lib/hidden-probe-server.sh
. "$(dirname "$0")/../lib/hidden-probe-server.sh"

U=uprobe:./server
EVENTS="-e $U:alpha,$U:beta"

run_tmux()
{
	LC_ALL=C.UTF-8 tmux -S socket "$@"
}

# run_in_terminal COMMAND: use an 80x24 terminal, and save its modes before and after COMMAND.
run_in_terminal()
{
	if [ ! -S socket ]; then
		LC_ALL=C.UTF-8 tmux -D -S socket -f /dev/null </dev/null >/dev/null 2>&1 &
		# The socket exists before the server listens on it.
		wait_until run_tmux set -g history-limit 100000
		run_tmux new-session -d -x 80 -y 24 \
			"PS1='ready> ' HISTFILE= bash --norc --noediting"
		run_tmux set status off \; resize-window -x 80 -y 24
	fi
	# The previous shell may still be reading its script.
	rm -f status script
	printf '%s\n' "trap : INT QUIT; stty -g >before; clear" "$1" \
		"code=\$?; stty -g >after; echo \$code >status" >script
	send_keys "bash script" Enter
}

send_keys()
{
	run_tmux send-keys "$@"
}

capture_screen()
{
	run_tmux capture-pane -p >screen
}

# has_line NUMBER REGEX: NUMBER may be a range, as in sed.
has_line()
{
	capture_screen && sed -n "$1p" screen | LC_ALL=C.UTF-8 grep -E -- "$2" >/dev/null
}

wait_for_line()
{
	(wait_until has_line "$@") || fail_case "$(cat screen)"
}

wait_for_text()
{
	wait_for_line '1,$' "$1"
}

lacks_text()
{
	! has_line '1,$' "$1"
}

# has_scrollback_text REGEX: on the screen, or scrolled out of it.
has_scrollback_text()
{
	run_tmux capture-pane -p -J -S - >screen && grep -Eq -- "$1" screen
}

# The normal screen is active, and the cursor is visible.
is_screen_restored()
{
	[ "$(run_tmux display -p '#{alternate_on} #{cursor_flag}')" = "0 1" ]
}

# expect_exit STATUS: perf has exited with STATUS, and has restored the terminal.
expect_exit()
{
	wait_until test -s status
	expect_equal status "$1" "$(cat status)"
	expect_equal modes "$(cat before)" "$(cat after)"
	wait_until is_screen_restored
}

# start_view ARGUMENTS: open the view on the server's events, and make its first calls.
start_view()
{
	need_host
	start_server
	run_in_terminal "${ENVIRONMENT:-} perf probe-stat --live -I 100 -p $server_pid $*"
	wait_for_line 1 "every 0.1 s"
	send_commands "call alpha 300" "call beta 20"
}

test_sort_and_search()
{
	local column

	start_view "-e $U:beta,$U:alpha,task-clock"
	send_keys / ALP
	wait_for_line 24 "^Search: ALP_"
	wait_for_line 1 "1 of 3 events"
	wait_for_line 3 "^> +300 .* 0 +0.0 .*$U:alpha$"
	send_keys x
	wait_for_line 3 "No events match"
	send_keys BSpace BSpace BSpace BSpace server Enter
	wait_for_line 24 "^Search: server  "
	wait_for_line 4 "^ +20 .*$U:beta$"

	send_keys r
	wait_for_line 2 "▲Hits "
	wait_for_line 3 beta
	for column in Hits/s Missed Miss%; do
		send_keys s
		wait_for_line 2 "▼$column"
	done
	send_keys '>'
	wait_for_line 2 "▲Event"
	wait_for_line 3 alpha
	send_keys r
	wait_for_line 3 beta
	send_keys '<'
	wait_for_line 2 "▼Miss%"
	send_keys Escape
	wait_for_line 1 ": 3 events"
	wait_for_text "[0-9]\.[0-9]{2} .* unknown .* msec task-clock"
	send_keys q
	expect_exit 0
	wait_for_text "^ +300 +$U:alpha"
}

test_pause_zero_and_rate()
{
	local key

	start_view "$EVENTS"
	wait_for_line 3 "^> +300 .*█.*alpha"
	for key in p f; do
		send_keys "$key"
		wait_for_line 1 paused
		grep beta screen >paused_row
		send_commands "call beta 1"
		# Each key paints the screen again.
		send_keys -- - - -
		wait_for_line 1 "every 1 s"
		send_keys + + + +
		wait_for_line 1 "every 0.1 s"
		expect_equal "paused row" "$(cat paused_row)" "$(grep beta screen)"
		send_keys "$key"
		wait_until lacks_text paused
	done
	wait_for_text "^ +22 .*beta"
	send_keys z
	wait_for_text "^. +0 .*alpha"
	send_commands "call beta 7"
	wait_for_line 3 "^> +7 .*beta"
	send_keys q
	expect_exit 0
	wait_for_text "^ +29 +$U:beta"
}

test_details_and_help()
{
	local key cpu

	start_view "--latency $EVENTS"
	wait_for_line 3 "^> +300 .* [0-9.]+ [nu]s +[0-9.]+ [nu]s .*alpha"
	send_keys Down Enter
	wait_for_line 3 "^ $U:beta$"
	wait_for_text "^ Hits +20$"
	wait_for_text "^   return-slots +0$"
	wait_for_text "^ Latency of 20 calls: min .*, max "
	send_keys End
	wait_for_text '\|#{40}\|'
	wait_for_text "^   0x[0-9a-f]+ .* at beta.* in .*server"
	cpu=$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)
	taskset -pc "$cpu" "$server_pid" >/dev/null
	send_keys Home z
	wait_for_text "^ Hits +0$"
	send_commands "call beta 3"
	wait_for_text "^   CPU$cpu +3$"
	wait_for_text "^ Latency of 3 calls"
	send_keys Escape
	wait_for_text "^> +3 .*beta"

	for key in h '?' F1; do
		send_keys "$key"
		wait_for_text "Reverse the order"
		send_keys Left
		wait_for_line 2 Event
	done
	printf '\e[10Hgarbage' >"$(run_tmux display -p '#{pane_tty}')"
	wait_for_text garbage
	send_keys C-l
	wait_until lacks_text garbage
	send_keys q
	expect_exit 0
	wait_until has_scrollback_text "^ +23( +[0-9.]+ [mnu]?s){6} +$U:beta"
}

test_groups_and_overhead()
{
	need_host
	cp "$W/groups/requests" .
	mkfifo input
	exec 3<>input
	run_in_terminal "perf probe-stat --live -I 100 --group-by name --hist size \
		-e 'uprobe:./requests:handle_request name:string size' -- \
		sh -c './requests input <input'"
	echo get 900 get 100 put 5 >&3
	wait_for_line 3 "^> +3 .*handle_request"
	send_keys Enter
	wait_for_text "^ Overhead +about [0-9.]+ [mnu]s for each hit, [0-9.]+% of a CPU"
	wait_for_text "^ +2 +1000 +100 .* 900  get$"
	wait_for_text "^ +1 +5 +5 +5 +5 +5  put$"
	wait_for_text "^ +1 +4 \.\. 7 +\|#{40}\|"
	send_keys z
	wait_for_text "No group has hits"
	echo get 7 >&3
	wait_for_text "^ +1 +7 +7 +7 +7 +7  get$"
	lacks_text put || fail_case "$(cat screen)"
	send_keys q
	expect_exit 0
	wait_until has_scrollback_text "^ +3 +1007 +7 .* 900  get$"
}

test_groups_of_a_kernel_probe()
{
	need_guest
	cp /bin/dd reader
	run_in_terminal "perf probe-stat -e 'kretprobe:vfs_read bytes=\$retval' \
		--filter 'bytes == 4321' --group-by comm --hist bytes --live -a"
	wait_for_line 1 "1 event"
	./reader if=/dev/zero of=/dev/null bs=4321 count=10 status=none
	send_keys Enter
	wait_for_text "^ +10 +43210( +4321){4}  reader$"
	wait_for_text "^ Overhead +about "
	send_keys q
	expect_exit 0
}

test_many_rows_and_resizing()
{
	start_view "-e '$U:row_*'"
	wait_for_line 1 "10000 events"
	send_keys '<' Down j j Up
	wait_for_line 5 "^>.*row_0002"
	send_keys k NPage
	wait_for_text "^>.*row_0022"
	wait_for_line 3 row_0021
	send_keys Space PPage PPage
	wait_for_line 4 "^>.*row_0001"
	send_keys End
	wait_for_line 23 "^>.*row_9999"
	run_tmux resize-window -x 10 -y 2
	wait_for_line 1 "^perf probe$"
	run_tmux resize-window -x 132 -y 40
	wait_for_line 39 "^>.*row_9999"
	wait_for_line 40 "q quit"
	send_keys Home
	wait_for_line 3 "^>.*row_0000"
}

test_long_names_without_color_or_utf8()
{
	ENVIRONMENT="LC_ALL=C TERM=vt100" start_view "-e '$U:head_of*'"
	send_commands "call long 5"
	wait_for_line 3 "^> +5 .*#.* uprobe:.*\.\..*_and_its_tail$"
	wait_for_line 2 " vHits "
	run_tmux capture-pane -p -e >raw
	! grep -qP '[^\x00-\x7f]|\e\[[34][0-7]m' raw || fail_case "not plain: $(cat -v raw)"
	send_keys Right Right
	wait_for_line 3 " head_of_a_name_with"
	send_keys Left Left Enter
	wait_for_line 3 "^ $U:head_of_a_name"
	wait_for_line 4 "_with_many"
}

test_every_exit_path_restores_the_terminal()
{
	local entry

	start_view "$EVENTS"
	send_keys C-c
	expect_exit 130
	wait_for_text "^ +300 +$U:alpha"
	for entry in TERM:143 HUP:129; do
		run_in_terminal \
			"sh -c 'echo \$\$ >pid; exec perf probe-stat --live -p $server_pid $EVENTS'"
		wait_for_line 1 "every 1 s"
		send_commands "call alpha 4"
		kill -"${entry%:*}" "$(cat pid)"
		expect_exit "${entry#*:}"
		wait_for_text "^ +4 +$U:alpha"
	done

	send_keys "clear; perf probe-stat --live -I 100 -p $server_pid $EVENTS" Enter
	wait_for_line 1 "every 0.1 s"
	send_keys C-z
	wait_for_text Stopped
	wait_until lacks_text "q quit"
	send_keys fg Enter
	wait_for_line 24 "q quit"
	send_keys p
	wait_for_line 1 paused
	kill "$server_pid"
	wait_for_text "seconds time elapsed"
}

test_command_output_is_captured()
{
	need_host
	cp "$W/live/probe-server" server
	cat >job <<-EOF
		echo to_stdout; echo to_stderr >&2; cat
		echo call alpha 12 | ./server
		until [ -e go ]; do sleep 0.02; done
		echo call alpha 30 | ./server
		exit 7
	EOF
	run_in_terminal "perf probe-stat --live -I 100 -e $U:alpha -- sh job"
	wait_for_line 3 "^> +12 "
	lacks_text "to_stdout|to_stderr|done" || fail_case "$(cat screen)"
	touch go
	expect_exit 7
	wait_for_text "^to_stdout"
	wait_for_text "^to_stderr"
	wait_for_text "^ +42 +$U:alpha"

	run_in_terminal "perf probe-stat --live -e $U:alpha -- sleep 1000"
	wait_for_line 1 "1 event,"
	send_keys q
	expect_exit 0
	wait_for_text "sleep: Terminated"
}

test_misses_are_highlighted()
{
	local barrier

	need_host
	cp "$W/live/probe-server" server
	mkfifo barrier
	printf '[probe]\nmax-tasks = 2\n' >config
	run_in_terminal \
		"PERF_CONFIG=config perf probe-stat --live -I 100 --fail-on-miss $EVENTS -- sh -c '
		for i in 1 2 3 4; do { echo call beta 5; cat <&3; } | ./server & done
		wait' 3<barrier"
	exec {barrier}>barrier
	wait_for_line 1 "1 missing hits"
	wait_for_text "^.!.*beta"
	wait_for_text "^. .*alpha"
	send_keys s s Down
	wait_for_line 3 "^ !.*beta"
	run_tmux capture-pane -p -e >raw
	expect_text raw $'\e\\[31m.*beta'
	send_keys Up Enter
	wait_for_text "table-full +[1-9][0-9]*: a table had no room"
	exec {barrier}>&-
	expect_exit 3
}

test_system_probes_are_refreshed()
{
	need_host
	start_server $'ser\e[2Jver'
	run_in_terminal "perf probe-stat"
	wait_for_line 1 "probes?, .* every 1 s"
	send_keys + + + / "$server_pid " Enter
	wait_for_line 3 "No probes"
	send_commands $'name a\e]0;owned\a|b' "attach link uprobe alpha"
	wait_for_line 3 "^> .* $server_pid a\?\]0;.* uprobe:.*alpha$"
	send_keys s s s s
	wait_for_line 2 "▲Owner"
	send_keys Enter
	wait_for_text "^ uprobe:\"?/.*/ser\?\[2Jver\"?:alpha$"
	wait_for_text "^ Owner +$server_pid a\?\]0;owned\?\?b$"
	wait_for_text "^ Source +bpf$"
	[ "$(run_tmux display -p '#{pane_title}')" != owned ] ||
		fail_case "a name reached the terminal"
	send_commands close
	wait_for_line 3 "No probes"
	send_keys q
	expect_exit 0
	wait_until has_scrollback_text "^# +hits +hits/s +missed +source"
}

test_intervals_without_a_terminal()
{
	need_host
	start_server
	perf probe-stat --live --interval-count 1 -x, -e "$U":alpha -p "$server_pid" 2>out >stdout
	expect_text out "^ *1\.[0-9]{9},0,,$U:alpha,"
	perf probe-stat --live -e "$U":alpha -- sh -c 'exit 7' 2>out >stdout &&
		fail_case "no status"
	expect_equal status 7 $?
	expect_rejection "cannot be recorded or repeated" probe-stat --live -r 2 -e "$U":alpha
}

run_cases
