#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Install under $DESTDIR$PREFIX. All that has the same name in another perf goes
# into a private tree, where 'pperf help' looks first, and is linked to from the
# usual places under our own name.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

sources=$build/linux/tools/perf
public=${DESTDIR:-}$prefix
tree=${DESTDIR:-}$private

install_program()
{
	"$top/scripts/build.sh"
	install -Ds "$build/perf" "$tree/bin/perf"
	install -D "$sources/perf-archive.sh" "$tree/libexec/perf-core/perf-archive"
	install -D "$sources/perf-iostat.sh" "$tree/libexec/perf-core/perf-iostat"
	cp -rL "$sources/scripts" "$tree/libexec/perf-core"
	find "$tree/libexec/perf-core/scripts" \( -name Build -o -name '*.[ch]' \) -delete
	install -Dm 644 -t "$tree/share/perf-core/strace/groups" "$sources"/trace/strace/groups/*
	install -Dm 644 -t "$tree/share/doc/perf-tip" "$sources/Documentation/tips.txt"
	mkdir -p "$public/bin"
	ln -sfr "$tree/bin/perf" "$public/bin/$program"
}

install_manual()
{
	local page name

	mkdir -p "$build/man" "$tree/share/man/man1" "$public/share/man/man1"
	# Debian's asciidoc runs the first python3 that it finds, and needs Debian's.
	PATH=/usr/bin:$PATH MAKEFLAGS='' make -s -j"$jobs" -C "$sources/Documentation" \
		OUTPUT="$build/man/" man
	for page in "$build"/man/*.1; do
		name=$(basename "$page" .1)
		page=$tree/share/man/man1/$name.1.gz
		gzip -9nc "$build/man/$name.1" >"$page"
		ln -sfr "$page" "$public/share/man/man1/$program${name#perf}.1.gz"
		# A page that no other perf has can keep its name too.
		[ ! -e "$top/tools/perf/Documentation/$name.txt" ] ||
			ln -sfr "$page" "$public/share/man/man1"
	done
}

# Its functions are renamed as well, since one shell may load both completions.
install_completion()
{
	sed -E "s/_perf/_$program/g; s/\<perf\>/$program/g" "$sources/perf-completion.sh" |
		install -Dm 644 /dev/stdin "$public/share/bash-completion/completions/$program"
}

umask 022
install_program
install_manual
install_completion
echo "Installed $public/bin/$program"
