#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Build the programs that the tests probe into build/workloads.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

check_compiler "${CC:-gcc}"
MAKEFLAGS='' make -s -j"$jobs" -C "$top/tools/perf/tests/hidden-probe/workloads" \
	O="$build/workloads" CC="${CC:-gcc}" CXX="${CXX:-g++}" GO_CURRENT="$go_prefix/bin/go"
ln -sfn "$("$top/scripts/stock-perf.sh")" "$build/workloads/perf-6.12"
ln -sfn "$("$top/scripts/debian-program.sh" /usr/sbin/nginx nginx)" "$build/workloads/nginx"
# Debian 12 has no separate package for promtool.
ln -sfn "$("$top/scripts/debian-program.sh" /usr/bin/promtool promtool prometheus)" \
	"$build/workloads/promtool"
