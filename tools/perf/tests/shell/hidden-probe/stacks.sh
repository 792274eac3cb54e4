#!/bin/bash
# hidden probe: callers, stacks and flame graphs
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # $arg1 and the like are perf's

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"
# shellcheck source=../lib/hidden-probe-calls.sh
. "$(dirname "$0")/../lib/hidden-probe-calls.sh"

TESTS=$(dirname "$(realpath "$0")")/../..
MANUAL=$TESTS/../../../docs/stacks.md
PATH+=:/usr/share/perl5/Devel/NYTProf
LEAF=uprobe:./paths:leaf

use_workloads()
{
	cp "${@/#/$W/stacks/}" .
}

# expect_folded EXPECTED ARGUMENT...: the sorted lines of --folded, joined by "|".
expect_folded()
{
	perf probe-stat --folded -o out "${@:2}" >stdout
	expect_equal "${*:2}" "$1" "$(sort out | paste -sd'|')"
}

copy_libc()
{
	mkdir lib
	cp "$(ldd /bin/true | awk '/libc\.so/ { print $3 }')" lib
}

test_stacks_of_threads_and_children()
{
	local expected='main;load;leaf 2|main;load;parse;leaf 4|'

	expected+='start_thread;run_thread;load;leaf 1|start_thread;run_thread;load;parse;leaf 2'
	use_workloads paths
	expect_folded "$expected" -e "$LEAF" --group-by stack -- ./paths load thread fork load
}

test_returns_and_sums()
{
	need_host
	use_workloads paths
	expect_folded 'load;main;load;leaf 1|parse;main;load;parse;leaf 2' \
		-e uretprobe:./paths:leaf --group-by caller,stack -- ./paths load
	expect_folded 'main;load;leaf 1|main;load;parse;leaf 20' -e 'uretprobe:./paths:leaf size' \
		--group-by stack --sum size -- ./paths load
	expect_folded 'main;load 1|main;load;leaf 1|main;load;parse 1|main;load;parse;leaf 2' \
		-e 'uprobe:./paths:l[eo]a[fd]' -e usdt:./paths:parsed --group-by stack \
		-- ./paths load
	run_probe_stat --latency -e "$LEAF size" --group-by stack --sum size --sort size -- \
		./paths load parse
	expect_equal "stack, sum, calls" \
		'main,parse,leaf 200 2 main,load,parse,leaf 20 2 main,load,leaf 1 1' \
		"$(query_json 'select(.group) | (.group.stack | join(",")),
			.sum.size, ."latency-ns".calls')"
}

test_without_frame_pointers()
{
	local line

	need_host
	cp "$W/stacks/paths-no-fp" paths
	line=$(grep -n '^	inlined();' "$TESTS/hidden-probe/workloads/stacks/paths.c")
	expect_folded 'load;[truncated];load;leaf 1|parse;[truncated];parse;leaf 2' \
		-e "$LEAF" --group-by caller,stack -- ./paths load
	expect_folded 'load 1|main 1' -e "uprobe:./paths:paths.c:$((${line%%:*} + 2))" \
		--group-by caller -- ./paths load parse
}

test_inline_instances_and_usdt()
{
	need_host
	use_workloads paths
	expect_folded 'parse;main;load;parse;inlined 1' -e uprobe:./paths:inlined \
		--group-by caller,stack -- ./paths load
	expect_folded 'parse;main;load;parse 1' -e usdt:./paths:parsed \
		--group-by caller,stack -- ./paths load
}

test_deep_stack_is_truncated()
{
	need_host
	use_workloads paths
	run_probe_stat -e "$LEAF" --group-by stack --sort name -- ./paths recurse 50 recurse 600
	expect_equal "distinct names, length of the complete stack" \
		'["[truncated]","leaf","recurse"] ["leaf","main","recurse"] 52' \
		"$(query_json '.group.stack // empty | (unique | tojson),
			(select(.[0] == "main") | length)')"
}

