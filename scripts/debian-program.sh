#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# debian-program.sh PATH PACKAGE...
#
# Print the path of a copy of the program PATH, from the first PACKAGE that this Debian
# release has. It is unpacked into the cache, since installing it would start a server.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
program_path=$cache/${1##*/}-$suite

if [ ! -e "$program_path" ]; then
	enter_download_directory
	fetch_apt_lists "$suite" >&2
	for package in "${@:2}"; do
		! run_local_apt apt-get download "$package" >>log 2>&1 || break
	done
	compgen -G '*.deb' >/dev/null || cat log >&2
	dpkg-deb -x "$package"_*.deb unpacked
	mv "unpacked$1" "$program_path"
fi
echo "$program_path"
