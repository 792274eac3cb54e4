#!/bin/bash
# hidden probe: faults harm no target and leave nothing behind
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"
# shellcheck source=../lib/hidden-probe-calls.sh
. "$(dirname "$0")/../lib/hidden-probe-calls.sh"
# shellcheck source=../lib/hidden-probe-kernel.sh
. "$(dirname "$0")/../lib/hidden-probe-kernel.sh"
# shellcheck source=../lib/hidden-probe-scope.sh
. "$(dirname "$0")/../lib/hidden-probe-scope.sh"

# Of the cases test_signals_*. A soak test sets KILL_ROUNDS.
ROUNDS=${KILL_ROUNDS:-${PROBE_GUEST:+3}}
ROUNDS=${ROUNDS:-30}

# Whether the looping target's code and semaphore have their original values.
is_unprobed()
{
	cmp -s state original
}

is_probed()
{
	! is_unprobed
}

# Bash's "wait -f" reads freed memory after a job was killed, and may then spin for ever.
has_ended()
{
	! kill -0 "$1" 2>/dev/null
}

start_looping_target()
{
	./calls loop 20 &
	pid=$!
	wait_until test -e state
	cat state >original
}

# In a guest, no other test runs meanwhile.
has_no_leftovers()
{
	if [ -z "${PROBE_GUEST:-}" ]; then
		perf probe-stat >probes && grep -q hits/s probes && ! grep -qF "$PWD/calls" probes
		return
	fi
	! pgrep -x 'perf-(release|supervisor)' >/dev/null && has_no_kprobes &&
		! grep -q 'bpf_prog_.*_hprobe_' /proc/kallsyms
}

test_probes_are_hidden_and_are_removed()
{
	local attach signal perf

	use_calls
	start_looping_target
	for attach in auto perf-event; do
		for signal in TERM KILL; do
			perf stat -o out -e "$HIT/attach=$attach/" -p "$pid" &
			perf=$!
			wait_until is_probed
			if [ -n "${PROBE_GUEST:-}" ]; then
				expect_equal tracefs "" \
					"$(cat /sys/kernel/tracing/[ku]probe_events)"
			fi
			! has_no_leftovers || fail_case "the programs cannot be seen"
			kill -"$signal" "$perf"
			wait_until is_unprobed
			# The next run would use tracefs while the supervisor has the file open.
			wait_until has_no_supervisor
		done
	done
	wait_until has_no_leftovers
}

