#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# packages.sh [build|guest|test|differential|fuzz|bench|manual|deb|fresh...]
#
# Install what these jobs need and the machine lacks: Debian packages, perf's
# sources, and the compilers that Debian does not have.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

declare -A needs=(
	[build]="make gcc g++ clang-$clang_version flex bison patch pkgconf xz-utils
		debian-archive-keyring python3 python3-dev libperl-dev libc6-dev libelf-dev libdw-dev
		libdebuginfod-dev libtraceevent-dev libslang2-dev libssl-dev libnuma-dev libcapstone-dev
		libbabeltrace2-dev libopencsd-dev liblzma-dev libzstd-dev zlib1g-dev systemtap-sdt-dev"
	[guest]="qemu-system-x86 busybox-static kmod"
	[test]="gcc-multilib musl-tools clang lld golang-go rustc libc6-dbg binutils dwz gdb jq tmux
		linux-perf bpftrace util-linux iproute2 procps bc file git shellcheck perl
		curl redis-tools sqlite3 openssl strace libc++-dev libc++abi-dev libdevel-nytprof-perl
		clang-format-$clang_version clang-tidy-$clang_version
		llvm-$clang_version lld-$clang_version"
	[differential]="libclang-rt-$clang_version-dev dpkg-dev tcl"
	[fuzz]="libclang-rt-$clang_version-dev lld-$clang_version llvm-$clang_version binutils"
	[bench]="debootstrap golang-go rustc time llvm libllvm19 libsqlite3-0"
	[manual]="asciidoc-base xmlto docbook-xsl docbook-xml"
	[deb]="dpkg-dev"
	[fresh]="debootstrap debian-archive-keyring git util-linux"
)

# install_debian_packages JOB...
install_debian_packages()
{
	local job required installed missing

	required=$(for job; do xargs -n1 <<<"${needs[$job]:?is not a job}"; done | sort -u)
	# shellcheck disable=SC2016 # dpkg expands these
	installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p')
	mapfile -t missing < <(comm -23 <(echo "$required") <(sort <<<"$installed"))
	[ ${#missing[@]} -gt 0 ] || return 0

	echo "Installing Debian packages: ${missing[*]}"
	run_as_root apt-get -qq update
	run_as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-install-recommends \
		-o Dpkg::Use-Pty=0 install "${missing[@]}" >/dev/null
}

[ $# -gt 0 ] || set -- build guest test fuzz
install_debian_packages "$@"
for job; do
	case $job in
	build)
		"$top/scripts/compilers.sh" gcc
		[ -n "${LINUX:-}" ] || "$top/scripts/source.sh"
		;;
	test) "$top/scripts/compilers.sh" go ;;
	esac
done
