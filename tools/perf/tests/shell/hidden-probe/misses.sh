#!/bin/bash
# hidden probe: each miss of a kernel probe is counted once, under its cause
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"
# shellcheck source=../lib/hidden-probe-kernel.sh
. "$(dirname "$0")/../lib/hidden-probe-kernel.sh"

SLOTS=kretprobe:hrtimer_nanosleep/attach=perf-event/
LOOKUP=bpf_percpu_array_copy
# A preempted fexit program is skipped for other tasks, which is a miss of another test.
UNPREEMPTED=(chrt -f 1 "$SYSCALLS")
# The kernel adds to its counters without a lock.
ON_ONE_CPU=(taskset -c 0 "${UNPREEMPTED[@]}")

test_each_cause_by_interval()
{
	local status=0

	need_guest
	perf probe-stat -j -o out.json -I 100 --fail-on-miss \
		-e "$SLOTS,kretprobe:hrtimer_nanosleep,kprobe:$LOOKUP" \
		-e "kretprobe:$LOOKUP/attach=perf-event/,kretprobe:$LOOKUP" \
		-e kprobe:vfs_readlink,kprobe:vfs_read -- "${ON_ONE_CPU[@]}" \
		map-lookup 300 sleepers 100 idle 200 map-lookup 200 readlink 20000 || status=$?
	expect_equal "exit status" 3 "$status"

	expect_equal "a kretprobe's slots" "10 0 90" "$(sum_counts 0 7)"
	expect_equal "fexit needs none" "100 0 0" "$(sum_counts 1 7)"
	expect_equal "a skipped program" "0 500 0" "$(sum_counts 2 7)"
	expect_equal "a skipped program at a return" "0 500 0" "$(sum_counts 3 7)"
	expect_equal "fexit is not skipped" "500 0 0" "$(sum_counts 4 7)"
	expect_equal "a function that is hot while it is read" "20000 0 0" "$(sum_counts 5 7)"
	expect_equal "one that perf itself calls" "0 0" "$(sum_counts 6 7 | cut -d' ' -f2-)"
	[ "$(jq -s 'map(select(.event == "kprobe:'"$LOOKUP"'" and .missed > 0)) | length' \
		out.json)" -ge 2 ] || fail_case "the misses fell in one interval"
}

# Each return is looked up in a hash table of calls, by the probe's own program.
test_probe_inside_a_probe()
{
	need_guest
	perf probe-stat -j -o out.json --latency -a \
		-e kprobe:vfs_readlink/attach=perf-event/ \
		-e kprobe:htab_map_update_elem/attach=perf-event/ -- "${ON_ONE_CPU[@]}" readlink 40
	expect_equal "the outer probe" "40 0 0" "$(sum_counts 0 2)"
	expect_equal "the one inside" "0 40 0" "$(sum_counts 1 2)"
}

# Newer kernels give its miss counts without the iterator.
test_a_kprobe_alone()
{
	need_guest
	perf probe-stat -j -o out.json -e "kprobe:$LOOKUP" -- "${ON_ONE_CPU[@]}" map-lookup 7
	expect_equal "skipped programs" "0 7 0" "$(sum_counts 0 1)"
}

test_perf_stat_marks_the_row_and_keeps_it()
{
	need_guest
	perf stat record -o stat.data -e "$SLOTS" -- "${ON_ONE_CPU[@]}" sleepers 100 2>recorded
	expect_text recorded '^ +10 +kretprobe:hrtimer_nanosleep +# +90 missed'
	perf stat report -i stat.data 2>reported
	expect_text reported '^ +10 +kretprobe:hrtimer_nanosleep +# +90 missed'
}

test_2000_threads_all_return()
{
	need_guest
	perf probe-stat -j -o out.json --fail-on-miss -e kretprobe:hrtimer_nanosleep -- \
		"${UNPREEMPTED[@]}" sleepers 2000
	expect_equal returns "2000 0 0" "$(sum_counts 0 1)"
}

# A second fexit would have the kernel drop the return of the call that is in progress.
test_another_perf_attaches_and_detaches()
{
	need_guest
	mkfifo fifo
	perf probe-stat -j -o out.json -e kretprobe:fifo_open -- sh -c 'cat fifo &
		perf stat -o /dev/null -e kretprobe:fifo_open true; : >fifo; wait'
	expect_equal returns "2 0 0" "$(sum_counts 0 1)"
}

# The other tool detaches before perf reads anything, so that its link cannot be seen.
test_another_fentry_attaches_and_detaches()
{
	local expected="2 true 0 true"

	need_guest
	mkfifo fifo
	cat >steps <<-'EOF'
		cat fifo &
		until grep -qx 'wait_for_partner\|fifo_open' /proc/$!/wchan; do sleep 0.1; done
		perf stat -o /dev/null -e kprobe:fifo_open/attach=fentry/ true
		while pgrep -x perf-release >/dev/null; do sleep 0.1; done
		: >fifo
		wait
	EOF
	perf probe-stat -j -o out.json -e kretprobe:fifo_open,kretprobe:vfs_rmdir -- sh steps
	if has_btf_name ip_after_call; then
		expected="1 false 0 true"
		expect_text out.json '"note" : "Another BPF program was attached .* fifo_open'
	fi
	expect_equal "returns and exactness" "$expected" "$(jq '.hits, .exact' out.json | xargs)"
}

