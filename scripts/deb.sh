#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Make a package for this release of Debian that shares no file with linux-perf.
export PREFIX=/usr
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

# get_runtime_package DEVELOPMENT-PACKAGE: for a library that perf loads on first use.
get_runtime_package()
{
	# shellcheck disable=SC2016 # dpkg expands it
	dpkg-query -W -f '${Depends}' "$1" | grep -oE "${1%-dev}[0-9][^ ,]*"
}

umask 022
work=$build/deb
root=$work/debian/$program
rm -rf "$work"
mkdir -p "$root/DEBIAN"
DESTDIR=$root "$top/scripts/install.sh" >/dev/null
install -Dm 644 "$top/COPYING" "$root/usr/share/doc/$program/copyright"

cd "$work"
touch debian/control
cat >"$root/DEBIAN/control" <<END
Package: $program
Version: $(get_package_version)
Architecture: amd64
Maintainer: $(get_maintainer)
Installed-Size: $(du -sk "$root" | cut -f1)
Depends: $(dpkg-shlibdeps -O "$root$private/bin/perf" | sed 's/^shlibs:Depends=//')
Recommends: $(get_runtime_package libdebuginfod-dev), libcapstone-dev
Section: devel
Priority: optional
Description: Linux perf with kprobe, uprobe and USDT events
 Counts, times and records calls to kernel and user functions, named directly
 as perf events. It is based on perf $(get_perf_version), and installs beside linux-perf,
 as $program.
END
dpkg-deb --root-owner-group --build "$root" "$build"
