#!/bin/bash
# hidden probe: functions of real programs get the counts that gdb gets
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"

# A fixed environment and no address randomization make each run perform the same calls.
FIXED_ENVIRONMENT=(env -i PYTHONHASHSEED=0 GOGC=off GOMAXPROCS=1 GODEBUG=asyncpreemptoff=1
	LD_LIBRARY_PATH=lib)

# Print a line "NAME COUNT" for each probe event.
get_perf_counts()
{
	perf stat -j -o counts "$@" </dev/null >/dev/null 2>errors || fail_case "$(cat errors)"
	grep '^{' counts | jq -r '"\(.event) \(."counter-value" | tonumber? // -1)"' |
		sed -E 's/^uprobe:[^:]*://; s/"//g; s/\.0+$//'
}

sample_lines()
{
	shuf -n "$1" --random-source=<(seq 20240229 20299999)
}

# sample_functions BINARY GLOB REGEX COMMAND: print up to 40 functions with 1 to 100 calls,
# and 10 with none.
sample_functions()
{
	get_perf_counts -e "uprobe:$1:$2" -- setarch -R "${FIXED_ENVIRONMENT[@]}" "${@:4}" |
		grep -E "^($3) " |
		awk 'FILENAME == "excluded" { excluded[$1]; next } !($1 in excluded)' excluded \
		- >all
	awk '$2 > 0 && $2 <= 100 { print $1 }' all | sample_lines 40
	awk '$2 == 0 { print $1 }' all | sample_lines 10
}

# Each locate_* function prints gdb's locations for a name. The hits at a location with the
# prefix "subtract" are subtracted.
locate_by_name()
{
	echo "-qualified -function '$1'"
}

# The dynamic linker has copies of libc's functions, under the same names.
# Word 4 of _r_debug is its load address.
locate_in_libc()
{
	echo "$(locate_by_name "$1") -force-condition if \$pc < ((long *)&_r_debug)[4]"
}

# Inside an inlined part, gdb resolves the function's name to that part. So compare the offset
# from another function.
locate_libc_entry()
{
	local origin='(long)&gnu_get_libc_version' distance

	distance=$(gdb -nx -batch -ex "output (long)&$1 - $origin" lib/libc.so.6)
	echo "$(locate_in_libc "$1") && \$pc - $origin == $distance"
}

locate_by_internal_name()
{
	locate_in_libc "__GI_$1"
	echo "subtract $(locate_in_libc "__GI_$1.part.0")"
}

# nm gives the Rust name of each symbol. Two of them at one address are one function.
locate_by_symbols()
{
	awk -v name="$1" '$3 == "main" { main = $1 } $4 == name { found[$1] }
		END { for (address in found) print "*((char *)&main - 0x" main " + 0x" address ")" \
			}' symbols
}

list_symbols()
{
	paste -d ' ' <(nm -p --defined-only "$1") <(nm -pC --defined-only "$1" | cut -c 20- |
		sed -E 's/::h[0-9a-f]{16}//; s/\.llvm\..*//; s/(::)?<.*>$//')
}

# get_gdb_counts LOCATIONS COMMAND
get_gdb_counts()
{
	local name location

	: >breakpoints
	{
		echo "set breakpoint pending on"
		echo "set language c"
		echo "handle all nostop noprint pass"
		echo "set exec-wrapper ${FIXED_ENVIRONMENT[*]}"
		while read -r name; do
			"$1" "$name" | while read -r location; do
				echo "$name ${location%% *}" >>breakpoints
				printf 'break %s\nignore %s 1000000\n' "${location#subtract }" \
					"\$bpnum"
			done
		done <sampled
		echo "run ${*:3} </dev/null >/dev/null 2>errors"
		echo "info breakpoints"
	} >script
	gdb -nx -batch -iex 'set debuginfod enabled off' -iex 'set auto-load off' -x script "$2" \
		>gdb.log 2>&1 || fail_case "$(tail gdb.log)"
	awk 'FILENAME == "breakpoints" {
		function_of[NR] = $1; subtract[NR] = $2 == "subtract"; hits[$1] = 0; next
	     }
	     /^[0-9]+ +breakpoint/ { number = $1 }
	     /already hit/ { hits[function_of[number]] += subtract[number] ? -$4 : $4 }
	     END { for (name in hits) print name, hits[name] }' breakpoints gdb.log
}

