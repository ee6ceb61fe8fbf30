# shellcheck shell=bash disable=SC2154 # bench/run sets $work
# What recording costs redis and nginx.

readonly SERVICE_PAIRS=101

start_services() {
	redis-server --port 0 --unixsocket "$work/redis.sock" --save '' >redis.log &
	services=($!)
	port=$(python3 -c 'import socket; s = socket.create_server(("127.0.0.1", 0)); print(s.getsockname()[1])')
	cat >nginx.conf <<-END
		daemon off; master_process off; pid nginx.pid; events {}
		http {
			access_log off; keepalive_requests 1000000;
			client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
			server { listen 127.0.0.1:$port; location / { return 200 ok; } }
		}
	END
	nginx -p "$work" -c nginx.conf -e nginx.log &
	services+=($!)
	until redis-cli -s redis.sock ping >/dev/null 2>&1 && [ -s nginx.pid ]; do sleep 0.05; done
}

stop_services() {
	kill "${services[@]}"
	wait "${services[@]}"
}

# These print requests a second, and the 99th percentile in microseconds. With few clients, nearly
# every request wakes the server, which is the worst case.
ask_redis() {
	redis-benchmark -s redis.sock -t get -c 4 -n 30000 --csv | awk -F '"' 'NR == 2 { print $4, $14 * 1000 }'
}

ask_nginx() {
	wrk -t 1 -c 4 -d 1s --latency "http://127.0.0.1:$port/" |
		awk '$1 == "99%" { p99 = $2 * ($2 ~ /us/ ? 1 : 1000) } $1 == "Requests/sec:" { print $2, p99 }'
}

# change_row FIGURE COLUMN UNIT, from the file of pairs.
change_row() {
	local changes
	mapfile -t changes < <(awk -v at="$2" '{ printf "%+.1f\n", ($(at + 2) / $at - 1) * 100 }' pairs | sort -g)
	row "$1" "${changes[SERVICE_PAIRS / 2]}" % \
		"quartiles ${changes[SERVICE_PAIRS / 4]} to ${changes[SERVICE_PAIRS * 3 / 4]}; untraced $(cut -d ' ' -f "$2" pairs | median) $3"
}

section_services() {
	local service pair off on
	start_services
	start_daemon
	for service in redis nginx; do
		for ((pair = 0; pair < SERVICE_PAIRS; pair++)); do
			((pair % 2)) || { tracerd_off && off=$("ask_$service"); }
			tracerd_on
			on=$("ask_$service")
			! ((pair % 2)) || { tracerd_off && off=$("ask_$service"); }
			echo "$off $on"
		done >pairs
		change_row "$service while recording: throughput" 1 requests/s
		change_row "  p99" 2 us
	done
	stop_daemon
	stop_services
}
