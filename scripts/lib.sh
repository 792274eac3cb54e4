# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the variables are for the scripts that source this
#
# Shared by the scripts that build, test and measure the project.
set -eu -o pipefail
shopt -s inherit_errexit

top=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
build=$top/build
# Downloads, which every checkout shares.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/perf-probe-stat
# The release of perf that is the base, and its source archive.
linux_release=7.3
tarball=/usr/src/linux-source-$linux_release.tar.xz
[ -e "$tarball" ] || tarball=$cache/${tarball##*/}
gcc_version=16
clang_version=22
# Compilers from conda-forge: GCC, where the system's is older, and a current Go.
gcc_prefix=$cache/gcc-$gcc_version
go_prefix=$cache/go
# The installed program's name, and the tree of its own that keeps it apart from another perf.
program=pperf
prefix=${PREFIX:-/usr/local}
private=$prefix/lib/$program
jobs=${JOBS:-$(nproc)}
PATH=$PATH:/usr/sbin:/sbin
[ ! -d "$gcc_prefix/wrappers" ] || PATH=$gcc_prefix/wrappers:$PATH

die()
{
	echo "$*" >&2
	exit 1
}

# get_compiler_version COMPILER: its name and major version, such as "GCC 16".
get_compiler_version()
{
	printf '#ifdef __clang__\nclang __clang_major__\n#else\nGCC __GNUC__\n#endif\n' |
		$1 -E -P -x c - 2>/dev/null | grep . || echo "not installed"
}

# check_compiler COMPILER
check_compiler()
{
	local version

	version=$(get_compiler_version "$1")
	[ "$version" = "GCC $gcc_version" ] ||
		die "GCC $gcc_version is required, but '$1' is $version." \
			"Run 'make packages' to install it, or set CC and CXX."
}

# run_check NAME COMMAND...: run COMMAND, and print its result in the form that test.py counts.
run_check()
{
	if "${@:2}"; then
		echo "case ok: $1"
	else
		echo "case FAILED: $1"
		return 1
	fi
}

# find_debian_archive REGEX: the first Debian archive that this machine uses for such a suite.
find_debian_archive()
{
	# shellcheck disable=SC2016 # apt expands these
	apt-get indextargets --format '$(REPO_URI) $(CODENAME)' 'Origin: Debian' |
		awk -v suite="$1" '$2 ~ suite && !found++ { print $1 }'
}

find_debian_mirror()
{
	find_debian_archive '^[a-z]+$' | grep . ||
		die "apt knows no Debian archive. Run 'apt-get update'."
}

# run_local_apt APT-COMMAND...: apt with its sources and its state in the current directory.
run_local_apt()
{
	"$1" -qq -o Dir::State="$PWD/apt" -o Dir::Cache="$PWD/apt" -o Dir::State::status=/dev/null \
		-o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=- \
		-o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none "${@:2}"
}

# fetch_apt_lists SUITE...: fetch their lists, whichever release the machine runs.
fetch_apt_lists()
{
	local keys=/usr/share/keyrings/debian-archive-keyring.gpg mirror security suite archive

	mirror=$(find_debian_mirror)
	security=$(find_debian_archive '-security$')
	for suite; do
		archive=$mirror
		[[ $suite != *-security ]] || archive=${security:-${mirror%/}-security}
		echo "deb [signed-by=$keys] $archive $suite main"
	done >sources.list
	mkdir -p apt/lists/partial
	run_local_apt apt-get update
}

# Change to a temporary directory in the cache, which is removed when the script exits.
enter_download_directory()
{
	mkdir -p "$cache"
	download_directory=$(mktemp -d -p "$cache")
	trap 'rm -rf "$download_directory"' EXIT
	cd "$download_directory"
}

# What Debian's perf has, and probe events. The build fails without any of them.
required_features=(HAVE_{HIDDEN_PROBE,LIBDW,SLANG,LIBPYTHON,LIBPERL,DEBUGINFOD,LIBNUMA}_SUPPORT
	HAVE_{LIBCAPSTONE,CSTRACE,LZMA,ZSTD,ZLIB,AIO,CXA_DEMANGLE}_SUPPORT HAVE_SDT_EVENT)
# Debian 12's libbabeltrace2-dev lacks these headers.
[ ! -d /usr/include/babeltrace2-ctf-writer ] ||
	required_features+=(HAVE_BABELTRACE2_CTF_WRITER_SUPPORT)

# make_perf TREE OBJECTS ARGUMENTS...: perf's own build, without its notes on our settings.
make_perf()
{
	# Debian's perf has none of the NO_ features. Its Python is the one that users have.
	local flags=(NO_{JVMTI,LIBLLVM,LIBPFM4,RUST,SHELLCHECK}"=1" PYTHON=/usr/bin/python3
		{LIBPERL,CORESIGHT,LIBCAPSTONE_DLOPEN}"=1" CLANG="clang-$clang_version"
		CC="${CC:-gcc}" CXX="${CXX:-g++}" REQUIRED_FEATURES="${required_features[*]}")
	local noise='Skipped check-headers|disabled by user|Missing python setuptools|^$'

	[[ ${required_features[*]} = *BABELTRACE2* ]] || flags+=(NO_BABELTRACE2=1)
	noise+='|^Auto-detecting system features|^\.\.\. .*: \[|^  PERF_VERSION = '
	mapfile -t -O "${#flags[@]}" flags < <(xargs -rn1 <<<"${PERF_FLAGS:-}")
	mkdir -p "$2"
	# These are the defaults of Debian's compilers, but not of every GCC.
	LDFLAGS=-Wl,--build-id,--hash-style=gnu,--as-needed MAKEFLAGS='' \
		make -s -C "$1/tools/perf" -f Makefile.perf -j"$jobs" O="$2" \
		prefix="$private" ETC_PERFCONFIG=/etc/perfconfig "${flags[@]}" "${@:3}" 2>&1 |
		sed -Eu "/$noise/d" >&2
}

run_as_root()
{
	if [ "$(id -u)" = 0 ]; then
		"$@"
	else
		sudo "$@"
	fi
}

# bootstrap_debian SUITE DIRECTORY PACKAGES: install a minimal Debian from this host's archive.
bootstrap_debian()
{
	local mirror

	mirror=$(find_debian_mirror)
	echo "Installing Debian $1 in $2" >&2
	run_as_root debootstrap --variant=minbase --include="$3" "$1" "$2" "$mirror" >/dev/null
}

# list_patched_files PATCH...
list_patched_files()
{
	sed -n 's|^+++ b/||p' "$@"
}

get_perf_version()
{
	cut -d'"' -f2 "$build/stock/PERF-VERSION-FILE"
}

# This project's version, from the first numbered heading of the changelog.
get_version()
{
	grep -m 1 -oP '^## \K[0-9]+(\.[0-9]+)+' "$top/CHANGELOG.md" ||
		die "CHANGELOG.md has no heading with a version number."
}

# The epoch orders it after the package of version 1.0, which was numbered 6.12 like its perf.
# The date of the last commit orders the packages of one version.
get_package_version()
{
	local date

	date=$(TZ=UTC git -C "$top" log -1 --date=format-local:%Y%m%d.%H%M --format=%cd || echo 0)
	echo "1:$(get_version)+$date"
}

# The name and address that the patches are signed with.
get_maintainer()
{
	sed -n 's/^From: //p' "$top"/patches/0001-*.patch
}
