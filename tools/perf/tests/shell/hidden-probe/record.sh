#!/bin/bash
# hidden probe: perf record takes one sample for each hit
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"
# shellcheck source=../lib/hidden-probe-calls.sh
. "$(dirname "$0")/../lib/hidden-probe-calls.sh"
# shellcheck source=../lib/hidden-probe-record.sh
. "$(dirname "$0")/../lib/hidden-probe-record.sh"

EVERY_KIND=(call 1 threads 4 10 fork 100 vfork 1000 spawn 200 daemon 300 drop-root 200
	exec-from-thread call 300 fork 400 migrate 50)

# count_by_symbol PERF [ARGUMENTS]: how many samples each event has in each function.
count_by_symbol()
{
	"$1" script -F event,ip,sym "${@:2}" | awk '{ print $1, $3 }' | sort | uniq -c | xargs
}

test_every_kind_of_descendant()
{
	need_host
	use_calls
	run_record -e "$HIT" -- ./calls "${EVERY_KIND[@]}"
	expect_equal "samples" "$(./calls print-count) $HIT: hit" \
		"$(count_by_symbol run_stock_perf)"
}

test_one_page_ring_buffer()
{
	use_calls
	# The command stops perf, so that the ring buffer is sure to fill.
	# shellcheck disable=SC2016 # for the inner shell
	expect_call_count "samples and lost" "$(count_samples_and_lost -m 1 -e "$HIT" -- \
		sh -c 'kill -STOP $PPID; ./calls call 500; kill -CONT $PPID; ./calls "$@"' - \
		"${EVERY_KIND[@]}")"
	expect_text messages \
		"^$HIT: $(./calls print-count) hits, $(count_records LOST_SAMPLES) lost, 0 missed"
	run_stock_perf report --stats 2>/dev/null >counted
	expect_text counted "LOST_SAMPLES events: +$(count_records LOST_SAMPLES)"
}

# check_both_ring_sizes LABEL EXPECTED BEFORE AFTER OPTIONS
# The word PID in OPTIONS is replaced by the pid of the waiting target.
check_both_ring_sizes()
{
	local label=$1 expected=$2 before=$3 after=$4 size

	shift 4
	for size in 1 ""; do
		rm -f ready go finished
		start_waiting_target "$before" "$after"
		expect_equal "$label, -m $size" "$expected" \
			"$(count_samples_and_lost ${size:+-m $size} -e "$HIT" "${@/#PID/$pid}" \
				-- "${RESUME_TARGET[@]}" call 7)"
		kill "$pid"
		wait "$pid" || true
	done
	expect_equal "$label, lost by default" 0 "$(count_lost_samples)"
}

test_running_process()
{
	need_host
	use_calls
	check_both_ring_sizes -p 1151 "park 5 10" \
		"unpark call 1 fork 100 exec-from-thread call 1000" -p PID
	expect_equal "samples" "1151 $HIT: hit" "$(count_by_symbol perf)"
}

test_other_targets()
{
	need_host
	use_calls
	check_both_ring_sizes "the command alone" 7 "" "call 500"
	check_both_ring_sizes -a 507 "" "call 500" -a
	check_both_ring_sizes -t 500 "park 3 10" "unpark call 500 fork 9" -t PID
	check_both_ring_sizes --per-thread 530 "park 3 10" "unpark call 500 fork 9" \
		--per-thread -p PID
	expect_equal "samples" "530 $HIT: hit" "$(count_by_symbol run_stock_perf)"
	expect_equal --no-inherit 5 \
		"$(count_samples --no-inherit -e "$HIT" -- ./calls call 5 fork 100)"
}

# Perf looks for a task's files in the mounts of whatever has its pid now.
run_perf_in_namespace()
{
	unshare -pf --mount-proc perf "$@"
}

test_pid_namespaces()
{
	need_host
	use_calls
	expect_equal "the target in one" 430 \
		"$(count_samples_and_lost -m 1 -e "$HIT" -- unshare -pf ./calls call 30 fork 400)"
	run_perf_in_namespace record -N -o perf.data -e "$HIT" -- ./calls call 3 fork 40
	expect_equal "perf in one" "43 $HIT: hit" "$(count_by_symbol run_perf_in_namespace)"
	run_perf_in_namespace record -N -m 1 -o perf.data -e "$HIT" -- ./calls fork 900
	expect_equal "perf in one, -m 1" \
		900 $(($(count_records '(SAMPLE|LOST_SAMPLES)' | tr ' ' +)))
}

