#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# fuzz.sh [--check | TARGET...]
#
# Fuzz the targets in parallel for FUZZ_SECONDS, under ASan and UBSan. With
# --check, run only fixed input under them: the C suites and the targets' seeds.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

out=$build/fuzz
targets=(event arguments filter go_table code dwarf)
export UBSAN_OPTIONS=print_stacktrace=1

# In one process, a sanitizer's report is perf's status. A failed case is not.
run_suite()
{
	local number log status=0

	number=$("$build/perf" test list 2>&1 | sed -n "s/^ *\(.*\): hidden probe: $1 stage$/\1/p")
	log=$(PROBE_WORKLOADS=$build/workloads "$out/perf" test -Fv "${number:?}" 2>&1) || status=1
	echo "$log"
	[ "$status" = 0 ] && grep -q ': Ok$' <<<"$log" && ! grep -Eq ': (FAILED!|Skip)' <<<"$log"
}

check_fixed_inputs()
{
	local name status=0

	for name in parse resolve analysis args; do
		run_check "${name}_stage" run_suite "$name" || status=1
	done
	for name in "${targets[@]}"; do
		run_check "${name}_seeds" "$out/fuzz-$name" -artifact_prefix="$out/$name-" \
			"$out/seeds/$name"/* || status=1
	done
	return "$status"
}

fuzz_target()
{
	local log=$out/$1.log status=0 TIMEFORMAT='%0U s user, %0S s system' cpu

	mkdir -p "$out/corpus/$1"
	cpu=$({ time "$out/fuzz-$1" -max_total_time="${FUZZ_SECONDS:-600}" -timeout=20 \
		-print_final_stats=1 -artifact_prefix="$out/$1-" "$out"/{corpus,seeds}/"$1" \
		&>"$log"; } 2>&1) || status=1
	[ "$status" = 0 ] || grep -Ev '^#[0-9]' "$log" | tail -n 60
	echo "$1: $(sed -n 's/^stat::number_of_executed_units: *//p' "$log") runs, $cpu"
	return "$status"
}

MAKEFLAGS='' make -s -j"$jobs" -C "$build/linux/tools/perf" O="$out" PERF_O="$build/obj" \
	-f tests/hidden-probe/fuzz/Makefile.fuzz TARGETS="${targets[*]}" CC="clang-$clang_version"
if [ "${1:-}" = --check ]; then
	check_fixed_inputs
	exit
fi

pids=()
for target in "${@:-${targets[@]}}"; do
	run_check "$target" fuzz_target "$target" &
	pids+=($!)
done
status=0
for pid in "${pids[@]}"; do
	wait "$pid" || status=1
done
exit $status
