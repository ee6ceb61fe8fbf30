# shellcheck shell=bash disable=SC2154 # start_daemon sets $daemon
# A fleet whose hosts have different releases, under each release's controller.

# shellcheck source=tests/release/lib.sh
. "$TESTS_DIR/release/lib.sh"

# start_host NAME RELEASE [OPTION...] makes a folder with that host's programs, socket and files.
start_host() {
	mkdir -p "$1"
	ln -sf "$("$2" command -v tracectl)" "$1"
	cd "$1" || exit
	TRACERD_SOCKET=$PWD/control "$2" start_daemon "${@:3}"
	cd ..
}

# fleet RELEASE ARGUMENT...
fleet() {
	cat >ssh <<-'END'
		host=$PWD/${*: -2:1}
		PATH=$host:$PATH TRACERD_SOCKET=$host/control TMPDIR=$host exec local-ssh "$@"
	END
	"$1" env -u TRACERD_SOCKET tracectl fleet "${@:2}" --ssh 'bash ssh'
}

recorders_in() { for name in "$1"/*.fxt.zst; do info "$name" .metadata.recorder; done | xargs; }

# both_read FOLDER. Each host has seen the same stall, since they share a kernel.
both_read() {
	local release file
	for file in "$1"/*.fxt.zst; do validate "$file"; done
	for release in old new; do
		says $release '[.hosts[] | select(.wait_ns > 3e7).host] | sort == ["a", "b"]' report --by host --comm victim "$1"
		names_the_culprit $release "$1"
	done
}

# control_a_mixed_fleet RELEASE
control_a_mixed_fleet() {
	local since controller
	start_host a old
	start_host b new --compress packed
	fleet "$1" status --hosts a,b --json >status.json
	is status.json "[.hosts[].status.version] == [\"0.1.0\", \"$(version_of new)\"]"
	fleet "$1" status --hosts a,b >out
	has out 0.1.0

	since=$(date +@%s.%N)
	plant_stall
	fleet "$1" snapshot --hosts a,b --since "$since" --tag mixed -o snapshot
	is snapshot/manifest.json 'all(.hosts[]; .state == "ok" and .source == "history")'
	both_read snapshot

	fleet "$1" record --hosts a,b --duration 2s --categories irq --tag mixed -o recorded 2>controller.log &
	controller=$!
	eventually is_recording a
	eventually is_recording b
	sleep 0.7
	plant_stall
	wait $controller || fail "$(cat controller.log)"
	is recorded/manifest.json 'all(.hosts[]; .state == "ok" and .source == "recording" and (.armed | not))'
	equal recorders "$(recorders_in recorded)" "tracerd 0.1.0 tracerd $(version_of new)"
	for name in a b; do says "$1" '.interrupt_edges > 0 and .metadata.tags == ["mixed"]' info recorded/$name.fxt.zst; done
	both_read recorded
	equal "what is left on the hosts" "$(find a b -name 'tracectl-fleet-*')" ''
}

is_recording() { TRACERD_SOCKET=$1/control status_is '.clients == 1'; }

test_the_old_controller() {
	control_a_mixed_fleet old
}

test_this_controller() {
	control_a_mixed_fleet new
}

test_a_capture_that_the_old_release_began_is_resumed_after_an_upgrade() {
	start_host a old --continuous no
	fleet old record --hosts a --duration 2s -o capture || touch gave-up &
	eventually is_recording a
	sleep 0.7
	plant_stall
	# The host goes on recording, but cannot be reached for its file.
	ln -sf /bin/false a/tracectl
	eventually test -e gave-up
	stop_daemon

	start_host a new --continuous no
	fleet new record --hosts a --resume -o capture
	is capture/manifest.json '.hosts[0] | .state == "ok" and .source == "recording"'
	equal recorder "$(recorders_in capture)" 'tracerd 0.1.0'
	names_the_culprit new capture
}

test_only_new_hosts_have_summaries_and_the_old_release_reads_the_events() {
	local since
	start_host a old
	start_host b new --rotate-every 1s
	since=$(date +@%s.%N)
	TRACERD_SOCKET=b/control eventually status_is '.summaries >= 2'
	rm b/files/tracerd-0000000001-*
	plant_stall
	fleet new snapshot --hosts a,b --since "$since" -o by-new
	is by-new/manifest.json '[.hosts[] | [.state, .summary_file]] == [["ok", null], ["ok", "b.summary"]]'
	both_read by-new
	fleet old snapshot --hosts a,b --since "$since" -o by-old
	is by-old/manifest.json '.hosts[1] | .state == "ok" and .summary_file == null and (.missing | length > 0)'
	both_read by-old
}

test_an_old_host_that_cannot_take_stacks_says_so() {
	start_host a old
	start_host b new
	fleet new record --hosts a,b --stacks --duration 500ms -o capture
	is capture/manifest.json '[.hosts[].source] == ["history", "recording"] and any(.hosts[0].warnings[]; contains("older than tracectl"))'
}
