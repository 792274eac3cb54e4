#!/bin/bash
# hidden probe: kernel functions, by every name and every attach mode
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"
# shellcheck source=../lib/hidden-probe-kernel.sh
. "$(dirname "$0")/../lib/hidden-probe-kernel.sh"

# The call to ftrace takes five bytes, after an endbr64 in a kernel that has them.
get_ftrace_call_end()
{
	grep -qaF ibt_save /sys/kernel/btf/vmlinux && echo 9 || echo 5
}

test_a_kernel_without_kprobes()
{
	[ ! -e /sys/bus/event_source/devices/kprobe ] || skip_case "the kernel has kprobes"
	expect_rejection 'no kprobes' stat -e kprobe:vfs_read
	expect_text rejection CONFIG_KPROBE_EVENTS
}

test_beside_other_events()
{
	local hits reads preads

	need_guest
	hits=$(get_counts -e kprobe:vfs_read,task-clock \
		-e syscalls:sys_enter_read,syscalls:sys_enter_pread64 \
		-- dd if=/dev/zero of=/dev/null bs=1 count=1000 status=none | cut -d' ' -f1,3,4)
	read -r hits reads preads <<<"$hits"
	[ "$reads" -ge 1000 ] || fail_case "dd made $reads reads"
	expect_equal "calls of vfs_read" $((reads + preads)) "$hits"

	perf probe-stat -j -o out.json -e kprobe:vfs_read,kretprobe:vfs_read,uprobe:libc:malloc -- \
		ls
	expect_equal "returns of vfs_read" "$(sum_counts 0 3)" "$(sum_counts 1 3)"
	expect_equal "events without hits" 0 "$(grep -c '"hits" : 0,' out.json || true)"
}

test_names_and_attach_modes()
{
	local address events

	need_guest
	address=$(grep -m1 ' vfs_readlink$' /proc/kallsyms | cut -d' ' -f1)
	events=kprobe:vfs_readlink,kprobe:0x$address,kprobe:vfs_readlink+$(get_ftrace_call_end)
	events+=,kprobe:vmlinux:vfs_readlink/attach=fentry/
	events+=,kretprobe:vfs_readlink/attach=perf-event/
	events+=,kprobe:vfs_statfs,kretprobe:vfs_statfs
	events+=,kprobe:__x64_sys_getppid,kretprobe:__x64_sys_getppid
	events+=,kretprobe:__do_sys_getppid,kprobe:load_elf_phdrs
	perf probe-stat -j -o out.json -e "$events" -- \
		env "$SYSCALLS" readlink 11 statfs 12 getppid 13
	# The exec by env reads the headers of the program and of its loader.
	expect_equal hits "11 11 11 11 11 12 12 13 13 13 2" "$(jq .hits out.json | xargs)"
	expect_equal "sites of two functions with one name" 2 "$(jq -s 'last.sites' out.json)"
}

test_globs()
{
	need_guest
	perf probe-stat -j -o out.json -e 'kprobe:vfs_[r-s]*,kprobe:*_sys_getppid' \
		-e 'kretprobe:vfs_readl*,kprobe:do_in[it][t3]*' -- \
		"$SYSCALLS" readlink 11 statfs 12 getppid 13 2>messages
	expect_equal "hits" \
		"vfs_readlink 11 vfs_statfs 12 __do_sys_getppid 13 __ia32_sys_getppid 13 \
__x64_sys_getppid 13 vfs_readlink 11" \
		"$(jq -r 'select(.hits > 10) | (.event | sub(".*:"; "")), .hits' out.json | xargs)"
	expect_text messages 'kipped.*do_in'
}

# Probes on the tracing code itself must not hang the kernel. PROBE_GLOB='*' takes minutes.
test_glob_over_the_tracing_code()
{
	need_guest
	has_multi_links || skip_case "the kernel has no multi links"
	perf stat -x, -o out -e "kprobe:${PROBE_GLOB:-*bpf_*},kprobe:*rcu_*,kprobe:vfs_readlink" \
		-- "$SYSCALLS" readlink 11
	expect_text out '^11,,kprobe:vfs_readlink,'
}

