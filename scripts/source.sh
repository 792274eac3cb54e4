#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Fetch the Linux source archive into the cache, unless the machine has it. It
# comes from Debian 13's backports. They drop old releases, so the fallback is
# the upstream archive.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

package=linux-source-$linux_release
upstream_url=https://cdn.kernel.org/pub/linux/kernel/v7.x/linux-$linux_release.tar.xz
upstream_sha256=87363c24f10e06321eb362765521094e94471f6bff8bce2d6b3e40f39f004953

download_from_debian()
{
	echo "Fetching $package from Debian 13's backports into $cache"
	fetch_apt_lists trixie-backports && run_local_apt apt-get download "$package" &&
		dpkg-deb --fsys-tarfile ./*.deb | tar xO "./usr/src/$package.tar.xz" >archive
}

download_from_upstream()
{
	echo "Fetching $upstream_url into $cache"
	rm -f archive
	/usr/lib/apt/apt-helper -qq -o APT::Sandbox::User="$(id -un)" \
		download-file "$upstream_url" "$PWD/archive" "SHA256:$upstream_sha256"
}

[ ! -e "$tarball" ] || exit 0
enter_download_directory
download_from_debian || download_from_upstream ||
	die "Cannot fetch the sources of Linux $linux_release. Unpack them, and give LINUX=DIR."
mv archive "$tarball"
