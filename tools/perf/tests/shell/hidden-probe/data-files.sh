#!/bin/bash
# hidden probe: data files open in other releases of perf and in scripts
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # $arg1 and the like are perf's

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"
# shellcheck source=../lib/hidden-probe-calls.sh
. "$(dirname "$0")/../lib/hidden-probe-calls.sh"
# shellcheck source=../lib/hidden-probe-record.sh
. "$(dirname "$0")/../lib/hidden-probe-record.sh"

# Files in format version 1, as commit 24b6fb8 writes it.
FIXTURES=$(realpath "$(dirname "$0")/../../hidden-probe/fixtures")

test_stored_user_probes()
{
	local reader data=$FIXTURES/v1-record-user

	need_host
	for reader in perf run_stock_perf; do
		expect_equal "$reader script" "$(cat "$data.txt")" \
			"$($reader script -f -i "$data.data" -F trace:comm,tid,period,event,trace |
				tr -s ' ')"
	done
	perf script -f -D -i "$data.data" >dump
	expect_text dump "^framed: 2 hits, 0 lost, 0 missed"
}

# 12 threads slept at once, under a return probe with 10 slots.
test_stored_kernel_probes()
{
	need_host
	perf script -f -i "$FIXTURES/v1-record-kernel.data" -F trace:event,trace >lines 2>warning
	expect_equal "samples" \
		"12 kprobe:hrtimer_nanosleep: mode=1 10 kretprobe:hrtimer_nanosleep: retval=-516" \
		"$(awk '{ print $1, $3 }' lines | uniq -c | xargs)"
	expect_text warning "^kretprobe:[a-z_]*: 10 hits, 0 lost, up to 2 missed .return-slots"
}

# 100 threads slept at once.
test_stored_counts()
{
	need_host
	cp "$FIXTURES/v1-stat.data" perf.data
	perf stat report 2>table
	expect_text table '^ +100 +kprobe:hrtimer_nanosleep +# +225\.907 /sec'
	expect_text table '^ +10 +kretprobe:hrtimer_nanosleep +# +90 missed at most'
	expect_text table '^ +0\.437237988 seconds time elapsed'
	expect_text table '^ return-slots: '
}

test_perf_6_12_reads_our_files()
{
	local reader=$W/perf-6.12

	need_host
	use_calls
	"$reader" version >banner
	expect_text banner '^perf version 6\.12\.'
	run_record -g -e "$HIT" -e 'uretprobe:./calls:other' -- ./calls call 30 other 4
	expect_equal "samples" "30 $HIT: 4 uretprobe:./calls:other:" \
		"$("$reader" script -G -F event | uniq -c | xargs)"
	perf stat record -e "$HIT" -- ./calls call 30
	"$reader" stat report 2>table
	expect_text table "^ +30 +$HIT"
}

record_named_fields()
{
	cp "$W/examples/app" .
	run_record -e 'uprobe:./app:main/name=start/ count=$arg1:s32 text=+0(+8($arg2)):string' \
		-- ./app word
}

test_python_script_receives_fields()
{
	need_host
	record_named_fields
	cat >fields.py <<-'EOF'
		def hidden_probe__start(name, context, cpu, seconds, nanoseconds, pid, comm, chain,
		                        ip, count, count_unread, text, text_unread):
		    print(comm, count, text)
	EOF
	expect_equal "handler arguments" "app 2 word" "$(perf script -s fields.py)"
	cat >unhandled.py <<-'EOF'
		def trace_unhandled(name, context, fields):
		    print(name, fields["count"], fields["text"])
	EOF
	expect_equal "fields by name" "hidden_probe__start 2 word" "$(perf script -s unhandled.py)"
}

test_perl_script_receives_fields()
{
	need_host
	record_named_fields
	echo 'sub hidden_probe::start { print "$_[-4] $_[-2]" }' >fields.pl
	expect_equal "handler arguments" "2 word" "$(perf script -s fields.pl)"
}

run_cases
