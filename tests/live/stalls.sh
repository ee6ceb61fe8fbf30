# shellcheck shell=bash
# Incidents that are planted in real programs, amid ordinary traffic. why gets a time and a selector.

readonly SERVICES=$TESTS_DIR/live/services

set_up() {
	require_tracing
	start_daemon
}

now() { date +%s.%N; }

# ask WHEN SELECTOR... leaves why.json and why.txt.
ask() {
	tracectl why --json --around "@$1" "${@:2}" >why.json 2>/dev/null
	tracectl why --around "@$1" "${@:2}" >why.txt 2>/dev/null
	cat why.txt
	answer '([.sleep_reasons[]] | add) == .sleep_ns'
}

# is_calm SINCE SELECTOR...
is_calm() {
	tracectl why --since "@$1" "${@:2}" | head -n 8 || true
	tracectl why --json --since "@$1" "${@:2}" >why.json
	answer '.verdict == "none" and .stalls == [] and .run_ns > 0'
	equal stalls "$(tracectl stalls --json --since "@$1" "${@:2}")" ''
}

says() { head -n 1 why.txt | grep -E -- "$1" >/dev/null || fail "not /$1/: $(head -n 1 why.txt)"; }

# The tests' own folder may be in memory, where nothing waits for a disk.
move_to_disk() {
	data=$(mktemp -d -p /var/tmp)
	chmod 777 "$data"
	trap 'end_background_jobs; rm -rf "$data"' EXIT
}

# The service gets a CPU that it shares with neither the writer nor CI's other jobs. Where the disk is
# fast, it would otherwise wait longer for a CPU than for the disk.
leave_only_the_disk_to_share() { taskset -pc 1 "$BASHPID" >/dev/null; }

# keep_disk_busy SECONDS. Writes through the page cache would come too slowly to fill a fast disk's queue.
keep_disk_busy() {
	local writer writers=()
	for writer in 1 2 3 4; do
		# shellcheck disable=SC2016 # for the inner shell
		taskset -c 0 timeout "$1" sh -c 'while :; do
			dd if=/dev/zero of="$1" bs=64M count=4 oflag=direct conv=notrunc,fsync status=none
		done' - "$data/ballast$writer" &
		writers+=($!)
	done
	wait "${writers[@]}" || true
}

redis() { redis-cli -s redis.sock "$@"; }

start_redis() {
	require_tools redis-server
	redis-server --port 0 --unixsocket "$PWD/redis.sock" --save '' "$@" >redis.log &
	server=$!
	eventually redis ping 2>/dev/null
	redis-cli -s redis.sock -r -1 -i 0.003 incr visits >/dev/null &
}

test_redis_in_a_lua_loop_is_busy() {
	local at
	start_redis
	sleep 2
	at=$(now)
	redis eval 'local function now() local t = redis.call("time") return t[1] + t[2] / 1e6 end
		local start = now() while now() < start + 1.5 do end' 0
	sleep 1.5
	ask "$at" --pid "$server"
	answer ".verdict == \"busy\" and .stalls[0].root.tid == $server"
	# A switch that the kernel does not report cuts the stall in two, and a piece may be too short to list.
	# shellcheck disable=SC2016 # for jq
	answer '(.unknown_ns == 0) as $whole | [.stalls[] | select(.kind == "busy") | .duration_ns] |
		if $whole then .[0] > 1.45e9 and .[0] < 1.7e9 else add > 1.2e9 and add < 1.9e9 end'
	says '^redis-server was busy for (1\.[3-6]s|at least )'
}

test_redis_that_syncs_beside_a_writer_is_blocked_on_the_disk() {
	local at
	leave_only_the_disk_to_share
	move_to_disk
	start_redis --dir "$data" --appendonly yes --appendfsync always
	sleep 1.5
	at=$(now)
	keep_disk_busy 2.5
	sleep 1
	ask "$at" --pid "$server"
	answer ".verdict == \"blocked\" and (.stalls[0] | .tid == $server and .reason == \"disk\" and .root == null)"
	says '^redis-server was blocked on the disk for '
}

