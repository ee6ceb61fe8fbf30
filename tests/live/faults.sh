# shellcheck shell=bash disable=SC2154 # start_daemon sets $daemon
# Crashes, and disks that fail.

set_up() { require_tracing; }

boot_milliseconds() { awk '{ printf "%.0f", $1 * 1000 }' /proc/uptime; }
is_writing() { status_is '.current_file != null'; }

test_fifty_kills_lose_two_seconds_at_most_and_every_file_is_repaired() {
	local round file killed=() newest=() formats=(zstd packed zstd none zstd packed zstd)
	RANDOM=3
	workload paced 4000 120000 1 &
	for round in {0..49}; do
		start_daemon --rotate-every 3s --compress "${formats[round % 7]}"
		eventually is_writing
		equal "unfinished files" "$(find files -maxdepth 1 -name '*.part' | wc -l)" 1
		# Some outlast two seconds, and a rotation.
		sleep "$((round % 10 ? RANDOM % 300 : 2200 + RANDOM % 1200))e-3"
		killed+=("$(boot_milliseconds)")
		{ kill -KILL "$daemon" && wait "$daemon"; } 2>/dev/null || true
		newest+=("$(find files -maxdepth 1 -name 'tracerd-*' -size +0 | sort | tail -n 1 | cut -c 15-24)")
		# And some strike while it starts, or repairs.
		((round % 3)) || timeout --foreground -s KILL "0.$((RANDOM % 300 + 100))" \
			tracerd --config /dev/null --socket control --dir files 2>>daemon.log || true
	done
	start_daemon
	stop_daemon

	equal "what is left over" "$(find files -type f ! -name '*s.fxt' ! -name '*s.fxt.zst' ! -name '*s.packed' ! -name '*s.summary')" ''
	has daemon.log 'Repaired tracerd-'
	for round in {0..49}; do
		holds "milliseconds lost in round $round" "${killed[round]} - $(info files/tracerd-"${newest[round]}"-* .end_ns) / 10 ** 6 <= 2000"
	done
	for file in files/*; do
		validate "$file"
		exits 0 tracectl info "$file"
		equal "warnings about $file" "$(cat err)" ''
	done
	export -f check_in_perfetto in_guest sql require_tools require_no_failure equal fail skip
	# shellcheck disable=SC2016 # for the inner shell
	find "$PWD/files" -name '*.fxt*' -print0 | xargs -0 -P 2 -n 1 bash -ec 'cd "$(mktemp -dp .)"; check_in_perfetto "$1"' -
	tracectl snapshot --dir files --last 1h -o all.fxt 2>/dev/null
	equal "events in one snapshot" "$(info all.fxt .events)" "$(info files .events)"
}

# survives TEXT BREAK MEND DIRECTORY
survives() {
	workload ping-pong 2000 1 1 >/dev/null
	# Which flushes the open file, whether or not we can see it.
	tracectl snapshot -o /dev/null 2>/dev/null || true
	$2
	workload ping-pong 5000 1 1 >/dev/null
	tracectl rotate >/dev/null 2>&1 || true
	eventually status_is ".storage_error | contains(\"$1\")?"
	workload ping-pong 1000 1 1 >/dev/null
	tracectl status >out
	has out "$1"
	has daemon.log "$1"
	exits 1 tracectl doctor
	has out 'FAIL  disk'
	tracectl record --duration 10ms -o meanwhile.fxt

	$3
	eventually status_is '.storage_error == null and .current_file != null'
	has daemon.log 'Writing trace files again'
	tracectl pause
	tracectl status --json >status.json
	equal "unfinished files" "$(find "$4/" -name '*.part')" ''
	equal "the gap" "$(info "$4" '[.gaps[] | select(.reason == "storage") | .lost >= 2000 and .end_ns > .start_ns]')" '[true]'
	equal "recorded plus lost, and lost" "$(info "$4" '[.events + .lost, .lost]')" "$(jq -c '[.events, .lost]' status.json)"
	tracectl snapshot --dir "$4" -o cut.fxt 2>/dev/null
	check_in_perfetto cut.fxt
}

fill_disk() { cat /dev/zero >disk/filler 2>/dev/null || true; }
free_disk() { rm disk/filler; }

test_a_full_disk() {
	make_disk 8M
	start_daemon --dir disk/files --keep-free 0
	survives 'No space left on device' fill_disk free_disk disk/files
}

test_history_is_not_given_up_to_whatever_fills_the_disk() {
	make_disk 8M
	start_daemon --dir disk/files --keep-free 2M
	tracectl rotate
	survives --keep-free fill_disk free_disk disk/files
	ls disk/files/tracerd-0000000001-*
}

test_a_disk_that_fills_takes_neither_the_latest_events_nor_the_lock() {
	local latest
	make_disk 32M
	start_daemon --dir disk/files --compress none --max-disk 30M --keep-free 1M --ring-size 16M
	workload ping-pong 20000 1 1 >facts
	tracectl snapshot -o /dev/null 2>/dev/null
	latest=$(find disk/files -name '*.part')
	fill_disk
	eventually status_is '.storage_error != null'
	exits 1 tracerd --config /dev/null --socket other --dir disk/files
	has err 'Another tracerd is using'
	# Room to go on, but not to repair.
	truncate -s -1500K disk/filler
	eventually is_writing
	ls "$latest"

	fill_disk
	eventually status_is '.storage_error != null'
	tracectl pause
	status_is '.storage_error == null'
	free_disk
	tracectl resume
	[ ! -e "$latest" ] || fail "$latest was not repaired"
	tracectl dump disk/files >events 2>/dev/null
	equal switches "$(between_marks | grep -c " prev_tid=$(fact tid) ")" "$(fact switches)"
}

# A mount cannot become read-only under an open file, but it can be covered by one that is.
make_read_only() { in_disk_namespace mount --bind -o ro "$PWD/spare" "$PWD/mount/files"; }
make_writable() { in_disk_namespace umount "$PWD/mount/files"; }

test_a_read_only_directory() {
	make_disk 8M
	mkdir spare
	DAEMON_WRAPPER="nsenter -t $disk_holder --mount --wd=$PWD" start_daemon --dir mount/files
	survives 'Read-only file system' make_read_only make_writable disk/files
}

take_the_place() { mv files moved && touch files && rm -r moved; }
give_way() { rm files; }

test_a_directory_that_is_removed_and_cannot_be_made_again() {
	start_daemon
	survives 'Not a directory' take_the_place give_way files
}

test_a_removed_directory_is_made_again_and_a_moved_one_is_left() {
	start_daemon
	rm -r files
	eventually grep -q 'Writing trace files again' daemon.log
	has daemon.log 'No such file or directory'
	mv files moved
	eventually test -d files
	stop_daemon
	equal gap "$(info moved '[.gaps[].reason]')" '["storage"]'
	equal seam "$(info moved '[.complete, .end_ns]')" "[true,$(info files .start_ns)]"
}

test_starting_on_a_full_disk() {
	make_disk 1M
	fill_disk
	start_daemon --dir disk/files
	eventually status_is '.storage_error | contains("No space")?'
	free_disk
	eventually is_writing
}
