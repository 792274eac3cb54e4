#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Write the edits made to perf's own files in build/linux back to patches/.
# Each file belongs to one patch. Files that no patch has yet go to the one
# named in $1, which needs only its message.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
cd "$top"

print_diff()
{
	echo "diff --git a/$1 b/$1"
	diff -up --label "a/$1" --label "b/$1" "build/stock/$1" "build/linux/$1" || [ $? = 1 ]
}

# A patch that changed since the last build would be overwritten with the old text.
newer=$(find patches -name '*.patch' -newer build/patched ! -path "${1:-}")
[ -z "$newer" ] || die "patches/ is newer than build/linux. Run 'make tree' first."

edited=$({ diff -rq --no-dereference -x PERF-VERSION-FILE build/stock build/linux || true; } |
	sed -n 's|^Files build/stock/\(.*\) and .* differ$|\1|p' | sort)
new=$(comm -23 <(echo "$edited") <(list_patched_files patches/*.patch | sort))
if [ -n "$new" ] && [ ! -f "${1:-}" ]; then
	printf 'No patch has these files. Name one with PATCH=patches/FILE.\n%s\n' "$new" >&2
	exit 1
fi

for patch in patches/*.patch; do
	files=$(list_patched_files "$patch")
	[ ! "$patch" -ef "${1:-}" ] || files+=$'\n'$new
	{
		sed '/^diff --git /,$d' "$patch"
		for file in $(comm -12 <(echo "$edited") <(sort <<<"$files")); do
			print_diff "$file"
		done
	} >build/patch.new
	cp build/patch.new "$patch"
done
rm build/patch.new
(cd build/linux && xargs cp --parents -t ../patched <<<"$edited")
touch build/patched
