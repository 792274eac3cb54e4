#!/bin/bash
# hidden probe: the examples in the manual
# SPDX-License-Identifier: GPL-2.0
#
# Commands are taken from the pages as they stand. A recipe is run with each
# tool that it names, and all must find what the workload is known to do. Any
# other example must succeed and show a hit.

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"
# shellcheck source=../lib/hidden-probe-nginx.sh
. "$(dirname "$0")/../lib/hidden-probe-nginx.sh"

TOP=$(realpath "$(dirname "$(realpath "$0")")/../../../../..")
RECIPES=$TOP/docs/recipes.md
TRACING=/sys/kernel/tracing
# What app.c does.
MALLOCS=50 LARGE_MALLOCS=5 LARGE_SIZE=8216
# How often the Makefile has make read a link.
LINKS=25

# For the kernel and system libraries. One kernel is enough to check the manual's spelling.
need_one_guest()
{
	[ "${PROBE_GUEST:-}" = 6.12 ] || skip_case "runs in the 6.12 guest"
}

# The programs that the examples name. Make has no child, which bpftrace would leave out.
create_programs()
{
	cp "$W/examples/app" app
	cp app db
	ln -s Makefile link
	printf "x := \$(realpath link)\$(file <link)\n%.0s" $(seq "$LINKS") >Makefile
	echo 'all: ; @:' >>Makefile
}

