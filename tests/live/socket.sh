# shellcheck shell=bash disable=SC2154 # start_daemon sets $daemon
# The control socket, through socat and jq, which know nothing of our code.

set_up() {
	require_tracing
	require_tools socat
	start_daemon
}

send() { socat -t 30 - "UNIX-CONNECT:$TRACERD_SOCKET"; }
# call MESSAGE... prints each reply on a line.
call() { printf '%s\0' "$@" | send | tr '\0' '\n'; }
error_for() { call "$1" | jq -c '[.error, .parameters[]]'; }

test_introspection_describes_what_is_served() {
	require_tools varlink-go-interface-generator
	equal interfaces "$(call '{"method":"org.varlink.service.GetInfo"}' | jq -c .parameters.interfaces)" \
		'["org.varlink.service","io.tracerd"]'
	for interface in org.varlink.service io.tracerd; do
		call "{\"method\":\"org.varlink.service.GetInterfaceDescription\",\"parameters\":{\"interface\":\"$interface\"}}" |
			jq -r .parameters.description >"$interface.varlink"
		varlink-go-interface-generator "$interface.varlink"
	done
	equal "the keys of GetStatus" "$(call '{"method":"io.tracerd.GetStatus"}' | jq -r '.parameters | keys_unsorted[]')" \
		"$(sed -n '/^method GetStatus/,/^)/s/^  \([a-z_]*\):.*/\1/p' io.tracerd.varlink)"
}

test_calls_are_answered_in_order() {
	call '{"method":"io.tracerd.Rotate"}' '{"method":"io.tracerd.Pause","oneway":true}' \
		'{"method":"io.tracerd.GetStatus","parameters":{}}' '{"method":"io.tracerd.Rotate"}' \
		'{"method":"io.tracerd.Resume"}' >replies
	equal replies "$(jq -sc '[length, .[1].parameters.recording, .[2].error, .[3]]' replies)" \
		'[4,false,"io.tracerd.NotRecording",{"parameters":{}}]'
	zstd -qt "$(jq -rs '.[0].parameters.path' replies)"
}

test_a_message_may_arrive_in_pieces() {
	equal reply "$({
		printf '{"method":"io.trac'
		sleep 0.2
		printf 'erd.GetStatus"}\0'
	} | send | tr -d '\0' | jq .parameters.recording)" true
}

test_bad_calls_get_errors() {
	local invalid='"org.varlink.service.InvalidParameter"' record='"method":"io.tracerd.Record","upgrade":true'
	equal method "$(error_for '{"method":"io.tracerd.Nope"}')" '["org.varlink.service.MethodNotFound","io.tracerd.Nope"]'
	equal interface "$(error_for '{"method":"a.b.C"}')" '["org.varlink.service.InterfaceNotFound","a.b"]'
	equal unknown "$(error_for '{"method":"io.tracerd.Pause","parameters":{"path":"/x"}}')" "[$invalid,\"path\"]"
	equal upgrade "$(error_for '{"method":"io.tracerd.Record"}')" "[$invalid,\"upgrade\"]"
	for parameter in '"duration_ns":"1s"' '"duration_ns":-1' '"buffer_size":1' '"categories":[null]' \
		'"labels":{"tags":"x"}' '"labels":{"properties":{"a":[]}}' '"labels":{"host":"x"}'; do
		equal "$parameter" "$(error_for "{$record,\"parameters\":{$parameter}}")" "[$invalid,${parameter%%:*}]"
	done
	for message in garbage '[]' '{}' '{"method":1}' '{"method":"io.tracerd.Pause"} x' ''; do
		equal "$message" "$(call "$message" | jq -r .error)" io.tracerd.BadMessage
	done
	head -c 65536 /dev/zero | tr '\0' ' ' | send >reply
	has reply 'longer than 64K'
	status_is '.recording and .clients == 0'
}