test_a_full_collection_blocks_the_java_threads() {
	require_tools java javac
	javac -d . "$SERVICES/Collected.java"
	java -XX:+UseSerialGC -Xms1g -Xmx1g Collected >facts
	ask "$(fact at)" --pid "$(fact pid)"
	answer ".verdict == \"blocked\" and (.stalls[0] | .root.name == \"VM Thread\" and .duration_ns > $(fact pause_ms) * 0.9e6)"
	ask "$(fact at)" --comm 'http-exec-*'
	says '^http-exec-. and 2 others were blocked for .*, until VM Thread \([0-9]+\) released them\. It ran '
}

# held_mutex HOW ROOT-STATE
held_mutex() {
	move_to_disk
	(cd "$data" && workload held-mutex 250 "$1") >facts
	ask "$(fact at)" --pid "$(fact pid)"
	answer ".verdict == \"blocked\" and (.stalls[:3] | map(.name) | sort) == [\"worker-0\", \"worker-1\", \"worker-2\"]"
	answer ".stalls[0] | .reason == \"futex\" and .root.tid == $(fact pid) and [.root.state, .root.reason] == $2 and
		(.duration_ns - $(fact held_ns) | fabs) < 2e7"
}

test_a_mutex_whose_holder_computes() {
	held_mutex 0 '["running", null]'
	says '^worker-. and 2 others were blocked for 2[0-9.]+ms at .*, until holder \([0-9]+\) released them\. It ran '
	tracectl path --json --stall --pid "$(fact pid)" >why.json
	answer '.threads[0].name == "holder" and .threads[0].ns > 0.95 * .duration_ns'
	tracectl report | grep -E 'worker-. \+2 +blocked +futex +holder'
	equal CSV "$(tracectl stalls --csv --comm 'worker-*' | cut -d , -f 9,14,16,17 | uniq | xargs)" \
		'kind,reason,root_name,root_state blocked,futex,holder,running'
}

test_a_mutex_whose_holder_syncs() {
	held_mutex 1 '["asleep", "disk"]'
	says 'until holder .* (It|holder) slept on the disk '
}

test_a_mutex_whose_holder_sleeps() {
	held_mutex 2 '["asleep", "timer"]'
}

test_a_python_thread_that_hogs_the_gil() {
	require_tools python3
	python3 "$SERVICES/gil.py" >facts
	ask "$(fact at)" --pid "$(fact pid)"
	answer ".verdict == \"blocked\" and (.stalls[0] | .root.tid == $(fact hog) and .reason == \"futex\" and .count > 10)"
	# For a second, each 2 ms of sleep is followed by Python's switch interval of 5 ms. Only a switch
	# that the kernel does not report may cut that in pieces.
	# shellcheck disable=SC2016 # for jq
	answer '.stalls[0] as $worst | (.unknown_ns == 0) as $whole |
		[.stalls[] | select(.tid == $worst.tid and .root.tid == $worst.root.tid) | .stalled_ns] |
		(if $whole then .[0] else add end) > 5e8'
}

test_the_root_of_a_wait_for_a_pipeline_is_its_slow_end() {
	local at
	require_tools python3
	at=$(now)
	# On one CPU, head would wait for that as long as for the pipe.
	python3 -c 'import os, time
for turn in range(400):
    time.sleep(0.004)
    if turn == 300: os.system("taskset -c 0 head -c 100M /dev/zero | taskset -c 1 sha256sum")' >/dev/null &
	wait $!
	ask "$at" --pid $!
	answer '.verdict == "blocked" and .stalls[0].root.name == "sha256sum"'
}

