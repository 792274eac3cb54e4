#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# differential.sh [OPTION...] [REGEX]
#
# Run the cells of the differential suite that match REGEX. PERF names the perf under test.
# The options are those of differential/main.py, and docs/exactness.md has the method.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

sources=$cache/differential/sources
# Debian 12's, on any release, since the workloads are written for these versions.
suite=bookworm
packages=(lua5.4 zlib sqlite3 tinyxml2 rust-regex-syntax golang-github-yuin-goldmark)

# Unpack each package into $sources, with a link that has no version in its name.
fetch_sources()
(
	local package

	echo "Fetching Debian's sources of ${packages[*]}" >&2
	enter_download_directory
	fetch_apt_lists $suite
	sed -i 's/^deb /deb-src /' sources.list
	run_local_apt apt-get update
	mkdir unpacked
	for package in "${packages[@]}"; do
		run_local_apt apt-get source "$package" >/dev/null
		ln -s "$package"-*/ "unpacked/$package"
		mv "$package"-*/ unpacked
	done
	MAKEFLAGS='' make -s -C unpacked/sqlite3 -f Makefile.linux-gcc TOP=. BCC='/usr/bin/gcc -w' \
		sqlite3.c shell.c >/dev/null
	mkdir -p "${sources%/*}"
	mv -T unpacked "$sources"
)

[ -d "$sources" ] || fetch_sources
GO_CURRENT=$go_prefix/bin/go GOCACHE=$cache/differential/go-cache \
	exec "$top/tools/perf/tests/hidden-probe/differential/main.py" --perf "${PERF:-$build/perf}" \
	--cache "$cache/differential/programs" --sources "$sources" --jobs "$jobs" "$@"
