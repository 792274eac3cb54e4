#!/bin/bash
# hidden probe: values at a return
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # perf reads $arg1, not the shell

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"
# shellcheck source=../lib/hidden-probe-calls.sh
. "$(dirname "$0")/../lib/hidden-probe-calls.sh"
# shellcheck source=../lib/hidden-probe-record.sh
. "$(dirname "$0")/../lib/hidden-probe-record.sh"

# use_program NAME: copy a workload to ./app.
use_program()
{
	cp "$W/return-values/$1" app
}

# print_fields [PERF]: the fields of each sample in perf.data.
print_fields()
{
	"${1:-perf}" script -i perf.data -F trace:trace | sed 's/^ *([0-9a-f]*) *//'
}

# expect_fields <<< FIELDS
expect_fields()
{
	print_fields >fields
	diff -u - fields || fail_case "wrong fields"
}

# print_calls: each line of perf trace in ./lines, from the name of the function on.
print_calls()
{
	sed -E 's/^[^"]*[uk](ret)?probe:([^:(]*:)?//' lines
}

# print_groups PERF-PROBE-STAT-ARGUMENTS: the first key and the hits of each group.
print_groups()
{
	perf probe-stat -j -o groups.json "$@" >stdout
	grep '^{' groups.json | jq -c 'select(.group) | [first(.group[]), .hits]' | sort |
		paste -sd' '
}

test_threads_and_recursion()
{
	need_host
	use_program calls
	run_record -e 'uretprobe:./app:sum_down depth start=$arg2' -- ./app threads
	expect_equal "distinct calls whose result is the sum of their arguments" 3200 \
		"$(print_fields | awk -F'[= ]' '$2 + $4 == $6' | sort -u | wc -l)"
}

# check_control_flow BUILD
check_control_flow()
{
	use_program "$1"
	run_record -e 'uretprobe:./app:add_eight a g $arg8' \
		-e 'uretprobe:./app:forward_value value' \
		-e 'uretprobe:./app:is_even $params' -e 'uretprobe:./app:return_if_even number' \
		-e 'uretprobe:./app:fork_child tag' -- ./app control-flow
	print_fields >fields
	diff -u - <(grep -v ^tag fields; grep ^tag fields | sort) <<-'EOF'
		a=1 g=7 arg8=-8 retval=20
		value=21 retval=42
		number=0 retval=1
		number=2 retval=1
		number=4 retval=1
		number=6 retval=1
		number=2 retval=2
		number=4 retval=4
		tag=70 retval=70
		tag=70 retval=71
	EOF
}

test_tail_calls_longjmp_and_fork()
{
	check_control_flow calls
	[ -n "${PROBE_GUEST:-}" ] || check_control_flow calls-m32
}

test_tail_calls_beyond_the_saved_depth()
{
	need_host
	use_program calls
	run_record -e 'uretprobe:./app:is_even number' -- ./app long-chain
	{
		printf 'number=(unavailable) retval=1\n%.0s' {1..76}
		seq -f 'number=%g retval=1' 152 2 2198
	} | expect_fields
}

# The values of exited tasks are deleted, so only the 17th call of a recursion exceeds max-calls.
test_exited_tasks_and_a_full_table()
{
	need_host
	use_program calls
	printf '[probe]\nmax-calls = 16\n' >config
	PERF_CONFIG=$PWD/config run_record -e 'uretprobe:./app:exit_if_zero number' \
		-e 'uretprobe:./app:sum_down depth' -- ./app exits
	{
		echo 'number=7 retval=7'
		echo 'depth=(unavailable) retval=0'
		seq 16 | sed 's/.*/depth=& retval=&/'
	} | expect_fields
}

test_goroutines_whose_stacks_move()
{
	need_host
	use_program go
	run_record -e 'uretprobe:./app:main.storeID id name out.value' -- ./app
	seq 50 | awk '{ print "id=" $1, "name=\"gopher\" value=" $1, "retval=" $1 + 6 }' >expected
	print_fields | sort -V | diff -u expected -
}

test_entry_before_perf_started()
{
	need_host
	use_program calls
	./app wait &
	wait_until test -e entered
	perf trace -o lines -e 'uretprobe:./app:wait_for_resume tag' -p $! \
		-- sh -c "touch resume; tail -s 0.02 --pid $! -f /dev/null"
	expect_text lines '\( +\): .*\(tag: \(unavailable\)\) = 1$'
	expect_text lines ' ms\): .*\(tag: 2\) = 2$'
}

