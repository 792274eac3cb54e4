#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# compilers.sh gcc|go
#
# Install a compiler that Debian lacks from conda-forge into the cache: GCC,
# unless the default one is recent enough, or the Go that tests use beside Debian's.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

go_version=1.26

# install_conda_packages NAME PREFIX ARGUMENTS...
install_conda_packages()
{
	command -v micromamba >/dev/null ||
		die "Debian has no $1. Install micromamba, which fetches it from conda-forge."
	echo "Installing $1 from conda-forge into $2"
	rm -rf "$2"
	micromamba create -qy -r "$cache/micromamba" -p "$2" --override-channels -c conda-forge \
		"${@:3}" >/dev/null
}

# Without its dependencies it has no C library of its own, and uses the system's.
install_gcc()
{
	local target=x86_64-conda-linux-gnu wrappers=$gcc_prefix/wrappers.new name

	[ "$(get_compiler_version "${CC:-gcc}")" != "GCC $gcc_version" ] || return 0
	[ -z "${CC:-}" ] || check_compiler "$CC"
	install_conda_packages "GCC $gcc_version" "$gcc_prefix" --no-deps \
		{gcc_impl,gxx_impl,libgcc-devel,libstdcxx-devel}"_linux-64=$gcc_version" \
		{libsanitizer,libgcc,libstdcxx,libgomp}"=$gcc_version" {binutils,ld}_impl_linux-64
	# This file would put the cache into the run path of every program.
	rm -f "$gcc_prefix/lib/gcc/$target"/*/specs
	mkdir "$wrappers"
	for name in gcc g++; do
		printf '#!/bin/sh\nexec %q --sysroot=/ "$@"\n' "$gcc_prefix/bin/$target-$name" |
			install /dev/stdin "$wrappers/$name"
	done
	mv "$wrappers" "$gcc_prefix/wrappers"
}

install_go()
{
	[[ $("$go_prefix/bin/go" version 2>/dev/null) = *" go$go_version"* ]] ||
		install_conda_packages "Go $go_version" "$go_prefix" "go-nocgo=$go_version"
}

case ${1:-} in
gcc | go) "install_$1" ;;
*) die "usage: $0 gcc|go" ;;
esac
