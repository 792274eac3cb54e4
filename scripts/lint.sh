#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# lint.sh [--format] [FILE|DIRECTORY...]
#
# Check this repository's files, or with --format fix their layout.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
cd "$top"

# for_each_file REGEX BATCH COMMAND...: run it on the files that match, in parallel.
for_each_file()
{
	{ grep -E -- "$1" <<<"$files" || true; } | xargs -r -d '\n' -n "$2" -P "$jobs" "${@:3}"
}

# Clang-format must be told which macros are loops.
run_clang_format()
{
	local loops

	loops=$(grep -rhoP --include='*.[ch]' '^#\s*define\s+\K\w*for_each\w*' tools \
		build/stock/tools/{include,lib,perf} | sort -u | paste -sd,)
	for_each_file '\.(c|h|cc|cpp)$' 20 "clang-format-$clang_version" "$@" \
		--style="{BasedOnStyle: InheritParentConfig, ForEachMacros: [$loops,bpf_for,bpf_repeat]}"
}

lint_layout()
{
	run_clang_format --dry-run -Werror
}

# The warnings that cannot apply, each after the files that may have it. The cover letter in
# patches/ gives the reasons.
ignored_warnings=(
	':(FILE_PATH_CHANGES|STRLCPY|ENOSYS):'
	'/(bpf_skel|workloads)/.*:(VOLATILE|AVOID_EXTERNS):'
	'/frontend/hooks\.h:.*:(COMPLEX_MACRO|MACRO_WITH_FLOW_CONTROL|MACRO_ARG_UNUSED):'
	'/workloads/.*:PREFER_DEFINED_ATTRIBUTE_MACRO:'
	'/shell/hidden-probe/[^:]*:[23]: WARNING:SPDX_LICENSE_TAG:'
	'/shell/.*:REPEATED_WORD:'
)

# Given a file and not a patch, checkpatch is more lenient, and passes long lines.
# Any valid message will do.
format_as_patch()
{
	case $1 in
	patches/*.patch) cat "$1" ;;
	tools/*)
		sed '/^---$/q' patches/0001-*.patch
		git diff --no-index /dev/null "$1" || [ $? = 1 ]
		;;
	esac
}

# write_patches DIRECTORY: the exported series, or else a patch for each file that was named.
write_patches()
{
	local file

	if [ -z "$selected" ]; then
		scripts/export.sh >/dev/null && cp "$build"/export/*.patch "$1"
		return
	fi
	while read -r file; do
		format_as_patch "$file" >"$1/${file//\//-}.patch" || return
	done <<<"$files"
}

lint_checkpatch()
{
	local patches=$build/lint-patches

	rm -rf "$patches" && mkdir "$patches" && write_patches "$patches" || return
	# Checkpatch takes any file in a git tree for source code, and fails on any warning.
	files=$(find "$patches" -type f -size +0) GIT_DIR=/nonexistent for_each_file . 2 \
		build/stock/scripts/checkpatch.pl --no-tree --quiet --terse --showfile --show-types \
		--no-summary &>"$patches.log" || true
	! grep -Ev -f <(printf '%s\n' "${ignored_warnings[@]}") "$patches.log"
}

lint_shell()
{
	for_each_file '\.sh$|^\.ci/run$|/init$' 8 shellcheck -f gcc
}

lint_layers()
{
	scripts/check-layers.py && scripts/test-check-layers.sh
}

# Workloads misbehave on purpose, so only the files that go into perf are analysed.
lint_tidy()
{
	local built

	built=$(jq -r '.[].file' compile_commands.json | sed "s|^$top/||") || return
	files=$(grep -Fx "$files" <<<"$built") for_each_file . 1 \
		"clang-tidy-$clang_version" --quiet -p . 2> >(grep -v ' generated\.$' >&2)
}

format=
if [ "${1:-}" = --format ]; then
	format=yes
	shift
fi
selected=$*
files=$(find "${@:-.}" \( -path ./build -o -name .git -o -name .cache \) -prune -o -type f -print0 |
	xargs -0r realpath --relative-to=. | sort)

if [ -n "$format" ]; then
	run_clang_format -i
	exit
fi
status=0
for check in layout checkpatch shell layers tidy; do
	run_check $check "lint_$check" || status=1
done
exit $status
