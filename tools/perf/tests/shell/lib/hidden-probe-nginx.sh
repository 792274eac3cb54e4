# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For tests that probe a private copy of nginx. It has two workers, and listens on ./socket.

use_nginx()
{
	cp "$W/nginx" .
	cat >nginx.conf <<-EOF
		daemon off; pid nginx.pid; user root; worker_processes 2; events {}
		http {
			access_log off; client_body_temp_path .; proxy_temp_path .;
			fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
			server { listen unix:$PWD/socket; root .; }
		}
	EOF
}

# start_nginx [PREFIX...]: start it in the background, and return when it listens.
start_nginx()
{
	rm -f socket nginx.pid
	"$@" ./nginx -p "$PWD" -c nginx.conf -e log &
	# It creates the socket before it listens, and writes this file afterwards.
	wait_until test -s nginx.pid
}

# Its workers would outlive a SIGKILL of the master.
stop_nginx()
{
	kill -QUIT "$(<nginx.pid)"
	wait $!
}
