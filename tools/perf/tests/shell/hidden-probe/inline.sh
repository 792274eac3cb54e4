#!/bin/bash
# hidden probe: inline instances and debug files
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"

INLINE=$W/inline
SOURCES=$(realpath "$(dirname "$0")/../../hidden-probe/workloads/inline")
unset DEBUGINFOD_URLS

# expect_exact BINARY WHERE=COUNT...: each row has that count, and is not marked.
expect_exact()
{
	local binary=$1 events=() expected=() pair

	shift
	for pair; do
		events+=(-e "uprobe:$binary:\"${pair%=*}\"")
		expected+=("${pair##*=}")
	done
	perf probe-stat -j -o rows.json "${events[@]}" -- "$binary" >/dev/null
	expect_equal "$binary $*" "${expected[*]}" \
		"$(jq -r 'if .exact then .hits else "inexact" end' rows.json | xargs)"
}

# expect_own_counts BINARY: each function of calls.c has the count that the program prints.
expect_own_counts()
{
	local pairs

	mapfile -t pairs < <("$1" | tr ' ' =)
	expect_equal "the number of functions" 8 ${#pairs[@]}
	expect_exact "$1" "${pairs[@]}" run_in_other_unit=7
}

# expect_inexact EVENT BINARY REASON_REGEX
expect_inexact()
{
	timeout 20 perf probe-stat -j -o rows.json -e "$1" -- "$2" >/dev/null
	jq -r 'select(.exact == false) | .note' rows.json >note
	expect_text note "$3"
}

# expect_arguments BINARY: run_in_loop() is called with 0 to 99.
expect_arguments()
{
	expect_equal "calls with value >= 90" 10 \
		"$(get_counts -e "uprobe:$1:run_in_loop value" --filter 'value >= 90' "$1")"
}

# copy_split_build BUILD: into ./BUILD, with its .dwo files.
copy_split_build()
{
	cp -r "$INLINE/split-$1" "$1"
}

# overwrite_section FILE SECTION OFFSET: write 16 bytes of 0xff.
overwrite_section()
{
	local start

	start=$(objdump -h "$1" | awk -v name="$2" '$2 == name { print $6 }')
	printf '\377%.0s' {1..16} | dd of="$1" bs=1 seek=$((0x$start + $3)) conv=notrunc status=none
}

# This case has a site on a conditional branch, so it also runs in the guests.
test_each_call_counts_once()
{
	expect_own_counts "$INLINE/calls-gcc-Os"
}

test_compilers_and_options()
{
	local build

	need_host
	for build in gcc gcc-O0 gcc-lto gccdebian-dwarf4 clang clang-Os clang-lto-dwarf4; do
		expect_own_counts "$INLINE/calls-$build"
	done
}

test_arguments_at_each_entry()
{
	need_host
	expect_arguments "$INLINE/calls-gcc"
	expect_arguments "$INLINE/calls-clang"
}

test_merged_instances_are_inexact()
{
	need_host
	expect_inexact "uprobe:$INLINE/calls-gcc:increment_total" "$INLINE/calls-gcc" 'was merged'
}

test_merged_hoisted_and_unrolled_code()
{
	need_host
	expect_exact "$INLINE/moved-clang" merge_tail=100 hoist_load=100 unroll_call=300 \
		drop_line=50
	expect_exact "$INLINE/spill" 'main.(*reader).setPadding=25'
}

test_atomic_first_instruction()
{
	need_host
	expect_exact "$INLINE/moved-clang" add_atomically=75 loop_atomically=100
	expect_exact "$INLINE/moved-gcc-Os" add_atomically=75 loop_atomically=100
}

test_lost_calls_are_inexact()
{
	local clang=$INLINE/moved-clang gcc=$INLINE/moved-gcc

	need_host
	expect_inexact "uprobe:$clang:lose_instance" "$clang" 'DWARF omits it'
	expect_inexact "uprobe:$gcc:follow_call" "$gcc" 'shares code with another instance'
	expect_inexact "uprobe:$gcc:thread_jump" "$gcc" 'has no entry marker on some path'
}

test_speculated_code_is_inexact()
{
	need_host
	expect_inexact "uprobe:$INLINE/spill:main.(*reader).resetPadding" "$INLINE/spill" \
		'ahead of its condition'
}

test_lambdas_and_overloads()
{
	need_host
	expect_exact "$INLINE/lambdas-gcc" 'run(int)::{lambda(int)#1}::operator()=11' \
		'run(int)::{lambda(char const*, unsigned long)#1}::operator()=5' \
		'run(int)::{lambda(int)#2}::operator()(int) const=3' \
		'run(int)::{lambda(auto:1 const&)#1}::operator()<int>=2' \
		'add(int)=10' 'add(const Item&)=7' add=17
	# Clang chooses the number in "$_N". One lambda has an out-of-line copy, and so a symbol.
	expect_exact "$INLINE/lambdas-clang" 'add(const Item&)=7' \
		"$(nm -C "$INLINE/lambdas-clang" | grep -o 'run(int)::.*operator()')=11"
}

test_template_with_return_type()
{
	need_host
	expect_exact "$INLINE/lambdas-clang" 'bool scale<int>(int)=1'
}

test_closures_and_async_bodies()
{
	local mangling

	need_host
	for mangling in legacy v0; do
		expect_exact "$INLINE/closures-$mangling" 'closures::call_closure::{{closure}}=10' \
			'closures::run_job::{{closure}}=20' closures::discard_error=30
	done
}

test_split_dwarf()
{
	local build line

	need_host
	line=$(grep -n 'nr_run_in_switch++' "$SOURCES/calls.c" | cut -d: -f1)
	for build in gcc gcc-dwarf4 clang clang-dwarf4; do
		copy_split_build "$build"
		expect_own_counts "$build/calls"

		(cd "$build" && llvm-dwp-22 -o calls.dwp ./*.dwo && rm ./*.dwo)
		expect_own_counts "$build/calls"
		expect_arguments "$build/calls"
		expect_equal "a line and a file" "15 7" \
			"$(get_counts -e "uprobe:$build/calls:calls.c:$line" \
			-e "uprobe:$build/calls:run_in_other_unit@other.c" "$build/calls")"
	done
}

test_missing_split_dwarf()
{
	need_host
	copy_split_build gcc
	rm gcc/other.dwo
	expect_inexact uprobe:gcc/calls:run_in_loop gcc/calls 'other\.dwo is missing'
	# Opening a FIFO would block.
	mkfifo gcc/other.dwo
	expect_inexact uprobe:gcc/calls:run_in_loop gcc/calls 'other\.dwo is missing'
	rm gcc/other.dwo
	cp "$INLINE/split-clang/other.dwo" gcc
	expect_rejection 'gcc/other\.dwo is corrupt or belongs to another build' \
		stat -e uprobe:gcc/calls:run_in_other_unit
}

test_corrupt_package()
{
	local damage

	need_host
	copy_split_build clang
	llvm-dwp-22 -o intact.dwp clang/*.dwo
	rm clang/*.dwo
	for damage in .debug_cu_index:{0,8,70} .debug_str_offsets.dwo:8 .debug_info.dwo:{0,200}; do
		cp intact.dwp clang/calls.dwp
		overwrite_section clang/calls.dwp "${damage%:*}" "${damage#*:}"
		expect_inexact uprobe:clang/calls:consume_value clang/calls \
			'clang/calls\.dwp is corrupt'
	done
	head -c 100 intact.dwp >clang/calls.dwp
	expect_rejection 'clang/calls\.dwp is corrupt' stat -e uprobe:clang/calls:run_in_loop
}

test_corrupt_dwarf()
{
	local section

	need_host
	for section in .debug_info .debug_abbrev .debug_line; do
		cp "$INLINE/calls-gcc" "calls$section"
		overwrite_section "calls$section" "$section" 0
		expect_inexact "uprobe:./calls$section:visit_tree" "./calls$section" \
			"calls$section is corrupt"
	done
	expect_rejection 'calls.debug_info is corrupt' stat -e uprobe:./calls.debug_info:calls.c:22
	expect_rejection 'calls.debug_line is corrupt' stat -e uprobe:./calls.debug_line:calls.c:22
}

test_debuginfod()
{
	local directory

	need_host
	directory=server/buildid/$(readelf -n "$INLINE/calls-gcc" | awk '/Build ID/ { print $3 }')
	mkdir -p "$directory"
	objcopy --only-keep-debug "$INLINE/calls-gcc" "$directory/debuginfo"
	strip -o stripped "$INLINE/calls-gcc"
	export DEBUGINFOD_CACHE_PATH=$PWD/cache
	expect_rejection 'is stripped' stat -e uprobe:./stripped:run_in_loop

	export DEBUGINFOD_URLS=file://$PWD/server
	expect_own_counts ./stripped
	rm -r cache
	perf record -q -N -e uprobe:./stripped:run_in_loop ./stripped >/dev/null
	expect_equal samples 100 "$(perf script -F event | wc -l)"

	rm -r cache
	objcopy --only-keep-debug "$INLINE/calls-clang" "$directory/debuginfo"
	expect_rejection \
		'cache/.*debuginfo from debuginfod is corrupt or belongs to another build' \
		stat -e uprobe:./stripped:run_in_loop
}

run_cases
