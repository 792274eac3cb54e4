#!/bin/bash
# hidden probe: a sample has the address, arguments and callers of its location
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # $arg1 and the like are perf's

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"
# shellcheck source=../lib/hidden-probe-calls.sh
. "$(dirname "$0")/../lib/hidden-probe-calls.sh"
# shellcheck source=../lib/hidden-probe-record.sh
. "$(dirname "$0")/../lib/hidden-probe-record.sh"

FUNCTIONS=(leaf framed use_stack deep jump_to_leaf)

# One round of the workload, in the order of its calls.
ENTRIES='leaf: leaf outer main
framed: framed outer main
use_stack: use_stack outer main
deep: deep outer main
deep: deep deep outer main
deep: deep deep deep outer main
deep: deep deep deep deep outer main
jump_to_leaf: jump_to_leaf outer main
leaf: leaf outer main'
RETURNS='deep_end: deep deep deep outer main
deep_end: deep deep outer main
deep_end: deep outer main
deep_end: outer main
framed_end: outer main
jump_to_leaf_end: outer main
leaf_end: outer main
leaf_end: outer main
use_stack_end: outer main'

# record_all PROGRAM ENTRY-ARGUMENTS RETURN-ARGUMENTS OPTIONS: the entries and returns of FUNCTIONS.
record_all()
{
	local name events=()

	cp "$W/record/$1" chains
	for name in "${FUNCTIONS[@]}"; do
		events+=(-e "uprobe:./chains:$name/name=$name/$2")
		events+=(-e "uretprobe:./chains:$name/name=${name}_end/$3")
	done
	run_record -v "${events[@]}" "${@:4}" -- ./chains
}

# expect_chains PERF
expect_chains()
{
	print_chains "$1" >all
	expect_equal "chains at entries" "$ENTRIES" "$(grep -v _end all)"
	expect_equal "chains at returns" "$RETURNS" "$(grep _end all | sort)"
}

# expect_moved FUNCTION
expect_moved()
{
	local addr

	addr=$(nm chains | awk -v name="$1" '$3 == name { sub(/^0+/, "", $1); print $1 }')
	expect_text messages ":$1: entry at 0x"
	! grep -q ":$1: entry at 0x$addr " messages || fail_case "the probe of $1 was not moved"
}

test_chains_by_frame_pointer()
{
	record_all chains "" "" -g
	expect_moved framed
	expect_moved use_stack
	expect_chains run_stock_perf
}

test_chains_of_a_32_bit_program()
{
	need_host
	record_all chains-32 "" "" -g
	expect_chains run_stock_perf
}

test_chains_by_dwarf()
{
	need_host
	record_all chains "" "" --call-graph dwarf
	expect_moved framed
	expect_chains perf
	expect_chains run_stock_perf
}

test_chain_of_a_single_return()
{
	need_host
	cp "$W/record/chains" .
	run_record -g -e uretprobe:./chains:framed/name=end/ -- ./chains
	expect_equal "chain" "end: outer main" "$(print_chains run_stock_perf)"
}

test_length_of_chains()
{
	need_host
	cp "$W/record/chains" .
	run_record -e uprobe:./chains:use_stack/name=one,max-stack=1/ \
		-e uprobe:./chains:use_alloca/name=all/ \
		-e uprobe:./chains:use_stack/name=two,max-stack=2/ -g -- ./chains
	expect_equal "cut chains" "one: use_stack two: use_stack outer" \
		"$(print_chains run_stock_perf | grep -v all | sort | xargs)"
	expect_equal "frames of 300 nested calls" "$(cat /proc/sys/kernel/perf_event_max_stack)" \
		"$(print_chains run_stock_perf | tail -n 1 | grep -o use_alloca | wc -l)"
}

# The kernel has swapped the return address of outer(), and reports the real one from 6.11 on.
test_chain_under_another_return_probe()
{
	local group=hidden_probe_test_$$

	need_host
	cp "$W/record/chains" .
	# shellcheck disable=SC2064 # the group is known now
	trap "run_stock_perf probe -q -d '$group:*'" EXIT
	run_stock_perf probe -x ./chains -a "$group:end=outer%return"
	run_record -g --no-bpf-event -e "$group:end__return,uprobe:./chains:framed/name=framed/" \
		-e "uprobe:./chains:framed/name=stays,move=0/" -- ./chains
	print_chains run_stock_perf >all
	printf '6.11\n%s\n' "$(uname -r)" | sort -CV || skip_case "the kernel cannot tell"
	expect_equal "chains" "framed: framed outer main stays: framed outer main" \
		"$(grep -v "$group" all | sort | xargs)"
}

test_calls_that_end_at_once()
{
	need_host
	cp "$W/record/chains" .
	expect_equal "samples" "100 14" \
		"$(count_samples -e uretprobe:./chains:ping,uretprobe:./chains:ping/period=7/ \
			-- ./chains)"
	expect_equal "samples and lost" 100 \
		"$(count_samples_and_lost -m 1 -e uretprobe:./chains:ping -- ./chains)"
}

