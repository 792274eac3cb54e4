#!/bin/bash
# hidden probe: files in which the kernel's probes would count nothing or do harm
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"

test_writable_code()
{
	need_host
	cp "$W/faults/writable" .
	expect_rejection "is writable" stat -e uprobe:./writable:in_data
	expect_equal "the rest of a glob" 10 \
		"$(get_counts -e 'uprobe:./writable:in_*' -- ./writable)"
}

test_text_relocations()
{
	need_host
	cp "$W"/faults/relocated{,-old} .
	expect_rejection "text relocations" stat -e uprobe:./relocated:in_text
	expect_rejection "text relocations" stat -e uprobe:./relocated-old:in_text
}

test_semaphore_in_a_page_of_two_segments()
{
	need_host
	cp "$W"/faults/lld{,-separate} .
	expect_rejection "page of its semaphore" stat -e usdt:./lld:tick

	./lld go &
	wait_until test -e ready
	expect_equal "started first" 10 "$(get_counts -e usdt:./lld:tick -p $! -- \
		sh -c 'touch go; until [ -e finished ]; do sleep 0.02; done')"
	expect_equal "linked as advised" 10 \
		"$(get_counts -e usdt:./lld-separate:tick -- ./lld-separate)"
}

run_cases