# The process that releases the probes must not keep the pipe of $(...) open.
test_release_holds_nothing_of_the_user()
{
	local events held comm name release tries=0

	need_guest
	use_calls
	wait_until has_no_leftovers
	# Each kernel probe has a descriptor, which one process takes 0.1 s to close.
	events=$(printf "kprobe:vfs_read/attach=perf-event/,%.0s" {1..30})cs
	perf stat -o out -e "$events" -- ./calls call 1 3<calls
	# Builtins only, since it is soon gone.
	until [ -n "${release:-}" ]; do
		for comm in /proc/[1-9]*/comm; do
			read -r name <"$comm" || continue
			[ "$name" != perf-release ] || release=${comm//[^0-9]/}
		done
		((++tries < 100)) || fail_case "no process releases the probes"
	done
	kill -STOP "$release"
	held=$(find "/proc/$release"/{fd/,cwd} -type l -printf '%l\n' |
		sed 's/^anon_inode:.*/probe/; s/^pipe:.*/pipe/' | sort -u | xargs)
	kill -CONT "$release"
	expect_equal "what it holds" "/ pipe probe" "$held"
	wait_until has_no_leftovers
}

test_supervisor_holds_nothing_of_the_user()
{
	local open_files

	use_calls
	touch input
	# shellcheck disable=SC2016 # the command expands it
	perf stat -o out -e "$HIT" -- sh -c 'cd "/proc/$(pgrep -P $PPID -x perf-supervisor)" &&
		find fd/ cwd -type l -printf "%l\n"' 3<input >links
	open_files=$(grep -F "$PWD" links | sort -u)
	expect_equal "its files in the working directory" "$PWD/calls" "$open_files"
	expect_equal "its working directory" / "$(tail -1 links)"
}

test_signals_at_random_moments()
{
	local signals=(KILL INT STOP) scale=${PROBE_GUEST:+60} round run perf
	local events=$HIT,uretprobe:./calls:other,usdt:./calls:tick
	local runs=("stat -o out -a --timeout 10" "record -o data -a -- ./calls sleep 10"
		"probe-stat -o out -- ./calls fork 5" "record -o data -p PID -- true")

	use_calls
	start_looping_target
	events+=${PROBE_GUEST:+,kprobe:vfs_read,kretprobe:vfs_write}
	# A job that is interrupted before its exec would run the trap, and kill the target.
	# After a failure, the target ends when its directory goes.
	trap - EXIT
	RANDOM=8
	set -m # or the background jobs would ignore SIGINT
	for ((round = 0; round < ROUNDS; round++)); do
		read -ra run <<<"${runs[round % 4]/PID/$pid}"
		perf "${run[0]}" -e "$events" "${run[@]:1}" 2>/dev/null &
		perf=$!
		sleep "$((RANDOM % 40 * ${scale:-1}))e-3"
		kill -"${signals[round % 3]}" "$perf" 2>/dev/null || true
		if [ "${signals[round % 3]}" = STOP ]; then
			rm state
			wait_until test -e state
			kill -CONT "$perf" 2>/dev/null || true
		fi
		wait_until has_ended "$perf"
	done
	rm state
	wait_until is_unprobed
	wait_until has_no_leftovers
	kill "$pid"
	expect_equal "hits of the next run" 3 "$(get_counts -e "$HIT" -- ./calls call 3)"
}

# The target is its file's only user until the open, so the signal meets each state of the guard.
test_signals_during_the_change_of_mechanism()
{
	local signals=(KILL STOP) scale=${PROBE_GUEST:+60} round perf reader

	use_calls
	RANDOM=13
	for ((round = 0; round < ROUNDS; round++)); do
		rm -f go
		perf stat -o out -e "$HIT" -- ./calls fork 5 wait-for go 2>/dev/null &
		perf=$!
		{ sleep "$((RANDOM % 40 * ${scale:-1}))e-3" && cat calls >/dev/null; } &
		reader=$!
		sleep "$((RANDOM % 80 * ${scale:-1}))e-3"
		kill -"${signals[round % 2]}" "$perf"
		wait_until has_ended "$reader"
		timeout 60 cat calls >/dev/null
		list_definitions >>names
		kill -CONT "$perf" 2>/dev/null || true
		touch go
		wait_until has_ended "$perf"
		wait_until has_no_supervisor
	done
	while read -r name; do
		wait_until is_undefined "$name"
	done <names
	wait_until has_no_leftovers
}

test_forty_perfs_at_once()
{
	local n

	need_host
	use_calls
	for n in {1..40}; do
		perf stat -x, -o "out$n" -e "$HIT" -- \
			./calls touch "ready$n" wait-for go fork $((n * 100)) &
	done
	for n in {1..40}; do
		wait_until test -e "ready$n"
	done
	touch go
	wait
	for n in {1..40}; do
		expect_text "out$n" "^${n}00,,$HIT"
	done
}

test_full_disk_and_closed_pipe()
{
	need_host
	use_calls
	start_looping_target
	if perf stat -o /dev/full -e "$HIT" -- ./calls call 5 2>log; then
		fail_case "perf lost its results without an error"
	fi
	expect_text log "No space left"
	{ perf stat --log-fd 1 -I 10 -e "$HIT" -p "$pid" || true; } | head -n 1 >/dev/null
	wait_until is_unprobed
	kill -0 "$pid"
}

test_full_disk_and_closed_pipe_under_record()
{
	need_host
	use_calls
	start_looping_target
	mkdir small
	if unshare -m sh -c "mount -t tmpfs -o size=64k none small &&
		timeout 60 perf record -o small/data -e $HIT -- ./calls call 20000" 2>log; then
		fail_case "perf lost its samples without an error"
	fi
	expect_text log "No space left"
	{ timeout 60 perf record -o - -e "$HIT" -p "$pid" || echo $? >status; } |
		head -c 1 >/dev/null
	[ "$(<status)" != 124 ] || fail_case "perf went on without a reader"
	rm state
	wait_until is_unprobed
	kill -0 "$pid"
}

# Depending on the moment, perf succeeds or fails. As with any event, perf record
# ends with SIGTERM if it has to send that to the command.
test_target_exits_during_attach()
{
	local ms commands=(stat record) round=0 status

	need_host
	use_calls
	for ms in 0 4 8 12 16 20 30 40; do
		./calls threads 4 1 sleep "$ms" &
		status=0
		rm -f out
		timeout 60 perf "${commands[round++ % 2]}" -o out -e "$HIT" -p $! -- true 2>log ||
			status=$?
		case $status in
		0) expect_text out "$HIT" ;;
		143) ;;
		# Perf's own read of the target's /proc entries fails without a message.
		255) [ ! -s log ] || expect_text log "No such process|Ignored open failure" ;;
		3 | 12 | 22 | 244 | 253) expect_text log "No such process|threads of" ;;
		*) fail_case "perf ended with status $status: $(cat log)" ;;
		esac
		wait $!
	done
}

