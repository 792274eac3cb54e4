#!/bin/bash
# hidden probe: generated programs get the counts and values that they log
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"

SUITE=$(realpath "$(dirname "$0")/../../hidden-probe/differential/main.py")

# run_slice REGEX [PERF]: run the cells of differential/slice.txt that match REGEX.
run_slice()
{
	need_host
	"$SUITE" --no-build --slice --cache "$W/differential" --perf "${2:-$(command -v perf)}" "$1"
}

test_counts()
{
	run_slice '/counts$'
}

test_arguments()
{
	run_slice '/arguments$'
}

test_results()
{
	run_slice '/results$'
}

# expect_detection REGEX SED-SCRIPT MESSAGE: the suite fails if SED-SCRIPT alters perf's output.
expect_detection()
{
	need_host
	cat >altered-perf <<-EOF
		#!/bin/bash
		set -e -o pipefail
		[ "\$1" != script ] || { perf "\$@" | sed -E '$2'; exit; }
		perf "\$@"
		[ "\$1" != probe-stat ] || sed -Ei '$2' counts.json
	EOF
	chmod +x altered-perf
	if run_slice "$1" altered-perf >report; then
		fail_case "the suite passed after '$2': $(cat report)"
	fi
	expect_text report "$3"
}

test_wrong_count_is_detected()
{
	expect_detection 'c/gccdebian-O0.*/counts' '/uprobe.*fn0007/s/"hits" : /&1/' \
		'^ +/.*perf probe-stat -e .uprobe:.*:fn0007. -- '
}

test_wrong_value_is_detected()
{
	expect_detection 'c/gccdebian-O0.*/arguments' 's/ p0="alpha"/ p0="beta"/' \
		'^WRONG .*expected &str p0=alpha, got "beta"'
}

run_cases