# The reply is the first 18 bytes.
check_stream() {
	equal reply "$(head -c 18 stream | tr '\0' '$')" '{"parameters":{}}$'
	tail -c +19 stream >trace.fxt
	equal complete "$(info trace.fxt .complete)" true
	check_in_perfetto trace.fxt
}

test_a_recording_is_the_rest_of_the_connection() {
	printf '%s\0' '{"method":"io.tracerd.Record","upgrade":true,"parameters":{"duration_ns":200000000,"labels":{"tags":["raw"]}}}' |
		send >stream
	check_stream
	equal metadata "$(info trace.fxt '[.metadata.tags, .metadata.creator, .duration_ns >= 2e8]')" '[["raw"],"uid 0",true]'
}

test_any_byte_ends_a_recording() {
	# shellcheck disable=SC2094 # it only waits for the reply
	{
		printf '%s\0' '{"method":"io.tracerd.Record","upgrade":true}'
		eventually test -s stream
		echo
	} | send >stream
	check_stream
}

test_a_client_that_hangs_up_is_cleaned_up() {
	tracectl record --duration 1h -o a.fxt &
	eventually status_is '.clients == 1'
	kill -KILL $!
	eventually status_is '.clients == 0 and .recording'
}

test_a_thousand_silent_connections_are_bounded_and_lock_nobody_out() {
	local before crowd
	before=$(resident_kib "$daemon")
	workload connections 1000 >facts &
	crowd=$!
	eventually test -s facts
	status_is .recording
	tracectl record --duration 10ms -o trace.fxt
	# Unbounded, their 60K each would take 60M.
	holds "descriptors and memory" "$(find /proc/"$daemon"/fd | wc -l) < 200 && $(resident_kib "$daemon") - $before < 16384"
	kill -USR1 $crowd
	wait $crowd
	holds refusals "$(jq -s '.[1].refused' facts) >= 1000 - 128"
}

# The daemon hangs up while there is still more to send.
send_regardless() { socat -s -t 30 - "UNIX-CONNECT:$TRACERD_SOCKET" >reply 2>/dev/null || true; }

test_garbage_and_an_endless_message_are_refused() {
	head -c 100000 "$(command -v tracerd)" | send_regardless || true
	has reply io.tracerd.BadMessage
	yes '{"method":[' | head -c 100M | send_regardless || true
	has reply 'longer than 64K'
	status_is .recording
}

test_of_sixteen_recordings_one_stalls_and_one_is_killed() {
	local i clients=()
	for i in {0..15}; do
		tracectl record --duration 1h --buffer-size "$( ((i)) && echo 64M || echo 64K)" -o "$i.fxt" >/dev/null 2>&1 &
		clients+=($!)
	done
	eventually status_is '.clients == 16'
	kill -STOP "${clients[0]}"
	workload ping-pong 10000 1 1 >facts &
	kill -KILL "${clients[1]}"
	wait $!
	kill -INT "${clients[@]:2}"
	for i in {2..15}; do
		wait "${clients[i]}"
		equal "recording $i" "$(info "$i.fxt" '[.complete, .lost]')" '[true,0]'
		tracectl dump "$i.fxt" >events
		equal "switches in $i" "$(between_marks | grep -c " prev_tid=$(fact tid) ")" "$(fact switches)"
	done
	eventually status_is '.clients == 1 and .lost == 0'
	kill -INT "${clients[0]}"
	kill -CONT "${clients[0]}"
	wait "${clients[0]}"
	equal "the stalled one" "$(info 0.fxt '[.gaps[].reason] | unique')" '["queue"]'
}

test_others_may_neither_control_nor_read() {
	chmod 777 .
	for command in status pause rotate reload record snapshot; do
		exits 1 as_nobody tracectl $command
		has err 'usermod -aG tracerd'
	done
	for command in 'info files' 'list --dir files' 'snapshot --dir files' "dump $(tracectl rotate)"; do
		# shellcheck disable=SC2086 # several words
		exits 1 as_nobody tracectl $command
		has err 'Permission denied'
	done
	status_is .recording
}
