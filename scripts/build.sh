#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Bring build/perf up to date. Perf's own make takes seconds to find that there
# is nothing to do, so it runs only if a source or a setting has changed.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

check_compiler "${CC:-gcc}"
check_compiler "${CXX:-g++}"

stamp=$build/obj/settings
settings="$(get_version) $prefix ${LINUX:-} ${PERF_FLAGS:-} ${CC:-} ${CXX:-}"
settings+=" $(stat -c %Y "$tarball" 2>/dev/null || true)"

is_up_to_date()
{
	[ -x "$build/perf" ] && [ -e "$stamp" ] && [ "$(<"$stamp")" = "$settings" ] &&
		[ -z "$(find "$top"/{tools,patches,scripts/lib.sh} "$build/linux" -newer "$stamp" \
			! -path '*/tests/shell/*' ! -path '*/hidden-probe/workloads/*' -print -quit)" ]
}

is_up_to_date && exit
"$top/scripts/tree.sh"
mkdir -p "$build/obj"
# Dated from before the build, so that an edit made during it counts as newer.
echo "$settings" >"$stamp.next"
make_perf "$build/linux" "$build/obj" "$build/obj/perf"
ln -sfn obj/perf "$build/perf"
mv "$stamp.next" "$stamp"