test_languages()
{
	need_host
	use_workloads paths-32 paths-c++ paths-go-current
	expect_folded 'main;load;leaf 1|main;load;parse;leaf 2' -e uprobe:./paths-32:leaf \
		--group-by stack -- ./paths-32 load
	expect_folded 'main::{lambda()#1}::operator() 1|store::Table::insert 1' \
		-e uprobe:./paths-c++:store::leaf --group-by caller -- ./paths-c++
	expect_folded 'main.(*server).handle 1|main.main 1' -e uprobe:./paths-go-current:main.leaf \
		--group-by caller -- ./paths-go-current
}

test_libraries_at_one_address()
{
	need_host
	use_workloads paths first.so other.so
	expect_folded 'first_plugin 2|other_plugin 1' -e "$LEAF" --group-by caller -- \
		./paths plugin ./first.so plugin ./other.so exec ./paths plugin ./first.so
	expect_equal "addresses of the first two plugins" 1 \
		"$(./paths plugin ./first.so plugin ./other.so | uniq | wc -l)"
}

test_addresses_without_symbols()
{
	local offset

	need_host
	use_workloads paths first.so other.so
	offset=$(objdump -d first.so | awk '/<first_plugin>:/ { found = 1 }
		found && after_call { print substr($1, 1, length($1) - 1); exit }
		found && /call/ { after_call = 1 }')
	strip first.so
	expect_folded "first.so+0x$offset 1" -e "$LEAF" --group-by caller \
		-- ./paths plugin ./first.so

	# The names of the file that has replaced it would be wrong. The probed file stays open.
	cp "$W/stacks/first.so" .
	expect_folded "first.so+0x$offset 1|parse 2" -e "$LEAF" --group-by caller -- \
		sh -c './paths plugin ./first.so parse; mv other.so first.so; rm paths'
}

test_many_processes_share_groups()
{
	need_host
	use_workloads paths
	printf '[probe]\nmax-groups = 4\n' >config
	PERF_CONFIG=$PWD/config expect_folded 'load 700|parse 1400' -e "$LEAF" --group-by caller \
		-- sh -c 'for i in $(seq 700); do ./paths load; done'
}

test_running_process_that_exits()
{
	local pid target

	need_host
	use_workloads paths
	for target in -p -a; do
		rm -f ready go
		./paths touch ready wait-for go load &
		pid=$!
		wait_until test -e ready
		[ "$target" = -a ] || target+=$pid
		expect_folded 'load 1|parse 2' -e "$LEAF" --group-by caller "$target" -- \
			sh -c "touch go; while grep -qs paths /proc/$pid/maps; do sleep 0.01; done"
	done
}

test_lost_records_are_reported()
{
	need_host
	use_workloads paths
	run_probe_stat -e "$LEAF" --group-by caller -- \
		sh -c 'kill -STOP $PPID
			until ! grep -h ^State /proc/$PPID/task/*/status | grep -qv stopped
			do sleep 0.01; done; taskset -c 0 ./paths load map 20000; kill -CONT $PPID'
	expect_equal "hits, exact" "3 false" "$(query_json 'select(.group | not) | .hits, .exact')"
	expect_text out.json 'Records of mappings were lost'
}

# The shim sees each return address. Perf probes the shim, so both see the same calls.
test_python_allocations()
{
	need_host
	use_workloads log-malloc.so
	cp "$(realpath /usr/bin/python3)" python3
	run_probe_stat -e 'uprobe:./log-malloc.so:malloc size=$arg1:u64' --group-by caller \
		--sum size -- sh -c 'export LD_PRELOAD=./log-malloc.so
			exec ./python3 -ISc "[bytes(n) for n in range(2000)]" 3>log'
	expect_equal "calls and bytes" "$(awk '{ sum += $3 } END { print NR, sum }' log)" \
		"$(query_json 'select(.group | not) | .hits, .sum.size')"

	# In this file, the offset of code is its distance from the start of the first segment.
	{ nm -DS -td --defined-only python3; nm -S -td python3 2>/dev/null; } >symbols
	awk -v base="$(($(readelf -lW python3 | awk '$1 == "LOAD" { print $3; exit }')))" '
		FILENAME == "symbols" && NF == 4 { low[$4] = $1 - base; high[$4] = low[$4] + $2 }
		$1 ~ /python3$/ { calls[$2]++; bytes[$2] += $3 }
		END {
			for (address in calls) {
				caller = sprintf("python3+0x%x", address)
				for (name in low)
					if (address - low[name] > 0 && address - high[name] <= 0)
						caller = name
				total_calls[caller] += calls[address]
				total_bytes[caller] += bytes[address]
			}
			for (caller in total_calls)
				print caller, total_calls[caller], total_bytes[caller]
		}' symbols log | sort >expected
	[ "$(wc -l <expected)" -ge 10 ] || fail_case "too few callers in the log: $(cat expected)"
	jq -r 'select(.group) | "\(.group.caller) \(.hits) \(.sum.size)"' out.json | sort >actual
	expect_equal "callers that perf lacks" "" "$(comm -23 expected actual)"
}

test_flame_graph_reads_any_name()
{
	local names=('a;b' $'c\nd' $'\xff\e[2J' 'e 12' '' '<f>&"' '(other)')

	need_host
	cp "$W/groups/requests" .
	perf probe-stat -e 'uprobe:./requests:handle_request name=$arg1:string' --folded \
		--group-by comm,name -- ./requests names "${names[@]}" |
		flamegraph.pl >out.svg 2>errors
	expect_equal "errors" "" "$(cat errors)"
	# The tool itself replaces angle brackets.
	expect_equal "frames" \
		'"" 1|(f)&" 1|\x28other) 1|\xff\x1b[2J 1|a\x3bb 1|all 7|c\nd 1'\
'|e\x2012 1|requests 7' \
		"$(python3 -c 'import xml.etree.ElementTree as tree
for title in tree.parse("out.svg").findall(".//{*}title"): print(title.text)' |
			sed 's/ (\([0-9]*\) samples.*/ \1/' | sort | paste -sd'|')"
}

# Each tool probes a private copy of the C library.
test_recipe()
{
	local block

	need_host
	copy_libc
	cp "$W/examples/app" .
	awk '/^## / { inside = /flame graph/ }
		/^```/ { in_sh = $0 == "```sh"; nr += inside && in_sh; next }
		{ sub(/uprobe:libc:/, "uprobe:./lib/libc.so.6:") }
		inside && in_sh { print >("block" nr) }' "$MANUAL"
	for block in block1 block2; do
		rm -f app.folded app.svg
		LD_LIBRARY_PATH=$PWD/lib bash -e "$block" >log 2>&1 || fail_case "$(cat log)"
		grep -o '<title>all ([0-9,]* bytes' app.svg >"$block.total"
		[ "$block" = block2 ] || expect_text app.svg '<title>malloc \('
	done
	expect_equal "bytes" "$(cat block2.total)" "$(cat block1.total)"
}

test_kernel_probes()
{
	local probe=probe:__task_pid_nr_ns

	need_guest
	use_workloads paths
	run_probe_stat --latency -e "k$probe" -e kprobe:__x64_sys_getppid --group-by caller,stack \
		-- ./paths getppid getppid
	expect_equal "hits, user frames, last frames, trampolines" \
		'2 main query_parent getppid __x64_sys_getppid __task_pid_nr_ns 0' \
		"$(query_json 'select(.group.caller == "__x64_sys_getppid") | .hits,
			(.group.stack | .[:3][], .[-2:][],
			(map(select(test("trampoline|return_to"))) | length))')"
	perf probe-stat --folded -e "kret$probe" --group-by caller -- ./paths getppid getppid >out
	expect_text out '^__x64_sys_getppid 2$'
}

test_rejections()
{
	local run=(probe-stat --folded -e "$LEAF size")

	need_host
	use_workloads paths
	expect_rejection "needs --group-by" "${run[@]}"
	run+=(--group-by stack)
	expect_rejection "is an output format" "${run[@]}" -j
	expect_rejection "prints one value" "${run[@]}" --hist size
	expect_rejection "prints one value" "${run[@]}" --sum size --latency
	expect_rejection "only probe events" "${run[@]}" -e cs
	expect_rejection "each hit twice" "${run[@]}" -I 100 --summary
}

run_cases
