#!/bin/bash
# hidden probe: a call counts once under any symbol and spelling
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"
# shellcheck source=../lib/hidden-probe-rows.sh
. "$(dirname "$0")/../lib/hidden-probe-rows.sh"

S=$W/symbols

test_folded_functions_are_inexact()
{
	local build

	need_host
	for build in gcc lto lld; do
		expect_rows "$S/folded-$build" on_read=inexact:210 on_write=inexact:210 \
			exported_first=inexact exported_second=inexact
		expect_text rows.json 'folded with on_write'
	done
	for build in nodebug lld-nodebug; do
		expect_rows "$S/folded-$build" on_read=inexact:210 on_write=inexact:210
	done
	expect_rows "$S/folded-gold" exported_first=inexact:210 exported_second=inexact:210
	expect_rows "$S/traits-v0" deposit=inexact:20 withdraw=inexact:20
}

test_folded_functions_without_dwarf_are_inexact()
{
	need_host
	expect_rows "$S/folded-nodebug" exported_first=inexact:210 exported_second=inexact:0
	expect_text rows.json 'may be folded with exported_second'
	expect_rows "$S/traits-nodebug" deposit=inexact:20 withdraw=inexact:20 shop::widen=20
}

test_aliases_and_tail_calls_are_exact()
{
	local build

	need_host
	for build in gcc lto nodebug lld gold; do
		expect_rows "$S/folded-$build" unique=20 synonym=20 forwarder=10
	done
}

test_thunks_and_destructor_variants()
{
	local build

	need_host
	for build in gcc nodebug clang; do
		expect_rows "$S/classes-$build" Both::small=107 Both::large=107 Both::self=107 \
			'Node::~Node=7'
	done
	KIND=uretprobe expect_rows "$S/classes-nodebug" Both::small=107 Both::large=107
}

test_cfi_and_fragments()
{
	local build

	need_host
	nm "$S"/indirect-* >symbols
	expect_text symbols ' callee\.cfi$'
	expect_text symbols ' callee\.warm$'
	for build in cfi sections bolt; do
		expect_rows "$S/indirect-$build" callee=107 'call*=107'
		KIND=uretprobe expect_rows "$S/indirect-$build" callee=107
	done
}

test_symbol_versions()
{
	local build

	need_host
	for build in plt got; do
		expect_rows "$S/versions-$build.so" direct=107 exported=107 inlined=107 \
			checked=inexact unused=7 -- "$S/versions-$build"
	done
	strip -o stripped.so "$S/versions-plt.so"
	LD_PRELOAD=$PWD/stripped.so expect_rows ./stripped.so direct=107 exported=107 \
		checked@V1=100 '"checked@@V2"=57' -- "$S/versions-plt"
}

test_go_generics_suffixes_and_inline_instances()
{
	local build

	need_host
	for build in go{,-stripped,-lld}{,-current}; do
		expect_rows "$S/$build" main.Small=20 main.Large=20 'main.(*Tree).clone=10' \
			'main.(?Tree).c*=10 10' main.part=10 main.add=25 main.nested=10
		KIND=uretprobe expect_rows "$S/$build" 'main.(*Tree).cold=10' main.Large=20
	done
}

test_go_spellings()
{
	need_host
	expect_rows "$S/go-current" 'main.Large[...]=20' '"main.Large[...]({0x1, 0x2}, 0x3)"=20' \
		'main.(*Tree).clone(...)=10' main.Tree.clone=10 '"unicode/utf8.ValidString"=10' \
		utf8.ValidString=10
}

test_cxx_spellings()
{
	need_host
	expect_rows "$S/classes-gcc" 'app::label[abi:cxx11]=7' \
		'app::measure(const std::string &)=7' \
		'"app::(anonymous namespace)::hidden()"=7' '"long app::convert<long>(int)"=7' \
		app::versioned=7 app::v1::versioned=1 \
		'"non-virtual thunk to Both::small(int)"=100'
	expect_rejection "has no function 'app::retired'" stat \
		-e "uprobe:$S/classes-gcc:app::retired"
}

# check_nm_output PROGRAM REGEX: each function that nm -C prints with a match is an event.
check_nm_output()
{
	local events

	nm -C --defined-only "$1" | sed -En 's/^\w+ [tTW] //p' | grep -E "$2" >names
	mapfile -t events < <(sed "s|.*|uprobe:$1:\"&\"|" names)
	perf list -j "${events[@]}" >out
	expect_equal "$1" ${#events[@]} "$(jq length out)"
}

test_each_line_of_nm_is_an_event()
{
	need_host
	check_nm_output "$S/classes-gcc" '\('
	check_nm_output "$S/classes-clang" '\('
	check_nm_output "$W/names/cxx-gcc" '\('
	check_nm_output "$W/names/rust-legacy" shop::
	check_nm_output "$S/traits-v0" shop::
}

test_rust_spellings()
{
	need_host
	expect_rows "$S/traits-v0" shop::Priced::tax=20 shop::Book::tax=10 shop::Bread::tax=10 \
		'"<shop::Pen as shop::Priced>::tax"=10' shop::widen=20 'shop::widen::<u8>=10'
}

run_cases