# The real vmlinux is too large to install for a test, so a stub gets its build id.
test_source_names()
{
	local line

	need_guest
	expect_rejection 'DWARF of the running kernel' stat -e kprobe:read_write.c:450
	cat /sys/kernel/notes >notes
	objcopy --add-section .notes=notes "$W/kernel/vmlinux" vmlinux
	line=$(grep -n 'the probed line' "$W/kernel/vmlinux.c" | cut -d: -f1)
	perf probe-stat -j -o out.json -e kprobe:vfs_read,kprobe:vfs_read@vmlinux.c \
		-e "kprobe:vmlinux.c:$line,kprobe:only_inlined" -- head -c 10 /dev/zero >/dev/null
	expect_equal "events that agree" 4 "$(jq -s '.[0].hits as $n |
		map(select($n > 0 and .hits == $n)) | length' out.json)"
}

test_inline_instances_that_the_kernel_rejects()
{
	need_guest
	awk '$3 == "vfs_read" || $3 == "do_int3" {
		print "SECTIONS { ." $3 " 0x" $1 " : { *(.text." $3 ") } }"
	}' /proc/kallsyms >sections
	ld -n -e vfs_read -T sections -o vmlinux "$W/kernel/inline-instances.o"
	cat /sys/kernel/notes >notes
	objcopy --add-section .notes=notes vmlinux

	expect_rejection 'refuses a probe on do_int3' stat -e kprobe:all_rejected
	perf probe-stat -j -o out.json -e kprobe:vfs_read,kprobe:partly_rejected -- \
		head -c 10 /dev/zero >/dev/null 2>messages
	expect_equal "the other inline instance" true \
		"$(jq -s '.[0].hits > 0 and .[0].hits == .[1].hits' out.json)"
	expect_text out.json 'partly_rejected.*"note" : "[^"]*refuses to probe are not counted'
	expect_text messages 'inlined in do_int3 takes no probe'
}

test_a_module_that_is_unloaded()
{
	need_guest
	modprobe dummy numdummies=0
	perf probe-stat -j -o out.json -e kprobe:dummy:dummy_setup,kretprobe:dummy:dummy_setup -- \
		sh -c 'ip link add type dummy && rmmod dummy' 2>messages
	expect_equal "hits and exactness" "1 false 1 false" "$(jq '.hits, .exact' out.json | xargs)"
	expect_text out.json '"note" : "The module dummy was unloaded'
	expect_text messages 'module dummy was unloaded.*dummy_setup'
}

# Linux 6.1 would attach an fexit to the first function of that name, which is vmlinux's.
test_module_function_whose_name_vmlinux_has()
{
	local event=virtio:device_show

	need_guest
	[ -e /sys/module/virtio/initstate ] || skip_case "virtio is not a module"
	cat >read-devices <<-'EOF'
		for n in {1..10}; do read -r id </sys/bus/virtio/devices/virtio0/device; done
		for n in {1..3}; do read -r id </sys/bus/pci/devices/0000:00:00.0/device; done
	EOF
	perf probe-stat -j -o out.json --latency \
		-e "kretprobe:$event,kprobe:$event,kretprobe:device_show" -- bash read-devices
	expect_equal "hits and timed calls" "10 10 10 10 13 13" \
		"$(jq '.hits, ."latency-ns".calls' out.json | xargs)"
	[[ $(uname -r) != 6.1.* ]] ||
		expect_rejection 'another module also has' stat -e "kretprobe:$event/attach=fentry/"
}

test_split_function_is_inexact()
{
	local function

	need_guest
	function=$(sed -n 's/.* t \(vfs_[a-z_]*\)\.part\.[0-9]*$/\1/p' /proc/kallsyms | sed -n 1p)
	perf probe-stat -j -o out.json -e "kprobe:$function,kprobe:__x64_sys_getppid" -- true
	expect_equal exactness "false true" "$(jq .exact out.json | xargs)"
	expect_text out.json '"note" : "The compiler split it'
}

