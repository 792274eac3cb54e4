#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Print the path of Debian's perf 6.12, with which the tests read our data files.
# Debian 13 installs it as /usr/bin/perf. Debian 12 has it in its backports.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

reader=/usr/bin/perf
[[ $($reader version) = *" 6.12."* ]] || reader=$cache/perf-6.12
if [ ! -x "$reader" ]; then
	echo "Fetching linux-perf from Debian 12's backports into $cache" >&2
	enter_download_directory
	fetch_apt_lists bookworm-backports >&2
	run_local_apt apt-get download linux-perf >&2
	dpkg-deb -x ./*.deb .
	mv usr/bin/perf "$reader"
fi
echo "$reader"
