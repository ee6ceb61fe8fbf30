# shellcheck shell=bash disable=SC2154 # start_daemon sets $daemon
# A configured daemon, and reloading.

set_up() { require_tracing; }

configure() { printf '%s\n' '[Daemon]' "$@" >tracerd.conf; }
labels() { info "$1" '.metadata | [.owners, .tags, .properties]'; }

start_configured() {
	tracerd --config tracerd.conf --socket "$TRACERD_SOCKET" "$@" 2>>daemon.log &
	daemon=$!
	eventually answers
}

test_configured_labels_are_on_every_file() {
	configure "Dir=$PWD/files" 'Owner="Storage team"' 'Tag=prod eu' 'Property=rack=12 zone=b'
	start_configured --tag flag
	equal "a rotating file" "$(labels "$(tracectl rotate)")" '[["Storage team"],["prod","eu","flag"],{"rack":12,"zone":"b"}]'
	tracectl record --duration 10ms -o record.fxt --tag eu --tag mine --property zone=c
	tracectl snapshot -o snapshot.fxt --tag eu --tag mine --property zone=c
	for file in record.fxt snapshot.fxt; do
		equal $file "$(labels $file)" '[["Storage team"],["prod","eu","flag","mine"],{"rack":12,"zone":"c"}]'
	done
}

test_reloading_under_load_leaves_no_gap() {
	local client
	configure "Dir=$PWD/first"
	start_configured --ring-size 16M
	tracectl record --duration 1h -o whole.fxt &
	client=$!
	eventually status_is '.clients == 1'
	workload paced 20000 60000 1 &

	configure "Dir=$PWD/first" Compress=none MaxDisk=1G Tag=second
	tracectl reload
	status_is '.max_disk == 1073741824 and (.current_file | endswith(".fxt.part"))'
	sleep 0.2
	configure "Dir=$PWD/moved" Tag=third
	kill -HUP "$daemon"
	eventually status_is ".directory == \"$PWD/moved\""
	# Nothing has changed, so this starts no file.
	tracectl reload
	sleep 0.2
	kill -INT $client
	wait $client
	stop_daemon

	equal tags "$(for file in first/* moved/*; do info "$file" .metadata.tags; done | xargs)" '[] [second] [third]'
	real_events whole.fxt >expected
	{ real_events first && real_events moved; } | holds_in_a_row expected
}

test_a_failed_reload_keeps_the_old_settings() {
	local before
	configure "Dir=$PWD/files" MaxDisk=1G
	start_configured
	before=$(tracectl status --json | jq -c '[.max_disk, .current_file]')

	configure "Dir=$PWD/files" MaxDisk=2G MaxAge=soon
	exits 1 tracectl reload
	has err "tracerd.conf:4: MaxAge: 'soon' is not a duration"
	has err 'the old settings stay'
	has daemon.log tracerd.conf:4:
	configure "Dir=$PWD/tracerd.conf/files" MaxDisk=2G
	exits 1 tracectl reload
	has err 'Not a directory'
	rm tracerd.conf
	kill -HUP "$daemon"
	eventually grep -q 'Cannot read tracerd.conf' daemon.log
	equal settings "$(tracectl status --json | jq -c '[.max_disk, .current_file]')" "$before"
}

test_what_needs_a_restart_is_named_and_a_pause_stays() {
	configure "Dir=$PWD/files"
	start_configured
	tracectl pause
	configure "Dir=$PWD/files" RingSize=8M
	exits 0 tracectl reload
	has err 'RingSize= takes effect at the next restart'
	status_is '.ring_size == 2097152 and (.recording | not)'
	configure "Dir=$PWD/files" Continuous=no
	tracectl reload
	configure "Dir=$PWD/tracerd.conf/files" Continuous=yes
	exits 1 tracectl reload
	configure "Dir=$PWD//files" Continuous=yes
	for _ in {1..20}; do tracectl reload & done >out
	eventually awk 'END { exit NR != 20 }' out
	status_is '.recording and .storage_error == null'
	configure "Dir=$PWD/files" KeepFree=9000T
	exits 0 tracectl reload
	has err 'No space left'
	stop_daemon
}