start_postgres() {
	local folders=(/usr/lib/postgresql/*/bin)
	PATH=${folders[-1]}:$PATH
	require_tools initdb pgbench
	move_to_disk
	export PGHOST=$data PGUSER=tester PGDATABASE=postgres
	setpriv --reuid "$NOBODY" --regid "$NOBODY" --clear-groups initdb --no-sync -A trust -U tester "$data/db" >initdb.log
	setpriv --reuid "$NOBODY" --regid "$NOBODY" --clear-groups postgres -D "$data/db" -k "$data" -h '' 2>postgres.log &
	eventually pg_isready -q
	pgbench -i -q 2>pgbench.log
}

test_postgresql_that_commits_beside_a_writer_is_blocked_on_the_disk() {
	local at client
	leave_only_the_disk_to_share
	start_postgres
	sleep 3
	pgbench -n -N -c 2 -R 200 -T 5 >pgbench.txt &
	client=$!
	sleep 1.5
	at=$(date +%s.%N -d '+1 second')
	keep_disk_busy 2.5
	wait $client
	ask "$at" --comm postgres
	answer '.verdict == "blocked" and (.stalls[0] | .reason == "disk" or .root.reason == "disk")'
	says 'on the disk'
}

# Sets worker to nginx's process id.
start_nginx() {
	require_tools nginx python3 curl
	python3 "$SERVICES/upstream.py" >port &
	upstream=$!
	eventually test -s port
	cat >nginx.conf <<-END
		daemon off; master_process off; pid nginx.pid; events {}
		http {
			access_log off;
			client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
			server { listen unix:$PWD/nginx.sock; location / { proxy_pass http://127.0.0.1:$(cat port); } }
		}
	END
	nginx -p "$PWD" -c nginx.conf -e nginx.log &
	worker=$!
	eventually fetch /
}

fetch() { curl -sf --noproxy '*' --unix-socket nginx.sock "${@:2}" "http://localhost$1"; }
# browse COUNT asks 100 times a second.
browse() { fetch "/[1-$1]" --rate 100/s; }

test_the_path_of_nginx_leads_to_its_slow_upstream() {
	local at
	start_nginx
	browse 200
	at=$(now)
	fetch /slow
	browse 150
	ask "$at" --pid "$worker"
	answer ".verdict == \"blocked\" and (.stalls[0] | .reason == \"network\" and .root.tid == $upstream and .duration_ns > 3.9e8)"
	says "^nginx was blocked for 4[0-9.]+ms at .*, until python3 \\($upstream\\) replied"
	tracectl path --json --stall --around "@$at" --pid "$worker" >why.json 2>/dev/null
	answer ".threads[0].tid == $upstream and .threads[0].ns > 3.8e8"
}

test_an_idle_pool_a_timer_loop_and_a_steady_job_are_calm() {
	local since arguments
	for arguments in 'idle-pool 0' 'idle-pool 1' 'periodic 0 10' 'periodic 150 5' 'spin 1000 1'; do
		since=$(now)
		# shellcheck disable=SC2086 # they are several
		taskset -c 0,1 workload $arguments >facts &
		wait $!
		is_calm "$since" --pid $!
	done
}

test_healthy_redis_nginx_and_postgresql_are_calm() {
	local since
	# Its backends each start a session, and autogroup then puts CI's idle-time jobs on a par with them.
	taskset -pc 1 "$BASHPID" >/dev/null
	start_postgres
	taskset -pc 0,1 "$BASHPID" >/dev/null
	start_redis
	start_nginx
	pgbench -n -S -c 2 -R 200 -T 4 >pgbench.txt &
	sleep 0.5
	since=$(now)
	browse 300
	is_calm "$since" --pid "$server"
	is_calm "$since" --pid "$worker"
	is_calm "$since" --comm postgres
}

test_many_short_processes_are_one_culprit() {
	local victim at
	cat >cronjob.sh <<-'END'
		#!/bin/sh
		for _ in $(seq 300); do workload spin 3 1; done >/dev/null
	END
	chmod +x cronjob.sh
	workload spin 60000 1 &
	victim=$!
	at=$(now)
	taskset -c 1 ./cronjob.sh
	ask "$at" --pid $victim
	answer '.verdict == "waiting" and (.culprit_groups[0] | .parent.name == "cronjob.sh" and .processes >= 295)'
	answer '.culprit_groups[0].ns > 0.9 * .wait_ns'
	says 'behind cronjob.sh .[0-9]*. and [23].. children'
	holds "one screen" "$(grep -cv '^The hypervisor took' why.txt) <= 24"
	tracectl report --pid $victim | grep -E '^spinner +[0-9.]+m?s +own +spinner'
}

test_a_real_time_thread_is_called_one() {
	workload stall 200 3 1 >facts
	ask "$(now)" --tid "$(fact victim)"
	answer ".verdict == \"waiting\" and .culprits[0].realtime and .stalls[0].culprit.tid == $(fact blocker)"
	says "behind the real-time thread blocker \\($(fact blocker)\\)"
}

test_top_shows_a_stall_that_goes_on() {
	workload held-mutex 60000 0 &
	tracectl top --json --interval 1s --count 3 --pid $! | tail -n 1 >why.json
	answer '.stalls | length == 3 and all(.kind == "blocked" and .partial and .reason == "futex")'
}
