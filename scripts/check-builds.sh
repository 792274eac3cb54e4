#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Build the exported series after each of its patches, then without each library
# that perf can do without. This takes as long as several full builds.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

work=$build/check-builds
perf=$work/obj/perf

build_each_step()
{
	local patch

	cp -r "$build/stock" "$work/linux"
	for patch in "$build"/export/*.patch; do
		echo "Building after ${patch##*/}"
		GIT_CEILING_DIRECTORIES=$work git -C "$work/linux" apply "$patch"
		make_perf "$work/linux" "$work/obj" REQUIRED_FEATURES= "$perf"
	done
}

# build_without SETTING REGEX PERF-ARGUMENTS: it builds, counts, and says what the feature lacks.
build_without()
{
	echo "Building with $1"
	rm -rf "$work/obj"
	make_perf "$work/linux" "$work/obj" REQUIRED_FEATURES= "$1" "$perf"
	"$perf" stat -o /dev/null -e duration_time true
	"$perf" "${@:3}" 2>"$work/message" || true
	grep -Ei "$2" "$work/message" || die "perf ${*:3} does not name '$2': $(cat "$work/message")"
}

rm -rf "$work"
mkdir "$work"
build_each_step
event=(-e "uprobe:$perf:main" true)
build_without BUILD_BPF_SKEL=0 skeleton stat "${event[@]}"
build_without NO_LIBDW=1 libdw stat "${event[@]}"
build_without NO_SLANG=1 slang probe-stat --live "${event[@]}"
rm -rf "$work"
