#!/bin/bash
# hidden probe: arguments
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # perf reads $arg1, not the shell

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"

VALUES=$W/args/values
SOURCE=$(dirname "$(realpath "$0")")/../../hidden-probe/workloads/args/values.c

# print_fields PERF: the fields of each sample, as PERF prints them after the address.
print_fields()
{
	"$1" script -i perf.data -F trace:trace | sed 's/^ *([0-9a-f]*) *//'
}

# expect_fields PROGRAM EVENT... <<< FIELDS: record the events, in which BIN is the program.
# A backslash continues a line of FIELDS.
expect_fields()
{
	local program=$1 event events=()

	shift
	for event; do
		events+=(-e "${event/BIN/$program}")
	done
	sed -z 's/\\\n//g' >expected
	perf record -q "${events[@]}" -- "$program"
	print_fields perf | diff -u expected - || fail_case "wrong values in $program"
	[ -n "${PROBE_GUEST:-}" ] || print_fields /usr/bin/perf | diff -u expected - ||
		fail_case "stock perf differs"
}

# Each compiler and level of optimization gives the values other locations.
check_build()
{
	expect_fields "$VALUES-$1" \
		'uprobe:BIN:sum_eight $params $arg1:s32 $arg7:s32 $arg8:s8' \
		'uprobe:BIN:mixed pair.y big.words[1] wide last' \
		'uprobe:BIN:make_big seed' \
		'uprobe:BIN:walk node->key node->tag full=node->next->tag node->next->label:string
			node->low node->high node->at.y node->grid[1][2] none=node->next->next->key
			typed=$arg1->key raw=+0($arg1):s32 c=node->tag[0]:char' \
		'uretprobe:BIN:walk $retval->key:s16 low=$retval:b1@0/8' \
		'uprobe:BIN:use_strings text:string untouched:string null:string
			end=+4995(endless):string' \
		'uretprobe:BIN:negate $retval:s64 total same=@total:u32 motto
			part=@motto+8:string' \
		'usdt:BIN:note $arg1 $arg2 $arg3:string $arg4 $arg5 $arg6' <<-'EOF'
			a=1 b=-2 c=-3 d=-4 e=5 f=6 g=7 h=-8 arg1=1 arg7=7 arg8=-8
			y=-20 words=2 wide=1099511627776 last=77
			seed=11
			key=1 tag="hd" full="full" label="festina lente" low=5 high=-9 y=40 \
				grid=-6 none=(fault) typed=1 raw=1 c='h'
			key=-2 low=0
			text="hello" untouched="" null="(fault)" end="xxxxx"
			retval=-8589934592 total=1235 same=1235 motto="festina lente" part="lente"
			arg1=-7 arg2=-1000 arg3="hello" arg4=-6 arg5=42 arg6=1235
			a=0 b=81 c=0 d=0 e=0 f=0 g=0 h=0 arg1=0 arg7=0 arg8=0
		EOF
}

test_optimized()
{
	check_build gcc-O2
}

test_other_builds()
{
	need_host
	for build in gcc-O0 gcc-O2-m32 gcc-O0-m32 clang-O2 clang-O0 clang-O0-m32; do
		check_build "$build"
	done
}

test_locals_inline_instances_and_clones()
{
	local line

	need_host
	line=$(grep -n 'the probed line' "$SOURCE" | cut -d: -f1)
	for build in gcc-O2 gcc-O0 clang-O0; do
		expect_fields "$VALUES-$build" "uprobe:BIN:values.c:$line square round" \
			<<<'square=81 round=0'
	done
	expect_fields "$VALUES-gcc-O2" 'uprobe:BIN:inlined amount $arg1:u32' <<-'EOF'
		amount=21 arg1=21
		amount=31 arg1=31
	EOF
	nm "$VALUES-gcc-O2" | grep 'cloned\.' || fail_case 'the compiler made no clone'
	expect_fields "$VALUES-gcc-O2" 'uprobe:BIN:cloned factor offset $arg3:s32' <<-'EOF'
		factor=3 offset=41 arg3=41
		factor=3 offset=51 arg3=51
	EOF
}

# check_go BUILD
check_go()
{
	need_host
	expect_fields "$VALUES-$1" \
		'uprobe:BIN:main.greet count name who.id who->owner last
			$arg1:s64 $arg2:string $arg5:s8' \
		'uretprobe:BIN:main.prefix $retval:string' <<-'EOF'
			count=3 name="gopher" id=-12 owner="phe" last=-1 \
				arg1=3 arg2="gopher" arg5=-1
			retval="gop"
		EOF
}

test_go()
{
	check_go go
}

test_go_current()
{
	check_go go-current
}

