#!/bin/bash
# hidden probe: one name finds all of a function
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"

N=$W/names
SOURCES=$(realpath "$(dirname "$0")/../../hidden-probe/workloads/names")

# expect_counts BINARY WHERE=COUNT... [-- COMMAND]: one run, of BINARY unless a command is given.
expect_counts()
{
	local binary=$1 events=() expected=()

	shift
	while [ $# -gt 0 ] && [ "$1" != -- ]; do
		events+=(-e "${KIND:-uprobe}:$binary:${1%=*}")
		expected+=("${1##*=}")
		shift
	done
	[ $# -gt 0 ] || set -- -- "$binary"
	expect_equal "${events[*]}" "${expected[*]}" "$(get_counts "${events[@]}" "$@")"
}

find_line()
{
	grep -n "$1" "$SOURCES/copies.c" | cut -d: -f1
}

check_copies()
{
	expect_counts "$N/copies-$1" twin=130 twin@copies.c=100 twin@twin.c=30 \
		'twin@"names/twin.c"=30' cloned=100 split=300 inlined=200 only_inlined=100 \
		counted=200 counted_alias=200 \
		counted_apart=100 picked=100 "copies.c:$(find_line 'in each copy')=200" \
		"copies.c:$(find_line 'every fourth')=25"
}

test_copies()
{
	check_copies gcc
}

test_copies_from_other_builds()
{
	need_host
	for build in clang lld lto nopie 32 dwarf4 O0 compressed; do
		check_copies "$build"
	done
}

test_compiler_made_clones_and_parts()
{
	need_host
	nm "$N/copies-gcc" >symbols
	expect_text symbols ' cloned\.(constprop|isra)'
	expect_text symbols ' split\.part'
	perf stat -e "uprobe:$N/copies-nodebug:split" "$N/copies-nodebug" 2>out
	expect_text out 'inexact: .*split.part.0 are not counted without DWARF'
	expect_counts "$N/copies-nodebug" cloned=100 twin=130 twin@twin.c=30
}

test_inline_instances_have_no_return()
{
	need_host
	perf stat -e "uretprobe:$N/copies-gcc:inlined" "$N/copies-gcc" 2>out
	expect_text out '^ +100 +uretprobe'
	expect_text out 'inlined in 1 place'
	expect_rejection 'no return' stat -e "uretprobe:$N/copies-gcc:only_inlined"
}

test_globs()
{
	perf stat -x, -o out -e "uprobe:$N/copies-gcc:counted*" "$N/copies-gcc" 2>err
	expect_equal members "200 counted 200 counted_alias 100 counted_apart" \
		"$(grep uprobe: out | cut -d, -f1,3 | sed 's/,.*:/ /' | xargs)"
	expect_text err '\b1\b.*counted\*'
}

test_cxx()
{
	need_host
	for build in gcc clang O0; do
		expect_counts "$N/cxx-$build" ns::f=40 'ns::f(int)=10' 'ns::f(int, char)=20' \
			'ns::f(const char *)=10' ns::twice=20 'ns::twice<double>=10' \
			ns::Shape::area=10 ns::Shape::Shape=10 'ns::Shape::~Shape=10' \
			'"ns::Shape::operator<"=10' ns::Shape::touch=10 ns::tiny=10 hidden=10 \
			_ZN2ns8f_longerEv=10 'ns::Shape::area()=10' 'ns::Shape::side()=10' \
			'"ns::Shape::side() const"=10'
	done
	expect_rejection 'Did you mean: ns::Shape::area' stat -e "uprobe:$N/cxx-gcc:area"
}

test_rust()
{
	need_host
	for build in legacy v0; do
		expect_counts "$N/rust-$build" shop::till::ring=10 shop::till::generic=20 \
			shop::till::Cart::add=10 shop::till::Cart::price=10 \
			'"<shop::till::Cart as shop::till::Priced>::price"=10'
	done
}

test_go()
{
	need_host
	for build in {go,go-stripped,go-pie}{,-current}; do
		expect_counts "$N/$build" 'main.(*Server).Run=10' main.work=20 main.deep=100
	done
}

test_stripped()
{
	local address

	need_host
	objcopy --only-keep-debug "$N/copies-gcc" app.debug
	strip -o stripped "$N/copies-gcc"
	address=$(nm app.debug | awk '$3 == "counted" { print $1 }')
	expect_counts ./stripped "0x$address=200"
	KIND=uretprobe expect_counts ./stripped "0x$address=200"
	expect_rejection 'is stripped' stat -e uprobe:./stripped:counted

	objcopy --add-gnu-debuglink=app.debug stripped linked
	expect_counts ./linked twin=130 inlined=200

	objcopy --strip-debug app.debug mini
	xz mini
	objcopy --add-section .gnu_debugdata=mini.xz stripped with-mini
	expect_counts ./with-mini twin=130

	objcopy --only-keep-debug "$N/copies-clang" app.debug
	expect_rejection 'is stripped' stat -e uprobe:./linked:counted
}

# dwz moves what two programs have in common to a third file, in the GNU or the DWARF 5 format.
test_dwz()
{
	need_host
	mkdir .debug shared
	for option in --quiet --dwarf-5; do
		for program in copies-gcc cxx-gcc; do
			objcopy --only-keep-debug "$N/$program" "$program.debug"
			cp "$program.debug" "$program.duplicate"
		done
		dwz "$option" -m shared/file -M ../shared/file ./*.debug ./*.duplicate
		for program in copies-gcc cxx-gcc; do
			objcopy -S --add-gnu-debuglink="$program.debug" "$N/$program" "$program"
		done
		mv ./*.debug .debug/
		N=$PWD check_copies gcc
		expect_counts ./cxx-gcc ns::tiny=10 ns::Shape::touch=10
		rm shared/file
		perf stat -e uprobe:./copies-gcc:inlined ./copies-gcc 2>out
		expect_text out 'inlined copies may be missed'
	done
}

test_preloaded_library()
{
	need_host
	cp "$N/lib/libnames.so.1" stand-in.so
	LD_PRELOAD=$PWD/stand-in.so expect_counts libnames in_library=10 -- "$N/user-rpath"
	LD_PRELOAD=$PWD/stand-in.so expect_counts stand-in.so in_library=10 -- "$N/user-rpath"
	LD_PRELOAD=./stand-in.so perf stat -e "uprobe:$N/lib/libnames.so.1:in_library" \
		-e uprobe:./stand-in.so:in_library "$N/strings" 0 2>out
	expect_equal "notes" "./stand-in.so is preloaded" "$(grep -o '[^ ]* is preloaded' out)"
	! grep 'link ./stand-in.so' out || fail_case "a preloaded library was taken for unused"

	LD_PRELOAD=$PWD/stand-in.so start_target "$N/user-rpath"
	expect_equal counts 10 "$(count_until_exit uprobe:libnames:in_library)"
}

test_libraries()
{
	mkdir other
	cp "$N/lib/libnames.so.1" other/
	expect_counts libnames in_library=10 versioned=20 -- "$N/user-rpath"
	[ -z "${PROBE_GUEST:-}" ] || return 0

	LD_LIBRARY_PATH=$PWD/other expect_counts libnames.so.1 in_library=10 \
		-- "$N/user-rpath"
	LD_LIBRARY_PATH=$PWD/other expect_counts libnames in_library=1 \
		-- "$N/strings" 0 libnames.so.1
	LD_LIBRARY_PATH=$PWD/other expect_rejection 'Did you mean: libnames' stat \
		-e uprobe:libnmaes:f
	expect_rejection 'only imports.*defined in .*/lib/libnames.so.1' \
		stat -e "uprobe:$N/user-rpath:in_library"
	expect_rejection 'defined in .*/libc.so.6' stat -e uprobe:libpthread:pthread_create

	perf stat -e uprobe:other/libnames.so.1:in_library "$N/user-rpath" 2>out
	expect_text out 'uses another copy, .*/lib/libnames.so.1'
}

test_ifuncs_of_libc()
{
	local ifuncs=uprobe:libc:strlen,uprobe:libc:strcspn,uprobe:libc:memcpy,uprobe:libc:memmove
	local before after

	need_host
	cp "$(ldd "$N/strings" | awk '/libc.so/ { print $3 }')" .
	export LD_LIBRARY_PATH=$PWD
	read -ra before <<<"$(get_counts -e "$ifuncs" "$N/strings" 0)"
	read -ra after <<<"$(get_counts -e "$ifuncs" "$N/strings" 100)"
	for i in 0 1 2 3; do
		after[i]=$((after[i] - before[i]))
	done
	expect_equal "$ifuncs" "100 100 200 200" "${after[*]}"
	perf stat -e uprobe:libc:memcpy "$N/strings" 1 2>out
	expect_text out 'inexact: Shares its code with memmove'
	expect_rejection vDSO stat -e uprobe:libc:gettimeofday
}

# start_target COMMAND: run it until it waits for input. Sets TARGET.
start_target()
{
	mkfifo input
	exec 3<>input
	"$@" wait <input >output &
	TARGET=$!
	wait_until grep -qs ready output
}

# count_until_exit EVENTS: print their counts for the rest of the target's run.
count_until_exit()
{
	get_counts -e "$1" -p "$TARGET" \
		-- sh -c "echo >input; tail -s 0.02 --pid $TARGET -f /dev/null"
}

test_replaced_library()
{
	cp "$N/lib/libnames.so.1" .
	LD_LIBRARY_PATH=$PWD start_target "$N/user"
	rm libnames.so.1
	cp "$N/usdt" libnames.so.1
	expect_equal counts "10 20" \
		"$(count_until_exit uprobe:libnames:in_library,uprobe:./libnames.so.1:versioned)"
}

# Create a root with the program, its libraries, and a debug file that is found by build id.
make_root()
{
	local id

	mkdir -p root/opt/lib
	ldd "$N/user-rpath" | grep -o '/[^ ]*' | grep -v libnames | xargs cp -L --parents -t root
	cp "$N/user" root/opt/
	strip -o root/opt/lib/libnames.so.1 "$N/lib/libnames.so.1"
	id=$(readelf -n "$N/lib/libnames.so.1" | awk '/Build ID/ { print $3 }')
	DEBUG_FILE=root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug
	mkdir -p "$(dirname "$DEBUG_FILE")"
	objcopy --only-keep-debug "$N/lib/libnames.so.1" "$DEBUG_FILE"
}

test_target_in_another_root()
{
	need_host
	make_root
	LD_LIBRARY_PATH=/opt/lib start_target chroot root /opt/user

	mv "$DEBUG_FILE" outside.debug
	ln -s "$PWD/outside.debug" "$DEBUG_FILE"
	expect_rejection 'is stripped' stat -p "$TARGET" -e uprobe:libnames:versioned_old
	ln -s "$N/usdt" root/opt/escape
	expect_rejection 'No such file' stat -p "$TARGET" -e uprobe:/opt/escape:main

	mv outside.debug "$DEBUG_FILE"
	expect_equal counts "10 10" \
		"$(count_until_exit \
		uprobe:/opt/lib/libnames.so.1:in_library,uprobe:libnames:versioned_old)"
}

test_target_on_overlayfs()
{
	need_guest
	mkdir upper work merged
	# shellcheck disable=SC2016
	start_target unshare -m sh \
		-c 'mount -t overlay -o "lowerdir=$0,upperdir=upper,workdir=work" \
		none merged && exec merged/user-rpath wait' "$N"
	expect_equal counts 10 "$(count_until_exit uprobe:libnames:in_library)"
}

test_usdt()
{
	KIND=usdt expect_counts "$N/usdt" sale=20 shop:guarded=10 bank:open=1
	[ -z "${PROBE_GUEST:-}" ] || return 0
	expect_equal glob "10 1 20" "$(get_counts -e "usdt:$N/usdt:shop:*" "$N/usdt")"
	expect_rejection 'Several providers' stat -e "usdt:$N/usdt:open"
	expect_rejection 'Did you mean: shop' stat -e "usdt:$N/usdt:shpo:sale"
	expect_rejection 'Did you mean: guarded' stat -e "usdt:$N/usdt:gaurded"
}

test_unusual_paths()
{
	local dir

	need_host
	dir="a b, c:d é/$(printf 'long%.0s' {1..60})"
	mkdir -p "$dir"
	cp "$N/copies-gcc" "$dir/app"
	ln -s "$dir/app" shortcut
	expect_counts "\"$PWD/$dir/app\"" counted=200 -- ./shortcut
	expect_counts shortcut counted=200 -- "$dir/app"
	PATH=$PWD:$PATH expect_counts shortcut counted=200 -- shortcut
	HOME=$PWD expect_counts \~/shortcut counted=200 -- ./shortcut
}

test_list()
{
	need_host
	cp "$N/copies-gcc" "$N/usdt" "$(command -v perf)" .
	chmod a+rx .
	setpriv --reuid 65534 ./perf list 'uprobe:./copies-gcc:*li*' 'usdt:./usdt:s*' >out
	expect_text out '^  uprobe:./copies-gcc:split$'
	expect_text out '\[void split\(int i\)\]'
	expect_text out '^  usdt:./usdt:shop:sale$'
	perf list -j -o out 'uprobe:./copies-gcc:tw*'
	expect_equal JSON uprobe:./copies-gcc:twin "$(jq -r '.[].EventName' out)"
	! perf list uprobe:./copies-gcc:tiwn 2>out || fail_case "a misspelt name was listed"
	expect_text out 'Did you mean: twin'

	perf list 'uprobe:./copies-gcc:*' >all
	expect_text all '^  uprobe:./copies-gcc:main$'
	perf list uprobe:./copies-gcc | diff all -
	perf list uprobe:./copies-gcc: | diff all -
	perf list uprobe "uprobe:$N/go:main.work" >out
	expect_text out '^  uprobe:BINARY:FUNC$'
	expect_text out '\[int main.work\(int i\)\]'
}

test_listed_events_can_be_pasted()
{
	local events

	need_host
	for program in cxx-gcc rust-legacy rust-v0 go; do
		perf list -j "uprobe:$N/$program:*" | jq -r '.[].EventName' >listed
		expect_text listed ':"?(main|shop::main|main\.main)"?$'
		mapfile -t events <listed
		perf list -j "${events[@]}" | jq -r '.[].EventName' | diff listed -
	done
}

test_list_kernel()
{
	perf list 'kprobe:vfs_rea*' >out
	expect_text out '^  kprobe:vfs_read$'
	expect_text out 'ssize_t vfs_read\(struct file \*file'
}

get_completions()
{
	COMP_WORDS=(perf "$@")
	COMP_CWORD=$# COMP_LINE=${COMP_WORDS[*]} COMP_POINT=${#COMP_LINE}
	_perf
	echo "${COMPREPLY[@]##*:}"
}

test_completion()
{
	local script option event

	need_host
	expect_equal "perf's commands" probe-stat "$(perf --list-cmds | grep -o probe-stat)"
	script=$(dirname "$(realpath "$(command -v perf)")")/../linux/tools/perf/perf-completion.sh
	[ -e "$script" ] || skip_case "needs perf's sources"
	set +e
	# shellcheck source=/dev/null
	. "$script"
	expect_equal functions "counted_alias counted_apart" \
		"$(get_completions stat -e "uprobe:$N/copies-gcc:counted_")"
	expect_equal "in quotes" counted_alias \
		"$(get_completions stat -e "'uprobe:$N/copies-gcc:counted_al")"
	expect_equal options --latency "$(get_completions probe-stat --lat)"
	for option in group-by sum hist sort top prometheus folded call-tree end-event match \
		within; do
		get_completions probe-stat "--${option%?}" | grep -qw -- "--$option" ||
			fail_case "--$option is not completed"
	done
	expect_equal "built-in keys" "comm pid tid cpu cgroup caller stack" \
		"$(get_completions probe-stat --group-by "")"
	event="'uprobe:app:f count=\$arg1:u64 name:string \$retval \$arg2'"
	expect_equal "a second key" "pid,count pid,comm" \
		"$(get_completions probe-stat -e "$event" --group-by pid,co)"
	for option in sum hist match; do
		expect_equal "fields of --$option" "count name retval" \
			"$(get_completions probe-stat -e "$event" "--$option" "")"
	done
	expect_equal columns "pid p50 p99" "$(get_completions probe-stat --sort p)"
	event=uprobe:$N/copies-gcc:counted_al
	for option in end-event within; do
		expect_equal "functions of --$option" counted_alias \
			"$(get_completions probe-stat "--$option" "$event")"
	done

	# With bash-completion loaded, perf's script does not define this one.
	unset -f __perf__ltrim_colon_completions
	get_completions stat -e "uprobe:$N/copies-gcc:counted_" 2>errors
	expect_equal errors "" "$(cat errors)"
}

test_rejected_events()
{
	local app=$N/copies-gcc

	need_host
	head -c 3000 "$app" >short
	head -c 20 "$app" >header
	cp "$app" foreign
	printf '\267' | dd of=foreign bs=1 seek=18 conv=notrunc status=none
	echo '#!/bin/sh' >script
	mkfifo fifo
	expect_rejection 'cut short' stat -e uprobe:./short:main
	expect_rejection 'cut short or corrupt' stat -e uprobe:./header:main
	expect_rejection 'another architecture' stat -e uprobe:./foreign:main
	expect_rejection 'is a script.*/bin/sh' stat -e uprobe:./script:main
	expect_rejection 'is a FIFO' stat -e uprobe:./fifo:main
	expect_rejection 'is a directory' stat -e "uprobe:$PWD:main"
	expect_rejection 'Did you mean: counted' stat -e "uprobe:$app:cuonted"
	expect_rejection 'is data' stat -e "uprobe:$app:counted_data"
	expect_rejection 'past the end' stat -e "uprobe:$app:counted+4096"
	expect_rejection 'ambiguous' stat -e "uprobe:$app:twin+6"
	expect_rejection 'not in the code' stat -e "uprobe:$app:0x10"
	expect_rejection 'next line with code' stat -e "uprobe:$app:copies.c:2"
	expect_rejection 'Did you mean: copies.c' stat -e "uprobe:$app:copeis.c:2"
	expect_rejection 'A line is FILE.c:LINE' stat -e "uprobe:$app:counted:2"
	expect_rejection 'no DWARF' stat -e "uprobe:$N/copies-nodebug:copies.c:2"
}

run_cases
