#!/bin/bash
# hidden probe: perf in a chroot probes the files of the chroot
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"

# run_in_chroot SCRIPT: run it in a root that alone has /mnt/calls. This shell stays
# in another mount namespace, which perf enters when it scans every process.
run_in_chroot()
{
	# shellcheck disable=SC2016 # for the inner shell
	unshare --mount sh -ec 'mount --rbind / /mnt
		mount -t tmpfs none /mnt/mnt
		cp "$1" /mnt/mnt
		chroot /mnt env -C /mnt sh -ec "$0"' "$1" "$W/targets/calls"
}

test_root_is_restored_after_entering_another_namespace()
{
	need_host
	run_in_chroot 'perf trace -a -e uprobe:/mnt/calls:hit -- ./calls call 3' 2>lines ||
		fail_case "$(cat lines)"
	expect_equal "samples" 3 "$(grep -c ':hit(' lines)"
}

run_cases
