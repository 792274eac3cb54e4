#!/bin/bash
# hidden probe: servers give the same replies with all their functions probed
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=../lib/hidden-probe.sh
. "$(dirname "$0")/../lib/hidden-probe.sh"
# shellcheck source=../lib/hidden-probe-calls.sh
. "$(dirname "$0")/../lib/hidden-probe-calls.sh"
# shellcheck source=../lib/hidden-probe-nginx.sh
. "$(dirname "$0")/../lib/hidden-probe-nginx.sh"

REQUEST_COUNT=50

# get_row FUNCTION FILTER: apply a jq filter to that function's row in out.json.
get_row()
{
	query_json "select(.event | endswith(\":$1\")) | $2"
}

# compare_runs JOB FILE GLOB FUNCTION: the job calls that function once for each request.
compare_runs()
{
	"$1" >expected
	[ -s expected ] || fail_case "$1 has no output"
	"$1" perf probe-stat -j -o out.json -e "uprobe:./$2:*" -- | cmp - expected
	expect_equal "hits of $4" "$REQUEST_COUNT" "$(get_row "$4" .hits)"
	"$1" perf probe-stat -j -o out.json --latency -e "uprobe:./$2:$3" -- | cmp - expected
	expect_equal "calls of $4" "$REQUEST_COUNT" \
		"$(get_row "$4" '."latency-ns" | .calls + .untimed')"
}

# run_redis [PREFIX...]
run_redis()
{
	local index

	rm -f log
	"$@" ./redis-server --port 0 --unixsocket socket --save "" >log &
	# The socket exists before the server listens on it.
	wait_until grep -qsi 'ready to accept' log
	for ((index = 0; index < REQUEST_COUNT; index++)); do
		printf '%s\n' "incr counter" "lpush list $index" "zadd set $index m$index" \
			"lrange list 0 3" "zrank set m$index"
	done | redis-cli -s socket
	redis-cli -s socket shutdown
	wait $!
}

test_redis()
{
	need_host
	# Debian's redis-server is a link to this file.
	cp /usr/bin/redis-check-rdb redis-server
	compare_runs run_redis redis-server '*Command' incrCommand
}

# format_redis_event OFFSET: an event with the command's name, if client.argv is at OFFSET.
format_redis_event()
{
	echo "uprobe:./redis-server:call command=+0(+8(+0(+$1(\$arg1)))):string"
}

# find_argv_offset PID: the server has no DWARF, and the offset depends on its version.
find_argv_offset()
{
	local offset events=()

	for ((offset = 0; offset < 256; offset += 8)); do
		events+=(-e "$(format_redis_event "$offset")" --filter 'command == "ping"')
	done
	run_probe_stat "${events[@]}" -p "$1" -- redis-cli -s socket ping
	jq -se 'map(.hits) | index(1) * 8' out.json
}

test_redis_latency_by_command()
{
	local index offset server_pid

	need_host
	cp /usr/bin/redis-check-rdb redis-server
	./redis-server --port 0 --unixsocket socket --save "" >log &
	server_pid=$!
	wait_until grep -qsi 'ready to accept' log
	offset=$(find_argv_offset "$server_pid")
	for ((index = 1; index <= REQUEST_COUNT; index++)); do
		printf '%s\r\n' "set key $index" "get key" "get missing" "incr counter" \
			"lpush list $index" "lrange list 0 9" "zadd set $index m" \
			"hset hash f $index" | sed -n "1,$((index % 8 + 1))p"
	done >requests
	redis-cli -s socket config resetstat

	# The last reply is written after the last call has returned.
	run_probe_stat --latency -e "$(format_redis_event "$offset")" --group-by command \
		-p "$server_pid" -- sh -c 'redis-cli -s socket --pipe <requests'
	redis-cli -s socket info commandstats |
		sed -En 's/^cmdstat_([a-z]+):calls=([0-9]+),usec=([0-9]+),.*/["\1", \2, \3]/p' |
		jq -cs sort >statistics
	jq -cs 'map(select(.group) | [(.group.command | ascii_downcase)] +
		(."latency-ns" | [.calls, .total / 1000])) | sort' out.json >measured
	expect_text statistics '\["set",'"$REQUEST_COUNT,"
	expect_equal "calls by command" "$(jq -c 'map(.[:2])' statistics)" \
		"$(jq -c 'map(.[:2])' measured)"
	# The server times a part of call(), with an error of up to 1 us each time.
	expect_equal "commands that took less than the server measured" "[]" \
		"$(jq -cs 'transpose | map(select(.[1][2] < .[0][2] * 0.99 - .[0][1]))' \
			statistics measured)"
}

run_nginx()
{
	start_nginx "$@"
	curl -sS --unix-socket socket "http://localhost/nginx.conf?[1-$REQUEST_COUNT]"
	stop_nginx
}

test_nginx()
{
	need_host
	use_nginx
	compare_runs run_nginx nginx 'ngx_http_*' ngx_http_process_request
}

run_sqlite()
{
	local index

	for ((index = 0; index < REQUEST_COUNT; index++)); do
		echo "create table t$index as select value, value * $index as product
			from generate_series(1, 5); select sum(product) from t$index;"
		echo "drop table t$index;"
	done | LD_LIBRARY_PATH=. "$@" sqlite3
}

test_sqlite()
{
	need_host
	cp "$(ldd "$(command -v sqlite3)" | awk '/libsqlite3/ { print $3 }')" libsqlite3.so.0
	compare_runs run_sqlite libsqlite3.so.0 'sqlite3*' sqlite3DropTable
}

run_cases
