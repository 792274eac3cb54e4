#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Run a command as root on another kernel, in a QEMU guest that sees the
# host's files but cannot change them.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

print_usage()
{
	die "usage: $0 [OPTIONS] 6.1|6.12|newest [COMMAND...]

  -a ARGS     more kernel arguments
  -c CPUS     processors (2)
  -m MB       memory (2048)
  -o DIR      a host directory that the guest can write to, as \$PROBE_OUT
  -t SECONDS  time limit (600); the status is 124 past it

With no command it gives a shell. CASES and PROBE_* variables are passed on."
}

write_job()
{
	local name

	printf 'export %q\n' PATH="$build:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin" \
		HOME=/run/home TMPDIR=/run/tmp TERM="${TERM:-dumb}" MODPROBE_OPTIONS='-d /run' \
		PROBE_WORKLOADS="$build/workloads"
	for name in ${CASES:+CASES} "${!PROBE_@}"; do
		printf 'export %q\n' "$name=${!name}"
	done
	printf 'export %q\n' PROBE_GUEST="$version" PROBE_OUT=/run/out
	printf 'cd %q && exec' "$PWD"
	printf ' %q' "${@:-bash}"
}

write_initramfs()
{
	install -D "$(command -v busybox)" "$job/initramfs/bin/busybox"
	cp -r "$top/scripts/guest/init" "$kernel/lib" "$job/initramfs"
	(cd "$job/initramfs" && find . | busybox cpio -o -H newc 2>/dev/null)
}

# boot_guest QEMU-ARGUMENTS: becomes the emulator. Its processors take turns on one
# thread. With a thread each, one may run a stale copy of code that another has
# patched, and the kernel dies on a breakpoint that is no longer there.
boot_guest()
{
	local share=local,security_model=none,multidevs=remap

	exec timeout --foreground "$timeout_seconds" qemu-system-x86_64 -accel tcg,thread=single \
		-cpu max -smp "$cpus" -m "$memory" -nodefaults -nic none -display none -no-reboot \
		-kernel "$kernel/vmlinuz" -initrd "$job/initrd" \
		-append "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests no_timer_check $args" \
		-virtfs "$share,mount_tag=root,path=/,readonly=on" \
		-virtfs "$share,mount_tag=job,path=$job" \
		-virtfs "$share,mount_tag=out,path=${out:-$job/out}" "$@"
}

run_command()
{
	local qemu

	touch "$job"/std{out,err}
	boot_guest -serial "file:$job/console" 2>"$job/qemu" &
	qemu=$!
	trap 'kill $qemu; exit 130' INT TERM HUP
	tail -s 0.05 -c +1 -f --pid=$qemu "$job/stdout" &
	tail -s 0.05 -c +1 -f --pid=$qemu "$job/stderr" >&2 &
	wait $qemu || status=$?
	wait
}

args='' cpus=2 memory=2048 out='' timeout_seconds=600 status=0
while getopts a:c:m:o:t: option; do
	case $option in
	a) args=$OPTARG ;;
	c) cpus=$OPTARG ;;
	m) memory=$OPTARG ;;
	o) out=$(mkdir -p "$OPTARG" && realpath "$OPTARG") ;;
	t) timeout_seconds=$OPTARG ;;
	*) usage ;;
	esac
done
shift $((OPTIND - 1))
[ $# -gt 0 ] || print_usage
version=$1
shift

kernel=$("$top/scripts/guest/kernel.sh" "$version")
job=$(mktemp -d)
trap 'rm -rf "$job"' EXIT
mkdir "$job/out"
cp "$top/scripts/guest/run.sh" "$job"
echo "$top" >"$job/checkout"
write_job "$@" >"$job/job"
write_initramfs >"$job/initrd"

if [ $# = 0 ]; then
	touch "$job/interactive"
	(timeout_seconds=0 boot -chardev stdio,id=tty,signal=off -serial chardev:tty)
else
	run_command
fi

# A kernel oops or BUG is a failure, whatever the status of the command.
if [ -s "$job/status" ] && ! grep -Eqs '\] (BUG:|Oops|kernel BUG)' "$job/console"; then
	exit "$(cat "$job/status")"
fi
tail -qn 60 "$job"/{console,qemu} >&2 || true
[ $status != 124 ] || { echo "The guest ran past $timeout_seconds s." >&2 && exit 124; }
die "The guest crashed."
