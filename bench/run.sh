#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Get the peers and the probed programs ready, then run the benchmark as root.
# The arguments are measure.py's.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../scripts/lib.sh"

peers=$cache/debian-13

# BCC compiles against kernel headers. Their package would pull in a kernel and
# a compiler, so it is only unpacked.
install_peers()
{
	run_as_root rm -rf "$peers"
	bootstrap_debian trixie "$peers" bpftrace,bpfcc-tools,python3
	# shellcheck disable=SC2016 # for the shell in the new root
	run_as_root chroot "$peers" sh -ec 'cd /tmp; apt-get -qq update
		arch=$(apt-cache depends linux-headers-amd64 | sed -n "s/ *Depends: //p")
		apt-get -qq download $arch ${arch%-amd64}-common
		for deb in *.deb; do dpkg-deb -x $deb /opt; rm $deb; done
		cp -rT /opt/usr/src/*-common /opt/headers
		cp -r /opt/usr/src/*-amd64/include /opt/usr/src/*-amd64/arch /opt/headers
		touch /ready' >&2
}

mkdir -p "$cache" "$build/bench"
[ -e "$peers/ready" ] || install_peers
make_perf "$build/stock" "$build/obj-stock" "$build/obj-stock/perf"
MAKEFLAGS='' make -s -j"$jobs" -C "$top/bench/programs" O="$build/bench" PEERS="$peers"
run_as_root env XDG_CACHE_HOME="${cache%/*}" PROBE_PEERS="$peers" "$top/bench/measure.py" "$@"