test_thread_exits_while_record_opens_its_events()
{
	need_host
	use_calls
	start_waiting_target "thread-chain 0 thread-chain 0" "call 25"
	# Perf would give up on a thread that exits later, before it has read its name.
	perf record --synth=no -e "$HIT,task-clock" -p "$pid" -o data -- "${RESUME_TARGET[@]}" 2>log
	perf script -i data -F event >events
	expect_equal samples 25 "$(grep -c "$HIT" events)"
}

test_binary_replaced_while_it_runs()
{
	need_host
	use_calls
	cp calls newer
	start_waiting_target "" "call 25"
	expect_equal hits 25 "$(get_counts -e "$HIT" -p "$pid" -- \
		sh -c "mv newer calls; ${RESUME_TARGET[*]} call 7")"
}

# Perf opens its events on the CPU that it runs on, so it starts on the one that goes offline.
test_cpu_goes_offline_and_online()
{
	local online=/sys/devices/system/cpu/cpu1/online

	need_guest
	use_calls
	taskset -pc 1 "$BASHPID" >/dev/null
	expect_equal hits "321 321 654" \
		"$(get_counts -a -e "$HIT,$HIT/attach=perf-event/,kprobe:vfs_statfs" \
		-- sh -c "./calls call 1; $SYSCALLS statfs 4
		echo 0 >$online; ./calls call 20; $SYSCALLS statfs 50
		echo 1 >$online; ./calls cpu 1 call 300; taskset -c 1 $SYSCALLS statfs 600")"
}

test_cpu_comes_online()
{
	local online=/sys/devices/system/cpu/cpu1/online

	need_guest
	use_calls
	echo 0 >"$online"
	expect_equal hits 31 "$(get_counts -a -e "$HIT" -- \
		sh -c "./calls call 1; echo 1 >$online; ./calls cpu 1 call 30")"
}

# With CAP_IPC_LOCK the limit would not apply.
test_no_locked_memory()
{
	local unlocked=(setpriv --bounding-set -ipc_lock perf)

	need_host
	use_calls
	ulimit -l 0
	"${unlocked[@]}" stat -x, -o out -e "$HIT" -- ./calls call 3
	expect_text out "^3,,$HIT"
	# Other perfs may have used up what the kernel grants beyond the limit.
	if "${unlocked[@]}" record -e "$HIT" -- ./calls call 3 2>log; then
		expect_text log '\(3 samples\)'
	else
		expect_text log perf_event_mlock_kb
	fi
}

test_target_under_seccomp()
{
	use_calls
	expect_equal hits "9 9" \
		"$(get_counts -e "$HIT,uretprobe:./calls:hit" -- ./calls seccomp call 9)"
}

test_signal_handler_on_a_higher_stack()
{
	cp "$W/targets/interrupted" app
	expect_equal returns 2 "$(get_counts -e uretprobe:./app:work -- ./app)"
	expect_text stdout unharmed
}

test_function_that_starts_with_a_usdt_site()
{
	cp "$W/targets/interrupted" app
	expect_equal hits "1 1 1" "$(get_counts \
		-e uprobe:./app:marked,uretprobe:./app:marked,usdt:./app:mark -- ./app)"
}

test_command_keeps_its_descriptor_limit()
{
	local events

	need_host
	use_calls
	events=$(printf "$HIT/attach=perf-event/,%.0s" {1..5})$HIT
	ulimit -Sn 30
	expect_equal hits "2 2 2 2 2 2" \
		"$(get_counts -e "$events" -- sh -c 'ulimit -Sn; ./calls call 2')"
	expect_equal "its limit" 30 "$(cat stdout)"
}

test_target_under_gdb()
{
	need_host
	use_calls
	expect_equal hits 11 \
		"$(get_counts -e "$HIT" -- gdb -nx -q -batch -ex 'break other' -ex run \
		-ex continue --args ./calls call 5 other 1 call 6)"
	expect_text stdout "Breakpoint 1,"
	expect_text stdout "exited normally"
}

test_target_under_a_sanitizer()
{
	need_host
	cp "$W/targets/calls-asan" calls
	expect_equal hits "47 47" \
		"$(get_counts -e "$HIT,uretprobe:./calls:hit" -- ./calls call 7 threads 4 10)"
}

run_cases