test_latency_of_known_sleeps()
{
	local event=kprobe:hrtimer_nanosleep

	need_guest
	perf probe-stat -j -o out.json --latency -e "$event,$event/attach=perf-event/" -- \
		"$SYSCALLS" sleep 10 sleep 300 sleep 10
	# A sleep may overrun by any time, but the three fit in the run.
	expect_equal "both attach modes" "true true" \
		"$(jq '."latency-ns" as $ns | $ns.calls == 3 and
		$ns.min >= 10e6 and $ns.max >= 300e6 and $ns.total >= 320e6 and
		$ns.total <= ."event-runtime"' out.json | xargs)"
}

# Each task that ends under an fexit would keep its trampoline in the kernel.
test_functions_that_never_return()
{
	need_guest
	perf probe-stat -j -o out.json --latency -a -e kprobe:do_exit,kretprobe:do_group_exit -- \
		sh -c 'for n in 1 2 3; do /bin/true; done'
	expect_equal "entries, returns and sites" "true 1 0 1" \
		"$(jq -s '.[0].hits >= 4, .[0].sites, .[1].hits, .[1].sites' out.json | xargs)"
}

list_trampolines()
{
	awk '$3 ~ /^bpf_trampoline_[0-9]/ { print $3 }' /proc/kallsyms
}

has_no_new_trampolines()
{
	has_no_kprobes && ! list_trampolines | grep -vxFf old-trampolines
}

# A task that a signal kills exits inside get_signal().
test_task_exits_inside_a_probed_function()
{
	need_guest
	list_trampolines >old-trampolines
	# shellcheck disable=SC2016 # for the inner shell
	perf probe-stat -j -o out.json --latency -e kprobe:get_signal -- \
		sh -c 'trap : USR1; kill -USR1 $$; kill -USR1 $$; kill -KILL $$' 2>messages || true
	expect_equal "hits, timed and unreturned calls" "3 2 1" \
		"$(jq '.hits, ."latency-ns".calls, ."latency-ns".unreturned' out.json | xargs)"
	wait_until has_no_new_trampolines
}

# A multi link that uses the function graph tracer does not save %bx.
test_registers_of_a_multi_link()
{
	need_guest
	has_btf_name fprobe_return || skip_case "multi links save all registers"
	expect_rejection 'saves only the registers that pass' \
		stat -e 'kprobe:vfs_readlink/attach=multi/ saved=%bx:u64' --filter 'saved != 1'
	# shellcheck disable=SC2016 # for perf
	perf probe-stat -j -o out.json -e 'kretprobe:hrtimer_nanosleep result=$retval:s32' \
		--filter 'result < 0' -- "$SYSCALLS" sleepers 100 sleep 1
	expect_equal "interrupted sleeps, which need no slots" "100 0 0" "$(sum_counts 0 1)"
}

test_hidden_and_gone_after_kill()
{
	need_guest
	wait_until has_no_kprobes
	# shellcheck disable=SC2016 # for the inner shell
	perf stat -e kprobe:vfs_read,kretprobe:vfs_write -- sh -c 'cd /sys/kernel
		cat tracing/kprobe_events tracing/dynamic_events >"$OLDPWD/events"
		cat tracing/enabled_functions >"$OLDPWD/armed"
		kill -9 $PPID' && fail_case "perf was not killed"
	expect_equal tracefs "" "$(cat events)"
	expect_text armed '^vfs_read '
	expect_text armed '^vfs_write '
	wait_until has_no_kprobes
}

test_rejections()
{
	need_guest
	expect_rejection 'Did you mean.* vfs_readlink' stat -e kprobe:vfs_raedlink
	expect_rejection 'system call is __x64_sys_openat' stat -e kprobe:openat
	expect_rejection 'Did you mean.* overlay' stat -e kprobe:overlya:ovl_lookup
	expect_rejection 'past the end of vfs_read' stat -e kprobe:vfs_read+0x10000
	expect_rejection 'Use vfs_read\+0x[04] or vfs_read\+0x[59]' \
		stat -e "kprobe:vfs_read+$(($(get_ftrace_call_end) - 1))"
	expect_rejection 'on the kprobe blacklist, since' stat -e kprobe:do_int3
	expect_rejection 'is marked notrace, which' stat -e kprobe:trace_event_buffer_reserve
	expect_rejection 'attach=fentry takes only a name' stat \
		-e kprobe:load_elf_phdrs/attach=fentry/
	has_multi_links || expect_rejection 'The limit is' stat -e 'kprobe:*'

	setpriv --reuid 65534 perf stat -e kprobe:vfs_read true 2>rejection &&
		fail_case "no root was needed"
	expect_text rejection CAP_SYSLOG
}