test_user()
{
	local size

	need_host
	use_calls
	chmod 777 .
	for size in 1 ""; do
		rm -f ready go finished
		setpriv --reuid nobody ./calls touch ready wait-for go call 5 fork 3000 \
			touch finished wait-for never &
		wait_until test -e ready
		expect_equal "-u, -m $size" 3005 \
			"$(count_samples_and_lost ${size:+-m $size} -e "$HIT" -u nobody \
				-- "${RESUME_TARGET[@]}" call 7)"
		kill $!
		wait $! || true
	done
	expect_equal "lost by default" 0 "$(count_lost_samples)"
}

test_cgroup()
{
	local group=/sys/fs/cgroup/recorded

	need_guest
	use_calls
	mkdir "$group"
	expect_equal -G "20 21" "$(count_samples -a --synth=no -e "$HIT,$HIT" -G recorded, -- \
		sh -c "./calls call 1; echo 0 >$group/cgroup.procs && ./calls fork 20")"
	expect_equal "-G, -m 1" 300 \
		"$(count_samples_and_lost -m 1 -a --synth=no -e "$HIT" -G recorded -- \
		sh -c "kill -STOP \$PPID; ./calls call 1
			echo 0 >$group/cgroup.procs && ./calls fork 300; kill -CONT \$PPID")"
	expect_text messages "300 hits, [1-9][0-9]* lost"
}

test_cpu_task_and_time()
{
	need_host
	need_two_cpus
	use_calls
	run_record -k monotonic -C 1 -e "$HIT" -- \
		sh -c 'echo $$ >pid; exec ./calls cpu 0 call 300 cpu 1 call 20'
	expect_equal "samples" "20 calls $(cat pid)/$(cat pid) [001]" \
		"$(run_stock_perf script -F comm,pid,tid,cpu | uniq -c | xargs)"
	expect_equal "distinct times" 20 "$(run_stock_perf script --ns -F time | sort -u | wc -l)"
	# shellcheck disable=SC2016 # for the inner shell
	expect_equal "-C, -m 1" 500 "$(count_samples_and_lost -m 1 -C 1 -e "$HIT" -- \
		sh -c 'kill -STOP $PPID; ./calls cpu 0 call 300 cpu 1 call 500; kill -CONT $PPID')"
	expect_text messages "500 hits, [1-9][0-9]* lost"
}

test_tid_changes_with_exec()
{
	need_host
	use_calls
	run_record -e "$HIT" -- ./calls call 1 fork 2 threads 1 3 exec-from-thread call 4
	expect_equal "runs of samples, and whether each is from a first thread" "1 1 2 1 3 0 4 1" \
		"$(run_stock_perf script -F pid,tid | uniq -c | tr / ' ' |
			awk '{ print $1, $2 == $3 }' | xargs)"
}

test_period()
{
	need_host
	use_calls
	run_record -c 10 -e "$HIT,$HIT/period=7/" -- ./calls threads 4 100 migrate 305
	expect_equal "samples of each period" "100 7 70 10" \
		"$(run_stock_perf script -F period | sort -n | uniq -c | xargs)"
	expect_equal "with -F" 50 "$(count_samples -F 1 -e "$HIT" -- ./calls call 50)"
}

test_output_modes()
{
	local options

	need_host
	use_calls
	# 64 pages, so that the samples wrap around the ring buffer.
	for options in -z --aio "--aio -z" --threads; do
		rm -rf perf.data
		# shellcheck disable=SC2086 # several options
		expect_equal "$options" 30000 \
			"$(count_samples_and_lost $options -m 64 -e "$HIT" \
			-- ./calls threads 2 15000)"
		expect_equal "$options" "$(count_records SAMPLE) $HIT: hit" \
			"$(count_by_symbol perf)"
	done
	rm -r perf.data
	run_record --overwrite -e "$HIT" -- ./calls call 30
	expect_equal --overwrite "30 $HIT: hit" "$(count_by_symbol perf)"
}

# The reader is woken thousands of times, and each time the kernel is writing.
test_reader_under_load()
{
	need_host
	need_two_cpus
	use_calls
	taskset -pc 0 "$BASHPID" >/dev/null
	expect_equal "samples and lost" 200000 \
		"$(count_samples_and_lost -m 2 -e "$HIT" -- ./calls cpu 1 call 200000)"
}

test_records_of_losses()
{
	local options

	need_host
	use_calls
	mkfifo ctl ack
	# By its second reply perf has drained the ring buffer, so the last call reports the loss.
	cat >steps <<-'EOF'
		echo $PPID >recorder
		kill -STOP $PPID
		exec ./calls call 500 touch full control ping control ping call 1
	EOF
	for options in "" -g -d; do
		rm -f full
		wait_until test -e full && kill -CONT "$(cat recorder)" &
		run_record ${options:+"$options"} -m 1 --control fifo:ctl,ack -e "$HIT" -- \
			taskset -c 0 sh steps
		run_stock_perf script --show-lost-events -F comm,cpu,event >lines 2>/dev/null
		expect_text lines '^ *calls +\[000\] PERF_RECORD_LOST lost [0-9]{3}$'
	done
}

