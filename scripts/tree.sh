#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Lay out the tree that perf is built in. Only what changed is touched, so
# that make rebuilds no more than it must.
#
#   build/stock    perf's sources as released
#   build/patched  the files that patches/ changes, as it leaves them
#   build/linux    both of these, plus a link to each file under tools/
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

# What the lint step needs, beside the files in perf's MANIFEST.
extras=(.clang-format scripts/checkpatch.pl scripts/spelling.txt scripts/const_structs.checkpatch)

# read_version TREE
read_version()
{
	awk '/^(VERSION|PATCHLEVEL|SUBLEVEL) = / { version = version dot $3; dot = "." }
		END { print version }' "$1/Makefile"
}

unpack_stock()
{
	local from=${LINUX:-$build/unpacked}

	rm -rf "$build"/{stock,patched,linux,obj,obj-stock,unpacked}
	mkdir -p "$build"/{stock,patched}
	if [ -z "${LINUX:-}" ]; then
		echo "Unpacking $tarball"
		mkdir "$from"
		xz -dc -T0 "$tarball" | tar x -C "$from" --strip-components=1 --anchored \
			--wildcards --no-wildcards-match-slash \
			'*/tools' '*/scripts' '*/kernel/bpf' '*/arch/arm64/tools' \
			'*/arch/*/include/uapi' '*/include/uapi/asm-generic' '*/LICENSES' \
			'*/COPYING' '*/.clang-format' '*/Makefile'
	fi
	[[ $(read_version "$from") = "$linux_release".* ]] ||
		die "$from is not a Linux $linux_release tree."
	# shellcheck disable=SC2046 # MANIFEST holds globs
	(cd "$from" && cp -r --parents -t "$build/stock" $(cat tools/perf/MANIFEST) \
		"${extras[@]}" Makefile)
	rm -rf "$build/unpacked"
	cp -a "$build/stock" "$build/linux"
}

# The file as the last run left it in build/linux.
get_last_applied()
{
	if [ -e "$build/patched/$1" ]; then
		echo "$build/patched/$1"
	else
		echo "$build/stock/$1"
	fi
}

apply_patches()
{
	local next=$build/patched.next file files patch

	mapfile -t files < <({
		list_patched_files "$top"/patches/*.patch
		find "$build/patched" -type f -printf '%P\n'
	} | sort -u)
	rm -rf "$next"
	mkdir "$next"
	(cd "$build/stock" && cp --parents -t "$next" "${files[@]}")
	for patch in "$top"/patches/*.patch; do
		patch -s -p1 --no-backup-if-mismatch -d "$next" -i "$patch" ||
			die "$patch does not apply"
	done
	for file in "${files[@]}"; do
		cmp -s "$next/$file" "$(get_last_applied "$file")" && continue
		cmp -s "$next/$file" "$build/linux/$file" && continue
		cmp -s "$build/linux/$file" "$(get_last_applied "$file")" ||
			die "build/linux/$file has edits that patches/ lacks. Move them aside first."
		cp "$next/$file" "$build/linux/$file"
	done
	rm -rf "$build/patched"
	mv "$next" "$build/patched"
}

link_overlay()
{
	find "$build/linux/tools" -xtype l -lname "$top/*" -delete
	cp -rsn "$top/tools" "$build/linux"
}

# write_version TREE VERSION: perf reads this file when it is built outside a whole kernel tree.
write_version()
{
	local file=$1/PERF-VERSION-FILE line="#define PERF_VERSION \"$2\""

	grep -qsxF "$line" "$file" || echo "$line" >"$file"
}

if [ -n "${LINUX:-}" ]; then
	origin=$(realpath "$LINUX")
else
	[ -e "$tarball" ] || die "$tarball is missing. Run 'make packages', or give LINUX=DIR."
	origin=$(stat -c '%n %s %Y' "$tarball")
fi
if [ "$origin" != "$(cat "$build/origin" 2>/dev/null)" ]; then
	unpack_stock
	echo "$origin" >"$build/origin"
fi
perf_version=$(read_version "$build/stock")
version=$(get_version)
write_version "$build/stock" "$perf_version"
write_version "$build/linux" "$perf_version.$program-$version"
apply_patches
link_overlay
