#!/bin/bash
# hidden probe: perf top and perf trace
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # $arg1 and the like are perf's

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"
# shellcheck source=../lib/hidden-probe-calls.sh
. "$(dirname "$0")/../lib/hidden-probe-calls.sh"
# shellcheck source=../lib/hidden-probe-record.sh
. "$(dirname "$0")/../lib/hidden-probe-record.sh"

# Sets bash: the system's in a guest, and otherwise a copy. It reads ./typed with readline.
use_bash()
{
	bash=/bin/bash
	if [ -z "${PROBE_GUEST:-}" ]; then
		cp "$bash" .
		bash=$PWD/bash
	fi
	printf ': one, two\nexit\n' >typed
	echo "HISTFILE= $bash --norc -i <typed >/dev/null 2>&1" >session
}

run_tmux()
{
	tmux -S "$PWD/terminal" -f /dev/null "$@"
}

# start_top ARGUMENTS: run perf top in a terminal. Its exit status goes to ./status.
start_top()
{
	trap 'run_tmux kill-server; jobs -p | xargs -r kill -9' EXIT
	run_tmux new-session -d -x 160 -y 40 \
		"perf top -d 1 $(printf '%q ' "$@"); echo \$? >status; cat"
}

has_screen_text()
{
	run_tmux capture-pane -p >screen
	grep -Eq -- "$1" screen
}

# A row that has decayed comes back folded.
has_unfolded_screen_text()
{
	run_tmux send-keys E
	has_screen_text "$1"
}

quit_top()
{
	run_tmux send-keys q
	wait_until test -s status
	expect_equal "exit status" 0 "$(cat status)"
}

test_record_of_a_shell()
{
	use_bash
	run_record -e "uprobe:$bash:readline" -a -- sh session
	expect_equal "samples" "2 bash readline" \
		"$(run_stock_perf script -F comm,ip,sym | awk '{ print $1, $3 }' |
		uniq -c | xargs)"
}

test_trace_of_a_shell()
{
	use_bash
	perf trace -o lines -e "uretprobe:$bash:readline line=\$retval:string" -a -- sh session
	# Perf trace prints one CPU's events after another's, whatever their times.
	expect_equal "lines" '() = ": one, two" () = "exit"' \
		"$(grep -o '() = ".*"' lines | sort | paste -sd' ')"
}

test_trace_sanitizes_strings()
{
	need_host
	cp "$W/record/chains" .
	perf trace -o lines -e 'uprobe:./chains:main s=+0(+8($arg2)):string' \
		-- ./chains $'0\e[2J\n\xc2\x9b\xc3\xa9'
	expect_equal "string" $'(s: "0?[2J???\xc3\xa9")' "$(grep -o '(s: ".*' lines)"
}

test_readers_sanitize_strings()
{
	local reader text=$'0\e[2J\n\xc2\x9b\xc3\xa9'

	need_host
	cp "$W/record/chains" .
	run_record -e 'uprobe:./chains:main word=+0(+8($arg2)):string' -- ./chains "$text"
	for reader in script "report --stdio -w 8,200 --sort "{trace,word}; do
		# shellcheck disable=SC2086 # a command and its options
		perf $reader >output 2>&1
		expect_text output $'0\\?\\[2J\\?{3}\xc3\xa9'
	done
	expect_equal "the stored string" "word=\"$text\"" \
		"$(run_stock_perf script -F trace | sed '1s/^[^w]*//')"
}

test_trace_under_load()
{
	need_host
	need_two_cpus
	use_calls
	taskset -c 0 perf trace -v -m 2 -o lines -e "$HIT" -- ./calls cpu 1 call 100000 2>messages
	expect_text messages "^$HIT: 100000 hits, $((100000 - $(grep -c "$HIT(" lines))) lost"
}

test_trace_beside_system_calls()
{
	need_host
	cp "$W/record/chains" .
	perf trace -o lines \
		-e 'exit_group,uprobe:./chains:leaf/name=kept,period=2/ n=%di:s32,write' \
		-e 'uprobe:./chains:fra* n=$arg1:s32' --filter 'n > 11' -- ./chains 2
	expect_equal "kept" "26 28" "$(grep -Po 'kept\(n: \K\d+(?=\)$)' lines | sort | xargs)"
	expect_equal "framed" 12 "$(grep -Po 'uprobe:./chains:framed\(n: \K\d+(?=\)$)' lines)"
	expect_text lines exit_group
}

test_trace_with_callers()
{
	need_host
	cp "$W/record/chains" .
	perf trace -o lines --call-graph fp -e uprobe:./chains:use_stack -- ./chains
	expect_equal "chain" "use_stack outer main" \
		"$(awk 'NR > 1 && NR < 5 { print $1 }' lines | xargs)"
}

test_trace_follows_a_running_process()
{
	need_host
	use_calls
	./calls park 2 10 touch ready wait-for go unpark fork 100 touch finished &
	wait_until test -e ready
	perf trace -o lines -e "$HIT" -p $! -- "${RESUME_TARGET[@]}" call 7
	expect_equal "lines" 120 "$(grep -c "$HIT(" lines)"
}

test_trace_does_not_trace_its_own_output()
{
	need_guest
	perf trace -o lines -a -e kprobe:ksys_write -- sh -c 'echo >/dev/null'
	expect_text lines ' sh/[0-9]+ kprobe:ksys_write'
	expect_equal "lines of perf" 0 "$(grep -c ' perf/[0-9]* kprobe' lines || true)"
}

test_top_in_a_terminal()
{
	need_host
	cp "$W/record/chains" .
	# A caller without samples of its own has a row for one refresh only, so see the chain.
	start_top -g --no-children -e uprobe:./chains:use_stack
	wait_until has_screen_text 'Samples'
	# Top keeps order only within a ring buffer, and drops what waits while it loads symbols.
	taskset -pc "$(awk '{ print $39 }' /proc/self/stat)" "$BASHPID" >/dev/null
	./chains 1
	wait_until has_screen_text 'Samples: 1 '
	./chains 300
	wait_until has_screen_text "Samples: 301 +of event 'uprobe:./chains:use_stack'"
	wait_until has_screen_text '100.00% +chains +\[\.\] use_stack'
	wait_until has_unfolded_screen_text ' main'
	expect_equal "chain" "use_stack use_stack outer main" \
		"$(tail -n +3 screen | grep -Ewo 'use_stack|outer|main' | xargs)"
	quit_top
}

test_top_of_the_kernel()
{
	need_guest
	start_top -e kprobe:kfree -g
	wait_until has_screen_text '100.00% +100.00% .*\[k\] kfree'
	quit_top
}

test_rejections()
{
	need_host
	use_calls
	expect_rejection "has no" trace -e uprobe:./calls:hti
	expect_rejection "takes no probe events" trace -i perf.data -e "$HIT"
	start_top -e uprobe:./calls:hti
	wait_until test -s status
	expect_equal "exit status of top" failure "$([ "$(cat status)" = 0 ] || echo failure)"
	(wait_until has_screen_text "uprobe:./calls:hti: .*has no") ||
		fail_case "top left no message: $(cat screen)"
}

run_cases