# expect_rejection_with_setting SETTING VALUE REGEX: unless the kernel no longer takes that value.
expect_rejection_with_setting()
(
	setting=$1 before=$(<"$1")
	echo "$2" >"$setting" || exit 0
	trap 'echo "$before" >"$setting"' EXIT
	expect_rejection "$3" stat -e kprobe:vfs_read
)

# With the last two, the kernel would take a probe and never fire it.
test_settings_of_the_kernel()
{
	need_guest
	expect_rejection_with_setting /proc/sys/kernel/kptr_restrict 2 'kptr_restrict below 2'
	expect_rejection_with_setting /proc/sys/kernel/ftrace_enabled 0 'ftrace_enabled=1'
	expect_rejection_with_setting /sys/kernel/debug/kprobes/enabled 0 'kprobes are switched off'
}

# run_with_setting_off SETTING EVENTS: 3 calls before SETTING is 0, 20 meanwhile and 100 after.
run_with_setting_off()
{
	local status=0

	perf probe-stat -j -o out.json --fail-on-miss -e "$2" -- sh -c "$SYSCALLS readlink 3
		echo 0 >$1; $SYSCALLS readlink 20; echo 1 >$1; $SYSCALLS readlink 100" || status=$?
	expect_equal "exit status" 3 "$status"
	expect_text out.json "\"note\" : \"[^\"]*${1##*/} was set during the run"
	jq '.hits, .exact' out.json | xargs
}

test_probes_switched_off_during_the_run()
{
	local call=vfs_readlink ftrace=/proc/sys/kernel/ftrace_enabled

	need_guest
	expect_equal "a kprobe and a return" "103 false 123 true" \
		"$(run_with_setting_off /sys/kernel/debug/kprobes/enabled \
			"kprobe:$call,kretprobe:$call")"
	# Newer kernels reject the value.
	echo 0 >"$ftrace" || return 0
	echo 1 >"$ftrace"
	expect_equal "at the entry, at the return and inside" "103 false 103 false 123 true" \
		"$(run_with_setting_off "$ftrace" \
			"kprobe:$call,kretprobe:$call,kprobe:$call+$(get_ftrace_call_end)")"
}

test_kprobes_switched_off_without_debugfs()
{
	need_guest
	trap 'echo 1 >/sys/kernel/debug/kprobes/enabled' EXIT
	echo 0 >/sys/kernel/debug/kprobes/enabled
	unshare -m sh -c 'umount -l /sys/kernel/debug && perf stat -e kprobe:vfs_read true' \
		2>rejection && fail_case "perf accepted a kprobe that cannot fire"
	expect_text rejection 'kprobes are switched off'
}

test_a_kernel_without_btf()
{
	need_guest
	mkdir empty
	unshare -m sh -c 'mount --bind empty /sys/kernel/btf &&
		perf stat -e kprobe:vfs_read -- touch started' 2>rejection &&
		fail_case "no BTF was needed"
	[ ! -e started ] || fail_case "the command was started"
	expect_text rejection 'has no BTF'
	expect_text rejection CONFIG_DEBUG_INFO_BTF
}

# Lockdown cannot be undone, so this needs a boot of its own.
test_lockdown()
{
	local message='kernel is locked down. Boot it without lockdown=confidentiality'

	need_guest
	grep -qF '[confidentiality]' /sys/kernel/security/lockdown ||
		skip_case "the kernel is not locked down"
	expect_rejection "$message" stat -e kprobe:vfs_read
	expect_rejection "$message" stat -e 'kprobe:vfs_*'
	expect_rejection "$message" record -e "uprobe:$SYSCALLS:main"
}

run_cases