# collect_counts LOCATIONS BINARY GLOB REGEX COMMAND. Names in ./excluded are not sampled.
collect_counts()
{
	local binary=$2

	touch excluded
	sample_functions "${@:2}" >sampled
	[ "$(wc -l <sampled)" -ge 40 ] || fail_case "only $(wc -l <sampled) functions were sampled"
	get_perf_counts -e "$(sed "s,.*,uprobe:$binary:\"&\"," sampled | paste -sd,)" -- \
		setarch -R "${FIXED_ENVIRONMENT[@]}" "${@:5}" | sort >by-perf
	get_gdb_counts "$1" "${@:5}" | sort >by-gdb
}

expect_equal_counts()
{
	collect_counts "$@"
	diff by-perf by-gdb
}

# recount_with_gdb LOCATIONS COMPARISON COMMAND
# Recount the names for which "gdb's count COMPARISON perf's count" holds.
recount_with_gdb()
{
	join by-gdb by-perf | awk "\$2 $2 \$3 { print \$1 }" >sampled
	get_gdb_counts "$1" "${@:3}" | cat - by-gdb | awk '!seen[$1]++' | sort >recounted
	mv recounted by-gdb
}

test_bash()
{
	need_host
	cp /bin/bash .
	# shellcheck disable=SC2016
	echo 'f() { local a=(x y); echo "${a[1]^}$(($1 * 2))"; }; for i in 1 2; do f $i; done' >job
	expect_equal_counts locate_by_name "$PWD/bash" '*' '[a-z_]+' "$PWD/bash" job
}

test_python()
{
	need_host
	cp /usr/bin/python3 .
	echo 'print(sorted({str(i): i for i in range(9)}))' >job
	expect_equal_counts locate_by_name "$PWD/python3" 'Py*' '\w+' "$PWD/python3" -BS job
}

test_libc()
{
	need_host
	mkdir lib
	cp "$(ldd /bin/ls | awk '/libc.so/ { print $3 }')" lib/

	# gdb does not follow an alias to inline instances, or an IFUNC to its implementation. And
	# it sets breakpoints in libc only after the resolvers and early initialization have run.
	perf list -j 'uprobe:lib/libc.so.6:*' | jq -r '.[] | (.EventName | split(":")[2]) as $name |
		select((.BriefDescription // "" | test("[ *]\($name)\\(") | not) or
		       ($name | test("_ifunc"))) | $name' >excluded
	get_perf_counts -e 'uprobe:lib/libc.so.6:*' -- "${FIXED_ENVIRONMENT[@]}" /bin/true |
		awk '$2 > 0' >>excluded
	# In glibc 2.41, it skips the empty range at which an inline instance of the first two
	# starts. Of the others, it counts a split part beside the inlined head that leads there.
	printf '%s\n' __feof_unlocked bsearch __file_change_detection_for_stat \
		_int_free_maybe_consolidate >>excluded
	collect_counts locate_in_libc "$PWD/lib/libc.so.6" '*' '\w+' /bin/ls -l /usr/share/doc/bash

	# Where GCC split a function and inlined the part back, gdb stops twice in each call.
	recount_with_gdb locate_libc_entry '>' /bin/ls -l /usr/share/doc/bash
	# It knows some inline instances only by libc's internal name, which a split part has too.
	recount_with_gdb locate_by_internal_name '<' /bin/ls -l /usr/share/doc/bash
	diff by-perf by-gdb
}

# check_gofmt WORKLOAD
check_gofmt()
{
	need_host
	cp "$W/names/$1" gofmt
	printf 'package p\nimport "os"\nfunc f(a int) { for a > 0 { os.Exit(a+1) } }\n' >job.go
	collect_counts locate_by_name "$PWD/gofmt" 'go?*' '.*' "$PWD/gofmt" job.go
	# In a wrapper, gdb stops before the stack check, and again if the goroutine is preempted.
	cmp -s by-perf by-gdb || recount_with_gdb locate_by_name '>' "$PWD/gofmt" job.go
	diff by-perf by-gdb
}

test_go()
{
	check_gofmt gofmt
}

test_go_current()
{
	check_gofmt gofmt-current
}

test_rust()
{
	need_host
	cp "$W/names/rust-harness" .
	list_symbols rust-harness >symbols
	# It prints the time that it took, which decides the path through the formatting.
	awk '$4 ~ /flt2dec|::float::|bignum|formatted_parts|num::fmt/ { print $4 }' \
		symbols >excluded
	expect_equal_counts locate_by_symbols "$PWD/rust-harness" '*::*' '[a-z_0-9:]+' \
		"$PWD/rust-harness" --test-threads 1
}

run_cases
