# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For tests that record probe events.

# run_record ARGUMENTS: record into ./perf.data, with perf's messages in ./messages.
run_record()
{
	perf --buildid-dir "$PWD/cache" record "$@" >stdout 2>messages ||
		fail_case "perf record $* failed:"$'\n'"$(cat messages)"
}

# count_records KIND [FILE]: the number of KIND records of each event that has any, on one line.
count_records()
{
	perf report --stats -i "${2:-perf.data}" 2>/dev/null |
		awk -v kind="$1" '/ stats:$/ { own = $1 !~ /^(Aggregated|dummy)/ }
			own && $1 ~ "^" kind "$" { print $3 }' |
		xargs
}

# count_lost_samples: their total in ./perf.data. It prints nothing unless perf reports samples.
count_lost_samples()
{
	perf report --stats 2>/dev/null | awk '$1 == "SAMPLE" { has_samples = 1 }
		/ stats:$/ { own = $1 !~ /^(Aggregated|dummy)/ }
		own && $1 == "LOST_SAMPLES" { lost += $3 }
		END { if (has_samples) print lost + 0 }'
}

# count_samples ARGUMENTS: record, and print the number of samples of each event.
count_samples()
{
	run_record "$@"
	count_records SAMPLE
}

# count_samples_and_lost ARGUMENTS: record one event, and print its samples plus its lost samples.
count_samples_and_lost()
{
	run_record "$@"
	echo $(($(count_records '(SAMPLE|LOST_SAMPLES)' | tr ' ' +)))
}

# The distribution's perf, which has no probe events.
run_stock_perf()
{
	/usr/bin/perf "$@"
}

# print_chains PERF [ARGUMENTS]: for each sample, its event and its call chain up to main.
print_chains()
{
	"$1" script -F event,ip,sym --no-inline "${@:2}" |
		awk -v RS= '{
			line = $1
			for (i = 3; i <= NF && $(i - 2) != "main"; i += 2)
				line = line " " $i
			print line
		}'
}
