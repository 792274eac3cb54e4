# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# echo.sh CALLS: call bash's echo_builtin().
for ((i = 0; i < $1; i++)); do
	echo -n
done
