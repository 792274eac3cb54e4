#!/bin/bash
# hidden probe: values
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # perf reads $arg1, not the shell

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"

SOURCES=$(dirname "$(realpath "$0")")/../../hidden-probe/workloads/values
OPTIMIZED_BUILDS=(gcc-O2 gcc-O2-m32 clang-O2)
ALL_BUILDS=("${OPTIMIZED_BUILDS[@]}" gcc-O0 clang-O0)

# print_fields: the fields of each sample in perf.data.
print_fields()
{
	perf script -i perf.data -F trace:trace | sed 's/^ *([0-9a-f]*) *//'
}

# expect_fields PROGRAM EVENT... <<< FIELDS: BIN in an event stands for PROGRAM.
expect_fields()
{
	local program=$W/values/$1 event options=()

	shift
	for event; do
		options+=(-e "${event/BIN/$program}")
	done
	cat >expected
	perf record -q -o perf.data "${options[@]}" -- "$program"
	print_fields | diff -u expected - || fail_case "wrong values in $program"
}

test_location_views()
{
	local line

	need_host
	for build in "${ALL_BUILDS[@]}"; do
		expect_fields "calls-$build" 'uprobe:BIN:count_down count $arg1:s32' \
			<<<'count=3 arg1=3'
	done
	for build in gcc-O2 gcc-O0 clang-O0; do
		expect_fields "calls-$build" 'uprobe:BIN:add_five amount' <<<'amount=100'
	done
	line=$(grep -n 'after the addition' "$SOURCES/calls.c" | cut -d: -f1)
	expect_fields calls-gcc-O2 "uprobe:BIN:calls.c:$line amount" <<<'amount=105'
}

test_a_thunk_has_the_result_type_of_its_target()
{
	local program=$W/symbols/classes-gcc

	need_host
	perf record -q -o perf.data -e "uretprobe:$program:Both::small" -- "$program"
	expect_equal "the results of the direct calls" "$(seq -f retval=%g 3 9)" \
		"$(print_fields | tail -7)"
}

test_result_types()
{
	need_host
	for build in "${ALL_BUILDS[@]}"; do
		expect_fields "calls-$build" uretprobe:BIN:count_down \
			'uretprobe:BIN:return_double $retval:x64' uretprobe:BIN:return_int \
			uretprobe:BIN:return_bool 'uretprobe:BIN:return_mixed $retval.count' \
			'uretprobe:BIN:return_large last=$retval.words[7]' <<-'EOF'
				retval=(unavailable)
				retval=(unavailable)
				retval=-1
				retval=false
				count=-7 retval=(unavailable)
				last=-8 retval=(unavailable)
			EOF
	done
	expect_equal 'negative results' 1 \
		"$(get_counts -e "uretprobe:$W/values/calls-gcc-O2:return_int" \
		--filter 'retval < 0' -- "$W/values/calls-gcc-O2")"
}

test_other_calling_conventions()
{
	need_host
	for build in "${ALL_BUILDS[@]}"; do
		expect_fields "calls-$build" 'uprobe:BIN:subtract $params $arg1:s32 $arg2:s32' \
			<<<'left=11 right=22 arg1=11 arg2=22'
	done
}

test_signatures_that_the_optimizer_changed()
{
	need_host
	for build in "${OPTIMIZED_BUILDS[@]}"; do
		expect_fields "calls-$build" 'uprobe:BIN:drop_result $arg1:s32 $arg2:s32' \
			uretprobe:BIN:drop_result uretprobe:BIN:keep_result <<-'EOF'
				arg1=(unavailable) arg2=40
				retval=(unavailable)
				retval=52
			EOF
	done
}

test_go_calling_conventions()
{
	need_host
	for program in go go-current go-stripped go-stripped-current; do
		expect_fields "$program" 'uprobe:BIN:main.callMultiply $arg1:s64 $arg2:s64' \
			'uprobe:BIN:main.multiply $arg1:s64 $arg2:s64' \
			uretprobe:BIN:main.callMultiply <<-'EOF'
				arg1=100 arg2=23
				arg1=100 arg2=23
				retval=(unavailable)
			EOF
	done
	for program in go go-current; do
		expect_fields "$program" uretprobe:BIN:main.halve uretprobe:BIN:main.negate <<-'EOF'
			retval=(unavailable)
			retval=-9
		EOF
	done
}