test_implied_values_and_marks()
{
	need_host
	expect_fields "$VALUES-gcc-O2" 'uprobe:BIN:mixed scale \-5:s8 $comm' \
		'uprobe:BIN:use_locals square' \
		'uretprobe:BIN:use_locals' 'uretprobe:BIN:forward' <<-'EOF'
			scale=(unavailable) arg2=-5 comm="values-gcc-O2"
			square=(unavailable)
			retval=81
			retval=(unavailable)
		EOF

	perf record -q -e "usdt:$VALUES-gcc-O2:note" \
		-e "uprobe:$VALUES-gcc-O2:use_strings endless:string" -- "$VALUES-gcc-O2"
	print_fields perf >actual
	expect_text actual '^arg1=-7 arg2=-1000 arg3=[0-9]+ arg4=-6 arg5=42 arg6=1235$'
	expect_text actual '^endless="x{4095}"\.\.\.$'

	perf stat -e "uprobe:$VALUES-gcc-O2:mixed scale" -- true 2>actual
	expect_text actual 'scale is optimized out there'

	perf trace -o actual -e "uprobe:$VALUES-gcc-O2:use_strings"' gone=+0(null):u8 zero=null' \
		-- "$VALUES-gcc-O2"
	expect_text actual 'use_strings\(gone: \(fault\), zero: 0x0\)$'
}

# The probe moves past the prologue, unless the event has move=0.
test_values_are_those_at_the_location()
{
	local args='%di %si sp=%sp %ip $stack0 $stack1:s32 +16($stack):s32' program=$VALUES-gcc-O0

	need_host
	perf record -v -e "uprobe:$W/args/sweep:visit $args" \
		-e "uprobe:$W/args/sweep:visit/move=0/ $args" -- "$W/args/sweep" 2>log
	expect_equal 'distinct sites' 2 "$(grep -o 'entry at 0x[0-9a-f]*' log | sort -u | wc -l)"
	expect_equal 'hits on which both agree' 100 "$(print_fields perf | uniq -d | wc -l)"

	# A global forces the probe onto the return instruction.
	for args in 'sp=%sp' 'sp=%sp total'; do
		perf record -q -e "uprobe:$program:make_big $args" \
			-e "uretprobe:$program:make_big $args" -- "$program"
		expect_equal 'change of %sp' \
			-8 $(($(print_fields perf | grep -Po 'sp=\K\w+' | paste -sd-)))
	done
}

test_kernel()
{
	local at='do_sys_openat2(\+0x0)?'

	need_guest
	perf record -q -e 'kprobe:do_sys_openat2 dfd filename:ustring how->flags at=%ip:symbol
			c=+u0($arg2):char os=@init_uts_ns:string' --filter 'filename == "gone"' \
		-e 'kretprobe:do_sys_openat2 $retval:s32' --filter 'retval == -20' \
		-- bash -c ': <gone; : </dev/null/x; true' 2>/dev/null
	print_fields perf >actual
	expect_text actual "^dfd=-100 filename=\"gone\" flags=32768 at=$at c='g' os=\"Linux\"$"
	expect_text actual '^retval=-20$'
	expect_equal samples 2 "$(wc -l <actual)"
	expect_rejection 'There are: flags, mode, resolve' stat -e 'kprobe:do_sys_openat2 how->flag'
}

test_rejections()
{
	local message event

	need_host
	echo old >perf.data
	while IFS='|' read -r message event; do
		expect_rejection "$message" record -e "${event/BIN/$VALUES-gcc-O2}"
	done <<-'EOF'
		no such variable here. There are: scale, pair, big, wide, last|uprobe:BIN:mixed size
		are: key, tag, label, next, low, high, at, both, grid|uprobe:BIN:walk node->kee
		^ {8}\^\^\^$|uprobe:BIN:walk node->kee
		not known to have members|uprobe:BIN:walk node->key->x
		not known to have elements|uprobe:BIN:sum_eight a[0]
		Pick one of its members: x, y|uprobe:BIN:mixed pair
		Pick an element|uprobe:BIN:walk node->grid
		Only a pointer or an array|uprobe:BIN:sum_eight a:string
		no such type|uprobe:BIN:sum_eight a:int
		bpftrace's arg0 is \$arg1|uprobe:BIN:sum_eight arg0
		as in \$arg1:string|uprobe:BIN:sum_eight str(arg0)
		no action block|uprobe:BIN:sum_eight { @ = count(); }
		goes in --filter|uprobe:BIN:sum_eight /arg0 > 3/
		separated by commas|uprobe:BIN:sum_eight uprobe:./app:walk
		name is taken|uprobe:BIN:sum_eight a a=b
		gone at a return|uretprobe:BIN:use_locals square
		has a return value|uprobe:BIN:sum_eight $retval
		defines no such symbol|uprobe:BIN:sum_eight @totals
		from \$arg1 to \$arg6|usdt:BIN:note $arg7
	EOF
	expect_rejection 'need DWARF' record -e "uprobe:$W/args/sweep:visit number"
	expect_rejection 'no such register' record -e "uprobe:$VALUES-gcc-O2-m32:sum_eight %r8"
	expect_rejection '64 arguments' record \
		-e "uprobe:$VALUES-gcc-O2:sum_eight $(printf 'a %.0s' {1..65})"
	expect_equal perf.data old "$(cat perf.data)"
}

run_cases
