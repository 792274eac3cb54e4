# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For tests of the temporary events in tracefs.

# The lines of uprobe_events that perf's supervisors wrote. A host may not have tracefs mounted.
read_all_definitions()
{
	unshare -m sh -c 'mount -t tracefs none /tmp && cat /tmp/uprobe_events' |
		{ grep -F :perf_scoped/ || true; }
}

# Those for a file in the current directory. Each names a descriptor of its supervisor.
list_definitions()
{
	local name location

	read_all_definitions | while read -r name location; do
		[[ $(readlink "${location%%:*}") != "$PWD"/* ]] || echo "$name"
	done
}

# is_undefined NAME
is_undefined()
{
	! read_all_definitions | grep -F "$1 " >/dev/null
}

# No supervisor or release process has a file in the current directory open.
has_no_supervisor()
{
	local pid

	for pid in $(pgrep -x 'perf-(release|supervisor)'); do
		[ -z "$(find "/proc/$pid/fd" -lname "$PWD/*" 2>/dev/null)" ] || return 1
	done
}

# Before Linux 6.12, perf cannot keep the kernel from swapping the events of tasks.
needs_pins()
{
	! grep -qaF nr_no_switch_fast /sys/kernel/btf/vmlinux
}