# The perf commands in "sh" blocks and after a prompt, one example to a line. A command that
# reads a recording joins the one before. One that would run until interrupted gets a shell
# that reads a line. Those that a recipe has too are left to its case.
list_examples()
{
	local page

	for page in "$TOP"/{README.md,docs/*.md,tools/perf/Documentation/*.txt}; do
		[ "$page" = "$RECIPES" ] || cat "$page"
	done | awk '
		/^```/ { in_sh = $0 == "```sh" }
		sub(/^ *\$ perf /, "perf ") || (in_sh && /^perf /) {
			sub(/ -a$/, " -a -- bash --norc -i <<<exit")
			printf "%s%s", !found++ ? "" : /^perf (report|script)/ ? " && " : "\n", $0
		}
		END { print "" }' | awk '!seen[$0]++' | grep -vxFf "$RECIPES"
}

# is_private EXAMPLE: it arms no probe outside the test's own programs.
is_private()
{
	[[ $1 == "perf list "*uprobe:* ]] ||
		[[ $1 == *:./* && ! $1 =~ k(ret)?probe:|(probe|usdt):[^.] ]]
}

# get_success_pattern EXAMPLE: a regex that its output matches if a probe was found and hit.
get_success_pattern()
{
	case $1 in
	"perf record "*) echo '\([1-9][0-9]* samples\)' ;;
	"perf list "* | "perf trace "*) echo '^ .*(probe|usdt):' ;;
	*" -o app.folded "*) echo '^' ;; # stacks.sh checks this file
	*" --prometheus "*) echo '^perf_probe_hits_total.* [1-9]' ;;
	*" -e "*) echo '(^| )[1-9][0-9]* +[a-z]*(probe|usdt):' ;;
	*) echo '^' ;;
	esac
}

# run_examples yes|no MINIMUM_COUNT: run the private examples, or the others.
run_examples()
{
	local example is_selected run_count=0

	create_programs
	list_examples >list
	while IFS= read -r -u 3 example; do
		is_private "$example" && is_selected=yes || is_selected=no
		[ "$is_selected" = "$1" ] || continue
		echo "$example" | tee log
		bash -c "$example" </dev/null >>log 2>&1 || fail_case "$(tail log)"
		expect_text log "$(get_success_pattern "$example")"
		run_count=$((run_count + 1))
	done 3<list
	[ "$run_count" -ge "$2" ] || fail_case "only $run_count examples were found"
}

test_examples_on_own_programs()
{
	need_host
	run_examples yes 5
}

test_examples_on_the_system()
{
	need_one_guest
	run_examples no 5
}

# run_recipe HEADING FILE[=STATUS]...: run each block of a recipe, with its output in the next FILE.
# What would run until interrupted ends with make.
run_recipe()
{
	local heading=$1 name status nr=0

	shift
	awk -v heading="## $heading" '
		/^## / { inside = index($0, heading) == 1 }
		/^```/ { in_sh = $0 == "```sh"; nr += inside && in_sh; next }
		inside && in_sh {
			sub(/ -a$/, " -a -- make")
			sub(/^bpftrace -e/, "bpftrace -c /usr/bin/make -e")
			print >("block" nr)
		}' "$RECIPES"
	expect_equal "blocks under '$heading'" $# "$(compgen -G 'block*' | wc -l)"

	for name; do
		[[ $name == *=* ]] || name+="=0"
		nr=$((nr + 1)) status=0
		bash -e "block$nr" </dev/null >"${name%=*}" 2>&1 || status=$?
		[ "$status" = "${name#*=}" ] ||
			fail_case "status $status from: $(cat "block$nr" "${name%=*}")"
	done
}

remove_probes()
{
	jobs -p | xargs -r kill -9
	[ ! -d "$TRACING"/events/agent ] || echo 0 >"$TRACING"/events/agent/enable
	: >"$TRACING"/dynamic_events
}

start_recipe()
{
	need_one_guest
	trap remove_probes EXIT
	create_programs
}

# sum_matches FILE REGEX: the sum of the numbers that the group in REGEX matches.
sum_matches()
{
	sed -En "s/$2/\\1/p" "$1" | awk '{ sum += $1 } END { print sum + 0 }'
}

test_recipe_how_often()
{
	local reads

	start_recipe
	run_recipe "How often" ours probe bpftrace
	reads=$(sum_matches ours '^ *([0-9]+) +kprobe:vfs_read .*')
	[ "$reads" -ge "$LINKS" ] || fail_case "too few reads: $(cat ours)"
	expect_equal "perf probe" "$reads" "$(sum_matches probe '^ *([0-9]+) +probe:vfs_read .*')"
	expect_equal bpftrace "$reads" "$(sum_matches bpftrace '^@: ([0-9]+)')"
}

test_recipe_which_files()
{
	local tool

	start_recipe
	printf 'all:\n\t@head -c 0 link nothing >/dev/null 2>&1 || :\n' >Makefile
	run_recipe "Which files" ours probe bpftrace
	for tool in ours probe; do
		sed -En 's/^ *(\w+) .* filename="(.*)"$/\1 \2/p; s/.*\) retval=//p' "$tool" |
			paste -d ' ' - - >"$tool.pairs"
	done
	for tool in ours.pairs probe.pairs bpftrace; do
		expect_text "$tool" '^make Makefile [0-9]+$'
		expect_text "$tool" '^head link [0-9]+$'
		expect_text "$tool" '^head nothing -2$'
	done
	expect_equal "perf probe" "$(<ours.pairs)" "$(<probe.pairs)"
}

test_recipe_why_is_this_program_slow()
{
	local tool

	start_recipe
	run_recipe "Why is this program slow" ours probe bpftrace
	expect_equal "our histogram" "$MALLOCS" "$(sum_matches ours '^ *([0-9]+) .*\|$')"
	for tool in ours probe; do
		expect_text "$tool" "^# Samples: $LARGE_MALLOCS "
		expect_text "$tool" "100.00% +$LARGE_SIZE\b"
		expect_text "$tool" '^ +btree_insert$'
	done
	expect_equal "bpftrace's histogram" "$MALLOCS" \
		"$(sum_matches bpftrace '^\[.*\) +([0-9]+) \|.*')"
	expect_text bpftrace "^@large\[$LARGE_SIZE\]: $LARGE_MALLOCS$"
}

# These count system-wide, where the tools may read links too.
test_recipe_which_functions()
{
	local links

	start_recipe
	run_recipe "Which functions" ours probe bpftrace
	for links in "$(sum_matches ours '.* ([0-9]+) +kprobe:vfs_readlink .*')" \
		"$(sum_matches probe '.* ([0-9]+) +probe:vfs_readlink .*')" \
		"$(sed -n 's/^@\[kprobe:vfs_readlink\]: //p' bpftrace | tail -n 1)"; do
		[ "$links" -ge "$LINKS" ] ||
			fail_case "only $links links: $(cat ours probe bpftrace)"
	done
}

test_recipe_who_reads_how_much()
{
	local bytes

	start_recipe
	run_recipe "Who reads how much" ours bpftrace
	bytes=$(sed -n 's/^@bytes\[make\]: //p' bpftrace)
	expect_text ours "^ +[0-9]+ +${bytes:?} .* make$"
}

has_no_release_process()
{
	! pgrep -x 'perf-(release|supervisor)' >/dev/null
}

# The agent's return probe has one slot, and a sleeper holds it, so each further sleep is missed.
test_recipe_is_that_agent()
{
	local wait_channel

	start_recipe
	wait_until has_no_release_process
	echo 'r1:agent/sleep __x64_sys_clock_nanosleep' >"$TRACING"/kprobe_events
	echo 1 >"$TRACING"/events/agent/enable
	sleep 1000 &
	# This cannot use wait_until, whose sleeps would be counted.
	until [[ $wait_channel == *nanosleep ]]; do
		wait_channel=$(</proc/$!/wchan)
	done
	sleep 0.01
	sleep 0.01

	run_recipe "Is that agent" ours=3 tracefs
	expect_text ours '^ +0 +- +2 +tracefs .*agent:sleep'
	expect_equal "missed in that second" 1 "$(grep '^{' ours | jq .missed)"
	expect_text tracefs '^ +sleep +0 +3$'
}

test_recipe_what_can_i_probe()
{
	local tool

	start_recipe
	run_recipe "What can I probe" ours probe bpftrace
	for tool in ours probe bpftrace; do
		expect_text "$tool" '\bvfs_read$'
		expect_text "$tool" '\bvfs_write$'
	done
}

test_recipe_usdt()
{
	need_host
	create_programs
	run_recipe "How do I use a program's USDT" list count values
	expect_text list '^ *usdt:./app:btree:insert\b'
	expect_text count "^ +$MALLOCS +usdt:./app:btree:insert "
	expect_equal keys "0 1 2" "$(grep -Po '\(key: \K\d+(?=\)$)' values | sort | xargs)"
}

has_two_workers()
{
	[ "$(pgrep -c -P "$(<nginx.pid)")" = 2 ]
}

test_recipe_running_server()
{
	local event=uprobe:nginx:ngx_http_process_request

	need_host
	use_nginx
	cat >load-test <<-'EOF'
		#!/bin/sh
		exec curl -sS --unix-socket socket 'http://localhost/nginx.conf?[1-40]' >/dev/null
	EOF
	chmod +x load-test
	# shellcheck disable=SC2119 # it runs without a prefix
	start_nginx
	trap stop_nginx EXIT
	wait_until has_two_workers
	run_recipe "How do I measure a running server" output
	expect_text output "^ +40 +$event "
	expect_text output "^ +40( +[0-9.]+ [mnu]?s){6} +$event"
	expect_equal "hits without the workers' pids" 0 \
		"$(get_counts -e "$event" -p "$(<nginx.pid)" -- ./load-test)"
}

test_recipe_go()
{
	local event='uprobe:./store:main.\(\*Store\).Get'

	need_host
	cp "$W/examples/store-current" store
	run_recipe "How do I probe a Go" latency values
	expect_text latency "^ +20( +[0-9.]+ [mnu]?s){6} +$event"
	expect_equal keys "$(seq -f 'key="key%g"' 0 19)" "$(grep -o 'key=.*' values)"
}

test_recipe_cxx()
{
	need_host
	cp "$W/examples/cart" .
	run_recipe "How do I probe a C++" overloads filtered
	expect_text overloads '^ +37 +uprobe:./cart:shop::Cart::add '
	expect_text overloads '^ +30 +uprobe:./cart:shop::Cart::add\(int\) '
	expect_text filtered '^ +10 +uprobe:./cart:shop::Cart::add\(int\) '
}

# write_test_script COMMANDS: they become ./run-tests.
write_test_script()
{
	printf '#!/bin/sh\n%s\n' "$1" >run-tests
	chmod +x run-tests
}

test_recipe_ci_gate()
{
	local heading="How do I gate CI"

	need_host
	create_programs
	write_test_script ./app
	run_recipe "$heading" within-limit
	expect_equal hits "$MALLOCS" "$(jq .hits counts.json)"
	write_test_script './app; ./app'
	run_recipe "$heading" over-limit=1
	write_test_script './app; exit 7'
	run_recipe "$heading" failed-tests=7
	# The shell takes the only entry in the table of tasks, so the hits of its child are missed.
	printf '[probe]\nmax-tasks = 1\n' >config
	write_test_script './app; exit 0'
	PERF_CONFIG=$PWD/config run_recipe "$heading" missed=3
}

test_recipe_prometheus()
{
	need_host
	create_programs
	run_recipe "How do I export counts" output
	"$W/promtool" check metrics <app.prom
	expect_text app.prom "^perf_probe_hits_total.* $MALLOCS$"
	expect_text app.prom "^perf_probe_latency_seconds_count.* $MALLOCS$"
}

test_version_is_that_of_the_changelog()
{
	local version package_version

	need_host
	version=$(grep -m 1 '^## [0-9]' "$TOP/CHANGELOG.md" | cut -d' ' -f2)
	perf version >banner
	expect_text banner "^perf version 7\.3\.[0-9]+\.pperf-$version$"
	package_version=$(bash -c '. "$0"; get_package_version' "$TOP/scripts/lib.sh")
	expect_equal "version of the package" "1:$version" "${package_version%+*}"
	# The package of version 1.0 had the version of its perf.
	dpkg --compare-versions "$package_version" gt 6.12.117+20270104.2025
}

test_every_recipe_has_a_case()
{
	need_host
	expect_equal cases "$(grep -c '^## ' "$RECIPES")" \
		"$(compgen -A function test_recipe_ | wc -l)"
}

# An anchor is its heading in lower case, with hyphens for spaces.
test_link_targets_exist()
{
	local page link file

	need_host
	grep -Eo '\]\([^):]+\)' "$TOP"/{README.md,docs/*.md} | sed -E 's/:\]\((.*)\)$/ \1/' >links
	while read -r page link; do
		file=${link%#*}
		file=${page%/*}/${file:-${page##*/}}
		[ -f "$file" ] || fail_case "$page: there is no $link"
		[[ $link == *"#"* ]] || continue
		sed -En 's/^#+ //p' "$file" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-' >anchors
		grep -qxF -- "${link#*#}" anchors || fail_case "$page: there is no $link"
	done <links
}

run_cases
