# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For the tests of site selection.

# A script for bash that makes the same calls in every run.
# shellcheck disable=SC2016,SC2034
SHELL_SCRIPT='f() { case $1 in
		*1) echo "${1//1/x}" ;;
		*) printf "%5d %s\n" $(($1 * 7)) "${a[*]}" ;;
	esac; }
	a=(one two); declare -A m
	for i in 1 2 3; do f $i; m[$i]=$i; [[ $i =~ ^[0-9]$ ]]; done; type f'

# Private copies of bash and of its libc, which ./bash uses under $WITH_LIBC.
# shellcheck disable=SC2034
WITH_LIBC=LD_LIBRARY_PATH=.
copy_bash_and_libc()
{
	cp "$BASH" bash
	cp "$(ldd bash | awk '$1 == "libc.so.6" { print $3 }')" libc.so.6
}

# get_named_counts PERF-STAT-ARGUMENTS: "FUNCTION COUNT" for each event. Messages go to ./log.
get_named_counts()
{
	perf stat -v -x, -o counts.csv "$@" >stdout 2>log ||
		fail_case "perf stat failed: $(tail -n 5 log)"
	awk -F, '$3 ~ /probe:/ { sub(/.*:/, "", $3); print $3, $1 }' counts.csv
}

# format_events PREFIX: a list of events, for the function that starts each line of the input.
format_events()
{
	awk -v prefix="$1" '{ print prefix $1 }' | paste -sd,
}

# expect_same_lines LABEL EXPECTED-FILE ACTUAL-FILE: the order of the lines is ignored.
expect_same_lines()
{
	[ -s "$2" ] || fail_case "$1: nothing to compare"
	diff <(sort "$2") <(sort "$3") >&2 || fail_case "$1 differ"
}

# expect_site FUNCTION REGEX: ./log gives a reason that matches REGEX for a site of FUNCTION.
expect_site()
{
	local line pattern=":$1: (entry|return) at .*\): .*($2)"

	while read -r line; do
		[[ ! $line =~ $pattern ]] || return 0
	done <log
	fail_case "no site of $1 is '$2': $(grep -F ":$1: " log)"
}

# count_code_patterns PROGRAM KIND PREFIX: check the counts of the functions whose names start
# with PREFIX, and list them in ./patterns.txt.
count_code_patterns()
{
	cp "$W/sites/$1" patterns
	./patterns list | grep "^$3" >patterns.txt
	cut -d' ' -f1,2 patterns.txt >expected
	get_named_counts -e "$(format_events "$2:./patterns:" <expected)" -- ./patterns >actual
	expect_same_lines "counts" expected actual
}