test_preempted_globals()
{
	need_host
	for program in globals globals-m32; do
		expect_fields "$program" 'uprobe:BIN.so:read_globals level limits[1]
			symbol=@limits+4:s32 other=defined_in_executable tls=library_local
			private=private_level' \
			<<<'level=42 limits=43 symbol=43 other=44 tls=45 private=5'
	done
}

test_thread_local_variables()
{
	for program in globals globals-m32; do
		readelf -n "$W/values/$program" >notes
		expect_text notes '%[fg]s:thread_id@n?tpoff'
		expect_fields "$program" 'usdt:BIN:thread $params thread_id @thread_id:s32' <<-'EOF'
			arg1=606 arg2=20 arg3=-5000000000 thread_id=606 thread_id_2=606
			arg1=505 arg2=30 arg3=-5000000000 thread_id=505 thread_id_2=505
		EOF
	done
}

test_strings_on_absent_pages()
{
	local program=$W/values/strings event mechanisms=(auto perf-event tracefs)

	for mechanism in "${mechanisms[@]}"; do
		event="uprobe:$program:run_query/attach=$mechanism/ sql:string"
		perf record -q -o perf.data -e "$event" -- "$program" absent
		expect_equal "$mechanism" 'sql="first use",sql="two pages"' \
			"$(print_fields | paste -sd,)"
	done
	expect_equal 'filtered hits' 1 "$(get_counts -e "uprobe:$program:run_query sql:string" \
		--filter 'sql ~ "*pages"' -- "$program" absent)"
}

# print_report KEYS: the sample count and the keys of each row, separated by "|".
print_report()
{
	perf report -i perf.data -q --stdio -n --sort "$1" | sed -E '/^$/d; s/^ *\S+ +//; s/ *$//' |
		sed -E 's/  +/|/g' | sort | paste -sd,
}

test_report_sorts_by_field()
{
	local program=$W/values/strings

	need_host
	perf record -q -o perf.data -e "uprobe:$program:run_query user:string sql:string addr ret" \
		-- "$program"
	expect_equal sql '1|"select 2 from b",2|"select 1 from a"' "$(print_report sql)"
	expect_equal user '1|"ret=9",2|"a ret=9"' "$(print_report user)"
	expect_equal addr,ret '1|8|-2,2|7|-1' "$(print_report addr,ret)"
}

# The real vmlinux is too large to install for a test, so a stub gets its build ID.
test_kernel_clone_parameters()
{
	local event='kprobe:finish_task_switch'

	need_guest
	grep -q ' finish_task_switch\.isra' /proc/kallsyms ||
		skip_case 'the kernel has no such clone'
	expect_rejection 'only the DWARF of vmlinux' record -e "$event previous"

	awk '$3 == "vfs_read" || $3 ~ /^finish_task_switch\.isra\.[0-9]+$/ {
		sub(/\..*/, "", $3)
		print "SECTIONS { ." $3 " 0x" $1 " : { *(.text." $3 ") } }"
	}' /proc/kallsyms >sections
	ld -n -e vfs_read -T sections -o vmlinux "$W/values/clone.o"
	cat /sys/kernel/notes >notes
	objcopy --add-section .notes=notes vmlinux
	perf record -q -o perf.data -e "$event previous \$arg1 di=%di" -- sleep 0.01
	print_fields >fields
	expect_text fields '^previous=(0xff[0-9a-f]{14}) arg1=\1 di=\1$'
}

# compare_values MINIMUM_PERCENT LANGUAGE COMPILER...: no value is wrong, and enough are correct.
compare_values()
{
	local totals correct unavailable

	totals=$("$SOURCES/compare_values.py" --seed "${SEED:-1}" --functions 24 "${@:2}") ||
		fail_case "wrong values with ${*:3}"
	read -r correct unavailable _ <<<"$totals"
	((correct && correct * 100 >= $1 * (correct + unavailable))) ||
		fail_case "${*:3}: $correct values are correct and $unavailable unavailable"
}

test_generated_programs()
{
	need_host
	compare_values 90 c++ g++ -g -O0
	compare_values 60 c gcc -g -O2
	compare_values 60 c /usr/bin/gcc -g -O2 -m32
	compare_values 90 c++ clang++-22 -g -O0
	compare_values 50 c clang-22 -g -O2
	compare_values 75 rust rustc -g
	compare_values 50 rust rustc -g -O
	GOCACHE=$W/go-cache compare_values 75 go go build
}

run_cases
