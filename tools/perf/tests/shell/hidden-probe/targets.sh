#!/bin/bash
# hidden probe: counts the right tasks
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"
# shellcheck source=../lib/hidden-probe-calls.sh
. "$(dirname "$0")/../lib/hidden-probe-calls.sh"

test_every_kind_of_descendant()
{
	local actual

	use_calls
	actual=$(get_counts -e "$HIT,uretprobe:./calls:hit,$HIT/attach=perf-event/" \
		-- ./calls call 1 threads 4 10 fork 100 vfork 2 spawn 4 daemon 8 drop-root 200 \
		exec-from-thread call 300 fork 400)
	expect_equal "hits, returns and hits by perf_event_open" "1255 1255 1255" "$actual"
	expect_call_count hits "${actual%% *}"
}

test_threads_that_preempt_each_other()
{
	use_calls
	expect_call_count hits "$(get_counts -e "$HIT" -- ./calls threads 64 300)"
	run_probe_stat --latency -e "$HIT" -- taskset -c 0 ./calls threads 32 100
	expect_equal "hits and timed calls" "3200 3200" "$(query_json '.hits, ."latency-ns".calls')"
}

test_thread_creations_that_preempt_each_other()
{
	use_calls
	expect_call_count hits "$(get_counts -e "$HIT" -- ./calls cpu 0 racing-threads 700 300)"
}

test_other_process_is_not_counted()
{
	use_calls
	start_waiting_target "" "call 500"
	run_probe_stat -e "$HIT" -- "${RESUME_TARGET[@]}" call 7
	expect_equal "hits, and hits outside" "7 0" "$(query_json '.hits, ."outside-target"')"
}

test_unfiltered_probe_reports_other_process()
{
	use_calls
	start_waiting_target "" "call 500"
	run_probe_stat -e "$HIT/attach=perf-event/" -- "${RESUME_TARGET[@]}" call 7
	expect_equal "hits, and hits outside" "7 500" "$(query_json '.hits, ."outside-target"')"
}

# The shell exits with the only descriptors of the FIFO, which the kernel then closes.
test_kernel_function_during_exit()
{
	local baseline

	need_guest
	mkfifo fifo
	baseline=$(get_counts -e kprobe:pipe_release -- sh -c :)
	expect_equal hits $((baseline + 2)) \
		"$(get_counts -e kprobe:pipe_release -- sh -c 'exec 3<>fifo 4<>fifo')"
}

test_new_process_marks_the_rows_of_all_threads()
{
	need_host
	use_calls
	run_probe_stat --per-thread -a -e "$HIT" -- ./calls fork 3
	expect_equal "hits and mark" "3 false" "$(query_json 'select(.hits > 0) | .hits, .exact')"
}

test_other_process_is_counted_system_wide()
{
	use_calls
	start_waiting_target "" "call 500"
	expect_call_count hits "$(get_counts -a -e "$HIT" -- "${RESUME_TARGET[@]}" call 7)"
}

test_perf_in_a_pid_namespace()
{
	use_calls
	unshare --pid --fork --mount-proc perf stat -x, -o out -e "$HIT" -- \
		./calls call 3 fork 40 threads 2 5
	expect_call_count hits "$(grep -v '^#' out | cut -d, -f1 | xargs)"
}

test_target_in_a_pid_namespace()
{
	use_calls
	expect_call_count hits \
		"$(get_counts -e "$HIT" -- unshare --pid --fork ./calls call 3 fork 40)"
}

test_running_target_in_a_pid_namespace()
{
	use_calls
	unshare --pid --fork --kill-child ./calls park 3 20 touch ready wait-for go unpark fork 9 \
		touch finished wait-for never &
	wait_until test -e ready
	expect_call_count hits \
		"$(get_counts -e "$HIT" -p "$(pgrep -P $!)" -- "${RESUME_TARGET[@]}")"
}

test_migrating_thread()
{
	need_two_cpus
	use_calls
	expect_call_count hits "$(get_counts -e "$HIT" -- ./calls migrate 500)"
}