# The first call leaves its values behind, at the stack address of the second.
test_entry_outside_the_target_finds_no_stale_value()
{
	need_host
	need_two_cpus
	use_program calls
	run_record -C 0 -e 'uretprobe:./app:return_on_cpu tag' -- ./app migrate
	expect_fields <<-'EOF'
		tag=(unavailable) retval=2
		tag=3 retval=3
	EOF
}

test_duration()
{
	local event='uretprobe:./app:run_query sql:string' limit

	need_host
	use_program calls
	run_record -e "$event \$duration" -- ./app queries
	expect_equal "durations between the sleep and the caller's time" 4 \
		"$(print_fields | grep -Po 'duration=\K\d+' | paste -d' ' stdout - |
		awk '$3 > $1 && $3 < $2' | wc -l)"
	for limit in 20ms 20000us 0.02s 20000000ns; do
		expect_equal "slow calls and calls of 1000 s" '2 0' "$(get_counts \
			-e "$event" --filter "duration >= $limit && sql == \"slow\"" \
			-e "$event" --filter 'duration > 1000s' -- ./app queries)"
	done

	perf probe-stat -j -o groups.json -e "$event" --group-by sql --hist duration \
		-- ./app queries >stdout
	expect_equal "histogram of the slow calls" '[2,true]' "$(grep '^{' groups.json |
		jq -c 'select(.group.sql == "slow").hist.duration | [.count, .min >= 20000000]')"
}

test_trace_applies_its_duration_option()
{
	local event='uretprobe:./app:run_query sql:string sleep_ms'

	need_host
	use_program calls
	perf trace -o lines -e "$event" --duration 20 -- ./app queries >stdout
	expect_equal "slow calls" 2 "$(grep -Ec \
		'^ *[0-9.]+ \([0-9.]{6,} ms\): .*\(sql: "slow", sleep_ms: 20\) = 4$' lines)"
	perf trace -o lines -e "$event" --duration 1000000 -- ./app queries >stdout
	expect_equal "calls of 1000 s" 0 "$(wc -l <lines)"
}

test_buffers_and_errors()
{
	local page

	use_program calls
	page=$(printf 'x%.0s' {1..4096})
	run_record -e 'uretprobe:./app:fill_buffer data:buffer($retval) $retval:errno' \
		-e 'uretprobe:./app:evict_page magic=$arg1:buffer(4) none=\8:buffer(1)' \
		-- ./app buffers
	expect_fields <<-EOF
		data="a\\x00\\"\\\\\\n\\x1b\\xff=z" retval=9
		data="" retval=0
		data="" retval=-ENOENT
		data="$page" retval=4096
		data="$page"... retval=4097
		magic="\\x7fELF" none=(fault) retval=4
	EOF
}

test_buffers_and_errors_in_filters_and_groups()
{
	local event='uretprobe:./app:fill_buffer data:buffer(size) $retval:errno'

	need_host
	use_program calls
	expect_equal "filtered hits" '1 2' "$(get_counts -e "$event" --filter 'retval == -ENOENT' \
		-e "$event" --filter 'data ~ "xx*"' -- ./app buffers)"
	expect_equal "groups of results" '["-ENOENT",1] [0,1] [4096,1] [4097,1] [9,1]' \
		"$(print_groups -e "$event" --group-by retval -- ./app buffers)"
	expect_equal "groups of buffers" '["",2]' "$(print_groups \
		-e "$event" --filter 'retval <= 0' --group-by data -- ./app buffers)"
}

# record_types BUILD
record_types()
{
	use_program "$1"
	run_record -e 'uretprobe:./app:pick_color $params' \
		-e 'uprobe:./app:apply_settings settings->ratio settings->scale settings->mask
			settings->levels:s16[3] settings->names:string[2]' \
		-e 'uretprobe:./app:join_text left right' -e 'uretprobe:./app:get_prefix text' \
		-e 'uretprobe:./app:throw_if_odd number' -- ./app
}

