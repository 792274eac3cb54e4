# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# For tests that probe the kernel.

SYSCALLS=$W/kernel/syscalls

# sum_counts INDEX EVENT_COUNT: print the hits, recursion misses and return-slots misses of
# the event at INDEX in out.json, summed over its intervals.
sum_counts()
{
	awk -v selected="$1" -v events="$2" '
		function get_number(key) {
			match($0, "\"" key "\" : [0-9a-z]+")
			return substr($0, RSTART + length(key) + 5, RLENGTH - length(key) - 5)
		}
		/^{/ && rows++ % events == selected {
			hits += get_number("hits")
			recursion += get_number("recursion")
			slots += get_number("return-slots")
			unknown = unknown || /"missed" : null/
		}
		END { print hits, unknown ? "unknown" : recursion " " slots }' out.json
}

has_multi_links()
{
	grep -qaF register_fprobe_ips /sys/kernel/btf/vmlinux
}

# has_btf_name NAME: whether the kernel's BTF has a function, type or member of that name.
has_btf_name()
{
	tr '\0' '\n' </sys/kernel/btf/vmlinux | grep -caxF "$1" >/dev/null
}

has_no_kprobes()
{
	! grep -q . /sys/kernel/debug/kprobes/list /sys/kernel/tracing/enabled_functions
}
