#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Show probe events at work: on a private copy of bash, then on the kernel, in
# a guest if the running kernel has no kprobes.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

# show_example COMMENT COMMAND
show_example()
{
	printf '\n# %s\n$ %s\n' "$1" "$2"
	run_as_root env PATH="$build:$PATH" sh -c "$2" 2>&1 | cat -s
}

show_user_probes()
{
	local loop="./bash -c 'for i in {1..1000}; do echo; done >/dev/null'"

	cp /bin/bash .
	show_example "A function is an event like any other. The loop runs echo 1,000 times." \
		"perf stat -e uprobe:./bash:echo_builtin,task-clock -- $loop"
	show_example "Hits and misses, for entries and returns." \
		"perf probe-stat -e uprobe:./bash:execute_command,uretprobe:./bash:echo_builtin -- $loop"
}

show_kernel_probes()
{
	show_example "A kernel function. dd reads 1,000 times, and a few more as it starts." \
		"perf stat -e kprobe:vfs_read -- dd if=/dev/zero of=/dev/null bs=1 count=1000 status=none"
	show_example "100 sleepers overflow the kernel's return probe, and perf says by how many." \
		"perf probe-stat -e kprobe:hrtimer_nanosleep,kretprobe:hrtimer_nanosleep/attach=perf-event/ \\
	-- perl -e 'fork or sleep 3, exit for 1..100; 1 while wait > 0'"
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

[ -n "${PROBE_GUEST:-}" ] || show_user_probes
if [ -d /sys/bus/event_source/devices/kprobe ]; then
	show_kernel_probes
else
	echo "This kernel has no kprobes, so the rest runs on Linux 6.12 in a QEMU guest."
	"$top/scripts/packages.sh" guest
	(cd "$top" && scripts/guest.sh 6.12 scripts/demo.sh)
fi
