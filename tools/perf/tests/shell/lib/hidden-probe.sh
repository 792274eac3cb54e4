# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Shared by the hidden probe tests. A test defines one function for each case,
# named test_*, and ends with run_cases. A case runs in a subshell under
# 'set -e', in an empty directory of its own. CASES=REGEX selects some of them.
#
# PROBE_WORKLOADS is the directory of the built workloads. PROBE_GUEST is set
# in a disposable guest, where the kernel and system libraries may be probed.

export LC_ALL=C
W=${PROBE_WORKLOADS:-}
SKIPPED=77

fail_case()
{
	echo "$*" >&2
	exit 1
}

skip_case()
{
	echo "$*"
	exit $SKIPPED
}

need_guest()
{
	[ -n "${PROBE_GUEST:-}" ] || skip_case "runs in a guest"
}

# For cases that do not depend on the kernel and are slow under emulation.
need_host()
{
	[ -z "${PROBE_GUEST:-}" ] || skip_case "runs on the host"
}

# expect_equal LABEL EXPECTED ACTUAL
expect_equal()
{
	[ "$2" = "$3" ] || fail_case "$1: expected '$2', got '$3'"
}

# expect_text FILE REGEX
expect_text()
{
	grep -Eq -- "$2" "$1" || fail_case "no '$2' in $1:"$'\n'"$(cat "$1")"
}

# expect_rejection REGEX PERF-ARGUMENTS: perf fails with a message that matches REGEX, and does
# not start its command. The message is left in ./rejection.
expect_rejection()
{
	local message=$1

	shift
	if perf "$@" -- touch started 2>rejection; then
		fail_case "perf $* was accepted"
	fi
	[ ! -e started ] || fail_case "perf $* started the command"
	expect_text rejection "$message"
}

# get_counts PERF-STAT-ARGUMENTS: the counts on one line. The command's output goes to ./stdout.
get_counts()
{
	perf stat -x, -o counts.csv "$@" >stdout || fail_case "perf stat $* failed"
	grep -v '^#' counts.csv | cut -d, -f1 | xargs
}

# wait_until COMMAND: poll until it succeeds.
wait_until()
{
	local deadline=$((SECONDS + 60))

	# A guest's clock keeps running while the host does not schedule it.
	[ -z "${PROBE_GUEST:-}" ] || deadline=$((SECONDS + 240))
	until "$@"; do
		[ $SECONDS -lt $deadline ] || fail_case "timed out waiting for: $*"
		sleep 0.02
	done
}

run_case()
{
	set -e -o pipefail
	shopt -s inherit_errexit
	trap '{ kill -9 $(jobs -p); wait; } 2>/dev/null || true' EXIT
	cd "$2"
	"$1"
}

run_cases()
{
	local name dir status=2

	if [ "$(id -u)" != 0 ] || [ ! -d "$W" ]; then
		echo "needs root, and the built workloads in PROBE_WORKLOADS"
		exit 2
	fi
	for name in $(compgen -A function test_ | grep -E -- "${CASES:-.}"); do
		dir=$(mktemp -d)
		(run_case "$name" "$dir") >"$dir.log" 2>&1
		case $? in
		0)
			echo "case ok: $name"
			[ $status = 1 ] || status=0
			;;
		"$SKIPPED")
			echo "case skipped: $name ($(tail -n 1 "$dir.log"))"
			;;
		*)
			echo "case FAILED: $name"
			sed 's/^/    /' "$dir.log"
			status=1
			;;
		esac
		rm -rf "$dir" "$dir.log"
	done
	exit $status
}
