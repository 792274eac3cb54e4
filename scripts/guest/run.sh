#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The last step of a guest's boot: run the job that guest.sh wrote, pass on
# its output and status, and power off.

cd /run/job || exit
if [ -e interactive ]; then
	setsid -cw bash job <>/dev/ttyS0 >&0 2>&0
	echo $? >status
else
	# Pipes, since a job that opened /dev/stderr would truncate a file.
	mkfifo /run/stdout /run/stderr
	cat /run/stdout >stdout &
	cat /run/stderr >stderr &
	setsid -w bash job </dev/null >/run/stdout 2>/run/stderr
	echo $? >status
	# A process that the job left behind may hold the pipes open for ever.
	timeout 2 tail -s 0.02 -f --pid=$! /dev/null
fi
busybox poweroff -f