# print_values: for each sample its event, fields and address.
print_values()
{
	run_stock_perf script -F event,trace,ip |
		sed -E 's/^ *([^ :]*:)?([a-z_]*):/\2/; s/__return//; s/\([0-9a-f]* <- /(/' |
		tr -s ' ' | sort
}

test_same_as_perf_probe()
{
	local name group=hidden_probe_test_$$ ours probes=()

	need_host
	record_all chains " n=%di:s32" " value=\$retval:s32"
	ours=$(print_values)
	expect_equal "samples" 18 "$(wc -l <<<"$ours")"

	for name in "${FUNCTIONS[@]}"; do
		probes+=(-a "$group:$name=$name n=%di:s32")
		probes+=(-a "$group:${name}_end=$name%return value=\$retval:s32")
	done
	# perf probe would move its probes past the prologue if it found DWARF.
	objcopy --strip-debug chains
	# shellcheck disable=SC2064 # the group is known now
	trap "run_stock_perf probe -q -d '$group:*'" EXIT
	run_stock_perf probe -x ./chains "${probes[@]}"
	run_stock_perf record -q -B --no-bpf-event -e "$group:*" -- ./chains
	expect_equal "addresses and values" "$(print_values)" "$ours"
}

test_registers_are_those_of_the_location()
{
	local moved

	need_host
	cp "$W/record/chains" .
	run_record --user-regs=ip,sp,bp,di \
		-e uprobe:./chains:use_stack,uprobe:./chains:use_stack/move=0/ \
		-e uretprobe:./chains:use_stack -- ./chains
	run_stock_perf script -F uregs >regs
	moved=$(sed -n 1p regs)
	expect_equal "entry" "$(sed -n 2p regs)" "$moved"
	expect_equal "stack pointer after the return" \
		$(($(grep -o 'SP:[^ ]*' <<<"$moved" | cut -c4-) + 8)) \
		$(($(sed -n '3s/.*SP:\([^ ]*\).*/\1/p' regs)))
}

# print_kernel_samples EVENT: from ./lines, the last address in the fields of each, and its chain.
print_kernel_samples()
{
	awk -v RS= -F '\n' -v event="$1:" 'split($1, words, " ") && words[1] == event {
		sub(/\).*/, "", $1)
		sub(/.*[( ]/, "", $1)
		print
	}' lines | grep .
}

# One run, since each reads kallsyms: beside our events are those that perf probe would make.
test_kernel()
{
	local func=do_sys_openat2 made=/sys/kernel/tracing/kprobe_events entries returns

	need_guest
	use_calls
	printf 'p:made/entry %s\nr:made/end %s\n' "$func" "$func" >>"$made"
	run_record -N -g --no-bpf-event -e made:entry,made:end \
		-e "kprobe:$func dfd filename:ustring" \
		-e "kprobe:$func/name=entry,attach=perf-event/,kretprobe:$func/name=end/" \
		-- ./calls touch expected
	printf -- '-:made/entry\n-:made/end\n' >>"$made"

	run_stock_perf script -F trace:event,trace,ip,sym >lines
	expect_text lines "kprobe:$func: .* dfd=-100 filename=\"expected\""
	expect_equal "the function and its caller" "$func __x64_sys_creat" \
		"$(grep -A2 expected lines | awk 'NR > 1 { print $2 }' | xargs)"

	entries=$(print_kernel_samples made:entry)
	# Beside another return probe, the kernel's own field may hold its trampoline.
	returns=$(print_kernel_samples made:end | cut -f2-)
	expect_equal "entries" "$entries" "$(print_kernel_samples entry)"
	expect_equal "entries with arguments" "$entries" "$(print_kernel_samples "kprobe:$func")"
	expect_equal "returns" "$returns" "$(print_kernel_samples end | cut -f2-)"
}

test_filtered_allocations_by_dwarf()
{
	local libc=libc

	cp "$W/record/chains" .
	if [ -z "${PROBE_GUEST:-}" ]; then
		cp "$(ldd ./chains | awk '/libc.so/ { print $3 }')" .
		libc=./libc.so.6
		export LD_LIBRARY_PATH=$PWD
	fi
	run_record -e "uprobe:$libc:malloc/name=malloc/ size=\$arg1:u64" --filter 'size > 4096' \
		--call-graph dwarf -- ./chains 0 4096 4097 10 70000
	unset LD_LIBRARY_PATH
	expect_equal "sizes" "size=4097 size=70000" \
		"$(run_stock_perf script -F trace | grep -o 'size=.*' | xargs)"
	expect_equal "callers" "allocate main allocate main" \
		"$(print_chains run_stock_perf | cut -d' ' -f3- | xargs)"
}

run_cases
