#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Write build/export, a series for 'git am' in a Linux 7.3 tree, and its cover
# letter. Fixes to perf itself come first. Then come the new files, grouped as
# patches/series.txt says, while nothing builds them, and last the hooks.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

work=$build/export-tree
out=$build/export
fixes=("$top"/patches/0000-*.patch)
hooks=("$top"/patches/000[1-9]-*.patch)

# commit_files FILES MESSAGE: commit those of the files that are not yet committed.
commit_files()
{
	local paths=${1//E\//util/hidden-probe/}

	paths=${paths//B\//util/bpf_skel/}
	paths=${paths//T\//tests/hidden-probe/}
	# Eval expands the braces, and leaves the globs to git.
	(set -f && eval "git ls-files -z --others -- $paths") | xargs -0r git add -f --
	git commit -qs -m "$2" >/dev/null || die "patches/series.txt: no new file is left for $1"
}

add_new_files()
{
	local entry remaining

	cp -r "$top/tools" .
	while read -r -d '' entry; do
		(cd tools/perf && commit_files "${entry%%$'\n'*}" "${entry#*$'\n'}")
	done < <(sed '/^#/d; s/^@ /\x00/; $s/$/\x00/' "$top/patches/series.txt" | tail -zn +2)
	remaining=$(git ls-files --others)
	[ -z "$remaining" ] || die "patches/series.txt has no patch for: $remaining"
}

# The engine is built from the first hook on, and uses the fields that all of them add.
add_hooks()
{
	git apply --index --include='*.h' "${hooks[@]}"
	git commit -qs -m "perf tools: Add the declarations for probe events" \
		-m "Add the fields and declarations that the engine and its hooks will use."
	git am -q --exclude='*.h' "${hooks[@]}"
}

write_series()
{
	git config branch.export.description "$(<"$top/patches/cover-letter.txt")"
	git format-patch -q --cover-letter --cover-from-description=subject -o "$out" stock
	# It holds no patch, so 'git am *.patch' must not find it.
	mv "$out"/0000-cover-letter.{patch,txt}
}

maintainer=$(get_maintainer)
export GIT_CONFIG_GLOBAL=/dev/null
export GIT_AUTHOR_NAME=${maintainer% <*} GIT_AUTHOR_EMAIL=${maintainer#*<}
GIT_AUTHOR_EMAIL=${GIT_AUTHOR_EMAIL%>}
export GIT_COMMITTER_NAME=$GIT_AUTHOR_NAME GIT_COMMITTER_EMAIL=$GIT_AUTHOR_EMAIL

rm -rf "$work" "$out"
mkdir "$work"
cd "$work"
git init -q -b export
list_patched_files "$top"/patches/*.patch | (cd "$build/stock" && xargs cp --parents -t "$work")
git add -f .
git commit -qm "Linux $(get_perf_version)"
git tag stock
git am -q "${fixes[@]}"
add_new_files
add_hooks
write_series
rm -rf "$work"
ls "$out"/*
