#!/bin/bash
# hidden probe: the probed file is the one that the target maps
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"
# shellcheck source=../lib/hidden-probe-rows.sh
. "$(dirname "$0")/../lib/hidden-probe-rows.sh"

S=$W/symbols

# install_plugin DIRECTORY...
install_plugin()
{
	local directory

	for directory; do
		install -D -t "$directory" "$S/libplugin.so"
	done
}

# start_target COMMAND: run it until it waits for input. Sets TARGET.
start_target()
{
	mkfifo input
	exec 3<>input
	"$@" <input >output &
	TARGET=$!
	wait_until grep -qs ready output
}

# expect_target_rows BINARY WHERE=ROW...: over the calls of the target, which outlives perf.
expect_target_rows()
{
	local binary=$1

	perf probe-stat -j -o rows.json -p "$TARGET" -e "uprobe:$binary:${2%=*}" -- \
		timeout 60 sh -c 'echo >input; until grep -q done output; do sleep 0.02; done'
	expect_equal "$*" "${2##*=}" "$(read_rows rows.json)"
}

test_hwcaps()
{
	need_host
	cp "$S/host-origin" app
	install_plugin lib lib/glibc-hwcaps/x86-64-v2
	expect_rows libplugin run_plugin=10 -- ./app
	GLIBC_TUNABLES=glibc.cpu.hwcaps=-SSE4_2 expect_rows libplugin run_plugin=10 -- ./app
	expect_rows lib/libplugin.so run_plugin=inexact:0 -- ./app
	expect_text rows.json 'uses another copy, .*x86-64-v2/libplugin.so'
	rm lib/libplugin.so
	expect_rows libplugin run_plugin=10 -- ./app
}

test_dynamic_string_tokens()
{
	need_host
	cp "$S/host-tokens" app
	install_plugin lib/x86_64-linux-gnu/{haswell,x86_64}
	expect_rows libplugin run_plugin=10 -- ./app
}

test_wrappers()
{
	need_host
	cp "$S/host-origin" app
	install_plugin lib other
	expect_rows libplugin run_plugin=10 -- env ./app
	expect_rows app main=1 -- nice -n 1 ./app
	expect_rows libplugin run_plugin=10 -- env LD_LIBRARY_PATH=other timeout 60 ./app
	PATH=$PWD:$PATH expect_rows libplugin run_plugin=10 -- timeout 60 app
	LD_LIBRARY_PATH=other expect_rows libplugin run_plugin=10 -- env -i ./app
	LD_LIBRARY_PATH=other expect_rows libplugin run_plugin=10 -- env -u LD_LIBRARY_PATH ./app
	expect_rows libplugin run_plugin=20 -- sh -c "./app; LD_LIBRARY_PATH='other' ./app"
	expect_rows other/libplugin.so run_plugin=inexact:0 -- env ./app

	perf --buildid-dir cache record -q -e uprobe:libplugin:run_plugin -- env ./app
	expect_equal samples 10 "$(perf script -F ip,sym | grep -c run_plugin)"
}

# shellcheck disable=SC2016
test_launcher_scripts()
{
	local directory

	need_host
	install -D "$S/host-origin" opt/bin/app
	install_plugin default opt/other
	export LD_LIBRARY_PATH=$PWD/default
	for directory in '$(dirname "$0")/..' '${0%/*}/..' '$PWD/opt' '`pwd`/opt' \
		'$(cd "$(dirname "$(readlink -f "$0")")/.." && pwd)'; do
		printf '%s\n' '#!/bin/sh' '# LD_LIBRARY_PATH=unused' "top=$directory" \
		'export LD_LIBRARY_PATH="${top}/other${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"' \
			'exec "$top/bin/app"' >opt/bin/launch
		chmod +x opt/bin/launch
		expect_rows libplugin run_plugin=10 -- opt/bin/launch
	done
	expect_rows libplugin run_plugin=10 -- sh opt/bin/launch
	expect_rows libplugin run_plugin=10 -- sh -c 'output=$(opt/bin/launch)'
	PATH=$PWD/opt/bin:$PATH expect_rows libplugin run_plugin=10 -- timeout 60 launch
	expect_rows opt/other/libplugin.so run_plugin=10 -- opt/bin/launch
	expect_rows default/libplugin.so run_plugin=inexact:0 -- opt/bin/launch
	expect_text rows.json 'uses another copy, .*other/libplugin.so'

	printf '%s\n' '#!/bin/sh' 'true || LD_LIBRARY_PATH=opt/other' opt/bin/app >opt/bin/launch
	expect_rows libplugin run_plugin=10 -- opt/bin/launch
}

test_file_replaced_by_rename()
{
	need_host
	cp "$S/host-origin" app
	install_plugin lib other
	expect_rows libplugin run_plugin=inexact:10 \
		-- sh -c './app; mv other/libplugin.so lib/; ./app'
	expect_text rows.json 'was replaced during the run'
	expect_rows libplugin run_plugin=10 -- sh -c './app; rm lib/libplugin.so'
}

test_target_maps_another_copy()
{
	need_host
	install_plugin lib other
	start_target "$S/host-unlinked" late other/libplugin.so
	expect_target_rows lib/libplugin.so run_plugin=inexact:0
	expect_text rows.json 'maps another copy, .*other/libplugin.so'
}

test_library_without_a_path()
{
	need_host
	start_target "$S/host-unlinked" memfd "$S/libplugin.so"
	expect_equal "by the memfd's name" 0 \
		"$(get_counts -p "$TARGET" -e uprobe:blob:run_plugin -- true)"
	expect_target_rows libplugin run_plugin=10
}

test_musl()
{
	need_host
	install -D -t lib /lib/ld-musl-x86_64.so.1
	cp "$S/host-musl" app
	expect_rows libc getppid=10 -- ./app

	start_target chroot . /app wait
	expect_rejection "root has no program or library called 'libz'" \
		stat -p "$TARGET" -e uprobe:libz:inflate
	expect_target_rows libc getppid=10
}

run_cases