need_preemption()
{
	need_guest
	grep -Eq '\((full|lazy)\)' /sys/kernel/debug/sched/preempt || skip_case "no preemption"
}

test_preempted_returns_add_up()
{
	local event=hrtimer_nanosleep/attach=fentry/

	need_preemption
	perf probe-stat -j -o out.json -e "kretprobe:$event" -- "$SYSCALLS" sleepers 1000
	expect_equal "hits and skipped programs" 1000 \
		"$(jq '.hits + ."missed-by".recursion' out.json)"
	perf probe-stat -j -o out.json --latency -e "kprobe:$event" -- "$SYSCALLS" sleepers 300
	expect_equal "every call is timed or missed" true \
		"$(jq '."latency-ns".calls + .missed >= 300' out.json)"
}

test_preempted_calls_are_all_timed()
{
	need_preemption
	has_btf_name fprobe_return || skip_case "multi links need return slots"
	perf probe-stat -j -o out.json --latency --fail-on-miss -e kprobe:hrtimer_nanosleep -- \
		"$SYSCALLS" sleepers 1000
	expect_equal "hits, misses, timed and unreturned calls" "1000 0 1000 0" \
		"$(jq '.hits, .missed, (."latency-ns" | .calls, .unreturned)' out.json | xargs)"
}

test_latency_reports_missed_returns()
{
	# Not hrtimer_nanosleep, in which the release of perf's calibration would take a slot.
	local event=kprobe:__x64_sys_nanosleep
	local status=0 events=$event/attach=perf-event/ expected="100 10 90"

	need_guest
	if has_btf_name fprobe_rethook_node; then
		events+=,$event/attach=multi/
		expected+=" 100 4 96"
	fi
	perf probe-stat -j -o out.json --latency --fail-on-miss -e "$events" -- \
		"${ON_ONE_CPU[@]}" sleepers 100 || status=$?
	expect_equal "exit status" 3 "$status"
	expect_equal "hits, timed calls and misses" "$expected" \
		"$(jq '.hits, ."latency-ns".calls, .missed' out.json | xargs)"
}

test_a_shared_link_is_unknown_and_reported()
{
	local file status=0 run=(-- "${ON_ONE_CPU[@]}" map-lookup 5 readlink 3)
	local events=kprobe:$LOOKUP/attach=multi/,kprobe:vfs_readlink/attach=multi/
	local note='multi link: it missed 5 hits among these functions.'

	note+=' attach=perf-event tells whose'
	need_guest
	has_multi_links || skip_case "the kernel has no multi links"
	perf probe-stat -j -o out.json --fail-on-miss -e "$events,kprobe:vfs_readlink" \
		"${run[@]}" || status=$?
	expect_equal "exit status" 3 "$status"
	expect_equal "hits and misses" "0 null null 5 3 null null 5 3 0 0 null" \
		"$(jq '.hits, .missed, ."missed-by".recursion, ."missed-by-link"' out.json | xargs)"

	perf probe-stat -e "$events" "${run[@]}" 2>printed
	expect_text printed '^ +3 +kprobe:vfs_readlink.* missed: unknown, up to 5 '
	expect_text printed "$note"

	perf stat record -o stat.data -e "$events" "${run[@]}" 2>recorded
	perf stat report -i stat.data 2>reported
	perf record -o perf.data -e "$events" "${run[@]}" 2>sampled
	perf script -i perf.data -F event >/dev/null 2>scripted
	for file in recorded reported; do
		expect_text "$file" '^ +3 +kprobe:vfs_readlink.*# +5 .*missed'
		expect_text "$file" "$note"
	done
	expect_text sampled "$note"
	expect_text scripted 'vfs_readlink.*: 3 hits, 0 lost, missed: unknown, up to 5 '
}

# Where a link of returns has slots, it has two for each function and processor.
test_a_link_with_one_function()
{
	local expected="100 0"

	need_guest
	has_multi_links || skip_case "the kernel has no multi links"
	perf probe-stat -j -o out.json -I 100 -e kretprobe:hrtimer_nanosleep/attach=multi/ \
		-e kprobe:vfs_readlink/attach=multi/ -- "${ON_ONE_CPU[@]}" sleepers 100 idle 300
	expect_equal "unknown totals" 0 "$(grep -c '"missed" : null' out.json || true)"
	! grep -qaF fprobe_rethook_node /sys/kernel/btf/vmlinux || expected="4 96"
	expect_equal "hits and misses" "$expected" \
		"$(jq -s '(map(.hits) | add), (map(.missed) | add)' out.json | xargs)"

	perf probe-stat -j -o out.json -e "kprobe:$LOOKUP/attach=multi/" -- \
		"${ON_ONE_CPU[@]}" map-lookup 7
	expect_equal "skipped programs" "0 7 0" "$(sum_counts 0 1)"
}

run_cases