test_types()
{
	local build

	need_host
	for build in types-gcc types-libcxx; do
		record_types "$build"
		sed -z 's/\\\n//g' <<-'EOF' | expect_fields
			color=Red is_bright=true size=18446744073709551615 retval=Blue
			color=Green is_bright=false size=1 retval=0x4
			ratio=0.1 scale=-2.5 mask=4000000000 levels={1,-2,3} \
				names_0="one" names_1="two"
			left="ab" right="cd" retval="abcd"
			left="longer than any inline buffer" right="=" \
				retval="longer than any inline buffer="
			text="prefix" retval="pre"
			number=2 retval=2
			number=4 retval=4
		EOF
	done
	perf report -i perf.data -q --stdio --sort ratio,levels >rows
	expect_text rows ' 0\.1 +\{1,-2,3\}'
	expect_equal "filtered hits" 1 "$(get_counts -e 'uprobe:./app:pick_color $params' \
		--filter 'color == Red && is_bright == true' -- ./app)"
	expect_equal groups '["Green",1] ["Red",1]' \
		"$(print_groups -e 'uretprobe:./app:pick_color color' --group-by color -- ./app)"
}

test_stock_perf_reads_the_types()
{
	need_host
	record_types types-gcc
	print_fields run_stock_perf >fields
	expect_text fields '^color=Red is_bright=true size=18446744073709551615 retval=Blue$'
	expect_text fields '^ratio=0x3fb999999999999a .* levels=\{?(0x)?1[ ,].* names_1="two"$'
	use_program calls
	run_record -e 'uretprobe:./app:fill_buffer data:buffer($retval) $retval:errno' \
		-- ./app buffers
	print_fields run_stock_perf >fields
	expect_text fields '^data=6100225c0a1bff3d7a retval=9$'
	expect_text fields '^data= retval=-2$'
	expect_text fields '^data=(78){4096}\.\.\. retval=4097$'
}

test_trace_prints_calls()
{
	need_host
	use_program types-gcc
	perf trace -o lines --sort-events -e 'uprobe:./app:get_prefix' \
		-e 'uretprobe:./app:apply_settings settings->mask' \
		-e 'uretprobe:./app:get_prefix text $duration' -- ./app
	diff -u - <(print_calls) <<-'EOF'
		apply_settings(mask: 4000000000)
		get_prefix()
		get_prefix(text: "prefix") = "pre"
	EOF
}

test_rejections()
{
	local message event filter

	need_host
	use_program types-gcc
	while IFS='|' read -r message event filter; do
		expect_rejection "$message" stat -e "$event" ${filter:+--filter "$filter"}
	done <<-'EOF'
		has a duration|uprobe:./app:pick_color $duration
		has a duration|uprobe:./app:pick_color|duration > 5ms
		takes no type|uretprobe:./app:pick_color $duration:u32
		unit ns, us, ms or s|uretprobe:./app:pick_color|duration > 5min
		Only a time may have a fraction|uretprobe:./app:pick_color|duration > 1.5
		one of: Red, Green, Blue|uretprobe:./app:pick_color|retval == Pink
		There are: color, is_bright, size, \$retval|uretprobe:./app:pick_color shade
		needs a length|uprobe:./app:apply_settings settings:buffer
		must be a byte count|uprobe:./app:apply_settings settings:buffer(settings->ratio)
		has a return value|uprobe:./app:apply_settings settings:buffer($retval)
		1 to 64 elements|uprobe:./app:apply_settings settings:u8[65]
		size of an element|uprobe:./app:apply_settings settings:u[2]
		is an array|uprobe:./app:apply_settings settings:u8[2]|settings == 1
		is floating point|uprobe:./app:apply_settings settings->ratio|ratio > 1
	EOF
	expect_rejection 'duration needs the return' trace --duration 5 -e uprobe:./app:pick_color
	expect_rejection 'not an integer' probe-stat \
		-e 'uprobe:./app:apply_settings settings->ratio' --sum ratio
}

# copy_library PROGRAM NAME: make PROGRAM load a copy of its library NAME.
copy_library()
{
	cp "$(ldd "$(command -v "$1")" | awk -v name="$2" '$1 ~ "^" name "\\." { print $3 }')" .
	export LD_LIBRARY_PATH=$PWD
}

