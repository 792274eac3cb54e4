#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Print the directory that holds a guest kernel and its modules, after fetching
# it if need be. 6.12 and 6.1 are Debian 12's, whatever the host runs, and
# "newest" is the one in Debian 13's backports. None is installed.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../lib.sh"

# What the guest needs to mount its root, then a few for tests to load.
modules=(virtio_pci 9pnet_virtio 9p overlay dummy loop veth brd)

download_packages()
{
	local image

	fetch_apt_lists "${suites[@]}"
	image=$(run_local_apt apt-cache depends "$1" | awk '/Depends: linux-image-/ { print $2 }')
	: "${image:?no package $1}"
	# Newer images are split into packages that bear their release.
	run_local_apt apt-cache depends "$image" |
		awk -v release="${image#linux-image-}" 'index($0, release) { print $NF }' |
		while read -r part; do run_local_apt apt-get download "$part"; done
}

unpack_kernel()
{
	local release file

	printf '%s\n' linux-*.deb | xargs -I{} dpkg-deb -x {} all
	[ -d all/lib ] || ln -s usr/lib all/lib
	release=$(basename all/lib/modules/*)
	depmod -b all "$release"
	mkdir kernel
	find all -type f -name 'vmlinuz*' -exec cp {} kernel/vmlinuz \;
	for file in all/lib/modules/*/modules.{order,builtin*} $(modprobe -d all -S "$release" \
		--show-depends -a "${modules[@]}" | awk '$1 == "insmod" { print $2 }'); do
		install -D -m 644 "$file" "kernel/lib/modules/${file#*/lib/modules/}"
	done
	find kernel -name '*.ko.xz' -exec unxz {} +
	depmod -b kernel "$release"
}

suites=(bookworm bookworm-security)
case ${1:-} in
6.12) package=linux-image-6.12-amd64 ;;
6.1) package=linux-image-amd64 ;;
newest) package=linux-image-amd64 suites=(trixie-backports) ;;
*) die "The guest kernels are 6.1, 6.12 and newest, not '${1:-}'." ;;
esac
dir=$cache/linux-$1-$(cksum <<<"${modules[*]}" | cut -d' ' -f1)

mkdir -p "$cache"
exec 9>"$dir.lock"
flock 9
if [ ! -d "$dir" ]; then
	echo "Fetching Debian's $package into $cache" >&2
	enter_download_directory
	download_packages $package >&2
	unpack_kernel >&2
	mv kernel "$dir"
fi
echo "$dir"
