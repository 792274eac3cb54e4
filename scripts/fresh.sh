#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# fresh.sh 12|13 [COMMAND]
#
# Do what the README tells a new user to, in a minimal Debian of that release:
# clone the commit that is checked out here, as a user with sudo, and run make.
# ROOT=DIRECTORY keeps the system there, and uses it again if it exists.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

declare -A suites=([12]=bookworm [13]=trixie)

create_system()
{
	bootstrap_debian "$suite" "$root" git,make,sudo,ca-certificates
	run_as_root cp /etc/hosts "$root/etc"
	# The README asks for it, to fetch the compilers that Debian lacks.
	run_as_root cp "$(command -v micromamba)" "$root/usr/local/bin"
	run_as_root install -D /etc/ssl/certs/ca-certificates.crt \
		"$root/usr/local/share/ca-certificates/host.crt"
	run_as_root chroot "$root" update-ca-certificates >/dev/null
	run_as_root chroot "$root" useradd -m user
	run_as_root tee "$root/etc/sudoers.d/user" <<<'user ALL=(ALL) NOPASSWD:ALL' >/dev/null
	run_in_root 'git init -q --bare -b main origin.git'
}

# A chroot would not do. The tests use Debian's perf too, which leaves one when
# it has looked at a process in another mount namespace.
enter_root()
{
	mount --bind "$1" "$1"
	cd "$1"
	mount -t proc proc proc
	mount --rbind /sys sys
	mount --rbind /dev dev
	pivot_root . .
	umount -l .
	exec setpriv --reuid user --regid user --init-groups --reset-env bash -ec "cd; $2"
}

run_in_root()
{
	run_as_root unshare --mount bash -ec "$(declare -f enter_root); enter_root \"\$@\"" \
		- "$root" "$1"
}

suite=${suites[${1:-none}]:-}
[ -n "$suite" ] || die "usage: $0 12|13 [COMMAND]"
command -v micromamba >/dev/null || die "$0 needs micromamba, to copy into the new system."
if [ -n "${ROOT:-}" ]; then
	root=$(realpath -m "$ROOT")
else
	scratch=$(mktemp -d -p /var/tmp)
	trap 'run_as_root rm -rf --one-file-system "$scratch"' EXIT
	root=$scratch/root
fi
[ -e "$root/etc/sudoers.d/user" ] || create_system
grep -qx "VERSION_CODENAME=$suite" "$root/usr/lib/os-release" || die "$root is not Debian $1."

git -C "$top" bundle create -q - HEAD |
	run_in_root 'cat >bundle; git -C origin.git fetch -qf ~/bundle HEAD:main'
run_in_root "[ -d clone ] || git clone -q file://\$HOME/origin.git clone
	cd clone
	git fetch -q
	git reset -q --hard origin/main
	${2:-make demo; make test}"
