# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# For tests that send commands to the workload "probe-server".

# start_server [FILE]: run a private copy of it, ./server by default, and set server_pid.
start_server()
{
	local file=${1:-server}

	[ -e "$file" ] || cp "$W/live/probe-server" "$file"
	mkfifo requests replies
	"./$file" <requests >replies &
	server_pid=$!
	exec {requests}>requests {replies}<replies
	send_commands "call alpha 0"
}

# send_commands COMMAND...: returns when the server has executed them.
send_commands()
{
	local line reply

	for line; do
		echo "$line" >&"$requests"
		read -r -t 60 -u "$replies" reply || fail_case "the server failed at: $line"
	done
}

# start_perf ARGUMENTS: start perf stat, and return once it counts. Sets perf to its pid.
start_perf()
{
	mkfifo control acks
	exec {control}<>control {acks}<>acks
	perf stat -o /dev/null -D -1 --control "fd:$control,$acks" "$@" &
	perf=$!
	echo enable >&"$control"
	# With a timeout of 0, read consumes nothing, so it cannot lose the acknowledgment.
	until read -r -t 0 -u "$acks"; do
		kill -0 "$perf" || fail_case "perf stat $* did not start"
		sleep 0.02
	done
}