test_pipe()
{
	need_host
	use_calls
	perf record -o - -e "$HIT" -- ./calls call 30 >piped
	expect_equal "our perf" "30 $HIT: hit" "$(count_by_symbol perf -i - <piped)"
	expect_equal "stock perf" "30 $HIT: hit" "$(count_by_symbol run_stock_perf -i - <piped)"
	expect_equal "with --aio" "30 $HIT: hit" \
		"$(timeout -s KILL 60 perf record --aio -e "$HIT" -- ./calls call 30 2>/dev/null |
			count_by_symbol perf -i -)"
}

test_switch_output()
{
	local file

	need_host
	use_calls
	# Perf ignores a signal that comes before it is ready. A file's name has the time in units
	# of 10 ms, so the last file needs a delay to get a name of its own.
	cat >steps <<-'EOF'
		./calls call 30
		until ls perf.data.2* 2>/dev/null; do kill -USR2 $PPID; sleep 0.1; done
		sleep 0.02
		./calls call 5
	EOF
	run_record --switch-output -e "$HIT" -- sh steps
	for file in perf.data.2*; do
		run_stock_perf script -F event -i "$file"
	done >events
	expect_equal "samples in all files" "35 $HIT:" "$(uniq -c events | xargs)"
	expect_text messages "dump data"
}

test_control()
{
	need_host
	use_calls
	mkfifo ctl ack
	run_record -D -1 --control fifo:ctl,ack -e "$HIT" -- ./calls call 1 control enable call 20 \
		control disable call 300 control enable fork 4000
	expect_equal "samples while enabled" "4020 $HIT: hit" "$(count_by_symbol perf)"
	expect_equal "lost" 0 "$(count_lost_samples)"
}

test_mixed_with_other_events()
{
	need_host
	use_calls
	run_record --no-bpf-event -e "{$HIT,page-faults/period=1/}" -e sched:sched_process_fork \
		-e 'uprobe:./calls:oth?r' -- ./calls call 3 fork 20 other 4
	run_stock_perf script -F event | sort | uniq -c >events
	expect_text events " 23 +$HIT:"
	expect_text events " 4 +uprobe:./calls:other:"
	expect_text events " 1 +sched:sched_process_fork:"
	expect_text events " page-faults"
	run_stock_perf script >lines
	expect_text lines "sched_process_fork: comm=calls"
}

test_glob()
{
	need_host
	use_calls
	run_record -c 2 -e 'uprobe:./calls:[ho][it]*' -- ./calls migrate 40 other 6
	expect_equal "samples" "20 $HIT: hit 3 uprobe:./calls:other: other" \
		"$(count_by_symbol run_stock_perf)"
}

test_without_tracefs()
{
	need_host
	use_calls
	unshare --mount sh -c \
		"umount -a -t tracefs,debugfs
		perf record -N -o perf.data -e $HIT -- ./calls call 3"
	expect_equal "samples" "3 $HIT: hit" "$(count_by_symbol run_stock_perf)"
}

test_misses_are_reported_and_stored()
{
	need_host
	use_calls
	printf '[probe]\nmax-tasks = 8\n' >config
	PERF_CONFIG=$PWD/config run_record -e "$HIT" -- ./calls children 20 10
	expect_text messages "^$HIT: 70 hits, 0 lost, up to 130 missed \(table-full\)"
	expect_text messages "table-full: .*probe.max-tasks"
	perf script >/dev/null 2>warning
	expect_text warning "^$HIT: 70 hits, 0 lost, up to 130 missed"
	expect_equal "stock perf" "70 $HIT: hit" "$(count_by_symbol run_stock_perf)"
}

test_rejection_keeps_the_old_file()
{
	need_host
	use_calls
	echo earlier >perf.data
	expect_rejection "hti: .*has no" record -e uprobe:./calls:hti
	expect_rejection "u65" record -e "$HIT n=\$arg1:u65"
	expect_rejection "count" record -e "$HIT count=\$arg1" --filter 'cuont > 1'
	expect_rejection "period=N" record -e "$HIT/freq=100/"
	expect_rejection "S modifier" record -e "{cpu-clock,$HIT}:S"
	expect_rejection "switch-output-event takes no probe" record --switch-output-event "$HIT"
	expect_equal "the old file" "earlier perf.data" "$(cat perf.data) $(echo perf.data*)"
}

run_cases