# The shell's own timer gives each statement's real time, in whole milliseconds.
test_slowest_statements_of_sqlite()
{
	local count='with recursive n(i) as (select 1 union all select i + 1 from n where i < MAX)'
	local statements=() limit

	need_host
	copy_library sqlite3 libsqlite3
	for limit in 1 400000 2 200000 3; do
		statements+=("${count/MAX/$limit} select max(i) from n;")
	done
	printf '%s\n' '.timer on' "${statements[@]}" >script
	# Without DWARF, the text of a statement is found at the offset that sqlite3_sql() reads.
	objdump -d --disassemble=sqlite3_sql libsqlite3.so.0 >code
	limit=$(grep -Pom1 'mov +\K0x\w+(?=\(%rdi\))' code)
	perf trace -o lines --sort-events --duration 5 \
		-e "uretprobe:./libsqlite3.so.0:sqlite3_step sql=+0(+$limit(\$arg1)):string" \
		-- sqlite3 :memory: '.read script' >output

	awk '/^Run Time/ { print $4 * 1000 }' output | paste - <(printf '%s\n' "${statements[@]}") \
		>timer
	sed -En 's/^[^(]*\( *([0-9.]+) ms\).*sql: "(with.*)"\) = .*/\1\t\2/p' lines >traced
	expect_text traced 'i < 400000'
	expect_text traced 'i < 200000'
	awk -F'\t' 'FILENAME == "timer" { left[$2] = $1 + 2; next }
		$1 < 5 || (left[$2] -= $1) < 0 { exit 1 }' timer traced ||
		fail_case "durations that the timer contradicts: $(cat timer traced)"
}

test_plain_text_of_a_tls_client()
{
	local port

	need_host
	openssl req -x509 -newkey ed25519 -nodes -subj /CN=localhost -keyout key -out certificate \
		2>messages
	printf 'first line\r\n\0binary \xff\n%s\n' "$(seq 300)" >page
	openssl s_server -accept 127.0.0.1:0 -naccept 1 -key key -cert certificate -WWW \
		</dev/null >server 2>&1 &
	wait_until grep -q '^ACCEPT' server
	port=$(sed -n 's/^ACCEPT .*://p' server)

	copy_library openssl libssl
	printf 'GET /page HTTP/1.0\r\n\r\n' |
		perf trace -o lines --sort-events \
			-e 'uretprobe:./libssl.so.3:SSL_read data=$arg2:buffer($retval)' \
			-- openssl s_client -quiet -connect "127.0.0.1:$port" >received 2>messages
	tail -c "$(wc -c <page)" received | cmp - page
	sed -En 's/.*\(data: "(.*)"\) = .*/\1/p' lines | tr -d '\n' >escaped
	printf '%b' "$(<escaped)" | cmp - received
}

test_files_that_a_build_failed_to_open()
{
	local build=(make -s -r)

	need_guest
	printf '#include "present.h"\n' >main.c
	mkdir empty headers
	touch headers/present.h
	printf -- '-include absent.mk\nall:\n\t@cpp -nostdinc -Iempty -Iheaders main.c\n' >Makefile
	printf '\t-@cat main.c/child\n' >>Makefile
	strace -f -qq -Z -s 4096 -e trace=open,openat -e signal=none -o witness "${build[@]}" \
		>stdout 2>&1
	perf trace -o lines -e 'kretprobe:do_sys_openat2 filename:ustring $retval:errno' \
		--filter 'retval < 0' -- "${build[@]}" >stdout 2>&1
	sed -En 's/.*(".*").* = -1 (E\w+) .*/do_sys_openat2(filename: \1) = -\2/p' witness |
		sort >expected
	expect_text expected '"empty/present.h"\) = -ENOENT'
	expect_text expected '"main.c/child"\) = -ENOTDIR'
	print_calls | sort | diff -u expected -
}

# Without samples, a return uses a multi link where the kernel has one that suits it.
test_kernel_arguments_in_groups()
{
	need_guest
	[ "$PROBE_GUEST" = newest ] || skip_case "runs in the newest guest"
	expect_equal groups '["absent",2]' "$(print_groups \
		-e 'kretprobe:do_sys_openat2 filename:ustring dfd' --group-by filename \
		--filter 'filename ~ "abs*" && dfd == -100 && retval == -ENOENT && duration > 0' \
		-- bash -c '{ : <absent; : <absent; } 2>/dev/null; true')"
}

run_cases
