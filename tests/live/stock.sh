# shellcheck shell=bash
# Stacks of Debian's own programs, which have neither frame pointers nor symbol tables.

set_up() { require_tracing; }

# are_whole PATTERN SELECTOR... for a recording of three seconds, running and asleep.
are_whole() {
	tracectl record --force --stacks -d 3s -o trace.fxt
	tracectl profile --state running --format=folded "${@:2}" trace.fxt >folded
	grep -Ev "^[^;]*;$1" folded | cut -c 1-250 | head || true
	holds "samples" "$(tracectl profile --json --state running "${@:2}" trace.fxt | jq .samples) > 30"
	holds "the share that reaches from the program's start" "$(share_within "^[^;]*;$1") >= 95"
}

test_redis_and_its_top_functions_agree_with_perf() {
	local server name share
	require_tools redis-server perf
	taskset -c 1 redis-server --port 0 --unixsocket "$PWD/redis.sock" --save '' >redis.log &
	server=$!
	eventually redis-cli -s redis.sock ping
	taskset -c 0 redis-benchmark -s redis.sock -l -q -P 16 -r 100000 -t set,lpush,lrange_100 -n 20000 >/dev/null &
	are_whole '_start;__libc_start_main;[^;]*;main;aeMain' --pid $server

	start_daemon --stacks Comm=redis-server --stack-rate 1000
	tracectl record --force --stacks -o trace.fxt -- \
		perf record -q --no-buildid-cache -e cpu-clock -F 249 --call-graph dwarf,16384 -p $server -o perf.data -- sleep 8
	tracectl profile --json --state running --pid $server trace.fxt >ours.json
	# Its ten exported functions with the most time in and below them, and its five with the most of their own.
	perf script --no-inline -i perf.data -F ip,sym,dso | awk '
		NF == 0 { n += depth > 0; depth = 0; delete seen; next }
		$3 ~ /redis/ && $2 != "[unknown]" && $2 !~ /@plt/ { total[$2] += !seen[$2]++; self[$2] += depth == 0 }
		{ depth++ }
		END { for (name in total) printf "total_ns %s %.0f\nself_ns %s %.0f\n", name, 100 * total[name] / n, name, 100 * self[name] / n }' |
		sort -k 3nr >theirs
	{ grep -m 10 ^total theirs && grep -m 5 ^self theirs; } >top
	equal "perf's top functions" "$(wc -l <top)" 15
	while read -r key name share; do
		near "$key of $name" "$(jq --arg name "$name" "100 * ([.functions[] | select(.function == \$name) | .$key] | add // 0) / .total_ns | round" ours.json)" "$share" 7
	done <top
}

test_nginx() {
	require_tools nginx curl
	head -c 3M /dev/urandom | base64 >page.html
	cat >nginx.conf <<-END
		daemon off; pid nginx.pid; error_log stderr; user root; events {}
		http { access_log off; gzip on; server { listen unix:$PWD/nginx.sock; root $PWD; } }
	END
	nginx -p "$PWD" -c nginx.conf -e stderr &
	eventually test -S nginx.sock
	curl -s --compressed --unix-socket nginx.sock 'http://localhost/page.html?[1-100000]' >/dev/null &
	are_whole '_start;__libc_start_main;[^;]*;main;ngx_master_process_cycle;.*;ngx_process_events_and_timers' --comm nginx
	holds "in zlib" "$(share_within ';ngx_http_output_filter;.*;deflate;') > 50"
}

test_postgresql() {
	local bin as_user=(setpriv --reuid "$NOBODY" --regid "$NOBODY" --clear-groups)
	bin=$(echo /usr/lib/postgresql/*/bin)
	require_tools "$bin/initdb"
	chmod 777 .
	"${as_user[@]}" "$bin/initdb" --no-sync -D data >/dev/null
	"${as_user[@]}" "$bin/postgres" -D data -h '' -k "$PWD" 2>postgres.log &
	eventually "$bin/pg_isready" -h "$PWD"
	yes 'select count(distinct md5(n::text)) from generate_series(1, 20000) n;' | "$bin/psql" -q -h "$PWD" -U nobody postgres >/dev/null &
	are_whole '_start;__libc_start_main;[^;]*;main;PostmasterMain;' --comm postgres
	holds "in the executor" "$(share_within ';PostgresMain;.*;standard_ExecutorRun;') > 80"
}

test_cpython() {
	require_tools /usr/bin/python3
	/usr/bin/python3 -c 'import json, time
while True: json.loads(json.dumps([{"n": [n]} for n in range(20000)])); time.sleep(0.02)' &
	sleep 0.3
	are_whole '_start;__libc_start_main;[^;]*;Py_BytesMain;.*;_PyEval_EvalFrameDefault' --pid $!
	tracectl profile --pid $! --state asleep --format=folded trace.fxt >folded
	holds "its sleeps" "$(share_within ';Py_BytesMain;.*;_PyEval_EvalFrameDefault;.*clock_nanosleep') >= 90"
}
