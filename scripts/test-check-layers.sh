#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Check that check-layers.py rejects each kind of forbidden include.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

engine=$(mktemp -d)
trap 'rm -rf "$engine"' EXIT

# expect_violation FILE HEADER MESSAGE
expect_violation()
{
	local output

	cp -rT "$top/tools/perf/util/hidden-probe" "$engine"
	echo "#include \"$2\"" >>"$engine/$1"
	! output=$("$top/scripts/check-layers.py" "$engine" 2>&1) || die "$1 may include $2."
	[[ $output = *"$3"* ]] || die "Expected '$3' for $2 in $1, got: $output"
}

expect_violation parse/spec.c util/hidden-probe/session/session.h "later layer"
expect_violation symbol/image.h cursor.h "include cycle"
expect_violation frontend/evlist.c util/hidden-probe/backend/bpf/skeleton.h "only backend/bpf"
expect_violation frontend/evlist.c bpf_skel/hidden_probe.skel.h "only backend/bpf"
expect_violation resolve/resolve.c util/hidden-probe/arch/x86/defs.h "only arch"
expect_violation resolve/resolve.c asm/insn.h "only arch"