# perf calls both before it starts the command, which calls execve twice and fork never.
test_start_of_perf_is_not_counted()
{
	use_calls
	cp "$(ldd ./calls | awk '/libc.so/ { print $3 }')" .
	expect_equal "execve and fork" "2 0" "$(LD_LIBRARY_PATH=$PWD get_counts \
		-e uprobe:./libc.so.6:execve,uprobe:./libc.so.6:fork -- \
		./calls exec-from-thread exec-from-thread)"
}

test_kernel_probe_follows_descendants()
{
	need_guest
	use_calls
	start_waiting_target "" "migrate 30"
	expect_equal "calls of the command and its child" 12 "$(get_counts \
		-e kprobe:__x64_sys_sched_setaffinity -- \
		sh -c "./calls migrate 5; ${RESUME_TARGET[*]} exec-from-thread migrate 7")"
}

test_running_process_with_future_descendants()
{
	use_calls
	start_waiting_target "park 5 10" "unpark call 1 fork 100 exec-from-thread call 1000"
	expect_equal hits 1151 "$(get_counts -e "$HIT" -p "$pid" -- "${RESUME_TARGET[@]}" call 7)"
}

test_threads_that_start_and_exit_during_attach()
{
	need_host
	use_calls
	for _ in {1..20}; do
		rm -f ready go chain-ended finished
		start_waiting_target "thread-chain 25" "wait-for chain-ended"
		expect_equal hits 25 "$(get_counts -e "$HIT" -p "$pid" -- "${RESUME_TARGET[@]}")"
		kill "$pid"
	done
}

test_one_thread()
{
	local tid

	use_calls
	start_waiting_target "park 3 10" "unpark call 1"
	tid=$(find "/proc/$pid/task" -mindepth 1 -maxdepth 1 ! -name "$pid" -printf '%f\n' -quit)
	expect_equal hits "10 10" \
		"$(get_counts -i -e "$HIT,$HIT/attach=perf-event/" -t "$tid" \
		-- "${RESUME_TARGET[@]}" call 7)"
}

test_one_thread_does_not_probe_other_processes()
{
	use_calls
	start_waiting_target "" "call 10"
	run_probe_stat -i -e "$HIT" -t "$pid" -- "${RESUME_TARGET[@]}" call 7
	expect_equal "hits, and hits outside" "10 0" "$(query_json '.hits, ."outside-target"')"
}

test_no_inherit()
{
	use_calls
	expect_equal hits 5 \
		"$(get_counts --no-inherit -e "$HIT" -- ./calls call 5 fork 100 threads 2 10)"
}

test_no_inherit_does_not_probe_other_processes()
{
	[ "${PROBE_GUEST:-}" != 6.1 ] || skip_case "needs multi links"
	use_calls
	start_waiting_target "" "call 500"
	run_probe_stat -r 3 --no-inherit -e "$HIT" -- "${RESUME_TARGET[@]}" call 7
	expect_equal "hits of each run, and hits outside" "7 0" \
		"$(query_json '.hits, ."outside-target"')"
}

test_one_cpu()
{
	need_two_cpus
	use_calls
	expect_equal hits 20 "$(get_counts -C 1 -e "$HIT" -- ./calls cpu 0 call 300 cpu 1 call 20)"
}

test_cgroups()
{
	local root=/sys/fs/cgroup

	need_guest
	use_calls
	mkdir -p "$root"/probed/below "$root"/beside
	cat >enter <<-EOF
		./calls call 1
		echo 0 >$root/probed/cgroup.procs && ./calls call 20
		echo 0 >$root/probed/below/cgroup.procs && ./calls fork 300
		echo 0 >$root/beside/cgroup.procs && ./calls call 4000
	EOF
	expect_equal "-G" "320 4321" "$(get_counts -a -e "$HIT,$HIT" -G probed, -- sh enter)"
	expect_equal "--for-each-cgroup" "320 4000" \
		"$(get_counts -a -e "$HIT" --for-each-cgroup probed,beside -- sh enter)"
}

test_full_table_of_tasks()
{
	use_calls
	printf '[probe]\nmax-tasks = 8\n' >config
	PERF_CONFIG=$PWD/config run_probe_stat -e "$HIT" -- ./calls children 20 10
	expect_equal "hits and misses" "70 130 130 true" \
		"$(query_json '.hits, .missed, ."missed-by"."table-full",
			."missed-is-upper-bound"')"
	expect_call_count "their sum" "$(query_json '.hits + .missed')"
}

run_cases
