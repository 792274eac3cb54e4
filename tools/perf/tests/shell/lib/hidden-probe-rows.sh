# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Checks of rows by their hits and their exactness. Source it after hidden-probe.sh.

# read_rows FILE: the hits of each row in JSON output, as "inexact:HITS" for an inexact one.
read_rows()
{
	jq -r 'select(.hits != null) |
		(if .exact then "" else "inexact:" end) + (.hits | tostring)' "$1" | xargs
}

# expect_rows BINARY WHERE=ROW... [-- COMMAND]: one run, of BINARY unless a command is given.
# A ROW is as read_rows prints it, or "inexact" for an inexact row with any number of hits.
expect_rows()
{
	local binary=$1 events=() pattern='' row rows

	shift
	while [ $# -gt 0 ] && [ "$1" != -- ]; do
		events+=(-e "${KIND:-uprobe}:$binary:${1%=*}")
		row=${1##*=}
		[ "$row" != inexact ] || row='inexact:[0-9]+'
		pattern+=" $row"
		shift
	done
	[ $# -gt 0 ] || set -- -- "$binary"
	perf probe-stat -j -o rows.json "${events[@]}" "$@" >stdout
	rows=$(read_rows rows.json)
	[[ " $rows" =~ ^$pattern$ ]] ||
		fail_case "${events[*]} $*: expected '${pattern# }', got '$rows'" \
			"$(jq -r '.note // empty' rows.json)"
}
